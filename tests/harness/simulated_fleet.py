"""Writes the Parquet of a made-up fleet with DuckDB, far faster than its nodes could ship it.

Each node has 8 GPUs, and is in one job:

    first 60%  `pretrain`: one step a second. Its last 2 ranks join few collectives. SLOW_GPU and
               LATE_RANK are here.
    next 20%   `mixed`: no collectives. Its last two nodes have an older GPU, and its first 8 ranks
               also run the model's head, under the name of a kernel that all run.
    next 10%   `hung`: FIRST_TO_STOP stops, and the others a second later
    the rest   `done-N`, of 5 nodes each, which exit

Each GPU has its own speed, each kernel on it a further bias, and each minute jitter. Now and then
one call takes 100 ms. Every seventh node has not shipped its last minute.
"""

import json
import re
import subprocess
import sys

from harness.build import BUILD
from harness.cli import warpline

PROGRAM = BUILD / "fleet/warpline-fleet"
DATE, START = "2026-03-01", 1_772_366_400 * 10**9
SLOW_GPU, LATE_RANK, FIRST_TO_STOP = 137, 42, 21  # ranks
SLOWER, LATE_NS, STOP_SECOND = 0.2, 150_000_000, 30

MODEL = """
SET threads = 1;
CREATE MACRO uniform(key) AS ('0x' || md5(key)[:8])::BIGINT / 2147483648 - 1;
CREATE MACRO noise(key) AS uniform(key || 'a') + uniform(key || 'b') + uniform(key || 'c');

CREATE TABLE ranks AS
SELECT *, (row_number() OVER (PARTITION BY job ORDER BY node, gpu) - 1) AS rank,
       count(*) OVER (PARTITION BY job) AS ranks, 1 + 0.01 * noise(gpu_uuid) AS speed
FROM (
    SELECT node, gpu, printf('node%04d', node) AS host, gpu + 1 AS process_id,
           'key-' || node || '-' || gpu AS process_key, 1000 + gpu AS pid, 'python' AS command,
           'GPU-' || node || '-' || gpu AS gpu_uuid,
           CASE WHEN node < 0.6 * {nodes} THEN 'pretrain' WHEN node < 0.8 * {nodes} THEN 'mixed'
                WHEN node < 0.9 * {nodes} THEN 'hung' ELSE 'done-' || node // 5 END AS job,
           1000 + length(job) AS uid,
           if(job = 'mixed' AND node + 2 >= 0.8 * {nodes}, 'A100', 'H100') AS gpu_name,
           60 * ({minutes} - (node % 7 = 6)::INT) AS shipped
    FROM range({nodes}) AS nodes(node), range(8) AS gpus(gpu)
);

CREATE VIEW lives AS
SELECT *, CASE WHEN job = 'hung' THEN {stop_second} + (rank <> {first_to_stop})::INT
               WHEN job LIKE 'done%' THEN 45 ELSE shipped END AS seconds
FROM ranks;

CREATE TABLE compute AS
SELECT *, (calls * each_ns * speed * if(gpu_name = 'A100', 2.2, 1)
           * if(job = 'pretrain' AND rank = {slow_gpu}, 1 + {slower}, 1)
           * (1 + 0.01 * noise(gpu_uuid || name) + 0.01 * noise(gpu_uuid || name || minute))
           + hiccup_ns + has_head * steps * 90e6)::BIGINT AS total_ns
FROM (
    SELECT *, least(60, seconds - 60 * minute) AS steps,
           (job = 'mixed' AND rank < 8 AND name = 'gemm')::INT AS has_head,
           steps * (per_step + has_head * 3) AS calls,
           if(uniform(gpu_uuid || name || minute) > 0.98, 100000000, 0) AS hiccup_ns
    FROM lives, range({minutes}) AS minutes(minute),
         (VALUES ('gemm', 96, 4e6), ('attention', 24, 6e6), ('norm', 48, 5e5), ('gelu', 24, 8e5),
                 ('adam', 2, 9e6)) AS kernels(name, per_step, each_ns)
    WHERE steps > 0
);

CREATE VIEW kernel_stats AS
SELECT *, {start} + minute * 60000000000 AS minute_ns, name AS short_name, name AS mangled_name,
       total_ns // calls * 0.9 AS min_ns, total_ns // calls * 1.1 + hiccup_ns AS max_ns
FROM (
    FROM compute
    UNION ALL BY NAME
    SELECT * EXCLUDE (compute_ns), 'ncclDevKernel_AllReduce' AS name, 0 AS hiccup_ns,
           job = 'pretrain' AND rank + 2 >= ranks AS aside, if(aside, 3, 4 * steps) AS calls,
           if(aside, 1e6, steps * (1e9 - 5e6 * (3 + noise(gpu_uuid || minute))
                                   - if(job = 'pretrain' AND rank = {late_rank}, {late_ns}, 0))
                          - compute_ns)::BIGINT AS total_ns
    FROM (SELECT process_key, minute, steps, sum(total_ns) AS compute_ns FROM compute GROUP BY ALL)
    JOIN ranks USING (process_key)
    WHERE job <> 'mixed'
);

CREATE VIEW gpu_usage AS
SELECT *, {start} + second * 1000000000 AS second_ns, 198 AS kernels,
       950000000 + (hash(node, gpu, second) % 50000000)::BIGINT AS busy_ns
FROM lives, range(60 * {minutes}) AS seconds(second)
WHERE second < seconds;

CREATE VIEW processes AS
SELECT *, {start} + (2e7 * uniform(host))::BIGINT AS started_ns,
       if(job LIKE 'done%', started_ns + 46000000000, NULL) AS ended_ns,
       if(job LIKE 'done%', 'exited', 'running') AS state
FROM lives;

CREATE VIEW shipments AS
SELECT DISTINCT host, {start} + shipped::BIGINT * 1000000000 AS until_ns FROM ranks;
"""
TABLES = ("kernel_stats", "gpu_usage", "processes", "shipments")
EMPTY_TABLES = ("level_changes", "losses", "recent_launches")


# In a process of its own, since the library may need a newer C++ runtime than pytest has loaded.
RUN_SQL = """
import ctypes, sys
duckdb = ctypes.CDLL(sys.argv[1])
duckdb.duckdb_result_error.restype = ctypes.c_char_p
database, connection = ctypes.c_void_p(), ctypes.c_void_p()
result = ctypes.create_string_buffer(64)
assert duckdb.duckdb_open(None, ctypes.byref(database)) == 0
assert duckdb.duckdb_connect(database, ctypes.byref(connection)) == 0
if duckdb.duckdb_query(connection, sys.stdin.buffer.read(), result) != 0:
    sys.exit(duckdb.duckdb_result_error(result).decode())
"""


def run_in_duckdb(sql):
    """With the library that warpline-fleet links."""
    linked = subprocess.check_output(["ldd", PROGRAM], text=True)
    library = re.search(r"libduckdb\S* => (.+) \(", linked)[1]
    subprocess.run([sys.executable, "-c", RUN_SQL, library], input=sql.encode(), check=True)


def fleet(folder, *arguments, **popen):
    """The rows of `warpline fleet`, as dicts, and what it said."""
    arguments = ["fleet", *map(str, arguments), "--from", folder, "--format", "json"]
    result = warpline(*arguments, **popen)
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout), result.stderr


def simulate(folder, nodes, minutes=3):
    """`nodes` is a multiple of 50. The columns that the model leaves out are NULL."""
    folder.mkdir()
    listing = """SELECT table_name AS name, string_agg(column_name || ' ' || data_type, ', '
                                                       ORDER BY ordinal_position) AS columns
                 FROM information_schema.columns WHERE column_name <> 'date' GROUP BY ALL"""
    columns = {row["name"]: row["columns"] for row in fleet(folder, "sql", listing)[0]}
    truth = {"slow_gpu": SLOW_GPU, "slower": SLOWER, "late_rank": LATE_RANK, "late_ns": LATE_NS}
    truth |= {"first_to_stop": FIRST_TO_STOP, "stop_second": STOP_SECOND}
    script = MODEL.format(nodes=nodes, minutes=minutes, start=START, **truth)
    (library,), _ = fleet(folder, "sql", "SELECT version() AS version")
    keep_host = "" if library["version"].startswith("v1.0.") else ", WRITE_PARTITION_COLUMNS"
    for table in TABLES + EMPTY_TABLES:
        (folder / table).mkdir()
    for table in TABLES:
        casts = re.sub(r"(\w+) (\w+)", r"\1::\2 AS \1", columns[table])
        script += f"""
            CREATE OR REPLACE TABLE shape ({columns[table]});
            COPY (SELECT {casts} FROM (FROM shape UNION ALL BY NAME FROM {table}) ORDER BY host)
            TO '{folder}/{table}/date={"1970-01-01" if table == "shipments" else DATE}'
            (FORMAT parquet, COMPRESSION zstd, PARTITION_BY (host){keep_host});"""
    run_in_duckdb(script)
    return folder


def assert_truth_is_found(folder):
    """The reports name what was planted, and nothing else."""
    (slow,), _ = fleet(folder, "report", "stragglers", "--by", "gpu")
    assert (slow["job"], slow["rank"]) == ("pretrain", SLOW_GPU)
    assert abs(slow["slower_share"] - SLOWER) < 0.04

    late, _ = fleet(folder, "report", "stragglers", "--by", "rank")
    assert [(row["job"], row["rank"], row["cause"]) for row in late] == [
        ("pretrain", LATE_RANK, "late host"),
        ("pretrain", SLOW_GPU, "slow GPU"),
    ]

    (stall,), _ = fleet(folder, "report", "stalls")
    assert (stall["job"], stall["rank"]) == ("hung", FIRST_TO_STOP)
