"""The checker against 1,000 derivations with one slip each. docs/checking.md has the figures."""

from collections import Counter

from tests.testing.mutants import study


def test_every_slip_is_caught_most_are_named_and_no_right_derivation_is_rejected():
    tally, _ = study(1000)
    total = sum(tally.values(), Counter())
    assert total["made"] == total["caught"] == total["accepted"] == 1000
    assert total["named"] >= 950
    assert all(counts["named"] >= 0.9 * counts["made"] for counts in tally.values())
