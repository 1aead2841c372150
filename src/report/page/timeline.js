// Both timelines on one axis, and the ways to move in them.

class TimelineView {
  // `blamed` has the key of each finding's kernel.
  constructor(blamed, sideNames) {
    Object.assign(this, {blamed, sideNames, timelines: [], view: {from: 0, to: 1}, selected: null, aligned: false});
    this.canvas = h("canvas", {
      tabindex: 0, role: "application", "aria-label": "Timelines", "aria-describedby": "timeline-keys",
      onkeydown: (event) => this.onKey(event),
      onpointerdown: (event) => this.onPress(event),
      onpointermove: (event) => this.onMove(event),
      ondblclick: (event) => this.zoom(0.25, this.timeAt(event)),
    });
    this.canvas.addEventListener("wheel", (event) => this.onWheel(event), {passive: false});
    this.readout = h("p.readout", {"aria-live": "polite"});
    this.range = h("span.dim.range");
    this.legend = h("p.legend");
    this.remarks = h("p.dim.small");
    new ResizeObserver(() => this.canvas.clientWidth !== this.paintedWidth && this.repaint()).observe(this.canvas);
    document.addEventListener("themechange", () => this.repaint());
  }

  show(timelines, remark) {
    this.timelines = timelines;
    for (const timeline of timelines) {
      for (const label of timeline.labels) {
        const finding = label.key ? this.blamed.indexOf(label.key) : -1;
        label.look = finding < 0 ? label.kind : finding === 0 ? "blamed" : "named";
      }
      const count = timeline.lanes.reduce((sum, lane) => sum + (lane.gpu ? lane.slices : 0), 0);
      timeline.title = this.sideNames[timeline.side];
      timeline.summary = `${duration(timeline.span)} in this run, ${counted(count, "operation")} on the GPU`;
    }
    const looks = new Set(timelines.flatMap((timeline) => timeline.labels.map((label) => label.look)));
    fill(this.legend, Object.entries(SLICE_KINDS).filter(([look]) => looks.has(look)).map(([look, kind]) => h("span",
        h(`i.swatch.underline-${kind.underline ?? 0}`,
          {style: {background: `var(--${look})`, height: `${14 * kind.height}px`}}), kind.legend)));
    const grain = largestOf(timelines.map((timeline) => timeline.grain));
    fill(this.remarks, remark, " Where a pixel holds several operations, its height shows how busy the lane was.",
         grain > 0 && ` To keep this page small, neighbours within ${duration(grain)} are merged; --perfetto has all.`);
    this.canvas.setAttribute("aria-label", timelines.map((each) => `${each.title}: ${each.summary}`).join(". "));
    this.select(null);
    this.align(this.aligned);
  }

  // Start-up often differs between runs, which would put like work at unlike places.
  align(aligned) {
    this.aligned = aligned;
    const starts = this.timelines.map((timeline) => {
      const first = aligned && firstBlock(timeline, (label) => label.kind === "kernel");
      return first ? first.lane.start[first.index] : 0;
    });
    this.timelines.forEach((timeline, index) => (timeline.shift = largestOf(starts) - starts[index]));
    this.end = largestOf(this.timelines.map((timeline) => timeline.end + timeline.shift));
    this.moveTo(0, this.end);
  }

  get length() {
    return this.view.to - this.view.from;
  }

  moveTo(from, length) {
    const NARROWEST = 100;
    const middle = from + length / 2;
    length = Math.min(Math.max(length, NARROWEST), this.end);
    from = Math.min(Math.max(middle - length / 2, 0), this.end - length);
    this.view = {from, to: from + length};
    fill(this.range, `${duration(length)} in view`);
    this.repaint();
  }

  // Without a moment to hold still, that is the selected block if it is in view, or else the middle.
  zoom(factor, around) {
    const {timeline, lane, index} = this.selected ?? {};
    const chosen = lane && (lane.start[index] + lane.end[index]) / 2 + timeline.shift;
    around ??= chosen >= this.view.from && chosen <= this.view.to ? chosen : this.view.from + this.length / 2;
    this.moveTo(around - (around - this.view.from) * factor, this.length * factor);
  }

  repaint() {
    this.frame ??= requestAnimationFrame(() => {
      this.frame = null;
      this.paint();
    });
  }

  paint() {
    this.paintedWidth = this.canvas.clientWidth;
    new TimelinePainter(this.canvas, this.view, layOutTimelines(this.timelines)).paint(this.timelines, this.selected);
  }

  select(selected) {
    this.selected = selected;
    this.repaint();
    if (!selected) return fill(this.readout, h("span.dim", "Point at an operation, or press N, to read it here."));
    const {timeline, lane, index} = selected;
    const label = timeline.labels[lane.label[index]];
    const others = lane.extra[index];
    return fill(this.readout, h("b", label.title), others > 0 && ` and ${counted(others, "shorter one")}`,
                ` ${duration(lane.busyIn(index))} `,
                h("span.dim", [`${timeline.title}, ${lane.name}`, `at ${duration(lane.start[index])}`, label.detail]
                    .filter(Boolean).join(" · ")));
  }

  // Selects a block, and brings it into view. With `room`, the view becomes so many times as long as the block.
  visit(selected, room) {
    const {timeline, lane, index} = selected;
    const [start, end] = [lane.start[index] + timeline.shift, lane.end[index] + timeline.shift];
    const length = room ? (end - start) * room : this.length;
    if (room || end < this.view.from || start > this.view.to) this.moveTo((start + end - length) / 2, length);
    this.select(selected);
  }

  // By `blocks` along the lane, or by `lanes` down the page.
  step(blocks, lanes) {
    const rows = this.timelines.flatMap((timeline) => timeline.lanes.map((lane) => ({timeline, lane})));
    if (rows.length === 0) return;
    const within = (value, count) => Math.min(Math.max(value, 0), count - 1);
    const now = this.selected;
    const {timeline, lane} =
        rows[now ? within(rows.findIndex((row) => row.lane === now.lane) + lanes, rows.length) : 0];
    const time = now ? (now.lane.start[now.index] + now.lane.end[now.index]) / 2 + now.timeline.shift : this.view.from;
    const index = lane === now?.lane ? within(now.index + blocks, lane.length) : lane.nearest(time - timeline.shift);
    this.visit({timeline, lane, index});
  }

  showLaunch(key) {
    for (const timeline of [...this.timelines].reverse()) {
      const first = firstBlock(timeline, (label) => label.key === key);
      if (!first) continue;
      this.visit({timeline, ...first}, 12);
      this.canvas.scrollIntoView({block: "center"});
      return this.canvas.focus({preventScroll: true});
    }
  }

  onKey(event) {
    const pan = (part) => () => this.moveTo(this.view.from + part * this.length, this.length);
    const action = {
      "+": () => this.zoom(0.5), "=": () => this.zoom(0.5), "-": () => this.zoom(2),
      "0": () => this.moveTo(0, this.end),
      arrowleft: pan(-0.2), arrowright: pan(0.2), arrowup: () => this.step(0, -1), arrowdown: () => this.step(0, 1),
      n: () => this.step(1, 0), p: () => this.step(-1, 0), enter: () => this.selected && this.visit(this.selected, 5),
    }[event.key.toLowerCase()];
    if (!action || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    action();
  }

  get perPixel() {
    return this.length / (this.canvas.clientWidth - TIMELINE.gutter);
  }

  timeAt(event) {
    return this.view.from + Math.max(event.offsetX - TIMELINE.gutter, 0) * this.perPixel;
  }

  // The wheel keeps scrolling the page until the reader has chosen the timeline.
  onWheel(event) {
    if (!event.ctrlKey && document.activeElement !== this.canvas) return;
    event.preventDefault();
    if (Math.abs(event.deltaX) > Math.abs(event.deltaY))
      this.moveTo(this.view.from + event.deltaX * this.perPixel, this.length);
    else this.zoom(Math.exp(Math.min(Math.max(event.deltaY, -100), 100) / 250), this.timeAt(event));
  }

  onPress(event) {
    this.canvas.setPointerCapture(event.pointerId);
    this.grip = this.timeAt(event);
    this.point(event);
  }

  onMove(event) {
    if (!this.canvas.hasPointerCapture(event.pointerId)) return this.point(event);
    this.moveTo(this.view.from + this.grip - this.timeAt(event), this.length);
  }

  point(event) {
    for (const timeline of this.timelines) {
      const lane = timeline.lanes.find(({top}) => event.offsetY >= top && event.offsetY < top + TIMELINE.lane);
      if (!lane) continue;
      const time = this.timeAt(event) - timeline.shift;
      const index = lane.nearest(time);
      const near = Math.max(lane.start[index] - time, time - lane.end[index]) < 6 * this.perPixel;
      if (near && (lane !== this.selected?.lane || index !== this.selected.index)) this.select({timeline, lane, index});
    }
  }
}

function timelineKeys() {
  const keys = (names, meaning) => h("span", names.map((name) => h("kbd", name)), ` ${meaning}`);
  return h("p.keys.dim.small", {id: "timeline-keys"}, h("span", "Drag to move. Click, then scroll to zoom."),
           keys(["+", "−"], "zoom"), keys(["←", "→"], "move"), keys(["N", "P"], "next, previous"),
           keys(["↑", "↓"], "lane"), keys(["Enter"], "zoom to it"), keys(["0"], "all"));
}

async function timelineSection(findingViews, sideNames, links, reportIndex = 0) {
  const packed = Array.from(document.querySelectorAll(`script[data-report="${reportIndex}"]`));
  const passes = ["timeline", "detail"].filter((pass) => packed.some((element) => element.dataset.pass === pass));
  if (passes.length === 0) return null;
  const view = new TimelineView(findingViews.map((finding) => finding.key), sideNames);
  const read = {};
  let wanted;
  const showPass = async (pass) => {
    wanted = pass;
    const timelines = await (read[pass] ??=
        Promise.all(packed.filter((each) => each.dataset.pass === pass).map(readTimeline)));
    if (pass === wanted)
      view.show(timelines, `One traced run${sideNames.length > 1 ? " per side" : ""}.${
          pass === "detail" ? " Tracing the host's calls slows them." : ""}`);
  };
  await showPass(passes[0]);
  links.hasLaunch = (key) =>
      key !== "" && view.timelines.some((each) => each.labels.some((label) => label.key === key));
  links.showLaunch = (key) => view.showLaunch(key);
  const controls = h("p.controls",
      button("Zoom in", () => view.zoom(0.5)), button("Zoom out", () => view.zoom(2)),
      button("Show all", () => view.moveTo(0, view.end)),
      passes.length > 1 && checkbox("Host calls", (on) => showPass(passes[on ? 1 : 0])),
      sideNames.length > 1 && checkbox("Align first kernels", (on) => view.align(on)), view.range);
  const element = section("timeline", sideNames.length > 1 ? "Timelines" : "Timeline",
                          controls, view.canvas, view.readout, view.legend, timelineKeys(), view.remarks);
  return Object.assign(element, {view});
}
