"""What the outcome store must do. Nothing above these ports knows the database."""

from collections.abc import Sequence
from typing import Protocol

from questledger.domain.outcomes.catalogs import OutcomeTemplate, SimulationCatalog, TemplateCatalog
from questledger.domain.outcomes.contexts import Column, Manifest, OutcomeContext
from questledger.domain.outcomes.publication import WorldSet


class OutcomeContextStore(Protocol):
    """Reads contexts. No version means each scope's latest, and no outcome ids means all."""

    async def get_by_scope_id(
        self, scope_id: str, outcome_ids: Sequence[str] | None = None, context_version: int | None = None
    ) -> OutcomeContext | None:
        """One context, or None. Outcome ids that it lacks are left out."""

    async def get_many_by_scope_id(
        self, scope_ids: Sequence[str], outcome_ids: Sequence[str] | None = None, context_version: int | None = None
    ) -> list[OutcomeContext]:
        """Seasons and games in the order asked for, in at most one round trip. Absent scopes are left out."""

    async def prefetch(self, scope_id: str, outcome_ids: Sequence[str], context_version: int | None) -> None:
        """A hint that these are about to be read, which may save a round trip. Ids that are not stored are ignored."""

    async def get_columns(self, wanted: Sequence[tuple[Manifest, Sequence[str]]]) -> list[dict[str, Column]]:
        """Different stored outcomes from each of several contexts already found."""


class OutcomeTemplateCatalog(Protocol):
    """Reads outcome templates, which all seasons share."""

    async def get_all(self) -> TemplateCatalog:
        """Every template, with the catalog version."""

    async def try_get(self, outcome_id_template: str) -> OutcomeTemplate | None:
        """The template that is spelled exactly so, or None."""


class SimulationCatalogStore(Protocol):
    """Reads what each run said of itself."""

    async def get(self, season_id: str, context_version: int) -> SimulationCatalog | None:
        """The catalog of one version of a season, or None."""


class OutcomeWriter(Protocol):
    """Publishes contexts and templates. What it has returned, every later read sees."""

    async def publish(self, world_set: WorldSet) -> list[Manifest]:
        """Stream the tables in, and publish all of them or none."""

    async def put_templates(
        self, templates: Sequence[OutcomeTemplate], if_version: int | None = None
    ) -> TemplateCatalog:
        """Replace the catalog, unless it has moved on from `if_version`. A change takes the next version."""


class OutcomeMaintenance(Protocol):
    """Shows what is stored, and frees space."""

    async def list_versions(self, season_id: str | None = None) -> list[Manifest]:
        """Every version with its size: by season, then version, the season before its games."""

    async def prune(self, keep: int, season_id: str | None = None, dry_run: bool = False) -> list[Manifest]:
        """Delete all but the newest `keep` versions of each scope, and what abandoned imports left behind."""
