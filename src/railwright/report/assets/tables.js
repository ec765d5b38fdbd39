"use strict";
// Sorts, filters, downloads and prints each table. The page holds every row, and shows the first few.
(() => {
  const FEWEST_TO_FILTER = 9;
  const MORE_ROWS = 500;
  const NARROW_PX = 700;
  const PAPER_PX = { portrait: 700, landscape: 960 };
  const PRINTED_SCALE = { usual: 0.85, least: 0.68 };
  const NEXT_DIRECTION = { none: "ascending", ascending: "descending", descending: "none" };
  const natural = new Intl.Collator("en", { numeric: true });

  const make = (tag, properties) => Object.assign(document.createElement(tag), properties);
  const inCsv = (cell) => cell.dataset.csv ?? cell.textContent;
  const count = (number) => number.toLocaleString("en-US");

  /** Numbers come before words and unknown values last, in both directions. */
  function sorted(rows, column, sign) {
    const keyed = rows.map((row) => {
      const cell = row.cells[column];
      const kind = "order" in cell.dataset ? 0 : inCsv(cell) ? 1 : 2;
      return { row, kind, number: Number(cell.dataset.order ?? 0), text: inCsv(cell) && cell.textContent };
    });
    keyed.sort((a, b) => a.kind - b.kind || sign * (a.number - b.number || natural.compare(a.text, b.text)));
    return keyed.map(({ row }) => row);
  }

  /** Excel needs the byte order mark beyond ASCII, and most other programs misread it. */
  function csvOf(rows) {
    const quoted = (text) => (/[",;\t\r\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text);
    const text = rows.map((row) => `${[...row.cells].map((cell) => quoted(inCsv(cell))).join(",")}\r\n`).join("");
    return new Blob([/[^\x00-\x7f]/.test(text) ? "\ufeff" : "", text], { type: "text/csv;charset=utf-8" });
  }

  /** How much of a stacked row a column takes. */
  function spanOf(rows, column) {
    const longest = Math.max(...rows.map((row) => row.cells[column].textContent.length));
    return longest > 30 ? "all" : longest > 13 ? "two" : "one";
  }

  class Table {
    constructor(root) {
      this.root = root;
      this.node = root.querySelector("table");
      this.frame = this.node.parentElement;
      this.headers = [...this.node.tHead.rows[0].cells];
      this.written = [...this.node.tBodies[0].rows];
      this.rows = this.written;
      this.limit = Number(root.dataset.firstRows);
      this.spans = this.headers.map((_, column) => spanOf(this.written.slice(0, this.limit), column));
      this.addControls();
      this.update();
      root.addEventListener("reveal", ({ target }) => this.reveal(target));
      new ResizeObserver(() => requestAnimationFrame(() => this.fit())).observe(root);
      addEventListener("beforeprint", () => this.fitPaper());
    }

    addControls() {
      const name = this.node.ariaLabel;
      const button = (textContent, onclick, ariaLabel = null) => make("button", { textContent, onclick, ariaLabel });
      this.filter = make("input", { type: "search", placeholder: "Filter rows", ariaLabel: `Filter ${name}` });
      this.filter.oninput = () => this.update();
      this.status = make("span", { className: "count", role: "status" });
      this.more = button("", () => this.showMore());
      this.more.className = "more";
      const tools = make("div", { className: "table-tools" });
      if (this.rows.length >= FEWEST_TO_FILTER) tools.append(this.filter, this.status);
      tools.append(
        button("CSV", () => this.download(), `Download CSV of ${name}`),
        button("Print", () => this.print(), `Print ${name}`),
      );
      this.root.prepend(tools);
      this.root.append(this.more);
      for (const header of this.headers) {
        if (!header.textContent || this.rows.length < 2) continue;
        header.replaceChildren(button(header.textContent, () => this.sort(header)));
      }
    }

    /** Shows the first rows that hold every word of the filter. */
    update() {
      const query = this.filter.value.trim();
      const words = query ? query.toLowerCase().split(/\s+/) : [];
      const textOf = (row) => [...row.cells].map((cell) => `${cell.textContent} ${cell.dataset.csv ?? ""}`).join(" ");
      const holds = (row, word) => (row.searched ??= textOf(row).toLowerCase()).includes(word);
      this.matches = [];
      for (const row of this.rows) {
        row.hidden = !words.every((word) => holds(row, word));
        if (row.hidden) continue;
        const isBeyond = this.matches.push(row) > this.limit;
        row.classList.toggle("beyond", isBeyond);
        if (!isBeyond) this.label(row);
      }
      const [found, all] = [this.matches.length, `${count(this.rows.length)} rows`];
      this.status.textContent = query ? `${count(found)} of ${all} match "${query}"` : all;
      const left = found - this.limit;
      this.more.hidden = left <= 0;
      this.more.textContent =
        left > MORE_ROWS ? `Show ${MORE_ROWS} more of ${count(found)} rows` : `Show all ${count(found)} rows`;
      for (const total of this.node.tFoot?.rows ?? []) {
        total.hidden = found < this.rows.length;
        this.label(total);
      }
    }

    /** A stacked row shows its column's name beside each value. */
    label(row) {
      if ("label" in row.cells[0].dataset) return;
      for (const [column, header] of this.headers.entries()) {
        Object.assign(row.cells[column].dataset, { label: header.textContent, span: this.spans[column] });
      }
    }

    showMore() {
      const next = this.matches[this.limit];
      this.limit += MORE_ROWS;
      this.update();
      next.tabIndex = -1;
      next.focus({ preventScroll: true });
    }

    sort(header) {
      const direction = NEXT_DIRECTION[header.ariaSort ?? "none"];
      for (const other of this.headers) other.ariaSort = other === header && direction !== "none" ? direction : null;
      const sign = direction === "ascending" ? 1 : -1;
      this.rows = direction === "none" ? this.written : sorted(this.written, header.cellIndex, sign);
      const body = this.node.tBodies[0];
      body.replaceChildren();
      this.update();
      for (const row of this.rows) body.append(row);
    }

    reveal(row) {
      if (row.hidden) this.filter.value = "";
      this.update();
      this.label(row);
      row.classList.remove("beyond");
      this.fit();
    }

    /** A table too wide for a phone is stacked. On a wider screen it scrolls, also by keyboard. */
    fit() {
      const { root, frame } = this;
      const overflows = () => frame.scrollWidth > frame.clientWidth + 1;
      if (root.clientWidth !== this.fittedWidth) root.classList.remove("stacked-rows");
      this.fittedWidth = root.clientWidth;
      if (root.clientWidth < NARROW_PX && overflows()) root.classList.add("stacked-rows");
      if (overflows()) frame.tabIndex = 0;
      else frame.removeAttribute("tabindex");
    }

    /** Scales the table so that no column is cut off, and turns the paper if the text would be too small. */
    fitPaper() {
      const { classList, style } = this.root;
      const wasStacked = classList.contains("stacked-rows");
      classList.remove("stacked-rows");
      classList.add("narrowest");
      const width = this.node.offsetWidth;
      classList.remove("narrowest");
      classList.toggle("stacked-rows", wasStacked);
      const least = classList.contains("printed") ? PRINTED_SCALE.usual : PRINTED_SCALE.least;
      const isWide = classList.toggle("landscape", PAPER_PX.portrait / width < least);
      const room = (isWide ? PAPER_PX.landscape : PAPER_PX.portrait) * 0.96;
      style.setProperty("--printed-scale", Math.min(PRINTED_SCALE.usual, room / width));
    }

    download() {
      const name = `${document.title} ${this.node.ariaLabel}`.toLowerCase().match(/[\p{L}\p{N}]+/gu) ?? ["table"];
      const href = URL.createObjectURL(csvOf([this.node.tHead.rows[0], ...this.matches]));
      make("a", { href, download: `${name.join("-").slice(-100)}.csv` }).click();
    }

    print() {
      this.root.classList.add("printed");
      addEventListener("afterprint", () => this.root.classList.remove("printed"), { once: true });
      print();
    }
  }

  for (const root of document.querySelectorAll(".table")) new Table(root);
})();
