// The report's part of the viewer: which run is shown, its filters, and the other runs on the same step.
const { files, featured } = document.currentScript.dataset;
const form = $("filters").elements;
const names = [...form.run.options].map((option) => option.value);
const [loading, loaded] = [new Map(), new Map()];
let latest = 0; // of the calls of `render`; an earlier one that was kept waiting draws nothing
let neighbours = {};

// Each run's script calls this.
function received(number, steps) {
  loaded.set(names[number], steps);
}

// The run's steps, or nothing if its file cannot be read.
async function load(name) {
  if (!loading.has(name)) {
    const script = make("script", { src: `${files}run-${names.indexOf(name)}.js` });
    loading.set(name, new Promise((resolve) => (script.onload = script.onerror = resolve)));
    document.body.append(script);
  }
  await loading.get(name);
  if (!loaded.has(name)) loading.delete(name); // so that it can be tried again
  return loaded.get(name);
}

const FILTERS = { type: (step) => (step.gold ?? step.predicted)?.label, dimension: (step) => step.dimension };
const isWrong = (step) => step.exact === false;

// The step in the address stays even if the filters hide it, unless it is the filters that have changed.
async function render(refiltered = false) {
  const mine = ++latest;
  const name = address.get("run") || featured;
  syncViewer();
  form.run.value = name;
  for (const box of [form.wrong, form.beside]) box.checked = Boolean(address.get(box.name));
  if (!loaded.has(name)) {
    listEpisodes([]);
    if (!names.includes(name)) return showNotice(`This report has no run named ${name}.`);
    showNotice(`Loading ${name}…`);
    await load(name);
    if (mine !== latest) return;
    if (!loaded.has(name)) return showNotice(`The steps of ${name} could not be loaded. Keep this page and its folder together.`);
  }
  const steps = loaded.get(name);
  for (const [filter, of] of Object.entries(FILTERS)) {
    const values = [...new Set(steps.map(of))].filter(Boolean).sort();
    form[filter].replaceChildren(new Option("all", ""), ...values.map((value) => new Option(value, value)));
    form[filter].value = values.includes(address.get(filter)) ? address.get(filter) : "";
    form[filter].parentElement.hidden = !values.length;
  }
  const scored = steps.some((step) => step.gold);
  form.wrong.parentElement.hidden = !scored;
  form.beside.parentElement.hidden = !scored || names.length < 2;
  const matches = searcher();
  const wanted = (step) =>
    Object.entries(FILTERS).every(([filter, of]) => !form[filter].value || of(step) === form[filter].value) &&
    (!scored || !form.wrong.checked || isWrong(step)) &&
    matches(step.goal, step.episode, step.outcome, step.checks);
  const [shown, episodes] = [steps.filter(wanted), Map.groupBy(steps, (step) => step.episode)];
  const own = episodes.get(address.get("episode")) ?? [];
  let step = own.find((step) => String(step.index) === address.get("step")) ?? own[0];
  if (!step || (refiltered && !wanted(step))) step = own.find(wanted) ?? shown[0];

  const listed = [...Map.groupBy(shown, (step) => step.episode)].map(([name, [first]]) => {
    const [all, mistakes] = [episodes.get(name), episodes.get(name).filter(isWrong).length];
    const note = scored ? (mistakes ? `${mistakes} of ${all.length} wrong` : "all exact") : (first.checks ?? first.outcome);
    const good = scored ? !mistakes : first.checks && first.checks === "passed";
    return { name, goal: first.goal, first, note, mark: good === null ? "" : good ? "right" : "wrong" };
  });
  listEpisodes(listed, step?.episode, (episode) => viewer.open(episode.first));
  if (!step) return showNotice("No step matches these filters.");
  const here = steps.indexOf(step);
  neighbours = { "-1": steps.slice(0, here).findLast(wanted), 1: steps.slice(here + 1).find(wanted) };
  const text = `${shown.indexOf(step) + 1 || "–"} of ${shown.length}`;
  showStep(step, episodes.get(step.episode), { text, before: neighbours[-1], after: neighbours[1] });
  showBeside(scored && form.beside.checked ? names : [], step);
  // An address with nothing chosen stays as it is, and so opens at the top.
  if (location.search) address.set({ run: name, episode: step.episode, step: step.index });
}

function showBeside(runs, step) {
  const card = (name) => {
    const onclick = () => choose({ run: name });
    const title = make("button", { textContent: name, ariaCurrent: name === form.run.value || null, onclick });
    const figure = make("figure", {}, title);
    const fill = (steps) => {
      const own = steps?.find((s) => s.gold && s.episode === step.episode && s.index === step.index && s.goal === step.goal);
      if (!steps) return figure.append(make("p", { textContent: "This run could not be loaded." }));
      if (!own) return figure.remove();
      const verdict = make("span", { textContent: verdictOf(own), className: `tag ${markOf(own)}` });
      figure.append(screenOf(own), make("figcaption", {}, verdict, ` ${wordsOf(own)}`));
    };
    load(name).then(fill);
    return figure;
  };
  $("beside").hidden = !runs.length;
  $("beside").replaceChildren(...runs.map(card));
}

// The step on show goes into the address first, so that a change of run keeps it.
function choose(changes, refiltered = false) {
  const step = !address.get("episode") && onShow.step;
  address.set({ ...(step && { episode: step.episode, step: step.index }), ...changes });
  render(refiltered);
}

viewer.files = files;
viewer.open = (step) => choose({ episode: step.episode, step: step.index });
viewer.move = (direction) => neighbours[direction] && viewer.open(neighbours[direction]);
$("filters").onchange = ({ target }) =>
  choose({ [target.name]: target.type === "checkbox" ? target.checked && 1 : target.value }, !["run", "beside"].includes(target.name));
$("search").oninput = () => choose({}, true);
addEventListener("popstate", () => render());
const linked = address.get("episode") && !location.hash && performance.getEntriesByType("navigation")[0]?.type === "navigate";
render().then(() => linked && $("episodes").scrollIntoView());
