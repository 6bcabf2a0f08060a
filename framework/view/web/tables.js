// The tables of runs, actors and configs.
import { bar, duration, element, figure, percent, show, swatch } from "./elements.js";

const SHARES = ["environment", "acting", "learning", "waiting"];
const MOST_ACTORS = 256;
const STATES = new Map([
  ["running", ["running", "good"]], ["stalled", ["not running", "warn"]],
  ["signal", ["interrupted", "warn"]], ["error", ["failed", "bad"]],
]);

export const colourOf = (slot) => `var(--c${slot})`;
const cell = (className, ...children) => element("td", { className }, ...children);
const row = (...cells) => element("tr", {}, ...cells);
const note = (text) => row(cell("soft name", text));
const pill = (text, tone = "") => element("span", { className: `pill ${tone}` }, text);
const mean = (values) => values.reduce((sum, value) => sum + value, 0) / values.length;

/** A title that starts with # is over numbers. */
function headings(...titles) {
  return row(...titles.map((title) =>
    element("th", { className: title.startsWith("#") ? "number" : "" }, title.replace(/^#/, ""))));
}

function timeBar(figures) {
  const shares = SHARES.map((name) => figures[`time/${name}`] ?? 0);
  return bar(shares.map((share, i) => [share, `var(--${SHARES[i]})`]),
    shares.map((share, i) => `${SHARES[i]} ${percent(share)}`).join(", "));
}

function stateOf(runs) {
  const state = [...STATES.keys()].find((each) => runs.some((run) => run.state === each));
  const [text, tone] = STATES.get(state) ?? ["finished", ""];
  const count = runs.filter((run) => run.state === state).length;
  return pill(count > 0 && count < runs.length ? `${count} ${text}` : text, tone);
}

/** The cells for one run, or for the mean of several. */
function figureCells(runs, colour) {
  const figures = {};
  for (const key of new Set(runs.flatMap((run) => Object.keys(run.figures)))) {
    figures[key] = mean(runs.map((run) => run.figures[key]).filter(Number.isFinite));
  }
  const done = figures.steps / runs[0]["stop.steps"];
  return [
    cell("", stateOf(runs)), cell("number", figure(figures.mean_return)), cell("number", figure(figures.steps)),
    cell("", Number.isFinite(done) ? bar([[done, colour]], percent(done)) : ""),
    cell("number", duration(figures.seconds)), cell("number", figure(figures.steps_per_second)),
    cell("", timeBar(figures)),
  ];
}

function nameCell(name, run, detail, id) {
  const button = element("button", { id, value: run.id }, name);
  return cell("name", button, detail ? element("small", {}, detail) : null);
}

function withProblem(made, run) {
  if (run.problem) made.append(element("small", { className: "problem" }, String(run.problem).split("\n")[0]));
  return made;
}

/** `slots` has a colour for each group that is drawn. The chosen run's group is unfolded. */
export function showRuns(groups, slots, chosen, full) {
  const rows = groups.flatMap(({ id, name, detail, runs }) => {
    const drawn = slots.has(id);
    const colour = drawn ? colourOf(slots.get(id)) : "var(--waiting)";
    const tick = element("input", {
      type: "checkbox", id: `tick-${id}`, value: id, defaultChecked: drawn, disabled: full && !drawn, ariaLabel: `Draw ${name}`,
    });
    tick.style.accentColor = colour;
    const [first] = runs;
    const about = [first["agent.type"], first["env.id"], runs.length > 1 && `mean of ${runs.length} runs`, detail];
    const title = nameCell(name, first, about.filter(Boolean).join(" \u00b7 "), `group-${id}`);
    const head = row(cell("", tick), runs.length > 1 ? title : withProblem(title, first), ...figureCells(runs, colour));
    if (!runs.some((run) => run.id === chosen)) return [head];
    if (runs.length === 1) return [Object.assign(head, { className: "chosen" })];
    return [head, ...runs.map((run) => element("tr", { className: run.id === chosen ? "member chosen" : "member" },
      cell(""), withProblem(nameCell(run.name, run, "", `run-${run.id}`), run), ...figureCells([run], colour)))];
  });
  show("runs", headings("", "Run", "State", "#Return", "#Steps", "Progress", "#Time", "#Steps a second", "Where the time goes"), ...rows);
}

export function showDifferences(keys, groups, slots) {
  const telling = keys.map((key, i) => [key, groups.map((group) => group.settings[i])])
    .filter(([, values]) => new Set(values).size > 1);
  if (!telling.length) return show("differences", note("The runs that are drawn differ only in their seeds."));
  const head = row(element("th", {}, "Key"), ...groups.map((group) => element("th", {}, swatch(colourOf(slots.get(group.id))), group.name)));
  show("differences", head, ...telling.map(([key, values]) =>
    row(cell("", key), ...values.map((value) => cell("value", value ?? "\u2013")))));
}

function actorRow(actor, index, run) {
  const state = run.state === "running" || actor?.state === "ended" ? String(actor?.state) : "gone";
  const busy = actor?.busy_share;
  return row(cell("", String(index)),
    cell("", pill(state, state === "playing" ? "good" : state === "restarting" ? "bad" : "")),
    cell("number", figure(actor?.steps)), cell("number", figure(actor?.lag)), cell("number", figure(actor?.restarts)),
    cell("number", percent(busy)), cell("", bar([[busy ?? 0, "var(--environment)"]])));
}

function workerRow(worker, run) {
  const playing = worker?.present && run.state === "running";
  return row(cell("name", String(worker?.name)),
    cell("", pill(playing ? "playing" : worker?.present ? "ended" : "left", playing ? "good" : "")),
    cell("number", figure(worker?.actors)), cell("number", figure(worker?.steps)), cell("number", figure(worker?.mean_lag)),
    cell("number", figure(worker?.dropped_rollouts)),
    cell("number", percent(worker?.share)), cell("", bar([[worker?.share ?? 0, "var(--environment)"]])));
}

function tableOf(list, titles, rowOf) {
  if (!Array.isArray(list) || !list.length) return [];
  const rest = list.length > MOST_ACTORS ? [note(`and ${list.length - MOST_ACTORS} more`)] : [];
  return [headings(...titles), ...list.slice(0, MOST_ACTORS).map(rowOf), ...rest];
}

// Who beats whom: each row's score against the older snapshots, with the learner first.
function poolTable(pool) {
  if (!Array.isArray(pool) || !pool.length) return [];
  const shown = pool.slice(-12);
  const line = (name, rating, scoreAgainst) => row(cell("", name), cell("number", figure(rating)),
    ...shown.map((other) => cell("number", percent(scoreAgainst(other)))));
  return [headings("Score of", "#Rating", ...shown.map((other) => `#against ${figure(other?.steps)}`)),
    line("the learner", undefined, (other) => other?.games ? other.learner_score : undefined),
    ...shown.toReversed().map((own) => line(`step ${figure(own?.steps)}`, own?.rating, (other) => own?.scores?.[other?.version]))];
}

export function showRun(run, { actors, workers, pool, advice, config }) {
  show("chosen", new Text(run.name));
  show("time", timeBar(run.figures),
    element("p", { className: "soft" }, ...SHARES.map((name) =>
      element("span", {}, swatch(`var(--${name})`), `${name} ${percent(run.figures[`time/${name}`])}`))),
    element("p", { className: "soft" }, advice ? `For more steps a second, try ${advice}.` : ""));
  const local = tableOf(actors, ["Actor", "State", "#Steps", "#Lag", "#Restarts", "#Busy", ""], (actor, i) => actorRow(actor, i, run));
  const remote = tableOf(workers, ["Worker", "State", "#Actors", "#Steps", "#Lag", "#Dropped", "#Share", ""], (worker) => workerRow(worker, run));
  show("actors", ...(local.length || remote.length ? local : [note("The run has not reported on any actors.")]));
  show("workers", ...remote);
  show("pool", ...poolTable(pool));
  show("config", ...Object.entries(config).map(([key, value]) => row(cell("", key), cell("value", value))));
}
