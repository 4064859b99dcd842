// The top of the page: what it is about, its caveats and its findings.

const NAMES_SHOWN = 3;

const distinct = (rows, valueOf) => [...new Set(rows.map(valueOf))].filter(Boolean);

function listed(names) {
  const more = names.length - NAMES_SHOWN;
  return names.slice(0, NAMES_SHOWN).join(", ") + (more > 0 ? ` and ${formatCount(more)} more` : "");
}

function describeScope() {
  const { rows } = data.processes;
  const models = grouped(usage, ({ gpu }) => (gpus.get(gpu) || {}).name || "GPU");
  return [
    rows.length === 1 ? rows[0].command : rows.length > 1 && counted(rows[0].processes, "process", "processes"),
    ...[...models].map(([name, own]) => (own.length > 1 ? `${own.length} × ${name}` : name)),
    data.base_ns !== "0" && formatMoment(data.base_ns),
  ];
}

function describeFilters() {
  return [
    data.job && `job ${data.job}`,
    data.pid && `pid ${data.pid}`,
    "gpu" in data && `GPU ${data.gpu}`,
    data.since_ns && `since ${formatMoment(data.since_ns)}`,
    data.until_ns && `until ${formatMoment(data.until_ns)}`,
  ].filter(Boolean).join(", ");
}

function headlineFigures() {
  const kernels = data.kernels.rows, span = data.usage_to_ns - data.usage_from_ns;
  return [
    ["Span", span > 0 && formatDuration(span)],
    ["GPU busy", usage.length > 0 && formatShare(sum(usage, "share") / usage.length)],
    ["Kernels", kernels.length > 0 && formatCount(sum(kernels, "calls")) + (kernels.length === data.rows_max ? "+" : "")],
    ["Copied", data.transfers.rows.length > 0 && formatSize(sum(data.transfers.rows, "bytes"))],
  ].filter(([, value]) => value);
}

function showSummary() {
  const title = listed(distinct(data.processes.rows, (row) => row.job || row.command)) || "Nothing to show";
  const filters = describeFilters();
  document.title = `${visible(title)} · Warpline`;
  fill($("#title"), title);
  fill($("#subtitle"), [...describeScope(), filters && `only ${filters}`].filter((part) => part && part !== title).join(" · "));
  fill($("#figures"), headlineFigures().map(([name, value]) => element("div", element("dt", name), element("dd", value))));
  fill($("#caveats"), [data.empty, ...data.caveats].filter(Boolean).map((line) => element("p.notice", sentence(line))));
  fill($("#footer"), `Made by Warpline ${data.version}.`, data.base_ns !== "0" && ` Times count from ${data.base_ns} ns after the Unix epoch.`);
}

const withCode = (text) => text.split("`").map((part, i) => (i % 2 ? element("code", part) : part));

// The ranks of a job share their flaws, so a finding is shown once, for the process it costs most.
function findingCard([worst, ...others]) {
  const also = others.map((row) => `pid ${row.pid} (${formatDuration(row.cost_ns)})`);
  return element("div.finding",
    element("div", element("p.cost", formatDuration(worst.cost_ns), element("span.soft", formatShare(worst.share))), meter(worst.share)),
    element("div",
      element("h3", sentence(worst.finding.replace(/_/g, " ")).slice(0, -1), processes.size > 1 && ` in pid ${worst.pid}`),
      element("p", worst.evidence),
      also.length > 0 && element("p.soft", `Also in ${listed(also)}.`)),
    element("div.remedy", element("h3", "Remedy"), element("p", withCode(worst.remedy))));
}

function showFindings() {
  const { rows, empty } = data.findings;
  if (empty) return showEmpty("#findings", empty);
  return fill($("#findings .body"), [...grouped(rows, (row) => row.finding).values()].map(findingCard));
}
