"""Warnings about texts that some players would see in another language, or with a placeholder missing."""

from questledger.domain.content.locales import by_locale, locales_of, texts_in
from questledger.domain.content.texts import PLACEHOLDER
from questledger.domain.content.validation.findings import WarningKind
from questledger.domain.content.validation.validator import Validator
from questledger.domain.content.values import content_id


def check_translations(validator: Validator) -> None:
    """Find each text that lacks a locale which another has. `pt` stands in for `pt-BR`."""
    pack = validator.pack
    texts = dict(texts_in(pack))
    locales = locales_of(texts.values())
    for at, text in texts.items() if locales else ():
        found = by_locale(text)
        if missing := [each for tag, each in locales.items() if not any(_covers(other, tag) for other in found)]:
            validator.warn(at, f"has no translation for {', '.join(missing)}", kind=WarningKind.UNTRANSLATED)
        template = pack.templates.get(content_id(str(at[1]))) if at[0] == "templates" else None
        for parameter in template.parameters if template else ():
            lacking = [
                locales.get(tag, tag)
                for tag, words in found.items()
                if parameter not in map(content_id, PLACEHOLDER.findall(words))
            ]
            if 0 < len(lacking) < len(found):
                cause = f"lacks {{{parameter}}} in {', '.join(lacking)}, and has it in another language"
                validator.warn(at, cause, kind=WarningKind.LOST_PLACEHOLDER)


def _covers(written: str, wanted: str) -> bool:
    return f"{wanted}-".startswith(f"{written}-")
