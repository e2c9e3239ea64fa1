"""Aggregates over seeded random rows equal a simple model's, however the work is divided."""

import json
import random
import time
from collections import Counter
from datetime import datetime, timedelta

import pytest

from tests import aggregate_model as model
from tests.aggregate_model import Window

WORKERS = "parallelism.default"
BATCH_ROWS = "execution.batch-rows"
STOP_AFTER = "execution.stop-after-records"
EVICTED = {"debug.evict-always": "true"}
EPOCH = datetime(1970, 1, 1)
MILLISECOND = timedelta(milliseconds=1)
DELAY_MS = 3000
ROW_COUNT = 600
CALLS = list(model.CALLS)
MERGING_CALLS = CALLS[: CALLS.index("MIN(v)")]
HELD_CALLS = [*model.SORTED_CALLS, *model.ORDERED_CALLS, *model.FIRST_SEEN_CALLS, "SUM(DISTINCT v)"]

# Each is a series of runs, of which all but the last stop early.
DIVISIONS = {
    "one_worker": [{WORKERS: 1}],
    "tiny_batches": [{WORKERS: 3, BATCH_ROWS: 3}],
    "resumed": [
        {WORKERS: 2, STOP_AFTER: 170},
        {WORKERS: 1, STOP_AFTER: 130, BATCH_ROWS: 7},
        {WORKERS: 3, STOP_AFTER: 210},
        {WORKERS: 2},
    ],
    "evicted": [
        {**EVICTED, WORKERS: 3, STOP_AFTER: 250, BATCH_ROWS: 41},
        {**EVICTED, WORKERS: 2, BATCH_ROWS: 67},
    ],
}
divided = pytest.mark.parametrize("runs", DIVISIONS.values(), ids=DIVISIONS)

WINDOWS = {
    "tumble": Window("TUMBLE", 10_000, offset=3000),
    "hop": Window("HOP", 12_000, 3000, offset=-1000),
    "hop_of_many_slides": Window("HOP", 70_000, 1000),
    "hop_uneven": Window("HOP", 10_000, 4000, is_legacy=True),
    "cumulate": Window("CUMULATE", 20_000, 4000),
    "session": Window("SESSION", 2000),
    "session_legacy": Window("SESSION", 2000, is_legacy=True),
}


def random_rows(seed, count=ROW_COUNT, key_count=4, value_count=12):
    """Mostly in order, from just before 1970, with stragglers, late rows, pauses and NULLs."""
    draw = random.Random(seed)

    def or_null(value):
        return None if draw.random() < 0.1 else value

    now = -40_000
    rows = []
    for _ in range(count):
        now += draw.choices([0, 500, 1000, 100_000], [60, 30, 10, 0.3])[0]
        behind = draw.choices([0, 3000, 25_000], [6, 3, 1])[0]
        rows.append(
            {
                "t": now - draw.randint(0, behind // 250) * 250 - draw.choice([0, 0, 1]),
                "k": or_null(f"key {draw.randrange(key_count)}"),
                "v": or_null(draw.randint(-9, 9)),
                "s": or_null("x" * draw.randrange(3) + str(draw.randrange(value_count))),
            }
        )
    return rows


def table(weir, rows, columns="k STRING, v INT, s STRING"):
    path = weir.folder / "rows.json"
    path.write_text("".join(json.dumps({**row, "ts": text_of(row["t"])}) + "\n" for row in rows))
    return f"""
        CREATE TABLE input_rows ({columns}, ts TIMESTAMP(3),
            WATERMARK FOR ts AS ts - {interval(DELAY_MS)})
        WITH ('connector' = 'filesystem', 'path' = '{path}', 'format' = 'json');
    """


def interval(duration_ms):
    return f"INTERVAL '{duration_ms // 1000}' SECOND(3)"


def select_list(calls):
    return ", ".join(f"{call} AS call_{index}" for index, call in enumerate(calls))


def window_query(window, calls):
    sizes = ", ".join(map(interval, filter(None, [window.slide, window.size, window.offset])))
    if window.is_legacy:
        bounds = ", ".join(f"{window.kind}_{b}(ts, {sizes}) AS at_{b}" for b in ("START", "END"))
        return f"""SELECT k, {bounds}, {select_list(calls)}
            FROM input_rows GROUP BY k, {window.kind}(ts, {sizes});"""
    source = "input_rows PARTITION BY k" if window.kind == "SESSION" else "input_rows"
    return f"""SELECT k, window_start, window_end, {select_list(calls)}
        FROM TABLE({window.kind}(TABLE {source}, DESCRIPTOR(ts), {sizes}))
        GROUP BY k, window_start, window_end;"""


def final_rows(weir, job, runs=({},)):
    """Applies the changes of all runs. A retraction has to match a row that is there."""
    rows = Counter()
    state = weir.folder / "state"
    for settings in runs:
        run = weir.run(job, "--format", "json", "--state-dir", state, settings=settings)
        for change in run.changes():
            row = model.frozen(list(change["row"].values()))
            rows[row] += 1 if change["op"].startswith("+") else -1
            assert rows[row] >= 0, f"{row} is retracted but not there"
    return +rows


def milliseconds(text):
    return (datetime.fromisoformat(text) - EPOCH) // MILLISECOND


def text_of(time_ms):
    return (EPOCH + time_ms * MILLISECOND).isoformat(" ", "milliseconds")


def assert_windows_match(weir, rows, window, calls, runs):
    given = final_rows(weir, table(weir, rows) + window_query(window, calls), runs)
    assert Counter(
        (key, milliseconds(start), milliseconds(end), *rest)
        for key, start, end, *rest in given.elements()
    ) == Counter(
        (key, start, end, *model.results(calls, members))
        for key, start, end, members in model.windows(rows, window, DELAY_MS)
    )


@divided
@pytest.mark.parametrize("name", WINDOWS)
def test_windows(weir, name, runs):
    assert_windows_match(weir, random_rows(f"{name} {runs}"), WINDOWS[name], CALLS, runs)


@divided
@pytest.mark.parametrize("name", ["hop", "cumulate", "session", "session_legacy"])
def test_windows_with_calls_that_hold_values(weir, name, runs):
    assert_windows_match(weir, random_rows(f"{name} {runs}"), WINDOWS[name], HELD_CALLS, runs)


@divided
def test_session_rows(weir, runs):
    rows = random_rows(5)
    job = f"""{table(weir, rows)}
        SELECT k, v, window_start, window_end
        FROM TABLE(SESSION(TABLE input_rows PARTITION BY k, DESCRIPTOR(ts), {interval(2000)}))
        WHERE v > 0;"""
    assert Counter(
        (key, v, milliseconds(start), milliseconds(end))
        for key, v, start, end in final_rows(weir, job, runs).elements()
    ) == Counter(
        (key, v, start, end)
        for key, start, end, members in model.windows(rows, WINDOWS["session"], DELAY_MS)
        for v in model.present(members, "v")
        if v > 0
    )


@divided
def test_cube_in_a_window(weir, runs):
    rows = random_rows(6, value_count=2)
    calls = ["COUNT(DISTINCT s)", "SUM(v)", "MAX(s)"]
    job = f"""{table(weir, rows)}
        SELECT k, s, GROUPING(k, s), window_end, {select_list(calls)}
        FROM TABLE(HOP(TABLE input_rows, DESCRIPTOR(ts), {interval(5000)}, {interval(10_000)}))
        GROUP BY window_start, window_end, CUBE (k, s);"""
    expected = Counter()
    for absent in range(4):
        keyed = [
            {**row, "k": (None if absent & 2 else row["k"], None if absent & 1 else row["s"])}
            for row in rows
        ]
        for keys, _, end, members in model.windows(keyed, Window("HOP", 10_000, 5000), DELAY_MS):
            expected[*keys, absent, end, *model.results(calls, members)] += 1
    assert expected == Counter(
        (*row[:3], milliseconds(row[3]), *row[4:]) for row in final_rows(weir, job, runs).elements()
    )


@pytest.mark.parametrize("offset", ["TIME '00:00:03'", "INTERVAL '3' SECOND"])
def test_the_older_tumble_takes_an_offset(weir, offset):
    rows = random_rows(7, 50)
    arguments = f"(ts, {interval(10_000)}, {offset})"
    job = f"""{table(weir, rows)}
        SELECT TUMBLE_END{arguments}, COUNT(*) FROM input_rows GROUP BY k, TUMBLE{arguments};"""
    assert Counter(
        (milliseconds(end), n) for end, n in final_rows(weir, job).elements()
    ) == Counter(
        (end, len(members))
        for _, _, end, members in model.windows(rows, WINDOWS["tumble"], DELAY_MS)
    )


@divided
@pytest.mark.parametrize("calls", [CALLS, HELD_CALLS], ids=["merging", "held"])
def test_group_by(weir, calls, runs):
    rows = random_rows(1, key_count=40)
    job = table(weir, rows) + f"SELECT k, {select_list(calls)} FROM input_rows GROUP BY k;"
    assert final_rows(weir, job, runs) == Counter(
        (key, *model.results(calls, members)) for key, members in model.group_by(rows, "k").items()
    )


@divided
def test_more_filters_of_distinct_values_than_a_word_has_bits(weir, runs):
    rows = random_rows(4, key_count=5)
    bounds = range(-60, 10)
    calls = ", ".join(f"COUNT(DISTINCT s) FILTER (WHERE v = {bound})" for bound in bounds)
    job = table(weir, rows) + f"SELECT k, {calls} FROM input_rows GROUP BY k;"
    assert final_rows(weir, job, runs) == Counter(
        (key, *(len({row["s"] for row in members if row["v"] == v} - {None}) for v in bounds))
        for key, members in model.group_by(rows, "k").items()
    )


@divided
@pytest.mark.parametrize(
    "calls", [[*CALLS, *model.SORTED_CALLS], MERGING_CALLS], ids=["held", "pre_reduced"]
)
def test_group_by_over_retractions(weir, calls, runs):
    rows = random_rows(2, key_count=60)
    job = f"""{table(weir, rows)}
        SELECT n, {select_list(calls)}
        FROM (SELECT COUNT(*) / 2 AS n, SUM(v) AS v, MAX(s) AS s FROM input_rows GROUP BY k)
        GROUP BY n;"""
    inner = []
    for members in model.group_by(rows, "k").values():
        count, v, s = model.results(["COUNT(*)", "SUM(v)", "MAX(s)"], members)
        inner.append({"n": count // 2, "v": v, "s": s})
    assert final_rows(weir, job, runs) == Counter(
        (n, *model.results(calls, members)) for n, members in model.group_by(inner, "n").items()
    )


def changelog_table(weir, seed):
    """A table of inserts, updates and deletes, and its final rows. No two rows have equal values,
    so there is no doubt which one a retraction is of."""
    draw = random.Random(seed)
    live, events = [], []
    for serial, row in enumerate(random_rows(seed)):
        after = {"k": row["k"], "v": serial - 50, "s": row["s"] and f"{row['s']}.{serial}"}
        operation = draw.choice("ccud") if live else "c"
        before = None if operation == "c" else live.pop(draw.randrange(len(live)))
        live += [] if operation == "d" else [after]
        after = None if operation == "d" else after
        events.append({"op": operation, "before": before, "after": after})
    path = weir.folder / "changes.json"
    path.write_text("".join(json.dumps(event) + "\n" for event in events))
    definition = f"""CREATE TABLE changes (k STRING, v INT, s STRING)
        WITH ('connector' = 'filesystem', 'path' = '{path}', 'format' = 'debezium-json');"""
    return definition, live


@divided
def test_order_of_arrival_over_retractions(weir, runs):
    definition, rows = changelog_table(weir, 8)
    job = f"{definition} SELECT k, {select_list(HELD_CALLS)} FROM changes GROUP BY k;"
    assert final_rows(weir, job, runs) == Counter(
        (key, *model.results(HELD_CALLS, members))
        for key, members in model.group_by(rows, "k").items()
    )


@pytest.mark.parametrize(
    ("call", "complaint"),
    [
        ("SINGLE_VALUE(v)", "more than one row"),
        ("JSON_OBJECTAGG(KEY k VALUE v)", "NULL or repeated"),
        ("JSON_OBJECTAGG(KEY s VALUE v)", "NULL or repeated"),
        ("PERCENTILE(v, v)", "between 0 and 1"),
        ("VAR_POP(v * 100000)", "overflows INT"),
    ],
)
def test_a_call_without_a_result_says_why(weir, call, complaint):
    rows = [{"k": "a", "v": 2, "s": "x", "t": 0}, {"k": "a", "v": 9, "s": None, "t": 0}]
    job = table(weir, rows) + f"SELECT {call} FROM input_rows;"
    assert complaint in weir.run(job, status=1).stderr


def test_nulls_are_left_out_in_a_pattern_too(weir):
    rows = [{"k": "a", "v": v, "t": time} for time, v in enumerate([1, None, 2, 9])]
    job = f"""{table(weir, rows)}
        SELECT * FROM input_rows MATCH_RECOGNIZE (ORDER BY ts
            MEASURES ARRAY_AGG(A.v IGNORE NULLS) AS known, ARRAY_AGG(A.v) AS every
            AFTER MATCH SKIP PAST LAST ROW
            PATTERN (A+ B) DEFINE A AS COALESCE(A.v, 0) < 9, B AS B.v = 9);"""
    assert weir.query(job) == [{"known": [1, 2], "every": [1, None, 2]}]


def changes_with_pause(weir, job, first_count, pause_s):
    """The later changes, when the job stands still for so long after some records."""
    arguments = ["--format", "json", "--state-dir", weir.folder / "state"]
    weir.run(job, *arguments, settings={STOP_AFTER: first_count})
    time.sleep(pause_s)
    return [(c["op"], *c["row"].values()) for c in weir.run(job, *arguments).changes()]


@pytest.mark.parametrize(
    ("hint", "last_change"),
    [
        ("", ("+I", "a", 1, 1, "x")),
        ("/*+ STATE_TTL('input_rows' = '1h') */", ("+U", "a", 3, 2, "x,y,x")),
    ],
)
def test_groups_expire(weir, hint, last_change):
    rows = [{"k": "a", "s": s, "t": 0} for s in "xyx"]
    job = f"""SET 'table.exec.state.ttl' = '300 ms'; {table(weir, rows)}
        SELECT {hint} k, COUNT(*), COUNT(DISTINCT s), LISTAGG(s) FROM input_rows GROUP BY k;"""
    assert changes_with_pause(weir, job, 2, 0.4)[-1] == last_change


def test_a_retraction_from_an_expired_group_is_ignored(weir):
    rows = [{"k": "a", "v": v, "t": 0} for v in (1, 2)]
    job = f"""SET 'table.exec.state.ttl' = '300 ms'; {table(weir, rows)}
        SELECT k, COUNT(*), SUM(DISTINCT total), MIN(total) FROM (
            SELECT /*+ STATE_TTL('input_rows' = '1h') */ k, SUM(v) AS total
            FROM input_rows GROUP BY k)
        GROUP BY k;"""
    assert changes_with_pause(weir, job, 1, 0.4) == [("+I", "a", 1, 3, 3)]


@pytest.mark.parametrize("key_count", [5, 20_000])
def test_enough_rows_to_flush_and_back_off(weir, key_count):
    rows = random_rows(3, 30_000, key_count, value_count=5000)
    for row in rows:
        row["t"] //= 500
    calls = ["COUNT(*)", "SUM(v)", "MAX(s)", "COUNT(DISTINCT s)"]
    assert_windows_match(weir, rows, Window("TUMBLE", 30_000), calls, [{WORKERS: 2}])


@pytest.mark.parametrize("workers", [1, 3])
def test_global_aggregate_of_no_rows(weir, workers):
    job = table(weir, random_rows(4, 5)) + "SELECT COUNT(*), MAX(v) FROM input_rows WHERE v > 9;"
    assert final_rows(weir, job, [{WORKERS: workers}]) == Counter([(0, None)])


def test_global_aggregate_of_emptied_input(weir):
    job = f"""{table(weir, [{"k": "a", "v": 1, "t": 0}] * 2)}
        SELECT COUNT(*), MAX(n), COUNT(DISTINCT n)
        FROM (SELECT COUNT(*) AS n FROM input_rows GROUP BY k HAVING COUNT(*) = 1);"""
    assert final_rows(weir, job, [{STOP_AFTER: 1}, {}]) == Counter([(0, None, 0)])


def test_an_unchanged_result_is_not_emitted_again(weir):
    rows = [{"k": "a", "v": v, "t": 0} for v in (5, 3, 7)]
    job = table(weir, rows) + "SELECT k, MAX(v) AS hi FROM input_rows GROUP BY k;"
    arguments = ["--format", "json", "--state-dir", weir.folder / "state"]
    runs = [weir.run(job, *arguments, settings={STOP_AFTER: 1}) for _ in rows]
    assert [[(c["op"], c["row"]["hi"]) for c in run.changes()] for run in runs] == [
        [("+I", 5)],
        [],
        [("-U", 5), ("+U", 7)],
    ]


@pytest.mark.parametrize(
    ("column_type", "greatest"),
    [("TINYINT", 127), ("BIGINT", 2**63 - 1), ("DECIMAL(38, 0)", 10**38 - 1)],
)
def test_only_the_whole_sum_has_to_fit(weir, column_type, greatest):
    def job(values):
        rows = [{"k": "a", "v": value, "t": 0} for value in values]
        query = window_query(Window("TUMBLE", 1000), ["SUM(v)"])
        return table(weir, rows, f"k STRING, v {column_type}") + query

    assert weir.query(job([greatest] * 5 + [-greatest] * 4))[0]["call_0"] == greatest
    assert "overflows" in weir.run(job([greatest, 1]), status=1).stderr


@pytest.mark.parametrize(
    "window",
    [
        "TUMBLE(TABLE ticks, DESCRIPTOR(pt), INTERVAL '0.2' SECOND)",
        "SESSION(TABLE ticks, DESCRIPTOR(pt), INTERVAL '0.2' SECOND)",
    ],
)
def test_the_clock_closes_windows_without_more_input(weir, window):
    run = weir.start(watched_ticks(weir, window), "--format", "json")
    run.wait_until(lambda: sum(change["row"]["n"] for change in run.changes()) == 3, timeout_s=20)
    run.stop()


def test_a_resumed_job_fires_no_processing_time_window_twice(weir):
    window = "HOP(TABLE ticks, DESCRIPTOR(pt), INTERVAL '0.25' SECOND, INTERVAL '2' SECOND)"
    arguments = [watched_ticks(weir, window), "--format", "json", "--state-dir", "state"]
    first = weir.start(*arguments, settings={WORKERS: 1})
    first.wait_until(lambda: len(first.changes()) >= 2, timeout_s=20)
    first.stop()
    second = weir.start(*arguments, settings={WORKERS: 3})

    def ends():
        return [change["row"]["window_end"] for change in first.changes() + second.changes()]

    second.wait_until(lambda: len(ends()) >= 8, timeout_s=20)
    time.sleep(0.3)
    second.stop()
    assert len(ends()) == len(set(ends())) == 8


def watched_ticks(weir, window):
    """A query over three rows, in a folder that could get more."""
    folder = weir.folder / "ticks"
    folder.mkdir()
    (folder / "ticks.json").write_text('{"v":1}\n' * 3)
    return f"""
        CREATE TABLE ticks (v INT, pt AS PROCTIME())
        WITH ('connector' = 'filesystem', 'path' = '{folder}', 'format' = 'json',
            'source.monitor-interval' = '1 h');
        SELECT window_end, COUNT(*) AS n, COUNT(DISTINCT v) AS kinds FROM TABLE({window})
        GROUP BY window_start, window_end;"""
