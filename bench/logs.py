"""Times the regex format on the lines of an nginx access log."""

import random
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from pathlib import Path

from bench.engines import children_cpu_s
from bench.variations import REPEATS
from bench.workloads import SEED
from tools.weir import Weir

DISTINCT_LINES = 100_000
COPIES = 40
LINES_PER_SECOND_OF_LOG = 100

PATHS = ["/", "/api/v2/orders/{}", "/static/js/app.{}.min.js", "/search?q=blue+shoes&page={}"]
REFERERS = ["-", "https://www.example.com/", "https://shop.example.com/catalog/shoes?sort=price"]
AGENTS = [
    "Mozilla/5.0 (Windows NT 10.0; Win64; x64) AppleWebKit/537.36 (KHTML, like Gecko) "
    "Chrome/124.0.0.0 Safari/537.36",
    "Mozilla/5.0 (iPhone; CPU iPhone OS 17_4 like Mac OS X) AppleWebKit/605.1.15 (KHTML, like "
    "Gecko) Version/17.4 Mobile/15E148 Safari/604.1",
    "Mozilla/5.0 (X11; Linux x86_64; rv:125.0) Gecko/20100101 Firefox/125.0",
    "curl/7.88.1",
]

JOB = """
CREATE TABLE requests (
    remote_addr STRING, remote_user STRING, time_local TIMESTAMP_LTZ(3), request_method STRING,
    request_uri STRING, server_protocol STRING, status INT, body_bytes_sent BIGINT,
    http_referer STRING, http_user_agent STRING
) WITH ('connector' = 'filesystem', 'path' = 'access.log', 'format' = 'regex',
        'regex.pattern' = 'nginx');
CREATE TABLE nowhere WITH ('connector' = 'blackhole') LIKE requests (EXCLUDING ALL);
INSERT INTO nowhere SELECT * FROM requests;
"""


def access_lines(count: int) -> Iterator[str]:
    """In the format "combined", of about 200 bytes."""
    rng = random.Random(SEED)
    start = datetime(2025, 1, 1, tzinfo=UTC)
    for number in range(count):
        address = ".".join(str(rng.randrange(1, 255)) for _ in range(4))
        time = start + timedelta(seconds=number // LINES_PER_SECOND_OF_LOG)
        request = f"{rng.choice(['GET', 'GET', 'POST'])} {rng.choice(PATHS)} HTTP/1.1"
        yield (
            f"{address} - {rng.choice(['-', '-', '-', 'alice'])} [{time:%d/%b/%Y:%H:%M:%S %z}] "
            f'"{request.format(rng.randrange(100_000))}" {rng.choice([200, 200, 304, 404, 502])} '
            f'{rng.randrange(50_000)} "{rng.choice(REFERERS)}" "{rng.choice(AGENTS)}"\n'
        )


def nginx_lines_per_cpu_second(scratch: Path, copies: int = COPIES) -> float:
    """Of the whole process, with one worker, which converts every column."""
    log = scratch / "access.log"
    block = "".join(access_lines(DISTINCT_LINES)).encode()
    with log.open("wb") as file:
        file.writelines([block] * copies)
    times_s = []
    with Weir(scratch) as weir:
        for _ in range(REPEATS):
            before_s = children_cpu_s()
            weir.run(JOB, "--fresh", settings={"parallelism.default": 1})
            times_s.append(children_cpu_s() - before_s)
    log.unlink()
    return DISTINCT_LINES * copies / min(times_s)
