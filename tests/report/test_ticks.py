import random

import pytest
from matplotlib.figure import Figure

from prunery.report import ticks


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ([0, 5e5, 1e6], ["0", "0.5M", "1.0M"]),
        ([1e6, 1e6 + 0.5], ["1,000,000.0", "1,000,000.5"]),
        ([-2e5, 2e-11, 2e5], ["-200,000", "0", "200,000"]),
        ([0.1, 0.2, 0.1 + 0.2], ["0.1", "0.2", "0.3"]),
        ([1e20, 1.002e20], ["1e20", "1.002e20"]),
        ([2e-7], ["2e-7"]),
    ],
)
def test_labels_are_short(values, expected):
    assert ticks.labels(values) == expected


def test_each_tick_reads_as_its_own_place():
    rng, axes = random.Random(0), Figure().add_subplot()
    for _ in range(150):
        span = rng.uniform(1, 10) * 10.0 ** rng.randint(-20, 20)
        low = span * rng.uniform(-1, 1) * 10.0 ** rng.randint(0, 11)
        axes.set_xlim(low, low + span)
        ticks.number_across(axes)
        for place, label in zip(axes.get_xticks(), axes.get_xticklabels(), strict=True):
            number = label.get_text().translate(
                str.maketrans({",": "", "M": "e6", "B": "e9", "T": "e12"})
            )
            assert abs(float(number) - place) < span / 100
