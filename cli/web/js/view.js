// The stretch of time that the timeline shows, and the items that are pointed at in it.

const VIEW_MIN_NS = 100;
const FIT_MARGIN = 0.15;

const view = {
  whole: Math.max(data.timeline.span_ns, VIEW_MIN_NS),
  from: 0,
  to: Math.max(data.timeline.span_ns, VIEW_MIN_NS),
  hovered: null,
  selected: null,
  marked: null, // two times, while a stretch is being chosen
  listeners: [],

  get length() { return this.to - this.from; },

  change(changes) {
    Object.assign(this, changes);
    this.listeners.forEach((listener) => listener());
  },

  show(from, to) {
    const length = clamp(to - from, VIEW_MIN_NS, this.whole);
    const start = clamp((from + to - length) / 2, 0, this.whole - length);
    this.change({ from: start, to: start + length });
  },

  // The time `anchor` stays where it is on the screen.
  zoom(factor, anchor = (this.from + this.to) / 2) {
    const scale = Math.max(factor, VIEW_MIN_NS / this.length);
    this.show(anchor - (anchor - this.from) * scale, anchor + (this.to - anchor) * scale);
  },

  pan(ns) { this.show(this.from + ns, this.to + ns); },

  fit({ start, end }, margin = FIT_MARGIN) {
    const [from, to] = [Math.max(start, 0), Math.min(end, this.whole)];
    this.show(from - margin * (to - from), to + margin * (to - from));
  },
};
