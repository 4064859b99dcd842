"""Help, bad usage, `env`, `sync`, and finding the other parts."""

import re
import subprocess

import pytest

from harness.build import AGENT, BUILD, WARPLINE, clean_env
from harness.cli import assert_refused, copy_build, warpline

pytestmark = pytest.mark.sanitized


def test_version():
    assert re.fullmatch(r"warpline \d+\.\d+\.\d+\n", warpline("--version").stdout)


@pytest.mark.parametrize("command", ["run", "env", "sql", "sync"])
def test_each_command_has_help(command):
    assert f"\n  {command} " in warpline("help").stdout
    result = warpline(command, "--help")
    assert result.returncode == 0
    assert result.stdout.startswith(f"usage: warpline {command} ")
    assert result.stdout == warpline("help", command).stdout


def test_no_command_is_bad_usage():
    result = warpline()
    assert (result.returncode, result.stdout) == (2, "")
    assert "usage: warpline" in result.stderr


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["trace"], "no command 'trace'"),
        (["help", "a\nb"], r"no command 'a\nb'"),
        (["run"], "COMMAND is missing"),
        (["run", "-o"], "-o needs a value"),
        (["run", "-o", "", "true"], "--output takes a path"),
        (["run", "--level", "loud", "true"], "not 'loud'"),
        (["run", "--linger=soon", "true"], "not 'soon'"),
        (["run", "--db", "x", "true"], "unknown option '--db'"),
        (["sql"], "QUERY is missing"),
        (["sql", "SELECT", "1"], "put QUERY in quotes"),
        (["sql", "--format", "xml", "SELECT 1"], "table, csv or json"),
        (["sync", "now"], "unexpected argument 'now'"),
    ],
)
def test_bad_usage(folder, arguments, cause):
    assert_refused(folder, arguments, cause, status=2)


def exported(*arguments, **popen):
    """The variables that a shell has after it evaluates `warpline env`."""
    script = warpline("env", *arguments, check=True, **popen).stdout + "env -0 -u PWD"
    output = subprocess.check_output(["/bin/sh", "-c", script], env={}, text=True)
    variables = dict(entry.split("=", 1) for entry in output.split("\0") if entry)
    return {name: value for name, value in variables.items() if name not in ("SHLVL", "_")}


def test_env_names_the_agent_and_the_default_socket():
    assert exported() == {
        "CUDA_INJECTION64_PATH": str(AGENT),
        "NVTX_INJECTION64_PATH": str(AGENT),
        "WARPLINE_SOCKET": "/run/warpline/collectord.sock",
    }


def test_env_survives_a_shell(folder):
    home = folder / "it's $HOME `here`"
    variables = exported(
        "--socket", "a b;.sock", "--level", "GPU", program=copy_build(home), cwd=folder
    )
    assert variables["CUDA_INJECTION64_PATH"] == str(home / AGENT.relative_to(BUILD))
    assert variables["WARPLINE_SOCKET"] == str(folder / "a b;.sock")
    assert variables["WARPLINE_LEVEL"] == "gpu"


@pytest.mark.parametrize("shell", ["sh", "bash"])
def test_env_hides_the_agent_from_nsight_compute(folder, shell):
    ncu = folder / "ncu"
    ncu.write_text('#!/bin/sh\necho "$#:$CUDA_INJECTION64_PATH$NVTX_INJECTION64_PATH"')
    ncu.chmod(0o755)
    script = 'eval "$("$0" env)"; ncu "a b" c; echo "$CUDA_INJECTION64_PATH"'
    env = clean_env(PATH=f"{folder}:/usr/bin:/bin")
    output = subprocess.check_output([shell, "-c", script, WARPLINE], env=env, text=True)
    assert output == f"2:\n{AGENT}\n"


def test_env_refuses_a_socket_that_no_job_could_reach(folder):
    assert_refused(folder, ["env", "--socket", "s" * 200], "too long")


def test_an_installed_prefix_can_be_moved_and_linked_to(folder):
    install = ["meson", "install", "-C", BUILD, "--no-rebuild", "--destdir", folder / "stage"]
    subprocess.run(install, check=True, stdout=subprocess.DEVNULL)
    (program,) = folder.glob("stage/**/bin/warpline")
    prefix = program.parents[1].rename(folder / "moved here")
    link = folder / "warpline"
    link.symlink_to(prefix / "bin/warpline")

    result = warpline("run", "printenv", "CUDA_INJECTION64_PATH", program=link, cwd=folder)
    assert result.returncode == 0, result.stderr
    assert [result.stdout.strip()] == [str(agent) for agent in prefix.rglob(AGENT.name)]


@pytest.mark.parametrize("part", ["collectord/collectord", "agent/libwarpline-agent.so"])
def test_a_missing_part_is_named(folder, part):
    program = copy_build(folder)
    (folder / part).unlink()
    cause = f"{part.split('/')[1]} is missing"
    assert_refused(
        folder, ["run", "touch", "ran"], cause, program=program, env=clean_env(TMPDIR=folder)
    )


def test_sync_finds_the_socket_in_the_environment(collector):
    result = warpline("sync", env=clean_env(WARPLINE_SOCKET=collector.socket))
    assert (result.returncode, result.stdout, result.stderr) == (0, "", "")


def test_sync_without_collectord(folder):
    assert_refused(folder, ["sync", "--socket", "absent"], "cannot reach collectord at absent")
