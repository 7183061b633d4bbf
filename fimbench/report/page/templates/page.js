// Layout, events, sorting, tooltips and printing.
const PRINTED_WIDTH = 680, PRINTED_SCALE = 0.76;

function showCharts(availableWidth = document.querySelector("main").clientWidth) {
  const isSelected = (names) => names.some((name) => currentView.miners.has(report.algorithms.indexOf(name)));
  const isDatasetSelected = (name) => currentView.datasets.has(report.datasets.indexOf(name));
  for (const data of queryAll("figure.chart script")) {
    const figure = data.parentNode;
    for (const image of queryAll("img", figure)) image.hidden = true;
    figure.querySelector(".drawing")?.remove();
    data.before(drawChart(JSON.parse(data.textContent), availableWidth, isSelected, isDatasetSelected));
  }
}

// Pins the key columns. If they take too much of the width, the last one shows all of them.
function pinKeyColumns(figures) {
  const getKeyCells = (figure, row) => [...row.cells].slice(0, Number(figure.dataset.keys));
  for (const figure of figures) figure.classList.remove("stacked");
  // All measurements precede all changes, so that the browser lays the page out once.
  const measurements = figures.map((figure) => {
    const widths = getKeyCells(figure, figure.querySelector("tr")).map((cell) => cell.offsetWidth);
    return [figure, widths, widths.reduce((a, b) => a + b, 0) > 0.45 * figure.clientWidth];
  });
  for (const [figure, widths, isStacked] of measurements) {
    figure.classList.toggle("stacked", isStacked);
    for (const row of queryAll("tr", figure)) {
      let left = 0;
      getKeyCells(figure, row).forEach((cell, column, cells) => {
        cell.classList.add("pinned");
        cell.classList.toggle("leading", column < cells.length - 1);
        cell.dataset.context = cells.slice(0, column).map((each) => each.textContent.trim()).join(" · ");
        cell.style.left = `${isStacked ? 0 : left}px`;
        left += widths[column];
      });
    }
  }
}

function layOut() {
  showCharts();
  pinKeyColumns(queryAll("figure.table:not(.withheld)"));
}

const choices = document.getElementById("choices");
choices.hidden = false;
choices.addEventListener("change", saveControls);
for (const button of queryAll("legend button", choices)) {
  button.addEventListener("click", () => {
    for (const box of queryAll("input", button.closest("fieldset"))) box.checked = button.textContent === "all";
    saveControls();
  });
}
document.querySelector("#filter-note button").addEventListener("click", () => {
  const parameters = new URLSearchParams(location.search);
  for (const [key] of Object.values(GROUPS)) parameters.delete(key);
  openView(parameters);
});
for (const name of ["popstate", "pageshow"]) addEventListener(name, showView);
// The download link reuses the image's data URL, so that the page embeds each SVG once.
for (const image of queryAll("img[data-name]")) {
  image.parentNode.querySelector(`a[download="${image.dataset.name}"]`).href = image.src;
}

// A click on a header sorts by that column. Cells without a number stay below those with one.
const collator = new Intl.Collator(undefined, { numeric: true });
document.addEventListener("click", (event) => {
  if (!choices.contains(event.target)) choices.open = false;
  const header = event.target.closest("th");
  if (!header) return;
  const sign = header.getAttribute("aria-sort") === "ascending" ? -1 : 1;
  for (const other of header.parentNode.cells) other.removeAttribute("aria-sort");
  header.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
  const body = header.closest("table").tBodies[0];
  const rows = [...body.rows].sort((row, other) => {
    const [a, b] = [row.cells[header.cellIndex], other.cells[header.cellIndex]];
    const [x, y] = [a.dataset.key, b.dataset.key];
    if (x && y) return sign * (x - y);
    return x ? -1 : y ? 1 : sign * collator.compare(a.textContent, b.textContent);
  });
  body.append(...rows);
  replaceDownloads(header.closest("figure"), currentView);
});

// The tooltip lists the points that are nearest to the pointer.
const tooltip = document.getElementById("tooltip");
function updateTooltip({ target, clientX, clientY }) {
  const distance = (mark) => {
    const box = mark.getBoundingClientRect();
    return Math.hypot(Math.max(box.left - clientX, 0, clientX - box.right), Math.max(box.top - clientY, 0, clientY - box.bottom));
  };
  const panel = target.closest?.(".panel"), marks = panel ? queryAll("[data-tooltip]", panel) : [];
  const minDistance = Math.min(...marks.map(distance)), nearest = marks.filter((mark) => distance(mark) <= minDistance + 1);
  tooltip.hidden = !(minDistance < 24);
  if (tooltip.hidden) return;
  tooltip.textContent = nearest.map((mark) => mark.dataset.tooltip).join("\n");
  tooltip.style.left = `${Math.max(4, Math.min(clientX + 12, innerWidth - tooltip.offsetWidth - 20))}px`;
  tooltip.style.top = `${clientY - tooltip.offsetHeight - 12}px`;
}
document.addEventListener("pointermove", updateTooltip);
document.addEventListener("pointerdown", updateTooltip);

// For printing, split a wide table into parts that each repeat the key columns.
addEventListener("beforeprint", () => {
  showCharts(PRINTED_WIDTH);
  for (const figure of queryAll(".stacked")) figure.classList.remove("stacked");
  for (const table of queryAll("figure.table:not([hidden]) .scroll table")) {
    const keys = Number(table.closest("figure").dataset.keys), cells = [...table.rows[0].cells];
    const sumWidths = (columns) => PRINTED_SCALE * columns.reduce((sum, index) => sum + cells[index].offsetWidth, 0);
    const keyColumns = [...Array(keys).keys()], parts = [[...keyColumns]];
    for (let index = keys; index < cells.length; index++) {
      if (parts.at(-1).length > keys && sumWidths([...parts.at(-1), index]) > PRINTED_WIDTH) parts.push([...keyColumns]);
      parts.at(-1).push(index);
    }
    for (const part of parts[1] ? parts : []) {
      const copy = Object.assign(table.cloneNode(true), { className: "printed" });
      for (const row of copy.rows) [...row.cells].forEach((cell, index) => part.includes(index) || cell.remove());
      table.parentNode.before(copy);
    }
  }
});
addEventListener("afterprint", () => {
  for (const copy of queryAll("table.printed")) copy.remove();
  layOut();
});

let drawnWidth = innerWidth;
addEventListener("resize", () => drawnWidth !== innerWidth && ((drawnWidth = innerWidth), layOut()));
showView();
