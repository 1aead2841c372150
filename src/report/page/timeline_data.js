// Reads what report/html_timelines.cpp packs, and finds things in it. A block is one slice, or several merged.

async function unpack(element) {
  const text = atob(element.textContent);
  const bytes = new Uint8Array(text.length);
  for (let at = 0; at < text.length; ++at) bytes[at] = text.charCodeAt(at);
  const stream = new Response(bytes).body.pipeThrough(new DecompressionStream("deflate"));
  return new Uint8Array(await new Response(stream).arrayBuffer());
}

class VarintReader {
  constructor(bytes, at) {
    this.bytes = bytes;
    this.at = at;
  }

  // By arithmetic, since shifts would cut times to 32 bits.
  column(Type, length) {
    const values = new Type(length);
    const bytes = this.bytes;
    let at = this.at;
    for (let index = 0; index < length; ++index) {
      let value = 0;
      let scale = 1;
      for (; bytes[at] >= 128; scale *= 128) value += (bytes[at++] - 128) * scale;
      values[index] = value + bytes[at++] * scale;
    }
    this.at = at;
    return values;
  }
}

class Lane {
  constructor({name, gpu, blocks}, reader) {
    Object.assign(this, {name, gpu, length: blocks, slices: blocks});
    this.start = reader.column(Float64Array, blocks);
    this.end = reader.column(Float64Array, blocks);
    this.label = reader.column(Uint32Array, blocks);
    this.extra = reader.column(Uint32Array, blocks);
    this.busyThrough = reader.column(Float64Array, blocks);  // the busy time up to each block's end
    for (let index = 0, now = 0, busy = 0; index < blocks; ++index) {
      this.busyThrough[index] = busy += this.end[index] - this.busyThrough[index];
      this.start[index] = now += this.start[index];
      this.end[index] = now += this.end[index];
      this.slices += this.extra[index];
    }
  }

  // The first block that ends after `time`, or `length`.
  after(time) {
    let [low, high] = [0, this.length];
    while (low < high) {
      const middle = (low + high) >> 1;
      if (this.end[middle] > time) high = middle;
      else low = middle + 1;
    }
    return low;
  }

  busyIn(index) {
    return this.busyThrough[index] - (this.busyThrough[index - 1] ?? 0);
  }

  busyUntil(time) {
    const index = this.after(time);
    const before = this.busyThrough[index - 1] ?? 0;
    if (index === this.length || time <= this.start[index]) return before;
    return before + this.busyIn(index) * (time - this.start[index]) / (this.end[index] - this.start[index]);
  }

  nearest(time) {
    const next = Math.min(this.after(time), this.length - 1);
    return next > 0 && time - this.end[next - 1] < this.start[next] - time ? next - 1 : next;
  }
}

async function readTimeline(element) {
  const bytes = await unpack(element);
  const headEnd = bytes.indexOf(10);
  const head = JSON.parse(new TextDecoder().decode(bytes.subarray(0, headEnd)));
  const reader = new VarintReader(bytes, headEnd + 1);
  const lanes = head.lanes.map((lane) => new Lane(lane, reader));
  const labels = head.labels.map(([kind, title, detail, key]) => ({kind, title: printable(title), detail, key}));
  const end = largestOf([1, head.windows.at(-1)?.[1] ?? 0, ...lanes.map((lane) => lane.end.at(-1))]);
  return {...head, side: Number(element.dataset.side), lanes, labels, end, shift: 0};
}

// The earliest block whose label passes `test`, as {lane, index}, or null.
function firstBlock(timeline, test) {
  const wanted = timeline.labels.map(test);
  let first = null;
  for (const lane of timeline.lanes) {
    const index = lane.label.findIndex((label) => wanted[label]);
    if (index >= 0 && (!first || lane.start[index] < first.lane.start[first.index])) first = {lane, index};
  }
  return first;
}
