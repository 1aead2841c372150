// The parts of each kind of page. A builder takes the result as --json has it, and the view from report/html.cpp.

function sideBySide(...sections) {
  return sections.some(Boolean) && h("div.pair", sections);
}

// All that follows a report's verdict.
async function reportBody(report, view, reportIndex = 0) {
  const links = {ofStep: report.measure === "step"};
  const rows = report.kernels.map((row, index) => ({
    ...row,
    before: row.before && {...row.before, ...view.kernels[index][0]},
    after: row.after && {...row.after, ...view.kernels[index][1]},
  }));
  const timeline = await timelineSection(view.findings, SIDE_NAMES, links, reportIndex);
  const kernels = kernelsSection(rows, {timed: view.timed, compared: true}, links);
  return [view.timed && sideBySide(waterfallSection(report), runsSection([report.before, report.after], links.ofStep)),
          findingsSection(report.findings, view.findings, links),
          findingsSection(report.observations, view.observations, links, "observation"),
          sourceSection(view.charts, report.findings, true), typicalStepSection(view.charts),
          flameSection(view.charts, true), ranksSection(report, [view.ranks, view.collectives]),
          stepTimesSection(view.charts), timeline,
          view.operators.length > 1 && section("operators", "Operators", textTable(view.operators)), kernels,
          notesSection(report.notes)];
}

async function reportPage(report, view) {
  return [verdictSection(report, view), await reportBody(report, view)];
}

function singleRows(kernels, views) {
  return kernels.map((kernel, index) => ({after: {...kernel, ...views[index]}, loops: kernel.loops}));
}

async function overviewPage(overview, view) {
  const links = {};
  const two = overview.sides.length > 1;
  const names = two ? SIDE_NAMES : ["Run"];
  const timeline = await timelineSection(view.findings, names, links);
  const sides = view.sides.map((side, index) => {
    const title = (noun) => (two ? `${noun} ${names[index].toLowerCase()}` : noun);
    const rows = singleRows(overview.runs[side.run]?.kernels ?? [], side.kernels);
    return [kernelsSection(rows, {timed: true}, links, `kernels-${index}`, title("Kernels")),
            side.tables.length > 0 && section(`calls-${index}`, title("Calls"),
                                              h("div.columns", side.tables.map((table) => textTable(table))))];
  });
  const phrases = view.sides.map((side, index) => h("p",
      two && [h("b", `${names[index]} `), h("code", overview.sides[index].command), h("br")],
      h("span.dim", arrows(capitalised(side.phrase)))));
  const [first] = overview.sides;
  return [titleSection(first.format ? "Profile" : "Recording",
                       two ? "Two sides" : first.command || "Redacted", phrases),
          findingsSection(overview.findings, view.findings, links),
          sourceSection(view.charts, overview.findings, false),
          flameSection(view.charts, false), ranksSection(overview, []), stepTimesSection(view.charts),
          runsSection(overview.sides), timeline, sides,
          notesSection(overview.notes)];
}

function binaryPage(binary, view) {
  const links = {};
  const kernels = kernelsSection(singleRows(binary.kernels, view.kernels), {timed: false}, links);
  return [titleSection("Binary", view.name, h("p", view.phrase)),
          findingsSection(binary.findings, view.findings, links),
          kernels, notesSection(binary.notes)];
}

function capsulePage(capsule, view) {
  const part = (id, title, content) => content && section(id, title, content);
  return [titleSection("Capsule", view.name, h("p", view.phrase), h("p", h("code.name", capsule.name))),
          part("replays", "Replays", replayChart(capsule.replays)),
          sideBySide(part("buffers", "Buffers", textTable(view.buffers)),
                     part("counters", "Counters", counterTable(view.counters))),
          notesSection(capsule.notes)];
}

function doctorPage({checks}) {
  const working = checks.filter((check) => check.ok).length;
  const line = (check) => h("tr",
      h("td", toneChip(check.ok ? {sign: "✓", word: "ok", tone: "good"} : {sign: "✕", word: "no", tone: "unsure"})),
      h("th", {scope: "row"}, check.name), h("td", prose(check.summary)));
  return [titleSection("This machine", `${working} of ${counted(checks.length, "check")} pass`),
          section("checks", "Checks", h("table.plain", h("tbody", checks.map(line))))];
}
