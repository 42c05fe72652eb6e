"""Plans: an expression with its derived outcomes expanded, and each repeated part kept once."""

from collections.abc import Iterable, Mapping, Sequence
from hashlib import blake2b
from typing import Any

from questledger.domain.content.expressions import Expression, reference
from questledger.domain.content.suggestions import near_ids
from questledger.domain.content.values import MAX_ID_CHARS
from questledger.domain.outcomes.catalogs import Binding, OutcomeTemplate, TemplateCatalog, check_derivation, filled
from questledger.domain.outcomes.contexts import OutcomeContext
from questledger.domain.refusals import RefusalCode, RefusalKind, Refused

UNKNOWN_OUTCOME = RefusalCode("unknown_outcome", RefusalKind.INVALID)
AMBIGUOUS_OUTCOME = RefusalCode("ambiguous_outcome", RefusalKind.INVALID)
QUERY_TOO_LARGE = RefusalCode("query_too_large", RefusalKind.TOO_LARGE)

MAX_NODES = 20_000

Step = tuple[str, tuple[int, ...], Any]


class Plan:
    """Steps over stored columns, operands first.

    A definition may name a scope that `contexts` lacks. It is listed in `unresolved`, and the plan must be made again.
    """

    def __init__(
        self,
        contexts: Mapping[str, OutcomeContext],
        catalog: TemplateCatalog,
        slots: Mapping[str, list[str]],
        suggests: bool = True,
    ) -> None:
        self.steps: list[Step] = []
        self.places: list[tuple[Expression, int]] = []
        self.leaves: dict[str, list[str]] = {}
        self.unresolved: list[str] = []
        self._contexts = contexts
        self._catalog = catalog
        self._slots = slots
        self._suggests = suggests
        self._indexes: dict[tuple[Step, type], int] = {}
        self._derived: dict[tuple[str, str], int] = {}
        self._nodes = 0

    def add(self, expression: Expression, scope_id: str) -> int:
        """Add an expression over a scope, and return the index of the step that gives its result."""
        return self._expand(expression, scope_id, {}, [])

    def is_stored(self, scope_id: str, outcome_id: str) -> bool:
        """Whether a scope of the plan has this outcome as a column."""
        return scope_id in self._contexts and outcome_id in self._contexts[scope_id].stored_ids

    def digest(self, *results: int | None) -> bytes:
        """A hash that is the same however the expression was spaced, bracketed or named."""
        return blake2b(repr((self.steps, results)).encode(), digest_size=16).digest()

    def _expand(self, expression: Expression, scope_id: str, binding: Binding, path: list[str]) -> int:
        self._nodes += len(expression.nodes)
        if self._nodes > MAX_NODES:
            raise QUERY_TOO_LARGE(f"With its derived outcomes, the query has more than {MAX_NODES:,} parts.")
        indexes: list[int] = []
        for operation, operands, value, position in expression.nodes:
            place = (expression, position)
            if operation == "outcome":
                scope = scope_id if value[0] is None else filled(value[0], binding)
                indexes.append(self._outcome(scope, filled(value[1], binding), place, path))
            else:
                indexes.append(self._step((operation, tuple(map(indexes.__getitem__, operands)), value), place))
        return indexes[-1]

    def _step(self, step: Step, place: tuple[Expression, int]) -> int:
        # 1, 1.0 and True are equal keys, but not the same constant.
        index = self._indexes.setdefault((step, type(step[2])), len(self.steps))
        if index == len(self.steps):
            self.steps.append(step)
            self.places.append(place)
            if step[0] == "outcome":
                self.leaves.setdefault(step[2][0], []).append(step[2][1])
        return index

    def _outcome(self, scope_id: str, outcome_id: str, place: tuple[Expression, int], path: list[str]) -> int:
        context = self._contexts.get(scope_id)
        if context is None:
            self.unresolved.append(scope_id)
        if context is None or outcome_id in context.stored_ids:
            return self._step(("outcome", (), (scope_id, outcome_id)), place)
        if (scope_id, outcome_id) not in self._derived:
            template = self._catalog.template_of(outcome_id) if len(outcome_id) <= MAX_ID_CHARS else None
            if template is None or template.definition is None:
                raise self._unknown(context, outcome_id, place)
            check_derivation(path, template.outcome_id_template)
            binding = self._binding(template, outcome_id, place)
            below = [*path, template.outcome_id_template]
            self._derived[scope_id, outcome_id] = self._expand(template.definition, scope_id, binding, below)
        return self._derived[scope_id, outcome_id]

    def _binding(self, template: OutcomeTemplate, outcome_id: str, place: tuple[Expression, int]) -> Binding:
        bindings = template.listed_bindings(outcome_id, self._slots)
        if len(bindings) != 1:
            cause = (
                f"{outcome_id!r} does not fill the slots of {template.outcome_id_template!r} in exactly one way. "
                "List the slots' values in the simulation catalog."
            )
            raise place[0].refusal(AMBIGUOUS_OUTCOME, cause, place[1])
        return bindings[0]

    def _unknown(self, context: OutcomeContext, outcome_id: str, place: tuple[Expression, int]) -> Refused:
        derived = (each.outcome_id_template for each in self._catalog.templates if each.expression)
        known = [*context.stored_ids, *derived] if self._suggests else []
        cause, near = _unknown_cause(context, outcome_id, known)
        return place[0].refusal(UNKNOWN_OUTCOME, cause, place[1], suggestions=near)


def stored_ids(context: OutcomeContext, outcome_ids: Sequence[str] | None) -> list[str]:
    """The ids once each, or with None all that are stored. Refuses one that is not stored."""
    for outcome_id in outcome_ids or ():
        if outcome_id not in context.stored_ids:
            cause, near = _unknown_cause(context, outcome_id, context.stored_ids)
            raise UNKNOWN_OUTCOME(cause, suggestions=near)
    return list(dict.fromkeys(outcome_ids or context.stored_ids))


def _unknown_cause(context: OutcomeContext, outcome_id: str, known: Iterable[str]) -> tuple[str, list[str]]:
    shown, manifest = outcome_id[:MAX_ID_CHARS], context.manifest
    near = near_ids(shown, known)
    hint = f" Did you mean {' or '.join(map(reference, near))}?" if near else ""
    return f"Version {manifest.context_version} of {manifest.scope_id!r} has no outcome {shown!r}.{hint}", near
