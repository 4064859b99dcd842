#!/usr/bin/env bash
# Traces the demo workload and asks the trace a few questions.
# usage: run.sh BUILD_DIR [TRACE_DB]
set -euo pipefail

build=${1:?usage: run.sh BUILD_DIR [TRACE_DB]}
db=${2:-$build/demo.db}
warpline=$build/cli/warpline
workload=$build/tests/gpu/demo
recording=$(dirname "$0")/../standin/recordings/demo.script

has_gpu() {
    [[ ${CUDA_VISIBLE_DEVICES-all} != "" && $(nvidia-smi -L 2>/dev/null) == GPU* ]]
}

# usage: ask TITLE SQL
ask() {
    printf '\n-- %s\n%s;\n\n' "$1" "$2"
    "$warpline" sql --db "$db" "$2"
}

if has_gpu && [[ -x $workload ]]; then
    echo "Tracing $workload on this machine's GPU."
    job=("$workload")
else
    has_gpu && reason="$workload is not built (it needs nvcc)" || reason="No GPU here"
    echo "$reason, so this plays a recording of the demo workload, taken on a real GPU."
    echo "The agent and collectord are the real ones; CUPTI and the job are stand-ins."
    job=("$build/tests/standin/playjob" "$recording")
fi

# Only the default trace is replaced: `warpline run` refuses any other file that exists.
[[ $# -gt 1 ]] || rm -f "$db"
echo
"$warpline" run -o "$db" -- "${job[@]}"

ask "Which kernels took the time?" \
"SELECT short_name, count(*) AS calls, count(graph_id) AS in_graphs,
       round(sum(duration_ns) / 1e6, 3) AS total_ms, round(avg(duration_ns) / 1e3, 1) AS mean_us
FROM kernels GROUP BY short_name ORDER BY total_ms DESC"

ask "How fast were the copies?" \
"SELECT kind, src_memory, dst_memory, count(*) AS copies, sum(bytes) AS bytes,
       round(1.0 * sum(bytes) / sum(duration_ns), 1) AS gb_per_s
FROM memcpys GROUP BY 1, 2, 3 ORDER BY bytes DESC"

ask "Which NVTX ranges launched the work?" \
"SELECT r.name AS phase, count(*) AS kernels, round(sum(k.duration_ns) / 1e6, 3) AS gpu_ms
FROM nvtx_ranges r JOIN kernels k USING (process_id, thread_id)
WHERE k.launch_ns BETWEEN r.start_ns AND r.end_ns GROUP BY phase ORDER BY gpu_ms DESC"

ask "Who faulted on managed memory?" \
"SELECT side, access, count(*) AS faults, round(sum(duration_ns) / 1e3, 1) AS total_us
FROM um_faults GROUP BY side, access"

ask "Is anything missing?" \
"SELECT category, produced, stored, lost FROM record_counts WHERE produced > 0"

printf '\nThe trace is %s. Ask it more with sqlite3, or:\n  %s sql --db %s "SELECT ..."\n' \
    "$db" "$warpline" "$db"
