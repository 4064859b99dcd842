// The page's data, and how its values read. The scripts are joined in the order of meson.build.
"use strict";

const data = JSON.parse(document.getElementById("data").textContent);

const TIME_UNITS = [[1, "ns"], [1e3, "µs"], [1e6, "ms"], [1e9, "s"]];
const LONG_TIME_UNITS = [...TIME_UNITS, [60e9, "min"], [3600e9, "h"]];
const SIZE_UNITS = ["B", "KiB", "MiB", "GiB", "TiB", "PiB"].map((name, i) => [1024 ** i, name]);

const clamp = (value, low, high) => Math.max(low, Math.min(high, value));
const sum = (rows, column) => rows.reduce((total, row) => total + row[column], 0);
const unitFor = (value, units) => units.filter(([size]) => Math.abs(value) >= size).pop() || units[0];

function withUnit(value, units) {
  const [size, name] = unitFor(value, units);
  const scaled = Math.abs(value / size);
  const decimals = size === 1 || scaled >= 99.95 ? 0 : scaled >= 9.995 ? 1 : 2;
  return `${(value / size).toFixed(decimals)} ${name}`;
}

const formatDuration = (ns) => withUnit(ns, LONG_TIME_UNITS);
const formatSize = (bytes) => withUnit(bytes, SIZE_UNITS);
const formatRate = (bytesPerSecond) => `${formatSize(bytesPerSecond)}/s`;
const formatShare = (share) => `${(100 * share).toFixed(1)}%`;
const formatCount = (count) => count.toLocaleString("en-US");
const counted = (count, one, many = `${one}s`) => `${formatCount(count)} ${count === 1 ? one : many}`;
const sentence = (line) => `${line[0].toUpperCase()}${line.slice(1)}.`;

// A time on the page's axis, with the digits that tell it from one `stepNs` away.
function formatOffset(ns, stepNs, [size, name] = unitFor(ns, TIME_UNITS)) {
  return `${(ns / size).toFixed(clamp(Math.ceil(Math.log10(size / stepNs) - 1e-9), 0, 9))} ${name}`;
}

const epochOf = (offsetNs) => BigInt(data.base_ns) + BigInt(Math.round(offsetNs));

function formatMoment(epochNs) {
  const iso = new Date(Number(BigInt(epochNs) / 1000000n)).toISOString();
  return `${iso.slice(0, 10)} ${iso.slice(11, 19)} UTC`;
}

// Control characters, and those that reorder text, become escapes as they do in the terminal.
function visible(text) {
  return String(text).replace(/[\p{Cc}\u202a-\u202e\u2066-\u2069]/gu, (character) => {
    const hex = character.charCodeAt(0).toString(16).padStart(2, "0");
    return hex.length > 2 ? `\\u${hex}` : `\\x${hex}`;
  });
}

function grouped(rows, keyOf) {
  const groups = new Map();
  for (const row of rows) {
    const key = keyOf(row);
    if (!groups.has(key)) groups.set(key, []);
    groups.get(key).push(row);
  }
  return groups;
}

const processes = new Map(data.processes.rows.map((row) => [row.process_id, row]));
const gpus = new Map(data.gpus.rows.map((row) => [row.gpu, row]));

const processTag = (id) => (processes.has(id) ? `pid ${processes.get(id).pid}` : `process ${id}`);
