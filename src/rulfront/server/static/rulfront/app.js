// Conveniences only: every form works without this script.

const main = document.querySelector("main");
let typed = main.dataset.method !== "GET";
let sending = null;
document.addEventListener("input", () => (typed = true));

document.body.addEventListener("work-ended", () => {
  const isAtWork = typed || document.querySelector("details.menu[open]") || document.activeElement.matches("input, select");
  if (isAtWork) document.getElementById("newer").hidden = false;
  else location.reload();
});

document.addEventListener("submit", (event) => {
  const form = event.target;
  if (form === sending || (form.dataset.confirm && !confirm(form.dataset.confirm))) return event.preventDefault();
  // A reload would now cut the request off.
  typed = true;
  sending = form;
  setTimeout(() => (sending = null), 5000);
  keepDrafts(form);
  if (event.submitter?.dataset.busy) event.submitter.textContent = event.submitter.dataset.busy;
});

// To send one form would drop what was typed into the others, so that is put back on the page that follows.
const DRAFTS = `drafts of ${main.dataset.reader}`;

function draftable() {
  const fields = main.querySelectorAll("form[method=post] :is(input:not([type=hidden], [type=password], [type=file]), select)");
  return [...fields].map((field) => {
    const whose = ["unit", "component"].map((name) => field.form.querySelector(`[type=hidden][name=${name}]`)?.value);
    const isBox = field.type === "checkbox";
    const key = JSON.stringify([field.form.getAttribute("action"), whose, field.name, isBox && field.value]);
    return { field, key, property: isBox ? "checked" : "value" };
  });
}

const untouched = new Map(draftable().map(({ field, property }) => [field, field[property]]));

function keepDrafts(sent) {
  const changed = draftable().filter(({ field, property }) => field.form !== sent && field[property] !== untouched.get(field));
  sessionStorage.setItem(DRAFTS, JSON.stringify(changed.map(({ field, key, property }) => [key, field[property]])));
}

const drafts = new Map(JSON.parse(sessionStorage.getItem(DRAFTS) ?? "[]"));
sessionStorage.removeItem(DRAFTS);
for (const { field, key, property } of draftable().filter(({ key }) => drafts.has(key))) {
  field[property] = drafts.get(key);
  typed = true;
  const reminder = { className: "flash warning unsaved", textContent: "What you typed here is not saved yet." };
  if (!field.form.querySelector(".unsaved")) field.form.prepend(Object.assign(document.createElement("p"), reminder));
}

// Where the buttons do different things, Enter in a field presses the one whose value is the field's name.
for (const field of document.querySelectorAll("[data-own-buttons] input:not([type=hidden])")) {
  field.addEventListener("keydown", (event) => {
    if (event.key !== "Enter") return;
    event.preventDefault();
    field.form.requestSubmit(field.form.querySelector(`button[value=${field.name}]`));
  });
}

for (const input of document.querySelectorAll("[data-limit-mb]")) {
  input.addEventListener("change", () => {
    const megabytes = [...input.files].reduce((sum, file) => sum + file.size / 2 ** 20, 0);
    const limit = input.dataset.limitMb;
    input.setCustomValidity(megabytes > limit ? `That is over the limit of ${limit} MB. Compress it, or split it.` : "");
    input.reportValidity();
  });
}

if (document.querySelector("[data-print]")) print();
