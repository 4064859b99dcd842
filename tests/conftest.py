import tempfile
from pathlib import Path

import pytest

from harness.collector import Collector


@pytest.fixture
def folder():
    """An empty folder whose path is short enough to hold a Unix socket."""
    with tempfile.TemporaryDirectory(prefix="wl-") as name:
        yield Path(name)


@pytest.fixture
def idle_collector(folder):
    """A collector that the test starts itself."""
    collector = Collector(folder)
    yield collector
    collector.stop()


@pytest.fixture
def collector(idle_collector):
    return idle_collector.start()
