// What the charts share.

const SIDE_NAMES = ["Before", "After"];

// draw(width) gives the content, again whenever the width changes. redraw() on the result does so at once.
function fitted(draw, attributes = {}) {
  const element = h("div.fitted", attributes);
  let width = 0;
  element.redraw = () => width > 0 && fill(element, draw(width));
  new ResizeObserver(() => {
    if (element.clientWidth === width) return;
    width = element.clientWidth;
    element.redraw();
  }).observe(element);
  return element;
}

// Buttons of which one is pressed. `choices` maps a label to its value.
function switcher(name, choices, chosen, onchoose) {
  const buttons = Object.entries(choices).map(([label, value]) => button(label, (event) => {
    for (const each of buttons) each.setAttribute("aria-pressed", each === event.currentTarget);
    onchoose(value);
  }, {"aria-pressed": value === chosen}));
  return buttons.length > 1 && h("span.switcher", {role: "group", "aria-label": name}, h("span.dim", name), buttons);
}

function legendOf(entries) {
  return h("p.legend", entries.filter(Boolean).map(([look, text]) => h("span", h(`i.key.${look}`), text)));
}

// For pairs of (before, after).
function changeOf([before, after]) {
  return after - before;
}

function changeText([before, after]) {
  return `${duration(before)} → ${duration(after)}`;
}

function toneOf(change) {
  return change > 0 ? "loss" : "gain";
}

function sumOf(values) {
  return values.reduce((sum, value) => sum + value, 0);
}

// A Map from each key to its items, in the order in which they come.
function groupedBy(items, keyOf) {
  const groups = new Map();
  for (const item of items) {
    const key = keyOf(item);
    (groups.get(key) ?? groups.set(key, []).get(key)).push(item);
  }
  return groups;
}

// Cut to what fits in `room` pixels of a chart's type.
function clipped(text, room) {
  const most = Math.floor(room / 6.3);
  return text.length <= most ? text : `${text.slice(0, Math.max(most - 1, 0))}…`;
}

// How far the pointer is from the left of the element that listens.
function pointerX(event) {
  return event.clientX - event.currentTarget.getBoundingClientRect().left;
}
