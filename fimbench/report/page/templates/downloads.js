// The downloads of a changed view. Each holds what is on screen.
const STYLE_FILE = "view.yaml", COMMAND = `fimbench report . --style ${STYLE_FILE} --out view`;

function formatCsv(figure) {
  const [head, ...rows] = [...figure.querySelector("table").rows].filter((row) => !row.hidden);
  const columns = [...head.cells].filter((cell) => !cell.hidden).map((cell) => cell.cellIndex);
  const getValues = (cell) => cell.dataset.values?.split(" ").filter(Boolean) ?? [];
  const hasInterval = new Set(columns.filter((column) => rows.some((row) => getValues(row.cells[column]).length > 1)));
  // A spreadsheet would run text such as =1+1 as a formula.
  const quote = (text) => `"${text.replace(/^\s*[=+\-@]/, "'$&").replaceAll('"', '""')}"`;
  function formatField(cell) {
    const text = [...cell.childNodes].filter((node) => node.className !== "reason").map((node) => node.textContent).join("").trim();
    const [value = quote(text), low = "", high = ""] = getValues(cell);
    const bounds = cell.parentNode === head ? [quote(`${text} low`), quote(`${text} high`)] : [low, high];
    return [value, ...(hasInterval.has(cell.cellIndex) ? bounds : [])];
  }
  return [head, ...rows].map((row) => `${columns.flatMap((column) => formatField(row.cells[column])).join(",")}\r\n`).join("");
}

// Joins a chart's panels and legends into one file, with the light theme's styles as attributes.
function formatSvg(figure) {
  const drawing = figure.querySelector(".drawing"), origin = drawing.getBoundingClientRect();
  const svg = appendSvg(document.createDocumentFragment(), "svg", { width: origin.width, height: origin.height, "font-family": "sans-serif" });
  appendSvg(svg, "rect", { width: "100%", height: "100%", fill: "white" });
  drawing.style.colorScheme = "light";
  for (const part of queryAll("svg", drawing)) {
    const box = part.getBoundingClientRect(), copy = svg.appendChild(part.cloneNode(true)), copies = queryAll("*", copy);
    const [x, y] = [box.left - origin.left, box.top - origin.top];
    for (const [key, value] of Object.entries({ x, y, width: box.width, height: box.height })) copy.setAttribute(key, value);
    queryAll("*", part).forEach((element, index) => {
      const style = getComputedStyle(element);
      for (const key of ["fill", "stroke", "stroke-width", "font-size", "font-weight"]) copies[index].setAttribute(key, style.getPropertyValue(key));
    });
    if (part.parentNode.matches("li")) appendSvg(svg, "text", { x: x + box.width + 5, y: y + 11, "font-size": 12 }, part.parentNode.textContent);
  }
  drawing.style.colorScheme = "";
  return new XMLSerializer().serializeToString(svg);
}

// JSON is valid YAML, whatever the names hold.
function formatStyle(view) {
  const select = (group, chosen) => [...chosen].map((index) => report[group][index]).map((name) => `\n  ${JSON.stringify(name)}: ${JSON.stringify(report.style[group][name])}`);
  const { algorithms, datasets, ...others } = report.style;
  if (view.miners.has(view.baseline)) others.baseline = report.algorithms[view.baseline];
  return [
    `algorithms:${select("algorithms", view.miners).join("")}`,
    `datasets:${select("datasets", view.datasets).join("")}`,
    ...Object.entries(others).map(([key, value]) => `${key}: ${JSON.stringify(value)}`),
  ].join("\n") + "\n";
}

function createDownload(name, type, getContent) {
  const link = Object.assign(document.createElement("a"), { download: name, href: "#", textContent: name });
  link.addEventListener("click", () => (link.href = `data:${type};charset=utf-8,${encodeURIComponent(getContent())}`));
  return link;
}

// Replaces the links to the report's files. The browser writes CSV and SVG, and fimbench the rest.
function replaceDownloads(figure, view) {
  const row = Object.assign(document.createElement("p"), { className: "downloads" });
  const isTable = figure.matches(".table"), slug = figure.id.replace(/^\w+-/, "");
  const canWrite = !figure.matches(".withheld, .truncated");
  if (canWrite && isTable) row.append("Download this view", createDownload(`${slug}.csv`, "text/csv", () => formatCsv(figure)), ". ");
  if (canWrite && !isTable) row.append("Download this view", createDownload(`${slug}.svg`, "image/svg+xml", () => formatSvg(figure)), ". ");
  const command = Object.assign(document.createElement("code"), { textContent: COMMAND });
  const file = isTable ? `view/tables/${slug}.tex` : `view/figures/${slug}.pdf`;
  row.append(`For ${file}, save`, createDownload(STYLE_FILE, "text/yaml", () => formatStyle(view)), " in the run directory and run:", command);
  figure.querySelector(".downloads")?.remove();
  figure.append(row);
}
