// Post forms with the token. It is kept in local storage, which unlike a cookie belongs to this port
// alone and is never sent unasked.

import { refresh } from "./live.js";

const TOKEN = "testgen-token";
const TOAST_MS = 6000;
const ASKS = 409; // nothing was done, and the reply is a question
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
  const values = valuesOf(form);
  let reply = await post(form.action, values);
  if (reply.status === ASKS) {
    reply = confirm(reply.text) ? await post(form.action, { ...values, ask_first: "" }) : { text: "" };
  }
  const { ok, text } = reply;
  form.ariaBusy = null;
  message.textContent = ok ? "" : text;
  if (!ok) {
    if (text && !form.isConnected) toast(text); // a live update has taken the form away meanwhile
    return message.scrollIntoView({ block: "nearest" });
  }
  if (form.id === "start" && values.model) history.replaceState(null, "", `?${new URLSearchParams({ model: values.model.trim() })}`);
  form.reset();
  toast(text);
  refresh();
}

async function post(address, values) {
  const headers = { Authorization: `Bearer ${localStorage.getItem(TOKEN)}`, "Content-Type": "application/json" };
  try {
    const response = await fetch(address, { method: "POST", headers, body: JSON.stringify(values) });
    return { ok: response.ok, status: response.status, text: await response.text() };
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
