// The service page works without this. It adds a readout to the chart, and narrows the page to a range that is dragged over.
//
// What is chosen is kept as times, not as places. So a refresh, which moves the chart along, leaves it on the same buckets.
"use strict";

(() => {
  const plots = document.getElementById("plots");
  if (!plots) return;

  // The server draws the chart, so it needs the reader's zone for round ticks and whole days.
  const zone = Intl.DateTimeFormat().resolvedOptions().timeZone;
  document.cookie = `probe_zone=${zone}; max-age=31536000; samesite=lax`;

  // Without this, the refresh would list the runs of whichever journey is worst at that moment.
  const runsOf = document.getElementById("runs")?.dataset.journey;
  if (runsOf) {
    const address = new URL(location.href);
    address.searchParams.set("runs", runsOf);
    history.replaceState(history.state, "", address);
  }

  function element(name, properties = {}, ...children) {
    const made = Object.assign(document.createElement(name), properties);
    made.append(...children);
    return made;
  }

  const band = element("div", { className: "chosen", hidden: true });
  const words = element("div", { role: "status" });
  const link = element("a", { hidden: true, tabIndex: -1 }, "Narrow to this range");
  const readout = element("div", { className: "readout", hidden: true }, words, link);
  for (const added of [band, readout]) {
    added.dataset.kept = "";
    plots.append(added);
  }

  let chart = JSON.parse(plots.dataset.readouts);
  // cursor is the time of the readout, or null. With anchor, it spans what is chosen.
  let cursor = null;
  let anchor = null;
  // press is where a pointer went down, until it is lifted. offersLink is for a finger or keys, which cannot just let go.
  let press = null;
  let offersLink = false;

  const drawings = () => [...plots.querySelectorAll(".plot")].map((plot) => plot.getBoundingClientRect());
  const bucketAt = (time) => chart.buckets.find((bucket) => time < bucket.to) ?? chart.buckets.at(-1);

  function timeAt(clientX) {
    const [{ left, width }] = drawings();
    return chart.from + Math.min(1, Math.max(0, (clientX - left) / width)) * (chart.to - chart.from - 1);
  }

  function chosen() {
    const ends = [bucketAt(anchor ?? cursor), bucketAt(cursor)];
    return { from: Math.min(...ends.map((bucket) => bucket.from)), to: Math.max(...ends.map((bucket) => bucket.to)) };
  }

  function addressOf({ from, to }) {
    const address = new URL(location.href);
    for (const name of ["range", "zone", "cursor"]) address.searchParams.delete(name);
    address.searchParams.set("from", new Date(from).toISOString().replace(".000", ""));
    address.searchParams.set("until", new Date(to).toISOString().replace(".000", ""));
    address.hash = "";
    return address.href;
  }

  function draw() {
    band.hidden = readout.hidden = cursor === null || chart.buckets.length === 0;
    if (band.hidden) return;
    const { when, rows } = bucketAt(cursor);
    const list = element("dl", {}, ...rows.flatMap(([label, value]) => [element("dt", {}, label), element("dd", {}, value)]));
    // A screen reader would read the same words again.
    if (words.textContent !== when + list.textContent) words.replaceChildren(element("strong", {}, when), list);
    link.hidden = !offersLink;
    link.href = addressOf(chosen());
    place(chosen());
  }

  function place({ from, to }) {
    const gap = 12;
    const frame = plots.getBoundingClientRect();
    const all = drawings();
    const x = (time) => all[0].left - frame.left + Math.min(1, Math.max(0, (time - chart.from) / (chart.to - chart.from))) * all[0].width;
    const top = all[0].top - frame.top;
    Object.assign(band.style, { left: `${x(from)}px`, width: `${x(to) - x(from)}px`, top: `${top}px`, height: `${all.at(-1).bottom - all[0].top}px` });

    // The readout stands beside its bucket or, where there is no room for that, below the first drawing. It stays in sight.
    const bucket = bucketAt(cursor);
    const room = frame.width - readout.offsetWidth;
    const beside = [x(bucket.to) + gap, x(bucket.from) - gap - readout.offsetWidth].find((left) => left >= 0 && left <= room);
    const wanted = beside === undefined ? all[0].bottom - frame.top + gap : top;
    readout.style.left = `${beside ?? Math.max(0, Math.min(room, x(cursor) - readout.offsetWidth / 2))}px`;
    readout.style.top = `${Math.max(wanted, gap - frame.top)}px`;
  }

  function clear() {
    cursor = anchor = press = null;
    draw();
  }

  const isOnDrawing = (event) => event.clientX >= drawings()[0].left && !readout.contains(event.target);
  const hasDragged = (event) => Math.abs(event.clientX - press.x) > 5;

  plots.addEventListener("pointerdown", (event) => {
    if (event.button !== 0 || !event.isPrimary || !isOnDrawing(event)) return;
    plots.setPointerCapture(event.pointerId);
    press = { x: event.clientX };
    cursor = anchor = timeAt(event.clientX);
    offersLink = false;
    draw();
  });

  plots.addEventListener("pointermove", (event) => {
    if (!event.isPrimary || readout.contains(event.target)) return;
    if (!press) {
      anchor = null;
      offersLink = false;
    }
    cursor = press || isOnDrawing(event) ? timeAt(event.clientX) : null;
    draw();
  });

  plots.addEventListener("pointerup", (event) => {
    if (!press) return;
    // A finger also slides to read, so it is asked first.
    offersLink = event.pointerType !== "mouse";
    if (!offersLink && hasDragged(event) && chart.buckets.length > 0) location.assign(addressOf(chosen()));
    press = null;
    // The tap's own click must not land on a link that has only just appeared under the finger.
    setTimeout(draw, 50);
  });

  plots.addEventListener("pointercancel", clear);
  plots.addEventListener("pointerleave", (event) => event.pointerType === "mouse" && !press && clear());
  document.addEventListener("pointerdown", (event) => plots.contains(event.target) || clear());
  plots.addEventListener("focusout", (event) => press || plots.contains(event.relatedTarget) || clear());

  plots.addEventListener("keydown", (event) => {
    if (event.altKey || event.ctrlKey || event.metaKey || chart.buckets.length === 0) return;
    if (event.key === "Escape") clear();
    if (event.key === "Enter" && cursor !== null) location.assign(addressOf(chosen()));
    const last = chart.buckets.length - 1;
    const at = cursor === null ? last + 1 : chart.buckets.indexOf(bucketAt(cursor));
    const next = { ArrowLeft: at - 1, ArrowRight: at + 1, Home: 0, End: last }[event.key];
    if (next === undefined) return;
    event.preventDefault();
    anchor = event.shiftKey ? (anchor ?? cursor) : null;
    cursor = chart.buckets[Math.min(last, Math.max(0, next))].from;
    offersLink = true;
    draw();
  });

  document.addEventListener("refreshed", () => {
    chart = JSON.parse(plots.dataset.readouts);
    draw();
  });
  addEventListener("resize", draw);

  // A form that is open keeps the range that it was opened with.
  const fold = document.getElementById("range-form");
  const freeze = () => fold.toggleAttribute("data-frozen", fold.open);
  fold.addEventListener("toggle", freeze);
  freeze();

  if (plots.dataset.zone !== zone && document.body.dataset.live) refresh();
})();
