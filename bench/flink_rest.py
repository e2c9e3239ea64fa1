"""Asks the embedded Flink, which runs one job, how far that has come, and cancels it."""

import json
import time
from collections.abc import Iterator
from typing import Any
from urllib.parse import quote
from urllib.request import ProxyHandler, Request, build_opener

from tools.services.daemon import HOST, free_ports

TIMEOUT_S = 120  # A JVM whose heap is full answers slowly.
POLL_S = 0.1
DIRECT = build_opener(ProxyHandler({}))


class FlinkRest:
    def __init__(self) -> None:
        (self._port,) = free_ports(1)

    def settings(self) -> dict[str, str]:
        return {"rest.bind-port": str(self._port), "metrics.fetcher.update-interval": "100 ms"}

    def records_read(self) -> int | None:
        """By the source that has read most, or None if the input is running out.

        Flink gathers its metrics only once it is asked, and has none of a subtask that has ended.
        """
        deadline = time.monotonic() + TIMEOUT_S
        counts: list[int] = []
        # Each subtask's metrics can come on their own, so the first answer may lack some.
        for _ in range(2):
            time.sleep(POLL_S)
            while not (counts := list(self._source_counts())) and not self._is_running_out():
                if time.monotonic() > deadline:
                    raise TimeoutError("Flink gives no metrics of its sources")
                time.sleep(POLL_S)
        return None if self._is_running_out() else max(counts)

    def cancel(self) -> None:
        self._ask(f"{self._job()}?mode=cancel", "PATCH")

    def _job(self) -> str:
        (job,) = self._ask("/jobs")["jobs"]
        return f"/jobs/{job['id']}"

    def _is_running_out(self) -> bool:
        """A small source may have ended long before the large one."""
        unfinished = [
            vertex
            for vertex in self._ask(self._job())["vertices"]
            if vertex["name"].startswith("Source") and vertex["status"] != "FINISHED"
        ]
        return not unfinished or any(vertex["tasks"]["FINISHED"] for vertex in unfinished)

    def _source_counts(self) -> Iterator[int]:
        job = self._job()
        for vertex in self._ask(job)["vertices"]:
            metrics = f"{job}/vertices/{vertex['id']}/subtasks/metrics"
            for name in (metric["id"] for metric in self._ask(metrics)):
                if name.startswith("Source") and name.endswith(".numRecordsIn"):
                    totals = self._ask(f"{metrics}?agg=sum&get={quote(name)}")
                    yield from (round(total["sum"]) for total in totals)

    def _ask(self, path: str, method: str = "GET") -> Any:
        request = Request(f"http://{HOST}:{self._port}{path}", method=method)
        with DIRECT.open(request, timeout=TIMEOUT_S) as reply:
            return json.load(reply)
