"""Checkpoints in S3, on SeaweedFS."""

import io
import random
import shutil
import signal
import ssl
import subprocess
from collections import Counter

import pytest

from tests.kafka_tables import OFTEN, Numbering, table, wait_for
from tests.s3_proxy import EXPIRED, IGNORE_CONDITION, LOSE_BODY, LOSE_REPLY, LOSE_REQUEST, S3Proxy
from tests.stored_job import (
    ALWAYS_APPLY,
    COLUMNS,
    NO_RESTARTS,
    QUICK_RESTARTS,
    StoredJob,
    bag,
    damaged,
)
from tools.services.daemon import HOST

HEAD = "job/weir.head"
PREDECESSOR = slice(17, 25)  # Of the head.
PIECE_BYTES = 8 << 20
SST_MAGIC = bytes.fromhex("f7cff485b741e288")


@pytest.fixture
def proxy(s3):
    with S3Proxy(s3.settings["s3.endpoint"]) as running:
        yield running


def through(proxy):
    return {"s3.endpoint": proxy.endpoint}


def empty_disk(weir):
    shutil.rmtree(weir.folder / ".weir")


def listed_files(s3):
    """The names of each file's pieces, by the format in mirror_head.h."""
    head = io.BytesIO(s3.get(HEAD))

    def varint():
        byte = head.read(1)[0]
        return byte if byte < 128 else byte - 128 + 128 * varint()

    def word():
        return int.from_bytes(head.read(8), "little")

    assert (head.read(8), varint()) == (b"WEIRHEAD", 1)
    word(), word(), varint()
    files = {}
    for _ in range(varint()):
        name, identity, size, _checksum = head.read(varint()).decode(), word(), varint(), word()
        pieces = range(-(-size // PIECE_BYTES))
        files[name] = [f"job/weir-objects/{identity:016x}.{piece}" for piece in pieces]
    return files


def assert_no_garbage(s3):
    pieces = [piece for pieces in listed_files(s3).values() for piece in pieces]
    assert sorted(s3.names()) == sorted([HEAD, *pieces])


def crash_on_empty_disks(job, points):
    job.stop_after(1200)
    for point in points:
        empty_disk(job.weir)
        assert "resuming" in job.crash_at(point, ALWAYS_APPLY).stderr
    empty_disk(job.weir)
    job.start(settings={"parallelism.default": 2}).wait()


def test_a_job_goes_on_from_each_crash_on_an_empty_disk(weir, s3):
    job = StoredJob(weir, 4000, s3.settings)
    steps = ["delta-synced", "delta-renamed", "published", "apply-ingested", "deltas-deleted"]
    mirrored = ["objects-uploaded:4", "head-written:3", "head-written:6"]
    crash_on_empty_disks(job, [f"{step}:2" for step in steps] + mirrored)
    job.assert_complete()
    assert_no_garbage(s3)
    assert len(listed_files(s3)) == 2
    empty_disk(weir)
    assert "already finished" in job.start().wait().stderr


def test_with_kafka_the_marker_decides(weir, s3, kafka):
    topic = kafka.topic()
    job = StoredJob(weir, 4000, s3.settings, table(kafka, "results", topic, columns=COLUMNS))
    crash_on_empty_disks(job, ["delta-synced:2", "transaction-committed:2", "deltas-deleted:2"])
    assert bag(kafka.read_json(topic, settle_s=0.2)) == job.expected()
    assert_no_garbage(s3)


def test_cold_state_is_fetched_from_a_restored_database(weir, s3):
    job = StoredJob(weir, 2000, s3.settings | {"debug.evict-always": True})
    job.stop_after(1200)
    empty_disk(weir)
    job.crash_at("deltas-deleted:2")
    empty_disk(weir)
    job.start().wait()
    job.assert_complete()


@pytest.mark.slow
def test_garbage_is_found_on_every_page_of_the_listing(weir, s3):
    job = StoredJob(weir, 200, s3.settings)
    job.stop_after(10)
    for number in range(1005):
        s3.put(f"job/weir-objects/{number:016x}.0", b"")
    s3.put("job/weir-objects/notes", b"not weir's")
    job.stop_after(10)
    assert s3.get("job/weir-objects/notes") == b"not weir's"
    s3.delete("job/weir-objects/notes")
    assert_no_garbage(s3)


def test_only_what_is_new_is_moved(weir, s3, proxy):
    job = StoredJob(weir, 4000, s3.settings | through(proxy))
    job.stop_after(1200)
    for _ in range(2):
        job.crash_at("deltas-deleted:2", ALWAYS_APPLY)
    job.stop_after(10)
    tables = Counter(sent.body for sent in proxy.requests if sent.body.endswith(SST_MAGIC))
    assert len(tables) >= 4
    assert set(tables.values()) == {1}
    assert_no_garbage(s3)

    files = listed_files(s3)
    assert "0.delta" not in files
    tables = [f"rocksdb/{path.name}" for path in job.state.glob("rocksdb/*.sst")]
    pieces = tuple(files[name][0] for name in tables if name in files)
    assert pieces
    proxy.requests.clear()
    job.start().wait()
    fetched = [sent.path for sent in proxy.requests if sent.method == "GET"]
    assert not [path for path in fetched if path.endswith(pieces)]
    job.assert_complete()


def test_a_large_file_goes_in_pieces(weir, s3):
    sql = """CREATE TABLE t (n INT) WITH ('connector' = 'datagen', 'rows-per-second' = '1000000',
            'fields.n.kind' = 'sequence', 'fields.n.start' = '1', 'fields.n.end' = '200');
        SELECT COUNT(DISTINCT REPEAT(CAST(MOD(n, 100) + 100 AS STRING), 40000)) AS kinds FROM t;"""
    settings = s3.settings | {"parallelism.default": 1, "execution.checkpointing.interval": "1 h"}
    weir.run(sql, "--state-dir", "a", settings=settings | {"execution.stop-after-records": 90})
    assert max(map(len, listed_files(s3).values())) == 2
    last = weir.run(sql, "--state-dir", "b", "--format", "json", settings=settings).changes()
    assert [last[0]["row"], last[-1]["row"]] == [{"kinds": 90}, {"kinds": 100}]


def test_a_stale_or_damaged_folder_gives_way(weir, s3):
    job = StoredJob(weir, 4000, s3.settings)
    job.stop_after(1200)
    job.crash_at("deltas-deleted:1", ALWAYS_APPLY)
    shutil.copytree(weir.folder / ".weir/job", weir.folder / "stale")
    job.crash_at("deltas-deleted:2", ALWAYS_APPLY)
    job.stop_after(500, "--state-dir", "stale")
    for path in (weir.folder / "stale/weir-state").glob("**/*.*"):
        path.write_bytes(bytes(path.stat().st_size))
    job.stop_after(500, "--state-dir", "stale")
    job.start().wait()
    job.assert_complete()


def test_a_second_copy_takes_over_and_another_job_does_not(weir, s3):
    job = StoredJob(weir, 20_000, s3.settings | ALWAYS_APPLY)
    first = job.start(rate=100)
    first.wait_until(lambda: list(job.state.glob("rocksdb/*.sst")))
    other = weir.folder / "other.sql"
    other.write_text(job.path.read_text().replace("'out'", "'elsewhere'"))
    refused = weir.run(
        other,
        "--state-dir",
        "other",
        settings=s3.settings | {"pipeline.name": "job"},
        variables={"RATE": 100, "COUNT": job.count},
        status=1,
    )
    assert "--fresh" in refused.stderr
    assert "resuming" not in refused.stderr
    written = s3.get(HEAD)
    first.wait_until(lambda: s3.get(HEAD) != written)

    second = job.start("--state-dir", "second")
    assert "another copy of the job has" in first.wait(1).stderr
    second.wait()
    job.assert_complete()


def test_a_second_copy_that_the_marker_refuses_leaves_the_first_alone(weir, s3, kafka):
    job = Numbering(weir, kafka)
    first = job.feed_and_await(weir.start(job.sql, settings=OFTEN | s3.settings))
    first.popen.send_signal(signal.SIGSTOP)  # So that it does not renew the marker.
    kafka.admin.delete_consumer_groups([job.marker_group])[job.marker_group].result()
    second = weir.run(job.sql, "--state-dir", "second", settings=s3.settings, status=1)
    assert "no longer has its commit marker" in second.stderr
    first.popen.send_signal(signal.SIGCONT)
    assert "warning" not in job.feed_and_await(first).stop().stderr
    job.assert_exact()


@pytest.mark.parametrize("denied", ["GET", "PUT"], ids=["to download", "to commit"])
def test_a_second_copy_that_cannot_start_gives_the_job_back(weir, s3, proxy, denied):
    def choose_fault(request):
        has_claimed = any(r.method == "PUT" and r.path.endswith(HEAD) for r in proxy.requests)
        is_denied = has_claimed and request.method == denied and "/weir-objects/" in request.path
        return 403 if is_denied else None

    proxy.choose_fault = choose_fault
    job = StoredJob(weir, 4000, s3.settings | NO_RESTARTS)
    first = job.start(rate=20)
    first.wait_until((job.state / "2.delta").exists)
    second = job.start("--state-dir", "second", settings=through(proxy))
    assert "status 403" in second.wait(1).stderr
    first.wait_until(lambda: "resuming" in first.stderr)
    assert "could not start it, so this one goes on" in first.stop().stderr
    job.start().wait()
    job.assert_complete()
    assert_no_garbage(s3)


def test_a_copy_that_cannot_start_from_a_savepoint_costs_the_first_no_row(weir, s3, proxy):
    job = StoredJob(weir, 4000, s3.settings | NO_RESTARTS)

    def newest_delta():
        return max(int(path.stem) for path in job.state.glob("*.delta"))

    def choose_fault(request):
        if request.path.endswith("weir.probe"):  # It has read the state, and is about to claim it.
            seen = newest_delta()
            wait_for(lambda: newest_delta() > seen + 3)
        is_final_claim = request.path.endswith(HEAD) and request.body[PREDECESSOR] == bytes(8)
        return 403 if is_final_claim else None

    proxy.choose_fault = choose_fault
    first = job.start(rate=20)
    first.wait_until((job.state / "2.delta").exists)
    weir.spawn("savepoint", ".weir/job", "saved").wait()
    second = job.start("--state-dir", "b", "--from-savepoint", "saved", settings=through(proxy))
    assert "status 403" in second.wait(1).stderr
    first.wait_until(lambda: "resuming" in first.stderr)
    first.stop()
    job.start().wait()
    job.assert_complete()


def test_a_copy_that_was_cut_off_does_not_take_the_job_back(weir, s3, proxy):
    job = StoredJob(weir, 20_000, s3.settings)
    settings = through(proxy) | QUICK_RESTARTS | {"s3.attempts.maximum": 1}
    first = job.start(rate=100, settings=settings)
    first.wait_until((job.state / "2.delta").exists)
    proxy.choose_fault = lambda request: LOSE_REQUEST
    first.wait_until(lambda: first.stderr.count("; restarting in") > 6)
    job.stop_after(1000, "--state-dir", "second")
    head = s3.get(HEAD)
    proxy.choose_fault = lambda request: None
    assert "another copy of the job has taken over" in first.wait(1).stderr
    assert s3.get(HEAD) == head
    job.start().wait()
    job.assert_complete()


@pytest.mark.parametrize("attempts", [1, 7], ids=["by restarts", "by requests"])
@pytest.mark.parametrize("count", [1000, pytest.param(100_000, marks=pytest.mark.soak)])
def test_passing_faults_are_outlived(weir, s3, proxy, attempts, count):
    rng = random.Random(count)
    faults = [LOSE_REPLY, LOSE_REQUEST, 500, 503, 429]
    head_writes = Counter()

    def choose_fault(request):
        if request.method == "PUT" and request.path.endswith(HEAD):
            head_writes[HEAD] += 1
            if head_writes[HEAD] % 7 == 3:
                return LOSE_REPLY
            if head_writes[HEAD] % 7 == 5:
                return LOSE_BODY
        return rng.choice(faults) if rng.random() < 0.05 else None

    proxy.choose_fault = choose_fault
    settings = ALWAYS_APPLY | through(proxy) | {"s3.attempts.maximum": attempts}
    settings |= {"restart-strategy": "fixed-delay", "restart-strategy.fixed-delay.delay": "1 ms"}
    settings |= {"restart-strategy.fixed-delay.attempts": 10**6}
    job = StoredJob(weir, count, s3.settings | settings)
    # By restarts, the long form takes about 14,000 of them.
    said = job.start(rate=2000).wait(timeout_s=1500).stderr
    assert attempts == 1 or "restarting" not in said
    job.assert_complete()


def test_a_damaged_or_missing_object_is_named(weir, s3):
    job = StoredJob(weir, 2000, s3.settings)
    job.stop_after(1200)
    job.crash_at("deltas-deleted:1", ALWAYS_APPLY)
    for name in [HEAD, *(piece for pieces in listed_files(s3).values() for piece in pieces)]:
        whole = s3.get(name)
        for contents in [None, *damaged(whole, 1)]:
            s3.delete(name) if contents is None else s3.put(name, contents)
            empty_disk(weir)
            assert s3.uri + name in job.start().wait(1).stderr
        s3.put(name, whole)
    job.start().wait()
    job.assert_complete()

    s3.put(HEAD, b"damaged")
    shutil.rmtree(weir.folder / "out")
    job.start("--fresh").wait()
    job.assert_complete()
    assert_no_garbage(s3)


def test_state_does_not_change_its_home_by_mistake(weir, s3):
    job = StoredJob(weir, 200)
    job.stop_after(10)
    assert "holds state that is not in s3://" in job.start(settings=s3.settings).wait(1).stderr
    shutil.rmtree(weir.folder / "out")
    job.start("--fresh", settings=s3.settings | {"execution.stop-after-records": 10}).wait()
    assert "only the working copy" in job.start().wait(1).stderr
    mistyped = s3.settings | {"execution.checkpointing.dir": s3.uri + "typo"}
    assert "typo/job/weir.head is missing" in job.start(settings=mistyped).wait(1).stderr
    job.start(settings=s3.settings).wait()
    job.assert_complete()


def test_a_script_of_several_jobs_with_an_odd_name_and_a_login_from_the_environment(weir, s3):
    sql = """CREATE TABLE a (n INT)
        WITH ('connector' = 'filesystem', 'path' = 'a', 'format' = 'csv');
        CREATE TABLE b WITH ('path' = 'b') LIKE a (OVERWRITING OPTIONS);
        INSERT INTO a VALUES (0); INSERT INTO b SELECT 1 / n FROM a;"""
    name = "東京 a+b&c=d?e#f<g>/%41"
    settings = {"execution.checkpointing.dir": s3.uri, "pipeline.name": name}
    env = {
        "AWS_ENDPOINT_URL": s3.settings["s3.endpoint"],
        "AWS_ACCESS_KEY_ID": s3.settings["s3.access-key"],
        "AWS_SECRET_ACCESS_KEY": s3.settings["s3.secret-key"],
    }
    weir.run(sql, settings=settings, env=env, status=1)
    empty_disk(weir)
    repaired = weir.run(sql.replace("1 / n", "n"), settings=settings, env=env)
    assert repaired.stderr.count("already finished") == 1
    folder = "東京 a+b&c=d?e#f<g>%2F%2541"
    wanted = {f"{folder}/{rest}" for rest in ["weir.head", "weir.script", "job-2/weir.head"]}
    assert wanted <= set(s3.names())


@pytest.mark.parametrize(
    ("settings", "status", "message"),
    [
        ({"s3.secret-key": "hunter2"}, 1, "status 403 SignatureDoesNotMatch"),
        ({"s3.session.token": "hunter2\nX-Other: 1"}, 2, "holds a line break"),
        ({"s3.access-key": "", "s3.secret-key": ""}, 2, "needs an access key"),
        ({"execution.checkpointing.dir": "s3://no-such-bucket/a"}, 1, "Create the bucket"),
        ({"execution.checkpointing.dir": "s3://me:hunter2@bucket"}, 2, "name of a bucket"),
    ],
)
def test_a_wrong_setting_is_named_and_not_retried(weir, s3, settings, status, message):
    job = StoredJob(weir, 10, s3.settings | {"restart-strategy": "fixed-delay"})
    said = job.start(settings=settings).wait(status).stderr
    assert message in said
    assert "hunter" not in said
    assert "restarting" not in said


def test_a_server_without_conditional_writes_is_refused(weir, s3, proxy):
    proxy.choose_fault = lambda request: IGNORE_CONDITION if "If-Match" in request.headers else None
    job = StoredJob(weir, 10, s3.settings | through(proxy))
    assert "ignores If-Match" in job.start().wait(1).stderr


def test_a_session_token_is_sent_and_signed(weir, s3, proxy):
    proxy.choose_fault = lambda request: 403
    job = StoredJob(weir, 10, s3.settings | through(proxy) | {"s3.session.token": "a/b+c="})
    job.start().wait(1)
    (request,) = proxy.requests
    assert request.headers["x-amz-security-token"] == "a/b+c="
    assert "x-amz-security-token" in request.headers["Authorization"]


def test_keys_from_a_file_are_renewed_under_a_running_job(weir, s3, proxy, tmp_path):
    key, secret = s3.settings["s3.access-key"], s3.settings["s3.secret-key"]

    def write_keys(more=""):
        (tmp_path / "draft").write_text(
            "[default]\naws_access_key_id = wrong\naws_session_token = old\n"
            f"[ jobs ]\r\n# aws_session_token = old\naws_access_key_id={key}\r\n"
            f"aws_secret_access_key = {secret} \n{more}"
        )
        (tmp_path / "draft").rename(tmp_path / "keys")

    def choose_fault(request):
        return EXPIRED if request.headers.get("x-amz-security-token") == "old" else None

    proxy.choose_fault = choose_fault
    settings = through(proxy) | QUICK_RESTARTS | {"s3.attempts.maximum": 1}
    job = StoredJob(weir, 4000, s3.settings | settings | {"s3.access-key": "", "s3.secret-key": ""})
    env = {"AWS_SHARED_CREDENTIALS_FILE": "keys", "AWS_PROFILE": "jobs"}
    assert "cannot open keys" in job.start(env=env).wait(2).stderr
    write_keys()
    process = job.start(rate=20, env=env)
    process.wait_until((job.state / "2.delta").exists)
    write_keys("aws_session_token = old")
    process.wait_until(lambda: "ExpiredToken; restarting" in process.stderr)
    write_keys()
    process.wait_until(lambda: "resuming" in process.stderr)
    process.stop()
    job.start(env=env).wait()
    job.assert_complete()


def test_the_server_must_prove_its_name(weir, s3, tmp_path):
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    command = "openssl req -x509 -newkey ed25519 -nodes -subj /CN=test -addext"
    files = ["-keyout", key, "-out", certificate]
    subprocess.run([*command.split(), f"subjectAltName=IP:{HOST}", *files], check=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate, key)
    with S3Proxy(s3.settings["s3.endpoint"], tls) as proxy:
        job = StoredJob(weir, 10, s3.settings | through(proxy))
        assert "certificate" in job.start().wait(1).stderr.rpartition("error: ")[2]
        assert proxy.requests == []
        job.start(env={"AWS_CA_BUNDLE": str(certificate)}).wait()
    job.assert_complete()
