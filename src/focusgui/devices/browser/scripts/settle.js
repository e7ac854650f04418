// Resolves when the page has drawn its answer to an action, and its short timers and transitions are over.
async () => {
  const page = window[Symbol.for("focusgui")];
  const frame = () => new Promise(requestAnimationFrame);
  await frame();
  const due = Math.max(0, ...(page?.timers.values() ?? []));
  page?.timers.clear();
  while (performance.now() < due) await frame();
  const brief = document.getAnimations().filter((a) => a.effect.getComputedTiming().endTime <= 1000);
  await Promise.allSettled(brief.filter((a) => a.playState === "running").map((a) => a.finished));
  await frame();
};
