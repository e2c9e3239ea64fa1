"""Scalar and table functions of plug-ins."""

import json
import random
import re
import urllib.request

import pytest

from tests.plugin_jobs import DEAD_LETTERS, UTC, read_rows, table, write_rows

# A value of each type, and what the header says that a plug-in finds.
VALUES = [
    ("TRUE", "1"),
    ("CAST(-128 AS TINYINT)", "-128"),
    ("CAST(32767 AS SMALLINT)", "32767"),
    ("-2147483648", "-2147483648"),
    ("9223372036854775807", "9223372036854775807"),
    ("CAST(-12.5 AS DECIMAL(38, 3))", "-12500e-3"),
    ("CAST(0.25 AS FLOAT)", "0.25"),
    ("1e100", "1e+100"),
    ("'çà'", "çà"),
    ("CAST('' AS STRING)", ""),
    ("X'6162'", "ab"),
    ("CAST('ab' AS BYTES)", "ab"),
    ("DATE '1969-12-31'", "-1"),
    ("TIME '00:00:02'", "2000"),
    ("TIMESTAMP '1970-01-01 00:00:01.002'", "1002"),
    ("TIMESTAMP '1970-01-01 00:00:01.000000002'", "1000000002e-0"),
    ("TO_TIMESTAMP_LTZ(5, 3)", "5"),
    ("INTERVAL '2' YEAR", "24"),
    ("INTERVAL '2' SECOND", "2000"),
    ("ARRAY[1, NULL, 3]", "[1 null 3]"),
    ("MAP['a', ARRAY[1], 'b', ARRAY[2, 3]]", "[a [1] b [2 3]]"),
    ("ROW(1, ROW('x', CAST(NULL AS INT)))", "[1 [x null]]"),
    ("(SELECT COLLECT(n) FROM (VALUES 7, 7) AS t (n))", "[7 2]"),
]


@pytest.mark.single_threaded
@pytest.mark.parametrize(("value", "raw"), VALUES)
def test_each_type_goes_in_and_comes_out(weir, declare, value, raw):
    job = declare("values", "echo", "echo_present", "raw_form")
    job += f"""
        SELECT n, raw_form(x) AS raw, CAST(x AS STRING) AS given, TYPEOF(x, TRUE) AS given_type,
            CAST(echo(x) AS STRING) AS echoed, CAST(echo_present(x) AS STRING) AS echoed_present,
            TYPEOF(echo(x), TRUE) AS echoed_type
        FROM (SELECT n, CASE WHEN n <> 2 THEN {value} END AS x FROM (VALUES 1, 2, 3) AS t (n));"""
    rows = sorted(weir.query(job, settings=UTC), key=lambda row: row["n"])
    assert [row["raw"] for row in rows] == [raw, "null", raw]
    for row in rows:
        assert row["echoed"] == row["echoed_present"] == row["given"]
        assert row["echoed_type"] == row["given_type"].replace(" NOT NULL", "")


@pytest.mark.single_threaded
@pytest.mark.parametrize(("value", "raw"), VALUES)
def test_each_type_reaches_the_other_kinds(weir, declare, value, raw):
    job = declare("values", "raw_table", "raw_last", "raw_previous")
    job += f"""CREATE VIEW v AS
        SELECT n, CASE WHEN n <> 2 THEN {value} END AS x FROM (VALUES 1, 2) AS t (n);
        CREATE VIEW twice AS SELECT * FROM v UNION ALL SELECT * FROM v;"""

    def printed(query):
        rows = weir.query(job + query, settings=UTC | {"execution.runtime-mode": "batch"})
        return {row["n"]: row["printed"] for row in rows}

    assert printed("SELECT n, printed FROM v, LATERAL TABLE(raw_table(x))") == {1: raw, 2: "null"}
    assert printed("SELECT n, raw_last(x) AS printed FROM v GROUP BY n") == {1: raw, 2: "null"}
    assert printed(
        "SELECT * FROM raw_previous(TABLE twice PARTITION BY n) WHERE printed <> ''"
    ) == {
        1: f"[1 {raw}]",
        2: "[2 null]",
    }


def test_random_nested_values_come_out_as_they_went_in(weir, declare):
    rng = random.Random(1)

    def maybe(make):
        return None if rng.random() < 0.2 else make()

    def some(make):
        return maybe(lambda: [make() for _ in range(rng.randrange(4))])

    def inner():
        words = some(lambda: maybe(lambda: "é" * rng.randrange(40)))
        return maybe(lambda: {"words": words, "n": maybe(lambda: rng.randrange(9))})

    rows = [{"id": n, "x": some(inner)} for n in range(5000)]
    write_rows(weir.folder / "t", rows)
    job = declare("values", "echo", "echo_present")
    job += table("t", "id INT, x ARRAY<ROW<words ARRAY<STRING>, n INT>>")
    job += "SELECT id, echo_present(echo(x)) AS x FROM t;"
    assert sorted(weir.query(job), key=lambda row: row["id"]) == rows


def test_a_function_gets_only_the_rows_that_count(weir, declare):
    job = declare("values", "quotient")
    job += """
        SELECT CASE WHEN b <> 0 THEN quotient(a, b) END AS guarded, quotient(a) AS halved,
            quotient(a, NULLIF(b, 0)) AS without_null
        FROM (VALUES (9, 3), (8, 0), (CAST(NULL AS INT), 1)) AS t (a, b);"""
    assert [list(row.values()) for row in weir.query(job)] == [
        [3, 4, 3],
        [None, 4, None],
        [None] * 3,
    ]


def test_results_are_brought_to_their_type(weir, declare):
    job = declare("values", "as_float", "truth", "echo")
    job += (
        "SELECT as_float(0.1) = CAST(0.1 AS FLOAT) AS a, truth() = TRUE AS b, echo(NULL) IS NULL;"
    )
    assert list(weir.query(job)[0].values()) == [True] * 3


@pytest.mark.single_threaded
@pytest.mark.parametrize(
    ("function", "good", "bad", "reason"),
    [
        ("as_tiny", "127", "128", "AS_TINY(128): the result is out of range for TINYINT"),
        ("as_time", "0", "-1", "out of range for TIME"),
        ("as_digit", "-9", "10", "out of range for DECIMAL(1, 0)"),
        ("as_text", "X'C3A9'", "X'C3C3'", "not valid UTF-8"),
        ("as_tinies", "ARRAY[1, 2]", "ARRAY[1, 200]", "out of range for TINYINT"),
    ],
)
def test_a_result_that_is_not_of_its_type_fails_its_row(weir, declare, function, good, bad, reason):
    job = declare("values", function)
    query = f"SELECT n, {function}(x) FROM (VALUES (1, {good}), (2, {bad}), (3, {good})) t (n, x);"
    assert reason in weir.run(job + query, status=1).stderr
    assert [row["n"] for row in weir.query(job + DEAD_LETTERS + query)] == [1, 3]
    assert [reason in letter["reason"] for letter in read_rows(weir.folder / "dead")] == [True]


def test_a_failed_row_is_named_by_its_place_in_the_input(weir, declare, numbers):
    job = declare("values", "as_tiny") + table("t", "n INT").replace("'t'", "'in'")
    failed = weir.run(job + "SELECT as_tiny(n * 2) AS small FROM t;", status=1)
    assert re.search(r"a\.json, byte \d+ \(line 65\), field small: AS_TINY\(128\)", failed.stderr)


def test_settings_and_the_log(weir, declare):
    job = declare("values", "setting") + "SET 'pipeline.global-job-parameters.colour' = 'red';"
    job += "SELECT setting('colour'), setting('size'), setting('pipeline.name'), setting('none');"
    settings = {"pipeline.global-job-parameters.size": "9", "pipeline.name": "paint"}
    assert list(weir.query(job, settings=settings)[0].values()) == ["red", "9", "paint", None]
    assert weir.processes[-1].stderr.startswith("SETTING: opened once\nclosed\n")
    assert "opened" not in weir.explain(job).stderr


def test_only_a_volatile_function_is_called_twice_for_equal_arguments(weir, declare):
    job = declare("values", "ticket") + "SELECT ticket() AS a, ticket() AS b;"
    assert weir.query(job) == [{"a": 1, "b": 2}]


def test_counters_are_in_the_metrics(weir, declare, numbers):
    job = declare("values", "quotient")
    job += table("t", "n INT", ", 'source.monitor-interval' = '1 s'").replace("'t'", "'in'")
    process = weir.start(job + "SELECT quotient(n), quotient(n) + 1 FROM t;", "--listen", "0")
    process.wait_until(lambda: "/metrics\n" in process.stderr)
    server = re.search(r"http://127\.0\.0\.1:\d+", process.stderr).group()
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    sample = 'weir_plugin_counter_total{job_name="job",function="QUOTIENT",counter="%s"} %d\n'

    def metrics():
        return opener.open(f"{server}/metrics").read().decode()

    process.wait_until(lambda: sample % ("divisions", 100) in metrics())
    assert sample % (r"odd \"name\"", 0) in metrics()
    (overview,) = json.load(opener.open(f"{server}/jobs/overview"))["jobs"]
    assert overview["metrics"]["plugin_counters"][0] == {
        "function": "QUOTIENT",
        "name": "divisions",
        "value": 100,
    }
    process.stop()


@pytest.mark.parametrize("batch_rows", [1, 7, 1024])
@pytest.mark.parametrize("is_left", [False, True])
def test_a_table_function_joins_each_row_with_its_own(weir, declare, batch_rows, is_left):
    rng = random.Random(2)
    stops = [rng.choice([None, 0, 1, 2, 5, 13, 40]) for _ in range(300)]
    write_rows(weir.folder / "t", [{"id": n, "stop": stop} for n, stop in enumerate(stops)])
    job = declare("values", "series") + table("t", "id INT, stop INT") + DEAD_LETTERS
    join = "LEFT JOIN" if is_left else "JOIN"
    job += f"SELECT id, j, p FROM t {join} LATERAL TABLE(series(stop)) AS s (j, p) ON j <> 1;"
    rows = weir.query(job, settings={"execution.batch-rows": batch_rows, "parallelism.default": 1})
    expected = []
    for number, stop in enumerate(stops):
        found = [(number, j, [stop, None]) for j in range(stop or 0) if j != 1]
        expected += [] if stop == 13 else found or [(number, None, None)] * is_left
    assert [tuple(row.values()) for row in rows] == expected
    reasons = [letter["reason"] for letter in read_rows(weir.folder / "dead")]
    assert reasons == ["SERIES(13, 1): unlucky"] * stops.count(13)


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("SELECT i FROM series(3)", [0, 1, 2]),
        ("SELECT i FROM TABLE(series(step => 2, stop => 5))", [0, 2, 4]),
        ("SELECT i FROM LATERAL TABLE(series(2, DEFAULT))", [0, 1]),
        ("SELECT COUNT(*) AS i FROM series(300000)", [300000]),
        ("SELECT b.i FROM series(3) AS a, LATERAL TABLE(series(a.i)) AS b", [0, 0, 1]),
        ("SELECT i FROM series((SELECT 2))", [0, 1]),
        ("SELECT n AS i FROM (VALUES 0, 2) t (n) WHERE EXISTS (SELECT * FROM series(n))", [2]),
        (
            "SELECT i FROM (SELECT COUNT(*) AS n FROM series(2)), LATERAL TABLE(series(n + 1))",
            [0, 1, 2],
        ),
    ],
)
def test_the_ways_to_call_a_table_function(weir, declare, query, expected):
    rows = weir.query(declare("values", "series") + query, settings={"execution.batch-rows": 64})
    assert sorted(row["i"] for row in rows) == expected


def test_functions_are_declared_altered_dropped_and_shown(weir, declare):
    library = re.search(r"ARTIFACT ('.*')", declare("values", "echo"))[1]
    job = f"""
        CREATE TEMPORARY SYSTEM FUNCTION f AS 'echo' LANGUAGE C USING ARTIFACT {library};
        CREATE FUNCTION IF NOT EXISTS F AS 'absent' LANGUAGE C USING ARTIFACT 'absent.so';
        CREATE FUNCTION gone AS 'echo' LANGUAGE C USING ARTIFACT '${{LIBRARY}}';
        CREATE VIEW v AS SELECT F(6) AS n;
        SELECT * FROM v;
        ALTER FUNCTION f AS 'quotient' LANGUAGE C USING ARTIFACT {library};
        SELECT * FROM v;
        DROP FUNCTION gone;
        DROP FUNCTION IF EXISTS gone;
        SHOW USER FUNCTIONS;"""
    rows = weir.query(job, variables={"LIBRARY": "file://" + library.strip("'")})
    assert rows == [{"n": 6}, {"n": 3}, {"function name": "f"}]
