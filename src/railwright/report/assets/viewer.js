"use strict";
// What the fabric map and the floor plan share.

const RAMP_STEPS = 5;
const MOST_LISTED = 60;
const NARROW = matchMedia("(max-width: 900px)");
const TONES = ["", "info", "warning", "error"];
const TONE_WORDS = { error: "error", warning: "warning", info: "note or symptom" };

/** `element("div.a.b", {title: "x"}, child, ...)`. A string child becomes a text node, never markup. */
function element(selector, attributes, ...children) {
  const [tag, ...classes] = selector.split(".");
  const node = document.createElement(tag);
  node.className = classes.join(" ");
  for (const [name, value] of Object.entries(attributes ?? {})) {
    if (name === "style") for (const [key, setting] of Object.entries(value)) node.style.setProperty(key, setting);
    else if (name === "onclick") node.addEventListener("click", value);
    else node.setAttribute(name, value);
  }
  for (const child of children.flat(Infinity)) if (child) node.append(child);
  return node;
}

function decoded({ values, codes }) {
  return codes.map((code) => values[code]);
}

function number(value, digits = 0) {
  return value.toLocaleString("en-US", { minimumFractionDigits: digits, maximumFractionDigits: digits });
}

function counted(count, singular, plural = `${singular}s`) {
  return `${number(count)} ${count === 1 ? singular : plural}`;
}

function rampColour(share) {
  return share > 0 ? `var(--ramp-${Math.min(RAMP_STEPS, Math.ceil(share * RAMP_STEPS))})` : "var(--idle)";
}

function key(colour, label) {
  return element("span.key", null, element("i", { style: { background: colour } }), label);
}

function rampKey(low, high) {
  const steps = Array.from({ length: RAMP_STEPS }, (_, step) => `var(--ramp-${step + 1})`);
  return element(
    "span.key.ramp",
    null,
    low,
    steps.map((background) => element("i", { style: { background } })),
    high,
  );
}

function facts(pairs) {
  const given = pairs.filter(([, value]) => value);
  return element(
    "dl",
    null,
    given.map(([label, value]) => [element("dt", null, label), element("dd", null, value)]),
  );
}

function moreThan(count, most, advice = "") {
  return count > most && element("p.soft", null, `And ${number(count - most)} more. ${advice}`);
}

/** Fills a panel, which keeps the focus if it had it. With `closed`, a view's address, it can be closed. */
function fillPanel(panel, closed, title, ...content) {
  const hadFocus = panel.contains(document.activeElement);
  const close = closed && element("a.close", { href: closed, "aria-label": "Close" }, "\u00d7");
  const heading = element("div.heading", null, element("h3", null, title), close);
  panel.replaceChildren(element("div", { tabindex: -1 }, heading, content));
  panel.scrollTop = 0;
  makeTabStop(panel);
  if (hadFocus) panel.firstElementChild.focus({ preventScroll: true });
}

/** A finding, a repair or another note. Its title leads to the part of the page that says more. */
function markCard({ tone, title, text, anchor }, ...content) {
  const heading = element("b", null, anchor ? element("a", { href: `#${anchor}` }, title) : title);
  const sign = element("i.sign", { role: "img", "aria-label": TONE_WORDS[tone] ?? "limit", "data-sign": tone });
  return element(`div.mark.${tone}`, null, sign, heading, text && element("div", null, text), content);
}

/** The legend's keys for the tones of these marks. */
function faultKeys(marks) {
  const tones = Object.keys(TONE_WORDS).filter((tone) => marks.some((mark) => mark.tone === tone));
  return tones.map((tone) => element("span.key", null, element("i.sign", { "data-sign": tone }), TONE_WORDS[tone]));
}

/** The buttons that choose the colours. The usual colours are left out of a view's address. */
function bindModes(root, usual) {
  for (const button of root.querySelectorAll("[data-mode]")) {
    const colour = button.dataset.mode === usual ? "" : button.dataset.mode;
    button.addEventListener("click", () => navigate(root.id, { ...viewers.get(root.id).view, colour }));
  }
}

/** Presses the button of the wanted colours, or else of the usual ones, and gives its mode. */
function pressMode(root, wanted, usual) {
  const buttons = [...root.querySelectorAll(".modes:not([hidden]) [data-mode]")];
  const mode = buttons.some((button) => button.dataset.mode === wanted) ? wanted : usual;
  for (const button of buttons) button.setAttribute("aria-pressed", button.dataset.mode === mode);
  return mode;
}

/** `describe` gives the lines for a cell. */
function bindTooltip(root, describe) {
  const tip = root.appendChild(element("div.tooltip", { role: "tooltip", hidden: "" }));
  function show({ target, pointerType }) {
    const isAsked = pointerType ? pointerType === "mouse" : target.matches(":focus-visible");
    const cell = isAsked && target.closest(".cell");
    const lines = cell ? describe(cell).filter(Boolean) : [];
    tip.hidden = !lines.length;
    if (tip.hidden) return;
    tip.replaceChildren(...lines.map((line) => element("div", null, line)));
    const { left, top, bottom } = cell.getBoundingClientRect();
    const fitsBelow = bottom + tip.offsetHeight + 14 < innerHeight;
    tip.style.left = `${Math.max(4, Math.min(left, innerWidth - tip.offsetWidth - 20))}px`;
    tip.style.top = `${fitsBelow ? bottom + 10 : top - tip.offsetHeight - 10}px`;
  }
  for (const event of ["pointerover", "focusin"]) root.addEventListener(event, show);
  for (const event of ["mouseleave", "focusout", "click"]) root.addEventListener(event, () => (tip.hidden = true));
  root.addEventListener("keydown", ({ key }) => key === "Escape" && (tip.hidden = true));
  addEventListener("scroll", () => (tip.hidden = true), { capture: true, passive: true });
}

/** Thousands of cells make one stop for the Tab key. */
function makeTabStop(area, cell = area.querySelector(".cell")) {
  area.querySelector(".cell[tabindex='0']")?.setAttribute("tabindex", -1);
  cell?.setAttribute("tabindex", 0);
}

function centreOf(node) {
  const { left, top, width, height } = node.getBoundingClientRect();
  return [left + width / 2, top + height / 2];
}

function bindArrows(area) {
  const DIRECTIONS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
  area.addEventListener("keydown", (event) => {
    if (!DIRECTIONS[event.key] || !event.target.matches(".cell")) return;
    event.preventDefault();
    const [[dx, dy], [x, y]] = [DIRECTIONS[event.key], centreOf(event.target)];
    let [best, least] = [event.target, Infinity];
    for (const cell of area.querySelectorAll(".cell")) {
      const [cx, cy] = centreOf(cell);
      const [along, across] = [(cx - x) * dx + (cy - y) * dy, Math.abs((cx - x) * dy + (cy - y) * dx)];
      const cost = along + across * (dx ? 12 : 1);
      if (along > 2 && cost < least) [best, least] = [cell, cost];
    }
    makeTabStop(area, best);
    best.focus();
  });
}

/** Scrolls the stage, and not the page. */
function reveal(stage, node) {
  const [frame, { top, bottom, left, right }] = [stage.getBoundingClientRect(), node.getBoundingClientRect()];
  if (left < frame.left || right > frame.right) stage.scrollLeft += left - frame.left - frame.width / 2;
  if (top < frame.top || bottom > frame.bottom) stage.scrollTop += top - frame.top - frame.height / 2;
}
