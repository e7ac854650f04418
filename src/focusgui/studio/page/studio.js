// The studio's three views: recordings, saved runs and the review.
const TOAST = 5000; // milliseconds
const MOST_WEAK = 50;
let known = {}; // the server's answers since the last change
let latest = 0; // of the calls of `render`; an earlier one that was kept waiting draws nothing

async function call(path, body) {
  const posted = body && { method: "POST", headers: { "content-type": "application/json" }, body: JSON.stringify(body) };
  const response = await fetch(`api/${path}`, posted).catch(() => {
    throw new Error("The studio does not answer. Is `focusgui studio` still running?");
  });
  if (!response.ok) throw new Error((await response.text()).replace(/^[a-z]+ /, (word) => word[0].toUpperCase() + word.slice(1)));
  return response.json();
}

function read(path) {
  const answers = known;
  return (answers[path] ??= call(path).catch((error) => {
    delete answers[path];
    throw error;
  }));
}

let toastTimer;
function toast(text, failed = false) {
  clearTimeout(toastTimer);
  Object.assign($("toast"), { textContent: text, className: failed ? "failed" : "" });
  if (!failed) toastTimer = setTimeout(() => toast(""), TOAST);
}

// Send an edit. `then` gets the answer, and gives a message and where to go. A second click meanwhile does nothing.
async function change(path, body, then) {
  if (document.body.ariaBusy) return;
  document.body.ariaBusy = true;
  try {
    const answer = await call(path, body);
    known = {};
    const [message, where] = await then(answer);
    await go(where);
    toast(message);
  } catch (error) {
    toast(error.message, true);
  } finally {
    document.body.ariaBusy = null;
  }
}

// Another view is a new entry in the history, so that Back leads from a step to the review.
function go(where = {}) {
  if ("view" in where && where.view !== address.get("view")) {
    history.pushState(null, "", address.with({ episode: "", step: "", search: "", ...where }));
  } else address.set(where);
  return render();
}

async function render() {
  const mine = ++latest;
  const view = address.get("view");
  // Resolves only while this is still the latest call.
  const current = (path) => read(path).finally(() => mine === latest || new Promise(() => {}));
  syncViewer();
  for (const link of document.querySelectorAll("nav a")) link.ariaCurrent = link.dataset.view === view || null;
  [$("viewer").hidden, $("review").hidden, $("faulty").hidden] = [view === "review", view !== "review", true];
  try {
    const { episodes, undo } = await current("episodes");
    Object.assign($("undo"), { disabled: !undo, title: undo ? `Undo: ${undo}` : "" });
    if (view === "review") {
      showNotice("");
      return showReview(await current("review"));
    }
    const runs = view === "runs";
    const all = runs
      ? (await current("runs")).map((run) => ({ ...run, note: run.checks || run.outcome, mark: { passed: "right", failed: "wrong" }[run.checks] }))
      : episodes.map((episode) => ({ ...episode, note: counted(episode.steps, "step") }));
    const matches = searcher();
    const listed = all.filter((own) => matches(own.name, own.goal, own.outcome, own.checks, ...(own.wordings ?? [])));
    const name = (listed.find((own) => own.name === address.get("episode")) ?? listed[0])?.name;
    listEpisodes(listed, name, (own) => go({ episode: own.name, step: "" }), runs ? "run" : "episode");
    if (!name) return showNotice(all.length ? "Nothing matches this search." : runs ? "No runs yet. Try a goal." : "No recordings yet. Type a goal, and press Record.");
    if (name !== address.get("episode")) address.set({ episode: name, step: "" });
    if (name !== onShow.step?.episode) $("step").inert = true; // nothing of the last one may be edited meanwhile
    const episode = await current(`${runs ? "run" : "episode"}?${new URLSearchParams({ name })}`).catch((error) => {
      $("faulty").hidden = runs;
      throw error;
    });
    const { steps } = episode;
    const step = steps.find((own) => own.index >= Number(address.get("step"))) ?? steps.at(-1);
    const [place, row] = [steps.indexOf(step), listed.findIndex((own) => own.name === name)];
    const beside = (own, step) => own && { episode: own.name, index: step };
    const [before, after] = [steps[place - 1] ?? beside(listed[row - 1], 1e9), steps[place + 1] ?? beside(listed[row + 1], 0)];
    viewer.move = (direction) => viewer.open(direction < 0 ? before : after);
    address.set({ step: step.index });
    showStep(step, steps, { text: `${place + 1} of ${steps.length}`, before, after });
    showEditor(step, episode, runs, (listed[row + 1] ?? listed[row - 1])?.name);
    $("step").inert = false;
  } catch (error) {
    showNotice(error.message);
    if (view === "review") toast(error.message, true);
  }
}

function showReview(review) {
  $("findings").hidden = !review;
  if (!review) return;
  const card = (where, ...lines) => make("button", { type: "button", onclick: () => go({ view: "", ...where }) }, ...lines);
  const weak = review.goals.filter((row) => row.wrong);
  $("steps-summary").textContent = review.steps.length ? "The likeliest mistakes come first." : "The model agrees with every recorded step.";
  $("doubtful").replaceChildren(
    ...review.steps.map((row) =>
      card(
        { episode: row.episode, step: row.step },
        make("span", { textContent: row.goal }),
        make("small", { textContent: `${row.episode} · step ${row.step}` }),
        make("span", { className: "right", textContent: `Recorded: ${row.recorded}` }),
        make("span", { className: "wrong", textContent: `The model, ${percent(row.confidence ?? 1)} sure: ${row.predicted}` }),
      ),
    ),
  );
  const repeated = `It repeats ${review.goals.length - weak.length} of ${counted(review.goals.length, "goal")} without a mistake.`;
  $("goals-summary").textContent = repeated + (weak.length ? " Record more like these." : "");
  $("weak").replaceChildren(
    ...weak.slice(0, MOST_WEAK).map((row) =>
      card(
        { episode: row.episodes[0] },
        make("span", { textContent: row.goal }),
        make("small", { textContent: `${row.wrong} of ${counted(row.steps, "step")} wrong` }),
      ),
    ),
  );
}

function undo() {
  change("undo", {}, async (what) => {
    const back = (await read("episodes")).episodes.find((own) => what.endsWith(` ${own.name}`));
    return [`Undone: ${what}`, back && { view: "", episode: back.name }];
  });
}

viewer.open = (step) => step && go({ episode: step.episode, step: step.index });
$("search").oninput = () => render();
$("undo").onclick = undo;
$("toast").onclick = () => toast("");
for (const link of document.querySelectorAll("nav a")) {
  link.onclick = (event) => {
    event.preventDefault();
    known = {};
    go({ view: link.dataset.view });
  };
}
addEventListener("keydown", (event) => {
  if (!(event.ctrlKey || event.metaKey) || event.key !== "z" || event.shiftKey || typing(event)) return;
  event.preventDefault(); // or the browser would undo some earlier typing too
  $("undo").click();
});
addEventListener("popstate", () => render());
addEventListener("DOMContentLoaded", () => render());
