// Runs in every frame of a recording, and reports what the person does through the binding focusguiDeed.
(() => {
  const CONTROLS =
    "a[href],button,input,select,textarea,label,summary,video,[onclick],[contenteditable]," +
    "[role=button],[role=link],[role=tab],[role=menuitem],[role=option],[role=checkbox],[role=switch]";
  const SECRETS = "[type=password i],[autocomplete*=password i],[autocomplete*=one-time-code],[autocomplete*=cc-]";
  const secrets = new WeakSet();
  const send = (kind, more) => window.focusguiDeed({ kind, ...more });
  const on = (name, use) =>
    addEventListener(name, (event) => event.isTrusted && use(event, event.composedPath()[0]), {
      capture: true,
      passive: true,
    });

  // A field stays secret, and shows dots, even after its "show password" button is pressed.
  const hide = (field) => {
    if (field.matches?.(SECRETS)) secrets.add(field);
    if (secrets.has(field)) field.style.setProperty("-webkit-text-security", "disc", "important");
    return secrets.has(field);
  };
  new MutationObserver((changes) => {
    for (const { target, oldValue } of changes) {
      if (oldValue?.toLowerCase() === "password") secrets.add(target);
      hide(target);
    }
  }).observe(document, { subtree: true, attributeFilter: ["type"], attributeOldValue: true });
  on("focusin", (_, field) => hide(field));

  on("pointerdown", (event, leaf) => {
    if (event.button !== 0) return;
    const target = event.composedPath().find((node) => node.matches?.(CONTROLS)) ?? leaf;
    const [x, y] = [event.clientX, event.clientY];
    // A link that wraps has a box on each line.
    const box = [...target.getClientRects()].find((r) => r.left <= x && x <= r.right && r.top <= y && y <= r.bottom);
    const background = target === document.body || target === document.documentElement;
    send("down", { x, y, box: box && !background ? [box.left, box.top, box.right, box.bottom] : null });
  });
  on("pointerup", (event) => event.button === 0 && send("up", { x: event.clientX, y: event.clientY }));
  on("wheel", (event) => send("wheel", { x: -event.deltaX, y: -event.deltaY }));

  const value = (field) => field.value ?? field.innerText;
  on("beforeinput", (_, field) => hide(field) || send("before", { text: value(field) }));
  on("input", (event, field) => {
    if (event.inputType) hide(field) ? send("secret") : send("input", { text: value(field) });
  });
  on("keydown", (event, field) => {
    if (event.key === "Enter" && !event.isComposing && field.matches?.("input")) send(hide(field) ? "secret" : "enter");
  });
})();
