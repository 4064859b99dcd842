"""A real Trino of one node on loopback, with the Hive connector and a metastore in a folder."""

import copy
import json
import socket
import subprocess
import time
from contextlib import contextmanager
from urllib.request import ProxyHandler, Request, build_opener

START_SECONDS = 300
HTTP = build_opener(ProxyHandler({}))


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


class Trino:
    def __init__(self):
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.schema = "default"

    def in_schema(self, name):
        """A session in a new schema."""
        self.query(f"CREATE SCHEMA {name}")
        session = copy.copy(self)
        session.schema = name
        return session

    def configure(self, home, folder):
        settings = {
            "config.properties": {
                "node.environment": "test",
                "node.bind-ip": "127.0.0.1",
                "node.internal-address": "127.0.0.1",
                "http-server.http.port": self.port,
                "http-server.log.enabled": "false",
                "discovery.uri": self.url,
                "plugin.dir": folder / "plugin",
            },
            "catalog/hive.properties": {
                "connector.name": "hive",
                "hive.metastore": "file",
                "hive.metastore.catalog.dir": (folder / "metastore").as_uri(),
            },
        }
        for name in ("etc/catalog", "plugin", "metastore"):
            (folder / name).mkdir(parents=True)
        # The plugin's jars are relative links, so a copy of its folder would not work.
        (folder / "plugin/hive").symlink_to(home / "plugin/hive")
        for name, values in settings.items():
            (folder / "etc" / name).write_text("".join(f"{k}={v}\n" for k, v in values.items()))

    def ask(self, url, body=None):
        headers = {"X-Trino-User": "test", "X-Trino-Catalog": "hive", "X-Trino-Schema": self.schema}
        with HTTP.open(Request(url, body, headers), timeout=START_SECONDS) as answer:
            return json.load(answer)

    def query(self, sql):
        """The rows of one statement, as dicts."""
        page = self.ask(f"{self.url}/v1/statement", sql.strip().removesuffix(";").encode())
        rows = []
        while True:
            assert "error" not in page, f"{page['error']['message']}\n{sql}"
            names = [column["name"] for column in page.get("columns", [])]
            rows += [dict(zip(names, row, strict=True)) for row in page.get("data", [])]
            if "nextUri" not in page:
                return rows
            page = self.ask(page["nextUri"])

    def is_ready(self):
        try:
            return not self.ask(f"{self.url}/v1/info")["starting"]
        except OSError:
            return False


@contextmanager
def running_trino(prefix, folder):
    """`prefix` is a conda environment that holds trino-server."""
    trino, home, log = Trino(), prefix / "opt/trino-server", folder / "server.log"
    trino.configure(home, folder)
    command = [prefix / "bin/java", "-Xmx4G", "-XX:+UseG1GC", "-XX:TieredStopAtLevel=1"]
    command += ["-Djdk.attach.allowAttachSelf=true", "-Dconfig=etc/config.properties"]
    command += ["-cp", home / "lib/*", "io.trino.server.TrinoServer"]
    with log.open("w") as out:
        server = subprocess.Popen(command, cwd=folder, stdout=out, stderr=out)
    try:
        deadline = time.monotonic() + START_SECONDS
        while not trino.is_ready():
            assert server.poll() is None and time.monotonic() < deadline, log.read_text()[-4000:]
            time.sleep(0.2)
        yield trino
    finally:
        server.kill()
        server.wait()
