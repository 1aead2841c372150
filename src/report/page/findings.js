// Each finding, with its experiments as a chart.

// A solid bar is a launch as it was captured, or the program unchanged, and a hatched one has something changed.
// `unit` says what an experiment in the running program times; replays have none.
function replayChart(replays, unit = null) {
  if (replays.length === 0) return null;
  const most = largestOf(replays.map((replay) => Math.max(replay.high_ns, replay.time_ns))) || 1;
  const line = (replay) => {
    const timed = replay.time_ns !== null;
    const side = /^(after|the program)/.test(replay.label) ? "after" : "before";
    const marks = timed && [
      h(`span.bar.${side}${/(as captured|unchanged)$/.test(replay.label) ? "" : ".swapped"}`,
        {style: {left: "0", width: percentOf(replay.time_ns / most)}}),
      replay.high_ns > replay.low_ns && h("span.whisker",
        {style: {left: percentOf(replay.low_ns / most), width: percentOf((replay.high_ns - replay.low_ns) / most)}}),
    ];
    return h("tr", {title: timed ? `${duration(replay.low_ns)} to ${duration(replay.high_ns)}` : null},
             h("th", {scope: "row"}, capitalised(replay.label)), h("td.track", {"aria-hidden": true}, h("div", marks)),
             h("td.number", timed ? duration(replay.time_ns) : "failed"),
             h(replay.output === "different" ? "td.output.bad" : "td.output.dim", replay.output));
  };
  return h("table.bars.replays",
           h("thead", h("tr", h("th", unit ? "In the running program" : "Replay"), h("td"),
                         h("th.number", unit || "One launch"),
                         h("th.output", replays.some((replay) => replay.output) && "Output"))),
           h("tbody", replays.map(line)));
}

function counterTable(rows) {
  const tidy = (cell) => cell.replace(" +-", " ±");
  return rows && textTable(rows.map((row) => row.map(tidy)));
}

// A line is quoted once, with its costliest operator.
function placeList(locations, places) {
  const MOST = 3;
  const lines = groupedBy(places.keys(),
      (index) => (locations[index].line ? `${locations[index].file}:${locations[index].line}` : index));
  const entry = ([index]) =>
      h("p", h("span.dim", places[index][0]), places[index][1] && [h("br"), h("code", places[index][1])]);
  const all = [...lines.values()];
  return [all.slice(0, MOST).map(entry),
          all.length > MOST && disclosure(counted(all.length - MOST, "more place"),
              () => h("div.inside", all.slice(MOST).map(entry)))];
}

// `links` holds what the page's other parts can do with a kernel.
function findingArticle(finding, view, number, links, kind) {
  const words = h("div",
      placeList(finding.locations, view.places),
      finding.details.length > 0 && h("ul", finding.details.map((detail) => h("li", prose(arrows(detail))))),
      finding.next && h("p.next", h("b", "Next: "), prose(finding.next)),
      h("p.controls",
        links.hasKernel?.(view.key) && button("Open the kernel", () => links.openKernel(view.key)),
        links.hasLaunch?.(view.key) && button("Find it in the timeline", () => links.showLaunch(view.key))));
  const evidence = [replayChart(finding.experiments, view.in_program && (links.ofStep ? "One step" : "Time")),
                    view.counters.length > 1 && disclosure("Counters", () => counterTable(view.counters))];
  return h("article.finding", {id: `${kind}-${number}`},
           h("div.heading", h("h3", h("span.index", number), arrows(finding.summary)),
             h("p.chips", view.size && h("span.chip", arrows(view.size)),
               evidenceChip(finding.evidence), causeChip(finding.cause))),
           h("div.columns", words, evidence.some(Boolean) && h("div", evidence)));
}

// The manual's entry for each cause, which its chips link to.
function causeEntries(findings, views) {
  const entries = new Map(findings.map((finding, index) => [finding.cause, views[index].about]));
  return h("div.entries", h("h3", "About these causes"), [...entries].map(([cause, about]) =>
      h("p.dim", {id: `cause-${cause}`}, h("code", cause), " ", prose(about))));
}

function findingsSection(findings, views, links, kind = "finding") {
  const articles = findings.map((finding, index) => findingArticle(finding, views[index], index + 1, links, kind));
  return articles.length > 0 && section(`${kind}s`, `${capitalised(kind)}s`, articles, causeEntries(findings, views));
}
