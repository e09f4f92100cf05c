// Runs the test that plan.js lays out. The words are in index.html. Nothing is sent anywhere.
"use strict";
const one = (selector) => document.querySelector(selector);
const all = (selector) => [...document.querySelectorAll(selector)];
const random = (below) => crypto.getRandomValues(new Uint32Array(1))[0] % below;
const address = (name) => `audio/${name}.wav`;
const GAP_MS = 400; // before a sound that starts by itself

// Anything else in the link may identify a person, and is never kept.
const linked = new URLSearchParams(location.search).get("listener") ?? "";
const numbered = /^\d{1,6}$/.test(linked);
const storageKey = `listening-${PLAN.test}-${numbered ? Number(linked) : "unnumbered"}`;

const player = new Audio(); // one for all sounds: a phone lets it go on after the first touch
let state, heard, playing, shownAt, timer;

function shuffled(items) {
  const rest = [...items];
  return items.map(() => rest.splice(random(rest.length), 1)[0]);
}

// A sitting is a row of steps: screens of text, and trials.
function newSitting() {
  const number = numbered ? Number(linked) : 1 + random(1e6);
  const steps = [{ screen: "welcome" }];
  for (const { question, practice, example, beeps, lists } of PLAN.parts) {
    const trial = (sounds) => ({ screen: "trial", question, sounds });
    steps.push(
      { screen: `about-${question}` },
      ...shuffled(practice).map((sounds) => ({ ...trial(sounds), practice: true })),
      { ...trial(example), practice: true, beeps },
      { screen: "ready" },
      ...shuffled(lists[(number - 1 + lists.length) % lists.length]).map(trial),
    );
  }
  steps.push({ screen: "end" });
  const sitting = [random(2 ** 32), random(2 ** 32)].map((n) => n.toString(36)).join("");
  return { number, sitting, simulated: false, steps, at: 0, answers: [] };
}

function restore() {
  try {
    state = JSON.parse(localStorage.getItem(storageKey)) ?? newSitting();
  } catch {
    state = newSitting();
  }
}

function keep() {
  try {
    localStorage.setItem(storageKey, JSON.stringify(state));
  } catch {
    one("#no-storage").hidden = false;
  }
}

function show() {
  const step = state.steps[state.at];
  clearTimeout(timer);
  player.pause();
  heard = new Set();
  playing = null;
  shownAt = performance.now();
  for (const section of all("section")) section.hidden = section.id !== step.screen;
  if (step.sounds) {
    const trials = state.steps.filter((each) => each.sounds);
    const done = trials.indexOf(step);
    one("#count").textContent = `${done + 1} / ${trials.length}`;
    one("progress").value = done / trials.length;
    one("#practice").hidden = !step.practice;
    one("#no-sound").hidden = one("#miscounted").hidden = true;
    for (const each of all("[data-question]")) each.hidden = !each.dataset.question.includes(step.question);
    one("form").reset();
    refresh();
  }
  if (step.screen === "end") one("textarea").value = answersText();
  one(`#${step.screen} h1`).focus();
  scrollTo(0, 0);
  // Fetched ahead, so that a slow connection doesn't put gaps in the speech.
  for (const each of state.steps.slice(state.at, state.at + 2)) {
    for (const name of each.sounds ?? []) new Audio(address(name)).load();
  }
}

// Answers open once every sound of the trial has played to its end.
function refresh() {
  const waiting = heard.size < state.steps[state.at].sounds.length;
  for (const each of all("fieldset")) each.disabled = each.hidden || waiting;
  for (const button of all("[data-sound]")) {
    button.classList.toggle("heard", heard.has(Number(button.dataset.sound)));
    button.classList.toggle("playing", playing === Number(button.dataset.sound));
  }
  one("#next").disabled = !one("input:checked");
}

function play(index) {
  const name = state.steps[state.at].sounds?.[index];
  if (!name) return;
  clearTimeout(timer);
  one("#no-sound").hidden = true;
  playing = index;
  player.src = address(name);
  player.play().catch((error) => error.name === "NotAllowedError" && stopped());
  refresh();
}

function stopped() {
  playing = null;
  refresh();
}

player.onerror = () => {
  if (playing === null) return;
  one("#no-sound").hidden = false;
  stopped();
};

player.onended = () => {
  if (playing === null) return;
  // A phone's lock screen and a keyboard's media keys can skip ahead.
  const { played, currentTime } = player;
  let seconds = 0;
  for (let at = 0; at < played.length; at++) seconds += played.end(at) - played.start(at);
  if (seconds > currentTime - 0.25) heard.add(playing);
  if (heard.has(0) && !heard.has(1) && playing === 0) timer = setTimeout(play, GAP_MS, 1);
  stopped();
};

function advance() {
  state.at += 1;
  state.simulated ||= Boolean(navigator.webdriver); // a program is driving the browser
  keep();
  show();
  timer = setTimeout(play, GAP_MS, 0);
}

function answer() {
  const { question, sounds, practice, beeps } = state.steps[state.at];
  const answer = Number(one("input:checked")?.value);
  if (!answer) return;
  if (beeps && answer !== beeps) {
    one("#miscounted").hidden = false;
    return;
  }
  const milliseconds = Math.round(performance.now() - shownAt);
  if (!practice) state.answers.push({ question, sounds, answer, milliseconds });
  advance();
}

function answersText() {
  const { number, sitting, simulated, answers } = state;
  const { format, test } = PLAN;
  // The spaces let a mail program fold the text without breaking it.
  return JSON.stringify({ format, test, number, numbered, sitting, simulated, answers }, null, 1);
}

function save() {
  const link = document.createElement("a");
  const finished = state.steps[state.at].screen === "end";
  const name = ["answers", numbered && String(state.number), state.sitting.slice(0, 6), !finished && "unfinished"];
  link.download = `${name.filter(Boolean).join("-")}.json`;
  link.href = URL.createObjectURL(new Blob([answersText()], { type: "application/json" }));
  link.click();
  if (!finished) return;
  one("#file").textContent = link.download;
  one("#saved").hidden = false;
  one("#again").hidden = numbered; // without numbers, listeners at one computer share a link
}

for (const button of all(".go")) button.onclick = advance;
for (const button of all(".save")) button.onclick = save;
for (const button of all("[data-sound]")) button.onclick = () => play(Number(button.dataset.sound));
one("textarea").onfocus = (event) => event.target.select();
one("form").onchange = refresh;
one("form").onsubmit = (event) => {
  event.preventDefault();
  answer();
};
one("#again").onclick = () => {
  one("#saved").hidden = one("#again").hidden = true;
  state = newSitting();
  keep();
  show();
};

addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  const { screen } = state.steps[state.at];
  if (event.key === "Enter") {
    if (event.repeat) return event.preventDefault(); // a held key would skip the instructions
    const toAnswer = screen === "trial" && one("input:checked") && !event.target.matches(".save");
    if (!toAnswer && event.target.matches("button, summary, textarea")) return;
    event.preventDefault();
    one(`#${screen} .main`).click();
  } else if (screen === "trial" && !event.repeat) {
    // By its place too, for layouts on which digits need Shift, or that have no Latin letters.
    const key = /^[a-z\d]$/i.test(event.key) ? event.key : event.code.replace(/^(Digit|Key)/, "");
    play(["A", "B"].indexOf(key.toUpperCase()));
    const choice = all("fieldset:enabled input").find((input) => input.value === key);
    choice?.focus();
    choice?.click();
  }
});

// The same link, open in another tab, has moved on.
addEventListener("storage", (event) => {
  if (event.key !== storageKey) return;
  restore();
  show();
});

restore();
keep();
show();
