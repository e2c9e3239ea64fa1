"""Seeded events of an online auction, as JSON lines in order of time.

Of every 50 events, one is a new person, three are new auctions and 46 are bids.
"""

import random
from collections.abc import Iterator

import numpy as np

from bench.generating import Numbers, Texts, chunks, lines, pool, timestamps, word

EVENTS_PER_SECOND = 10_000

ROUND_EVENTS = 50
ROUND_AUCTIONS = 3
FIRST_ID = 1000
FIRST_CATEGORY = 10
CATEGORIES = 5

ACTIVE_PEOPLE = 1000
OPEN_AUCTIONS = 100
ID_LEAD = 10  # An event may name a person or an auction that is yet to come.
HOT_RUN = 100  # One id in each run of so many is the hot one, until the next run begins.
HOT_AUCTION_SHARE = 0.5
HOT_PERSON_SHARE = 0.75
ESCAPED_SHARE = 0.8  # Of the bids' padding.

HOT_CHANNELS = ["Google", "Facebook", "Baidu", "Apple"]
STATES = ["AZ", "CA", "ID", "OR", "WA", "WY"]
CITIES = ["Tucson", "Fresno", "Boise", "Salem", "Eugene", "Tacoma", "Spokane", "Laramie"]
GIVEN_NAMES = ["Ada", "Bruno", "Chen", "Dara", "Emil", "Farah", "Gus", "Hana", "Ivo", "Zoë"]
FAMILY_NAMES = ["Abara", "Berg", "Costa", "Dunn", "Eze", "Fujii", "Gray", "Haddad", "Ito"]
ESCAPED_CHARACTERS = '\\\\\\"\té'

PERSON = b'{"event_type":0,"person":{"id":%d,%b,"date_time":"%b"},"auction":null,"bid":null}\n'
AUCTION = (
    b'{"event_type":1,"person":null,"auction":{"id":%d,%b,"initial_bid":%d,"reserve":%d,'
    b'"date_time":"%b","expires":"%b","seller":%d,"category":%d},"bid":null}\n'
)
BID = (
    b'{"event_type":2,"person":null,"auction":null,'
    b'"bid":{"auction":%d,"bidder":%d,"price":%d,%b,"date_time":"%b",%b}}\n'
)


def person_texts(rng: random.Random) -> dict[str, str]:
    return {
        "name": f"{rng.choice(GIVEN_NAMES)} {rng.choice(FAMILY_NAMES)}",
        "email_address": f"{word(rng, 3, 7)}@{word(rng, 3, 5)}.example",
        "credit_card": " ".join(f"{rng.randrange(10_000):04}" for _ in range(4)),
        "city": rng.choice(CITIES),
        "state": rng.choice(STATES),
        "extra": word(rng, 105, 155),
    }


def auction_texts(rng: random.Random) -> dict[str, str]:
    return {
        "item_name": word(rng, 3, 20),
        "description": " ".join(word(rng, 2, 9) for _ in range(rng.randint(1, 15))),
        "extra": word(rng, 310, 460),
    }


def channel_texts(rng: random.Random) -> dict[str, str]:
    folders = "/".join(word(rng, 3, 5) for _ in range(3))
    url = f"https://www.auction.example/{folders}/item.htm?query=1"
    if rng.random() < 0.5:
        return {"channel": rng.choice(HOT_CHANNELS), "url": url}
    number = rng.randrange(10_000)
    suffix = f"&channel_id={number}" if rng.random() < 0.9 else ""
    return {"channel": f"channel-{number}", "url": url + suffix}


def bid_padding(rng: random.Random) -> dict[str, str]:
    characters = list(word(rng, 55, 80))
    for _ in range(rng.randint(1, 3) if rng.random() < ESCAPED_SHARE else 0):
        characters[rng.randrange(len(characters))] = rng.choice(ESCAPED_CHARACTERS)
    return {"extra": "".join(characters)}


def time_ms(events: Numbers) -> Numbers:
    return events * 1000 // EVENTS_PER_SECOND


class Auctions:
    """The methods take the numbers of events, which count from 0."""

    def __init__(self, seed: int) -> None:
        rng = random.Random(seed)
        self._rng = np.random.default_rng(seed)
        self._people = pool(rng, person_texts)
        self._items = pool(rng, auction_texts)
        self._channels = pool(rng, channel_texts)
        self._paddings = pool(rng, bid_padding)

    def lines(self, events: Numbers) -> Texts:
        places = events % ROUND_EVENTS
        is_person, is_bid = places == 0, places > ROUND_AUCTIONS
        is_auction = ~is_person & ~is_bid
        result = np.empty(len(events), dtype=object)
        result[is_person] = self._person_lines(events[is_person])
        result[is_auction] = self._auction_lines(events[is_auction])
        result[is_bid] = self._bid_lines(events[is_bid])
        return result

    def _person_lines(self, events: Numbers) -> Texts:
        ids = FIRST_ID + events // ROUND_EVENTS
        texts = self._rng.choice(self._people, len(events))
        return lines(PERSON, [ids, texts, timestamps(time_ms(events))])

    def _auction_lines(self, events: Numbers) -> Texts:
        count = len(events)
        rounds, places = np.divmod(events, ROUND_EVENTS)
        initial_bids = self._prices(count)
        # On average an auction lasts as long as it takes for OPEN_AUCTIONS more to begin.
        mean_events = OPEN_AUCTIONS * ROUND_EVENTS // ROUND_AUCTIONS
        expiry_ms = time_ms(events + self._rng.integers(0, 2 * mean_events, count)) + 1
        columns = [
            FIRST_ID + rounds * ROUND_AUCTIONS + places - 1,
            self._rng.choice(self._items, count),
            initial_bids,
            initial_bids + self._prices(count),
            timestamps(time_ms(events)),
            timestamps(expiry_ms),
            self._recent_ids(rounds, ACTIVE_PEOPLE, HOT_PERSON_SHARE, hot_offset=0),
            FIRST_CATEGORY + self._rng.integers(0, CATEGORIES, count),
        ]
        return lines(AUCTION, columns)

    def _bid_lines(self, events: Numbers) -> Texts:
        count = len(events)
        rounds = events // ROUND_EVENTS
        newest_auctions = (rounds + 1) * ROUND_AUCTIONS - 1
        columns = [
            self._recent_ids(newest_auctions, OPEN_AUCTIONS, HOT_AUCTION_SHARE, hot_offset=0),
            # The offset keeps the hot bidder and the hot seller apart.
            self._recent_ids(rounds, ACTIVE_PEOPLE, HOT_PERSON_SHARE, hot_offset=1),
            self._prices(count),
            self._rng.choice(self._channels, count),
            timestamps(time_ms(events)),
            self._rng.choice(self._paddings, count),
        ]
        return lines(BID, columns)

    def _recent_ids(
        self, newest: Numbers, active: int, hot_share: float, hot_offset: int
    ) -> Numbers:
        """The hot id, or else any of the `active` latest."""
        ordinary = self._rng.integers(np.maximum(newest - active, 0), newest + ID_LEAD + 1)
        hot = newest // HOT_RUN * HOT_RUN + hot_offset
        return FIRST_ID + np.where(self._rng.random(len(newest)) < hot_share, hot, ordinary)

    def _prices(self, count: int) -> Numbers:
        """In cents, from a dollar to a million, with each order of magnitude as likely."""
        return np.rint(100 * 10 ** (6 * self._rng.random(count))).astype(np.int64)


def generate(seed: int, count: int, splits: int) -> Iterator[list[bytes]]:
    return chunks(Auctions(seed).lines, count, splits)
