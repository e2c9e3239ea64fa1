"""Tables of files with PARTITIONED BY."""

import contextlib
import json
import random
import time
from pathlib import Path

from tests import file_tables
from tests.lookup_jobs import ONE_WORKER
from tools.weir import Weir


def table(columns: str, keys: str, more: str = "") -> str:
    return f"""CREATE TABLE t ({columns}) PARTITIONED BY ({keys})
        WITH ('connector' = 'filesystem', 'path' = 't', 'format' = 'csv'{more});"""


def put(weir: Weir, name: str, text: str) -> None:
    path = weir.folder / "t" / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


def files(weir: Weir) -> list[Path]:
    return [path for path in (weir.folder / "t").rglob("*") if path.is_file()]


def test_every_type_comes_back(weir: Weir) -> None:
    columns = """id INT, s STRING, b BOOLEAN, m DECIMAL(5, 2), f DOUBLE, d DATE, c TIME,
        ts TIMESTAMP(9), z TIMESTAMP_LTZ(3)"""
    rows = """SELECT 1 AS id, '../%41' AS s, TRUE AS b, CAST(1.5 AS DECIMAL(5, 2)) AS m, 1e10 AS f,
          DATE '2024-02-29' AS d, TIME '10:00:00' AS c,
          TIMESTAMP '2024-01-01 10:00:00.000100' AS ts, TO_TIMESTAMP_LTZ(0, 3) AS z
        UNION ALL SELECT 2, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL"""
    script = table(columns, "s, b, m, f, d, c, ts, z", ", 'partition.default-name' = 'no/ne'")
    found = weir.query(f"{script} INSERT INTO t {rows}; SELECT * FROM t")
    assert sorted(found, key=lambda row: row["id"]) == weir.query(rows, settings=ONE_WORKER)
    assert (
        "t/s=..%2F%2541/b=true/m=1.50/f=1.0E10/d=2024-02-29/c=10%3A00%3A00/"
        "ts=2024-01-01T10%3A00%3A00.000100/z=1970-01-01T00%3A00"
    ) in [str(path.parent.relative_to(weir.folder)) for path in files(weir)]


def test_a_date_may_be_a_number_of_days(weir: Weir) -> None:
    put(weir, "d=19782/a", "1\n")
    assert weir.query(table("id INT, d DATE", "d") + "SELECT d FROM t") == [{"d": "2024-02-29"}]


def test_stray_files_and_bad_folders(weir: Weir) -> None:
    script = table("id INT, n INT", "n") + "SELECT * FROM t"
    put(weir, "n=1/deeper/a", "1\n")
    put(weir, "README", "words\n")
    assert weir.query(script) == [{"id": 1, "n": 1}]
    assert "README" in weir.processes[-1].stderr
    put(weir, "n=one/a", "2\n")
    assert "n=one" in weir.run(script, status=1).stderr


def test_a_filter_keeps_other_partitions_from_being_read(weir: Weir) -> None:
    put(weir, "n=1/p=a/a", "not a number\n")
    put(weir, "n=2/p=a/a", "1\n2\n")
    put(weir, "n=__DEFAULT_PARTITION__/p=a/a", "3\n")
    script = table("p STRING, id INT, n INT", "n, p") + "SELECT id FROM t WHERE "
    assert weir.query(script + "n + 1 > 2 AND id > 1") == [{"id": 2}]
    assert weir.query(script + "n IS NULL AND p = 'a'") == [{"id": 3}]
    assert "not a number" in weir.run(script + "n = 2 OR id = 3", status=1).stderr


def numbers(count: int, partitions: int, rate: int) -> str:
    return f"""{table("n INT, p INT", "p")}
        CREATE TABLE g (n INT) WITH ('connector' = 'datagen', 'rows-per-second' = '{rate}',
          'fields.n.kind' = 'sequence', 'fields.n.start' = '1', 'fields.n.end' = '{count}');
        INSERT INTO t SELECT n, MOD(n, {partitions}) FROM g"""


def written(weir: Weir) -> list[tuple[int, str]]:
    assert not [path for path in files(weir) if path.name.startswith(".")]
    return sorted(
        (int(n), path.parent.name) for path in files(weir) for n in path.read_text().split()
    )


def test_many_partitions_take_few_descriptors_and_one_file_each(weir: Weir) -> None:
    process = weir.start(numbers(3000, 150, 3000), settings=ONE_WORKER)
    most_open = 0
    while process.returncode is None:
        with contextlib.suppress(OSError):
            most_open = max(most_open, len(list(Path(f"/proc/{process.popen.pid}/fd").iterdir())))
        time.sleep(0.01)
    process.wait()
    assert 32 < most_open < 100
    assert len(files(weir)) == 150
    assert written(weir) == [(n, f"p={n % 150}") for n in range(1, 3001)]


def test_exactly_once_when_killed(weir: Weir) -> None:
    chance = random.Random(1)
    settings = {"execution.checkpointing.interval": "50 ms"}
    for _ in range(3):
        before = set(files(weir))
        # Slow enough not to finish.
        process = weir.start(numbers(40_000, 40, 500), settings=settings)
        process.wait_until(
            lambda before=before: any(path.name[0] == "." for path in set(files(weir)) - before)
        )
        time.sleep(chance.uniform(0.2, 0.4))
        process.kill()
    assert "resuming" in weir.run(numbers(40_000, 40, 1_000_000), settings=settings).stderr
    assert written(weir) == [(n, f"p={n % 40}") for n in range(1, 40_001)]


def test_no_value_changes_a_path(weir: Weir, place) -> None:
    chance = random.Random(2)
    pieces = [*"'\"/\\\n\r\0\t %+&?#=<*é中🚀\uffff._", "..", "%2F", "../../x", "_SUCCESS"]
    values = {*pieces, *("".join(chance.choices(pieces, k=4)) for _ in range(15))}
    rows = [{"n": n, "s": value} for n, value in enumerate(sorted(values))]
    too_long = {"n": -1, "s": "/" * 100}
    (weir.folder / "in").write_text("\n".join(map(json.dumps, [too_long, *rows])))
    script = file_tables.table("source", "n INT, s STRING", "in", {"format": "json"})
    script += file_tables.table("dead", "reason STRING", "dead")
    script += file_tables.declare(place, "n INT, s STRING", file_tables.SUCCESS, keys="s")
    weir.run(script + "SET 'dead-letter.table' = 'dead'; INSERT OVERWRITE t SELECT * FROM source")
    assert sorted(weir.query(script + "SELECT * FROM t"), key=lambda row: row["n"]) == rows
    assert len(place.names()) == 2 * len(rows)
    assert all(name.startswith("s=") and name.count("/") == 1 for name in place.names())
    assert place.leftovers() == []
    (dead,) = weir.query(script + "SELECT * FROM dead")
    assert "too long for the name of a folder" in dead["reason"]
