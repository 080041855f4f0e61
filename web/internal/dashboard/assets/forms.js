// Forms work without this. It sends them without leaving the page, and keeps what a person typed or chose until it is
// sent or discarded. It builds on live.js. The Go package "forms" says how to write a form.
"use strict";

const managed = 'main form[method="post"]:not([data-plain])';
const formsOnPage = () => [...document.querySelectorAll(managed)];
const typedFields = 'input[name]:not([type="hidden"], [type="password"]), select[name], textarea[name]';
const fieldsOf = (form) => [...form.querySelectorAll(typedFields)];
const isBox = (field) => field.type === "checkbox" || field.type === "radio";
const keyField = (form) => form.querySelector('input[name="once"]');
const fromTemplate = (id) => document.getElementById(id).content.firstElementChild.cloneNode(true);

// A form that is in use is frozen, so that no refresh changes even the fields that the person left as they were.
// It is a draft once something in it has been changed.
const isDraft = (form) => form.hasAttribute("data-draft");

function markAsDraft(form) {
  form.toggleAttribute("data-draft", true);
  form.toggleAttribute("data-frozen", true);
}

function thawIfUnused(form) {
  form.toggleAttribute("data-frozen", form.matches("[data-draft], [data-chosen], [aria-busy]"));
}

function unfold(element) {
  for (let fold = element.closest("details"); fold; fold = fold.parentElement.closest("details")) fold.open = true;
}

// Drafts are also kept in the tab's storage, which outlasts a reload and a sign-in. Only their author gets them back.

const signedInAs = () => document.querySelector("main").dataset.user;
const author = signedInAs();

function storageKey() {
  const query = new URLSearchParams(location.search);
  return `drafts ${JSON.stringify(author)} ${location.pathname} ${query.get("id") ?? query.get("name") ?? ""}`;
}

function saveDrafts() {
  const drafts = formsOnPage().filter(isDraft).map((form) => ({
    html: form.outerHTML,
    values: fieldsOf(form).map((field) => (isBox(field) ? field.checked : field.value)),
  }));
  try {
    if (drafts.length > 0) sessionStorage.setItem(storageKey(), JSON.stringify(drafts));
    else sessionStorage.removeItem(storageKey());
  } catch {
    // The storage is full or turned off. The drafts are still on the page.
  }
}

function forgetDrafts() {
  for (const key of Object.keys(sessionStorage)) {
    if (key.startsWith("drafts ")) sessionStorage.removeItem(key);
  }
}

function savedDrafts() {
  try {
    return JSON.parse(sessionStorage.getItem(storageKey())) ?? [];
  } catch {
    return [];
  }
}

function restoreDrafts() {
  for (const { html, values } of savedDrafts()) {
    const form = document.adoptNode(new DOMParser().parseFromString(html, "text/html").forms[0]);
    fieldsOf(form).forEach((field, i) => (field[isBox(field) ? "checked" : "value"] = values[i]));
    form.removeAttribute("aria-busy");
    clearError(form);
    const twin = twinOf(form);
    if (twin && isDraft(twin)) continue; // the server has filled it in, with what was sent later
    place(form, []);
    unfold(form);
  }
}

// Where a draft goes when the page changes around it

function twinOf(form) {
  const key = formKey(form);
  return formsOnPage().find((other) => other !== form && formKey(other) === key);
}

// place puts a draft where its form now is. If the form has gone, the draft gets a card after the first of its
// former neighbours that is left.
function place(form, neighbours) {
  const card = form.closest("[data-kept]");
  if (form.isConnected && !card) return;
  const twin = twinOf(form);
  if (twin) {
    twin.replaceWith(form);
    card?.remove();
    unfold(form);
  } else if (!form.isConnected) {
    const fresh = fromTemplate("kept-draft");
    fresh.append(form);
    const neighbour = neighbours.find((element) => element.isConnected) ?? document.querySelector("main > .lead");
    if (neighbour) neighbour.after(fresh);
    else document.querySelector("main").prepend(fresh);
  }
}

// neighboursOf lists the block of the page that a form is in, and then the blocks before that one.
function neighboursOf(form) {
  const blocks = [];
  for (let block = form.closest("main > *, .columns > div > *"); block; block = block.previousElementSibling) blocks.push(block);
  return blocks;
}

let draftsBeforeRefresh = [];

document.addEventListener("refreshing", () => {
  draftsBeforeRefresh = formsOnPage().filter(isDraft).map((form) => ({ form, neighbours: neighboursOf(form) }));
});

document.addEventListener("refreshed", () => {
  if (signedInAs() !== author) return location.replace(location.href.split("#")[0]); // someone else has signed in, in another tab
  for (const { form, neighbours } of draftsBeforeRefresh) place(form, neighbours);
});

// release hands a form back to the refresh, empty and with a new key.
function release(form) {
  clearError(form);
  form.reset();
  for (const name of ["data-draft", "data-chosen", "data-frozen", "data-refilled"]) form.removeAttribute(name);
  keyField(form).value = crypto.getRandomValues(new Uint32Array(4)).join("-");
  form.closest("details.menu")?.removeAttribute("open");
  form.closest("[data-kept]")?.remove();
  saveDrafts();
}

// Errors

function clearError(form) {
  form.querySelector(".error")?.remove();
  for (const field of form.querySelectorAll("[aria-invalid]")) {
    for (const name of ["aria-invalid", "aria-describedby", "autofocus"]) field.removeAttribute(name);
  }
}

let errorsShown = 0;

// showError puts a message where the server would: after its field, or else before the button.
function showError(form, message) {
  message.id = `error-${++errorsShown}`;
  if (fieldsOf(form).length === 0) {
    showNotice(message); // a lone button has no room, and may be about to go
    return;
  }
  markAsDraft(form);
  unfold(form);
  const field = fieldsOf(form).find((field) => field.name === message.dataset.field);
  if (field) {
    (field.closest("fieldset") ?? field.closest("label") ?? field).after(message);
    field.setAttribute("aria-invalid", "true");
    field.setAttribute("aria-describedby", message.id);
    field.focus();
  } else {
    form.querySelector("button").before(message);
  }
  message.scrollIntoView({ block: "nearest" });
}

function showNotice(message) {
  const notice = fromTemplate("button-error");
  notice.prepend(message);
  document.body.append(notice);
}

// Sending

const contentOf = (form) => new URLSearchParams(new FormData(form)).toString();

// noteAsked lets a form through the next time, now that the person has been told what changed while they wrote.
function noteAsked(form) {
  form.querySelector('input[name="seen"]')?.setAttribute("value", "");
}

async function send(form, button) {
  const sent = contentOf(form);
  const answer = await fetch(button?.getAttribute("formaction") ?? form.getAttribute("action"), {
    method: "POST",
    headers: { Accept: "text/html" },
    body: new URLSearchParams(new FormData(form, button)),
    signal: AbortSignal.timeout(30000),
  });
  const answeredAt = performance.now();
  const text = await answer.text();
  if (answer.status === 401) return showError(form, fromTemplate("signed-out-error"));
  if (!answer.ok && !answer.redirected) {
    const page = new DOMParser().parseFromString(text, "text/html");
    const error = page.getElementById("form-error");
    if (error && answer.status === 409) noteAsked(form);
    return showError(form, error ?? fromTemplate("unanswered-error"));
  }
  if (contentOf(form) === sent) release(form); // or else the person has typed on
  if (isThisPage(answer.url) && answer.ok) show(text, answeredAt);
  else if (answer.redirected) location.assign(answer.url);
  else show(text, answeredAt);
}

function isThisPage(address) {
  const withSortedQuery = (url) => {
    url.searchParams.sort();
    return `${url.pathname}?${url.searchParams}`;
  };
  const own = [location.href, `./${document.body.dataset.self}`].map((known) => withSortedQuery(new URL(known, location.href)));
  return own.includes(withSortedQuery(new URL(address)));
}

// The second tap of a double tap may come after the answer, and hit the button that has taken the place of the first.
document.addEventListener("click", (event) => {
  if (event.detail > 1 && event.target.closest("button")?.form?.matches(managed)) event.preventDefault();
});

document.addEventListener("submit", async (event) => {
  const form = event.target;
  if (form.getAttribute("action") === "sign-out") forgetDrafts();
  if (!form.matches(managed)) return;
  event.preventDefault();
  if (form.hasAttribute("aria-busy")) return;
  form.setAttribute("aria-busy", "true");
  form.toggleAttribute("data-frozen", true);
  clearError(form);
  document.querySelector(".toast")?.remove();
  try {
    await send(form, event.submitter);
  } catch {
    showError(form, fromTemplate("unanswered-error"));
  }
  form.removeAttribute("aria-busy");
  thawIfUnused(form);
});

// What the person does

function onField(type, act) {
  document.addEventListener(type, ({ target }) => {
    const form = target.matches?.(typedFields) && target.closest(managed);
    if (form) act(form, target);
  });
}

onField("focusin", (form) => form.toggleAttribute("data-frozen", true));
onField("focusout", (form, field) => {
  // To pick the option that a list has already is a choice too, though it raises no event.
  if (field.matches("select")) form.toggleAttribute("data-chosen", true);
  thawIfUnused(form);
});
onField("input", (form, field) => {
  if (field.hasAttribute("aria-invalid")) clearError(form);
  markAsDraft(form);
  saveDrafts();
});

document.addEventListener("click", ({ target }) => {
  if (target.matches("[data-discard]")) release(target.closest("[data-kept]").querySelector("form"));
  if (target.matches("[data-dismiss]")) target.closest(".toast").remove();
  if (target.matches("[data-reload]")) location.reload();
});

// A page that the server has filled in is the answer to a form. Its own address is the one to refresh.
const refilled = document.querySelector("form[data-refilled]");
if (refilled) {
  history.replaceState(null, "", `./${document.body.dataset.self}`);
  if (fieldsOf(refilled).length > 0) markAsDraft(refilled);
}
restoreDrafts();
