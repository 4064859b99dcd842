"""Sampling, on the stand-in NVML of tests/driver. tests/gpu/test_nvml.py has the real one."""

import ctypes.util

import pytest

from harness.cli import warpline
from harness.service import standin_nvml, status
from harness.trace import Trace, wait_until
from harness.wire import T0, Agent, kernels

pytestmark = pytest.mark.sanitized

SECOND_UUID = bytes.fromhex("00112233445566778899aabbccddee01")
READINGS = """SELECT DISTINCT gpu, gpu_percent, memory_percent, sm_mhz, memory_mhz, power_mw,
                  temperature_c, memory_used_bytes, throttle_reasons FROM gpu_samples ORDER BY 1"""


def sampling(collector, **faults):
    return collector.start("--nvml", "on", env=standin_nvml(**faults))


def await_rounds(collector, rounds):
    collector.wait_for("SELECT count(*) >= ? FROM gpu_samples WHERE gpu = 1", rounds)


def test_each_gpu_is_sampled_once_a_second(idle_collector):
    collector = sampling(idle_collector)
    await_rounds(collector, 3)
    assert collector.rows(READINGS) == [
        (0, 90, 40, 1000, 2000, 250000, 60, 1 << 20, ""),
        (1, 91, 41, 1001, 2001, 250500, 61, 2 << 20, "sw_power_cap,sw_thermal"),
    ]
    assert collector.rows("SELECT name, compute_capability, memory_bytes FROM gpus") == 2 * [
        ("Stand-in GPU", "8.6", 8 << 30)
    ]
    times = collector.column("SELECT time_ns FROM gpu_samples WHERE gpu = 1 ORDER BY 1")
    assert times[2] - times[0] >= 1e9  # a busy machine can delay a round, but adds none
    facts = status(collector)
    assert (facts["nvml"], facts["gpus"], facts["notes"]) == ("sampling", 2, "")
    assert collector.log.read_text() == ""


def test_a_job_that_comes_before_the_first_sample_gets_nvmls_number(idle_collector):
    collector = sampling(idle_collector, slow="nvmlInit_v2")
    on_second = {"devices": [{"uuid": SECOND_UUID}], "origins": {"rows": 1, "device": [1]}}
    Agent(collector.socket).finish(**kernels([T0]) | on_second)
    assert collector.column("SELECT gpu FROM kernels") == [1]


def test_a_failing_call_is_reported_once_and_costs_one_column(idle_collector):
    collector = sampling(idle_collector, fail="nvmlDeviceGetPowerUsage 3")
    await_rounds(collector, 2)
    report = "NVML: nvmlDeviceGetPowerUsage failed: Not Supported (error 3)"
    assert collector.log.read_text() == f"collectord: {report}\n"
    assert status(collector)["notes"] == report
    assert [row[5:7] for row in collector.rows(READINGS)] == [(None, 60), (None, 61)]


@pytest.mark.parametrize("function", ["nvmlInit_v2", "nvmlDeviceGetUUID"])
def test_jobs_are_recorded_when_nvml_gives_nothing(idle_collector, function):
    collector = sampling(idle_collector, fail=f"{function} 9")
    Agent(collector.socket).finish(**kernels([T0]))
    facts = status(collector)
    assert (facts["healthy"], facts["nvml"]) == (1, "failing")
    assert facts["notes"] == f"NVML: {function} failed: Unknown Error (error 9)"
    assert collector.rows(READINGS) == []


def test_no_nvml_is_no_fault(idle_collector):
    if ctypes.util.find_library("nvidia-ml"):
        pytest.skip("this machine has NVML")
    collector = idle_collector.start("--nvml", "on")
    facts = status(collector)
    assert (facts["nvml"], facts["notes"], collector.log.read_text()) == ("absent", "", "")


def test_a_hung_call_holds_up_nothing(idle_collector):
    collector = sampling(idle_collector, hang="nvmlDeviceGetPowerUsage")
    Agent(collector.socket).finish(**kernels([T0]))
    wait_until(lambda: status(collector)["nvml"] == "hung", "the call to count as hung")
    assert "nvmlDeviceGetPowerUsage does not return" in status(collector)["notes"]
    collector.stop()
    assert collector.value("SELECT count(*) FROM kernels") == 1


def test_run_ends_though_loading_nvml_never_does(folder):
    result = warpline("run", "--", "true", cwd=folder, env=standin_nvml(hang="dlopen"))
    assert result.returncode == 0, result.stderr
    assert Trace(folder / "trace.db").rows(READINGS) == []
