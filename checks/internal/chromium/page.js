// Finds elements, and says whether a person could use them. The Go side calls what is in `probe`, at the end.
(() => {
  const tidy = (text) => (text ?? "").replace(/\s+/g, " ").trim();
  const parentOf = (node) => node.assignedSlot ?? node.parentElement ?? node.getRootNode().host;
  // The fields of a form hide its properties of the same name, so what a field could be called is read with care.
  const ownLabels = (element) => (element.localName === "form" ? [] : [...(element.labels ?? [])]);
  const unseenTags = new Set(["script", "style", "noscript", "template", "head"]);

  // Every element of the document and of its open shadow roots.
  function everyElement(root = document, all = []) {
    for (const element of root.querySelectorAll("*")) {
      all.push(element);
      if (element.shadowRoot) everyElement(element.shadowRoot, all);
    }
    return all;
  }

  function childrenOf(element) {
    const assigned = element.localName === "slot" ? element.assignedNodes() : [];
    return assigned.length > 0 ? assigned : (element.shadowRoot ?? element).childNodes;
  }

  function isVisible(element) {
    if (getComputedStyle(element).display === "contents") return isVisible(parentOf(element));
    const box = element.getBoundingClientRect();
    return box.width > 0 && box.height > 0 && element.checkVisibility({ visibilityProperty: true });
  }

  const isButtonInput = (element) => element.localName === "input" && ["button", "submit", "reset"].includes(element.type);

  // The text in a node. Of a node that is shown, the parts that are not shown are left out.
  function textOf(node, { isName = false, known = new Map() } = {}) {
    const read = (node, isInShown) => {
      if (node.nodeType === Node.TEXT_NODE) return node.data;
      if (node.nodeType !== Node.ELEMENT_NODE || unseenTags.has(node.localName)) return "";
      const style = getComputedStyle(node);
      const isShown = style.display === "contents" ? isInShown : node.checkVisibility({ visibilityProperty: true });
      if (isInShown && !isShown) return "";
      if (isName && node.ariaHidden === "true") return "";
      const spoken = isName && (node.ariaLabel || node.getAttribute("alt"));
      if (spoken) return ` ${spoken} `;
      if (isButtonInput(node)) return ` ${node.value} `;
      if (node.localName === "textarea" || (isName && node.localName === "select")) return "";
      if (!known.has(node)) known.set(node, [...childrenOf(node)].map((child) => read(child, isShown)).join(""));
      const isInline = ["inline", "contents"].includes(style.display) && node.localName !== "br";
      return isInline ? known.get(node) : ` ${known.get(node)} `;
    };
    return tidy(read(node, false));
  }

  const rolesOfTags = {
    article: "article", aside: "complementary", button: "button", dialog: "dialog", fieldset: "group", footer: "contentinfo",
    form: "form", h1: "heading", h2: "heading", h3: "heading", h4: "heading", h5: "heading", h6: "heading", header: "banner",
    img: "img", li: "listitem", main: "main", nav: "navigation", ol: "list", option: "option", output: "status", p: "paragraph",
    progress: "progressbar", section: "region", summary: "button", table: "table", td: "cell", textarea: "textbox",
    th: "columnheader", tr: "row", ul: "list",
  };
  const rolesOfInputs = {
    button: "button", checkbox: "checkbox", file: "button", hidden: "", image: "button", number: "spinbutton", radio: "radio",
    range: "slider", reset: "button", search: "searchbox", submit: "button",
  };

  function roleOf(element) {
    const given = tidy(element.getAttribute("role")).split(" ")[0];
    if (given) return given;
    if (element.localName === "input") return element.list ? "combobox" : (rolesOfInputs[element.type] ?? "textbox");
    if (element.localName === "select") return element.multiple || element.size > 1 ? "listbox" : "combobox";
    if (element.localName === "a") return element.hasAttribute("href") ? "link" : "";
    return rolesOfTags[element.localName] ?? "";
  }

  function labelsOf(element) {
    const ids = tidy(element.getAttribute("aria-labelledby")).split(" ");
    const namers = ids.map((id) => id && element.getRootNode().getElementById(id)).filter(Boolean);
    const asName = (namer) => textOf(namer, { isName: true });
    const labels = [namers.map(asName).join(" "), tidy(element.ariaLabel), ...ownLabels(element).map(asName)];
    return [...labels, tidy(element.getAttribute("placeholder"))].filter(Boolean);
  }

  const nameOf = (element) => labelsOf(element)[0] || textOf(element, { isName: true }) || tidy(element.getAttribute("title"));

  // Each element that could be meant, with the texts that it goes by. A locator without a text has none to compare.
  function candidates({ css, role, name, label, text, testID }) {
    const all = everyElement();
    const unnamed = (element) => ({ element, texts: [""] });
    if (css) return all.filter((element) => element.matches(css)).map(unnamed);
    if (testID) return all.filter((element) => element.dataset?.testid === testID).map(unnamed);
    if (label) return all.map((element) => ({ element, texts: labelsOf(element) }));
    if (role) return all.filter((element) => roleOf(element) === role).map((element) => ({ element, texts: [name && nameOf(element)] }));
    const known = new Map();
    const wanted = tidy(text).toLowerCase();
    const holders = all
      .filter((element) => !element.closest("head"))
      .map((element) => ({ element, texts: [textOf(element, { known })] }))
      .filter(({ texts }) => texts[0].toLowerCase().includes(wanted));
    // Only the innermost are meant. A hidden one must not stand in for a visible one around it.
    const outer = new Set();
    for (const { element } of holders.filter(({ element }) => isVisible(element))) {
      for (let at = parentOf(element); at && !outer.has(at); at = parentOf(at)) outer.add(at);
    }
    return holders.filter(({ element }) => !outer.has(element));
  }

  // A styled checkbox is often hidden, and its label is what a person clicks.
  function handleOf(element) {
    const isTickable = ["checkbox", "radio"].includes(element.type);
    const isTiny = element.getBoundingClientRect().width <= 1;
    return (isTickable && (isTiny || !isVisible(element)) && ownLabels(element).find(isVisible)) || element;
  }

  function find(target) {
    const wanted = tidy(target.name || target.label || target.text).toLowerCase();
    const found = { exact: [], partial: [], hidden: [] };
    for (const { element, texts } of candidates(target)) {
      const lowered = texts.map((text) => text.toLowerCase());
      if (!lowered.some((text) => text.includes(wanted))) continue;
      if (!isVisible(handleOf(element))) found.hidden.push(element);
      else found[lowered.includes(wanted) ? "exact" : "partial"].push(element);
    }
    return found;
  }

  // A long name is left out and not cut, since half of a secret could no longer be hidden.
  function describe(element) {
    const name = nameOf(element);
    const id = element.getAttribute("id");
    const kind = roleOf(element) || element.localName + (id ? `#${id}` : "");
    return name && name.length <= 60 ? `${kind} "${name}"` : kind;
  }

  // A person sees such a label beside its field, and would not believe that there is none.
  function hasLooseLabel(text) {
    const isLoose = (element) => element.localName === "label" && !element.control && isVisible(element);
    return everyElement().some((element) => isLoose(element) && textOf(element).toLowerCase().includes(tidy(text).toLowerCase()));
  }

  function isDisabled(element) {
    for (let at = element; at; at = parentOf(at)) {
      if (at.ariaDisabled === "true" || (at.localName !== "fieldset" && at.matches(":disabled"))) return true;
    }
    return false;
  }

  // A frame that is out of sight may get no paint, so there is a timer too.
  const nextPaint = () => new Promise((resolve) => (requestAnimationFrame(resolve), setTimeout(resolve, 250)));

  async function isStable(element) {
    const place = () => JSON.stringify(element.getBoundingClientRect());
    await nextPaint();
    const before = place();
    await nextPaint();
    // An animation that has been asked for can take a few paints to begin.
    const isAboutToMove = document.getAnimations().some(({ pending, effect }) => pending && effect?.target?.contains(element));
    return element.isConnected && place() === before && !isAboutToMove;
  }

  function whyCovered(element) {
    const box = [...element.getClientRects()].find((box) => box.width > 0 && box.height > 0);
    if (!box) return "it is there, but hidden";
    const [x, y] = [box.left + box.width / 2, box.top + box.height / 2];
    let top = document.elementFromPoint(x, y);
    if (!top) return "it is outside the screen";
    for (let inner; (inner = top.shadowRoot?.elementFromPoint(x, y)) && inner !== top; ) top = inner;
    const control = element.closest("button, a, label") ?? element;
    for (let at = top; at; at = parentOf(at)) {
      if (at === element || at === control || at.control === element) return "";
    }
    // Text that is slotted into an element counts as its host's.
    const isOwnText = top === element.getRootNode().host && element.querySelector("slot");
    return isOwnText ? "" : `it is covered by ${describe(top)}`;
  }

  function announce(element) {
    element.dispatchEvent(new Event("input", { bubbles: true, composed: true }));
    element.dispatchEvent(new Event("change", { bubbles: true }));
    return { isDone: true };
  }

  function prepareToFill(element, value) {
    const isField = element.matches("input, textarea") && !["button", "checkbox", "radio"].includes(roleOf(element));
    if (!isField && !element.isContentEditable) return { why: `it is ${describe(element)}, which takes no text` };
    if (element.readOnly) return { why: "it is read-only" };
    element.focus();
    if (["color", "date", "datetime-local", "month", "range", "time", "week"].includes(element.type)) {
      element.value = value;
      return element.value === value ? announce(element) : { why: `a field of type ${element.type} does not take this value` };
    }
    if (element.getRootNode().activeElement !== element) return { why: "it does not take the focus" };
    if (isField) element.select();
    else getSelection().selectAllChildren(element);
    return {};
  }

  function select(element, value) {
    if (element.localName !== "select") return { why: `it is ${describe(element)}, and no <select>; click it, and then the option` };
    const options = [...element.options].filter((option) => !option.matches(":disabled"));
    const option = options.find((option) => tidy(option.label) === tidy(value)) ?? options.find((option) => option.value === value);
    if (!option) return { why: `it has no such option, but ${options.slice(0, 8).map(describe).join(", ") || "none at all"}` };
    element.selectedIndex = option.index;
    return announce(element);
  }

  const isChecked = (element) => element.checked ?? element.ariaChecked === "true";

  let largestPaint = 0;
  let shifts = { worst: 0, sum: 0, first: -Infinity, last: -Infinity };

  // CLS is the worst burst of shifts. A burst ends after a pause of 1 s, and lasts 5 s at most.
  function noteShift({ startTime, value, hadRecentInput }) {
    if (hadRecentInput) return;
    if (startTime - shifts.last > 1000 || startTime - shifts.first > 5000) shifts = { ...shifts, sum: 0, first: startTime };
    shifts.sum += value;
    shifts.last = startTime;
    shifts.worst = Math.max(shifts.worst, shifts.sum);
  }

  function observe(type, note) {
    const observer = new PerformanceObserver((list) => list.getEntries().forEach(note));
    observer.observe({ type, buffered: true });
    return () => observer.takeRecords().forEach(note);
  }

  const flushes = [observe("largest-contentful-paint", (paint) => (largestPaint = paint.startTime)), observe("layout-shift", noteShift)];

  let tickBox;

  globalThis.probe = {
    // The element that the mouse is to go to.
    target: null,

    count({ target }) {
      if (target.css && !CSS.supports(`selector(:is(${target.css}))`)) return { isBadSelector: true };
      const { exact, partial, hidden } = find(target);
      return { exact: exact.length, partial: partial.length, hidden: hidden.length };
    },

    async prepare({ verb, target, value }) {
      const { exact, partial } = find(target);
      const found = exact[0] ?? partial[0];
      if (!found) return { why: "it came and went" };
      const element = verb === "click" || verb === "hover" ? found : (found.closest("label")?.control ?? found);
      if (verb !== "hover" && isDisabled(element)) return { why: "it is disabled" };
      if (verb === "check") {
        if (!/checkbox|radio|switch/.test(roleOf(element))) return { why: `it is ${describe(element)}, which cannot be checked` };
        if (isChecked(element)) return { isDone: true };
        tickBox = element;
      }
      const handle = handleOf(element);
      handle.scrollIntoView({ block: "center", inline: "center", behavior: "instant" });
      if (!(await isStable(handle))) return { why: "it keeps moving" };
      // A recording does not always say whether a field is a <select>, so fill takes one too.
      if (verb === "select" || (verb === "fill" && element.localName === "select")) return select(element, value);
      if (verb === "fill") return prepareToFill(element, value);
      this.target = handle;
      return { why: whyCovered(handle) };
    },

    whyUnchecked: () => (!tickBox.isConnected || isChecked(tickBox) ? "" : "a click did not check it"),

    // What the page has in the place of an element that it lacks.
    survey({ target }) {
      const isAlike = (element) => {
        if (target.role) return roleOf(element) === target.role;
        if (target.label) return labelsOf(element).length > 0 && element.matches("input, select, textarea");
        return target.testID && element.dataset?.testid;
      };
      const show = (element) => (target.testID ? `test_id "${element.dataset.testid}"` : describe(element));
      const others = everyElement().filter(isAlike).filter(isVisible).slice(0, 50).map(show);
      if (target.label && hasLooseLabel(target.label)) others.unshift("such a label that is tied to no field");
      return { others: [...new Set(others)], text: document.body ? textOf(document.body).slice(0, 4000) : "" };
    },

    scrolled: () => ({ x: scrollX, y: scrollY }),

    idle: () => new Promise((resolve) => setTimeout(resolve, 0, true)),

    async inspect(mostHTML) {
      // A paint is reported a little after it was made. A page without content never has one.
      const hasContent = () => document.body?.innerText.trim() || document.images.length > 0;
      for (let tries = 0; tries < 2 || (tries < 10 && largestPaint === 0 && hasContent()); tries++) await nextPaint();
      flushes.forEach((flush) => flush());
      const html = document.documentElement?.outerHTML ?? "";
      const isTooLarge = html.length > mostHTML;
      const nanoseconds = Math.round(largestPaint) * 1e6;
      return { url: location.href, title: document.title, html: isTooLarge ? "" : html, isTooLarge, lcp: nanoseconds, cls: shifts.worst };
    },
  };
})();
