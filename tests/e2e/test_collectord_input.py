"""Bad flags, paths, files and frames: each gets one clear line, and harms nothing."""

import os
import shutil
import socket
import sqlite3
import subprocess
from contextlib import closing

import pytest

from harness import wire
from harness.build import COLLECTORD
from harness.wire import T0, Agent, Connection, batch_frame, frame, hello_frame, kernels, spans

pytestmark = pytest.mark.sanitized

NOBODY = 65534


def snapshot(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def run(folder, *arguments, program=COLLECTORD, **options):
    command = [
        program,
        "--config=/dev/null",
        "--socket",
        "test.sock",
        "--db",
        "test.db",
        *arguments,
    ]
    return subprocess.run(
        command, cwd=folder, capture_output=True, text=True, timeout=60, **options
    )


def assert_refused(folder, words, *arguments, status=1, **options):
    before = snapshot(folder)
    result = run(folder, *arguments, **options)
    assert (result.returncode, result.stdout) == (status, "")
    (line,) = result.stderr.splitlines()
    assert line.startswith("collectord: ")
    assert words in line
    assert snapshot(folder) == before


def test_help_and_version(folder):
    assert "--socket PATH" in run(folder, "--help", check=True).stdout
    assert run(folder, "--version", check=True).stdout.startswith("collectord 0.")
    assert snapshot(folder) == {}


@pytest.mark.parametrize(
    ("argument", "words"),
    [
        ("--frob", "unknown option '--frob'"),
        ("-xy", "unknown option '-xy'"),
        ("--db", "a path must follow '--db'"),
        ("--socket=", "a path must follow '--socket'"),
        ("stray", "unexpected argument 'stray'"),
    ],
)
def test_bad_usage(folder, argument, words):
    assert_refused(folder, words, argument, status=2)


@pytest.mark.parametrize(
    ("option", "path", "words"),
    [
        ("--db", "notes.txt", "notes.txt is not a Warpline database"),
        ("--db", "missing/trace.db", "missing/trace.db: No such file or directory"),
        ("--db", ".", "Is a directory"),
        ("--socket", "notes.txt", "it exists and is not a socket"),
        ("--socket", "missing/s", "missing/s: No such file or directory"),
        ("--socket", "s" * 108, "too long (over 107 bytes)"),
    ],
)
def test_bad_path(folder, option, path, words):
    (folder / "notes.txt").write_text("keep me")
    assert_refused(folder, words, option, path)


@pytest.mark.parametrize("journal", ["DELETE", "WAL"])
def test_another_programs_database(folder, journal):
    with closing(sqlite3.connect(folder / "test.db")) as db:
        db.executescript(f"PRAGMA journal_mode = {journal}; CREATE TABLE kernels (x)")
    assert_refused(folder, "test.db is not a Warpline database")


def test_newer_schema(collector, folder):
    collector.stop()
    with closing(sqlite3.connect(collector.db)) as db:
        db.execute("PRAGMA user_version = 99")
    assert_refused(folder, "newer schema (version 99)", "--db", collector.db)


def test_unwritable_folder(folder):
    program = shutil.copy(COLLECTORD, folder)
    (folder / "locked").mkdir(0o555)
    folder.chmod(0o777)
    user = NOBODY if os.geteuid() == 0 else None
    arguments = ["locked/t.db: Permission denied", "--db", "locked/t.db"]
    assert_refused(folder, *arguments, program=program, user=user)


def test_a_second_collectord_leaves_the_first_alone(collector, folder):
    wire.sync(collector.socket)
    assert_refused(folder, "another collectord is writing", "--db", collector.db)
    assert_refused(folder, "another program is listening", "--socket", collector.socket)
    Agent(collector.socket).finish(**kernels([T0]))
    assert collector.value("SELECT count(*) FROM kernels") == 1


def test_anyone_may_connect_and_only_the_group_may_read(idle_collector):
    collector = idle_collector.start(umask=0)
    assert collector.socket.stat().st_mode & 0o777 == 0o666
    assert collector.db.stat().st_mode & 0o777 == 0o640


def test_a_silent_connection_leaves_no_trace(collector):
    with socket.socket(socket.AF_UNIX) as probe:
        probe.connect(str(collector.socket))
    collector.stop()
    assert collector.rows("SELECT * FROM processes") == []
    assert collector.log.read_text() == ""


def bad_batch(**fields):
    return batch_frame(2, **(kernels([T0 + 1]) | fields))


BAD_OPENINGS = {
    "not a Warpline protocol": b"GET / HTTP/1.1\r\n",
    "first message is not a hello": b"WLAG" + batch_frame(1),
    "versions 7 to 9": b"WLAG" + hello_frame(oldest_version=7, newest_version=9),
    "token is not 16 bytes": b"WLAG" + hello_frame(token=b"short"),
    "bytes in a label: 1025": b"WLAG" + hello_frame(job=b"j" * 1025),
}
ONE_SPAN = {"spans": spans([T0])}
BAD_FRAMES = {
    "not a valid AgentMessage": frame(b"\xff\xff\xff"),
    "8388609 bytes, and the limit is 8388608": (2**23 + 1).to_bytes(4, "little"),
    "is not a batch": hello_frame(),
    "0 is not a batch number": batch_frame(0),
    "Kernels.shape has 2 values for 1 rows": bad_batch(kernels={"work": ONE_SPAN, "shape": [0, 0]}),
    "Kernels.shape has 1 values for 0 rows": bad_batch(kernels={"shape": [0]}),
    "Kernels.shape is 1": bad_batch(kernels={"work": ONE_SPAN, "shape": [1]}),
    "Work.origin is 0": bad_batch(origins=None),
    "ApiCalls.caller is 0": bad_batch(api_calls=ONE_SPAN),
    "Shapes.name is 2": bad_batch(shapes={"rows": 1, "name": [2]}),
    "UmFaults.site is 2": bad_batch(um_faults=ONE_SPAN | {"site": [2]}),
    "NvtxRanges.domain is 2": bad_batch(nvtx_ranges=ONE_SPAN | {"domain": [2]}),
    "rows in a table: 32769": bad_batch(releases={"rows": 32769}),
    "recent launches: 4097": bad_batch(recent_launches={"rows": 4097}),
    "losses: 257": bad_batch(losses=[{}] * 257),
    "bytes in a text: 262145": bad_batch(texts=[b"t" * (2**18 + 1)]),
    "UUID is not 16 bytes": bad_batch(devices=[{"uuid": b"u" * 17}]),
}


def test_a_bad_opening_is_refused_for_good(collector):
    for words, opening in BAD_OPENINGS.items():
        with Connection(collector.socket, opening) as connection:
            refusal = connection.refusal()
        assert words in refusal.reason
        assert not refusal.retry
    wire.sync(collector.socket)
    assert collector.rows("SELECT * FROM processes") == []


@pytest.mark.parametrize("words", BAD_FRAMES)
def test_a_bad_frame_costs_only_its_own_connection(collector, words):
    bystander = Agent(collector.socket)
    with Agent(collector.socket) as agent:
        agent.send(**kernels([T0]))
        agent.socket.sendall(BAD_FRAMES[words])
        assert words in agent.refusal().reason
    bystander.finish(**kernels([T0]))
    wire.sync(collector.socket)

    assert collector.rows("SELECT process_id, start_ns FROM kernels ORDER BY 1") == [
        (1, T0),
        (2, T0),
    ]
    assert collector.column("SELECT state FROM processes ORDER BY process_id") == ["exited", "cut"]
    assert words in collector.value("SELECT message FROM diagnostics WHERE process_id = 2")


def test_a_newer_agent_is_answered_in_this_version(collector):
    with Agent(collector.socket, newest_version=9) as agent:
        assert agent.welcome.version == 1


def test_an_unknown_request_gets_an_error(collector):
    with wire.request(collector.socket, version=2) as control:
        assert "does not know this request" in control.receive().error
