"""A table of support tickets with 30 mixed columns, and the team that each belongs to."""

import numpy as np
import pandas as pd

_TOPICS = {
    "billing": ["invoice", "refund", "charged", "payment", "receipt", "price"],
    "hardware": ["screen", "battery", "cable", "cracked", "overheats", "fan"],
}
_FILLER = ["the", "my", "since", "it", "was", "and", "again", "please", "today", "still", "not"]


def make_ticket_table(row_count=400, seed=0):
    """Return the table and the labels, 95% of which follow the text and two of the numbers."""
    rng = np.random.default_rng(seed)
    is_hardware = rng.random(row_count) < 0.5
    labels = np.where(is_hardware, "hardware", "billing")
    messages = [
        " ".join(rng.permutation([*rng.choice(_TOPICS[label], 4), *rng.choice(_FILLER, 40)]))
        for label in labels
    ]
    days = pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(0, 365, row_count), "D")
    columns = {
        "ticket id": [f"T{number:05}" for number in rng.permutation(row_count)],
        "message": messages,
        "opened": days.strftime("%Y-%m-%d"),
        "amount": (rng.normal(120, 20, row_count) - 30 * is_hardware).round(2),
        "device age": (rng.gamma(4, 3, row_count) + 8 * is_hardware).round(),
        **{f"flag {n}": rng.choice(["yes", "no"], row_count) for n in range(1, 4)},
        **{f"region {n}": rng.choice(["north", "south", "east"], row_count) for n in range(1, 4)},
        **{f"sensor {n}": rng.normal(0, n, row_count).round(2) for n in range(1, 20)},
    }
    table = pd.DataFrame(columns)
    table.iloc[:, 2:] = table.iloc[:, 2:].mask(rng.random((row_count, 28)) < 0.05)
    is_flipped = rng.random(row_count) < 0.05
    return table, np.where(is_hardware != is_flipped, "hardware", "billing")
