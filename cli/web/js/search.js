// Finds items by any part of their name, whatever its case.

const search = {
  active: false,
  found: [],
  labels: [],

  has(item) { return this.labels[item.name] || this.labels[item.fullName]; },

  run(words) {
    const wanted = words.trim().toLowerCase();
    this.active = wanted !== "";
    this.labels = labels.map((label) => this.active && Boolean(label) && label.toLowerCase().includes(wanted));
    this.found = model.items.filter((item) => this.has(item));
    for (const level of model.rows.flatMap((row) => row.levels))
      level.found = this.active && runningTotals(level.items, (item) => (this.has(item) ? 1 : 0));
  },

  // The match after or before the selected one. With none selected, it starts from the view.
  neighbour(direction) {
    const { found } = this, at = found.indexOf(view.selected);
    const first = bisect(0, found.length, (i) => found[i].start >= view.from);
    const next = at >= 0 ? at + direction : first - (direction < 0 ? 1 : 0);
    return found[(next + found.length) % found.length];
  },

  get summary() {
    if (!this.active) return "";
    const at = this.found.indexOf(view.selected);
    return (at >= 0 ? `${formatCount(at + 1)} of ` : "") + counted(this.found.length, "match", "matches");
  },
};
