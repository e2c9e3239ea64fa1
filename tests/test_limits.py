"""Each limit in docs/limits.md, from both sides: at it a job works, past it the error names it."""

import json

import pytest

from tests import kafka_tables
from tools import answers

MIB = 1 << 20
RECORD_BYTES = VALUE_BYTES = 64 * MIB
ONE_WORKER = {"parallelism.default": 1}

DEAD_LETTERS = """
    CREATE TABLE dead (`offset` BIGINT, reason STRING, record STRING)
    WITH ('connector' = 'filesystem', 'path' = 'dead', 'format' = 'json');
    SET 'dead-letter.table' = 'dead';
"""


def table(columns, format_name="json"):
    return f"""CREATE TABLE t ({columns})
        WITH ('connector' = 'filesystem', 'path' = 'in', 'format' = '{format_name}');\n"""


def run_with_dead_letters(weir, tables, query, **options):
    """Returns the values of the query's one whole number, and the dead letters."""
    out = "CREATE TABLE out (n BIGINT) WITH ('connector' = 'print', 'style' = 'json');"
    process = weir.run(f"{tables}{DEAD_LETTERS}{out}INSERT INTO out {query};", **options)
    lines = (line for path in (weir.folder / "dead").iterdir() for line in path.open("rb"))
    return sorted(change["row"]["n"] for change in process.changes()), answers.parse(lines)


# Records

RECORDS = {
    "json": b'{"s": "%s"}',
    "csv": b"%s",
    "raw": b"%s",
    "canal-json": b'{"type": "INSERT", "data": [{"s": "%s"}]}',
    "debezium-json": b'{"op": "c", "after": {"s": "%s"}}',
    "maxwell-json": b'{"type": "insert", "data": {"s": "%s"}}',
}
COUNT = "SELECT 1 AS n FROM t"
TOO_LARGE = "larger than 64 MiB, the limit for a record"


def record(format_name, length):
    shape = RECORDS[format_name]
    return shape % (b"x" * (length - len(shape % b"")))


@pytest.mark.parametrize(
    "format_name",
    [pytest.param(name, marks=[pytest.mark.slow] if "-" in name else []) for name in RECORDS],
)
def test_a_record_in_a_file(weir, format_name):
    lengths = [50, RECORD_BYTES, RECORD_BYTES + 1, 50]
    with (weir.folder / "in").open("wb") as file:
        file.writelines(record(format_name, length) + b"\n" for length in lengths)
    tables = table("s STRING", format_name)
    too_large_at = 50 + RECORD_BYTES + 2
    if format_name == "csv":
        report = weir.run(tables + DEAD_LETTERS + COUNT, status=1).stderr
        assert f"the record at byte {too_large_at} of" in report
        assert TOO_LARGE in report
    else:
        rows, (letter,) = run_with_dead_letters(weir, tables, COUNT, settings=ONE_WORKER)
        assert rows == [1, 1, 1]
        assert (letter["offset"], len(letter["record"])) == (too_large_at, 1024)
        assert TOO_LARGE in letter["reason"]
    (weir.folder / "in").unlink()


@pytest.mark.parametrize(("length", "rows"), [(32 * MIB - 1, [1]), (32 * MIB, [])])
def test_a_quoted_field_in_csv(weir, length, rows):
    (weir.folder / "in").write_bytes(b'"' + b"x" * (length - 1) + b'\n",1\n')
    (weir.folder / "dead").mkdir()
    found, letters = run_with_dead_letters(weir, table("s STRING, n INT", "csv"), "SELECT n FROM t")
    assert (found, len(letters)) == (rows, 0 if rows else 2)
    (weir.folder / "in").unlink()


def write_sparse_line(path, length, rest=b""):
    with path.open("wb") as file:
        file.write(b'{"n": 1}\n')
        file.truncate(length)
        file.seek(length)
        file.write(rest)


@pytest.mark.parametrize("format_name", ["json", "csv"])
def test_a_line_that_never_ends(weir, format_name):
    write_sparse_line(weir.folder / "in", 1 << 40)
    job = table("s STRING", format_name) + COUNT
    assert TOO_LARGE in weir.run(job, status=1, settings=ONE_WORKER).stderr
    (weir.folder / "in").unlink()


@pytest.mark.parametrize("workers", [1, 3])
def test_a_job_that_stops_within_a_long_line_reports_it_once(weir, workers):
    write_sparse_line(weir.folder / "in", 100 * MIB, b'\n{"n": 2}\n')
    settings = {"parallelism.default": workers}
    job = (weir, table("n INT"), "SELECT n FROM t")
    first, _ = run_with_dead_letters(*job, settings=settings | {"execution.stop-after-records": 2})
    second, letters = run_with_dead_letters(*job, settings=settings)
    assert sorted(first + second) == [1, 2]
    assert [letter["offset"] for letter in letters] == [9]


def test_a_record_in_a_topic(weir, kafka):
    topic = kafka.topic()
    producer = kafka.producer({"message.max.bytes": 2 * RECORD_BYTES, "compression.type": "zstd"})
    for key_length, length in [(1, RECORD_BYTES), (1, RECORD_BYTES + 1), (RECORD_BYTES + 1, 1)]:
        producer.produce(topic, b"x" * length, b"k" * key_length)
    producer.produce(topic, b"x", b"k")
    assert producer.flush(60) == 0
    options = kafka_tables.WHOLE | {"format": "raw", "key.format": "raw", "key.fields": "k"}
    options["value.fields-include"] = "EXCEPT_KEY"
    tables = kafka_tables.table(kafka, "t", topic, options, "k BYTES, v BYTES")
    rows, letters = run_with_dead_letters(weir, tables, f"{COUNT} WHERE k <> v")
    assert rows == [1, 1]
    assert sorted(letter["offset"] for letter in letters) == [1, 2]
    assert all(TOO_LARGE in letter["reason"] for letter in letters)


def nested_json(depth):
    return "[" * depth + "]" * depth


def test_nesting_in_a_json_record(weir):
    lines = (f'{{"n": {depth}, "s": {nested_json(depth - 1)}}}\n' for depth in (1000, 1001, 10**6))
    (weir.folder / "in").write_text("".join(lines))
    rows, letters = run_with_dead_letters(weir, table("n INT"), "SELECT n FROM t")
    assert rows == [1000]
    assert ["at most 1000 levels" in letter["reason"] for letter in letters] == [True, True]


def test_nesting_in_json_functions(weir):
    tests = (f"'{nested_json(depth)}' IS JSON" for depth in (1000, 1001, 100_000))
    (row,) = weir.query(f"SELECT {', '.join(tests)}")
    assert list(row.values()) == [True, False, False]


# Functions. Each case has an expression over n, the n that works with its result, and one that
# does not with its error.

TOO_LONG = "would be longer than 64 MiB, the limit for a value"
TOO_MUCH = "is past the limit on work"
TOO_MANY_TRIES = "the limit for their product is 1000000000"
MILLION = "REPEAT('a', 1000000)"


def long_value(expression, fitting, too_many):
    return (f"IF({expression} IS NULL, 0, 1)", fitting, 1, too_many, TOO_LONG)


def count_if(condition):
    return f"IF({condition}, 1, 0)"


FUNCTIONS = {
    "REPEAT": ("CHAR_LENGTH(REPEAT('ab', n))", 32 * MIB, VALUE_BYTES, 32 * MIB + 1, TOO_LONG),
    "LPAD": long_value("LPAD('a', n, 'xy')", VALUE_BYTES, VALUE_BYTES + 1),
    "RPAD": long_value("RPAD('a', n, 'xy')", VALUE_BYTES, 2**31 - 1),
    "CONCAT": long_value("REPEAT('a', n) || REPEAT('a', n)", 32 * MIB, 32 * MIB + 1),
    "CONCAT_WS": long_value("CONCAT_WS(REPEAT('a', n), '', '', '')", 32 * MIB, 32 * MIB + 1),
    "HEX": long_value("HEX(REPEAT('a', n))", MIB, 32 * MIB + 1),
    "TO_BASE64": long_value("TO_BASE64(REPEAT('a', n))", MIB, 48 * MIB + 1),
    "REPLACE": long_value("REPLACE(REPEAT('a', n), 'a', REPEAT('b', n))", 8192, 10**6),
    "REGEXP_REPLACE": long_value(
        "REGEXP_REPLACE(REPEAT('a', n), 'a', REPEAT('b', n))", 8192, 10**6
    ),
    "ARRAY_JOIN": long_value("ARRAY_JOIN(SPLIT(REPEAT('a', n), ''), REPEAT('b', n))", 8000, 10**5),
    "PRINTF": long_value("PRINTF(REPEAT('%1$1000000s', n), 'a')", 67, 10**5),
    "width in PRINTF": (
        "CHAR_LENGTH(PRINTF('%' || CAST(n AS STRING) || 's', 'a'))",
        10**6,
        10**6,
        10**6 + 1,
        "more than 1000000 characters",
    ),
    "CAST": long_value("IF(n = 1, CAST('' AS CHAR(9999)), CAST('' AS CHAR(2000000000)))", 1, 2),
    "ARRAY_CONCAT": (
        f"CARDINALITY(ARRAY_CONCAT({', '.join(['SPLIT(REPEAT(s, n), s)'] * 100)}))",
        39_999,
        4_000_000,
        40_000,
        "the limit is 4000000",
    ),
    "LIKE": (
        count_if("REPEAT('a', 5000) LIKE '%' || REPEAT('_', n) || '%'"),
        1000,
        1,
        1001,
        "the limit is 1000",
    ),
    "LIKE without _": (
        count_if(f"{MILLION} LIKE '%' || REPEAT('a', n) || 'b%'"),
        100_000,
        0,
        2**30,
        TOO_LONG,
    ),
    "TRIM": (f"CHAR_LENGTH(BTRIM({MILLION}, REPEAT('b', n)))", 1000, 10**6, 1001, TOO_MANY_TRIES),
    "TRANSLATE": (
        "CHAR_LENGTH(TRANSLATE(REPEAT('a', n), REPEAT('a', 100000), 'b'))",
        10_000,
        10_000,
        10_001,
        TOO_MANY_TRIES,
    ),
    "INSTR": (f"INSTR({MILLION}, REPEAT('a', n), 1, 2)", 1000, 2, 1001, TOO_MANY_TRIES),
    "exponential regex": (
        count_if("REGEXP(REPEAT('a', n) || '!', '^(a+)+$')"),
        18,
        0,
        50,
        TOO_MUCH,
    ),
    "quadratic regex": (count_if(r"REGEXP(REPEAT('ab', n), '(?=.*\d)')"), 500, 0, 10**6, TOO_MUCH),
    "many matches": ("REGEXP_COUNT(REPEAT('a', n), 'a(?=a*$)')", 5000, 5000, 10**6, TOO_MUCH),
    "regex stack": (count_if("REGEXP(REPEAT('ab', n), '^(a|b)*$')"), 50_001, 1, 10**7, TOO_MUCH),
    "SIMILAR TO": (count_if("REPEAT('a', n) || 'bc' SIMILAR TO '(a|aa)+b'"), 20, 0, 99, TOO_MUCH),
    "JSON path": (
        count_if("JSON_EXISTS(REPEAT('[', n) || REPEAT(']', n), '$..*..*..*..*')"),
        20,
        1,
        900,
        TOO_MUCH,
    ),
    "regex in a JSON path": (
        count_if("""JSON_EXISTS('["' || REPEAT('a', n) || '!"]', '$[?(@ =~ /(a+)+/)]')"""),
        10,
        1,
        50,
        TOO_MUCH,
    ),
    "steps of a JSON path": (
        count_if("JSON_EXISTS('{}', '$' || REPEAT('.a', n))"),
        200,
        0,
        201,
        "at most 200 levels",
    ),
}


@pytest.mark.single_threaded
@pytest.mark.parametrize("name", FUNCTIONS)
def test_a_function(weir, name):
    expression, fitting, result, too_many, message = FUNCTIONS[name]
    lines = (json.dumps({"n": n, "s": ","}) + "\n" for n in (too_many, fitting))
    (weir.folder / "in").write_text("".join(lines))
    query = f"SELECT {expression} FROM t"
    rows, letters = run_with_dead_letters(
        weir, table("n INT, s STRING"), query, settings=ONE_WORKER
    )
    assert rows == [result]
    assert [message in letter["reason"] for letter in letters] == [True], letters


@pytest.mark.single_threaded
def test_long_texts_are_searched_as_short_ones_are(weir):
    """A long text takes the metered search, whose allowance grows with it."""
    found = r"""REGEXP_EXTRACT(REPEAT('ab ', n) || 'k=v1;', '(\w+)=(?<value>[^;]*);$', 2),
        REGEXP_COUNT(REPEAT('ab ', n), '\b(?:x|y|z|ab)\b')"""
    for n in (10, 6000, 1_000_000):
        (row,) = weir.query(f"SELECT {found} FROM (VALUES {n}) AS t (n)")
        assert list(row.values()) == ["v1", n]


@pytest.mark.single_threaded
def test_a_pattern_that_is_too_large_to_meter(weir):
    regex = listed("word{:05}", 1500, "|")
    query = f"SELECT REGEXP_EXTRACT(REPEAT('ab', 20000) || 'word01499', '{regex}') AS found"
    assert weir.query(query) == [{"found": "word01499"}]


@pytest.mark.single_threaded
def test_an_empty_part_has_only_so_many_occurrences(weir):
    assert weir.query(f"SELECT INSTR('ab', '', 1, {2**62}) AS n") == [{"n": 0}]


# SQL. Each case makes a script of a given size, and has a size that works, the least that does
# not, and its error.

TIMED = "n INT, ts AS TO_TIMESTAMP_LTZ(n, 3), WATERMARK FOR ts AS ts"


def chain(step, length):
    """WITH entries of which each reads the one before, as `v`."""
    return f"WITH v AS (SELECT n FROM t){f', v AS ({step})' * length} SELECT n FROM v"


def listed(pattern, count, separator=", "):
    return separator.join(pattern.format(number) for number in range(count))


def views(count):
    declared = "".join(f"CREATE VIEW v{n + 1} AS SELECT n FROM v{n};" for n in range(count - 1))
    return f"CREATE VIEW v0 AS SELECT n FROM t; {declared} SELECT n FROM v{count - 1}"


def padded_script(size):
    return "SELECT n FROM t --".ljust(size - len(table(TIMED)), "-")


SYNTAX = "nested more than 200 levels"
HEIGHT = "operators are nested more than 1000 levels"
WIDTH = "at most 10000 columns"
SCRIPTS = {
    "length": (padded_script, 4 * MIB, "longer than 4 MiB"),
    "parentheses": (lambda n: f"SELECT {'(' * n}n{')' * n} FROM t", 198, SYNTAX),
    "calls": (lambda n: f"SELECT {'ABS(' * n}n{')' * n} FROM t", 198, SYNTAX),
    "sub-queries": (lambda n: f"{'SELECT n FROM (' * n}SELECT n FROM t{')' * n}", 99, SYNTAX),
    "joins": (
        lambda n: "SELECT t.n FROM t " + listed("JOIN t a{0} ON t.n = a{0}.n", n, " "),
        196,
        SYNTAX,
    ),
    "mixed set operations": (
        lambda n: "SELECT n FROM t" + " UNION ALL SELECT n FROM t UNION SELECT n FROM t" * n,
        99,
        SYNTAX,
    ),
    "written type": (lambda n: f"SELECT CAST(NULL AS INT{' ARRAY' * n}) FROM t", 197, SYNTAX),
    "operators": (lambda n: f"SELECT n{' + n' * n} FROM t", 500, "nested more than 500 levels"),
    "views": (views, 249, "nested more than 250 levels"),
    "sub-queries in expressions": (
        lambda n: f"SELECT {'(SELECT ' * n}n{' FROM t)' * n} FROM t",
        16,
        "nested more than 16 levels",
    ),
    "chain of filters": (lambda n: chain("SELECT n FROM v WHERE RAND() < 2", n), 498, HEIGHT),
    "chain of aggregates": (lambda n: chain("SELECT n FROM v GROUP BY n", n), 332, HEIGHT),
    "intersections": (lambda n: listed("SELECT n FROM t", n, " INTERSECT "), 994, HEIGHT),
    "derived type": (
        lambda n: chain("SELECT ARRAY[n] AS n FROM v", n),
        199,
        "a type is nested more than 200 levels",
    ),
    "doubling type": (lambda n: chain("SELECT ROW(n, n) AS n FROM v", n), 12, WIDTH),
    "doubling columns": (lambda n: chain("SELECT *, * FROM v", n), 13, WIDTH),
    "columns": (lambda n: f"SELECT {listed('n', n)} FROM t", 10_000, WIDTH),
    "columns of a table": (
        lambda n: f"CREATE TABLE w ({listed('c{} INT', n)}); SELECT n FROM t",
        10_000,
        WIDTH,
    ),
    "repeated operand": (
        lambda n: f"SELECT COALESCE({listed('n + {}', n)}) BETWEEN 1 AND 2 FROM t",
        666,
        "at most 2000 terms",
    ),
    "grouping sets": (
        lambda n: f"SELECT DISTINCT 1 FROM t GROUP BY GROUPING SETS ({listed('(n)', n)})",
        4096,
        "more than 4096 grouping sets",
    ),
    "windows of a row": (
        lambda n: (
            f"""SELECT COUNT(*) FROM (SELECT window_end FROM TABLE(HOP(TABLE t,
            DESCRIPTOR(ts), INTERVAL '1' SECOND, INTERVAL '{n}' SECOND(9))))"""
        ),
        1_000_000,
        "at most 1000000 windows",
    ),
}


@pytest.mark.parametrize("name", SCRIPTS)
def test_a_script(weir, name):
    script, most, message = SCRIPTS[name]
    (weir.folder / "in").write_text('{"n": 1}\n')
    assert len(weir.query(table(TIMED) + script(most))) == 1
    assert message in weir.explain(table(TIMED) + script(most + 1), status=2).stderr


def test_a_large_file_that_is_taken_for_a_script(weir):
    write_sparse_line(weir.folder / "data.json", 1 << 40)
    assert "longer than 4 MiB" in weir.explain(weir.folder / "data.json", status=2).stderr
    (weir.folder / "data.json").unlink()
