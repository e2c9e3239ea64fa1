"""The examples in jobs/plugins/ and in docs/plugins.md, built against the installed header."""

import os
import random
import re
import subprocess
import time
from collections import Counter, defaultdict

import pytest

from tests.eviction import eviction, with_and_without_eviction
from tests.plugin_jobs import UTC, millis, read_rows, table, timestamp, write_rows
from tools.project import ROOT

EXAMPLES = ROOT / "jobs/plugins"


@pytest.fixture
def example(toolkit, tmp_path):
    """Builds one in a folder of its own, which is not weir's working directory."""

    def build(name):
        folder = tmp_path / "example"
        folder.mkdir()
        toolkit.build(EXAMPLES / f"{name}.c", folder)
        script = folder / f"{name}.sql"
        script.write_text((EXAMPLES / script.name).read_text())
        return script

    return build


def test_ip_region(weir, example):
    rows = weir.query(example("ip_region"))
    assert {row["ip"]: row["region"] for row in rows} == {
        "192.0.2.7": "europe",
        "192.0.2.200": "nordics",
        "198.51.100.23": "americas",
        "203.0.113.9": None,
        None: None,
    }


def test_user_agent(weir, example):
    assert [tuple(row.values()) for row in weir.query(example("user_agent"))] == [
        (1, "Mozilla", "5.0", "X11; Linux x86_64; rv:128.0"),
        (1, "Gecko", "20100101", None),
        (1, "Firefox", "128.0", None),
        (2, "curl", "8.5.0", None),
        (3, None, None, None),
    ]


def test_weighted_average(weir, example):
    rows = weir.query(example("weighted_average"), settings=UTC)
    expected = {}
    for minute in range(3):
        for parity, symbol in enumerate(["ABC", "XYZ"]):
            ids = range(minute * 600 + parity, (minute + 1) * 600, 2)
            turnover = sum((100 + n % 7 + minute) * (1 + n % 7 * 10) for n in ids)
            expected[minute * 60_000, symbol] = turnover / sum(1 + n % 7 * 10 for n in ids)
    assert {(millis(r["window_start"]), r["symbol"]): r["by_volume"] for r in rows} == expected


def test_crawler_detector(weir, example):
    rows = weir.query(example("crawler_detector"), settings=UTC)
    assert [(*list(row.values())[:-1], row["rowtime"][11:21]) for row in rows] == [
        ("203.0.113.7", 600, 600, 10, f"/item/{minute * 600}", f"00:0{minute + 1}:19.9")
        for minute in (1, 4, 7)
    ]


QUIET_MS = 2000
MIN_PAGES = 4
CRAWLER_JOB = (
    "CREATE FUNCTION crawler_detector AS 'crawler_detector' "
    "LANGUAGE C USING ARTIFACT 'libcrawler_detector.so';\n"
    + table(
        "requests",
        "ip STRING, page STRING, ts TIMESTAMP(3), WATERMARK FOR ts AS ts - INTERVAL '1' SECOND",
    )
    + table(
        "crawls",
        "ip STRING, requests BIGINT, pages BIGINT, busiest BIGINT, first_page STRING, "
        "ended TIMESTAMP(3)",
    )
    + f"""INSERT INTO crawls SELECT * FROM crawler_detector(
        input => TABLE requests PARTITION BY ip, on_time => DESCRIPTOR(ts),
        min_pages => {MIN_PAGES}, quiet => INTERVAL '{QUIET_MS // 1000}' SECOND);"""
)


def find_crawls(requests):
    visits = defaultdict(list)
    for ms, ip, page in sorted(requests):
        if not visits[ip] or ms > visits[ip][-1][-1][0] + QUIET_MS:
            visits[ip].append([])
        visits[ip][-1].append((ms, page))
    for ip, visit in [(client, visit) for client in visits for visit in visits[client]]:
        pages = len({page for _, page in visit})
        busiest = max(sum(end - 1000 < ms <= end for ms, _ in visit) for end, _ in visit)
        if pages >= MIN_PAGES:
            yield ip, len(visit), pages, busiest, visit[0][1], visit[-1][0] + QUIET_MS


@with_and_without_eviction
def test_the_crawler_detector_outlasts_kills_rescaling_and_a_rebuild(weir, toolkit, evicts):
    rng = random.Random(6)
    count = 40_000 if evicts else 400_000
    requests = [(ms, f"10.0.{rng.randrange(1000)}", f"/{rng.randrange(9)}") for ms in range(count)]
    requests.sort(key=lambda request: request[0] + rng.randrange(900))
    rows = [{"ts": timestamp(ms), "ip": ip, "page": page} for ms, ip, page in requests]
    write_rows(weir.folder / "requests", rows, file_count=4)
    output = weir.folder / "crawls"
    settings = eviction(evicts) | {"execution.checkpointing.interval": "3 ms"}

    for kill in range(8):
        toolkit.build(EXAMPLES / "crawler_detector.c", weir.folder, f"-O{kill % 3}")
        known = set(weir.folder.glob(".weir/*/weir-state/*.delta"))
        changing = {"parallelism.default": 1 + kill % 3, "execution.stop-after-records": count // 9}
        process = weir.start(CRAWLER_JOB, settings=settings | changing)
        # The first checkpoint of a run holds no rows.
        last = max((int(path.stem) for path in known), default=0)
        process.wait_until(
            lambda last=last: any(
                int(path.stem) > last + 1 for path in weir.folder.glob(".weir/*/weir-state/*.delta")
            )
        )
        time.sleep(rng.random() * 0.003)
        process.kill()
    was_killed = [process.returncode == -9 for process in weir.processes]
    assert sum(was_killed) >= 4
    assert "resuming from checkpoint" in weir.run(CRAWLER_JOB, settings=settings).stderr

    found = [(*list(row.values())[:-1], millis(row["ended"])) for row in read_rows(output)]
    assert len(found) > 1000
    assert Counter(found) == Counter(find_crawls(requests))


def test_the_tutorial_gives_what_it_shows(weir, toolkit):
    page = (ROOT / "docs/plugins.md").read_text()
    env = os.environ | toolkit.env | {"PATH": f"{weir.binary.parent}:{os.environ['PATH']}"}
    printed = None
    languages = []
    for language, text in re.findall(r"^```(\w+)\n(.*?)^```$", page, re.M | re.S):
        languages.append(language)
        if language == "sh":
            printed = subprocess.check_output(["sh", "-ec", text], cwd=weir.folder, env=env)
        elif language == "text":
            assert printed.decode() == text
        else:
            path = weir.folder / text.split()[1]
            path.write_text(text)
            if language == "c":
                toolkit.build(path, weir.folder).unlink()
    assert languages.count("text") == languages.count("sh") >= 2


def test_a_plugin_may_be_written_in_cpp(weir, toolkit):
    source = ROOT / "tests/plugins/shout.cpp"
    flags = ["-std=c++20", "-fvisibility=hidden", "-Wno-missing-field-initializers"]
    toolkit.build(source, weir.folder, *flags, compiler="c++")
    declaration = "CREATE FUNCTION shout AS 'shout' LANGUAGE C USING ARTIFACT 'libshout.so';"
    assert weir.query(declaration + "SELECT shout('héj') AS s;") == [{"s": "héj!"}]
    thrown = weir.run(declaration + "SELECT shout('');", status=None)
    assert thrown.returncode != 0
    assert "the plug-in SHOUT in " in thrown.stderr
