// The top of a report: the verdict and its first cause.

// Each has a sign and a word, so that its colour is never needed.
const VERDICTS = {
  "slower": {sign: "▲", word: "Slower", tone: "bad"},
  "faster": {sign: "▼", word: "Faster", tone: "good"},
  "same": {sign: "=", word: "Same", tone: "good"},
  "different-work": {sign: "≠", word: "Different work", tone: "bad"},
  "inconclusive": {sign: "?", word: "Inconclusive", tone: "unsure"},
};

const EVIDENCE = {
  proven: {sign: "●", meaning: "An experiment changed this factor alone, and the time or the output followed"},
  measured: {sign: "◐", meaning: "It was observed directly"},
  suspected: {sign: "○", meaning: "It changed, and could explain the effect"},
};

function toneChip({sign, word, tone}) {
  return h(`span.chip.${tone}`, h("span", {"aria-hidden": true}, sign), ` ${word}`);
}

function causeChip(cause) {
  return h("a.chip", {href: `#cause-${cause}`, title: "What this cause means"}, h("code", cause));
}

function evidenceChip(evidence) {
  const {sign, meaning} = EVIDENCE[evidence];
  return h(`span.chip.${evidence}`, {title: meaning}, h("span", {"aria-hidden": true}, sign), ` ${evidence}`);
}

function arrows(phrase) {
  return phrase.replaceAll(" -> ", " → ").replace(/(\d) us\b/g, "$1 µs");
}

function sideLine(name, side) {
  return side.command && [h("dt", name), h("dd", h("code", {title: side.command}, side.command))];
}

function leadingCause(report) {
  const [finding] = report.findings;
  if (!finding) {
    const more = report.more_runs && `About ${counted(report.more_runs, "more run")} per side would settle it.`;
    const same = report.verdict === "same" && report.ratio.low !== null &&
                 `Any change is within the threshold of ${+(100 * report.threshold).toFixed(2)}%.`;
    const text = more || same || (report.unexplained !== null && "No cause was found.") || report.notes[0]?.summary;
    return text && h("div.lead", h("p.summary", prose(arrows(text))));
  }
  const others = report.findings.length - 1;
  return h("div.lead", {id: "lead"},
           h("p.eyebrow", others > 0 ? `First of ${others + 1} causes` : "Cause"),
           h("p.summary", h("a", {href: "#finding-1"}, arrows(finding.summary))),
           h("p.chips", finding.share !== null && h("span.chip", `${percent(finding.share)} of the change`),
             evidenceChip(finding.evidence), causeChip(finding.cause)),
           finding.next && h("p.next", h("b", "Next: "), prose(finding.next)));
}

// `outer` is the heading's tag and what stands above it, where the report is part of a larger page.
function verdictSection(report, view, {tag = "h1", above = null} = {}) {
  const {sign, word, tone} = VERDICTS[report.verdict];
  const ratio = report.ratio.estimate;
  const basis = view.timed && (view.ratio.match(/\((.*)\)/)?.[1] ?? view.ratio);
  const devices = [...new Set([...report.before.devices, ...report.after.devices])];
  const facts = h("div",
      above,
      h(`${tag}.verdict`, h("span.word", h("span.sign", {"aria-hidden": true}, sign), word),
        ratio !== null && [" ", h("span.ratio", ratioText(ratio))]),
      view.timed ? h("p.times", view.span && h("b", arrows(view.span)), " ", h("span.dim", basis))
                 : h("p.times", prose(view.static)),
      h("p", report.work_summary, view.steps && [" ", arrows(view.steps)]),
      h("dl.facts", sideLine("Before", report.before), sideLine("After", report.after),
        devices.length > 0 && [h("dt", "GPU"), h("dd", devices.join(", "))],
        view.timed && [h("dt", report.before.format ? "Format" : "Process"),
                       h("dd", arrows(view.process.replace("whole process ", "")))]));
  return h(`header.card.hero.${tone}`, {id: "verdict"}, facts, leadingCause(report));
}

// The top of a page that gives no verdict.
function titleSection(eyebrow, title, ...rest) {
  return h("header.card.hero", h("div", h("p.eyebrow", eyebrow), h("h1.title", title), rest));
}

function notesSection(notes) {
  const items = notes.map((note) => h("li", prose(arrows(note.summary))));
  return items.length > 0 && section("notes", "Notes", h("ul", items));
}
