"""Checks of texts: their limits, and what some players would see in another language or with a placeholder missing."""

from collections.abc import Collection

from questledger.domain.content.locales import by_locale, locales_of, texts_in
from questledger.domain.content.pack import Pack
from questledger.domain.content.texts import PLACEHOLDER
from questledger.domain.content.validation.findings import WarningKind
from questledger.domain.content.validation.validator import Validator
from questledger.domain.content.values import ContentId, FieldPath, content_id

MAX_LOCALES = 200
MAX_PLACEHOLDERS = 50


def check_text_limits(validator: Validator) -> None:
    """Bound the work of comparing translations, and how much a text grows when its parameters are filled in."""
    texts = dict(texts_in(validator.pack))
    if len(locales := locales_of(texts.values())) > MAX_LOCALES:
        validator.error((), f"a pack's texts have at most {MAX_LOCALES} locales, not {len(locales):,}")
    for at, text in texts.items():
        if _parameters_at(validator.pack, at) and any(
            len(PLACEHOLDER.findall(words)) > MAX_PLACEHOLDERS for words in by_locale(text).values()
        ):
            validator.error(at, f"a text has at most {MAX_PLACEHOLDERS} names in braces")


def check_translations(validator: Validator) -> None:
    """Find each text that lacks a locale which another has. `pt` stands in for `pt-BR`."""
    pack = validator.pack
    texts = dict(texts_in(pack))
    locales = locales_of(texts.values())
    for at, text in texts.items() if locales else ():
        found = by_locale(text)
        written = tuple(f"{tag}-" for tag in found)
        if missing := [each for tag, each in locales.items() if tag not in found and not f"{tag}-".startswith(written)]:
            validator.warn(at, f"has no translation for {', '.join(missing)}", kind=WarningKind.UNTRANSLATED)
        for parameter in _parameters_at(pack, at):
            lacking = [
                locales.get(tag, tag)
                for tag, words in found.items()
                if parameter not in map(content_id, PLACEHOLDER.findall(words))
            ]
            if 0 < len(lacking) < len(found):
                cause = f"lacks {{{parameter}}} in {', '.join(lacking)}, and has it in another language"
                validator.warn(at, cause, kind=WarningKind.LOST_PLACEHOLDER)


def _parameters_at(pack: Pack, at: FieldPath) -> Collection[ContentId]:
    template = pack.templates.get(content_id(str(at[1]))) if at[0] == "templates" else None
    return template.parameters if template else ()
