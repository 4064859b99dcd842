// Each GPU's busy share over time, with its throttling. It is also the timeline's overview.

const USAGE_ROW_HEIGHT = 62;
const USAGE_ROW_HEIGHT_OF_MANY = 42;
const USAGE_FEW = 4;
const THROTTLE_HEIGHT = 4;

const usageRange = { from: data.usage_from_ns, to: Math.max(data.usage_to_ns, data.usage_from_ns + VIEW_MIN_NS) };

// Rollups count whole seconds. Steps made from events end where the events do.
function readUsage() {
  const samples = grouped(data.samples, (row) => row.gpu), step = data.usage_step_ns;
  const limit = data.usage_source === "events" ? usageRange.to : Infinity;
  return [...grouped(data.usage, (row) => row.gpu)].sort(([a], [b]) => a - b).map(([gpu, rows]) => ({
    gpu,
    share: Math.min(1, sum(rows, "busy_ns") / (usageRange.to - usageRange.from)),
    samples: samples.get(gpu) || [],
    steps: rows.map(({ from_ns: from, busy_ns: busy }) => {
      const to = Math.min(from + step, limit);
      return { from, to, share: busy / (to - from) };
    }),
  }));
}

const usage = readUsage();
const usageRowHeight = usage.length > USAGE_FEW ? USAGE_ROW_HEIGHT_OF_MANY : USAGE_ROW_HEIGHT;

function paintSteps(chart, steps, bottom, height) {
  const xOf = (ns) => Math.round(clamp(chart.xOf(ns), chart.gutter, chart.width));
  chart.pen.fillStyle = palette.accent;
  for (const { from, to, share } of steps)
    chart.pen.fillRect(xOf(from), bottom, Math.max(1, xOf(to) - xOf(from)), -Math.ceil(share * height));
}

function paintGpuUse(chart, { gpu, share, steps, samples }, top) {
  const height = usageRowHeight - THROTTLE_HEIGHT - 6, bottom = top + usageRowHeight - 1;
  chart.text(`GPU ${gpu}`, 0, top + usageRowHeight / 2 - 7, palette.text, chart.gutter, `600 12px ${palette.sans}`);
  chart.text(`${formatShare(share)} busy`, 0, top + usageRowHeight / 2 + 9, palette.soft, chart.gutter);
  chart.text("100%", chart.gutter - 32, bottom - height + 2, palette.soft, Infinity, `10px ${palette.sans}`);
  chart.box(chart.gutter, bottom - height, chart.width, 1, palette.line, 0.7);
  chart.box(0, bottom, chart.width, 1, palette.line);
  for (const { from_ns: from, to_ns: to } of samples.filter((sample) => sample.throttled)) {
    chart.span(from, to, bottom - height, height, palette.warning, 0.25);
    chart.span(from, to, bottom - height - THROTTLE_HEIGHT, THROTTLE_HEIGHT, palette.warning, 1);
  }
  paintSteps(chart, steps, bottom, height);
}

function paintUsage(chart) {
  const height = chart.height - AXIS_HEIGHT;
  chart.grid();
  usage.forEach((own, i) => paintGpuUse(chart, own, AXIS_HEIGHT + i * usageRowHeight));
  chart.axis();
  if (!timeline.chart || (view.from <= usageRange.from && view.to >= usageRange.to)) return;
  chart.span(usageRange.from, view.from, AXIS_HEIGHT, height, palette.card, 0.45, 0);
  chart.span(view.to, usageRange.to, AXIS_HEIGHT, height, palette.card, 0.45, 0);
  for (const edge of [view.from, view.to]) chart.span(edge, edge, AXIS_HEIGHT, height, palette.text, 1);
  chart.span(view.from, view.to, AXIS_HEIGHT - 3, 3, palette.text, 1, 2);
}

function describeUse(own, time) {
  const step = own.steps.find(({ from, to }) => from <= time && time < to);
  const sample = own.samples.find((each) => each.from_ns <= time && time < each.to_ns) || {};
  const reasons = sample.throttled && [...new Set(sample.throttled.split(","))].join(", ");
  return details(`GPU ${own.gpu} at ${formatOffset(time, data.usage_step_ns)}`, [
    ["Busy", `${formatShare(step ? step.share : 0)} of ${formatDuration(data.usage_step_ns)}`],
    ["Throttled", reasons],
    ["SM clock", sample.sm_mhz && `${Math.round(sample.sm_mhz)} MHz`],
    ["Power", sample.power_mw && `${Math.round(sample.power_mw / 1000)} W`],
    ["Temperature", sample.temperature_c && `${sample.temperature_c} °C`],
    ["Memory used", sample.memory_used_bytes && formatSize(sample.memory_used_bytes)],
  ]);
}

function throttlingLegend() {
  const samples = usage.flatMap((own) => own.samples);
  if (samples.some((sample) => sample.throttled)) return ["throttled", palette.warning];
  return [samples.length ? "no throttling seen" : "throttling unknown: no NVML readings", palette.line];
}

function showUsage() {
  if (usage.length === 0) return showEmpty("#usage", data.empty || "no work on a known GPU was recorded in this window");
  const chart = new Chart($("#usage canvas"), usageRange, paintUsage);
  const busy = data.usage_source === "rollups" ? "busy, from rollups" : "busy";
  chart.setHeight(AXIS_HEIGHT + usage.length * usageRowHeight);
  onTheme(() => showLegend("#usage", [[busy, palette.accent], throttlingLegend()]));
  view.listeners.push(() => chart.repaint());
  chart.onHover((x, y) => {
    const own = usage[Math.floor((y - AXIS_HEIGHT) / usageRowHeight)];
    return own && x >= chart.gutter && describeUse(own, chart.timeAt(x));
  });
  return chart.onDrag((press) => {
    const held = chart.timeAt(press.offsetX);
    return {
      move: (x) => view.show(Math.min(held, chart.timeAt(x)), Math.max(held, chart.timeAt(x))),
      click: () => view.pan(held - (view.from + view.to) / 2),
    };
  });
}
