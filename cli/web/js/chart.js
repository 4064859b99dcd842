// A canvas with labels on the left and time across the rest. It paints at most once a frame.

const AXIS_HEIGHT = 22;
const GUTTER_MAX = 168;
const TICK_SPACING = 120;
const DRAG_MIN = 4;

class Chart {
  // `range` has `from` and `to`, and may change between paints.
  constructor(canvas, range, paint) {
    Object.assign(this, { canvas, range, paint, pen: canvas.getContext("2d", { alpha: false }) });
    new ResizeObserver(() => this.paintNow()).observe(canvas);
    onTheme(() => this.repaint());
    canvas.addEventListener("pointerleave", (event) => showTooltip(event, null));
  }

  get gutter() { return Math.min(GUTTER_MAX, Math.round(this.width / 3)); }
  get nsPerPixel() { return (this.range.to - this.range.from) / (this.width - this.gutter); }
  xOf(ns) { return this.gutter + (ns - this.range.from) / this.nsPerPixel; }
  timeAt(x) { return this.range.from + (x - this.gutter) * this.nsPerPixel; }

  setHeight(height) {
    this.canvas.style.height = `${height}px`;
    this.measure();
  }

  measure() {
    this.width = this.canvas.clientWidth;
    this.height = this.canvas.clientHeight;
  }

  repaint() {
    if (!this.frame) this.frame = requestAnimationFrame(() => this.paintNow());
  }

  paintNow() {
    const { canvas, pen } = this;
    cancelAnimationFrame(this.frame);
    this.frame = 0;
    this.measure();
    const [width, height] = [this.width, this.height].map((size) => Math.round(size * devicePixelRatio));
    if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
    pen.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
    pen.textBaseline = "middle";
    this.box(0, 0, this.width, this.height, palette.card);
    if (this.width > 0) this.paint(this);
  }

  box(x, y, width, height, colour, alpha = 1) {
    this.pen.globalAlpha = alpha;
    this.pen.fillStyle = colour;
    this.pen.fillRect(x, y, width, height);
    this.pen.globalAlpha = 1;
  }

  // A box over the part of a time that is in range, at least `least` pixels wide.
  span(from, to, y, height, colour, alpha, least = 1) {
    if (to < this.range.from || from > this.range.to) return;
    const left = clamp(this.xOf(from), this.gutter, this.width - least);
    this.box(left, y, Math.max(Math.min(this.xOf(to), this.width) - left, least), height, colour, alpha);
  }

  // Text that is wider than `room` is cut.
  text(text, x, y, colour, room = Infinity, font = `12px ${palette.sans}`) {
    const { pen } = this;
    pen.font = font;
    pen.fillStyle = colour;
    const { width } = pen.measureText(text);
    pen.fillText(width > room ? `${text.slice(0, (text.length * room) / width - 2)}…` : text, x, y);
  }

  ticks() {
    const least = Math.max(1, this.nsPerPixel * TICK_SPACING);
    const power = 10 ** Math.floor(Math.log10(least));
    const step = power * [1, 2, 5, 10].find((factor) => power * factor >= least);
    const first = Math.ceil(this.range.from / step);
    const count = Math.floor(this.range.to / step) - first + 1;
    return { step, times: Array.from({ length: count }, (_, i) => (first + i) * step) };
  }

  grid() {
    for (const time of this.ticks().times)
      this.box(Math.round(this.xOf(time)), 0, 1, this.height, palette.line, 0.7);
  }

  axis() {
    const { step, times } = this.ticks();
    const unit = unitFor(Math.max(-this.range.from, this.range.to), TIME_UNITS);
    this.box(0, 0, this.width, AXIS_HEIGHT, palette.card);
    this.box(0, AXIS_HEIGHT - 1, this.width, 1, palette.line);
    for (const time of times) {
      const x = Math.round(this.xOf(time)), label = formatOffset(time, step, unit);
      this.box(x, 4, 1, AXIS_HEIGHT - 4, palette.line);
      if (x + 7 * label.length < this.width)
        this.text(label, x + 5, 11, palette.soft, Infinity, `11px ${palette.sans}`);
    }
  }

  // `describe` takes a point, and gives the tooltip's content or nothing.
  onHover(describe) {
    this.canvas.addEventListener("pointermove", (event) => {
      showTooltip(event, !event.buttons && describe(event.offsetX, event.offsetY));
    });
  }

  // `begin` takes the press, and gives move(x, distance down) and perhaps end() and click().
  onDrag(begin) {
    let drag = null;
    const listen = (type, listener) => this.canvas.addEventListener(type, listener);
    listen("pointerdown", (event) => {
      if (event.button !== 0 || !event.isPrimary) return;
      this.canvas.setPointerCapture(event.pointerId);
      drag = { press: event, moved: false, ...begin(event) };
    });
    listen("pointermove", (event) => {
      if (!drag || !event.isPrimary) return;
      const distance = Math.hypot(event.clientX - drag.press.clientX, event.clientY - drag.press.clientY);
      drag.moved = drag.moved || distance >= DRAG_MIN;
      if (drag.moved) drag.move(event.offsetX, event.clientY - drag.press.clientY);
    });
    for (const type of ["pointerup", "pointercancel"]) {
      listen(type, () => {
        const finish = drag && (drag.moved ? drag.end : type === "pointerup" && drag.click);
        drag = null;
        if (finish) finish();
      });
    }
  }
}
