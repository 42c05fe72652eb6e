"""The checks of `formerly` that need only the pack. A publish also checks it against earlier versions."""

from questledger.domain.content.renames import path_of, scopes_of
from questledger.domain.content.validation.findings import Validator
from questledger.domain.content.values import ContentId


def check_formerly(validator: Validator) -> None:
    """An old id must belong to one thing, and must not be in use."""
    for scope, defined in scopes_of(validator.pack):
        owners: dict[ContentId, ContentId] = {}
        for id_, content in defined.items():
            for position, old in enumerate(content.formerly):
                at = (*path_of(scope, id_), "formerly", position)
                if old in defined:
                    validator.error(at, f"'{old}' is still in use, so it cannot be an old id")
                elif owners.setdefault(old, id_) != id_:
                    validator.error(at, f"'{old}' is already an old id of '{owners[old]}'")
