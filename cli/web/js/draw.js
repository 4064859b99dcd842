// Lays out and paints the timeline. Only what is on the screen costs anything.

const GROUP_HEIGHT = 24;
const LEVEL_HEIGHT = 20;
const ROW_PADDING = 3;
const BAR_HEIGHT = LEVEL_HEIGHT - 2;
const BAR_MIN_WIDTH = 2; // narrower items are drawn together, a pixel at a time
const LABEL_MIN_WIDTH = 30;
const DIMMED = 0.16;

// Gives each group and open row its `top`, and returns the height of them all.
function layOut() {
  let y = AXIS_HEIGHT;
  for (const group of model.groups) {
    group.top = y;
    y += GROUP_HEIGHT;
    for (const row of group.open ? group.rows : []) {
      row.top = y;
      row.height = row.levels.length * LEVEL_HEIGHT + 2 * ROW_PADDING;
      y += row.height;
    }
  }
  return y;
}

const barTop = (row, depth) => row.top + ROW_PADDING + depth * LEVEL_HEIGHT + 1;

// Calls bar(left, width, first, end) for runs of items that do not share a pixel, left to right.
// Where items overlap, the later one gets only what the earlier leaves free.
// Whole pixels are sharper than fractions, and far cheaper to fill.
function eachBar(chart, level, bar) {
  const { items } = level, { gutter, width, nsPerPixel } = chart, { from, to } = view;
  const xOf = (ns) => clamp(gutter + (ns - from) / nsPerPixel, gutter, width);
  const isWide = (item) => item.end - item.start >= BAR_MIN_WIDTH * nsPerPixel;

  for (let first = level.firstEndingAfter(from); first < items.length && items[first].start <= to;) {
    const item = items[first], left = xOf(item.start);
    let end = first + 1;
    if (isWide(item)) {
      const free = Math.round(first > 0 ? Math.max(left, xOf(level.reach[first - 1])) : left);
      bar(free, Math.max(0, Math.round(xOf(item.end)) - free), first, end);
      if (end < items.length && items[end].start < item.end)
        end = level.firstEndingAfter(item.end + nsPerPixel, end);
    } else {
      const pixel = Math.min(Math.floor(left), width - 1);
      end = level.firstStartingAt(from + (pixel + 1 - gutter) * nsPerPixel, end);
      if (isWide(items[end - 1])) end--;
      bar(pixel, Math.max(1, Math.round(xOf(items[end - 1].end) - pixel - 0.5)), first, end);
    }
    first = end;
  }
}

function paintLabel(chart, item, left, width, y) {
  const room = Math.floor((width - 7) / chart.letterWidth);
  const name = item.count > 1 ? `${formatCount(item.count)} events` : nameOf(item);
  chart.pen.fillStyle = palette.ink;
  chart.pen.fillText(name.length > room ? `${name.slice(0, room - 1)}…` : name, left + 4, y + BAR_HEIGHT / 2 + 0.5, width - 6);
}

// A run takes the colour of the item that holds the middle of its busy time, and is paler if idle.
function paintLevel(chart, level, y) {
  const { items, busy, found } = level, { pen, nsPerPixel } = chart;
  eachBar(chart, level, (left, width, first, end) => {
    const middle = (busy[first] + busy[end]) / 2;
    const item = items[bisect(first, end - 1, (i) => busy[i + 1] >= middle)];
    const isLone = end - first === 1 && item.count === 1 && width >= BAR_MIN_WIDTH;
    const density = isLone ? 1 : Math.min(1, (busy[end] - busy[first]) / (width * nsPerPixel));
    const dimmed = found && found[end] === found[first];
    pen.globalAlpha = dimmed ? DIMMED : found ? 1 : 0.55 + 0.45 * density;
    pen.fillStyle = found && !dimmed && width < BAR_MIN_WIDTH ? palette.accent : palette.events[item.colour];
    pen.fillRect(left, y, width > 4 ? width - 1 : width, BAR_HEIGHT);
    if (width >= LABEL_MIN_WIDTH && !dimmed) {
      pen.globalAlpha = 1;
      paintLabel(chart, item, left, width, y);
    }
  });
  pen.globalAlpha = 1;
}

function hatching(pen) {
  const tile = Object.assign(document.createElement("canvas"), { width: 8, height: 8 });
  const tilePen = tile.getContext("2d");
  tilePen.fillStyle = palette.loss;
  for (let i = 0; i < tile.width; i++) tilePen.fillRect(i, tile.height - 1 - i, 1, 1);
  return pen.createPattern(tile, "repeat");
}

// A loss is hatched across every row of its process.
function paintLosses(chart, row) {
  const losses = model.lossRows.get(row.process);
  if (!losses) return;
  eachBar(chart, losses.levels[0], (left, width) => {
    const thin = width < 2 * BAR_MIN_WIDTH;
    chart.box(left, row.top, width, row.height, thin ? palette.loss : chart.hatching, 0.6);
  });
}

function paintRow(chart, row) {
  chart.box(0, row.top + row.height - 1, chart.width, 1, palette.line, 0.6);
  chart.text(row.title, 22, barTop(row, 0) + BAR_HEIGHT / 2, palette.soft, chart.gutter - 26);
  chart.pen.font = `11px ${palette.mono}`;
  chart.letterWidth = chart.pen.measureText("m").width;
  row.levels.forEach((level, depth) => paintLevel(chart, level, barTop(row, depth)));
  paintLosses(chart, row);
}

function paintGroup(chart, group) {
  const y = group.top + GROUP_HEIGHT / 2;
  chart.box(0, group.top, chart.width, GROUP_HEIGHT, palette.band);
  chart.text(group.open ? "▾" : "▸", 8, y, palette.soft);
  chart.text(group.title, 22, y, group.rank === 0 ? palette.loss : palette.text, Infinity, `600 12px ${palette.sans}`);
  const left = 32 + chart.pen.measureText(group.title).width;
  chart.text(visible(group.about || ""), left, y, palette.soft, chart.width - left);
}

function outline(chart, item) {
  if (!item.row.group.open || item.end < view.from || item.start > view.to) return;
  const left = Math.max(chart.xOf(item.start), chart.gutter);
  const width = Math.max(Math.min(chart.xOf(item.end), chart.width) - left, 1);
  chart.pen.strokeRect(left, barTop(item.row, item.depth), width, BAR_HEIGHT);
}

// Outlines an item, and joins it to the call that launched it.
function paintPointed(chart, item) {
  const { pen } = chart, call = launchOf(item);
  pen.save();
  pen.beginPath();
  pen.rect(chart.gutter - 1, 0, chart.width, $("#rows").offsetHeight);
  pen.clip();
  Object.assign(pen, { strokeStyle: palette.text, lineWidth: 1.5 });
  outline(chart, item);
  if (call && call.row.group.open && item.row.group.open) {
    outline(chart, call);
    pen.lineWidth = 1;
    pen.beginPath();
    pen.moveTo(chart.xOf(item.start - item.lead), barTop(call.row, call.depth));
    pen.lineTo(chart.xOf(item.start), barTop(item.row, item.depth) + BAR_HEIGHT);
    pen.stroke();
  }
  pen.restore();
}

function paintTimeline(chart) {
  const scrolled = $("#scroller").scrollTop;
  const isSeen = (top, height) => top + height > scrolled && top < scrolled + chart.height;
  chart.grid();
  chart.pen.translate(0, -scrolled);
  for (const group of model.groups) {
    if (isSeen(group.top, GROUP_HEIGHT)) paintGroup(chart, group);
    for (const row of group.open ? group.rows : []) if (isSeen(row.top, row.height)) paintRow(chart, row);
  }
  for (const item of new Set([view.selected, view.hovered])) if (item) paintPointed(chart, item);
  chart.pen.translate(0, scrolled);
  if (view.marked) chart.span(...view.marked, 0, chart.height, palette.accent, 0.2);
  chart.axis();
}
