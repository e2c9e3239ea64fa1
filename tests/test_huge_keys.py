"""Joins in which one key has more rows than memory.limit, and one change reaches them all."""

import json
from collections import Counter

import pytest

from tests.test_memory import SOAK, limited, numbers, wait_within

pytestmark = [
    pytest.mark.measures_memory,
    pytest.mark.parametrize(
        ("limit_mb", "count", "row_bytes"),
        [(96, 100_000, 1500), pytest.param(256, 1_000_000, 1000, marks=SOAK)],
    ),
]


def facts_and_dimension(count, row_bytes):
    """All facts have one key. Then the dimension gains a row for it, which is updated once."""
    text = f"LPAD(CAST(n AS STRING), 8, '0') || REPEAT('-', {row_bytes - 8})"
    return f"""
        {numbers("numbers", count + 2)}
        CREATE VIEW keyed AS SELECT n, n / {count + 2} AS k, arrival FROM numbers;
        CREATE VIEW facts AS
        SELECT n, k, arrival, {text} AS text FROM keyed WHERE n < {count};
        CREATE VIEW dimension AS
        SELECT k, COUNT(*) AS version FROM keyed WHERE n >= {count} GROUP BY k;
    """


def run_within(weir, job, limit_mb, stop_after):
    settings = limited(limit_mb) | {"execution.stop-after-records": stop_after}
    process = weir.start(job, "--format", "json", "--state-dir", "state", settings=settings)
    wait_within(process, limit_mb, lambda: process.returncode is not None)
    return process.wait()


def last_rows(weir, job, limit_mb, count):
    """The result after the facts, after the dimension's row, and after its update."""
    runs = [run_within(weir, job, limit_mb, stop_after) for stop_after in (count, 1, 0)]
    changes = [change for run in runs for change in run.changes()]
    ends = [sum(len(run.changes()) for run in runs[: n + 1]) for n in range(len(runs))]
    return [tuple(changes[end - 1]["row"].values()) for end in ends]


def test_padded_rows_are_retracted_and_updated(weir, limit_mb, count, row_bytes):
    job = f"""{facts_and_dimension(count, row_bytes)}
        SELECT SUM(CHAR_LENGTH(text)) AS bytes, COUNT(version) AS matched, SUM(version) AS versions
        FROM facts LEFT JOIN dimension ON facts.k = dimension.k;"""
    assert last_rows(weir, job, limit_mb, count) == [
        (count * row_bytes, 0, None),
        (count * row_bytes, count, count),
        (count * row_bytes, count, 2 * count),
    ]


def test_an_anti_join_takes_its_rows_back_and_gives_them_again(weir, limit_mb, count, row_bytes):
    job = f"""{facts_and_dimension(count, row_bytes)}
        SELECT COUNT(*) AS facts, SUM(CHAR_LENGTH(text)) AS bytes FROM facts
        WHERE NOT EXISTS (SELECT 1 FROM dimension WHERE dimension.k = facts.k AND version = 1);"""
    every = (count, count * row_bytes)
    assert last_rows(weir, job, limit_mb, count) == [every, (0, None), every]


@pytest.mark.parametrize("facts", ["unique_facts", "facts"], ids=["its_key", "another_key"])
def test_the_changes_reach_a_table_with_a_primary_key(weir, limit_mb, count, row_bytes, facts):
    job = f"""{facts_and_dimension(count, row_bytes)}
        CREATE TABLE answer (n BIGINT PRIMARY KEY NOT ENFORCED, text STRING, version BIGINT)
        WITH ('connector' = 'filesystem', 'path' = 'answer', 'format' = 'debezium-json');
        CREATE VIEW unique_facts AS
        SELECT * FROM facts QUALIFY ROW_NUMBER() OVER (PARTITION BY n ORDER BY arrival) = 1;
        INSERT INTO answer SELECT n, text, version FROM {facts} JOIN dimension USING (k);"""
    for stop_after in (count, 1, 0):
        run_within(weir, job, limit_mb, stop_after)
    written = Counter()
    for path in (weir.folder / "answer").iterdir():
        with path.open() as lines:
            for message in map(json.loads, lines):
                written[message["op"], (message["after"] or message["before"])["version"]] += 1
    assert written == {("c", 1): count, ("d", 1): count, ("c", 2): count}
