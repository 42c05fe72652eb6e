import numpy as np
import pytest

from questledger.domain.outcomes.answers import Bin, Query
from questledger.domain.outcomes.catalogs import OutcomeTemplate, Simulation
from questledger.domain.outcomes.publication import WorldSet
from questledger.domain.refusals import Refused
from questledger.domain.services.forecasts import repository

pytestmark = pytest.mark.anyio

SEASON = {"wins_KC": [12, 14, 9, 13], "wins_HOU": [4, 3, 10, 13]}
GAME = {"home_win": [1, 1, 0, 0], "margin": [3, 7, -1, -4]}
RNG = np.random.default_rng(3)


def spy(chunk_store, method):
    calls, original = [], getattr(chunk_store, method)
    setattr(chunk_store, method, lambda *arguments: calls.append(arguments) or original(*arguments))
    return calls


@pytest.mark.parametrize("values", [RNG.normal(5, 3, 999), RNG.poisson(40, 999), RNG.random(999) < 0.2505])
async def test_the_statistics_agree_with_numpy(worlds, values):
    await worlds.publish({"x": values})
    levels = tuple(np.linspace(0, 1, 101).tolist())

    answer = await worlds.ask("x", quantiles=levels)

    assert answer.mean == pytest.approx(values.mean(), rel=1e-13)
    assert answer.standard_error == pytest.approx(values.std(ddof=1) / 999**0.5)
    assert list(answer.quantiles.values()) == pytest.approx(np.quantile(values.astype(float), levels))
    assert answer.probability == (answer.mean if values.dtype == bool else None)
    assert [each.count for each in answer.histogram] == [
        np.count_nonzero((each.low <= values) & (values <= each.high)) for each in answer.histogram
    ]
    assert sum(each.count for each in answer.histogram) == 999


async def test_one_world_has_no_standard_error(worlds):
    await worlds.publish({"x": [2.5]})

    answer = await worlds.ask("x")

    assert (answer.mean, answer.standard_error, answer.histogram) == (2.5, None, [Bin(2.5, 2.5, 1)])


async def test_a_question_across_scopes_looks_up_latest_once_and_reads_only_its_leaves(worlds):
    await worlds.publish(SEASON, g1=GAME)
    lookups, reads = spy(worlds.chunk_store, "read"), spy(worlds.chunk_store, "chunks")

    answer = await worlds.ask("wins_KC >= 13", 'outcome("home_win", scope="g1")')

    assert (answer.probability, answer.worlds, answer.total_worlds) == (0.5, 2, 4)
    assert answer.versions == {"s": 1, "g1": 1}
    assert [each[:4] for each in lookups] == [(["s", "g1"], 0, [], [])]
    assert [[outcome_id for _, outcome_id in columns] for (columns,) in reads] == [["wins_KC", "home_win"]]


async def test_an_import_in_the_middle_of_a_query_does_not_change_its_answer(worlds):
    await worlds.publish({"a": [1]}, g1={"a": [1]})
    chunks = worlds.chunk_store.chunks

    async def import_then_read(columns):
        await worlds.publish({"a": [5]}, g1={"a": [5]})
        return await chunks(columns)

    worlds.chunk_store.chunks = import_then_read

    assert (await worlds.ask("a + outcome('a', scope='g1')")).mean == 2


async def test_mixed_world_sets_are_refused_and_a_pinned_version_still_answers(worlds):
    await worlds.publish(SEASON, g1=GAME)
    await worlds.publish(SEASON)
    question = "wins_KC + outcome('margin', scope='g1')"

    with pytest.raises(Refused, match="Version 2 of 's' and version 1 of 'g1' are from different world sets"):
        await worlds.ask(question)
    assert (await worlds.ask(question, context_version=1)).mean == 13.25
    with pytest.raises(Refused, match="'g1' has no version 2"):
        await worlds.ask(question, context_version=2)


async def test_an_unknown_outcome_gets_its_place_and_near_ids(worlds):
    await worlds.publish(SEASON)

    with pytest.raises(Refused, match="Did you mean wins_KC") as raised:
        await worlds.ask("1 + wins_kc")

    assert raised.value.refusal.facts["position"] == 4


async def test_answers_are_cached_by_meaning_world_set_and_catalog_version(worlds):
    worlds.repository = worlds.new_repository(cached_answers=2)
    await worlds.publish(SEASON)
    await worlds.define({"good": "wins_KC > 12"})
    first = await worlds.ask("good")

    assert await worlds.ask("(outcome('wins_KC')>12)") is first
    await worlds.define({"good": "wins_KC > 13"})
    assert (await worlds.ask("good")).probability == 0.25
    await worlds.publish({"wins_KC": [16]})
    kept = await worlds.ask("good")
    assert kept.probability == 1
    await worlds.ask("1")
    await worlds.ask("2")
    assert await worlds.ask("good") is not kept


async def test_only_long_work_is_offloaded(worlds):
    offloaded = []

    async def offload(work):
        offloaded.append(work)
        return work()

    await worlds.publish({"x": np.arange(100_000)})
    asker = worlds.new_repository(offload=offload)

    await asker.query(Query("s", "x > 5"))
    assert not offloaded
    assert (await asker.query(Query("s", "x"))).maximum == 99_999
    assert offloaded


async def test_a_query_past_the_limits_is_refused_before_it_reads(worlds, monkeypatch):
    monkeypatch.setattr(repository, "MAX_VALUES_READ", 7)
    await worlds.publish(SEASON)
    reads = spy(worlds.chunk_store, "chunks")

    with pytest.raises(Refused, match="reads 2 outcomes"):
        await worlds.ask("wins_KC - wins_HOU")
    assert not reads


async def test_derived_outcomes_fill_slots_nest_and_reach_other_scopes(worlds):
    await worlds.publish(SEASON, g1=GAME)
    await worlds.define(
        {
            "lead_{a}_over_{b}": "wins_{a} - outcome('wins_{b}')",
            "top_{team}": "lead_{team}_over_HOU > 0",
            "won_{game}": "outcome('home_win', scope='{game}')",
            "wins_HOU": "0",
        }
    )

    answer = await worlds.ask("top_KC and won_g1")

    assert (answer.probability, answer.versions, answer.catalog_version) == (0.5, {"s": 1, "g1": 1}, 1)
    assert (await worlds.ask("wins_HOU")).mean == 7.5
    with pytest.raises(Refused, match=r"no outcome 'wins_LV'.*definition of lead_"):
        await worlds.ask("top_LV")


async def test_definitions_that_double_at_each_level_stay_small(worlds):
    await worlds.publish({"d0": [1]})
    await worlds.define({f"d{n}": f"d{n - 1} + d{n - 1}" for n in range(1, 33)})

    assert (await worlds.ask("d32")).mean == 2**32


async def test_the_simulation_catalog_settles_where_slots_end(worlds):
    columns = {"wins_new_york": [3], "wins_boston": [1]}
    await worlds.define({"gap_{a}_{b}": "wins_{a} - wins_{b}"})
    await worlds.publish(columns)
    with pytest.raises(Refused, match="exactly one way"):
        await worlds.ask("gap_new_york_boston")

    await worlds.publish(columns, Simulation(slots={"a": ["new_york", "boston"]}))

    assert (await worlds.ask("gap_new_york_boston")).mean == 2


@pytest.mark.parametrize(
    ("definitions", "cause"),
    [
        ({"a": "a + 1"}, "a -> a"),
        ({"a_{x}": "b_{x}", "b_{y}": "c", "c": "a_KC"}, "a_{x} -> b_{y} -> c -> a_{x}"),
        ({"a_{x}": "a_{x}_more"}, "depends on itself"),
        ({"a_{x}": "b_{y}"}, "uses the slot {y}"),
        ({"a_{x}": None, "a_{y}": None}, "spell the same ids"),
        ({"{x}{y}_a": None}, "between its slots"),
        ({"a_{x": None}, "stray"),
        ({"a": "1 +"}, "definition of a"),
        ({f"d{n}": f"d{n - 1}" for n in range(1, 34)}, "more than 32 deep"),
    ],
)
async def test_a_bad_catalog_is_refused(worlds, definitions, cause):
    with pytest.raises(Refused, match=cause):
        await worlds.define(definitions)


async def test_a_cycle_that_needs_one_slot_value_is_refused_when_asked(worlds):
    await worlds.publish(SEASON)
    await worlds.define({"a_{x}": "b_{x}", "b_KC": "a_KC"})

    with pytest.raises(Refused, match="depends on itself"):
        await worlds.ask("a_KC")


async def test_discovery_lists_exactly_what_can_be_asked(worlds):
    templates = [
        OutcomeTemplate("wins_{team}", "Games that {team} won", "games"),
        OutcomeTemplate("good_{team}", expression="wins_{team} > 11"),
        OutcomeTemplate("won_{game}", expression="outcome('home_win', scope='{game}')"),
        OutcomeTemplate("blowout", expression="margin > 20"),
    ]
    await worlds.writer.publish(WorldSet("s", {"s": {**SEASON, "a b": [0] * 4}, "g1": GAME}, templates=templates))

    found = await worlds.repository.discover("s")

    references = [outcome.reference for outcome in found.outcomes]
    assert references == ["wins_KC", "wins_HOU", 'outcome("a b")', "good_KC", "good_HOU", "won_g1"]
    assert (found.outcomes[0].description, found.outcomes[3].expression) == ("Games that KC won", "wins_KC > 11")
    assert (found.simulation.game_ids, found.complete) == (["g1"], True)
    assert [(await worlds.ask(each)).worlds for each in references] == [4] * 6


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        ({}, "is empty"),
        ({"a": []}, "is empty"),
        ({"a": ["x"]}, "one number"),
        ({"a": [[1]]}, "one number"),
        ({"a": [1], " a": [1]}, "named twice"),
        ({"a\x00": [1]}, "printable"),
        ({"a": np.array([2**63], np.uint64)}, "past 2"),
        ([("a", [2**60 + 1]), ("a", [0.5])], "loses digits"),
    ],
)
async def test_a_table_that_is_not_numbers_by_world_is_refused(worlds, table, cause):
    with pytest.raises(Refused, match=cause):
        await worlds.publish(table)


async def test_outcomes_read_a_few_at_a_time_give_the_same_answers_and_windows(worlds, monkeypatch):
    await worlds.publish({"a": [1, 2, 3], "b": [4, 5, 6], "c": [7, 8, 9]}, g={"a": [10, 20, 30]})
    monkeypatch.setattr("questledger.domain.services.forecasts.repository._GROUP_VALUES", 6)
    contexts = await worlds.repository.contexts(["s", "g"], ())

    answer = await worlds.ask('a + b + c + outcome("a", scope="g")')
    season, game = await worlds.repository.window(contexts, ["c", "a", "b"], slice(1, 2))

    assert (answer.minimum, answer.maximum) == (22, 48)
    assert [(name, *column) for name, column in season.items()] == [("c", 8), ("a", 2), ("b", 5)]
    assert game["a"].tolist() == [20]
