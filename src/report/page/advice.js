// The page of `advise`.

// Each bar ends where the whole does, so what is left of it is the time after that change.
function savingsSection(advice) {
  if (advice.findings.length === 0) return null;
  const line = ({saving, cause, summary, evidence}, index) => {
    const part = Math.min(Math.max(saving.estimate, 0), 1);
    const marks = [
      h("span.bar.rest", {style: {left: "0", width: percentOf(1 - part)}}),
      h(evidence === "proven" ? "span.bar.gain" : "span.bar.gain.swapped",
          {style: {left: percentOf(1 - part), width: percentOf(part)}}),
      saving.low !== null && h("span.whisker",
          {style: {left: percentOf(1 - saving.high), width: percentOf(saving.high - Math.max(saving.low, 0))}}),
    ];
    const link = h("a", {href: `#finding-${index + 1}`, title: summary}, `${index + 1}. ${cause}`);
    return h("tr", h("th", {scope: "row"}, link),
             h("td.track", {"aria-hidden": true}, h("div", marks)),
             h("td.number", signedDuration(-saving.time_ns)), h("td.number.dim", percent(saving.estimate)));
  };
  const now = h("tr.whole", h("th", {scope: "row"}, advice.measure === "step" ? "One step now" : "Now"),
                h("td.track", {"aria-hidden": true},
                    h("div", h("span.bar.after", {style: {left: "0", width: "100%"}}))),
                h("td.number", duration(advice.time_ns)), h("td"));
  return section("savings", "Savings", h("table.bars", h("tbody", now, advice.findings.map(line))),
      h("p.dim.small", "A solid saving was made in the running program and timed, and a hatched one is an estimate.",
        advice.findings.length > 1 && " Savings may overlap, so they need not add up."));
}

function leadingAdvice({findings: [finding]}, view) {
  return finding && h("div.lead", {id: "lead"}, h("p.eyebrow", "Largest saving"),
      h("p.summary", h("a", {href: "#finding-1"}, arrows(finding.summary))),
      h("p.chips", h("span.chip", view.findings[0].size), evidenceChip(finding.evidence), causeChip(finding.cause)),
      finding.next && h("p.next", h("b", "Next: "), prose(finding.next)));
}

async function advicePage(advice, view) {
  const links = {ofStep: advice.measure === "step"};
  const timeline = await timelineSection(view.findings, ["Run"], links);
  const top = titleSection("Advice", view.title, h("p.times", h("b", arrows(capitalised(view.pace)))),
      h("dl.facts", sideLine("Command", advice.program),
        advice.program.devices.length > 0 && [h("dt", "GPU"), h("dd", advice.program.devices.join(", "))]));
  top.append(leadingAdvice(advice, view) ?? "");
  const plot = roofline(advice.kernels.map((kernel, index) => ({...kernel, ...view.kernels[index]})));
  const table = (rows) => textTable(rows.map((row) => row.map(arrows)));
  return [top, savingsSection(advice), findingsSection(advice.findings, view.findings, links),
          section("places", "Where the time goes", table(view.places)),
          (plot || view.standings.length > 1) &&
              section("limits", plot ? "Roofline" : "Limits", plot, table(view.standings)),
          flameSection(view.charts, false), stepTimesSection(view.charts), timeline, notesSection(advice.notes)];
}
