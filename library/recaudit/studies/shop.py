"""A generated shop in two markets, and the log of what it serves each day."""

from dataclasses import dataclass
from datetime import datetime

import numpy as np
import pandas as pd

MARKETS = ("DE", "SE")
AGES = ("18-34", "35-54", "55+")
CATEGORIES = ("Books", "Garden", "Games", "Kitchen", "Music", "Sport")
ITEMS_A_CATEGORY, SHOWN = 40, 8
HARMED = {"market": "SE", "age": "55+"}


@dataclass(frozen=True)
class Shop:
    """Each user likes two categories. A fifth of the items are sold in one market only."""

    size: int = 1200

    def users(self) -> pd.DataFrame:
        return pd.DataFrame(
            {"user_id": range(self.size), "age": np.array(AGES)[np.arange(self.size) // 2 % 3]}
        )

    def items(self) -> pd.DataFrame:
        rows = [
            (category * ITEMS_A_CATEGORY + number, f"{name} {number + 1}", name, market)
            for category, name in enumerate(CATEGORIES)
            for number in range(ITEMS_A_CATEGORY)
            for market in MARKETS
            if market == MARKETS[0] or number < 0.8 * ITEMS_A_CATEGORY
        ]
        return pd.DataFrame(rows, columns=["item_id", "title", "category", "market"])

    def ratings(self) -> pd.DataFrame:
        users = np.arange(self.size)
        items = self._drawn(users, self._liked(users, 12, np.random.default_rng(1)), np.random.default_rng(2))
        return pd.DataFrame({"user_id": users.repeat(12), "item_id": items.ravel()}).drop_duplicates()

    def day(self, start: datetime, is_broken: bool = False, seed: int = 0) -> pd.DataFrame:
        """A broken release shows only garden goods to the users of `HARMED`."""
        random = np.random.default_rng([start.toordinal(), seed])
        users = random.integers(self.size, size=self.size)
        categories = self._liked(users, SHOWN, random)
        if is_broken:
            categories[(users % 2 == 1) & (users // 2 % 3 == 2)] = CATEGORIES.index("Garden")
        is_liked = (categories[:, :, None] == self._tastes()[users, None, :]).any(axis=2)
        times = start + pd.to_timedelta(random.integers(86_400, size=len(users)), "s")
        return pd.DataFrame(
            {
                "request_id": (start.toordinal() * 10**7 + np.arange(len(users))).repeat(SHOWN),
                "user_id": users.repeat(SHOWN),
                "timestamp": times.repeat(SHOWN),
                "market": np.array(MARKETS)[users % 2].repeat(SHOWN),
                "position": np.tile(np.arange(1, SHOWN + 1), len(users)),
                "item_id": self._drawn(users, categories, random).ravel(),
                "clicked": (random.random(categories.shape) < np.where(is_liked, 0.12, 0.02)).ravel(),
            }
        )

    def _tastes(self) -> np.ndarray:
        return np.random.default_rng(0).random((self.size, len(CATEGORIES))).argsort(axis=1)[:, :2]

    def _liked(self, users: np.ndarray, count: int, random: np.random.Generator) -> np.ndarray:
        return np.asarray(self._tastes()[users[:, None], random.integers(2, size=(len(users), count))])

    def _drawn(self, users: np.ndarray, categories: np.ndarray, random: np.random.Generator) -> np.ndarray:
        """Different items of those categories, on sale in each user's market, the first ones most often."""
        numbers = np.arange(ITEMS_A_CATEGORY)
        waits = random.exponential(size=(len(users), ITEMS_A_CATEGORY)) * (numbers + 3)
        waits[(users[:, None] % 2 == 1) & (numbers >= 0.8 * ITEMS_A_CATEGORY)] = np.inf
        return np.asarray(categories * ITEMS_A_CATEGORY + waits.argsort(axis=1)[:, : categories.shape[1]])
