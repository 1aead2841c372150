// The page of `advise`.

async function advicePage(advice, view) {
  const links = {};
  const timeline = await timelineSection(view.findings, ["Run"], links);
  return [titleSection("Advice", view.title, h("p", h("code", advice.program.command)), h("p", capitalised(view.pace))),
          findingsSection(advice.findings, view.findings, links),
          section("places", "Where the time goes", textTable(view.places)),
          view.standings.length > 1 && section("limits", "Limits", textTable(view.standings)), timeline,
          notesSection(advice.notes)];
}
