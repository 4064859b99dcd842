"""The metrics and their server, with the distribution's Prometheus as the judge."""

import json
import os
import shutil
import socket
import subprocess
import time
from contextlib import ExitStack, suppress
from pathlib import Path
from urllib.parse import quote

import pytest

from harness.build import ROOT
from harness.service import fetch, free_port, metrics, standin_nvml, status
from harness.trace import wait_until
from harness.wire import T0, Agent, kernels

pytestmark = pytest.mark.sanitized

HOSTILE = 'a"} 1\nwarpline_forged 1 \\n \\'
MAX_CONNECTIONS = 16


def tool(name):
    path = shutil.which(name, path=f"{ROOT / '.deps/prometheus'}:{os.environ['PATH']}")
    return path or pytest.skip(f"no {name}: run packaging/unpack-prometheus.sh")


@pytest.fixture
def port(idle_collector):
    port = free_port()
    idle_collector.start("--metrics", str(port))
    return port


def connect(port):
    return socket.create_connection(("127.0.0.1", port), timeout=60)


def answer(connection):
    with connection.makefile("rb") as stream:
        return stream.read()


def tcp_addresses(process):
    """Those of the process's sockets, as the kernel writes them."""
    root = Path(f"/proc/{process.pid}")
    held = set()
    for fd in (root / "fd").iterdir():
        with suppress(FileNotFoundError):
            held.add(os.readlink(fd))
    rows = [row.split() for file in root.glob("net/tcp*") for row in file.read_text().splitlines()]
    return [row[1] for row in rows if f"socket:[{row[9]}]" in held]


def test_off_unless_asked_for(collector):
    assert tcp_addresses(collector.process) == []


@pytest.mark.parametrize("form", ["{}", ":{}", "localhost:{}", "[::1]:{}"])
def test_loopback_unless_an_address_is_named(idle_collector, form):
    port, host, written = free_port(), "127.0.0.1", "0100007F"
    if "[" in form:
        host, written = "::1", "0" * 24 + "01000000"
        try:
            socket.create_server((host, 0), family=socket.AF_INET6).close()
        except OSError:
            pytest.skip("no IPv6 loopback")
    idle_collector.start("--metrics", form.format(port))
    assert tcp_addresses(idle_collector.process) == [f"{written}:{port:04X}"]
    assert "\nwarpline_healthy 1\n" in fetch(port, host=host)


def test_a_port_in_use_is_named(idle_collector):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        command = idle_collector.command("--metrics", str(port))
        result = subprocess.run(command, capture_output=True, text=True, timeout=60)
    assert result.returncode == 1
    assert f"cannot serve /metrics on {port}: address already in use" in result.stderr
    assert not idle_collector.socket.exists()


def test_metrics_count_what_happened(idle_collector, port):
    with Agent(idle_collector.socket, job=b"private") as agent:
        loss = {"cause": "LOSS_CAUSE_AGENT_FULL", "category": "CATEGORY_KERNEL", "records": 7}
        agent.send(**kernels([T0, T0 + 1, T0 + 2]), losses=[loss])
        agent.await_ack()
        wait_until(lambda: metrics(port)["batches_total"] == 1, "the batch to be counted")
        seen = metrics(port)
        assert "private" not in fetch(port)
    expected = {
        'stored_records_total{category="kernel"}': 3,
        'stored_records_total{category="nvtx_range"}': 0,
        'lost_records_total{cause="agent_full"}': 7,
        'losses_total{cause="agent_full"}': 1,
        'losses_total{cause="reader_blocked"}': 0,
        'state{state="writing"}': 1,
        'state{state="failing"}': 0,
        "agents": 1,
        "stalled_processes": 0,
    }
    assert {name: seen[name] for name in expected} == expected
    assert seen["disk_bytes"] == shutil.disk_usage(idle_collector.db).total
    assert 0 < seen["database_bytes"] + seen["wal_bytes"] < seen["max_size_bytes"]


def test_a_cut_process_counts_as_a_loss(idle_collector, port):
    Agent(idle_collector.socket).finish()
    Agent(idle_collector.socket).close()
    idle_collector.wait_for("SELECT count(*) FROM losses")
    idle_collector.sync()
    assert metrics(port)['losses_total{cause="cut"}'] == status(idle_collector)["losses"] == 1


def test_a_launch_unfinished_for_a_minute_is_a_stall(idle_collector, port):
    """A job that hangs sends nothing more, so the count has to rise by itself."""

    def launch(agent, age_s):
        launch_ns = time.time_ns() - int(age_s * 10**9)
        agent.send(texts=[b"k"], recent_launches={"rows": 1, "name": [1], "launch_ns": [launch_ns]})

    with Agent(idle_collector.socket) as hung, Agent(idle_collector.socket) as busy:
        launch(busy, 0)
        launch(hung, 59)
        wait_until(lambda: metrics(port)["stalled_processes"] == 1, "the stall to show")
        assert status(idle_collector)["stalled_processes"] == 1
        hung.send(recent_launches={})
        wait_until(lambda: metrics(port)["stalled_processes"] == 0, "the stall to end")


@pytest.mark.parametrize(
    ("sent", "code"),
    [
        (b"GET /metrics?x=1 HTTP/1.0\r\n\r\n", 200),
        (b"HEAD /metrics HTTP/1.1\r\n\r\n", 200),
        (b"GET /metrics/more HTTP/1.1\r\n\r\n", 404),
        (b"POST /metrics HTTP/1.1\r\nContent-Length: 999999999\r\n\r\nabc", 405),
        (b"\x16\x03\x01 not HTTP", 400),
        (b"GET /metrics HTTP/1.1\r\nX: " + b"x" * 9000, 431),
    ],
    ids=lambda value: str(value)[:20],
)
def test_each_request_gets_its_answer(port, sent, code):
    with connect(port) as connection:
        connection.sendall(sent[:7])
        assert metrics(port)["healthy"] == 1  # meanwhile, so that the request comes in two pieces
        connection.sendall(sent[7:])
        head, body = answer(connection).split(b"\r\n\r\n")
    assert head.startswith(b"HTTP/1.1 %d " % code)
    assert (b"warpline_healthy" in body) == (code == 200 and sent.startswith(b"GET"))


def test_idle_connections_are_bounded_in_number_and_time(idle_collector, port):
    with ExitStack() as stack:
        idle = [stack.enter_context(connect(port)) for _ in range(3 * MAX_CONNECTIONS)]
        assert metrics(port)["healthy"] == 1
        assert len(tcp_addresses(idle_collector.process)) <= 1 + MAX_CONNECTIONS
        assert {answer(connection) for connection in idle} == {b""}
        stack.enter_context(connect(port)).sendall(b"GET /met")
        fetch(port)
        idle_collector.stop()


def test_prometheus_scrapes_it_and_labels_stay_text(idle_collector, folder):
    port, db = free_port(), f"{folder}/{HOSTILE}"
    arguments = ["--metrics", str(port), "--nvml", "on", "--db", db]
    idle_collector.start(*arguments, env=standin_nvml(name=HOSTILE + "é\udcff"))
    wait_until(lambda: metrics(port)["sampled_gpus"] == 2, "samples")

    promtool = [tool("promtool"), "check", "metrics"]
    verdict = subprocess.run(promtool, input=fetch(port), capture_output=True, text=True)
    assert (verdict.returncode, verdict.stdout + verdict.stderr) == (0, "")

    job = {"job_name": "warpline", "static_configs": [{"targets": [f"127.0.0.1:{port}"]}]}
    settings = {"global": {"scrape_interval": "200ms"}, "scrape_configs": [job]}
    (folder / "p.yml").write_text(json.dumps(settings))
    api = free_port()

    def query(name):
        with suppress(OSError, AssertionError):  # it is not up yet
            return json.loads(fetch(api, f"/api/v1/query?query={quote(name)}"))["data"]["result"]

    command = [tool("prometheus"), "--config.file=p.yml", "--storage.tsdb.path=tsdb"]
    with subprocess.Popen(
        [*command, f"--web.listen-address=127.0.0.1:{api}"], cwd=folder
    ) as server:
        try:
            (info,) = wait_until(lambda: query("warpline_info"), "a scrape", 60)
            (power,) = query('warpline_gpu_power_watts{gpu="1"}')
            assert query("warpline_forged") == []
        finally:
            server.kill()
    assert info["metric"]["db"] == db
    assert (power["metric"]["name"], power["value"][1]) == (HOSTILE + "é\ufffd", "250.5")
