// Draws a chart's panels from their data, at the width that the page gives them.
const LINE_HEIGHT = 17, TOP_MARGIN = 26, BOTTOM_MARGIN = 44, BAND_HEIGHT = 20;
const MARKERS = {
  o: "M-4,0a4,4 0 1,0 8,0a4,4 0 1,0 -8,0", s: "M-3.5,-3.5h7v7h-7z", D: "M0,-5l5,5l-5,5l-5,-5z",
  "^": "M0,-5l4.5,8h-9z", v: "M0,5l4.5,-8h-9z", "<": "M-5,0l8,4.5v-9z", ">": "M5,0l-8,4.5v-9z",
  P: "M-1.5,-5h3v3.5h3.5v3h-3.5v3.5h-3v-3.5h-3.5v-3h3.5z", bar: "M-12,-5h24v10h-24z", none: "",
  X: "M-4.5,-2.5l2,-2l2.5,2.5l2.5,-2.5l2,2l-2.5,2.5l2.5,2.5l-2,2l-2.5,-2.5l-2.5,2.5l-2,-2l2.5,-2.5z",
};
const textContext = document.createElement("canvas").getContext("2d");
textContext.font = "12px system-ui, sans-serif";
const measureText = (text) => textContext.measureText(text).width;

function formatNumber(value, digits = 3) {
  const notation = value >= 1e15 ? "scientific" : "standard";
  const rounding = value >= 1000 && value < 1e15 ? { maximumFractionDigits: 0 } : { maximumSignificantDigits: digits };
  return value.toLocaleString("en", { notation, ...rounding });
}

function appendSvg(parent, name, attributes, text) {
  const element = parent.appendChild(document.createElementNS("http://www.w3.org/2000/svg", name));
  for (const [key, value] of Object.entries(attributes)) element.setAttribute(key, value);
  if (text !== undefined) element.textContent = text;
  return element;
}

function chooseTicks(low, high, isLog, isInteger) {
  let ticks = [];
  for (const mantissas of isLog ? [[1], [1, 2, 5]] : []) {
    ticks = [];
    for (let power = Math.floor(Math.log10(low)); power <= Math.log10(high); power++) {
      ticks.push(...mantissas.map((m) => m * 10 ** power).filter((t) => low <= t && t <= high));
    }
    if (ticks.length >= 3) return ticks.filter((_, index) => index % Math.ceil(ticks.length / 7) === 0);
  }
  const unit = 10 ** Math.floor(Math.log10((high - low) / 5));
  const step = Math.max(isInteger ? 1 : 0, unit * [1, 2, 5, 10].find((m) => (high - low) / (m * unit) <= 6));
  ticks = [];
  for (let n = Math.ceil(low / step); n * step <= high; n++) ticks.push(n * step);
  return ticks;
}

// Returns a function that maps a value to a fraction of the axis length, with a `ticks` property.
function createScale(axis, values, fromZero) {
  const isLog = axis.scale === "log", transform = isLog ? Math.log10 : Number;
  const finiteValues = [...values, ...axis.ticks.map(([tick]) => tick)].map(transform).filter(Number.isFinite);
  let [low, high] = finiteValues.length ? [Math.min(...finiteValues), Math.max(...finiteValues)] : [0, 1];
  const margin = 0.06 * (high - (fromZero && !isLog ? 0 : low)) || (isLog ? 0.2 : Math.abs(high) / 5 || 1);
  [low, high] = [fromZero && !isLog ? 0 : low - margin, high + margin];
  const share = (value) => (transform(value) - low) / (high - low);
  const scale = (value) => (axis.is_reversed ? 1 - share(value) : share(value));
  const autoTicks = () => chooseTicks(isLog ? 10 ** low : low, isLog ? 10 ** high : high, isLog, axis.is_integer);
  scale.ticks = axis.ticks.length ? axis.ticks : finiteValues.length ? autoTicks().map((t) => [t, formatNumber(t, 6)]) : [];
  return scale;
}

// A wider interval, as from few rounds, does not extend the axis.
const clipInterval = ([, y, low, high]) => [Math.max(low ?? y, y / 3), Math.min(high ?? y, y * 3)];

function formatTooltip(series, location, axis, [, y, low, high]) {
  const range = low === null || low === high ? "" : ` (${formatNumber(low)} to ${formatNumber(high)})`;
  return `${series.label ? `${series.label}, ` : ""}${location}: ${formatNumber(y)}${axis.unit && ` ${axis.unit}`}${range}`;
}

function drawMarker(parent, series, x, y, tooltip) {
  const marker = appendSvg(parent, "path", { d: MARKERS[series.marker], transform: `translate(${x},${y})` });
  marker.setAttribute("class", series.is_hollow ? "marker hollow" : "marker");
  if (tooltip) Object.assign(marker.dataset, { tooltip });
}

const appendSeriesGroup = (parent, series) => appendSvg(parent, "g", { class: "series", style: `--colour: ${series.colour}` });

function drawXAxis(svg, label, ticks, x, left, right, y) {
  appendSvg(svg, "path", { class: "axis", d: `M${left},${TOP_MARGIN}V${y}H${right}` });
  let previousEnd = -Infinity;
  for (const [tick, text] of [...ticks].sort(([a], [b]) => x(a) - x(b))) {
    if (x(tick) - measureText(text) / 2 < previousEnd) continue;
    previousEnd = x(tick) + measureText(text) / 2 + 6;
    appendSvg(svg, "path", { class: "axis", d: `M${x(tick)},${y}v4` });
    appendSvg(svg, "text", { x: x(tick), y: y + 17, "text-anchor": "middle" }, text);
  }
  appendSvg(svg, "text", { x: (left + right) / 2, y: y + 35, "text-anchor": "middle" }, label);
}

function drawLines(svg, panel, series, width) {
  const limits = [...new Set(series.flatMap((entry) => entry.exceeded_limits.map(([, limit]) => limit)))];
  const getDrawnPoints = (entry) => entry.points.filter(([, y]) => y > 0 || panel.y.scale !== "log").sort(([a], [b]) => a - b);
  const points = series.flatMap(getDrawnPoints);
  const xs = [...points.map(([x]) => x), ...series.flatMap((entry) => entry.exceeded_limits.map(([x]) => x))];
  const yScale = createScale(panel.y, [...points.flatMap(clipInterval), ...(panel.reference ? [panel.reference] : [])], true);
  const xScale = createScale(panel.x, xs, false);
  const height = Math.min(340, Math.max(260, 0.55 * width)), bottom = height - BOTTOM_MARGIN, top = TOP_MARGIN + BAND_HEIGHT * limits.length;
  const left = 28 + Math.max(0, ...[...yScale.ticks.map(([, text]) => text), ...limits].map(measureText)), right = width - 16;
  const x = (value) => left + xScale(value) * (right - left);
  const y = (value) => bottom - Math.min(Math.max(yScale(value), 0), 1) * (bottom - top);
  for (const [tick, text] of yScale.ticks) {
    appendSvg(svg, "path", { class: "grid", d: `M${left},${y(tick)}H${right}` });
    appendSvg(svg, "text", { x: left - 5, y: y(tick) + 4, "text-anchor": "end" }, text);
  }
  appendSvg(svg, "text", { transform: `translate(12,${(top + bottom) / 2}) rotate(-90)`, "text-anchor": "middle" }, panel.y.label);
  if (panel.reference) appendSvg(svg, "path", { class: "axis", d: `M${left},${y(panel.reference)}H${right}` });
  limits.forEach((limit, level) => {
    appendSvg(svg, "rect", { class: "band", x: left, y: TOP_MARGIN + level * BAND_HEIGHT, width: right - left, height: BAND_HEIGHT - 2 });
    appendSvg(svg, "text", { x: left - 5, y: TOP_MARGIN + level * BAND_HEIGHT + 13, "text-anchor": "end" }, limit);
  });
  drawXAxis(svg, panel.x.label, xScale.ticks, x, left, right, bottom);
  const formatX = (value) => {
    const text = panel.x.ticks.find(([tick]) => Math.abs(tick - value) <= 1e-5 * Math.abs(value))?.[1];
    return `${panel.x.name.toLowerCase()} ${text ?? formatNumber(value)}${panel.x.unit}`;
  };
  series.forEach((entry, index) => {
    const group = appendSeriesGroup(svg, entry), curve = getDrawnPoints(entry);
    const shift = new Set(xs).size === 1 ? Math.min(14, 160 / series.length) * (index - (series.length - 1) / 2) : 0;
    const step = ([px, py], position) => (position && panel.kind === "stairs" ? `H${x(px)}V${y(py)}` : `${position ? "L" : "M"}${x(px) + shift},${y(py)}`);
    if (entry.has_line) appendSvg(group, "path", { class: "curve", d: curve.map(step).join(""), "stroke-dasharray": entry.dashes.map((d) => 1.6 * d).join(" ") });
    for (const point of panel.kind === "stairs" ? curve.slice(0, -1).filter(([, py]) => py) : curve) {
      const [px, py, low, high] = point;
      if (low !== null) appendSvg(group, "path", { class: "curve thin", d: `M${x(px) + shift},${y(low)}V${y(high)}` });
      drawMarker(group, entry, x(px) + shift, y(py), formatTooltip(entry, formatX(px), panel.y, point));
    }
    for (const [px, limit] of entry.exceeded_limits) {
      const coinciding = series.filter((other) => other.exceeded_limits.some(([ox, kind]) => ox === px && kind === limit));
      const offset = Math.min(10, 30 / coinciding.length) * (coinciding.indexOf(entry) - (coinciding.length - 1) / 2);
      drawMarker(group, entry, x(px) + offset, TOP_MARGIN + limits.indexOf(limit) * BAND_HEIGHT + 9, `${entry.label}, ${formatX(px)}: ${limit}`);
    }
  });
  return height;
}

function drawBars(svg, panel, series, width, isSelected) {
  const stacked = panel.kind === "stacked";
  const rows = panel.rows.map((row, position) => ({ ...row, position })).filter((row) => !row.algorithm || isSelected([row.algorithm]));
  const rowHeight = stacked ? LINE_HEIGHT + 4 : 11 * (series.length + 1), thickness = stacked ? LINE_HEIGHT - 2 : 10;
  const left = Math.min(width / 2, 10 + Math.max(0, ...rows.map((row) => measureText(row.label)))), right = width - 16;
  const scale = createScale(panel.y, stacked ? [] : series.flatMap((entry) => entry.points.flatMap(clipInterval)), true);
  const x = (value) => left + Math.min(scale(value), 1) * (right - left), bottom = TOP_MARGIN + rowHeight * rows.length;
  rows.forEach((row, rowIndex) => {
    const middle = TOP_MARGIN + rowHeight * (rowIndex + 0.5);
    appendSvg(svg, "text", { x: left - 5, y: middle + 4, "text-anchor": "end" }, row.label);
    let start = 0;
    series.forEach((entry, index) => {
      const point = entry.points.find(([position]) => position === row.position);
      if (!point) return;
      const y = middle + (stacked ? 0 : 11 * (index - (series.length - 1) / 2)), group = appendSeriesGroup(svg, entry);
      const bar = appendSvg(group, "rect", { class: "marker", x: x(start), width: x(start + point[1]) - x(start), y: y - thickness / 2, height: thickness });
      bar.dataset.tooltip = formatTooltip(entry, row.label, panel.y, point);
      if (point[2] !== null) appendSvg(group, "path", { class: "axis", d: `M${x(point[2])},${y}H${x(point[3])}` });
      if (stacked) start += point[1];
    });
  });
  drawXAxis(svg, panel.y.label, scale.ticks, x, left, right, bottom);
  return bottom + BOTTOM_MARGIN;
}

function createLegend(series) {
  const list = Object.assign(document.createElement("ul"), { className: "legend" });
  for (const entry of new Map(series.filter((each) => each.label).map((each) => [each.label, each])).values()) {
    const item = list.appendChild(document.createElement("li"));
    const group = appendSeriesGroup(appendSvg(item, "svg", { width: 36, height: 14, "aria-hidden": true }), entry);
    if (entry.marker !== "bar" && entry.has_line) appendSvg(group, "path", { class: "curve", d: "M0,7H36", "stroke-dasharray": entry.dashes.map((d) => 1.6 * d).join(" ") });
    drawMarker(group, entry, 18, 7);
    item.append(entry.label);
  }
  return list;
}

function drawChart(chart, availableWidth, isSelected, isDatasetSelected) {
  const getSelectedSeries = (panel) => panel.series.filter((entry) => !entry.algorithms.length || isSelected(entry.algorithms));
  const panels = chart.panels.filter((panel) => (!panel.dataset || isDatasetSelected(panel.dataset)) && getSelectedSeries(panel).length);
  const maxColumns = Math.max(1, Math.min(chart.is_paired ? 2 : 3, Math.floor(availableWidth / 310)));
  const columns = Math.ceil(panels.length / Math.ceil(panels.length / maxColumns));
  const width = Math.min(Math.floor(availableWidth / columns), 760);
  // In a single column, a shared legend would be far from most panels.
  const hasPanelLegends = chart.has_panel_legends || maxColumns === 1;
  const box = Object.assign(document.createElement("div"), { className: "drawing" });
  for (const panel of panels) {
    const container = box.appendChild(Object.assign(document.createElement("div"), { className: "panel" }));
    container.style.width = `${width}px`;
    const svg = appendSvg(container, "svg", { role: "img", "aria-label": `${panel.title}: ${panel.y.label}` });
    appendSvg(svg, "text", { class: "title", x: 0, y: 15 }, panel.title);
    const height = (panel.rows.length ? drawBars : drawLines)(svg, panel, getSelectedSeries(panel), width, isSelected);
    svg.setAttribute("viewBox", `0 0 ${width} ${height}`);
    if (hasPanelLegends) container.append(createLegend(getSelectedSeries(panel)));
  }
  if (!hasPanelLegends) box.append(createLegend(panels.flatMap(getSelectedSeries)));
  return box;
}
