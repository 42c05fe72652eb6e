"""Outcome contexts in a terminal: tables, histograms, and errors with a caret under the fault."""

from collections.abc import Iterator
from contextlib import contextmanager

import click
from rich.cells import cell_len
from rich.filesize import decimal

from questledger.adapters.text.phrases import counted
from questledger.domain.outcomes.answers import Answer, Bin
from questledger.domain.outcomes.catalogs import OutcomeTemplate, TemplateCatalog
from questledger.domain.outcomes.contexts import Manifest, ScopeType
from questledger.domain.outcomes.discovery import Askable, Discovery
from questledger.domain.refusals import Refused
from questledger.entrypoints.cli.terminal import columns, printable

_BAR_CELLS = 40
_EIGHTHS = " ▏▎▍▌▋▊▉"
_EXCERPT_CHARS = 40


@contextmanager
def errors_with_caret() -> Iterator[None]:
    """Print a refused expression with a caret under the fault."""
    try:
        yield
    except Refused as refused:
        facts = refused.refusal.facts
        if "position" not in facts:
            raise
        text, position = printable(facts["expression"]), facts["position"]
        before = text[max(position - _EXCERPT_CHARS, 0) : position]
        excerpt = f"  {before}{text[position : position + _EXCERPT_CHARS]}\n  {' ' * cell_len(before)}^"
        raise click.ClickException(f"{refused}\n{excerpt}") from refused


def answer(found: Answer) -> Iterator[str]:
    """The estimate, its spread and a histogram."""
    error = "" if found.standard_error is None else f" ± {found.standard_error:.2g} (standard error)"
    share = "" if found.worlds == found.total_worlds else f" of {found.total_worlds:,}"
    rows = [["mean" if found.probability is None else "probability", f"{found.mean:.7g}{error}"]]
    if found.probability is None:
        quantiles = (f"{float(level) * 100:g}%: {value:.6g}" for level, value in found.quantiles.items())
        rows.append(["quantiles", "   ".join(quantiles)])
    rows.append(["worlds", f"{found.worlds:,}{share}"])
    rows.append(["versions", ", ".join(f"{scope_id} v{version}" for scope_id, version in found.versions.items())])
    yield from columns(rows)
    yield ""
    tallest = max(each.count for each in found.histogram)
    labels = _labels(found.histogram) if found.probability is None else ["false", "true"]
    bars = [
        [label, f"{each.count / found.worlds:.1%}", _bar(each.count / tallest)]
        for label, each in zip(labels, found.histogram, strict=True)
    ]
    yield from columns(bars, right=(0, 1))


def published(manifests: list[Manifest]) -> Iterator[str]:
    """The contexts that an import published."""
    yield from versions(manifests, "Published")
    first = manifests[0]
    if all(each.scope_type is ScopeType.GAME for each in manifests):
        yield f"In an expression, this meets only scopes of {first.season_id} at version {first.context_version}."


def versions(manifests: list[Manifest], verb: str = "Stored:") -> Iterator[str]:
    """A row for each version, and their total size."""
    rows = [
        [
            *(each.scope_id, each.season_id, str(each.context_version), f"{each.worlds:,}", f"{each.outcome_count:,}"),
            *(decimal(each.size_bytes), each.world_set, f"{each.published_at:%Y-%m-%d %H:%M}"),
        ]
        for each in manifests
    ]
    if rows:
        header = ["scope", "season", "version", "worlds", "outcomes", "size", "world set", "published (UTC)"]
        yield from columns([header, *rows], right=(2, 3, 4, 5))
    size = decimal(sum(each.size_bytes for each in manifests))
    yield f"{verb} {counted(len(rows), 'context')}, {size}."


def discovery(found: Discovery) -> Iterator[str]:
    """The outcomes that can be queried in a scope."""
    context = found.context
    yield f"{context.scope_id} v{context.context_version}: {context.worlds:,} worlds"
    if found.simulation and found.simulation.description:
        yield found.simulation.description
    if found.simulation and found.simulation.game_ids:
        yield f"Games of {context.season_id} in the same worlds: {', '.join(found.simulation.game_ids)}"
    yield ""
    yield from columns([_entry(each.reference, each) for each in found.outcomes])
    if not found.complete:
        yield "More derived outcomes exist than are listed. See `outcomes templates`."


def catalog(found: TemplateCatalog) -> Iterator[str]:
    """The templates."""
    yield f"Catalog version {found.catalog_version}: {len(found.templates):,} templates"
    yield from columns([_entry(each.outcome_id_template, each) for each in found.templates])


def _entry(name: str, entry: Askable | OutcomeTemplate) -> list[str]:
    meaning = f"{entry.description} ({entry.unit})" if entry.unit else entry.description
    return [name, meaning, f"= {entry.expression}" if entry.expression else ""]


def _labels(bins: list[Bin]) -> list[str]:
    if isinstance(bins[0].low, int):
        return [f"{each.low:,}" if each.low == each.high else f"{each.low:,} to {each.high:,}" for each in bins]
    digits = next((n for n in range(3, 17) if len({f"{each.low:.{n}g}" for each in bins}) == len(bins)), 17) + 1
    return [f"{each.low:.{digits}g} to {each.high:.{digits}g}" for each in bins]


def _bar(share: float) -> str:
    whole, eighths = divmod(max(round(share * _BAR_CELLS * 8), share > 0), 8)
    return "█" * whole + _EIGHTHS[eighths]
