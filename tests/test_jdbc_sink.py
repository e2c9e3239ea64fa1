"""The jdbc connector's sink, on MariaDB and on MySQL."""

import random
import shutil
import struct
from datetime import date
from decimal import Decimal

import pytest

from tests.jdbc_jobs import KEY, ODD_TEXTS, crash, input_table, jdbc_table
from tests.lookup_jobs import jdbc_options, table
from tests.served_jobs import files
from tests.sink_checks import (
    DEAD_LETTERS,
    OFTEN,
    KeyedSinkChecks,
    SinkChecks,
    Store,
    dead_letters,
    numbers,
)
from tests.test_lookup_jdbc import KEY_TYPES, OTHER_TYPES, SHANGHAI
from tools.sandbox import unique_name
from tools.services import mysql_server
from tools.services.daemon import HOST
from tools.services.databases import PASSWORD, make_certificate

COPY = "INSERT INTO t TABLE input;"
AT_LEAST_ONCE = {"sink.delivery-guarantee": "at-least-once"}


class Table(Store):
    """weir logs in as a user for whom `read_only` holds, which is how it is throttled."""

    def __init__(self, server, database, is_keyed):
        self.server, self.database = server, database
        self.key = Store.key if is_keyed else ""
        self.name = database.table(
            f"id VARCHAR(99) {'PRIMARY KEY' if is_keyed else ''}, txt VARCHAR(200), n BIGINT"
        )
        self.user = add_user(database, "CREATE, SELECT, INSERT, UPDATE, DELETE", "*")

    def options(self):
        return jdbc_options(self.database, self.name) | {"username": self.user}

    def rows(self):
        return self.database.execute(f"SELECT * FROM {self.name}")

    def kill(self):
        self.server.kill()

    def start(self):
        self.server.start()
        self.database.connection.close()
        self.database.connection = mysql_server.connect(self.server.settings)

    def throttle(self, is_on):
        self.database.execute(f"SET GLOBAL read_only = {is_on}")

    def refused_row(self, number):
        return (f"bad{number}", "x" * 201, number)


def add_user(database, privileges, name, more=""):
    user = unique_name("u")[-20:]
    database.execute(f"CREATE USER `{user}`@'{HOST}' IDENTIFIED BY '{PASSWORD}' {more}")
    database.execute(f"GRANT {privileges} ON weir.{name} TO `{user}`@'{HOST}'")
    return user


@pytest.fixture
def store(request, database_server, database):
    made = Table(database_server, database, issubclass(request.cls, KeyedSinkChecks))
    yield made
    made.start()
    made.throttle(False)


class TestUpserts(KeyedSinkChecks):
    pass


class TestAppends(SinkChecks):
    pass


def stored(database, name):
    return sorted(database.execute(f"SELECT * FROM {name}"))


def changes(folder, columns, operations):
    """The table `input`, of ("c", row) and ("d", row)."""
    envelopes = [(op, *((row, None) if op == "d" else (None, row))) for op, row in operations]
    input_table(folder, "op _, before _, after _", envelopes)
    options = {"connector": "filesystem", "path": "rows.json", "format": "debezium-json"}
    return table("input", columns, options)


def test_values_of_every_type(weir, database):
    """What weir writes equals what the server makes of a literal."""
    types = KEY_TYPES + OTHER_TYPES
    definition = ", ".join(f"c{i} {t[0]}" for i, t in enumerate(types))
    name = database.table(definition)
    values = [f"CAST(U&'{t[3].replace(chr(0), chr(92) + '0000')}' AS {t[2]})" for t in types]
    nulls = [f"CAST(NULL AS {t[2]})" for t in types]
    declared = ", ".join(f"c{i} {t[2]}" for i, t in enumerate(types))
    job = f"INSERT INTO t VALUES ({', '.join(values)}), ({', '.join(nulls)});"
    weir.run(jdbc_table(database, name, declared) + job, settings=SHANGHAI)
    expected = database.table(definition)
    database.execute("SET time_zone = '+00:00'")
    literals = ["1" if t[0] == "TINYINT(1)" else t[1] for t in types]
    database.execute(f"INSERT INTO {expected} VALUES ({', '.join(literals)})")
    database.execute(f"INSERT INTO {expected} VALUES ({', '.join(['NULL'] * len(types))})")
    read = "SELECT *, c7 * 1e0 FROM {} ORDER BY c0"
    assert database.execute(read.format(name)) == database.execute(read.format(expected))


def test_keys_of_every_type_are_replaced_and_deleted(weir, database, tmp_path):
    for first in range(0, len(KEY_TYPES), 12):
        types = KEY_TYPES[first : first + 12]
        key = ", ".join(f"c{i}" for i in range(len(types)))
        columns = "".join(f"c{i} {t[0]}, " for i, t in enumerate(types))
        name = database.table(f"{columns} g INT, n INT, UNIQUE (g, {key})")
        declared = "".join(f"c{i} {t[2]}, " for i, t in enumerate(types))
        declared += f"g INT, n INT, PRIMARY KEY (g, {key}) NOT ENFORCED"
        values = ", ".join(f"CAST('{t[3]}' AS {t[2]})" for t in types)
        rounds = [[("c", 1, 1), ("c", 2, 1)], [("c", 1, 2), ("d", 2, 1)]]
        for operations in rounds:
            rows = [(op, {"g": g, "n": n}) for op, g, n in operations]
            job = changes(tmp_path, "g INT, n INT, PRIMARY KEY (g) NOT ENFORCED", rows)
            job += jdbc_table(database, name, declared)
            job += f"INSERT INTO t SELECT {values}, g, n FROM input;"
            weir.run(job, "--fresh", settings=SHANGHAI)
        assert database.execute(f"SELECT g, n FROM {name}") == [(1, 2)]


def test_random_values_come_back_the_same(weir, database, tmp_path):
    dice = random.Random(3)

    def floating(code):
        while True:
            (value,) = struct.unpack(code, dice.randbytes(struct.calcsize(code)))
            if abs(value) < float("inf"):
                return value

    rows = [
        (k, "".join(dice.choices(ODD_TEXTS, k=5)), floating("d"), floating("f"))
        for k in range(2000)
    ]
    rows.append((2000, "", 1.7976931348623157e308, 3.4028234663852886e38))
    name = database.table("k INT AUTO_INCREMENT PRIMARY KEY, s TEXT, d DOUBLE, f FLOAT")
    columns = "k INT, s STRING, d DOUBLE, f FLOAT"
    sink = jdbc_table(database, name, columns + KEY, {"sink.parallelism": 3})
    weir.run(input_table(tmp_path, columns, rows) + sink + COPY)
    assert database.execute(f"SELECT k, s, d, f * 1e0 FROM {name} ORDER BY k") == rows


# The stored type, the declared one, a value that fits, as it is stored, and one that does not.
MISFITS = [
    ("TINYINT", "INT", "127", 127, "128"),
    ("INT UNSIGNED", "INT", "0", 0, "-1"),
    ("INT", "DOUBLE", "1.5e8", 150000000, "1.5"),
    ("INT", "STRING", "12", 12, "12abc"),
    ("INT", "STRING", "12", 12, "1.5"),
    ("DECIMAL(5, 2)", "DECIMAL(9, 4)", "1.25", Decimal("1.25"), "1.255"),
    ("DECIMAL(5, 2)", "DOUBLE", "0.5", Decimal("0.5"), "1e-7"),
    ("DOUBLE", "DOUBLE", "1e-7", 1e-7, "NaN"),
    ("FLOAT", "DOUBLE", "0.5", 0.5, "1e39"),
    ("VARCHAR(3)", "STRING", "汉字 ", "汉字 ", "abcd"),
    ("VARCHAR(3)", "STRING", "abc", "abc", "abc "),
    ("VARCHAR(3) CHARACTER SET latin1", "STRING", "é", "é", "汉"),
    ("VARCHAR(3) CHARACTER SET utf8mb3", "STRING", "汉", "汉", "😀"),
    ("VARBINARY(2)", "BYTES", "ab", b"ab", "abc"),
    ("BINARY(2)", "BYTES", "ab", b"ab", "a"),
    ("BINARY(2)", "STRING", "é", "é".encode(), "a"),
    ("DATE", "STRING", "2024-01-02", date(2024, 1, 2), "2024-01-02 00:00:01"),
    ("ENUM('a', 'b')", "STRING", "b", "b", "c"),
    ("JSON", "STRING", "[1]", "[1]", "[1"),
    ("INT NOT NULL", "INT", "1", 1, None),
    ("INT CHECK (c > 0)", "INT", "1", 1, "0"),
    ("YEAR", "INT", "1999", 1999, "99"),
    ("DATETIME", "TIMESTAMP(3)", "2024-01-02 03:04:05", None, "2024-01-02 03:04:05.6"),
    ("DATETIME(6)", "TIMESTAMP(9)", "2024-01-02 03:04:05", None, "2024-01-02 03:04:05.000000001"),
    ("DATE", "TIMESTAMP(0)", "2024-01-02 00:00:00", None, "2024-01-02 00:00:01"),
    ("TIMESTAMP NULL", "TIMESTAMP(0)", "2024-01-02 00:00:00", None, "1969-01-02 00:00:00"),
]


@pytest.mark.parametrize("key", ["", KEY])
def test_a_value_that_does_not_fit_is_a_dead_letter(weir, database, tmp_path, key):
    definition = ", ".join(f"c{i} {m[0].replace('(c ', f'(c{i} ')}" for i, m in enumerate(MISFITS))
    name = database.table(f"k INT PRIMARY KEY, {definition}")
    good = [m[2] for m in MISFITS]
    rows = [(i, *good[:i], m[4], *good[i + 1 :]) for i, m in enumerate(MISFITS)] + [(-1, *good)]
    texts = "k INT" + "".join(f", c{i} STRING" for i in range(len(MISFITS)))
    declared = "k INT" + "".join(f", c{i} {m[1]}" for i, m in enumerate(MISFITS))
    casts = "".join(f", CAST(c{i} AS {m[1]})" for i, m in enumerate(MISFITS))
    job = input_table(tmp_path, texts, rows) + jdbc_table(database, name, declared + key)
    weir.run(f"{DEAD_LETTERS}{job}INSERT INTO t SELECT k{casts} FROM input;")
    ((k, *values),) = stored(database, name)
    assert k == -1
    assert [(m, v) for m, v in zip(MISFITS, values, strict=True) if m[3] not in (None, v)] == []
    refused = [int(letter["record"].split('"')[1]) for letter in dead_letters(tmp_path)]
    assert sorted(refused) == list(range(len(MISFITS)))


@pytest.mark.parametrize("key", ["", KEY])
def test_a_row_beyond_the_largest_packet_is_a_dead_letter(weir, database, key, tmp_path):
    name = database.table("k INT PRIMARY KEY, s LONGTEXT")
    job = jdbc_table(database, name, "k INT, s STRING" + key)
    job += "INSERT INTO t SELECT k, REPEAT('x', k) FROM (VALUES 1, 5000000, 3000000) AS v (k);"
    weir.run(DEAD_LETTERS + job)
    assert database.execute(f"SELECT LENGTH(s) FROM {name} ORDER BY k") == [(1,), (3000000,)]
    (letter,) = dead_letters(tmp_path)
    assert "max_allowed_packet" in letter["reason"]


@pytest.mark.parametrize("key", ["", KEY])
def test_the_errors_of_tidb(weir, database, tmp_path, key):
    """A trigger stands in for TiDB. It raises each once, which no rollback of MyISAM undoes."""
    name = database.table("k INT PRIMARY KEY")
    passing = [1205, 1213, 8002, 8005, 8022, 8027, 8028, 9001, 9002, 9003, 9004, 9005, 9007, 8004]
    due = database.table("k INT, code INT", [(500 * n, code) for n, code in enumerate(passing)])
    database.execute(f"ALTER TABLE {due} ENGINE = MyISAM")
    database.execute(f"""CREATE TRIGGER {name} BEFORE INSERT ON {name} FOR EACH ROW BEGIN
        DECLARE raised INT DEFAULT IF(NEW.k = 77, 8025, NULL);
        IF NEW.k % 500 = 0 THEN
            SET raised = (SELECT code FROM {due} WHERE k = NEW.k);
            DELETE FROM {due} WHERE k = NEW.k;
        END IF;
        IF raised IS NOT NULL THEN SIGNAL SQLSTATE 'HY000' SET MYSQL_ERRNO = raised; END IF;
        END""")
    job = numbers(7000, 10**9) + jdbc_table(database, name, "k BIGINT" + key)
    weir.run(f"{DEAD_LETTERS}{job} INSERT INTO t TABLE numbers;")
    assert stored(database, due) == []
    assert stored(database, name) == [(k,) for k in range(7000) if k != 77]
    assert [letter["record"] for letter in dead_letters(tmp_path)] == ['["77"]']


def test_a_row_that_a_trigger_always_fails_blocks_nothing(weir, database, tmp_path):
    name, days = database.table("k INT PRIMARY KEY"), database.table("day DATE")
    database.execute("SET sql_mode = 'STRICT_ALL_TABLES'")  # The trigger keeps it.
    database.execute(f"""CREATE TRIGGER {name} BEFORE INSERT ON {name} FOR EACH ROW BEGIN
        IF NEW.k = 1 THEN SIGNAL SQLSTATE 'HY000'; END IF;
        IF NEW.k = 2 THEN SIGNAL SQLSTATE '02000'; END IF;
        IF NEW.k = 3 THEN INSERT INTO {days} VALUES (STR_TO_DATE('never', '%Y')); END IF;
        END""")
    job = numbers(5, 10**9) + jdbc_table(database, name, "k BIGINT" + KEY)
    weir.run(f"{DEAD_LETTERS}{job} INSERT INTO t TABLE numbers;")
    assert stored(database, name) == [(0,), (4,)]
    refused = sorted(letter["record"] for letter in dead_letters(tmp_path))
    assert refused == ['["1"]', '["2"]', '["3"]']


def test_a_timestamp_as_text_is_in_the_jobs_time_zone(weir, database):
    name = database.table("at_time TIMESTAMP(3) NULL")
    declared = jdbc_table(database, name, "at_time STRING")
    text = "2024-01-02 03:04:05.120"
    weir.run(f"{declared}INSERT INTO t VALUES ('{text}');", settings=SHANGHAI)
    seconds = database.execute(f"SELECT UNIX_TIMESTAMP(at_time) FROM {name}")
    assert seconds == [(Decimal("1704135845.120"),)]
    assert weir.query(declared + "TABLE t;", settings=SHANGHAI) == [{"at_time": text}]


def test_updates_need_a_primary_key(weir, database):
    job = numbers(9, 9) + jdbc_table(database, "t", "n BIGINT")
    job += "INSERT INTO t SELECT COUNT(*) FROM numbers;"
    assert "PRIMARY KEY" in weir.explain(job, status=2).stderr


def test_an_upsert_does_not_overwrite_a_row_by_a_second_unique_key(weir, database, tmp_path):
    name = database.table(
        "k INT PRIMARY KEY, mail CHAR(9) UNIQUE, n INT", [(1, "a", 0), (2, "b", 0)]
    )
    columns = "k INT, mail STRING, n INT"
    job = input_table(tmp_path, columns, [(3, "a", 1), (2, "b", 2), (1, "b", 3), (4, "d", 4)])
    weir.run(DEAD_LETTERS + job + jdbc_table(database, name, columns + KEY) + COPY)
    assert stored(database, name) == [(1, "a", 0), (2, "b", 2), (4, "d", 4)]
    reasons = {letter["record"]: letter["reason"] for letter in dead_letters(tmp_path)}
    assert "overwrite another row" in reasons.pop('["3","a","1"]')
    assert list(reasons) == ['["1","b","3"]']


@pytest.mark.parametrize("character_set", ["utf8mb4", "latin1"])
def test_a_key_that_only_the_collation_takes_for_equal_is_spared(
    weir, database, tmp_path, character_set
):
    rows = [("a", 0), ("b", 0), ("é", 0), ("z", 0)]
    name = database.table(f"k VARCHAR(9) CHARACTER SET {character_set} PRIMARY KEY, n INT", rows)
    operations = [("c", "A"), ("d", "B"), ("d", "é"), ("d", "z"), ("c", "Z")]
    columns = "k STRING, n INT" + KEY
    job = changes(tmp_path, columns, [(op, {"k": k, "n": 1}) for op, k in operations])
    weir.run(DEAD_LETTERS + job + jdbc_table(database, name, columns) + COPY)
    assert stored(database, name) == [("Z", 1), ("a", 0), ("b", 0)]
    assert [letter["record"] for letter in dead_letters(tmp_path)] == ['["A","1"]']


def test_names_and_deleted_keys_are_data(weir, database, tmp_path):
    name = database.table(
        "`a``@'b` VARBINARY(20) PRIMARY KEY, `select` INT", [(text, 0) for text in ODD_TEXTS]
    )
    database.execute(f"RENAME TABLE {name} TO `{name}``' x`")
    database.tables.append(f"`{name}``' x`")
    rows = [("dc"[n % 2], {"k": text, "n": n}) for n, text in enumerate(ODD_TEXTS)]
    declared = "`a``@'b` STRING, `select` INT"
    sink = jdbc_table(database, f"{name}`' x", declared + ", PRIMARY KEY (`a``@'b`) NOT ENFORCED")
    weir.run(changes(tmp_path, "k STRING, n INT" + KEY, rows) + sink + COPY)
    sink = jdbc_table(database, f"{name}`' x", declared, {"sink.marker-table": f"{name}`'m"})
    weir.run(sink + "INSERT INTO t VALUES ('new', 1);", "--fresh")
    expected = [(text.encode(), n) for n, text in enumerate(ODD_TEXTS) if n % 2] + [(b"new", 1)]
    assert stored(database, f"`{name}``' x`") == sorted(expected)


@pytest.mark.parametrize(
    ("definition", "declared", "said"),
    [
        ("k INT, n INT", "k INT, n INT" + KEY, "no unique key on the declared PRIMARY KEY"),
        ("k INT, n INT, PRIMARY KEY (k, n)", "k INT, n INT" + KEY, "no unique key"),
        ("k CHAR(9) PRIMARY KEY, n INT", "k INT, n INT" + KEY, "is declared as INT"),
        ("k INT, nn INT", "k INT, n INT", 'has no column "n"'),
        ("k INT, n INT, more INT NOT NULL", "k INT, n INT", "default value"),
        ("k INT, n INT AS (k + 1)", "k INT, n INT", "generated column"),
    ],
)
def test_a_table_that_does_not_suit_fails_the_job(weir, database, definition, declared, said):
    name = database.table(definition)
    job = DEAD_LETTERS + jdbc_table(database, name, declared) + "INSERT INTO t VALUES (1, 2);"
    assert said in weir.run(job, status=1).stderr
    assert stored(database, name) == []


def test_appends_need_a_marker_table_or_else_at_least_once(weir, database):
    name = database.table("k INT")
    login = {"username": add_user(database, "SELECT, INSERT", name)}
    insert = "INSERT INTO t VALUES (1), (2);"
    job = jdbc_table(database, name, "k INT", login) + insert
    assert "exactly-once" in weir.explain(job).stdout
    assert "'sink.delivery-guarantee' = 'at-least-once'" in weir.run(job, status=1).stderr
    assert stored(database, name) == []
    job = jdbc_table(database, name, "k INT", login | AT_LEAST_ONCE) + insert
    assert "at-least-once" in weir.explain(job).stdout
    weir.run(job)
    assert stored(database, name) == [(1,), (2,)]


def test_a_table_without_transactions_is_not_called_exactly_once(weir, database):
    name = database.table("k INT")
    database.execute(f"ALTER TABLE {name} ENGINE = MyISAM")
    job = jdbc_table(database, name, "k INT") + "INSERT INTO t VALUES (1);"
    assert "need transactions" in weir.run(job, status=1).stderr


def test_kills_in_the_midst_of_appending_repeat_no_row_and_no_dead_letter(weir, database, tmp_path):
    """One checkpoint's rows, of which the server refuses some, and weir some others."""
    count = 20000
    name = database.table("n INT CHECK (n % 997 <> 0)")
    marker_table = {"sink.marker-table": f"{name}_markers"}
    job = (
        DEAD_LETTERS + numbers(count, 10**9) + jdbc_table(database, name, "n DOUBLE", marker_table)
    )
    job += "INSERT INTO t SELECT IF(n % 1009 = 1, n + 0.5, n) FROM numbers;"
    for share in range(1, 5):
        process = weir.start(job)
        process.wait_until(
            lambda share=share: (
                database.execute(f"SELECT COUNT(*) FROM {name}")[0][0] > share * 3000
            )
        )
        process.kill()
    weir.run(job)
    refused = [n for n in range(count) if n % 997 == 0 or n % 1009 == 1]
    assert stored(database, name) == [(n,) for n in sorted(set(range(count)) - set(refused))]
    letters = dead_letters(tmp_path)
    assert sorted(int(float(letter["record"].split('"')[1])) for letter in letters) == refused


def test_rows_that_wait_through_an_edit_keep_their_columns(weir, database, tmp_path):
    name = database.table("a INT, b INT")
    input_table(tmp_path, "a INT, b INT", [(1, 2)])
    source = files("input", "rows.json", "a INT, b INT", ", 'source.monitor-interval' = '1 h'")
    job = source + jdbc_table(database, name, "a INT, b INT") + COPY
    crash(weir, job, "delta-renamed:2", **OFTEN)
    assert stored(database, name) == []
    job = source + jdbc_table(database, name, "b INT, a INT")
    process = weir.start(job + "INSERT INTO t SELECT b, a FROM input;")
    process.wait_until(lambda: stored(database, name))
    process.stop()
    assert stored(database, name) == [(1, 2)]


def test_an_old_copy_of_the_state_does_not_skip_rows_unnoticed(weir, database, tmp_path):
    name = database.table("n INT")
    job = (
        numbers(100, 10**9)
        + jdbc_table(database, name, "n BIGINT")
        + "INSERT INTO t TABLE numbers;"
    )
    crash(weir, job, "delta-synced:2")
    shutil.copytree(tmp_path / ".weir", tmp_path / "copy")
    weir.run(job)
    shutil.rmtree(tmp_path / ".weir")
    (tmp_path / "copy").rename(tmp_path / ".weir")
    assert "state is an old copy" in weir.run(job, status=1).stderr
    assert len(stored(database, name)) == 100
    weir.run(job, "--fresh")
    assert len(stored(database, name)) == 200


def test_a_job_that_goes_back_to_a_savepoint_appends_from_there(weir, database):
    name = database.table("n INT")
    job = numbers(100, 10**9) + jdbc_table(database, name, "n BIGINT")
    job += "INSERT INTO t TABLE numbers;"
    weir.run(job, settings={"execution.stop-after-records": 40})
    weir.spawn("savepoint", "job.sql", "saved").wait()
    weir.run(job)
    weir.run(job, "--from-savepoint", "saved", "--state-dir", "other")
    assert stored(database, name) == [(n,) for n in sorted([*range(100), *range(40, 100)])]


def test_tls_for_writing_and_scanning(weir, database, database_server, tmp_path):
    name = database.table("k INT PRIMARY KEY")
    user = add_user(database, "ALL", name, "REQUIRE SSL")
    make_certificate(tmp_path, "stranger")

    def declare(parameters):
        more = {"username": user, "url": f"{database.url}?{parameters}"}
        return jdbc_table(database, name, "k INT" + KEY, more)

    trusted = declare(f"sslMode=VERIFY_IDENTITY&serverSslCert={database_server.folder}/server.pem")
    weir.run(trusted + "INSERT INTO t VALUES (1);")
    assert weir.query(trusted + "TABLE t;") == [{"k": 1}]
    for statement in ("INSERT INTO t VALUES (2);", "TABLE t;"):
        for parameters, said in [("serverSslCert=stranger.pem", "TLS"), ("useSSL=false", "denied")]:
            assert said in weir.run(declare(parameters) + statement, "--fresh", status=1).stderr
    assert stored(database, name) == [(1,)]
