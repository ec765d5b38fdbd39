"use strict";
// The floor plan, a hall at a time and all to one scale, and the elevation of the chosen rack.
(() => {
  const ROLES = {
    node: "Nodes",
    "scale-up": "Scale-up",
    backend: "Backend",
    frontend: "Frontend",
    "out-of-band": "Out-of-band",
    dci: "DCI",
    manager: "Fabric managers",
  };
  const MARGIN_M = 0.5;
  const LEAST_SIDE_M = 12;
  const root = document.getElementById("floor");
  const [stage, panel, legend] = [".stage", "aside", ".legend"].map((one) => root.querySelector(one));
  const { racks, boxes, width_m, depth_m } = floorData;
  const { contents } = finder;
  const [roles, models] = [decoded(boxes.role), decoded(boxes.model)];
  const most = (values) => values.reduce((a, b) => Math.max(a, b), -Infinity);
  const fullest_w = most(racks.power_w);
  const kilowatts = (power_w) => `${number(power_w / 1000, 1)} kW`;
  const roleColour = (role) => `var(--role-${role}, var(--idle))`;
  const cells = [];
  const drawn = { mode: "", colour: "" };
  const linkTo = (label, name) => viewLink(label, "floor", { name, colour: drawn.colour });

  /** The map's marks of faults on some boxes. */
  function faultsOf(members) {
    const items = members.flatMap((box) => finder.itemsIn[box]);
    const marks = new Set(items.flatMap((item) => [...(mapModel.itemMarks.get(item) ?? [])]));
    return [...marks].filter(({ tone }) => tone in TONE_WORDS).sort((a, b) => a.number - b.number);
  }

  /** The sign of the worst of them. */
  function signOf(members) {
    const tone = TONES[most([0, ...faultsOf(members).map((mark) => TONES.indexOf(mark.tone))])];
    return tone ? { "data-fault": tone, "aria-description": TONE_WORDS[tone] } : {};
  }

  function hallsOf() {
    const halls = new Map();
    const hasSites = most(racks.site) > 0;
    racks.name.forEach((_, rack) => {
      const title = `${hasSites ? `Site ${racks.site[rack] + 1}, hall` : "Hall"} ${racks.hall[rack] + 1}`;
      if (!halls.has(title)) halls.set(title, []);
      halls.get(title).push(rack);
    });
    return [...halls].map(([title, members]) => {
      const [x, y] = [
        [racks.x_m, width_m],
        [racks.y_m, depth_m],
      ].map(([centres, size]) => {
        const start = -most(members.map((rack) => -centres[rack])) - size / 2 - MARGIN_M;
        return {
          centres,
          size,
          start,
          length: most(members.map((rack) => centres[rack])) + size / 2 + MARGIN_M - start,
        };
      });
      return { title, members, axes: [x, y] };
    });
  }

  function drawHall({ title, members, axes: [across, down] }, side_m) {
    const share = (metres, axis) => `${(100 * metres) / axis.length}%`;
    for (const rack of members) {
      const [left, top] = [across, down].map((axis) => share(axis.centres[rack] - axis.size / 2 - axis.start, axis));
      const style = { left, top, width: share(across.size, across), height: share(down.size, down) };
      const label = element("span", null, racks.name[rack].replace(/^site\d+-/, ""));
      const attributes = { style, tabindex: -1, "aria-label": racks.name[rack], ...signOf(contents[rack]) };
      const cell = element("button.cell.rack", attributes, label);
      cells[rack] = Object.assign(cell, { rack });
    }
    const power_w = members.reduce((sum, rack) => sum + racks.power_w[rack], 0);
    const style = { width: `${(100 * across.length) / side_m}%`, "aspect-ratio": across.length / down.length };
    return [
      element(
        "div.caption",
        null,
        element("b", null, title),
        ` ${counted(members.length, "rack")}, ${kilowatts(power_w)}`,
      ),
      element(
        "div.hall",
        { style },
        members.map((rack) => cells[rack]),
      ),
    ];
  }

  /** Halls with many rows are turned, so that the long side lies across the page. */
  function drawHalls() {
    const halls = hallsOf();
    const [wide, deep] = [0, 1].map((axis) => most(halls.map((hall) => hall.axes[axis].length)));
    if (deep > wide) for (const hall of halls) hall.axes.reverse();
    stage.classList.toggle("turned", deep > wide);
    const side_m = Math.max(wide, deep, LEAST_SIDE_M);
    const bar_m = side_m > 25 ? 5 : 2;
    const ruler = element("div.ruler", { style: { width: `${(100 * bar_m) / side_m}%` } }, `${bar_m} m`);
    stage.replaceChildren(
      element(
        "div.sheet",
        null,
        ruler,
        halls.map((hall) => drawHall(hall, side_m)),
      ),
    );
  }

  /** Stripes in proportion to the units that each role takes. */
  function roleFill(rack) {
    const units = Object.keys(ROLES).map((role) => [
      role,
      contents[rack].reduce((sum, box) => sum + (roles[box] === role) * boxes.height[box], 0),
    ]);
    const total = units.reduce((sum, [, count]) => sum + count, 0);
    let below = 0;
    const stops = units
      .filter(([, count]) => count)
      .map(([role, count]) => `${roleColour(role)} ${(100 * below) / total}% ${(100 * (below += count)) / total}%`);
    return total ? `linear-gradient(var(--upward), ${stops})` : "var(--idle)";
  }

  function recolour(mode) {
    cells.forEach((cell, rack) => {
      cell.style.background = mode === "role" ? roleFill(rack) : rampColour(racks.power_w[rack] / fullest_w);
    });
    const present = Object.keys(ROLES).filter((role) => boxes.role.values.includes(role));
    const keys =
      mode === "role"
        ? present.map((role) => key(roleColour(role), ROLES[role]))
        : [rampKey("0", kilowatts(fullest_w))];
    legend.replaceChildren(...keys, ...faultKeys(faults));
  }

  function elevation(rack, found) {
    const height = racks.height[rack];
    const numbers = Array.from({ length: height }, (_, row) =>
      element("span.u", { style: { "grid-area": `${row + 1} / 1` } }, String(height - row)),
    );
    const mounted = contents[rack]
      .filter((box) => boxes.unit[box] > 0 && boxes.height[box] > 0)
      .map((box) => {
        const place = `${height - boxes.unit[box] - boxes.height[box] + 2} / 2 / span ${boxes.height[box]}`;
        const style = { "grid-area": place, "--role": roleColour(roles[box]) };
        const href = addressOf("floor", { name: finder.ofBox(box).name, colour: drawn.colour });
        const cell = element(
          box === found ? "a.cell.box.chosen" : "a.cell.box",
          { style, href, tabindex: -1, ...signOf([box]) },
          element("b", null, boxes.name[box]),
          element("span", null, models[box]),
        );
        return Object.assign(cell, { box });
      });
    return element("div.elevation", { style: { "--units": height } }, numbers, mounted);
  }

  /** Each fault, with the boxes among these that it is on and a link to the map. */
  function faultCards(members) {
    const marks = faultsOf(members);
    const card = (mark) => {
      const own = members.filter((box) => faultsOf([box]).includes(mark));
      const places = own.map((box) => linkTo(`${boxes.name[box]}, ${finder.where(box)}`, finder.ofBox(box).name));
      const onMap = viewLink("show on the map", "map", { mark: mark.number });
      return markCard(mark, element("div.places", null, members.length > 1 && places, onMap));
    };
    return [marks.slice(0, MOST_LISTED).map(card), moreThan(marks.length, MOST_LISTED)];
  }

  function rackPage(rack) {
    const pdus = contents[rack].filter((box) => roles[box] === "pdu").length;
    const isOnMap = contents[rack].some((box) => finder.itemsIn[box].length);
    return [
      `Rack ${racks.name[rack]}`,
      facts([
        ["Power", `${kilowatts(racks.power_w[rack])} at most${pdus ? `, ${counted(pdus, "PDU")}` : ""}`],
        ["Weight", `${number(racks.weight_kg[rack])} kg`],
        ["Map", isOnMap && viewLink("its hosts and switches", "map", { name: racks.name[rack] })],
      ]),
      faultCards(contents[rack]),
      elevation(rack),
    ];
  }

  function boxPage({ name, box, rack }) {
    const isOnMap = finder.itemsIn[box].length > 0;
    return [
      `${boxes.name[box]} in ${finder.where(box)}`,
      facts([
        ["Model", models[box]],
        ["Power", `${number(boxes.power_w[box])} W at most`],
        ["Rack", linkTo(racks.name[rack], racks.name[rack])],
        ["Map", isOnMap && viewLink(name, "map", { name })],
      ]),
      faultCards([box]),
      elevation(rack, box),
    ];
  }

  function pageFor(query, places) {
    if (places.length !== 1) return foundList(query, places, ({ name }) => linkTo(name, name));
    const [{ name, box, rack }] = places;
    if (rack === undefined)
      return [name, element("p", null, "It is in no rack. ", viewLink("Show on the map", "map", { name }))];
    return box === undefined ? rackPage(rack) : boxPage(places[0]);
  }

  /** The rack of the first fault, or else the one with the most kinds of box. */
  function firstRack() {
    const faulty = faults.length ? contents.findIndex((own) => faultsOf(own).includes(faults[0])) : -1;
    const variety = contents.map((own) => new Set(own.map((box) => roles[box])).size);
    return faulty >= 0 ? faulty : variety.indexOf(most(variety));
  }

  function show({ name, colour }) {
    const [mode, isAsked] = [pressMode(root, colour, "role"), Boolean(name.trim())];
    if (mode !== drawn.mode) recolour(mode);
    Object.assign(drawn, { mode, colour });
    const places = isAsked ? finder.find(name) : [finder.ofRack(firstRack())];
    const hadBoxFocus = panel.contains(document.activeElement) && document.activeElement.matches(".box");
    fillPanel(panel, isAsked && addressOf("floor", { colour }), ...pageFor(name, places));
    const box = panel.querySelector(".box.chosen");
    if (box) makeTabStop(panel, box);
    if (box && hadBoxFocus) box.focus();

    const chosen = places.map(({ rack }) => cells[rack]).filter(Boolean);
    for (const cell of stage.querySelectorAll(".chosen")) cell.classList.remove("chosen");
    for (const cell of chosen) cell.classList.add("chosen");
    makeTabStop(stage, chosen[0]);
    if (isAsked && chosen.length) reveal(stage, chosen[0]);
  }

  function describe({ rack, box }) {
    const titles = faultsOf(box === undefined ? contents[rack] : [box]).map((mark) => mark.title);
    const lines =
      box === undefined
        ? [racks.name[rack], `${kilowatts(racks.power_w[rack])} at most`]
        : [boxes.name[box], models[box]];
    return [...lines, ...titles.slice(0, 5)];
  }

  const faults = faultsOf(contents.flat());
  drawHalls();
  addViewer(root, show);
  stage.addEventListener("click", ({ target }) => {
    if (target.rack !== undefined) openView("floor", { name: racks.name[target.rack], colour: drawn.colour });
  });
  root.addEventListener("keydown", ({ key }) => key === "Escape" && navigate("floor", { colour: drawn.colour }));
  bindModes(root, "role");
  bindTooltip(root, describe);
  bindArrows(stage);
  bindArrows(panel);
})();
