// Draws the timelines on a canvas. The work depends on its width, and not on how many launches are in view.

const TIMELINE = {gutter: 116, axis: 24, heading: 28, lane: 26, bar: 20, gap: 8, leastLabelled: 30};

// Kinds differ in height as well as in colour: what the GPU computes is tall, and what it moves is thin.
const SLICE_KINDS = {
  kernel: {legend: "kernel", height: 1},
  blamed: {legend: "kernel of finding 1", height: 1, underline: 2},
  named: {legend: "kernel of another finding", height: 1, underline: 1},
  copy: {legend: "copy", height: 0.7},
  memset: {legend: "memset", height: 0.7},
  call: {legend: "CUDA call", height: 0.85},
  wait: {legend: "wait for the GPU", height: 0.7},
  code: {legend: "host code", height: 0.85},
  driver: {legend: "driver", height: 0.85},
  step: {legend: "step", height: 0.7},
};

// Gives each timeline and lane its `top`, and returns the height of all.
function layOutTimelines(timelines) {
  let y = TIMELINE.axis;
  for (const timeline of timelines) {
    timeline.top = y;
    y += TIMELINE.heading;
    for (const lane of timeline.lanes) {
      lane.top = y;
      y += TIMELINE.lane;
    }
    timeline.bottom = y;
    y += TIMELINE.gap;
  }
  return y;
}

class TimelinePainter {
  // `view` is {from, to}, in nanoseconds.
  constructor(canvas, view, height) {
    this.width = canvas.clientWidth;
    this.height = height;
    const density = window.devicePixelRatio;
    canvas.style.height = `${height}px`;
    canvas.width = this.width * density;
    canvas.height = height * density;
    this.pen = canvas.getContext("2d");
    this.pen.scale(density, density);
    this.pen.textBaseline = "middle";
    const style = getComputedStyle(canvas);
    const colours = new Map();
    this.colour = (name) => colours.get(name) ?? colours.set(name, style.getPropertyValue(`--${name}`)).get(name);
    this.family = style.fontFamily;
    this.view = view;
    this.perPixel = (view.to - view.from) / Math.max(this.width - TIMELINE.gutter, 1);
  }

  // Clamped, since canvases lose precision far outside themselves.
  x(time) {
    return Math.min(Math.max(TIMELINE.gutter + (time - this.view.from) / this.perPixel, TIMELINE.gutter), this.width);
  }

  box(colour, x, y, width, height) {
    this.pen.fillStyle = this.colour(colour);
    this.pen.fillRect(x, y, width, height);
  }

  text(colour, text, x, y, room, weight = 400) {
    this.pen.font = `${weight} 12px ${this.family}`;
    const whole = this.pen.measureText(text).width;
    const shown = whole <= room ? text : `${text.slice(0, Math.max(Math.floor(text.length * room / whole) - 2, 0))}…`;
    this.pen.fillStyle = this.colour(colour);
    this.pen.fillText(shown, x, y, room);
  }

  axis(timelines) {
    const {step, values} = ticks(this.view.from, this.view.to, Math.max((this.width - TIMELINE.gutter) / 130, 1));
    for (const value of values) {
      const x = Math.round(this.x(value));
      this.box("line", x, 4, 1, TIMELINE.axis - 6);
      for (const {top, bottom} of timelines)
        this.box("line", x, top + TIMELINE.heading, 1, bottom - top - TIMELINE.heading);
      if (this.width - x > 70) this.text("dim", tickText(value, step, this.view.to), x + 5, 12, 120);
    }
  }

  // The shaded part is the span.
  backdrop(timeline) {
    const top = timeline.top + TIMELINE.heading;
    for (const [start, end] of timeline.windows) {
      const left = this.x(start + timeline.shift);
      this.box("well", left, top, this.x(end + timeline.shift) - left, timeline.bottom - top);
    }
    this.text("ink", timeline.title, 0, timeline.top + 15, TIMELINE.gutter - 8, 700);
    this.text("dim", timeline.summary, TIMELINE.gutter, timeline.top + 15, this.width - TIMELINE.gutter);
  }

  // A bar is as tall as the lane was busy. A kernel in a finding also has a line beneath it.
  bar(label, lane, left, width, busy) {
    const kind = SLICE_KINDS[label.look];
    const full = TIMELINE.bar * kind.height;
    const height = Math.max(full * busy, 2);
    const base = lane.top + (TIMELINE.lane + full) / 2 - 1;
    this.box(label.look, left, base - height, width, height);
    if (kind.underline) this.box("ink", left, base + 1, width, kind.underline);
  }

  lane(timeline, lane) {
    this.text("dim", lane.name, 0, lane.top + TIMELINE.lane / 2, TIMELINE.gutter - 8);
    const timeAt = (x) => this.view.from - timeline.shift + (x - TIMELINE.gutter) * this.perPixel;
    for (let x = TIMELINE.gutter; x < this.width;) {
      const first = lane.after(timeAt(x));
      if (first === lane.length) break;
      const left = Math.max(this.x(lane.start[first] + timeline.shift), x);
      const right = this.x(lane.end[first] + timeline.shift);
      if (left >= this.width) break;
      if (right - left >= 2) {
        const label = timeline.labels[lane.label[first]];
        this.bar(label, lane, left, right - left - (right - left >= 4 ? 1 : 0),
                 lane.busyIn(first) / (lane.end[first] - lane.start[first]));
        const title = lane.extra[first] > 0 ? `${label.title} +${lane.extra[first]}` : label.title;
        if (right - left >= TIMELINE.leastLabelled)
          this.text("on-slice", title, left + 4, lane.top + TIMELINE.lane / 2 - 0.5, right - left - 8);
        x = right + 1e-3;
      } else {
        // One pixel stands for all that it covers, in the colour of what ran at its middle.
        const column = Math.floor(left);
        const [from, to] = [timeAt(column), timeAt(column + 1)];
        const label = timeline.labels[lane.label[lane.nearest((from + to) / 2)]];
        this.bar(label, lane, column, 1, (lane.busyUntil(to) - lane.busyUntil(from)) / (to - from));
        x = column + 1;
      }
    }
  }

  outline({timeline, lane, index}) {
    const [start, end] = [lane.start[index] + timeline.shift, lane.end[index] + timeline.shift];
    if (end < this.view.from || start > this.view.to) return;
    this.pen.strokeStyle = this.colour("ink");
    this.pen.lineWidth = 2;
    this.pen.strokeRect(this.x(start) - 1, lane.top + 1, this.x(end) - this.x(start) + 2, TIMELINE.lane - 2);
  }

  paint(timelines, selected) {
    for (const timeline of timelines) this.backdrop(timeline);
    this.axis(timelines);
    for (const timeline of timelines) {
      for (const lane of timeline.lanes) this.lane(timeline, lane);
    }
    if (selected) this.outline(selected);
  }
}
