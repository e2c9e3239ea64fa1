"""Jobs that have every stateful operator between them, and DuckDB's answers to their queries.

A query reads `events`, and gives four whole numbers. Beside its queries a job writes out the ids
that it has read, so each commit says which prefix of each split it stands for.
"""

import json
import random
from dataclasses import dataclass, field

import duckdb

from tools.project import ROOT

SPLITS = 3
KEYS = 120
LANES = 30 * SPLITS  # The events of a lane are in one split, and in order of time.
FIRST_MS = 60_000
TICK_MS = 10  # Between two events, of which no two have the same time.
DISORDER_TICKS = 18
# No event is late, and no watermark falls on the time of an event or the end of a window.
DELAY_MS = 205
END_MS = 2**62

COLUMNS = ["id", "ms", "k", "v", "link", "pk", "lane"]
RESULT = "q STRING, a BIGINT, b BIGINT, c BIGINT, d BIGINT"


@dataclass(frozen=True)
class Query:
    flink: str
    model: str = ""  # If DuckDB needs another text.
    # Whether the model has a fifth column: the watermark from which on the row is in the answer.
    waits: bool = False


@dataclass(frozen=True)
class Job:
    queries: dict[str, Query]
    settings: dict[str, str] = field(default_factory=dict)
    reads_changes: bool = False
    plugins: dict[str, str] = field(default_factory=dict)  # The source of each function.


def seconds(time):
    return f"TIMESTAMPDIFF(SECOND, TIMESTAMP '1970-01-01 00:00:00', {time})"


def windows(function, *lengths_s):
    intervals = ", ".join(f"INTERVAL '{length}' SECOND" for length in lengths_s)
    return f"TABLE({function}(TABLE events, DESCRIPTOR(ts), {intervals}))"


def numbered(columns, window, bound, source="events"):
    inner = f"SELECT *, ROW_NUMBER() OVER ({window}) AS place FROM {source}"
    return f"SELECT {columns} FROM ({inner}) WHERE place {bound}"


def interval_join(kind, before_s, after_s):
    join = f"FROM events l {kind} JOIN (SELECT * FROM events WHERE v < 30) r ON l.k = r.k AND"
    before, after = (f"INTERVAL '{length}' SECOND" for length in (before_s, after_s))
    return Query(
        f"SELECT l.id, r.id, l.v, r.v {join} r.ts BETWEEN l.ts - {before} AND l.ts + {after}",
        f"""SELECT l.id, r.id, l.v, r.v, IF(r.id IS NULL, l.ms + {after_s * 1000}, 0)
            {join} r.ms BETWEEN l.ms - {before_s * 1000} AND l.ms + {after_s * 1000}""",
        waits=True,
    )


END = seconds("window_end")
BY_WINDOW = "window_start, window_end"
TUMBLING = "(SELECT *, ms // 5000 * 5 + 5 AS end_s FROM events)"
SESSIONS = """(
    SELECT *, COUNT(*) FILTER (gap > 2000) OVER (PARTITION BY k ORDER BY ms) AS session
    FROM (SELECT *, ms - LAG(ms) OVER (PARTITION BY k ORDER BY ms) AS gap FROM events))"""
TOTALS = "(SELECT k, COUNT(*) AS n, SUM(v) AS total FROM events GROUP BY k)"
GROUPS = Query("SELECT k, COUNT(*), SUM(v), COUNT(DISTINCT v) FROM events GROUP BY k")
EXTREMES = Query(
    f"SELECT MOD(n, 7), COUNT(*), MIN(total), MAX(total) FROM {TOTALS} GROUP BY MOD(n, 7)"
)
LEFT_JOIN = Query(
    """SELECT l.id, r.id, l.v, r.v
       FROM (SELECT * FROM events WHERE v < 50) l LEFT JOIN events r ON l.link = r.id"""
)

AGGREGATES = {
    "groups": GROUPS,
    "extremes": EXTREMES,
    "hop": Query(
        f"""SELECT {END}, MOD(k, 9), SUM(v), COUNT(DISTINCT v)
            FROM {windows("HOP", 5, 15)} GROUP BY {BY_WINDOW}, MOD(k, 9)""",
        f"""SELECT end_s + later, k % 9, SUM(v), COUNT(DISTINCT v), (end_s + later) * 1000
            FROM {TUMBLING}, range(0, 15, 5) r(later) GROUP BY end_s + later, k % 9""",
        waits=True,
    ),
    "sessions": Query(
        f"""SELECT k, MIN(id), COUNT(*), SUM(v)
            FROM TABLE(SESSION(TABLE events PARTITION BY k, DESCRIPTOR(ts), INTERVAL '2' SECOND))
            GROUP BY k, {BY_WINDOW}""",
        f"SELECT k, MIN(id), COUNT(*), SUM(v), MAX(ms) + 2000 FROM {SESSIONS} GROUP BY k, session",
        waits=True,
    ),
}

JOINS = {
    "left": LEFT_JOIN,
    "inner": Query("SELECT l.id, r.id, l.v, r.v FROM events l JOIN events r ON l.link = r.link"),
    "updating": Query(
        f"SELECT t.k, t.total, e.id, e.v FROM {TOTALS} t JOIN events e ON t.total = e.link"
    ),
}

TIME_JOINS = {
    "interval": interval_join("INNER", 1, 1),
    "outer interval": interval_join("LEFT", 0, 2),
    "window": Query(
        f"""SELECT l.id, r.id, l.v, r.v
            FROM (SELECT * FROM {windows("TUMBLE", 5)} WHERE v < 50) l
            LEFT JOIN (SELECT * FROM {windows("TUMBLE", 5)} WHERE v > 70) r
            ON l.k = r.k AND l.window_start = r.window_start AND l.window_end = r.window_end""",
        f"""SELECT l.id, r.id, l.v, r.v, l.end_s * 1000
            FROM {TUMBLING} l LEFT JOIN {TUMBLING} r ON l.k = r.k AND l.end_s = r.end_s AND r.v > 70
            WHERE l.v < 50""",
        waits=True,
    ),
    "temporal": Query(
        """SELECT l.id, r.id, l.v, r.v
           FROM events l LEFT JOIN versions FOR SYSTEM_TIME AS OF l.ts AS r ON l.k = r.lane""",
        """SELECT l.id, r.id, l.v, r.v, l.ms FROM events l
           ASOF LEFT JOIN (SELECT * FROM events WHERE v < 20) r
           ON l.k = r.lane AND l.ms >= r.ms""",
        waits=True,
    ),
}

RANKS = {
    "top": Query(numbered("k, id, v, place", "PARTITION BY k ORDER BY v DESC, id", "<= 3")),
    "top of totals": Query(
        numbered("k, n, total, place", "PARTITION BY MOD(k, 5) ORDER BY total, k", "<= 4", TOTALS)
    ),
    "window top": Query(
        numbered(
            f"{END}, id, v, place",
            f"PARTITION BY {BY_WINDOW}, k ORDER BY v, id",
            "<= 2",
            windows("TUMBLE", 5),
        ),
        numbered(
            "end_s, id, v, place, end_s * 1000",
            "PARTITION BY end_s, k ORDER BY v, id",
            "<= 2",
            TUMBLING,
        ),
        waits=True,
    ),
    # The changes of one `pk` are all in one split, so they arrive in the order of their ids.
    "first rows": Query(
        numbered("pk, id, v, place", "PARTITION BY pk ORDER BY arrival", "<= 2"),
        numbered("pk, id, v, place", "PARTITION BY pk ORDER BY id", "<= 2"),
    ),
    "earliest": Query(
        numbered("link, id, k, v", "PARTITION BY link ORDER BY ts", "= 1"),
        numbered("link, id, k, v, ms", "PARTITION BY link ORDER BY ms", "= 1"),
        waits=True,
    ),
}

ORDERED = {
    "over": Query(
        """SELECT id, SUM(v) OVER recent, MAX(v) OVER recent, COUNT(*) OVER recent FROM events
           WINDOW recent AS (PARTITION BY k ORDER BY ts
                             RANGE BETWEEN INTERVAL '9' SECOND PRECEDING AND CURRENT ROW)""",
        """SELECT id, SUM(v) OVER recent, MAX(v) OVER recent, COUNT(*) OVER recent, ms FROM events
           WINDOW recent AS (PARTITION BY k ORDER BY ms RANGE 9000 PRECEDING)""",
        waits=True,
    ),
    "updating over": Query(
        "SELECT id, pk, v, SUM(v) OVER (PARTITION BY pk ORDER BY v, id) FROM events WHERE v < 40"
    ),
    "sort": Query(
        "SELECT id, k, v, ms FROM (SELECT * FROM events WHERE v < 40 ORDER BY ts)",
        "SELECT id, k, v, ms, ms FROM events WHERE v < 40",
        waits=True,
    ),
    "pattern": Query(
        """SELECT k, low, high, top FROM events MATCH_RECOGNIZE (
               PARTITION BY k ORDER BY ts MEASURES A.id AS low, B.id AS high, C.v AS top
               AFTER MATCH SKIP TO NEXT ROW
               PATTERN (A B C) DEFINE B AS B.v > A.v, C AS C.v > B.v)""",
        """SELECT k, LAG(id, 2) OVER w, LAG(id) OVER w, v, ms FROM events
           WINDOW w AS (PARTITION BY k ORDER BY ms)
           QUALIFY v > LAG(v) OVER w AND LAG(v) OVER w > LAG(v, 2) OVER w""",
        waits=True,
    ),
}

PLUGINS = {
    "operator": Query(
        """SELECT k, requests, pages, first_page FROM crawler_detector(
               (SELECT k, CAST(MOD(v, 7) AS STRING) AS page, ts FROM events) PARTITION BY k,
               2, INTERVAL '2' SECOND, DESCRIPTOR(ts))""",
        f"""SELECT k, COUNT(*), COUNT(DISTINCT v % 7) AS pages, ARG_MIN(v % 7, ms), MAX(ms) + 2000
            FROM {SESSIONS} GROUP BY k, session HAVING pages >= 2""",
        waits=True,
    ),
    "aggregate": Query(
        """SELECT k, CARDINALITY(bag), bag[1], bag[CARDINALITY(bag)]
           FROM (SELECT k, products(v, link) AS bag FROM events GROUP BY k)""",
        "SELECT k, COUNT(*), MIN(v * link), MAX(v * link) FROM events GROUP BY k",
    ),
}

JOBS = {
    "aggregates": Job(AGGREGATES),
    "joins": Job(JOINS),
    "time_joins": Job(TIME_JOINS),
    "ranks": Job(RANKS),
    "ordered": Job(ORDERED),
    "plugins": Job(
        PLUGINS,
        plugins={
            "crawler_detector": "jobs/plugins/crawler_detector.c",
            "products": "tests/plugins/aggregates.c",
        },
    ),
    "changelog": Job(
        {"groups": GROUPS, "extremes": EXTREMES, "left": LEFT_JOIN},
        {"table.exec.source.cdc-events-duplicate": "true"},
        reads_changes=True,
    ),
    # Nothing expires so soon, but each entry is stored with its time.
    "expiring": Job(
        JOINS | {"groups": GROUPS, "top": RANKS["top"], "first rows": RANKS["first rows"]},
        {"table.exec.state.ttl": "1 h"},
    ),
    "batch": Job(
        {"groups": Query(GROUPS.flink, f"SELECT *, {END_MS} FROM ({GROUPS.flink})", waits=True)},
        {"execution.runtime-mode": "batch"},
    ),
}


def make_events(rng: random.Random, count):
    """An event's split is its id modulo SPLITS. As a change, it also removes the key `gone`."""
    ticks = sorted(range(count), key=lambda tick: (tick // DISORDER_TICKS, rng.random()))

    def key_in_split(event_id):
        return rng.randrange(count // 10) * SPLITS + event_id % SPLITS

    return [
        {
            "id": event_id,
            "ms": FIRST_MS + tick * TICK_MS,
            "k": rng.randrange(KEYS),
            "v": rng.randrange(100),
            "link": rng.randrange(count),
            "pk": key_in_split(event_id),
            "lane": event_id % LANES,
            "gone": key_in_split(event_id),
        }
        for event_id, tick in enumerate(ticks)
    ]


def record(job, event):
    if job.reads_changes:
        event = {"before": {"pk": event["gone"]}, "after": event, "op": "u"}
    return json.dumps(event).encode() + b"\n"


def table(name, columns, options):
    clause = ", ".join(f"'{key}' = '{value}'" for key, value in options.items())
    return f"CREATE TABLE {name} ({columns}) WITH ({clause});\n"


def source(job, options):
    columns = ", ".join(f"{name} BIGINT" for name in COLUMNS)
    if job.reads_changes:
        columns += ", PRIMARY KEY (pk) NOT ENFORCED"
        return table("events", columns, options | {"format": "debezium-json"})
    columns += f""", ts AS TO_TIMESTAMP_LTZ(ms, 3), arrival AS PROCTIME(),
        WATERMARK FOR ts AS ts - INTERVAL '{DELAY_MS / 1000}' SECOND"""
    recent = "(SELECT * FROM events WHERE v < 20)"
    versions = numbered("lane, id, v, ts", "PARTITION BY lane ORDER BY ts DESC", "= 1", recent)
    return table("events", columns, options) + f"CREATE VIEW versions AS {versions};\n"


def declare_plugins(job, toolkit, folder):
    """Builds them in `folder`, where the script will be."""
    return "".join(
        f"CREATE FUNCTION {name} AS '{name}' LANGUAGE C "
        f"USING ARTIFACT '{toolkit.build(ROOT / path, folder).name}';\n"
        for name, path in job.plugins.items()
    )


def script(job, source_options, read_options, result_options):
    numbers = ", ".join(f"CAST({column} AS BIGINT)" for column in "abcd")
    results = " UNION ALL\n".join(
        f"SELECT '{name}', {numbers} FROM ({query.flink}) AS t (a, b, c, d)"
        for name, query in job.queries.items()
    )
    changes = {"format": "debezium-json"}
    return (
        source(job, source_options)
        + table("ids", RESULT, read_options | changes)
        + table("results", RESULT, result_options | changes)
        + "INSERT INTO ids SELECT 'read', id, k, v, pk FROM events;\n"
        + f"INSERT INTO results {results};\n"
    )


# Of the changes so far, each key's last, unless that removed it.
LIVE_ROWS = """
    SELECT * FROM prefix WHERE id IN (
        SELECT id FROM (SELECT pk, id, true AS adds FROM prefix
                        UNION ALL SELECT gone, id, false FROM prefix)
        QUALIFY ROW_NUMBER() OVER (PARTITION BY pk ORDER BY id DESC, adds DESC) = 1 AND adds)"""


class Judge:
    """Folds what a job has committed, and compares it with the answer for the input read."""

    def __init__(self, job, events, folder):
        self.job = job
        self.scratch = folder / "for-duckdb.json"
        self.database = duckdb.connect(config={"threads": 1})
        columns = dict.fromkeys([*COLUMNS, "gone"], "BIGINT")
        lines = (json.dumps(event).encode() for event in events)
        self.database.execute(f"CREATE TABLE input AS FROM {self.load(lines, columns)}")
        self.database.execute(f"CREATE TABLE output ({RESULT}, weight BIGINT)")
        self.event_count = len(events)

    def load(self, lines, columns):
        self.scratch.write_bytes(b"\n".join(lines))
        return f"read_json('{self.scratch}', format = 'newline_delimited', columns = {columns})"

    def add(self, lines):
        changes = self.load(lines, dict.fromkeys(["before", "after"], f"STRUCT({RESULT})"))
        self.database.execute(f"""
            CREATE OR REPLACE TABLE output AS
            SELECT q, a, b, c, d, SUM(weight)::BIGINT AS weight FROM (
                FROM output UNION ALL
                SELECT UNNEST(COALESCE("after", "before")), IF("after" IS NULL, -1, 1)
                FROM {changes})
            GROUP BY ALL HAVING SUM(weight) <> 0""")

    def choose_prefix(self):
        """Makes `events` what the output says was read. Returns that count and the watermark."""
        self.database.execute(f"""
            CREATE OR REPLACE TABLE prefix AS SELECT input.* FROM input
            JOIN (SELECT MAX(a) AS last FROM output WHERE q = 'read' GROUP BY a % {SPLITS})
            ON id % {SPLITS} = last % {SPLITS} AND id <= last;
            CREATE OR REPLACE TABLE events AS
            {LIVE_ROWS if self.job.reads_changes else "FROM prefix"}""")
        splits = self.database.execute(f"""
            SELECT COUNT(prefix.id), IF(COUNT(prefix.id) = COUNT(*), {END_MS},
                                        COALESCE(MAX(prefix.ms) - {DELAY_MS}, 0))
            FROM input LEFT JOIN prefix ON input.id = prefix.id GROUP BY input.id % {SPLITS}
        """).fetchall()
        return sum(count for count, _ in splits), min(watermark for _, watermark in splits)

    def check(self):
        """Fails unless the output is the answer for a prefix. Returns that prefix's length."""
        count, watermark = self.choose_prefix()
        queries = self.job.queries | {"read": Query("SELECT id, k, v, pk FROM events")}
        answers = " UNION ALL ".join(
            f"SELECT '{name}', a, b, c, d, -1 FROM ({query.model or query.flink}) "
            + (f"t(a, b, c, d, due) WHERE due <= {watermark}" if query.waits else "t(a, b, c, d)")
            for name, query in queries.items()
        )
        surplus = self.database.execute(f"""
            SELECT q, a, b, c, d, SUM(weight) FROM (FROM output UNION ALL {answers})
            GROUP BY ALL HAVING SUM(weight) <> 0 ORDER BY ALL""").fetchall()
        assert not surplus, (
            f"after {count} events, at the watermark {watermark}, {len(surplus)} rows are there "
            f"too often or too seldom, each with the difference last: {surplus[:10]}"
        )
        return count
