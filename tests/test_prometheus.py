"""What is in deploy/ works with a real Prometheus, which scrapes `weir serve`."""

import json
import re
import shutil
import subprocess

import pytest

from tests import lookup_jobs
from tools import project
from tools.services.programs import Prometheus

DEPLOY = project.ROOT / "deploy"
ODD_NAME = 'a"} 1 \\n\\ <img src=x> \N{SNOWMAN}'


def promtool(*arguments, text=None):
    command = ["promtool", *map(str, arguments)]
    done = subprocess.run(command, input=text, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr


def test_each_alert_fires_when_it_should():
    cases = project.ROOT / "tests/alerts_test.yml"
    promtool("check", "rules", DEPLOY / "alerts.yml")
    promtool("test", "rules", cases)
    alerts = set(re.findall(r"alert: (\w+)", (DEPLOY / "alerts.yml").read_text()))
    assert set(re.findall(r"alertname: (\w+)", cases.read_text())) == alerts


@pytest.fixture
def prometheus(tmp_path, server):
    """Runs with deploy/prometheus.yml, but scrapes this server, and often."""
    folder = shutil.copytree(DEPLOY, tmp_path / "prometheus")
    (folder / "weir-read-token").write_text(server.read_token + "\n")
    config = (folder / "prometheus.yml").read_text().replace("15s", "200ms")
    address = server.url.removeprefix("http://").rstrip("/")
    with Prometheus(folder, config.replace("127.0.0.1:8081", address)) as running:
        yield running


def busy_job(redis):
    columns = "id INT, ts AS LOCALTIMESTAMP, pt AS PROCTIME(), WATERMARK FOR ts AS ts"
    names = "id INT PRIMARY KEY NOT ENFORCED, name STRING"
    return (
        lookup_jobs.table("ticks", columns, {"connector": "datagen", "rows-per-second": 50})
        + lookup_jobs.table("names", names, lookup_jobs.redis_options(redis))
        + lookup_jobs.table("nowhere", "name STRING, n BIGINT", {"connector": "blackhole"})
        + """INSERT INTO nowhere SELECT name, COUNT(*)
            FROM ticks LEFT JOIN names FOR SYSTEM_TIME AS OF ticks.pt ON ticks.id = names.id
            GROUP BY name, TUMBLE(ts, INTERVAL '1' SECOND);"""
    )


def poisoned_job(server):
    (server.data_folder / "in.json").write_text('{"id": 1}\n{"id": "<b>two</b>"}\n')
    options = {"connector": "filesystem", "path": server.data_folder / "in.json", "format": "json"}
    return (
        lookup_jobs.table("input", "id INT", options)
        + lookup_jobs.table("nowhere", "id INT", {"connector": "blackhole"})
        + "INSERT INTO nowhere SELECT * FROM input;"
    )


def dashboard_queries():
    dashboard = json.loads((DEPLOY / "grafana-dashboard.json").read_text())
    return [
        target["expr"].replace("$job_name", ".*").replace("$__rate_interval", "1m")
        for panel in dashboard["panels"]
        for target in panel.get("targets", [])
    ]


def test_the_dashboard_and_the_rules_find_their_metrics(server, prometheus, redis):
    server.submit(ODD_NAME, busy_job(redis))
    server.wait_for_state(server.submit("poisoned", poisoned_job(server)), "FAILED")
    server.wait_until(lambda: prometheus.query("rate(weir_job_rows_written_total[1m]) > 0"))
    promtool("check", "metrics", text=server.call("GET", "/metrics").text)

    (running,) = prometheus.query('weir_job_state{state="RUNNING"} == 1')
    assert running["metric"]["job_name"] == ODD_NAME
    (named,) = (series["metric"] for series in prometheus.query("weir_diagnosis == 1"))
    assert (named["job_name"], named["kind"]) == ("poisoned", "poison_record")

    queries = dashboard_queries()
    assert len(queries) > 20
    assert [query for query in queries if not prometheus.query(query)] == []

    def rules():
        groups = prometheus.get("/api/v1/rules")["data"]["groups"]
        return [rule for group in groups for rule in group["rules"]]

    server.wait_until(lambda: any(r["name"] == "WeirJobFailed" and r["alerts"] for r in rules()))
    assert {rule["health"] for rule in rules()} == {"ok"}
    texts = "".join(path.read_text() for path in DEPLOY.iterdir())
    known = set(prometheus.get("/api/v1/label/__name__/values")["data"])
    assert set(re.findall(r"\bweir_\w+", texts)) <= known
