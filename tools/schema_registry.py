"""Apicurio Registry on a free port, with its schemas in memory. It has Confluent's REST calls."""

import json
import subprocess
import time
import urllib.request
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tools import project
from tools.services.daemon import HOST, START_TIMEOUT_S, ServiceError, free_ports

CONTENT_TYPE = "application/vnd.schemaregistry.v1+json"
OPENER = urllib.request.build_opener(urllib.request.ProxyHandler({}))


@dataclass(frozen=True)
class SchemaRegistry:
    url: str

    def call(self, path: str, body: object = None, method: str | None = None) -> Any:
        data = None if body is None else json.dumps(body).encode()
        headers = {"Content-Type": CONTENT_TYPE}
        request = urllib.request.Request(self.url + path, data, headers, method=method)
        with OPENER.open(request, timeout=START_TIMEOUT_S) as reply:
            return json.load(reply)

    def register(self, subject: str, schema: object, **more: object) -> bytes:
        """Returns what a record of this schema begins with."""
        text = schema if "schemaType" in more else json.dumps(schema)
        number: int = self.call(f"/subjects/{subject}/versions", {"schema": text, **more})["id"]
        return b"\0" + number.to_bytes(4)

    def latest(self, subject: str) -> Any:
        return json.loads(self.call(f"/subjects/{subject}/versions/latest")["schema"])

    def answers(self) -> bool:
        try:
            self.call("/subjects")
        except OSError:
            return False
        return True


@contextmanager
def running_registry(folder: Path) -> Iterator[SchemaRegistry]:
    (jar,) = project.download("apicurio").glob("*-runner.jar")
    (port,) = free_ports(1)
    command = ["java", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-Xmx256m"]
    command += [f"-Dquarkus.http.host={HOST}", f"-Dquarkus.http.port={port}", "-jar", str(jar)]
    registry = SchemaRegistry(f"http://{HOST}:{port}/apis/ccompat/v6")
    log = folder / "registry.log"
    deadline = time.monotonic() + START_TIMEOUT_S
    with (
        log.open("wb") as output,
        subprocess.Popen(command, cwd=folder, stdout=output, stderr=output) as process,
    ):
        try:
            while not registry.answers():
                if process.poll() is not None or time.monotonic() > deadline:
                    raise ServiceError(f"the schema registry did not start: see {log}")
                time.sleep(0.1)
            yield registry
        finally:
            process.kill()
