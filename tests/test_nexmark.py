"""The Nexmark generator, and what the comparison of answers leaves out. Flink is not run."""

import json
from collections import Counter

import pytest

from bench.nexmark import events, workloads
from bench.orders.workloads import ORDERS
from bench.transports import Files
from tools import answers

EVENT_COUNT = 20_000


def generated(seed, splits=1):
    chunks = events.generate(seed, EVENT_COUNT, splits)
    return [line for blocks in chunks for block in blocks for line in block.splitlines()]


@pytest.fixture(scope="module")
def lines():
    return generated(workloads.SEED)


@pytest.fixture(scope="module")
def bids(lines):
    return [bid for line in lines if (bid := json.loads(line)["bid"])]


def test_the_seed_alone_decides_the_events(lines):
    assert sorted(generated(workloads.SEED, splits=3)) == sorted(lines)
    assert generated(workloads.SEED + 1) != lines


def test_the_proportions(lines, bids):
    assert Counter(json.loads(line)["event_type"] for line in lines) == {0: 400, 1: 1200, 2: 18400}
    assert sum(b"\\" in line for line in lines if b'"event_type":2' in line) > 0.75 * len(bids)
    assert 0.45 < sum(bid["auction"] % 100 == 0 for bid in bids) / len(bids) < 0.55
    assert 0.7 < sum(bid["bidder"] % 100 == 1 for bid in bids) / len(bids) < 0.8


def test_only_rows_that_tie_lose_columns(bids):
    counts = Counter((bid["auction"], bid["price"]) for bid in bids)
    tied, alone = (
        next(bid for bid in bids if (counts[bid["auction"], bid["price"]] > 1) == is_tied)
        for is_tied in (True, False)
    )
    assert workloads.hide_ties(("auction", "price"), [tied | {"place": 1}, alone], EVENT_COUNT) == [
        {"auction": tied["auction"], "price": tied["price"], "place": 1},
        alone,
    ]


def test_changes_fold_in_any_order_and_must_retract_what_is_there():
    changes = [b'{"before":{"n":1},"after":null}', b'{"before":null,"after":{"n":1}}']
    assert answers.fold_debezium([*changes, changes[1]]) == [{"n": 1}]
    with pytest.raises(ValueError, match="not there"):
        answers.fold_debezium(changes[:1])


def test_every_query_has_a_plan(weir):
    files = Files(weir.folder)
    for workload in workloads.NEXMARK + ORDERS:
        assert "sink" in weir.explain(files.job(workload, 50, is_timed=False).sql()).stdout
