// Pages work without this. It shows times in the reader's zone and keeps the page fresh without a reload.
//
// Other scripts hear "refreshing" on the document before the page changes, and "refreshed" after it. A refresh leaves the
// inside of an element alone while it has data-frozen, and does not remove one that has data-kept.
"use strict";

const formats = {
  minute: { day: "numeric", month: "short", year: "numeric", hour: "numeric", minute: "2-digit", timeZoneName: "short" },
  second: { day: "numeric", month: "short", hour: "numeric", minute: "2-digit", second: "2-digit" },
  clock: { hour: "numeric", minute: "2-digit" },
  day: { day: "numeric", month: "short" },
};

function localise(root) {
  for (const time of root.querySelectorAll("time[data-style]:not(.page-zone time)")) {
    time.textContent = new Date(time.dateTime).toLocaleString(undefined, formats[time.dataset.style]);
  }
}

// formKey tells a form from the others on its page: by where it is sent, and by what it acts on.
function formKey(form) {
  const subjects = form.querySelectorAll('input[type="hidden"]:not([name="once"], [name="back"], [name="seen"])');
  return JSON.stringify([form.getAttribute("action"), ...[...subjects].map((field) => field.value)]);
}

// keyOf is the same for a node and for the node that it may be patched into.
function keyOf(node) {
  if (node.nodeName === "FORM") return formKey(node);
  if (node.nodeName === "DETAILS" && !node.id) return `DETAILS ${node.firstElementChild?.textContent.replace(/\d+/g, "")}`;
  return `${node.nodeName} ${node.id ?? ""}`;
}

// patch changes only what differs, so that focus, selection and scrolling survive.
function patch(old, fresh) {
  if (old.isEqualNode(fresh)) return;
  if (old.nodeType !== Node.ELEMENT_NODE) {
    patchText(old, fresh.data);
  } else if (!old.hasAttribute("data-frozen")) {
    patchAttributes(old, fresh);
    patchChildren(old, fresh);
  }
}

// patchText replaces only the middle that differs, because a selection in replaced text is lost.
function patchText(node, fresh) {
  const old = node.data;
  const shorter = Math.min(old.length, fresh.length);
  let start = 0;
  while (start < shorter && old[start] === fresh[start]) start++;
  let end = 0;
  while (start + end < shorter && old.at(-1 - end) === fresh.at(-1 - end)) end++;
  node.replaceData(start, old.length - start - end, fresh.slice(start, fresh.length - end));
}

function patchAttributes(old, fresh) {
  // Once a fold is on the page, the reader alone opens and closes it.
  const isTheReaders = (name) => name === "open";
  // So a form keeps the key with which it may have been sent.
  if (old.matches('input[name="once"]')) return;
  for (const { name } of [...old.attributes]) {
    if (!isTheReaders(name) && !fresh.hasAttribute(name)) old.removeAttribute(name);
  }
  for (const { name, value } of fresh.attributes) {
    if (!isTheReaders(name) && old.getAttribute(name) !== value) old.setAttribute(name, value);
  }
}

function patchChildren(old, fresh) {
  const isKept = (node) => node.hasAttribute?.("data-kept");
  const unmatched = new Map();
  for (const node of old.childNodes) {
    if (isKept(node)) continue;
    const key = keyOf(node);
    if (!unmatched.has(key)) unmatched.set(key, []);
    unmatched.get(key).push(node);
  }
  const pairs = [...fresh.childNodes].map((node) => ({ node, match: unmatched.get(keyOf(node))?.shift() }));
  for (const node of [...unmatched.values()].flat()) node.remove();

  let next = old.firstChild;
  for (const { node, match } of pairs) {
    while (next && isKept(next)) next = next.nextSibling;
    if (match && match === next) next = next.nextSibling;
    else old.insertBefore(match ?? node, next);
    if (match) patch(match, node);
  }
}

// holdPlace notes the focus and the selection, which moving a node drops. It returns a function that puts them back.
function holdPlace() {
  const focused = document.activeElement;
  const { top, bottom } = focused.getBoundingClientRect();
  const isTyping = focused.matches("input, select, textarea") && bottom > 0 && top < innerHeight;
  const { scrollTop } = focused;
  const { anchorNode, anchorOffset, focusNode, focusOffset, isCollapsed } = getSelection();
  return () => {
    if (focused.isConnected && focused !== document.activeElement) {
      focused.focus({ preventScroll: true });
      focused.scrollTop = scrollTop;
    }
    if (isTyping && focused.isConnected) scrollBy({ top: focused.getBoundingClientRect().top - top, behavior: "instant" });
    const isThere = (node, offset) => node?.isConnected && offset <= (node.length ?? node.childNodes.length);
    const wasDropped = !isCollapsed && !isTyping && getSelection().isCollapsed;
    if (wasDropped && isThere(anchorNode, anchorOffset) && isThere(focusNode, focusOffset)) {
      getSelection().setBaseAndExtent(anchorNode, anchorOffset, focusNode, focusOffset);
    }
  };
}

let shown = "";
// Pages that were asked for before the one on show are out of date.
let shownAskedAt = 0;

// show brings the page up to date with the text of a newer one.
function show(text, askedAt) {
  if (text === shown || askedAt < shownAskedAt) return;
  const fresh = new DOMParser().parseFromString(text, "text/html");
  const main = fresh.querySelector("main");
  if (!main) throw new Error("the answer is not a page");
  localise(fresh);
  const restorePlace = holdPlace();
  document.dispatchEvent(new Event("refreshing"));
  patch(document.querySelector("main"), main);
  document.dispatchEvent(new Event("refreshed"));
  restorePlace();
  document.title = fresh.title;
  shown = text;
  shownAskedAt = askedAt;
}

let failures = 0;

async function refresh() {
  const askedAt = performance.now();
  let isSignedOut = false;
  try {
    const request = { cache: "no-cache", headers: { Accept: "text/html" }, redirect: "manual", signal: AbortSignal.timeout(10000) };
    const address = location.href;
    const answer = await fetch(address, request);
    isSignedOut = answer.status === 401 || answer.type === "opaqueredirect";
    const isWithdrawn = answer.status === 410; // the answer says so, in place of what is on show
    if (!answer.ok && !isWithdrawn) throw new Error(`status ${answer.status}`);
    const text = await answer.text();
    if (address === location.href) show(text, askedAt);
    failures = 0;
  } catch {
    failures++;
  }
  const signedOut = document.getElementById("signed-out");
  if (signedOut) signedOut.hidden = !isSignedOut;
  document.getElementById("offline").hidden = failures < 2 || (isSignedOut && signedOut !== null);
}

// Jitter and backoff keep a crowd of open pages from arriving together.
async function keepFresh(seconds) {
  for (;;) {
    const pause = seconds * 1000 * 2 ** Math.min(failures, 3) * (0.75 + Math.random() / 2);
    await new Promise((done) => setTimeout(done, pause));
    if (!document.hidden) await refresh();
  }
}

localise(document);
if (document.body.dataset.live) keepFresh(Number(document.body.dataset.live));
