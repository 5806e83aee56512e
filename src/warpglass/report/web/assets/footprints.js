// Pictures of an access: its lanes on cache lines, or on the banks of shared memory.

const PICTURE = { left: 150, top: 20, width: 896, groupGap: 8 };

// The lanes that a unit looks at together, each group as [lane, offset] pairs.
function laneGroups({ offsets, served_together }) {
  const lanes = [...offsets.entries()].filter(([, offset]) => offset !== null);
  return [...Map.groupBy(lanes, ([lane]) => Math.floor(lane / served_together)).values()];
}

// A row has a label, and cells that each have a byte within the row and the lanes that go there.
function rowsOfLines(lanes, { buffer }) {
  const lines = Map.groupBy(lanes, ([, offset]) => offset - (offset % data.lineBytes));
  const name = buffer.length > 10 ? `${buffer.slice(0, 9)}…` : buffer;
  return [...lines]
    .sort(([a], [b]) => a - b)
    .map(([start, inside]) => ({
      label: `${name} + ${grouped(start)}`,
      cells: [...Map.groupBy(inside, ([, offset]) => offset - start)],
    }));
}

function rowsOfBanks(lanes, { kind, size }) {
  const word = Math.max(size, data.bankBytes);
  const wordOf = (offset) => offset - (offset % word);
  const turns = Map.groupBy(lanes, ([lane, at]) => (kind.endsWith("atomic") ? lane : wordOf(at)));
  const rows = [];
  for (const sharing of turns.values()) {
    const byte = wordOf(sharing[0][1]) % (data.banks * data.bankBytes);
    let row = rows.find(({ cells }) => cells.every(([taken]) => taken !== byte));
    if (!row) rows.push((row = { label: `${rows.length + 1} deep`, cells: [] }));
    row.cells.push([byte, sharing]);
  }
  return rows;
}

function drawRow({ label, cells }, y, height, layout) {
  const { scale, partBytes, cellBytes, rowBytes, shadesParts } = layout;
  const box = (kind, byte, bytes, inset, ...children) =>
    shape("rect", {
      class: kind, rx: 2, x: PICTURE.left + byte * scale + inset, y: y + inset,
      width: Math.max(bytes * scale - 2 * inset, 1), height: height - 2 * inset,
    }, ...children);
  const text = (kind, x, content) => shape("text", { class: kind, x, y: y + height / 2 }, content);

  const row = shape("g", { class: "picture-row" }, text("label", PICTURE.left - 8, label));
  for (let start = 0; start < rowBytes; start += partBytes) {
    const isUsed = cells.some(([byte]) => byte < start + partBytes && byte + cellBytes > start);
    row.append(box(isUsed && shadesParts ? "fetched" : "unused", start, partBytes, 1));
  }
  for (const [byte, lanes] of cells) {
    const names = lanes.map(([lane, offset]) => `lane ${lane}: byte ${grouped(offset)}`);
    row.append(box("lane", byte, cellBytes, 1, shape("title", {}, names.join("\n"))));
    if (cellBytes * scale < 14) continue;
    const middle = PICTURE.left + (byte + cellBytes / 2) * scale;
    row.append(text("on-lane", middle, lanes.length > 1 ? `×${lanes.length}` : lanes[0][0]));
  }
  return row;
}

function drawFootprint(footprint) {
  const isBanked = footprint.kind.startsWith("shared");
  const rowBytes = isBanked ? data.banks * data.bankBytes : data.lineBytes;
  const layout = {
    rowBytes,
    scale: PICTURE.width / rowBytes,
    partBytes: isBanked ? data.bankBytes : data.sectorBytes,
    cellBytes: Math.min(Math.max(footprint.size, isBanked ? data.bankBytes : 1), rowBytes),
    shadesParts: !isBanked && !footprint.kind.startsWith("constant"),
  };
  const groups = laneGroups(footprint).map((lanes) =>
    (isBanked ? rowsOfBanks : rowsOfLines)(lanes, footprint));
  const height = groups.flat().length > 8 ? 14 : 24;

  const picture = shape("svg", { role: "img", "aria-label": footprint.caption });
  const heading = (kind, x, text) => picture.append(shape("text", { class: kind, x, y: 9 }, text));
  heading("label", PICTURE.left - 8, isBanked ? "bank" : "byte");
  for (const part of range(rowBytes / layout.partBytes)) {
    const byte = part * layout.partBytes;
    if (isBanked) heading("middle", PICTURE.left + (byte + layout.partBytes / 2) * layout.scale, part);
    else heading("", PICTURE.left + byte * layout.scale + 2, byte);
  }
  let y = PICTURE.top;
  for (const rows of groups) {
    picture.append(...rows.map((row, index) => drawRow(row, y + index * height, height, layout)));
    y += rows.length * height + PICTURE.groupGap;
  }
  picture.setAttribute("viewBox", `0 0 ${PICTURE.left + PICTURE.width} ${y}`);
  const turns = groups.length > 1 ? ` Lanes are served ${footprint.served_together} at a time.` : "";
  const caption = `${footprint.caption}${turns} The numbers in cells are lanes.`;
  return element("figure", { class: "footprint" },
    element("figcaption", {}, caption), element("div", { class: "scrolls" }, picture));
}

offerChoices("#accesses", ({ access }) => {
  const { text, line, footprints } = data.instructions[access];
  const quote = element("p", { class: "quote" }, linkToLine(line),
    element("code", {}, data.lines[line].code), element("code", { class: "quiet" }, text));
  return element("div", {}, quote, ...footprints.map(drawFootprint));
});

for (const button of document.querySelectorAll("#source [data-access]")) {
  let shown = null;
  button.addEventListener("click", () => {
    const { footprints } = data.instructions[button.dataset.access];
    const cell = element("td", { colspan: 5 }, ...footprints.map(drawFootprint));
    shown?.remove();
    shown = shown ? null : element("tr", {}, cell);
    if (shown) button.closest("tr").after(shown);
    button.setAttribute("aria-pressed", Boolean(shown));
  });
}
