// The chosen view lives in the address, as ?miner=A&miner=B&dataset=C&baseline=A&theme=dark.
// Each change rebuilds the figures and the controls from it, so that they cannot disagree.
const report = JSON.parse(document.getElementById("report").textContent);
const queryAll = (selector, root = document) => [...root.querySelectorAll(selector)];
const GROUPS = { miners: ["miner", report.algorithms], datasets: ["dataset", report.datasets] };
const getBoxes = (group) => queryAll(`#${group} input`);
const defaultBaseline = report.algorithms.indexOf(report.baseline);
// The figures that combine several miners or data sets, and that the page cannot compute again.
const RANKED_FIGURES = ["figure-profile", "figure-ranks", "table-ranks", "table-rivals", "figure-data-properties"];
const COMBINED_FIGURES = {
  miners: [...RANKED_FIGURES, "table-interactive", "table-incremental"],
  datasets: [...RANKED_FIGURES, "table-verdicts"],
};

function readView() {
  const parameters = new URLSearchParams(location.search), view = { filters: [], unknown: [], theme: parameters.get("theme") ?? "" };
  for (const [group, [key, names]] of Object.entries(GROUPS)) {
    const chosen = parameters.has(key) ? parameters.getAll(key).filter(Boolean) : names;
    view[group] = new Set(names.flatMap((name, index) => (chosen.includes(name) ? [index] : [])));
    view.unknown.push(...chosen.filter((name) => !names.includes(name)));
    if (getBoxes(group).some((box) => !view[group].has(Number(box.value)))) view.filters.push(group);
  }
  // Ratios must not refer to a hidden miner, so the first chosen one replaces a hidden baseline.
  const baselines = queryAll("#baseline option").map((option) => Number(option.value));
  const candidates = [report.algorithms.indexOf(parameters.get("baseline")), ...baselines];
  view.baseline = candidates.find((index) => baselines.includes(index) && view.miners.has(index)) ?? defaultBaseline;
  return view;
}

function saveControls() {
  const parameters = new URLSearchParams(), baseline = Number(document.getElementById("baseline")?.value ?? defaultBaseline);
  for (const [group, [key, names]] of Object.entries(GROUPS)) {
    const chosen = getBoxes(group).filter((box) => box.checked).map((box) => names[box.value]);
    for (const name of chosen.length === getBoxes(group).length ? [] : chosen.length ? chosen : [""]) parameters.append(key, name);
  }
  if (baseline !== defaultBaseline) parameters.set("baseline", report.algorithms[baseline]);
  if (document.getElementById("theme").value) parameters.set("theme", document.getElementById("theme").value);
  openView(parameters);
}

function openView(parameters) {
  history.pushState(null, "", Object.assign(new URL(location), { search: parameters }));
  showView();
}

function showControls(view) {
  const counts = [];
  for (const group of Object.keys(GROUPS)) {
    const boxes = getBoxes(group);
    for (const box of boxes) box.checked = view[group].has(Number(box.value));
    document.querySelector(`#${group} button`).textContent = view.filters.includes(group) ? "all" : "none";
    if (view.filters.includes(group)) counts.push(`${boxes.filter((box) => box.checked).length} of ${boxes.length} ${group === "miners" ? group : "data sets"}`);
  }
  for (const option of queryAll("#baseline option")) {
    Object.assign(option, { selected: Number(option.value) === view.baseline, disabled: !view.miners.has(Number(option.value)) });
  }
  document.getElementById("theme").value = view.theme;
  document.documentElement.style.colorScheme = document.getElementById("theme").value;
  const unknown = view.unknown.length ? ` This report has no ${view.unknown.join(", ")}.` : "";
  document.getElementById("filter-note").hidden = !counts.length;
  document.querySelector("#filter-note span").textContent = `Filtered view: ${counts.join(", ")}.${unknown}`;
  document.body.classList.toggle("filtered", counts.length > 0);
}

function filterTable(figure, view) {
  const isExcluded = ({ dataset: { algorithm, dataset } }) =>
    Boolean((algorithm && !view.miners.has(Number(algorithm))) || (dataset && !view.datasets.has(Number(dataset))));
  figure.hidden = isExcluded(figure);
  const [head, ...rows] = figure.querySelector("table").rows, hidden = [...head.cells].map(isExcluded);
  for (const row of [head, ...rows]) {
    row.hidden = row !== head && [...row.cells].some(isExcluded);
    [...row.cells].forEach((cell, column) => (cell.hidden = hidden[column]));
  }
}

function withholdFigure(figure) {
  const note = Object.assign(document.createElement("p"), { className: "muted" });
  note.textContent = "Not shown in this view, because it depends on what is hidden.";
  figure.classList.add("withheld");
  figure.querySelector("figcaption").replaceChildren(figure.querySelector("figcaption b"));
  figure.replaceChildren(figure.querySelector("figcaption"), note);
}

let currentView, shownSearch, originalFigures;
function showView() {
  if (location.search === shownSearch) return showControls(currentView); // Only the fragment changed.
  const view = (currentView = readView());
  shownSearch = location.search;
  showControls(view);
  const variants = document.querySelector(`template[data-baseline="${view.baseline}"]`)?.content;
  const withheld = view.filters.flatMap((group) => COMBINED_FIGURES[group]);
  if (view.filters.length && !report.rankings) withheld.push("table-fastest", "table-overall");
  if (!view.miners.has(view.baseline)) withheld.push("figure-speedup", "table-speedup", "table-overall");
  originalFigures ??= queryAll("main figure").map((figure) => figure.cloneNode(true));
  queryAll("main figure").forEach((current, index) => {
    const variant = variants?.getElementById(current.id), figure = (variant ?? originalFigures[index]).cloneNode(true);
    current.replaceWith(figure);
    if (figure.matches(".table")) filterTable(figure, view);
    if (withheld.includes(figure.id)) withholdFigure(figure);
    if (variant || view.filters.length) replaceDownloads(figure, view);
  });
  if (view.filters.length) rankAgain(view);
  layOut();
}
