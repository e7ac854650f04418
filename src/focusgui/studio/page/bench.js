// Recording, trying, training and reviewing: starting each, and following it.
const POLL = 300; // milliseconds
const TITLES = { record: "Getting ready to record", try: "The agent is at work", train: "Training", review: "Reviewing" };
const bench = $("bench").elements;
let followed = false; // whether this page has started the latest job, or seen it running
let [question, latestPoll, pollTimer] = [null, 0];

async function poll() {
  const mine = ++latestPoll;
  clearTimeout(pollTimer);
  try {
    const state = await call("bench");
    if (mine !== latestPoll) return;
    showBench(state);
    if (state.job && !state.job.made) pollTimer = setTimeout(poll, POLL);
  } catch (error) {
    toast(error.message, true);
    pollTimer = setTimeout(poll, 10 * POLL);
  }
}

function showBench({ device, adapter, job }) {
  const running = Boolean(job && !job.made);
  const possible = { record: device, try: device && adapter, train: true, review: true };
  for (const button of bench) if (button.matches("button")) button.disabled = running || !possible[button.value];
  $("lacks").textContent = !device ? "To record and try goals, start the studio with --device." : adapter ? `Tries use ${adapter}.` : "Train to try a goal.";
  if (!job || !(running || followed)) return;
  followed = running;
  question = job.question?.[0];
  const { made, kind, progress } = job;
  const doing = job.stopping ? "Stopping" : job.stepping_in ? "Pausing before the next step" : TITLES[kind];
  const counts = progress && !job.stopping ? `${progress[0]} (${progress[1]}/${progress[2]})` : `${doing}…`;
  const text = made ? (made.message ?? made.error[0].toUpperCase() + made.error.slice(1)) : (job.question?.[1] ?? counts);
  if ($("doing").textContent !== text) $("doing").textContent = text;
  Object.assign($("job"), { hidden: false, className: made?.error ? "failed" : question ? "asking" : "" });
  $("answers").hidden = !question;
  $("answers").firstElementChild.hidden = kind !== "try";
  $("step-in").hidden = !running || kind !== "try" || question;
  $("stop").hidden = !running || question;
  $("dismiss").hidden = running;
  $("progress").hidden = !running || question;
  if (progress) Object.assign($("progress"), { max: progress[2], value: progress[1] });
  else $("progress").removeAttribute("value");
  const notes = made && ["record", "review"].includes(kind) ? "" : job.notes.join("\n");
  if ($("notes").textContent !== notes) {
    $("notes").textContent = notes;
    $("notes").scrollTop = $("notes").scrollHeight;
  }
  if (!made) return;
  known = {};
  if (made.view || made.episode) go({ view: made.view ?? "", episode: made.episode, step: "", search: "" });
  if (kind === "record") bench.goal.select();
}

async function send(path, body = {}) {
  try {
    await call(path, body);
    followed ||= path === "start";
  } catch (error) {
    toast(error.message, true);
  }
  poll();
}

$("bench").onsubmit = (event) => {
  event.preventDefault();
  toast("");
  send("start", { kind: event.submitter.value, goal: bench.goal.value, afresh: bench.afresh.checked, careful: bench.careful.checked });
};
$("answers").onclick = ({ target }) => {
  if (!target.value) return;
  $("answers").hidden = true;
  send("answer", { question, word: target.value });
};
$("step-in").onclick = () => send("step-in");
$("stop").onclick = () => send("stop");
$("dismiss").onclick = () => ($("job").hidden = true);
poll();
