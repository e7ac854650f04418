// The episode viewer of the report and the studio. Text from data and models goes only into textContent.
const $ = (id) => document.getElementById(id);
const LISTED = 100; // episodes, before "Show more"
const DWELL = 1200; // milliseconds that a silent step is played for

// A page sets these: where media are, how to open a step, and how to open the one before or after.
const viewer = { files: "", open(step) {}, move(direction) {} };

function make(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children.filter(Boolean));
  return element;
}

const percent = (share) => `${Math.round(100 * share)}%`;
const counted = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;

// All that is chosen is kept in the address, so that a link, a reload and Back show the same.
const address = {
  get: (name) => new URLSearchParams(location.search).get(name) ?? "",
  with(changes) {
    const url = new URL(location);
    for (const [name, value] of Object.entries(changes)) {
      if ((value ?? "") === "" || value === false) url.searchParams.delete(name);
      else url.searchParams.set(name, value);
    }
    return url;
  },
  set: (changes) => history.replaceState(null, "", address.with(changes)),
};

// Whether each word of the search is in one of the texts.
function searcher() {
  const words = address.get("search").toLowerCase().split(/\s+/).filter(Boolean);
  return (...texts) => words.every((word) => texts.some((text) => text?.toLowerCase().includes(word)));
}

// Each episode has a name, a goal, a note and perhaps a mark.
function listEpisodes(episodes, current, open, noun = "episode", most = LISTED) {
  const here = episodes.findIndex((episode) => episode.name === current);
  const from = here < most ? 0 : here - LISTED / 2;
  const rows = episodes.slice(from, from + most).map((episode) =>
    make(
      "button",
      { type: "button", ariaCurrent: episode.name === current || null, onclick: () => pick(episode) },
      make("span", { textContent: episode.goal }),
      make("small", { textContent: `${episode.name} · ` }, make("span", { textContent: episode.note, className: episode.mark ?? "" })),
    ),
  );
  function pick(episode) {
    if (narrow.matches) $("listing").open = false;
    open(episode);
  }
  const list = $("list");
  const more = () => listEpisodes(episodes, current, open, noun, 4 * most);
  const rest = rows.length < episodes.length ? [make("button", { type: "button", textContent: "Show more", onclick: more })] : [];
  list.replaceChildren(...rows, ...rest);
  $("count").textContent = counted(episodes.length, noun);
  if (most === LISTED) reveal(list, rows[here - from]);
}

// Unlike scrollIntoView, this leaves the page itself where it is.
function reveal(pane, item) {
  if (!item) return;
  const [outer, inner] = [pane.getBoundingClientRect(), item.getBoundingClientRect()];
  const by = (start, end) => Math.min(0, inner[start] - outer[start]) + Math.max(0, inner[end] - outer[end]);
  pane.scrollBy(by("left", "right"), by("top", "bottom"));
}

const markOf = (step) => (step.exact === undefined ? "" : step.exact ? "right" : "wrong");
const verdictOf = (step) => (step.exact ? "exact" : step.typeMatch ? "right type only" : "wrong");
const wordsOf = (step) => step.predicted?.words ?? "no valid action";
const hasMap = (step) => Boolean(step.pointer_map && step.predicted?.point && !step.predicted.tip);

// A new element each time, whose marks wait for its own picture.
function screenOf(step) {
  const [width, height] = step.size;
  const svg = document.createElementNS("http://www.w3.org/2000/svg", "svg");
  const map = hasMap(step) && make("div", { className: "map" });
  const picture = make("img", { alt: "The screenshot", draggable: false, src: viewer.files + step.image });
  const screen = make("div", { className: "screen" }, picture, map, svg);
  picture.onload = () => screen.classList.add("loaded");
  picture.onerror = () => screen.replaceChildren(make("p", { textContent: "This screenshot could not be loaded." }));
  if (picture.complete && picture.naturalWidth) picture.onload();
  screen.style.aspectRatio = width / height;
  if (map) map.style.maskImage = `url(data:image/png;base64,${step.pointer_map})`;
  svg.setAttribute("viewBox", `0 0 ${width} ${height}`);
  const pixels = ([x, y]) => [(x * width) / 1000, (y * height) / 1000];
  const shape = (tag, attributes) => {
    const element = svg.appendChild(document.createElementNS(svg.namespaceURI, tag));
    for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  };
  for (const [kind, action] of [["gold", step.gold], ["guess", step.predicted]]) {
    if (!action?.point) continue;
    const [[cx, cy], { box, tip }] = [pixels(action.point), action];
    if (box && !tip && box[0] < box[2]) {
      const [[x, y], [right, bottom]] = [pixels(box), pixels(box.slice(2))];
      shape("rect", { class: kind, x, y, width: right - x, height: bottom - y });
    } else {
      // The ring is wide enough to go round a word, and not through it.
      shape("circle", { class: kind, cx, cy, r: Math.min(width, height) / (kind === "gold" ? 14 : 16) });
      shape("path", { class: kind, d: `M${cx} ${cy}h0` });
    }
    if (!tip) continue;
    const [x, y] = pixels(tip);
    const barb = (turn) => {
      const [angle, length] = [Math.atan2(cy - y, cx - x) + turn, Math.min(width, height) / 25];
      return [x + length * Math.cos(angle), y + length * Math.sin(angle)];
    };
    shape("polyline", { class: kind, points: [cx, cy, x, y, ...barb(0.5), x, y, ...barb(-0.5)] });
  }
  return screen;
}

// Rows are a title, an id, a text and perhaps a class. Those with no text are left out.
function listFacts(list, rows) {
  const pair = ([title, id, textContent, className = ""]) => [
    make("dt", { textContent: title }),
    make("dd", {}, make("span", { id, textContent, className })),
  ];
  list.replaceChildren(...rows.filter((row) => row[2]).flatMap(pair));
}

function showNotice(text) {
  $("notice").textContent = text;
  $("step").hidden = true;
  $("senses").replaceChildren();
  play(false);
}

// `steps` are those of its episode. `place` says where the arrows are: a text, and whether each can go on.
let onShow = { step: null, steps: [] };
function showStep(step, steps, place) {
  if (step.episode !== onShow.step?.episode) play(false);
  onShow = { step, steps };
  const [answered, scored] = [step.predicted !== undefined, step.exact !== undefined];
  $("notice").textContent = "";
  $("step").hidden = false;
  $("step").style.setProperty("--ratio", step.size[0] / step.size[1]);
  $("where").textContent = [step.episode, `step ${step.index}`, step.dimension].filter(Boolean).join(" · ");
  $("goal").textContent = step.goal;
  [$("place").value, $("previous").disabled, $("next").disabled] = [place.text, !place.before, !place.after];
  const chips = steps.map((own) => {
    const textContent = `${own.index} ${(own.gold ?? own.predicted)?.label ?? "invalid"}`;
    return make("button", { textContent, className: `tag ${markOf(own)}`, ariaCurrent: own === step || null, onclick: () => viewer.open(own) });
  });
  $("strip").replaceChildren(...chips);
  reveal($("strip"), chips[steps.indexOf(step)]);
  $("screen").replaceChildren(screenOf(step));
  showLegend([
    [step.gold?.point, "gold", scored ? "gold" : "recorded"],
    [step.predicted?.point, "guess", step.gold ? "predicted" : "action"],
    [hasMap(step), "heat", "where the agent looked"],
  ]);
  listFacts($("facts"), [
    ["Verdict", "verdict", markOf(step) && verdictOf(step), `tag ${markOf(step)}`],
    [scored ? "Gold" : "Recorded", "gold", step.gold?.words],
    [step.gold ? "Predicted" : step.by_person ? "The person" : "The agent", "predicted", answered && wordsOf(step)],
    ["Confidence", "confidence", typeof step.confidence === "number" && percent(step.confidence)],
    ["Outcome", "outcome", [step.outcome, step.reason].filter(Boolean).join(": ")],
    ["Checks", "checks", step.checks, `tag ${step.checks === "passed" ? "right" : "wrong"}`],
  ]);
  const listed = (counts, word) => Object.entries(counts ?? {}).flatMap(([name, n]) => (n ? [`${name} ${word(n)}`] : [])).join(" · ");
  listFacts($("details"), [
    ["Raw output", "output", step.output, "code"],
    ["Raw history", "history", step.history?.join("\n"), "code"],
    ["Tokens", "tokens", listed(step.tokens, String)],
    ["Time", "seconds", listed(step.seconds, (s) => `${Math.round(1000 * s)} ms`)],
  ]);
  $("more").hidden = !$("details").children.length;
  showSenses(step);
  if (playing) playStep();
}

// Keys are whether a mark is drawn, its class and its meaning.
function showLegend(keys) {
  $("legend").replaceChildren(...keys.flatMap(([drawn, className, text]) => (drawn ? [make("span", {}, make("i", { className }), text)] : [])));
}

function showSenses(step) {
  const bars = Object.entries(step.priorities ?? {}).flatMap(([name, share]) => [
    make("span", { textContent: name }),
    make("span", { textContent: percent(share), className: "number" }),
    make("i", { style: `width: ${100 * share}%` }),
  ]);
  const player = (tag, name, more) => name && make(tag, { src: viewer.files + name, controls: true, preload: "auto", ...more });
  const parts = {
    "Channel priorities": bars.length && make("div", { id: "bars" }, ...bars),
    "Sound before this step": player("audio", step.audio),
    "Clip before this step": player("video", step.video, { muted: Boolean(step.audio) }),
  };
  $("senses").replaceChildren(...Object.entries(parts).flatMap(([textContent, part]) => (part ? [make("h4", { textContent }), part] : [])));
}

// Playing goes through an episode, and stays on each step until its sound and clip have ended.
let playing = false;
let latestPlay = 0;
const players = () => [...$("senses").querySelectorAll("audio, video")];
function play(on) {
  playing = on;
  latestPlay++;
  $("play").textContent = on ? "Pause" : "Play";
  if (on) onShow.step === onShow.steps.at(-1) ? viewer.open(onShow.steps[0]) : playStep();
  else for (const player of players()) player.pause();
}

async function playStep() {
  const [{ step, steps }, mine] = [onShow, ++latestPlay];
  const ended = (player) =>
    new Promise((resolve) => {
      player.onended = player.onerror = resolve;
      player.play().catch(resolve); // the player itself shows that it cannot
    });
  await Promise.all([...players().map(ended), new Promise((resolve) => setTimeout(resolve, DWELL))]);
  if (mine !== latestPlay) return;
  const next = steps[steps.indexOf(step) + 1];
  next ? viewer.open(next) : play(false);
}

function syncViewer() {
  $("overlay").checked = address.get("overlay") !== "off";
  $("viewer").classList.toggle("bare", !$("overlay").checked);
  if ($("search").value !== address.get("search")) $("search").value = address.get("search");
}

const narrow = matchMedia("(max-width: 860px)");
(narrow.onchange = () => ($("listing").open = !narrow.matches))();
$("search").addEventListener("input", () => {
  address.set({ search: $("search").value });
  $("listing").open = true;
});
$("overlay").onchange = () => {
  address.set({ overlay: !$("overlay").checked && "off" });
  syncViewer();
};
$("play").onclick = () => play(!playing);
$("previous").onclick = () => viewer.move(-1);
$("next").onclick = () => viewer.move(1);
// A player's own buttons keep every key from the page, so the focus is taken back once one has been used.
for (const name of ["play", "pause", "seeked", "volumechange"]) {
  $("senses").addEventListener(name, ({ target }) => target === document.activeElement && $("step").focus({ preventScroll: true }), true);
}
const typing = (event) => event.target.matches("textarea, input:not([type=checkbox])");
addEventListener("keydown", (event) => {
  const direction = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
  if (direction && !event.altKey && !event.metaKey && !typing(event) && $("step").offsetParent) {
    event.preventDefault();
    viewer.move(direction);
  }
});
