"""Made-up tables to pass to `long_trips`."""

import pandas as pd

STATIONS = ["Harbour", "Library", "Market", "Park"]


def three_trips():
    return pd.DataFrame(
        {
            "station": ["Market", "Park", "Harbour"],
            "minutes": [10, 25, None],
            "rider": ["member", "casual", "member"],
        }
    )


def trip_tables(rng):
    while True:
        size = rng.randint(1, 12)
        table = pd.DataFrame(
            {
                "station": rng.choices(STATIONS, k=size),
                "minutes": rng.choices([5, 10, 15, 20, 40], k=size),
                "rider": rng.choices(["member", "casual"], k=size),
            }
        )
        yield table, rng.choice([5, 10, 15])
