"""Whatever the disk does, a job recovers exactly, or stops and names the file."""

import fnmatch
import itertools
import os
import re
import shutil
import subprocess
import warnings
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import pytest

from tests.stored_job import (
    ALWAYS_APPLY,
    NO_RESTARTS,
    QUICK_RESTARTS,
    StoredJob,
    damaged,
    flipped,
)
from tools.weir import Weir

FAULT = re.compile(r"^fault: (\w+) (.*)$", re.MULTILINE)
TOGETHER = 2
# All calls, in groups that are counted apart, with those that some N of each must meet.
GROUPS = {
    "database": (
        "*/rocksdb*",
        ["write */incoming", "link */ingesting", "write */MANIFEST-*", "sync */MANIFEST-*"],
    ),
    "part writes": ("write */out/*", ["write *.inprogress"]),
    "part syncs": ("sync */out?(/*)", ["sync *.inprogress", "sync */out"]),
    "part renames": ("@(rename|truncate) */out/*", ["rename *.inprogress"]),
    "checkpoints": (
        "!(*/rocksdb*|*/out|*/out/*)",
        ["write *.pending", "sync *.pending", "rename *.pending", "sync */weir-state"],
    ),
}


def final_error(process):
    return re.search("^error: .*", process.stderr, re.MULTILINE).group()


def run_with_fault(folder, shim, count, kind, number):
    """Returns the faults that the run met."""
    folder = folder.resolve() / str(number)
    folder.mkdir()
    with Weir(folder) as weir:
        job = StoredJob(weir, count, ALWAYS_APPLY)
        restarts = QUICK_RESTARTS if kind == "FAULT_AT" else NO_RESTARTS
        env = shim | {"FAULT_FOLDER": str(folder), kind: str(number)}
        process = job.start(rate=2000, settings=restarts, env=env).wait(None)
        assert process.returncode in (0, 1), process.stderr
        faults = FAULT.findall(process.stderr)
        if process.returncode == 1:
            named = {folder / word.rstrip(":,;") for word in final_error(process).split()}
            assert named & {Path(path) for _, path in faults}, process.stderr
            assert kind == "FAULT_FROM" or "restarting" not in process.stderr
            job.assert_right_so_far()
            job.start(rate=2000, env=shim).wait()
        job.assert_complete()
    shutil.rmtree(folder)
    return [" ".join(fault) for fault in faults]


@pytest.mark.parametrize("kind", ["FAULT_AT", "FAULT_FROM"], ids=["once", "disk full"])
@pytest.mark.parametrize("count", [100, pytest.param(2000, marks=pytest.mark.soak)])
@pytest.mark.parametrize("group", GROUPS)
def test_each_write_sync_and_rename_may_fail(tmp_path, shim, kind, count, group):
    among, steps = GROUPS[group]
    met = []
    run = partial(run_with_fault, tmp_path, shim | {"FAULT_AMONG": among}, count, kind)

    def run_until_met(number):
        """A run may end before it has made that many calls."""
        return run(number) or run(number)

    with ThreadPoolExecutor(TOGETHER) as pool:
        for first in itertools.count(1, TOGETHER):
            found = pool.map(run_until_met, range(first, first + TOGETHER))
            if not (first_faults := [faults[0] for faults in found if faults]):
                break
            met += first_faults
    for step in steps:
        assert fnmatch.filter(met, step), step


def test_a_restart_after_the_last_checkpoint_begins_no_new_run(weir, shim):
    (weir.folder / "in").mkdir()
    (weir.folder / "in/a.csv").write_text("1\n")
    sql = """
        CREATE TABLE a (n INT) WITH ('connector' = 'filesystem', 'path' = 'in', 'format' = 'csv');
        CREATE TABLE b (n INT) WITH ('connector' = 'filesystem', 'path' = 'out', 'format' = 'csv');
        INSERT INTO b SELECT n FROM a;"""
    env = shim | {"FAULT_FOLDER": str(weir.folder.resolve()), "FAULT_AT": "1"}
    process = weir.start(sql, env=env | {"FAULT_AMONG": "rename */out/*"})
    process.wait_until(lambda: "; restarting" in process.stderr)
    (weir.folder / "in/b.csv").write_text("2\n")
    process.wait()
    rows = [row for part in weir.folder.glob("out/[!.]*") for row in part.read_text().split()]
    assert rows.count("1") == 1


def test_a_job_gives_up_on_a_disk_that_stays_full(weir, shim):
    job = StoredJob(weir, 200, QUICK_RESTARTS)
    env = shim | {"FAULT_FOLDER": str(weir.folder.resolve()), "FAULT_FROM": "20"}
    process = job.start(rate=200, env=env).wait(1)
    assert "giving up after" in process.stderr
    assert "No space left on device" in final_error(process)
    job.start(rate=2000).wait()
    job.assert_complete()


@pytest.fixture
def small_disk(tmp_path):
    """A tmpfs, or None where none can be mounted."""
    disk = tmp_path / "disk"
    disk.mkdir()
    mount = ["mount", "-t", "tmpfs", "-o", "size=16m", "tmpfs", disk]
    if subprocess.run(mount, capture_output=True).returncode != 0:
        yield None
        return
    yield disk
    subprocess.run(["umount", "--lazy", disk], check=True)


def outlast_a_full_disk(weir, job, disk, free_pages):
    """Returns whether the disk was too small."""
    for name in (".weir", "out"):
        shutil.rmtree(disk / name, ignore_errors=True)
        (disk / name).mkdir()
        (weir.folder / name).unlink(missing_ok=True)
        (weir.folder / name).symlink_to(disk / name)
    room = os.statvfs(disk)
    (disk / "filler").write_bytes(bytes((room.f_bavail - free_pages) * room.f_frsize))
    process = job.start(rate=2000)
    process.wait_until(lambda: "; restarting" in process.stderr or process.returncode is not None)
    (disk / "filler").unlink()
    process.wait()
    return "No space left on device" in process.stderr


@pytest.mark.parametrize("stride", [5, pytest.param(1, marks=pytest.mark.soak)])
def test_a_job_goes_on_once_a_full_disk_has_room(weir, shim, small_disk, stride):
    settings = {"restart-strategy": "fixed-delay", "restart-strategy.fixed-delay.delay": "20 ms"}
    settings |= {"restart-strategy.fixed-delay.attempts": 10**6}
    if small_disk is None:
        warnings.warn("no tmpfs can be mounted, so the full disk is simulated", stacklevel=1)
        assert run_with_fault(weir.folder, shim, 130, "FAULT_FROM", 20)
        return
    job = StoredJob(weir, 300, ALWAYS_APPLY | settings)
    for free_pages in itertools.count(0, stride):
        was_too_small = outlast_a_full_disk(weir, job, small_disk, free_pages)
        job.assert_complete()
        if not was_too_small:
            break
    assert free_pages > 0


def snapshot(folder):
    paths = [*folder.glob(".weir/**/*"), *folder.glob("out/*")]
    return {path: path.read_bytes() for path in paths if path.is_file()}


def put_back(folder, files):
    for name in (".weir", "out"):
        shutil.rmtree(folder / name, ignore_errors=True)
    for path, contents in files.items():
        if contents is not None:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(contents)


def assert_recovers_or_names(victim, job, shim):
    process = job.start(env=shim).wait(None)
    if process.returncode == 0:
        job.assert_complete()
    else:
        assert process.returncode == 1, (victim, process.stderr)
        assert victim.name in process.stderr, (victim, process.stderr)
        assert "restarting" not in process.stderr
        job.assert_right_so_far()


@pytest.mark.parametrize(
    ("ending", "places"),
    [
        ("crash", 1),
        pytest.param("crash", 100, marks=pytest.mark.soak),
        pytest.param("stop", 100, marks=pytest.mark.soak),
    ],
)
def test_each_stored_file_may_be_damaged_or_lost(weir, shim, ending, places):
    job = StoredJob(weir, 1200)
    job.stop_after(500)
    job.crash_at("deltas-deleted:2", ALWAYS_APPLY)
    if ending == "crash":
        job.crash_at("published:2")
    else:
        job.stop_after(100)
    files = snapshot(weir.folder)
    victims = [path for path in files if job.state.parent in path.parents]
    victims += [path for path in files if path.parent.name == "out" and path.name[0] == "."]
    assert {".sst", ".delta"} <= {path.suffix for path in victims}
    for victim in victims:
        is_read = not victim.name.startswith(("LOG", "OPTIONS"))
        for contents in [None, *damaged(files[victim], places if is_read else 1)]:
            put_back(weir.folder, files | {victim: contents})
            assert_recovers_or_names(victim, job, shim)


@pytest.mark.parametrize("whole", [False, pytest.param(True, marks=pytest.mark.soak)])
def test_the_end_of_a_table_may_be_damaged(weir, shim, whole):
    """It has the properties and the footer, whose faults RocksDB reports without the name."""
    job = StoredJob(weir, 200)
    job.stop_after(50)
    job.crash_at("deltas-deleted:2", ALWAYS_APPLY)
    files = snapshot(weir.folder)
    tables = [path for path in files if path.suffix == ".sst"]
    assert len(tables) >= 2
    for table in tables[-1:] if whole else tables:
        start = files[table].index(b"global_seqno") + len("global_seqno")
        for place in range(start, len(files[table]) if whole else start + 24):
            put_back(weir.folder, files | {table: flipped(files[table], place)})
            assert_recovers_or_names(table, job, shim)
