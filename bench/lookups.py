"""Measures lookups that all miss the cache, in wall time, with the server on the same machine."""

import json
import random
import time
from collections.abc import Mapping
from itertools import islice
from pathlib import Path

from tools.endpoints import Folder, with_options
from tools.sandbox import MysqlSandbox, RedisSandbox
from tools.weir import Weir, WeirError

REDIS_KEYS = 1_000_000
MYSQL_KEYS = 500_000
KEYS_PER_FILL = 10_000
SPLITS = 4
SEED = 1

JOB = """
CREATE TABLE requests (
    account  STRING,
    expected BIGINT,
    proc_time AS PROCTIME()
) WITH (
);

CREATE TABLE accounts (
    account STRING,
    balance BIGINT,
    PRIMARY KEY (account) NOT ENFORCED
) WITH (
);

SELECT COUNT(*) AS asked, COUNT(*) FILTER (WHERE a.balance = r.expected) AS answered
FROM requests AS r
LEFT JOIN accounts FOR SYSTEM_TIME AS OF r.proc_time AS a ON r.account = a.account;
"""

# As in the main job. Every row has another key, so the cache only costs.
CACHE_OPTIONS = {
    "lookup.cache": "PARTIAL",
    "lookup.partial-cache.max-rows": "100000",
    "lookup.partial-cache.expire-after-write": "1 min",
}


def redis_lookups_per_second(scratch: Path, redis: RedisSandbox, keys: int = REDIS_KEYS) -> float:
    """Each key is a hash with one field."""
    balances = make_balances(keys)
    hashes = ((account, {"balance": balance}) for account, balance in balances.items())
    while some_hashes := dict(islice(hashes, KEYS_PER_FILL)):
        redis.put_hashes(some_hashes)
    options = {
        "connector": "redis",
        "host": redis.host,
        "port": str(redis.port),
        "key-prefix": redis.prefix,
    }
    return lookups_per_second(scratch / "redis-lookups", balances, options)


def mysql_lookups_per_second(scratch: Path, mysql: MysqlSandbox, keys: int = MYSQL_KEYS) -> float:
    """Each key is a row, found by its primary key."""
    balances = make_balances(keys)
    table = mysql.table("account VARCHAR(32) PRIMARY KEY, balance BIGINT", balances.items())
    options = {
        "connector": "jdbc",
        "url": mysql.url,
        "table-name": table,
        "username": mysql.user,
        "password": mysql.password,
    }
    return lookups_per_second(scratch / "mysql-lookups", balances, options)


def make_balances(keys: int) -> dict[str, int]:
    generator = random.Random(SEED)
    return {f"account-{number:08}": generator.randrange(10**9) for number in range(keys)}


def write_requests(path: Path, balances: Mapping[str, int]) -> Folder:
    """One request per account, in an order that has nothing to do with the store's."""
    lines = [
        json.dumps({"account": account, "expected": balance}) + "\n"
        for account, balance in balances.items()
    ]
    random.Random(SEED).shuffle(lines)
    requests = Folder(path)
    requests.write(["".join(lines[split::SPLITS]).encode() for split in range(SPLITS)])
    return requests


def lookups_per_second(folder: Path, balances: Mapping[str, int], store: dict[str, str]) -> float:
    """Times the whole process, and raises WeirError unless each lookup gave its balance."""
    requests = write_requests(folder / "requests", balances)
    tables = {"requests": requests.source_options(), "accounts": store | CACHE_OPTIONS}
    with Weir(folder) as weir:
        began = time.monotonic()
        answer = weir.query(with_options(JOB, tables))
        wall_s = time.monotonic() - began
    if answer != [{"asked": len(balances), "answered": len(balances)}]:
        raise WeirError(f"{len(balances)} lookups in {store['connector']} gave {answer}")
    return len(balances) / wall_s
