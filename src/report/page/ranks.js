// Each rank's time as a bar: a late rank works longest, and the others wait for it.

function rankChart(ranks, slowest) {
  const parts = (time) => [["work", time.work_ns], ["waiting", time.waiting_ns]];
  const sides = (rank) => [rank.before, rank.after].flatMap((time, side) => (time ? [{time, side}] : []));
  const most = largestOf(ranks.flatMap(sides).map(({time}) => time.work_ns + time.waiting_ns)) || 1;
  const rows = (rank) => sides(rank).map(({time, side}, index, all) => {
    let left = 0;
    const bars = parts(time).filter(([, length]) => length > 0).map(([part, length]) => h(
        `span.bar.${part === "work" ? SIDE_NAMES[side].toLowerCase() : part}`,
        {title: `${part}: ${duration(length)}`,
            style: {left: percentOf(((left += length) - length) / most), width: percentOf(length / most)}}));
    return h(index === 0 ? "tr.first" : "tr",
             h("th", {scope: "row"}, index === 0 && [`Rank ${rank.rank}`, rank.rank === slowest && h("b", " slowest")]),
             h("td.dim.side", all.length > 1 && SIDE_NAMES[side].toLowerCase()),
             h("td.track", {"aria-hidden": true}, h("div", bars)),
             parts(time).map(([, length]) => h("td.number", duration(length))));
  });
  return h("table.bars.ranks",
           h("thead", h("tr", h("td", {colspan: 3}), h("th.number", "works"), h("th.number", "waits"))),
           h("tbody", ranks.map(rows)));
}

// `tables` are those of the terminal's report. Of many ranks, the chart has those that work longest and shortest.
function ranksSection({ranks, slowest_rank: slowest}, tables) {
  const MOST = 16;
  const byWork = [...ranks].sort((first, second) => second.after?.work_ns - first.after?.work_ns);
  const drawn = ranks.filter((rank) => byWork.indexOf(rank) < MOST - 2 || byWork.indexOf(rank) >= ranks.length - 2);
  const chart = ranks.length > 1 && [
    rankChart(drawn, slowest),
    legendOf([["after", "work, over all that was traced"], ["waiting", "in collectives, with the GPU otherwise idle"]]),
  ];
  const shown = tables.map((table) => textTable(table)).filter(Boolean);
  return (chart || shown.length > 0) && section("ranks", "Ranks", h("div.inside", chart, shown));
}
