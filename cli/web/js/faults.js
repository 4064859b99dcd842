// The map of unified-memory faults: bands of addresses down, and time across.

const FAULT_MAP_HEIGHT = 288;
const BAND_HEIGHT_MAX = 24;
const BAND_LABEL_SPACING = 24;

const faultSide = ({ cpu, gpu }) => (cpu && gpu ? "both" : cpu ? "CPU" : "GPU");
const faultColours = () => ({ CPU: palette.warning, GPU: palette.accent, both: palette.loss });
const bandHeight = Math.min(BAND_HEIGHT_MAX, Math.floor(FAULT_MAP_HEIGHT / data.fault_bands.length));

// A rule marks where the process or the allocating code changes.
function paintBands(chart) {
  const every = Math.ceil(BAND_LABEL_SPACING / bandHeight);
  data.fault_bands.forEach((band, i, bands) => {
    const top = AXIS_HEIGHT + i * bandHeight, above = bands[i - 1];
    if (i % every === 0) chart.text(band.address, 0, top + 9, palette.soft, chart.gutter - 6, `11px ${palette.mono}`);
    if (above && (above.process_id !== band.process_id || above.site !== band.site))
      chart.box(chart.gutter, top, chart.width, 1, palette.soft, 0.5);
  });
}

function paintFaults(chart) {
  const colours = faultColours();
  const most = data.fault_cells.reduce((count, cell) => Math.max(count, cell.cpu + cell.gpu), 1);
  chart.grid();
  paintBands(chart);
  for (const cell of data.fault_cells) {
    const strength = 0.45 + (0.55 * Math.log1p(cell.cpu + cell.gpu)) / Math.log1p(most);
    const top = AXIS_HEIGHT + cell.band * bandHeight;
    chart.span(cell.at_ns, cell.at_ns + cell.step_ns, top, bandHeight, colours[faultSide(cell)], strength, 3);
  }
  chart.axis();
}

function describeFaults(chart, x, y) {
  const band = data.fault_bands[Math.floor((y - AXIS_HEIGHT) / bandHeight)];
  if (!band) return null;
  const distance = (cell) => Math.abs(chart.xOf(cell.at_ns + cell.step_ns / 2) - x);
  const [cell] = data.fault_cells
    .filter((each) => each.band === band.band && distance(each) <= each.step_ns / chart.nsPerPixel / 2 + HIT_SLACK)
    .sort((a, b) => distance(a) - distance(b));
  return details(band.pages > 1 ? `${counted(band.pages, "page")} from ${band.address}` : `Page ${band.address}`, [
    ["CPU faults", cell && formatCount(cell.cpu)],
    ["GPU faults", cell && formatCount(cell.gpu)],
    ["During", cell && `${formatDuration(cell.step_ns)} from ${formatOffset(cell.at_ns, cell.step_ns)}`],
    ["Process", processTag(band.process_id)],
    ["Allocated in", band.site],
  ]);
}

function showFaults() {
  const cells = data.fault_cells;
  if (cells.length === 0) return showEmpty("#faults", data.empty || "no unified-memory fault was recorded");
  const from = cells.reduce((first, cell) => Math.min(first, cell.at_ns), Infinity);
  const to = cells.reduce((last, cell) => Math.max(last, cell.at_ns + cell.step_ns), from + VIEW_MIN_NS);
  const chart = new Chart($("#faults canvas"), { from, to }, paintFaults);
  chart.setHeight(AXIS_HEIGHT + data.fault_bands.length * bandHeight + 4);
  onTheme(() => showLegend("#faults", Object.entries(faultColours())));
  return chart.onHover((x, y) => describeFaults(chart, x, y));
}
