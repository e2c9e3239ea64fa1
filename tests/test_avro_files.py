"""Avro's container files, against fastavro."""

import gzip
import io
import json
import signal
from random import Random

import fastavro
import pytest

from tests.avro_tables import columns_of, decoded, encoded, random_fields, record, row_of
from tests.file_tables import S3Place, crashes, declare, sequence
from tests.sink_checks import DEAD_LETTERS, OFTEN, dead_letters

CODECS = ["null", "deflate", "snappy", "zstandard"]
PAIR = record("pair", n="long", txt="string")
PAIR_COLUMNS = "n BIGINT, txt STRING"


def files(name, columns, path=None, more=""):
    return f"""CREATE TABLE {name} ({columns}) WITH ('connector' = 'filesystem',
        'path' = '{path or name}', 'format' = 'avro',
        'avro.timestamp_mapping.legacy' = 'false'{more});\n"""


def container(schema, rows, codec="null", block_bytes=2000):
    output = io.BytesIO()
    fastavro.writer(output, schema, rows, codec=codec, sync_interval=block_bytes)
    return output.getvalue()


def pairs(count):
    return [{"n": n, "txt": f"text {n}"} for n in range(count)]


def rows_in(folder, codec="snappy"):
    readers = [fastavro.reader(io.BytesIO(p.read_bytes())) for p in sorted(folder.rglob("part-*"))]
    assert {reader.codec for reader in readers} == {codec}
    return [row for reader in readers for row in reader]


@pytest.mark.parametrize("seed", range(4))
def test_random_rows_pass_from_each_codec_to_the_next(weir, tmp_path, seed):
    rng = Random(seed)
    fields = random_fields(rng)
    kind = row_of(rng, fields)
    rows = [kind.draw(rng) for _ in range(300)]
    (tmp_path / "a").write_bytes(container(kind.avro, rows, CODECS[seed - 1], 10**seed * 300))
    weir.run(
        files("a", columns_of(fields))
        + files("b", columns_of(fields), more=f", 'avro.codec' = '{CODECS[seed]}'")
        + "INSERT INTO b TABLE a;"
    )
    expected = [decoded(kind.avro, encoded(kind.avro, row)) for row in rows]
    assert rows_in(tmp_path / "b", CODECS[seed]) == expected


def test_each_file_is_read_by_its_own_schema(weir, tmp_path):
    folder = tmp_path / "t"
    folder.mkdir()
    newer = record("pair", more="double", txt=["null", "string"], n="int")
    (folder / "1.avro").write_bytes(container(PAIR, pairs(1)))
    (folder / "2.avro").write_bytes(container(newer, [{"more": 1.0, "txt": None, "n": 1}]))
    (folder / "3.avro").write_bytes(container(record("pair", n="long"), [{"n": 2}]))
    (folder / "4.avro").write_bytes(container(PAIR, []))
    (folder / "5.avro").write_bytes(container(PAIR, [{"n": 3, "txt": "x" * 3_000_000}], "deflate"))
    rows = weir.query(files("t", PAIR_COLUMNS) + "SELECT n, CHAR_LENGTH(txt) AS size FROM t;")
    assert sorted(tuple(row.values()) for row in rows) == [(0, 6), (1, None), (2, None), (3, 3e6)]


def test_a_record_that_does_not_fit_is_named_or_a_dead_letter(weir, tmp_path):
    rows = pairs(1000)
    rows[700]["n"] = 2**40
    (tmp_path / "a").write_bytes(container(PAIR, rows, "snappy"))
    job = files("a", "n INT") + files("b", "n INT") + "INSERT INTO b TABLE a;"
    assert "record 701" in weir.run(job, status=1).stderr
    weir.run(DEAD_LETTERS + job)
    assert [row["n"] for row in rows_in(tmp_path / "b")] == [n for n in range(1000) if n != 700]
    assert len(dead_letters(tmp_path)) == 1


def test_kills_lose_and_repeat_nothing(weir, tmp_path):
    (tmp_path / "a").write_bytes(container(PAIR, pairs(30_000), "deflate"))
    sink = files("b", f"{PAIR_COLUMNS}, p BIGINT").replace(" WITH", " PARTITIONED BY (p) WITH")
    job = files("a", PAIR_COLUMNS) + sink + "INSERT INTO b SELECT *, n % 3 FROM a;"
    settings = OFTEN | {"execution.stop-after-records": 3333}
    for point in ("delta-synced:2", "delta-renamed:2", "published:2"):
        weir.run(job, status=-signal.SIGKILL, env={"WEIR_CRASH_AT": point}, settings=settings)
        weir.run(job, settings=settings)
    assert 0 < len(rows_in(tmp_path / "b")) < 30_000
    weir.run(job)
    assert sorted(rows_in(tmp_path / "b"), key=lambda row: row["n"]) == pairs(30_000)


@pytest.mark.parametrize("codec", CODECS)
def test_a_damaged_file_is_named(weir, tmp_path, codec):
    whole = container(PAIR, pairs(500), codec)
    job = files("a", PAIR_COLUMNS) + "SELECT COUNT(*) FROM a;"
    for data, words in [
        (whole[:3], "cut short after record 0"),
        (whole[:-1], "cut short after record"),
        (whole[:-1] + bytes([whole[-1] ^ 1]), "does not end in the file's marker"),
        (whole.replace(b'"long"', b'"lung"'), "its schema is not valid"),
        (b'{"n": 1}\n', "not an Avro container file"),
        (gzip.compress(whole), "Decompress it first"),
        (container(PAIR, pairs(1), "xz"), 'the Avro codec "xz" is not supported'),
    ]:
        (tmp_path / "a").write_bytes(data)
        stderr = weir.run(job, status=1).stderr
        assert f"cannot read {tmp_path}/a: " in stderr
        assert words in stderr


@pytest.mark.parametrize("codec", CODECS)
def test_no_altered_byte_crashes_it_or_changes_the_count(weir, tmp_path, codec):
    rng = Random(codec)
    whole = container(PAIR, pairs(40), codec, 100)
    job = files("a", PAIR_COLUMNS) + "SELECT COUNT(*) AS total FROM a;"
    for place in rng.sample(range(len(whole)), 25):
        altered = bytearray(whole)
        altered[place] ^= 1 << rng.randrange(8)
        (tmp_path / "a").write_bytes(altered)
        process = weir.start("SET 'execution.runtime-mode' = 'batch';" + job)
        status = process.popen.wait(60)
        outcome = process.wait(status=min(abs(status), 1))
        assert "40" in outcome.stdout if status == 0 else f"{tmp_path}/a" in outcome.stderr


@pytest.mark.parametrize(
    ("more", "words"),
    [
        (", 'avro.codec' = 'xz'", "null, deflate, snappy or zstandard"),
        (", 'sink.compression' = 'gzip'", "as 'avro.codec' says"),
        (""", 'avro.schema' = '"string"'""", "does not fit"),
    ],
)
def test_a_sink_that_cannot_work_is_refused(weir, more, words):
    job = files("b", "n INT", more=more) + "INSERT INTO b VALUES (1);"
    assert words in weir.explain(job, status=2).stderr


def test_a_row_that_the_schema_cannot_hold_is_named_or_a_dead_letter(weir, tmp_path):
    rows = pairs(3000)
    misfits = {0, 700, 701, 2999}
    for n in misfits:
        rows[n]["n"] = 2**40
    (tmp_path / "a").write_bytes(container(PAIR, rows))
    narrow = json.dumps(record("pair", txt="string", n="int"))
    sink = files("b", PAIR_COLUMNS, more=f", 'avro.schema' = '{narrow}'")
    job = files("a", PAIR_COLUMNS) + sink + "INSERT INTO b TABLE a;"
    reason = f'in "n": an Avro int cannot hold {2**40}'
    assert reason in weir.run(job, status=1).stderr
    weir.run(DEAD_LETTERS + job, "--fresh")
    kept = sorted(rows_in(tmp_path / "b"), key=lambda row: row["n"])
    assert kept == [row for row in pairs(3000) if row["n"] not in misfits]
    assert len(dead_letters(tmp_path)) == len(misfits)


def test_files_in_s3_outlast_kills_and_read_back(weir, s3):
    bucket = S3Place(s3)
    target = declare(bucket, PAIR_COLUMNS, {"format": "avro"})
    insert = target + "INSERT INTO t SELECT n - 1, 'text ' || CAST(n - 1 AS STRING) FROM g"
    points = ["delta-renamed", "published"]
    assert list(crashes(weir, sequence(5000, 500) + insert, points, OFTEN, passes=(3,))) == points
    weir.run(sequence(5000) + insert)
    written = [
        row for name in bucket.names() for row in fastavro.reader(io.BytesIO(bucket.get(name)))
    ]
    assert sorted(written, key=lambda row: row["n"]) == pairs(5000)
    assert sorted(weir.query(target + "TABLE t", "--fresh"), key=lambda row: row["n"]) == pairs(
        5000
    )
