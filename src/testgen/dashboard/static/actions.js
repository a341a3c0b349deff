// Post forms with the token. It is kept in local storage, which unlike a cookie belongs to this port
// alone and is never sent unasked.

import { refresh } from "./live.js";

const TOKEN = "testgen-token";
const TOAST_MS = 6000;
let fading;

export function watchForms() {
  takeToken();
  addEventListener("hashchange", takeToken);
  addEventListener("input", ({ target }) => keepOneAnswer(target));
  addEventListener("submit", (event) => {
    if (event.target.method !== "post") return;
    event.preventDefault();
    submit(event.target, event.submitter);
  });
}

function takeToken() {
  const token = new URLSearchParams(location.hash.slice(1)).get("token");
  if (token) {
    localStorage.setItem(TOKEN, token);
    history.replaceState(null, "", location.pathname + location.search);
  }
  document.getElementById("read-only").hidden = localStorage.getItem(TOKEN) !== null;
}

// A question's options and its text box share a name, and the one touched last is the answer.
function keepOneAnswer(field) {
  for (const other of field.form?.elements ?? []) {
    if (other === field || other.name !== field.name) continue;
    if (other.type === "radio") other.checked = false;
    else other.value = "";
  }
}

async function submit(form, button) {
  if (form.ariaBusy || (form.dataset.confirm && !confirm(form.dataset.confirm))) return;
  const message = form.querySelector(".message");
  form.ariaBusy = "true";
  message.textContent = button?.dataset.busy ?? "";
  const { ok, text } = await post(form);
  form.ariaBusy = null;
  message.textContent = ok ? "" : text;
  if (!ok) return message.scrollIntoView({ block: "nearest" });
  form.reset();
  toast(text);
  refresh();
}

async function post(form) {
  const headers = { Authorization: `Bearer ${localStorage.getItem(TOKEN)}`, "Content-Type": "application/json" };
  try {
    const response = await fetch(form.action, { method: "POST", headers, body: JSON.stringify(valuesOf(form)) });
    return { ok: response.ok, text: await response.text() };
  } catch {
    return { ok: false, text: "The dashboard did not answer. Start it again with `testgen dashboard`." };
  }
}

function valuesOf(form) {
  const given = [...form.elements].filter((field) => field.name && isGiven(field));
  return Object.fromEntries(given.map((field) => [field.name, field.value]));
}

// Sending an untouched setting could undo what evolution adopted a moment ago.
function isGiven(field) {
  if (field.hasAttribute("data-if-edited")) return field.value !== field.defaultValue;
  return field.type === "radio" ? field.checked : field.value !== "";
}

function toast(text) {
  const box = document.getElementById("toast");
  box.textContent = text;
  clearTimeout(fading);
  fading = setTimeout(() => box.replaceChildren(), TOAST_MS);
}
