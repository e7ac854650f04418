// Finds the fields that hold secrets, and keeps them and their copies in dots whatever the page does.
({ secret, password }) => {
  const page = window[Symbol.for("focusgui")];
  if (page.isSecret) return;
  const [SECRET, PASSWORD] = [secret, password].map((source) => new RegExp(source, "i"));
  const MARKED = "[type=password i],[autocomplete*=password i],[autocomplete*=one-time-code],[autocomplete*=cc-]";
  const TYPED = "textarea,input:not([type=checkbox],[type=radio],[type=submit],[type=button],[type=file],[type=range])";
  const SHORTEST = 4; // characters of a secret, for its copies to be told from other text
  const secrets = new WeakSet();
  const covered = new WeakSet(); // by us
  const fields = new Set();
  const values = new Map();

  const brief = (node) => (node?.textContent?.length < 80 && !node.querySelector?.(TYPED) ? node.textContent : "");
  const named = (element) => {
    const ids = element.getAttribute("aria-labelledby")?.split(" ") ?? [];
    return [element.ariaLabel, ...ids.map((id) => element.getRootNode().getElementById?.(id)?.textContent)];
  };
  function wordsFor(field) {
    const labels = [...(field.labels ?? [])]
      .map((label) => label.textContent)
      .concat(named(field))
      .filter(Boolean);
    const own = [field, field.getRootNode().host].flatMap((element) =>
      ["name", "id", "placeholder", "title", "label"].map((name) => element?.getAttribute(name)),
    );
    // With no label, or as one box of several, it is named by its group or by the text before it.
    if (!labels.length || field.maxLength === 1) {
      const near = page
        .lineOf(field)
        .slice(0, 3)
        .filter((element) => element !== document.body);
      const before = (node) => brief(node?.previousSibling).trim() || brief(node?.previousElementSibling);
      const first = field.maxLength === 1 ? field.parentElement?.querySelector(TYPED) : null;
      labels.push(...near.flatMap(named), [first, ...near].map(before).find(Boolean));
      if (first) labels.push(field.closest("fieldset")?.querySelector("legend")?.textContent);
    }
    return [...own, ...labels]
      .filter(Boolean)
      .join(" | ")
      .replace(/([a-z])([A-Z0-9])/g, "$1 $2")
      .replace(/[_-]/g, " ");
  }
  // What has the focus and could not take it itself is a closed shadow root that came with the HTML.
  const opaque = (element) =>
    element === page.active() &&
    /-|^(div|span|section|article|aside|header|footer|main|nav|p)$/.test(element.localName) &&
    !element.hasAttribute("tabindex") &&
    getComputedStyle(element).overflow === "visible"; // a pane that scrolls takes the focus too
  function looksSecret(element) {
    if (!element.matches(TYPED) && !element.isContentEditable) return opaque(element);
    const style = element === page.active() ? getComputedStyle(element) : {};
    const twins = [...(element.parentElement?.children ?? [])].filter((other) => secrets.has(other));
    return (
      element.matches(MARKED) ||
      (element.matches("input") ? SECRET : PASSWORD).test(wordsFor(element)) ||
      (/disc|circle|square/.test(style.webkitTextSecurity) && !covered.has(element)) ||
      /security|password/i.test(style.fontFamily) ||
      (element === page.active() && twins.some((twin) => !twin.checkVisibility()))
    );
  }
  page.hide = (element) => (secrets.add(element), page.cover(element));
  page.cover = (element) => {
    covered.add(element);
    if (element.type !== "password" && element.style.getPropertyPriority("-webkit-text-security") === "") {
      element.style.setProperty("-webkit-text-security", "disc", "important");
    }
  };
  page.isSecret = (element) => {
    if (element && (secrets.has(element) || looksSecret(element))) page.hide(element);
    return secrets.has(element);
  };
  page.secretLength = () => [...fields].reduce((sum, field) => sum + secrets.has(field) * field.value.length, 0);

  // A "show" button may copy the text into another field, or into the page.
  const copies = (text) => [...values.values()].some((value) => value.length >= SHORTEST && text.includes(value));
  function sweep() {
    for (const field of fields) {
      if (!field.isConnected) fields.delete(field);
      else if (secrets.has(field) && field.value) values.set(field, field.value);
      else if (copies(field.value)) page.hide(field);
    }
  }
  function meet(node, swapped) {
    for (const element of page.within(node)) {
      if (!element.matches(TYPED)) continue;
      fields.add(element);
      swapped ? page.hide(element) : page.isSecret(element);
    }
  }
  page.onChange((changes) => {
    const inputs = (nodes) => changes.flatMap((change) => [...change[nodes]]).filter((node) => node.matches?.(TYPED));
    const [added, removed] = [inputs("addedNodes"), inputs("removedNodes")];
    const swapped = added.length === 1 && removed.length === 1 && secrets.has(removed[0]);
    for (const { target, addedNodes, type } of changes) {
      if (secrets.has(target) || fields.has(target)) page.isSecret(target);
      for (const node of addedNodes) meet(node, swapped && node === added[0]);
      for (const node of values.size ? (type === "characterData" ? [target] : addedNodes) : []) hideCopies(node);
    }
    if (values.size) sweep();
  });
  function hideCopies(node) {
    if (!copies(node.textContent)) return;
    const holders = [...node.childNodes].filter((child) => copies(child.textContent));
    holders.forEach(hideCopies);
    const element = node.style ? node : page.parentOf(node);
    if (!holders.length && element) page.hide(element);
  }
  // Setting a field's value tells nobody, so it is checked before each frame is drawn.
  let guarding = false;
  const guard = () => (sweep(), requestAnimationFrame(guard));
  page.on("focusin keydown beforeinput input pointerdown click", () => {
    const field = page.active();
    if (field?.matches(TYPED)) fields.add(field);
    page.isSecret(field);
    sweep();
    if (values.size && !guarding) guard((guarding = true));
  });
  meet(document);
};
