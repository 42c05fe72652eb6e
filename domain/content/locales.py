"""The texts of a pack that players see, and the languages that they are in."""

from collections.abc import Iterable, Iterator
from functools import cache
from typing import TypeVar, get_args, get_origin, get_type_hints

from msgspec.structs import replace

from questledger.domain.content.pack import Described, Expectation, Experiment
from questledger.domain.content.texts import DEFAULT_LOCALE, Text, locale_tag, localized
from questledger.domain.content.values import FieldPath

_NEVER_SHOWN = (Expectation, Experiment)
_Content = TypeVar("_Content", bound=Described)


def texts_in(content: Described, at: FieldPath = ()) -> Iterator[tuple[FieldPath, Text]]:
    """Each name and description of a pack or a part of one, with its path."""
    if content.names:
        yield (*at, "name"), content.names
    if content.descriptions:
        yield (*at, "description"), content.descriptions
    for section in _sections(type(content)):
        for id_, part in getattr(content, section).items():
            yield from texts_in(part, (*at, section, id_))


def by_locale(text: Text) -> dict[str, str]:
    """A text's translations by `locale_tag`. A plain string is in the default language."""
    if isinstance(text, str):
        return {DEFAULT_LOCALE: text}
    return {locale_tag(locale): words for locale, words in text.items() if words}


def locales_of(texts: Iterable[Text]) -> dict[str, str]:
    """The locales that some texts name: each tag, and how it is first written."""
    locales: dict[str, str] = {}
    for text in texts:
        for locale in text if isinstance(text, dict) else ():
            locales.setdefault(locale_tag(locale), locale)
    return locales


def in_locale(content: _Content, locale: str) -> _Content:
    """A pack or a part of one, with each text as the string that a player of this locale sees."""
    sections = {
        section: {id_: in_locale(part, locale) for id_, part in parts.items()}
        for section in _sections(type(content))
        if (parts := getattr(content, section))
    }
    if not (sections or isinstance(content.names, dict) or isinstance(content.descriptions, dict)):
        return content
    names, descriptions = localized(content.names, locale), localized(content.descriptions, locale)
    return replace(content, names=names, descriptions=descriptions, **sections)


@cache
def _sections(kind: type[Described]) -> list[str]:
    parts = {name: get_args(hint)[1] for name, hint in get_type_hints(kind).items() if get_origin(hint) is dict}
    return [
        name
        for name, part in parts.items()
        if isinstance(part, type) and issubclass(part, Described) and part not in _NEVER_SHOWN
    ]
