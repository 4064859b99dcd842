"""The reports on 1,000 simulated nodes. With -s, it prints the CPU time of each."""

import os

import pytest

from harness.simulated_fleet import PROGRAM, assert_truth_is_found, fleet, simulate

pytestmark = pytest.mark.skipif(not PROGRAM.exists(), reason="warpline-fleet is not built")


def children_seconds():
    return os.times().children_user + os.times().children_system


def test_a_thousand_nodes_give_what_was_planted_and_nothing_else(tmp_path):
    folder = simulate(tmp_path / "fleet", nodes=1000)
    assert_truth_is_found(folder)
    for report in ("usage", "stragglers --by gpu", "stragglers --by rank", "stalls"):
        before = children_seconds()
        fleet(folder, "report", *report.split())
        print(f"{report}: {children_seconds() - before:.1f} s")
    users, _ = fleet(folder, "report", "usage", "--by", "user")
    assert sum(user["gpus"] for user in users) == 8000
