// Keeps a page up to date, and helps with its forms. Every page also works without it.
"use strict";

const REST_MIN_MS = 2000;
// A page that is costly to make rests for longer, so that it takes a small part of the pool's time.
const REST_PER_MS_TAKEN = 10;

const main = document.querySelector("main");
const pulse = document.getElementById("pulse");
const trouble = document.getElementById("trouble");
let isPaused = false;
let isSending = false;

const hasChoice = () => main.querySelector("input[name]:checked") !== null;
// Rows must not move under a hand that is choosing among them, or copying from them.
const isHeldStill = () => isPaused || hasChoice() || getSelection().type === "Range";

// Changes `shown` to be like `fresh`. What stays the same keeps its focus, scrolling and typed text.
function patch(shown, fresh) {
  if (shown.nodeName !== fresh.nodeName || shown.id !== fresh.id) return shown.replaceWith(fresh);
  if (shown.isEqualNode(fresh)) return;
  if (shown.nodeType !== Node.ELEMENT_NODE) return void (shown.nodeValue = fresh.nodeValue);
  for (const name of new Set([...shown.getAttributeNames(), ...fresh.getAttributeNames()])) {
    if (name === "open" || shown.getAttribute(name) === fresh.getAttribute(name)) continue;
    if (fresh.hasAttribute(name)) shown.setAttribute(name, fresh.getAttribute(name));
    else shown.removeAttribute(name);
  }
  const olds = [...shown.childNodes];
  const news = [...fresh.childNodes];
  news.forEach((child, at) => (at < olds.length ? patch(olds[at], child) : shown.append(child)));
  olds.slice(news.length).forEach((child) => child.remove());
}

function show(fresh) {
  const output = main.querySelector("#output pre");
  const wasAtEnd = !output || output.scrollHeight - output.scrollTop - output.clientHeight < 8;
  const focused = document.activeElement;
  const place = focused.closest("tr[id]") && `#${CSS.escape(focused.closest("tr").id)} ${focused.localName}`;
  patch(main, fresh);
  if (place) main.querySelector(place)?.focus({ preventScroll: true });
  if (wasAtEnd) followOutput();
  reflect();
}

function followOutput() {
  const output = main.querySelector("#output pre");
  output?.scrollTo(0, output.scrollHeight);
}

function reflect() {
  for (const button of main.querySelectorAll("[data-needs-choice]")) button.disabled = !hasChoice();
  if (!pulse) return;
  pulse.hidden = !main.hasAttribute("data-live");
  pulse.textContent = isPaused || hasChoice() ? "Paused" : trouble.hidden ? "Live" : "Stale";
  pulse.dataset.state = pulse.textContent;
}

async function refresh() {
  let problem = "";
  try {
    const answer = await fetch(location.href);
    const fresh = new DOMParser().parseFromString(await answer.text(), "text/html");
    if (!answer.ok) problem = fresh.getElementById("message").textContent;
    else if (!isHeldStill()) show(fresh.querySelector("main"));
  } catch {
    problem = "The dashboard does not answer. If it has stopped, run `kuntur dashboard` again.";
  }
  if (trouble.textContent !== problem) trouble.textContent = problem;
  trouble.hidden = !problem;
  reflect();
}

async function keepFresh() {
  let takenMs = 0;
  while (main.hasAttribute("data-live")) {
    await new Promise((wake) => setTimeout(wake, Math.max(REST_MIN_MS, REST_PER_MS_TAKEN * takenMs)));
    if (document.hidden) await new Promise((wake) => addEventListener("visibilitychange", wake, { once: true }));
    const began = performance.now();
    if (!isHeldStill()) await refresh();
    takenMs = Math.min(performance.now() - began, 3000);
  }
}

pulse?.addEventListener("click", () => {
  isPaused = !isPaused;
  reflect();
});
main.addEventListener("change", ({ target }) => {
  if (target.id === "every") main.querySelectorAll("[name=job]").forEach((box) => (box.checked = target.checked));
  reflect();
});
main.addEventListener("submit", (event) => {
  const question = event.submitter?.dataset.confirm;
  const isAll = main.querySelector("[name=all]:checked");
  if (isSending || (question && !confirm(isAll ? "Remove all your jobs in this list, on every page?" : question))) {
    event.preventDefault();
  } else {
    isSending = event.target.method === "post"; // a double click must not submit twice
  }
});
addEventListener("pageshow", () => (isSending = false));
addEventListener("keydown", (event) => {
  const search = main.querySelector("[type=search]");
  if (event.key === "Enter" && event.target.type === "checkbox") event.preventDefault(); // it would mean Hold
  if (event.key === "/" && search && event.target !== search) {
    event.preventDefault();
    search.select();
  }
});

followOutput();
reflect();
keepFresh();
