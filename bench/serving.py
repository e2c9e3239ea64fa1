"""What a server with many small jobs takes, and how fast it answers while they are killed."""

import random
import statistics
import subprocess
import tempfile
import threading
import time
from collections.abc import Iterator
from pathlib import Path

from bench.targets import Figure
from tools import project
from tools.fleet import Fleet
from tools.sandbox import KafkaSandbox
from tools.server import Server
from tools.weir import Weir

JOBS = 100
SECONDS = 30
ROUND_S = 0.25
IDS_PER_ROUND = 10
CALLS_PER_S = 50


def time_calls(server: Server, path: str) -> list[float]:
    """By curl, since a thread of this process would also wait for the others."""
    command = ["curl", "--silent", "--fail", "--noproxy", "*", "--rate", f"{CALLS_PER_S}/s"]
    command += ["--header", f"Authorization: Bearer {server.read_token}", "--output", "/dev/null"]
    command += ["--header", "Connection: close", "--write-out", "%{time_total}\n"]
    urls = f"{server.url}{path}?call=[1-{SECONDS * CALLS_PER_S}]"
    return [float(line) * 1000 for line in subprocess.check_output([*command, urls]).split()]


def feed_and_kill(fleet: Fleet) -> None:
    dice = random.Random(1)
    for round_number in range(round(SECONDS / ROUND_S)):
        fleet.feed(IDS_PER_ROUND)
        if round_number % 4 == 0:
            fleet.server.kill_job(dice.choice(list(fleet.server.job_processes())))
        time.sleep(ROUND_S)


def figures(scratch: Path, kafka: KafkaSandbox) -> Iterator[Figure]:
    project.install("serving")
    with (
        tempfile.TemporaryDirectory(dir=scratch) as folder,
        Weir(Path(folder)) as weir,
        Server(weir) as server,
    ):
        fleet = Fleet(server.start("--memory", "4gb"), kafka, JOBS)
        fleet.await_running()
        trouble = threading.Thread(target=feed_and_kill, args=[fleet])
        trouble.start()
        times_ms = time_calls(server, "/jobs/overview")
        trouble.join()
        fleet.await_running()
        megabytes = fleet.memory_bytes() / 1e6
    yield Figure(f"Memory of a server and {JOBS} Kafka jobs", megabytes, 4000, " MB", is_limit=True)
    name = f"/jobs/overview meanwhile, of {len(times_ms):,} calls"
    yield Figure(f"{name}: median", statistics.median(times_ms), 50, " ms", is_limit=True)
    yield Figure(f"{name}: slowest", max(times_ms), 50, " ms", is_limit=True)
