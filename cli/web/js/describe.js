// What the page says about an item, and about the blocks of a large trace.

function placeOf({ row }) {
  return row.kind === "losses" ? row.title : `${row.group.title} · ${row.title}`;
}

function describeLoss(item) {
  const what = `${labels[item.note] ? `${labels[item.note]} ` : ""}record`;
  return item.amount === NONE ? `an unknown number of ${what}s` : counted(item.amount, what);
}

function describeBlock(item) {
  return details(`${counted(item.count, "event")}, merged`, [
    ["Start", formatOffset(item.start, 1)],
    ["Span", formatDuration(item.duration)],
    ["Busy", formatDuration(item.busy)],
    ["Longest", nameOf(item)],
    ["Where", placeOf(item)],
  ]);
}

function describeItem(item) {
  if (item.count > 1) return describeBlock(item);
  const isLoss = item.row.kind === "losses", hasBytes = !isLoss && item.amount !== NONE;
  const call = launchOf(item), by = call && call.count === 1 ? ` by ${nameOf(call)}` : "";
  const lead = `${formatDuration(Math.abs(item.lead))} ${item.lead < 0 ? "later" : "earlier"}`;
  return details(isLoss ? `Loss: ${nameOf(item)}` : nameOf(item), [
    ["Duration", formatDuration(item.duration)],
    ["Start", formatOffset(item.start, 1)],
    ["Where", placeOf(item)],
    ["Lost", isLoss && describeLoss(item)],
    ["Size", hasBytes && formatSize(item.amount)],
    ["Rate", hasBytes && item.duration > 0 && formatRate((1e9 * item.amount) / item.duration)],
    ["Launched", item.thread !== NONE && `${lead}${by}, on thread ${item.thread}`],
    ["Details", !isLoss && labels[item.note]],
  ], item.fullName !== item.name && labels[item.fullName]);
}

function describeAggregation() {
  const { events, grain_ns: grain } = data.timeline;
  const merged = events - model.items.filter((item) => item.count === 1).length;
  const command = element("code");
  const follow = () => fill(command, `--since ${epochOf(view.from)} --until ${epochOf(view.to)}`);
  view.listeners.push(follow);
  follow();
  return [
    element("b", "Aggregated. "),
    `${formatCount(merged)} of ${counted(events, "event")} are merged into blocks of at most ` +
      `${formatDuration(grain)}, which search knows by their longest event. The tables count every event. ` +
      "For full detail, zoom in and export again with ",
    command,
  ];
}
