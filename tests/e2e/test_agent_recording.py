"""The recording of a real GPU run, the recorder that made it, and the demo that plays it."""

import subprocess
from collections import Counter

import pytest

from harness.build import AGENT, BUILD, ROOT, clean_env
from harness.standin import DEMO_RECORDING, RECORDER, parse_script, play, run

SAMPLE = """
    device name=Some%20GPU cc=9.0
    init
    push step%20100%25
    alloc 0x1000 bytes=100
    kernel _Z4stepv dur=2ms grid=2,3 block=64
    memcpy d2h bytes=9 thread=1
    capture 2
    kernel node dur=30
    memset dur=40
    instantiate
    launch 2 repeat=2
    um cpu_fault address=0x1000 access=write
    um h2d address=0x1000 cause=prefetch
    sync
    free 0x1000
    pop
"""


def scripted(text, commands, *fields):
    return Counter(
        tuple(line[field] for field in fields)
        for command, line in parse_script(text)
        if command in commands.split()
    )


def stored(collector, query):
    return Counter(tuple(map(str, row)) for row in collector.rows(query))


def check_playback(collector, text):
    play(collector, text, NVTX_INJECTION64_PATH=AGENT)
    work = "stream, duration_ns"
    for commands, fields, query in [
        (
            "kernel",
            "name grid stream dur",
            f"SELECT mangled_name, printf('%d,%d,%d', grid_x, grid_y, grid_z), {work} FROM kernels",
        ),
        ("memcpy", "kind bytes stream dur", f"SELECT lower(kind), bytes, {work} FROM memcpys"),
        ("memset", "bytes stream dur", f"SELECT bytes, {work} FROM memsets"),
        ("alloc", "bytes memory", "SELECT bytes, memory FROM allocations"),
        ("push mark range_start", "name", "SELECT name FROM nvtx_ranges WHERE end_ns NOT NULL"),
        ("device", "name cc", "SELECT name, compute_capability FROM gpus"),
        (
            "um",
            "kind",
            """SELECT side || '_fault' FROM um_faults UNION ALL SELECT kind FROM um_events
               UNION ALL SELECT lower(kind) FROM um_migrations""",
        ),
    ]:
        expected = scripted(text, commands, *fields.split())
        assert expected and stored(collector, query) == expected
    assert collector.column("SELECT DISTINCT launch_ns < start_ns FROM kernels") == [1]
    assert collector.column("SELECT DISTINCT graph_id NOT NULL FROM kernels ORDER BY 1") == [0, 1]
    assert collector.rows("SELECT * FROM losses") == []


@pytest.mark.sanitized
def test_the_real_recording_gives_its_own_rows(collector):
    check_playback(collector, DEMO_RECORDING.read_text())


def test_the_recorder_writes_a_script_that_plays(collector, folder):
    output = folder / "sample.script"
    injection = {"CUDA_INJECTION64_PATH": RECORDER, "NVTX_INJECTION64_PATH": RECORDER}
    run(clean_env(RECORDER_OUTPUT=output, **injection), SAMPLE)
    assert scripted(output.read_text(), "kernel", "name", "grid", "dur") == {
        ("_Z4stepv", "2,3,1", "2000000"): 1,
        ("node", "1,1,1", "30"): 2,
    }
    assert scripted(output.read_text(), "push", "name") == {("step 100%",): 1}
    check_playback(collector, output.read_text())


def test_the_demo_plays_the_recording_and_says_so(folder):
    demo = subprocess.run(
        [ROOT / "tests/demo/run.sh", BUILD, folder / "demo.db"],
        env=clean_env(CUDA_VISIBLE_DEVICES=""),
        capture_output=True,
        text=True,
        timeout=60,
    )
    assert demo.returncode == 0, demo.stderr
    assert "recording" in demo.stdout.splitlines()[0]

    launches = scripted(DEMO_RECORDING.read_text(), "kernel", "name")
    matmuls = sum(count for (name,), count in launches.items() if "matmul" in name)
    kernel_table = [line.split() for line in demo.stdout.splitlines() if "matmul" in line]
    assert str(matmuls) in kernel_table[0]
    for text in ("FROM kernels", "H2D", "train step", "gpu"):
        assert text in demo.stdout
