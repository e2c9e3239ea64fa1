"""Operators of plug-ins: their state, timers, order and arguments."""

import json
import random
import time
from collections import defaultdict
from dataclasses import dataclass, field

import pytest

from tests.eviction import eviction, with_and_without_eviction
from tests.plugin_jobs import (
    DEAD_LETTERS,
    millis,
    read_rows,
    run_in_pieces,
    table,
    timestamp,
    write_rows,
)
from tests.test_memory import key_of, limited, numbers, wait_within
from tools.endpoints import Folder

WATERMARK = "ts TIMESTAMP(3), WATERMARK FOR ts AS ts - INTERVAL '1' SECOND"
ORDER_COLUMNS = f"id INT, k INT, op INT, n INT, word STRING, {WATERMARK}"
ORDERS = table("orders", ORDER_COLUMNS)
WATCHED_ORDERS = table("orders", ORDER_COLUMNS, ", 'source.monitor-interval' = '10 ms'")
ADD, ZERO, SET_VALUE, PUT, REMOVE, REMOVE_BELOW, APPEND, DROP, CLEAR, SET_TIMER, CANCEL = range(11)


@dataclass
class Machine:
    """One key of the machine in tests/plugins/operators.c."""

    total: int = 0
    value: str = "-"
    entries: dict = field(default_factory=dict)
    items: list = field(default_factory=list)
    timers: dict = field(default_factory=dict)
    shown: list = field(default_factory=list)

    def show(self, event, ms):
        entries = "".join(f" {key}={value}" for key, value in sorted(self.entries.items()))
        items = "".join(f" ;{item}" for item in [*self.items, "-"])
        self.shown.append((ms, f"{event} {self.total} {self.value}{entries}{items}"))

    def fire_before(self, end_ms):
        while self.timers and min(self.timers.values()) < end_ms:
            number = min(self.timers, key=self.timers.get)
            ms = self.timers.pop(number)
            self.total += 100
            if number == 0:
                self.timers[1] = ms + 51
            elif number == 1:
                self.timers.pop(2, None)
            self.show(f"timer{number}", ms)

    def obey(self, ms, op, n, word):
        self.fire_before(ms)
        key = "abcdefghij"[:n]
        if op in (ADD, ZERO):
            self.total = self.total + n if op == ADD else 0
        elif op == SET_VALUE or (op, n % 3) == (CLEAR, 0):
            self.value = word if op == SET_VALUE else "-"
        elif op == PUT:
            self.entries[key] = word
        elif op == REMOVE:
            self.entries.pop(key, None)
        elif op == REMOVE_BELOW:
            self.entries = {k: value for k, value in self.entries.items() if len(value) >= n}
        elif op == APPEND:
            self.items.append(word)
        elif op == DROP:
            del self.items[:n]
        elif op == CLEAR:
            (self.entries if n % 3 == 1 else self.items).clear()
        elif op == SET_TIMER:
            self.timers[n % 3] = ms + len(word) * 100 + n % 3
        else:
            self.timers.pop(n % 3, None)
        self.show("row", ms)


def random_orders(rng, count, key_count, ops):
    """Some have equal times. They are listed in order of time and id."""
    return [
        {
            "id": number,
            "k": rng.choice([None, 0, *[rng.randrange(key_count)] * 8]),
            "op": rng.choice(ops),
            "n": rng.randrange(7),
            "word": "x" * rng.randrange(9),
            "ms": number // 3 * 10,
        }
        for number in range(count)
    ]


def expected_of(orders):
    machines = defaultdict(Machine)
    for order in orders:
        machines[order["k"]].obey(order["ms"], order["op"], order["n"], order["word"])
    for machine in machines.values():
        machine.fire_before(float("inf"))
    return sorted((str(k), *shown) for k in machines for shown in machines[k].shown)


def shown_in(rows):
    return sorted((str(row["k"]), millis(row["rowtime"]), row["shown"]) for row in rows)


def write_orders(weir, orders, file_count=1):
    rows = [order | {"ts": timestamp(order["ms"])} for order in orders]
    write_rows(weir.folder / "orders", rows, file_count)


RESULTS = table("results", "k INT, shown STRING, rowtime TIMESTAMP(3)")
IN_ORDER = "machine(TABLE orders PARTITION BY k ORDER BY (ts, id), DESCRIPTOR(ts))"
ALL_OPS = [*range(11), PUT, APPEND, APPEND, SET_TIMER, SET_TIMER]


@with_and_without_eviction
@pytest.mark.parametrize("key_count", [3, 400])
@pytest.mark.parametrize("seed", range(2))
def test_state_and_timers_follow_the_model_through_restarts(weir, declare, seed, key_count, evicts):
    rng = random.Random(seed)
    orders = random_orders(rng, 3000, key_count, ALL_OPS)
    write_orders(weir, sorted(orders, key=lambda o: o["ms"] + rng.randrange(900)), 1 + seed)
    job = declare("operators", "machine") + ORDERS + RESULTS
    run_in_pieces(
        weir, f"{job} INSERT INTO results SELECT * FROM {IN_ORDER}", rng, 600, eviction(evicts)
    )
    assert shown_in(read_rows(weir.folder / "results")) == expected_of(orders)


@pytest.mark.parametrize("mode", ["streaming", "batch"])
def test_many_keys_in_full_batches(weir, declare, mode):
    orders = random_orders(random.Random(5), 60_000, 20_000, ALL_OPS)
    write_orders(weir, orders, file_count=3)
    job = f"{declare('operators', 'machine')}{ORDERS} SELECT * FROM {IN_ORDER}"
    run = weir.run(job, "--format", "json", settings={"execution.runtime-mode": mode})
    assert shown_in(change["row"] for change in run.changes()) == expected_of(orders)


@with_and_without_eviction
def test_without_time_order_rows_come_as_they_arrive_even_late(weir, declare, evicts):
    rng = random.Random(7)
    orders = random_orders(rng, 2000, 30, range(SET_TIMER))
    rng.shuffle(orders)
    write_orders(weir, orders)
    job = declare("operators", "timeless_machine") + ORDERS + RESULTS
    job += """INSERT INTO results SELECT * FROM timeless_machine(
        input => TABLE orders PARTITION BY k, on_time => DESCRIPTOR(ts))"""
    run_in_pieces(weir, job, rng, 600, eviction(evicts))
    assert shown_in(read_rows(weir.folder / "results")) == expected_of(orders)


@with_and_without_eviction
def test_a_struct_that_holds_a_pointer_lasts_through_restarts(weir, declare, evicts):
    rng = random.Random(10)
    rows = [{"k": rng.randrange(300), "word": f"{n}" * rng.randrange(30)} for n in range(3000)]
    write_rows(weir.folder / "words", rows)
    job = declare("values", "raw_previous") + table("words", "k INT, word STRING")
    job += table("results", "k INT, printed STRING")
    job += "INSERT INTO results SELECT * FROM raw_previous(TABLE words PARTITION BY k);"
    run_in_pieces(weir, job, rng, 600, eviction(evicts))
    previous, expected = {}, []
    for row in rows:
        expected.append((row["k"], previous.get(row["k"], "")))
        previous[row["k"]] = f"[{row['k']} {row['word']}]"
    results = read_rows(weir.folder / "results")
    assert sorted((row["k"], row["printed"]) for row in results) == sorted(expected)


def order(ms, op=ADD, n=1, k=0, word=""):
    return {"id": 0, "k": k, "op": op, "n": n, "word": word, "ms": ms, "ts": timestamp(ms)}


def test_in_time_order_a_late_row_is_counted_and_left_out(weir, declare):
    write_orders(weir, [order(5000), order(1000), order(4500)])
    job = f"{declare('operators', 'machine')}{ORDERS} SELECT * FROM {IN_ORDER}"
    assert shown_in(weir.query(job)) == expected_of([order(4500), order(5000)])
    assert "1 late" in weir.processes[-1].stderr


@pytest.mark.parametrize("batch_rows", [3, 1024])
def test_rowtime_is_an_event_time_and_no_result_is_late(weir, declare, batch_rows):
    orders = random_orders(random.Random(8), 3000, 20, ALL_OPS)
    write_orders(weir, orders)
    job = f"""{declare("operators", "machine")}{ORDERS}
        CREATE VIEW shown AS SELECT * FROM {IN_ORDER};
        SELECT window_start, COUNT(*) AS n
        FROM TUMBLE(TABLE shown, DESCRIPTOR(rowtime), INTERVAL '0.1' SECOND)
        GROUP BY window_start, window_end;"""
    expected = defaultdict(int)
    for _, ms, _ in expected_of(orders):
        expected[ms // 100 * 100] += 1
    rows = weir.query(job, settings={"execution.batch-rows": batch_rows})
    assert {millis(row["window_start"]): row["n"] for row in rows} == expected


def add_orders(folder, *orders):
    folder.add_file("".join(json.dumps(each) + "\n" for each in orders).encode())


@with_and_without_eviction
def test_processing_time_timers_fire_without_input_and_after_a_restart(weir, declare, evicts):
    folder = Folder(weir.folder / "orders")
    add_orders(folder, order(1), order(2), order(3, k=1))
    job = declare("operators", "flusher") + WATCHED_ORDERS
    job += "CREATE TABLE p (k INT, flushed BIGINT, was_due BOOLEAN) WITH ('connector' = 'print');"
    job += "INSERT INTO p SELECT * FROM flusher(TABLE orders PARTITION BY k, 1500);"
    first = weir.run(job, settings=eviction(evicts) | {"execution.stop-after-records": 3})
    assert first.stdout == ""
    process = weir.start(job, settings=eviction(evicts))
    wanted = ["+I[0, 2, true]", "+I[1, 1, true]", "+I[0, 0, true]"]
    process.wait_until(lambda: all(line in process.stdout for line in wanted))
    process.stop()
    assert "false" not in process.stdout


@with_and_without_eviction
def test_processing_time_timers_fire_once_when_the_input_ends(weir, declare, evicts):
    write_orders(weir, [order(ms, k=ms % 50) for ms in range(200)])
    job = (
        declare("operators", "flusher")
        + ORDERS
        + table("results", "k INT, n BIGINT, t TIMESTAMP(3)")
    )
    job += """INSERT INTO results SELECT k, flushed, rowtime
        FROM flusher(TABLE orders PARTITION BY k, 3600000, DESCRIPTOR(ts));"""
    run_in_pieces(weir, job, random.Random(9), 80, eviction(evicts))
    rows = read_rows(weir.folder / "results")
    assert sorted((row["k"], row["n"], millis(row["t"])) for row in rows) == [
        (k, 4, 150 + k) for k in range(50)
    ]


def test_a_processing_time_timer_that_is_moved_after_the_input_has_ended_still_fires(weir, declare):
    job = declare("operators", "postponer")
    job += "SELECT k FROM postponer((SELECT * FROM (VALUES 1, 2, 1) AS t (k)) PARTITION BY k)"
    assert sorted(row["k"] for row in weir.query(job)) == [1, 2]


@with_and_without_eviction
def test_timers_that_set_due_ones_of_the_other_clock_all_fire(weir, declare, evicts):
    add_orders(Folder(weir.folder / "orders"), order(5000, k=7))
    job = declare("operators", "rally") + WATCHED_ORDERS
    job += "CREATE TABLE p (k INT) WITH ('connector' = 'print');"
    job += "INSERT INTO p SELECT k FROM rally(TABLE orders PARTITION BY k, DESCRIPTOR(ts));"
    process = weir.start(job, settings=eviction(evicts))
    process.wait_until(lambda: "+I[7]" in process.stdout, timeout_s=20)
    process.stop()


def test_an_operator_may_read_no_column_at_all(weir, declare):
    job = declare("operators", "flusher")
    job += "SELECT flushed FROM flusher((SELECT * FROM (VALUES 1, 2, 3)), 60000)"
    assert weir.query(job) == [{"flushed": 3}]


@with_and_without_eviction
def test_state_expires_with_the_ttl(weir, declare, evicts):
    folder = Folder(weir.folder / "orders")
    add_orders(folder, order(1, n=5), order(2, PUT, word="v"), order(3, APPEND, word="old"))
    job = declare("operators", "timeless_machine") + WATCHED_ORDERS
    job += "CREATE TABLE p (shown STRING) WITH ('connector' = 'print');"
    job += "INSERT INTO p SELECT shown FROM timeless_machine(TABLE orders PARTITION BY k);"
    process = weir.start(job, settings=eviction(evicts) | {"table.exec.state.ttl": "1 s"})
    process.wait_until(lambda: "row 5 - a=v ;old ;-" in process.stdout)
    time.sleep(1.5)
    add_orders(folder, order(4, APPEND, word="new"))
    process.wait_until(lambda: ";new" in process.stdout)
    process.stop()
    assert "row 0 - ;new ;-" in process.stdout


@pytest.mark.measures_memory
def test_state_that_outgrows_memory_goes_to_disk(weir, declare):
    limit_mb, key_count = 160, 100_000
    job = declare("versioned", "running_sum") + numbers("numbers", 2 * key_count)
    job += f"""SELECT COUNT(*) AS n, SUM(total) AS totals FROM running_sum(
        (SELECT {key_of(f"n % {key_count}", 1000)} AS k, 1 AS n FROM numbers) PARTITION BY k)"""
    process = weir.start(job, "--format", "json", "--state-dir", "s", settings=limited(limit_mb))
    wait_within(process, limit_mb, lambda: process.returncode is not None)
    assert process.wait().changes()[-1]["row"] == {"n": 2 * key_count, "totals": 3 * key_count}
    assert "outgrown" in process.stderr


def test_weir_state_shows_what_is_kept_and_cleared_keys_leave_nothing(weir, declare):
    kept = [order(0, n=5), order(10, PUT, word="v"), order(20, SET_TIMER, n=2, word="x" * 900)]
    cleared = [order(30, k=1), order(40, APPEND, k=1), order(50, ZERO, k=1), order(60, DROP, k=1)]
    write_orders(weir, [*kept, *cleared, order(9000, k=2), order(9001, k=2)])
    job = declare("operators", "machine") + ORDERS + RESULTS
    job += f"INSERT INTO results SELECT * FROM {IN_ORDER}"
    weir.run(job, settings={"execution.stop-after-records": 8, "execution.batch-rows": 1})
    listing = weir.spawn("state", weir.folder / "job.sql", "--dump").wait().stdout
    entries = [json.loads(line) for line in listing.splitlines()]
    own = {e["table"]: (e["key"], e["value"]) for e in entries if "k" in e["key"]}
    assert own == {
        "structs": ({"k": 0}, {"version": 0, "bytes": "0500000000000000"}),
        "slots": ({"k": 0, "entry": "010061"}, {"version": 0, "bytes": "76"}),
        "event-time timers": ({"k": 0, "timer_id": 2}, {"time": timestamp(90_022)}),
    }
    assert sum("k" in entry["key"] for entry in entries) == 3


def test_each_kind_of_parameter(weir, declare):
    head = declare("operators", "arguments") + DEAD_LETTERS
    head += "CREATE VIEW v (k, a, b) AS VALUES (1, 13, 2), (1, 3, CAST(NULL AS INT));"
    call = "arguments(TABLE v PARTITION BY k, DESCRIPTOR(a), DESCRIPTOR(b, k), 'hi')"
    names = ["k", "a", "b"]
    assert weir.query(f"{head} SELECT * FROM {call}") == [
        {"k": 1, "names": names, "labels": {"b": None, "k": 1}, "metric": 3.0, "k0": "hi"}
    ]
    assert read_rows(weir.folder / "dead")[0]["reason"] == "ARGUMENTS: unlucky"
    defaults = {"names": ["c"], "labels": {}, "metric": None, "k": "none"}
    query = "SELECT * FROM TABLE(arguments(input => (SELECT a AS c FROM v)))"
    assert weir.query(head + query) == [defaults] * 2


def test_operators_are_chained_and_joined(weir, declare):
    write_orders(weir, [order(ms, k=ms % 2) for ms in range(4)])
    job = declare("operators", "flusher", "timeless_machine") + ORDERS
    job += """
        WITH shown AS (SELECT * FROM timeless_machine(TABLE orders PARTITION BY k))
        SELECT name, flushed FROM (VALUES (0, 'a'), (1, 'b')) AS names (k, name)
        JOIN flusher(TABLE shown PARTITION BY k, 60000) AS f ON f.k = names.k;"""
    assert sorted(tuple(row.values()) for row in weir.query(job)) == [("a", 2), ("b", 2)]


@pytest.mark.single_threaded
@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("1, DESCRIPTOR(ts)", "timers of the plug-in TICKER keep setting new ones after the input"),
        ("-1, DESCRIPTOR(ts)", "TICKER, at a timer: key 0 has no step"),
        ("1", "with WEIR_EVENT_TIME, but the query gives no on_time"),
    ],
)
def test_timers_that_go_wrong_are_named(weir, declare, arguments, message):
    write_orders(weir, [order(k, k=k) for k in range(2)])
    job = declare("operators", "ticker") + ORDERS
    job += f"SELECT * FROM ticker(TABLE orders PARTITION BY k, {arguments})"
    assert message in weir.run(job, status=1, settings={"parallelism.default": 1}).stderr
