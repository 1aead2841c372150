// The time of every step of every timed run.

const STEP_PLOT = {left: 64, right: 12, top: 22, height: 170, bottom: 24};

// Wide enough for the timed steps. Warm-up and stalls may be many times as long, and are marked at the top instead.
function stepRange(intervals) {
  const timed = intervals.filter((each) => each.timed);
  const usual = timed.filter((each) => !each.slow).map((each) => each.time);
  const [least, most] = [leastOf(usual), largestOf(usual)];
  const high = largestOf(intervals.map((each) => each.time).filter((time) => time <= 2 * most));
  const margin = Math.max(0.2 * (high - least), 0.04 * most);
  return [Math.max(least - margin, 0), high + margin];
}

function stepsText({first, last}) {
  const [from, to] = [Math.round(first), Math.round(last) - 1];
  return to > from ? `steps ${withCommas(from)} to ${withCommas(to)}` : `step ${withCommas(from)}`;
}

function stepPlot(sides, intervals, width) {
  const {left, right, top, height, bottom} = STEP_PLOT;
  const [low, high] = stepRange(intervals);
  const end = largestOf(intervals.map((each) => each.last));
  const x = (step) => +(left + (width - left - right) * step / end).toFixed(1);
  const y = (time) => +(top + height * (high - Math.min(Math.max(time, low), high)) / (high - low)).toFixed(1);
  const axis = ticks(low, high, 6);
  const warmUp = largestOf(sides.map((side) => side.timed[0]));
  const line = (run) =>
      run.map((each, index) => `${index ? "V" : `M${x(each.first)} `}${y(each.time)}H${x(each.last)}`);
  // Only the slowest within each few pixels is marked.
  const marks = [...groupedBy(intervals.filter((each) => each.slow || each.time > high),
                              (each) => Math.floor(x(each.first) / 12)).values()]
      .map((near) => near.reduce((most, each) => (each.time > most.time ? each : most)))
      .sort((first, second) => second.time - first.time);
  const labelled = [];
  const mark = (each) => {
    const at = x((each.first + each.last) / 2);
    const room = labelled.length < 6 && at < width - 70 && labelled.every((other) => Math.abs(other - at) > 80);
    if (room) labelled.push(at);
    return [svg(`path.${each.slow ? "slow" : "warm"}`, {d: `M${at} ${y(each.time) - 11}l5 8h-10z`}),
            room && svg("text", {x: at + 8, y: y(each.time) - 4}, duration(each.time))];
  };
  return svg("svg.chart", {height: top + height + bottom, role: "img", "aria-label": "The time of each step"},
      svg("rect.warm-up", {x: left, y: top, width: x(warmUp) - left, height}),
      axis.values.map((time) => [
        svg("line.grid", {x1: left, x2: width - right, y1: y(time), y2: y(time)}),
        svg("text", {x: left - 8, y: y(time) + 4, "text-anchor": "end"}, tickText(time, axis.step, high))]),
      ticks(0, end, Math.min(width / 110, end)).values.map((step) => svg("text",
          {x: x(step), y: top + height + 17, "text-anchor": "middle"}, step === 0 ? "step 0" : withCommas(step))),
      sides.map((side) => side.runs.map((run) => svg(`path.pace.side-${side.index}`, {d: line(run).join("")}))),
      marks.map(mark));
}

function stepTimesSection(charts) {
  const all = charts?.step_times ?? [];
  const sides = all.map(({timed, runs}, side) => ({
    timed, index: side + 2 - all.length, name: all.length > 1 ? SIDE_NAMES[side] : "Timed runs",
    runs: runs.map((run) =>
        run.map(([first, last, time, slow]) => ({first, last, time, slow, timed: last > timed[0]}))),
  }));
  const intervals = sides.flatMap((side) => side.runs.flat());
  if (sides.length === 0 || sides.some((side) => side.runs.some((run) => run.length < 3))) return null;

  const readout = h("p.readout", h("span.dim", "Point at a step to read it here."));
  const read = (event) => {
    const {left, right} = STEP_PLOT;
    const end = largestOf(intervals.map((each) => each.last));
    const step = end * (pointerX(event) - left) / (plot.clientWidth - left - right);
    const found = sides.map((side) =>
        side.runs.flatMap((run) => run.find((each) => each.first <= step && step < each.last) ?? []));
    const [any] = found.flat();
    if (!any) return;
    fill(readout, h("b", capitalised(stepsText(any))), !any.timed && " (warm-up) ", sides.map((side, index) =>
        found[index].length > 0 &&
            [h("span.dim", ` ${side.name} `), found[index].map((each) => duration(each.time)).join(", ")]));
  };
  const plot = fitted((width) => stepPlot(sides, intervals, width), {onpointermove: read});
  const means = intervals.some((each) => each.last - each.first > 1.5);
  const warmUp = largestOf(sides.map((side) => side.timed[0]));
  return section("steps", "Every step", plot, readout,
      legendOf([...sides.map((side) => [`line.side-${side.index}`, side.name.toLowerCase()]),
                warmUp > 0 && ["warm-up", `warm-up, left out of the result: ${counted(Math.ceil(warmUp), "step")}`],
                intervals.some((each) => each.slow) && ["slow", "slow: over 1.5 times its run's median step"]]),
      h("p.dim.small", "One line for each timed run.",
          means && " Short steps are timed several together, and shown as their mean."));
}
