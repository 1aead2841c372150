// A kernel's instructions: two sides next to each other, with stalls and source lines.

const CODE = {context: 3, notableStall: 0.02, rowsAtOnce: 400};

function instructionOf([offset, text, source, warps, stall, reason]) {
  return {offset, text, source, warps, stall, reason};
}

// Each row has an instruction or null for each side. Removed and added runs are set next to each other.
function codeRows(code, aligned) {
  const [before, after] = code.map((lines) => lines.map(instructionOf));
  if (aligned.length === 0) return (after.length > 0 ? after : before).map((line) => ({sides: [line]}));
  const rows = [];
  let next = [0, 0];  // the first row of this run that each side has not filled
  for (const indexes of aligned) {
    const sides = [before[indexes[0]] ?? null, after[indexes[1]] ?? null];
    if (sides[0] && sides[1]) {
      rows.push({sides});
      next = [rows.length, rows.length];
    } else {
      const side = sides[0] ? 0 : 1;
      (rows[next[side]++] ??= {sides: [null, null], differs: true}).sides[side] = sides[side];
    }
  }
  return rows;
}

// Runs of rows, as {rows, shown}. What differs or stalls is shown, with its neighbours.
function codeRuns(rows) {
  const notable = rows.map((row) => row.differs || row.sides.some((line) => line?.stall >= CODE.notableStall));
  if (!notable.includes(true)) return [{rows, shown: rows[0].sides.length === 1}];
  const runs = [];
  rows.forEach((row, index) => {
    const shown = notable.slice(Math.max(index - CODE.context, 0), index + CODE.context + 1).includes(true);
    if (runs.at(-1)?.shown !== shown) runs.push({rows: [], shown});
    runs.at(-1).rows.push(row);
  });
  return runs.map((run) => ({...run, shown: run.shown || run.rows.length < CODE.context}));
}

function offsetText(line) {
  return line.offset.toString(16).padStart(4, "0");
}

function stallCell(line) {
  if (!(line?.stall >= 0.005)) return h("td.stall");
  return h("td.stall", {title: `${percent(line.stall)} of the samples, most often ${line.reason}`},
           h("span.heat", {style: {width: percentOf(line.stall)}}),
           h(line.stall >= 0.1 ? "b" : "span", percent(line.stall)), h("span", ` ${line.reason}`));
}

class CodeTable {
  constructor(rows) {
    const any = (field) => rows.some((row) => row.sides.some((line) => line?.[field]));
    Object.assign(this, {rows, sources: any("source"), stalls: any("stall")});
    const titles = rows[0].sides.length === 2 ? ["before", "after"] : ["instruction"];
    this.headings = titles.flatMap((title) => [
      h("th.offset", "offset"), h("th", title), this.stalls && h("th.stall", "stalls, mostly"),
      this.sources && h("th.source", "source"),
    ]).filter(Boolean);
    let room = CODE.rowsAtOnce;
    const runs = codeRuns(rows);
    const body = [];
    for (; runs.length > 0 && room > 0; runs.shift()) {
      body.push(runs[0].shown ? this.lines(runs[0].rows) : this.fold(runs[0].rows));
      room -= runs[0].shown ? runs[0].rows.length : 1;
    }
    if (runs.length > 0) body.push(this.fold(runs.flatMap((run) => run.rows)));
    this.element = h("table.code", h("thead", h("tr", this.headings)), h("tbody", body));
  }

  line(row) {
    return h("tr", row.sides.map((line, side) => {
      const kind = !row.differs ? "" : !line ? "absent" : side === 0 ? "removed" : "added";
      const executed = line?.warps > 0 ? ` (executed ${counted(line.warps, "time")} by warps)` : "";
      return [h(`td.offset.${kind}`, line && offsetText(line)),
              h(`td.instruction.${kind}`, {title: line && line.text + executed},
                h("span.mark", {removed: "−", added: "+"}[kind] ?? " "), line?.text),
              this.stalls && stallCell(line), this.sources && h("td.source", {title: line?.source}, line?.source)];
    }));
  }

  lines(rows) {
    const rest = rows.slice(CODE.rowsAtOnce);
    return [...rows.slice(0, CODE.rowsAtOnce).map((row) => this.line(row)),
            ...(rest.length > 0 ? [this.fold(rest)] : [])];
  }

  fold(rows) {
    const alike = rows[0].sides.length === 2 && !rows.some((row) => row.differs);
    const open = () => {
      const lines = this.lines(rows);
      element.replaceWith(...lines);
      lines[0].tabIndex = -1;
      lines[0].focus({preventScroll: true});
    };
    const label = alike ? `Show ${counted(rows.length, "instruction")} alike`
                        : `Show more, of ${counted(rows.length, "row")}`;
    const element = h("tr.fold", h("td", {colspan: this.headings.length}, button(label, open)));
    return element;
  }
}

// The instructions before which warps wait most, since a long diff would bury them.
function stallTables(code) {
  const tables = code.map((lines, side) => {
    const worst = lines.map(instructionOf).filter((line) => line.stall >= CODE.notableStall)
        .sort((a, b) => b.stall - a.stall);
    const cells = (line) =>
        [h("code", `${offsetText(line)} ${line.text}`), line.source, line.reason, percent(line.stall)];
    return textTable([[side === 0 ? "before" : "after", "source", "mostly", "samples"],
                      ...worst.slice(0, 4).map(cells)]);
  });
  return tables.some(Boolean) && [h("h4", "Where warps wait"), h("div.columns", tables)];
}

function codeView(kernel, timed) {
  if (kernel.code_left_out)
    return h("p.dim", "Its instructions were left out, to keep this page small. Ask for them with --kernel.");
  const rows = kernel.code ? codeRows(kernel.code, kernel.rows) : [];
  if (rows.length === 0)
    return h("p.dim", "This report does not hold its instructions.", !timed && " Ask for them with --kernel.");
  const only = (side) => rows.filter((row) => row.differs && row.sides[side]).length;
  const summary = kernel.rows.length === 0
                  ? `${withCommas(rows.length)}${kernel.code[1].length === 0 ? ", before" : ""}`
                  : only(0) + only(1) === 0 ? `${withCommas(rows.length)}, alike on both sides`
                  : `${withCommas(only(0))} removed, ${withCommas(only(1))} added`;
  return [stallTables(kernel.code), h("h4", "Instructions ", h("span.dim", summary)),
          scroller("Instructions", new CodeTable(rows).element)];
}
