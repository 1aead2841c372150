// One step of each side on one scale. Bands join the launches that correspond, and the changed ones are lit.

const STEP_PAIR = {left: 64, axis: 22, row: 22, bands: 44, mostRows: 4};

// The same step with the GPU's idle time cut out, which tracing inflates.
function withoutGaps(step) {
  const clocks = step.launches.map((launches) => {
    const gaps = [];  // when each ends, and the idle time up to then
    let busyUntil = 0;
    for (const [start, length] of [...launches].sort((first, second) => first[0] - second[0])) {
      if (start > busyUntil) gaps.push([start, (gaps.at(-1)?.[1] ?? 0) + start - busyUntil]);
      busyUntil = Math.max(busyUntil, start + length);
    }
    return (time) => {
      let [low, high] = [0, gaps.length];
      while (low < high) {
        const middle = (low + high) >> 1;
        if (gaps[middle][0] > time) high = middle;
        else low = middle + 1;
      }
      return Math.min(time, busyUntil) - (gaps[low - 1]?.[1] ?? 0);
    };
  });
  return {
    ...step,
    launches: step.launches.map((launches, side) => launches.map(([start, ...rest]) => [clocks[side](start), ...rest])),
    length: step.length.map((length, side) => clocks[side](length)),
    stretches: step.stretches.map((each) =>
        ({...each, windows: each.windows.map((window, side) => window.map(clocks[side]))})),
  };
}

class StepPair {
  constructor(step) {
    this.step = step;
    this.sides = step.launches.map((launches) => {
      const rows = [...new Set(launches.map((each) => each[3]))].sort((first, second) => first - second);
      return launches.map(([start, length, label, stream, partner, stretch]) => ({
        start, end: start + length, label: step.labels[label], partner, stretch: step.stretches[stretch],
        row: Math.min(rows.indexOf(stream), STEP_PAIR.mostRows - 1),
      }));
    });
    for (const stretch of step.stretches) stretch.launches = [[], []];
    this.sides.forEach((launches, side) => launches.forEach((each) => each.stretch?.launches[side].push(each)));
    this.rows = this.sides.map((launches) => largestOf(launches.map((each) => each.row)) + 1);
    this.tops = [STEP_PAIR.axis, STEP_PAIR.axis + this.rows[0] * STEP_PAIR.row + STEP_PAIR.bands];
    this.readout = h("p.readout", h("span.dim", "Point at a launch to read it here. Click to zoom in on it."));
    this.element = fitted((width) => this.draw(width), {
      onpointermove: (event) => this.read(this.launchAt(event)),
      onclick: (event) => this.zoomOn(this.launchAt(event)),
    });
    this.showAll();
  }

  showAll() {
    this.show([0, 0], largestOf(this.step.length));
  }

  // Each side's view begins at its own moment, so that a stretch stands above its counterpart.
  show(from, length) {
    Object.assign(this, {from, length: Math.max(length, 1)});
    this.element.redraw();
  }

  showStretch({windows}) {
    const length = Math.min(3 * largestOf(windows.map(changeOf)), largestOf(this.step.length));
    this.show(windows.map(([start]) => start - length / 3), length);
  }

  zoomOn(found) {
    if (!found) return;
    const {side, launch} = found;
    const matched = this.sides[side].filter((each) => each.partner >= 0);
    const anchor = matched.findLast((each) => each.start <= launch.start) ?? matched[0];
    const shift = anchor ? this.sides[1 - side][anchor.partner].start - anchor.start : 0;
    const length = Math.max(this.length / 4, 2 * (launch.end - launch.start));
    const from = (launch.start + launch.end - length) / 2;
    this.show([0, 1].map((each) => from + (each === side ? 0 : shift)), length);
  }

  launchAt(event) {
    const y = event.clientY - this.element.getBoundingClientRect().top;
    const side = y < this.tops[1] - STEP_PAIR.bands / 2 ? 0 : 1;
    const row = Math.min(Math.max(Math.floor((y - this.tops[side]) / STEP_PAIR.row), 0), this.rows[side] - 1);
    const perPixel = this.length / (this.element.clientWidth - STEP_PAIR.left);
    const time = this.from[side] + (pointerX(event) - STEP_PAIR.left) * perPixel;
    const distance = (each) => (each.row === row ? Math.max(each.start - time, time - each.end) : Infinity);
    const launch = this.sides[side].reduce((best, each) => (distance(each) < distance(best) ? each : best));
    return distance(launch) < 6 * perPixel && {side, launch};
  }

  read(found) {
    if (!found) return;
    const {side, launch} = found;
    const times = [launch, this.sides[1 - side][launch.partner]].map((each) => each && each.end - each.start);
    fill(this.readout, h("b", launch.label.title), " ",
         launch.partner >= 0 ? changeText(side === 0 ? times : times.reverse()) : duration(times[0]),
         launch.partner < 0 && launch.stretch && `, only ${SIDE_NAMES[side].toLowerCase()}`, " ",
         h("span.dim", [launch.label.place, launch.label.layer].filter(Boolean).join(" · ")));
  }

  // Runs of launches that are unchanged, and matched one after another.
  unchangedWindows() {
    const runs = [];
    let last = -2;
    for (const launch of this.sides[0]) {
      const other = !launch.stretch && this.sides[1][launch.partner];
      if (other && launch.partner !== last + 1) runs.push([[launch.start, launch.end], [other.start, other.end]]);
      last = other ? launch.partner : -2;
      if (!other) continue;
      runs.at(-1).forEach((window, side) => (window[1] = Math.max(window[1], [launch, other][side].end)));
    }
    return runs;
  }

  draw(width) {
    const {left, row, bands} = STEP_PAIR;
    const room = width - left;
    const x = (side, time) =>
        +Math.min(Math.max((time - this.from[side]) / this.length * room, -3 * room), 4 * room).toFixed(2);
    const [high, low] = [this.tops[1] - bands, this.tops[1]];
    const band = (windows) => {
      const [[a, b], [c, d]] = windows.map((window, side) => window.map((time) => x(side, time)));
      const middle = (high + low) / 2;
      return `M${a} ${high}C${a} ${middle} ${c} ${middle} ${c} ${low}H${d}C${d} ${middle} ${b} ${middle} ${b} ${high}z`;
    };
    const shapes = {unchanged: [], loss: [], gain: [], "idle.loss": [], "idle.gain": []};
    const titles = [];
    const box = (look, side, [start, end], top, height, title) => {
      const [from, to] = [Math.max(x(side, start), 0), Math.min(x(side, end), room)];
      if (to < from) return;
      const drawn = Math.max(to - from - (to - from > 3 ? 1 : 0), 0.3);
      shapes[look].push(`M${from} ${top}h${drawn.toFixed(2)}v${height}H${from}z`);
      if (drawn > 34) titles.push(svg(`text.on-${look}`, {x: from + 4, y: top + 14}, clipped(title, drawn - 7)));
    };
    this.sides.forEach((launches, side) => {
      for (const {start, end, row: index, label, stretch} of launches) {
        box(stretch ? toneOf(changeOf(stretch.time)) : "unchanged", side, [start, end],
            this.tops[side] + index * row + 1, row - 2, label.operator.replace(/^aten::/, "") || label.title);
      }
      for (const {windows, time} of this.step.stretches.filter((each) => each.idle))
        box(`idle.${toneOf(changeOf(time))}`, side, windows[side], this.tops[side] + 1, this.rows[side] * row - 2,
            "idle");
    });
    const lit = (tone) => this.step.stretches.filter((each) => toneOf(changeOf(each.time)) === tone);
    const axis = ticks(0, this.length, room / 130);
    const height = low + this.rows[1] * row + 2;
    return svg("svg.chart.step-pair", {height, role: "img", "aria-label": "One step of each side"},
        SIDE_NAMES.map((name, side) => svg("text.step", {x: 0, y: this.tops[side] + 15}, name)),
        svg("svg", {x: left, width: room, height},
            axis.values.map((time) => [
              svg("line.grid", {x1: time / this.length * room, x2: time / this.length * room, y1: 2, y2: height}),
              time / this.length * room < room - 60 &&
                  svg("text", {x: time / this.length * room + 5, y: 13}, tickText(time, axis.step, this.length))]),
            svg("path.band.unchanged", {d: this.unchangedWindows().map(band).join("")}),
            ["loss", "gain"].map((tone) =>
                svg(`path.band.${tone}`, {d: lit(tone).map((each) => band(each.windows)).join("")})),
            Object.entries(shapes).map(([look, boxes]) => svg(`path.launches.${look}`, {d: boxes.join("")})), titles));
  }
}

// What a stretch holds on one side: "relax ×20, advect".
function stretchContents(launches, nameOf) {
  const MOST = 3;
  const kinds = [...groupedBy(launches, ({label}) => nameOf(label))]
      .map(([name, all]) => ({name, all, time: sumOf(all.map((each) => each.end - each.start))}))
      .sort((first, second) => second.time - first.time);
  const names = kinds.slice(0, MOST)
      .map(({name, all}) => (all.length > 1 ? `${name} ×${withCommas(all.length)}` : name));
  return names.join(", ") + (kinds.length > MOST ? ` and ${kinds.length - MOST} more` : "");
}

function describedStretch(stretch, labels) {
  if (stretch.idle) {
    const call = labels[stretch.call];
    return {what: call ? `GPU idle at ${call.title}` : "GPU idle", place: call?.place ?? ""};
  }
  // Within one operator, the kernels tell more.
  const several = new Set(stretch.launches.flat().map(({label}) => label.operator)).size > 1;
  const nameOf = (label) => (several && label.operator) || label.title;
  const [before, after] = stretch.launches.map((launches) => stretchContents(launches, nameOf));
  const longest = stretch.launches[changeOf(stretch.time) > 0 ? 1 : 0]
      .reduce((most, each) => (!most || each.end - each.start > most.end - most.start ? each : most), null);
  const {place, operator} = longest?.label ?? {place: ""};
  const what = !before ? `new: ${after}` : !after ? `gone: ${before}` : [...new Set([before, after])].join(" → ");
  return {what, place: several && operator ? place.replace(`, ${operator}`, "") : place};
}

// Stretches that are alike, as in each layer, make one row.
function stretchTable(pair) {
  const described = pair.step.stretches.map((stretch) => ({stretch, ...describedStretch(stretch, pair.step.labels)}));
  const rows = [...groupedBy(described, ({what, place}) => `${what} ${place}`).values()]
      .map((alike) => ({...alike[0], count: alike.length,
                        time: [0, 1].map((side) => sumOf(alike.map((each) => each.stretch.time[side])))}))
      .sort((first, second) => Math.abs(changeOf(second.time)) - Math.abs(changeOf(first.time)));
  const shown = rows.slice(0, 8)
      .filter((row) => Math.abs(changeOf(row.time)) >= 0.03 * Math.abs(changeOf(rows[0].time)));
  const line = ({stretch, what, place, count, time}) => h("tr",
      h("td", button(what, () => pair.showStretch(stretch), {class: "inline", title: "Zoom in on it"})),
      h("td.dim", place),
      h("td.number", withCommas(count)), time.map((each) => h("td.number", each > 0 ? duration(each) : "–")),
      h(`td.number.${toneOf(changeOf(time))}`, signedDuration(changeOf(time))));
  return [scroller("changed stretches", h("table.plain.stretches",
              h("thead", h("tr", h("th", "changed stretch"), h("th", "where"),
                           ["times", "before", "after", "change"].map((title) => h("th.number", title)))),
              h("tbody", shown.map(line)))),
          rows.length > shown.length && h("p.dim.small", `And ${counted(rows.length - shown.length, "smaller one")}.`)];
}

function typicalStepSection(charts) {
  const traced = charts?.typical_step;
  if (!traced) return null;
  const has = (test) => traced.stretches.some(test);
  const idles = has((each) => each.idle);
  const step = idles ? traced : withoutGaps(traced);
  const pair = new StepPair(step);
  const element = section("step", "One step",
      h("p.controls", button("Show all", () => pair.showAll()),
        h("span.dim.range", `The median traced step${idles ? "" : ", without idle time"}: ${changeText(step.length)}`,
          `, in ${[...new Set(step.launches.map((each) => withCommas(each.length)))].join(" → ")} GPU operations`)),
      pair.element, pair.readout,
      legendOf([["unchanged", "unchanged"], has((each) => changeOf(each.time) > 0) && ["loss", "takes longer"],
                has((each) => changeOf(each.time) <= 0) && ["gain", "takes less time"],
                idles && ["idle", "GPU idle; tracing widens such gaps"]]),
      stretchTable(pair));
  return Object.assign(element, {pair});
}
