// Not a module: it must run before the first paint, or a dark page would flash white.
document.documentElement.dataset.theme = localStorage.getItem("testgen-theme") ?? "";

addEventListener("click", (event) => {
  if (event.target.id !== "theme") return;
  const root = document.documentElement;
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  const next = (root.dataset.theme || system) === "dark" ? "light" : "dark";
  root.dataset.theme = next === system ? "" : next;
  localStorage.setItem("testgen-theme", root.dataset.theme);
});
