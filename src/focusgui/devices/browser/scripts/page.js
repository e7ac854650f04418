// Runs in every frame, in recordings and in runs alike, so that both show the same page.
() => {
  if (window[Symbol.for("focusgui")]) return;
  const closed = new WeakMap();
  const seen = new WeakSet();
  const listeners = [];
  const observers = [];
  const shadowOf = (element) => element.shadowRoot ?? closed.get(element);
  const page = {
    parentOf: (node) => node.assignedSlot ?? node.parentElement ?? node.parentNode?.host,
    lineOf: (node) => (node ? [node, ...page.lineOf(page.parentOf(node))] : []),
    holds: (outer, node) => page.lineOf(node).includes(outer),
    boxOf(element) {
      const { left, top, right, bottom } = element.getBoundingClientRect();
      return [left, top, right, bottom];
    },
    touching: (a, b, gap) => a[0] < b[2] + gap && b[0] < a[2] + gap && a[1] < b[3] + gap && b[1] < a[3] + gap,
    *within(root) {
      for (const element of [root, ...(root.querySelectorAll?.("*") ?? [])]) {
        if (element.nodeType === Node.ELEMENT_NODE) yield element;
        if (shadowOf(element)) yield* page.within(shadowOf(element));
      }
    },
    // Events and focus name only the host of a closed shadow root.
    deepest(element, next) {
      const inner = element && shadowOf(element) && next(shadowOf(element));
      return inner && inner !== element ? page.deepest(inner, next) : element;
    },
    active: () => page.deepest(document.activeElement, (root) => root.activeElement),
    at: (x, y) => page.deepest(document.elementFromPoint(x, y), (root) => root.elementFromPoint(x, y)),
    on(names, use) {
      const guarded = (event) => {
        try {
          use(event);
        } catch (error) {
          page.report?.("lost", { text: `a ${event.type} event that could not be read` });
          throw error;
        }
      };
      for (const name of names.split(" ")) listeners.push([name, guarded, { capture: true, passive: true }]);
      listen();
    },
    onChange: (use) => observers.push(use),
  };
  Object.defineProperty(window, Symbol.for("focusgui"), { value: page });
  const listen = () => listeners.forEach((listener) => addEventListener(...listener));

  // A native list is drawn outside the page, where nothing sees it. A blinking caret would make screens differ.
  const sheet = new CSSStyleSheet();
  sheet.replaceSync(`
    select:not([multiple], [size]:not([size="1"])), ::picker(select) { appearance: base-select !important }
    :focus { caret-animation: manual !important }`);
  const observer = new MutationObserver((changes) => {
    for (const { target, addedNodes } of changes) {
      if (target === document) listen(); // document.open() drops every listener
      adopt(target.getRootNode());
      for (const node of addedNodes) adoptAll(node);
    }
    for (const use of observers) use(changes);
  });
  function adopt(root) {
    if (root?.adoptedStyleSheets?.includes(sheet) !== false || (root.ownerDocument ?? root) !== document) return;
    root.adoptedStyleSheets.push(sheet);
    if (seen.has(root)) return;
    seen.add(root);
    observer.observe(root, { subtree: true, childList: true, attributes: true, characterData: true });
  }
  const adoptAll = (node) => [...page.within(node)].forEach((element) => adopt(shadowOf(element)));
  const { attachShadow } = Element.prototype;
  Element.prototype.attachShadow = function (options) {
    const root = attachShadow.call(this, options);
    closed.set(this, root);
    adopt(root);
    return root;
  };
  adopt(document);
  adoptAll(document);

  // A page often answers input after a short timer, as a list of suggestions does. settle.js waits for those.
  const [SOON, BRIEF] = [30, 600]; // ms after the input, and of delay
  const { setTimeout: ownSet, clearTimeout: ownClear } = window;
  let lastInput = -Infinity;
  page.timers = new Map(); // when each is due
  page.on("keydown keyup input click pointerup", () => (lastInput = performance.now()));
  window.setTimeout = (work, delay, ...more) => {
    const [timer, now] = [ownSet(work, delay, ...more), performance.now()];
    if (now - lastInput < SOON && delay <= BRIEF) page.timers.set(timer, now + Number(delay));
    return timer;
  };
  window.clearTimeout = (timer) => (page.timers.delete(timer), ownClear(timer));
  page.later = (work, delay) => ownSet(work, delay);

  // The browser's own menu cannot be seen either. A page's menu has had the event by now.
  addEventListener("contextmenu", (event) => event.preventDefault());

  // A link or form for a new tab opens in this one, unless it wants to keep its opener.
  page.on("click submit", (event) => {
    const link = event.composedPath().find((node) => node.matches?.(event.type === "click" ? "a, area" : "form"));
    const target = link?.getAttribute("target") ?? document.querySelector("base")?.target;
    if (link && target === "_blank" && !link.relList.contains("opener")) link.target = "_top";
  });
};
