"""What is particular to tables of files in S3."""

import random
import time
from pathlib import Path

import pytest

from tests.file_tables import OFTEN, S3Place, crashes, declare, numbers_by_folder, sequence, table
from tests.s3_proxy import FAIL_LATE, LOSE_REPLY, LOSE_REQUEST, S3Proxy

ONE_WORKER = {"parallelism.default": 1}
WIDE = "n INT, padding STRING"


@pytest.fixture
def bucket(s3):
    return S3Place(s3)


def read_numbers(weir, script):
    return sorted(row["n"] for row in weir.query(script + "SELECT n FROM t"))


def test_an_object_or_a_folder_is_read(weir, bucket):
    for name, text in {"a b+é": b"1\n", "deep/b": b"2", "_x/c": b"x", ".d": b"x", "e": b""}.items():
        bucket.put(name, text)
    bucket.s3.put("t2/other", b"x\n")
    assert read_numbers(weir, declare(bucket, "n INT")) == [1, 2]
    columns = "n INT, p STRING METADATA FROM 'file.path', s BIGINT METADATA FROM 'file.size'"
    single = table("t", columns, bucket.path.replace("s3:", "s3a:") + "//a b+é")
    rows = weir.query(single + "SELECT * FROM t", settings=bucket.options)
    assert rows == [{"n": 1, "p": bucket.path + "/a b+é", "s": 2}]
    absent = table("t", "n INT", bucket.path + "/a", bucket.options) + "SELECT * FROM t"
    assert "t/a: there is no such object" in weir.run(absent, status=1).stderr


def test_new_objects_are_found_and_a_replaced_one_is_named(weir, bucket):
    watched = declare(bucket, "n INT", {"source.monitor-interval": "20 ms"})
    job = watched + table("o", "n INT", "o") + "INSERT INTO o SELECT * FROM t"
    process = weir.start(job, settings={"execution.stop-after-records": 2})
    process.wait_until(lambda: "starting" in process.stderr)
    bucket.put("a", b"1\n2\n3\n")
    process.wait()
    bucket.put("a", b"7\n8\n9\n")
    assert "t/a was replaced or changed" in weir.run(job, status=1).stderr


def test_a_part_stays_open_across_checkpoints(weir, bucket):
    job = sequence(13_000, 20_000) + declare(bucket, WIDE)
    job += "INSERT INTO t SELECT n, REPEAT('x', 1000) FROM g"
    weir.run(job, settings={**OFTEN, **ONE_WORKER})
    (name,) = bucket.names()
    assert bucket.get(name) == b"".join(b'%d,"%s"\n' % (n, b"x" * 1000) for n in range(1, 13_001))
    assert read_numbers(weir, declare(bucket, WIDE)) == list(range(1, 13_001))


def test_exactly_once_when_killed(weir, bucket):
    target = declare(bucket, "n INT, p INT", {"sink.rolling-policy.file-size": "300 b"}, "p")
    insert = "INSERT INTO t SELECT n, MOD(n, 2) FROM g"
    points = ["checkpoint-cut", "delta-synced", "delta-renamed", "upload-completed", "published"]
    slow = sequence(5000, 500) + target + insert
    counts = []
    for _ in crashes(weir, slow, points, {**OFTEN, **ONE_WORKER}, passes=(3, 1)):
        seen = [n for numbers in numbers_by_folder(bucket).values() for n in numbers]
        assert len(seen) == len(set(seen))
        counts.append(len(seen))
    assert len(counts) >= 5
    assert counts[-1] > 0
    weir.run(sequence(5000) + target.replace("300 b", "1 mb") + insert)
    assert numbers_by_folder(bucket) == {f"p={p}": [*range(2 - p, 5001, 2)] for p in (0, 1)}
    assert bucket.leftovers() == []


@pytest.mark.parametrize("verb", ["INTO", "OVERWRITE"])
def test_passing_faults_are_outlived(weir, bucket, verb):
    chance = random.Random(3)
    spoilt = set()

    def spoil_once(request):
        key = (request.method, request.path)
        if key in spoilt:
            return None
        spoilt.add(key)
        if "x-amz-copy-source" in request.headers:
            return FAIL_LATE
        if request.method == "POST" and "uploadId" in request.path:
            return LOSE_REPLY if verb == "INTO" else FAIL_LATE
        return chance.choice([503, 429, LOSE_REQUEST, LOSE_REPLY])

    with S3Proxy(bucket.options["s3.endpoint"]) as proxy:
        proxy.choose_fault = spoil_once
        script = declare(bucket, "n INT", {"s3.endpoint": proxy.endpoint})
        weir.run(f"{sequence(100)}{script}INSERT {verb} t SELECT n FROM g", settings=ONE_WORKER)
        assert read_numbers(weir, script) == list(range(1, 101))


@pytest.mark.slow
def test_a_large_object_is_read_in_ranges(weir, bucket):
    bucket.put("a", b"".join(b'{"n":%d,"s":"%s"}\n' % (n, b"x" * 1000) for n in range(70_000)))
    script = declare(bucket, "n INT", {"format": "json"})
    script += "SELECT COUNT(*) AS n, COUNT(DISTINCT n) AS kinds FROM t"
    settings = {"execution.runtime-mode": "batch", "parallelism.default": 3}
    assert weir.query(script, settings=settings) == [{"n": 70_000, "kinds": 70_000}]


@pytest.mark.slow
@pytest.mark.measures_memory
def test_many_partitions_take_bounded_memory(weir, bucket):
    job = sequence(160_000) + declare(bucket, f"{WIDE}, p INT", keys="p")
    job += "INSERT INTO t SELECT n, REPEAT('x', 1000), MOD(n, 40) FROM g"
    process = weir.start(job, settings={"memory.limit": "128 mb", **ONE_WORKER})
    peaks = []
    while process.returncode is None:
        status = Path(f"/proc/{process.popen.pid}/status").read_text()
        peaks += [int(line.split()[1]) for line in status.split("\n") if "VmHWM" in line]
        time.sleep(0.05)
    process.wait()
    assert max(peaks) < 128 * 1024
    count = declare(bucket, f"{WIDE}, p INT", keys="p") + "SELECT COUNT(*) AS n FROM t"
    assert weir.query(count, settings={"execution.runtime-mode": "batch"}) == [{"n": 160_000}]


def test_wrong_keys_are_named_and_not_shown(weir, bucket):
    script = declare(bucket, "n INT", {"s3.secret-key": "not-the-secret"})
    for statement in ("INSERT INTO t VALUES (1)", "SELECT * FROM t"):
        message = weir.run(script + statement, status=1).stderr
        assert "status 403" in message
        assert "not-the-secret" not in message


@pytest.mark.parametrize("source", ["settings", "environment"])
def test_a_script_cannot_use_the_keys_of_the_server(idle_server, bucket, source):
    options = bucket.options
    if source == "settings":
        flags = [text for key, value in options.items() for text in ("-D", f"{key}={value}")]
        server = idle_server.start(*flags)
    else:
        keys = {
            "AWS_ACCESS_KEY_ID": options["s3.access-key"],
            "AWS_SECRET_ACCESS_KEY": options["s3.secret-key"],
        }
        server = idle_server.start(env=keys)
    insert = "INSERT INTO t VALUES (1)"
    for given in (["s3.endpoint"], ["s3.endpoint", "s3.access-key"]):
        sql = table("t", "n INT", bucket.path, {key: options[key] for key in given}) + insert
        reply = server.call("POST", "/jobs", {"name": "borrowing", "sql": sql})
        assert reply.status == 400
        assert "needs keys of its own" in reply.text or "needs an access key" in reply.text
    jid = server.submit("own", declare(bucket, "n INT") + insert)
    server.wait_for_state(jid, "FINISHED")
    assert numbers_by_folder(bucket) == {"": [1]}
