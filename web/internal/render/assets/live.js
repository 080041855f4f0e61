// Pages work without this. It shows times in the reader's zone and keeps the page fresh without a reload.
"use strict";

const formats = {
  minute: { day: "numeric", month: "short", year: "numeric", hour: "numeric", minute: "2-digit", timeZoneName: "short" },
  second: { day: "numeric", month: "short", hour: "numeric", minute: "2-digit", second: "2-digit" },
  clock: { hour: "numeric", minute: "2-digit" },
  day: { day: "numeric", month: "short" },
};

function localise(root) {
  for (const time of root.querySelectorAll("time[data-style]")) {
    time.textContent = new Date(time.dateTime).toLocaleString(undefined, formats[time.dataset.style]);
  }
}

// patch changes only what differs, so that focus, selection, open menus and half-typed forms survive.
function patch(old, fresh) {
  if (old.isEqualNode(fresh)) return;
  if (old.nodeType !== Node.ELEMENT_NODE) {
    old.nodeValue = fresh.nodeValue;
    return;
  }
  for (const { name } of [...old.attributes]) {
    if (name !== "open" && !fresh.hasAttribute(name)) old.removeAttribute(name);
  }
  for (const { name, value } of fresh.attributes) {
    if (old.getAttribute(name) !== value) old.setAttribute(name, value);
  }
  const key = (node) => `${node.nodeName} ${node.getAttribute?.("id") ?? node.getAttribute?.("action") ?? ""}`;
  let next = old.firstChild;
  for (const child of [...fresh.childNodes]) {
    let match = next;
    while (match && key(match) !== key(child)) match = child.nodeType === Node.ELEMENT_NODE ? match.nextSibling : null;
    if (!match) {
      old.insertBefore(child, next);
      continue;
    }
    // What stands before the match has gone or moved down. Moving the match instead would drop its focus.
    while (next !== match) next = remove(next);
    next = match.nextSibling;
    patch(match, child);
  }
  while (next) next = remove(next);
}

function remove(node) {
  const next = node.nextSibling;
  node.remove();
  return next;
}

let shown = "";
let failures = 0;

async function refresh() {
  try {
    const answer = await fetch(location.href, { cache: "no-cache", headers: { Accept: "text/html" }, signal: AbortSignal.timeout(10000) });
    if (!answer.ok) throw new Error(`status ${answer.status}`);
    const text = await answer.text();
    if (text !== shown) {
      const fresh = new DOMParser().parseFromString(text, "text/html");
      localise(fresh);
      patch(document.querySelector("main"), fresh.querySelector("main"));
      document.title = fresh.title;
      shown = text;
    }
    failures = 0;
  } catch {
    failures++;
  }
  document.getElementById("offline").hidden = failures < 2;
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
