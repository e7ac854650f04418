// Resolves when the page has drawn its answer to an action, and its short timers and transitions are over.
async () => {
  // Another site's frame cannot be looked into, and draws nothing while it is out of sight.
  const within = (own) => [
    own,
    ...[...own.querySelectorAll("iframe")].flatMap((f) => (f.contentDocument ? within(f.contentDocument) : [])),
  ];
  const frame = () => new Promise(requestAnimationFrame);
  await frame();
  const waits = within(document).flatMap(({ defaultView: view }) => {
    const timers = view[Symbol.for("focusgui")]?.timers ?? new Map();
    const left = [...timers.values()].map((due) => due - view.performance.now());
    timers.clear();
    return left;
  });
  const due = performance.now() + Math.max(0, ...waits);
  while (performance.now() < due) await frame();
  const running = within(document)
    .flatMap((own) => own.getAnimations())
    .filter((a) => a.playState === "running");
  const brief = running.filter((a) => a.effect.getComputedTiming().endTime <= 1000);
  await Promise.allSettled(brief.map((a) => a.finished));
  await frame();
};
