// Draws what Python computed. Users' text reaches the page only through textContent.
const data = JSON.parse(document.getElementById("data").textContent);
const $ = (id) => document.getElementById(id);
const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const make = (tag, properties = {}) => Object.assign(document.createElement(tag), properties);
const figure = (value) => value.toLocaleString("en", { maximumSignificantDigits: 4 });
const phone = matchMedia("screen and (max-width: 700px)");
const views = new Map();

// The page's one choice, as positions. The address keeps it by name.
const choice = { set: data.first, model: 0, byWeight: false };
const chosenSet = () => data.sets[choice.set];
const chosenName = () => chosenSet().methods[choice.model];
const specs = () => chosenSet().specs[phone.matches ? "narrow" : "wide"];
const setName = () => (chosenSet().name === "all" ? "All results" : chosenSet().name);
const switches = () => all(`#front [data-set="${choice.set}"] [type=checkbox]`);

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

function readAddress() {
  const asked = new URLSearchParams(location.hash.slice(1));
  const set = data.sets.findIndex((one) => one.name === asked.get("data"));
  choice.set = set < 0 ? data.first : set;
  const model = chosenSet().methods.indexOf(asked.get("model"));
  choice.model = model < 0 ? chosenSet().opens : model;
  choice.byWeight = asked.has("weight") && $("weight") !== null;
  if (choice.byWeight) $("weight").value = asked.get("weight");
}

function writeAddress() {
  const weight = choice.byWeight ? { weight: $("weight").value } : {};
  history.replaceState(null, "", `#${new URLSearchParams({ data: chosenSet().name, model: chosenName(), ...weight })}`);
}

// A model or a weight that the reader picked follows them to the next data set. Otherwise each opens on its own answer.
function chooseSet(position) {
  let picked = choice.model === chosenSet().opens ? null : chosenName();
  choice.set = position;
  if (choice.byWeight) picked = showPreference();
  choice.model = chosenSet().methods.includes(picked) ? chosenSet().methods.indexOf(picked) : chosenSet().opens;
  writeAddress();
  showSet();
}

function chooseModel(position, byWeight = false) {
  if (position < 0) return;
  const changed = position !== choice.model;
  Object.assign(choice, { model: position, byWeight });
  writeAddress();
  if (changed) showModel();
}

function showSet() {
  const set = chosenSet();
  for (const part of all("[data-set]")) part.hidden = Number(part.dataset.set) !== choice.set;
  for (const part of all(".dataset, #front-title")) part.textContent = setName();
  $("dataset").value = choice.set;
  // The closed list cuts long names short, and they may then read alike.
  const long = set.methods.some((name) => name.length > 16);
  const mark = (i) => (set.firm && i === set.opens ? " (recommended)" : "");
  $("model").replaceChildren(...set.order.map((i, place) => new Option(`${long ? `${place + 1}. ` : ""}${set.methods[i]}${mark(i)}`, i)));
  $("no-details").hidden = set.details.some(hasCharts) || !data.sets.some((one) => one.details.some(hasCharts));
  showModel();
  update(drawComparisons, drawExplorer);
}

const hasCharts = (details) => Object.keys(details).length > 0;

function showModel() {
  $("model").value = choice.model;
  showPreference();
  for (const part of all(".model")) part.textContent = chosenName();
  $("about").textContent = chosenSet().about[choice.model].join(" ");
  for (const button of all(".methods button")) button.setAttribute("aria-pressed", Number(button.value) === choice.model);
  for (const name of all("#results tbody th")) name.parentElement.classList.toggle("chosen", name.textContent === chosenName());
  update(drawFront, drawDetails);
}

const frontsDrawn = [];
async function drawFront() {
  const set = chosenSet();
  const { leaders, everyone = [] } = specs().fronts;
  const asked = switches().some((box) => box.name === "everyone" && box.checked);
  const wide = asked || !set.leaders.includes(choice.model);
  const fronts = wide ? [...leaders, ...everyone] : leaders;
  const beyond = set.order.filter((i) => !set.leaders.includes(i)).map((i) => set.methods[i]);
  const where = wide ? "shown only in the wider view" : "off this chart";
  $("beyond").textContent = beyond.length ? `Far behind, and ${where}: ${beyond.join(", ")}.` : "";
  // The picked method's error bars are always drawn.
  const switchedOn = switches().filter((box) => box.checked || box.name === "bars");
  const off = (front) => switchedOn.map((box) => front.usermeta.off[box.name] ?? "").join(" ");
  const charts = $("front-chart").children;
  while (charts.length < fronts.length) $("front-chart").append(make("div", { className: "chart", onclick: pickNearest }));
  for (const [i, chart] of [...charts].entries()) {
    chart.hidden = i >= fronts.length;
    if (chart.hidden) continue;
    if (frontsDrawn[i] !== fronts[i]) await draw(chart, fronts[i]);
    frontsDrawn[i] = fronts[i];
    const view = views.get(chart).signal("winner", choice.model);
    for (const box of all(`#front [data-set="${data.sets.indexOf(set)}"] [type=checkbox]:not([name=everyone])`)) {
      view.signal(box.name, box.checked);
    }
    await view.runAsync();
    const note = chart.querySelector(".off") ?? chart.appendChild(make("p", { className: "note off" }));
    note.textContent = off(fronts[i]).trim();
  }
}

// A finger is wider than a point. A label of several methods picks the next of them.
function pickNearest(event) {
  const gap = (mark) => {
    const box = mark.getBoundingClientRect();
    const [x, y] = [event.clientX, event.clientY];
    return Math.hypot(Math.max(box.left - x, x - box.right, 0), Math.max(box.top - y, y - box.bottom, 0));
  };
  const marks = all(".mark-text text, .mark-symbol path", event.currentTarget);
  const picksOf = ({ __data__: { datum } }) => datum?.picks ?? (datum && "rank" in datum ? [datum.index] : []);
  const isRing = (mark) => mark.__data__.size > 200;
  const [nearest] = marks.filter((mark) => picksOf(mark).length && !isRing(mark)).sort((a, b) => gap(a) - gap(b));
  if (!nearest || gap(nearest) > 30) return;
  const picks = picksOf(nearest);
  chooseModel(picks[(picks.indexOf(choice.model) + 1) % picks.length]);
}

function showPreference() {
  const { ranges, frontRanges } = chosenSet();
  if (!$("weight") || !ranges.length) return null;
  const weight = Number($("weight").value);
  const favoured = ranges.find((range) => weight <= range.end);
  const alone = frontRanges.filter((range) => range.start - 1e-9 <= weight && weight <= range.end + 1e-9);
  // Equal points share a range, and the first of them stands for it.
  const distinct = ranges.filter((range, i) => i === 0 || range.end !== ranges[i - 1].end);
  $("weight-value").textContent = weight.toFixed(3);
  $("weight").setAttribute("aria-valuetext", `${weight.toFixed(3)}, which favours ${favoured.method}`);
  $("winner").textContent = favoured.method;
  $("winner-note").textContent = alone.some((range) => range.method === favoured.method)
    ? ""
    : `Dominated methods tip this: scaled over the front alone, it is ${alone[0].method}.`;
  const why = choice.model === chosenSet().opens ? "the answer above" : "your pick";
  $("ring-note").textContent = favoured.method === chosenName() ? "" : `The ring is on ${chosenName()}, ${why}.`;
  const spans = distinct.map((range) => `${range.method} up to ${Number(range.end.toFixed(4))}`);
  $("switch-points").textContent = spans.length > 1 ? `From 0, it is ${spans.join(", then ")}.` : "";
  $("bands").replaceChildren(...distinct.map((range) => band(range, range === favoured)));
  return favoured.method;
}

function band(range, active) {
  const element = make("span", { textContent: range.method, title: range.method, className: active ? "active" : "" });
  Object.assign(element.style, { left: `${100 * range.start}%`, width: `${100 * (range.end - range.start)}%` });
  return element;
}

async function fillCard(card, subject, [header, ...rows], datasets) {
  const chart = card.querySelector(".chart");
  card.querySelector(".subject").textContent = `${subject}.`;
  chart.setAttribute("aria-label", `${card.querySelector("h3").textContent}, for ${subject}. A table follows.`);
  const table = make("table");
  table.createTHead().insertRow().append(...header.map((text) => make("th", { textContent: text, scope: "col" })));
  const body = table.createTBody();
  for (const [name, ...cells] of rows) {
    const row = body.insertRow();
    row.append(make("th", { textContent: name, scope: "row" }), ...cells.map((text) => make("td", { textContent: text })));
  }
  card.querySelector(".scroll").replaceChildren(table);
  await draw(chart, specs()[card.dataset.kind], datasets);
}

async function drawDetails() {
  const set = chosenSet();
  const [details, subject] = [set.details[choice.model], `${chosenName()} on ${setName()}`];
  for (const card of all("#why [data-kind]")) {
    const [rows, columns] = [details[card.dataset.kind], data.columns[card.dataset.kind]];
    card.hidden = !rows;
    if (!rows || set !== chosenSet()) continue;
    card.querySelector(".caption").textContent = set.captions[card.dataset.kind];
    const cells = rows.map((row) => columns.map(([key]) => (typeof row[key] === "number" ? figure(row[key]) : row[key])));
    await fillCard(card, subject, [columns.map(([, title]) => title), ...cells], { rows });
  }
}

async function drawComparisons() {
  for (const card of all("#results [data-kind]")) {
    card.hidden = !specs()[card.dataset.kind];
    if (!card.hidden) await fillCard(card, setName(), chosenSet()[card.dataset.kind]);
  }
}

function start() {
  $("dataset").addEventListener("change", () => chooseSet(Number($("dataset").value)));
  $("model").addEventListener("change", () => chooseModel(Number($("model").value)));
  $("weight")?.addEventListener("input", () => chooseModel(chosenSet().methods.indexOf(showPreference()), true));
  for (const button of all(".methods button")) button.addEventListener("click", () => chooseModel(Number(button.value)));
  for (const box of all("#front [type=checkbox]")) box.addEventListener("input", () => update(drawFront));
  for (const slider of all("#explorer input")) slider.addEventListener("input", () => update(moveExplorer));
  // A link within the page must not take the choice out of the address.
  for (const link of all("a[href^='#']")) {
    link.addEventListener("click", (event) => {
      event.preventDefault();
      const section = $(link.hash.slice(1));
      section.tabIndex = -1;
      section.focus({ preventScroll: true });
      section.scrollIntoView();
    });
  }
  let opened = [];
  addEventListener("beforeprint", () => {
    opened = all("details:not([open])").filter((part) => !part.closest("figure"));
    for (const part of opened) part.open = true;
  });
  addEventListener("afterprint", () => opened.forEach((part) => (part.open = false)));
  addEventListener("hashchange", () => {
    readAddress();
    showSet();
  });
  phone.addEventListener("change", showSet);
  readAddress();
  showSet();
}
