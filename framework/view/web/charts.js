// A chart for each metric. Only those on screen are drawn, since a run may need the processor.
import { byId, element, figure } from "./elements.js";

// In the order of the page; the environment's and the agent's other metrics go in the gaps.
const TITLES = new Map([
  ["mean_return", "Return"], ["evaluation/mean_return", "Greedy return"], ["env/", ""],
  ["mean_length", "Episode length"], ["loss", "Loss"], ["policy_loss", "Policy loss"],
  ["value_loss", "Value loss"], ["entropy", "Entropy"], ["", ""],
  ["gradient_norm", "Gradient norm"], ["learning_rate", "Learning rate"],
  ["throughput", "Steps a second"], ["mean_lag", "Policy lag"], ["dropped_rollouts", "Dropped rollouts"],
  ["worker_count", "Workers"],
]);
const LEFT_OUT = /^(evaluation\/(episodes|std_return|mean_length)|episodes|updates|std_return|max_lag|steps_per_second)$/;

const cards = new Map();
const onScreen = new IntersectionObserver((entries) => {
  for (const { target, isIntersecting } of entries) {
    target.visible = isIntersecting;
    draw(target);
  }
}, { rootMargin: "100px" });

const themed = (name) => getComputedStyle(document.documentElement).getPropertyValue(name).trim();

function rank(metric) {
  const kind = TITLES.has(metric) ? metric : /(env|players|opponent|self_play)\//.test(metric) ? "env/" : "";
  return [...TITLES.keys()].indexOf(kind);
}

function datasets({ name, slot, points }) {
  const colour = themed(`--c${slot}`).replace(/^#(.)(.)(.)$/, "#$1$1$2$2$3$3");
  const column = (index) => points.map((point) => ({ x: point[0], y: point[index] ?? point[1], point }));
  const line = {
    label: name, data: column(1), borderColor: colour, backgroundColor: colour, borderWidth: 1.8,
    pointRadius: points.length === 1 ? 3 : 0, pointHoverRadius: 4, borderJoinStyle: "round",
  };
  if (!points.some((point) => point.length > 2)) return [line];
  const edge = { borderWidth: 0, pointRadius: 0, pointHoverRadius: 0, order: 1, isEdge: true };
  return [line, { ...edge, data: column(2) }, { ...edge, data: column(3), fill: "-1", backgroundColor: `${colour}2b` }];
}

// Each curve has its own points, so the tooltip takes the nearest of each.
Chart.Interaction.modes.eachCurve = (chart, event) => {
  const { x } = Chart.helpers.getRelativePosition(event, chart);
  return chart.data.datasets.flatMap((dataset, datasetIndex) => {
    const points = chart.getDatasetMeta(datasetIndex).data;
    if (dataset.isEdge || !points.length || x > points.at(-1).x + 12) return [];
    const after = points.findIndex((point) => point.x >= x);
    const index = after < 0 ? points.length - 1 : after;
    return [{ element: points[index], datasetIndex, index }];
  });
};

function tooltipLine({ dataset, raw: { point: [, mean, low, high, runs] } }) {
  const band = runs ? ` (${figure(low)} to ${figure(high)}, ${runs} runs)` : "";
  return ` ${dataset.label}: ${figure(mean)}${band}`;
}

/** A few spikes would flatten a loss. Gives the bounds that leave them out, if there are any. */
function withoutSpikes(metric, curves) {
  const values = curves.flatMap(({ points }) => points.map((point) => point[1])).sort((a, b) => a - b);
  if (!/loss|gradient_norm/.test(metric) || values.length < 40) return {};
  const [low, high] = [0.03, 0.97].map((share) => values[Math.floor(share * values.length)]);
  const range = high - low;
  return {
    ...(range > 0 && values[0] < low - 4 * range && { min: low - range }),
    ...(range > 0 && values.at(-1) > high + 4 * range && { max: high + range }),
  };
}

function options(axis, bounds) {
  const ticks = { color: themed("--soft"), maxTicksLimit: 6, maxRotation: 0, includeBounds: false, callback: (value) => figure(value) };
  return {
    animation: false, parsing: false, normalized: true, maintainAspectRatio: false,
    interaction: { mode: "eachCurve", intersect: false },
    scales: {
      x: { type: "linear", min: 0, bounds: "data", ticks, grid: { display: false, borderColor: themed("--line") } },
      y: { ...bounds, ticks, grid: { color: themed("--line"), drawBorder: false } },
    },
    plugins: {
      legend: { display: false },
      tooltip: { callbacks: { title: ([item]) => `${figure(item.raw.x)} ${axis}`, label: tooltipLine } },
    },
  };
}

function draw(card) {
  if (!card.visible || !card.pending) return;
  const { curves, axis } = card.pending;
  card.pending = null;
  const bounds = withoutSpikes(card.dataset.metric, curves);
  card.classList.toggle("cut", Object.keys(bounds).length > 0);
  const settings = { data: { datasets: curves.flatMap(datasets) }, options: options(axis, bounds) };
  if (card.chart) Object.assign(card.chart, settings).update("none");
  else card.chart = new Chart(card.querySelector("canvas"), { type: "line", ...settings });
}

function makeCard(metric) {
  const title = TITLES.get(metric) || metric;
  const canvas = element("canvas", { role: "img", ariaLabel: title });
  const hint = metric === "mean_return" ? "Of the last 100 episodes. A band spans a config's seeds." : "";
  const card = element("section", { className: "card" },
    element("h2", {}, title, element("small", {}, hint)), element("div", { className: "canvas" }, canvas));
  card.dataset.metric = metric;
  onScreen.observe(card);
  return card;
}

/** Each group is {name, slot, curves: Map from metric to points}. Gives the number of charts. */
export function showCharts(groups, axis) {
  Chart.defaults.font.family = getComputedStyle(document.body).fontFamily;
  const isTelling = (metric, points) => metric !== "dropped_rollouts" || points.some((point) => point[1] > 0);
  const metrics = [...new Set(groups.flatMap(({ curves }) =>
    [...curves.keys()].filter((metric) => !LEFT_OUT.test(metric) && isTelling(metric, curves.get(metric)))))];
  metrics.sort((a, b) => rank(a) - rank(b) || a.localeCompare(b));
  for (const [metric, card] of cards) {
    if (metrics.includes(metric)) continue;
    onScreen.unobserve(card);
    card.chart?.destroy();
    card.remove();
    cards.delete(metric);
  }
  metrics.forEach((metric, place) => {
    if (!cards.has(metric)) cards.set(metric, makeCard(metric));
    const card = cards.get(metric);
    card.classList.toggle("lead", place === 0);
    const there = byId("charts").children[place];
    if (there !== card) byId("charts").insertBefore(card, there ?? null);
    const curves = groups.map(({ name, slot, curves }) => ({ name, slot, points: curves.get(metric) ?? [] }));
    card.pending = { curves, axis };
    draw(card);
  });
  return metrics.length;
}
