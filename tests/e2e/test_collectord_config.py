"""collectord's settings, as flags and in its file."""

import subprocess

import pytest

from harness.build import COLLECTORD
from harness.cli import snapshot
from harness.service import status

pytestmark = pytest.mark.sanitized

PLAIN = """\
# A comment
[collectord]
db = /srv/my traces/t.db
max-size = 10G
metrics = 9400
nvml = off
max-connections-per-uid = 50
hello-timeout = 250ms
"""
UNDERSTOOD = {
    "socket": "/run/warpline/collectord.sock",
    "db": "/srv/my traces/t.db",
    "max-size": "10.0 GiB",
    "metrics": "9400",
    "nvml": "off",
    "max-connections": "8192",
    "max-connections-per-uid": "50",
    "hello-timeout": "250 ms",
}


def run(folder, *arguments):
    """Runs a collectord that must end by itself, and change nothing."""
    before = snapshot(folder)
    command = [COLLECTORD, *arguments]
    result = subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=60)
    assert snapshot(folder) == before
    return result


def check(folder, text, *arguments):
    (folder / "c.conf").write_bytes(text if isinstance(text, bytes) else text.encode())
    return run(folder, "--check-config", "--config", "c.conf", *arguments)


def understood(result):
    assert (result.returncode, result.stderr) == (0, "")
    return dict(line.split(" = ") for line in result.stdout.splitlines())


def assert_fault(result, start, exit_status=1):
    assert (result.returncode, result.stdout) == (exit_status, "")
    (line,) = result.stderr.splitlines()
    assert line.startswith(f"collectord: {start}")


SPELLINGS = {
    "plain": PLAIN,
    "Windows": "\ufeff" + PLAIN.replace("\n", "\r\n"),
    "upper case": PLAIN.upper().replace(UNDERSTOOD["db"].upper(), UNDERSTOOD["db"]),
    "underscores": PLAIN.replace("-", "_"),
    "indented": PLAIN.replace("\n", " \n\t  "),
    "bare": PLAIN.replace("[collectord]\n", "").replace(" = ", "=").rstrip(),
    "comments": PLAIN.replace("10G", "10G  # why").replace("off", "No ; why") + "#" * 999,
    "quotes": PLAIN.replace("/srv", '"/srv').replace(".db", '.db" # why').replace("10G", "'10G'"),
}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_files_as_people_write_them(folder, spelling):
    assert understood(check(folder, SPELLINGS[spelling])) == UNDERSTOOD


def test_the_check_prints_a_file_and_takes_one_as_its_operand(folder):
    (folder / "printed.conf").write_text(check(folder, PLAIN).stdout)
    assert understood(run(folder, "--check-config", "printed.conf")) == UNDERSTOOD


@pytest.mark.parametrize(
    ("typed", "size"),
    [
        ("10GiB", "10.0 GiB"),
        ("512 MB", "512 MiB"),
        ("64m", "64.0 MiB"),
        ("1.5t", "1.50 TiB"),
        ("2Gi", "2.00 GiB"),
        ("67108864", "64.0 MiB"),
        ("None", "none"),
        ("AUTO", "auto"),
    ],
)
def test_sizes_and_a_flag_outranks_the_file(folder, typed, size):
    assert understood(check(folder, f"max-size = {typed}"))["max-size"] == size
    assert understood(check(folder, PLAIN, "--max-size", typed)) == UNDERSTOOD | {"max-size": size}


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("max-size = 10 gigs", "max-size: '10 gigs' is not a size"),
        ("max-size = 1,5G", "max-size: '1,5G' is not a size"),
        ("max-size = -1G", "max-size: '-1G' is not a size"),
        ("max-size = 99999999999T", "max-size: '99999999999T' is not a size"),
        ("max-size = 10", "max-size: '10' is below the smallest size, 64M"),
        ("max-size =", "max-size: a size is missing"),
        ("max-size 10G", "expected NAME = VALUE"),
        ("[collectord", "expected NAME = VALUE"),
        ("max-sise = 10G", "there is no setting 'max-sise'"),
        ("NVML = on", "nvml is already set on line 2"),
        ("metrics = ::1:9400", "metrics: '::1:9400' is not PORT, HOST:PORT or [IPV6]:PORT"),
        ("metrics = 65536", "metrics: '65536' is not PORT"),
        ("metrics = localhost", "metrics: 'localhost' is not PORT"),
        ("max-connections = 0", "max-connections: '0' is not a whole number"),
        ("hello-timeout = soon", "hello-timeout: 'soon' is not a time"),
        ('db = "open', "db: the quotes do not enclose"),
        ("db = " + "x" * 300, "the line is longer than"),
        ("socket = " + "x" * 108, "socket: the path is too long"),
        ("db = \u00a0/srv/t.db", "a no-break space"),
        ("# old Mac\rdb = x", "control character 0x0d"),
    ],
)
def test_the_first_line_at_fault_is_named(folder, line, words):
    text = f"; {'long ' * 99}\r\nnvml = off\r\n\r\n{line}\r\nalso = wrong\r\nand this\r\n"
    assert_fault(check(folder, text), f"c.conf:4: {words}")


def test_files_that_are_not_settings(folder):
    assert_fault(check(folder, "[other]\ndb = x"), "c.conf:2: 'db' is under [other]")
    assert_fault(check(folder, PLAIN.encode("utf-16")), "c.conf:1: control character 0x00; save")
    assert_fault(check(folder, "\n" * 65537), "c.conf is over 64 KiB")
    assert_fault(run(folder, "--check-config", "."), "cannot read .: Is a directory")
    assert_fault(run(folder, "--check-config", "gone"), "cannot read gone: No such file")


def test_bad_flags_are_bad_usage(folder):
    assert_fault(check(folder, "", "--max-size=1M"), "--max-size: '1M' is below", 2)
    assert_fault(check(folder, "", "--nvml=maybe"), "--nvml: 'maybe' is neither on nor off", 2)
    assert_fault(check(folder, "", "--metrics"), "a port must follow '--metrics'", 2)


def test_the_file_rules_a_running_collectord(idle_collector, folder):
    file = folder / "c.conf"
    file.write_text("max-size = 10")
    arguments = idle_collector.command("--config", file)[1:]
    assert_fault(run(folder, *arguments), f"{file}:1: max-size")
    file.write_text("max-size = 100M")
    idle_collector.start("--config", file).sync()
    assert status(idle_collector)["max_bytes"] == 100 << 20
