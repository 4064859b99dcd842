"""What an operator sees of a running collectord: its status and its metrics."""

import json
import socket
from contextlib import closing
from http.client import HTTPConnection

from harness.build import BUILD, clean_env
from harness.cli import warpline


def status(collector):
    """`warpline status` as a dictionary. Its exit status must agree with it."""
    result = warpline("status", "--socket", collector.socket, "--format", "json")
    assert result.stderr == ""
    (facts,) = json.loads(result.stdout)
    assert result.returncode == (0 if facts["healthy"] else 1)
    return facts


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def fetch(port, path="/metrics", host="127.0.0.1"):
    with closing(HTTPConnection(host, port, timeout=60)) as connection:
        connection.request("GET", path)
        response = connection.getresponse()
        text = response.read().decode()
        assert response.status == 200, text
        return text


def metrics(port):
    """Each series' value, by its name without `warpline_` and its labels as they are written."""
    lines = [line for line in fetch(port).split("\n") if line.startswith("warpline_")]
    pairs = [line.removeprefix("warpline_").rsplit(" ", 1) for line in lines]
    return {series: float(value) for series, value in pairs}


def standin_nvml(**faults):
    """An environment with the NVML of tests/driver, which describes the faults."""
    settings = {f"FAKE_NVML_{name.upper()}": value for name, value in faults.items()}
    return clean_env(LD_LIBRARY_PATH=BUILD / "tests/driver", **settings)
