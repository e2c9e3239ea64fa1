"""The regex format, on files and topics, and on what a real nginx and a real rsyslog write."""

import base64
import random
import time
from datetime import UTC, datetime, timedelta, timezone

import pytest

from tests import log_servers
from tests.test_rejects import DEAD_LETTERS, rows_in

FILE = "'connector' = 'filesystem', 'path' = 'in.log'"
LEVELS = r"(?<level>[A-Z]+) (?<ms>\S*)(?: (?<message>.*))?"
LEVEL_COLUMNS = "level STRING, ms INT, message STRING"
SYSLOG_COLUMNS = """priority INT, logged_at TIMESTAMP_LTZ(6), hostname STRING, app_name STRING,
    process_id INT, message_id STRING, structured_data STRING, message STRING"""


def table(columns, pattern, options=FILE):
    return f"""CREATE TABLE logs ({columns}) WITH ({options}, 'format' = 'regex',
    'regex.pattern' = '{pattern}');"""


def topic_options(kafka, topic):
    return f"""'connector' = 'kafka', 'topic' = '{topic}', 'scan.startup.mode' = 'earliest-offset',
        'properties.bootstrap.servers' = '{kafka.bootstrap}',
        'scan.bounded.mode' = 'latest-offset'"""


def parse(weir, contents, columns, pattern, options=FILE, zone="UTC"):
    """The rows, and the dead letters."""
    (weir.folder / "in.log").write_bytes(contents)
    sql = f"{DEAD_LETTERS}{table(columns, pattern, options)} SELECT * FROM logs;"
    rows = weir.query(sql, settings={"table.local-time-zone": zone, "parallelism.default": 1})
    return rows, rows_in(weir.folder / "side")


def time_of(text):
    return datetime.fromisoformat(text)


@pytest.mark.parametrize(
    "saved",
    [
        b"INFO 5 caf\xc3\xa9 -\nWARN - -\nERROR \nDEBUG 7 \n",
        b"\xef\xbb\xbfINFO 5 caf\xc3\xa9 -\r\n\r\nWARN - -\r\n  \r\nERROR \r\nDEBUG 7 ",
    ],
    ids=["clean", "from-windows"],
)
def test_groups_are_columns_however_the_file_was_saved(weir, saved):
    assert parse(weir, saved, LEVEL_COLUMNS, LEVELS) == (
        [
            {"level": "INFO", "ms": 5, "message": "café -"},
            {"level": "WARN", "ms": None, "message": "-"},
            {"level": "ERROR", "ms": None, "message": None},
            {"level": "DEBUG", "ms": 7, "message": ""},
        ],
        [],
    )


def test_lines_are_matched_even_if_no_column_is_read(weir):
    (weir.folder / "in.log").write_text("INFO 1\nnonsense\nWARN 2\n")
    sql = f"{DEAD_LETTERS}{table('ms INT', LEVELS)} SELECT COUNT(*) AS n FROM logs;"
    assert weir.query(sql) == [{"n": 2}]


def test_of_groups_with_one_name_the_first_that_took_part_counts(weir):
    pattern = r"(?:a(?<n>\d)|b(?<n>\d))(?<n>\d)?(?<unused>x)?"
    assert parse(weir, b"a1\nb2x\nb34", "n INT", pattern) == ([{"n": 1}, {"n": 2}, {"n": 3}], [])


@pytest.mark.parametrize(
    ("line", "field", "reason"),
    [
        (b"INFO x 5", None, r'expected "\d+)", but found "x 5"'),
        (b"INFO 5ms", None, 'leaves "ms" over; end the pattern with .*'),
        (b"INFO", None, "but found the end"),
        (b"INFO 99999999999", "ms", "it is out of range"),
        (b"INFO \xff", None, "is not valid UTF-8"),
        ("INFO 5".encode("utf-16"), None, "looks like UTF-16"),
    ],
)
def test_a_bad_line_is_a_dead_letter_that_says_why(weir, line, field, reason):
    contents = b"A 1\n" + line + b"\nB 2\n"
    rows, (letter,) = parse(weir, contents, "ms INT", r"(?<level>[A-Z]+) (?<ms>\d+)")
    assert rows == [{"ms": 1}, {"ms": 2}]
    assert (letter["field"], base64.b64decode(letter["raw"])) == (field, line)
    assert reason in letter["reason"]


def test_bad_lines_fail_the_job_unless_they_are_ignored(weir):
    (weir.folder / "in.log").write_text("INFO 1\nnonsense\nINFO slow\n")
    failed = weir.run(table("ms INT", LEVELS) + "SELECT * FROM logs;", status=1)
    assert '(line 2): "nonsense" does not match the pattern' in failed.stderr
    lenient = table("ms INT", LEVELS, FILE + ", 'regex.ignore-parse-errors' = 'true'")
    assert weir.query(lenient + "SELECT * FROM logs;") == [{"ms": 1}, {"ms": None}]


@pytest.mark.parametrize("length", [60, 100_000])
def test_endless_backtracking_is_neither_a_hang_nor_a_mismatch(weir, length):
    # The second alternative does match, so "no match" would be a wrong answer.
    pattern = r"(?<word>(?:a+)+b|a+!b)"
    rows, (letter,) = parse(weir, b"a" * length + b"!b\nab\n", "word STRING", pattern)
    assert rows == [{"word": "ab"}]
    assert "needs too much backtracking" in letter["reason"]


@pytest.mark.parametrize(
    ("columns", "pattern", "place", "message"),
    [
        ("a INT", r"(?<a>\d+", "2:5", "malformed at its end: missing closing parenthesis"),
        ("a INT", r"(?<a>é**) b", "2:5", 'malformed at character 8, before "*) b"'),
        ("a INT", r"(\d+)", "2:5", "has no named group"),
        ("status INT", "ngnix", "2:5", 'Did you mean "nginx"?'),
        ("staus INT", "nginx", "1:14", 'no group for the column "staus"'),
        ("other INT", LEVELS, "1:14", "Its groups are: level, ms, message."),
        ("ms ARRAY<INT>", LEVELS, "1:14", 'cannot hold the ARRAY column "ms"'),
    ],
)
def test_a_wrong_table_is_refused_at_its_place(weir, columns, pattern, place, message):
    refused = weir.explain(table(columns, pattern) + "SELECT * FROM logs;", status=2)
    assert f"job.sql:{place}" in refused.stderr
    assert message in refused.stderr


@pytest.mark.parametrize(
    "options",
    [FILE, "'connector' = 'kafka', 'topic' = 't', 'properties.bootstrap.servers' = 'unused:1'"],
)
def test_it_cannot_be_written(weir, options):
    sql = table("ms INT", LEVELS, options) + "INSERT INTO logs VALUES (1);"
    assert "the regex format can only be read" in weir.explain(sql, status=2).stderr


def test_a_message_may_hold_a_stack_trace(weir, kafka):
    trace = "failed\njava.io.IOException: closed\r\n\tat Pay.run(Pay.java:7)"
    topic = kafka.topic()
    kafka.produce(topic, [f"ERROR 12 {trace}\n".encode(), None, b"", b"?", b"INFO 3\r\n"])
    rows, (letter,) = parse(weir, b"", LEVEL_COLUMNS, LEVELS, topic_options(kafka, topic))
    assert rows == [
        {"level": "ERROR", "ms": 12, "message": trace},
        {"level": "INFO", "ms": 3, "message": None},
    ]
    assert (letter["offset"], letter["record"]) == (3, "?")


TIMES = "wall TIMESTAMP(6), instant TIMESTAMP_LTZ(6)", "(?<wall>(?<instant>.*))"


def test_random_times_in_every_spelling_equal_pythons(weir):
    rng = random.Random(7)
    lines, expected = [], []
    for _ in range(2000):
        zone = timezone(timedelta(minutes=rng.randrange(-48, 57) * 15))
        moment = datetime.fromtimestamp(rng.randrange(4 * 10**15) / 1e6, zone)
        whole = moment.replace(microsecond=0)
        in_session = moment.replace(tzinfo=timezone(timedelta(hours=8)))
        in_2024 = in_session.replace(year=2024, microsecond=0)
        line, meant = rng.choice(
            [
                (moment.isoformat(), moment),
                (f"{moment:%Y-%m-%d %H:%M:%S,%f %z}", moment),
                (f"{moment:%Y-%m-%dT%H:%M:%S.%fZ}", moment.replace(tzinfo=UTC)),
                (f"{whole:%d/%b/%Y:%H:%M:%S %z}", whole),
                (f"{moment:%Y/%m/%d %H:%M:%S.%f}", in_session),
                (f"{in_2024:%b %e %H:%M:%S}", in_2024),
                (f"{in_2024:%b} {in_2024.day} {in_2024:%H:%M:%S}", in_2024),
            ]
        )
        lines.append(line)
        expected.append((meant.replace(tzinfo=None), meant))
    options = FILE + ", 'regex.year' = '2024'"
    rows, letters = parse(weir, "\n".join(lines).encode(), *TIMES, options, zone="GMT+08:00")
    assert letters == []
    assert [(time_of(row["wall"]), time_of(row["instant"])) for row in rows] == expected


def test_a_time_without_a_year_is_of_the_last_twelve_months(weir):
    now = datetime.now(UTC).replace(microsecond=0)
    times = [now + timedelta(days=days) for days in (-350, -180, -1, 0, 5)]
    contents = "\n".join(f"{moment:%b %e %H:%M:%S}" for moment in times).encode()
    assert [time_of(row["instant"]) for row in parse(weir, contents, *TIMES)[0]] == times


def test_times_that_do_not_exist_are_bad_records(weir):
    lines = ["30/Feb/2024:00:00:00 +0000", "Foo  1 00:00:00", "Feb 30 00:00:00", "Jan  1 00:00"]
    lines += ["2024-01-01T24:00:00", "2024-01-01T00:00:00+25:00", "2024-01-01T00:00:00 CET"]
    rows, letters = parse(weir, "\n".join(lines).encode(), *TIMES)
    assert (rows, [letter["record"] for letter in letters]) == ([], lines)
    assert all("expected a time that exists" in letter["reason"] for letter in letters)


def test_the_lines_of_a_real_nginx(weir, tmp_path):
    user = base64.b64encode(b"ann [lee]:secret")
    requests = [
        b"GET /a?q=1 HTTP/1.0\r\n\r\n",
        b'POST /caf\xc3\xa9 HTTP/1.0\r\nReferer: http://r/\r\nUser-Agent: say "hi" \\\r\n'
        b"Authorization: Basic " + user + b"\r\n\r\n",
        b"\x16\x03\x01 no http\r\n\r\n",
    ]
    began = datetime.now(UTC).replace(microsecond=0)
    with log_servers.nginx(tmp_path, "Asia/Kolkata") as port:
        for request in requests:
            with log_servers.connect(port) as client:
                client.sendall(request)
                client.makefile("rb").read()
        while (log := (tmp_path / "access.log").read_bytes()).count(b"\n") < len(requests):
            time.sleep(0.01)
    columns = """time_local TIMESTAMP_LTZ(3), remote_addr STRING, remote_user STRING,
        request STRING, request_method STRING, request_uri STRING, server_protocol STRING,
        status INT, body_bytes_sent BIGINT, http_referer STRING, http_user_agent STRING,
        rest STRING"""
    rows, letters = parse(weir, log, columns, "nginx")
    assert letters == []
    assert all(began <= time_of(row.pop("time_local")) <= datetime.now(UTC) for row in rows)
    plain, full, junk = ({k: v for k, v in row.items() if v is not None} for row in rows)
    assert plain == {
        "remote_addr": "127.0.0.1",
        "request": "GET /a?q=1 HTTP/1.0",
        "request_method": "GET",
        "request_uri": "/a?q=1",
        "server_protocol": "HTTP/1.0",
        "status": 200,
        "body_bytes_sent": 5,
    }
    assert full == plain | {
        "remote_user": "ann [lee]",
        "request": r"POST /caf\xC3\xA9 HTTP/1.0",
        "request_method": "POST",
        "request_uri": r"/caf\xC3\xA9",
        "http_referer": "http://r/",
        "http_user_agent": r"say \x22hi\x22 \x5C",
    }
    assert (junk["request"], junk["status"]) == (r"\x16\x03\x01 no http", 400)
    assert "request_method" not in junk


def test_what_a_real_rsyslog_sends_to_kafka(weir, kafka, tmp_path):
    moment = datetime.now(timezone(timedelta(hours=9))).replace(microsecond=250_000)
    whole = moment.replace(microsecond=0)
    data = r'[meta@1 a="x\]y \"z\""][other@1]'
    trace = "failed\n\tat Pay.run"
    messages = [
        f"<38>{whole:%b %e %H:%M:%S} web-1 sshd[812]: Accepted key for café",
        f"<163>1 {moment.isoformat()} web-2 pay 77 ID4 {data} {trace}",
    ]
    # Each template's time, and whether it keeps the priority, and the fields of RFC 5424.
    templates = {
        "RSYSLOG_FileFormat": (moment, False, False),
        "RSYSLOG_TraditionalFileFormat": (whole, False, False),
        "RSYSLOG_TraditionalForwardFormat": (whole, True, False),
        "RSYSLOG_SyslogProtocol23Format": (moment, True, True),
    }
    topics = {template: kafka.topic() for template in templates}
    with log_servers.rsyslog(tmp_path, "Asia/Tokyo", kafka.bootstrap, topics) as port:
        with log_servers.connect(port) as client:
            client.sendall(b"".join(b"%d %s" % (len(m.encode()), m.encode()) for m in messages))
        while any(kafka.end_offsets(topic) != [2] for topic in topics.values()):
            time.sleep(0.05)
    for template, (second_time, has_priority, is_5424) in templates.items():
        options = topic_options(kafka, topics[template])
        rows, letters = parse(weir, b"", SYSLOG_COLUMNS, "syslog", options, zone="Asia/Tokyo")
        assert letters == []
        assert [time_of(row.pop("logged_at")) for row in rows] == [whole, second_time]
        first, second = (list(row.values()) for row in rows)
        assert [first.pop(0), second.pop(0)] == ([38, 163] if has_priority else [None, None])
        # rsyslog keeps the space after the tag as a part of the message.
        assert first == ["web-1", "sshd", 812, None, None, " " * is_5424 + "Accepted key for café"]
        assert second == ["web-2", "pay", 77, *(["ID4", data] if is_5424 else [None, None]), trace]


@pytest.mark.parametrize(
    ("line", "values"),
    [
        ("<14>1 - - - - - -", [14]),
        ("<14>1 - host app - - - \ufeffhé", [14, "host", "app", "hé"]),
        ("<13>Jan  1 00:00:00 cron[5]: no host", [13, "cron", 5, "no host"]),
        ("Jan  1 00:00:00 ::1 kernel: [ 1.5] up", ["::1", "kernel", "[ 1.5] up"]),
        ("Jan  1 00:00:00 host last message repeated", ["host", "last message repeated"]),
    ],
)
def test_syslog_messages_that_lack_parts(weir, line, values):
    (row,), _ = parse(weir, line.encode(), SYSLOG_COLUMNS, "syslog")
    del row["logged_at"]
    assert [value for value in row.values() if value is not None] == values
