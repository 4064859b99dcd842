"""Reads a Warpline database as a user would, with Python's stock sqlite3."""

import sqlite3
import time
from contextlib import closing
from pathlib import Path


def wait_until(condition, what, timeout=30):
    """Polls until condition() is true and returns its value. The timeout only ends a hang."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.01)
    return value


class Trace:
    def __init__(self, path):
        self.db = Path(path)

    def connect(self):
        return sqlite3.connect(f"{self.db.as_uri()}?mode=ro", uri=True, timeout=30)

    def rows(self, query, *parameters):
        with closing(self.connect()) as connection:
            return connection.execute(query, parameters).fetchall()

    def column(self, query, *parameters):
        return [value for (value,) in self.rows(query, *parameters)]

    def value(self, query, *parameters):
        (value,) = self.column(query, *parameters)
        return value

    def wait_for(self, query, *parameters, timeout=30):
        """Waits until a one-value query gives something true."""
        return wait_until(lambda: any(self.column(query, *parameters)), query, timeout)
