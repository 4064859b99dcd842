// The timeline's controls: pointer, wheel, keys and search box.

const TIMELINE_HEIGHT_MAX = 640; // as #scroller in page.css
const HIT_SLACK = 3;
const WHEEL_ZOOM = 0.005; // for each pixel of the wheel
const WHEEL_LINE = 16;
const MATCH_MARGIN = 4;

const KEYS = [
  [["w", "+", "="], () => view.zoom(1 / 1.5)],
  [["s", "-"], () => view.zoom(1.5)],
  [["a", "arrowleft"], () => view.pan(-view.length / 8)],
  [["d", "arrowright"], () => view.pan(view.length / 8)],
  [["0", "home"], () => view.show(0, view.whole)],
  [["escape"], () => timeline.select(null)],
];

const timeline = {
  chart: null,

  resize() {
    const height = layOut();
    $("#rows").style.height = `${height}px`;
    this.chart.setHeight(Math.min(height, TIMELINE_HEIGHT_MAX));
    this.chart.repaint();
  },

  // The group whose heading is at a point of the canvas, or the item there.
  hit(x, canvasY) {
    const y = canvasY + $("#scroller").scrollTop;
    const group = canvasY >= AXIS_HEIGHT && model.groups.filter((each) => each.top <= y).pop();
    if (!group) return {};
    if (y < group.top + GROUP_HEIGHT) return { group };
    const row = group.open && group.rows.find((each) => y < each.top + each.height);
    if (!row || x < this.chart.gutter) return {};
    const depth = clamp(Math.floor((y - row.top - ROW_PADDING) / LEVEL_HEIGHT), 0, row.levels.length - 1);
    return { item: row.levels[depth].itemAt(this.chart.timeAt(x), HIT_SLACK * this.chart.nsPerPixel) };
  },

  select(item) {
    view.change({ selected: item });
    fill($("#selected"), item && describeItem(item)).hidden = !item;
    fill($("#matches"), search.summary);
  },

  click({ group, item }) {
    if (!group) return this.select(item);
    group.open = !group.open;
    return this.resize();
  },

  find(words) {
    $("#search").value = words;
    search.run(words);
    this.select(null);
  },

  goToMatch(direction) {
    const item = search.neighbour(direction), scroller = $("#scroller");
    if (!item) return;
    item.row.group.open = true;
    this.resize();
    scroller.scrollTop = barTop(item.row, item.depth) - scroller.clientHeight / 2;
    view.fit(item, MATCH_MARGIN);
    this.select(item);
  },

  beginDrag(press) {
    const { chart } = this, scroller = $("#scroller"), scrolled = scroller.scrollTop;
    const held = chart.timeAt(press.offsetX), pressed = this.hit(press.offsetX, press.offsetY);
    const click = () => this.click(pressed);
    const pan = (x, down) => {
      view.pan(held - chart.timeAt(x));
      scroller.scrollTop = scrolled - down;
    };
    const mark = (x) => view.change({ marked: [held, chart.timeAt(x)].sort((a, b) => a - b) });
    const zoom = () => {
      view.show(...view.marked);
      view.change({ marked: null });
    };
    return press.shiftKey ? { move: mark, end: zoom, click } : { move: pan, click };
  },

  // A plain turn of the wheel is left to scroll the page. Browsers send a pinch as Ctrl+wheel.
  onWheel(event) {
    const scale = event.deltaMode ? WHEEL_LINE : 1, { chart } = this;
    if (event.ctrlKey || event.metaKey)
      view.zoom(Math.exp(event.deltaY * scale * WHEEL_ZOOM), clamp(chart.timeAt(event.offsetX), view.from, view.to));
    else if (event.shiftKey || Math.abs(event.deltaX) > Math.abs(event.deltaY))
      view.pan((event.deltaX || event.deltaY) * scale * chart.nsPerPixel);
    else return;
    event.preventDefault();
    showTooltip(event, null);
  },

  // Keys work while the timeline has the focus or the pointer.
  onKey(event) {
    const bound = KEYS.find(([keys]) => keys.includes(event.key.toLowerCase()));
    if (!bound || event.ctrlKey || event.metaKey || event.altKey || event.target === $("#search")) return;
    if (!$("#timeline").matches(":hover, :focus-within")) return;
    event.preventDefault();
    showTooltip(event, null);
    bound[1]();
  },

  listenToCanvas() {
    const { chart } = this, { canvas } = chart;
    chart.onDrag((press) => this.beginDrag(press));
    chart.onHover((x, y) => {
      const { group, item } = this.hit(x, y);
      canvas.style.cursor = group || item ? "pointer" : "";
      if (item !== view.hovered) view.change({ hovered: item });
      return item && describeItem(item);
    });
    canvas.addEventListener("pointerleave", () => view.change({ hovered: null }));
    canvas.addEventListener("wheel", (event) => this.onWheel(event), { passive: false });
    canvas.addEventListener("dblclick", (event) => {
      const { item } = this.hit(event.offsetX, event.offsetY);
      if (item) view.fit(item);
    });
    $("#scroller").addEventListener("scroll", () => chart.repaint());
    document.addEventListener("keydown", (event) => this.onKey(event));
  },

  listenToTools() {
    const actions = {
      "#previous": () => this.goToMatch(-1),
      "#next": () => this.goToMatch(1),
      "#zoom-in": () => view.zoom(1 / 2),
      "#zoom-out": () => view.zoom(2),
      "#zoom-all": () => view.show(0, view.whole),
    };
    for (const [id, action] of Object.entries(actions)) $(id).addEventListener("click", action);
    $("#search").addEventListener("input", (event) => this.find(event.target.value));
    $("#search").addEventListener("keydown", (event) => {
      if (event.key === "Enter") this.goToMatch(event.shiftKey ? -1 : 1);
    });
  },
};

function showTimeline() {
  if (model.items.length === 0) {
    const otherwise = data.usage_source === "rollups" ? "only rollups are kept for this window" : "no event was recorded in this window";
    return showEmpty("#timeline", data.empty || otherwise);
  }
  const chart = (timeline.chart = new Chart($("#timeline canvas"), view, paintTimeline));
  const kinds = [...new Set(model.items.map((item) => Math.floor(item.colour / SHADES)))].sort();
  onTheme(() => {
    chart.hatching = hatching(chart.pen);
    showLegend("#timeline", kinds.map((kind) => [KINDS[kind].name, kindColour(kind)]));
  });
  view.listeners.push(() => {
    fill($("#shown"), `${formatDuration(view.length)} of ${formatDuration(view.whole)}`);
    chart.repaint();
  });
  if (data.timeline.grain_ns > 0) fill($("#aggregated"), describeAggregation()).hidden = false;
  timeline.listenToCanvas();
  timeline.listenToTools();
  timeline.resize();
  return view.change({});
}
