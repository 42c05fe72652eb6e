"""JSON parameters. A whole set of rows travels as one, which is far cheaper than adapting each value."""

import msgspec
from psycopg.types.json import Json

_encode = msgspec.json.Encoder().encode


def document(value: object) -> Json | None:
    """A value as a json parameter. An empty list of rows is NULL, so that SQL can skip its statement."""
    return None if value == [] else Json(value, _encode)
