"""The arithmetic behind the published times to a score."""

import sys
from pathlib import Path

sys.path.append(str(Path(__file__).parents[1] / "bench"))

from time_to_score import Timed, bounded_spread, cells_of  # noqa: E402


def test_a_figure_that_a_lower_bound_could_raise_says_so():
    assert bounded_spread([1, 2, 3], [True, True, True]) == "2 (1 to 3)"
    assert bounded_spread([1, 2, 3], [True, True, False]) == "2 (1 to over 3)"
    assert bounded_spread([1, 2, 3], [False, True, True]) == "over 2 (over 1 to over 3)"


def test_ratios_are_taken_seed_by_seed_and_a_failure_of_ours_counts_as_0():
    tuned = [Timed(1, 10, True), Timed(4, 10, True), Timed(2, 10, False)]
    rival = [Timed(8, 30, True), Timed(12, 50, True), Timed(20, 40, True)]
    assert cells_of(rival, tuned) == ["12 (8 to 20)", "40", "3 of 3", "3 (0 to 8)"]
    assert cells_of(rival[:1], tuned)[3] == "8 (8 to 8)"
