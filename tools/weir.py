"""Runs the weir binary as a user would, for the tests, the demo and the benchmark."""

import json
import os
import re
import signal
import subprocess
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, TypedDict, Unpack

from tools import project

SANITIZER_REPORT = re.compile(r"(Address|Leak|Thread|UndefinedBehavior)Sanitizer|: runtime error: ")
TIMEOUT_S = 120


class WeirError(Exception):
    pass


class Options(TypedDict, total=False):
    settings: Mapping[str, object]  # -D KEY=VALUE
    variables: Mapping[str, object]  # --var NAME=VALUE
    env: Mapping[str, str]  # Added to the environment.


class Process:
    """One run of weir. Its output goes to files, so it can be read while weir runs."""

    def __init__(self, command: Sequence[str], env: Mapping[str, str], log_stem: Path) -> None:
        self.stdout_file = log_stem.with_suffix(".stdout")
        self.stderr_file = log_stem.with_suffix(".stderr")
        with self.stdout_file.open("wb") as stdout, self.stderr_file.open("wb") as stderr:
            self.popen = subprocess.Popen(
                command,
                cwd=log_stem.parent,
                env={**os.environ, **env},
                stdin=subprocess.DEVNULL,
                stdout=stdout,
                stderr=stderr,
            )

    @property
    def stdout(self) -> str:
        return self.stdout_file.read_bytes().decode(errors="replace")

    @property
    def stderr(self) -> str:
        return self.stderr_file.read_bytes().decode(errors="replace")

    @property
    def returncode(self) -> int | None:
        """None while it runs; minus the signal's number if a signal ended it."""
        return self.popen.poll()

    def changes(self) -> list[dict[str, Any]]:
        """What --format json printed: {"op": "+I", "row": {...}} and so on."""
        return [json.loads(line) for line in self.stdout.split("\n") if line]

    def wait(self, status: int | None = 0, timeout_s: float = TIMEOUT_S) -> "Process":
        """Waits for the end. Raises unless the exit status is `status`; None accepts any."""
        try:
            self.popen.wait(timeout_s)
        except subprocess.TimeoutExpired:
            self.kill()
            raise self.failure(f"still ran after {timeout_s} s") from None
        if status is not None and self.returncode != status:
            raise self.failure(f"exited with {self.returncode}, not {status}")
        return self

    def wait_until(self, condition: Callable[[], object], timeout_s: float = TIMEOUT_S) -> None:
        """Waits for `condition` to hold. Raises if weir ends first."""
        deadline = time.monotonic() + timeout_s
        while True:
            has_ended = self.returncode is not None
            if condition():
                return
            if has_ended:
                raise self.failure(f"exited with {self.returncode} before the awaited condition")
            if time.monotonic() > deadline:
                raise self.failure(f"did not reach the awaited condition in {timeout_s} s")
            time.sleep(0.01)

    def stop(self, signal_number: int = signal.SIGTERM) -> "Process":
        """Asks for a clean stop. Raises unless that gives exit status 0."""
        self.popen.send_signal(signal_number)
        return self.wait()

    def kill(self) -> None:
        self.popen.kill()
        self.popen.wait()

    def failure(self, problem: str) -> WeirError:
        return WeirError(f"weir {problem}\ncommand: {self.popen.args!r}\n{self.stderr[-8000:]}")


class Weir:
    """Runs weir with `folder` as its working directory, which is where .weir/ goes.

    A job is the Path of a SQL file, or the SQL itself. As a context manager it kills whatever
    still runs at the end, and raises if any run printed a sanitizer's report.
    """

    def __init__(self, folder: Path, binary: Path | None = None) -> None:
        self.folder = folder
        self.binary = binary or project.weir_binary()
        self.processes: list[Process] = []

    def __enter__(self) -> "Weir":
        return self

    def __exit__(self, *_: object) -> None:
        for process in self.processes:
            process.kill()
        for process in self.processes:
            self.check_for_sanitizer_report(process.stderr_file)

    @staticmethod
    def check_for_sanitizer_report(log: Path) -> None:
        text = log.read_bytes().decode(errors="replace")
        if SANITIZER_REPORT.search(text):
            raise WeirError(f"weir drew a sanitizer's report, in {log}\n{text[-8000:]}")

    def spawn(self, *arguments: str | Path, **options: Unpack[Options]) -> Process:
        """Starts weir with any command line."""
        command = [str(self.binary), *map(str, arguments)]
        for flag, pairs in (("-D", options.get("settings")), ("--var", options.get("variables"))):
            for name, value in (pairs or {}).items():
                command += [flag, f"{name}={value}"]
        log_stem = self.folder / f"weir-{len(self.processes)}"
        self.processes.append(Process(command, options.get("env", {}), log_stem))
        return self.processes[-1]

    def start(self, job: Path | str, *arguments: str | Path, **options: Unpack[Options]) -> Process:
        """Starts `weir run`."""
        return self.spawn("run", self._job_file(job), *arguments, **options)

    def run(
        self,
        job: Path | str,
        *arguments: str | Path,
        status: int | None = 0,
        **options: Unpack[Options],
    ) -> Process:
        """`weir run` to its end."""
        return self.start(job, *arguments, **options).wait(status)

    def explain(
        self, job: Path | str, *, status: int | None = 0, **options: Unpack[Options]
    ) -> Process:
        return self.spawn("explain", self._job_file(job), **options).wait(status)

    def query(
        self, job: Path | str, *arguments: str | Path, **options: Unpack[Options]
    ) -> list[dict[str, Any]]:
        """The rows that the job's query leaves once every change is applied."""
        rows = []
        for change in self.run(job, "--format", "json", *arguments, **options).changes():
            if change["op"].startswith("+"):
                rows.append(change["row"])
            else:
                rows.remove(change["row"])
        return rows

    def _job_file(self, job: Path | str) -> Path:
        if isinstance(job, Path):
            return job
        path = self.folder / "job.sql"
        path.write_text(job, encoding="utf-8")
        return path
