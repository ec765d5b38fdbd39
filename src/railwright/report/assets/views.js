"use strict";
// The address of each view, and the browser's history of them.
// A view is `{name, ...settings}`. Its address is `#VIEWER=NAME&SETTING=VALUE`, such as `#map=leaf020:7&colour=load`.

const viewers = new Map();

/** `show` draws a view in `root`. The search box holds the view's name. */
function addViewer(root, show) {
  const [search, panel] = ["input", "aside"].map((selector) => root.querySelector(selector));
  const viewer = { root, search, panel, show, view: { name: "" } };
  viewers.set(root.id, viewer);
  search.addEventListener("input", () => {
    navigate(root.id, { name: search.value, colour: viewer.view.colour }, { isTyped: true });
  });
  search.addEventListener("keydown", (event) => {
    if (event.key !== "Enter" || !search.value.trim()) return;
    history.replaceState({ ...history.state, isTyped: false }, "");
    bringIntoView(viewer);
  });
  show(viewer.view);
}

function addressOf(id, { name = "", ...settings }) {
  const given = Object.entries(settings).filter(([, value]) => value);
  const encoded = (value) => encodeURIComponent(String(value).toWellFormed()).replaceAll("%3A", ":");
  return `#${[[id, name], ...given].map(([key, value]) => `${key}=${encoded(value)}`).join("&")}`;
}

/** The viewer's id and the view, if this is a view's address. */
function viewAt(address) {
  const [[id, name] = [], ...settings] = new URLSearchParams(address.slice(1));
  return viewers.has(id) ? [id, { ...Object.fromEntries(settings), name }] : null;
}

function viewLink(label, id, view) {
  return element("a", { href: addressOf(id, view) }, label);
}

function present(viewer, view) {
  viewer.view = view;
  if (viewer.search.value !== view.name) viewer.search.value = view.name;
  viewer.root.classList.toggle("asked", Boolean(view.name.trim() || view.mark || view.rank));
  viewer.show(view);
}

/** Each entry of the history holds the views of all the viewers, so that Back restores them all. */
function historyState(isTyped) {
  return { isTyped, views: Object.fromEntries([...viewers].map(([id, { view }]) => [id, view])) };
}

/** Shows a view and adds it to the history. The keystrokes of one search make one entry. */
function navigate(id, view, { isTyped = false } = {}) {
  const address = addressOf(id, view);
  const replaces = address === location.hash || (isTyped && history.state?.isTyped);
  if (!history.state) history.replaceState(historyState(false), "");
  const viewer = Object.assign(viewers.get(id), { view: { name: "", ...view } });
  history[replaces ? "replaceState" : "pushState"](historyState(isTyped), "", address);
  present(viewer, viewer.view);
}

/** Scrolls the page to a viewer, and moves the focus to its panel. */
function bringIntoView({ root, panel }) {
  root.scrollIntoView({ behavior: "instant" });
  panel.firstElementChild.focus({ preventScroll: true });
}

/** On a narrow page the panel is not beside the drawing, so a view opened in one has to be scrolled to. */
function openView(id, view) {
  navigate(id, view);
  if (NARROW.matches) bringIntoView(viewers.get(id));
}

function followAddress() {
  const [id, view] = viewAt(location.hash) ?? [];
  if (!id) return;
  present(viewers.get(id), view);
  history.replaceState(historyState(false), "");
  bringIntoView(viewers.get(id));
}

document.addEventListener("click", (event) => {
  const link = event.target.closest("a[href^='#']");
  const [id, view] = (link && viewAt(link.hash)) ?? [];
  if (!id || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  event.stopPropagation(); // or the page would scroll back to its last :target, which pushState does not clear
  if (viewers.get(id).root.contains(link)) return openView(id, view);
  navigate(id, view);
  bringIntoView(viewers.get(id));
});

addEventListener("popstate", ({ state }) => {
  if (!state?.views) return followAddress();
  for (const [id, viewer] of viewers) {
    if (addressOf(id, state.views[id]) !== addressOf(id, viewer.view)) present(viewer, state.views[id]);
  }
});

addEventListener("load", followAddress);
