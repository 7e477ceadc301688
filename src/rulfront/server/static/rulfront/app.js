// Conveniences only: every form works without this script.

let typed = document.querySelector("main").dataset.method !== "GET";
document.addEventListener("input", () => (typed = true));

document.body.addEventListener("work-ended", () => {
  if (typed) document.getElementById("newer").hidden = false;
  else location.reload();
});

document.addEventListener("submit", (event) => {
  const form = event.target;
  if (form.dataset.confirm && !confirm(form.dataset.confirm)) return event.preventDefault();
  // A reload would now cut the request off.
  typed = true;
  if ("returns" in form.dataset && document.querySelector("main").dataset.method === "GET") {
    const back = { type: "hidden", name: "back", value: location.pathname + location.search };
    form.append(Object.assign(document.createElement("input"), back));
  }
  if (event.submitter?.dataset.busy) event.submitter.textContent = event.submitter.dataset.busy;
});

// Where the buttons do different things, Enter in a field must not choose one.
for (const field of document.querySelectorAll("[data-no-enter] input")) {
  field.addEventListener("keydown", (event) => event.key === "Enter" && event.preventDefault());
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
