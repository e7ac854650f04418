// Resolves when the page has drawn its answer to an action, and its short transitions are over.
async () => {
  const frame = () => new Promise(requestAnimationFrame);
  await frame();
  const brief = document.getAnimations().filter((a) => a.effect.getComputedTiming().endTime <= 1000);
  await Promise.allSettled(brief.filter((a) => a.playState === "running").map((a) => a.finished));
  await frame();
};
