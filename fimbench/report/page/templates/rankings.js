// Ranks the chosen miners again. The orders of pairs come from the report, which tested them all.
function rankCase(ranking, view) {
  const ranks = ranking.algorithms.flatMap((algorithm, rank) => (view.miners.has(algorithm) ? [rank] : []));
  const getSpeedup = (rank, slower) => ranking.speedups[rank][slower - rank - 1];
  const selectByOrder = (...orders) =>
    ranks.slice(1).filter((rank) => orders.includes(getSpeedup(ranks[0], rank)?.order ?? "undecided")).map((rank) => ranking.algorithms[rank]);
  const [best, runnerUp] = ranks.map((rank) => ranking.algorithms[rank]);
  const [tied, undecided] = [selectByOrder("equal"), selectByOrder("undecided", "slower")];
  function getStatus(algorithm) {
    if (undecided.includes(algorithm) || (algorithm === best && undecided.length)) return "Undecided";
    if (tied.includes(algorithm) || (algorithm === best && tied.length)) return "Equal first";
    return algorithm === best ? "Fastest" : "Behind";
  }
  function getRatio(algorithm, over) {
    const [rank, other] = [algorithm, over].map((each) => ranking.algorithms.indexOf(each));
    if (rank < 0 || other < 0) return null;
    if (rank === other) return { value: 1 };
    const speedup = getSpeedup(Math.min(rank, other), Math.max(rank, other));
    return speedup && { value: speedup.values[0] ** (rank < other ? 1 : -1), isDisturbed: speedup.text.includes("†") };
  }
  const lead = ranks.length > 1 ? getSpeedup(ranks[0], ranks[1]) : null;
  return { ...ranking, best, runnerUp, tied, undecided, lead, time: ranking.times[ranks[0]], getStatus, getRatio };
}

function setCell(cell, { text = "", annotation = "", values = [] } = {}) {
  if (!cell) return;
  cell.replaceChildren(text, ...(annotation ? [" ", Object.assign(document.createElement("small"), { textContent: annotation })] : []));
  Object.assign(cell.dataset, { key: values[0] ?? "", values: values.join(" ") });
}

// Returns a function that finds a row's cell by its heading.
function indexColumns(figure) {
  const headings = [...figure.querySelector("table").rows[0].cells].map((cell) => cell.textContent.trim());
  return (row, heading) => row.cells[headings.findIndex((each) => each === heading || heading.test?.(each))];
}

function markTimes(figure, cases) {
  const [head, ...rows] = figure.querySelector("table").rows;
  for (const row of rows) {
    const ranking = cases.get(Number(row.dataset.case));
    for (const cell of row.cells) {
      const algorithm = Number(head.cells[cell.cellIndex].dataset.algorithm);
      if (Number.isNaN(algorithm) || !cell.dataset.values) continue;
      const isUndecided = ranking?.undecided.includes(algorithm) && cell.querySelector("small");
      cell.classList.toggle("best", Boolean(ranking && [ranking.best, ...ranking.tied].includes(algorithm)));
      cell.firstChild.data = cell.firstChild.data.trim().replace(/\?$/, "") + (isUndecided ? "? " : " ");
    }
  }
  const caption = figure.querySelector("figcaption");
  if (!caption.textContent.includes("A ? marks") && queryAll("td.number", figure).some((cell) => cell.textContent.includes("?"))) {
    caption.append(" A ? marks a time that the run cannot tell from the lowest.");
  }
}

function fillFastest(figure, cases) {
  const getCell = indexColumns(figure), list = new Intl.ListFormat("en-GB");
  for (const row of queryAll("tbody tr", figure)) {
    const ranking = cases.get(Number(row.dataset.case)), isRanked = ranking?.best !== undefined;
    const groups = Object.entries({ "equal to": ranking?.tied ?? [], "undecided against": ranking?.undecided ?? [] });
    const ties = groups.filter(([, each]) => each.length).map(([words, each]) => `${words} ${list.format(each.map((index) => report.labels[index]))}`);
    setCell(getCell(row, "Lowest time"), { text: isRanked ? report.headings[ranking.best] : "nobody" });
    setCell(getCell(row, /\(ms\)$/), ranking?.time);
    setCell(getCell(row, "Next"), { text: report.headings[ranking?.runnerUp] });
    setCell(getCell(row, "Lead (×)"), ranking?.lead ?? {});
    const verdict = ties.join("; ") || (ranking?.runnerUp === undefined ? "the only one ranked" : "fastest");
    setCell(getCell(row, "Verdict"), { text: isRanked ? verdict : "" });
  }
}

function fillOverall(figure, cases, baseline) {
  const getCell = indexColumns(figure);
  for (const row of queryAll("tbody tr", figure)) {
    const algorithm = Number(row.querySelector("[data-algorithm]").dataset.algorithm);
    const rankings = [...cases.values()].filter(({ kind }) => figure.dataset.keys === "1" || kind === row.cells[0].textContent);
    const statuses = rankings.filter((each) => each.algorithms.includes(algorithm)).map((each) => each.getStatus(algorithm));
    row.hidden ||= !statuses.length;
    setCell(getCell(row, "Finished"), { text: `${statuses.length} of ${rankings.length}`, values: [statuses.length] });
    for (const status of ["Fastest", "Equal first", "Undecided"]) {
      const count = statuses.filter((each) => each === status).length;
      setCell(getCell(row, status), { text: `${count}`, values: [count] });
    }
    const ratios = rankings.map((each) => each.getRatio(algorithm, baseline)).filter(Boolean), values = ratios.map(({ value }) => value);
    const mean = Math.exp(values.reduce((sum, value) => sum + Math.log(value), 0) / values.length);
    const mark = ratios.some(({ isDisturbed }) => isDisturbed) ? "†" : "";
    for (const [heading, value] of Object.entries({ "Speed-up": mean, Least: Math.min(...values), Most: Math.max(...values) })) {
      const text = value < 100 ? value.toPrecision(3) : formatNumber(value);
      setCell(getCell(row, heading), values.length ? { text: text + mark, values: [value] } : {});
    }
  }
}

function rankAgain(view) {
  const rankings = (report.rankings ?? []).filter(({ dataset }) => view.datasets.has(dataset));
  const cases = new Map(rankings.map((ranking) => [ranking.key, rankCase(ranking, view)]));
  for (const figure of report.has_marks ? queryAll("#table-time") : []) markTimes(figure, cases);
  for (const figure of queryAll("#table-fastest:not(.withheld)")) fillFastest(figure, cases);
  for (const figure of queryAll("#table-overall:not(.withheld)")) fillOverall(figure, cases, view.baseline);
}
