"""Thrift's IDL as people write it, and `weir schema check`."""

import random

import pytest

from tests.test_serve_safety import refusal
from tests.test_thrift import EVENTS, NEWER, both_protocols, read
from tests.thrift_records import encode, file_table, generate, options

COMMON = """# Shared by all teams: é
namespace * com.example.common
typedef i64 (js.type = "Date") Millis;
enum Level { LOW, /** The usual. */ MIDDLE = 0x10 (note = "x"); HIGH, }
const i16 PORT = 8080
struct Origin { 1: string host = 'local', 2: i16 port = +80 } (final = "yes")
"""
REAL = """/*****
 * Events { of "all" kinds.
 */
include "shared/common.thrift"
cpp_include "<deque>"
namespace java com.example.events (package.note = "y")

const i32 RETRIES = 3;  // Or so.
const list<string> TAGS = ["a\\tb", 'c"d'; "// e"]
typedef common.Millis Time
typedef map<string,list<Time>> Times
exception Failure { 1: string why }

struct Search {
  1: required Time at (unit = "ms", indexed);
  2: optional common.Level level = common.Level.MIDDLE,
  3: list<string> cpp_type "std::deque<std::string>" tags = TAGS
  4: double ratio = -1.5e3
  5: double whole = RETRIES
  6: bool is_on = true
  7: common.Origin origin = {"port": common.PORT}
  8: Times times = {"k": [1, 2]}
  9: optional Search & next
  10: optional Failure failure
  11: set<byte> none = []
  12: string note
}

service Base { oneway void ping() }
service Searches extends Base {
  list<Search> find(1: string text = "}", 2: map<i32, i32> by = {}) throws (1: Failure failure);
} (owner = "us")
"""
REAL_COLUMNS = """`at` BIGINT, level STRING, tags ARRAY<STRING>, ratio DOUBLE, whole DOUBLE,
    is_on BOOLEAN, origin ROW<host STRING, port INT>, times MAP<STRING, ARRAY<BIGINT>>,
    `next` ROW<`at` BIGINT>, failure ROW<why STRING>, `none` ARRAY<INT>, note STRING"""
DEFAULTS = {
    "level": "MIDDLE",
    "tags": ["a\tb", 'c"d', "// e"],
    "ratio": -1500,
    "whole": 3,
    "is_on": True,
    "origin": {"host": "local", "port": 8080},
    "times": {"k": [1, 2]},
    "none": [],
}


def save(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(text if isinstance(text, bytes) else text.encode())


def check(weir, old, new, status):
    save(weir.folder, {"old.thrift": old, "new.thrift": new})
    return weir.spawn("schema", "check", "old.thrift", "new.thrift").wait(status)


@both_protocols
def test_an_idl_with_everything_in_it_however_it_is_saved(weir, protocol):
    files = {"events.thrift": REAL, "shared/common.thrift": COMMON}
    save(weir.folder, files)
    types = generate(weir.folder / "events.thrift")
    value = types.Search(at=5, next=types.Search(at=6), failure=types.Failure("no"), note="u")
    for name in DEFAULTS:
        setattr(value, name, None)
    expected = {"at": 5, "next": {"at": 6}, "failure": {"why": "no"}, "note": "u"} | DEFAULTS
    for start, line_end in [("", "\n"), ("\ufeff", "\r\n"), ("", "\r")]:
        saved = {
            name: start + text.rstrip().replace("\n", line_end) for name, text in files.items()
        }
        save(weir.folder, saved)
        assert read(weir, [encode(value, protocol)], protocol, REAL_COLUMNS) == ([expected], [])


def test_includes_from_the_root_of_a_tree_and_from_above(weir):
    files = {
        "idl/team/events.thrift": 'include "base/ids.thrift" include "../base/more.thrift"',
        "idl/base/more.thrift": 'include "ids.thrift" struct More { 1: ids.Id id = 4 }',
        "idl/base/ids.thrift": "typedef i32 Id",
        "input": b"\0\0\0\1\0",
    }
    save(weir.folder, files)
    given = options("more.More", "binary", idl="idl/team/events.thrift")
    assert weir.query(file_table("input", "id INT", given) + "SELECT * FROM input;") == [{"id": 4}]


DOUBLING_TYPES = "".join(f"typedef map<T{n},T{n}> T{n + 1}\n" for n in range(60))
DOUBLING_VALUES = "".join(
    f"typedef list<T{n}> T{n + 1} const T{n + 1} C{n + 1} = [{f'C{n},' * 9}]\n" for n in range(20)
)
WRONG = [
    ("struct A {\r\n  1: i32\r\n}", '3:1: expected the field\'s name, but found "}"'),
    ("struct A { 1: i32 a", '1:20: expected a field or "}", but found the end of the file'),
    ("/* é */ struct A { 1: strng a }", '1:23: unknown type "strng"\nhint: Did you mean "string"?'),
    ("struct A { 1: i32 a, 1: i32 b }", '1:29: "b" has the id 1, which "a" has already'),
    ("struct A { 1: i32 a\n2: i32 a }", '2:8: "a" is already defined on line 1'),
    ("struct A {}\nenum A {}", '2:6: "A" is already defined on line 1'),
    ("struct A { 40000: i32 a }", "1:12: a field id is at most 32767"),
    ("enum A { B = 2147483647, C }", "1:26: the number of C does not fit 32 bits"),
    ("struct A { 1: i8 a = 200 }", '1:22: "200" is not a value of i8'),
    ("struct A { 1: string a = B }", '1:26: unknown constant "B"'),
    ("\n /* open", "2:2: this comment has no */"),
    ('const string A = "open\n"', "1:18: this text has no closing quote"),
    ("service A { void f()", '1:11: this "{" has no "}"'),
    ("message A {}", "1:1: expected struct, union"),
    ("struct A { 1: i32 a @ }", '1:21: the character "@" has no meaning here'),
    ('include "absent.thrift"', "1:9: cannot open absent.thrift"),
    ('include "new.thrift"', '1:9: "new.thrift" includes itself'),
    ("struct A {}".encode("utf-16"), "1:1: the text looks like UTF-16"),
    ("typedef list<A> A", "is defined by itself"),
    ("const i32 A = A struct B { 1: i32 b = A }", "is defined by itself"),
    ("typedef " + "list<" * 100_000, "nested more than 64 deep"),
    ("const i32 A = " + "[" * 100_000, "nested more than 64 deep"),
    (f"typedef i8 T0 {DOUBLING_TYPES}", "more than 256 parts"),
    (f"typedef i8 T0 const i8 C0 = 1 {DOUBLING_VALUES} struct A {{1: T20 a = C20}}", "too large"),
]


@pytest.mark.parametrize(("text", "message"), WRONG, ids=range(len(WRONG)))
def test_a_wrong_idl_is_refused_with_its_place(weir, text, message):
    stderr = check(weir, "", text, 2).stderr
    assert stderr.startswith("error: new.thrift:")
    assert message in stderr


def test_a_table_names_the_included_file_that_is_wrong_or_the_struct_that_was_meant(weir):
    job = file_table("input", "id BIGINT", options("Serch", "binary")) + "SELECT * FROM input;"
    save(weir.folder, {"events.thrift": 'include "a/b.thrift"', "a/b.thrift": "\nstruct {"})
    assert "a/b.thrift:2:8: expected a name" in weir.run(job, status=2).stderr
    save(weir.folder, {"events.thrift": EVENTS})
    assert 'Did you mean "Search"?' in weir.run(job, status=2).stderr


def test_a_damaged_idl_is_never_a_crash(weir):
    rng = random.Random(1)
    save(weir.folder, {"shared/common.thrift": COMMON})
    words = REAL.split(" ")
    statuses = set()
    for _ in range(40):
        damaged = list(words)
        damaged[rng.randrange(len(words))] = rng.choice(words)
        statuses.add(check(weir, REAL, " ".join(damaged), None).returncode)
    assert {0, 2} <= statuses <= {0, 1, 2}


def test_the_server_confines_the_idl_and_its_includes(server, tmp_path):
    data = server.data_folder
    save(tmp_path, {"outside.thrift": "private words", "data/base.thrift": "typedef i32 Id"})
    (data / "link.thrift").symlink_to(tmp_path / "outside.thrift")

    def job(idl):
        given = options("A", "binary", idl=idl) | {"path": data / "input"}
        return file_table("input", "id INT", given) + (
            "CREATE TABLE nowhere (id INT) WITH ('connector' = 'blackhole');"
            "INSERT INTO nowhere SELECT * FROM input;"
        )

    assert "leads out of the folders" in refusal(server, job(tmp_path / "outside.thrift"))
    idl = data / "team/a.thrift"
    outside = [
        tmp_path / "outside.thrift",
        "../../outside.thrift",
        "../../no.thrift",
        "../link.thrift",
    ]
    for path in outside:
        save(data, {idl: f'include "{path}"'})
        assert f'a.thrift:1:9: "{path}" leads out of the folders' in refusal(server, job(idl))
    save(data, {idl: 'include "../base.thrift" struct A { 1: base.Id id }'})
    assert server.ask("POST", "/sql/validate", {"sql": job(idl)})["problems"] == []


BREAKING = [
    ("bool is_new", "string label", "Search: field id 40 is reused or renamed: it was bool is_new"),
    ("bool is_new", "bool is_fresh", "Search: field id 40 is reused or renamed"),
    ("40:", "41:", "Search.is_new: the field's id changed from 40 to 41"),
    ("i64 id", "i32 id", "Search.id: field 1 is retyped from i64 to i32"),
    ("map<i32,", "map<i64,", "retyped from map<i32, string> to map<i64, string>"),
    ("list<Hop>", "set<Hop>", "retyped from list<struct Hop> to set<struct Hop>"),
    ("Platform platform", "i32 platform", "retyped from enum Platform to i32"),
    ("union", "struct", "retyped from union Target to struct Target"),
    ("optional i64 at", "required i64 at", "Hop.at: field 2 is newly required"),
    ("40:", "39: required i8 more, 40:", "Search.more: field 39 is newly required"),
    ("2: required string query", "", "Search.query: the required field 2 is removed"),
    ("required string host", "string host", "Hop.host: field 1 is no longer required"),
    ("ANDROID = 7", "ANDROID = 8", "Platform.ANDROID: the number changed from 7 to 8"),
    ("ANDROID", "DROID", "Platform: the value 7 is reused or renamed: it was ANDROID"),
    (", ANDROID = 7", "", "Platform.ANDROID: the value 7 is removed"),
    ("Search", "Find", "Search: the struct is removed"),
]
HARMLESS = [
    EVENTS,
    NEWER,
    EVENTS.replace("40: optional bool is_new", ""),
    EVENTS.replace("optional", ""),
    EVENTS.replace("Hop", "Stage").replace("Platform", "Device"),
    "typedef i64 Id // New.\n"
    + EVENTS.replace("i64 id", "Id id")
    + "struct More {1: required i8 a}",
    EVENTS.replace("i32 item", "Platform item"),
]


@pytest.mark.parametrize(("before", "after", "message"), BREAKING)
def test_a_breaking_change_is_one_line(weir, before, after, message):
    (line,) = check(weir, EVENTS, EVENTS.replace(before, after), 1).stdout.splitlines()
    assert message in line


@pytest.mark.parametrize("new", HARMLESS, ids=range(len(HARMLESS)))
def test_a_harmless_change_passes(weir, new):
    assert check(weir, EVENTS, new, 0).stdout == ""


def test_changes_are_found_through_includes_renamed_structs_and_recursion(weir):
    changed = COMMON.replace("i64", "i32").replace("Origin", "Source").replace("i16", "i32")
    save(weir.folder, {"shared/common.thrift": COMMON, "next/common.thrift": changed})
    result = check(weir, REAL, REAL.replace("shared/", "next/").replace("Origin", "Source"), 1)
    assert result.stdout.splitlines() == [
        "new.thrift:15:20: Search.at: field 1 is retyped from i64 to i32",
        "new.thrift:22:12: Search.times: field 8 is retyped from map<string, list<i64>> to "
        "map<string, list<i32>>",
        "next/common.thrift:6:50: Source.port: field 2 is retyped from i16 to i32",
    ]
    assert "3 breaking changes" in result.stderr


@pytest.mark.parametrize("words", [[], ["check", "a"], ["diff", "a", "b"], ["check", "a", "b"]])
def test_a_wrong_command_line(weir, words):
    assert "error: " in weir.spawn("schema", *words).wait(2).stderr
