// Only one tab is captured, so whatever would open in a new one opens in this.
for (const kind of ["click", "submit"]) {
  addEventListener(
    kind,
    (event) => {
      const opener = event.composedPath().find((node) => node.matches?.("a, area, form"));
      const target = opener?.getAttribute("target") ?? document.querySelector("base")?.target;
      if (opener && target && !["_self", "_parent"].includes(target) && !(target in frames)) opener.target = "_top";
    },
    true,
  );
}
window.open = (url) => {
  if (url) top.location.href = new URL(url, document.baseURI);
  return top;
};
