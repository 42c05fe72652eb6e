"""Routes for support work: pauses, repairs, export and erasure."""

from litestar.handlers import HTTPRouteHandler

ROUTES: list[HTTPRouteHandler] = []
