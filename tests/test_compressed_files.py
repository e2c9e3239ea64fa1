"""Files in gzip and zstd."""

import gzip
import random

import duckdb
import pytest

from tests.file_tables import OFTEN, crashes, declare, sequence, table

EXTENSIONS = {"gzip": ".gz", "zstd": ".zst"}
each_codec = pytest.mark.parametrize("codec", EXTENSIONS)
TOTALS = "SELECT COUNT(*) AS n, COUNT(DISTINCT n) AS kinds, SUM(CAST(n AS BIGINT)) AS total FROM t"
BATCH = {"execution.runtime-mode": "batch"}


def packed(tmp_path, codec, first, last):
    """The numbers, a line each, as DuckDB compresses them."""
    path = tmp_path / "packed"
    duckdb.sql(f"""COPY (FROM range({first}, {last + 1})) TO '{path}'
                   (FORMAT csv, HEADER false, COMPRESSION {codec})""")
    return path.read_bytes()


def totals(count):
    return [{"n": count, "kinds": count, "total": count * (count + 1) // 2}]


@each_codec
def test_members_follow_each_other(weir, place, tmp_path, codec):
    members = [packed(tmp_path, codec, *span) for span in [(1, 9), (10, 9), (10, 200_000)]]
    place.put("a" + EXTENSIONS[codec], b"".join(members))
    place.put("empty" + EXTENSIONS[codec], members[1])
    place.put("plain", b"200001\n")
    assert weir.query(declare(place, "n INT") + TOTALS, settings=BATCH) == totals(200_001)


def test_a_record_may_span_members(weir, tmp_path):
    pieces = [b"\xef\xbb", b"\xbfn\r\n1", b"2\r", b"\n3"]
    (tmp_path / "in.GZ").write_bytes(b"".join(map(gzip.compress, pieces)) + bytes(700))
    script = table("t", "n INT", "in.GZ", {"csv.header": "true"}) + "SELECT n FROM t"
    assert weir.query(script) == [{"n": 12}, {"n": 3}]


@each_codec
def test_damage_is_named_and_the_job_goes_on_after_a_repair(weir, tmp_path, codec):
    sound = packed(tmp_path, codec, 1, 100_000)
    path = tmp_path / ("in" + EXTENSIONS[codec])
    job = table("t", "n INT", path.name) + table("o", "n INT", "o")
    job += "INSERT INTO o SELECT * FROM t"
    for broken, cause in [
        (sound[:-1], "cut short"),
        (sound[: len(sound) // 2], "cut short"),
        (b"1\n2\n3\n4\n5\n6\n7\n8\n", f"not {codec} data"),
        (sound + b"and some more", "is damaged"),
    ]:
        path.write_bytes(broken)
        message = weir.run(job, status=1, settings={"restart-strategy.type": "none"}).stderr
        assert path.name in message
        assert cause in message
    path.write_bytes(sound)
    weir.run(job)
    assert weir.query(table("t", "n INT", "o") + TOTALS, settings=BATCH) == totals(100_000)


def test_a_flipped_bit_is_not_taken_for_a_bad_record(weir, tmp_path):
    data = bytearray(gzip.compress(b"1234567\n" * 100_000, compresslevel=0))
    data[data.index(b"1234567")] ^= 0x40
    (tmp_path / "in.gz").write_bytes(data)
    script = table("t", "n INT", "in.gz", {"csv.ignore-parse-errors": "true"}) + "SELECT * FROM t"
    process = weir.run(script, "--format", "json", status=1)
    assert "in.gz: it is not gzip data, or is damaged" in process.stderr
    assert process.changes() == []


def test_a_bad_record_is_located_by_its_line(weir, place):
    place.put("a.gz", gzip.compress(b"1\n" * 200_000 + b"x\n"))
    assert "line 200001" in weir.run(declare(place, "n INT") + TOTALS, status=1).stderr


@each_codec
def test_files_that_take_turns_resume_exactly(weir, tmp_path, codec):
    (tmp_path / "in").mkdir()
    for first in range(1, 5):
        duckdb.sql(f"""COPY (FROM range({first}, 400001, 4))
            TO '{tmp_path}/in/{first}{EXTENSIONS[codec]}' (FORMAT csv, HEADER false)""")
    columns = "n INT, ts AS TO_TIMESTAMP_LTZ(n, 3), WATERMARK FOR ts AS ts"
    job = table("t", columns, "in") + table("o", "n INT", "o", {"sink.compression": codec})
    job += "INSERT INTO o SELECT n FROM t"
    settings = {"execution.checkpointing.interval": "1 ms"}
    points = ["checkpoint-cut", "delta-renamed", "published"]
    assert len(list(crashes(weir, job, points, settings, passes=[3]))) >= 2
    weir.run(job)
    found = duckdb.sql(f"""SELECT COUNT(*), COUNT(DISTINCT n), MAX(n) FROM read_csv(
        '{tmp_path}/o/part-*{EXTENSIONS[codec]}', header = false, columns = {{n: 'INT'}})""")
    assert found.fetchall() == [(400_000, 400_000, 400_000)]


def test_more_files_take_turns_than_memory_holds(weir, tmp_path):
    (tmp_path / "in").mkdir()
    for first in range(1, 301):
        lines = "".join(f"{n}\n" for n in range(first, 90_001, 300))
        (tmp_path / f"in/{first}.gz").write_bytes(gzip.compress(lines.encode()))
    columns = "n INT, ts AS TO_TIMESTAMP_LTZ(n, 3), WATERMARK FOR ts AS ts"
    query = """SELECT SUM(CAST(n AS BIGINT)) AS total
        FROM TABLE(TUMBLE(TABLE t, DESCRIPTOR(ts), INTERVAL '1' DAY))
        GROUP BY window_start, window_end"""
    settings = {"memory.limit": "64 mb", "execution.batch-rows": 100, "parallelism.default": 2}
    rows = weir.query(table("t", columns, "in") + query, settings=settings)
    assert rows == [{"total": 90_000 * 90_001 // 2}]


@each_codec
def test_duckdb_reads_what_killed_jobs_wrote(weir, tmp_path, codec):
    options = {"format": "json", "sink.compression": codec}
    sink = table("t", "n INT, s STRING, p INT", "t", options, keys="p")
    insert = "INSERT INTO t SELECT n, 'é\"' || CAST(n AS STRING), MOD(n, 3) FROM g"
    chance = random.Random(codec)
    for point in ["checkpoint-cut", "delta-synced", "delta-renamed", "published"]:
        slow = sequence(50_000, rate=5000) + sink + insert
        assert list(crashes(weir, slow, [point], OFTEN, passes=[chance.randint(3, 6)]))
    weir.run(sequence(50_000) + sink + insert)
    found = duckdb.sql(f"SELECT n, s, p FROM read_json('{tmp_path}/t/*/*') ORDER BY n")
    assert found.fetchall() == [(n, f'é"{n}', n % 3) for n in range(1, 50_001)]


def test_parts_roll_by_their_compressed_size(weir, tmp_path):
    options = {"sink.compression": "gzip", "sink.rolling-policy.file-size": "150 kb"}
    job = sequence(300_000, 10**9) + table("t", "n INT", "t", options)
    weir.run(job + "INSERT INTO t SELECT n FROM g", settings={"parallelism.default": 1})
    sizes = sorted(path.stat().st_size for path in (tmp_path / "t").iterdir())
    assert len(sizes) > 2
    assert all(150 * 1024 < size < 300 * 1024 for size in sizes[1:])
