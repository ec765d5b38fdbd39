"use strict";
// What every page shares. Text reaches the page only as text nodes and attribute values.

function cssValue(name) {
  return getComputedStyle(document.documentElement).getPropertyValue(name).trim();
}

function embeddedIn(holder) {
  return JSON.parse(holder.querySelector("script[type='application/json']").textContent);
}

(() => {
  const nav = document.querySelector("body > nav");
  const links = [...nav.querySelectorAll("a")];
  const sections = [...document.querySelectorAll("main > section")];

  function markCurrentSection() {
    const atEnd = scrollY > 0 && scrollY + innerHeight >= document.documentElement.scrollHeight - 2;
    const reached = sections.findLastIndex((section) => atEnd || section.getBoundingClientRect().top < 140);
    const current = links[Math.max(0, reached)];
    if (!current || current.ariaCurrent) return;
    for (const link of links) link.ariaCurrent = link === current ? "true" : null;
    nav.scrollLeft = current.offsetLeft - (nav.clientWidth - current.offsetWidth) / 2;
  }

  function markMoreLinks() {
    nav.classList.toggle("continues", links.at(-1)?.getBoundingClientRect().right > nav.clientWidth);
  }

  /** Opens what hides the place that the URL names. A viewer's `#map=NAME` names no element, and is left alone. */
  function revealTarget() {
    const target = document.querySelector(":target");
    if (!target) return;
    for (let part = target; (part = part.closest("details")); part = part.parentElement) part.open = true;
    target.dispatchEvent(new Event("reveal", { bubbles: true }));
    target.scrollIntoView({ block: target.matches("tr") ? "center" : "start" });
  }

  function unfoldForPrinting() {
    const folded = document.querySelectorAll("details:not([open])");
    for (const part of folded) part.open = true;
    addEventListener("afterprint", () => folded.forEach((part) => (part.open = false)), { once: true });
  }

  addEventListener("beforeprint", unfoldForPrinting);
  addEventListener("scroll", markCurrentSection, { passive: true });
  nav.addEventListener("scroll", markMoreLinks, { passive: true });
  new ResizeObserver(markMoreLinks).observe(nav);
  addEventListener("hashchange", revealTarget);
  addEventListener("click", ({ target }) => target.closest("a")?.hash === location.hash && revealTarget());
  addEventListener("load", () => {
    revealTarget();
    markCurrentSection();
  });
})();
