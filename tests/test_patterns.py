"""MATCH_RECOGNIZE and ORDER BY time, beyond what the conformance cases can ask of Flink."""

import json
import random
import re
from datetime import datetime, timedelta

import pytest

TABLE = """
CREATE TABLE t (k INT, id INT, v INT, s STRING, ts TIMESTAMP(3),
  WATERMARK FOR ts AS ts - INTERVAL '20' SECOND)
WITH ('connector' = 'filesystem', 'path' = 't.json', 'format' = 'json');
"""
DEAD_LETTERS = """
CREATE TABLE dead (field STRING, reason STRING)
WITH ('connector' = 'print', 'standard-error' = 'true');
SET 'dead-letter.table' = 'dead';
"""


def write_rows(weir, rows):
    """A row's time is its id, in seconds."""
    times = (str(datetime(2024, 1, 1) + timedelta(seconds=row["id"])) for row in rows)
    lines = (json.dumps({**row, "ts": ts}) + "\n" for row, ts in zip(rows, times, strict=True))
    (weir.folder / "t.json").write_text("".join(lines))


def matches(weir, values, clause, preamble=""):
    write_rows(weir, [{"id": at, "v": value} for at, value in enumerate(values)])
    job = f"{TABLE}{preamble}SELECT * FROM t MATCH_RECOGNIZE (ORDER BY ts {clause});"
    return [tuple(row.values()) for row in weir.query(job)]


in_memory_and_evicted = pytest.mark.parametrize(
    "evicts", [False, True], ids=["resident", "evicted"]
)


def resumed_rows(weir, job, stops, evicts=False):
    rows = []
    for at, stop in enumerate([*stops, None]):
        settings = {"parallelism.default": 1 + at % 3, "execution.batch-rows": 7}
        settings |= {"debug.evict-always": "true", "execution.batch-rows": 61} if evicts else {}
        settings |= {"execution.stop-after-records": stop} if stop else {}
        rows += weir.query(job, "--state-dir", "state", settings=settings)
    return rows


def disordered(source, rows):
    return sorted(rows, key=lambda row: row["id"] + source.random() * 19)


@in_memory_and_evicted
@pytest.mark.parametrize(
    ("pattern", "regex", "of_a"),
    [
        ("A+ B", "a+b", "s = 'a'"),
        ("A{2,} B+ C", "a{2,}b+c", "s = 'a'"),
        ("C A*? B{2}", "ca*bb", "s = 'a' AND LAST(s, 1) IS NOT NULL"),
        ("A+ B{,2} C", "a{1,3}b{0,2}c", "s = 'a' AND COUNT(A.id) <= 3"),
    ],
)
def test_matches_are_those_of_a_regular_expression(weir, pattern, regex, of_a, evicts):
    source = random.Random(pattern)
    rows = [
        {"k": source.randrange(7), "id": at, "s": source.choice("aaabbc")} for at in range(1500)
    ]
    write_rows(weir, disordered(source, rows))
    job = f"""{TABLE} SELECT * FROM t MATCH_RECOGNIZE (PARTITION BY k ORDER BY ts
        MEASURES FIRST(id) AS first_id, LISTAGG(s, '') AS letters AFTER MATCH SKIP PAST LAST ROW
        PATTERN ({pattern}) DEFINE A AS {of_a}, B AS s = 'b', C AS s = 'c');"""
    wanted = []
    for key in range(7):
        own = [row for row in rows if row["k"] == key]
        found = re.finditer(regex, "".join(row["s"] for row in own))
        wanted += [(key, own[match.start()]["id"], match[0]) for match in found]
    assert len(wanted) > 20
    assert (
        sorted(tuple(row.values()) for row in resumed_rows(weir, job, [400] * 3, evicts)) == wanted
    )


def test_a_long_run_costs_its_length(weir):
    """One attempt per row, each advanced by every row, would take 200 million steps."""
    clause = """MEASURES COUNT(A.v) AS n AFTER MATCH SKIP PAST LAST ROW PATTERN (A+ B)
        DEFINE A AS v = 1"""
    assert matches(weir, [1] * 20_000 + [0], clause) == [(20_000,)]


@pytest.mark.parametrize(("last", "count"), [(0, 60_000), (2, 0)])
def test_a_long_run_costs_its_length_with_a_match_from_every_row(weir, last, count):
    clause = """MEASURES FIRST(A.id) AS a, LAST(A.id) AS z AFTER MATCH SKIP TO NEXT ROW
        PATTERN (A+ B) DEFINE A AS v = 1, B AS v = 0"""
    assert matches(weir, [1] * 60_000 + [last], clause) == [(at, 59_999) for at in range(count)]


@pytest.mark.parametrize(
    "pattern", ["(A+ B)", "(A{2,}? B+ C)", "(C A* B{2})", "(A+? B C) WITHIN INTERVAL '9' SECOND"]
)
def test_partial_matches_that_are_left_alone_end_as_the_others_do(weir, pattern):
    """A condition that reads earlier rows has every partial match visited for every row."""
    source = random.Random(pattern)
    write_rows(weir, [{"id": at, "v": source.choice([1] * 5 + [2, 3, 4])} for at in range(1200)])

    def job(of_a):
        return f"""{TABLE} SELECT * FROM t MATCH_RECOGNIZE (ORDER BY ts
            MEASURES FIRST(id) AS first_id, COUNT(A.id) AS a, COUNT(B.id) AS b
            AFTER MATCH SKIP TO NEXT ROW PATTERN {pattern}
            DEFINE A AS {of_a}, B AS v IN (2, 3){", C AS v > 2" if "C" in pattern else ""});"""

    wanted = weir.query(job("v < 3 AND COUNT(A.id) > 0"))
    assert len(wanted) > 5
    assert resumed_rows(weir, job("v < 3"), [300] * 3) == wanted


def test_matches_that_wait_add_nothing_to_the_cost_of_a_row(weir):
    """The first attempt holds up all others. Visiting them per row would take 450 million steps."""
    clause = "MEASURES A.id AS a, C.id AS c PATTERN (A B*? C) DEFINE C AS C.v = A.v"
    found = matches(weir, [0] + [1] * 30_000 + [0], clause)
    assert found == [(0, 30_001)] + [(at, at + 1) for at in range(1, 30_000)]


@in_memory_and_evicted
def test_matches_that_wait_keep_their_order_across_restores(weir, evicts):
    source = random.Random(2)
    values = [-1] + [source.randrange(20) for _ in range(400)]
    values += [*range(20), -1]
    write_rows(weir, [{"id": at, "v": value} for at, value in enumerate(values)])
    job = f"""{TABLE} SELECT * FROM t MATCH_RECOGNIZE (ORDER BY ts MEASURES A.id AS a, C.id AS c
        PATTERN (A B*? C) DEFINE C AS C.v = A.v);"""
    wanted = [{"a": at, "c": values.index(values[at], at + 1)} for at in range(401)]
    assert resumed_rows(weir, job, [150] * 2, evicts) == wanted


def test_prev_reads_the_partition_before_the_match(weir):
    write_rows(weir, [{"id": at, "v": value} for at, value in enumerate([5, 4, 3, 6, 7, 2, 9])])
    job = f"""{TABLE} SELECT * FROM t MATCH_RECOGNIZE (ORDER BY ts
        MEASURES PREV(FIRST(D.v)) AS peak, PREV(U.v, 5) AS far, U.v AS up
        AFTER MATCH SKIP PAST LAST ROW PATTERN (D+ U)
        DEFINE D AS D.v < PREV(D.v), U AS U.v > PREV(U.v));""".replace("'20'", "'1'")
    assert [tuple(row.values()) for row in resumed_rows(weir, job, [2, 2, 2])] == [
        (5, None, 6),
        (7, 4, 9),
    ]


def test_classifier_names_a_rows_variable(weir):
    clause = """MEASURES CLASSIFIER() AS tail, LAST(CLASSIFIER(), 1) AS previous,
        FIRST(CLASSIFIER(), 2) AS third PATTERN (A B? C)
        DEFINE A AS v = 1, B AS v = 2, C AS v = 3"""
    assert matches(weir, [1, 2, 3, 1, 3], clause) == [("C", "B", "C"), ("C", "A", None)]


def test_the_shortest_of_the_waiting_matches_wins(weir):
    clause = """MEASURES A.id AS a, C.id AS c PATTERN (A B*? C)
        DEFINE A AS v < 3, C AS C.v = A.v * 10"""
    assert matches(weir, [1, 2, 20, 20, 20, 10], clause) == [(0, 5), (1, 2)]


def test_a_match_that_waited_for_within_has_its_deadline_for_a_time(weir):
    clause = """MEASURES C.id AS c, MATCH_ROWTIME() AS emitted PATTERN (A B*? C)
        WITHIN INTERVAL '1' MINUTE DEFINE A AS v < 3, C AS C.v = A.v * 10"""
    assert matches(weir, [1, 2, 20], clause) == [(2, "2024-01-01 00:01:00")]


def test_a_condition_fails_only_where_it_is_asked(weir):
    clause = "MEASURES A.id AS a, B.id AS b PATTERN (A B) DEFINE A AS v = 1, B AS 10 / v = 5"
    assert matches(weir, [0, 1, 2, 0], clause) == [(1, 2)]
    assert matches(weir, [1, 0, 2], clause, DEAD_LETTERS) == [(0, 2)]
    assert re.search(r"\[B, .*zero", weir.processes[-1].stderr)


def test_a_partition_without_a_partial_match_keeps_no_state(weir):
    write_rows(weir, [{"k": at, "id": at, "v": 1} for at in range(3000)])
    sizes = []
    for within in ("", "WITHIN INTERVAL '5' SECOND"):
        job = f"""{TABLE} SELECT * FROM t MATCH_RECOGNIZE (PARTITION BY k ORDER BY ts
            MEASURES A.id AS a PATTERN (A B) {within} DEFINE A AS v = 1);"""
        folder = weir.folder / f"state-{len(sizes)}"
        settings = {"execution.stop-after-records": 2900, "execution.checkpointing.interval": "1h"}
        weir.run(job, "--state-dir", folder, settings=settings)
        sizes.append(sum(path.stat().st_size for path in folder.rglob("*.delta")))
    assert sizes[1] * 20 < sizes[0]


def test_within_runs_out_by_the_clock(weir):
    (weir.folder / "in").mkdir()
    (weir.folder / "in" / "t.json").write_text('{"v":1}\n{"v":2}\n{"v":20}\n')
    job = """CREATE TABLE t (v INT, pt AS PROCTIME()) WITH ('connector' = 'filesystem',
        'path' = 'in', 'format' = 'json', 'source.monitor-interval' = '1 h');
        SELECT * FROM t MATCH_RECOGNIZE (ORDER BY pt MEASURES C.v AS c PATTERN (A B*? C)
        WITHIN INTERVAL '1' SECOND DEFINE A AS v < 3, C AS C.v = A.v * 10);"""
    process = weir.start(job, "--format", "json")
    process.wait_until(lambda: process.stdout.endswith("\n"), 30)
    assert process.stop().changes() == [{"op": "+I", "row": {"c": 20}}]


@in_memory_and_evicted
def test_order_by_time_keeps_ties_in_order_of_arrival_across_restores(weir, evicts):
    source = random.Random(1)
    rows = [{"id": at // 6, "v": source.choice([1, 2, None])} for at in range(600)]
    rows = [{**row, "k": at} for at, row in enumerate(disordered(source, rows))]
    write_rows(weir, rows)
    job = f"{TABLE} SELECT k FROM t ORDER BY ts, v DESC NULLS FIRST;"
    wanted = sorted(rows, key=lambda row: (row["id"], -(row["v"] or 3)))
    assert resumed_rows(weir, job, [100] * 4, evicts) == [{"k": row["k"]} for row in wanted]


def test_order_by_another_column_is_refused(weir):
    said = weir.explain(f"{TABLE} SELECT k FROM t ORDER BY v;", status=2).stderr
    assert "ascending time attribute" in said
    assert "LIMIT" in said
