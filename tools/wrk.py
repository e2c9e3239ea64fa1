"""Sends load with wrk, for the tests and the benchmark."""

import re
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass


@dataclass
class Load:
    answered: int  # With a status of 2xx.
    refused: int
    per_second: float


def run_wrk(url: str, connections: int, seconds: int, headers: Sequence[str] = ()) -> Load:
    command = ["wrk", "-t1", f"-c{connections}", f"-d{seconds}s", "--timeout", "60s", url]
    command += [word for header in headers for word in ("-H", header)]
    report = subprocess.run(command, check=True, capture_output=True, text=True).stdout

    def figure(pattern: str) -> float:
        found = re.search(pattern, report)
        return float(found[1]) if found else 0

    replies = int(figure(r"(\d+) requests in"))
    refused = int(figure(r"Non-2xx or 3xx responses: (\d+)"))
    return Load(replies - refused, refused, figure(r"Requests/sec: +([\d.]+)"))
