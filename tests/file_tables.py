"""Tables of files on the local disk or in S3, for tests that hold for both."""

import itertools
import signal
from pathlib import Path

from tools.sandbox import S3Sandbox
from tools.weir import Weir

SUCCESS = {"sink.partition-commit.policy.kind": "success-file"}
OFTEN = {"execution.checkpointing.interval": "20 ms"}


def table(name, columns, path, options=None, keys=""):
    given = {"connector": "filesystem", "path": path, "format": "csv", **(options or {})}
    pairs = ", ".join(f"'{key}' = '{value}'" for key, value in given.items())
    partitions = f"PARTITIONED BY ({keys})" if keys else ""
    return f"CREATE TABLE {name} ({columns}) {partitions} WITH ({pairs});\n"


def sequence(count, rate=1_000_000, more=""):
    """The table g, whose column n counts from 1."""
    return f"""CREATE TABLE g (n INT{more}) WITH ('connector' = 'datagen',
        'rows-per-second' = '{rate}', 'fields.n.kind' = 'sequence',
        'fields.n.start' = '1', 'fields.n.end' = '{count}');\n"""


def is_hidden(name):
    return any(part[0] in "._" for part in name.split("/"))


class LocalPlace:
    """A table's folder. Names are those of files below it."""

    def __init__(self, folder: Path):
        self.root = folder / "tables/t"
        self.path = str(self.root)
        self.options = {}

    def names(self):
        found = (path for path in self.root.rglob("*") if path.is_file())
        return sorted(str(path.relative_to(self.root)) for path in found)

    def get(self, name):
        return (self.root / name).read_bytes()

    def put(self, name, contents):
        (self.root / name).parent.mkdir(parents=True, exist_ok=True)
        (self.root / name).write_bytes(contents)

    def leftovers(self):
        beside = [path.name for path in self.root.parent.iterdir() if path != self.root]
        return beside + [name for name in self.names() if Path(name).name[0] == "."]


class S3Place:
    def __init__(self, s3: S3Sandbox):
        self.s3 = s3
        self.path = s3.uri + "t"
        self.options = {key: value for key, value in s3.settings.items() if key.startswith("s3.")}

    def names(self):
        return sorted(name[2:] for name in self.s3.names() if name.startswith("t/"))

    def get(self, name):
        return self.s3.get("t/" + name)

    def put(self, name, contents):
        self.s3.put("t/" + name, contents)

    def leftovers(self):
        hidden = [name for name in self.names() if is_hidden(name)]
        return self.s3.uploads() + [name for name in hidden if not name.endswith("_SUCCESS")]


def declare(place, columns, options=None, keys=""):
    """The table t."""
    return table("t", columns, place.path, {**place.options, **(options or {})}, keys)


def numbers_by_folder(place):
    """What a reader that knows nothing of weir sees, in files with a number on each line."""
    found = {}
    for name in place.names():
        if not is_hidden(name):
            numbers = found.setdefault(name.rpartition("/")[0], [])
            numbers += map(int, place.get(name).split())
    return {folder: sorted(numbers) for folder, numbers in found.items()}


def crashes(weir: Weir, job, points, settings=None, passes=(1, 2)):
    """Runs the job into each point in turn, until it finishes. Yields after each kill."""
    for count, point in itertools.product(passes, points):
        crash = {"WEIR_CRASH_AT": f"{point}:{count}"}
        process = weir.run(job, status=None, settings=settings or {}, env=crash)
        if process.returncode == 0:
            return
        assert process.returncode == -signal.SIGKILL, process.stderr
        yield point
