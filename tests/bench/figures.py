"""Medians with 95% intervals, and tables of them in Markdown."""

import random
from statistics import median
from typing import NamedTuple

RESAMPLES = 2000


class Estimate(NamedTuple):
    value: float
    low: float
    high: float

    def __format__(self, spec):
        return f"{self.value:{spec}} ({self.low:{spec}} to {self.high:{spec}})"


def estimate(statistic, *series):
    """statistic(*medians) of series measured in the same rounds, by resampling those rounds."""
    generator = random.Random(0)
    rounds = range(len(series[0]))

    def over(chosen):
        return statistic(*(median(values[i] for i in chosen) for values in series))

    draws = sorted(over(generator.choices(rounds, k=len(rounds))) for _ in range(RESAMPLES))
    return Estimate(over(rounds), draws[RESAMPLES // 40], draws[-RESAMPLES // 40])


def print_table(header, rows):
    print()
    for row in [header, ["---"] * len(header), *rows]:
        print("| " + " | ".join(map(str, row)) + " |")
    print(flush=True)
