"""A quick run of the comparison with DuckDB. `./dev fuzz` makes the long one."""

import random
from collections import Counter

import pytest

from tests.conformance import check
from tools.random_queries import engines, shrink
from tools.random_queries.__main__ import play_round, report
from tools.random_queries.dice import Choices, Dice
from tools.random_queries.queries import Generator
from tools.random_queries.tables import Tables


@pytest.mark.parametrize("number", range(8))
def test_weir_agrees_with_duckdb(number):
    played = play_round(Generator(), 1, number)
    for name, failure in played.failures.items():
        pytest.fail(report(name, failure), pytrace=False)
    assert played.with_rows_count > 0


def test_a_wrong_answer_is_found_and_shrunk(weir, monkeypatch):
    """The fault is planted: weir's changelog loses the rows that hold a NULL."""
    run_weir = engines.run_weir

    def lose_nulls(trial, queries):
        lines = run_weir(trial, queries).splitlines(keepends=True)
        return "".join(line for line in lines if "null" not in line)

    monkeypatch.setattr(engines, "run_weir", lose_nulls)
    source = random.Random(3)
    trial = engines.Trial(Tables.random(source), ({"parallelism.default": 2},), is_one_job=True)
    dice = [Dice(Choices("query"), source) for _ in range(5)]
    queries = [Generator().query(one) for one in dice]
    wanted = engines.expected_rows(trial.tables, queries)
    faults = engines.find_faults(trial, queries, wanted)
    assert [bool(fault) for fault in faults] == [
        any(None in row for row in rows or Counter()) for rows in wanted
    ]

    at = next(at for at, fault in enumerate(faults) if fault)
    shrinker = shrink.Shrinker(Generator(), trial, dice[at].choices(), faults[at])
    assert shrinker.shrink()
    assert len(shrinker.query.sql.flink) < len(queries[at].sql.flink)
    assert len(shrinker.trial.tables.events) <= 2
    assert check.fault(weir, shrinker.case("planted"), [{}]) == ""
