// Knows which hovers revealed an element. CSS shows and hides without an event, so what is visible is compared
// from time to time.
() => {
  const page = window[Symbol.for("focusgui")];
  if (page.hoversFor) return;
  const EVERY = 100; // ms, or longer on a page so large that this would take an eighth of the time
  const { boxOf, touching, holds, travel } = page;
  let visible = new Map(); // each element's box, since when it shows, and the move that revealed it
  let covers = []; // what was open at the last action, and a later move closed

  function scan() {
    const [before, now, moves] = [visible, Date.now(), travel.moves()];
    const move = moves.at(-1);
    const byPointer = (element) =>
      move?.leaf?.isConnected && (travel.byHover(element) || !page.lineOf(element).some(travel.byPage));
    // A style sheet's hover reaches only what is inside the hovered element or beside it.
    const inReach = (element) =>
      page.lineOf(element).some(travel.byHover) ||
      moves.some(({ entered }) => entered.some((opener) => holds(page.parentOf(opener), element)));
    const cause = (element, shown) => {
      const leaf = holds(element, move.leaf) ? page.parentOf(element) : move.leaf;
      return { ...move, leaf, box: boxOf(leaf), element, shown, shownAt: now };
    };
    visible = new Map();
    for (const element of page.within(document)) {
      if (!element.checkVisibility({ opacityProperty: true, visibilityProperty: true })) continue;
      const box = boxOf(element);
      if (box[2] - box[0] <= 1 || box[3] - box[1] <= 1 || box[2] + scrollX <= 0) continue;
      const own = before.get(element) ?? { since: now };
      const outermost = before.size && !before.has(element) && visible.get(page.parentOf(element))?.since !== now;
      if (outermost && page.parentOf(element) && byPointer(element) && inReach(element)) {
        own.cause = cause(element, box);
        travel.mark([element], now);
      }
      visible.set(element, Object.assign(own, { box }));
    }
    for (const [element, { box, since }] of before) {
      const closed = !visible.has(element) && since < travel.lastDeed && element.isConnected;
      if (closed && page.parentOf(element) && byPointer(element)) covers.push(cause(element, box));
    }
  }
  travel.onCross = scan;
  page.on("pointerup wheel", () => {
    covers = [];
    requestAnimationFrame(scan);
  });
  (function rescan() {
    const started = Date.now();
    if (!travel.resting()) scan();
    page.later(rescan, Math.max(EVERY, 8 * (Date.now() - started)));
  })();

  // The hovers without which a touch at this place would not have reached `target`, in order.
  page.hoversFor = (target, x, y) => {
    scan();
    const chain = (element, before) => {
      const causes = page.lineOf(element).map((outer) => visible.get(outer)?.cause);
      const cause = causes.find((cause) => cause?.at > travel.lastDeed && cause.at < before);
      return cause ? [...chain(cause.leaf, cause.at), cause] : [];
    };
    const cover = covers.find(({ element, shown }) => touching(shown, [x, y, x, y], 0) && !holds(element, target));
    return [...(cover ? [cover] : []), ...chain(target, Infinity)].map(({ at, x, y, leaf, box, shown, shownAt }) => {
      // The pointer came in over the edge, where the next element may be.
      const middle = [(box[0] + box[2]) / 2, (box[1] + box[3]) / 2];
      const own = travel.small(box) && !leaf.matches("html, body");
      if (own && page.at(...middle) === leaf && !touching(shown, [...middle, ...middle], 0)) [x, y] = middle;
      return { at, x, y, box: own ? box : null, shown_at: shownAt };
    });
  };
};
