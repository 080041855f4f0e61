// A link with data-copy puts what it leads to on the clipboard. Where the browser allows no copying, it stays a link.
"use strict";

document.addEventListener("click", async (event) => {
  const link = event.target.closest("a[data-copy]");
  if (!link || !navigator.clipboard) return;
  event.preventDefault();
  const text = fetch(link.href, { signal: AbortSignal.timeout(10000) }).then(async (answer) => {
    if (!answer.ok) throw new Error(`status ${answer.status}`);
    return new Blob([await answer.text()], { type: "text/plain" });
  });
  try {
    // Safari copies only during the click, so it is handed a promise.
    await navigator.clipboard.write([new ClipboardItem({ "text/plain": text })]);
  } catch {
    location.assign(link.href);
    return;
  }
  document.querySelector(".toast")?.remove();
  const notice = document.getElementById("copied").content.firstElementChild.cloneNode(true);
  document.body.append(notice);
  setTimeout(() => notice.remove(), 3000);
});
