// The pages of bisect, sweep and check hold several reports, and show one at a time.

class ReportChooser {
  // An entry is {label, report, error}; `views` has the view of each.
  constructor(entries, views) {
    Object.assign(this, {entries, views, buttons: [], built: []});
    this.head = h("div.stack");
    this.body = h("div.stack");
  }

  button(index, label = this.entries[index].label) {
    const choose = async () => {
      await this.show(index);
      this.head.scrollIntoView({block: "nearest"});
    };
    const element = button(label, choose, {class: "choice", "aria-pressed": false});
    this.buttons.push([index, element]);
    return element;
  }

  async build(index) {
    const {label, report, error} = this.entries[index];
    const above = h("p.subject", label);
    if (!report) {
      const lines = (error ?? "").split("\n").map((line) => h("div", line));
      return [h("header.card.hero.unsure", h("div", above, h("h2", "There is no report"), h("code.error", lines)))];
    }
    return [verdictSection(report, this.views[index], {tag: "h2", above}),
            await reportBody(report, this.views[index], index)];
  }

  async show(index) {
    this.shown = index;
    for (const [each, element] of this.buttons) element.setAttribute("aria-pressed", each === index);
    const [head, body] = await (this.built[index] ??= this.build(index));
    if (this.shown !== index) return;
    fill(this.head, head);
    fill(this.body, body);
    listSections();
  }
}

// A table of text whose first column names entries.
function choosingTable(rows, chooser) {
  const index = (label) => chooser.entries.findIndex((entry) => entry.label === label);
  const tidy = (cell) => arrows(cell).replace(/^([\d.]+)x/, "$1×");
  return textTable(rows.map((row, number) =>
      (number === 0 ? row : [chooser.button(index(row[0])), ...row.slice(1).map(tidy)])));
}

function remarkList(notes) {
  return notes.length > 0 && h("ul.remarks", notes.map((note) => h("li", prose(arrows(note)))));
}

async function gatePage(gate, view) {
  const chooser = new ReportChooser(gate.benchmarks.map((each) => ({...each, label: each.name})), view.reports);
  const [word, ...rest] = view.title.split(": ");
  const top = h(`header.card.hero.${gate.passed ? "good" : "bad"}`, h("div",
      h("h1.verdict.brief", h("span.word", h("span.sign", {"aria-hidden": true}, gate.passed ? "✓" : "✕"),
                              capitalised(word.toLowerCase())), " ", h("span.dim", rest.join(": ")))));
  const list = section("entries", gate.static ? "Binaries" : "Benchmarks", choosingTable(view.table, chooser),
                       remarkList(view.notes));
  await chooser.show(view.first);
  return [top, chooser.head, list, chooser.body];
}
