"""The first inputs of the fuzz targets: the conformance cases, and what weir itself writes."""

import re
import shutil
from collections.abc import Iterator
from pathlib import Path

from tests.conformance import cases
from tools import project
from tools.weir import Weir

TABLE = re.compile(r"CREATE (?:TEMPORARY )?TABLE .*?;$", re.DOTALL | re.MULTILINE)
CHECKSUM_BYTES = 8
CASES_PER_CHECKPOINT = 10

SCALARS = (
    "a BOOLEAN, b TINYINT, c INT, d BIGINT, e FLOAT, f DOUBLE, g DECIMAL(38, 9), h DECIMAL(5, 2), "
    "i VARCHAR(12), j VARBINARY(5), k DATE, l TIME, m TIMESTAMP(9), n TIMESTAMP_LTZ(3)"
)
LISTS = "a ARRAY<INT>, b ROW<c VARCHAR(4), d DOUBLE>"
NESTED = "a MAP<VARCHAR(3), ARRAY<ROW<b INT, c VARCHAR(4)>>>, d MULTISET<VARCHAR(2)>"
RAW_COLUMNS = ["a STRING", "a VARBINARY(9)", "a INT", "a DOUBLE", "a BOOLEAN"]

THRIFT_IDL = """/** Every kind of definition. */
namespace * seeds // Passed over.
typedef map<string, list<Part>> Parts (note = "x")
enum Colour { RED = -1, GREEN = 0x10; BLUE }
const list<i16> SIZES = [1, 2]
struct Part { 1: required i32 b, 2: string c = 'none', 3: Colour e = Colour.RED, 4: Part & next }
union Choice { 1: i64 n, 2: uuid id }
struct Seed {
  1: bool a, 2: i8 b, 3: i16 c, 4: required i64 d, 5: double e = 1.5e3, 6: binary f, 7: Colour g
  8: Parts h, 9: set<i16> i = SIZES, 10: map<i64, bool> j, 11: Choice k, 300: Part l = {"b": 1}
}
service Seeds { void sow(1: Seed seed) }
"""
THRIFT_COLUMNS = [
    "a BOOLEAN, b TINYINT, c SMALLINT, d BIGINT, e DOUBLE, f VARCHAR(20), g INT, k ROW<n BIGINT>",
    "d BIGINT, h MAP<VARCHAR(3), ARRAY<ROW<b INT, c VARCHAR(4)>>>, i ARRAY<SMALLINT>",
    "d BIGINT, j MAP<BIGINT, BOOLEAN>, l ROW<b INT, `next` ROW<b INT>>",
]
THRIFT_SCHEMA = {"schema-file": "seed.thrift", "struct": "Seed"}

JSON_OPTIONS = [{}, {"timestamp-format.standard": "ISO-8601", "ignore-parse-errors": "true"}]
OPTIONS: dict[str, list[dict[str, str]]] = {
    "csv": [
        {},
        {"field-delimiter": "|", "escape-character": "\\", "null-literal": "n/a"},
        {"disable-quote-character": "true", "allow-comments": "true"},
    ],
    "raw": [{}, {"charset": "UTF-16LE", "endianness": "little-endian"}],
    "json": JSON_OPTIONS,
    "canal-json": [*JSON_OPTIONS, {"table.include": "a.*"}],
    "debezium-json": [*JSON_OPTIONS, {"schema-include": "true"}],
    "maxwell-json": JSON_OPTIONS,
    "avro": [{}],
    "avro-confluent": [{}],
    "debezium-avro-confluent": [{}],
    "thrift": [THRIFT_SCHEMA | {"protocol": protocol} for protocol in ("binary", "compact")],
    "regex": [{}, {"ignore-parse-errors": "true", "year": "2024"}],
}
# The regex format has no encoder. Each is a pattern, columns and lines.
LOGS = [
    (
        "nginx",
        "remote_user STRING, time_local TIMESTAMP_LTZ(3), request_uri STRING, status INT",
        '::1 - ann [31/Jan/2024:23:59:59 +0100] "GET /a HTTP/1.1" 200 5 "-" "curl" more\n',
    ),
    (
        "syslog",
        "priority INT, logged_at TIMESTAMP(9), structured_data BYTES, message STRING",
        '<14>1 2024-01-31T23:59:59.5Z host app 7 - [a b="c"] é\nFeb  1 00:00:00 host app[7]: up\n',
    ),
    (
        r"(?<a>\w+) (?:(?<f>[\d.]+)|(?<k>\S*))(?: (?<m>.*))?",
        "a BOOLEAN, f DOUBLE, k DATE, m TIMESTAMP(3)",
        "true 1.5 2024/01/31 23:59:59,123\r\nfalse 2024-01-31\ntrue -\n?\n",
    ),
]


def all_cases() -> list[cases.Case]:
    return [case for path in sorted(cases.FOLDER.glob("*.case")) for case in cases.load(path)]


def scripts() -> Iterator[bytes]:
    for case in all_cases():
        yield case.sql.replace("${DIR}", "folder").encode()
    for folder in ("jobs", "bench/sql"):
        for path in sorted((project.ROOT / folder).rglob("*.sql")):
            yield path.read_bytes()


def files_of_cases(format_name: str) -> Iterator[bytes]:
    for case in all_cases():
        for table in TABLE.findall(case.sql):
            for name, text in case.files.items():
                if f"'{format_name}'" in table and f"/{name}'" in table:
                    yield f"{table.replace('${DIR}', '')}\0{text}".encode()


def file_table(format_name: str, columns: str, options: dict[str, str]) -> str:
    clause = "".join(f", '{format_name}.{key}' = '{value}'" for key, value in options.items())
    return f"""CREATE TABLE t ({columns}) WITH (
        'connector' = 'filesystem', 'path' = 'encoded', 'format' = '{format_name}'{clause});"""


def log_files() -> Iterator[bytes]:
    for pattern, columns, lines in LOGS:
        for options in OPTIONS["regex"]:
            table = file_table("regex", columns, options | {"pattern": pattern})
            yield f"{table}\0{lines}".encode()


def encoded_file(weir: Weir, format_name: str, columns: str, options: dict[str, str]) -> bytes:
    """Generated rows, as the format's encoder writes them."""
    folder = weir.folder / "encoded"
    table = file_table(format_name, columns, options)
    weir.run(
        f"""{table}
        CREATE TABLE made ({columns}) WITH ('connector' = 'datagen', 'number-of-rows' = '8');
        INSERT INTO t SELECT * FROM made;""",
        "--fresh",
    )
    contents = b"".join(path.read_bytes() for path in sorted(folder.iterdir()))
    shutil.rmtree(folder)
    return table.encode() + b"\0" + contents


def files(weir: Weir, format_name: str) -> Iterator[bytes]:
    """Each is a table, a NUL and a file."""
    yield from files_of_cases(format_name)
    if format_name == "regex":
        yield from log_files()
        return
    if format_name == "thrift":
        (weir.folder / THRIFT_SCHEMA["schema-file"]).write_text(THRIFT_IDL)
    schemas = {"raw": RAW_COLUMNS, "thrift": THRIFT_COLUMNS, "csv": [SCALARS, LISTS]}
    for columns in schemas.get(format_name, [SCALARS, LISTS, NESTED]):
        for options in OPTIONS[format_name]:
            yield encoded_file(weir, format_name, columns, options)


def checkpoints(weir: Weir) -> Iterator[bytes]:
    """Those of cases that were stopped midway, each less its checksum."""
    for number, case in enumerate(all_cases()[::CASES_PER_CHECKPOINT]):
        folder = Path(weir.folder, f"case-{number}")
        folder.mkdir()
        midway = max(1, sum(text.count("\n") for text in case.files.values()) // 2)
        settings = {"execution.stop-after-records": midway}
        state = folder / "state"
        weir.run(case.write_job(folder), "--state-dir", state, status=None, settings=settings)
        for path in sorted(state.rglob("*.delta"))[-1:]:
            yield path.read_bytes()[:-CHECKSUM_BYTES]
