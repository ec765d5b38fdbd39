"use strict";
// The fabric map's controls. A view has a `name`, or else the number of a `mark` or of a `rank` of the busiest
// links. Its `pod` is the one to open if those imply none, and its `colour` is `load` or `health`.
(() => {
  const MOST_WIRES = 64;
  const root = document.getElementById("map");
  const part = (selector) => root.querySelector(selector);
  const model = mapModel;
  const home = model.pods.length === 1 && model.zones.length === 1 ? model.pods[0] : null;
  const drawn = { mode: "", pod: home, colour: "", extent: {} };
  const stage = new MapStage(part(".stage"), model, drawn);
  const panel = new MapPanel(part("aside"), model, stage, viewOf);

  function podView(pod) {
    return { pod: pod === home ? "" : model.pods.indexOf(pod) + 1, colour: drawn.colour };
  }

  /** The view of a place. A core is in no pod, so the open one stays open. */
  function viewOf(place) {
    if (!place) return podView(drawn.pod);
    return { ...podView(place.item !== undefined && !model.podOf[place.item] ? drawn.pod : home), name: place.name };
  }

  function draw(pod, mode) {
    const [hadFocus, scrollTop] = [stage.node.contains(document.activeElement), stage.node.scrollTop];
    const [isSamePod, isFirst] = [pod === drawn.pod, !drawn.mode];
    Object.assign(drawn, { pod, mode });
    root.dataset.colour = mode;
    stage.draw();
    if (!isFirst) stage.node.scrollTop = isSamePod ? scrollTop : 0;
    const hadCrumb = part(".crumbs").contains(document.activeElement);
    const whole = pod === home ? element("b", null, "Whole fabric") : viewLink("Whole fabric", "map", podView(home));
    const own = pod !== home && [
      model.zones.length > 1 && ` \u203a ${pod.zone.title}`,
      " \u203a ",
      element("b", null, pod.title),
    ];
    part(".crumbs").replaceChildren(element("span", null, whole, own));
    drawLegend();
    if (hadFocus || hadCrumb) part(".stage .cell")?.focus({ preventScroll: true });
  }

  function drawLegend() {
    const sample = (selector, marking, label) => element("span.key", null, element(selector, marking), label);
    const placed = model.marks.filter((mark) => mark.links.length + mark.items.length + mark.cables.length);
    const halves = "linear-gradient(var(--ramp-2) 50%, var(--ramp-5) 50%)";
    const colours =
      drawn.mode === "load"
        ? [
            rampKey("0", "100%"),
            key("var(--idle)", "idle"),
            key(halves, "top: busiest uplink; bottom: busiest downlink"),
          ]
        : [key("var(--idle)", "no fault known")];
    const keys = [
      ...colours,
      ...faultKeys(placed),
      placed.some(({ tone }) => tone === "limit") && sample("i.sign", { "data-sign": "limit" }, "bottleneck"),
      model.planned.length > 0 && sample("i.dashes", null, "planned cable, not in place"),
    ];
    part(".legend").replaceChildren(...keys.filter(Boolean));
  }

  /** The items to ring, and the links and planned cables to draw. */
  function extentOfPlace({ item, end, port, box, rack }) {
    if (end !== undefined) {
      const cables = [end, end ^ 1].flatMap((one) => model.plannedAtPort(model.itemAt[one], one));
      return { items: [item, model.itemAt[end ^ 1]], links: [end >> 1], cables };
    }
    if (port !== undefined) return { items: [item], cables: model.plannedAtPort(item, undefined, port) };
    if (item !== undefined) {
      const links = model.ends[item].map((own) => own >> 1);
      return { items: [item], links, cables: [...(model.plannedAt.get(item) ?? [])] };
    }
    const boxes = box === undefined ? (finder.contents[rack] ?? []) : [box];
    return { items: boxes.flatMap((one) => finder.itemsIn[one]) };
  }

  function extentOfMark(mark) {
    const [links, cables] = [mark.links, mark.cables].map((all) => (all.length > MOST_WIRES ? [] : all));
    return { items: model.itemsOf(mark), links, cables };
  }

  /** With nothing chosen, the faults are drawn, and the bottleneck too if they leave room. */
  function extentOfFaults() {
    const linksOf = (marks) => [...new Set(marks.flatMap((mark) => model.ownLinks(mark)))];
    const few = (all) => all.length <= MOST_WIRES;
    const links = [model.marks, model.marks.filter(({ tone }) => tone !== "limit")].map(linksOf).find(few);
    return { links, cables: [model.marks.flatMap((mark) => mark.cables)].find(few) };
  }

  function rankAsMark(rank) {
    const links = mapData.ranks[rank - 1];
    if (!links) return undefined;
    const title = `${counted(links.length, "link")} at ${percent(model.ofLink(links[0]).load)} load`;
    return { tone: "limit", title, anchor: "busiest-links", links, items: [], cables: [] };
  }

  /** What a view highlights, and how to fill the panel for it. */
  function subjectOf({ name, mark: number, rank }) {
    if (name.trim()) {
      const places = finder.find(name);
      if (places.length !== 1) {
        const items = places.map(({ item }) => item).filter((item) => item !== undefined);
        return [{ items }, () => panel.showFound(name, places)];
      }
      const extent = extentOfPlace(places[0]);
      return [extent, () => panel.showPlace(places[0], extent.items)];
    }
    const mark = model.marks[number - 1] ?? rankAsMark(rank);
    return mark ? [extentOfMark(mark), () => panel.showMark(mark)] : [extentOfFaults(), () => panel.showMarks()];
  }

  function show(view) {
    const [extent, fill] = subjectOf(view);
    const pods = [...new Set((extent.items ?? []).map((item) => model.podOf[item]).filter(Boolean))];
    const pod = pods.length > 1 ? home : (pods[0] ?? model.pods[view.pod - 1] ?? home);
    const mode = pressMode(root, view.colour, mapData.mode);
    Object.assign(drawn, { extent, colour: view.colour });
    if (pod !== drawn.pod || mode !== drawn.mode) draw(pod, mode);
    fill();
    stage.highlight(extent);
    const cell = stage.cells.get(extent.items?.[0]);
    if (!cell) return;
    reveal(stage.node, cell);
    makeTabStop(stage.node, cell);
    if (stage.node.contains(document.activeElement)) cell.focus({ preventScroll: true });
  }

  function describe({ items, end, planned }) {
    if (planned) return [planned.near.name, `No link. The plan has ${planned.far.name}.`];
    if (end !== undefined)
      return [`Port ${model.port[end]}`, `to ${model.endName(end ^ 1)}`, model.rateWords(end >> 1)];
    const { up, down } = model.ofItems(items);
    const busiest = (tally, words) =>
      model.load && tally.links && `Busiest link${model.tier[items[0]] ? words : ""}: ${percent(tally.load)}`;
    const names =
      items.length > 1 ? `${model.name[items[0]]} and ${number(items.length - 1)} more` : model.name[items[0]];
    const titles = [...new Set(items.flatMap((item) => model.marksAt(item)).map((mark) => mark.title))];
    return [
      names,
      finder.describe(finder.ofItem(items[0])),
      busiest(up, " up or across"),
      busiest(down, " down"),
      ...titles.slice(0, 5),
    ];
  }

  part(".modes").hidden = !model.load;
  addViewer(root, show);
  stage.node.addEventListener("click", ({ target, pointerType }) => {
    const [items, pod] = [target.closest(".cell")?.items, target.closest(".pod")?.pod];
    const isTooSmall = pod && pointerType === "touch";
    if (items?.length === 1 && !isTooSmall) openView("map", viewOf(finder.ofItem(items[0])));
    else if (pod) openView("map", podView(pod));
    else if (root.matches(".asked") && !NARROW.matches) navigate("map", podView(drawn.pod));
  });
  root.addEventListener("keydown", ({ key }) => {
    if (key === "Escape") navigate("map", podView(root.matches(".asked") ? drawn.pod : home));
  });
  new ResizeObserver(() => stage.highlight(drawn.extent)).observe(stage.node);
  bindModes(root, mapData.mode);
  bindTooltip(root, describe);
  bindArrows(stage.node);
  bindArrows(panel.node);
})();
