"""Aggregates, OVER, patterns and sorts whose state does not fit within memory.limit."""

import pytest

from tests.test_memory import MB, SOAK, final_rows, key_of, numbers

pytestmark = pytest.mark.measures_memory

# The limit in MB, the length of a key, and how many keys there are.
sizes = pytest.mark.parametrize(
    ("limit_mb", "key_bytes", "keys"),
    [(96, 1000, 80_000), pytest.param(256, 100, 10 * 256 * MB // 100 // 4000 * 4000, marks=SOAK)],
)


def events(keys, key_bytes, delay="'1' SECOND"):
    """Key number m has two rows, n = m and n = m + keys. Each pass takes a minute of event time."""
    columns = f""", ts AS TO_TIMESTAMP_LTZ(n * 60000 / {keys}, 3),
        m AS MOD(n, {keys}), k AS {key_of(f"MOD(n, {keys})", key_bytes)},
        WATERMARK FOR ts AS ts - INTERVAL {delay}"""
    return "SET 'table.local-time-zone' = 'UTC';" + numbers("events", 2 * keys, columns)


def assert_totals(weir, limit_mb, table, query, count, total):
    """Of the query's column x."""
    job = f"{table} SELECT COUNT(*) AS results, SUM(x) AS total FROM ({query});"
    assert final_rows(weir, job, limit_mb) == [{"results": count, "total": total}]


@sizes
def test_group_by(weir, limit_mb, key_bytes, keys):
    query = "SELECT SUM(n) - 2 * MIN(n) + COUNT(*) AS x FROM events GROUP BY k"
    assert_totals(weir, limit_mb, events(keys, key_bytes), query, keys, keys * (keys + 2))


@sizes
def test_one_huge_distinct_set_in_a_window(weir, limit_mb, key_bytes, keys):
    query = "SELECT COUNT(DISTINCT k) AS x FROM events GROUP BY TUMBLE(ts, INTERVAL '1' HOUR)"
    assert_totals(weir, limit_mb, events(keys, key_bytes), query, 1, keys)


@sizes
@pytest.mark.parametrize(
    ("window", "windows_per_key", "windows_per_row"),
    [
        ("TUMBLE(TABLE events, DESCRIPTOR(ts), INTERVAL '2' MINUTE)", 1, 1),
        ("HOP(TABLE events, DESCRIPTOR(ts), INTERVAL '1' MINUTE, INTERVAL '2' MINUTE)", 3, 2),
        (
            "CUMULATE(TABLE events, DESCRIPTOR(ts), INTERVAL '1' MINUTE, INTERVAL '3' MINUTE)",
            3,
            2.5,
        ),
        pytest.param(
            "SESSION(TABLE events PARTITION BY k, DESCRIPTOR(ts), INTERVAL '2' MINUTE)",
            1,
            1,
            marks=pytest.mark.slow,
        ),
    ],
    ids=["tumble", "hop", "cumulate", "session"],
)
def test_windows(weir, limit_mb, key_bytes, keys, window, windows_per_key, windows_per_row):
    query = f"SELECT COUNT(*) AS x FROM TABLE({window}) GROUP BY k, window_start, window_end"
    count, total = keys * windows_per_key, 2 * keys * windows_per_row
    assert_totals(weir, limit_mb, events(keys, key_bytes), query, count, total)


@pytest.mark.slow
@sizes
def test_a_window_of_calls_that_keep_their_values(weir, limit_mb, key_bytes, keys):
    query = """SELECT CHAR_LENGTH(LISTAGG(k, '')) - 2 * CHAR_LENGTH(CAST(m AS STRING)) AS x
        FROM events
        GROUP BY m, TUMBLE(ts, INTERVAL '1' HOUR)"""
    assert_totals(weir, limit_mb, events(keys, key_bytes), query, keys, 2 * keys * key_bytes)


@pytest.mark.slow
@sizes
@pytest.mark.parametrize("delay", ["'1' SECOND", "'1' HOUR"], ids=["partitions", "waiting_rows"])
def test_over(weir, limit_mb, key_bytes, keys, delay):
    query = """SELECT n - MIN(n) OVER (
        PARTITION BY k ORDER BY ts RANGE INTERVAL '2' MINUTE PRECEDING) AS x FROM events"""
    assert_totals(weir, limit_mb, events(keys, key_bytes, delay), query, 2 * keys, keys * keys)


@pytest.mark.slow
@sizes
def test_pattern(weir, limit_mb, key_bytes, keys):
    query = f"""SELECT x FROM events MATCH_RECOGNIZE (PARTITION BY k ORDER BY ts
        MEASURES B.n - A.n AS x PATTERN (A B) WITHIN INTERVAL '2' MINUTE DEFINE A AS n < {keys})"""
    assert_totals(weir, limit_mb, events(keys, key_bytes), query, keys, keys * keys)


@pytest.mark.slow
@sizes
def test_batch_mode_ranks_and_sorts(weir, limit_mb, key_bytes, keys):
    job = f"""SET 'execution.runtime-mode' = 'batch'; {events(keys, key_bytes)}
        SELECT m, x FROM (SELECT m, k, n, n - LEAD(n) OVER (PARTITION BY m ORDER BY n DESC, k) AS x
            FROM events)
        WHERE x IS NOT NULL ORDER BY k DESC;"""
    wanted = [{"m": m, "x": keys} for m in sorted(range(keys), key=str, reverse=True)]
    assert final_rows(weir, job, limit_mb) == wanted


def test_timers_on_disk_are_committed_with_the_rows_that_make_them_due(weir):
    """Rows wait for half of the input, and each commit has a file of its own."""
    keys = 40_000
    job = f"""{events(keys, 1000, "'1' MINUTE")}
        CREATE TABLE answer (is_sorted BOOLEAN, n BIGINT, length INT) WITH (
            'connector' = 'filesystem', 'path' = 'answer', 'format' = 'csv',
            'sink.rolling-policy.rollover-interval' = '1 ms',
            'sink.rolling-policy.check-interval' = '1 ms');
        INSERT INTO answer SELECT false, n, 0 FROM events
        UNION ALL SELECT true, n, CHAR_LENGTH(k) FROM (SELECT * FROM events ORDER BY ts);"""
    run = weir.run(job, settings={"memory.limit": "64 mb", "parallelism.default": 1})
    assert "kept on disk" in run.stderr
    lags = []
    for path in (weir.folder / "answer").iterdir():
        rows = [line.split(",") for line in path.read_text().splitlines()]
        last = {is_sorted: int(n) for is_sorted, n, _ in rows}
        if keys < last.get("false", 0) < 2 * keys - 1:
            lags.append(last["false"] - last.get("true", 0))
    assert set(lags) == {keys}


def test_timers_on_disk_slow_both_sources_alike(weir):
    """The rows of one source wait for the other, which is a minute behind."""

    def source(name, lead_ms):
        columns = f""", ts AS TO_TIMESTAMP_LTZ(n + {lead_ms}, 3), k AS {key_of("n", 1000)},
            WATERMARK FOR ts AS ts - INTERVAL '1' SECOND"""
        return numbers(name, 1_000_000, columns)

    job = f"""{source("ahead", 60_000)} {source("behind", 0)}
        CREATE VIEW merged AS SELECT k, ts FROM ahead UNION ALL SELECT k, ts FROM behind;
        SELECT part, SUM(amount) AS total FROM (
            SELECT 0 AS part, 1 AS amount FROM ahead UNION ALL SELECT 1, 1 FROM behind
            UNION ALL SELECT 2, CHAR_LENGTH(k) FROM (SELECT * FROM merged ORDER BY ts))
        GROUP BY part;"""
    settings = {"memory.limit": "64 mb", "parallelism.default": 1}
    settings["execution.stop-after-records"] = 300_000
    run = weir.run(job, "--format", "json", "--state-dir", "state", settings=settings)
    assert "kept on disk" in run.stderr
    totals = {change["row"]["part"]: change["row"]["total"] for change in run.changes()}
    assert totals[0] + totals[1] == 300_000
    assert totals[1] > 135_000
