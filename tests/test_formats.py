"""Files as people save them: each gives the clean file's rows, or a message that says why not."""

import gzip
from typing import Any

import pytest

from tools.weir import Weir

COLUMNS = "id INT, name STRING"
ROWS = [{"id": 1, "name": "ann"}, {"id": 2, "name": "Zoë"}]
JSON = '{"id":1,"name":"ann"}\n{"id":2,"name":"Zoë"}\n'
CSV = "1,ann\n2,Zoë\n"


def table(name: str, path: str, form: str, columns: str, options: str) -> str:
    return (
        f"CREATE TABLE {name} ({columns}) WITH "
        f"('connector' = 'filesystem', 'path' = '{path}', 'format' = '{form}'{options});\n"
    )


def reading(weir: Weir, form: str, content: str | bytes, columns: str, options: str = "") -> str:
    path = weir.folder / "input"
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return table("t", str(path), form, columns, options) + "SELECT * FROM t;"


@pytest.mark.parametrize(
    ("form", "content"),
    [
        ("json", "\ufeff" + JSON),
        ("json", JSON.replace("\n", "\r\n")),
        ("json", "\n" + JSON.replace("\n", "\n \t\n\n")),
        ("json", JSON.rstrip()),
        ("json", "[" + JSON.replace("\n", ",", 1).rstrip() + "]"),
        ("csv", "\ufeff" + CSV),
        ("csv", CSV.replace("\n", "\r\n")),
        ("csv", CSV.replace("\n", "\r")),
        ("csv", "\n" + CSV.replace("\n", "\n  \n")),
        ("csv", CSV.rstrip()),
        ("csv", CSV.replace("\n", ",\n")),
        ("csv", '\ufeff"1","ann"\r\n"2","Zoë"\r\n'),
    ],
)
def test_gives_the_clean_rows(weir: Weir, form: str, content: str) -> None:
    assert weir.query(reading(weir, form, content, COLUMNS)) == ROWS


@pytest.mark.parametrize(
    ("form", "content", "cause"),
    [
        ("json", '{\n  "id": 1\n}\n', "spread over several lines"),
        ("json", JSON.encode("utf-16"), "UTF-16"),
        ("json", gzip.compress(JSON.encode(), mtime=0), "gzip"),
        ("json", b"\x28\xb5\x2f\xfd\x04", "zstd"),
        ("json", JSON.encode("latin-1"), "the byte 0xeb"),
        ("json", JSON.replace("\n", ""), "expected the end of the record"),
        ("json", JSON.replace("\n", "\r"), "a carriage return alone"),
        ("json", "{'id':1}\n", "a key in double quotes"),
        ("json", '{"id":1,"other":[1,,2]}\n', 'byte 20: expected a value, but found ",2]}"'),
        ("json", '{"id":1,"name":"a\\qb"}\n', "expected an escape"),
        ("csv", "id,name\n" + CSV, "header line"),
        ("csv", CSV.replace(",", ";"), "'csv.field-delimiter' = ';'"),
        ("csv", CSV.replace(",", "\t"), "'csv.field-delimiter' = '\\t'"),
        ("csv", "# people\n" + CSV, "'csv.allow-comments'"),
        ("csv", CSV.encode("utf-16"), "UTF-16"),
        ("csv", CSV.encode("latin-1"), "not valid UTF-8"),
        ("csv", '1,"ann\n2,bo\n', "a quote is not closed"),
        ("csv", '1,"say \\"hi\\""\n', "'csv.escape-character'"),
        ("csv", "1,ann,30\n", "expected 2 fields, but found 3"),
        ("csv", "N/A,bo 2\n", "'csv.null-literal' = 'N/A'"),
        ("csv", ",ann\n", "'csv.null-literal' = ''"),
    ],
)
def test_names_the_cause(weir: Weir, form: str, content: str | bytes, cause: str) -> None:
    assert cause in weir.run(reading(weir, form, content, COLUMNS), status=1).stderr


@pytest.mark.parametrize(
    ("sql_type", "value", "cause"),
    [
        ("INT", "1.5", '"1.5" as INT: it is not written as a whole number'),
        ("INT", "2147483648", '"2147483648" as INT: it is out of range'),
        ("DECIMAL(4, 2)", "100", '"100" as DECIMAL(4, 2): it is out of range'),
        ("DOUBLE", '"1,5"', '"1,5" as DOUBLE: it is not a plain number'),
        ("BOOLEAN", "1", "expected true or false"),
        ("DATE", '"2023-02-29"', "expected a date that exists"),
        ("TIMESTAMP(3)", '"2024-01-01T00:00:00"', "'json.timestamp-format.standard' = 'ISO-8601'"),
        ("TIMESTAMP(3)", '"2024-01-01 00:00:00Z"', "needs a TIMESTAMP_LTZ column"),
        ("TIMESTAMP(3)", "1704067200000", "TO_TIMESTAMP_LTZ"),
        ("ARRAY<INT>", '{"a":1}', "expected an array"),
        ("BYTES", '"a*=="', "Base64"),
    ],
)
def test_names_the_field_that_does_not_fit(
    weir: Weir, sql_type: str, value: str, cause: str
) -> None:
    job = reading(weir, "json", f'{{"person":{{"age":{value}}}}}\n', f"person ROW<age {sql_type}>")
    message = weir.run(job, status=1).stderr
    assert "person.age" in message
    assert cause in message


@pytest.mark.parametrize(
    ("form", "columns", "options", "cause"),
    [
        ("json", "m MAP<INT, INT>", "", "declare them STRING"),
        ("csv", "m ARRAY<ARRAY<INT>>", "", 'cannot hold the ARRAY column "m"'),
        ("csv", COLUMNS, ", 'csv.field-delimiter' = '||'", "must be one character"),
        ("csv", COLUMNS, ", 'csv.field-delimiter' = '\"'", "cannot be the quote"),
        ("csv", COLUMNS, ", 'csv.quote-character' = ''", "must be one ASCII character"),
        ("raw", COLUMNS, "", "one physical column"),
        ("raw", "d DATE", "", "cannot hold the DATE column"),
        ("raw", "s STRING", ", 'raw.charset' = 'klingon'", "klingon"),
    ],
)
def test_refuses_a_table(weir: Weir, form: str, columns: str, options: str, cause: str) -> None:
    assert cause in weir.run(reading(weir, form, "", columns, options), status=2).stderr


def test_an_unclosed_quote_spoils_only_its_line(weir: Weir) -> None:
    job = reading(weir, "csv", '0,"oops\n' + CSV, COLUMNS, ", 'csv.ignore-parse-errors' = 'true'")
    assert weir.query(job) == ROWS


@pytest.mark.parametrize(("form", "content"), [("json", '{"id":"x","name":"a"}'), ("csv", "x,a")])
def test_an_unused_column_is_not_converted(weir: Weir, form: str, content: str) -> None:
    job = reading(weir, form, content, COLUMNS).replace("SELECT *", "SELECT name")
    assert weir.query(job) == [{"name": "a"}]


def test_raw_text_must_be_in_its_charset(weir: Weir) -> None:
    content = "Zoë\n".encode("latin-1")
    assert "'raw.charset'" in weir.run(reading(weir, "raw", content, "s STRING"), status=1).stderr
    job = reading(weir, "raw", content, "s STRING", ", 'raw.charset' = 'ISO-8859-1'")
    assert weir.query(job) == [{"s": "Zoë"}]


@pytest.mark.parametrize(("mode", "written"), [("FAIL", None), ("DROP", [{"line": '{"m":{}}'}])])
def test_a_null_map_key(weir: Weir, mode: str, written: list[dict[str, Any]] | None) -> None:
    out = str(weir.folder / "out")
    options = f", 'json.map-null-key.mode' = '{mode}'"
    job = (
        table("sink", out, "json", "m MAP<STRING, INT>", options)
        + table("written", out, "raw", "line STRING", "")
        + reading(weir, "json", '{"id":1}', COLUMNS).replace(
            "SELECT * FROM t;", "INSERT INTO sink SELECT MAP[name, id] FROM t;\n"
        )
        + "SELECT * FROM written;"
    )
    if written is None:
        assert "'json.map-null-key.mode'" in weir.run(job, status=1).stderr
    else:
        assert weir.query(job) == written


HEADER = ", 'csv.header' = 'true'"
TEXTS = "id STRING, name STRING"


def test_a_header_that_fails_no_conversion_draws_advice(weir: Weir) -> None:
    job = reading(weir, "csv", '\ufeff\r\n"ID", name\r\n' + CSV, TEXTS)
    assert len(weir.query(job)) == 3
    assert "set 'csv.header' = 'true'" in weir.processes[-1].stderr
    assert "csv.header" not in weir.run(reading(weir, "csv", CSV, TEXTS)).stderr


@pytest.mark.parametrize(
    ("start", "cause"),
    [
        ("name,id\n", "columns in another order"),
        ("sep=,\nid,name\n", "other lines above the names"),
        ("People,\n,\nid,name\n", "other lines above the names"),
    ],
)
def test_a_header_that_would_be_misread_is_named(weir: Weir, start: str, cause: str) -> None:
    assert cause in weir.run(reading(weir, "csv", start + CSV, TEXTS, HEADER), status=1).stderr


def test_csv_takes_both_spellings_of_a_timestamp(weir: Weir) -> None:
    lines = [f"2024-03-15{gap}10:20:30.5,2024-03-15{gap}10:20:30Z\n" for gap in " TT "]
    rows = weir.query(reading(weir, "csv", "".join(lines), "t TIMESTAMP(3), z TIMESTAMP_LTZ(3)"))
    assert rows == 4 * [{"t": "2024-03-15 10:20:30.5", "z": "2024-03-15 10:20:30Z"}]
