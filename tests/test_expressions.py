"""What the recorded cases cannot show: rows that fail, and what is said about them."""

import json

import pytest

from tools.weir import Weir

COLUMNS = "id INT, n INT, big BIGINT, m DECIMAL(38, 0), d DOUBLE, s STRING, xs ARRAY<STRING>"
GOOD = {"id": 1, "n": 1, "big": 1, "m": 1, "d": 1, "s": "1", "xs": ["1"]}


def table(weir: Weir, **bad: object) -> str:
    """A table of a good row, one that differs by `bad`, and one of NULLs."""
    path = weir.folder / "t.json"
    rows = [GOOD, GOOD | bad | {"id": 2}, {"id": 3}]
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return f"""CREATE TABLE t ({COLUMNS})
        WITH ('connector' = 'filesystem', 'path' = '{path}', 'format' = 'json');\n"""


@pytest.mark.parametrize(
    ("expression", "bad", "message"),
    [
        ("n + 1", {"n": 2**31 - 1}, "2147483647 + 1 is out of range for INT"),
        ("big * 2", {"big": 2**62}, "4611686018427387904 * 2 is out of range for BIGINT"),
        ("ABS(n)", {"n": -(2**31)}, "ABS(-2147483648) is out of range for INT"),
        ("big / n", {"big": -(2**63), "n": -1}, "/ -1 is out of range for BIGINT"),
        ("7 / n", {"n": 0}, "division by zero in 7 / 0"),
        ("MOD(7, m)", {"m": 0}, "division by zero in MOD(7, 0)"),
        ("m + 1", {"m": 10**38 - 1}, "+ 1 is out of range for DECIMAL(38, 0)"),
        ("ROUND(n, -1)", {"n": 2**31 - 1}, "ROUND(2147483647, -1) is out of range for INT"),
        ("CAST(n AS TINYINT)", {"n": 128}, "128 is out of range for TINYINT"),
        ("CAST(d AS BIGINT)", {"d": 1e19}, "1.0E19 is out of range for BIGINT"),
        ("CAST(d AS DECIMAL(3, 1))", {"d": 99.96}, "99.96 is out of range for DECIMAL(3, 1)"),
        ("CAST(s AS INT)", {"s": "12abc"}, '"12abc" cannot be cast to INT'),
        ("CAST(xs AS ARRAY<INT>)", {"xs": ["1", "two"]}, '"two" cannot be cast to INT'),
        ("ELEMENT(xs)", {"xs": ["a", "b"]}, "ELEMENT([a, b]) has more than one element"),
        ("REGEXP('a', s)", {"s": "(a"}, 'the regular expression "(a" is malformed'),
        ("REPEAT(s, n)", {"n": 2**30}, "would be longer than 64 MiB"),
        ("FROM_BASE64(s || 'Q')", {"s": "?"}, '"?Q" is not valid base64'),
        ("JSON_ARRAY(JSON(s))", {"s": "{a"}, '"{a" is not valid JSON'),
        ("JSON_VALUE(s, '$' ERROR ON ERROR)", {"s": "{a"}, "in the malformed JSON {a"),
        ("JSON_VALUE(s, '$' RETURNING INT ERROR ON ERROR)", {"s": "1.5"}, "finds no INT at"),
        ("JSON_VALUE('{}', s)", {"s": "$[x]"}, 'the JSON path "$[x]" is malformed'),
        ("MAP_FROM_ARRAYS(xs, ARRAY[1])", {"xs": []}, "differ in length"),
        ("SHA2(s, n + 255)", {"n": 2}, "SHA2 has 224, 256, 384 or 512 bits, not 257"),
        ("IF(n = 0, 1 / 0, n)", {"n": 0}, "division by zero in 1 / 0"),
    ],
)
def test_a_failing_row_is_explained(
    weir: Weir, expression: str, bad: dict[str, object], message: str
) -> None:
    job = table(weir, **bad) + f"SELECT {expression} AS computed FROM t;"
    report = weir.run(job, status=1).stderr
    assert message in report
    assert "computed" in report


@pytest.mark.parametrize(
    ("expression", "message"),
    [
        ("s = n", "cannot compare STRING with INT"),
        ("CASE WHEN n > 0 THEN n ELSE s END", "CASE mixes INT and STRING"),
        ("SPLIT_INDEX(s, ',')", "SPLIT_INDEX(text, separator, index)"),
        ("UPPPER(s)", 'Did you mean "UPPER"?'),
        ("REGEXP(s, '[a')", 'the regular expression "[a" is malformed'),
        ("FROM_UNIXTIME(big, 'yyyy-MM-ddTHH')", "has the unknown letter T"),
        ("CONVERT_TZ(s, 'UTC', 'Asia/Shanghia')", "Asia/Shanghia"),
        ("CAST(big AS TIMESTAMP(3))", "Use TO_TIMESTAMP_LTZ"),
        ("JSON_VALUE(s, '$.first name')", 'as $["first name"]'),
        ("JSON_VALUE(s, '$.a.max()')", 'max() in the JSON path "$.a.max()" is not supported'),
        ("JSON_QUERY(s, '$[?(@.a size 2)]')", "expected ==, !="),
        ("JSON_VALUE(s, '$' RETURNING DATE)", "an integer or DOUBLE, not DATE"),
        ("JSON_VALUE(s, '$' NULL ON NULL)", "ON EMPTY or ON ERROR"),
        ("`JSON_QUERY`(s, '$', 1)", "cannot apply JSON_QUERY"),
        ("JSON_STRING(MAP[n, s])", "a map's keys must be text"),
        ("ENCODE(s, 'UTF-9')", 'unknown character set "UTF-9"'),
        ("PRINTF('%tY', big)", "%t in the format"),
        ("ARRAY_CONTAINS(xs, n)", "cannot apply ARRAY_CONTAINS"),
        ("CURRENT_WATERMARK(TO_TIMESTAMP(s))", "CURRENT_WATERMARK takes an event time"),
        ("PARSE_JSON(s)", "PARSE_JSON is not supported: weir has no VARIANT type"),
        ("OBJECT_OF('User', 'name', s)", "OBJECT_OF is not supported"),
        ("SOURCE_WATERMARK()", "no connector has a watermark of its own"),
        ("PRINT(s, s)", "Insert into a table of the print connector"),
        ("lead(n)", "lead needs OVER"),
        ("RANK()", "RANK needs OVER"),
        ("{x '2024-01-01'}", "expected fn, d, t or ts"),
        ("{d 2024}", "a date or a time in quotes"),
        ("{fn INSERT(s, 1)}", "INSERT takes a text, a start, a length and a replacement"),
        ("(n - 1) DAY", "cannot apply TIME DIFFERENCE to (INT, INT)"),
        ("xs[0]", "index starts at 1"),
    ],
)
def test_a_wrong_expression_is_an_error_in_the_sql(
    weir: Weir, expression: str, message: str
) -> None:
    assert message in weir.run(table(weir) + f"SELECT {expression} FROM t;", status=2).stderr


def test_a_difference_keeps_fractions_of_a_second(weir: Weir) -> None:
    """Flink cuts these to whole seconds, so they are no conformance case."""
    times = "TIMESTAMP '2024-01-01 00:00:00.000250', TIMESTAMP '2024-01-01 00:00:01.500750'"
    query = f"""SELECT TIMESTAMPDIFF(MILLISECOND, {times}) AS millis,
        TIMESTAMPDIFF(MICROSECOND, {times}) AS micros;"""
    assert weir.query(query) == [{"millis": 1500, "micros": 1500500}]


def test_a_branch_that_is_not_taken_cannot_fail(weir: Weir) -> None:
    query = """SELECT id, IF(id > 3, 1 / 0, id) AS folded, n = 0 OR 6 / n > 5 AS either,
        COALESCE(id, CAST(s AS INT)) AS known, TRY_CAST(xs AS ARRAY<INT>) AS tried FROM t;"""
    assert weir.query(table(weir, n=0, s="x", xs=["1", "x"]) + query) == [
        {"id": 1, "folded": 1, "either": True, "known": 1, "tried": [1]},
        {"id": 2, "folded": 2, "either": True, "known": 2, "tried": None},
        {"id": 3, "folded": 3, "either": None, "known": 3, "tried": None},
    ]


@pytest.mark.parametrize(
    ("query", "kept"),
    [
        ("SELECT id, 6 / n AS share FROM t WHERE id > 1", {"id": 3, "share": None}),
        ("SELECT id FROM t WHERE 6 / n > 0", {"id": 1}),
    ],
)
def test_a_failing_row_goes_to_the_dead_letter_table(
    weir: Weir, query: str, kept: dict[str, object]
) -> None:
    columns = "id INT, share INT" if "share" in kept else "id INT"
    weir.run(f"""{table(weir, n=0)}
        CREATE TABLE dead (reason STRING)
        WITH ('connector' = 'filesystem', 'path' = 'dead', 'format' = 'json');
        CREATE TABLE kept ({columns})
        WITH ('connector' = 'filesystem', 'path' = 'kept', 'format' = 'json');
        SET 'dead-letter.table' = 'dead';
        INSERT INTO kept {query};""")

    def rows(name: str) -> list[object]:
        files = (weir.folder / name).glob("[!.]*")
        return [json.loads(line) for file in files for line in file.read_text().splitlines()]

    assert rows("kept") == [kept]
    assert rows("dead") == [{"reason": "division by zero in 6 / 0"}]
