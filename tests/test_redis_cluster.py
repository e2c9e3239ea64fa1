"""The redis connector's sink and lookups, in a cluster of the tests' own."""

import json
import random

import pytest
from redis.crc import key_slot

from tests.lookup_jobs import Lookup, table
from tests.served_jobs import files
from tests.sink_checks import AWKWARD, OFTEN, numbers
from tools.services.daemon import HOST
from tools.services.redis_nodes import PASSWORD, RedisCluster, wait_for

COLUMNS = "k STRING, v STRING, w STRING, PRIMARY KEY (k) NOT ENFORCED"


@pytest.fixture(scope="module")
def shared_cluster(tmp_path_factory):
    with RedisCluster(tmp_path_factory.mktemp("cluster")) as running:
        yield running


@pytest.fixture
def cluster(shared_cluster):
    for node in shared_cluster.nodes:
        node.client.flushall()
        node.client.config_resetstat()
    return shared_cluster


def error_count(cluster, kind):
    stats = (node.client.info("errorstats") for node in cluster.nodes)
    return sum(errors.get(f"errorstat_{kind}", {"count": 0})["count"] for errors in stats)


def write(weir, options, values):
    lines = (json.dumps({"k": key, "v": value}) + "\n" for key, value in values.items())
    (weir.folder / "in.json").write_text("".join(lines))
    source = files("s", "in.json", "k STRING, v STRING, w STRING")
    weir.run(source + table("t", COLUMNS, options) + "INSERT INTO t TABLE s;", "--fresh")


def look_up(weir, options, keys):
    return dict(Lookup(weir, COLUMNS, options).results({"k": key} for key in keys))


class Load:
    """Keeps rewriting 200 keys in four slots, in transactions, and looks up others in them."""

    def __init__(self, weir, cluster, options):
        self.cluster = cluster
        self.fixed = {f"{{{n % 4}}}fixed{n}": str(n) for n in range(100)}
        write(weir, options, self.fixed)
        self.lookup = Lookup(weir, COLUMNS, options | {"lookup.max-retries": 9})
        self.check_lookups()
        query = """SELECT CONCAT('{', CAST(n % 4 AS STRING), '}', CAST(n % 200 AS STRING)),
            CAST(n AS STRING), CAST(NULL AS STRING) FROM numbers"""
        job = numbers(10**9, 5000) + table("t", COLUMNS, options) + f"INSERT INTO t {query};"
        self.process = weir.start(job, "--fresh", settings=OFTEN)
        self.await_progress()

    def check_lookups(self):
        assert self.lookup.ask(*self.fixed, "{0}none") == [*self.fixed.values(), None]

    def value(self, number):
        key = f"{{{number % 4}}}{number}"
        return int(self.cluster.owner(key).client.hget(key, "v") or -1)

    def await_progress(self):
        before = max(map(self.value, range(4)))
        self.process.wait_until(lambda: min(map(self.value, range(4))) > before + 200)

    def finish(self):
        self.await_progress()
        self.check_lookups()
        self.process.stop()
        values = sorted(map(self.value, range(200)))
        assert values == list(range(values[0], values[0] + 200))
        assert "restart" not in self.process.stderr


@pytest.mark.parametrize("form", [{}, {"format": "json"}])
def test_each_key_goes_straight_to_its_node(weir, cluster, form):
    dice = random.Random(1)
    keys = {"".join(dice.choices("{}{}abcé\0", k=dice.randrange(9))) for _ in range(3000)}
    values = {key: f"of {key}" for key in [*keys, *AWKWARD]}
    options = cluster.nodes[0].options() | form
    write(weir, options, values)
    assert look_up(weir, options, [*values, "none"]) == values | {"none": None}
    assert error_count(cluster, "MOVED") == 0
    for node in cluster.nodes:
        assert set(node.client.keys()) == {key for key in values if cluster.owner(key) is node}


def test_a_user_who_may_not_ask_for_the_slots_is_redirected(weir, cluster):
    for node in cluster.nodes:
        node.client.execute_command("ACL SETUSER", "app", "on", ">x", "~*", "+@all", "-cluster")
    options = cluster.nodes[0].options() | {"username": "app", "password": "x"}
    values = {str(n): str(-n) for n in range(500)}
    write(weir, options, values)
    assert look_up(weir, options, values) == values
    assert error_count(cluster, "MOVED") > 0


def test_a_cluster_has_one_database(weir, cluster):
    said = Lookup(weir, COLUMNS, cluster.nodes[0].options() | {"database": 1}).failure()
    assert "SELECT is not allowed in cluster mode" in said


def test_resharding_under_load(weir, cluster):
    load = Load(weir, cluster, cluster.nodes[0].options())
    for tag in "0123":
        slot = key_slot(tag.encode())
        target = next(node for node in cluster.nodes if node is not cluster.owners[slot])
        asked = error_count(cluster, "ASK")
        cluster.begin_move(slot, target)
        cluster.move_keys(slot, target, 40)
        load.process.wait_until(lambda asked=asked: error_count(cluster, "ASK") > asked)
        load.check_lookups()
        cluster.end_move(slot, target)
        load.check_lookups()
    load.finish()
    assert error_count(cluster, "MOVED") > 0
    assert sum(node.client.dbsize() for node in cluster.nodes) == 300


def test_a_node_restarts(weir, cluster):
    """For its first two seconds it answers CLUSTERDOWN."""
    node = cluster.owner("0")
    nodes = ", ".join(f"{HOST}:{other.port}" for other in cluster.nodes)
    load = Load(weir, cluster, {"connector": "redis", "cluster-nodes": nodes, "password": PASSWORD})
    node.kill()
    load.process.wait_until(lambda: "trying again" in load.process.stderr)
    node.start()
    load.check_lookups()
    cluster.await_agreement()
    load.finish()
    assert error_count(cluster, "CLUSTERDOWN") > 0


def test_a_replica_takes_over_from_the_only_node_that_the_table_names(weir, tmp_path):
    with RedisCluster(tmp_path) as cluster:
        master = cluster.owner("0")
        replica = cluster.add_replica(master)
        load = Load(weir, cluster, master.options())
        wait_for(lambda: replica.client.dbsize() == master.client.dbsize())
        master.kill()
        replica.cluster("FAILOVER", "TAKEOVER")
        cluster.owners = [replica if node is master else node for node in cluster.owners]
        load.finish()
