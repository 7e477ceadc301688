// The explorer of the trade-off. It shares one module with page.js.
function showSlider(slider, output, text) {
  $(output).textContent = text;
  $(slider).setAttribute("aria-valuetext", text);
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
  const { unit } = chosenSet();
  showSlider("early_bias", "bias-value", `${figure(Math.abs(bias))} ${unit} ${bias < 0 ? "late" : "early"}`);
  showSlider("tightness", "tightness-value", `± ${figure(spread)} ${unit}`);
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
  const { explorer } = chosenSet();
  $("explorer").hidden = !explorer;
  if (!explorer) return;
  $("explorer-note").textContent = explorer.note;
  const datasets = { real: explorer.real, ...synthesise(explorer) };
  const { among, over } = specs();
  await draw($("among"), among, datasets);
  await draw($("over"), over, datasets);
}

async function moveExplorer() {
  const { synthetic, errors } = synthesise(chosenSet().explorer);
  await views.get($("among")).data("synthetic", synthetic).runAsync();
  await views.get($("over")).data("errors", errors).runAsync();
}
