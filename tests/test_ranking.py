"""Top-N against a model, over random input, and what the recorded cases cannot show."""

import itertools
import json
import random
import time

import pytest

from tests.eviction import eviction, with_and_without_eviction
from tests.random_changes import COLUMNS, random_changes, random_row, source

WORKERS = "parallelism.default"


def ranked(rows, function, first, last):
    """By score DESC and name, where NULL is the least value."""
    for part in {row["part"] for row in rows}:
        keys = [(row["score"], row["name"]) for row in rows if row["part"] == part]
        keys.sort(key=lambda key: (key[0] is None, -(key[0] or 0), key[1] is not None, key[1]))
        distinct = list(dict.fromkeys(keys))
        for place, key in enumerate(keys):
            ranks = {
                "ROW_NUMBER": place,
                "RANK": keys.index(key),
                "DENSE_RANK": distinct.index(key),
            }
            if first <= ranks[function] + 1 <= last:
                yield {"part": part, "score": key[0], "name": key[1], "pos": ranks[function] + 1}


def fold(changes):
    rows = []
    for change in changes:
        if change["op"].startswith("+"):
            rows.append(change["row"])
        else:
            rows.remove(change["row"])
    return sorted(rows, key=repr)


@pytest.mark.parametrize("form", ["json", "debezium-json"])
@pytest.mark.parametrize(
    ("function", "first", "last", "shown"),
    [
        ("ROW_NUMBER", 1, 1, ["part", "score", "name"]),
        ("ROW_NUMBER", 3, 9, ["part", "score", "name", "pos"]),
        ("ROW_NUMBER", 1, 70, ["part", "score", "name"]),
        ("RANK", 5, 60, ["part", "score", "name"]),
        ("RANK", 1, 6, ["part", "score", "name"]),
        ("DENSE_RANK", 2, 4, ["part", "score", "name", "pos"]),
    ],
)
@with_and_without_eviction
def test_top_n_agrees_with_a_model_across_restarts(
    weir, form, function, first, last, shown, evicts
):
    generator = random.Random(last)
    if form == "json":
        records = rows = [random_row(generator, number) for number in range(400)]
    else:
        records, rows = random_changes(generator, 400)
    job = source(weir, records, form)
    job += f"""SELECT {", ".join(shown)} FROM (SELECT *,
        {function}() OVER (PARTITION BY part ORDER BY score DESC, name) AS pos FROM t)
        WHERE pos BETWEEN {first} AND {last};"""
    changes = []
    for workers, stop_after in [(2, 30), (1, 150), (3, 0)]:
        settings = {WORKERS: workers, "execution.stop-after-records": stop_after}
        settings |= {"execution.batch-rows": 7} | eviction(evicts)
        process = weir.run(job, "--format", "json", "--state-dir", "state", settings=settings)
        changes += process.changes()
    expected = [{name: row[name] for name in shown} for row in ranked(rows, function, first, last)]
    assert fold(changes) == sorted(expected, key=repr)


@pytest.mark.parametrize("limit", ["", "LIMIT 1500 OFFSET 7"])
@with_and_without_eviction
def test_batch_mode_prints_rows_in_their_order(weir, limit, evicts):
    numbers = random.Random(1).sample(range(-2000, 2000), 3000)
    job = source(weir, [{"id": number} for number in numbers])
    job += f"SELECT id FROM t ORDER BY MOD(ABS(id), 3) DESC, 1 {limit};"
    settings = {"execution.runtime-mode": "batch", WORKERS: 3} | eviction(evicts)
    changes = weir.run(job, "--format", "json", settings=settings).changes()
    numbers.sort(key=lambda number: (-(abs(number) % 3), number))
    assert [change["row"]["id"] for change in changes] == (numbers[7:1507] if limit else numbers)
    assert {change["op"] for change in changes} == {"+I"}


@pytest.mark.parametrize(
    ("form", "order"),
    [("json", "pt"), ("json", "id"), ("debezium-json", "id")],
)
@with_and_without_eviction
def test_a_partition_is_forgotten_after_the_ttl(weir, form, order, evicts):
    folder = weir.folder / "in"
    folder.mkdir()

    def arrive(number):
        row = {"id": number, "part": 1}
        hidden = folder / f".{number}"
        hidden.write_text(json.dumps(row if form == "json" else {"op": "c", "after": row}))
        hidden.rename(folder / str(number))

    job = f"""SET 'table.exec.state.ttl' = '100 ms';
        CREATE TABLE t (id INT, part INT, pt AS PROCTIME()) WITH ('connector' = 'filesystem',
            'path' = '{folder}', 'format' = '{form}', 'source.monitor-interval' = '20 ms');
        SELECT id FROM t QUALIFY ROW_NUMBER() OVER (PARTITION BY part ORDER BY {order}) = 1;"""
    numbers = itertools.count(1)
    arrive(next(numbers))
    process = weir.start(job, "--format", "json", settings=eviction(evicts))
    process.wait_until(lambda: process.stdout.count("\n") == 1)

    def lets_a_worse_row_through():
        time.sleep(0.2)
        arrive(next(numbers))
        return process.stdout.count("\n") > 1

    process.wait_until(lets_a_worse_row_through, timeout_s=20)
    assert {change["op"] for change in process.stop().changes()} == {"+I"}


@with_and_without_eviction
def test_the_earliest_row_of_each_key_waits_for_the_watermark(weir, evicts):
    generator = random.Random(3)
    rows = [
        {"id": n, "part": n // 8 + generator.randrange(6), "s": n + generator.randrange(20)}
        for n in range(200)
    ]
    columns = """id INT, part INT, s BIGINT, ts AS TO_TIMESTAMP_LTZ(s, 0),
        WATERMARK FOR ts AS ts - INTERVAL '20' SECOND"""
    job = source(weir, rows, columns=columns)
    job += "SELECT id FROM t QUALIFY ROW_NUMBER() OVER (PARTITION BY part ORDER BY ts) = 1;"
    changes = []
    for workers, stop_after in [(2, 70), (3, 70), (1, 0)]:
        settings = {WORKERS: workers, "execution.stop-after-records": stop_after}
        settings |= {"execution.batch-rows": 7} | eviction(evicts)
        process = weir.run(job, "--format", "json", "--state-dir", "state", settings=settings)
        changes += process.changes()
    latest_first = sorted(rows, key=lambda row: (row["s"], row["id"]), reverse=True)
    earliest = {row["part"]: row["id"] for row in latest_first}
    assert sorted(change["row"]["id"] for change in changes) == sorted(earliest.values())


@with_and_without_eviction
def test_ranks_without_a_last_come_at_the_end_in_batch_mode(weir, evicts):
    generator = random.Random(4)
    rows = [random_row(generator, number) | {"part": number // 9} for number in range(120)]
    job = source(weir, rows)
    job += """SELECT part, score, name, pos FROM (SELECT *,
        RANK() OVER (PARTITION BY part ORDER BY score DESC, name) AS pos FROM t) WHERE pos >= 2;"""
    settings = {"execution.runtime-mode": "batch", "execution.batch-rows": 7} | eviction(evicts)
    expected = sorted(ranked(rows, "RANK", 2, len(rows)), key=repr)
    assert sorted(weir.query(job, settings=settings), key=repr) == expected


def test_processing_time_is_the_order_of_arrival_in_a_changelog_too(weir):
    messages, rows = random_changes(random.Random(2), 300)
    job = source(weir, messages, "debezium-json", COLUMNS + ", pt AS PROCTIME()")
    job += """SELECT id, part, score, name FROM t
        QUALIFY ROW_NUMBER() OVER (PARTITION BY part ORDER BY pt DESC) = 1;"""
    newest = {row["part"]: row for row in rows}.values()
    assert sorted(weir.query(job), key=repr) == sorted(newest, key=repr)


@pytest.mark.parametrize(
    ("query", "message"),
    [
        ("SELECT id FROM t WHERE ROW_NUMBER() OVER (ORDER BY id) = 1", "OVER cannot be in WHERE"),
        ("SELECT ROW_NUMBER() OVER (PARTITION BY id) FROM t", "ROW_NUMBER needs ORDER BY"),
        ("SELECT SUM(id) OVER w FROM t", 'unknown window "w"'),
        ("SELECT id FROM t ORDER BY 2 LIMIT 1", "a column number from 1 to 1"),
        ("SELECT DISTINCT id FROM t ORDER BY name LIMIT 1", "only what is selected"),
        ("SELECT id FROM t ORDER BY MAP['a', id] LIMIT 1", "have no order"),
        ("SELECT id FROM t LIMIT -1", "a number of rows"),
    ],
)
def test_refusals(weir, query, message):
    assert message in weir.explain(source(weir, []) + query + ";", status=2).stderr
