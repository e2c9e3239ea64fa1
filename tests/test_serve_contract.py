"""The replies of `weir serve` against its OpenAPI file, and against a real Flink's."""

import json
import subprocess
import sys
import urllib.error
import urllib.request
from contextlib import contextmanager

import pytest

from bench.flink_rest import DIRECT
from tests.kafka_tables import records
from tests.served_jobs import COUNTING, await_records, copy_files, write_ids
from tools.flink import runner
from tools.services.daemon import free_ports

# No schema can say which strings are SQL, a pattern, a cursor or a path that is allowed.
CONFIGURATION = """
[checks.positive_data_acceptance]
expected-statuses = ["2xx", "400", "404", "409"]
"""


def run_schemathesis(server, tmp_path, parameters, *flags):
    pinned = "".join(f'"path.{name}" = {json.dumps(value)}\n' for name, value in parameters.items())
    (tmp_path / "schemathesis.toml").write_text(f"{CONFIGURATION}\n[parameters]\n{pinned}")
    command = [sys.executable, "-m", "schemathesis.cli", "run", f"{server.url}/openapi.yaml"]
    command += ["--header", f"Authorization: Bearer {server.token}", "--checks", "all", *flags]
    run = subprocess.run(
        command, cwd=tmp_path, env={"NO_PROXY": "*"}, capture_output=True, text=True, check=False
    )
    assert run.returncode == 0, run.stdout[-20000:] + run.stderr


@pytest.mark.parametrize("examples", [10, pytest.param(200, marks=pytest.mark.soak)])
def test_schemathesis_finds_nothing(server, tmp_path, examples):
    run_schemathesis(server, tmp_path, {}, "--seed", "1", "--max-examples", str(examples))


@pytest.mark.parametrize("state", ["RUNNING", "FAILED"])
def test_schemathesis_finds_nothing_in_a_real_job_and_topic(server, kafka, tmp_path, state):
    topic = kafka.topic()
    kafka.produce(topic, [*records(range(5)), b"\xff\x00"])
    write_ids(server.data_folder / "in/a.json", [1, "bad"])
    jid = server.submit("job", COUNTING if state == "RUNNING" else copy_files("in", "out"))
    server.wait_for_state(jid, state)
    flags = ["--seed", "1", "--max-examples", "5", "--phases", "coverage,fuzzing"]
    flags += ["--include-path-regex", "{", "--exclude-method", "DELETE"]
    flags += ["--exclude-method", "PATCH", "--exclude-path-regex", "/stop$"]
    run_schemathesis(server, tmp_path, {"jid": jid, "topic": topic, "version": 1}, *flags)


# Once it has read 1,500 numbers it fails, and so has both checkpoints and failures.
SHAKY = """
SET 'restart-strategy.type' = 'fixed-delay';
SET 'restart-strategy.fixed-delay.attempts' = '1000';
SET 'execution.checkpointing.interval' = '200 ms';
CREATE TABLE ticks (n INT) WITH ('connector' = 'datagen', 'rows-per-second' = '100',
    'fields.n.kind' = 'sequence', 'fields.n.start' = '0', 'fields.n.end' = '2000');
CREATE TABLE nowhere (k INT, total BIGINT) WITH ('connector' = 'blackhole');
INSERT INTO nowhere SELECT n % 3, COUNT(*) FROM ticks WHERE CAST(IF(n = 1500, 'x', '1') AS INT) = 1
GROUP BY n % 3;
"""
# What weir has no counterpart of: Flink's task managers, its deployment and its in-flight data.
FLINKS_ALONE = {"taskName", "endpoint", "taskManagerId"}
METRICS_OF_FLINK_ALONE = {
    "allSubTasksRunningOrFinishedTime",
    "deployingTime",
    "failingTime",
    "lastCheckpointExternalPath",
    "lastCheckpointMetadataSize",
    "lastCheckpointPersistedData",
    "lastCheckpointProcessedData",
    "numRescales",
}


def kinds_by_path(value, path=""):
    """Each place in a reply with its JSON type. The items of a list count as one place."""
    if isinstance(value, dict):
        yield path, "object"
        for key in value.keys() - FLINKS_ALONE:
            yield from kinds_by_path(value[key], f"{path}.{key}")
    elif isinstance(value, list):
        yield path, "list"
        for item in value:
            yield from kinds_by_path(item, f"{path}[]")
    elif value not in (None, "NaN"):
        yield path, type(value).__name__


@contextmanager
def flink_running(sql, folder):
    """Gives what calls it, as Server.call does."""
    (port,) = free_ports(1)
    script = folder / "flink.sql"
    script.write_text(f"SET 'rest.bind-port' = '{port}';{sql}")

    def call(method, path, body=None):
        data = None if body is None else json.dumps(body).encode()
        request = urllib.request.Request(f"http://127.0.0.1:{port}{path}", data, method=method)
        try:
            with DIRECT.open(request, timeout=60) as reply:
                return reply.status, json.load(reply)
        except urllib.error.HTTPError as refusal:
            return refusal.code, json.load(refusal)
        except OSError:
            return None, {}

    with subprocess.Popen(
        runner.command([script], folder, ["-Xmx1g"]),
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    ) as jvm:
        try:
            yield call
        finally:
            jvm.kill()


def gather_replies(call, wait_until, target):
    wait_until(lambda: call("GET", "/jobs")[1].get("jobs"))
    job = "/jobs/" + call("GET", "/jobs")[1]["jobs"][0]["id"]
    wait_until(lambda: call("GET", f"{job}/checkpoints")[1].get("counts", {}).get("completed"))
    wait_until(lambda: call("GET", f"{job}/metrics?get=uptime")[1])
    paths = [
        "/config",
        "/overview",
        "/jobs",
        "/jobs/overview",
        "/v1/jobs/overview",
        "/jobs/" + "0" * 32,
    ]
    replies = {path: call("GET", path) for path in paths}
    for part in ("", "/status", "/metrics", "/metrics?get=uptime", "/checkpoints", "/plan"):
        replies[part] = call("GET", job + part)
    replies["trigger"] = call("POST", f"{job}/savepoints", {"target-directory": target})
    outcome = f"{job}/savepoints/{replies['trigger'][1]['request-id']}"
    wait_until(lambda: call("GET", outcome)[1]["status"]["id"] == "COMPLETED")
    replies["savepoint"] = call("GET", outcome)
    wait_until(lambda: call("GET", f"{job}/exceptions")[1]["exceptionHistory"]["entries"])
    replies["/exceptions"] = call("GET", f"{job}/exceptions")
    replies["stop"] = call("POST", f"{job}/stop", {"targetDirectory": target, "drain": False})
    return replies


@pytest.mark.slow
def test_each_field_of_flink_s_replies_is_in_weir_s(server, tmp_path):
    def call_weir(method, path, body=None):
        reply = server.call(method, path, body)
        return reply.status, reply.json

    target = f"file://{server.data_folder}"
    with flink_running(SHAKY, tmp_path) as call_flink:
        expected = gather_replies(call_flink, server.wait_until, target)
    await_records(server, server.submit("shaky", SHAKY))
    actual = gather_replies(call_weir, server.wait_until, target)
    for name, (status, reply) in expected.items():
        missing = set(kinds_by_path(reply)) - set(kinds_by_path(actual[name][1]))
        assert (name, actual[name][0], sorted(missing)) == (name, status, [])
    flinks, weirs = ({m["id"] for m in replies["/metrics"][1]} for replies in (expected, actual))
    assert flinks - weirs == METRICS_OF_FLINK_ALONE
