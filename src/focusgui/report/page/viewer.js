// The episode viewer. Text from data and models goes only into textContent.
const files = document.currentScript.dataset.files;
const $ = (id) => document.getElementById(id);
const form = $("filters").elements;
let run, shown, current;

function make(tag, properties) {
  return Object.assign(document.createElement(tag), properties);
}

function load() {
  document.body.append(make("script", { src: `${files}/run-${form.run.value}.js` }));
}

// Each run's script calls this.
function showRun(number, loaded) {
  if (String(number) !== form.run.value) return;
  run = loaded;
  for (const name of ["type", "dimension"]) {
    const values = [...new Set(run.steps.map((step) => step[name]))].sort();
    const before = form[name].value;
    form[name].replaceChildren(new Option("all", ""), ...values.map((value) => new Option(value, value)));
    form[name].value = values.includes(before) ? before : "";
  }
  form.wrong.disabled = run.outcome !== null;
  filter();
}

function filter() {
  const wanted = (step, name) => !form[name].value || step[name] === form[name].value;
  const wrongOnly = form.wrong.checked && !form.wrong.disabled;
  shown = run.steps.filter((step) => wanted(step, "type") && wanted(step, "dimension") && !(wrongOnly && step.exact));
  // Changing the run keeps the step, so that two runs can be compared on it.
  show(shown.find((step) => step.episode === current?.episode && step.index === current.index) ?? shown[0]);
}

// The strip can lead to a step that the filters hide, so neighbours are found by order.
function neighbour(direction) {
  const order = new Map(run.steps.map((step, place) => [step, place]));
  const here = order.get(current);
  return direction > 0 ? shown.find((s) => order.get(s) > here) : shown.findLast((s) => order.get(s) < here);
}

function move(direction) {
  const step = run && neighbour(direction);
  if (step) show(step);
}

function show(step) {
  current = step;
  $("none").hidden = Boolean(step);
  $("step").hidden = !step;
  $("place").value = `${shown.indexOf(step) + 1 || "–"} of ${shown.length}`;
  $("previous").disabled = !neighbour(-1);
  $("next").disabled = !neighbour(1);
  if (!step) return;
  const live = run.outcome !== null;
  const mark = (s) => (live ? "" : s.exact ? "right" : "wrong");
  const listed = (counts, word) =>
    Object.entries(counts ?? {}).filter(([, n]) => n).map(([name, n]) => `${name} ${word(n)}`).join(" · ");
  $("step").className = `${live ? "is-live" : ""} ${step.size[0] > step.size[1] ? "wide" : ""}`;
  $("verdict").className = mark(step);
  const texts = {
    where: `${step.episode} · step ${step.index} · ${step.dimension.replaceAll("_", " ")}`,
    goal: step.goal,
    verdict: live ? `live run: ${run.outcome}` : step.exact ? "exact" : step.typeMatch ? "right type only" : "wrong",
    gold: step.gold,
    predicted: step.predicted ?? "no valid action",
    output: step.output,
    history: step.history.join("\n"),
    tokens: listed(step.tokens, String),
    seconds: listed(step.seconds, (s) => `${Math.round(1000 * s)} ms`),
  };
  for (const [id, text] of Object.entries(texts)) $(id).textContent = text || "–";
  $("strip").replaceChildren(
    ...run.steps.filter((s) => s.episode === step.episode).map((s) => {
      const textContent = `${s.index} ${s.type.toLowerCase().replaceAll("_", " ").replace("none", "wait")}`;
      return make("button", { textContent, className: mark(s), ariaCurrent: s === step || null, onclick: () => show(s) });
    }),
  );
  const priorities = Object.entries(step.priorities ?? {});
  $("bars").replaceChildren(
    ...priorities.flatMap(([name, share]) => [
      make("span", { textContent: name }),
      make("span", { textContent: `${Math.round(100 * share)}%`, className: "number" }),
      make("i", { style: `width: ${100 * share}%` }),
    ]),
  );
  if (!priorities.length) $("bars").textContent = "none";
  const player = (tag, name) => (name ? make(tag, { src: `${files}/${name}`, controls: true, preload: "auto" }) : "none");
  $("sound").replaceChildren(player("audio", step.audio));
  $("clip").replaceChildren(player("video", step.video));
  drawScreen(step, live);
}

function drawScreen(step, live) {
  const [width, height] = step.size;
  const svg = $("screen").querySelector("svg");
  $("screen").style.aspectRatio = width / height;
  $("screen").querySelector("img").src = `${files}/${step.image}`;
  $("map").hidden = !step.pointer_map;
  if (step.pointer_map) $("map").style.maskImage = `url(data:image/png;base64,${step.pointer_map})`;
  svg.setAttribute("viewBox", `0 0 ${width} ${height}`);
  svg.replaceChildren();
  const pixels = ([x, y]) => [(x * width) / 1000, (y * height) / 1000];
  const shape = (tag, attributes) => {
    const element = svg.appendChild(document.createElementNS(svg.namespaceURI, tag));
    for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  };
  const touch = (kind, start, end) => {
    const [cx, cy] = pixels(start);
    shape("circle", { class: kind, cx, cy, r: Math.min(width, height) / 60 });
    if (!end) return;
    const [x, y] = pixels(end);
    const barb = (turn) => {
      const angle = Math.atan2(cy - y, cx - x) + turn;
      return [x + (width / 25) * Math.cos(angle), y + (width / 25) * Math.sin(angle)];
    };
    shape("polyline", { class: kind, points: [cx, cy, x, y, ...barb(0.5), x, y, ...barb(-0.5)] });
  };
  if (step.box && !live) {
    const [[x, y], [right, bottom]] = [pixels(step.box), pixels(step.box.slice(2))];
    if (step.goldEnd || right === x) touch("gold", [(step.box[0] + step.box[2]) / 2, (step.box[1] + step.box[3]) / 2], step.goldEnd);
    else shape("rect", { class: "gold", x, y, width: right - x, height: bottom - y });
  }
  if (step.point) touch("guess", step.point, step.end);
}

$("filters").onchange = ({ target }) => (target === form.run ? load() : filter());
$("previous").onclick = () => move(-1);
$("next").onclick = () => move(1);
addEventListener("keydown", (event) => {
  const direction = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
  if (direction && !event.altKey && !event.metaKey && !event.target.matches("audio, video")) {
    event.preventDefault();
    move(direction);
  }
});
load();
