// The forms beside the screen: a step's right action, and an episode's goal.
const FORMS = new Map(JSON.parse($("fix").dataset.forms).map((form) => [form.type, form]));
const [TAP, INPUT, REPLACE] = ["tap", "type", "replace"].map((label) => [...FORMS.values()].find((form) => form.label === label).type);
const [fields, goalFields] = [$("fix").elements, $("wording").elements];
let edited = {}; // the step on show, its episode, whether that is a run, and the episode to open if it is deleted
let places = {}; // the draft's point and end

const kindNow = () => Number(fields.type.value);
const takes = (field) => [...FORMS.get(kindNow()).needs, ...FORMS.get(kindNow()).may].includes(field);
const typesText = () => [INPUT, REPLACE].includes(kindNow());

function showEditor(step, episode, isRun, neighbour) {
  // What is being typed stays while the steps of one episode go by, and while one is fixed.
  const saved = JSON.stringify([step.episode, step.goal, episode.wordings]);
  if (!isRun && saved !== edited.saved) [goalFields.goal.value, goalFields.wordings.value] = [step.goal, episode.wordings.join("\n")];
  edited = { step, isRun, neighbour, saved };
  $("wording").hidden = $("delete-step").hidden = isRun;
  $("add-run").hidden = !isRun;
  $("suggested").hidden = isRun || !step.predicted;
  $("save-action").textContent = isRun ? "Add the run up to this step" : "Save action";
  $("left-out").textContent = episode.leftOut?.length ? `Not recorded: ${episode.leftOut.join("; ")}.` : "";
  fill(step.gold ?? step.predicted ?? { type: TAP });
  showDraft(false);
}

function fill({ type, point, end, text = "", keys = "", by = [0, 500] }) {
  fields.type.value = type;
  fields.enter.checked = typesText() && text.endsWith("\n");
  fields.text.value = fields.enter.checked ? text.slice(0, -1) : text;
  [fields.keys.value, fields.right.value, fields.down.value] = [keys, ...by];
  places = { point, end };
}

function draft() {
  const text = fields.text.value + (typesText() && fields.enter.checked ? "\n" : "");
  const by = [fields.right, fields.down].map((field) => Math.round(field.value));
  const given = { ...places, text: text || (kindNow() === REPLACE ? "" : undefined), keys: fields.keys.value.trim() || undefined, by };
  return { type: kindNow(), ...Object.fromEntries(Object.entries(given).filter(([name, value]) => takes(name) && value !== undefined)) };
}

function showDraft(changed = true) {
  const [action, { needs }] = [draft(), FORMS.get(kindNow())];
  for (const part of $("fix").querySelectorAll("[data-field]")) {
    part.hidden = part.dataset.field === "enter" ? !typesText() : !takes(part.dataset.field);
  }
  $("keys-are").textContent = needs.includes("keys") ? "Keys, such as Control+a Delete" : "Keys held, if any";
  $("hint").textContent = takes("end")
    ? `Click the screen where it ${places.point && !places.end ? "ends" : "starts"}.`
    : typesText() ? "Click the screen if a field must be tapped first."
    : takes("point") ? "Click the screen to choose the place." : "Click the screen to make this a tap.";
  $("draft").value = [action.point, action.end].filter(Boolean).map(([x, y]) => `(${x}, ${y})`).join(" to ");
  $("save-action").disabled = needs.some((name) => !(name in action)) || !(changed || edited.isRun);
  if (!changed) return;
  play(false);
  const [{ step }, mine] = [edited, { ...action, tip: action.end }];
  $("screen").replaceChildren(screenOf({ ...step, gold: mine, predicted: edited.isRun ? step.predicted : step.gold }));
  showLegend([[action.point, "gold", "your fix"], [(edited.isRun ? step.predicted : step.gold)?.point, "guess", "as it was"]]);
}

$("screen").onclick = ({ clientX, clientY }) => {
  const { left, top, width, height } = $("screen").getBoundingClientRect();
  const point = [(clientX - left) / width, (clientY - top) / height].map((share) => Math.min(1000, Math.max(0, Math.round(1000 * share))));
  if (!takes("point")) fill({ type: TAP });
  places = takes("end") && places.point && !places.end ? { ...places, end: point } : { point };
  showDraft();
};
$("fix").oninput = ({ target }) => {
  if (target === fields.type && (typesText() || takes("end"))) places = {};
  if (target === fields.type) fields.keys.value = "";
  showDraft();
};
$("suggested").onclick = () => {
  fill(edited.step.predicted);
  showDraft();
};

const here = () => ({ name: edited.step.episode, step: edited.step.index });
const added = (name) => [`Added as ${name}. Train again to learn from it.`, { view: "", episode: name, step: edited.step.index }];
$("fix").onsubmit = (event) => {
  event.preventDefault();
  if (edited.isRun) change("add-run", { ...here(), action: draft() }, added);
  else change("set-action", { ...here(), action: draft() }, () => ["Saved the action."]);
};
$("add-run").onclick = () => change("add-run", here(), added);
$("delete-step").onclick = () => change("delete-step", here(), () => ["Deleted the step. Undo brings it back."]);
$("wording").onsubmit = (event) => {
  event.preventDefault();
  change("set-goal", { ...here(), goal: goalFields.goal.value, wordings: goalFields.wordings.value }, () => {
    edited.saved = null;
    return ["Saved the goal."];
  });
};
const remove = (name, next) => change("delete", { name }, () => [`Deleted ${name}. Undo brings it back.`, { episode: next, step: "" }]);
$("delete").onclick = () => remove(edited.step.episode, edited.neighbour);
$("delete-faulty").onclick = () => remove(address.get("episode"));
