import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from uneven.planning.spending import Allocator

markets = st.builds(
    Allocator,
    st.lists(st.sampled_from([0, 0, 0, 1, 2, 7]), min_size=1, max_size=80).map(np.array),
    st.sampled_from([0, 0.5, 5]),
    st.integers(2, 8),
)


@given(markets, st.integers(0, 700))
def test_every_rule_spends_the_budget_exactly_unless_nothing_more_can_be_bought(allocator, budget):
    order = np.arange(len(allocator.current_votes))
    gains = np.outer(1 + order % 3, np.sqrt(np.arange(allocator.max_votes + 1)))
    rules = [
        allocator.fixed_per_item(1, budget, order),
        allocator.fixed_per_item(3, budget, order),
        allocator.by_gain(gains, budget),
    ]
    for added in [*rules, *allocator.candidates(budget, order, keeps_multi=True)]:
        totals, left = allocator.current_votes + added, budget - allocator.cost(added)
        cheapest = np.where(totals >= allocator.max_votes, np.inf, 1 + allocator.item_cost * (totals == 0)).min()
        assert 0 <= left < cheapest
        assert ((added >= 0) & (added <= allocator.room)).all()


@given(markets, st.integers(0, 700))
def test_a_pilot_stays_within_the_budget(allocator, budget):
    assert allocator.cost(allocator.pilot(budget, np.arange(len(allocator.current_votes)))) <= budget


def test_spare_votes_go_where_there_are_fewest():
    allocator = Allocator(np.array([4, 1, 2, 0]), 5, 10)
    assert allocator.spend_remainder(np.zeros(4, int), 5, np.arange(4)).tolist() == [0, 3, 2, 0]


def test_every_candidate_keeps_fifty_multi_items_if_three_tenths_of_the_budget_buy_them():
    allocator = Allocator(np.r_[np.full(20, 5), np.zeros(2000, int)], 0, 10)
    for added in allocator.candidates(500, np.arange(2020), keeps_multi=True):
        assert (allocator.current_votes + added >= 5).sum() >= 50
