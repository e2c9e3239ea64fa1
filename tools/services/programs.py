"""HTTP servers that a test or the benchmark starts for itself, and may kill."""

import contextlib
import http.client
import json
import subprocess
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Self
from urllib.parse import urlencode

from tools.services.daemon import HOST, START_TIMEOUT_S, ServiceError, free_ports


def request(
    port: int,
    method: str,
    path: str,
    body: bytes | None = None,
    headers: Mapping[str, str] | None = None,
) -> tuple[int, bytes]:
    """The status and the body."""
    with contextlib.closing(http.client.HTTPConnection(HOST, port, timeout=60)) as connection:
        connection.request(method, path, body, headers or {})
        reply = connection.getresponse()
        return reply.status, reply.read()


class HttpProgram:
    """It runs in `folder`, listens on `port`, and is ready once `ready_path` gives 200."""

    ready_path = "/-/ready"

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        (self.port,) = free_ports(1)
        self.url = f"http://{HOST}:{self.port}"

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.kill()

    def command(self) -> Sequence[str]:
        raise NotImplementedError

    def start(self) -> None:
        log_file = self.folder / f"server-{self.port}.log"
        with log_file.open("ab") as log:
            self._process = subprocess.Popen(
                self.command(), cwd=self.folder, stdout=log, stderr=log
            )
        self.pid = self._process.pid
        deadline = time.monotonic() + START_TIMEOUT_S
        while not self._is_ready():
            if self._process.poll() is not None or time.monotonic() > deadline:
                self.kill()
                raise ServiceError(log_file.read_text(errors="replace")[-4000:])
            time.sleep(0.02)

    def kill(self) -> None:
        self._process.kill()
        self._process.wait()

    def get(self, path: str, **parameters: object) -> Any:
        status, body = request(self.port, "GET", f"{path}?{urlencode(parameters)}")
        if status != 200:
            raise ServiceError(f"{path} gives {status}: {body[:1000]!r}")
        return json.loads(body)

    def _is_ready(self) -> bool:
        try:
            return request(self.port, "GET", self.ready_path)[0] == 200
        except (OSError, http.client.HTTPException):
            return False


class Prometheus(HttpProgram):
    """It takes remote writes, and scrapes what `config` says."""

    def __init__(self, folder: Path, config: str = "") -> None:
        super().__init__(folder)
        (folder / "prometheus.yml").write_text(config)

    def command(self) -> Sequence[str]:
        return [
            *("prometheus", "--config.file=prometheus.yml", "--storage.tsdb.path=tsdb"),
            *(f"--web.listen-address={HOST}:{self.port}", "--web.enable-remote-write-receiver"),
        ]

    def query(self, expression: str) -> Any:
        return self.get("/api/v1/query", query=expression)["data"]["result"]


class Alertmanager(HttpProgram):
    """It tells `hook_url` of each alert at once, or else nobody."""

    def __init__(self, folder: Path, hook_url: str | None = None) -> None:
        super().__init__(folder)
        route = {"receiver": "r", "group_by": ["..."], "group_wait": "0s", "group_interval": "1s"}
        receiver = {"name": "r", "webhook_configs": [{"url": hook_url}] if hook_url else []}
        config = {"route": route if hook_url else {"receiver": "r"}, "receivers": [receiver]}
        (folder / "alertmanager.yml").write_text(json.dumps(config))

    def command(self) -> Sequence[str]:
        return [
            *("prometheus-alertmanager", "--config.file=alertmanager.yml", "--storage.path=alerts"),
            *(f"--web.listen-address={HOST}:{self.port}", "--cluster.listen-address="),
        ]
