// Numbers for people, as base/text.cpp writes them.

function threeDigits(value) {
  const size = Math.abs(value);
  return value.toFixed(size >= 99.95 ? 0 : size >= 9.995 ? 1 : size >= 0.9995 || size === 0 ? 2 : 3);
}

function inUnits(value, step, units) {
  let unit = 0;
  for (; Math.abs(value) >= step - 0.5 && unit + 1 < units.length; ++unit) value /= step;
  return `${unit === 0 ? value.toFixed(0) : threeDigits(value)}\u00a0${units[unit]}`;
}

function duration(nanoseconds) {
  return inUnits(nanoseconds, 1000, ["ns", "µs", "ms", "s"]);
}

function signedDuration(nanoseconds) {
  return (Math.round(nanoseconds) === 0 ? "" : nanoseconds < 0 ? "−" : "+") + duration(Math.abs(nanoseconds));
}

function byteSize(bytes) {
  return inUnits(bytes, 1024, ["B", "KiB", "MiB", "GiB", "TiB"]);
}

function withCommas(count) {
  return String(Math.round(count)).replace(/\B(?=(\d{3})+$)/g, ",");
}

function counted(count, noun, plural = `${noun}s`) {
  return `${withCommas(count)} ${count === 1 ? noun : plural}`;
}

function percent(fraction) {
  const rounded = Math.round(100 * fraction);
  return `${rounded < 0 ? "−" : ""}${Math.abs(rounded)}%`;
}

// Near 1, three digits would hide the change.
function ratioText(ratio) {
  return `${Math.abs(ratio - 1) < 0.1 ? ratio.toFixed(3) : threeDigits(ratio)}×`;
}

function intervalText(ratio) {
  return typeof ratio.low === "number" ? `${ratioText(ratio.low)} to ${ratioText(ratio.high)}` : "no interval";
}

function capitalised(text) {
  return text.charAt(0).toUpperCase() + text.slice(1);
}

// About `count` round values from `low` to `high`, and the step between them.
function ticks(low, high, count) {
  const rough = (high - low) / count || 1;
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * [1, 2, 5, 10].find((factor) => factor * power >= rough * 0.999);
  const first = Math.ceil(low / step);
  const length = Math.max(Math.min(Math.floor(high / step) - first + 1, 100), 0);
  return {step, values: Array.from({length}, (_, index) => (first + index) * step)};
}

// A time on an axis, with the digits that tell it from its neighbours.
function tickText(value, step, largest) {
  const [size, unit] = [[1e9, "s"], [1e6, "ms"], [1e3, "µs"]].find(([each]) => largest >= each) ?? [1, "ns"];
  const decimals = Math.min(Math.max(Math.ceil(Math.log10(size / step) - 1e-9), 0), 9);
  return value === 0 ? "0" : `${(value / size).toFixed(decimals)} ${unit}`;
}

function largestOf(values) {
  return values.reduce((most, value) => Math.max(most, value), -Infinity);
}

function leastOf(values) {
  return values.reduce((least, value) => Math.min(least, value), Infinity);
}
