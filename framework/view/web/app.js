// Keeps what the viewer has chosen, and asks the server for news while the page is in view.
import { showCharts } from "./charts.js";
import { byId, element, show, swatch } from "./elements.js";
import { colourOf, showDifferences, showRun, showRuns } from "./tables.js";

const SLOTS = [0, 1, 2, 3, 4, 5, 6, 7];
const LEAST_PAUSE_MS = 3000;
const MOST_PAUSE_MS = 20000;

const slots = new Map();  // a colour for each group that is drawn
const known = new Set();
let axis = "steps";
let chosen;
let drawn = "";  // what the charts were last drawn from
let turn = 0;

async function ask(path) {
  const response = await fetch(`api/${path}`);
  if (!response.ok) throw new Error(await response.text());
  return response.json();
}

function takeSlot(id) {
  const free = SLOTS.find((slot) => ![...slots.values()].includes(slot));
  if (free !== undefined) slots.set(id, free);
}

function settleSlots(groups) {
  for (const id of slots.keys()) if (!groups.some((group) => group.id === id)) slots.delete(id);
  for (const { id } of groups) {
    if (!known.has(id)) takeSlot(id);
    known.add(id);
  }
}

function showCurves(groups, curves) {
  show("legend", ...groups.map(({ id, name, detail }) =>
    element("span", {}, swatch(colourOf(slots.get(id))), `${name} `, element("small", {}, detail))));
  const count = showCharts(groups.map(({ id, name }) =>
    ({ name, slot: slots.get(id), curves: new Map(Object.entries(curves[id] ?? {})) })), axis);
  byId("empty").hidden = count > 0;
  byId("empty").textContent = groups.length
    ? "There are no metrics yet. A run writes a line every metrics.every_steps steps." : "Tick a run to draw its curves.";
}

async function update() {
  const own = ++turn;
  const { revision, groups, differing_keys: keys } = await ask("runs");
  const isLive = (run) => run.state === "running";
  groups.sort((a, b) => b.runs.some(isLive) - a.runs.some(isLive));
  chosen ??= (groups[0].runs.find(isLive) ?? groups[0].runs[0]).id;
  settleSlots(groups);
  const ticked = groups.filter((group) => slots.has(group.id));
  const wanted = `${revision} ${axis} ${[...slots]}`;
  const [details, curves] = await Promise.all([
    ask(`run/${chosen}`), wanted === drawn ? null : ask(`curves/${axis}/${[...slots.keys()]}`)]);
  if (own !== turn) return;

  const runs = groups.flatMap((group) => group.runs);
  showRuns(groups, slots, chosen, slots.size === SLOTS.length);
  showRun(runs.find((run) => run.id === chosen), details);
  showDifferences(keys, ticked, slots);
  if (curves) showCurves(ticked, curves);
  drawn = wanted;
  const running = runs.filter(isLive).length;
  report(`${runs.length} ${runs.length === 1 ? "run" : "runs"}${running ? `, ${running} running` : ""}`);
}

function report(text, className = "") {
  byId("connection").className = className;
  show("connection", new Text(text));
}

function refresh() {
  return update().catch((error) => report(`troupe watch does not answer (${error.message})`, "lost"));
}

/** The pause grows with the cost of an update, so that watching takes little from the runs. */
async function keepUp() {
  const start = performance.now();
  if (!document.hidden) await refresh();
  const cost = known.size > 0 && turn > 1 ? performance.now() - start : 0;
  setTimeout(keepUp, Math.min(Math.max(LEAST_PAUSE_MS, 400 * cost), MOST_PAUSE_MS));
}

byId("axis").addEventListener("click", ({ target }) => {
  if (!target.value) return;
  axis = target.value;
  for (const button of byId("axis").children) button.ariaPressed = String(button === target);
  refresh();
});
byId("runs").addEventListener("click", ({ target }) => {
  const id = Number(target.value);
  if (target.tagName === "BUTTON") chosen = id;
  else if (target.tagName !== "INPUT") return;
  else if (!slots.delete(id)) takeSlot(id);
  refresh();
});
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => {
  drawn = "";
  refresh();
});
document.addEventListener("visibilitychange", () => document.hidden || refresh());
keepUp();
