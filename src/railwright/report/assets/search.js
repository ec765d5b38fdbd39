"use strict";
// What a name refers to, for the search boxes and the addresses of both the map and the floor plan.
//
// A place is `{name}` with whichever apply of the map's `item`, `end` and `port` (one that has no link),
// and the floor's `rack` and `box`. Its name finds it again.

const MOST_EXPANDED = 20000;

/** Equal for names that differ in case, spaces or quotes. */
function nameKey(name) {
  const spaced = name.toLowerCase().replace(/["`]/g, "").replace(/\s+/g, " ");
  return spaced.replace(/ ?: ?/g, ":").trim();
}

/** Equal for the spellings of a GUID or a MAC, and null for any other text. A GID ends with its port's GUID. */
function hexKey(key) {
  const [, prefix, rest] = key.match(/^(?:(?:guid|mac)[ :=]*)?(0x|[shr]-)?(.*)$/);
  const digits = rest.replace(/[-:. ]/g, "");
  const isHex = /^[0-9a-f]+$/.test(digits) && (prefix || digits.length >= 12);
  return isHex ? digits.slice(-16).replace(/^0+/, "") : null;
}

function indexBy(values, keyOf) {
  const index = new Map();
  values.forEach((value, row) => {
    const key = value && keyOf(value);
    if (index.has(key)) index.get(key).push(row);
    else if (key) index.set(key, [row]);
  });
  return index;
}

/** The names in a host list such as `gpu[001-003,007]`. */
function expanded(key) {
  const [, start, ranges, end] = key.match(/^([^[]*)\[([\d,-]+)\]([^[]*)$/) ?? [];
  if (!ranges) return [key];
  return ranges.split(",").flatMap((range) => {
    const [first, last = first] = range.split("-");
    const length = Math.min(MOST_EXPANDED, last - first + 1);
    return Array.from({ length }, (_, step) => start + String(Number(first) + step).padStart(first.length, "0") + end);
  });
}

class Finder {
  /** Either of the map's model and the floor's data may be null. */
  constructor(map, floor) {
    const none = { name: [], rack: [] };
    Object.assign(this, { map, racks: floor?.racks ?? none, boxes: floor?.boxes ?? none });
    this.itemNames = map?.name ?? [];
    this.itemsByName = indexBy(this.itemNames, nameKey);
    this.itemsByShortName = indexBy(this.itemNames, (name) => nameKey(name).split(".")[0]);
    this.itemsByGuid = indexBy(map?.guid ?? [], hexKey);
    map?.uncabled.guid.forEach((guid, row) => this.itemsByGuid.set(hexKey(guid), [map.uncabled.host[row]]));
    this.racksByName = indexBy(this.racks.name, nameKey);
    this.boxesByName = indexBy(this.boxes.name, nameKey);
    this.contents = this.racks.name.map(() => []);
    this.boxes.rack.forEach((rack, box) => this.contents[rack].push(box));
    this.boxOf = this.itemNames.map((name, item) => this.boxHolding(name, map.place[item]));
    this.itemsIn = this.boxes.name.map(() => []);
    this.boxOf.forEach((box, item) => this.itemsIn[box]?.push(item));
  }

  /** A tray holds two switches under a name of its own, so the rack and unit come before the name. */
  boxHolding(name, place) {
    return this.boxesAt(nameKey(place))[0] ?? this.boxesByName.get(nameKey(name))?.[0];
  }

  /** The boxes at `r02-09 U12`. What follows the unit, such as a port's label, is ignored. */
  boxesAt(key) {
    const [, rack, unit] = key.match(/^(?:rack )?(\S+?)[ ,:/]*u ?(\d+)\b/) ?? [];
    const { unit: lowest, height } = this.boxes;
    const holds = (box) => lowest[box] > 0 && lowest[box] <= unit && unit < lowest[box] + height[box];
    return (this.racksByName.get(rack) ?? []).flatMap((row) => this.contents[row].filter(holds));
  }

  ofItem(item) {
    const box = this.boxOf[item];
    return { name: this.map.address(item), item, box, rack: this.boxes.rack[box] };
  }

  ofEnd(end) {
    return { ...this.ofItem(this.map.itemAt[end]), name: this.map.endAddress(end), end };
  }

  ofBox(box) {
    const items = this.itemsIn[box];
    return items.length === 1 ? this.ofItem(items[0]) : { name: this.boxes.name[box], box, rack: this.boxes.rack[box] };
  }

  ofRack(rack) {
    return { name: this.racks.name[rack], rack };
  }

  /** The places that a query means. Failing that, those whose names hold it. */
  find(query) {
    const [key, item] = [nameKey(query), this.itemNames.indexOf(query)];
    if (item >= 0) return [this.ofItem(item)];
    if (!key) return [];
    for (const way of [this.named, this.withoutRack, this.link, this.listed, this.containing]) {
      const places = way.call(this, key);
      if (places.length) return places;
    }
    return [];
  }

  /** What one whole name means. */
  named(key) {
    for (const way of [this.device, this.racked, this.portOfDevice, this.portAlone, this.absent]) {
      const places = way.call(this, key);
      if (places.length) return places;
    }
    return [];
  }

  items(key) {
    const withoutDomain = /^[\w.-]+$/.test(key) && key.replace(/\.[a-z].*/, "");
    const byName = this.itemsByName.get(key) ?? this.itemsByShortName.get(key) ?? this.itemsByName.get(withoutDomain);
    return byName ?? this.itemsByGuid.get(hexKey(key)) ?? [];
  }

  device(key) {
    return this.items(key).map((item) => this.ofItem(item));
  }

  /** A box, a rack, or a unit in a rack. An empty unit gives its rack. */
  racked(key) {
    const boxes = this.boxesByName.get(key) ?? this.boxesAt(key);
    if (boxes.length) return boxes.map((box) => this.ofBox(box));
    const racks = this.racksByName.get(key.replace(/^rack /, "").replace(/[ ,]+u ?\d*$/, "")) ?? [];
    return racks.map((rack) => this.ofRack(rack));
  }

  /** `leaf020:7`, `leaf020 port 7`, `gpu071 mlx5_5` and the like. A port that has no link gives its device. */
  portOfDevice(key) {
    for (const { index } of [...key.matchAll(/[ :/]/g)].reverse()) {
      const [item] = this.items(key.slice(0, index));
      if (item === undefined) continue;
      const port = key.slice(index + 1).replace(/^port /, "");
      const ends = this.endsCalled(item, port);
      if (ends.length) return ends.map((end) => this.ofEnd(end));
      if (/ to | in | \(|[,>\u2194\u2192]/.test(port)) return [];
      return [{ ...this.ofItem(item), name: key, port }];
    }
    return [];
  }

  /** The ends of an item that have this name. Failing that, those that start with it, unless it ends a number. */
  endsCalled(item, port) {
    const { map } = this;
    const wanted = port
      .replace(/^hca-(\d+)/, (_, number) => `mlx5_${number - 1}`)
      .replace(/ (?:port )?(\d+)$/, ":$1")
      .replace(/^0+(?=\d+$)/, "");
    const namesOf = (end) => [map.port[end], ...(map.aliases.get(end) ?? [])].map(nameKey);
    const called = (fits) => map.ends[item].filter((end) => namesOf(end).some(fits));
    const whole = called((name) => [port, wanted, `adapter:${wanted}`].some((one) => isPortCalled(name, one)));
    return whole.length || /\d$/.test(wanted) ? whole : called((name) => name.startsWith(wanted));
  }

  /** A port's GUID, MAC or netdev, its adapter's GUID, or an interface on whichever devices have it. */
  portAlone(key) {
    const { map } = this;
    if (!map || /^\d{1,5}$/.test(key)) return [];
    const aliasKey = (alias) => hexKey(nameKey(alias)) ?? nameKey(alias);
    this.aliasesByKey ??= indexBy(map.alias.text, aliasKey);
    const ends = (this.aliasesByKey.get(aliasKey(key)) ?? []).map((row) => map.alias.end[row]);
    const ports = new Set(map.portNames.filter((name) => isPortCalled(nameKey(name), key)));
    if (ports.size) map.port.forEach((name, end) => ports.has(name) && ends.push(end));
    return [...new Set(ends)].map((end) => this.ofEnd(end));
  }

  /** A device or port that only the plan has. */
  absent(key) {
    return this.map?.plannedOf(key).length ? [{ name: key }] : [];
  }

  /** A link by both its ends. Ends that no link joins are two matches. */
  link(key) {
    const ends = key.split(/ to | ?(?:<?->|\u2194|\u2192) ?/);
    if (ends.length !== 2) return [];
    const [near, far] = ends.map((end) => this.named(end));
    const leadsFar = ({ end }) => end !== undefined && far.some(({ item }) => item === this.map.itemAt[end ^ 1]);
    const joining = near.filter(leadsFar);
    return joining.length ? joining : [...near, ...far];
  }

  /** Names with commas between them, and host lists. */
  listed(key) {
    const names = key.split(/ ?,(?![\d,-]*\]) ?(?:and )?| and /).flatMap(expanded);
    if (names.length === 1 && names[0] === key) return [];
    const [first] = this.named(names[0] ?? "");
    const owner = first?.end !== undefined && nameKey(this.map.address(first.item));
    const ownEnds = (name) => (owner ? this.portOfDevice(`${owner} ${name}`).filter(({ port }) => !port) : []);
    return distinct(names.flatMap((name) => (ownEnds(name).length ? ownEnds(name) : this.named(name))));
  }

  /** A name with its rack after it, as in `gpu071 (r02-02 U17)` and `gpu071 in r02-02 U17`. */
  withoutRack(key) {
    const rest = key.replace(/ \([^)]*\)?| in [^,]*/g, "");
    return rest === key ? [] : this.find(rest);
  }

  /** Names that start with the query come first, and aliases last. Six hexadecimal digits may be in a GUID. */
  containing(key) {
    const [starting, others] = [[], []];
    const collect = (index, wanted, placeOf) => {
      for (const [name, rows] of index ?? []) {
        if (name.includes(wanted)) (name.startsWith(wanted) ? starting : others).push(...rows.map(placeOf));
      }
    };
    collect(this.itemsByName, key, (item) => this.ofItem(item));
    collect(this.racksByName, key, (rack) => this.ofRack(rack));
    collect(this.boxesByName, key, (box) => this.ofBox(box));
    const digits = key.replace(/^0x0*|:/g, "");
    if (/^[0-9a-f]{6,}$/.test(digits)) {
      collect(this.itemsByGuid, digits, (item) => this.ofItem(item));
      collect(this.aliasesByKey, digits, (row) => this.ofEnd(this.map.alias.end[row]));
    }
    if (!starting.length && !others.length && key.length > 1) {
      const texts = [...(this.aliasesByKey ?? [])].filter(([alias]) => !/^[0-9a-f]+$/.test(alias));
      collect(texts, key, (row) => this.ofEnd(this.map.alias.end[row]));
    }
    return distinct([...starting, ...others]);
  }

  /** What a place is, and where. */
  describe({ item, end, box, rack }) {
    if (end !== undefined) return `to ${this.map.endName(end ^ 1)}`;
    if (item !== undefined) return [this.map.roleWords(item), this.where(box)].filter(Boolean).join(", ");
    return rack === undefined ? "only in the plan" : this.where(box) || "rack";
  }

  where(box) {
    const { rack, unit } = this.boxes;
    return box === undefined ? "" : this.racks.name[rack[box]] + (unit[box] > 0 ? ` U${unit[box]}` : "");
  }
}

function distinct(places) {
  return [...new Map(places.map((place) => [place.name, place])).values()];
}

/** An adapter's name stands for its ports. An interface's word may be cut, as in `Et1/1`, or have Junos's unit. */
function isPortCalled(name, wanted) {
  if (name === wanted || name.replace(/:\d+$/, "") === wanted || name === wanted.replace(/\.\d+$/, "")) return true;
  const [whole, cut] = [name, wanted].map((text) => text.match(/^([a-z]{2,}) ?(\d+(?:\/\d+)*)$/));
  return Boolean(whole && cut) && whole[1].startsWith(cut[1]) && whole[2] === cut[2];
}

/** What a panel shows of a search with no match or with several. `linkTo` makes the link to a place. */
function foundList(query, places, linkTo) {
  if (!places.length) {
    const advice = "Try a host, a switch, a port such as SWITCH:7 or HOST mlx5_0, a rack, a GUID or a MAC.";
    return [`Nothing matches \u201c${query.trim()}\u201d`, element("p.soft", null, advice)];
  }
  const row = (place) => element("li", null, linkTo(place), element("span.soft", null, ` ${finder.describe(place)}`));
  return [
    counted(places.length, "match", "matches"),
    element("ul.found", null, places.slice(0, MOST_LISTED).map(row)),
    moreThan(places.length, MOST_LISTED, "Type more of the name."),
  ];
}

const [mapData, floorData] = ["map", "floor"].map((id) => {
  const root = document.getElementById(id);
  return root && embeddedIn(root);
});
const mapModel = mapData && new MapModel(mapData);
const finder = new Finder(mapModel, floorData);
mapModel?.indexPlanned((name) => finder.portOfDevice(nameKey(name))[0] ?? {});
