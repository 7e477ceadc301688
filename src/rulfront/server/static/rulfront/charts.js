// Draws each .chart from its spec and its own data, which comes as columns.

const specs = JSON.parse(document.getElementById("specs").textContent);

function asRows(columns) {
  const names = Object.keys(columns);
  return columns[names[0]].map((_, row) => Object.fromEntries(names.map((name) => [name, columns[name][row]])));
}

for (const element of document.querySelectorAll(".chart")) {
  const tables = Object.entries(JSON.parse(element.textContent));
  const datasets = Object.fromEntries(tables.map(([name, columns]) => [name, asRows(columns)]));
  // With `ast`, Vega interprets its expressions, as the page's policy allows no eval.
  const options = { actions: false, renderer: "svg", ast: true, logLevel: 1 };
  await window.vegaEmbed(element, { ...specs[element.dataset.kind], datasets }, options);
}
document.body.dataset.drawn = "";
