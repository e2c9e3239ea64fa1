"""A job in whose output any state that is lost, doubled or stale shows, for tests of storage."""

import json
import signal
from collections import Counter

QUERIES = """
CREATE TABLE numbers (n BIGINT, ts AS TO_TIMESTAMP_LTZ(1000 * n, 3), arrival AS PROCTIME(),
    WATERMARK FOR ts AS ts - INTERVAL '1' SECOND)
WITH ('connector' = 'datagen', 'rows-per-second' = '${RATE}',
    'fields.n.kind' = 'sequence', 'fields.n.start' = '1', 'fields.n.end' = '${COUNT}');

INSERT INTO results
SELECT 'running', n, SUM(n) OVER (PARTITION BY MOD(n, 7) ORDER BY ts) FROM numbers
UNION ALL
SELECT 'window', MAX(n), COUNT(*)
FROM TABLE(TUMBLE(TABLE numbers, DESCRIPTOR(ts), INTERVAL '1' MINUTE))
GROUP BY window_start, window_end
UNION ALL
SELECT 'first', k, 0 FROM (
    SELECT k, ROW_NUMBER() OVER (PARTITION BY k ORDER BY arrival) AS place
    FROM (SELECT MOD(n, ${KEYS}) AS k, arrival FROM numbers)) WHERE place = 1;
"""
COLUMNS = "kind STRING, k BIGINT, v BIGINT"
TO_FILES = f"""CREATE TABLE results ({COLUMNS}) WITH ('connector' = 'filesystem', 'path' = 'out',
    'format' = 'json', 'sink.rolling-policy.file-size' = '4 kb');"""

OFTEN = {"execution.checkpointing.interval": "20 ms", "parallelism.default": 1}
ALWAYS_APPLY = {"state.apply-threshold": "1 b"}
QUICK_RESTARTS = {"restart-strategy.exponential-delay.initial-backoff": "1 ms"}
NO_RESTARTS = {"restart-strategy.type": "none"}
AT_ONCE = 10**9


def stop_after(count):
    return {"execution.stop-after-records": count}


class StoredJob:
    def __init__(self, weir, count, settings=None, sink=TO_FILES):
        self.weir = weir
        self.count = count
        self.settings = OFTEN | (settings or {})
        self.path = weir.folder / "job.sql"
        self.path.write_text(sink + QUERIES.replace("${KEYS}", str(count // 2)))
        self.state = weir.folder / ".weir/job/weir-state"

    def start(self, *arguments, rate=AT_ONCE, settings=None, env=None):
        return self.weir.start(
            self.path,
            *arguments,
            settings=self.settings | (settings or {}),
            variables={"COUNT": self.count},
            env={"RATE": str(rate)} | (env or {}),
        )

    def stop_after(self, records, *arguments):
        return self.start(*arguments, settings=stop_after(records)).wait()

    def crash_at(self, point, settings=None):
        """It reads slowly, so that the input outlasts it."""
        process = self.start(rate=100, settings=settings, env={"WEIR_CRASH_AT": point})
        return process.wait(-signal.SIGKILL)

    def expected(self):
        numbers = range(1, self.count + 1)
        rows = [("running", n, sum(range(n, 0, -7))) for n in numbers]
        windows = Counter(n // 60 for n in numbers)
        rows += [("window", min(60 * w + 59, self.count), size) for w, size in windows.items()]
        return Counter(rows + [("first", k, 0) for k in range(self.count // 2)])

    def written(self):
        parts = (self.weir.folder / "out").glob("[!.]*")
        return bag(json.loads(line) for part in parts for line in part.read_text().splitlines())

    def assert_right_so_far(self):
        assert not self.written() - self.expected()

    def assert_complete(self):
        assert self.written() == self.expected()


def bag(rows):
    return Counter((row["kind"], row["k"], row["v"]) for row in rows)


def flipped(contents, place):
    return contents[:place] + bytes([contents[place] ^ 0x11]) + contents[place + 1 :]


def damaged(contents, places):
    """The contents cut short at each of so many places, and with a byte flipped there."""
    spread = {len(contents) * (2 * i + 1) // (2 * places) for i in range(places)}
    for place in sorted(spread) if contents else []:
        yield contents[:place]
        yield flipped(contents, place)
