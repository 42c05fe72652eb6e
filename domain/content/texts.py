"""Names and descriptions, in one language or several."""

import re
from collections.abc import Mapping
from typing import Annotated

from msgspec import Meta

from questledger.domain.content.values import ContentId, content_id

DEFAULT_LOCALE = "en"
# A parameter's name in braces.
PLACEHOLDER = re.compile(r"\{([^{}]+)\}")

Locale = Annotated[str, Meta(pattern=r"^[A-Za-z]{2,8}([-_][A-Za-z0-9]{1,8}){0,5}$")]
Text = str | dict[Locale, str]


def localized(text: Text | None, locale: str = DEFAULT_LOCALE) -> str | None:
    """A text in a locale such as `pt-BR`, or else in `pt`, in English, or in the first language that it has."""
    if not isinstance(text, dict):
        return text
    by_tag, wanted = {locale_tag(each): words for each, words in text.items() if words}, locale_tag(locale)
    while wanted and wanted not in by_tag:
        wanted = wanted.rpartition("-")[0]
    return by_tag.get(wanted or DEFAULT_LOCALE) or next(iter(by_tag.values()), None)


def locale_tag(locale: str) -> str:
    """One spelling for `pt-BR`, `pt_br` and the like."""
    return locale.strip().lower().replace("_", "-")


def filled(text: str | None, parameters: Mapping[ContentId, int | str]) -> str | None:
    """A text with the value of each parameter in place of its name in braces. Other braces stay."""
    if not (text and parameters):
        return text
    return PLACEHOLDER.sub(lambda found: str(parameters.get(content_id(found[1]), found[0])), text)
