import math
import random

import numpy as np
import pytest

from questledger.domain.content.expressions import parse, reference
from questledger.domain.outcomes import evaluation
from questledger.domain.refusals import Refused

pytestmark = [pytest.mark.anyio, pytest.mark.filterwarnings("error")]

COLUMNS = {
    "a": [127, -128, 0, 3, 100, 1],
    "b": [255, 0, 2, 200, 15, 1],
    "n": [2_000_000_000, 5, -7, 0, 1, 2],
    "t": [True, False, True, False, True, True],
    "x": [0.1, -2.5, 1 / 3, 0.0, 7.25, 1e6],
}
GAPS = {"a": [1, np.nan, 3, 5], "d": [1, 2, 0, 5]}


def random_expression(rng, depth):
    if not depth or rng.random() < 0.15:
        return rng.choice([*COLUMNS, *COLUMNS, "0", "2", "300", "0.5", "True"])
    parts = [random_expression(rng, depth - 1) for _ in range(3)]
    operator = rng.choice(["+", "-", "*", "/", "<", ">=", "==", "!=", "and", "or"])
    shapes = [f"{{}} {operator} {{}}", f"({{}} {operator} {{}})"] * 4
    shapes += ["-{}", "(not {})", "abs({})", "min({}, {})", "max({}, {}, {})", "({} if ({}) else {})"]
    return rng.choice([*shapes, "(a % b + {})", "(n // a - {})", "(-b ** 2 * {})"]).format(*parts)


async def test_expressions_mean_what_they_mean_in_python(worlds):
    await worlds.publish(COLUMNS)
    rng, compared = random.Random(1), 0
    for _ in range(1200):
        text = random_expression(rng, 3)
        try:
            expected = sorted(
                float(eval(text, dict(zip(COLUMNS, row, strict=True)))) for row in zip(*COLUMNS.values(), strict=True)
            )
        except ZeroDivisionError:
            continue
        answer = await worlds.ask(text, quantiles=(0, 0.2, 0.4, 0.6, 0.8, 1))
        scale = max(map(abs, expected))
        assert list(answer.quantiles.values()) == pytest.approx(expected, rel=1e-9, abs=scale * 1e-14), text
        compared += 1

    assert compared > 600


@pytest.mark.parametrize(
    ("text", "largest"),
    [
        ("a + a", 254),
        ("-a", 128),
        ("abs(a)", 128),
        ("b * b", 65025),
        ("t + t", 2),
        ("n * n + 1", 4 * 10**18 + 1),
        ("n * n * n", 8e27),
        ("2 ** -b", 1),
        ("max(a, b)", 255),
        ("floor(x) + ceil(x)", 2e6),
        ("log(exp(sqrt(b)))", math.log(math.exp(math.sqrt(255)))),
    ],
)
async def test_narrow_integers_never_wrap(worlds, text, largest):
    await worlds.publish(COLUMNS)

    assert (await worlds.ask(text)).maximum == largest


@pytest.mark.parametrize(
    ("text", "given", "cause"),
    [
        ("a", None, "1 of 4 worlds: 'a' has missing values"),
        ("a > 2", None, "missing"),
        ("not a != a", None, "missing"),
        ("max(a, 0)", None, "missing"),
        ("d", "a > 0", r"missing.*of `given`"),
        ("1 / d > 0", None, r"divides by zero.*character 3"),
        ("d % d", None, "divides by zero"),
        ("d // 0", None, "4 of 4 worlds: it divides by zero"),
        ("(d + 2) ** 70 % 2", None, "too large to divide"),
        ("log(d)", None, "'log' has no finite result"),
        ("1e308 * d > 1", None, "no finite result"),
        ("d", "d > 9", "holds in none of the 4 worlds"),
    ],
)
async def test_an_undefined_answer_is_refused_with_its_cause(worlds, text, given, cause):
    await worlds.publish(GAPS)

    with pytest.raises(Refused, match=cause):
        await worlds.ask(text, given)


@pytest.mark.parametrize(
    ("text", "given", "mean"),
    [
        ("a", "not missing(a)", 3),
        ("coalesce(a, 1 / 0, 11)", None, 5),
        ("missing(a / d)", None, 0.5),
        ("10 / d if d else 3", None, 5),
        ("d != 0 and 10 / d > 3", None, 0.5),
        ("10 / d > 3 and d != 0", None, 0.5),
        ("a > 0 or d == 2", None, 1),
        ("10 // d", "d", 17 / 3),
    ],
)
async def test_guarded_gaps_do_no_harm(worlds, text, given, mean):
    await worlds.publish(GAPS)

    assert (await worlds.ask(text, given)).mean == pytest.approx(mean)


async def test_slices_of_worlds_give_the_same_answer_as_the_whole(worlds, monkeypatch):
    monkeypatch.setattr(evaluation, "_SLICE_VALUES", 1)
    await worlds.publish({"i": np.arange(1000)})

    answer = await worlds.ask("1 / (i - 700)", "i % 2")

    assert answer.mean == pytest.approx(np.mean(1 / (np.arange(1, 1000, 2) - 700)))
    with pytest.raises(Refused, match="1 of 1,000 worlds"):
        await worlds.ask("1 / (i - 700)")


@pytest.mark.parametrize(
    ("text", "position", "cause"),
    [
        ("", 0, "found the end"),
        ("a >= ", 5, "found the end"),
        ("a = 1", 2, "Write '=='"),
        ("a && b", 2, "Write 'and'"),
        ("a{", 1, "'{'"),
        ("(a", 2, "Expected '\\)'"),
        ("a if b", 6, "Expected 'else'"),
        ("mx(a, b)", 0, "Try max"),
        ("max(a)", 0, "two or more"),
        ("a.__class__", 1, "outcome"),
        ("__import__('os')", 0, "no function"),
        ("outcome('a", 8, "never closed"),
        ("'a' > 1", 0, "Text is not a value"),
        ("é + 1e999", 4, "too large"),
        ("(" * 60 + "a", 51, "Nesting is limited"),
    ],
)
def test_a_syntax_error_points_at_its_place(text, position, cause):
    with pytest.raises(Refused, match=cause) as raised:
        parse(text)

    assert raised.value.refusal.facts == {"expression": text, "position": position}


def test_length_is_bounded_but_a_long_sum_is_not_deep():
    assert len(parse("+".join("a" * 5000)).nodes) == 9999
    with pytest.raises(Refused, match="limit is 10,000 characters"):
        parse("a" * 10_001)


@pytest.mark.parametrize("outcome_id", ["wins", "theta[1,2]", "two words", 'a"b\\', "not", "True", "1st", "µ"])
def test_any_id_can_be_spelled(outcome_id):
    assert parse(reference(outcome_id)).nodes[-1].value == (None, outcome_id)


async def test_random_text_is_answered_or_refused_and_never_crashes(worlds):
    await worlds.publish({**COLUMNS, "g": [np.nan, np.inf, -np.inf, 1e308, 5e-324, 0], "h": [-(2**63), 2**63 - 1] * 3})
    operands = [*"abntxgh0", "1e308", "9" * 19, "9" * 400, "-1", ".5", "True", "outcome('a', scope='s')", "(1/0)"]
    operators = ["+", "-", "*", "/", "//", "%", "**", "<", "==", " and ", " or ", " if g else "]
    wrappers = ["{}", "{}", "({})", "-{}", "abs({})", "missing({})", "coalesce(g,{})", "min({},h)", "(not {})"]
    noise = [*"()[]{},.'\"\\=_e\x00\n²٣\ud800", "outcome(", "scope=", "not ", "outcome('')", "outcome('a','')"]
    rng, answered = random.Random(2), 0

    def text():
        parts = []
        for _ in range(rng.randint(1, 4)):
            parts += [rng.choice(operators), rng.choice(wrappers).format(rng.choice(operands))]
        if rng.random() < 0.4:
            parts.insert(rng.randrange(len(parts) + 1), rng.choice(noise))
        return "".join(parts[1:])

    for _ in range(4000):
        try:
            answer = await worlds.ask(text(), text() if rng.random() < 0.3 else None)
        except Refused:
            continue
        answered += 1
        assert all(map(math.isfinite, [answer.mean, answer.standard_error or 0, *answer.quantiles.values()]))
        assert sum(each.count for each in answer.histogram) == answer.worlds

    assert 500 < answered < 3500
