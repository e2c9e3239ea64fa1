"""What every sink for an outside store must show, written once.

A test file makes an adapter of `Store`, and inherits the checks:

    class TestRedis(KeyedSinkChecks):
        @pytest.fixture
        def store(self, tmp_path): ...

The rows are (id STRING, txt STRING, n BIGINT), none of them NULL. `n` is from 0 to a few million.
"""

import json
import random
import signal
from collections import Counter

import pytest

from bench.processes import resident_bytes
from tests.folders import folder_bytes
from tests.served_jobs import files

OFTEN = {"execution.checkpointing.interval": "50 ms", "parallelism.default": 2}
AWKWARD = [
    "it's \"quoted\" `back` \\ \\' '' ",
    "two\nlines\r\nand\ttab",
    "nul\0inside",
    "上海 é 😀 \u2028",
    "'); DROP TABLE t; -- ?",
    "../../a/b?c=d#e%2F%00 *",
    '{"index":{}}\n{tag},a:b_c|d=e',
    "x\r\nX-Header: 1\r\n\r\n*1\r\n$4\r\nPING",
]
DEAD_LETTERS = (
    files("bad", "bad", "reason STRING, record STRING") + "SET 'dead-letter.table' = 'bad';"
)

# JSON cannot hold the second row's map.
ONE_NULL_KEY = " SELECT {more} MAP[NULLIF(k, 'b'), 1] FROM (VALUES ('a'), ('b'), ('c')) AS v (k);"


class Store:
    """One empty table, index or the like, on a server that the test may kill."""

    key = ", PRIMARY KEY (id) NOT ENFORCED"  # "" for a table of appends.
    # Those that it can have as `id`. It must have all of AWKWARD as `txt`.
    awkward_ids = AWKWARD
    # For the check with kills, whose input must outlast them. A slow server needs less.
    rows_per_second = 2000

    def options(self) -> dict[str, object]:
        raise NotImplementedError

    def rows(self) -> list[tuple[str, str, int]]:
        """All that it holds, in any order."""
        raise NotImplementedError

    def kill(self) -> None:
        """Ends the server. What it has acknowledged must outlast that."""
        raise NotImplementedError

    def start(self) -> None:
        """Starts it again at the same address, and returns once it answers."""
        raise NotImplementedError

    def throttle(self, is_on: bool) -> None:
        """Has it turn writes away for now. tests/own_servers.py has a proxy for HTTP."""
        raise NotImplementedError

    def refused_row(self, number: int) -> tuple[str, str, int]:
        """A row that the server itself will refuse for good. Its id is f"bad{number}"."""
        raise NotImplementedError

    def insert(self, query: str) -> str:
        """The table, and the INSERT. Override it if the table has another shape."""
        return f"{self.table(f'id STRING, txt STRING, n BIGINT{self.key}')} INSERT INTO t {query};"

    def table(self, columns: str) -> str:
        options = ", ".join(f"'{key}' = '{value}'" for key, value in self.options().items())
        return f"CREATE TABLE t ({columns}) WITH ({options});\n"


def numbers(count, rate):
    return f"""CREATE TABLE numbers (n BIGINT) WITH ('connector' = 'datagen',
        'rows-per-second' = '{rate}', 'fields.n.kind' = 'sequence', 'fields.n.start' = '0',
        'fields.n.end' = '{count - 1}');\n"""


def copy_of(store, folder, rows):
    lines = (json.dumps(dict(zip(("id", "txt", "n"), row, strict=True))) + "\n" for row in rows)
    (folder / "rows.json").write_text("".join(lines))
    source = files("input", "rows.json", "id STRING, txt STRING, n BIGINT")
    return source + store.insert("SELECT id, txt, n FROM input")


def dead_letters(folder):
    parts = (folder / "bad").glob("part-*")
    return [json.loads(line) for part in parts for line in part.read_bytes().splitlines()]


def run_to_crash(weir, job, point):
    weir.run(job, status=-signal.SIGKILL, env={"WEIR_CRASH_AT": point})


class SinkChecks:
    """For a table of appends."""

    def flow(self, store, count, rate):
        """A job on so many numbers, and what it must leave in the store."""
        query = "SELECT CONCAT('k', CAST(n AS STRING)), 'text', n FROM numbers"
        rows = [(f"k{n}", "text", n) for n in range(count)]
        return numbers(count, rate) + store.insert(query), rows

    def test_kills_an_outage_and_throttling_change_nothing(self, weir, store):
        job, expected = self.flow(store, 6000, store.rows_per_second)
        dice = random.Random(8)
        for point in ("delta-renamed", "published", "delta-synced", "delta-renamed"):
            crash = {"WEIR_CRASH_AT": f"{point}:{dice.randint(2, 5)}"}
            weir.run(job, status=-signal.SIGKILL, env=crash, settings=OFTEN)
        for begin, end in [(store.kill, store.start), (lambda: store.throttle(True), None)]:
            process = weir.start(job, settings=OFTEN)
            before = sorted(store.rows())
            process.wait_until(lambda before=before: sorted(store.rows()) != before)
            begin()
            process.wait_until(lambda process=process: "trying again" in process.stderr)
            if end:
                end()
                process.kill()
        store.throttle(False)
        process.wait()
        assert sorted(store.rows()) == sorted(expected)

    def test_it_never_holds_an_uncommitted_row(self, weir, store, tmp_path):
        rows = [(f"k{n}", "text", n) for n in range(3000)]
        job = copy_of(store, tmp_path, rows)
        run_to_crash(weir, job, "delta-synced:2")
        assert store.rows() == []
        run_to_crash(weir, job, "delta-renamed:2")
        weir.run(job)
        assert sorted(store.rows()) == sorted(rows)

    @pytest.mark.parametrize("point", [None, "delta-renamed:2", "published:2", "delta-synced:3"])
    def test_a_refused_row_is_one_dead_letter(self, weir, store, tmp_path, point):
        good = [(f"k{n}", "text", n) for n in range(300)]
        rows = [*good[:100], store.refused_row(0), *good[100:], store.refused_row(1)]
        job = DEAD_LETTERS + copy_of(store, tmp_path, rows)
        if point:
            run_to_crash(weir, job, point)
        weir.run(job)
        assert sorted(row for row in store.rows() if not row[0].startswith("bad")) == sorted(good)
        letters = dead_letters(tmp_path)
        assert sorted(n for n in (0, 1) for letter in letters if f"bad{n}" in letter["record"]) == [
            0,
            1,
        ]
        assert [letter["reason"][:9] for letter in letters] == ["table t: "] * 2

    def test_a_refused_row_stops_the_job_until_it_has_a_table(self, weir, store, tmp_path):
        job = copy_of(store, tmp_path, [store.refused_row(0), ("good", "text", 1)])
        assert "dead-letter.table" in weir.run(job, status=1).stderr
        assert "is now published" in weir.run(DEAD_LETTERS + job).stderr
        assert "nothing was written" in weir.run(DEAD_LETTERS + job).stderr
        assert store.rows() == [("good", "text", 1)]
        assert ["bad0" in letter["record"] for letter in dead_letters(tmp_path)] == [True]

    def test_text_arrives_unchanged(self, weir, store, tmp_path):
        rows = [(f"k{n}", text, n) for n, text in enumerate(AWKWARD)]
        rows += [(text, "text", n) for n, text in enumerate(store.awkward_ids)]
        weir.run(copy_of(store, tmp_path, rows))
        assert sorted(store.rows()) == sorted(rows)

    @pytest.mark.measures_memory
    def test_memory_and_the_outbox_stay_bounded_while_it_is_down(self, weir, store, tmp_path):
        query = "SELECT CAST(n AS STRING), REPEAT('x', 100), n % 1000000 FROM numbers"
        job = numbers(10**12, 10**9) + store.insert(query)
        store.throttle(True)
        process = weir.start(job, settings={"memory.limit": "128 mb", "parallelism.default": 1})
        process.wait_until(lambda: "trying again" in process.stderr)
        sizes = []

        def has_come_to_rest():
            sizes.append(resident_bytes(process.popen.pid) // 2**20)
            return len(sizes) > 100 and max(sizes[-100:]) - min(sizes[-100:]) < 2

        process.wait_until(has_come_to_rest)
        assert max(sizes) < 160
        assert folder_bytes(tmp_path / ".weir") < 64 * 2**20
        process.kill()


class KeyedSinkChecks(SinkChecks):
    """For a table of upserts."""

    def flow(self, store, count, rate):
        """Its keys come, change and go."""
        query = """SELECT CONCAT('k', CAST(n % 97 AS STRING)), 'text', SUM(n) FROM numbers
            GROUP BY n % 97 HAVING SUM(n) % 3 <> 0"""
        sums = Counter()
        for n in range(count):
            sums[n % 97] += n
        rows = [(f"k{key}", "text", total) for key, total in sums.items() if total % 3]
        return numbers(count, rate) + store.insert(query), rows

    @pytest.mark.parametrize("workers", [1, 3])
    def test_a_live_key_is_not_deleted_when_the_query_has_another(self, weir, store, workers):
        """Groups pass through each count, so a count is given up by one and held by another."""
        query = """SELECT CAST(COUNT(*) AS STRING), 'text', COUNT(*) FROM numbers
            GROUP BY CAST(SQRT(n) AS INT) / 2"""
        settings = {"execution.checkpointing.interval": "10 ms", "parallelism.default": workers}
        weir.run(numbers(1500, 3000) + store.insert(query), settings=settings)
        counts = set(Counter(int(n**0.5) // 2 for n in range(1500)).values())
        assert sorted(store.rows()) == sorted((str(count), "text", count) for count in counts)
