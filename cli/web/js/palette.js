// Colours for the canvases, in the present theme.

// Each kind of event has a range of hues. A name picks its shade, so it looks the same everywhere.
const KINDS = [
  { name: "kernel", hue: 212, spread: 56, saturation: 72 },
  { name: "collective", hue: 280, spread: 20, saturation: 62 },
  { name: "copy", hue: 36, spread: 16, saturation: 92 },
  { name: "memset", hue: 64, spread: 0, saturation: 52 },
  { name: "unified memory", hue: 322, spread: 26, saturation: 62 },
  { name: "NVTX range", hue: 140, spread: 76, saturation: 42 },
  { name: "call", hue: 220, spread: 30, saturation: 16 },
  { name: "synchronizing call", hue: 14, spread: 8, saturation: 72 },
  { name: "loss", hue: 354, spread: 0, saturation: 88 },
];
const SHADES = 12;

const KIND_OF_CATEGORY = {
  kernel: (name) => (/^nccl/i.test(name) ? "collective" : "kernel"),
  graph_launch: () => "kernel",
  memcpy: () => "copy",
  memset: () => "memset",
  um_fault: () => "unified memory",
  um_migration: () => "unified memory",
  nvtx_range: () => "NVTX range",
  api_call: (name) => (/Synchronize/.test(name) ? "synchronizing call" : "call"),
  loss: () => "loss",
};

// An index into palette.events. Digits do not count, so "step 1" looks like "step 2".
function colourOf(category, name) {
  const kind = KIND_OF_CATEGORY[category](name);
  let hash = 7;
  for (const character of name.replace(/\d/g, "")) hash = (hash * 31 + character.codePointAt(0)) % 65521;
  return KINDS.findIndex((each) => each.name === kind) * SHADES + (hash % SHADES);
}

const palette = {};
const themeListeners = [];

function shade({ hue, spread, saturation }, index, dark) {
  const lightness = (dark ? 64 : 66) + (spread ? 5 * (index % 3) - 3 : 0);
  return `hsl(${hue + spread * (index / (SHADES - 1) - 0.5)}, ${saturation}%, ${lightness}%)`;
}

const kindColour = (index) => palette.events[index * SHADES + SHADES / 2];

function setTheme(dark) {
  document.documentElement.classList.toggle("dark", dark);
  const style = getComputedStyle(document.documentElement);
  for (const name of ["card", "band", "line", "text", "soft", "accent", "warning", "loss", "sans", "mono"])
    palette[name] = style.getPropertyValue(`--${name}`).trim();
  palette.ink = "#0d1320";
  palette.events = KINDS.flatMap((kind) => Array.from({ length: SHADES }, (_, i) => shade(kind, i, dark)));
  themeListeners.forEach((listener) => listener());
}

function onTheme(listener) {
  themeListeners.push(listener);
  listener();
}

function followTheme() {
  const preference = matchMedia("(prefers-color-scheme: dark)");
  preference.addEventListener("change", () => setTheme(preference.matches));
  $("#theme").addEventListener("click", () => setTheme(!document.documentElement.classList.contains("dark")));
  setTheme(preference.matches);
}
