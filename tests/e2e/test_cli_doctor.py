"""`warpline doctor`, on a stand-in driver and the stand-in CUPTI."""

import re
import shutil
import subprocess

import pytest

from harness.build import AGENT, BUILD, WARPLINE
from harness.standin import STANDIN_CUPTI

CHECKS = "driver agent cupti unified nvml injection socket database disk".split()  # noqa: SIM905
LINE = re.compile(r"^(ok|warn|FAIL|-) +(\w+) +(.*)(?:\n +remedy: (.+))?", re.MULTILINE)


def doctor(collector, program=WARPLINE, **settings):
    """Each check's status and detail. Anything wrong must come with a remedy."""
    env = collector.job_env(
        LD_LIBRARY_PATH=BUILD / "tests/driver",
        FAKE_DRIVER="13020 2 9 0 1 130001",
        WARPLINE_CUPTI=STANDIN_CUPTI,
        WARPLINE_DB=collector.db,
    )
    env |= {name: str(value) for name, value in settings.items()}
    done = subprocess.run([program, "doctor"], env=env, capture_output=True, text=True, timeout=120)
    lines = LINE.findall(done.stdout)
    assert [name for _, name, _, _ in lines] == CHECKS, done.stdout + done.stderr
    assert all(bool(remedy) == (status in ("warn", "FAIL")) for status, _, _, remedy in lines)
    assert done.returncode == any(status == "FAIL" for status, *_ in lines)
    return {name: f"{status} {detail}" for status, name, detail, _ in lines}


def test_healthy_node(collector, folder):
    folder.chmod(0o755)
    found = doctor(collector)
    assert found["driver"] == "ok CUDA 13.2, 2 GPUs"
    assert found["cupti"].startswith(f"ok {STANDIN_CUPTI}, API version 13")
    for name in ("unified", "nvml", "injection", "socket", "database"):
        assert found[name].startswith("ok ")
    assert found["disk"].endswith(f"free in {folder}")
    collector.sync()
    assert collector.rows("SELECT * FROM processes") == []


@pytest.mark.parametrize(
    ("settings", "check", "expected"),
    [
        ({"FAKE_DRIVER": "crash"}, "driver", "FAIL starting CUDA crashed"),
        ({"FAKE_DRIVER": "13000 0"}, "driver", r"FAIL it shows no GPU \(cuInit gave 100\)"),
        ({"FAKE_DRIVER": "13000 0"}, "cupti", "- found .*libcupti.so.13, but no GPU"),
        ({"FAKE_DRIVER": "12080 1 9 0 1 130001"}, "cupti", "FAIL .* is newer than the driver"),
        (
            {"FAKE_DRIVER": "13000 1 9 0 0 130001"},
            "unified",
            "warn a GPU here cannot take page faults",
        ),
        ({"FAKE_DRIVER": "13000 1 10 0 1 24"}, "cupti", "FAIL .* older than the GPU.* 12.8"),
        ({"FAKE_DRIVER": "13000 1 10 0 1 26"}, "cupti", "ok "),
        ({"WARPLINE_CUPTI": "libm.so.6"}, "cupti", "FAIL .*libm.so.6 is not a usable libcupti"),
        ({"FAKE_NVML_FAIL": "nvmlInit_v2 9"}, "nvml", "warn nvmlInit_v2 failed with error 9"),
        ({"CUDA_INJECTION64_PATH": ""}, "injection", "warn CUDA_INJECTION64_PATH is not set"),
        ({"CUDA_INJECTION64_PATH": "gone\x1b.so"}, "injection", r"FAIL .* gone\\x1b.so: No such"),
        ({"CUDA_INJECTION64_PATH": STANDIN_CUPTI}, "injection", "warn .* names another library"),
        ({"WARPLINE_DB": "no/such/trace.db"}, "database", "warn .*no/such/trace.db"),
        ({"WARPLINE_DB": "/proc/trace.db"}, "disk", "FAIL only 0 B free in /proc"),
    ],
)
def test_each_fault_is_named(collector, settings, check, expected):
    assert re.match(expected, doctor(collector, **settings)[check])


def test_no_collectord(idle_collector):
    assert doctor(idle_collector)["socket"].startswith("FAIL cannot reach collectord")


def test_socket_that_others_cannot_reach(collector, folder):
    assert doctor(collector)["socket"] == f"warn other users cannot connect, because of {folder}"


def test_agent_missing_broken_and_private(collector, folder):
    for part in ("cli", "agent"):
        (folder / part).mkdir()
    program = shutil.copy(WARPLINE, folder / "cli")
    assert doctor(collector, program)["agent"].startswith("FAIL ")

    (folder / "agent" / AGENT.name).write_text("not a library")
    assert "did not start" in doctor(collector, program)["agent"]

    shutil.copy(AGENT, folder / "agent")
    assert doctor(collector, program)["agent"].endswith(f"load the agent, because of {folder}")
