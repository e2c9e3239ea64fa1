"""The thrift format, against Apache Thrift's Python library."""

import base64
import random
import struct
import uuid

import pytest
from thrift.Thrift import TType
from thrift.transport.TTransport import TMemoryBuffer

from tests.kafka_tables import WHOLE, table
from tests.test_rejects import DEAD_LETTERS, rows_in
from tests.thrift_records import (
    PROTOCOLS,
    decode,
    define,
    encode,
    file_table,
    framed,
    options,
    unframed,
)

both_protocols = pytest.mark.parametrize("protocol", PROTOCOLS)
ONE_WORKER = {"parallelism.default": 1}

EVENTS = """
enum Platform { WEB = 1, IOS, ANDROID = 7 }
struct Hop { 1: required string host, 2: optional i64 at }
union Target { 1: string url, 2: i32 item }
struct Search {
  1: required i64 id
  2: required string query
  3: optional Platform platform
  4: optional list<Hop> hops
  5: optional Target target
  6: optional map<i32, string> labels
  40: optional bool is_new
}
"""
NEWER = (
    EVENTS.replace("ANDROID = 7", "ANDROID = 7, WATCH = 9")
    .replace("i64 at", "i64 at, 3: double load")
    .replace("40:", "7: map<string, list<set<bool>>> extra, 8: Hop origin, 9: bool flag, 40:")
)
COLUMNS = """id BIGINT, query STRING, platform STRING, hops ARRAY<ROW<host STRING, `at` BIGINT>>,
             target ROW<url STRING, item INT>, labels MAP<INT, STRING>, is_new BOOLEAN"""


def read(weir, records, protocol, columns=COLUMNS, selected="*", struct_name="Search"):
    """The rows, and the dead letters in order."""
    (weir.folder / "input").write_bytes(records if isinstance(records, bytes) else framed(records))
    for old in weir.folder.glob("side/*"):
        old.unlink()
    source = file_table("input", columns, options(struct_name, protocol))
    job = f"{DEAD_LETTERS}{source}SELECT {selected} FROM input;"
    rows = weir.query(job, "--fresh", settings=ONE_WORKER)
    return rows, sorted(rows_in(weir.folder / "side"), key=lambda letter: letter["offset"])


def unchecked(value):
    """As a writer that does not know which fields are required would make it."""
    value.validate = lambda: None
    return value


def written_by(protocol, *steps):
    """Each step is a method of the library's protocol, without "write", and its arguments."""
    output = TMemoryBuffer()
    writer = PROTOCOLS[protocol].getProtocol(output)
    for method, *arguments in steps:
        getattr(writer, f"write{method}")(*arguments)
    return output.getvalue()


def field(kind, number, *steps):
    return [("FieldBegin", "", kind, number), *steps, ("FieldEnd",)]


def record_of(*fields):
    steps = [step for one in fields for step in one]
    return [("StructBegin", ""), *steps, ("FieldStop",), ("StructEnd",)]


@both_protocols
def test_ingest_keeps_broken_events_as_dead_letters_and_reads_a_newer_writer(weir, kafka, protocol):
    old, new = define(weir.folder, EVENTS), define(weir.folder, NEWER, "newer")
    whole = encode(old.Search(1, "shoes", old.Platform.IOS, [old.Hop("a", 5)]), protocol)
    incomplete = encode(unchecked(old.Search(id=2)), protocol)
    newer = new.Search(3, "hats", new.Platform.WATCH, [new.Hop("b", 6, 0.5)], is_new=True)
    newer.extra, newer.origin, newer.flag = {"k": [{True}, set()]}, new.Hop("c"), False
    topic = kafka.topic()
    kafka.produce(topic, [whole, whole[:-3], incomplete, encode(newer, protocol)])
    source = table(kafka, "searches", topic, WHOLE | options("Search", protocol), COLUMNS)

    rows = weir.query(f"{DEAD_LETTERS}{source}SELECT id, platform, hops, is_new FROM searches;")
    assert rows == [
        {"id": 1, "platform": "IOS", "hops": [{"host": "a", "at": 5}], "is_new": None},
        {"id": 3, "platform": "9", "hops": [{"host": "b", "at": 6}], "is_new": True},
    ]
    cut, missing = sorted(rows_in(weir.folder / "side"), key=lambda letter: letter["offset"])
    assert (cut["offset"], cut["reason"]) == (1, "the Thrift record is cut off")
    assert base64.b64decode(cut["raw"]) == whole[:-3]
    assert (missing["offset"], missing["field"]) == (2, "query")
    assert missing["reason"] == "the required field 2 of Search is missing"
    failed = weir.run(f"{source}SELECT COUNT(*) FROM searches;", "--fresh", status=1)
    assert "cut off" in failed.stderr


@both_protocols
def test_keys_and_values_of_an_upsert_topic(weir, kafka, protocol):
    types = define(weir.folder, "struct Key {1: required i32 id} struct Sum {1: i32 id, 2: i64 n}")
    topic = kafka.topic()
    formats = options("Key", protocol, "key.") | options("Sum", protocol, "value.")
    upsert = {"connector": "upsert-kafka", "format": None} | formats
    columns = "id INT, n BIGINT, PRIMARY KEY (id) NOT ENFORCED"
    insert = "INSERT INTO sums VALUES (1, 10), (2, 20);"
    weir.run(table(kafka, "sums", topic, upsert, columns) + insert, settings=ONE_WORKER)
    written = {
        decode(types.Key, message.key(), protocol).id: decode(types.Sum, message.value(), protocol)
        for message in kafka.read(topic, settle_s=0.2)
    }
    assert written == {1: types.Sum(1, 10), 2: types.Sum(2, 20)}

    kafka.produce(topic, [None], key=encode(types.Key(1), protocol))
    bounded = upsert | {"scan.bounded.mode": "latest-offset"}
    select = table(kafka, "sums", topic, bounded, columns) + "SELECT * FROM sums;"
    assert weir.query(select, "--fresh") == [{"id": 2, "n": 20}]


def test_a_record_without_a_key_has_null_in_the_columns_of_the_key(weir, kafka):
    types = define(weir.folder, "struct Key {1: required i32 id} struct Sum {1: i64 n}")
    topic = kafka.topic()
    kafka.produce(topic, [encode(types.Sum(1), "binary")], key=encode(types.Key(7), "compact"))
    kafka.produce(topic, [encode(types.Sum(2), "binary"), None])
    formats = options("Key", "compact", "key.") | options("Sum", "binary", "value.")
    layout = {"format": None, "key.fields": "id", "value.fields-include": "EXCEPT_KEY"}
    source = table(kafka, "sums", topic, WHOLE | formats | layout, "id INT, n BIGINT")
    assert weir.query(f"{source}SELECT * FROM sums;") == [{"id": 7, "n": 1}, {"id": None, "n": 2}]


class RandomSchema:
    """Each type is its IDL, its SQL, and a function that gives a value and that value in JSON."""

    def __init__(self, seed):
        self.rng = random.Random(seed)
        self.idl = "enum Colour { RED = -2, GREEN, BLUE = 300 }\n"
        self.types = None

    def integer(self, bits):
        bound = 1 << self.rng.choice([bits - 1, self.rng.randrange(bits)])
        value = self.rng.choice([-bound, bound - 1, self.rng.randrange(-bound, bound)])
        return value, value

    def text(self):
        alphabet = self.rng.choice(["abc", "a\"'\n\0\\é€😀"])
        value = "".join(self.rng.choices(alphabet, k=self.rng.choice([0, 3, 15, 16, 17, 200])))
        return value, value

    def binary(self):
        value = self.rng.randbytes(self.rng.randrange(20))
        return value, base64.b64encode(value).decode()

    def key_type(self):
        colours = [(-2, "RED"), (-1, "GREEN"), (300, "BLUE")]
        return self.rng.choice(
            [
                ("string", "STRING", self.text),
                ("Colour", "STRING", lambda: self.rng.choice(colours)),
            ]
        )

    def scalar(self):
        rng = self.rng
        return rng.choice(
            [
                self.key_type(),
                self.key_type(),
                ("bool", "BOOLEAN", lambda: (rng.random() < 0.5,) * 2),
                ("byte", "TINYINT", lambda: self.integer(8)),
                ("i16", "SMALLINT", lambda: self.integer(16)),
                ("i32", rng.choice(["INT", "BIGINT"]), lambda: self.integer(32)),
                ("i64", "BIGINT", lambda: self.integer(64)),
                ("double", "DOUBLE", lambda: (rng.uniform(-1e9, 1e9),) * 2),
                ("binary", "BYTES", self.binary),
                ("Colour", "INT", lambda: (rng.choice([-2, 300, 5]),) * 2),
            ]
        )

    def several(self, make, depth):
        return [make() for _ in range(self.rng.choice([0, 1, 2, 15 if depth < 2 else 3]))]

    def any_type(self, depth):
        shape = self.rng.choice(["scalar"] * 4 + ["list", "set", "map", "struct"] * (depth > 0))
        if shape == "scalar":
            return self.scalar()
        if shape == "struct":
            return self.struct(depth - 1, self.rng.randint(1, 4))
        idl, sql, make = self.scalar() if shape == "set" else self.any_type(depth - 1)
        if shape == "map":
            key_idl, key_sql, make_key = self.key_type()

            def make_map():
                entries = self.several(lambda: (make_key(), make()), depth)
                return tuple({key[i]: value[i] for key, value in entries} for i in (0, 1))

            return f"map<{key_idl}, {idl}>", f"MAP<{key_sql}, {sql}>", make_map

        def make_list():
            pairs = self.several(make, depth)
            pairs = list(set(pairs)) if shape == "set" else pairs
            return [value for value, _ in pairs], [shown for _, shown in pairs]

        return f"{shape}<{idl}>", f"ARRAY<{sql}>", make_list

    def struct(self, depth, count):
        ids = self.rng.sample([*range(1, 2 * count + 20), 300, 32767], count)
        ids = self.rng.choice([ids, range(1, count + 1)])
        fields = [
            (n, self.rng.choice(["required", "optional", ""]), self.any_type(depth)) for n in ids
        ]
        name = f"S{len(self.idl)}"
        lines = "".join(f"  {n}: {need} {kind[0]} f{n}\n" for n, need, kind in fields)
        self.idl += f"struct {name} {{\n{lines}}}\n"

        def make():
            pairs = {
                f"f{n}": kind[2]()
                if need == "required" or self.rng.random() < 0.7
                else (None, None)
                for n, need, kind in fields
            }
            value = getattr(self.types, name)(**{key: pair[0] for key, pair in pairs.items()})
            return value, {key: pair[1] for key, pair in pairs.items()}

        return name, f"ROW<{', '.join(f'f{n} {kind[1]}' for n, _, kind in fields)}>", make


@both_protocols
@pytest.mark.parametrize("seed", range(6))
def test_random_records_of_random_structs_go_both_ways(weir, protocol, seed):
    schema = RandomSchema(seed)
    name, row_type, make = schema.struct(3, 70 if seed == 0 else 10)
    schema.types = define(weir.folder, schema.idl)
    columns = row_type.removeprefix("ROW<").removesuffix(">")
    values, shown = zip(*(make() for _ in range(40)), strict=True)
    records = [encode(value, protocol) for value in values]
    # Each record is followed by a copy that is cut off.
    mixed = [r[:end] for r in records for end in (None, schema.rng.randrange(len(r)))]

    rows, letters = read(weir, mixed, protocol, columns, struct_name=name)
    assert rows == list(shown)
    assert len(letters) == len(records)
    chosen = schema.rng.sample(list(shown[0]), 2)
    rows, letters = read(weir, mixed, protocol, columns, ", ".join(chosen), name)
    assert rows == [{key: row[key] for key in chosen} for row in shown]
    assert len(letters) == len(records)

    (weir.folder / "input").write_bytes(framed(records))
    tables = [file_table(t, columns, options(name, protocol)) for t in ("input", "output")]
    settings = ONE_WORKER | {"execution.batch-rows": 7}
    weir.run(
        "".join(tables) + "INSERT INTO output SELECT * FROM input;", "--fresh", settings=settings
    )
    (part,) = (weir.folder / "output").glob("[!.]*")
    assert unframed(part.read_bytes()) == records


@both_protocols
@pytest.mark.parametrize("selected", ["*", "id", "COUNT(*)"])
def test_what_is_broken_is_bad_whatever_the_query_uses(weir, protocol, selected):
    types = define(weir.folder, EVENTS)
    retyped = define(
        weir.folder, EVENTS.replace("map<i32,", "map<i64,").replace("bool", "i16"), "b"
    )
    hops = [types.Hop("a", 1 << 60), types.Hop("b")]
    whole = encode(types.Search(1, "q", 1, hops, types.Target("u"), {1: "x"}, True), protocol)
    other = "compact" if protocol == "binary" else "binary"
    broken = [
        (
            types.Search(1, "q", hops=[unchecked(types.Hop(at=1))]),
            "hops.host",
            "field 1 of Hop is missing",
        ),
        (types.Search(1, "q", target=types.Target("u", 1)), "target", "holds 2 fields"),
        (retyped.Search(1, "q", is_new=3), "is_new", "holds i16 where the IDL has bool"),
        (retyped.Search(1, "q", labels={1: "x"}), "labels", "holds i64 where the IDL has i32"),
    ]
    records = [encode(value, protocol) for value, _, _ in broken]
    records += [whole + b"\0", encode(types.Search(1, "q"), other)]
    records += [whole[:length] for length in range(len(whole))]
    rows, letters = read(weir, [*records, whole], protocol, selected=selected)
    assert [next(iter(row.values())) for row in rows] == [1]
    assert [base64.b64decode(letter["raw"]) for letter in letters] == records
    for letter, (_, path, reason) in zip(letters, broken, strict=False):
        assert letter["field"] == path
        assert reason in letter["reason"]
    trailing, mistaken, *cut = (letter["reason"] for letter in letters[len(broken) :])
    assert "follow the end" in trailing
    assert f"set 'thrift.protocol' = '{other}'" in mistaken
    assert set(cut) == {"the Thrift record is cut off"}


HUGE_VARINT = b"\xff\xff\xff\xff\x07"
HOSTILE = {
    "binary": [
        (b"\x0b\x00\x02\x7f\xff\xff\xffabc", "cut off"),
        (b"\x0b\x00\x63\xff\xff\xff\xfbabc", "cut off"),
        (b"\x0f\x00\x04\x0c\x7f\xff\xff\xff\x00", "cut off"),
        (b"\x0d\x00\x06\x08\x0b\xff\xff\xff\xff\x00", "cut off"),
        (b"\x0f\x00\x63\x00\x00\x00\x00\x01\x00\x00", "type code"),
        (b"\x0c\x00\x63" * 100_000, "nested more than 64 deep"),
        (b"\x0f\x00\x63" + b"\x0f\x00\x00\x00\x01" * 100_000, "nested more than 64 deep"),
        (b"\x0f\x00\x04\x0c" + struct.pack(">I", 3 << 20) + bytes(3 << 20), "more than 8388608"),
        (b"\x0b\x00\x02\x00\x00\x00\x02a\xff\x00", "not valid UTF-8"),
    ],
    "compact": [
        (b"\x28" + HUGE_VARINT + b"abc", "cut off"),
        (b"\x28" + b"\xff" * 9 + b"\x01abc", "cut off"),
        (b"\x49\xfc" + HUGE_VARINT + b"\x00", "cut off"),
        (b"\x6b" + HUGE_VARINT + b"\x58\x00", "cut off"),
        (b"\x16" + b"\xff" * 30, "more than 64 bits"),
        (b"\x35\xff\xff\xff\xff\x7f\x00", "does not fit an i32"),
        (b"\x7e\x00\x00", "type code"),
        (b"\x7c" * 100_000, "nested more than 64 deep"),
        (b"\x79" + b"\x19" * 100_000, "nested more than 64 deep"),
    ],
}


@both_protocols
def test_hostile_lengths_and_depths_are_bad_records(weir, protocol):
    types = define(weir.folder, EVENTS)
    records = [record for record, _ in HOSTILE[protocol]]
    rows, letters = read(weir, [*records, encode(types.Search(7, "q"), protocol)], protocol)
    assert [row["id"] for row in rows] == [7]
    for letter, (_, reason) in zip(letters, HOSTILE[protocol], strict=True):
        assert reason in letter["reason"]


@both_protocols
def test_each_damaged_record_is_one_row_or_one_dead_letter(weir, protocol):
    types, rng = define(weir.folder, EVENTS), random.Random(1)
    hops = [types.Hop("é" * 20, -5), types.Hop("b")]
    whole = encode(types.Search(1, "q", 7, hops, types.Target(item=3), {1: "x", 2: ""}), protocol)
    records = [bytearray(whole) for _ in range(3000)]
    for record in records:
        for _ in range(rng.randint(1, 3)):
            record[rng.randrange(len(record))] = rng.choice([0, 255, rng.randrange(256)])
    rows, letters = read(weir, records, protocol)
    assert len(rows) + len(letters) == len(records)
    assert min(len(rows), len(letters)) > 20


@both_protocols
def test_the_last_of_a_repeated_field_or_key_counts(weir, protocol):
    (weir.folder / "events.thrift").write_text(EVENTS)
    entries = [
        ("I32", 1),
        ("String", "a"),
        ("I32", 2),
        ("String", "b"),
        ("I32", 1),
        ("String", "c"),
    ]
    steps = record_of(
        field(TType.STRUCT, 5, *record_of(field(TType.STRING, 1, ("String", "first")))),
        field(TType.MAP, 6, ("MapBegin", TType.I32, TType.STRING, 3), *entries, ("MapEnd",)),
        field(TType.STRING, 2, ("String", "q")),
        field(TType.I64, 1, ("I64", 1)),
        field(TType.STRUCT, 5, *record_of(field(TType.I32, 2, ("I32", 4)))),
    )
    selected = "target, CARDINALITY(labels) AS n, labels[1] AS one"
    rows, _ = read(weir, [written_by(protocol, *steps)], protocol, selected=selected)
    assert rows == [{"target": {"url": None, "item": 4}, "n": 2, "one": "c"}]


@both_protocols
def test_fields_without_an_id_count_down_from_minus_one(weir, protocol):
    (weir.folder / "events.thrift").write_text("struct Search { i32 a, 5: i32 b, i32 c }")
    steps = record_of(*(field(TType.I32, number, ("I32", number)) for number in (-2, -1, 5)))
    rows, _ = read(weir, [written_by(protocol, *steps)], protocol, "a INT, b INT, c INT")
    assert rows == [{"a": -1, "b": 5, "c": -2}]


@both_protocols
def test_uuids(weir, protocol):
    (weir.folder / "events.thrift").write_text("struct Search { 1: uuid id }")
    value = uuid.UUID("00112233-4455-6677-8899-aabbccddeeff")
    record = written_by(protocol, *record_of(field(TType.UUID, 1, ("Uuid", value))))
    assert read(weir, [record], protocol, "id STRING") == ([{"id": str(value)}], [])
    sink = file_table("output", "id STRING", options("Search", protocol))
    weir.run(f"{sink}INSERT INTO output VALUES ('{str(value).upper()}');", "--fresh")
    assert [part.read_bytes() for part in weir.folder.glob("output/[!.]*")] == [framed([record])]


@both_protocols
def test_a_file_that_is_cut_or_lacks_the_lengths_says_so(weir, protocol):
    types = define(weir.folder, "struct Search { 1: i64 id }")
    record = encode(types.Search(1), protocol)
    for length in range(1, len(record) + 4):
        contents = framed([record]) + framed([record])[:length]
        rows, (letter,) = read(weir, contents, protocol, "id BIGINT")
        assert rows == [{"id": 1}]
        assert "cut off" in letter["reason"]
    rows, (letter,) = read(weir, record * 3, protocol, "id BIGINT")
    assert rows == []
    assert "must follow its length" in letter["reason"]


def test_bad_records_can_be_ignored(weir):
    types = define(weir.folder, EVENTS)
    (weir.folder / "input").write_bytes(framed([b"\0", encode(types.Search(7, "q"), "binary")]))
    ignoring = options("Search", "binary") | {"thrift.ignore-parse-errors": "true"}
    assert weir.query(file_table("input", COLUMNS, ignoring) + "SELECT id FROM input;") == [
        {"id": 7}
    ]


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ("id INT", '"id" is INT, which does not fit the Thrift type i64'),
        ("id TIMESTAMP(3)", "TO_TIMESTAMP_LTZ"),
        ("hops ARRAY<ROW<host INT>>", '"hops.element.host" is INT, which does not fit'),
        ("labels MAP<STRING, STRING>", '"labels.key" is STRING'),
        ("querry STRING", 'Did you mean "query"?'),
        ("target ROW<colour INT>", 'Target has no field for the column "target.colour"'),
    ],
)
def test_a_column_that_does_not_fit_is_refused(weir, columns, message):
    (weir.folder / "events.thrift").write_text(EVENTS)
    job = file_table("input", columns, options("Search", "binary")) + "SELECT * FROM input;"
    assert message in weir.run(job, status=2).stderr


@pytest.mark.parametrize(
    ("column", "value", "status", "message"),
    [
        ("is_new BOOLEAN", "TRUE", 2, 'without a column for its required field "query"'),
        ("query STRING", "CAST(NULL AS STRING)", 1, 'the required Thrift field "query" is NULL'),
        ("query STRING, platform STRING", "'q', 'TV'", 1, "not a name of the Thrift enum Platform"),
        ("query STRING, platform BIGINT", "'q', 5000000000", 1, "5000000000 does not fit"),
        ("query STRING, target ROW<url STRING, item INT>", "'q', ROW('u', 1)", 1, "the row has 2"),
        ("query STRING, labels MAP<INT, STRING>", "'q', MAP[1, CAST(NULL AS STRING)]", 1, "a NULL"),
    ],
)
def test_what_thrift_cannot_hold_is_not_written(weir, column, value, status, message):
    (weir.folder / "events.thrift").write_text(EVENTS)
    sink = file_table("output", f"id BIGINT, {column}", options("Search", "binary"))
    assert message in weir.run(f"{sink}INSERT INTO output SELECT 1, {value};", status=status).stderr
    assert not list(weir.folder.glob("output/[!.]*"))


@both_protocols
def test_a_required_field_without_a_column_is_written_with_its_default(weir, protocol):
    types = define(
        weir.folder, "struct S {1: required bool b = false, 2: i32 n, 3: required i16 m = 9}"
    )
    weir.run(file_table("output", "n INT", options("S", protocol)) + "INSERT INTO output SELECT 5;")
    (part,) = weir.folder.glob("output/[!.]*")
    assert unframed(part.read_bytes()) == [encode(types.S(False, 5, 9), protocol)]


def test_a_bad_record_in_a_file_is_placed_by_its_byte(weir):
    types = define(weir.folder, EVENTS)
    whole = encode(types.Search(7, "a\nb"), "binary")
    (weir.folder / "input").write_bytes(framed([whole, whole[:-3]]))
    job = file_table("input", COLUMNS, options("Search", "binary")) + "SELECT * FROM input;"
    said = weir.run(job, status=1).stderr
    assert f"byte {len(whole) + 8}" in said
    assert "line " not in said


@both_protocols
def test_a_row_that_the_idl_cannot_hold_is_a_dead_letter_of_a_file(weir, protocol):
    types = define(weir.folder, EVENTS)
    sink = file_table("output", "id BIGINT, query STRING", options("Search", protocol))
    (weir.folder / "given").write_text("1\n2\n3\n")
    given = file_table("given", "n BIGINT", {"format": "csv"})
    insert = "INSERT INTO output SELECT n, NULLIF(CAST(n AS STRING), '2') FROM given;"
    weir.run(DEAD_LETTERS + given + sink + insert)
    (part,) = (weir.folder / "output").glob("[!.]*")
    written = [decode(types.Search, record, protocol) for record in unframed(part.read_bytes())]
    assert [(search.id, search.query) for search in written] == [(1, "1"), (3, "3")]
    (letter,) = rows_in(weir.folder / "side")
    assert 'the required Thrift field "query" is NULL' in letter["reason"]
