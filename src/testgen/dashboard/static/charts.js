// Read a timeline's points with the pointer or the arrow keys. The server has drawn it.

import { localTime } from "./times.js";

const STEPS = { ArrowLeft: -1, ArrowRight: 1, PageUp: -10, PageDown: 10, Home: -Infinity, End: Infinity };

export function watchCharts() {
  on("pointermove", (chart, event) => {
    const box = chart.querySelector("svg").getBoundingClientRect();
    point(chart, Math.floor((marksOf(chart).length * (event.clientX - box.left)) / box.width));
  });
  on("keydown", (chart, event) => {
    if (!Object.hasOwn(STEPS, event.key) || event.altKey || event.metaKey) return;
    event.preventDefault();
    point(chart, marksOf(chart).findIndex((mark) => mark.hasAttribute("data-active")) + STEPS[event.key]);
  });
  on("focusin", (chart) => chart.querySelector("[data-active]") || point(chart, Infinity));
  on("focusout", clear);
  on("pointerout", (chart, event) => chart.contains(event.relatedTarget) || chart.matches(":focus") || clear(chart));
}

// Listeners sit on the window, so that they also serve a chart that arrives with a live update.
function on(type, handle) {
  addEventListener(type, (event) => {
    const chart = event.target.closest?.(".timeline");
    if (chart) handle(chart, event);
  });
}

function point(chart, index) {
  const marks = marksOf(chart);
  const mark = marks[Math.min(Math.max(index, 0), marks.length - 1)];
  if (mark.hasAttribute("data-active")) return;
  clear(chart);
  mark.toggleAttribute("data-active");
  chart.querySelector(".readout").textContent = `${localTime(mark.dataset.when)} · ${mark.dataset.text}`;
}

function clear(chart) {
  chart.querySelector("[data-active]")?.removeAttribute("data-active");
  chart.querySelector(".readout").replaceChildren();
}

function marksOf(chart) {
  return [...chart.querySelectorAll(".mark")];
}
