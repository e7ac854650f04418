// Tells what the pointer's travel does to the page from what the page does by itself, as marks for retouch.py.
() => {
  const page = window[Symbol.for("focusgui")];
  if (page.travel) return;
  const AT_ONCE = 100; // ms in which a page answers a pointer event
  const INTENT = 1000; // ms for which a menu or tooltip may wait before it opens
  const IDLE = 500; // ms after which any move may wake a player's controls
  const NEAR = 40; // pixels between a menu and its opener
  const MOST = 200; // changes at once; more are taken as a new page
  const { boxOf, touching, holds } = page;

  let pointer = { x: NaN, y: NaN, at: 0 };
  let hovered = []; // innermost first
  let moves = []; // each with the elements that it entered and left, and the `leaf` that it came to
  let lastAnswer = 0; // from the network
  const byHover = new WeakMap(); // when a script last changed an element in answer to the pointer
  const byPage = new WeakMap(); // and when for any other reason
  const travel = (page.travel = {
    lastDeed: 0,
    lastActive: 0,
    onCross() {},
    small: ([left, top, right, bottom]) =>
      bottom > top && (right - left) * (bottom - top) < (screen.width * screen.height) / 4,
    moves: () => moves.filter(({ at }) => at > travel.lastDeed && Date.now() - at < INTENT),
    byHover: (element) => byHover.get(element) > Math.max(travel.lastDeed, Date.now() - INTENT),
    byPage: (element) => byPage.get(element) > Date.now() - 3 * AT_ONCE,
    resting: () => Date.now() - travel.lastActive > INTENT,
    mark(elements, at = Date.now()) {
      const surfaces = [...document.querySelectorAll("canvas, video")];
      const boxes = elements.filter((element) => !surfaces.includes(element)).map(boxOf);
      travel.lastActive = Date.now();
      page.report("hover", { at, boxes: boxes.filter(travel.small), live: surfaces.map(boxOf) });
    },
  });

  let changed = null;
  function markChange(element) {
    const at = (travel.lastActive = Date.now());
    if (!changed) {
      changed = new Set();
      page.later(() => {
        const boxes = [...changed].filter((element) => element?.isConnected).map(boxOf);
        changed = null;
        page.report("change", { at, boxes });
      }, AT_ONCE / 2);
    }
    changed.add(element);
  }

  page.on("pointerover pointermove pointerout", (event) => {
    const [x, y, at] = [event.clientX, event.clientY, page.timeOf(event)];
    const gone = event.type === "pointerout";
    if (!event.isTrusted || event.buttons || (gone && event.relatedTarget)) return;
    const [under, before] = [gone ? [] : page.lineOf(page.at(x, y)), hovered];
    hovered = under.filter((element) => !element.matches("html, body"));
    if (!gone && x === pointer.x && y === pointer.y) return; // the page moved under it, as it would under the agent's
    const entered = hovered.filter((element) => !before.includes(element));
    const crossed = [...entered, ...before.filter((element) => !hovered.includes(element))];
    const woke = at - pointer.at > IDLE;
    pointer = { x, y, at };
    if (!crossed.length && !woke) return;
    moves = [...travel.moves(), { at, x, y, leaf: under[0], entered, crossed, woke }];
    travel.mark(crossed, at);
    if (crossed.length) travel.onCross();
  });

  function answers({ at, x, y, leaf, entered, crossed, woke }, node) {
    const now = Date.now();
    // A menu or tooltip floats beside an element that is still hovered.
    const lingers = entered.some((element) => hovered.includes(element)) && travel.small(boxOf(leaf));
    const floats = lingers && now - lastAnswer > AT_ONCE && /absolute|fixed/.test(getComputedStyle(node).position);
    if (floats && touching(boxOf(node), boxOf(leaf), NEAR)) return true;
    if (now - travel.lastDeed < 3 * AT_ONCE) return false;
    // A player looks for movement only a few times a second.
    if (now - at < 3 * AT_ONCE && hovered.includes(node) && (woke || entered.includes(node))) return true;
    if (now - at > AT_ONCE) return false;
    if (crossed.some((element) => holds(element, node))) return true;
    const beside = crossed.some((element) => element.nextElementSibling === node);
    return now - at < AT_ONCE / 3 && (beside || (woke && touching(boxOf(node), [x, y, x, y], 1)));
  }
  page.onChange((changes) => {
    if (changes.length > MOST) return markChange(document.documentElement);
    const elementOf = (node) => (node.style ? node : page.parentOf(node));
    const [hover, recent] = [new Set(), travel.moves()];
    for (const { target, addedNodes, removedNodes, type } of changes) {
      for (const node of removedNodes) byHover.has(node) ? hover.add(node) : markChange(null);
      for (const node of (type === "childList" ? [...addedNodes] : [target]).map(elementOf).filter(Boolean)) {
        if (hover.has(node) || recent.some((move) => answers(move, node))) {
          hover.add(node);
          byHover.set(node, Date.now());
        } else {
          byPage.set(node, Date.now());
          markChange(node);
        }
      }
    }
    if (hover.size) travel.mark([...hover]);
  });
  new PerformanceObserver(() => (lastAnswer = Date.now())).observe({ type: "resource" });
  page.on("scroll", ({ target }) => markChange(target === document ? document.documentElement : target));
  page.on("keydown input focusin", ({ key }) => {
    const focused = page.active() === document.body ? null : page.active();
    // A modifier is the start of the coming action, and may draw a focus ring.
    focused && /^(Shift|Control|Alt|Meta)$/.test(key) ? travel.mark([focused]) : markChange(focused);
  });
  page.on("focusout", ({ target }) => target.getBoundingClientRect && markChange(target));
  document.addEventListener("load", ({ target }) => markChange(target), true);
  page.on("pointerup wheel", (event) => {
    travel.lastDeed = Date.now();
    markChange(page.at(event.clientX, event.clientY));
  });
  markChange(document.documentElement);
};
