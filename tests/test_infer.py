"""`weir infer FILE`, and the header of a CSV file."""

import csv
import gzip
import io
import json
import random
from datetime import datetime, timedelta
from decimal import Decimal

import pytest

from tests.inferred import infer, infer_file, json_lines, notes_of, rows_of, statement_of

NAMES = [
    "id",
    "select",
    "Order",
    "order",
    "a b",
    "x`y",
    "it's",
    "${HOME}",
    "--",
    "名前",
    "a.b",
    "*/",
]
TEXTS = ["", " a ", "007", "1.5", "true", "é😀", 'say "hi"', "a,b;c|d\te", "two\nlines", "\\N'"]


def random_time(dice):
    return datetime(2024, 5, 13) + timedelta(milliseconds=dice.randrange(10**7))


SCALARS = [
    lambda dice: dice.random() < 0.5,
    lambda dice: dice.randint(-(2**63), 2**63 - 1),
    lambda dice: dice.randint(-9, 9),
    lambda dice: dice.randint(0, 10 ** dice.randint(18, 45)),
    lambda dice: dice.random() * 10 ** dice.randint(-30, 30),
    lambda dice: round(dice.uniform(-100, 100), 2),
    lambda dice: dice.choice(TEXTS),
    lambda dice: random_time(dice).isoformat(" "),
    lambda dice: random_time(dice).isoformat("T", "milliseconds") + "Z",
    lambda dice: random_time(dice).isoformat() + "+05:30",
    lambda dice: random_time(dice).date().isoformat(),
    lambda dice: None,
]


def random_maker(dice, depth):
    """A function that makes the values of one field."""
    kind = dice.choice(["plain"] * 3 + ["mixed"] + ["row", "array", "map"] * (depth < 3))
    if kind == "plain":
        return dice.choice(SCALARS)
    if kind == "row":
        return random_row_maker(dice, depth + 1)
    inner = random_maker(dice, depth + 1)
    if kind == "mixed":
        other = dice.choice(SCALARS)
        return lambda dice: dice.choice([inner, other])(dice)
    if kind == "array":
        return lambda dice: [inner(dice) for _ in range(dice.randrange(3))]
    return lambda dice: {f"u{dice.randrange(10**6)}": inner(dice) for _ in range(dice.randrange(9))}


def random_row_maker(dice, depth):
    fields = [
        (name, random_maker(dice, depth), dice.choice([1, 1, 0.5, 0.02]))
        for name in dice.sample(NAMES, dice.randint(1, 4 if depth else 10))
    ]
    return lambda dice: {name: make(dice) for name, make, share in fields if dice.random() < share}


def is_same(given, read):
    """Whether a value that weir read says what the one in the record does."""
    if isinstance(read, str) and not isinstance(given, str):
        read = json.loads(read, parse_float=Decimal)
    if isinstance(given, dict):
        return all(is_same(given.get(key), read[key]) for key in {*given, *read})
    if isinstance(given, list):
        return len(given) == len(read) and all(map(is_same, given, read))
    if isinstance(given, str) and given != read:
        return datetime.fromisoformat(given) == datetime.fromisoformat(read)
    if isinstance(given, float):
        return Decimal(repr(given)) == read
    return given == read and isinstance(given, bool) == isinstance(read, bool)


@pytest.mark.parametrize("seed", range(40))
def test_the_table_reads_random_json(weir, seed):
    dice = random.Random(seed)
    make = random_row_maker(dice, 0)
    records = [{"n": n, **make(dice)} for n in range(dice.choice([1, 5, 300]))]
    rows = rows_of(weir, infer_file(weir, json_lines(records)))
    assert len(rows) == len(records)
    for record, row in zip(records, rows, strict=True):
        row.pop("event_time", None)
        assert is_same(record, row), (record, row)


def is_same_field(given, read):
    if given is None or given == "":
        return read in (None, "")
    if isinstance(read, str):
        return str(given) == read or is_same(given, read)
    return is_same(json.loads(given), read) if isinstance(given, str) else is_same(given, read)


@pytest.mark.parametrize("seed", range(40))
def test_the_table_reads_random_delimited_text(weir, seed):
    dice = random.Random(seed)
    names = dice.sample(NAMES, dice.randint(1, 6))
    makers = [[dice.choice(SCALARS) for _ in range(dice.choice([1, 1, 2]))] for _ in names]
    records = [
        [n, *(dice.choice(choices)(dice) for choices in makers)]
        for n in range(dice.choice([5, 2000]))
    ]
    has_header = dice.random() < 0.5
    text = io.StringIO()
    writer = csv.writer(
        text,
        delimiter=dice.choice(",\t;|"),
        quoting=dice.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
        lineterminator=dice.choice(["\n", "\r\n"]),
    )
    writer.writerows([["n", *names]] * has_header + records)
    rows = rows_of(weir, infer_file(weir, text.getvalue()))
    assert len(rows) == len(records)
    for record, row in zip(records, rows, strict=True):
        row.pop("event_time", None)
        assert not has_header or list(row) == ["n", *names]
        assert len(row) == len(record)
        assert all(map(is_same_field, record, row.values())), (record, row)


def test_a_rare_field_and_a_late_fraction_are_found(weir):
    records = [{"order": n, "price": n, "user": {"tags": ["a"]}} for n in range(50_000)]
    records[31_415]["coupon"] = {"code": "X"}
    records[-1]["price"] = 0.5
    ddl = infer_file(weir, json_lines(records))
    assert (
        "`order` BIGINT, `price` DOUBLE, `user` ROW<`tags` ARRAY<STRING>>, "
        "`coupon` ROW<`code` STRING> )" in statement_of(ddl)
    )
    query = "SELECT `order`, price FROM t WHERE coupon.code = 'X' OR price = 0.5;"
    assert rows_of(weir, ddl, query) == [
        {"order": 31_415, "price": 31_415},
        {"order": 49_999, "price": Decimal("0.5")},
    ]
    assert "sample of 10 records" in notes_of(infer(weir, "sample", "--limit", "10"))


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        (["null"], "STRING"),
        (["[]"], "ARRAY<STRING>"),
        (["{}"], "MAP<STRING, STRING>"),
        (["1", "9223372036854775807"], "BIGINT"),
        (["1", "9223372036854775808"], "DECIMAL(38, 0)"),
        (["1" * 39], "STRING"),
        (["1", "0.30000000000000004", "0.10000000000000001", "1e300"], "DOUBLE"),
        (["12.50", "3.99"], "DECIMAL(38, 2)"),
        (["9007199254740993", "0.5"], "DECIMAL(38, 1)"),
        (["1e999"], "STRING"),
        (["1", '"a"', "[1]"], "STRING"),
        (['"2024-05-13"'], "DATE"),
        (['"2024-02-30"'], "STRING"),
        (['"2024-05-13T08:00:00.1234Z"'], "TIMESTAMP_LTZ(6)"),
        (['{"200":1}', '{"404":2.5}'], "MAP<STRING, DOUBLE>"),
        (['{"":1,"a":2}'], "MAP<STRING, BIGINT>"),
        ([f'{{"{letter}":true}}' for letter in "abcdefghijklmnopqrst"], "MAP<STRING, BOOLEAN>"),
        ([f'{{"k{n}":{{"a":1}}}}' for n in range(2000)], "MAP<STRING, ROW<`a` BIGINT>>"),
        (['{"p50":1,"p999":2}'], "ROW<`p50` BIGINT, `p999` BIGINT>"),
    ],
)
def test_types(weir, values, expected):
    ddl = infer_file(weir, "".join(f'{{"v":{value}}}\n' for value in values))
    assert f"`v` {expected}" in statement_of(ddl)
    assert len(rows_of(weir, ddl)) == len(values)


def test_very_deep_and_very_wide_records_are_read(weir):
    deep = '{"a":' * 900 + "1" + "}" * 900
    wide = {
        f"g{g}": {f"f{chr(97 + f // 26)}{chr(97 + f % 26)}": f for f in range(400)}
        for g in range(30)
    }
    ddl = infer_file(weir, deep + "\n" + json_lines([wide]))
    assert rows_of(weir, ddl, "SELECT g0.fab AS early, g29['fab'] AS late FROM t;") == [
        {"early": None, "late": None},
        {"early": 1, "late": 1},
    ]


@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [
        ("2024-05-13 08:00:07", "2024-05-13 08:00:00", "2024-05-13 08:00:00"),
        ("2024-05-13T08:00:07.000001", "2024-05-13T08:00:00", "2024-05-13 08:00:00"),
        ("2024-05-13T08:00:07", "2024-05-13 08:00:00", "2024-05-13 08:00:00"),
        ("2024-05-13T08:00:07Z", "2024-05-13T08:00:00.25Z", "2024-05-13 08:00:00.25Z"),
        ("2024-05-13T08:00:07Z", "2024-05-13T03:30:00-04:30", "2024-05-13 08:00:00Z"),
        ("2024-05-13 10:00:07 +0200", "2024-05-13 10:00:00 +0200", "2024-05-13 08:00:00Z"),
        (1715587207, 1715587200, "2024-05-13 08:00:00Z"),
        (1715587207, 1715587200.5, "2024-05-13 08:00:00.5Z"),
        (1715587207000, 1715587200001, "2024-05-13 08:00:00.001Z"),
        ("1715587207000", "1715587200001", "2024-05-13 08:00:00.001Z"),
        (1715587207000000000, 1715587200001000000, "2024-05-13 08:00:00.001Z"),
    ],
)
@pytest.mark.parametrize("layout", ["json", "nested", "csv"])
def test_the_watermark_allows_for_the_disorder(weir, layout, first, second, expected):
    text = {
        "json": json_lines({"ts": time} for time in (first, second)),
        "nested": json_lines({"meta": {"createdAt": time}} for time in (first, second)),
        "csv": f"n,ts\n1,{first}\n2,{second}\n",
    }[layout]
    ddl = infer_file(weir, text)
    column = "event_time" if "`event_time`" in ddl else "ts"
    assert f"WATERMARK FOR `{column}` AS `{column}` - INTERVAL '10' SECOND" in ddl
    zone = "SET 'table.local-time-zone' = 'Asia/Tokyo';"
    assert rows_of(weir, zone + ddl)[1][column] == expected


def test_no_row_of_the_sample_is_late(weir):
    dice = random.Random(1)
    times = [1715587200_000 + 100 * n - dice.randrange(90_000) for n in range(5000)]
    records = ({"expires_at": time + 10**9, "id": time, "ts": time} for time in times)
    ddl = infer_file(weir, json_lines(records))
    assert "TO_TIMESTAMP_LTZ(`ts`, 3)" in ddl
    assert "INTERVAL '2' MINUTE" in ddl
    query = """SELECT COUNT(*) AS n
               FROM TUMBLE(TABLE t, DESCRIPTOR(event_time), INTERVAL '1' SECOND)
               GROUP BY window_start, window_end;"""
    assert sum(row["n"] for row in rows_of(weir, ddl, query)) == len(times)


@pytest.mark.parametrize(
    ("records", "note"),
    [
        ([{"user_id": 1715587200}], "no field looks like a time"),
        ([{"ts": 1715587200}, {"ts": None}], "`ts` has no time in 1 of 2 rows"),
        ([{"at": "2024-05-13 08:00"}, {"at": "2023-05-14 08:00"}], "out of order by 365 days"),
    ],
)
def test_there_is_no_watermark_that_would_lose_rows(weir, records, note):
    ddl = infer_file(weir, json_lines(records))
    assert "WATERMARK" not in ddl
    assert note in notes_of(ddl)


OLD, NEW, OTHER = {"id": 1, "city": "Oslo"}, {"id": 1, "city": "Bonn"}, {"id": 2, "city": None}
DEBEZIUM = [
    {"op": "r", "before": None, "after": OLD, "source": {"table": "a"}},
    {"op": "c", "before": None, "after": OTHER},
    {"op": "u", "before": OLD, "after": NEW},
    {"op": "d", "before": OTHER, "after": None},
]
CANAL = {"table": "a", "pkNames": ["id"], "mysqlType": {"id": "int(11)", "city": "varchar(9)"}}
MAXWELL = {"database": "d", "table": "a", "primary_key_columns": ["id"]}


@pytest.mark.parametrize(
    ("name", "records"),
    [
        ("debezium-json", DEBEZIUM),
        ("debezium-json", [{"schema": {"fields": []}, "payload": each} for each in DEBEZIUM]),
        (
            "canal-json",
            [
                {"type": "ALTER", "isDdl": True, "data": None, "table": "other"},
                CANAL | {"type": "INSERT", "data": [OLD | {"id": "1"}, OTHER | {"id": "2"}]},
                CANAL | {"type": "UPDATE", "data": [NEW | {"id": "1"}], "old": [{"city": "Oslo"}]},
                CANAL | {"type": "DELETE", "data": [OTHER | {"id": "2"}]},
            ],
        ),
        (
            "maxwell-json",
            [
                MAXWELL | {"type": "insert", "data": OLD},
                MAXWELL | {"type": "update", "data": NEW, "old": {"city": "Oslo"}},
            ],
        ),
    ],
)
def test_changes_are_unwrapped(weir, name, records):
    ddl = infer_file(weir, json_lines(records))
    assert f"'format' = '{name}'" in ddl
    assert ("PRIMARY KEY (`id`)" in ddl) == (name != "debezium-json")
    assert weir.query(ddl + "SELECT * FROM t;") == [NEW]


def test_canal_tells_numbers_from_codes(weir):
    types = {"zip": "char(5)", "total": "decimal(10,3)", "weight": "double"}
    row = {"zip": "12345", "total": "1.5", "weight": None}
    ddl = infer_file(
        weir, json_lines([CANAL | {"type": "INSERT", "mysqlType": types, "data": [row]}])
    )
    assert "`zip` STRING, `total` DECIMAL(38, 3), `weight` DOUBLE )" in statement_of(ddl)


def test_an_event_with_type_and_data_is_no_change(weir):
    record = {"type": "insert", "data": {"text": "a"}, "user": "ann"}
    assert rows_of(weir, infer_file(weir, json_lines([record]))) == [record]


@pytest.mark.parametrize(
    "lines",
    [
        [f"2024-05-13 08:00:0{n},123 INFO started" for n in range(5)],
        [f'10.0.0.{n} - - [13/May/2024] "GET /" 200 "Agent (X11; a, b)"' for n in range(5)],
        ["Hello, this is a line", "Well, so is this"],
        ["[2024-05-13] one", "two, three", "{four}"],
    ],
)
def test_log_lines_stay_whole(weir, lines):
    assert rows_of(weir, infer_file(weir, "\n".join(lines))) == [{"line": each} for each in lines]


@pytest.mark.parametrize(
    ("text", "rows"),
    [
        ("name,city\nAnn,Oslo\n", [{"name": "Ann", "city": "Oslo"}]),
        ("Ann,Oslo\n", [{"field_1": "Ann", "field_2": "Oslo"}]),
        ("a,a,\n1,2,3\n", [{"a": 1, "a_2": 2, "field_3": 3}]),
        ("zip;n\n01234;1,5\n", [{"zip": "01234", "n": "1,5"}]),
        ("a\tb\n1\t\\N\n\\N\t2\n", [{"a": 1, "b": None}, {"a": None, "b": 2}]),
        ('n\tsize\n1\t"big" one\n', [{"n": 1, "size": '"big" one'}]),
        ('n,s\n1,"a \\"b\\", c"\n', [{"n": 1, "s": 'a "b", c'}]),
        ("# made today\nn|s\n1|a\n2|b\n", [{"n": 1, "s": "a"}, {"n": 2, "s": "b"}]),
    ],
)
def test_dialects_and_headers(weir, text, rows):
    assert rows_of(weir, infer_file(weir, text)) == rows


def test_an_empty_number_beyond_the_sample_is_null(weir):
    (weir.folder / "sample").write_text("n,m\n1,2\n3,\n")
    ddl = infer(weir, "sample", "--limit", "1")
    assert rows_of(weir, ddl) == [{"n": 1, "m": 2}, {"n": 3, "m": None}]


def test_a_column_that_text_spoils_is_named(weir):
    ddl = infer_file(weir, "x,y\n1,2\n3,n/a\n5,6\n")
    assert '`y` is a STRING, since it has text such as "n/a"' in notes_of(ddl)


@pytest.mark.parametrize("clean", ['{"n":1,"s":"é"}\n{"n":2,"s":"b"}\n', "n,s\n1,é\n2,b\n"])
@pytest.mark.parametrize(
    "save",
    [
        lambda text: "\ufeff" + text.replace("\n", "\r\n"),
        lambda text: "\n \n" + text.replace("\n", "\n\n"),
        str.rstrip,
    ],
)
def test_files_as_people_save_them(weir, clean, save):
    ddl = infer_file(weir, save(clean))
    assert statement_of(ddl) == statement_of(infer_file(weir, clean, "clean")).replace(
        "clean", "sample"
    )
    assert rows_of(weir, ddl) == [{"n": 1, "s": "é"}, {"n": 2, "s": "b"}]


@pytest.mark.parametrize(
    ("contents", "message"),
    [
        (b"", "no record"),
        (b"\n \n", "no record"),
        (b"{}\n", "no record has a field"),
        ("n,s\n1,a\n".encode("utf-16"), "UTF-16"),
        ('{"n":1}\n'.encode("utf-16-be"), "UTF-16"),
        (gzip.compress(b"a,b\n", mtime=0), "gzip"),
        (json.dumps([{"n": 1}], indent=2).encode(), "jq -c"),
        (json.dumps({"n": 1}, indent=2).encode(), "jq -c"),
        (b'[{"n":1},\n{"n":2}]', "jq -c"),
        (b"Sales,,\na,b,c\n1,2,3\n", "header seems to be line 2"),
        (b"Plan,,Fact,\na,b,c,d\n1,2,3,4\n", "header seems to be line 2"),
        (b"Sales\na,b\n1,2\n3,4\n", "header seems to be line 2"),
    ],
)
def test_what_no_table_can_read_is_explained(weir, contents, message):
    (weir.folder / "sample").write_bytes(contents)
    process = weir.spawn("infer", "sample").wait(1)
    assert message in process.stderr
    assert process.stdout == ""


@pytest.mark.parametrize(
    ("name", "good", "broken"),
    [("json", '{"a":1,"b":2}\n', '{"c":"\x1b[2J\rDROP\n'), ("csv", "1,2\n", "\x1b[2J,x,y\n")],
)
def test_broken_records_are_counted_and_leave_no_trace(weir, name, good, broken):
    ddl = infer_file(weir, good * 5 + broken + good * 5 + broken)
    assert "2 of them cannot be read, such as record 6" in notes_of(ddl)
    assert "\x1b" not in ddl
    advice = f"'{name}.ignore-parse-errors' = 'true'"
    assert advice in notes_of(ddl)
    rows = rows_of(weir, ddl.replace(") WITH (", f") WITH ({advice},"))
    assert [list(row.values()) for row in rows] == [[1, 2]] * 10


@pytest.mark.parametrize("name", ["it's ${HOME}.json", "$${a}", "file:a", "2024\n-- x.json"])
def test_a_path_stays_text(weir, name):
    assert rows_of(weir, infer_file(weir, '{"n":1}', name)) == [{"n": 1}]


def test_a_field_that_sql_cannot_name_is_left_out(weir):
    ddl = infer_file(weir, json_lines([{"n": 1, "": 2, "\x1b[2J": 3}]))
    assert 'The field "\\x1b[2J" is left out' in notes_of(ddl)
    assert rows_of(weir, ddl) == [{"n": 1}]


def test_a_folder_gives_its_name_and_each_file_has_a_header(weir):
    (weir.folder / "my-sales").mkdir()
    (weir.folder / "my-sales/a.csv").write_text("n,s\n1,a\n")
    (weir.folder / "my-sales/b.csv").write_text("\n" * 5000 + '"n\nn",s\n2.5,b\n')
    ddl = weir.spawn("infer", "my-sales").wait().stdout
    job = "SET 'execution.batch-rows' = '1';" + ddl + "SELECT SUM(n) AS total FROM my_sales;"
    assert weir.query(job) == [{"total": 3.5}]


def test_a_header_is_only_for_files_that_are_read(weir):
    ddl = infer_file(weir, "n,s\n1,a\n")
    without = weir.run(ddl.replace("'true'", "'false'") + "SELECT * FROM t;", status=1)
    assert "set 'csv.header' = 'true'" in without.stderr
    written = weir.run(ddl + "INSERT INTO t VALUES (1, 'a');", status=2)
    assert "'csv.header' is only for files that are read" in written.stderr
