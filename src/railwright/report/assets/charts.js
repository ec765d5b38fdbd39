"use strict";
// Draws each embedded plotly figure in the page's colours. A figure's own layout overrides them.
// Starting plotly holds up the page for about a second, so it waits until a chart is near or the reader pauses.
(() => {
  const PRINTED_WIDTH_PX = 690;
  const PAUSE_MS = 1000;
  const MOST_DRAWN_AHEAD = 20;
  const byTouch = matchMedia("(any-pointer: coarse)").matches;
  const CONFIG = {
    responsive: true,
    displaylogo: false,
    displayModeBar: byTouch ? false : "hover",
    modeBarButtons: [["toImage", "resetScale2d"]],
  };

  function houseTemplate() {
    const [text, soft, line, card] = ["--text", "--soft", "--line", "--card"].map(cssValue);
    const axis = {
      gridcolor: line,
      linecolor: line,
      zerolinecolor: line,
      automargin: true,
      tickfont: { color: soft },
      title: { standoff: 10, font: { size: 13 } },
    };
    return {
      layout: {
        font: { family: getComputedStyle(document.body).fontFamily, size: 13, color: text },
        colorway: cssValue("--series").split(/\s+/),
        paper_bgcolor: card,
        plot_bgcolor: card,
        xaxis: axis,
        yaxis: axis,
        margin: { l: 50, r: 20, t: 30, b: 40 },
        legend: { orientation: "h", x: 0, y: 1.02, yanchor: "bottom" },
        hoverlabel: { bgcolor: card, bordercolor: line, font: { color: text }, namelength: -1 },
      },
    };
  }

  const holders = [...document.querySelectorAll(".chart")];
  const figures = new Map(holders.map((holder) => [holder, embeddedIn(holder)]));
  const waiting = new Set(holders);
  const heightOf = (holder) => figures.get(holder).layout?.height ?? 400;
  let timer;

  function startPlotly() {
    const source = document.querySelector(".plotly-source");
    source?.replaceWith(Object.assign(document.createElement("script"), { text: source.text }));
  }

  function draw(holder) {
    startPlotly();
    waiting.delete(holder);
    const { data, layout: own } = structuredClone(figures.get(holder));
    const layout = { ...own, height: heightOf(holder), template: houseTemplate() };
    if (byTouch) layout.dragmode = false; // a swipe scrolls the page
    if (matchMedia("print").matches) layout.width = PRINTED_WIDTH_PX;
    Plotly.react(holder, data, layout, CONFIG);
    for (const drawing of holder.querySelectorAll(".main-svg")) drawing.ariaHidden = true;
  }

  function drawNextAfter(delayMs) {
    clearTimeout(timer);
    timer = setTimeout(() => {
      const [holder] = waiting;
      if (!holder || holders.length - waiting.size >= MOST_DRAWN_AHEAD) return;
      draw(holder);
      drawNextAfter(0);
    }, delayMs);
  }

  const nearView = new IntersectionObserver(
    (entries) => {
      for (const { target, isIntersecting } of entries) if (isIntersecting && waiting.has(target)) draw(target);
      drawNextAfter(PAUSE_MS);
    },
    { rootMargin: "200px" },
  );
  for (const holder of holders) holder.style.height = `${heightOf(holder)}px`;
  addEventListener("load", () => {
    for (const holder of holders) nearView.observe(holder);
    for (const action of ["pointermove", "pointerdown", "keydown", "scroll"]) {
      addEventListener(action, () => drawNextAfter(PAUSE_MS), { passive: true });
    }
  });
  addEventListener("beforeprint", () => waiting.forEach(draw));
  for (const query of ["(prefers-color-scheme: dark)", "print"]) {
    matchMedia(query).addEventListener("change", () => holders.filter((holder) => !waiting.has(holder)).forEach(draw));
  }
})();
