"""Who may call `weir serve`, and what a submitted script can reach and show."""

import http.client
import random
import re
import shutil
import ssl
import stat
import subprocess
from pathlib import Path

import pytest
import yaml

from tests.kafka_tables import EARLIEST, committed_ids, copy, records
from tests.served_jobs import COUNTING, OFTEN, copy_files, failures, files, read_ids, write_ids
from tools import project

SPECIFICATION = yaml.safe_load((project.ROOT / "app/rest/openapi.yaml").read_text())
CALLS = [
    (method.upper(), path)
    for path, methods in SPECIFICATION["paths"].items()
    for method in methods
    if method != "parameters" and path != "/healthz"
]
PASSWORD = "hunter2-swordfish"
MARKUP = '<img src=x onerror="alert(1)">\\'


def filled_in(path, jid):
    return path.format(jid=jid, triggerid=jid, version=1, topic="topic")


def refusal(server, sql):
    """The same from each call that takes a script."""
    submitted = server.call("POST", "/jobs", {"name": "job", "sql": sql})
    assert submitted.status == 400, submitted.text
    assert (
        server.ask("POST", "/sql/validate", {"sql": sql})["problems"] == submitted.json["problems"]
    )
    return submitted.json["errors"][0]


@pytest.mark.parametrize("prefix", ["", "/v1"])
def test_no_call_is_answered_without_the_token(server, prefix):
    jid = server.submit("ticks", COUNTING)
    wrong = [None, "", "wrong", server.token[:-1], server.token + "x", server.token.upper()]
    for method, path in [*CALLS, ("GET", "/unknown"), ("TRACE", "/jobs")]:
        for token in wrong:
            reply = server.call(method, prefix + filled_in(path, jid), b"{}", token)
            assert (reply.status, reply.headers["WWW-Authenticate"]) == (401, 'Bearer realm="weir"')
    basic = {"Authorization": f"Basic {server.token}"}
    assert server.call("GET", f"/jobs?token={server.token}", None, None, basic).status == 401
    assert server.call("GET", f"{prefix}/healthz", token=None).json == {"status": "ok"}
    server.wait_for_state(jid, "RUNNING")


def test_the_read_only_token_changes_nothing_and_reads_no_topic(server):
    jid = server.submit("ticks", COUNTING)
    for method, path in CALLS:
        is_allowed = method == "GET" and not path.startswith("/topics")
        expected = 403 if not is_allowed else 404 if "triggerid" in path else 200
        reply = server.call(method, filled_in(path, jid), b"{}", server.read_token)
        assert reply.status == expected, (method, path)
    server.wait_for_state(jid, "RUNNING")


def test_generated_tokens_are_private_and_last(idle_server, weir):
    unset = {"WEIR_TOKEN": "", "WEIR_READ_TOKEN": ""}
    server = idle_server.start(env=unset)
    full, read_only = (server.jobs_folder / name for name in ("token", "read-token"))
    assert {stat.S_IMODE(file.stat().st_mode) for file in (full, read_only)} == {0o600}
    tokens = [file.read_text().strip() for file in (full, read_only)]
    assert all(len(token) >= 32 and token not in server.process.stderr for token in tokens)
    server.stop()
    server.start(env=unset)
    assert [server.call("GET", "/config", token=t).json["read-only"] for t in tokens] == [
        False,
        True,
    ]
    server.stop()
    full.chmod(0o644)
    refused = weir.spawn("serve", "--jobs", server.jobs_folder, env=unset).wait(status=2)
    assert "others than its owner" in refused.stderr


def test_a_port_alone_is_on_loopback(idle_server):
    assert idle_server.start("--listen", "0").url.startswith("http://127.0.0.1:")


def test_tls(idle_server, weir, tmp_path):
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    request = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=weir -days 1"
    names = ["-addext", "subjectAltName=IP:127.0.0.1", "-keyout", key, "-out", certificate]
    subprocess.run([*request.split(), *names], check=True, capture_output=True)
    server = idle_server.start("--tls-cert", certificate, "--tls-key", key)
    server.tls = ssl.create_default_context(cafile=certificate)
    assert server.url.startswith("https://")
    server.submit("ticks", COUNTING)
    client = {"WEIR_SERVER": server.url, "WEIR_TOKEN": server.token}
    assert "ticks" in weir.spawn("list", "--ca-file", certificate, env=client).wait().stdout
    assert "certificate" in weir.spawn("list", env=client).wait(status=1).stderr
    mixed_up = ("--jobs", "other", "--listen", "0", "--tls-cert", key, "--tls-key", certificate)
    assert "belong together" in weir.spawn("serve", *mixed_up).wait(status=2).stderr


@pytest.mark.parametrize(
    "path",
    [
        "{outside}",
        "file://{outside}",
        "../outside",
        "{data}/../outside",
        "{data}/absent/../../outside",
        "{data}-sibling",
        "link",
        "link/absent/deeper",
        "dangling",
        "{jobs}",
        "/",
        "${{PLACE:-{outside}}}",
    ],
)
def test_a_path_may_not_leave_the_folders(server, tmp_path, path):
    outside = tmp_path / "outside"
    write_ids(outside / "a.json", [1])
    write_ids(server.data_folder / "in/a.json", [1])
    (server.data_folder / "link").symlink_to(outside)
    (server.data_folder / "dangling").symlink_to(tmp_path / "absent")
    path = path.format(outside=outside, data=server.data_folder, jobs=server.jobs_folder)
    hinted = f"SELECT * FROM input /*+ OPTIONS('path' = '{path}') */;"
    kafka = "'connector' = 'kafka', 'topic' = 't', 'format' = 'json', 'scan.startup.mode' = "
    kafka += "'earliest-offset', 'properties.bootstrap.servers' = '${KAFKA_BOOTSTRAP}'"
    for sql in [
        copy_files(path, "out"),
        copy_files("in", path),
        copy_files("in", "out").replace("TABLE input;", hinted),
        files("bad", path, "reason STRING") + "SET 'dead-letter.table' = 'bad';" + COUNTING,
        files("log", path, "event STRING") + "SET 'events.table' = 'log';" + COUNTING,
        *(
            f"SET '{key}' = '{path}';" + COUNTING
            for key in (
                "execution.checkpointing.dir",
                "state.checkpoints.dir",
                "execution.state-recovery.path",
                "execution.savepoint.path",
            )
        ),
        *(
            f"CREATE TABLE t (n INT) WITH ({kafka}, 'properties.{key}' = '{path}'); TABLE t;"
            for key in ("ssl.ca.location", "ssl.truststore.location", "ssl.key.location")
        ),
        f"""CREATE TABLE t (k INT) WITH ('connector' = 'jdbc', 'table-name' = 't', 'username' = 'u',
            'url' = 'jdbc:mariadb://127.0.0.1/d?serverSslCert={path}');
        SELECT * FROM (SELECT 1 AS k, PROCTIME() AS p) AS s
        JOIN t FOR SYSTEM_TIME AS OF p ON s.k = t.k;""",
    ]:
        assert "leads out of the folders" in refusal(server, sql), sql
    preview = server.call("POST", "/sql/preview", {"sql": files("input", path), "view": "input"})
    assert (preview.status, "leads out" in preview.text) == (400, True)
    assert [file.name for file in outside.iterdir()] == ["a.json"]


def test_a_savepoint_may_not_leave_the_folders(server, tmp_path):
    jid = server.submit("ticks", COUNTING)
    for place in (str(tmp_path), "..", f"{server.jobs_folder}/{jid}", f"file://{tmp_path}/x"):
        for path, body in [
            (f"/jobs/{jid}/savepoints", {"target-directory": place}),
            (f"/jobs/{jid}/stop", {"targetDirectory": place}),
            (f"/jobs/{jid}/start", {"savepointPath": place}),
            ("/jobs", {"name": "other", "sql": COUNTING, "savepointPath": place}),
        ]:
            reply = server.call("POST", path, body)
            assert (reply.status, "leads out" in reply.text) == (400, True)
    server.wait_for_state(jid, "RUNNING")


def test_a_link_below_a_table_is_not_followed_out(server, tmp_path):
    write_ids(tmp_path / "outside/a.json", [1])
    write_ids(server.data_folder / "in/a.json", [2])
    for folder in ("linked", "out"):
        (server.data_folder / folder).mkdir()
        (server.data_folder / folder / "id=2").symlink_to(tmp_path / "outside")
    partitioned = files("output", "out", "id INT, n INT").replace(
        "WITH", "PARTITIONED BY (id) WITH"
    )
    writing = files("input", "in") + partitioned + "INSERT INTO output SELECT id, 1 FROM input;"
    for name, sql in (("reader", copy_files("linked", "copy")), ("writer", writing)):
        jid = server.submit(name, sql)
        server.wait_for_state(jid, "FAILED")
        assert "leads out of the folders" in failures(server, jid)[0]["stacktrace"]
    assert read_ids(server.data_folder / "copy") == []
    assert [file.name for file in (tmp_path / "outside").iterdir()] == ["a.json"]


def test_without_a_data_folder_no_file_is_allowed(idle_server, tmp_path):
    idle_server.data_flags = []
    for path in ("in", tmp_path):
        assert "allows no files" in refusal(idle_server.start(), copy_files(path, "out"))
        idle_server.stop()


@pytest.mark.parametrize(
    "flags", [["--data-dir", "."], ["--data-dir", "data", "--plugin-dir", "data/plugins"]]
)
def test_jobs_may_not_be_given_the_server_s_own_folders(weir, tmp_path, flags):
    (tmp_path / "data/plugins").mkdir(parents=True)
    assert "overlap" in weir.spawn("serve", "--jobs", "jobs", *flags).wait(status=2).stderr


def test_plug_ins_come_only_from_their_folder(idle_server, toolkit, tmp_path):
    folder = tmp_path / "plugins"
    folder.mkdir()
    library = toolkit.build(Path(__file__).parent / "plugins/faulty.c", folder)
    outside = shutil.copy(library, idle_server.data_folder)
    (folder / "liblink.so").symlink_to(outside)

    def script(path):
        declaration = f"CREATE FUNCTION f AS 'fragile' LANGUAGE C USING ARTIFACT '{path}';"
        return f"{declaration} SELECT f(CAST(7 AS BIGINT)) AS n;"

    server = idle_server.start()
    assert "--plugin-dir" in refusal(server, script(library))
    server.stop()
    server.start("--plugin-dir", folder)
    for path in (outside, "../data/libfaulty.so", "liblink.so", f"file://{outside}"):
        assert "leads out" in refusal(server, script(path))
    preview = server.ask("POST", "/sql/preview", {"sql": script("libfaulty.so")})
    assert preview["changes"] == [{"op": "+I", "row": {"n": 7}}]


@pytest.mark.parametrize(
    "name",
    [
        "plugin.library.paths",
        "sasl.kerberos.kinit.cmd",
        "sasl.kerberos.principal",
        "sasl.kerberos.keytab",
        "ssl.engine.location",
        "ssl.providers",
        "sasl.oauthbearer.config",
        "debug",
    ],
)
def test_only_listed_kafka_properties_pass(server, kafka, name):
    option = {f"properties.{name}": "x"}
    assert f"'properties.{name}' is not" in refusal(
        server, copy(kafka, "a", "b", EARLIEST | option)
    )
    assert f"'properties.{name}' is not" in refusal(server, copy(kafka, "a", "b", EARLIEST, option))


def test_a_script_sees_only_the_variables_meant_for_it(idle_server):
    given = {"PRIVATE": "1", "WEIR_VAR_SHARED": "11", "TZ": "UTC"}
    server = idle_server.start("--var", "FLAGGED=12", env=given)

    def script(name):
        return f"""CREATE TABLE t (n INT) WITH ('connector' = 'datagen', 'number-of-rows' = '1',
            'fields.n.min' = '${{{name}}}', 'fields.n.max' = '${{{name}}}'); TABLE t;"""

    jid = server.submit("owner", COUNTING, variables={"OWN": "13", "LD_PRELOAD": "absent.so"})
    for name in ("PRIVATE", "WEIR_TOKEN", "WEIR_VAR_SHARED", "PATH", "TZ", "OWN"):
        assert f"the variable {name} is not set" in refusal(server, script(name))
    for name, value in (("SHARED", 11), ("FLAGGED", 12), ("OWN", 13)):
        preview = server.ask("POST", "/sql/preview", {"sql": script(name), "jid": jid})
        assert preview["changes"][0]["row"] == {"n": value}
    server.wait_for_state(jid, "RUNNING")
    environment = Path(f"/proc/{server.job_processes()[jid]}/environ").read_text().split("\0")
    names = {entry.partition("=")[0] for entry in environment}
    assert names & {*given, "WEIR_TOKEN", "PATH", "HOME", "OWN", "LD_PRELOAD"} == {"TZ"}


def everything_shown(server, jid):
    replies = [server.call(m, filled_in(path, jid)).text for m, path in CALLS if m == "GET"]
    # The server's own environment is the tests', which may hold the services' passwords.
    of_processes = [Path(f"/proc/{server.process.popen.pid}/cmdline").read_text()] + [
        Path(f"/proc/{pid}/{name}").read_text()
        for pid in server.job_processes().values()
        for name in ("cmdline", "environ")
    ]
    return "\n".join([*replies, *of_processes, server.process.stderr])


def test_a_password_works_and_is_never_shown(server, kafka, services):
    password = services["KAFKA_SASL_PASSWORD"]
    shutil.copy(services["KAFKA_CA_FILE"], server.data_folder / "ca.pem")
    login = f'username="{services["KAFKA_SASL_USER"]}" password="{password}";'
    options = EARLIEST | {
        "properties.bootstrap.servers": services["KAFKA_SASL_SSL_BOOTSTRAP"],
        "properties.security.protocol": "SASL_SSL",
        "properties.sasl.mechanism": "PLAIN",
        "properties.ssl.truststore.location": "ca.pem",
        "properties.sasl.jaas.config": "org.apache.kafka.common.security.plain.PlainLoginModule "
        f"required {login}",
    }
    source, sink = kafka.topic(), kafka.topic()
    kafka.produce(source, records([1]))
    jid = server.submit("secure", OFTEN + copy(kafka, source, sink, options))
    server.wait_until(lambda: committed_ids(kafka, sink) == [1])
    assert password not in everything_shown(server, jid)
    assert stat.S_IMODE((server.jobs_folder / jid).stat().st_mode) == 0o700

    shown = server.get(f"/jobs/{jid}/versions/1")
    assert 'password="${SECRET_1}"' in shown["sql"]
    assert shown["variables"] == ["SECRET_1"]
    server.ask("PUT", f"/jobs/{jid}", {"sql": shown["sql"] + " -- Edited."})
    server.wait_until(lambda: "resuming" in server.log(jid))
    kafka.produce(source, records([2]))
    server.wait_until(lambda: committed_ids(kafka, sink) == [1, 2])


@pytest.mark.parametrize(
    ("written", "stored"),
    [
        ("'password' = 'PW'", "'password' = '${SECRET_1}'"),
        ("password = 'PW''s'", "password = '${SECRET_1}'"),
        ("'password' = '${ABSENT:-PW}'", "'password' = '${SECRET_1}'"),
        ("'password' = '${GIVEN}'", "'password' = '${GIVEN}'"),
        (
            "'a.sasl.password' = 'PW', 'b.token' = 'PW'",
            "'a.sasl.password' = '${SECRET_1}', 'b.token' = '${SECRET_1}'",
        ),
        (
            "'url' = 'jdbc:mysql://me:PW@${HOST:-db}/x'",
            "'url' = 'jdbc:mysql://me:${SECRET_1}@${HOST:-db}/x'",
        ),
        (
            "'url' = 'jdbc:mysql://db/x?password=PW&user=me'",
            "'url' = 'jdbc:mysql://db/x?password=${SECRET_1}&user=me'",
        ),
        ("'url' = '${URL:-jdbc:mysql://me:PW@db/x}'", "'url' = '${SECRET_2}'"),
        ("'a' = 'b' -- , 'password' = 'PW'\n", "'a' = 'b' -- , 'password' = '******'\n"),
        ("'a' = 'b' /* It's 'url' = 'x://me:PW@db' */", "'a' = 'b' /* It's 'url' = '******' */"),
        ("'a' = 'b' -- password = 'PW''s', n = 1\n", "'a' = 'b' -- password = '******', n = 1\n"),
        ("'a' = 'b' /* SET s3.secret-key=PW;*/", "'a' = 'b' /* SET s3.secret-key=******;*/"),
        ("'a' = 'b' /* token = 'PW*/ -- it's\n", "'a' = 'b' /* token = '*******/ -- it's\n"),
        (
            "'pipeline.global-job-parameters' = 'user:me,db.password:PW'",
            "'pipeline.global-job-parameters' = '${SECRET_1}'",
        ),
        ("'fields.password.length' = '8'", "'fields.password.length' = '8'"),
    ],
)
def test_passwords_leave_the_stored_text(server, written, stored):
    def script(options):
        query = "CREATE VIEW v AS SELECT * FROM unused WHERE password = 'it is data';"
        return f"\ufeffCREATE TABLE unused (password STRING) WITH ({options});\r\n{query}{COUNTING}"

    jid = server.submit(
        "job", script(written.replace("PW", PASSWORD)), variables={"GIVEN": PASSWORD}
    )
    assert server.get(f"/jobs/{jid}/versions/1")["sql"] == script(stored)
    server.wait_for_state(jid, "RUNNING")
    assert PASSWORD not in everything_shown(server, jid)


def test_a_password_in_the_wrong_place_is_starred_out(server):
    variables = {"DB_PASSWORD": PASSWORD}
    sql = copy_files("${DB_PASSWORD}", "out")
    jid = server.submit("job", sql, variables=variables)
    server.wait_for_state(jid, "FAILED")
    checked = server.call("POST", "/sql/validate", {"sql": sql, "variables": variables}).text
    broken = server.call("POST", "/jobs", f'{{"sql": "{PASSWORD}'.encode()).text
    assert "data/******" in server.log(jid)
    assert PASSWORD not in everything_shown(server, jid) + checked + broken


def test_a_script_means_the_same_without_its_passwords(server):
    dice = random.Random(7)
    pieces = ["a", "'", '"', "\\", "&", "@", ":", "://", "}", "$", "$${", "${V}", "${W:-w}", "é"]
    pieces += ["password=", "password = ", " ", "\n"]

    values = ["".join(dice.choices(pieces, k=dice.randint(1, 9))) for _ in range(150)]
    values = [value for value in values if not re.search(r"\$\$\$?\{[VW]|\$\$\$\{", value)]
    tables = "".join(
        f"CREATE TABLE t{n} (n INT) WITH ('connector' = 'print', 'print-identifier' = "
        f"""'<{value.replace("'", "''")}');\n"""
        for n, value in enumerate(values)
    )
    inserts = "".join(f"INSERT INTO t{n} VALUES ({n});" for n in range(len(values)))
    jid = server.submit("job", tables + inserts, variables={"V": "v"})
    server.wait_for_state(jid, "FINISHED")
    assert server.get(f"/jobs/{jid}/versions/1")["sql"].count("${SECRET_") > 20
    output = re.sub(r"(?m)^\S+Z ", "", server.log(jid))
    for n, value in enumerate(values):
        meant = value.replace("${V}", "v").replace("${W:-w}", "w").replace("$${", "${")
        assert f"<{meant}> +I[{n}]" in output


def test_markup_stays_text(server):
    write_ids(server.data_folder / "in/a.json", [MARKUP])
    column = f"`{MARKUP}` INT, id INT"
    sql = files("input", "in", column) + files("output", "out", column)
    jid = server.submit(MARKUP, sql + "INSERT INTO output TABLE input;")
    server.wait_for_state(jid, "FAILED")
    reply = server.call("GET", f"/jobs/{jid}")
    assert reply.json["name"] == MARKUP
    assert reply.headers["Content-Type"] == "application/json"
    assert reply.headers["X-Content-Type-Options"] == "nosniff"
    description = reply.json["plan"]["nodes"][0]["description"]
    assert "&#60;img src=x onerror=&#34;alert(1)&#34;&#62;" in description
    label = MARKUP.replace("\\", "\\\\").replace('"', '\\"')
    metrics = server.call("GET", "/metrics").text
    assert f'weir_job_state{{job_name="{label}",state="FAILED"}} 1\n' in metrics


def test_a_body_has_a_limit(server):
    body = b'{"name": "a", "sql": "' + b" " * 6_000_000 + b'"}'
    assert server.call("POST", "/jobs", body).status == 413
    address = server.url.removeprefix("http://")
    authorization = {"Authorization": f"Bearer {server.token}"}
    for sent, headers in [(iter([body]), {}), (None, {"Content-Length": str(10**12)})]:
        connection = http.client.HTTPConnection(address, timeout=30)
        connection.request("POST", "/jobs", sent, authorization | headers)
        assert connection.getresponse().status == 413
        connection.close()


def test_the_server_s_own_passwords_are_never_shown(idle_server, kafka, services):
    password = services["KAFKA_SASL_PASSWORD"]
    properties = {
        "security.protocol": "SASL_SSL",
        "sasl.mechanism": "PLAIN",
        "sasl.username": services["KAFKA_SASL_USER"],
        "sasl.password": password,
        "ssl.ca.location": services["KAFKA_CA_FILE"],
    }
    server = idle_server.start(
        *("--bootstrap-servers", services["KAFKA_SASL_SSL_BOOTSTRAP"]),
        *(f"--property={key}={value}" for key, value in properties.items()),
        *(f"-Ds3.secret-key={password}", "--var", f"AWS_SECRET_ACCESS_KEY={password}"),
    )
    topic = kafka.topic()
    kafka.produce(topic, records([1]))
    ddl = server.get(f"/topics/{topic}/ddl")["ddl"]
    parser = {"lines": ['{"a": 1}'], "rule": "json", "topic": topic}
    parsing = str(server.ask("POST", "/sql/parser", parser))
    assert "${KAFKA_SASL_PASSWORD}" in ddl
    assert "${KAFKA_SASL_PASSWORD}" in parsing
    jid = server.submit("ticks", COUNTING)
    server.wait_for_state(jid, "RUNNING")
    assert password not in ddl + parsing + everything_shown(server, jid)


def test_a_login_that_the_jobs_could_not_fill_in_is_refused(weir):
    flags = ["--jobs", "jobs", "--listen", "0", "--property", "sasl.password=${PW}"]
    refusal = weir.spawn("serve", *flags, env={"PW": PASSWORD}).wait(status=2).stderr
    assert "--property sasl.password: the variable PW is not set" in refusal
    assert "WEIR_VAR_NAME" in refusal


def test_events_hold_no_password(server):
    events = files("log", "log", "event STRING, message STRING") + "SET 'events.table' = 'log';"
    sql = events + copy_files("${DB_PASSWORD}", "out")
    jid = server.submit("job", sql, variables={"DB_PASSWORD": PASSWORD})
    server.wait_for_state(jid, "FAILED")
    written = "".join(part.read_text() for part in (server.data_folder / "log").glob("part-*"))
    assert "******" in written
    assert PASSWORD not in written
