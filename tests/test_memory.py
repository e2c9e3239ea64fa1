"""State that is larger than memory.limit: right answers, in bounded memory, disk and time."""

import random
import re
import statistics
import time
from contextlib import suppress
from pathlib import Path

import pytest

from tests.folders import folder_bytes

MB = 2**20
SLACK = 1.25
LONG_S = 3 * 3600
SOAK = [pytest.mark.soak, pytest.mark.timeout(LONG_S)]

pytestmark = pytest.mark.measures_memory

# The limit in MB, and the length of a key. Long keys make much state of few rows. Their batches
# and compactions take so much that the least limit, of 64 MB, would not hold.
sizes = pytest.mark.parametrize(
    ("limit_mb", "key_bytes"), [(96, 2000), pytest.param(256, 100, marks=SOAK)]
)


def limited(limit_mb):
    return {"memory.limit": f"{limit_mb} mb", "parallelism.default": 2}


def numbers(name, count, columns="", options="'rows-per-second' = '1000000000'"):
    return f"""
        CREATE TABLE {name} (n BIGINT, arrival AS PROCTIME() {columns}) WITH (
            'connector' = 'datagen', {options}, 'fields.n.kind' = 'sequence',
            'fields.n.start' = '0', 'fields.n.end' = '{count - 1}');
    """


def key_of(number, key_bytes):
    """At least so long."""
    return f"CONCAT(CAST({number} AS STRING), '{'-' * key_bytes}')"


def first_rows(source):
    return f"""(
        SELECT * FROM (
            SELECT *, ROW_NUMBER() OVER (PARTITION BY k ORDER BY arrival) AS place FROM {source})
        WHERE place = 1)"""


def status_bytes(process, field):
    with suppress(FileNotFoundError, ProcessLookupError):
        status = Path(f"/proc/{process.popen.pid}/status").read_text()
        if found := re.search(rf"{field}:\s*(\d+) kB", status):
            return int(found[1]) * 1024
    return 0


def wait_within(process, limit_mb, condition):
    """Waits, and holds the kernel's own record of the peak against the limit."""
    peaks = []
    process.wait_until(lambda: peaks.append(status_bytes(process, "VmHWM")) or condition(), LONG_S)
    peak_mb = max(peaks) / MB
    assert 0 < peak_mb <= SLACK * limit_mb


def final_rows(weir, job, limit_mb, *arguments, **options):
    process = weir.start(job, "--format", "json", *arguments, settings=limited(limit_mb), **options)
    wait_within(process, limit_mb, lambda: process.returncode is not None)
    rows = []
    for change in process.wait().changes():
        (rows.append if change["op"].startswith("+") else rows.remove)(change["row"])
    assert "kept on disk" in process.stderr
    return rows


def keys_for(limit_mb, key_bytes):
    """They take ten times the limit."""
    return 10 * limit_mb * MB // key_bytes + 1


@sizes
def test_deduplication(weir, limit_mb, key_bytes):
    keys = keys_for(limit_mb, key_bytes)
    job = f"""
        {numbers("numbers", keys + keys // 8)}
        CREATE VIEW keyed AS
        SELECT CAST(MOD(n, {keys}) AS BIGINT) AS m,
               {key_of(f"MOD(n, {keys})", key_bytes)} AS k, arrival
        FROM numbers;
        SELECT COUNT(*) AS firsts, SUM(m) AS total FROM {first_rows("keyed")};
    """
    rows = final_rows(weir, job, limit_mb, "--state-dir", "state")
    assert rows == [{"firsts": keys, "total": keys * (keys - 1) // 2}]


@sizes
def test_join(weir, limit_mb, key_bytes):
    """Every eighth right row finds a left row, which came at quite another time."""
    count = keys_for(limit_mb, key_bytes) // 16 * 8 + 8
    partner = f"CASE WHEN MOD(n, 8) = 0 THEN {count} - 8 - n ELSE -n END"
    job = f"""
        {numbers("lefts", count)}
        {numbers("rights", count)}
        SELECT COUNT(*) AS pairs, SUM(l.n) AS total
        FROM (SELECT n, {key_of("n", key_bytes)} AS k FROM lefts) AS l
        JOIN (SELECT {key_of(partner, key_bytes)} AS k FROM rights) AS r ON l.k = r.k;
    """
    rows = final_rows(weir, job, limit_mb, "--state-dir", "state")
    assert rows == [{"pairs": count // 8, "total": sum(range(0, count, 8))}]


@sizes
def test_distinct_count_of_one_group_without_a_state_folder(weir, limit_mb, key_bytes):
    keys = keys_for(limit_mb, key_bytes)
    job = f"""
        {numbers("numbers", keys + keys // 8)}
        SELECT COUNT(DISTINCT {key_of(f"MOD(n, {keys})", key_bytes)}) AS keys FROM numbers;
    """
    spill = weir.folder / "spill"
    spill.mkdir()
    assert final_rows(weir, job, limit_mb, env={"TMPDIR": str(spill)}) == [{"keys": keys}]
    assert not list(spill.iterdir())


@pytest.mark.parametrize(
    ("limit_mb", "row_bytes"), [(64, 100), pytest.param(256, 2600, marks=SOAK)]
)
def test_one_update_joins_a_million_rows(weir, limit_mb, row_bytes):
    """The right side's one row comes when the left is complete, and is then updated."""
    count = 1_000_000
    job = f"""
        {numbers("lefts", count)}
        CREATE VIEW wide AS SELECT n / {count} AS k, {key_of("n", row_bytes)} AS text FROM lefts;
        CREATE VIEW totals AS
        SELECT MAX(n) / {count} AS k, COUNT(*) AS seen FROM lefts HAVING COUNT(*) >= {count} - 1;
        SELECT COUNT(*) AS pairs,
               SUM(CAST(SUBSTRING(text, 1, POSITION('-' IN text) - 1) AS BIGINT) + seen) AS total
        FROM wide JOIN totals ON wide.k = totals.k;
    """
    stop = {"execution.stop-after-records": count - 1}
    before = weir.start(
        job, "--format", "json", "--state-dir", "state", settings=limited(limit_mb) | stop
    )
    wait_within(before, limit_mb, lambda: before.returncode is not None)
    assert before.wait().changes()[-1]["row"]["pairs"] == count - 1
    after = weir.start(job, "--format", "json", "--state-dir", "state", settings=limited(limit_mb))
    wait_within(after, limit_mb, lambda: after.returncode is not None)
    assert after.wait().changes()[-1]["row"] == {
        "pairs": count,
        "total": sum(range(count)) + count * count,
    }


def watched_folder(weir):
    (weir.folder / "input").mkdir()
    return """
        CREATE TABLE lines (k STRING, arrival AS PROCTIME()) WITH (
            'connector' = 'filesystem', 'path' = 'input', 'format' = 'csv',
            'source.monitor-interval' = '20 ms');
    """


def add_lines(weir, name, lines):
    (weir.folder / name).write_text("".join(f"{line}\n" for line in lines))
    (weir.folder / name).rename(weir.folder / "input" / name)


@pytest.mark.parametrize(
    ("state_mb", "key_bytes"), [(200, 2000), pytest.param(2048, 100, marks=SOAK)]
)
def test_a_restart_emits_before_it_has_loaded_its_state(weir, state_mb, key_bytes):
    """Loading would take more memory than the second run ever has. The benchmark times this."""
    keys = state_mb * MB // key_bytes
    job = f"""
        {numbers("numbers", keys + 1000)}
        CREATE VIEW keyed AS
        SELECT n, {key_of(f"MOD(n, {keys + 500})", key_bytes)} AS k, arrival FROM numbers;
        SELECT COUNT(*) AS firsts FROM {first_rows("keyed")};
    """
    arguments = ("--format", "json", "--state-dir", "state")
    settings = {"execution.stop-after-records": keys, "state.apply-threshold": "8 mb"}
    # The limit bounds the last delta, which a restart does read whole.
    settings |= limited(min(256, state_mb // 2))
    weir.start(job, *arguments, settings=settings).wait(timeout_s=LONG_S)
    second = weir.start(job, *arguments, settings={"memory.limit": "16 gb"})
    wait_within(second, state_mb / 2, lambda: second.returncode is not None)
    assert second.wait().changes()[-1]["row"] == {"firsts": keys + 500}


def random_keys(count):
    return [random.Random(n).randbytes(250).hex() for n in range(count)]


@pytest.mark.parametrize("gains_ttl", [False, True])
def test_expired_state_leaves_the_disk_of_an_idle_job(weir, gains_ttl):
    job = watched_folder(weir) + f"SELECT COUNT(*) AS firsts FROM {first_rows('lines')};"
    keys = random_keys(20_000)
    add_lines(weir, "first.csv", keys)
    arguments = ("--format", "json", "--state-dir", "state")
    settings = limited(64) | {"state.apply-interval": "50 ms", "state.apply-threshold": "1 mb"}
    first_ttl = {} if gains_ttl else {"table.exec.state.ttl": "1 h"}
    stop = {"execution.stop-after-records": len(keys)}
    weir.run(job, *arguments, settings=settings | first_ttl | stop)
    assert folder_bytes(weir.folder / "state") > 9 * MB

    settings |= {"table.exec.state.ttl": "300 ms", "execution.checkpointing.interval": "50 ms"}
    second = weir.start(job, *arguments, settings=settings)
    second.wait_until(lambda: folder_bytes(weir.folder / "state") < 1.5 * MB)
    add_lines(weir, "second.csv", keys[:1])
    second.wait_until(lambda: '"firsts":1}' in second.stdout)


def assert_flat(name, samples):
    """Compares the last tenth of a run with its second, if each has enough samples to judge by."""
    tenth = len(samples) // 10
    if tenth >= 1000:
        means = [statistics.fmean(samples[n * tenth : (n + 1) * tenth]) for n in range(10)]
        print(f"{name}: at most {max(samples)}, and by tenths {[round(mean) for mean in means]}")
        assert means[-1] <= SLACK * means[1], name


@pytest.mark.parametrize(
    ("windows", "rows_per_window"), [(8, 12_000), pytest.param(7200, 3000, marks=SOAK)]
)
def test_windows_and_ttl_keep_memory_disk_and_descriptors_flat(weir, windows, rows_per_window):
    """Two windows close each second. The hour's keys come to 43 GB."""
    key_bytes = 2000
    columns = f""", k STRING, ts AS TO_TIMESTAMP_LTZ(n * 1000 / {rows_per_window}, 3),
        WATERMARK FOR ts AS ts - INTERVAL '1' SECOND"""
    options = f"'rows-per-second' = '{2 * rows_per_window}', 'fields.k.length' = '{key_bytes}'"
    job = f"""
        {numbers("numbers", windows * rows_per_window, columns, options)}
        SELECT COUNT(DISTINCT k) AS keys FROM numbers GROUP BY TUMBLE(ts, INTERVAL '1' SECOND)
        UNION ALL
        SELECT -n FROM {first_rows("numbers")} WHERE n = 1;
    """
    settings = limited(96) | {"table.exec.state.ttl": "500 ms", "state.apply-interval": "200 ms"}
    settings["execution.batch-rows"] = 128  # Every operator holds a batch, and these rows are long.
    process = weir.start(job, "--format", "json", "--state-dir", "state", settings=settings)
    disk, descriptors, resident = [], [], []

    def has_ended():
        with suppress(FileNotFoundError, PermissionError):
            descriptors.append(len(list(Path(f"/proc/{process.popen.pid}/fd").iterdir())))
        disk.append(folder_bytes(weir.folder / "state"))
        resident.append(status_bytes(process, "VmRSS"))
        time.sleep(0.05)
        return process.returncode is not None

    wait_within(process, 96, has_ended)
    counts = sorted(change["row"]["keys"] for change in process.wait().changes())
    assert counts == [-1] + [rows_per_window] * windows
    assert max(descriptors) <= 64
    assert statistics.median(disk[len(disk) // 2 :]) <= 12 * rows_per_window * key_bytes
    for name, samples in {"disk": disk, "descriptors": descriptors, "memory": resident}.items():
        assert_flat(name, samples)


def test_state_that_cannot_spill_is_a_clear_error(weir):
    job = f"""
        {numbers("numbers", 1_000_000)}
        SELECT CARDINALITY(COLLECT({key_of("n", 2000)})) AS kinds FROM numbers;
    """
    said = weir.run(job, status=1, settings=limited(64)).stderr
    assert "too much state at once in aggregate" in said
    assert "Raise 'memory.limit'" in said


def test_a_limit_that_the_program_alone_fills_is_refused(weir):
    said = weir.run("SELECT 1;", status=2, settings={"memory.limit": "10 mb"}).stderr
    assert "'memory.limit' must be at least 64 MB" in said


def test_damage_to_cold_state_names_the_file(weir):
    job = watched_folder(weir) + f"SELECT k FROM {first_rows('lines')};"
    keys = random_keys(8000)
    add_lines(weir, "first.csv", keys)
    arguments = ("--format", "json", "--state-dir", "state")
    settings = limited(64) | {"execution.stop-after-records": len(keys), "debug.evict-always": True}
    weir.run(job, *arguments, settings=settings)
    damaged = max((weir.folder / "state").rglob("*.sst"), key=lambda path: path.stat().st_size)
    contents = bytearray(damaged.read_bytes())
    contents[len(contents) // 2] ^= 1
    damaged.write_bytes(contents)
    add_lines(weir, "second.csv", keys)
    second = weir.run(job, *arguments, status=1, settings=settings)
    assert damaged.name in second.stderr
    assert second.changes() == []


def test_many_entries_under_each_long_key(weir):
    """RocksDB's index repeats what such entries' keys have in common. A restart must know that."""
    limit_mb, keys = 160, 100_000
    job = f"""
        {numbers("numbers", 3 * keys)}
        SELECT SUM(CARDINALITY(items)) AS total FROM (
            SELECT ARRAY_AGG(n) AS items FROM numbers GROUP BY {key_of(f"n % {keys}", 1000)});
    """
    stopping = limited(limit_mb) | {"execution.stop-after-records": 2 * keys}
    for settings in (stopping, limited(limit_mb)):
        process = weir.start(job, "--format", "json", "--state-dir", "state", settings=settings)
        wait_within(process, limit_mb, lambda process=process: process.returncode is not None)
    assert process.wait().changes()[-1]["row"] == {"total": 3 * keys}
