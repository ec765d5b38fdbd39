"use strict";
// The panel beside the map: what is marked, what a search finds, or one switch, host or link.

const MOST_PLACES = 6;
const MOST_IN_FULL = 500;
const MOST_PORTS = 1024;
const MOST_UNFOLDED_PORTS = 16; // on a narrow page, where the panel is above the drawing

class MapPanel {
  /** `viewOf` gives the view of a place, or without one, the view with nothing chosen. */
  constructor(node, model, stage, viewOf) {
    Object.assign(this, { node, model, stage, viewOf });
  }

  show(title, ...content) {
    fillPanel(this.node, addressOf("map", this.viewOf()), title, content);
  }

  linkTo(place, label = place.name) {
    return viewLink(label, "map", this.viewOf(place));
  }

  itemLink(item, label = this.model.name[item]) {
    return this.linkTo(finder.ofItem(item), label);
  }

  endLink(end, label = this.model.endName(end)) {
    return this.linkTo(finder.ofEnd(end), label);
  }

  /** The rack and unit, as a link if there is a floor plan. */
  rackLink({ name, item, box, rack }) {
    if (rack === undefined) return this.model.place[item];
    return viewLink(finder.where(box) || name, "floor", { name });
  }

  rate(link, words = this.model.rateWords(link)) {
    return this.model.cable[link].proper ? element("strong.slow", null, words) : words;
  }

  linkLine(link) {
    const { model } = this;
    const end = 2 * link + Number(model.tier[model.itemAt[2 * link + 1]] < model.tier[model.itemAt[2 * link]]);
    const name = `${model.endName(end)} \u2194 ${model.endName(end ^ 1)}`;
    return element("div", null, this.endLink(end, name), model.cable[link].proper && [" ", this.rate(link)]);
  }

  /** Where the plan wants a cable, and what its first end has instead. */
  plannedLine({ near, far }) {
    let now = "has no link";
    if (near.end !== undefined)
      now = (near.end ^ 1) === far.end ? "is not as planned" : ["goes to ", this.endLink(near.end ^ 1)];
    return element("div.planned", null, this.linkTo(near), " ", now, ". The plan has ", this.linkTo(far), ".");
  }

  /** A planned cable's line names its devices and the link that is there instead, so they get no line. */
  placesOf(mark) {
    const told = new Set(mark.cables.filter(({ near }) => near.end !== undefined).map(({ near }) => near.end >> 1));
    const links = this.model.ownLinks(mark).filter((link) => !told.has(link) || this.model.cable[link].proper);
    const named = new Set(itemsOfCables(mark.cables));
    return [
      ...mark.cables.map((cable) => () => this.plannedLine(cable)),
      ...links.map((link) => () => this.linkLine(link)),
      ...mark.items.filter((item) => !named.has(item)).map((item) => () => this.itemLink(item)),
    ];
  }

  card(mark, mostPlaces) {
    const places = this.placesOf(mark);
    const all = viewLink(`show all ${number(places.length)}`, "map", {
      colour: this.viewOf().colour,
      mark: mark.number,
    });
    const rest = mostPlaces === MOST_IN_FULL ? moreThan(places.length, mostPlaces) : places.length > mostPlaces && all;
    return markCard(
      mark,
      element(
        "div.places",
        null,
        places.slice(0, mostPlaces).map((line) => line()),
        rest,
      ),
      !places.length && mark.tone !== "limit" && element("div.soft", null, "It has no single place on this map."),
    );
  }

  cards(marks, mostPlaces = 0) {
    const all = [...marks];
    const card = (mark) => (mostPlaces ? this.card(mark, mostPlaces) : markCard(mark));
    return [all.slice(0, MOST_LISTED).map(card), moreThan(all.length, MOST_LISTED)];
  }

  showMarks() {
    const { marks } = this.model;
    const [limits, faults] = [true, false].map((wanted) => marks.filter((mark) => (mark.tone === "limit") === wanted));
    const none = element("p.soft", null, "The input shows no fault here. That does not mean that it was tested.");
    fillPanel(
      this.node,
      null,
      "Faults and limits",
      faults.length ? this.cards(faults, faults.length > 4 ? 2 : MOST_PLACES) : none,
      this.cards(limits, 2),
      mapData.ranks.length > 0 && element("p", null, element("a", { href: "#busiest-links" }, "The busiest links")),
    );
  }

  showMark(mark) {
    this.show("Places", this.card(mark, MOST_IN_FULL));
  }

  showFound(query, places) {
    this.show(...foundList(query, places, (place) => this.linkTo(place)));
  }

  /** `items` are those that the place holds, if it is a rack or a box. */
  showPlace(place, items) {
    if (place.end !== undefined) return this.showLink(place.end);
    if (place.item !== undefined) return this.showItem(place);
    const [, list] = items.length
      ? foundList(
          "",
          items.map((item) => finder.ofItem(item)),
          (one) => this.linkTo(one),
        )
      : [];
    const cables = this.model.plannedOf(nameKey(place.name));
    const absence = cables.length ? "The plan has it, but it was not found." : "It has no link in the backend network.";
    this.show(
      place.rack !== undefined && place.box === undefined ? `Rack ${place.name}` : place.name,
      facts([["Floor plan", this.rackLink(place)]]),
      list ?? element("p", null, absence),
      this.cards(new Set(cables.map(({ mark }) => mark))),
      cables.slice(0, MOST_LISTED).map((cable) => this.plannedLine(cable)),
      moreThan(cables.length, MOST_LISTED),
    );
  }

  showItem(place) {
    const { model } = this;
    const { item, port } = place;
    const cables = [...(model.plannedAt.get(item) ?? [])];
    const count = model.ends[item].length;
    const wanted = port === undefined ? [] : model.plannedAtPort(item, undefined, port);
    this.show(
      model.name[item],
      wanted.slice(0, 1).map((cable) => this.plannedLine(cable)),
      port !== undefined &&
        !wanted.length &&
        element("p.planned", null, `It has no link at \u201c${port}\u201d on this map.`),
      facts([
        ["Role", model.roleWords(item)],
        ["Model", model.model[item]],
        ["Rack", this.rackLink(finder.ofItem(item))],
        ["GUID", model.guid[item]],
        ["Ports", `${number(count)}${model.ports[item] > 0 ? ` of ${number(model.ports[item])}` : ""} on this map`],
      ]),
      this.cards(model.marksAt(item)),
      model.tier[item] > 0 && this.faceplate(item, cables),
      this.portTable(item, cables),
    );
  }

  /** A switch's ports by number. Ports that go by an interface's name are only in the table. */
  faceplate(item, cables) {
    const { model } = this;
    const endAt = new Map(model.ends[item].map((end) => [Number(model.port[end]), end]));
    if (endAt.has(NaN)) return null;
    const portCell = (port, place, tally, style) => {
      const href = addressOf("map", this.viewOf(place));
      const cell = element("a.cell.medium", { href, style, tabindex: -1, "aria-label": `Port ${port}` });
      markCell(cell, tally);
      return cell;
    };
    const length = Math.min(MOST_PORTS, Math.max(model.ports[item], ...endAt.keys(), 0));
    const ports = Array.from({ length }, (_, index) => {
      const [port, end] = [index + 1, endAt.get(index + 1)];
      if (end !== undefined) {
        const tally = model.ofLink(end >> 1);
        const style = { "--up": this.stage.colour(tally), "--down": this.stage.colour(tally) };
        return Object.assign(portCell(port, finder.ofEnd(end), tally, style), { end });
      }
      const planned = cables.find(({ near }) => near.port === String(port));
      if (!planned) return element("span.vacant", { title: `Port ${port}: no link on this map` });
      return Object.assign(portCell(port, planned.near, model.ofMarks([planned.mark]), {}), { planned });
    });
    return element("div.faceplate", null, ports);
  }

  /** A row for each link, and for each port where the plan wants one. */
  portTable(item, cables) {
    const { model } = this;
    const row = (tone, port, far, planned, values) => {
      const plan = planned && element("div.plan", null, "plan: ", this.linkTo(planned.far));
      const figures = values.map((value) => element("td.figure", null, value));
      return element(`tr.${tone}`, null, element("td", null, port), element("td", null, far, plan), figures);
    };
    const linked = model.ends[item].map((end) => {
      const loads = model.load ? [end, end ^ 1].map((one) => percent(model.load[one])) : [];
      const rate = this.rate(end >> 1, model.rateWords(end >> 1).replace(" Gb/s", ""));
      const planned = cables.find(({ near }) => near.end === end);
      const tone = toneOf(model.ofLink(end >> 1).add(model.ofMarks(planned && [planned.mark])));
      const far = this.itemLink(model.itemAt[end ^ 1], model.endName(end ^ 1));
      return [model.port[end], row(tone, this.endLink(end, model.port[end]), far, planned, [rate, ...loads])];
    });
    const vacant = new Map(
      cables.filter(({ near }) => near.end === undefined).map((cable) => [cable.near.port, cable]),
    );
    const missing = [...vacant].map(([port, cable]) => {
      const blanks = model.load ? ["", "", ""] : [""];
      return [
        port,
        row(cable.mark.tone, this.linkTo(cable.near, port), element("strong", null, "no link"), cable, blanks),
      ];
    });
    const order = new Intl.Collator("en", { numeric: true }).compare;
    const rows = [...linked, ...missing].sort(([a], [b]) => order(a, b)).map(([, line]) => line);
    if (!rows.length) return null;
    const figures = ["Gb/s", ...(model.load ? ["Out", "In"] : [])].map((name) => element("th.figure", null, name));
    const header = element("tr", null, element("th", null, "Port"), element("th", null, "To"), figures);
    const table = element("table", null, element("thead", null, header), element("tbody", null, rows));
    if (!NARROW.matches || rows.length <= MOST_UNFOLDED_PORTS) return table;
    return element("details", null, element("summary", null, `All ${rows.length} ports`), table);
  }

  showLink(end) {
    const { model } = this;
    const { length, medium } = model.cable[end >> 1];
    const side = (one) => {
      const rack = this.rackLink(finder.ofEnd(one));
      const aliases = [...(model.aliases.get(one) ?? [])].join(", ");
      const name = this.itemLink(model.itemAt[one], model.endName(one));
      return [name, rack && [" in ", rack], aliases && element("div.soft", null, aliases)];
    };
    const cables = [end, end ^ 1].flatMap((one) => model.plannedAtPort(model.itemAt[one], one).slice(0, 1));
    this.show(
      `Link at ${model.endName(end)}`,
      facts([
        ["From", side(end)],
        ["To", side(end ^ 1)],
        ["Rate", this.rate(end >> 1)],
        ["Cable", [length, medium].filter(Boolean).join(", ")],
        ["Load out", model.load && percent(model.load[end])],
        ["Load in", model.load && percent(model.load[end ^ 1])],
      ]),
      cables.map((cable) => this.plannedLine(cable)),
      this.cards(new Set([...(model.linkMarks.get(end >> 1) ?? []), ...cables.map(({ mark }) => mark)])),
    );
  }
}
