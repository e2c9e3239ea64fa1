"""Jobs that have every kind of stateful operator between them. Each operator's rows go into one
total, so the totals are right only if all the state was."""

import json
from collections import Counter

EVENT_COUNT = 600
# Paths are a part of state names, and this one is the same wherever a job runs.
HERE = "/proc/self/cwd"
TABLES = f"""
SET 'table.local-time-zone' = 'UTC';
SET 'table.exec.source.cdc-events-duplicate' = 'true';
CREATE TABLE events (
    id INT, k STRING, n INT, ts TIMESTAMP(3), pt AS PROCTIME(),
    WATERMARK FOR ts AS ts - INTERVAL '20' SECOND
) WITH ('connector' = 'filesystem', 'path' = '{HERE}/events', 'format' = 'json');
CREATE TABLE rates (
    k STRING, rate INT, ts TIMESTAMP(3), PRIMARY KEY (k) NOT ENFORCED, WATERMARK FOR ts AS ts
) WITH ('connector' = 'filesystem', 'path' = '{HERE}/rates', 'format' = 'debezium-json');
CREATE TABLE totals (name STRING, rows_seen BIGINT, total BIGINT)
WITH ('connector' = 'filesystem', 'path' = '{HERE}/totals', 'format' = 'debezium-json');
CREATE TABLE nowhere (id INT, ts TIMESTAMP(3)) WITH ('connector' = 'blackhole');
CREATE VIEW minutes AS
SELECT * FROM TABLE(TUMBLE(TABLE events, DESCRIPTOR(ts), INTERVAL '1' MINUTE));
CREATE VIEW sessions AS SELECT * FROM
TABLE(SESSION(TABLE events PARTITION BY k, DESCRIPTOR(ts), INTERVAL '10' SECOND));
CREATE VIEW sums AS SELECT MOD(id, 30) AS g, SUM(n) AS s FROM events GROUP BY MOD(id, 30);
"""
WINDOW = "window_start, window_end"


def ranked(source, partition, order, last):
    return f"""SELECT n FROM (
        SELECT *, ROW_NUMBER() OVER (PARTITION BY {partition} ORDER BY {order}) AS r FROM {source}
    ) WHERE r <= {last}"""


PARTS = {
    "aggregate": "SELECT s FROM sums",
    "distinct": "SELECT COUNT(DISTINCT n) FROM events GROUP BY k",
    "held values": "SELECT MIN(s) FROM sums GROUP BY MOD(g, 3)",
    "listed values": "SELECT CHAR_LENGTH(LISTAGG(k)) FROM events GROUP BY MOD(id, 2)",
    "window": f"""SELECT SUM(n) + COUNT(DISTINCT n) FROM
        TABLE(HOP(TABLE events, DESCRIPTOR(ts), INTERVAL '1' MINUTE, INTERVAL '2' MINUTE))
        GROUP BY k, {WINDOW}""",
    "session": f"SELECT SUM(n) + COUNT(DISTINCT n) FROM sessions GROUP BY k, {WINDOW}",
    "session rows": "SELECT n + SECOND(window_end) FROM sessions",
    "over time": """SELECT SUM(n) OVER (PARTITION BY k ORDER BY ts
        ROWS BETWEEN 3 PRECEDING AND CURRENT ROW) FROM events""",
    "over values": "SELECT SUM(s) OVER (PARTITION BY MOD(g, 2) ORDER BY g) FROM sums",
    "pattern": """SELECT gain FROM events MATCH_RECOGNIZE (PARTITION BY k ORDER BY ts
        MEASURES LAST(B.n) - A.n AS gain PATTERN (A B+ C)
        DEFINE B AS B.n > A.n, C AS C.n <= A.n)""",
    "join": "SELECT a.n + b.n FROM events a JOIN events b ON a.id = b.id + 300",
    "outer join": "SELECT COALESCE(r.rate, 0) FROM events e LEFT JOIN rates r ON e.k = r.k",
    "interval join": """SELECT a.n * b.n FROM events a JOIN events b ON a.k = b.k
        AND b.ts BETWEEN a.ts AND a.ts + INTERVAL '30' SECOND""",
    "outer interval join": """SELECT COALESCE(b.n, 1) FROM events a LEFT JOIN events b
        ON a.n = b.n AND b.ts BETWEEN a.ts + INTERVAL '1' SECOND AND a.ts + INTERVAL '30' SECOND""",
    "window join": """SELECT a.n FROM minutes a JOIN minutes b ON a.k = b.k
        AND a.window_start = b.window_start AND a.window_end = b.window_end""",
    "temporal join": """SELECT e.n * r.rate FROM events e
        JOIN rates FOR SYSTEM_TIME AS OF e.ts r ON e.k = r.k""",
    "top": ranked("events", "k", "n DESC, id", 3),
    "top of all": ranked("(SELECT g, s AS n FROM sums)", "MOD(g, 2)", "n DESC, g", 3),
    "window top": ranked("minutes", WINDOW, "n DESC, id", 2),
    "first rows": ranked("events", "MOD(id, 400)", "pt", 1),
    "earliest row": ranked("events", "MOD(id, 400)", "ts", 1),
}


def totals_of(parts):
    rows = "\nUNION ALL ".join(
        f"SELECT CAST('{name}' AS STRING) AS name, CAST(v AS BIGINT) AS v FROM ({query}) AS t (v)"
        for name, query in parts.items()
    )
    return f"INSERT INTO totals SELECT name, COUNT(*), SUM(v) FROM ({rows}) GROUP BY name;\n"


STREAMING = TABLES + totals_of(PARTS) + "INSERT INTO nowhere SELECT id, ts FROM events ORDER BY ts;"
BATCH = (
    "SET 'execution.runtime-mode' = 'batch';"
    + TABLES
    + totals_of({"aggregate": PARTS["aggregate"]})
    + "INSERT INTO nowhere SELECT id, ts FROM events ORDER BY n;"
)
# Small batches, so that both tables have been read from.
MIDWAY = {
    "execution.stop-after-records": 330,
    "execution.batch-rows": 10,
    "parallelism.default": 1,
}


def timestamp(seconds):
    return f"2024-01-01 {seconds // 3600:02}:{seconds // 60 % 60:02}:{seconds % 60:02}"


def amount(event):
    return event * event % 37


def write_input(folder):
    """A pause after every 45 events ends the sessions."""
    events = [
        {"id": i, "k": f"k{i % 7}", "n": amount(i), "ts": timestamp(i + i // 45 * 6)}
        for i in range(EVENT_COUNT)
    ]
    rates = [
        {"op": "c", "after": {"k": f"k{i % 5}", "rate": i, "ts": timestamp(i * 3)}}
        for i in range(200)
    ]
    for name, records in (("events", events), ("rates", rates)):
        (folder / name).mkdir()
        (folder / name / "0.json").write_text("".join(json.dumps(r) + "\n" for r in records))


def net_rows(folder):
    """For each row of a debezium-json table, its additions less its retractions."""
    counts = Counter()
    for path in folder.glob("[!.]*"):
        for change in map(json.loads, path.read_text().splitlines()):
            row = change["after"] or change["before"]
            counts[tuple(row.values())] += 1 if change["after"] else -1
    return {row: count for row, count in counts.items() if count != 0}


def take_totals(folder):
    """The rows that the job has added and not retracted. Its output is removed."""
    rows = net_rows(folder / "totals")
    for path in (folder / "totals").iterdir():
        path.unlink()
    return sorted(row for row, count in rows.items() if count > 0)
