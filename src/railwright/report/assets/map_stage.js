"use strict";
// Draws the fabric as tiers of cells with bundles between them. Only a selection's own cables are lines.

const MOST_CELLS = 8000;
const MOST_NAMED_SPINES = 48;
const MOST_NAMED_HOSTS = 12;
const MOST_RINGS = 32;
const MOST_WIRE_LABELS = 4;
const TRUNK_WORDS = {
  cores: "to cores",
  pods: "to other groups",
  zones: "to other sites",
  appliances: "to other devices",
  spines: "leaf to spine",
  peers: "within a tier",
};

/** Drops the whole words that all the names start and end with, such as `MF0;` and `:MQM8700/U1`. */
function shortened(names) {
  const words = names.map((name) => name.split(/(?<=[-;_ ])|(?=[:/])/));
  const allShare = (place) => words.every((own) => own.length > 1 && own.at(place) === words[0].at(place));
  while (names.length > 1 && allShare(-1)) words.forEach((own) => own.pop());
  while (names.length > 1 && allShare(0) && words.every((own) => /[a-z]/i.test(own.slice(1).join("")))) {
    words.forEach((own) => own.shift());
  }
  return words.map((own) => own.join(""));
}

function markCell(cell, { fault, limit }) {
  if (fault) {
    cell.dataset.fault = TONES[fault];
    cell.setAttribute("aria-description", TONE_WORDS[TONES[fault]]);
  }
  if (limit) cell.dataset.limit = "";
}

function toneOf({ fault, limit }) {
  return TONES[fault] || (limit ? "limit" : "plain");
}

class MapStage {
  constructor(node, model, view) {
    Object.assign(this, { node, model, view, cells: new Map() });
  }

  draw() {
    const { model, view } = this;
    this.cells.clear();
    const zones = view.pod ? [this.openZone(view.pod)] : model.zones.map((zone) => this.zone(zone));
    const others = model.others.length > 0 && this.others();
    this.wires = document.createElementNS("http://www.w3.org/2000/svg", "svg");
    this.wires.setAttribute("aria-hidden", true);
    this.node.replaceChildren(element("div.sheet", null, zones, others, this.wires));
    makeTabStop(this.node);
  }

  colour(tally) {
    if (this.view.mode === "load") return rampColour(tally.load / 1000);
    return tally.fault ? `var(--fill-${TONES[tally.fault]})` : "var(--idle)";
  }

  /** A cell for one item, or for several that open their pod. */
  cell(items, size, label = "") {
    const { model } = this;
    const { up, down, all } = model.ofItems(items);
    const isSplit = this.view.mode === "load" && up.links && down.links;
    const style = { "--up": this.colour(isSplit ? up : all), "--down": this.colour(isSplit ? down : all) };
    const name = items.length === 1 ? model.name[items[0]] : counted(items.length, "device");
    const node = element(`button.cell.${size}`, { style, tabindex: -1, "aria-label": name });
    if (label) node.append(element("span", null, label));
    markCell(node, all);
    for (const item of items) this.cells.set(item, node);
    return Object.assign(node, { items });
  }

  row(items, size) {
    return element(
      "div.row",
      null,
      items.map((item) => this.cell([item], size)),
    );
  }

  /** A row of hosts or appliances. Those with faults show their names, unless `all` has many such. */
  namingFaulty(items, size, all = items) {
    const { model } = this;
    const faulty = all.filter((item) => model.isFaulty(item));
    const isNamed = (item) => faulty.length <= MOST_NAMED_HOSTS && faulty.includes(item);
    const cell = (item) => (isNamed(item) ? this.cell([item], "host", model.name[item]) : this.cell([item], size));
    return element("div.row", null, items.map(cell));
  }

  labelsOf(items) {
    const labels = shortened(items.map((item) => this.model.name[item]));
    return new Map(items.map((item, index) => [item, labels[index]]));
  }

  band(title, ...content) {
    return element("div.band", null, element("div.caption", null, title), content);
  }

  trunks(pod, kinds) {
    const drawn = kinds
      .filter((kind) => pod.trunks[kind])
      .map((kind) => {
        const tally = pod.trunks[kind];
        const load = this.view.mode === "load" && `, ${tally.load >= 10 ? "up to " : ""}${percent(tally.load)}`;
        const bar = element("i", { style: { "--up": this.colour(tally) } });
        return element("span.trunk", null, bar, `${counted(tally.links, "link")} ${TRUNK_WORDS[kind]}`, load);
      });
    return drawn.length > 0 && element("div.trunks", null, drawn);
  }

  cores(zone) {
    const size = zone.cores.length > 300 ? "tiny" : "small";
    return zone.cores.length > 0 && this.band(counted(zone.cores.length, "core"), this.row(zone.cores, size));
  }

  others() {
    const { others, role } = this.model;
    const counts = [...new Set(others.map((item) => role[item]))].map((kind) => {
      const count = counted(others.filter((item) => role[item] === kind).length, kind);
      return count + ({ host: " on no leaf", adapter: " in no known host" }[kind] ?? "");
    });
    return this.band(`Other devices: ${counts.join(", ")}`, this.namingFaulty(others, "small"));
  }

  zone(zone) {
    const title = this.model.zones.length > 1 && element("h3", null, zone.title);
    const count = this.model.pods.length;
    const style = { "--cell": `${count > 9 ? 9 : count > 2 ? 13 : 19}px` };
    const pods = element(
      "div.pods",
      { style },
      zone.pods.map((pod) => this.closedPod(pod)),
    );
    const leaves = zone.pods.some((pod) => pod.rails[0] >= 0) ? "leaves by rail" : "leaves";
    const guide = zone.pods.some((pod) => pod.spines.length)
      ? `${counted(zone.pods.length, "pod")}: spines on top, then ${leaves}, and hosts`
      : `${counted(zone.pods.length, "group")} of switches, with their hosts`;
    return element("div.zone", null, title, this.cores(zone), element("div.caption.guide", null, guide), pods);
  }

  closedPod(pod) {
    const { model } = this;
    const faults = pod.items.filter((item) => model.isFaulty(item)).length;
    const head = element(
      "button.head",
      { "aria-label": `Open ${pod.title}` },
      element("b", null, pod.title),
      element("span", null, counted(pod.hosts.length, "host")),
      faults && element("em", null, `${number(faults)} affected`),
    );
    const content = model.name.length > MOST_CELLS ? this.byRail(pod) : this.miniature(pod);
    return Object.assign(element("div.pod", null, head, this.trunks(pod, ["cores", "pods", "zones"]), content), {
      pod,
    });
  }

  byRail(pod) {
    const rails = pod.rails.map((rail) => pod.leaves.filter((leaf) => this.model.rail[leaf] === rail));
    const rows = [[pod.spines], rails, [pod.hosts]].map((groups) => groups.filter((items) => items.length));
    return rows.map((groups) =>
      element(
        "div.row.whole",
        null,
        groups.map((items) => this.cell(items, "small")),
      ),
    );
  }

  miniature(pod) {
    const units = pod.units.map((unit) => {
      const leaves = this.inRails(pod, unit).map((items) => this.row(items, "small"));
      return element("div.unit", null, element("div.rails", null, leaves), this.row(unit.hosts, "tiny"));
    });
    const layout = pod.rails[0] >= 0 ? "stacked" : "flowing";
    return [this.row(pod.spines, "small"), element(`div.${layout}`, { style: { "--rails": pod.rails.length } }, units)];
  }

  inRails(pod, unit) {
    return pod.rails.map((rail) => unit.leaves.filter((leaf) => this.model.rail[leaf] === rail));
  }

  openZone(pod) {
    const labels = this.labelsOf(pod.spines);
    const spines =
      pod.spines.length > MOST_NAMED_SPINES
        ? this.row(pod.spines, "medium")
        : element(
            "div.spines",
            null,
            pod.spines.map((spine) => this.cell([spine], "named", labels.get(spine))),
          );
    const leaves = counted(pod.leaves.length, ...(pod.spines.length ? ["leaf", "leaves"] : ["switch", "switches"]));
    const across = this.trunks(pod, ["peers", "pods", "zones", "appliances"]);
    return element(
      "div.zone.open",
      null,
      this.cores(pod.zone),
      this.trunks(pod, ["cores"]),
      pod.spines.length > 0 && this.band(counted(pod.spines.length, "spine"), spines),
      this.trunks(pod, ["spines"]),
      this.band(`${leaves} and ${counted(pod.hosts.length, "host")}`, across, this.openUnits(pod)),
    );
  }

  openUnits(pod) {
    const labels = this.labelsOf(pod.leaves);
    const units = pod.units.map((unit) => {
      const columns = this.inRails(pod, unit).map((leaves) =>
        element(
          "div",
          null,
          leaves.map((leaf) => this.cell([leaf], "named", labels.get(leaf))),
        ),
      );
      const row = this.namingFaulty(unit.hosts, "host", pod.hosts);
      const hosts = element("div.hosts", null, row, element("span.caption", null, unit.title));
      return element("div.unit", null, element("div.rails", null, columns), hosts);
    });
    if (pod.rails[0] < 0) return element("div.flowing", { style: { "--rails": 1 } }, units);
    const names = pod.rails.map((rail) => element("span.caption", null, rail < 0 ? "no rail" : `rail ${rail}`));
    return element("div.stacked", { style: { "--rails": pod.rails.length } }, element("div.rails", null, names), units);
  }

  /** Rings the chosen items if they are few, draws these links and planned cables, and fades what none of them touches. */
  highlight({ items = [], links = [], cables = [] }) {
    const { model, cells } = this;
    for (const cell of this.node.querySelectorAll(".chosen, .near")) cell.classList.remove("chosen", "near");
    for (const item of items) cells.get(item)?.classList.add(items.length > MOST_RINGS ? "near" : "chosen");
    const wires = new Map();
    const wireFor = (ends, kind) => {
      for (const item of ends) cells.get(item)?.classList.add("near");
      const id = `${kind} ${ends.sort()}`;
      if (!wires.has(id)) wires.set(id, { ends, kind, tally: new Tally() });
      return wires.get(id);
    };
    for (const link of links) {
      const wire = wireFor(model.endsOf(link), "real");
      wire.tally.add(model.ofLink(link));
      if (model.cable[link].proper) wire.label = model.rateWords(link);
    }
    for (const { mark, near, far } of cables)
      wireFor([near.item, far.item], "planned").tally.add(model.ofMarks([mark]));
    this.node.classList.toggle("fades", items.length > 0);

    const isDrawn = ({ ends: [a, b] }) => cells.has(a) && cells.has(b) && cells.get(a) !== cells.get(b);
    const drawn = [...wires.values()].filter(isDrawn);
    const origin = drawn.length > 0 && this.wires.getBoundingClientRect();
    const courses = drawn.map((wire) => ({ ...wire, ...this.course(wire, origin) }));
    const labelled = courses.filter(({ label }) => label && this.view.pod);
    const labels = labelled.length <= MOST_WIRE_LABELS ? labelled : [];
    this.wires.replaceChildren(
      ...courses.map(({ d, kind, tally }) => this.shape("path", { d, class: `${kind} ${toneOf(tally)}` })),
      ...labels.map(({ x, y, label }) => this.shape("text", { x, y }, label)),
    );
  }

  /** A wire's path, and where its label goes. A planned one runs beside any real one between the same cells. */
  course({ ends, kind }, origin) {
    const [upper, lower] = ends
      .map((item) => this.cells.get(item).getBoundingClientRect())
      .sort((a, b) => a.top - b.top);
    const across = kind === "planned" ? 0.75 : 0.5;
    const [x1, x2] = [upper, lower].map((box) => box.left + box.width * across - origin.left);
    const isLevel = lower.top < upper.bottom;
    const [y1, y2] = [upper.bottom - origin.top, (isLevel ? lower.bottom : lower.top) - origin.top];
    const bend = isLevel ? y1 + 26 : (y1 + y2) / 2;
    const x = Math.max(56, Math.min((x1 + x2) / 2, origin.width - 56));
    return { d: `M${x1} ${y1}C${x1} ${bend} ${x2} ${bend} ${x2} ${y2}`, x, y: bend };
  }

  shape(tag, attributes, text = "") {
    const node = document.createElementNS(this.wires.namespaceURI, tag);
    for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
    node.textContent = text;
    return node;
  }
}
