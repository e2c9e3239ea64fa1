"""The benchmark's inputs and verdicts. Nothing is timed, and Flink is not run."""

import json
from xml.etree import ElementTree

import pytest

from bench import chart, comparison, targets, variations
from bench.engines import FLINK_HEAP, FLINK_ROCKSDB, WEIR, Cost
from bench.orders.workloads import EVENTS, ORDERS
from bench.processes import cpu_s_in
from bench.workloads import MAIN_JOB

RECORDS = 2000


def logs(edit):
    return list(variations.edited(MAIN_JOB, edit).dataset.lines(RECORDS))


def result(workload, weir_s, flink_s):
    costs = {WEIR: Cost(weir_s, 1, 1), FLINK_ROCKSDB: Cost(flink_s, 1, 1)}
    return comparison.Result(workload, "files", RECORDS, costs)


def test_orders_have_the_columns_of_their_table_and_never_tie(weir):
    orders = [json.loads(line) for line in EVENTS.lines(RECORDS)]
    schema = EVENTS.schema.read_text().replace("WITH ()", "WITH ('connector' = 'datagen')")
    columns = [row["name"] for row in weir.query(schema + "DESCRIBE orders;")]
    assert all(list(order) == columns for order in orders)
    times = [order["ts"] for order in orders]
    assert len(set(times)) == RECORDS
    assert times != sorted(times)


def test_shuffling_changes_only_the_order_of_keys():
    shuffled = [json.loads(line) for line in logs(variations.shuffled_keys)]
    assert shuffled == [json.loads(line) for line in logs(variations.tidy)]
    assert len({tuple(log) for log in shuffled}) > 0.99 * RECORDS


@pytest.mark.parametrize(
    ("edit", "is_affected", "share"),
    [
        (variations.UNTIDY["escapes"], lambda line: b'\\u00e9\\"\\\\' in line, 1),
        (variations.UNTIDY["non-ASCII text"], lambda line: not line.isascii(), 1),
        (variations.late_rows, lambda line: json.loads(line)["ts"] < "2025", 0.01),
        (variations.hot_key, lambda line: json.loads(line)["domain"] == "hot.example.com", 0.5),
    ],
)
def test_each_variation_affects_its_share_of_the_records(edit, is_affected, share):
    lines = logs(edit)
    assert len([json.loads(line) for line in lines]) == RECORDS
    assert sum(map(is_affected, lines)) == share * RECORDS


def test_one_slow_query_misses_the_target_though_the_mean_meets_it():
    results = [result(ORDERS[0], 1, 128), result(ORDERS[1], 2, 9)]
    mean, least = targets.against_flink("Orders", results)
    assert (mean.value, mean.is_met()) == (pytest.approx(24), True)
    assert (least.value, least.is_met()) == (4.5, False)
    assert least.name.endswith("w2")


def test_a_ratio_to_a_job_that_was_cut_short_is_marked():
    results = [result(ORDERS[0], 1, 40), result(ORDERS[1], 1, 10)]
    results[1].costs[FLINK_ROCKSDB] = Cost(10, 1, 1, share_read=0.5)
    assert [r.ratio_text(FLINK_ROCKSDB) for r in results] == ["40.0×", "10.0×†"]
    assert all("†" in figure.name for figure in targets.against_flink("Orders", results))
    assert "10.0×†" in chart.draw(results)


def test_a_job_that_was_cut_short_is_charged_its_rate_for_the_whole_input():
    fixed = Cost(2, 1, 1)
    assert Cost(12, 6, 7).beyond(fixed) == Cost(10, 5, 7)
    assert Cost(12, 6, 7, share_read=0.25).beyond(fixed) == Cost(40, 20, 7, share_read=0.25)


def test_every_query_that_grows_too_fast_is_named():
    results = [result(ORDERS[i], weir_s, 1) for i, weir_s in enumerate((13, 9, 20))]
    for each in results:
        each.cost_of_a_tenth = Cost(1, 1, 1)
    _, *singles = targets.growth(results)
    assert [(figure.name[-2:], figure.value) for figure in singles] == [("w3", 20), ("w1", 13)]


def test_an_answer_that_differs_or_is_empty_is_a_problem():
    judged = comparison.Result(ORDERS[0], "files", RECORDS)
    for engine, rows in ((FLINK_ROCKSDB, [{"n": 1}]), (WEIR, [{"n": 1}, {"n": 1}])):
        comparison.note_outcome(judged, engine, comparison.Outcome(rows, None), [{"n": 1}])
    comparison.note_outcome(judged, FLINK_HEAP, comparison.Outcome([], None), [])
    assert judged.agreeing == [FLINK_ROCKSDB]
    assert [problem.split()[0] for problem in judged.problems] == [WEIR, FLINK_HEAP + ":"]


def test_the_bars_are_as_long_as_the_ratios():
    svg = ElementTree.fromstring(chart.draw([result(ORDERS[0], 1, 40), result(ORDERS[1], 1, 10)]))
    long, short = (float(bar.get("width")) for bar in svg if bar.get("fill") == chart.BAR_COLOUR)
    assert long == pytest.approx(4 * short)


def test_a_thread_name_may_hold_spaces_and_brackets():
    assert cpu_s_in("7 (Source: a) (1/2) S 1 7 7 0 -1 0 9 0 0 0 250 50 0 0 20") == 3
