"""INSERT OVERWRITE of files."""

import shutil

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

OLD = {"d=a/h=1": [-1], "d=a/h=2": [-2], "d=b/h=1": [-3]}


@pytest.fixture
def local(tmp_path):
    return LocalPlace(tmp_path)


def hourly(place, options=None):
    """Also fills it."""
    for folder, numbers in OLD.items():
        place.put(f"{folder}/old", b"%d\n" % numbers[0])
    return declare(place, "n INT, d STRING, h INT", options, keys="d, h")


@pytest.mark.parametrize(
    ("statement", "changes"),
    [
        ("t VALUES (1, 'a', 1), (2, 'c', 1)", {"d=a/h=1": [1], "d=c/h=1": [2]}),
        ("t PARTITION (d = 'a') VALUES (1, 2), (2, 2)", {"d=a/h=2": [1, 2]}),
        ("TABLE t PARTITION (h = '1', d = 'b') VALUES (7)", {"d=b/h=1": [7]}),
        ("t PARTITION (d = 'a', h = 1) SELECT n FROM g WHERE n < 0", {"d=a/h=1": None}),
        ("t SELECT n, 'a', 1 FROM g WHERE n < 0", {}),
        ("t SELECT SUM(n), 'a', MOD(n, 2) + 1 FROM g GROUP BY MOD(n, 2)",
         {"d=a/h=1": [2], "d=a/h=2": [4]}),
    ],
    ids=["dynamic", "mixed", "static", "static and empty", "dynamic and empty", "updating"],
)  # fmt: skip
def test_which_partitions_are_replaced(weir, place, statement, changes):
    weir.run(f"{sequence(3)}{hourly(place, SUCCESS)}INSERT OVERWRITE {statement}")
    expected = {folder: numbers for folder, numbers in {**OLD, **changes}.items() if numbers}
    assert numbers_by_folder(place) == expected
    marked = [name.removesuffix("/_SUCCESS") for name in place.names() if "_SUCCESS" in name]
    assert marked == list(changes)
    assert place.leftovers() == []


def test_a_whole_table_and_what_follows_in_the_script(weir, place):
    place.put("deep/old", b"-1\n")
    place.put("_notes", b"kept")
    script = declare(place, "n INT") + "INSERT INTO t VALUES (1); INSERT OVERWRITE t VALUES (2);"
    rows = weir.query(script + "INSERT INTO t VALUES (3); SELECT * FROM t")
    assert sorted(row["n"] for row in rows) == [2, 3]
    assert place.get("_notes") == b"kept"


@pytest.mark.parametrize("keys", ["", "p"])
def test_a_folder_is_old_or_new_through_kills(weir, place, keys):
    folders = ["p=0", "p=1"] if keys else [""]
    for name in ("a", "b"):
        for folder in folders:
            place.put(f"{folder}/{name}".lstrip("/"), b"-1\n" if keys else b"-1,0\n")
    options = {"sink.rolling-policy.file-size": "600 b"}
    target = declare(place, "n INT, p INT", options, keys)
    job = sequence(600, 3000) + target + "INSERT OVERWRITE t SELECT n, MOD(n, 2) FROM g"

    def seen():
        (weir.folder / "look.sql").write_text(target + "SELECT * FROM t")
        found = {folder: [] for folder in folders}
        for row in weir.query(weir.folder / "look.sql"):
            found[f"p={row['p']}" if keys else ""].append(row["n"])
        return {folder: sorted(numbers) for folder, numbers in found.items()}

    new = {f"p={p}": list(range(2 - p, 601, 2)) for p in (0, 1)} if keys else {"": [*range(1, 601)]}
    assert list(crashes(weir, job, ["checkpoint-cut", "delta-renamed"], OFTEN, passes=[3]))
    assert all(numbers == [-1, -1] for numbers in seen().values())
    points = ["partition-due", "folder-replaced"]
    if not isinstance(place, LocalPlace):
        points = ["upload-completed", "partition-due", "object-copied", "folder-replaced"]
    hit = []
    for point in crashes(weir, job, points, OFTEN):
        hit.append(point)
        assert all(numbers in ([-1, -1], new[folder]) for folder, numbers in seen().items())
    assert hit[: len(points)] == points
    weir.run(job)
    assert seen() == new
    assert place.leftovers() == []


@pytest.mark.parametrize("point", ["delta-renamed:2", "folder-replaced:1", "published:2"])
def test_an_empty_result_survives_a_kill(weir, place, point):
    job = sequence(1) + hourly(place)
    job += "INSERT OVERWRITE t PARTITION (d = 'a', h = 1) SELECT n FROM g WHERE n < 0"
    settings = {"execution.checkpointing.interval": "1 h"}
    weir.run(job, status=-9, settings=settings, env={"WEIR_CRASH_AT": point})
    weir.run(job)
    assert numbers_by_folder(place) == {"d=a/h=2": [-2], "d=b/h=1": [-3]}
    assert place.leftovers() == []


def test_a_failed_or_stopped_job_leaves_the_old(weir, place, tmp_path):
    (tmp_path / "in").write_text("1\n2\n3\nx\n")
    job = table("s", "n INT", "in") + hourly(place) + "INSERT OVERWRITE t SELECT n, 'a', 1 FROM s"
    weir.run(job, settings={"execution.stop-after-records": 2})
    assert numbers_by_folder(place) == OLD
    weir.run(job, status=1)
    assert numbers_by_folder(place) == OLD
    for edited in (job.replace("'a', 1", "'b', 1"), job.replace("OVERWRITE", "INTO")):
        assert "must be the same from start to end" in weir.run(edited, status=1).stderr
    (tmp_path / "in").write_text("1\n2\n3\n4\n")
    weir.run(job)
    assert numbers_by_folder(place) == {**OLD, "d=a/h=1": [1, 2, 3, 4]}


def test_lost_new_files_do_not_replace_the_old(weir, local):
    job = sequence(9) + hourly(local) + "INSERT OVERWRITE t SELECT n, 'a', 1 FROM g"
    weir.run(job, settings={"execution.stop-after-records": 2})
    (stage,) = local.root.parent.glob(".t.overwrite-*")
    shutil.rmtree(stage)
    assert "holds 14 bytes of new part files, but 18" in weir.run(job, status=1).stderr
    assert numbers_by_folder(local) == OLD


def test_a_link_and_permissions_are_kept(weir, local, tmp_path):
    local.put("old", b"-1\n")
    local.root.chmod(0o750)
    (tmp_path / "link").symlink_to(local.root)
    weir.run(table("t", "n INT", "link") + "INSERT OVERWRITE t VALUES (1)")
    assert (tmp_path / "link").is_symlink()
    assert local.root.stat().st_mode & 0o777 == 0o750
    assert numbers_by_folder(local) == {"": [1]}


def test_a_statement_set_overwrites_two_partitions(weir, local):
    weir.run(f"""{hourly(local)} EXECUTE STATEMENT SET BEGIN
        INSERT OVERWRITE t PARTITION (d = 'a', h = 1) VALUES (1);
        INSERT OVERWRITE t PARTITION (d = 'b') VALUES (2, 1); END""")
    assert numbers_by_folder(local) == {**OLD, "d=a/h=1": [1], "d=b/h=1": [2]}


@pytest.mark.parametrize(
    ("statement", "status", "message"),
    [
        ("INSERT OVERWRITE t SELECT * FROM t", 2, 'reads "t", and cannot overwrite it'),
        ("INSERT OVERWRITE t SELECT n, 'a', 1 FROM endless", 2, '"endless" does not end'),
        ("INSERT OVERWRITE hole VALUES (1)", 2, "blackhole table, which cannot be overwritten"),
        ("INSERT OVERWRITE here VALUES (1)", 1, "holds the working folder"),
        ("INSERT OVERWRITE script VALUES (1)", 1, "which is no folder"),
        ("""EXECUTE STATEMENT SET BEGIN INSERT OVERWRITE t VALUES (1, 'a', 1);
            INSERT INTO t VALUES (2, 'a', 1); END""", 2, "writes there by"),
    ],
)  # fmt: skip
def test_what_cannot_be_right_is_refused(weir, local, statement, status, message):
    tables = hourly(local) + table("here", "n INT", ".") + table("script", "n INT", "job.sql")
    tables += """CREATE TABLE endless (n INT) WITH ('connector' = 'datagen');
                 CREATE TABLE hole (n INT) WITH ('connector' = 'blackhole');"""
    assert message in weir.run(tables + statement, status=status).stderr
    assert numbers_by_folder(local) == OLD
