// Keep the page current. The server renders everything, so an event is only a cue to fetch it again.

import { morph } from "./morph.js";
import { localiseTimes } from "./times.js";

const CUES = [
  "evolution_progress", "run_saved", "config_changed", "contest_changed", "trial_saved", "daemon_changed", "tasks_changed",
];
const RETRY_MS = 500;
const REST_MS = 200;
const SILENCE_MS = 120_000;

const connection = document.getElementById("connection");
const activity = document.getElementById("activity");
let source, retry, silence;
let fetching = false;
let stale = false;

export function follow() {
  const { address } = document.body.dataset;
  if (address) history.replaceState(null, "", address + location.hash);
  connect();
  // A browser allows six connections to one server, so a tab that nobody sees gives its own up.
  document.addEventListener("visibilitychange", connect);
}

export async function refresh() {
  stale = true;
  if (fetching) return;
  fetching = true;
  while (stale) {
    stale = false;
    await load().catch(reconnect);
    await new Promise((resume) => setTimeout(resume, REST_MS));
  }
  fetching = false;
}

async function load() {
  const response = await fetch(location.pathname + location.search);
  const fresh = new DOMParser().parseFromString(await response.text(), "text/html");
  localiseTimes(fresh);
  keepingFocus(() => morph(document.getElementById("main"), fresh.getElementById("main")));
}

// When the control that has the focus goes, as Start does once it is pressed, the nearest one takes it over.
function keepingFocus(change) {
  const around = [];
  for (let node = document.activeElement; node?.closest("main"); node = node.parentElement) around.push(node);
  change();
  if (!around.length || (around[0].isConnected && !around[0].matches(":disabled"))) return;
  const heirs = around.filter((node) => node.isConnected).map((node) => node.querySelector("summary, button:enabled"));
  (heirs.find(Boolean) ?? around.at(-1)).focus({ preventScroll: true });
}

function connect() {
  clearTimeout(retry);
  source?.close();
  if (document.hidden) return;
  source = new EventSource("/events");
  source.onerror = reconnect;
  source.onopen = () => {
    show("Live");
    refresh(); // for whatever happened while nothing was listening
  };
  for (const cue of CUES) source.addEventListener(`testgen_${cue}`, refresh);
  source.addEventListener("testgen_generation_progress", (event) => showActivity(JSON.parse(event.data)));
  for (const end of ["run_saved", "daemon_changed"]) source.addEventListener(`testgen_${end}`, hideActivity);
}

// EventSource retries by itself only after some failures, and gives up for good after the others.
function reconnect() {
  source?.close();
  show("Reconnecting");
  hideActivity();
  clearTimeout(retry);
  retry = setTimeout(connect, RETRY_MS);
}

function show(state) {
  if (connection.textContent !== state) connection.textContent = connection.dataset.state = state;
}

function showActivity({ task_id, title, text, label, done, total }) {
  const counted = total ? `${label}, ${done} of ${total}` : `${label}, ${done}`;
  activity.textContent = `${task_id}: ${title ?? text ?? counted}`;
  activity.hidden = false;
  clearTimeout(silence);
  silence = setTimeout(hideActivity, SILENCE_MS); // a generation that was interrupted never says so
}

function hideActivity() {
  activity.hidden = true;
}
