"""The repository: answers queries from the three read ports, reading only the columns that a query names."""

import asyncio
from collections import OrderedDict
from collections.abc import Awaitable, Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import nullcontext
from functools import partial
from typing import Any, TypeVar

from msgspec.structs import replace

from questledger.domain.content.expressions import COMPARISONS, Expression, parse
from questledger.domain.outcomes.answers import Answer, Provenance, Query, check_query, summarize
from questledger.domain.outcomes.catalogs import SimulationCatalog, TemplateCatalog
from questledger.domain.outcomes.contexts import (
    MAX_READ_SCOPES,
    READ_TOO_LARGE,
    Column,
    Manifest,
    OutcomeContext,
    absent,
    scope_key,
)
from questledger.domain.outcomes.discovery import Discovery, discover
from questledger.domain.outcomes.evaluation import evaluate
from questledger.domain.outcomes.plans import QUERY_TOO_LARGE, Plan
from questledger.domain.ports.outcomes import OutcomeContextStore, OutcomeTemplateCatalog, SimulationCatalogStore
from questledger.domain.refusals import RefusalCode, RefusalKind

MIXED_WORLD_SETS = RefusalCode("mixed_world_sets", RefusalKind.CONFLICT)

MAX_VALUES_READ = 2**27
MAX_BYTES_HELD = 256 * 2**20
MAX_WORLDS_READ = 10_000_000
MAX_OPERATIONS = 2**31
# Columns are fetched this many values at a time, and only one query at a time may hold more.
_GROUP_VALUES = 2**22
# Below these, the work takes about a millisecond or less, and handing it to a thread would be much of its cost.
_INLINE_OPERATIONS = 2**20
_INLINE_CHARS = 400
_SORT_OPERATIONS = 20

_Wanted = list[tuple[Manifest, list[str]]]
Offload = Callable[[Callable[[], Any]], Awaitable[Any]]
_T = TypeVar("_T")


class ContextRepository:
    """Evaluates expressions over contexts. `offload` runs long work off the event loop."""

    def __init__(
        self,
        contexts: OutcomeContextStore,
        templates: OutcomeTemplateCatalog,
        simulations: SimulationCatalogStore,
        offload: Offload | None = None,
        cached_answers: int = 512,
    ) -> None:
        self._contexts = contexts
        self._templates = templates
        self._simulations = simulations
        self._offload = offload
        self._cached_answers = cached_answers
        self._answers: OrderedDict[object, Answer] = OrderedDict()
        self._large_query = asyncio.Lock()
        self._slots: tuple[str, Mapping[str, list[str]]] = ("", {})

    async def query(self, query: Query, resolved: Sequence[OutcomeContext] = ()) -> Answer:
        """Answer a query. Scopes among `resolved` are taken at those versions, and not looked up again."""
        check_query(query)
        home = scope_key(query.scope_id)
        long = len(query.expression) + len(query.given or "") > _INLINE_CHARS
        expressions = await self._run(partial(_parse, query), long)
        leaves = [node.value for each in expressions for node in each.nodes if node.operation == "outcome"]
        scope_ids = [home, *(scope_id for scope_id, _ in leaves if scope_id is not None)]
        if not resolved and len(set(scope_ids)) == 1:
            await self._contexts.prefetch(home, [outcome_id for _, outcome_id in leaves], query.context_version)
        while True:
            contexts = await self._resolve(scope_ids, query.context_version, resolved)
            catalog = await self._templates.get_all()
            manifest = contexts[home].manifest
            stored = all(outcome_id in contexts[scope_id or home].stored_ids for scope_id, outcome_id in leaves)
            plan = Plan(contexts, catalog, {} if stored else await self._slots_of(manifest, catalog))
            result, given = await self._run(partial(_plan, plan, expressions, home), long or not stored)
            if not plan.unresolved:
                break
            # A definition named more scopes. All are looked up again, so that they are seen at one moment.
            scope_ids += plan.unresolved
        versions = {scope_id: context.manifest.context_version for scope_id, context in contexts.items()}
        key = (
            plan.digest(result, given),
            manifest.world_set,
            catalog.catalog_version,
            home,
            tuple(query.quantiles),
            query.bins,
        )
        if answer := self._answers.get(key):
            self._answers.move_to_end(key)
            return answer
        operations = _check_cost(plan, result, manifest.worlds)
        wanted = [(contexts[scope_id].manifest, list(outcome_ids)) for scope_id, outcome_ids in plan.leaves.items()]
        provenance = Provenance(manifest.worlds, versions, manifest.world_set, catalog.catalog_version)
        async with self._large_query if max(_values_in(wanted), manifest.worlds) > _GROUP_VALUES else nullcontext():
            columns = await self._load_columns(wanted)
            answer = self._answers[key] = await self._run(
                lambda: summarize(evaluate(plan, columns, manifest.worlds, result, given), query, provenance),
                long or operations > _INLINE_OPERATIONS,
            )
        if len(self._answers) > self._cached_answers:
            self._answers.popitem(last=False)
        return answer

    async def contexts(
        self, scope_ids: Sequence[str], outcome_ids: Sequence[str] | None = None, context_version: int | None = None
    ) -> list[OutcomeContext]:
        """Stored columns of several scopes, as `OutcomeContextStore.get_many_by_scope_id` gives them."""
        return await self._contexts.get_many_by_scope_id(scope_ids, outcome_ids, context_version)

    async def columns(
        self, contexts: Sequence[OutcomeContext], outcome_ids: Sequence[str] | None
    ) -> list[dict[str, Column]]:
        """Stored columns of contexts already found, within the limit that queries have."""
        wanted = [(context.manifest, context.projection(outcome_ids)) for context in contexts]
        _check_read(wanted)
        return await self._contexts.get_columns(wanted)

    async def window(
        self, contexts: Sequence[OutcomeContext], outcome_ids: Sequence[str] | None, worlds: slice
    ) -> list[dict[str, Column]]:
        """Some worlds of `columns`. The other worlds are held for only a few outcomes at a time."""
        wanted = [(context.manifest, context.projection(outcome_ids)) for context in contexts]
        _check_read(wanted)
        by_id = {context.manifest.context_id: context for context in contexts}
        windows: dict[str, dict[str, Column]] = {context_id: {} for context_id in by_id}
        for group in _groups(wanted):
            some = [replace(by_id[each.context_id], stored_ids=dict.fromkeys(ids)) for each, ids in group]
            for (manifest, _), columns in zip(group, await self.columns(some, None), strict=True):
                windows[manifest.context_id] |= {name: column[worlds].copy() for name, column in columns.items()}
        return [windows[context.manifest.context_id] for context in contexts]

    async def find(self, scope_id: str, context_version: int | None = None) -> OutcomeContext:
        """A context with none of its columns. Refuses if it is absent."""
        (context,) = (await self._resolve([scope_id], context_version, ())).values()
        return context

    async def simulation(self, manifest: Manifest) -> SimulationCatalog | None:
        """The catalog of the run that a context came from."""
        return await self._simulations.get(manifest.season_id, manifest.context_version)

    async def discover(self, scope_id: str, context_version: int | None = None) -> Discovery:
        """What can be asked of a scope, and which games share its worlds."""
        context = await self.find(scope_id, context_version)
        manifest = context.manifest
        catalog = await self._templates.get_all()
        simulation = await self.simulation(manifest)
        peers = {manifest.scope_id: context}
        if simulation and any(template.expression for template in catalog.templates):
            scope_ids = [manifest.season_id, *simulation.game_ids][:MAX_READ_SCOPES]
            found = await self.contexts(scope_ids, (), manifest.context_version)
            peers |= {peer.manifest.scope_id: peer for peer in found}
        return await self._run(partial(discover, context, peers, catalog, simulation), True)

    async def _load_columns(self, wanted: _Wanted) -> dict[str, dict[str, Column]]:
        """Columns by scope. How narrowly each is stored shows only once it is read."""
        held: dict[str, dict[str, Column]] = {}
        size = 0
        for group in _groups(wanted):
            for (manifest, _), columns in zip(group, await self._contexts.get_columns(group), strict=True):
                held.setdefault(manifest.scope_id, {}).update(columns)
                size += sum(column.nbytes for column in columns.values())
            if size > MAX_BYTES_HELD:
                held.clear()  # The refusal's traceback would keep them.
                raise QUERY_TOO_LARGE(
                    f"The query's outcomes take more than {MAX_BYTES_HELD // 2**20} MiB of memory. Name fewer."
                )
        return held

    async def _resolve(
        self, scope_ids: Iterable[str], context_version: int | None, resolved: Sequence[OutcomeContext]
    ) -> dict[str, OutcomeContext]:
        wanted = [scope_key(scope_id) for scope_id in dict.fromkeys(scope_ids)]
        found = {context.manifest.scope_id: context for context in resolved}
        if missing := [scope_id for scope_id in wanted if scope_id not in found]:
            for context in await self._contexts.get_many_by_scope_id(missing, (), context_version):
                found[context.manifest.scope_id] = context
        for scope_id in wanted:
            if scope_id not in found:
                raise absent(scope_id, context_version)
            _check_world_set(found[wanted[0]].manifest, found[scope_id].manifest)
        return {scope_id: found[scope_id] for scope_id in wanted}

    async def _slots_of(self, manifest: Manifest, catalog: TemplateCatalog) -> Mapping[str, list[str]]:
        # Only an id with several slots can be read in several ways.
        if not any(template.expression and len(template.parts) > 3 for template in catalog.templates):
            return {}
        if self._slots[0] != manifest.world_set:
            simulation = await self.simulation(manifest)
            self._slots = (manifest.world_set, simulation.slots if simulation else {})
        return self._slots[1]

    async def _run(self, work: Callable[[], _T], long: bool) -> _T:
        return await self._offload(work) if long and self._offload else work()


def _parse(query: Query) -> list[Expression]:
    expression = parse(query.expression)
    return [expression] if query.given is None else [expression, parse(query.given, "`given`")]


def _plan(plan: Plan, expressions: list[Expression], scope_id: str) -> tuple[int, int | None]:
    return plan.add(expressions[0], scope_id), plan.add(expressions[1], scope_id) if expressions[1:] else None


def _check_world_set(one: Manifest, other: Manifest) -> None:
    if one.world_set != other.world_set:
        raise MIXED_WORLD_SETS(
            f"Version {one.context_version} of {one.scope_id!r} and version {other.context_version} of "
            f"{other.scope_id!r} are from different world sets, so their worlds do not line up. "
            "Import a season and its games together, or pin a version that both have.",
            world_sets={one.scope_id: one.world_set, other.scope_id: other.world_set},
        )


def _values_in(wanted: _Wanted) -> int:
    return sum(manifest.worlds * len(outcome_ids) for manifest, outcome_ids in wanted)


def _groups(wanted: _Wanted) -> Iterator[_Wanted]:
    if _values_in(wanted) <= _GROUP_VALUES:
        yield wanted
        return
    for manifest, outcome_ids in wanted:
        step = max(_GROUP_VALUES // manifest.worlds, 1)
        for start in range(0, len(outcome_ids), step):
            yield [(manifest, outcome_ids[start : start + step])]


def _check_read(wanted: _Wanted) -> None:
    values, worlds = _values_in(wanted), max((manifest.worlds for manifest, ids in wanted if ids), default=0)
    if values > MAX_VALUES_READ or worlds > MAX_WORLDS_READ:
        raise READ_TOO_LARGE(
            f"Those outcomes hold {values:,} values of {worlds:,} worlds, and a read takes {MAX_VALUES_READ:,} values "
            f"of {MAX_WORLDS_READ:,} worlds. Name fewer, or export."
        )


def _check_cost(plan: Plan, result: int, worlds: int) -> int:
    if worlds > MAX_WORLDS_READ:
        raise QUERY_TOO_LARGE(f"The scope has {worlds:,} worlds, and a query takes {MAX_WORLDS_READ:,}.")
    leaves = sum(map(len, plan.leaves.values()))
    if max(leaves, 1) * worlds > MAX_VALUES_READ or len(plan.steps) * worlds > MAX_OPERATIONS:
        raise QUERY_TOO_LARGE(
            f"The query reads {leaves:,} outcomes in {len(plan.steps):,} steps over {worlds:,} worlds. "
            f"The limits are {MAX_VALUES_READ:,} values read and {MAX_OPERATIONS:,} steps times worlds."
        )
    counted = plan.steps[result][0] in ("and", "or", "not", *COMPARISONS)
    computed = sum(operation != "constant" for operation, _, _ in plan.steps)
    return (computed + (0 if counted else _SORT_OPERATIONS)) * worlds
