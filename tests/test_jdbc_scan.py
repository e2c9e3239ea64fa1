"""The jdbc connector's scan, and its lookups that insert, on MariaDB and on MySQL."""

import itertools
import random

import pytest

from bench.processes import resident_bytes
from tests.jdbc_jobs import ODD_TEXTS, crash, input_table, jdbc_table, output_rows
from tests.served_jobs import files
from tests.sink_checks import DEAD_LETTERS, dead_letters, numbers
from tests.test_lookup_jdbc import KEY_TYPES, OTHER_TYPES, SHANGHAI, typed_table

OFTEN = {"execution.checkpointing.interval": "1 ms", "parallelism.default": 2}
FEW_ROWS = {"scan.fetch-size": 2}
INSERTING = "/*+ OPTIONS('lookup.insert-if-not-exists' = 'true') */ FOR SYSTEM_TIME AS OF pt"


def partitions(column, count, lower, upper):
    options = {"column": column, "num": count, "lower-bound": lower, "upper-bound": upper}
    return {f"scan.partition.{key}": value for key, value in options.items()}


def output_table(columns):
    return files("output", "out", columns)


def values(weir, job, **settings):
    return [tuple(row.values()) for row in weir.query(job, settings=settings)]


def test_values_of_every_type(weir, database):
    types = KEY_TYPES + OTHER_TYPES
    name, columns = typed_table(database, types)
    select = ", ".join(f"CAST(c{i} AS STRING)" for i in range(len(types)))
    assert values(
        weir, f"{jdbc_table(database, name, columns)} SELECT {select} FROM t;", **SHANGHAI
    ) == [
        tuple(t[3] for t in types),
        (None,) * len(types),
    ]


def test_only_the_used_columns_are_read(weir, database):
    name = database.table("k INT PRIMARY KEY, v INT", [(1, 2), (3, 4)])
    declared = jdbc_table(database, name, "k INT, v INT, absent INT")
    assert values(weir, declared + "SELECT v FROM t;") == [(2,), (4,)]
    assert values(weir, declared + "SELECT COUNT(*) FROM t;") == [(2,)]
    assert 'no column "absent"' in weir.run(declared + "TABLE t;", status=1).stderr


@pytest.mark.parametrize(
    ("stored", "keys"),
    [
        ("BIGINT UNSIGNED", [2**64 - n for n in range(1, 8)]),
        ("DECIMAL(30, 20)", [f"-1.{n:020}" for n in range(7)]),
        ("VARBINARY(20)", [*(text.encode() for text in ODD_TEXTS), b"\xff", b"\xfe\0"]),
        ("VARCHAR(20)", ["", "a", "B", "c", "D", "a\0b", "it's", "\\", "' OR '1'='1", "😀", "é"]),
        ("VARCHAR(20) CHARACTER SET latin1", ["a", "B", "é", "ÿ", "€", "'", "\\"]),
        ("TIMESTAMP(6)", [f"2024-01-01 00:00:00.00000{n}" for n in range(7)]),
        ("TIME(1)", ["-800:00:00", "-00:00:00.1", "00:00:00", "100:00:00"]),
        ("ENUM('z', 'y', 'x', 'a')", ["a", "x", "y", "z"]),
        ("FLOAT", [0.1, 0.2, 0.3, 0.7, 1.1]),
    ],
)
def test_pages_leave_no_gap_whatever_the_key(weir, database, stored, keys):
    rows = [(*key, n) for n, key in enumerate(itertools.product(keys, keys))]
    name = database.table(f"a {stored}, b {stored}, n INT, PRIMARY KEY (a, b)", rows)
    job = jdbc_table(database, name, "n INT", FEW_ROWS) + "TABLE t;"
    assert sorted(values(weir, job)) == [(n,) for n in range(len(rows))]


def test_partitions_cover_their_bounds_once(weir, database):
    dice = random.Random(5)
    stored = [None, *(n / 4 for n in range(-100, 100))]
    name = database.table("k INT PRIMARY KEY, p DECIMAL(9, 2)", enumerate(stored))
    cases = [(dice.randint(1, 30), *sorted(dice.choices(range(-30, 30), k=2))) for _ in range(5)]
    for count, lower, upper in [*cases, (9, 3, 3), (4, -(2**63), 2**63 - 1)]:
        job = jdbc_table(database, name, "k INT", partitions("p", count, lower, upper)) + "TABLE t;"
        expected = [(k,) for k, p in enumerate(stored) if p is not None and lower <= p <= upper]
        assert sorted(values(weir, job)) == expected


def test_partitions_by_date(weir, database):
    name = database.table("k INT, d DATE", [(m, f"2024-{m}-15") for m in range(1, 13)])
    job = jdbc_table(database, name, "k INT", partitions("d", 7, 20240215, 20241114)) + "TABLE t;"
    assert sorted(values(weir, job)) == [(m,) for m in range(2, 11)]


@pytest.mark.parametrize(
    ("options", "status", "said"),
    [
        ({"scan.partition.num": 2}, 2, "must all be set"),
        (partitions("k", 2, 5, 4), 2, "is greater than"),
        (partitions("k", 2, "2024-01-01", 4), 2, "whole numbers"),
        (partitions("k", 10**9, 1, 10**10), 2, "10000 at most"),
        (partitions("s", 2, 1, 4), 1, "must be a number"),
        (partitions("kk", 2, 1, 4), 1, 'no column "kk"'),
        ({"table-name": "absent"}, 1, "doesn't exist"),
    ],
)
def test_bad_options(weir, database, options, status, said):
    job = jdbc_table(database, database.table("k INT, s TEXT"), "k INT", options) + "TABLE t;"
    assert said in weir.run(job, status=status).stderr


def copy_job(database, name, more=None):
    source = jdbc_table(database, name, "k STRING, n INT", more)
    return source + output_table("k STRING, n INT") + "INSERT INTO output TABLE t;"


def read_and_crash(weir, job, count):
    """One run commits so many more rows, and the next is killed before it commits any."""
    before = len(output_rows(weir.folder / "out"))
    settings = {"execution.stop-after-records": count, "parallelism.default": 2}
    weir.run(job, settings=settings)
    crash(weir, job, "checkpoint-cut:1", **settings)
    assert before < len(output_rows(weir.folder / "out")) <= before + count


@pytest.mark.parametrize("more", [{}, partitions("n", 3, 0, 5000)])
def test_a_killed_scan_goes_on_from_its_key_though_the_table_changes(weir, database, more):
    rows = [(f"k{n:06}", n) for n in range(5000)]
    name = database.table("k VARCHAR(9) PRIMARY KEY, n INT", rows)
    for _ in range(2):
        read_and_crash(weir, copy_job(database, name, more), 1300)
        read = [n for _, n in output_rows(weir.folder / "out")]
        database.execute(f"DELETE FROM {name} WHERE n IN %s", [min(read), max(read)])
    changed = copy_job(database, name, partitions("n", 2, 0, 5000))
    assert "have changed since the scan began" in weir.run(changed, status=1).stderr
    weir.run(copy_job(database, name, more))
    assert sorted(output_rows(weir.folder / "out")) == rows


def test_a_scan_does_not_go_on_by_another_key(weir, database):
    name = database.table("k VARCHAR(9) PRIMARY KEY, n INT", [(n, n) for n in range(99)])
    read_and_crash(weir, copy_job(database, name), 10)
    database.execute(f"ALTER TABLE {name} DROP PRIMARY KEY, ADD PRIMARY KEY (n)")
    assert "has changed since the scan began" in weir.run(copy_job(database, name), status=1).stderr


def test_a_killed_scan_without_a_key_resumes_only_on_the_same_rows(weir, database):
    rows = [(f"k{n % 7}", n % 100) for n in range(5000)]
    name = database.table("k VARCHAR(9), n INT", rows)
    job = copy_job(database, name)
    for _ in range(2):
        read_and_crash(weir, job, 1300)
    database.execute(f"UPDATE {name} SET n = -1 LIMIT 1")
    assert "cannot resume" in weir.run(job, status=1).stderr
    database.execute(f"UPDATE {name} SET n = 0 LIMIT 1")
    weir.run(job)
    assert sorted(output_rows(weir.folder / "out")) == sorted(rows)


@pytest.mark.measures_memory
@pytest.mark.parametrize("key", ["PRIMARY KEY", ""])
def test_wide_rows_are_read_in_bounded_memory(weir, database, key):
    name = database.table(f"k INT {key}, s LONGTEXT AS (REPEAT('x', 300000))")
    database.execute(f"INSERT INTO {name} (k) VALUES " + ",".join(f"({k})" for k in range(500)))
    job = jdbc_table(database, name, "s STRING") + "SELECT SUM(CHAR_LENGTH(s)) AS n FROM t;"
    process = weir.start(job, "--format", "json", settings={"parallelism.default": 1})
    sizes = []
    process.wait_until(
        lambda: process.returncode is not None or sizes.append(resident_bytes(process.popen.pid))
    )
    assert process.wait().changes()[-1]["row"] == {"n": 500 * 300000}
    assert max(sizes) < 100 * 2**20


def test_a_stored_value_that_does_not_fit_is_a_dead_letter(weir, database, tmp_path):
    name = database.table("k CHAR(1) PRIMARY KEY, n BIGINT", [("a", 1), ("b", 2**40), ("c", 3)])
    weir.run(DEAD_LETTERS + copy_job(database, name))
    assert output_rows(tmp_path / "out") == [("a", 1), ("c", 3)]
    assert [letter["record"] for letter in dead_letters(tmp_path)] == [f"b\t{2**40}"]


@pytest.mark.parametrize("broken", ["QUERY", "CONNECTION"])
def test_a_broken_connection_is_not_the_end_of_the_table(weir, database, broken):
    """The server has sent most rows of the view when it comes to wait for the test's lock."""
    rows = [("x" * 99, n) for n in range(5000)]
    name = database.table("k TEXT, n INT PRIMARY KEY", rows)
    database.execute(f"""CREATE VIEW {name}_view AS SELECT k, n FROM {name}
        WHERE IF(n = 4000, GET_LOCK('{name}', 60), 1)""")
    database.execute(f"SELECT GET_LOCK('{name}', 0)")
    backoff = {"restart-strategy.exponential-delay.initial-backoff": "10 ms"}
    process = weir.start(copy_job(database, f"{name}_view"), settings=OFTEN | backoff)
    waiting = "SELECT id FROM information_schema.processlist WHERE state = 'User lock'"
    process.wait_until(lambda: database.execute(waiting))
    database.execute(f"KILL {broken} {database.execute(waiting)[0][0]}")
    process.wait_until(lambda: "; restarting" in process.stderr)
    database.execute(f"SELECT RELEASE_LOCK('{name}')")
    process.wait()
    assert sorted(output_rows(weir.folder / "out")) == rows


def numbering_job(database, name, source, more=None):
    job = jdbc_table(database, name, "id INT, device STRING", more)
    job += output_table("device STRING, id INT")
    return f"""{job} INSERT INTO output SELECT s.device, t.id
        FROM (SELECT *, PROCTIME() AS pt FROM ({source})) AS s
        JOIN t {INSERTING} ON s.device = t.device;"""


@pytest.mark.parametrize("cache", [{}, {"lookup.cache.max-rows": 99, "lookup.cache.ttl": "1 h"}])
def test_ids_are_numbered_once_under_several_workers_and_kills(weir, database, tmp_path, cache):
    name = database.table("id INT AUTO_INCREMENT PRIMARY KEY, device VARBINARY(20) UNIQUE")
    # Deduplication spreads the rows over the workers, which then meet the same keys.
    source = """SELECT CAST(n / 5 AS STRING) AS device
        FROM (SELECT n, ROW_NUMBER() OVER (PARTITION BY n ORDER BY seen) AS r
            FROM (SELECT n, PROCTIME() AS seen FROM numbers)) WHERE r = 1"""
    job = numbers(20000, 30000) + numbering_job(database, name, source, cache)
    for workers, point in [(4, "delta-synced:3"), (2, "checkpoint-cut:2"), (3, "published:2")]:
        crash(weir, job, point, **OFTEN | {"parallelism.default": workers})
    weir.run(job, settings={"parallelism.default": 4})
    ids = {device.decode(): id for id, device in database.execute(f"SELECT * FROM {name}")}
    assert len(ids) == 4000
    assert sorted(output_rows(tmp_path / "out")) == sorted(list(ids.items()) * 5)


def test_a_key_that_cannot_be_inserted_is_a_dead_letter(weir, database, tmp_path):
    name = database.table(
        "id INT AUTO_INCREMENT PRIMARY KEY, device VARBINARY(20) UNIQUE", [(77, "a")]
    )
    rows = [(text,) for text in [*ODD_TEXTS, "x" * 21, None]]
    source = input_table(tmp_path, "device STRING", rows)
    weir.run(DEAD_LETTERS + source + numbering_job(database, name, "TABLE input"))
    ids = {device.decode(): id for id, device in database.execute(f"SELECT * FROM {name}")}
    assert (sorted(ids), ids["a"]) == (sorted(ODD_TEXTS), 77)
    assert sorted(output_rows(tmp_path / "out")) == sorted(ids.items())
    (letter,) = dead_letters(tmp_path)
    assert "cannot insert the key: Data too long" in letter["reason"]


def test_inserting_needs_a_unique_key_and_warns_of_one_that_ignores_case(weir, database):
    name = database.table("id INT AUTO_INCREMENT PRIMARY KEY, device VARCHAR(20)")
    job = numbering_job(database, name, "SELECT 'a' AS device")
    assert "no unique index" in weir.run(job, status=1).stderr
    database.execute(f"ALTER TABLE {name} ADD UNIQUE (device)")
    assert weir.run(job, "--fresh").stderr.count("differ only in case") == 1
