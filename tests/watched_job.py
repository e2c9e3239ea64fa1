"""A job that runs with --listen, and what it reports."""

import json
import re
import time
import urllib.request

# Under it, a bottleneck or a silence is named after one second.
WINDOW_S = 6


class WatchedJob:
    def __init__(self, weir, sql, *arguments, settings=None):
        settings = {"diagnosis.window": f"{WINDOW_S} s"} | (settings or {})
        self.process = weir.start(sql, "--listen", "0", *arguments, settings=settings)
        self.process.wait_until(lambda: "/metrics\n" in self.process.stderr)
        self.address = re.search(r"http://[\d.]+:\d+", self.process.stderr).group()
        self.opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        self.until(lambda report: report and report["state"] == "RUNNING")

    def get(self, path):
        with self.opener.open(self.address + path) as reply:
            return reply.read().decode()

    def report(self):
        return json.loads(self.get("/report"))

    def until(self, condition, meanwhile=lambda: None):
        """The first report for which `condition` holds. `meanwhile` is called between looks."""
        deadline = time.monotonic() + 60
        while not condition(report := self.report()):
            assert time.monotonic() < deadline, f"{json.dumps(report)}\n{self.process.stderr}"
            meanwhile()
            time.sleep(0.05)
        return report

    def diagnosis(self, kind, saying="", meanwhile=lambda: None):
        """Waits for a diagnosis of that kind. No other kind may be named on the way."""

        def is_named(report):
            assert set(kinds(report)) <= {kind}, report["diagnoses"]
            return any(saying in diagnosis["problem"] for diagnosis in report["diagnoses"])

        (diagnosis,) = self.until(is_named, meanwhile)["diagnoses"]
        return diagnosis

    def await_health(self, meanwhile=lambda: None):
        return self.until(lambda report: not report["diagnoses"], meanwhile)

    def assert_healthy_for(self, seconds, meanwhile=lambda: None):
        end = time.monotonic() + seconds
        report = self.until(lambda report: kinds(report) or time.monotonic() > end, meanwhile)
        assert report["diagnoses"] == []
        return report


def kinds(report):
    return [diagnosis["kind"] for diagnosis in report["diagnoses"]]


def operator(report, name):
    return next(entry for entry in report["operators"] if entry["name"] == name)
