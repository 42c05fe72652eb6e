import pytest

from questledger.adapters.packs import pack_from, parse_pack
from questledger.domain.content.odds import flattened, odds_of
from tests.support.live_pack import LIVE_PACK


def odds(**tables):
    pack = pack_from({"reward_tables": {id_: {"entries": entries} for id_, entries in tables.items()}})
    return odds_of(pack.reward_tables["outer"], pack)


def test_a_banner_with_soft_pity_publishes_its_mean_and_its_nested_entries():
    pack = parse_pack(LIVE_PACK)

    (_, star), (through, premium), (_, gold), (_, common) = flattened(odds_of(pack.reward_tables["banner"], pack))

    assert (star.chance, round(star.mean_rolls, 1)) == (0.006, 62.3)
    assert star.long_run_chance + common.long_run_chance == pytest.approx(1)
    assert (through, premium.chance, premium.mean_rolls) == (("rare",), 0.0015, pytest.approx(4 * star.mean_rolls))
    assert premium.long_run_chance + gold.long_run_chance == pytest.approx(star.long_run_chance)


@pytest.mark.parametrize("weight", [0, 1, 400])
@pytest.mark.parametrize(("by", "first", "step"), [(1, 1, 5), (9, 1, 5), (9, 9, 5), (50, 3, 30), (90, 74, 0.01)])
def test_the_mean_follows_the_chance_of_each_roll(weight, by, first, step):
    expected, unlucky = 0, 1
    for roll in range(1, by + 1):
        chance = 1 if roll == by else min(1, weight / (weight + 100) + step / 100 * max(0, roll - first + 1))
        expected, unlucky = expected + roll * unlucky * chance, unlucky * (1 - chance)

    pity = {"by": by, "rises_from": first, "step_percent": step}
    rare, small, large = odds(outer=[{"weight": weight, "pity": pity}, {"weight": 25}, {"weight": 75}])

    assert rare.mean_rolls == pytest.approx(expected)
    assert (small.long_run_chance, large.long_run_chance) == pytest.approx(
        [n * (1 - 1 / expected) for n in (0.25, 0.75)]
    )


def test_a_table_that_is_rolled_ten_times_hits_ten_times_as_often():
    [bundle] = odds(outer=[{"tables": ["inner"] * 10}], inner=[{"weight": 1}, {"weight": 99}, {"weight": 0}])

    [inner] = bundle.nested
    assert (inner.rolls, inner.odds[0].chance, inner.odds[0].mean_rolls) == (10, 0.01, pytest.approx(10))
    assert (inner.odds[2].long_run_chance, inner.odds[2].mean_rolls) == (0, None)


def test_no_long_run_figure_is_published_where_it_would_not_be_exact():
    keyed = {"pity": {"by": 5, "key": "star"}}

    shared = odds(outer=[{"tables": ["a"]}, {"tables": ["b"]}], a=[keyed, {}], b=[keyed, {"weight": 9}])
    several = odds(outer=[{"pity": 5, "tables": ["a"]}, {"pity": 9}], a=[{}])

    assert [each.mean_rolls for _, each in flattened(shared)] == [2, None, None, 2, None, None]
    assert [(each.chance, each.long_run_chance) for _, each in flattened(several)] == [(0.5, None)] * 3
