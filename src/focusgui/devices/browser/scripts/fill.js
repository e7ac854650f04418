// Sets a field that has a picker in the place of text, and says whether the focused field is one.
(text) => {
  const field = window[Symbol.for("focusgui")].active();
  if (!/^(date|time|datetime-local|month|week|color)$/.test(field?.type)) return false;
  field.blur(); // it closes the picker
  field.focus();
  Object.getOwnPropertyDescriptor(HTMLInputElement.prototype, "value").set.call(field, text);
  if (field.value !== text.toLowerCase() && field.value !== text) return false; // not in the standard form, so it is typed
  for (const name of ["input", "change"]) field.dispatchEvent(new Event(name, { bubbles: true, composed: true }));
  return true;
};
