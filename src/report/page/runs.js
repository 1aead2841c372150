// Every timed run as a dot, so that the noise can be seen beside the change.

function runMark(side, x, y, label) {
  // A circle before and a diamond after. The inner svg lets a shape stand at a percentage.
  const shape = side === 0 ? svg("circle.before", {r: 4.5}) : svg("path.after", {d: "M0-6 6 0 0 6-6 0z"});
  return svg("svg.run", {x, y, overflow: "visible"}, svg("title", label), shape);
}

// `place` turns a value into a position.
function gridLines(axis, place, bottom, text) {
  return axis.values.map((value) => [
    svg("line.grid", {x1: place(value), x2: place(value), y1: 4, y2: bottom}),
    svg("text", {x: place(value), y: bottom + 15, "text-anchor": "middle"}, text(value)),
  ]);
}

function paddedRange(values) {
  const [least, most] = [leastOf(values), largestOf(values)];
  const margin = Math.max((most - least) * 0.08, most * 0.002, 1e-9);
  return [Math.max(least - margin, 0), most + margin];
}

// `sides` are {name, spans, typical}. Within a row, runs go from top to bottom in the order in which they were made.
const RUN_ROW = 46;
function dotChart(sides, title, valueOf, [low, high], axis, tickLabel) {
  const place = (value) => percentOf((value - low) / (high - low));
  const dots = sides.map(({name, spans}, side) => spans.map((span, index) => {
    const y = 4 + side * RUN_ROW + 8 + (RUN_ROW - 16) * (spans.length > 1 ? index / (spans.length - 1) : 0.5);
    return runMark(side, place(valueOf(span, sides[side])), y, `${name}, run ${index + 1}: ${duration(span)}`);
  }));
  const bottom = 4 + sides.length * RUN_ROW;
  return svg("svg.chart", {height: bottom + 20, role: "img", "aria-label": title},
             gridLines(axis, place, bottom, (value) => tickLabel(value, axis.step, high)), dots);
}

// A large change squeezes each side's dots together, so a second chart then magnifies them.
function runsChart(sides) {
  const range = paddedRange(sides.flatMap((side) => side.spans));
  const offset = (span, side) => span / (side.typical || 1) - 1;
  const widest = largestOf(sides.flatMap((side) => side.spans.map((span) => Math.abs(offset(span, side)))));
  const squeezed = widest > 0 &&
      sides.every(({spans}) => largestOf(spans) - leastOf(spans) < 0.1 * (range[1] - range[0]));
  const chart = dotChart(sides, "The time of each run", (span) => span, range, ticks(...range, 5), tickText);
  const notch = ticks(0, 1.2 * widest, 7).values.at(-1);
  const magnified = squeezed && h("div.magnified",
      dotChart(sides, "Each run against its side's typical time", offset, [-1.25 * widest, 1.25 * widest], 
               {values: [-notch, 0, notch]},
               (value) => (value === 0 ? "typical"
                                     : `${value > 0 ? "+" : "−"}${+Math.abs(100 * value).toPrecision(2)}%`)));
  const label = ({name, spans}) => {
    const spread = (largestOf(spans) - leastOf(spans)) / (largestOf(spans) + leastOf(spans) || 1);
    return h("div", {style: {height: `${RUN_ROW}px`}}, h("b", name),
             h("span.dim", spans.length > 1 ? `±${(100 * spread).toFixed(spread < 0.01 ? 2 : 1)}%` : "one run"));
  };
  return h("div.runs", h("div.names", sides.map(label)), h("div.wide", chart), magnified);
}

function runsTable(sides) {
  const most = largestOf(sides.map((side) => side.spans.length));
  const exact = (span) => (span === undefined ? "" : `${withCommas(span)} ns`);
  const row = (_, index) => [String(index + 1), ...sides.map((side) => exact(side.spans[index]))];
  return textTable([["run", ...sides.map((side) => side.name)], ...Array.from({length: most}, row)]);
}

function runsSection(summaries, ofStep = summaries[0].stopped_early && summaries[0].step !== null) {
  const names = summaries.length === 1 ? ["Runs"] : SIDE_NAMES;
  const sides = summaries.map((summary, index) =>
      ofStep ? {name: names[index], spans: summary.step.times_ns, typical: summary.step.time_ns}
             : {name: names[index], spans: summary.spans_ns, typical: summary.span_ns});
  if (summaries[0].measure === "none" || sides.some((side) => side.spans.length === 0)) return null;
  return section("runs", "Every run", runsChart(sides), disclosure("As a table", () => runsTable(sides)));
}
