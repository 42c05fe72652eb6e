"""The checks of `formerly` and `based_on` that need only the pack. A publish also checks both against the database."""

import re

from questledger.domain.content.renames import path_of, scopes_of
from questledger.domain.content.validation.validator import Validator
from questledger.domain.content.values import VERSION_TAG, ContentId


def check_based_on(validator: Validator) -> None:
    """It must be the tag or the number of a version."""
    if (tag := validator.pack.based_on) is not None and not re.fullmatch(VERSION_TAG, tag):
        validator.error(("based_on",), "expected the tag of a version, such as 3-9f86d081884c, or its number")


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
