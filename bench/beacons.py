"""Times the http-server source under wrk, which shares the machine with it."""

import re
from dataclasses import dataclass
from pathlib import Path

from bench.logs import AGENTS
from bench.processes import cpu_s
from tools import project
from tools.weir import Weir
from tools.wrk import run_wrk

CONNECTIONS = 512
SECONDS = 10
TARGET = "/i?e=view&page=%2Fcatalog%2Fshoes&title=Blue+shoes&res=1920x1080&t=1735689600000"
HEADERS = [
    f"User-Agent: {AGENTS[0]}",
    "Referer: https://shop.example.com/catalog/shoes",
    "Cookie: vid=5f0c1d2e3a4b5c6d7e8f9a0b1c2d3e4f",
]

JOB = """
CREATE TABLE hits (
    line STRING, query MAP<STRING, STRING> METADATA, visitor_id STRING METADATA
) WITH ('connector' = 'http-server', 'listen' = '0', 'format' = 'raw', 'cookie' = 'vid');
CREATE TABLE views (page STRING, visitor_id STRING, views BIGINT)
WITH ('connector' = 'print');
INSERT INTO views SELECT query['page'], visitor_id, COUNT(*) FROM hits
GROUP BY query['page'], visitor_id;
"""


@dataclass
class Beacons:
    per_second: float
    cpu_us_each: float  # Of all of weir.


def measure(scratch: Path, seconds: int = SECONDS) -> Beacons:
    """Raises unless the job has counted every beacon that was answered."""
    project.install("beacons")
    with Weir(scratch) as weir:
        job = weir.start(JOB, "--fresh", settings={"parallelism.default": 1})
        announcement = re.compile(r"collecting requests at (\S+)\n")
        job.wait_until(lambda: announcement.search(job.stderr))
        before_s = cpu_s(job.popen.pid)
        load = run_wrk(announcement.findall(job.stderr)[0] + TARGET, CONNECTIONS, seconds, HEADERS)
        used_s = cpu_s(job.popen.pid) - before_s
        counted = int(re.findall(r"(\d+)\]", job.stop().stdout)[-1])
        if load.refused or not load.answered <= counted <= load.answered + CONNECTIONS:
            raise job.failure(f"counted {counted} beacons of {load}")
    return Beacons(load.per_second, used_s * 1e6 / load.answered)
