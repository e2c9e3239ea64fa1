"""Success files, and when they appear."""

import time

import pytest

from tests.file_tables import (
    OFTEN,
    SUCCESS,
    LocalPlace,
    crashes,
    declare,
    numbers_by_folder,
    sequence,
    table,
)

HOURLY = {
    **SUCCESS,
    "sink.partition-commit.trigger": "partition-time",
    "sink.partition-commit.delay": "1 h",
    "partition.time-extractor.timestamp-pattern": "$d $dh:00:00",
}
EVENTS = table(
    "events",
    "n INT, ts TIMESTAMP(3), WATERMARK FOR ts AS ts",
    "in",
    {"source.monitor-interval": "10 ms"},
)


@pytest.fixture
def local(tmp_path):
    (tmp_path / "in").mkdir()
    return LocalPlace(tmp_path)


def committed(place, name="_SUCCESS"):
    return [path.rpartition("/")[0] for path in place.names() if path.endswith(name)]


def arrive(weir, n, moment):
    draft = weir.folder / "in/.draft"
    draft.write_text(f"{n},{moment}\n")
    draft.rename(weir.folder / f"in/{n}")


def archive(place, options, values="DATE_FORMAT(ts, 'yyyy-MM-dd'), HOUR(ts)"):
    sink = declare(place, "n INT, d STRING, dh BIGINT", options, keys="d, dh")
    return f"{EVENTS}{sink}INSERT INTO t SELECT n, {values} FROM events"


def wait_for_part(process, place, folder):
    process.wait_until(lambda: any(name.startswith(folder) for name in place.names()))


@pytest.mark.parametrize("from_savepoint", [False, True])
def test_a_partition_waits_for_the_watermark_across_a_stop(weir, local, from_savepoint):
    job = archive(local, HOURLY)
    arrive(weir, 1, "2024-01-01 09:30:00")
    arrive(weir, 2, "2024-01-01 10:00:00")
    process = weir.start(job, settings=OFTEN)
    wait_for_part(process, local, "d=2024-01-01/dh=9")
    wait_for_part(process, local, "d=2024-01-01/dh=10")
    process.stop()
    assert committed(local) == []
    arguments = []
    if from_savepoint:
        weir.spawn("savepoint", "job.sql", "saved").wait()
        arguments = ["--from-savepoint", "saved", "--state-dir", "other"]
    # The run's first checkpoint must hold the waiting partitions too.
    weir.run(job, *arguments, status=-9, env={"WEIR_CRASH_AT": "published:1"})

    process = weir.start(job, *arguments, settings=OFTEN)
    arrive(weir, 3, "2024-01-01 10:00:00.001")
    process.wait_until(lambda: committed(local))
    assert committed(local) == ["d=2024-01-01/dh=9"]
    arrive(weir, 4, "2024-01-01 09:59:00")
    process.wait_until(lambda: numbers_by_folder(local)["d=2024-01-01/dh=9"] == [1, 4])
    assert numbers_by_folder(local)["d=2024-01-01/dh=10"] == [2]


def test_a_formatter_a_zone_and_a_name(weir, local):
    options = {
        **HOURLY,
        "partition.time-extractor.timestamp-pattern": "$d/$dh",
        "partition.time-extractor.timestamp-formatter": "yyyyMMdd/H",
        "sink.partition-commit.watermark-time-zone": "Asia/Shanghai",
        "sink.partition-commit.success-file.name": "done",
    }
    job = archive(local, options, "DATE_FORMAT(ts, 'yyyyMMdd'), HOUR(ts) + 8")
    process = weir.start(job, settings=OFTEN)
    arrive(weir, 1, "2024-01-01 01:00:00")
    arrive(weir, 2, "2024-01-01 02:00:01")
    process.wait_until(lambda: committed(local, "done"))
    assert committed(local, "done") == ["d=20240101/dh=9"]


def test_an_idle_job_commits_by_the_clock(weir, local):
    arrive(weir, 1, "2024-01-01 09:30:00")
    began = time.monotonic()
    job = archive(local, {**SUCCESS, "sink.partition-commit.delay": "700 ms"})
    weir.start(job, settings=OFTEN).wait_until(lambda: committed(local))
    assert time.monotonic() - began > 0.7
    assert numbers_by_folder(local) == {"d=2024-01-01/dh=9": [1]}


def test_a_success_file_means_all_rows_through_kills(weir, place):
    clock = ", ts AS TO_TIMESTAMP_LTZ(n * 36, 0), WATERMARK FOR ts AS ts"
    job = sequence(1200, 1000, clock) + declare(place, "n INT, d STRING, dh INT", HOURLY, "d, dh")
    job += "INSERT INTO t SELECT n, '1970-01-01', n / 100 FROM g"
    expected = {
        f"d=1970-01-01/dh={hour}": [n for n in range(1, 1201) if n // 100 == hour]
        for hour in range(13)
    }
    points = ["checkpoint-cut", "delta-renamed", "partition-due", "published"]
    counts = []
    for _ in crashes(weir, job, points, OFTEN, passes=(2, 1, 3)):
        found = numbers_by_folder(place)
        assert all(found[folder] == expected[folder] for folder in committed(place))
        counts.append(len(committed(place)))
    assert any(0 < count < 13 for count in counts)
    weir.run(job)
    assert numbers_by_folder(place) == expected
    assert sorted(committed(place)) == sorted(expected)
    assert place.leftovers() == []


@pytest.mark.parametrize(("keys", "mode"), [("", "streaming"), ("p", "batch")])
def test_some_tables_are_committed_only_at_the_end(weir, local, keys, mode):
    job = sequence(400, 1000) + declare(local, "n INT, p INT", SUCCESS, keys)
    job += "INSERT INTO t SELECT n, 1 FROM g"
    settings = {**OFTEN, "execution.runtime-mode": mode}
    assert list(crashes(weir, job, ["published"], settings, passes=[3]))
    assert committed(local) == []
    weir.run(job, settings=settings)
    assert committed(local) == ["p=1" if keys else ""]


@pytest.mark.parametrize(
    ("options", "status", "message"),
    [
        ({"sink.partition-commit.policy.kind": "metastore,success-file"}, 2, "be 'metastore'"),
        ({"sink.partition-commit.success-file.name": "../x"}, 2, "a file's name alone"),
        ({"sink.partition-commit.watermark-time-zone": "Mars"}, 2, "watermark-time-zone"),
        ({"partition.time-extractor.timestamp-pattern": "$x"}, 2, 'no partition column at "$x"'),
        ({"partition.time-extractor.timestamp-pattern": "$dh"}, 1, 'dh=9/ is "9", which is not'),
    ],
)
def test_a_rule_that_cannot_work_is_named(weir, local, options, status, message):
    arrive(weir, 1, "2024-01-01 09:30:00")
    assert message in weir.run(archive(local, {**HOURLY, **options}), status=status).stderr
