// Keep the page current. The server renders everything, so an event is only a cue to fetch it again.

import { morph } from "./morph.js";
import { localiseTimes } from "./times.js";

const CUES = ["evolution_progress", "run_saved", "config_changed", "contest_changed", "trial_saved", "daemon_changed"];
const RETRY_MS = 500;
const REST_MS = 200;
const SILENCE_MS = 120_000;

const connection = document.getElementById("connection");
const activity = document.getElementById("activity");
let source, retry, silence;
let fetching = false;
let stale = false;

export function follow() {
  connect(document.body.dataset.seen);
  // A browser allows six connections to one server, so a tab that nobody sees gives its own up.
  document.addEventListener("visibilitychange", () => connect());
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
  morph(document.getElementById("main"), fresh.getElementById("main"));
}

// Without `seen`, the last event that the page reflects, there is no telling what was missed.
function connect(seen) {
  clearTimeout(retry);
  source?.close();
  if (document.hidden) return;
  source = new EventSource(seen ? `/events?after=${seen}` : "/events");
  source.onerror = reconnect;
  source.onopen = () => {
    show("Live");
    if (!seen) refresh();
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
