"""Finds a route in one look-up. Litestar's router caches by whole path, so nearly every player's request misses it."""

from litestar import Litestar
from litestar.handlers import HTTPRouteHandler
from litestar.routes import HTTPRoute


class RouteTable:
    """The routes that have a given key in their `opt`, by their method and the fixed segments of their path.

    It leaves to Litestar whatever may need more: an empty segment, an id that is also a fixed segment of some route,
    and a route with a parameter that is not a plain string.
    """

    def __init__(self, app: Litestar, option: str) -> None:
        fixed = {part: part for route in app.routes for part in route.path_components if isinstance(part, str)}
        self._if_fixed = (fixed | {"": ""}).get
        self._routes: dict[tuple[str | None, ...], tuple[HTTPRouteHandler, dict[str, int]]] = {}
        for route in app.routes:
            if isinstance(route, HTTPRoute) and all(each.type is str for each in route.path_parameters.values()):
                parts = ["", *route.path_components]
                segments = [part if isinstance(part, str) else None for part in parts]
                positions = {part.name: at for at, part in enumerate(parts) if not isinstance(part, str)}
                for method, (handler, _) in route.route_handler_map.items():
                    if option in handler.opt:
                        self._routes[method, *segments] = handler, positions

    def find(self, method: str, path: str) -> tuple[HTTPRouteHandler, dict[str, str]] | None:
        """A request's handler and path parameters."""
        parts = path.split("/")
        if route := self._routes.get((method, *map(self._if_fixed, parts))):
            return route[0], {name: parts[at] for name, at in route[1].items()}
        return None
