"""POST /sql/parser: what it shows for each line is what the job that it writes makes of it."""

import json
import random

import pytest

ACCESS_LINE = '10.0.0.1 - - [31/Jan/2024:23:59:59 +0100] "GET /a HTTP/1.1" 200 5 "-" "curl"'


def parse(server, lines, rule, **fields):
    return server.ask("POST", "/sql/parser", {"lines": lines, "rule": rule, **fields})


def types(reply):
    return {column["name"]: column["type"] for column in reply["columns"]}


def run_job(server, kafka, lines, rule, **fields):
    """Submits the job as it is written. Returns the reply, and what the job's topics then hold."""
    topic, output = kafka.topic(), kafka.topic()
    letters = kafka.named_topic(f"{output}-dead-letters")
    kafka.produce(topic, [line.encode() for line in lines])
    reply = parse(server, lines, rule, topic=topic, output_topic=output, **fields)
    server.submit("parser", reply["sql"])
    server.wait_until(lambda: len(kafka.read(output)) + len(kafka.read(letters)) == len(lines))
    return reply, kafka.read_json(output), kafka.read_json(letters)


@pytest.mark.parametrize(
    ("lines", "rule", "fields", "expected_types", "first_row"),
    [
        (
            [
                "2024-01-31 23:59:59,5 ERROR 12 0.5 true failed\n\tat Pay.run",
                "?",
                "2024-02-01 00:00:00,0 INFO - 2 false 7",
            ],
            "regex",
            {"pattern": r"(?<time>\S+ \S+) (?<level>\w+) (?<ms>\S+) (?<a>\S+) (?<b>\w+) (?<c>.*)"},
            ["TIMESTAMP(3)", "STRING", "BIGINT", "DOUBLE", "BOOLEAN", "STRING"],
            ["2024-01-31 23:59:59.5", "ERROR", 12, 0.5, True, "failed\n\tat Pay.run"],
        ),
        (
            ["a'); DROP TABLE x; --${HOME}\n2024-01-31T23:59:59.000001+01:00", "?"],
            "regex",
            {"pattern": "(?<select>a)'\\); DROP TABLE x; --[$${HOME}]{7}\n(?<at>.*)"},
            ["STRING", "TIMESTAMP_LTZ(6)"],
            ["a", "2024-01-31 22:59:59.000001Z"],
        ),
        (
            ["ann|3|<b>", "?", "bob||x", "cy|5|y"],
            "delimiter",
            {"columns": ["a`b ${HOME} --", "order"]},
            ["STRING", "BIGINT", "STRING"],
            ["ann", 3, "<b>"],
        ),
        (
            ['{"user": {"id": 1}, "tags": ["é"], "n": 1}', "?", '{"n": 1.5}'],
            "json",
            {},
            ["ROW<`id` BIGINT>", "ARRAY<STRING>", "DOUBLE"],
            [{"id": 1}, ["é"], 1.0],
        ),
    ],
    ids=["regex", "pattern-that-looks-like-sql", "delimiter", "json"],
)
def test_the_job_gives_the_rows_that_were_shown(
    server, kafka, lines, rule, fields, expected_types, first_row
):
    reply, rows, (letter,) = run_job(server, kafka, lines, rule, **fields)
    assert list(types(reply).values()) == expected_types
    assert list(rows[0].items()) == list(zip(types(reply), first_row, strict=True))
    assert list(types(reply))[: len(fields.get("columns", []))] == fields.get("columns", [])
    assert reply["results"].pop(1) == {"reason": letter["reason"]}
    assert reply["results"] == [{"row": row} for row in rows]
    assert (letter["offset"], letter["record"]) == (1, "?")


def test_changes_stay_changes(server, kafka):
    change = {"before": None, "after": {"id": 1}, "op": "c"}
    reply, rows, _ = run_job(server, kafka, [json.dumps(change)], "json")
    assert (reply["results"], rows) == ([{"row": {"id": 1}}], [change])


def test_a_ready_pattern_has_its_own_types_whatever_the_sample(server):
    reply = parse(server, [ACCESS_LINE + " 12", ""], "regex", pattern="nginx")
    assert {name: kind for name, kind in types(reply).items() if kind != "STRING"} == {
        "time_local": "TIMESTAMP_LTZ(3)",
        "status": "INT",
        "body_bytes_sent": "BIGINT",
    }
    first, blank = reply["results"]
    assert (first["row"]["time_local"], first["row"]["rest"]) == ("2024-01-31 22:59:59Z", "12")
    assert "skipped" in blank["reason"]
    assert "'topic' = 'logs-parsed'" in reply["sql"]


def test_the_types_of_groups_read_every_line_of_random_samples(server):
    values = ["1", "-7", "007", "1.5", "1e3", "9" * 30, "true", "-", "", "x", " 2", "2024-01-31"]
    values += ["2024-01-31 10:00", "2024-01-31T10:00:00Z", "Jan  1 00:00:00", "NaN", "1e999"]
    rng = random.Random(3)
    columns = [rng.sample(values, rng.randint(1, 2)) for _ in range(200)]
    lines = ["|".join(rng.choice(column) for column in columns) for _ in range(8)]
    pattern = r"\|".join(f"(?<c{number}>[^|]*)" for number in range(len(columns)))
    reply = parse(server, lines, "regex", pattern=pattern)
    assert [list(result) for result in reply["results"]] == [["row"]] * len(lines)
    assert {"BIGINT", "DOUBLE", "BOOLEAN", "DATE", "TIMESTAMP_LTZ(3)"} < set(types(reply).values())


def test_a_bad_rule_is_refused_with_its_cause(server):
    refusals = {
        "missing closing parenthesis": {"rule": "regex", "pattern": "(?<a>"},
        "no named group": {"rule": "regex"},
        "too much backtracking": {
            "rule": "regex",
            "pattern": "(?<a>(a+)+b)",
            "lines": ["a" * 50 + "!b"] * 1000,
        },
        "must be one character": {"rule": "delimiter", "delimiter": "ab"},
        "3 names, but the lines have 2": {"rule": "delimiter", "columns": ["a", "b", "c"]},
        "two columns are named": {"rule": "delimiter", "columns": ["a", "a"]},
        "malformed JSON": {"rule": "json"},
        "allows no topic named": {"rule": "delimiter", "topic": "a;b\nDROP"},
        "its own output": {"rule": "delimiter", "output_topic": "logs"},
    }
    for cause, fields in refusals.items():
        reply = server.call("POST", "/sql/parser", {"lines": ["a,1", "b,2"]} | fields)
        assert (reply.status, cause in reply.text) == (400, True), reply.text
