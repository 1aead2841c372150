// Each kernel's arithmetic rate against its arithmetic intensity, beneath what the GPU's memory and arithmetic allow.

const ROOFLINE = {left: 84, right: 16, top: 12, height: 300, bottom: 42};

function rateText(value, unit) {
  const power = Math.min(Math.max(Math.floor(Math.log10(value) / 3 + 1e-9), 0), 5);
  return `${+(value / 1000 ** power).toPrecision(3)} ${["", "k", "M", "G", "T", "P"][power]}${unit}`;
}

// The powers of ten around the values.
function decades(values) {
  const [low, high] = [Math.floor(Math.log10(leastOf(values) / 1.5)), Math.ceil(Math.log10(largestOf(values) * 1.5))];
  return Array.from({length: high - low + 1}, (_, index) => 10 ** (low + index));
}

// `roofs` maps a type of arithmetic to its peak.
function rooflinePlot(points, bandwidth, roofs, width, onpoint) {
  const {left, right, top, height, bottom} = ROOFLINE;
  const peaks = [...roofs.values()];
  const xs = decades([...points.map((each) => each.intensity), ...peaks.map((peak) => peak / bandwidth)]);
  const ys = decades([...points.map((each) => each.rate), ...peaks]);
  const scale = (range, from, length) => (value) =>
      +(from + length * Math.log(value / range[0]) / Math.log(range.at(-1) / range[0])).toFixed(1);
  const [x, y] = [scale(xs, left, width - left - right), scale(ys, top + height, -height)];
  const start = Math.max(xs[0], ys[0] / bandwidth);
  const ridge = largestOf(peaks) / bandwidth;
  const slope = Math.atan2(y(ridge * bandwidth) - y(start * bandwidth), x(ridge) - x(start)) * 180 / Math.PI;
  const taken = [];
  const mark = (point) => {
    const [across, down] = [x(point.intensity), y(point.rate)];
    const radius = 4 + 9 * Math.sqrt(Math.min(point.share, 1));
    const name = clipped(point.short, 190);
    const length = 6.3 * name.length;
    const from = across + radius + 4 + length < width ? across + radius + 4 : across - radius - 4 - length;
    const free = taken.every(([a, b, line]) => Math.abs(line - down) > 13 || from > b || from + length < a);
    if (free) taken.push([from, from + length, down]);
    return [svg("circle.after.standing", {cx: across, cy: down, r: radius, onpointerenter: () => onpoint(point)}),
            free && svg("text.step", {x: from, y: down + 4}, name)];
  };
  const every = Math.ceil(xs.length * 60 / width);
  return svg("svg.chart", {height: top + height + bottom, role: "img", "aria-label": "Roofline"},
      xs.map((value, index) => [
        svg("line.grid", {x1: x(value), x2: x(value), y1: top, y2: top + height}),
        index % every === 0 && svg("text", {x: x(value), y: top + height + 16, "text-anchor": "middle"},
            String(+value.toPrecision(1)))]),
      ys.map((value) => [svg("line.grid", {x1: left, x2: width - right, y1: y(value), y2: y(value)}),
                         svg("text", {x: left - 8, y: y(value) + 4, "text-anchor": "end"}, rateText(value, "FLOP/s"))]),
      svg("text", {x: (left + width) / 2, y: top + height + 35, "text-anchor": "middle"},
          "FLOP per byte of DRAM traffic"),
      svg("path.roof", {d: `M${x(start)} ${y(start * bandwidth)}L${x(ridge)} ${y(ridge * bandwidth)}`}),
      svg("text", {transform: `translate(${x(start)} ${y(start * bandwidth)}) rotate(${slope})`, x: 24, y: -7},
          `DRAM, ${rateText(bandwidth, "B/s")}`),
      [...roofs].map(([type, peak]) => [
        svg("path.roof", {d: `M${x(peak / bandwidth)} ${y(peak)}H${width - right}`}),
        svg("text", {x: width - right - 4, y: y(peak) - 6, "text-anchor": "end"},
            `${type}, ${rateText(peak, "FLOP/s")}`)]),
      points.map(mark));
}

// Of the kernels for which both rates, and the GPU's peaks, are known.
function roofline(kernels) {
  const known = (rate) => rate?.achieved > 0 && rate.peak > 0;
  const placed = kernels.filter((each) => known(each.bytes_per_second) && known(each.operations_per_second));
  const points = placed.map((each) => ({
    ...each, rate: each.operations_per_second.achieved,
    intensity: each.operations_per_second.achieved / each.bytes_per_second.achieved,
  }));
  if (points.length === 0) return null;
  const roofs = new Map(points.map((each) => [each.operation_type, each.operations_per_second.peak]));
  const readout = h("p.readout",
      h("span.dim", "Point at a kernel to read it here. Larger dots take more of the time."));
  const part = (rate, unit) => `${rateText(rate.achieved, unit)} (${percent(rate.achieved / rate.peak)} of peak)`;
  const read = (point) => fill(readout, h("b", point.short), ` ${percent(point.share)} of the time `,
      h("span.dim", part(point.bytes_per_second, "B/s"),
        ` · ${part(point.operations_per_second, "FLOP/s")} in ${point.operation_type}`));
  return [fitted((width) => rooflinePlot(points, points[0].bytes_per_second.peak, roofs, width, read)), readout];
}
