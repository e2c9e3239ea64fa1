"""The console's algorithms, run in the browser on seeded random inputs."""

import itertools
import random
import re
from collections import Counter

NODE_WIDTH, NODE_HEIGHT = 284, 54


def run(console, module, function, argument):
    """Calls `function(module, argument)`, which is JavaScript, on a module of the console."""
    script = f"async (argument) => ({function})(await import('./console/{module}'), argument)"
    return console.page.evaluate(script, argument)


def random_graph(rng):
    nodes = [{"id": 0, "inputs": []}]
    for node in range(1, rng.randint(1, 40)):
        input_count = min(node, rng.choices([0, 1, 2, 3], [2, 10, 3, 1])[0])
        nodes.append({"id": node, "inputs": rng.sample(range(node), input_count)})
    return nodes


def points_of(path):
    numbers = [float(number) for number in re.findall(r"-?[\d.]+", path)]
    return list(zip(numbers[::2], numbers[1::2], strict=True))


def test_a_layout_has_no_overlap_and_its_edges_pass_between_the_nodes(console):
    rng = random.Random(1)
    graphs = [random_graph(rng) for _ in range(60)]
    layouts = run(console, "jobs/layout.js", "(module, all) => all.map(module.layOut)", graphs)
    for nodes, layout in zip(graphs, layouts, strict=True):
        corners = [(corner["x"], corner["y"]) for corner in layout["corners"]]
        for x, y in corners:
            assert 0 <= x <= layout["width"] - NODE_WIDTH
            assert 0 <= y <= layout["height"] - NODE_HEIGHT
        for (x1, y1), (x2, y2) in itertools.combinations(corners, 2):
            assert abs(x1 - x2) > NODE_WIDTH or abs(y1 - y2) > NODE_HEIGHT
        links = [(corners[each], corners[node["id"]]) for node in nodes for each in node["inputs"]]
        for ((x1, y1), (x2, y2)), path in zip(links, layout["edges"], strict=True):
            first, *between, last = points_of(path)
            assert y1 < y2
            assert (first, last) == (
                (x1 + NODE_WIDTH / 2, y1 + NODE_HEIGHT),
                (x2 + NODE_WIDTH / 2, y2),
            )
            for (x, y), (left, top) in itertools.product(between, corners):
                assert not (left <= x <= left + NODE_WIDTH and top <= y <= top + NODE_HEIGHT)


def test_folding_internal_steps_counts_each_operator_once(console):
    names = ["source", "group keys", "exchange", "distinct values", "distinct", "aggregate"]
    inputs = [[], [0], [1], [1], [3], [2, 4]]
    operators = [{"id": at, "name": name, "inputs": inputs[at]} for at, name in enumerate(names)]
    fold = "(module, all) => module.foldInternalSteps(all, () => false)"
    steps = run(console, "jobs/operators.js", fold, operators)
    assert [(step["id"], step["inputs"], step["members"]) for step in steps] == [
        (0, [], [0]),
        (4, [0], [4, 3]),
        (5, [0, 4], [5, 2, 1]),
    ]


def test_a_changelog_gives_the_rows_that_are_left(console):
    rng = random.Random(2)
    rows, changes = [], []
    for _ in range(3000):
        op = rng.choice(["+I", "+I", "-D", "-U"]) if rows else "+I"
        if op != "+I":
            changes.append([op, {"n": rows.pop(rng.randrange(len(rows)))}])
        if op != "-D":
            rows.append(rng.randrange(20))
            changes.append([op.replace("-", "+"), {"n": rows[-1]}])
    fold = """(module, changes) => {
        const changelog = new module.Changelog();
        changes.forEach(([op, row]) => changelog.apply(op, row));
        return changelog.rows().map(([, row]) => row.n);
    }"""
    assert Counter(run(console, "editor/changelog.js", fold, changes)) == Counter(rows)
    update = [["+I", {"n": 1}], ["+I", {"n": 2}], ["-U", {"n": 1}], ["+U", {"n": 3}]]
    assert run(console, "editor/changelog.js", fold, update) == [3, 2]


def test_an_update_keeps_the_focus_and_the_selection_in_any_order(console):
    rng = random.Random(3)
    orders = [rng.sample(range(1, 12), rng.randrange(11)) for _ in range(100)]
    for order in orders:
        order.insert(rng.randint(0, len(order)), 0)
    script = """({ html, patch }, orders) => {
        const list = document.body.appendChild(html("div"));
        const show = (order) =>
            patch(list, ...order.map((n) => html("a", { href: "#", "data-key": n }, `<${n}>`)));
        show([0]);
        list.firstChild.focus();
        getSelection().selectAllChildren(list.firstChild);
        return orders.map((order) => {
            show(order);
            return [list.textContent, document.activeElement.textContent, `${getSelection()}`];
        });
    }"""
    expected = [["".join(f"<{n}>" for n in order), "<0>", "<0>"] for order in orders]
    assert run(console, "common/dom.js", script, orders) == expected


TABLES = [
    {"name": "orders", "kind": "table", "columns": [{"name": "order id", "type": "INT"}]},
    {"name": "users", "kind": "table", "columns": [{"name": "user_name", "type": "STRING"}]},
]
SUGGESTIONS = {
    "SELECT u.| FROM orders o JOIN users AS u": "SELECT u.user_name FROM orders o JOIN users AS u",
    "SELECT ord| FROM orders": "SELECT `order id` FROM orders",
    "SELECT `ord|` FROM orders": "SELECT `order id` FROM orders",
    "SELECT 'it''s;' FROM us|": "SELECT 'it''s;' FROM users",
    "SELECT regexp_rep|": "SELECT REGEXP_REPLACE",
    "SET 'table.exec.state.t|\nSELECT 'a'": "SET 'table.exec.state.ttl'\nSELECT 'a'",
    "SET 'execution.runtime-mode' = 'b|'": "SET 'execution.runtime-mode' = 'batch'",
    "WITH ('connector' = 'ups|')": "WITH ('connector' = 'upsert-kafka')",
    "WITH ('startup.m|', 'connector'='kafka')": "WITH ('scan.startup.mode', 'connector'='kafka')",
    "WITH ('format' = 'csv', 'field-d|')": "WITH ('format' = 'csv', 'csv.field-delimiter')",
    "SELECT 1 -- sel|": None,
    "SELECT * FROM users WHERE user_name = 'conn|'": None,
}


def test_the_first_suggestion_fits_its_place(console):
    script = """async ({ suggest }, [tables, texts]) => {
        const reference = await (await import("./console/common/api.js")).get("sql/reference");
        return texts.map((text) => {
            const sql = text.replace("|", "");
            const cursor = text.indexOf("|");
            const { start, end, suggestions } = suggest(sql, cursor, { reference, tables });
            return suggestions[0] && sql.slice(0, start) + suggestions[0].text + sql.slice(end);
        });
    }"""
    completed = run(console, "editor/suggestions.js", script, [TABLES, list(SUGGESTIONS)])
    assert dict(zip(SUGGESTIONS, completed, strict=True)) == SUGGESTIONS


def test_figures_are_rounded_to_a_fitting_unit(console):
    cases = [
        ("bytes", 0, "0 B"),
        ("bytes", 1536, "1.5 kB"),
        ("bytes", 300 * 2**20, "300 MB"),
        ("duration", 999, "999 ms"),
        ("duration", -90_000, "-1.5 min"),
        ("duration", None, "–"),
        ("rate", 12_345.6, "12.3K/s"),
        ("percent", 0.042, "4.2%"),
        ("dateTime", 2**63, "–"),
    ]
    script = "(format, cases) => cases.map(([name, value]) => format[name](value))"
    assert run(console, "common/format.js", script, cases) == [text for _, _, text in cases]
