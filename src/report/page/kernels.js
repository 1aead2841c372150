// The table of kernels. A row is {before, after}, each a kernel as --json has it joined with its view, or null.

const KERNELS_AT_FIRST = 25;

function lastOf(row) {
  return row.after ?? row.before;
}

// "32", or "32 → 40" where the sides differ.
function bothSides(row, text) {
  const values = [row.before, row.after].filter(Boolean).map(text).filter((value) => value !== undefined);
  return [...new Set(values)].join(" → ");
}

function timeChange(row) {
  return (row.after?.total_ns ?? 0) - (row.before?.total_ns ?? 0);
}

// A column has a title, the value that it sorts by, and its cell.
function numberColumn(title, value, text = withCommas) {
  const known = (kernel) => (value(kernel) === undefined ? undefined : text(value(kernel)));
  return {title, value: (row) => value(lastOf(row)) ?? -1, cell: (row) => bothSides(row, known)};
}

function sideTimeColumn(title, side) {
  return {title, value: (row) => row[side]?.total_ns ?? -1,
          cell: (row) => (row[side] ? duration(row[side].total_ns) : "–")};
}

// Sorted by size, whatever the sign. A full bar is at least a tenth of all kernels' time, so that noise looks small.
function barColumn(title, rows, value, text, kind) {
  const total = rows.reduce((sum, row) => sum + lastOf(row).total_ns, 0);
  const most = largestOf([total / 10, ...rows.map((row) => Math.abs(value(row)))]) || 1;
  const bar = (row) => h(`span.bar.${kind(row)}`, {style: {width: percentOf(Math.abs(value(row)) / most)}});
  return {title, first: true, value: (row) => Math.abs(value(row)),
          cell: (row) => h("span.metered", text(value(row)), h("span.meter", {"aria-hidden": true}, bar(row)))};
}

function codeState(row) {
  return !row.before ? "added" : !row.after ? "removed" : row.code;
}

function kernelColumns(rows, {timed, compared}) {
  const launches = numberColumn("Launches", (kernel) => kernel.calls);
  const registers = numberColumn("Registers", (kernel) => kernel.registers || undefined);
  const warps = numberColumn("Warps", (kernel) => kernel.occupancy?.warps);
  const order = ["unknown", "identical", "reordered", "removed", "added", "changed"];
  const code = {title: "Code", first: !timed, value: (row) => order.indexOf(codeState(row)),
                cell: (row) => h(order.indexOf(codeState(row)) < 2 ? "span.dim" : "b", codeState(row))};
  if (!timed) {
    return [{title: "Arch", value: (row) => parseInt(lastOf(row).arch.slice(3)) || 0,
             cell: (row) => bothSides(row, (kernel) => kernel.arch)},
            {...registers, first: !compared}, numberColumn("Stack", (kernel) => kernel.stack_bytes, byteSize),
            numberColumn("Shared", (kernel) => kernel.shared_bytes, byteSize), warps,
            numberColumn("Size", (kernel) => kernel.code_bytes, byteSize), ...(compared ? [code] : [])];
  }
  if (!compared) {
    return [launches, barColumn("Total", rows, (row) => row.after.total_ns, duration, () => "before"),
            numberColumn("Each", (kernel) => kernel.total_ns / Math.max(kernel.calls, 1), duration), registers, warps];
  }
  return [launches, sideTimeColumn("Before", "before"), sideTimeColumn("After", "after"),
          barColumn("Change", rows, timeChange, signedDuration, (row) => (timeChange(row) < 0 ? "gain" : "loss")),
          {title: "Ratio", value: (row) => row.ratio?.estimate ?? -1,
           cell: (row) => typeof row.ratio?.estimate === "number" && ratioText(row.ratio.estimate)},
          registers, code];
}

// Only the first rows are in the document, so sorting and filtering cost the same for any number of kernels.
class KernelTable {
  constructor(rows, mode, links) {
    const name = {title: "Kernel", text: true, value: (row) => lastOf(row).short.toLowerCase()};
    Object.assign(this, {rows, mode, links, columns: [name, ...kernelColumns(rows, mode)], most: KERNELS_AT_FIRST});
    for (const row of rows) {
      row.words = [row.before, row.after].filter(Boolean)
          .map((kernel) => `${kernel.name} ${kernel.symbol} ${kernel.arch ?? ""}`)
          .concat(mode.compared ? codeState(row) : []).join(" ").toLowerCase();
    }
    this.filter = h("input", {type: "search", placeholder: "Filter by name", "aria-label": "Filter kernels",
                              oninput: () => this.list(KERNELS_AT_FIRST)});
    this.count = h("span.dim.range", {"aria-live": "polite"});
    this.more = button("Show more", () => this.showMore());
    this.headings = this.columns.map((column) => h(column.text ? "th" : "th.number", {scope: "col"},
        button(column.title, () => this.sort(column, column === this.sorted ? !this.rising : Boolean(column.text)))));
    this.body = h("tbody");
    this.element = [h("p.controls", this.filter, this.count),
                    h("div.scroller", h("table.kernels", h("thead", h("tr", this.headings)), this.body)), this.more];
    this.sort(this.columns.find((column) => column.first), false);
  }

  sort(column, rising) {
    Object.assign(this, {sorted: column, rising});
    const keyed = this.rows.map((row) => [column.value(row), row]);
    keyed.sort(([a], [b]) => (a < b ? -1 : a > b ? 1 : 0) * (rising ? 1 : -1));
    this.rows = keyed.map(([, row]) => row);
    this.headings.forEach((heading, index) => heading.setAttribute(
        "aria-sort", this.columns[index] !== column ? "none" : rising ? "ascending" : "descending"));
    this.list(KERNELS_AT_FIRST);
  }

  list(most) {
    const words = this.filter.value.toLowerCase().split(/\s+/);
    this.found = this.rows.filter((row) => words.every((word) => row.words.includes(word)));
    this.most = most;
    const shown = this.found.slice(0, most);
    fill(this.body, shown.map((row) => [(row.line ??= this.line(row)), row.open && row.detail]));
    fill(this.count, shown.length < this.rows.length && `${withCommas(shown.length)} of `,
         this.found.length < this.rows.length && shown.length < this.found.length &&
             `${withCommas(this.found.length)} that match, of `, counted(this.rows.length, "kernel"));
    this.more.hidden = shown.length === this.found.length;
  }

  showMore() {
    const next = this.found[this.most];
    this.list(this.most + 200);
    next.opener.focus();
  }

  line(row) {
    row.opener = button(bothSides(row, (kernel) => kernel.short), () => this.open(row, !row.open),
                        {"aria-expanded": false});
    return h("tr.kernel", h("th", {scope: "row"}, row.opener),
             this.columns.slice(1).map((column) => h("td.number", column.cell(row))));
  }

  open(row, open) {
    row.open = open;
    row.opener.setAttribute("aria-expanded", open);
    row.detail ??= h("tr.detail", h("td", {colspan: this.columns.length}, kernelDetail(row, this.mode, this.links)));
    if (open) row.line.after(row.detail);
    else row.detail.remove();
  }

  find(key) {
    return this.rows.find((row) => row.before?.key === key || row.after?.key === key);
  }

  reveal(row) {
    this.filter.value = this.rows.indexOf(row) < this.most ? "" : lastOf(row).symbol;
    this.list(this.most);
    if (this.found.indexOf(row) >= this.most) this.list(this.found.indexOf(row) + 1);
    this.open(row, true);
    row.line.scrollIntoView();
    row.opener.focus({preventScroll: true});
  }
}

// `mode` says whether the kernels are `timed`, and whether they are `compared`.
function kernelsSection(rows, mode, links, id = "kernels", title = "Kernels") {
  if (rows.length === 0) return null;
  const table = new KernelTable(rows, mode, links);
  links.hasKernel ??= (key) => Boolean(table.find(key));
  links.openKernel ??= (key) => table.reveal(table.find(key));
  return section(id, title, table.element);
}
