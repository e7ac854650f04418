// Runs in every frame of a recording, and reports what the person does. events.py says what each event holds.
() => {
  const page = window[Symbol.for("focusgui")];
  if (page.report) return;
  // The binding is looked up each time, since a wrapped page gets a new one with each recording browser.
  page.report = (kind, more) => window.focusguiDeed?.({ kind, at: Date.now(), ...more }).catch(() => {}); // it closed
  page.timeOf = (event) => Date.now() - (performance.now() - event.timeStamp);
  const on = (names, use) =>
    page.on(names, (event) => {
      if (event.isTrusted) use(event, (kind, more) => page.report(kind, { at: page.timeOf(event), ...more }));
    });
  const MAC = navigator.platform.startsWith("Mac");
  const held = (event) =>
    Object.entries({
      Control: MAC ? event.metaKey : event.ctrlKey, // so that a recording suits any system
      Alt: event.altKey,
      Shift: event.shiftKey,
      Meta: MAC ? event.ctrlKey : event.metaKey,
    }).flatMap(([name, down]) => (down ? [name] : []));

  // The pointer
  const CONTROLS =
    "a[href],button,input,select,option,textarea,label,summary,video,[onclick],[contenteditable],[draggable=true]," +
    "[role=button],[role=link],[role=tab],[role=menuitem],[role=option],[role=checkbox],[role=switch]";
  const SURFACES = "canvas,input[type=range],[role=slider],progress,img[usemap],input[type=image]"; // the place matters
  function aim({ clientX: x, clientY: y }) {
    const leaf = page.at(x, y) ?? document.documentElement;
    const line = page.lineOf(leaf);
    const target = line.find((element) => element.matches(CONTROLS)) ?? leaf;
    // A link that wraps has a box on each line.
    const r = [...target.getClientRects()].find((r) => r.left <= x && x <= r.right && r.top <= y && y <= r.bottom);
    const box = r && !target.matches("body, html") ? [r.left, r.top, r.right, r.bottom] : null;
    return {
      x,
      y,
      box,
      surface: line.some((element) => element.matches(SURFACES)),
      canvas: leaf.matches("canvas"),
      leaf,
    };
  }
  const place = (event) => {
    const { leaf, ...aimed } = aim(event);
    return { ...aimed, hovers: page.hoversFor(leaf, aimed.x, aimed.y) };
  };
  // The digit on a key of a page's own keypad, and how often the page shows that digit.
  const digitOf = (element) => (element.ariaLabel ?? element.textContent).trim().match(/^(\d)\D{0,6}$/)?.[1];
  function keyAt({ clientX, clientY }) {
    const line = page.lineOf(page.at(clientX, clientY)).slice(0, 6);
    const digit = line.map(digitOf).find(Boolean);
    if (!digit || new Set([...page.within(line.at(-1))].map(digitOf).filter(Boolean)).size < 10) return null;
    const texts = () => [...page.within(document)].filter((e) => e.matches("input, body") && !page.isSecret(e));
    const count = () =>
      texts()
        .map((e) => e.value ?? e.innerText)
        .join()
        .split(digit).length;
    return { count, before: count() };
  }
  let [path, lastInput, secretLength, key] = [null, 0, 0, null];
  on("pointerdown", (event, send) => {
    [path, lastInput, secretLength, key] = [[], Date.now(), page.secretLength(), keyAt(event)];
    send("down", { ...place(event), button: event.button, keys: held(event), finger: event.pointerType === "touch" });
  });
  on("pointermove dragover", (event) => path?.push([event.clientX, event.clientY]));
  on("pointerup drop dragend touchend", (event, send) => {
    if (event.pointerType === "touch") return; // a touch that scrolls has no pointerup
    if (event.type === "drop" && event.dataTransfer.files.length) send("lost", { text: "a file that was dragged in" });
    const [clientX, clientY] = (event.type === "dragend" && path?.at(-1)) || [];
    const { leaf, ...aimed } = aim(event.changedTouches?.[0] ?? (clientX ? { clientX, clientY } : event));
    if (path || event.type === "drop") send("up", { ...aimed, path: path ?? [] });
    [path, lastInput] = [null, Date.now()];
    // The places of a page's own keys would spell the secret. A calculator shows its digits, and a PIN pad does not.
    const pressed = key;
    if (pressed) page.later(() => pressed.count() <= pressed.before && send("pad"), 30);
    const [released, length] = [lastInput, secretLength];
    page.later(() => lastInput === released && page.secretLength() === length + 1 && send("pad"), 100);
  });
  on("dragstart", (_, send) => send("dragging"));
  on("click", (event, send) => {
    if (event.detail >= 2) send("again", { count: event.detail, ...focus() });
  });
  on("wheel", (event, send) => {
    if (event.ctrlKey || path) return send("lost", { text: "the wheel, with Ctrl or a button held" });
    send("wheel", {
      ...place(event),
      by: event.shiftKey && !event.deltaX ? [event.deltaY, 0] : [event.deltaX, event.deltaY],
    });
  });

  // The keyboard
  const TYPED =
    "textarea,select,input:not([type=checkbox],[type=radio],[type=submit],[type=button],[type=reset],[type=file],[type=range],[type=color])";
  const numbers = new WeakMap();
  let count = 0;
  function focus() {
    const field = page.active();
    const secret = page.isSecret(field);
    if (!secret && !field?.matches(TYPED) && !field?.isContentEditable && !field?.editContext) return {};
    if (!numbers.has(field)) numbers.set(field, `${performance.timeOrigin} ${count++}`);
    const text = field.value ?? field.innerText.replace(/\n$/, "");
    const selection = field.getRootNode().getSelection?.() ?? getSelection();
    const known = typeof field.selectionStart === "number";
    const selected = known ? field.selectionEnd - field.selectionStart : String(selection).replace(/\n$/, "").length;
    const freeform = field.isContentEditable || known || /email|number/.test(field.type);
    const before = known
      ? text.slice(0, field.selectionStart)
      : field.isContentEditable && selection.anchorNode?.nodeType === Node.TEXT_NODE
        ? selection.anchorNode.data.slice(0, selection.anchorOffset)
        : text;
    return {
      field: numbers.get(field),
      secret,
      whole: freeform && text.length > 0 && selected >= text.length,
      part: freeform && selected > 0 && selected < text.length,
      last: freeform && !selected ? ([...before].at(-1) ?? "").replace("\u00a0", " ") : "",
      single: freeform && [...text].length === 1,
    };
  }
  let keyed = false; // the text that is coming has been reported as a key
  on("keydown", (event, send) => {
    [keyed, lastInput] = [false, Date.now()];
    const { key, code } = event;
    if (
      event.isComposing ||
      key < " " ||
      /^(Shift|Control|Alt|AltGraph|Meta|CapsLock|NumLock|Dead|Process|Unidentified)$/.test(key)
    )
      return;
    const [where, keys, printed] = [focus(), held(event), [...key].length === 1];
    const composed = event.getModifierState("AltGraph") || (MAC && event.altKey && !event.metaKey);
    const plain = printed && (composed || keys.every((name) => name === "Shift"));
    if (plain && where.field && key > "~") return; // layouts differ on these, so the text itself is awaited
    keyed = plain;
    if (plain && (where.field || key > "~")) return send("text", { ...where, text: key });
    const name = key === " " ? "Space" : printed && key > "~" ? code.replace(/^(Key|Digit)/, "").toLowerCase() : key;
    send("key", { ...where, keys: [...(composed ? [] : keys), name] });
  });
  on("keyup", () => (keyed = false));
  on("beforeinput", (event, send) => {
    if (event.inputType !== "insertText") return;
    if (!keyed && event.data) send("text", { ...focus(), text: event.data });
    [keyed, lastInput] = [false, Date.now()];
  });
  let composing;
  on("compositionstart", (event) => (composing = { ...focus(), at: page.timeOf(event) }));
  page.on("compositionend", ({ data }) => {
    if (composing && data) page.report("text", { ...composing, text: data }); // Chromium does not mark it as trusted
    [composing, lastInput] = [null, Date.now()];
  });
  on("paste", (event, send) => {
    const text = event.clipboardData.getData("text/plain");
    lastInput = Date.now();
    text && focus().field
      ? send("text", { ...focus(), text })
      : send("lost", { text: "a paste that is not text for a field" });
  });
  // The browser fills a field too: from a calendar, a list of suggestions or the spelling checker. So does a
  // password manager, whose events are untrusted like the page's own, but come from scripts out of our sight.
  const pages = new WeakSet();
  const { dispatchEvent } = EventTarget.prototype;
  EventTarget.prototype.dispatchEvent = function (event) {
    pages.add(event);
    return dispatchEvent.call(this, event);
  };
  page.on("input", (event) => {
    if (pages.has(event)) return;
    const send = page.report;
    const field = event.composedPath()[0].matches?.("input") ? event.composedPath()[0] : page.active();
    if (field?.type === "file") return send("files", { files: [...field.files].map(({ name, size }) => [name, size]) });
    const own =
      path ||
      composing ||
      Date.now() - lastInput < 200 ||
      (event.inputType ?? "insertReplacementText") !== "insertReplacementText";
    if (own || !field?.matches("input, textarea") || /checkbox|radio|range/.test(field.type)) return;
    if (field === page.active()) send("text", { ...focus(), text: field.value, whole: true, filled: true });
    else send("lost", { text: "a field that the browser or an extension filled in" });
  });

  // What the page does itself is not the person's.
  for (const [owner, names] of [
    [History.prototype, "back forward go"],
    [Navigation.prototype, "back forward traverseTo"],
    [window, "close"],
  ]) {
    for (const name of names.split(" ")) {
      const own = owner[name];
      owner[name] = function (...given) {
        page.report("scripted");
        return own.apply(this, given);
      };
    }
  }
};
