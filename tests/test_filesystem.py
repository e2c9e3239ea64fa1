"""The filesystem connector."""

import json
import os
import resource
import signal
from collections.abc import Iterable
from pathlib import Path

import pytest

from tests import file_tables, sink_checks
from tools.weir import Weir

MIB = 1 << 20
RESUMABLE = ("--state-dir", "state")
COPY = "INSERT INTO target SELECT n FROM t;"
CRASH_POINTS = ["checkpoint-cut", "delta-written", "delta-synced", "delta-renamed", "published"]


def table(name: str, path: object, columns: str, options: dict[str, str] | None) -> str:
    given = {"connector": "filesystem", "path": path, "format": "json", **(options or {})}
    pairs = ", ".join(f"'{key}' = '{value}'" for key, value in given.items())
    return f"CREATE TABLE {name} ({columns}) WITH ({pairs});\n"


def source(path: object = "in", options: dict[str, str] | None = None) -> str:
    return table("t", path, "n BIGINT", options)


def target(options: dict[str, str] | None = None) -> str:
    return table("target", "out", "n BIGINT", options)


def lines(numbers: Iterable[int], padding: int = 0) -> str:
    return "".join(f'{{"n":{number}{" " * padding}}}\n' for number in numbers)


def write(path: Path, text: str) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


def read_numbers(weir: Weir, tables: str, *arguments: str) -> list[int]:
    return [row["n"] for row in weir.query(tables + "SELECT n FROM t;", *arguments)]


def published(folder: Path) -> list[int]:
    parts = (folder / "out").glob("part-*")
    return sorted(json.loads(line)["n"] for part in parts for line in part.read_text().splitlines())


def hidden(folder: Path) -> list[str]:
    return sorted(path.name for path in (folder / "out").glob(".*"))


def test_reads_the_visible_files_of_a_tree_in_order(weir: Weir, tmp_path: Path) -> None:
    names = ["a/part-2", "a/part-10", "b", ".dot", "_SUCCESS", "_temporary/c", "a/.d/e"]
    for number, name in enumerate(names):
        write(tmp_path / "in" / name, lines([number]))
    write(tmp_path / "in/empty", "")
    (tmp_path / "in/a/loop").symlink_to(tmp_path / "in")
    assert read_numbers(weir, source(f"file://{tmp_path}/x/..//in/")) == [0, 1, 2]
    assert read_numbers(weir, source("in/.dot")) == [3]
    assert read_numbers(weir, source("in", {"source.path.regex-pattern": r".*/part-\d"})) == [0]


def test_metadata(weir: Weir, tmp_path: Path) -> None:
    path = write(tmp_path / "in/é.json", lines([1]))
    os.utime(path, (0, 86400.5))
    columns = """n INT, p STRING METADATA FROM 'file.path', name STRING METADATA FROM 'file.name',
                 size BIGINT METADATA FROM 'file.size',
                 modified TIMESTAMP_LTZ(3) METADATA FROM 'file.modification-time'"""
    rows = weir.query(table("t", "in", columns, None) + "SELECT p, name, size, modified FROM t;")
    assert rows == [
        {"p": str(path), "name": "é.json", "size": 8, "modified": "1970-01-02 00:00:00.5Z"}
    ]


@pytest.mark.parametrize(
    ("tables", "status", "message"),
    [
        (source("absent"), 1, "/absent: No such file or directory"),
        (source("in"), 1, "a.json.bz2: of compressed files, only .gz and .zst"),
        (source("pipe"), 1, "neither a regular file nor a folder"),
        (source("hdfs://host/key"), 2, "remote hdfs:// URI"),
        (source("in", {"source.path.regex-pattern": "("}), 2, "not a regular expression"),
    ],
    ids=["missing", "compressed", "pipe", "remote", "pattern"],
)
def test_refuses_what_it_cannot_read(
    weir: Weir, tmp_path: Path, tables: str, status: int, message: str
) -> None:
    write(tmp_path / "in/a.json.bz2", "x")
    os.mkfifo(tmp_path / "pipe")
    assert message in weir.run(tables + "SELECT * FROM t;", status=status).stderr


def test_long_records(weir: Weir, tmp_path: Path) -> None:
    write(tmp_path / "in", lines([1]) + lines([2], 3 * MIB) + "\n" * MIB + lines([3]).strip())
    assert read_numbers(weir, source()) == [1, 2, 3]
    write(tmp_path / "in", lines([1]) + lines([2], 64 * MIB))
    message = weir.run(source() + "SELECT * FROM t;", status=1).stderr
    assert "byte 8" in message
    assert "larger than 64 MiB" in message


def test_quoted_line_ends_cross_reads(weir: Weir, tmp_path: Path) -> None:
    write(tmp_path / "in", "".join(f'{n},"{"x" * (n % 90)}\n"\r\n' for n in range(20_000)))
    tables = table("t", "in", "n INT, s STRING", {"format": "csv"})
    assert read_numbers(weir, tables) == list(range(20_000))


def test_many_files_in_turn_need_few_descriptors(weir: Weir, tmp_path: Path) -> None:
    for index in range(1500):
        write(tmp_path / f"in/{index}", lines(range(index, 4500, 1500)))
    columns = "n BIGINT, ts AS TO_TIMESTAMP_LTZ(n, 3), WATERMARK FOR ts AS ts"
    job = table("t", "in", columns, None) + "SELECT n, ts FROM t;"
    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    run = weir.start(job, "--format", "json", settings={"execution.batch-rows": 1})
    resource.prlimit(run.popen.pid, resource.RLIMIT_NOFILE, (min(100, limits[1]),) * 2)
    assert sorted(change["row"]["n"] for change in run.wait().changes()) == list(range(4500))


def test_watches_a_folder(weir: Weir, tmp_path: Path) -> None:
    first = write(tmp_path / "in/a", lines([1]))
    tables = source("in", {"source.monitor-interval": "20 ms"})
    job = tables + "SELECT n FROM t;"
    run = weir.start(job, "--format", "json", *RESUMABLE)
    run.wait_until(lambda: run.stdout.count("\n") == 1)
    write(tmp_path / "in/.b", lines([2])).rename(tmp_path / "in/b")
    run.wait_until(lambda: run.stdout.count("\n") == 2)
    first.write_text(lines([1, 9]))
    run.wait_until(lambda: "in/a has grown since it was read" in run.stderr)
    assert [change["row"]["n"] for change in run.stop().changes()] == [1, 2]

    first.unlink()
    write(tmp_path / "in/c", lines([3]))
    resumed = weir.start(job, "--format", "json", *RESUMABLE)
    resumed.wait_until(lambda: resumed.stdout)
    assert [change["row"]["n"] for change in resumed.stop().changes()] == [3]


def test_resumes_after_a_repair(weir: Weir, tmp_path: Path) -> None:
    job = source() + target() + COPY
    write(tmp_path / "in", lines(range(500)) + "oops\n" + lines([501]))
    weir.run(job, settings={"execution.stop-after-records": 500})
    assert "(line 501)" in weir.run(job, status=1).stderr
    write(tmp_path / "in", lines(range(502)))
    weir.run(job)
    assert published(tmp_path) == list(range(502))
    weir.run(job)
    assert published(tmp_path) == list(range(502))


@pytest.mark.parametrize(
    ("numbers", "message"), [(range(3), "truncated"), (range(1, 1000), "replaced")]
)
def test_refuses_to_resume_in_another_file(
    weir: Weir, tmp_path: Path, numbers: range, message: str
) -> None:
    job = source() + target() + COPY
    write(tmp_path / "in", lines(range(1000)))
    weir.run(job, settings={"execution.stop-after-records": 500})
    write(tmp_path / "in", lines(numbers))
    assert f"/in was {message}" in weir.run(job, status=1).stderr
    assert published(tmp_path) == list(range(500))


@pytest.mark.parametrize("line_bytes", [4096, 5000])
def test_divides_a_large_file(weir: Weir, tmp_path: Path, line_bytes: int) -> None:
    """The borders between ranges fall between lines, or inside them."""
    numbers = range(10_000, 27_000)
    text = "".join(f'{{"n":{n},"s":"{(str(n) * 1000)[: line_bytes - 19]}"}}\n' for n in numbers)
    job = source() + "SELECT COUNT(*) AS c, COUNT(DISTINCT n) AS d, SUM(n) AS s FROM t;"
    write(tmp_path / "in", text)
    early_stop = {"parallelism.default": 3, "execution.stop-after-records": 3000}
    weir.run(job, *RESUMABLE, settings=early_stop)

    write(tmp_path / "in", text.replace(":16000", ": 16000"))
    message = weir.run(job, *RESUMABLE, status=1, settings={"parallelism.default": 1}).stderr
    assert "is being read in parts" in message

    write(tmp_path / "in", text + lines([27_000]))
    last = weir.run(job, "--format", "json", *RESUMABLE).changes()[-1]
    assert last["row"] == {"c": 17_001, "d": 17_001, "s": sum(numbers) + 27_000}
    (tmp_path / "in").unlink()


def test_a_slow_file_stays_with_its_worker(weir: Weir, tmp_path: Path) -> None:
    count = 50_000
    write(tmp_path / "in/a.json", lines(range(0, count, 5), padding=200))
    write(tmp_path / "in/b.json", lines(range(count, 2 * count)))
    slow = f"CASE WHEN n < {count} THEN SHA512(REPEAT(CAST(n AS STRING), 100)) ELSE 'b' END <> ''"
    settings = {"parallelism.default": 2, "execution.checkpointing.interval": "2 ms"}
    job = source() + target() + f"INSERT INTO target SELECT n FROM t WHERE {slow};"
    weir.run(job, settings={**settings, "execution.batch-rows": 8})
    files_and_workers = {
        (json.loads(line)["n"] // count, part.name.split("-")[-2])
        for part in (tmp_path / "out").glob("part-*")
        for line in part.read_text().splitlines()
    }
    assert len(files_and_workers) == 2


def test_parts_roll_by_size(weir: Weir, tmp_path: Path) -> None:
    write(tmp_path / "in", lines(range(100, 200)))
    weir.run(source() + target({"sink.rolling-policy.file-size": "295 b"}) + COPY)
    sizes = sorted(part.stat().st_size for part in (tmp_path / "out").iterdir())
    assert sizes == [100, 300, 300, 300]
    assert published(tmp_path) == list(range(100, 200))


@pytest.mark.parametrize("interval", ["rollover-interval", "inactivity-interval"])
def test_parts_of_an_idle_job_roll_by_time(weir: Weir, tmp_path: Path, interval: str) -> None:
    write(tmp_path / "in/a", lines([1]))
    rolling = {f"sink.rolling-policy.{name}": "200 ms" for name in (interval, "check-interval")}
    job = source("in", {"source.monitor-interval": "1 h"}) + target(rolling) + COPY
    run = weir.start(job, settings={"execution.checkpointing.interval": "20 ms"})
    run.wait_until(lambda: published(tmp_path) == [1], timeout_s=20)
    run.stop()


PACED_SOURCE = """
    CREATE TABLE t (n BIGINT) WITH ('connector' = 'datagen', 'rows-per-second' = '2000',
        'fields.n.kind' = 'sequence', 'fields.n.start' = '0', 'fields.n.end' = '${LAST}');
"""


@pytest.mark.parametrize("point", CRASH_POINTS)
@pytest.mark.parametrize("file_size", ["300 b", "1 gb"])
def test_output_is_exact_after_kills(
    weir: Weir, tmp_path: Path, point: str, file_size: str
) -> None:
    """The job cannot reach its end until the last run, so each kill is sure to land."""
    job = PACED_SOURCE + target({"sink.rolling-policy.file-size": file_size}) + COPY
    foreign = write(tmp_path / "out/.part-0123456789abcdef-0-0-0.inprogress", "kept")
    for workers, passes in [(3, 4), (1, 1), (2, 3)]:
        weir.run(
            job,
            status=-signal.SIGKILL,
            settings={"parallelism.default": workers, "execution.checkpointing.interval": "20 ms"},
            variables={"LAST": 10**9},
            env={"WEIR_CRASH_AT": f"{point}:{passes}"},
        )
        shown = published(tmp_path)
        assert len(set(shown)) == len(shown)
    weir.run(job, variables={"LAST": 10**9}, settings={"execution.stop-after-records": 100})
    shown = published(tmp_path)
    assert len(shown) > 100
    assert shown == list(range(len(shown)))
    assert hidden(tmp_path) == [foreign.name]


def test_a_quiet_open_part_survives_later_checkpoints(weir: Weir, tmp_path: Path) -> None:
    job = PACED_SOURCE + target() + "INSERT INTO target SELECT n FROM t WHERE n < 3;"
    settings = {"execution.checkpointing.interval": "20 ms"}
    variables = {"LAST": 10**9}
    crash = {"WEIR_CRASH_AT": "published:5"}
    weir.run(job, status=-signal.SIGKILL, settings=settings, variables=variables, env=crash)
    assert published(tmp_path) == []

    part = tmp_path / "out" / hidden(tmp_path)[0]
    part.unlink()
    assert f"{part.name} is missing" in weir.run(job, status=1, variables=variables).stderr
    part.write_text("")
    assert "24 were written" in weir.run(job, status=1, variables=variables).stderr
    part.write_text(lines([0, 1, 3]))
    assert f"{part.name} is damaged" in weir.run(job, status=1, variables=variables).stderr
    part.write_text(lines(range(3)) + "uncommitted")
    weir.run(job, variables=variables, settings={"execution.stop-after-records": 1})
    assert published(tmp_path) == [0, 1, 2]


@pytest.mark.parametrize("harm", ["flip", "cut", "delete"])
def test_a_complete_part_that_is_harmed_before_it_is_published_is_named(
    weir: Weir, tmp_path: Path, harm: str
) -> None:
    write(tmp_path / "in", lines(range(100)))
    job = source() + target() + COPY
    settings = {"execution.checkpointing.interval": "1 h"}
    crash = {"WEIR_CRASH_AT": "delta-renamed:2"}
    weir.run(job, status=-signal.SIGKILL, settings=settings, env=crash)
    (part,) = (tmp_path / "out").iterdir()
    sound = part.read_text()
    if harm == "delete":
        part.unlink()
    else:
        part.write_text(sound.replace("50", "51") if harm == "flip" else sound[:-9])
    assert part.name in weir.run(job, status=1).stderr
    assert published(tmp_path) == []
    part.write_text(sound)
    weir.run(job)
    assert published(tmp_path) == list(range(100))
    assert hidden(tmp_path) == []


@pytest.mark.parametrize("harmed", [lines([7]), ""], ids=["flip", "cut"])
def test_a_part_that_is_harmed_under_a_running_job_is_not_published(
    weir: Weir, tmp_path: Path, harmed: str
) -> None:
    write(tmp_path / "in/a", lines([1]))
    job = source("in", {"source.monitor-interval": "20 ms"}) + target() + COPY
    settings = {"execution.checkpointing.interval": "1 h", "parallelism.default": 1}
    run = weir.start(job, settings=settings)

    def await_part(ending: str) -> Path:
        run.wait_until(lambda: any(p.read_text().endswith(ending) for p in tmp_path.glob("out/.*")))
        return next(tmp_path.glob("out/.*"))

    await_part(lines([1])).write_text(harmed)
    write(tmp_path / "in/.b", lines([2])).rename(tmp_path / "in/b")
    part = await_part(lines([2]))
    run.popen.terminate()
    assert part.name in run.wait(1).stderr
    assert published(tmp_path) == []
    weir.run(job, settings={"execution.stop-after-records": 2})
    assert published(tmp_path) == [1, 2]


@pytest.mark.parametrize("partitioning", ["", "PARTITIONED BY (p)"])
def test_a_reader_may_take_published_files_away(
    weir: Weir, tmp_path: Path, partitioning: str
) -> None:
    sink = table("target", "out", "n BIGINT, p BIGINT", {"sink.rolling-policy.file-size": "100 b"})
    job = PACED_SOURCE + sink.replace(" WITH", f" {partitioning} WITH")
    job += "INSERT INTO target SELECT n, MOD(n, 2) FROM t;"
    taken: list[int] = []

    def take() -> None:
        for part in (tmp_path / "out").rglob("part-*"):
            taken.extend(json.loads(line)["n"] for line in part.read_text().splitlines())
            part.unlink()
        for folder in (tmp_path / "out").glob("p=*"):
            if not any(folder.iterdir()):
                folder.rmdir()

    settings = {"execution.checkpointing.interval": "20 ms"}
    variables = {"LAST": 10**9}
    # The second and third runs publish the open parts, and die before they commit.
    for point in ["published:4", "checkpoint-cut:1", "delta-synced:1"]:
        crash = {"WEIR_CRASH_AT": point}
        weir.run(job, status=-signal.SIGKILL, settings=settings, variables=variables, env=crash)
        take()
        for note in tmp_path.glob(".weir/job/weir-state/*.sent"):
            note.unlink()
    last = weir.run(job, variables=variables, settings={"execution.stop-after-records": 10})
    assert "warning" not in last.stderr
    take()
    assert len(taken) > 10
    assert sorted(taken) == list(range(len(taken)))
    assert list((tmp_path / "out").iterdir()) == []


def test_sinks_and_runs_share_a_folder(weir: Weir, tmp_path: Path) -> None:
    write(tmp_path / "in", lines([1]))
    job = source() + target() + COPY + "INSERT INTO target SELECT n + 1 FROM t;"
    weir.run(job)
    weir.run(job, "--fresh")
    assert published(tmp_path) == [1, 1, 2, 2]


def test_sink_needs_a_folder_and_an_append_only_query(weir: Weir, tmp_path: Path) -> None:
    write(tmp_path / "in", lines([1]))
    updating = source() + target() + "INSERT INTO target SELECT COUNT(*) FROM t;"
    assert "updat" in weir.run(updating, status=2).stderr
    write(tmp_path / "out", "a file")
    assert "/out: Not a directory" in weir.run(source() + target() + COPY, status=1).stderr


@pytest.mark.parametrize(
    ("column", "options", "value", "kept"),
    [
        (
            "m MAP<STRING, INT>",
            {"format": "json"},
            "MAP[NULLIF(v, 'é'), 1]",
            b'{"m":{"a":1}}\n{"m":{"b":1}}\n',
        ),
        ("v STRING", {"format": "raw", "raw.charset": "US-ASCII"}, "v", b"a\nb\n"),
    ],
)
def test_a_row_that_the_format_cannot_hold_is_a_dead_letter(
    weir, tmp_path, column, options, value, kept
):
    (tmp_path / "given").write_text("a\né\nb\n")
    job = file_tables.table("given", "v STRING", "given")
    job += file_tables.table("kept", column, "kept", options)
    weir.run(f"{sink_checks.DEAD_LETTERS}{job}INSERT INTO kept SELECT {value} FROM given;")
    assert [part.read_bytes() for part in (tmp_path / "kept").glob("part-*")] == [kept]
    assert len(sink_checks.dead_letters(tmp_path)) == 1
