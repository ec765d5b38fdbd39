"use strict";
// The map's data, indexed. An item is a host, a switch or an appliance. Ends 2i and 2i + 1 are link i's.

/** The worst of some links: their number, the highest load in thousandths, and how they are marked. */
class Tally {
  links = 0;
  load = 0;
  fault = 0;
  limit = false;

  add({ links = 0, load = 0, fault = 0, limit = false }) {
    this.links += links;
    this.load = Math.max(this.load, load);
    this.fault = Math.max(this.fault, fault);
    this.limit ||= limit;
    return this;
  }
}

function append(index, key, value) {
  index.set(key, (index.get(key) ?? new Set()).add(value));
}

class MapModel {
  constructor(data) {
    const { items, links } = data;
    Object.assign(this, { zones: data.zones, others: data.others, marks: data.marks, zoneWord: data.zoneWord });
    Object.assign(this, items, { role: decoded(items.role), model: decoded(items.model), guid: decoded(items.guid) });
    Object.assign(this, {
      itemAt: links.item,
      load: links.load,
      port: decoded(links.port),
      portNames: links.port.values.map(String),
      cable: decoded(links.cable),
      alias: data.aliases,
      uncabled: data.uncabled,
      aliases: new Map(),
      planned: [],
      plannedAt: new Map(),
    });
    data.aliases.end.forEach((end, row) => append(this.aliases, end, data.aliases.text[row]));
    this.firstCalled = new Map(this.name.map((name, item) => [name, item]).reverse());
    this.pods = this.zones.flatMap((zone) => zone.pods);
    this.indexPods();
    this.indexMarks();
    this.tallyLinks();
  }

  indexPods() {
    this.podOf = [];
    this.zoneOf = [];
    this.zones.forEach((zone, index) => {
      Object.assign(zone, { title: `${this.zoneWord} ${index + 1}`, trunks: {} });
      for (const core of zone.cores) this.zoneOf[core] = zone;
      for (const pod of zone.pods) {
        const [leaves, hosts] = ["leaves", "hosts"].map((kind) => pod.units.flatMap((unit) => unit[kind]));
        const rails = [...new Set(leaves.map((leaf) => this.rail[leaf]))].sort((a, b) => (a >>> 0) - (b >>> 0));
        Object.assign(pod, { zone, leaves, hosts, rails, items: [...pod.spines, ...leaves, ...hosts], trunks: {} });
        for (const item of pod.items) [this.podOf[item], this.zoneOf[item]] = [pod, zone];
      }
    });
    this.pods.forEach((pod, index) => (pod.title = `${pod.spines.length ? "Pod" : "Group"} ${index + 1}`));
  }

  indexMarks() {
    [this.itemMarks, this.linkMarks] = [new Map(), new Map()];
    this.marks.forEach((mark, index) => {
      Object.assign(mark, { number: index + 1, cables: [] });
      for (const link of mark.links) append(this.linkMarks, link, mark);
      for (const item of this.itemsOf(mark)) append(this.itemMarks, item, mark);
    });
  }

  /** A planned cable is `{mark, near, far}`, from each of its ends. `locate` gives a port's place, if it has one. */
  indexPlanned(locate) {
    for (const mark of this.marks) {
      for (const names of mark.planned) {
        const [a, b] = names.map((name) => ({ ...locate(name), name }));
        const sides = [
          { mark, near: a, far: b },
          { mark, near: b, far: a },
        ];
        mark.cables.push(sides[0]);
        this.planned.push(...sides);
        for (const cable of sides.filter(({ near }) => near.item !== undefined)) {
          append(this.plannedAt, cable.near.item, cable);
          append(this.itemMarks, cable.near.item, mark);
        }
      }
    }
  }

  /** The planned cables of a port or device that is not on the map. */
  plannedOf(key) {
    const isOwn = (name) => name.startsWith(key) && /^([ :]|$)/.test(name.slice(key.length));
    return this.planned.filter(({ near }) => near.item === undefined && isOwn(nameKey(near.name)));
  }

  /** The cables that the plan wants at an item's port, which is an end or else a name. */
  plannedAtPort(item, end, port) {
    const cables = [...(this.plannedAt.get(item) ?? [])].filter(({ near }) => near.end === end);
    return end === undefined ? cables.filter(({ near }) => isPortCalled(near.port, port)) : cables;
  }

  /** A failed switch stands for its links, so that its sound neighbours are not marked. */
  ownLinks(mark) {
    const whole = new Set(mark.items);
    return mark.links.filter((link) => !this.endsOf(link).some((item) => whole.has(item)));
  }

  itemsOf(mark) {
    const linked = this.ownLinks(mark).flatMap((link) => this.endsOf(link));
    return [...new Set([...linked, ...mark.items, ...itemsOfCables(mark.cables)])];
  }

  endsOf(link) {
    return this.itemAt.slice(2 * link, 2 * link + 2);
  }

  tallyLinks() {
    this.ends = this.name.map(() => []);
    [this.up, this.down] = [0, 1].map(() => this.name.map(() => new Tally()));
    for (let link = 0; 2 * link < this.itemAt.length; link++) {
      const tally = this.ofLink(link);
      for (const end of [2 * link, 2 * link + 1]) {
        const [near, far] = [this.itemAt[end], this.itemAt[end ^ 1]];
        this.ends[near].push(end);
        (this.tier[far] < this.tier[near] ? this.down : this.up)[near].add(tally);
        const trunk = this.trunkOf(near, far, end);
        if (trunk) (this.podOf[near].trunks[trunk] ??= new Tally()).add(tally);
      }
    }
  }

  /** The bundle of its pod that a link counts in, seen from one end. Within a pod, only one end counts it. */
  trunkOf(near, far, end) {
    if (!this.podOf[near] || !this.tier[near]) return null;
    if (!this.tier[far]) return this.role[far] === "host" ? null : "appliances";
    if (this.zoneOf[far] !== this.zoneOf[near]) return "zones";
    if (!this.podOf[far]) return "cores";
    if (this.podOf[far] !== this.podOf[near]) return "pods";
    return end % 2 ? null : this.tier[near] === this.tier[far] ? "peers" : "spines";
  }

  ofMarks(marks = []) {
    const tally = new Tally();
    for (const { tone } of marks) tally.add({ fault: TONES.indexOf(tone), limit: tone === "limit" });
    return tally;
  }

  isFaulty(item) {
    return this.ofMarks(this.itemMarks.get(item)).fault > TONES.indexOf("info");
  }

  ofLink(link) {
    const load = this.load ? Math.max(this.load[2 * link], this.load[2 * link + 1]) : 0;
    return this.ofMarks(this.linkMarks.get(link)).add({ links: 1, load });
  }

  ofItems(items) {
    const [up, down, all] = [new Tally(), new Tally(), new Tally()];
    for (const item of items) {
      up.add(this.up[item]);
      down.add(this.down[item]);
      all.add(this.ofMarks(this.itemMarks.get(item)));
    }
    return { up, down, all: all.add({ load: Math.max(up.load, down.load) }) };
  }

  /** Each mark that touches an item, with the ports that it is at unless it is on the item as a whole. */
  marksAt(item) {
    const found = new Map([...(this.itemMarks.get(item) ?? [])].map((mark) => [mark, []]));
    for (const end of this.ends[item]) {
      for (const mark of this.linkMarks.get(end >> 1) ?? []) {
        if (!mark.items.includes(item)) found.set(mark, [...(found.get(mark) ?? []), this.port[end]]);
      }
    }
    for (const { mark, near } of this.plannedAt.get(item) ?? []) {
      const port = near.end === undefined ? near.port : this.port[near.end];
      if (!found.get(mark).includes(port)) found.get(mark).push(port);
    }
    return [...found].map(([mark, ports]) => {
      const where =
        ports.length > 4 ? `${ports.length} ports` : `port${ports.length > 1 ? "s" : ""} ${ports.join(", ")}`;
      return ports.length ? { ...mark, title: `${mark.title}, at ${where}` } : mark;
    });
  }

  endName(end, owner = this.name[this.itemAt[end]]) {
    return `${owner}${this.role[this.itemAt[end]] === "host" ? " " : ":"}${this.port[end]}`;
  }

  /** The name that finds an item: its GUID if a host has its name too. */
  address(item) {
    return (this.firstCalled.get(this.name[item]) !== item && this.guid[item]) || this.name[item];
  }

  endAddress(end) {
    return this.endName(end, this.address(this.itemAt[end]));
  }

  /** Such as `400 Gb/s`, or `100 of 400 Gb/s` for a link that is slower than it should be. */
  rateWords(link) {
    const { rate, proper } = this.cable[link];
    return proper ? `${rate.replace(proper.match(/ .*/)[0], "")} of ${proper}` : rate;
  }

  roleWords(item) {
    return this.role[item] + (this.rail[item] >= 0 ? `, rail ${this.rail[item]}` : "");
  }
}

function itemsOfCables(cables) {
  return cables.flatMap(({ near, far }) => [near.item, far.item]).filter((item) => item !== undefined);
}

function percent(thousandths) {
  return thousandths === 0 ? "idle" : thousandths < 10 ? "<1%" : `${Math.round(thousandths / 10)}%`;
}
