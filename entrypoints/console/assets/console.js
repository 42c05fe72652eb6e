// Comforts only: every page works without this file.
const all = (selector) => document.querySelectorAll(selector);

// A form that is on its way is not sent again.
document.addEventListener("submit", (event) => {
  const form = event.target;
  if (form.method !== "post" || event.defaultPrevented) return;
  if (form.ariaBusy) event.preventDefault();
  form.ariaBusy = "true";
  // The browser may be stopped, so the form is released in time. One that announces a wait can take a minute.
  setTimeout(() => (form.ariaBusy = null), form.querySelector(".waiting") ? 90_000 : 5000);
});
addEventListener("pageshow", () => {
  for (const form of all("form[aria-busy]")) form.ariaBusy = null;
});

// A preview is of what was in the form, so an edit withdraws it.
document.addEventListener("input", (event) => {
  if (!event.target.closest("[data-previews]")) return;
  htmx.trigger(event.target.form, "htmx:abort");
  for (const part of all("[data-stale]")) part.remove();
  for (const part of all("[data-fresh]")) part.hidden = false;
});

document.addEventListener("click", async (event) => {
  const field = document.getElementById(event.target.dataset.copies);
  if (!field) return;
  field.select();
  // There is no clipboard over plain HTTP.
  const copied = await navigator.clipboard?.writeText(field.value).then(
    () => true,
    () => false,
  );
  event.target.textContent = copied ? "Copied" : "Press Ctrl+C";
});

document.addEventListener("keydown", (event) => {
  if (event.key !== "/" || event.ctrlKey || event.metaKey || event.target.closest("input, select, textarea")) return;
  event.preventDefault();
  const search = document.querySelector("input[type=search]");
  if (search) search.focus();
  else document.querySelector('.top a[href$="/players"]')?.click();
});

// Leaving a form with unsaved numbers asks first.
addEventListener("beforeunload", (event) => {
  const fields = all("[data-guards-edits]:not([aria-busy]) input");
  if ([...fields].some((field) => field.value !== field.defaultValue)) event.preventDefault();
});

// Two forms of one page each keep the other's part of the address, so that a reload loses neither.
document.addEventListener("htmx:configRequest", ({ target, detail }) => {
  if (!target.matches("[data-keeps-query]")) return;
  for (const [name, value] of new URLSearchParams(location.search))
    if (!detail.formData.has(name)) detail.formData.set(name, value);
});

const setOffline = (offline) => (document.getElementById("offline").hidden = !offline);
document.addEventListener("htmx:sendError", () => setOffline(true));
document.addEventListener("htmx:responseError", () => setOffline(true));
document.addEventListener("htmx:afterSwap", () => setOffline(false));

// A refused form takes the keyboard's focus back. One that answers as it is typed in has never lost it.
htmx.onLoad((part) => {
  const form = part.querySelector("form [role=alert]")?.closest("form");
  if (form && !form.contains(document.activeElement))
    form.querySelector("input:not([type=hidden], [hidden]), select")?.focus();
});
