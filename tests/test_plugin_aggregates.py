"""Wherever an aggregate may stand, a plug-in's gives what a built-in one gives."""

import json
import random
from collections import Counter

import pytest

from tests.eviction import eviction, with_and_without_eviction
from tests.plugin_jobs import (
    DEAD_LETTERS,
    read_rows,
    run_in_pieces,
    table,
    timestamp,
    write_rows,
)

EVENTS = table(
    "events",
    "k INT, a BIGINT, b BIGINT, ts TIMESTAMP(3), WATERMARK FOR ts AS ts - INTERVAL '1' SECOND",
)
SECOND = "INTERVAL '1' SECOND"
BY_WINDOW = "GROUP BY k, window_start, window_end"
LATEST = """(SELECT * FROM (SELECT *, ROW_NUMBER() OVER (PARTITION BY a ORDER BY ts DESC) AS place
    FROM events) WHERE place = 1)"""
# Each has {call}, with a key and a label that tell its rows apart.
APPENDING = {
    "tumble": f"SELECT k, window_end, {{call}} FROM TUMBLE(TABLE events, DESCRIPTOR(ts), {SECOND}) "
    + BY_WINDOW,
    "hop": f"SELECT k, window_end, {{call}} FROM HOP(TABLE events, DESCRIPTOR(ts), {SECOND}, "
    f"INTERVAL '3' SECOND) {BY_WINDOW}",
    "cumulate": f"SELECT k, window_end, {{call}} FROM CUMULATE(TABLE events, DESCRIPTOR(ts), "
    f"{SECOND}, INTERVAL '4' SECOND) {BY_WINDOW}",
    "session": "SELECT k, window_end, {call} FROM SESSION(TABLE events PARTITION BY k, "
    f"DESCRIPTOR(ts), INTERVAL '0.2' SECOND) {BY_WINDOW}",
    "over": "SELECT k, ts, {call} OVER (PARTITION BY k, a ORDER BY ts) FROM events",
    "over rows": "SELECT k, ts, {call} OVER (PARTITION BY k ORDER BY ts ROWS 3 PRECEDING) "
    "FROM events",
    "over range": f"SELECT k, ts, {{call}} OVER (PARTITION BY k ORDER BY ts RANGE {SECOND} "
    "PRECEDING) FROM events",
}
UPDATING = {
    "group": "SELECT k, 0, {call} FROM events GROUP BY k",
    "rollup": "SELECT k, b, {call} FROM events GROUP BY ROLLUP(k, b)",
    "all": "SELECT 0, 1, {call} FROM events",
    "retractions": f"SELECT k, 0, {{call}} FROM {LATEST} GROUP BY k",
    "over values": "SELECT k, ts, {call} OVER (PARTITION BY k ORDER BY a, ts ROWS 2 PRECEDING) "
    "FROM events",
    "pattern": """SELECT * FROM events MATCH_RECOGNIZE (PARTITION BY k ORDER BY ts
        MEASURES LAST(ts) AS ended, {call} AS found AFTER MATCH SKIP PAST LAST ROW
        PATTERN (low+ high) DEFINE low AS low.a < 20, high AS high.a >= 20)""",
}
BUILT_IN = "ARRAY_AGG(a * b IGNORE NULLS)"


@pytest.fixture
def events(weir):
    rng = random.Random(3)
    rows = [
        {
            "k": rng.randrange(6),
            "a": rng.randrange(30),
            "b": rng.choice([None, 1, 1, 31]),
            "ts": timestamp(ms),
        }
        for ms in sorted(range(0, 12_000, 20), key=lambda ms: ms + rng.randrange(900))
    ]
    write_rows(weir.folder / "events", rows)


def as_bags(rows):
    """The last column is an array in any order."""
    lists = [list(row.values()) for row in rows]
    return Counter(json.dumps([*row[:-1], sorted(row[-1] or [])]) for row in lists)


@pytest.mark.parametrize("function", ["products", "products_unmerged"])
@pytest.mark.parametrize("shape", [*APPENDING, *UPDATING])
def test_it_agrees_with_a_built_in_one(weir, declare, events, function, shape):
    query = (APPENDING | UPDATING)[shape]
    head = declare("aggregates", function) + EVENTS
    forms = [(f"{function}(a, b)", BUILT_IN)]
    if shape != "pattern":
        distinct = BUILT_IN.replace("(", "(DISTINCT ")
        # Only 0 is the product of two different pairs.
        forms += [(f"{function}(DISTINCT a + 1, b)", distinct.replace("a *", "(a + 1) *"))]
    if "over" not in shape and shape != "pattern":
        forms += [tuple(f"{call} FILTER (WHERE a > 9)" for call in forms[0])]
    for own, built_in in forms:
        expected = as_bags(weir.query(head + query.format(call=built_in)))
        assert len(expected) > 0
        for settings in ({}, {"execution.batch-rows": 5, "parallelism.default": 3}):
            assert as_bags(weir.query(head + query.format(call=own), settings=settings)) == expected


@with_and_without_eviction
@pytest.mark.parametrize("function", ["products", "products_unmerged"])
@pytest.mark.parametrize("shape", ["hop", "session", "over range"])
def test_its_state_outlasts_restarts(weir, declare, events, function, shape, evicts):
    head = declare("aggregates", function) + EVENTS
    expected = as_bags(weir.query(head + APPENDING[shape].format(call=BUILT_IN)))
    job = head + table("results", "k INT, label TIMESTAMP(3), bag ARRAY<BIGINT>")
    job += "INSERT INTO results " + APPENDING[shape].format(call=f"{function}(a, b)")
    run_in_pieces(weir, job, random.Random(4), 150, eviction(evicts))
    assert as_bags(read_rows(weir.folder / "results")) == expected


@pytest.mark.single_threaded
@pytest.mark.parametrize(
    ("shape", "cause"),
    [("retractions", "its input has updates"), ("over rows", "rows leave its frame")],
)
def test_retractions_need_retract(weir, declare, events, shape, cause):
    head = declare("aggregates", "products_add_only") + EVENTS
    call = "products_add_only(a, b)"
    refused = weir.run(head + (APPENDING | UPDATING)[shape].format(call=call), status=2)
    assert f"PRODUCTS_ADD_ONLY has no retract(), but {cause}" in refused.stderr
    assert len(weir.query(head + APPENDING["over"].format(call=call))) == 600


JOINED = "events e LEFT JOIN (SELECT ts AS at_time, b AS c FROM events WHERE a > 9) ON ts = at_time"


@pytest.mark.parametrize(
    "query",
    [
        UPDATING["retractions"],
        f"SELECT k, {{call}} FROM {JOINED} WHERE c IS NULL GROUP BY k",
        f"SELECT k, c, {{call}} FROM {JOINED} GROUP BY ROLLUP(k, c)",
        f"SELECT ts, {{call}} OVER (PARTITION BY k, c ORDER BY ts) FROM {JOINED}",
        "SELECT k, {call} FROM events WHERE a NOT IN (SELECT k FROM events) GROUP BY k",
        "SELECT k, {call} FROM events WHERE a > (SELECT AVG(a) FROM events) GROUP BY k",
        f"SELECT n, (SELECT {{call}} FROM {JOINED} WHERE k = n) FROM (VALUES 1, 2) AS t (n)",
    ],
)
def test_batch_mode_needs_no_retract(weir, declare, events, query):
    head = declare("aggregates", "products_add_only") + EVENTS
    head += "SET 'execution.runtime-mode' = 'batch';"
    expected = as_bags(weir.query(head + query.format(call=BUILT_IN)))
    assert len(expected) > 0
    assert as_bags(weir.query(head + query.format(call="products_add_only(a, b)"))) == expected


def test_a_failed_row_rejects_the_results_that_it_is_in(weir, declare):
    rows = [{"k": 0, "a": a, "b": 1, "ts": timestamp(n)} for n, a in enumerate([1, -1, 2, 3])]
    write_rows(weir.folder / "events", [*rows, {"k": 1, "a": 4, "b": 1, "ts": timestamp(9)}])
    head = declare("aggregates", "products") + EVENTS
    grouped = APPENDING["tumble"].format(call="products(a, b) AS bag")
    assert "PRODUCTS: a product is negative" in weir.run(head + grouped, status=1).stderr
    assert [row["bag"] for row in weir.query(head + DEAD_LETTERS + grouped)] == [[4]]
    sliding = "SELECT products(a, b) OVER (ORDER BY ts ROWS 1 PRECEDING) AS bag FROM events"
    found = weir.query(head + DEAD_LETTERS + sliding)
    assert [row["bag"] for row in found] == [[1], [2, 3], [3, 4]]
    reasons = [letter["reason"] for letter in read_rows(weir.folder / "dead")]
    assert reasons == ["PRODUCTS: a product is negative"] * 3


def test_a_struct_may_hold_decimals(weir, declare):
    job = declare("aggregates", "last_but_one")
    job += """SELECT COUNT(n) AS c, last_but_one(n) AS a, MAX(n) AS m, last_but_one(n * 10) AS b
        FROM (VALUES (1, 1), (1, 2), (1, 3), (22, 4), (22, 5)) AS t (k, n) GROUP BY k"""
    assert sorted((row["a"], row["b"]) for row in weir.query(job)) == [(2, 20), (4, 40)]


def test_a_name_that_is_given_to_another_function_means_that_from_then_on(weir, declare):
    first = declare("aggregates", "products")
    second = first.replace("CREATE", "ALTER").replace("'products'", "'products_add_only'")
    insert = "INSERT INTO nowhere SELECT products(a, b) FROM latest;"
    job = f"""{EVENTS} {first} CREATE VIEW latest AS {LATEST};
        CREATE TABLE nowhere (bag ARRAY<BIGINT>) WITH ('connector' = 'blackhole');
        {insert} {second} {insert}"""
    assert "PRODUCTS has no retract()" in weir.explain(job, status=2).stderr
