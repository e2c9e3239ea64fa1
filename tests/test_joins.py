"""Regular joins, sub-queries, INTERSECT and EXCEPT: against a model, and their plans and state."""

import json
import random
import re
import time
from collections import Counter
from pathlib import Path

import pytest

from tests import join_model
from tests.eviction import eviction, with_and_without_eviction
from tests.join_model import Row
from tools.weir import Weir

FILES_PER_TABLE = 3
CHANGES_PER_FILE = 20


def tables(format_name: str = "json", options: str = "") -> str:
    return "".join(
        f"""CREATE TABLE {name} (k INT, v INT)
        WITH ('connector' = 'filesystem', 'path' = '{name}', 'format' = '{format_name}'{options});
        """
        for name in "ab"
    )


def write_records(path: Path, records: list[dict]) -> None:
    path.parent.mkdir(exist_ok=True)
    path.write_text("".join(json.dumps(record) + "\n" for record in records))


def write_rows(path: Path, *rows: tuple) -> None:
    write_records(path, [Row(*row)._asdict() for row in rows])


def random_row(rng: random.Random) -> Row:
    return Row(rng.choice([None, 1, 1, 1, *range(2, 12)]), rng.choice([None, *range(4)]))


def write_changelog(path: Path, rng: random.Random) -> list[Row]:
    """Gives the rows that are left."""
    live: list[Row] = []
    events = []
    for _ in range(CHANGES_PER_FILE):
        op = rng.choice("cccud") if live else "c"
        before = live.pop(rng.randrange(len(live))) if op != "c" else None
        after = random_row(rng) if op != "d" else None
        live += [after] if after else []
        events.append(
            {"op": op, "before": before and before._asdict(), "after": after and after._asdict()}
        )
    write_records(path, events)
    return live


def write_inserts(path: Path, rng: random.Random) -> list[Row]:
    rows = [random_row(rng) for _ in range(CHANGES_PER_FILE // 2)]
    write_rows(path, *rows)
    return rows


def as_one_query(widths: dict[str, int]) -> str:
    parts = []
    for number, (query, width) in enumerate(widths.items()):
        names = "wxyz"[:width]
        columns = [f"CAST({name} AS INT)" for name in (*names, *["NULL"] * (4 - width))]
        parts.append(f"SELECT {number}, {', '.join(columns)} FROM ({query}) q ({', '.join(names)})")
    return "\nUNION ALL ".join(parts)


def fold(result: Counter, changes: list[dict]) -> None:
    for change in changes:
        row = tuple(change["row"].values())
        result[row] += 1 if change["op"].startswith("+") else -1
        assert result[row] >= 0, f"{row} was retracted before it was there"


@pytest.mark.parametrize(
    ("seed", "format_name", "batch_rows", "evicts"),
    [(1, "debezium-json", 1024, False), (2, "debezium-json", 3, False), (3, "json", 7, False)]
    + [(2, "debezium-json", 3, True), (3, "json", 7, True)]
    + [
        pytest.param(seed, "debezium-json", 5, seed % 2 == 0, marks=pytest.mark.slow)
        for seed in range(4, 24)
    ],
)
def test_results_are_the_models(
    weir: Weir, seed: int, format_name: str, batch_rows: int, evicts: bool
) -> None:
    rng = random.Random(seed)
    write = write_inserts if format_name == "json" else write_changelog
    a, b = (
        [row for n in range(FILES_PER_TABLE) for row in write(weir.folder / name / str(n), rng)]
        for name in "ab"
    )
    queries = join_model.queries()
    job = tables(format_name) + as_one_query({sql: width for sql, (width, _) in queries.items()})

    # The stops spread the changes over steps, and move the state between workers.
    result: Counter = Counter()
    for workers, stop_after in ((3, 17), (2, 17), (3, 17), (3, None)):
        settings = {"parallelism.default": workers, "execution.batch-rows": batch_rows}
        settings |= {"execution.stop-after-records": stop_after} if stop_after else {}
        settings |= eviction(evicts)
        fold(
            result,
            weir.run(job, "--format", "json", "--state-dir", "s", settings=settings).changes(),
        )

    for number, (sql, (width, model)) in enumerate(queries.items()):
        rows = Counter(row[1 : width + 1] for row in result.elements() if row[0] == number)
        assert rows == Counter(map(tuple, model(a, b))), sql


def test_a_match_in_the_same_step_is_never_padded(weir: Weir) -> None:
    job = """SELECT * FROM (VALUES (1), (2)) a (k) FULL JOIN (VALUES (1)) b (j) ON k = j"""
    assert weir.run(job, "--format", "json").changes() == [
        {"op": "+I", "row": {"k": 1, "j": 1}},
        {"op": "+I", "row": {"k": 2, "j": None}},
    ]


def test_the_two_zeroes_are_one_key(weir: Weir) -> None:
    job = """SELECT COUNT(*) AS n FROM (VALUES (CAST('-0.0' AS DOUBLE))) a (x)
        JOIN (VALUES (CAST(0 AS DOUBLE))) b (y) ON x = y"""
    assert weir.query(job) == [{"n": 1}]


def test_several_rows_for_a_value_are_an_error(weir: Weir) -> None:
    write_rows(weir.folder / "a/0", (1, 0), (2, 0))
    write_rows(weir.folder / "b/0", (1, 5), (2, 6), (2, 6))
    job = tables() + "SELECT (SELECT v FROM b WHERE b.k = a.k) AS v FROM a"
    assert "more than one row" in weir.run(job, status=1).stderr
    assert weir.query(job + " WHERE k = 1") == [{"v": 5}]


def test_a_condition_that_fails_is_an_error(weir: Weir) -> None:
    write_rows(weir.folder / "a/0", (1, 4), (2, 4))
    write_rows(weir.folder / "b/0", (1, 2), (2, 0), (3, 0))
    job = tables() + "SELECT a.k FROM a JOIN b ON a.k = b.k AND a.v / b.v = 2"
    assert "by zero" in weir.run(job, status=1).stderr
    assert weir.query(job + " WHERE a.k = 1") == [{"k": 1}]


@pytest.mark.parametrize(
    "query",
    [
        "SELECT a.v FROM a, b WHERE a.k = b.k AND b.v > 1",
        "SELECT x FROM (SELECT a.v x, b.v y, a.k i, b.k j FROM a, b) WHERE i = j AND y > 1",
        "SELECT a.v FROM a LEFT JOIN b ON a.k = b.k WHERE b.v > 1",
    ],
)
def test_where_gives_the_key_and_filters_a_side(weir: Weir, query: str) -> None:
    plan = weir.explain(tables() + query).stdout
    assert re.search(r"k WHERE v > 1\n(.*\n)*.*INNER ON k = k\n", plan), plan


def test_state_is_named_by_what_it_holds(weir: Weir) -> None:
    def name(query: str) -> str:
        return re.findall(r"state name: (INNER .*)", weir.explain(tables() + query).stdout)[0]

    joined = "(SELECT a.k, a.v, b.v AS w FROM a JOIN b ON a.k = b.k)"
    first = name(f"SELECT v FROM {joined} WHERE w > 1")
    assert first == name(f"SELECT v + 1 AS other FROM {joined} AS j WHERE j.w > 1")
    assert first != name(f"SELECT v FROM {joined} WHERE w > 2")
    assert first != name(f"SELECT w FROM {joined} WHERE w > 1")


def test_a_keyed_row_is_retracted_though_a_column_differs(weir: Weir) -> None:
    first, second = {"k": 1, "v": 1}, {"k": 1, "v": 2}
    events = [{"op": "c", "after": first}, {"op": "u", "before": first, "after": second}]
    write_records(weir.folder / "c/0", events)
    write_rows(weir.folder / "b/0", (1, 10), (2, 20))
    job = f"""{tables()} CREATE TABLE c (k INT PRIMARY KEY NOT ENFORCED, v INT, token AS UUID())
        WITH ('connector' = 'filesystem', 'path' = 'c', 'format' = 'debezium-json');
        SELECT b.v, %s FROM c JOIN b ON c.v = b.k"""
    assert [row["v"] for row in weir.query(job % "token")] == [20]
    assert not re.search(r"#\d+ normalize", weir.explain(job % "c.k").stdout)


@with_and_without_eviction
def test_a_side_expires_by_its_own_ttl(weir: Weir, evicts: bool) -> None:
    job = tables(options=", 'source.monitor-interval' = '20 ms'")
    job += "SELECT /*+ STATE_TTL('a' = '500 ms') */ a.v, b.v AS w FROM a JOIN b ON a.k = b.k"

    def add_file(name: str, *rows: tuple) -> None:
        write_rows(weir.folder / "new", *rows)
        (weir.folder / "new").rename(weir.folder / name)

    write_rows(weir.folder / "a/0", (1, 10), (2, 20))
    write_rows(weir.folder / "b/0", (1, 1), (3, 3))
    process = weir.start(job, "--format", "json", settings=eviction(evicts))
    process.wait_until(process.changes)
    time.sleep(0.6)
    # Rows expire between steps, so a step has to end before the one that would find (2, 20).
    add_file("a/1", (3, 30))
    process.wait_until(lambda: len(process.changes()) >= 2)
    add_file("b/1", (2, 2), (4, 4))
    add_file("a/2", (1, 11), (4, 40))
    process.wait_until(lambda: len(process.changes()) >= 4)
    pairs = sorted(tuple(change["row"].values()) for change in process.stop().changes())
    assert pairs == [(10, 1), (11, 1), (30, 3), (40, 4)]


@pytest.mark.parametrize("join", ["INNER", "LEFT"])
@pytest.mark.parametrize("last_ttl", ["0 s", "1 h"])
@with_and_without_eviction
def test_appended_rows_outlast_restarts_and_a_new_ttl(
    weir: Weir, join: str, last_ttl: str, evicts: bool
) -> None:
    rng = random.Random(1)
    a, b = ([(rng.randrange(150), rng.randrange(40)) for _ in range(600)] for _ in "ab")
    write_rows(weir.folder / "a/0", *a)
    write_rows(weir.folder / "b/0", *b)
    job = tables() + f"SELECT a.k, a.v, b.v AS w FROM a {join} JOIN b ON a.k = b.k AND a.v < b.v"
    result: Counter = Counter()
    runs = [(2, 300, "0 s"), (3, 300, "0 s"), (1, 300, last_ttl), (2, 0, last_ttl)]
    for workers, stop_after, ttl in runs:
        settings = {
            "parallelism.default": workers,
            "execution.batch-rows": 16,
            "execution.stop-after-records": stop_after,
            "table.exec.state.ttl": ttl,
        } | eviction(evicts)
        process = weir.run(job, "--format", "json", "--state-dir", "s", settings=settings)
        fold(result, process.changes())
    expected: Counter = Counter()
    for k, v in a:
        matches = [(k, v, w) for other, w in b if other == k and v < w]
        expected.update([(k, v, None)] if join == "LEFT" and not matches else matches)
    assert +result == expected


@pytest.mark.parametrize(
    "key",
    [
        "k > 2, CAST(k AS DOUBLE)",
        "REPEAT('x', k * 50), CAST(k AS DECIMAL(30, 2))",
        "ARRAY[k, v], ROW(CAST(k AS STRING), v)",
    ],
)
def test_cold_rows_are_found_by_a_key_of_any_type(weir: Weir, key: str) -> None:
    rng = random.Random(1)
    for name in "ab":
        write_rows(weir.folder / name / "0", *[random_row(rng) for _ in range(20)])
    job = f"""{tables()} SELECT l.v, r.v AS w
        FROM (SELECT {key}, v FROM a) l (x, y, v) FULL JOIN (SELECT {key}, v FROM b) r (x, y, v)
        ON l.x IS NOT DISTINCT FROM r.x AND l.y IS NOT DISTINCT FROM r.y"""
    warm, cold = (
        sorted(weir.query(job, settings={"execution.batch-rows": 3} | eviction(evicts)), key=repr)
        for evicts in (False, True)
    )
    assert len(warm) > 20
    assert cold == warm


def test_rows_that_repeat_are_counted_and_take_no_room(weir: Weir) -> None:
    write_rows(weir.folder / "a/0", *[(n % 50, 7) for n in range(100_000)])
    write_rows(weir.folder / "b/0", (-1, 1))
    job = tables() + "SELECT a.v, b.v AS w FROM a JOIN b ON a.k = b.k"
    settings = {"execution.batch-rows": 8, "execution.stop-after-records": 99_000}
    weir.run(job, "--state-dir", "s", settings=settings | {"parallelism.default": 1})
    assert sum(path.stat().st_size for path in (weir.folder / "s").rglob("*.delta")) < 50_000
