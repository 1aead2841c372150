// A flame graph of one side's time, from the top down. Of two sides, its colours show the change.

const FLAME = {row: 22, leastPixels: 2};

function lineTitle(line) {
  return `${line.file}:${line.number[1] || line.number[0]}`;
}

// The levels above a cost's own box, as {key, title, text}, for each way to group them.
function flameGroupings(charts) {
  const named = (...titles) => titles.filter(Boolean).map((title) => ({key: title, title}));
  const lines = (cost) => cost.lines.map((index) => {
    const line = charts.lines[index];
    return {key: index, title: lineTitle(line), text: line.text[1] || line.text[0]};
  });
  const operator = (cost) => named(cost.operator && cost.operator + (cost.backward ? " backward" : ""));
  const groupings = {Line: (cost) => [...named(...cost.functions), ...lines(cost), ...operator(cost)]};
  if (charts.costs.some((cost) => cost.layer))
    groupings.Layer = (cost) =>
        [...named(...(cost.layer ? cost.layer.split(".") : [cost.operator && "no layer"])), ...operator(cost)];
  if (charts.costs.some((cost) => cost.operator)) {
    groupings.Operator = (cost) =>
        [...named(cost.operator, cost.operator && (cost.backward ? "backward" : "forward")), ...lines(cost)];
  }
  return groupings;
}

function flameTree(charts, levelsOf) {
  const node = (level, parent) => ({...level, parent, time: [0, 0], count: [0, 0], children: new Map()});
  const root = node({title: charts.per_step ? "one step" : "all that was traced"}, null);
  for (const cost of charts.costs) {
    const path = [root];
    for (const level of [...levelsOf(cost), {key: `own ${cost.title}`, title: cost.title, idle: cost.idle}]) {
      const {children} = path.at(-1);
      path.push(children.get(level.key) ?? children.set(level.key, node(level, path.at(-1))).get(level.key));
    }
    for (const side of [0, 1]) {
      for (const each of path) each.time[side] += cost.time[side];
      path.at(-1).count[side] += cost.count[side];
    }
  }
  return root;
}

class Flame {
  constructor(charts, compared, levelsOf, side) {
    Object.assign(this, {charts, compared, side, readout: h("p.readout", {"aria-live": "polite"})});
    this.element = fitted((width) => this.draw(width), {
      tabindex: 0, role: "application", "aria-label": "Flame graph", onkeydown: (event) => this.onKey(event),
    });
    this.group(levelsOf);
  }

  group(levelsOf) {
    this.root = flameTree(this.charts, levelsOf);
    this.zoom(this.root);
  }

  zoom(node) {
    this.top = node;
    this.element.redraw();
    this.select(node);
  }

  // Widest first.
  childrenOf(node) {
    return [...node.children.values()].filter((each) => each.time[this.side] > 0)
        .sort((first, second) => second.time[this.side] - first.time[this.side]);
  }

  select(node) {
    this.selected?.box?.classList.remove("selected");
    (this.selected = node).box?.classList.add("selected");
    const counts = (this.compared ? node.count : [node.count[1]]).map((count) => String(+count.toFixed(2)));
    fill(this.readout, h("b", node.title), " ",
         this.compared ? `${changeText(node.time)} (${signedDuration(changeOf(node.time))})`
                       : `${duration(node.time[1])} (${percent(node.time[1] / this.root.time[1])})`, " ",
         h("span.dim", node.text ? h("code", node.text)
             : sumOf(node.count) > 0 && `count ${[...new Set(counts)].join(" → ")}`));
  }

  onKey(event) {
    const node = this.selected;
    const row = node.parent ? this.childrenOf(node.parent) : [node];
    const next = {ArrowUp: node.parent, ArrowDown: this.childrenOf(node)[0], ArrowLeft: row[row.indexOf(node) - 1],
                  ArrowRight: row[row.indexOf(node) + 1], Enter: node};
    if (!(event.key in next)) return;
    event.preventDefault();
    const target = next[event.key];
    if (target) event.key === "Enter" || !target.box?.isConnected ? this.zoom(target) : this.select(target);
  }

  // The part of its own time that a box gained or lost. A change too small to tell from noise has none.
  strengthOf({time}) {
    const change = Math.abs(changeOf(time));
    const [ofOwn, ofAll] = [change / largestOf(time), change / Math.abs(changeOf(this.root.time))];
    return this.compared && ofAll > 0.002 && ofOwn > (ofAll > 0.2 ? 0.02 : 0.1) ? ofOwn : 0;
  }

  draw(width) {
    const boxes = [];
    let depth = 0;
    const add = (node, level, left, size) => {
      const strength = this.strengthOf(node);
      const plain = this.compared || node.idle ? "" : node.children.size > 0 ? "frame" : "own";
      const look = strength > 0 ? toneOf(changeOf(node.time)) : plain;
      node.box = h(`div.box.${look}${node.idle ? ".idle" : ""}${node === this.selected ? ".selected" : ""}`,
          {style: {left: `${left}px`, top: `${level * FLAME.row}px`, width: `${size}px`},
           onpointerenter: () => this.select(node), onclick: () => this.zoom(node)},
          size > 28 && h("span", node.title, strength > 0 && h("b", ` ${signedDuration(changeOf(node.time))}`),
                         !this.compared && h("b", ` ${duration(node.time[1])}`),
                         node.text && h("code", ` ${node.text}`)));
      node.box.style.setProperty("--strength", `${Math.round(14 + 66 * Math.sqrt(strength))}%`);
      boxes.push(node.box);
      depth = Math.max(depth, level + 1);
    };
    const descend = (node, level, left, size) => {
      add(node, level, left, size);
      for (const child of this.childrenOf(node)) {
        const part = size * child.time[this.side] / node.time[this.side];
        if (part >= FLAME.leastPixels) descend(child, level + 1, left, part);
        left += part;
      }
    };
    const above = [];
    for (let node = this.top.parent; node; node = node.parent) above.unshift(node);
    above.forEach((node, level) => add(node, level, 0, width));
    descend(this.top, above.length, 0, width);
    return h("div.flame", {style: {height: `${depth * FLAME.row}px`}}, boxes);
  }
}

function flameSection(charts, compared) {
  const totals = [0, 1].map((side) => sumOf((charts?.costs ?? []).map((cost) => cost.time[side])));
  const visible = (charts?.costs ?? [])
      .filter((cost) => !cost.idle && largestOf(cost.time) > 0.001 * largestOf(totals));
  if (visible.length < 4) return null;
  const groupings = flameGroupings(charts);
  const flame = new Flame(charts, compared, groupings.Line, changeOf(totals) >= 0 ? 1 : 0);
  const showSide = (side) => {
    flame.side = side;
    flame.zoom(flame.root);
  };
  const element = section("flame", "Flame graph",
      h("p.controls", switcher("By", groupings, groupings.Line, (levelsOf) => flame.group(levelsOf)),
        compared && switcher("Widths", {Before: 0, After: 1}, flame.side, showSide)),
      flame.element, flame.readout,
      compared && legendOf([["loss", "takes longer"], ["gain", "takes less time"], ["same", "unchanged"]]),
      h("p.dim.small", "Click a box to zoom in, and one above it to zoom out; or use the arrow keys and Enter.",
        compared && " What runs on one side only has a box with that side's widths."));
  return Object.assign(element, {flame});
}
