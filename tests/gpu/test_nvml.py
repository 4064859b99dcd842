"""collectord's samples of a real GPU, held against nvidia-smi and against a job's own records."""

import subprocess

from gpu.jobs import CASES, MIB, Job, injected
from harness.service import status
from harness.usage import cpu_ns

IDLE_ROUNDS = 5
FIELDS = "uuid,index,name,memory.total,temperature.gpu,clocks.max.sm,clocks.max.memory"


def nvidia_smi(gpu):
    command = ["nvidia-smi", f"--query-gpu={FIELDS}", "--format=csv,noheader,nounits"]
    lines = subprocess.check_output(command, text=True, timeout=60).splitlines()
    (line,) = (line for line in lines if gpu.uuid in line.replace("-", ""))
    return dict(zip(FIELDS.split(","), line.split(", "), strict=True))


def test_samples_agree_with_nvidia_smi_and_with_the_job(idle_collector, gpu):
    collector = idle_collector.start("--nvml", "on")
    job = Job(collector.db)
    job.run([CASES, "busy"], injected(collector))
    collector.sync()
    smi, number = nvidia_smi(gpu), job.gpu_number(gpu)
    print(smi, *job.rows("SELECT * FROM gpu_samples WHERE gpu = ?", number), sep="\n")

    assert number == int(smi["index"])
    assert job.column("SELECT DISTINCT gpu FROM kernels") == [number]
    assert job.value("SELECT name FROM gpus WHERE gpu = ?", number) == smi["name"]

    def seen(column):
        values = job.column(f"SELECT {column} FROM gpu_samples WHERE gpu = ? ORDER BY 1", number)
        assert len(values) >= 3
        assert None not in values, collector.log.read_text()
        return values

    assert 50 <= seen("gpu_percent")[-1] <= 100
    assert 100 <= seen("sm_mhz")[-1] <= int(smi["clocks.max.sm"])
    assert 100 <= seen("memory_mhz")[-1] <= int(smi["clocks.max.memory"])
    assert 5_000 <= seen("power_mw")[-1] <= 2_000_000
    assert abs(seen("temperature_c")[-1] - int(smi["temperature.gpu"])) <= 15
    assert 10 * MIB <= seen("memory_used_bytes")[-1] <= int(smi["memory.total"]) * MIB
    assert seen("throttle_bits")[-1] < 1 << 16
    facts = status(collector)
    assert (facts["nvml"], facts["notes"]) == ("sampling", "")


def test_sampling_goes_on_with_no_job(idle_collector):
    collector = idle_collector.start("--nvml", "on")
    rounds = "SELECT count(*) >= ? FROM gpu_samples GROUP BY gpu"
    collector.wait_for(rounds, 2)
    start = cpu_ns(collector.process.pid)
    collector.wait_for(rounds, 2 + IDLE_ROUNDS)
    used = (cpu_ns(collector.process.pid) - start) / 1e9
    print(f"idle: {used / IDLE_ROUNDS:.3%} of a core" if start else "idle: no schedstat here")
    times = collector.column("SELECT time_ns FROM gpu_samples WHERE gpu = 0 ORDER BY 1")
    assert round((times[1 + IDLE_ROUNDS] - times[1]) / 1e9) == IDLE_ROUNDS
