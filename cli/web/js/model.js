// The timeline's items, arranged for drawing: groups hold rows, and rows hold levels.
//
// An item is an event, or a block of `count` events. Items of a level follow one another, so what a
// pixel covers is found by bisection, and a frame's work depends on its pixels alone.

const LEVELS_MAX = { nvtx: 24, stream: 6, calls: 4 };
const ROW_ORDER = ["losses", "stream", "migrations", "faults", "nvtx", "calls"];
const NONE = -1;

const labels = data.timeline.labels.map((label) => label && visible(label));

// cli/web/timeline.c writes these.
function readItems() {
  const colours = new Map();
  let start = 0;
  return data.timeline.items.map((fields, index) => {
    const [lane, delay, duration, category, name, fullName, note] = fields;
    const [amount = NONE, thread = NONE, lead = 0, count = 1, busy = duration] = fields.slice(7);
    const key = category * labels.length + name;
    if (!colours.has(key)) colours.set(key, colourOf(labels[category], labels[name] || ""));
    start += delay;
    const end = start + Math.max(duration, 1), colour = colours.get(key);
    return { index, lane, start, end, duration, category, name, fullName, note, amount, thread, lead, count, busy, colour };
  });
}

const nameOf = (item) => labels[item.name] || "(no name)";

// The first index from `low` at which `reached` holds, or `high`.
function bisect(low, high, reached) {
  while (low < high) {
    const middle = (low + high) >>> 1;
    if (reached(middle)) high = middle;
    else low = middle + 1;
  }
  return low;
}

// For each i, the total over the first i items.
function runningTotals(items, valueOf) {
  const totals = new Float64Array(items.length + 1);
  items.forEach((item, i) => { totals[i + 1] = totals[i] + valueOf(item); });
  return totals;
}

class Level {
  constructor() {
    this.items = [];
    this.reach = []; // the latest end so far: on a row's last level, items may overlap
  }

  get end() { return this.reach.length ? this.reach[this.reach.length - 1] : -Infinity; }

  add(item) {
    this.reach.push(Math.max(this.end, item.end));
    this.items.push(item);
  }

  firstEndingAfter(ns, low = 0) { return bisect(low, this.items.length, (i) => this.reach[i] > ns); }
  firstStartingAt(ns, low = 0) { return bisect(low, this.items.length, (i) => this.items[i].start >= ns); }

  // The item at a time, or else the nearest within `slack`.
  itemAt(ns, slack) {
    const next = this.firstEndingAfter(ns);
    const distance = (item) => Math.max(item.start - ns, ns - item.end, 0);
    const near = [this.items[next], this.items[next - 1]].filter((item) => item && distance(item) <= slack);
    return near.sort((a, b) => distance(a) - distance(b))[0];
  }
}

// Each item goes on the first level that is free, so a range lies under the one that holds it.
function stack(row) {
  const most = LEVELS_MAX[row.kind] || 1;
  row.levels = [];
  for (const item of row.items.sort((a, b) => a.start - b.start || b.end - a.end)) {
    const free = row.levels.findIndex((level) => level.end <= item.start);
    item.row = row;
    item.depth = free >= 0 ? free : Math.min(row.levels.length, most - 1);
    if (!row.levels[item.depth]) row.levels.push(new Level());
    row.levels[item.depth].add(item);
  }
  for (const level of row.levels) level.busy = runningTotals(level.items, (item) => item.busy);
}

// Groups are shown in order of rank, then of id.
function groupOf({ kind, process, gpu }) {
  if (kind === "losses") return { rank: 0, id: 0, title: "Losses", about: "records are missing here" };
  if (process === NONE) return { rank: 4, id: 0, title: "Others", about: "too many rows to show apart" };
  if (gpu !== NONE) return { rank: 1, id: gpu, title: `GPU ${gpu}`, about: (gpus.get(gpu) || {}).name };
  if (kind === "stream") return { rank: 2, id: 0, title: "Unknown GPU" };
  const { command, rank } = processes.get(process) || {};
  const about = [processTag(process), rank && `rank ${rank}`, command].filter(Boolean).join(" · ");
  return { rank: 3, id: process, title: "Host", about };
}

function rowTitle({ kind, process, number }, tagged) {
  const titles = { stream: `stream ${number}`, nvtx: `NVTX, thread ${number}`, calls: `calls, thread ${number}` };
  if (process === NONE) return kind === "stream" ? "streams" : kind;
  if (kind === "losses") return processTag(process);
  return (titles[kind] || kind) + (tagged ? ` · ${processTag(process)}` : "");
}

function compareRows(a, b) {
  const place = (row) => (row.number === NONE ? Infinity : row.number);
  return a.group.rank - b.group.rank || a.group.id - b.group.id || a.process - b.process ||
    place(a) - place(b) || ROW_ORDER.indexOf(a.kind) - ROW_ORDER.indexOf(b.kind);
}

function buildModel() {
  const items = readItems();
  const rows = data.timeline.lanes.map((lane) => ({ ...lane, group: groupOf(lane), items: [] }));
  for (const item of items) rows[item.lane].items.push(item);
  rows.sort(compareRows).forEach(stack);

  const groups = [...grouped(rows, ({ group }) => `${group.rank} ${group.id}`).values()].map((own) => {
    const group = { ...own[0].group, rows: own, open: true };
    const shared = own.some((row) => row.process !== own[0].process);
    for (const row of own) Object.assign(row, { group, title: rowTitle(row, shared) });
    return group;
  });
  const rowsBy = (kind, keyOf) => new Map(rows.filter((row) => row.kind === kind).map((row) => [keyOf(row), row]));
  return {
    items, rows, groups,
    lossRows: rowsBy("losses", (row) => row.process),
    callRows: rowsBy("calls", (row) => `${row.process} ${row.number}`),
  };
}

const model = buildModel();

// The call that launched a piece of work, or the block that holds that call.
function launchOf(item) {
  const row = item.count === 1 && model.callRows.get(`${item.row.process} ${item.thread}`);
  return row && row.levels[0].itemAt(item.start - item.lead, 0);
}
