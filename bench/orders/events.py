"""Seeded orders of a marketplace, as JSON lines of about a kilobyte in 32 columns.

Each has a millisecond of its own, so no two tie, and they arrive a little out of order.
"""

import random
from collections.abc import Iterator

import numpy as np

from bench.generating import Numbers, Texts, chunks, lines, pool, timestamps, word

CUSTOMERS = 1_000_000
MERCHANTS = 20_000
SHUFFLED_RUN = 50  # Orders change places within runs of so many.
RETURNING_SHARE = 0.5  # Such an order is by the customer of one of the RECENT_ORDERS before it.
RECENT_ORDERS = 2000

STATUS_ODDS = {b"paid": 0.7, b"failed": 0.22, b"refunded": 0.08}
CURRENCY_RATES = {"USD": 1.0, "EUR": 1.0843, "GBP": 1.2671, "JPY": 0.006612, "BRL": 0.17394}
PLACES = [("US", "Denver"), ("DE", "Köln"), ("GB", "Leeds"), ("JP", "大阪"), ("BR", "São Paulo")]
CATEGORIES = ["garden", "books", "toys", "audio", "kitchen", "shoes", "tools", "games"]
PHRASES = ["free shipping", '12" model', "limited edition", "ref AB-20417", "ref XQ-7", "2 × 500 g"]
NOTES = [None, None, None, "Leave at the door.\nCall 555 0142 first.", "Gift: no invoice, please"]
SYSTEMS = ["Android 14", "iOS 17.5", "Windows 11", "macOS 14"]
TAGS = [f"{category}-{number}" for category in CATEGORIES for number in range(40)]

ORDER = (
    b'{"order_id":%d,"ts":"%b","customer_id":"cus_%016x","merchant_id":%d,"status":"%b",'
    b'"amount":%d.%02d,"fee":%d.%04d,"quantity":%d,"risk_score":%d,%b,%b,%b}\n'
)


def buyer_texts(rng: random.Random) -> dict[str, object]:
    country, city = rng.choice(PLACES)
    currency, rate = rng.choice(list(CURRENCY_RATES.items()))
    return {
        "currency": currency,
        "usd_rate": rate,
        "email": f"{word(rng, 4, 9)}.{word(rng, 4, 9).title()}@{word(rng, 4, 8)}.example",
        "phone": f"+{rng.randrange(1, 99)} {rng.randrange(10**9):09}",
        "country": country,
        "city": city,
        "postcode": f"{rng.randrange(10**5):05}",
        "street": f"{rng.randrange(1, 400)} {word(rng, 5, 12).title()} Street",
        "latitude": round(rng.uniform(-60, 70), 5),
        "longitude": round(rng.uniform(-170, 170), 5),
        "device": {"os": rng.choice(SYSTEMS), "ip": "10." + ".".join(map(str, rng.randbytes(3)))},
    }


def product_texts(rng: random.Random) -> dict[str, object]:
    words = [word(rng, 2, 10) for _ in range(rng.randint(10, 50))]
    words.insert(rng.randrange(len(words)), rng.choice(PHRASES))
    return {
        "sku": f"{word(rng, 3, 3).upper()}-{rng.randrange(10**6):06}",
        "product": " ".join(word(rng, 3, 9) for _ in range(3)),
        "category": rng.choice(CATEGORIES),
        "description": " ".join(words),
        "tags": rng.sample(TAGS, rng.randint(0, 4)),
        "attributes": {"colour": word(rng, 3, 6), "size": rng.choice("SML")},
    }


def delivery_texts(rng: random.Random) -> dict[str, object]:
    return {
        "is_gift": rng.random() < 0.1,
        "delivery_date": f"2025-01-{rng.randint(2, 20):02}",
        "coupon": word(rng, 8, 8).upper() if rng.random() < 0.2 else None,
        "note": rng.choice(NOTES),
        "referrer": f"https://{word(rng, 4, 9)}.example/{word(rng, 3, 9)}?src={word(rng, 3, 6)}",
        "warehouse": f"wh-{rng.randrange(60)}",
    }


class Orders:
    """The methods take the numbers of orders, which count from 0."""

    def __init__(self, seed: int) -> None:
        rng = random.Random(seed)
        self._rng = np.random.default_rng(seed)
        self._pools = [pool(rng, make) for make in (buyer_texts, product_texts, delivery_texts)]
        self._customer_ids = self._rng.integers(0, 2**63, CUSTOMERS)

    def lines(self, numbers: Numbers) -> Texts:
        count = len(numbers)
        arrival = np.argsort(numbers // SHUFFLED_RUN + self._rng.random(count))
        cents = np.rint(self._rng.lognormal(8.2, 1.1, count)).astype(np.int64)
        columns = [
            numbers,
            timestamps(numbers[arrival]),
            self._customers(count),
            (self._rng.random(count) ** 2 * MERCHANTS).astype(np.int64),
            self._rng.choice(np.array(list(STATUS_ODDS)), count, p=list(STATUS_ODDS.values())),
            *np.divmod(cents, 100),
            *np.divmod(cents * 3 + 2500, 10_000),
            self._rng.geometric(0.6, count),
            self._rng.integers(0, 100, count),
            *(self._rng.choice(texts, count) for texts in self._pools),
        ]
        return lines(ORDER, columns)

    def _customers(self, count: int) -> Numbers:
        drawn: Numbers = self._rng.choice(self._customer_ids, count)
        recent = np.maximum(np.arange(count) - self._rng.integers(1, RECENT_ORDERS, count), 0)
        returns = self._rng.random(count) < RETURNING_SHARE
        for _ in range(4):  # So that some come back again and again.
            drawn = np.where(returns, drawn[recent], drawn)
        return drawn


def generate(seed: int, count: int, splits: int) -> Iterator[list[bytes]]:
    return chunks(Orders(seed).lines, count, splits)
