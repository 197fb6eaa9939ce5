import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from uneven.planning.spending import Prices

markets = st.builds(
    Prices,
    st.lists(st.sampled_from([0, 0, 0, 1, 2, 7]), min_size=1, max_size=80).map(np.array),
    st.sampled_from([0, 0.5, 5]),
    st.integers(2, 8),
)


@given(markets, st.integers(0, 700))
def test_every_rule_spends_the_budget_exactly_unless_nothing_more_can_be_bought(prices, budget):
    order = np.arange(len(prices.have))
    gains = np.outer(1 + order % 3, np.sqrt(np.arange(prices.max_votes + 1)))
    rules = [prices.each(1, budget, order), prices.each(3, budget, order), prices.by_gain(gains, budget)]
    for added in [*rules, *prices.candidates(budget, order, keeps_multi=True)]:
        totals, left = prices.have + added, budget - prices.cost(added)
        cheapest = np.where(totals >= prices.max_votes, np.inf, 1 + prices.item_cost * (totals == 0)).min()
        assert 0 <= left < cheapest
        assert ((added >= 0) & (added <= prices.room)).all()


@given(markets, st.integers(0, 700))
def test_a_pilot_stays_within_the_budget(prices, budget):
    assert prices.cost(prices.pilot(budget, np.arange(len(prices.have)))) <= budget


def test_spare_votes_go_where_there_are_fewest():
    prices = Prices(np.array([4, 1, 2, 0]), 5, 10)
    assert prices.levelled(np.zeros(4, int), 5, np.arange(4)).tolist() == [0, 3, 2, 0]


def test_every_candidate_keeps_fifty_multi_items_if_three_tenths_of_the_budget_buy_them():
    prices = Prices(np.r_[np.full(20, 5), np.zeros(2000, int)], 0, 10)
    for added in prices.candidates(500, np.arange(2020), keeps_multi=True):
        assert (prices.have + added >= 5).sum() >= 50
