// Shows the steps that Python wrote. Nothing here does any calculus.

const byId = (id) => document.getElementById(id);
const { words, views } = JSON.parse(await unpack(byId("data").textContent));
const stage = new Stage(byId("stage"));
views[0].svg = byId("stage").innerHTML;

let view, at = 0, timer = null, chosen = null;
let practising = false;

// In practice mode, the first step that still has a question to answer. No later one is shown.
function frontier() {
  const open = view.steps.findIndex((step) => (step.solved ?? 0) < (step.questions?.length ?? 0));
  return practising && open >= 0 ? open : Infinity;
}

function question() {
  const step = view.steps[at];
  return at === frontier() ? step.questions[step.solved ?? 0] : null;
}

function textsOf(key) {
  const element = byId(key);
  return element.matches("text") ? [element] : [...element.querySelectorAll("text")];
}

function svgElement(name, attributes) {
  const element = document.createElementNS(stage.svg.namespaceURI, name);
  for (const pair of Object.entries(attributes)) element.setAttribute(...pair);
  return element;
}

function showPicture(step, done) {
  view.steps.forEach((each, index) => {
    for (const key of each.reveals ?? []) byId(key)?.classList.toggle("later", index > done);
    for (const [key, cells] of Object.entries((index <= done && each.sums) || {})) {
      textsOf(key).forEach((text, cell) => (text.textContent = cells[cell]));
    }
  });
  for (const element of stage.svg.querySelectorAll(".active, .chosen")) {
    element.classList.remove("active", "chosen");
  }
  byId(step.part)?.classList.add("active");
  for (const wire of (done < at ? [question().wire] : step.wires ?? []).map(byId)) {
    wire.classList.add("active");
    wire.parentNode.append(wire); // on top of the wires that share its trunk
  }
  byId(chosen)?.classList.add("chosen");
  const callouts = byId("callouts");
  callouts.replaceChildren();
  for (const [said, x, y, width, height] of (done === at && step.callouts) || []) {
    const text = svgElement("text", { x, y: y + 5 });
    text.textContent = said;
    const box = { x: x - width / 2, y: y - height / 2, width, height, rx: 7 };
    callouts.append(svgElement("rect", box), text);
  }
}

function show() {
  const step = view.steps[at], asked = question(), done = asked ? at - 1 : at;
  document.querySelector("main").dataset.phase = step.phase;
  showPicture(step, done);
  byId("phase").textContent = words[step.phase];
  byId("said").textContent = asked ? "" : step.text;
  byId("quiz").hidden = !asked;
  byId("ask").textContent = asked?.ask ?? "";
  const [, rule, known] = view.nodes[chosen] ?? [];
  byId("rule").textContent = known >= frontier() ? words.not_yet : rule ?? "";
  byId("scrubber").value = at;
  byId("count").textContent = at + " / " + (view.steps.length - 1);
  byId("back").ariaDisabled = at === 0;
  byId("next").ariaDisabled = at === view.steps.length - 1 || Boolean(asked);
}

function go(step) {
  at = Math.max(0, Math.min(step, view.steps.length - 1, frontier()));
  judge("", "");
  show();
  const gate = byId(view.steps[at].part);
  const inputs = view.steps[at].callouts ? view.steps[at].reveals ?? [] : [];
  stage.follow([...inputs.map(byId), gate, ...byId("callouts").children].filter(Boolean));
  if (at === view.steps.length - 1 || question()) pause();
  if (question() && document.activeElement !== byId("scrubber")) byId("answer").focus();
}

function step(by) {
  pause();
  go(at + by);
}

function pause() {
  clearTimeout(timer);
  timer = null;
  byId("play").textContent = words.play;
}

function play() {
  byId("play").textContent = words.pause;
  const next = at === view.steps.length - 1 ? 0 : at + 1;
  timer = setTimeout(play, view.steps[next].phase === "backward" ? 2500 : 1100);
  go(next);
}

function choose(key) {
  chosen = chosen === key ? null : key;
  show();
}

function load(index, step) {
  view = views[index];
  chosen = null;
  stage.load(view.svg);
  stage.svg.append(svgElement("g", { id: "callouts" }));
  byId("scrubber").max = view.steps.length - 1;
  for (const [key, [name]] of Object.entries(view.nodes)) {
    const node = byId(key);
    node.classList.add("node");
    node.setAttribute("role", "button");
    node.setAttribute("aria-label", name);
    node.tabIndex = 0;
    node.addEventListener("click", () => stage.travelled > 5 || choose(key));
    node.addEventListener("keydown", (event) => event.key === "Enter" && choose(key));
    node.addEventListener("keyup", (event) => event.key === "Tab" && stage.follow([node]));
  }
  byId("toggles").replaceChildren(...view.toggles.map(toggleButton));
  go(step);
}

function toggleButton(toggle, place) {
  const button = document.createElement("button");
  button.textContent = toggle.label;
  button.onclick = () => {
    load(toggle.view, toggle.steps[at]);
    (byId("toggles").children[place] ?? byId("practice")).focus();
  };
  for (const key of toggle.keys) {
    byId(key).classList.add("toggle");
    byId(key).addEventListener("dblclick", button.onclick);
  }
  return button;
}

// A number or a fraction, from an English or a Chinese keyboard.
function readNumber(typed) {
  const plain = typed.normalize("NFKC").replace(/[−–—]/g, "-").replace(/。/g, ".");
  const parts = plain.split(/[/÷⁄]/).map((part) => part.trim().replace(/^([+-])\s+/, "$1"));
  const valid = parts.length < 3 && parts.every((x) => /^[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?$/i.test(x));
  return valid ? parts[0] / (parts[1] ?? 1) : NaN;
}

function judge(kind, said) {
  byId("verdict").className = kind;
  byId("verdict").textContent = said;
}

function settle(kind, said) {
  const step = view.steps[at], { answer } = question();
  step.solved = (step.solved ?? 0) + 1;
  byId("answer").value = "";
  show();
  judge(kind, said + answer);
  byId(question() ? "answer" : "next").focus();
}

function check() {
  const { right, slips, hint } = question(), typed = readNumber(byId("answer").value);
  const among = (ranges) => ranges.some(([low, high]) => low <= typed && typed <= high);
  if (Number.isNaN(typed)) judge("wrong", words.no_number);
  else if (among(right)) settle("right", words.right);
  else judge("wrong", words.wrong + (slips.find(([ranges]) => among(ranges))?.[1] ?? hint));
}

const root = document.documentElement.dataset;
root.theme ||= matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";

const actions = {
  back: () => step(-1),
  next: () => step(1),
  play: () => (timer ? pause() : play()),
  "zoom-in": () => stage.zoom(1.3),
  "zoom-out": () => stage.zoom(1 / 1.3),
  fit: () => stage.zoom(0),
  theme: () => (root.theme = root.theme === "dark" ? "light" : "dark"),
  check,
  tell: () => settle("", words.told),
  practice: () => {
    byId("practice").ariaPressed = practising = !practising;
    for (const each of views.flatMap((view) => view.steps)) each.solved = 0;
    step(practising ? Infinity : 0);
  },
};
for (const [id, action] of Object.entries(actions)) byId(id).onclick = action;
byId("scrubber").oninput = (event) => step(event.target.value - at);

const keys = {
  ArrowLeft: actions.back, ArrowRight: actions.next,
  Home: () => step(-Infinity), End: () => step(Infinity),
  "+": actions["zoom-in"], "=": actions["zoom-in"], "-": actions["zoom-out"], 0: actions.fit,
  " ": actions.play,
};
const pans = { ArrowLeft: [-60, 0], ArrowRight: [60, 0], ArrowUp: [0, -60], ArrowDown: [0, 60] };

addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
  if (event.key === " " && event.target.matches("button")) return; // it presses the button
  let action = keys[event.key];
  if (event.shiftKey && pans[event.key]) action = () => stage.pan(...pans[event.key]);
  if (event.target === byId("answer")) action = event.key === "Enter" && check;
  if (!action) return;
  event.preventDefault();
  action();
});

for (const element of document.querySelectorAll("main > [hidden]")) element.hidden = false;
load(0, 0);
new ResizeObserver(() => {
  parent.postMessage({ height: Math.ceil(document.body.getBoundingClientRect().height) }, "*");
}).observe(document.body);
