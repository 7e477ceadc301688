// Draws what Python computed. Users' text reaches the page only through textContent.
const data = JSON.parse(document.getElementById("data").textContent);
const $ = (id) => document.getElementById(id);
const phone = matchMedia("(max-width: 700px)");
const size = () => (phone.matches ? "narrow" : "wide");
const current = () => Number(document.querySelector("[name=dataset]:checked").value);
const views = new Map();

// Drawing is asynchronous, so updates take turns. The body is marked busy until the last is done.
let queue = Promise.resolve();
let waiting = 0;
function update(...steps) {
  waiting += 1;
  document.body.setAttribute("aria-busy", "true");
  for (const step of steps) queue = queue.then(step).catch(console.error);
  queue = queue.then(() => document.body.setAttribute("aria-busy", String(--waiting > 0)));
}

async function draw(element, spec, datasets = {}) {
  views.get(element)?.finalize();
  const filled = structuredClone({ ...spec, datasets: { ...spec.datasets, ...datasets } });
  const { view } = await window.vegaEmbed(element, filled, { actions: false, renderer: "svg" });
  views.set(element, view);
}

function showOnly(attribute, index) {
  for (const part of document.querySelectorAll(`[${attribute}]`)) {
    part.hidden = Number(part.getAttribute(attribute)) !== index;
  }
}

const pick = (ranges, weight) => ranges.find((range) => weight <= range.end);
const figure = (value) => value.toLocaleString("en", { maximumSignificantDigits: 4 });

async function drawFront() {
  const set = data.sets[current()];
  showOnly("data-set", current());
  $("seeds-control").hidden = !set.hasSeeds;
  await draw($("front-chart"), set.front[size()]);
}

async function showPreference() {
  const set = data.sets[current()];
  const view = views.get($("front-chart")).signal("seeds", $("seeds").checked);
  if ($("weight")) {
    const weight = Number($("weight").value);
    const chosen = pick(set.ranges, weight);
    const alone = pick(set.frontRanges, weight).index;
    // Equal points share a range, and the first of them stands for it.
    const ranges = set.ranges.filter((range, i) => i === 0 || range.end !== set.ranges[i - 1].end);
    $("weight-value").textContent = weight.toFixed(3);
    $("winner").textContent = set.methods[chosen.index];
    $("winner-scores").textContent = `(${set.scores[chosen.index]})`;
    $("winner-note").textContent =
      alone === chosen.index ? "" : `Dominated methods tip this: scaled over the front alone, it is ${set.methods[alone]}.`;
    const points = ranges.slice(1).map((range) => `${range.start.toFixed(4)} to ${set.methods[range.index]}`);
    $("switch-points").textContent = points.length ? `The choice switches at ${points.join(", at ")}.` : "";
    $("bands").replaceChildren(...ranges.map((range) => band(range, set.methods[range.index], range === chosen)));
    view.signal("winner", chosen.index);
  }
  await view.runAsync();
}

function band(range, name, active) {
  const element = Object.assign(document.createElement("span"), { textContent: name, title: name });
  element.classList.toggle("active", active);
  Object.assign(element.style, { left: `${100 * range.start}%`, width: `${100 * (range.end - range.start)}%` });
  return element;
}

// The mean has no predictions of its own, so this section keeps its own choice of data set.
function followDataset() {
  const options = data.sets.flatMap((set, i) => (set.details || set.sweep ? [new Option(set.name, i)] : []));
  const wanted = [String(current()), $("why-set").value].find((value) => options.some((o) => o.value === value));
  $("why").hidden = !options.length;
  $("why-set-control").hidden = options.length < 2;
  $("why-set").replaceChildren(...options);
  if (wanted) $("why-set").value = wanted;
}

function listMethods() {
  if ($("why").hidden) return;
  const set = data.sets[$("why-set").value];
  const kept = set.methods.indexOf($("why-method").selectedOptions[0]?.textContent);
  $("why-method").replaceChildren(...set.methods.map((name, i) => new Option(name, i)));
  $("why-method").value = kept >= 0 ? kept : (pick(set.ranges, data.weight)?.index ?? 0);
  $("why-method").parentElement.hidden = !set.details;
}

async function drawWhy() {
  if ($("why").hidden) return;
  const set = data.sets[$("why-set").value];
  showOnly("data-why", Number($("why-set").value));
  for (const card of document.querySelectorAll("[data-kind]")) {
    const rows = set.details?.[$("why-method").value][card.dataset.kind];
    card.hidden = !rows;
    if (rows) await draw(card.querySelector(".chart"), data.specs[size()][card.dataset.kind], { rows });
  }
  $("sweep").hidden = !set.sweep;
  if (set.sweep) await draw($("sweep").querySelector(".chart"), set.sweep[size()]);
}

function synthesise(explorer) {
  const bias = explorer.rmse * Number($("early_bias").value);
  const spread = explorer.rmse * 2 ** -Number($("tightness").value);
  const cost = (error) => Math.expm1(error >= 0 ? error / explorer.late : -error / explorer.early);
  const errors = explorer.quantiles.map((quantile) => spread * quantile - bias);
  const mean = (of) => errors.reduce((sum, error) => sum + of(error), 0) / errors.length;
  const [x, y] = [Math.sqrt(mean((error) => error ** 2)), explorer.units * mean(cost)];
  const beaten = explorer.real.filter((real) => x <= real.x && y <= real.y).length;
  const beating = explorer.real.filter((real) => real.x <= x && real.y <= y).length;
  $("bias-value").textContent = `${figure(Math.abs(bias))} ${bias < 0 ? "late" : "early"}`;
  $("tightness-value").textContent = `spread ± ${figure(spread)}`;
  $("synthetic-rmse").textContent = figure(x);
  $("synthetic-nasa").textContent = figure(y);
  $("synthetic-standing").textContent = `It dominates ${beaten} of the real methods, and is dominated by ${beating}.`;
  const grid = Array.from({ length: 121 }, (_, i) => (explorer.rmse * (i - 60)) / 17);
  return {
    synthetic: [{ x, y }],
    errors: grid.map((error) => ({ x: error, y: Math.exp(-0.5 * ((error + bias) / spread) ** 2) })),
    cost: grid.map((error) => ({ x: error, y: cost(error) })),
  };
}

async function drawExplorer() {
  const { explorer } = data.sets[current()];
  $("explorer").hidden = !explorer;
  if (!explorer) return;
  $("explorer-note").textContent = explorer.note;
  const datasets = { real: explorer.real, ...synthesise(explorer) };
  for (const name of ["among", "over"]) await draw($(name), data.specs[size()][name], datasets);
}

async function moveExplorer() {
  const { synthetic, errors } = synthesise(data.sets[current()].explorer);
  await views.get($("among")).data("synthetic", synthetic).runAsync();
  await views.get($("over")).data("errors", errors).runAsync();
}

const drawAll = () => update(drawFront, showPreference, followDataset, listMethods, drawWhy, drawExplorer);
$("switch").addEventListener("change", drawAll);
phone.addEventListener("change", drawAll);
for (const id of ["weight", "seeds"]) $(id)?.addEventListener("input", () => update(showPreference));
for (const id of ["early_bias", "tightness"]) $(id).addEventListener("input", () => update(moveExplorer));
$("why-set").addEventListener("change", () => update(listMethods, drawWhy));
$("why-method").addEventListener("change", () => update(drawWhy));
drawAll();
