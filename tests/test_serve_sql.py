"""The calls of `weir serve` that check and preview a script."""

import http.client
import json
from pathlib import Path

import pytest

from tests.kafka_tables import EARLIEST, records, table
from tests.served_jobs import COUNTING, TICKS, files, write_ids


def preview(server, sql, **fields):
    return server.ask("POST", "/sql/preview", {"sql": sql, **fields})


def rows_of(reply):
    return [change["row"] for change in reply["changes"]]


def children_of(server):
    tasks = f"/proc/{server.process.popen.pid}/task"
    try:
        return "".join(file.read_text() for file in Path(tasks).glob("*/children")).split()
    except OSError:
        return ["of a thread that has just ended"]


def test_validating_gives_the_plan_and_the_columns(server):
    reply = server.ask("POST", "/sql/validate", {"sql": COUNTING})
    assert (reply["valid"], reply["problems"]) == (True, [])
    assert "State grows without bound" in reply["explanation"]
    assert reply["tables"][0] == {
        "name": "ticks",
        "kind": "table",
        "columns": [{"name": "n", "type": "BIGINT"}],
    }
    assert server.get("/jobs") == {"jobs": []}


def test_a_script_with_errors_still_has_its_tables(server):
    sql = TICKS + "CREATE VIEW v AS SELECT n * 2 AS twice FROM ticks;\nSELECT '上海', twise FROM v;"
    reply = server.ask("POST", "/sql/validate", {"sql": sql})
    (problem,) = reply["problems"]
    assert (reply["valid"], problem["line"], problem["column"]) == (False, 6, 14)
    assert problem["hint"] == 'Did you mean "twice"?'
    assert [(t["name"], t["kind"]) for t in reply["tables"]][-1] == ("v", "view")


def test_any_view_can_be_previewed_and_nothing_is_written(server):
    write_ids(server.data_folder / "in/a.json", [1, "bad", 2, 3])
    sql = (
        files("input", "in")
        + files("output", "out")
        + files("bad", "bad", "reason STRING")
        + files("log", "log", "event STRING")
        + """SET 'dead-letter.table' = 'bad'; SET 'events.table' = 'log';
        CREATE VIEW odd AS SELECT id FROM input WHERE id % 2 = 1;
        CREATE VIEW `a.total` AS SELECT SUM(id) AS total FROM odd;
        SHOW TABLES;
        INSERT INTO output SELECT id * 10 AS id FROM odd;"""
    )
    assert preview(server, sql, view="odd") == {
        "columns": [{"name": "id", "type": "INT"}],
        "changes": [{"op": "+I", "row": {"id": 1}}, {"op": "+I", "row": {"id": 3}}],
        "end": "finished",
    }
    assert rows_of(preview(server, sql, view="input")) == records([1, 2, 3])
    assert rows_of(preview(server, sql, view="a.total"))[-1] == {"total": 4}
    assert rows_of(preview(server, sql)) == records([10, 30])
    assert [path.name for path in server.data_folder.iterdir()] == ["in"]
    unknown = server.call("POST", "/sql/preview", {"sql": sql, "view": "od"})
    assert (unknown.status, unknown.json["problems"][0]["hint"]) == (400, 'Did you mean "odd"?')
    assert server.call("POST", "/sql/preview", {"sql": TICKS}).status == 400


def test_a_preview_keeps_every_digit(server):
    sql = "SELECT CAST('12345678901234567890.123456789' AS DECIMAL(38, 9)) AS d;"
    assert (
        '{"d":12345678901234567890.123456789}'
        in server.call("POST", "/sql/preview", {"sql": sql}).text
    )


def test_a_preview_that_fails_says_why(server):
    write_ids(server.data_folder / "in/a.json", ["bad"])
    reply = preview(server, files("input", "in"), view="input")
    assert reply["end"] == "failed"
    assert "a.json" in reply["problem"]["message"]


def test_a_preview_has_limits(server):
    reply = preview(server, TICKS, view="ticks", limit=5)
    assert (rows_of(reply), reply["end"]) == ([{"n": n} for n in range(5)], "limit")
    reply = preview(server, TICKS + "SELECT * FROM ticks WHERE n < 0;", seconds=1)
    assert (reply["changes"], reply["end"]) == ([], "time")
    reply = preview(server, TICKS + "SELECT REPEAT('x', 3000000) AS x, n FROM ticks;", seconds=60)
    assert (len(reply["changes"]), reply["end"]) == (5, "limit")
    assert children_of(server) == []


@pytest.mark.parametrize(
    "field", [{"limit": 0}, {"limit": 10_001}, {"seconds": 301}, {"limit": 1.5}]
)
def test_a_preview_cannot_ask_for_more(server, field):
    assert server.call("POST", "/sql/preview", {"sql": "SELECT 1;", **field}).status == 400


def test_a_live_preview_moves_no_offsets_and_ends_with_its_reader(server, kafka):
    topic = kafka.topic()
    sql = table(kafka, "input", topic, EARLIEST | {"properties.group.id": topic})
    connection = http.client.HTTPConnection(server.url.removeprefix("http://"), timeout=60)
    headers = {"Authorization": f"Bearer {server.token}", "Accept": "application/x-ndjson"}
    body = json.dumps({"sql": sql, "view": "input", "seconds": 300})
    connection.request("POST", "/sql/preview", body, headers)
    lines = connection.getresponse()
    assert json.loads(lines.readline()) == {"columns": [{"name": "id", "type": "INT"}]}
    for number in range(3):
        kafka.produce(topic, records([number]))
        assert json.loads(lines.readline()) == {"op": "+I", "row": {"id": number}}
    assert len(children_of(server)) == 1
    connection.close()
    server.wait_until(lambda: children_of(server) == [], timeout_s=30)
    assert topic not in {
        group.group_id for group in kafka.admin.list_consumer_groups().result().valid
    }


def test_the_reference_has_what_an_editor_completes(server):
    reference = server.get("/sql/reference")
    assert {"SUM", "REGEXP_EXTRACT"} <= {function["name"] for function in reference["functions"]}
    (kafka,) = (known for known in reference["connectors"] if known["name"] == "kafka")
    choices = {option["name"]: option["choices"] for option in kafka["options"]}
    assert "earliest-offset" in choices["scan.startup.mode"]
    assert "json" in choices["format"]


@pytest.mark.slow
def test_a_preview_may_be_quiet_for_longer_than_an_idle_connection(server):
    reply = preview(server, TICKS + "SELECT * FROM ticks WHERE n < 0;", seconds=33)
    assert (reply["changes"], reply["end"]) == ([], "time")
