"""The web console, in headless Chromium, against a real server and a real broker."""

import json
import re

from playwright.sync_api import expect

from tests.kafka_tables import EARLIEST, table

# If it were ever taken for markup, the page would get an element of this class.
MARKUP = '<img class="injected" src="x"><b class="injected">&amp;'

TICKS = """CREATE TABLE ticks (n INT, shade INT) WITH (
    'connector' = 'datagen', 'rows-per-second' = '50', 'fields.n.kind' = 'sequence',
    'fields.n.start' = '1', 'fields.n.end' = '1000000',
    'fields.shade.min' = '1', 'fields.shade.max' = '3');
CREATE TABLE nowhere (a INT, b BIGINT) WITH ('connector' = 'blackhole');
"""
COUNT_BY_SHADE = TICKS + "INSERT INTO nowhere SELECT shade, COUNT(*) FROM ticks GROUP BY shade;\n"
ABOVE_ZERO = re.compile(r"^(?!0/s)[\d.]+K?/s$")


def reading(kafka, topic, columns):
    nowhere = f"CREATE TABLE nowhere ({columns}) WITH ('connector' = 'blackhole');\n"
    return table(kafka, "input", topic, EARLIEST, columns) + nowhere


def status(console):
    return console.page.locator(".title .pill")


def figure(console, label):
    return console.page.get_by_role("group", name=label, exact=True)


def open_job(console, server, name, sql):
    jid = server.submit(name, sql)
    console.go(f"jobs/{jid}")
    return jid


def test_from_a_topic_to_a_running_job(console, kafka):
    page = console.page
    topic, output = kafka.topic(stem="orders"), kafka.topic()
    orders = [{"id": n, "city": ["Oslo", "Lima", "Oslo"][n % 3], "amount": n} for n in range(30)]
    kafka.produce(topic, orders)

    console.link("Topics").click()
    page.get_by_label("Filter topics").fill(topic)
    page.get_by_role("link", name=topic).click()
    expect(console.cells("Records", 4)).to_have_text([json.dumps(order) for order in orders])

    console.click("Make DDL")
    expect(page.locator(".outline dt")).to_have_text(["id", "city", "amount"])
    console.click("Preview")
    expect(console.cells("Preview", 1)).to_have_text([str(n) for n in range(30)])
    console.click("Stop")
    expect(page.get_by_text("Stopped", exact=True)).to_be_visible()

    console.write_sql(console.sql().replace("SELECT *", "SELECT id, UPPER(city) AS city"))
    console.click("Submit job")
    page.get_by_label("Job name").fill("cities")
    page.get_by_label("Output topic").fill(output)
    console.click("Submit and start")
    expect(page.get_by_role("heading", level=1)).to_have_text("cities")
    expect(figure(console, "Rows written").locator("small")).to_have_text("30 in this run")

    def feed_until_shown(rate):
        while not ABOVE_ZERO.match(rate.inner_text()):
            orders.append({"id": len(orders), "city": "Bern", "amount": 1})
            kafka.produce(topic, orders[-1:])
            page.wait_for_timeout(50)

    kafka.produce(topic, more := [{"id": n, "city": "Rome"} for n in range(30, 500)])
    orders += more
    expect(figure(console, "Records read").locator("small")).to_have_text("500 in this run")
    feed_until_shown(figure(console, "Records read").locator("strong"))
    feed_until_shown(page.locator(".node-rate").last)

    expect(figure(console, "Rows written").locator("small")).to_have_text(
        f"{len(orders)} in this run"
    )
    console.click("Stop")
    expect(status(console)).to_have_text("Stopped")
    expected = [{"id": order["id"], "city": order["city"].upper()} for order in orders]
    assert kafka.read_json(output) == expected


def test_a_topic_is_searched_and_followed(console, kafka):
    page = console.page
    topic = kafka.topic()
    kafka.produce(topic, [f"INFO order {n}" for n in range(150)] + ["ERROR pay 1", "ERROR ship 2"])
    console.go(f"topics/{topic}")
    expect(console.cells("Records", 4).last).to_have_text("ERROR ship 2")

    page.get_by_label("From", exact=True).select_option("The beginning")
    expect(console.cells("Records", 4).first).to_have_text("INFO order 0")
    console.click("Read on")
    expect(console.rows("Records")).to_have_count(152)

    page.get_by_label("Key or value matches").fill("ERROR (pay")
    console.click("Search")
    expect(page.get_by_role("alert")).to_contain_text("parenthesis")
    page.get_by_label("Key or value matches").fill("ERROR.*pay")
    console.click("Search")
    expect(console.cells("Records", 4)).to_have_text(["ERROR pay 1"])

    page.get_by_label("Follow live").check()
    kafka.produce(topic, ["INFO pay 3", "ERROR pay 4"])
    expect(console.cells("Records", 4)).to_have_text(["ERROR pay 1", "ERROR pay 4"])


def test_an_error_is_underlined_and_completion_mends_it(console):
    page = console.page
    console.go("editor")
    console.write_sql(TICKS + "SELECT '😀😀😀😀😀😀', shode FROM ticks")
    expect(page.locator(".underlined")).to_have_text("shode")
    problem = page.get_by_role("status", name="Problems").get_by_role("button")
    expect(problem).to_contain_text(re.compile(r'6:18Unknown column "shode".*"shade"'))

    problem.click()
    page.keyboard.type("sh")
    expect(page.locator(".CodeMirror-hint").first).to_have_text("shadeINT")
    page.keyboard.press("Enter")
    expect(page.get_by_role("status", name="Problems")).to_have_text("No problems")
    expect(page.locator(".underlined")).to_have_count(0)
    console.open_tab("Plan")
    expect(page.get_by_role("tabpanel")).to_contain_text("#0 source")

    page.reload()
    assert console.sql() == TICKS + "SELECT '😀😀😀😀😀😀', shade FROM ticks"


def test_a_preview_shows_an_updating_view_as_a_table_with_exact_numbers(console):
    console.go("editor")
    console.write_sql(
        TICKS.replace("1000000", "30")
        + """CREATE VIEW sums AS SELECT MOD(n, 2) AS odd, SUM(n) + 9007199254740000000 AS total,
                 CAST(COUNT(*) AS DECIMAL(5, 2)) AS amount FROM ticks GROUP BY MOD(n, 2);
             SELECT n FROM ticks;"""
    )
    console.page.get_by_label("What to preview").select_option("View sums")
    console.click("Preview")
    expect(console.page.get_by_text("The input has ended")).to_be_visible()
    assert sorted(row.split() for row in console.rows("Preview").all_inner_texts()) == [
        ["0", "9007199254740000240", "15.00"],
        ["1", "9007199254740000225", "15.00"],
    ]


def test_an_updating_query_is_given_a_format_that_carries_changes(console, kafka):
    output = kafka.topic()
    console.go("editor")
    console.write_sql(TICKS.replace("1000000", "3") + "SELECT 1; SELECT MAX(n) AS top FROM ticks")
    console.click("Submit job")
    console.page.get_by_label("Job name").fill("top")
    console.page.get_by_label("Output topic").fill(output)
    console.click("Submit and start")
    expect(status(console)).to_have_text("Finished")
    assert kafka.read_json(output)[-1]["after"] == {"top": 3}


def test_the_parsing_form_makes_a_job(console, kafka):
    page = console.page
    topic = kafka.topic(stem="log")
    kafka.produce(topic, ["WARN|12|disk is slow", "garbage", "ERROR|340|no route"])
    console.go(f"topics/{topic}")
    console.link("Parse as log lines").click()
    expect(page.get_by_label("Sample lines")).to_have_value(re.compile("no route"))

    page.get_by_label("Pattern").fill(r"(?<severity>\w+)\|(?<ms>\d+)\|(?<text>.*)")
    expect(page.get_by_text("2 of 3 lines parsed")).to_be_visible()
    expect(console.cells("Parsed lines")).to_have_text(
        [
            "1",
            "WARN",
            "12",
            "disk is slow",
            "2",
            re.compile("garbage"),
            "3",
            "ERROR",
            "340",
            "no route",
        ]
    )

    page.get_by_label("Split by").select_option("A delimiter")
    page.get_by_label("Delimiter").fill("|")
    page.get_by_label("Column names").fill("kind, took, what")
    expect(page.locator(".column-name")).to_have_text(["kind", "took", "what"])

    console.click("Open in the editor")
    expect(page.get_by_role("status", name="Problems")).to_have_text("No problems")
    console.click("Preview")
    expect(console.cells("Preview", 3)).to_have_text(["disk is slow", "no route"])


def test_a_poison_record_is_diagnosed_and_an_edit_makes_it_a_dead_letter(console, server, kafka):
    page = console.page
    topic = kafka.topic()
    kafka.produce(topic, [{"n": 1}, {"n": "seven"}, {"n": 3}])
    sql = reading(kafka, topic, "n INT") + "INSERT INTO nowhere SELECT n FROM input;"
    open_job(console, server, "picky", sql)
    diagnosis = page.get_by_role("region", name="Diagnosis")
    expect(diagnosis.get_by_role("heading")).to_have_text("A record stops the job")
    expect(diagnosis).to_contain_text(re.compile("What to do: .*dead-letter.table"))
    expect(page.locator(".node.diagnosed")).to_contain_text("Read input")
    expect(status(console)).to_have_text("Failed")
    console.open_tab("Failures")
    expect(console.rows("Failures")).to_contain_text(["seven"])
    console.open_tab("Log")
    expect(page.get_by_role("log")).to_contain_text("seven")

    console.link("Edit").click()
    assert console.sql() == sql
    console.write_sql(
        "CREATE TABLE letters (reason STRING) WITH ('connector' = 'blackhole');\n"
        f"SET 'dead-letter.table' = 'letters';\n{sql}"
    )
    console.click("Update job")
    console.click("Update and run")
    console.open_tab("Bad and late rows")
    expect(console.cells("The latest bad and late rows", 2)).to_have_text(["Dead letter"])
    expect(console.cells("The latest bad and late rows", 3)).to_contain_text(["offset 1"])
    expect(page.get_by_role("tabpanel").locator("pre:visible")).to_have_text('{"n": "seven"}')
    console.open_tab("Partitions")
    expect(console.cells("Partitions", 3)).to_have_text(["3"])
    console.open_tab("SQL")
    expect(page.get_by_role("group", name="SQL")).to_contain_text("letters")
    page.get_by_label("Version").select_option("1")
    expect(page.get_by_role("group", name="SQL")).to_have_text(sql)


def test_an_edit_that_loses_state_asks_first(console, server):
    # The only checkpoint is then the first, which was taken before any record was read.
    seldom = "SET 'execution.checkpointing.interval' = '1 h';\n"
    open_job(console, server, "shades", seldom + COUNT_BY_SHADE)
    console.open_tab("Checkpoints")
    expect(console.rows("Checkpoints").first).to_be_visible()
    console.link("Edit").click()
    console.write_sql(TICKS + "INSERT INTO nowhere SELECT n, COUNT(*) FROM ticks GROUP BY n;")
    console.click("Update job")
    console.click("Update and run")
    question = console.page.get_by_role("dialog", name="This edit would lose state")
    expect(question).to_contain_text("Drops: aggregate COUNT(*) by shade")
    console.click("Update and lose that state")
    expect(console.page.get_by_text(re.compile("Version 2 · Running"))).to_be_visible()


def test_a_job_is_saved_stopped_started_over_and_deleted(console, server):
    page = console.page
    open_job(console, server, "shades", COUNT_BY_SHADE)
    console.open_tab("Checkpoints")
    expect(console.rows("Checkpoints").first).to_be_visible()
    console.click("Savepoint")
    expect(page.get_by_text(re.compile("The savepoint is in .*savepoint"))).to_be_visible()
    console.click("Stop")
    expect(status(console)).to_have_text("Stopped")
    console.click("Start")
    expect(page.get_by_text("since it resumed from number")).to_be_visible()

    console.click("Start over")
    console.click("Discard state and start")
    expect(page.get_by_text(re.compile(r"This run has completed \d+\.$"))).to_be_visible()

    address = page.url
    console.click("Delete")
    console.click("Delete job")
    expect(page.get_by_text("No jobs yet")).to_be_visible()
    page.goto(address)
    expect(page.get_by_text("There is no such job")).to_be_visible()


def test_the_list_filters_and_sorts(console, server):
    failing = TICKS + "INSERT INTO nowhere SELECT n / (n - n), 1 FROM ticks;"
    finite = COUNT_BY_SHADE.replace("1000000", "2")
    for name, sql in {"job 10": failing, "job 2": finite, "job 9": COUNT_BY_SHADE}.items():
        server.submit(name, sql)
    names = console.rows("Jobs").get_by_role("link")
    expect(console.cells("Jobs", 1)).to_have_text(["Failed", "Healthy", "Finished"])
    console.click("Job")
    expect(names).to_have_text(["job 2", "job 9", "job 10"])
    console.page.get_by_label("Filter by name or problem").fill("ZERO")
    expect(names).to_have_text(["job 10"])
    console.page.get_by_label("Filter by name or problem").clear()
    console.page.get_by_role("button", name="Not running").click()
    expect(names).to_have_text(["job 2"])


def test_markup_stays_text(console, server, kafka):
    page = console.page

    def expect_text(locator):
        expect(locator.filter(has_text=MARKUP).first).to_be_visible()
        assert page.locator(".injected").count() == 0

    topic = kafka.topic()
    kafka.produce(topic, [MARKUP], key=MARKUP)
    console.go(f"topics/{topic}")
    expect_text(page.locator("td.record-key"))
    expect_text(page.locator("td.record-value"))
    console.click("0")
    expect_text(page.get_by_role("dialog"))

    console.go(f"parser/{topic}")
    page.get_by_label("Pattern").fill("(?<line>.*)")
    expect_text(console.cells("Parsed lines"))

    console.go("editor")
    console.write_sql(f"CREATE VIEW `{MARKUP}` AS SELECT '{MARKUP}' AS `{MARKUP}`;")
    expect_text(page.locator(".outline summary"))
    page.get_by_label("What to preview").select_option(MARKUP)
    console.click("Preview")
    expect_text(console.cells("Preview"))
    expect_text(page.locator(".column-name"))
    console.write_sql(f"{console.sql()} SELECT `{MARKUP}?` FROM ")
    page.keyboard.press("Control+Space")
    expect_text(page.locator(".CodeMirror-hint"))
    page.keyboard.press("Enter")
    expect_text(page.get_by_role("status", name="Problems"))

    sql = reading(kafka, topic, f"`{MARKUP}` INT") + "INSERT INTO nowhere SELECT * FROM input;"
    open_job(console, server, MARKUP, sql)
    expect(status(console)).to_have_text("Failed")
    expect_text(page.get_by_role("heading", level=1))
    expect_text(page.locator(".node"))
    for tab in ("Bad and late rows", "SQL"):
        console.open_tab(tab)
        expect_text(page.locator(".tab-panel > :visible"))
    console.link("Jobs").first.click()
    expect_text(console.rows("Jobs").get_by_role("link"))


def test_a_wrong_token_leads_back_to_the_sign_in(console):
    page = console.page
    page.evaluate("sessionStorage.setItem('weir.token', 'outdated')")
    expect(page.get_by_role("alert")).to_have_text("The server does not accept this token.")
    expect(page.get_by_label("Access token")).to_be_focused()
    assert page.evaluate("sessionStorage.getItem('weir.token')") is None


def test_the_read_only_token_sees_jobs_and_no_actions(console, server):
    server.submit("shades", COUNT_BY_SHADE)
    console.click("Sign out")
    console.sign_in(server.read_token)
    expect(console.page.get_by_role("navigation").get_by_role("link")).to_have_text(["Jobs"])
    console.link("shades").click()
    console.open_tab("SQL")
    expect(console.page.get_by_role("group", name="SQL")).to_have_text(COUNT_BY_SHADE)
    expect(console.page.get_by_role("main").locator(".button:visible")).to_have_count(0)
    console.go("editor")
    expect(console.page.get_by_text("There is no such page")).to_be_visible()


def test_the_theme_follows_the_system_until_it_is_switched(console):
    body = console.page.locator("body")
    light, dark = "rgb(245, 247, 249)", "rgb(14, 19, 24)"
    expect(body).to_have_css("background-color", light)
    console.page.emulate_media(color_scheme="dark")
    expect(body).to_have_css("background-color", dark)
    console.click("Switch to the light theme")
    console.page.reload()
    expect(body).to_have_css("background-color", light)


def test_polls_rest_while_the_tab_is_hidden(console):
    script = """async () => {
        const { poll, sleep } = await import("./console/common/timing.js");
        const hide = (value) => {
            Object.defineProperty(document, "hidden", { value, configurable: true });
            document.dispatchEvent(new Event("visibilitychange"));
        };
        let runs = 0;
        hide(true);
        poll(new AbortController().signal, async () => (runs += 1), () => {}, 60000);
        await sleep(50);
        const whileHidden = runs;
        hide(false);
        await sleep(0);
        return [whileHidden, runs];
    }"""
    assert console.page.evaluate(script) == [0, 1]


def test_it_works_under_the_prefix_of_a_proxy(console, server):
    server.submit("shades", COUNT_BY_SHADE)
    prefix = f"{server.url}/tools/weir/"

    def forward(route):
        assert route.request.url.startswith(prefix)
        route.continue_(url=route.request.url.replace("/tools/weir/", "/"))

    console.go("editor")  # The page of jobs would go on polling without the prefix.
    expect(console.button("Use an example")).to_be_visible()
    console.page.route("**/*", forward)
    console.page.goto(prefix)
    console.link("shades").click()
    expect(console.page.locator(".node").first).to_contain_text("Read ticks")
    assert console.page.url.startswith(f"{prefix}#/jobs/")
    console.page.unroute_all(behavior="ignoreErrors")


def test_the_example_runs_and_a_replaced_draft_can_be_had_back(console, kafka):
    topic = kafka.topic()
    kafka.produce(topic, [{"n": 1}])
    console.go("editor")
    console.click("Use an example")
    console.page.locator(".CodeMirror").click()
    console.page.keyboard.press("Control+Enter")
    expect(console.rows("Preview")).to_have_count(5)
    example = console.sql()
    console.go(f"topics/{topic}")
    console.click("Make DDL")
    expect(console.page.locator(".outline dt")).to_have_text(["n"])
    console.click("Bring it back")
    assert console.sql() == example
