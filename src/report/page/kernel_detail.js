// What a row of the kernels' table opens into.

const RESOURCES = [
  ["Launches", (kernel) => kernel.calls > 0 && withCommas(kernel.calls)],
  ["Each", (kernel) => kernel.total_ns > 0 && duration(kernel.total_ns / Math.max(kernel.calls, 1))],
  ["Grid", (kernel) => kernel.grid?.join(" × ")],
  ["Block", (kernel) => kernel.block?.join(" × ")],
  ["Registers", (kernel) => kernel.registers > 0 && String(kernel.registers)],
  ["Stack", (kernel) => kernel.arch && byteSize(kernel.stack_bytes)],
  ["Static shared memory", (kernel) => kernel.registers > 0 && byteSize(kernel.shared_bytes)],
  ["Dynamic shared memory", (kernel) => kernel.dynamic_shared_bytes > 0 && byteSize(kernel.dynamic_shared_bytes)],
  ["Resident warps", ({occupancy}) => occupancy && `${occupancy.warps} of ${occupancy.most_warps}`],
  ["Limited by", (kernel) => kernel.occupancy?.limiter],
  ["Launch bound", (kernel) => kernel.max_threads && counted(kernel.max_threads, "thread")],
  ["Code", (kernel) => kernel.arch && `${byteSize(kernel.code_bytes)} for ${kernel.arch}`],
  ["Optimisation", (kernel) => kernel.arch && (kernel.debug ? "off" : "on")],
  ["Compiler", (kernel) => kernel.compiler],
  ["Options", (kernel) => kernel.options],
];

function resourceTable(row, compared) {
  const kernels = compared ? [row.before, row.after] : [row.after];
  const line = ([title, text]) => {
    const values = kernels.map((kernel) => (kernel && text(kernel)) || "");
    const differs = compared && row.before && row.after && values[0] !== values[1];
    return values.some(Boolean) && h(differs ? "tr.differs" : "tr", h("th", {scope: "row"}, title, differs && " ≠"),
                                     values.map((value) => h("td.number.wraps", value || "–")));
  };
  const titles = (compared ? ["before", "after"] : [""]).map((title) => h("th.number", title));
  return h("table.plain", h("thead", h("tr", h("th", "resource"), titles)), h("tbody", RESOURCES.map(line)));
}

function kernelDetail(row, mode, links) {
  const kernel = lastOf(row);
  const names = [...new Set([row.before?.name, row.after?.name].filter(Boolean))];
  const counters = counterTable(kernel.counters);
  return h("div.inside",
           names.map((name) => h("p", h("code.name", name))),
           h("p.controls", links.hasLaunch?.(kernel.key) &&
                 button("Find it in the timeline", () => links.showLaunch(kernel.key)),
             row.ratio && typeof row.ratio.low === "number" && h("span.dim", `Its time: ${intervalText(row.ratio)}.`),
             row.same_ptx && h("span.dim", "Both sides have the same PTX.")),
           h("div.columns.measures", h("div", resourceTable(row, mode.compared)), h("div", counters)),
           row.loops?.length > 0 && [h("h4", "Loops"), h("ul", row.loops.map((loop) => h("li", arrows(loop))))],
           codeView(kernel, mode.timed));
}
