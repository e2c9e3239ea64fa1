"""What the http-server source answers, and the rows that it makes of requests."""

import gzip
import http.server
import json
import random
import select
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from datetime import UTC, datetime
from urllib.parse import quote, urlencode

import pytest

from tests.collector import (
    ANNOUNCEMENT,
    TIMEOUT_S,
    Collector,
    call,
    ids_job,
    query,
    start,
    table,
    written_ids,
)
from tools.services.daemon import free_ports
from tools.wrk import run_wrk

MAP = "MAP<STRING, STRING> METADATA"


def curl(*arguments):
    command = ["curl", "-sS", "--noproxy", "*", "-o", "/dev/null", "-w", "%{http_code}"]
    return int(subprocess.run([*command, *arguments], check=True, capture_output=True).stdout)


def test_a_pixel_is_a_row_of_metadata(weir):
    columns = f"""line STRING, query {MAP}, headers {MAP}, `method` STRING METADATA,
        path STRING METADATA, uri STRING METADATA, client_address STRING METADATA,
        visitor_id STRING METADATA, arrival_time TIMESTAMP_LTZ(3) METADATA"""
    collector = query(weir, columns, "raw", before="SET 'table.local-time-zone' = 'UTC';")
    target = "/a%20b+c?x=1+2&x=%C3%A9%26&flag&&bad=%ff%zz&empty="
    before = time.time()
    with collector.connect() as client:
        client.sendall(f"GET {target} HTTP/1.0\r\nX-Via: a\r\nx-via: b\r\nDNT:\r\n\r\n".encode())
        head, image = client.makefile("rb").read().split(b"\r\n\r\n")
    assert b" 200 " in head
    assert b"Content-Type: image/gif" in head
    assert b"Cache-Control: no-store" in head
    assert b"Set-Cookie" not in head
    assert image.startswith(b"GIF89a\1\0\1\0")
    [row] = collector.rows()
    arrived = datetime.fromisoformat(row.pop("arrival_time")).replace(tzinfo=UTC).timestamp()
    assert before - 0.001 <= arrived <= time.time()
    assert row == {
        "line": None,
        "query": {"x": "é&", "flag": "", "bad": "\ufffd%zz", "empty": ""},
        "headers": {"x-via": "a, b", "dnt": ""},
        "method": "GET",
        "path": "/a b+c",
        "uri": target,
        "client_address": "127.0.0.1",
        "visitor_id": None,
    }
    assert not (weir.folder / ".weir").exists()


def test_any_text_arrives_unchanged(weir):
    rng = random.Random(1)

    def text():
        return "".join(rng.choices("a'\"\\\n\r\0 +%&=?#;/é漢😀", k=rng.randrange(1, 12)))

    collector = query(weir, f"t STRING, query {MAP}, path STRING METADATA")
    sent = []
    for _ in range(60):
        request = {"path": f"/{text()}", "query": {text(): text() for _ in range(rng.randrange(4))}}
        values = [text() for _ in range(rng.randrange(4))]
        body = "\n".join(json.dumps({"t": value}, ensure_ascii=False) for value in values)
        target = f"{quote(request['path'])}?{urlencode(request['query'])}"
        assert collector.call("POST", target, body.encode()).status == 200
        sent += [{"t": value, **request} for value in values or [None]]
    assert collector.rows() == sent


def test_a_visitor_is_given_a_cookie_once(weir):
    collector = query(weir, "line STRING, visitor_id STRING METADATA", "raw", ", 'cookie' = 'vid'")
    jar = weir.folder / "jar"
    assert [curl("-b", jar, "-c", jar, collector.url) for _ in range(2)] == [200, 200]
    given = jar.read_text().split()[-1]
    known = collector.call("GET", headers={"Cookie": "other=1; vid=from-elsewhere"})
    odd = collector.call("GET", headers={"Cookie": "vid=<script>"})
    ids = [row["visitor_id"] for row in collector.rows()]
    assert ids[:3] == [given, given, "from-elsewhere"]
    assert len(given) == len(ids[3]) == 32
    assert ids[3] != given
    assert known.headers["Set-Cookie"] is None
    attributes = "Path=/; Max-Age=31536000; HttpOnly; SameSite=Lax"
    assert odd.headers["Set-Cookie"] == f"vid={ids[3]}; {attributes}"


def test_batches_as_clients_write_them(weir):
    events = [{"n": 1}, {"n": 2}]
    bodies = [
        b'{"n":1}\n{"n":2}\n',
        b'\xef\xbb\xbf{"n":1}\r\n\r\n{"n":2}',
        b'[{"n":1}]\n[{"n":2}]',
        json.dumps(events).encode(),
        b"\xef\xbb\xbf" + json.dumps(events, indent=2).replace("\n", "\r\n").encode() + b"\r\n\r\n",
    ]
    collector = query(weir, "n INT")
    for body in bodies:
        assert collector.post(body).status == 200
        assert collector.post(iter([body[:5], body[5:]])).status == 200
        assert collector.post(gzip.compress(body), Content_Encoding="gzip").status == 200
        assert collector.post(gzip.compress(body[:4]) + gzip.compress(body[4:])).status == 200
    assert collector.post(b"[]").status == 200
    many = [{"n": n} for n in range(20_000)]
    (weir.folder / "many.gz").write_bytes(gzip.compress("\n".join(map(json.dumps, many)).encode()))
    packed = ["-H", "Content-Encoding: gzip", "--data-binary", f"@{weir.folder}/many.gz"]
    assert curl(*packed, collector.url) == 200
    assert collector.post(json.dumps(many)).status == 200
    assert collector.rows() == events * 4 * len(bodies) + many * 2


def test_each_csv_body_may_have_a_header(weir):
    collector = query(weir, "n INT, t STRING", "csv", ", 'csv.header' = 'true'")
    assert [collector.post(f'n,t\n{n},"a\nb"\n').status for n in (1, 2)] == [200, 200]
    assert collector.post("n,t\n").status == 200
    assert collector.rows() == [{"n": 1, "t": "a\nb"}, {"n": 2, "t": "a\nb"}]


def test_a_request_that_is_refused_leaves_no_row(weir):
    collector = query(weir, "n INT NOT NULL", options=", 'request.max-size' = '100 kb'")
    fitting = b'{"n":1}'.ljust(100 * 1024)
    bomb = gzip.compress(b" " * 50_000_000)
    assert len(bomb) < len(fitting)
    assert collector.post(fitting + b" ").status == 413
    assert collector.post(iter([fitting, b" "])).status == 413
    assert collector.post(bomb, Content_Encoding="gzip").status == 413
    assert collector.post(gzip.compress(fitting)[:-4], Content_Encoding="gzip").status == 400
    assert collector.post(fitting, Content_Encoding="gzip").status == 400
    assert collector.post(fitting, Content_Encoding="br").status == 415
    assert collector.call("PUT", body=fitting).status == 405
    assert collector.call("GET").body == b"a body is needed, since n is NOT NULL\n"
    bad = collector.post('{"n":5}\n{"n":"five"}')
    assert bad.status == 400
    assert bad.body.startswith(b"record 2, field n: ")
    assert collector.post(fitting).status == 200
    assert collector.post(gzip.compress(fitting)).status == 200
    assert collector.rows() == [{"n": 1}] * 2
    assert "answering 413: a body may have 102400 bytes" in collector.process.stderr


def test_with_a_dead_letter_table_bad_records_are_taken(weir):
    dead = """SET 'dead-letter.table' = 'dead';
        CREATE TABLE dead (`offset` BIGINT, record STRING)
        WITH ('connector' = 'filesystem', 'path' = 'dead', 'format' = 'json');"""
    collector = start(weir, dead + ids_job()).send("a")
    assert collector.post('{"id":"b"}\n{oops\n{"id":"c"}').status == 200
    collector.process.stop()
    assert written_ids(weir.folder) == ["a", "b", "c"]
    [part] = (weir.folder / "dead").glob("part-*")
    assert json.loads(part.read_text()) == {"offset": 2, "record": "{oops"}


@pytest.mark.parametrize(
    "start_of_request",
    [b"", b"GET / HTTP/1.1\r\nX: ", b"POST / HTTP/1.1\r\nContent-Length: 999999\r\n\r\n"],
)
def test_a_slow_client_is_cut_off(weir, start_of_request):
    collector = query(weir, "line STRING", "raw", ", 'request.timeout' = '300 ms'")
    began = time.monotonic()
    with collector.connect() as client:
        client.sendall(start_of_request)
        while not select.select([client], [], [], 0.05)[0]:
            assert time.monotonic() - began < 20
            client.sendall(b"a" if start_of_request else b"")
    assert time.monotonic() - began >= 0.29
    assert collector.rows() == []


def test_further_connections_wait_their_turn(weir):
    collector = query(weir, "line STRING", "raw", ", 'max-connections' = '2'")
    with collector.connect() as first, collector.connect(), collector.connect() as third:
        third.sendall(b"POST / HTTP/1.1\r\nContent-Length: 5\r\n\r\nthird")
        first.sendall(b"POST / HTTP/1.1\r\nContent-Length: 5\r\n\r\nfirst")
        assert b"Connection: close" in first.makefile("rb").read()
        assert third.recv(12) == b"HTTP/1.1 200"
    assert collector.rows() == [{"line": "first"}, {"line": "third"}]


def test_bodies_on_their_way_have_a_limit_together(weir):
    collector = query(weir, "n INT", options=", 'request.max-size' = '16 mb'")
    body = b'{"n":1}'.ljust(16 << 20)
    clients = [collector.connect() for _ in range(4)]
    for client in clients:
        client.sendall(b"POST / HTTP/1.0\r\nContent-Length: %d\r\n\r\n" % len(body) + body[:-1])
    statuses = []
    for client in clients:
        with client:
            client.sendall(body[-1:])
            statuses.append(int(client.recv(12).split()[1]))
    assert set(statuses) == {200, 503}
    assert collector.post(body).status == 200
    assert len(collector.rows()) == statuses.count(200) + 1


def test_only_the_allowed_origins_may_send(weir):
    origins = ", 'cors.allowed-origins' = 'https://a.example; https://b.example/'"
    collector = query(weir, "line STRING", "raw", origins)
    for origin, status in [("b.example", 200), ("a.example.org", 403), ("a.exampl", 403)]:
        assert collector.post(origin, Origin=f"https://{origin}").status == status
    asking = {"Origin": "https://a.example", "Access-Control-Request-Headers": "x-app"}
    preflight = collector.call("OPTIONS", headers=asking)
    assert preflight.status == 204
    assert preflight.headers["Access-Control-Allow-Origin"] == "https://a.example"
    assert preflight.headers["Access-Control-Allow-Headers"] == "x-app"
    assert collector.rows() == [{"line": "b.example"}]


class BlankPage(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200)
        self.send_header("Content-Type", "text/html")
        self.end_headers()


TRACKER = """async (url) => {
    const pixel = new Image();
    pixel.src = `${url}/i?${new URLSearchParams({ title: "Ünï & more" })}`;
    await pixel.decode();
    const events = new Blob([JSON.stringify([{ n: 1 }, { n: 2 }])]).stream();
    const body = await new Response(events.pipeThrough(new CompressionStream("gzip"))).blob();
    const headers = { "Content-Type": "application/json", "Content-Encoding": "gzip" };
    const reply = await fetch(url, { method: "POST", credentials: "include", headers, body });
    navigator.sendBeacon(url, new Blob(['{"n":3}'], { type: "application/json" }));
    return [pixel.naturalWidth, pixel.naturalHeight, reply.status];
}"""


def test_a_page_of_another_origin_reports_in_chromium(weir, browser):
    columns = f"n INT, query {MAP}, visitor_id STRING METADATA"
    collector = query(weir, columns, options=", 'cookie' = 'vid'")
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), BlankPage) as site:
        threading.Thread(target=site.serve_forever, daemon=True).start()
        with browser.new_context() as context:
            page = context.new_page()
            page.goto(f"http://127.0.0.1:{site.server_port}/", timeout=TIMEOUT_S * 1000)
            assert page.evaluate(TRACKER, collector.url) == [1, 1, 200]
            collector.process.wait_until(lambda: collector.process.stdout.count("\n") == 4)
            [cookie] = context.cookies()
        site.shutdown()
    assert collector.rows() == [
        {"n": n, "query": {} if n else {"title": "Ünï & more"}, "visitor_id": cookie["value"]}
        for n in (None, 1, 2, 3)
    ]


def test_all_that_wrk_is_answered_is_counted(weir):
    sql = f"{table('line STRING', 'raw')} SELECT COUNT(*) AS n FROM hits;"
    collector = start(weir, sql, "--format", "json")
    load = run_wrk(collector.url, connections=50, seconds=1)
    assert load.refused == 0
    assert load.answered <= collector.rows()[-1]["n"] <= load.answered + 50


def test_two_statements_share_a_table(weir):
    second = "INSERT INTO ids SELECT CONCAT('again ', id) FROM hits WHERE id IS NOT NULL;"
    collector = start(weir, ids_job(selected="query['id']") + second)
    assert collector.call("POST", "/?id=a", '{"id":"b"}').status == 200
    collector.process.stop()
    assert written_ids(weir.folder) == ["a", "again b"]


@pytest.mark.parametrize(
    ("format_name", "options", "message"),
    [
        ("raw", ", 'listen' = 'localhost'", "'listen' takes HOST:PORT, not 'localhost'"),
        ("raw", ", 'cookie' = 'a;b'", "'cookie' takes a name of letters"),
        ("raw", ", 'cookie.attributes' = 'a\nb'", "one line of printable ASCII"),
        ("raw", ", 'request.max-size' = '1 gb'", "64 mb at most"),
        ("debezium-json", "", "cannot read debezium-json"),
    ],
)
def test_wrong_options_are_named(weir, format_name, options, message):
    sql = f"{table('line STRING', format_name, options)} SELECT * FROM hits;"
    assert message in weir.explain(sql, status=2).stderr


def test_a_port_that_is_taken_is_named(weir):
    port = Collector(weir.start(ids_job())).port
    second = weir.run(ids_job(listen=port), "--state-dir", "second", status=1)
    assert f"table hits: cannot listen on {port}: Address already in use" in second.stderr


def test_a_served_job_listens_only_where_it_is_allowed(idle_server):
    allowed, other = free_ports(2)
    server = idle_server.start("--job-listen", str(allowed))
    for address in (other, 0, f"127.0.0.2:{allowed}"):
        reply = server.call("POST", "/jobs", {"name": "hits", "sql": ids_job(listen=address)})
        assert reply.status == 400
        assert f"does not allow jobs to listen on {address}" in reply.text
    jid = server.submit("hits", ids_job(listen=f"127.0.0.1:{allowed}"))
    server.wait_until(lambda: ANNOUNCEMENT.search(server.log(jid)))
    assert call(allowed, "GET", "/?id=a").status == 200
    server.wait_until(lambda: written_ids(server.data_folder) == ["a"])


@pytest.mark.parametrize("filler", ["value", "parameters", "cookie"])
def test_a_long_request_is_read_only_if_it_is_answered(weir, filler):
    collector = query(weir, f"line STRING, query {MAP}", "raw", ", 'cookie' = 'vid'")
    taken = []
    for size in range(27_000, 34_000, 100):
        more = {"value": "&x=" + "a" * size, "parameters": "&x" * (size // 66)}.get(filler, "")
        headers = {"Cookie": "x=" + "a" * (size // 2)} if filler == "cookie" else {}
        with suppress(ConnectionError):
            status = collector.call("GET", f"/?size={size}{more}", headers=headers).status
            assert status in (200, 414, 431)
            taken += [size] * (status == 200)
    assert taken == list(range(27_000, taken[-1] + 1, 100))
    assert 27 * 1024 < taken[-1] < 28 * 1024
    assert [int(row["query"]["size"]) for row in collector.rows()] == taken


def test_a_client_that_sends_ahead_or_leaves_early_is_read_once(weir):
    collector = query(weir, "line STRING", "raw")
    request = b"POST / HTTP/1.1\r\nContent-Length: 1\r\n\r\n%d"
    with collector.connect() as client:
        client.sendall(b"".join(request % n for n in range(3)) + request[:-2])
        replies = b""
        while replies.count(b" 200 OK") < 3:
            replies += client.recv(1000)
    assert collector.post("3").status == 200
    assert collector.rows() == [{"line": str(n)} for n in range(4)]


def test_a_preview_shows_requests(idle_server):
    [port] = free_ports(1)
    server = idle_server.start("--job-listen", str(port))
    order = {"sql": table("line STRING", "raw", listen=port), "view": "hits", "limit": 1}
    with ThreadPoolExecutor() as pool:
        preview = pool.submit(server.ask, "POST", "/sql/preview", order | {"seconds": TIMEOUT_S})
        while not preview.done():
            with suppress(ConnectionError):
                call(port, "POST", body="seen")
            wait([preview], 0.05)
    assert [change["row"] for change in preview.result()["changes"]] == [{"line": "seen"}]


def test_windows_close_by_the_time_of_arrival(weir):
    columns = "line STRING, arrival_time TIMESTAMP_LTZ(3) METADATA, WATERMARK FOR arrival_time AS"
    # Without the delay, the first row in a window's last millisecond would make the others late.
    columns += " arrival_time - INTERVAL '0.001' SECOND"
    sql = f"""{table(columns, "raw")}
        SELECT COUNT(*) AS n
        FROM TABLE(TUMBLE(TABLE hits, DESCRIPTOR(arrival_time), INTERVAL '0.1' SECOND))
        WHERE line = 'counted' GROUP BY window_start, window_end;"""
    collector = start(weir, sql, "--format", "json")
    assert collector.post("counted\n" * 3).status == 200
    collector.process.wait_until(lambda: collector.post("later") and collector.process.stdout)
    assert collector.rows() == [{"n": 3}]


def test_a_body_of_a_format_without_lines_is_one_message(weir):
    collector = query(weir, "t STRING NOT NULL", "avro")
    assert collector.post(b"\x06a\nb").status == 200
    assert collector.post(b"\x06a").status == 400
    assert collector.rows() == [{"t": "a\nb"}]
