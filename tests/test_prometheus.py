"""What is in deploy/ works with a real Prometheus, which scrapes `weir serve`."""

import json
import re
import shutil
import subprocess
import urllib.parse
import urllib.request

import pytest

from tests import lookup_jobs
from tools import project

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


class Prometheus:
    """Runs with deploy/prometheus.yml, but scrapes this server, and often."""

    def __init__(self, folder, server):
        shutil.copytree(DEPLOY, folder)
        (folder / "weir-read-token").write_text(server.read_token + "\n")
        config = (folder / "prometheus.yml").read_text().replace("15s", "200ms")
        address = server.url.removeprefix("http://").rstrip("/")
        (folder / "prometheus.yml").write_text(config.replace("127.0.0.1:8081", address))
        self.log = folder / "log"
        with self.log.open("wb") as log:
            self.popen = subprocess.Popen(
                [
                    "prometheus",
                    f"--config.file={folder}/prometheus.yml",
                    f"--storage.tsdb.path={folder}/data",
                    "--web.listen-address=127.0.0.1:0",
                ],
                stderr=log,
            )

    def is_ready(self):
        assert self.popen.poll() is None, self.log.read_text()
        return "Server is ready" in self.log.read_text()

    def ask(self, path, **parameters):
        address = re.search(r'"Listening on" address=(\S+)', self.log.read_text())[1]
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        url = f"http://{address}/api/v1/{path}?{urllib.parse.urlencode(parameters)}"
        with opener.open(url) as reply:
            return json.load(reply)["data"]

    def query(self, expression):
        return self.ask("query", query=expression)["result"]


@pytest.fixture
def prometheus(tmp_path, server):
    running = Prometheus(tmp_path / "prometheus", server)
    try:
        server.wait_until(running.is_ready)
        yield running
    finally:
        running.popen.kill()
        running.popen.wait()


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
        return [rule for group in prometheus.ask("rules")["groups"] for rule in group["rules"]]

    server.wait_until(lambda: any(r["name"] == "WeirJobFailed" and r["alerts"] for r in rules()))
    assert {rule["health"] for rule in rules()} == {"ok"}
    texts = "".join(path.read_text() for path in DEPLOY.iterdir())
    known = set(prometheus.ask("label/__name__/values"))
    assert set(re.findall(r"\bweir_\w+", texts)) <= known
