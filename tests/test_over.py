"""OVER on seeded random rows equals a simple model's, however the work is divided."""

import json
import re
import urllib.request
from collections import Counter

import pytest

from tests import aggregate_model, over_model
from tests.eviction import eviction, with_and_without_eviction
from tests.over_model import UNBOUNDED, Frame
from tests.test_aggregates import (
    DELAY_MS,
    changelog_table,
    changes_with_pause,
    divided,
    final_rows,
    interval,
    random_rows,
    table,
    text_of,
)

AGGREGATES = [*aggregate_model.CALLS, *aggregate_model.SORTED_CALLS, *aggregate_model.ORDERED_CALLS]
STANDINGS = list(over_model.STANDING_CALLS)


def edge(distance, outwards, inwards, is_time):
    if distance in (0, UNBOUNDED):
        return f"UNBOUNDED {outwards}" if distance else "CURRENT ROW"
    length = interval(abs(distance)) if is_time else abs(distance)
    return f"{length} {outwards if distance > 0 else inwards}"


def over_query(source, order, frame, calls):
    is_time = frame.units == "RANGE" and order in ("ts", "pt")
    start = edge(frame.preceding, "PRECEDING", "FOLLOWING", is_time)
    end = edge(frame.following, "FOLLOWING", "PRECEDING", is_time)
    extent = "" if frame == Frame("RANGE") else f"{frame.units} BETWEEN {start} AND {end}"
    return f"""SELECT k, v, s, {", ".join(f"{call} OVER w" for call in calls)} FROM {source}
        WINDOW w AS (PARTITION BY k ORDER BY {order} {extent});"""


def expected_rows(rows, place_of, frame, calls):
    expected = Counter()
    for members in aggregate_model.group_by(sorted(rows, key=place_of), "k").values():
        places = list(map(place_of, members))
        for index, row in enumerate(members):
            results = over_model.results(calls, frame, members, places, index)
            expected[row["k"], row["v"], row["s"], *results] += 1
    return expected


@divided
@pytest.mark.parametrize(
    ("frame", "calls"),
    [
        (Frame("ROWS", 6), AGGREGATES),
        (Frame("ROWS"), [*AGGREGATES, *aggregate_model.FIRST_SEEN_CALLS]),
        (Frame("RANGE"), [*aggregate_model.CALLS, *STANDINGS]),
    ],
    ids=["some_rows", "all_rows", "default"],
)
def test_event_time(weir, frame, calls, runs):
    rows = random_rows(f"{frame} {runs}", key_count=12)
    job = table(weir, rows) + over_query("input_rows", "ts", frame, calls)
    kept = over_model.not_late(rows, frame, DELAY_MS)
    assert final_rows(weir, job, runs) == expected_rows(kept, lambda row: row["t"], frame, calls)


@divided
def test_long_reaches_survive_restores(weir, runs):
    rows = [{"k": str(i % 2), "v": i * 37 % 101, "s": "x" * (i % 50), "t": i} for i in range(1200)]
    definition = table(weir, rows, "k STRING, v INT, s STRING, pt AS PROCTIME()")
    query = """SELECT k, LAG(s, 90) OVER every, LAG(v, 40) OVER every, MIN(v) OVER latest,
            MAX(s) OVER latest
        FROM input_rows
        WINDOW every AS (PARTITION BY k ORDER BY pt),
            latest AS (PARTITION BY k ORDER BY pt ROWS BETWEEN 17 PRECEDING AND CURRENT ROW);"""
    expected = Counter()
    for members in aggregate_model.group_by(rows, "k").values():
        for i in range(len(members)):
            latest = members[max(i - 17, 0) : i + 1]
            lags = [members[i - n][name] if i >= n else None for name, n in (("s", 90), ("v", 40))]
            extremes = min(row["v"] for row in latest), max(row["s"] for row in latest)
            expected[members[0]["k"], *lags, *extremes] += 1
    assert final_rows(weir, definition + query, runs) == expected


@divided
def test_a_range_of_event_time(weir, runs):
    rows = over_model.not_late(random_rows(1, 900), Frame("RANGE"), DELAY_MS)
    frame = Frame("RANGE", 4000)
    job = table(weir, rows) + over_query("input_rows", "ts", frame, AGGREGATES)
    assert final_rows(weir, job, runs) == expected_rows(rows, lambda r: r["t"], frame, AGGREGATES)


@divided
@pytest.mark.parametrize(
    ("frame", "calls"),
    [(Frame("ROWS", 3), AGGREGATES), (Frame("RANGE"), ["SUM(v)", *STANDINGS])],
    ids=["some_rows", "default"],
)
def test_processing_time(weir, frame, calls, runs):
    rows = [{**row, "arrival": i} for i, row in enumerate(random_rows(2, key_count=12))]
    definition = table(weir, rows, "k STRING, v INT, s STRING, pt AS PROCTIME()")
    given = final_rows(weir, definition + over_query("input_rows", "pt", frame, calls), runs)
    assert given == expected_rows(rows, lambda row: row["arrival"], frame, calls)


@divided
@pytest.mark.parametrize(
    ("frame", "calls"),
    [
        (Frame("ROWS", -1, 3), AGGREGATES),
        (Frame("RANGE", 5, -2), list(aggregate_model.CALLS)),
        (Frame("RANGE"), ["SUM(v)", *over_model.LOOKING_AHEAD_CALLS]),
    ],
    ids=["rows_ahead", "range_behind", "default"],
)
def test_ordered_by_a_value(weir, frame, calls, runs):
    rows = [{**row, "n": row["t"] % 37} for row in random_rows(3, key_count=12)]
    definition = table(weir, rows, "k STRING, v INT, s STRING, n INT")
    given = final_rows(weir, definition + over_query("input_rows", "n DESC", frame, calls), runs)
    assert given == expected_rows(rows, lambda row: -row["n"], frame, calls)


@divided
def test_updating_input(weir, runs):
    definition, rows = changelog_table(weir, 4)
    frame = Frame("ROWS", 2, 1)
    calls = ["SUM(v)", "MAX(s)", "LISTAGG(s, '; ')", "LAG(s)"]
    given = final_rows(weir, definition + over_query("changes", "v", frame, calls), runs)
    assert given == expected_rows(rows, lambda row: row["v"], frame, calls)


@with_and_without_eviction
@pytest.mark.parametrize("stops", [[0], [2, 2, 2, 0]], ids=["one_run", "resumed"])
def test_a_very_late_row_begins_a_partition_that_lasts_while_it_waits(weir, stops, evicts):
    """The watermark frees the key's old rows in the very batch that has its first late one."""
    arrivals = [("a", 1, 10), ("b", 0, 14), ("b", 0, 100), ("a", 2, 11), ("a", 4, 12), ("b", 0, 99)]
    arrivals += [("b", 0, 200)]
    rows = [{"k": key, "v": v, "t": seconds * 1000} for key, v, seconds in arrivals]
    job = f"""{table(weir, rows)} SELECT v, total FROM (
        SELECT k, v, SUM(v) OVER (PARTITION BY k ORDER BY ts RANGE {interval(5000)} PRECEDING) total
        FROM input_rows) WHERE v > 0;"""
    settings = eviction(evicts) | {"execution.batch-rows": 2}
    runs = [settings | {"execution.stop-after-records": count} for count in stops]
    assert final_rows(weir, job, runs) == Counter([(1, 1), (2, 2), (4, 6)])


def test_partitions_expire(weir):
    rows = [{"k": "a", "v": v, "t": 0} for v in (1, 2, 4)]
    job = f"""SET 'table.exec.state.ttl' = '300 ms';
        {table(weir, rows, "k STRING, v INT, pt AS PROCTIME()")}
        SELECT SUM(v) OVER w, MIN(v) OVER w FROM input_rows
        WINDOW w AS (PARTITION BY k ORDER BY pt ROWS 5 PRECEDING);"""
    assert changes_with_pause(weir, job, 2, 0.4) == [("+I", 4, 4)]


def test_a_partition_does_not_expire_while_its_row_waits(weir):
    arrivals = [("a", 1, 1000), ("b", 2, 2000), ("a", 4, 9000), ("b", 8, 10_000)]
    rows = [{"k": key, "v": v, "t": time} for key, v, time in arrivals]
    job = f"""SET 'table.exec.state.ttl' = '300 ms'; {table(weir, rows)}
        SELECT k, SUM(v) OVER (PARTITION BY k ORDER BY ts) FROM input_rows;"""
    assert sorted(changes_with_pause(weir, job, 3, 0.4)) == [("+I", "a", 5), ("+I", "b", 8)]


@pytest.mark.parametrize(
    ("frame", "entry_count"),
    [
        # The last row, which waits for the watermark, and its key's record.
        (Frame("RANGE", 5000), 2),
        # That row, and for each of 4 keys a record, which holds its 3 rows.
        (Frame("ROWS", 2), 1 + 4),
    ],
    ids=["range", "rows"],
)
def test_state_that_no_frame_reaches_is_freed(weir, frame, entry_count):
    folder = weir.folder / "rows"
    folder.mkdir()
    rows = [{"k": str(v % 4), "v": v, "ts": text_of(v * 100)} for v in range(400)]
    rows.append({"k": "last", "v": 0, "ts": text_of(100_000)})
    (folder / "rows.json").write_text("".join(json.dumps(row) + "\n" for row in rows))
    job = f"""
        CREATE TABLE watched (k STRING, v INT, s STRING, ts TIMESTAMP(3),
            WATERMARK FOR ts AS ts - {interval(1000)})
        WITH ('connector' = 'filesystem', 'path' = '{folder}', 'format' = 'json',
            'source.monitor-interval' = '1 h');
        {over_query("watched", "ts", frame, ["MIN(v)"])}"""
    run = weir.start(job, "--format", "json", "--state-dir", "state", "--listen", "127.0.0.1:0")
    run.wait_until(lambda: "/metrics\n" in run.stderr and len(run.changes()) == 400)
    address = re.search(r"http://127\.0\.0\.1:\d+/metrics", run.stderr).group()
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    sample = re.compile(rf'weir_state_entries.*operator="over".* {entry_count}\n')
    run.wait_until(lambda: sample.search(opener.open(address).read().decode()), timeout_s=10)
    run.stop()


def test_rows_that_waited_on_several_workers_are_released_by_one(weir, tmp_path):
    """A case in random_queries.case has the query, but cannot carry these worker counts."""
    (tmp_path / "in.csv").write_text("".join(f"{k},2024-01-01 00:00:00\n" for k in range(41)))
    sql = """
    CREATE TABLE t (k INT, ts TIMESTAMP(3), WATERMARK FOR ts AS ts - INTERVAL '1' SECOND)
    WITH ('connector' = 'filesystem', 'path' = 'in.csv', 'format' = 'csv');
    SELECT k, COUNT(*) OVER (PARTITION BY k ORDER BY ts) AS n FROM t;
    """
    command = (sql, "--format", "json", "--state-dir", "kept")
    weir.run(*command, settings={"parallelism.default": 4, "execution.stop-after-records": 40})
    resumed = weir.start(*command, settings={"parallelism.default": 1}).wait(timeout_s=20)
    rows = sorted((change["row"]["k"], change["row"]["n"]) for change in resumed.changes())
    assert rows == [(k, 1) for k in range(41)]
