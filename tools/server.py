"""Runs `weir serve` and calls it as a client would, for the tests and the benchmark."""

import json
import os
import re
import signal
import ssl
import urllib.error
import urllib.request
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from email.message import Message
from pathlib import Path
from typing import Any

from tools.weir import TIMEOUT_S, Process, Weir

TOKEN = "token-of-the-tests"
READ_TOKEN = "read-only-token-of-the-tests"


@dataclass
class Reply:
    status: int
    headers: Message
    text: str

    @property
    def json(self) -> Any:
        return json.loads(self.text)


class Server:
    """Keeps its jobs in `jobs`, and lets them use the files in `data`, both in weir's folder.

    As a context manager it stops the server at the end, and raises unless that goes cleanly.
    """

    token = TOKEN
    read_token = READ_TOKEN

    def __init__(self, weir: Weir) -> None:
        self.weir = weir
        self.jobs_folder = weir.folder / "jobs"
        self.data_folder = weir.folder / "data"
        self.data_folder.mkdir(exist_ok=True)
        self.data_flags: list[str | Path] = ["--data-dir", self.data_folder]
        self.url = ""
        self.tls: ssl.SSLContext | None = None
        self._process: Process | None = None

    def __enter__(self) -> "Server":
        return self

    def __exit__(self, *_: object) -> None:
        if self._process and self._process.returncode is None:
            self.stop()
        for log in self.jobs_folder.glob("*/log"):
            self.weir.check_for_sanitizer_report(log)

    @property
    def process(self) -> Process:
        assert self._process, "the server has not been started"
        return self._process

    def start(self, *arguments: str | Path, env: Mapping[str, str] | None = None) -> "Server":
        """On a free port. Returns once it answers."""
        self._process = process = self.weir.spawn(
            *("serve", "--jobs", self.jobs_folder, *self.data_flags),
            *("--listen", "127.0.0.1:0", *arguments),
            env={"WEIR_TOKEN": TOKEN, "WEIR_READ_TOKEN": READ_TOKEN, **(env or {})},
        )
        announcement = re.compile(r"serving at (\S+)\n")
        process.wait_until(lambda: announcement.search(process.stderr))
        self.url = announcement.findall(process.stderr)[0]
        return self

    def stop(self) -> None:
        self.process.stop()

    def call(
        self,
        method: str,
        path: str,
        body: object = None,
        token: str | None = TOKEN,
        headers: Mapping[str, str] | None = None,
    ) -> Reply:
        """Whatever the status. A body that is not bytes is sent as JSON."""
        data = body if body is None or isinstance(body, bytes) else json.dumps(body).encode()
        authorization = {} if token is None else {"Authorization": f"Bearer {token}"}
        request = urllib.request.Request(
            self.url + path, data, {**authorization, **(headers or {})}, method=method
        )
        opener = urllib.request.build_opener(
            urllib.request.ProxyHandler({}), urllib.request.HTTPSHandler(context=self.tls)
        )
        try:
            with opener.open(request, timeout=TIMEOUT_S) as reply:
                return Reply(reply.status, reply.headers, reply.read().decode())
        except urllib.error.HTTPError as refusal:
            return Reply(refusal.code, refusal.headers, refusal.read().decode())

    def ask(self, method: str, path: str, body: object = None) -> Any:
        """The JSON of a call that must succeed."""
        reply = self.call(method, path, body)
        if reply.status >= 300:
            raise self.process.failure(f"answered {method} {path} with {reply.status} {reply.text}")
        return reply.json

    def get(self, path: str) -> Any:
        return self.ask("GET", path)

    def submit(self, name: str, sql: str, **fields: object) -> str:
        """Returns the job's id."""
        return str(self.ask("POST", "/jobs", {"name": name, "sql": sql, **fields})["jid"])

    def wait_until(self, condition: Callable[[], object], timeout_s: float = TIMEOUT_S) -> None:
        self.process.wait_until(condition, timeout_s)

    def state(self, jid: str) -> str:
        return str(self.get(f"/jobs/{jid}/status")["status"])

    def wait_for_state(self, jid: str, state: str) -> None:
        """Raises at once if the job fails instead."""
        self.wait_until(lambda: self.state(jid) in (state, "FAILED"))
        if self.state(jid) == "FAILED" and state != "FAILED":
            raise self.process.failure(f"has a job that failed:\n{self.log(jid)}")

    def log(self, jid: str) -> str:
        return str(self.get(f"/jobs/{jid}/logs")["text"])

    def job_processes(self) -> dict[str, int]:
        """By job id."""
        found = {}
        pid = self.process.popen.pid
        for child in Path(f"/proc/{pid}/task/{pid}/children").read_text().split():
            try:
                words = Path(f"/proc/{child}/cmdline").read_text().split("\0")
            except OSError:
                continue  # It has just ended.
            if words[:2] == ["weir", "task"]:
                found[words[2]] = int(child)
        return found

    def kill_job(self, jid: str) -> None:
        self.wait_until(lambda: jid in self.job_processes())
        os.kill(self.job_processes()[jid], signal.SIGKILL)
