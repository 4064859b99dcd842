// The sortable tables, and the matrix of transfers.

const cellText = (value, format = String) => (value === null ? "–" : format(value));

function compareValues(a, b) {
  if (a === null || b === null) return (b === null) - (a === null);
  return typeof a === "string" ? a.localeCompare(b, "en", { numeric: true }) : a - b;
}

// A column has a `title` and a `key`. It may have a `format`, or `show` a whole row. It may be `text`.
function sortableTable(columns, rows, sortedBy) {
  const tag = (name, column) => (column.text ? `${name}.text` : name);
  const cell = (row, column) =>
    element(tag("td", column), column.show ? column.show(row) : cellText(row[column.key], column.format));
  const lines = rows.map((row) => ({ row, line: element("tr", columns.map((column) => cell(row, column))) }));
  const body = element("tbody", lines.map(({ line }) => line));
  const headings = columns.map((column, i) => element(tag("th", column), button(column.title, () => sort(i))));

  function sort(index) {
    const { key, text } = columns[index], was = headings[index].getAttribute("aria-sort");
    const ascending = was ? was === "descending" : Boolean(text);
    headings.forEach((heading) => heading.removeAttribute("aria-sort"));
    headings[index].setAttribute("aria-sort", ascending ? "ascending" : "descending");
    lines.sort((a, b) => compareValues(a.row[key], b.row[key]) * (ascending ? 1 : -1));
    fill(body, lines.map(({ line }) => line));
  }

  if (sortedBy) sort(columns.findIndex((column) => column.key === sortedBy));
  return element("div.table", element("table", element("thead", element("tr", headings)), body));
}

function kernelButton(row) {
  const made = button(row.kernel || "(no name)", () => {
    if (!timeline.chart) return;
    timeline.find(visible(row.name));
    $("#timeline").scrollIntoView();
  });
  made.title = visible(row.name);
  return made;
}

function showKernels() {
  const { rows, empty } = data.kernels;
  if (empty) return showEmpty("#kernels", empty);
  const duration = (title, key) => ({ title, key, format: formatDuration });
  const columns = [
    { title: "Kernel", key: "kernel", text: true, show: kernelButton },
    { title: "Calls", key: "calls", format: formatCount },
    duration("Total", "total_ns"),
    { title: "Share", key: "share", show: ({ share }) => [formatShare(share), meter(share)] },
    duration("Mean", "mean_ns"),
    duration("Median", "median_ns"),
    duration("p99", "p99_ns"),
  ];
  return fill($("#kernels .body"), sortableTable(columns, rows, "total_ns"),
    rows[0].median_ns === null && element("p.soft", "These come from rollups, which have no median or p99."),
    rows.length === data.rows_max && element("p.soft", `These are the ${formatCount(rows.length)} with the most time.`));
}

function transferCell(route, most) {
  if (!route) return element("td.soft", "–");
  const facts = [route.copies && counted(route.copies, "copy", "copies"), route.bytes_per_s && formatRate(route.bytes_per_s)];
  const cell = element("td", element("b", formatSize(route.bytes)), element("p", facts.filter(Boolean).join(" · ")),
    route.pageable_bytes > 0 && element("p", `${route.pageable_bytes < route.bytes ? formatSize(route.pageable_bytes) : "all"} pageable`));
  cell.style.setProperty("--heat", `${8 + 32 * Math.sqrt(route.bytes / most)}%`);
  return cell;
}

function showTransfers() {
  const { rows, empty } = data.transfers;
  if (empty) return showEmpty("#transfers", empty);
  const ends = [...new Set(rows.flatMap((row) => [row.source, row.destination]))]
    .sort((a, b) => (b === "host") - (a === "host") || compareValues(a, b));
  const most = Math.max(1, ...rows.map((row) => row.bytes));
  const routeOf = (from, to) => rows.find((row) => row.source === from && row.destination === to);
  const lines = ends.map((from) =>
    element("tr", element("th", `from ${from}`), ends.map((to) => transferCell(routeOf(from, to), most))));
  const heading = element("tr", element("th"), ends.map((to) => element("th", `to ${to}`)));
  return fill($("#transfers .body"), element("div.matrix", element("table", heading, lines)));
}

function showProcesses() {
  const { rows, empty } = data.processes;
  if (empty) return showEmpty("#processes", empty);
  const columns = ["Command", "Job", "Rank", "Host", "Level", "State"]
    .map((title) => ({ title, key: title.toLowerCase(), text: true }))
    .concat({ title: "Pid", key: "pid" }, { title: "Ran for", key: "ran_ns", format: formatDuration })
    .filter(({ key }) => rows.some((row) => row[key] !== null));
  const left = rows[0].processes - rows.length;
  return fill($("#processes .body"), sortableTable(columns, rows),
    left > 0 && element("p.soft", `${counted(left, "more process", "more processes")} not listed.`));
}
