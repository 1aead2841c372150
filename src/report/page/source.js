// The lines of the user's source that launch or wait, with their time.

// The numbers of the findings that name a line.
function findingsAt(line, findings) {
  const names = (location) => location.file?.split(/[\\/]/).at(-1) === line.file &&
                              location.line === line.number[location.side === "before" ? 0 : 1];
  return findings.flatMap((finding, index) => (finding.locations.some(names) ? [index + 1] : []));
}

// `weight` is what the bars show: the change, or one side's time. A line that was edited takes two rows, as in a diff.
function sourceRows(line, {compared, weight, most, least}) {
  const [before, after] = line.text;
  const edited = compared && before !== after;
  const size = weight(line);
  const clear = Math.abs(size) >= least && (Math.abs(size) > 0.03 * largestOf(line.time) || Math.abs(size) > most / 4);
  const tone = compared ? toneOf(size) : "after";
  const code = (side, mark) => [h("td.number.dim", String(line.number[side])),
                                h("td.text", h("span.mark", mark), h("code", line.text[side]))];
  const idle = clear && Math.abs(weight({time: line.idle})) > Math.abs(size) / 2;
  const figures = [
    h("td.notes", idle && h("span.chip", "GPU idle"),
      line.findings.map((number) =>
          h("a.index", {href: `#finding-${number}`, title: `Finding ${number}`}, String(number)))),
    (compared ? line.time : [line.time[1]]).map((time) => h("td.number", time > 0 ? duration(time) : "–")),
    compared && h(`td.number.${clear ? tone : "dim"}`, clear && signedDuration(size)),
    h("td.gauge", {"aria-hidden": true},
      h("div", clear && h(`span.bar.${tone}`, {style: {left: "0", width: percentOf(Math.abs(size) / most)}}))),
  ];
  // A line that launches on one side only may well be in both files, so it is not marked as added or removed.
  if (!edited || !before || !after) return h("tr", code(line.number[1] ? 1 : 0, ""), figures);
  return [h("tr.removed", code(0, "−"), h("td", {colspan: 5})), h("tr.added", code(1, "+"), figures)];
}

// A line that only the before side has follows the line that it followed there.
function inSourceOrder(lines) {
  const position = (line) => line.number[1] ||
      0.5 + Math.max(largestOf(lines.filter((each) => each.number[0] && each.number[0] < line.number[0])
          .map((each) => each.number[1])), 0);
  return lines.map((line) => [position(line), line])
      .sort(([first, one], [second, other]) => first - second || one.number[0] - other.number[0])
      .map(([, line]) => line);
}

function sourceTable(blocks, look) {
  const titles = look.compared ? ["before", "after", "change"] : ["time"];
  return scroller("source", h("table.source-lines",
      h("thead", h("tr", h("td", {colspan: 3}), titles.map((title) => h("th.number", title)), h("td"))),
      blocks.map(({title, remark, lines}) => h("tbody",
          h("tr", h("th", {colspan: 7, scope: "rowgroup"}, title, h("span.dim", ` ${remark}`))),
          lines.map((line) => sourceRows(line, look))))));
}

function sourceSection(charts, findings, compared) {
  if (!charts) return null;
  const MOST_BLOCKS = 5, MOST_LINES = 14;
  const weight = (line) => (compared ? changeOf(line.time) : line.time[1]);
  const prepared = (lines) => lines.filter((line) => line.text.some(Boolean))
      .map((line) => ({...line, findings: findingsAt(line, findings)}));
  const functions = groupedBy(prepared(charts.lines), (line) => `${line.file} ${line.function}`);
  const blocks = [
    ...[...functions.values()].map((lines) => ({title: lines[0].function, remark: lines[0].file, lines})),
    ...charts.kernel_sources.map(({kernel, lines}) => ({
      title: kernel, lines: prepared(lines),
      remark: `${lines[0].file}, in the kernel: its time by PC samples, which fall where a warp waits`,
    })),
  ];
  const most = largestOf(blocks.flatMap((block) => block.lines.map((line) => Math.abs(weight(line)))));
  const whole = Math.abs(sumOf(charts.costs.map(weight)));
  const least = Math.max(0.02 * Math.min(whole, most), 1);
  const rank = (line) => Math.abs(weight(line)) + (line.findings.length > 0 ? most : 0);
  const ranked = blocks.map((block) => ({...block, rank: largestOf(block.lines.map(rank))}))
      .sort((first, second) => second.rank - first.rank);
  const shown = ranked.filter((block) => block.rank >= least).slice(0, MOST_BLOCKS).map((block) => ({
    ...block, lines: [...block.lines].sort((first, second) => rank(second) - rank(first)).slice(0, MOST_LINES),
  }));
  if (shown.length === 0 || most < 0.05 * whole && !shown[0].lines[0].findings.length) return null;
  const table = (some) => sourceTable(some.map((block) => ({...block, lines: inSourceOrder(block.lines)})),
                                      {compared, weight, most: most || 1, least});
  const [count, all] = [shown, ranked].map((some) => sumOf(some.map((block) => block.lines.length)));
  return section("source", "Source", table(shown),
      h("p.dim.small", `The GPU's time ${charts.per_step ? "in one step" : "in all that was traced"}, `,
        "by the line that launched the work or kept it waiting.",
        charts.costs.some((cost) => cost.backward) && " Backward work counts for its forward line.",
        charts.costs.some((cost) => cost.lines.length > 1) &&
            " A line in a package also counts for your line that calls it."),
      all > count && disclosure(`All ${counted(all, "line")}`, () => table(ranked)));
}
