"""A real Trino, over the same files, gives the same rows as DuckDB.

$TRINO_PREFIX names a conda environment that holds trino-server; else one is fetched into .deps/.
"""

import os
import tempfile
from pathlib import Path

import pytest

from harness import conda
from harness.build import ROOT
from harness.cli import warpline
from harness.planted import ORIGIN
from harness.planted_fleet import SERVE, ship_fleet
from harness.simulated_fleet import PROGRAM, fleet, simulate
from harness.store import SECOND
from harness.trino import running_trino

pytestmark = pytest.mark.skipif(not PROGRAM.exists(), reason="warpline-fleet is not built")

VERSION = 434
TABLES = [
    *(("usage", "--by", by) for by in ("job", "user")),
    *(("stragglers", "--by", by) for by in ("gpu", "rank")),
    *(("stalls", "--by", by) for by in ("first", "rank", "job")),
]


@pytest.fixture(scope="module")
def trino(tmp_path_factory):
    prefix = Path(os.environ.get("TRINO_PREFIX") or ROOT / f".deps/trino-{VERSION}")
    if "TRINO_PREFIX" not in os.environ:
        conda.fetch(prefix, f"trino-server={VERSION}", "openjdk=17")
    if not (prefix / "opt/trino-server").exists():
        pytest.skip(f"{prefix} has no Trino; install micromamba or set TRINO_PREFIX")
    with running_trino(prefix.resolve(), tmp_path_factory.mktemp("trino")) as server:
        yield server


def run_ddl(trino, folder):
    ddl = warpline("fleet", "ddl", "--engine", "trino", "--from", folder, check=True).stdout
    for statement in ddl.removesuffix(";\n").split(";\n"):
        trino.query(statement)


def attach(trino, schema, folder):
    session = trino.in_schema(schema)
    run_ddl(session, folder)
    return session, folder


@pytest.fixture(scope="module")
def planted(trino):
    with tempfile.TemporaryDirectory(prefix="wl-") as name:
        yield attach(trino, "planted", ship_fleet(Path(name)))


@pytest.fixture(scope="module")
def simulated(trino, tmp_path_factory):
    folder = simulate(tmp_path_factory.mktemp("fleet") / "simulated", nodes=1000)
    return attach(trino, "simulated", folder)


def assert_same_report(trino, folder, *arguments):
    arguments = ["report", *map(str, arguments), "--limit", "all"]
    sql = warpline("fleet", *arguments, "--engine", "trino", "--show-sql", check=True).stdout
    assert trino.query(sql) == fleet(folder, *arguments)[0] != []


@pytest.mark.parametrize("table", TABLES, ids=" ".join)
def test_a_report_on_shipped_nodes_has_the_same_rows(planted, table):
    assert_same_report(*planted, *table)


def test_filters_choose_the_same_rows(planted):
    window = ("--since", ORIGIN + 32 * SECOND, "--until", ORIGIN + 38 * SECOND)
    assert_same_report(*planted, "usage", "--job", SERVE, *window)
    assert_same_report(*planted, "stalls", "--by", "job", *window)


def test_every_shipped_table_has_the_same_columns_and_rows(planted):
    trino, folder = planted
    tables = [row["Table"] for row in trino.query("SHOW TABLES")]
    assert {"kernel_stats", "gpu_usage", "processes", "losses"} <= set(tables)
    for table in tables:
        sql = f"SELECT * FROM {table}"
        assert sorted(map(repr, trino.query(sql))) == sorted(
            map(repr, fleet(folder, "sql", sql)[0])
        )


def test_the_ddl_run_again_takes_in_new_partitions(trino, tmp_path):
    folder = simulate(tmp_path / "fleet", nodes=50)
    (late,) = folder.glob("processes/*/host=node0000")
    aside = late.rename(tmp_path / "aside")
    session, _ = attach(trino, "growing", folder)
    hosts = "SELECT count(DISTINCT host) AS hosts FROM processes"
    assert session.query(hosts) == [{"hosts": 49}]
    aside.rename(late)
    run_ddl(session, folder)
    assert session.query(hosts) == [{"hosts": 50}]


@pytest.mark.parametrize("table", ["stragglers --by gpu", "stragglers --by rank", "stalls"])
def test_a_report_on_a_thousand_nodes_has_the_same_rows(simulated, table):
    assert_same_report(*simulated, *table.split())
