"""A stand-in for a game's backend. It holds the key, mints tokens and reports events, through the public API.

It uses plain HTTP, because the server does not depend on the client libraries. A real backend would use one of them.
"""

import re
import secrets
from pathlib import Path
from typing import Any

import aiohttp
from litestar import Request, Response, Router, get, post
from litestar.exceptions import HTTPException, NotAuthorizedException, NotFoundException
from litestar.params import FromPath

from questledger.entrypoints.console.mount import POLICY

_HERE = Path(__file__).parent
_FILES = {
    "game.js": (_HERE / "game.js", "text/javascript"),
    "game.css": (_HERE / "game.css", "text/css"),
    "questledger-client.js": (_HERE / "../console/assets/questledger-client.js", "text/javascript"),
}
_HEADERS = {"content-security-policy": POLICY, "x-content-type-options": "nosniff", "cache-control": "no-store"}
_COOKIE = "demo_guest"


def game_routes(url: str, key: str) -> Router:
    """The game's page and backend, for the Questledger at `url`. The `game_server` key never reaches the page."""

    async def call(method: str, path: str, body: object = None) -> Any:
        headers = {"authorization": f"Bearer {key}"}
        async with aiohttp.request(method, f"{url}/v1{path}", json=body, headers=headers) as reply:
            answer = await reply.json(content_type=None)
        if not reply.ok:
            raise HTTPException(answer["detail"], status_code=reply.status)
        return answer

    @post("/token", status_code=200)
    async def sign_in(request: Request[Any, Any, Any]) -> Response[Any]:
        """Register the player, and give the page a short-lived token for them alone."""
        player_id = _guest(request) or f"guest-{secrets.token_hex(8)}"
        await call("PUT", f"/players/{player_id}")
        response = Response(await call("POST", f"/players/{player_id}/tokens", {"scopes": ["read", "play"]}))
        response.set_cookie(_COOKIE, player_id, path="/play", httponly=True, samesite="strict")
        return response

    @post("/load-crate", status_code=204)
    async def load_crate(request: Request[Any, Any, Any]) -> None:
        """The page asks to act, and the backend says what happened. A real game would check the move first."""
        if not (player_id := _guest(request)):
            raise NotAuthorizedException("You are not signed in. Reload the page.")
        event = {"id": secrets.token_hex(16), "type": "crate_loaded"}
        await call("POST", f"/players/{player_id}/events", {"events": [event]})

    return Router(
        "/play",
        route_handlers=[read_page, read_file, sign_in, load_crate],
        exception_handlers={HTTPException: _refuse},
        response_headers=_HEADERS,
        include_in_schema=False,
    )


def _refuse(_: Request[Any, Any, Any], error: HTTPException) -> Response[dict[str, str]]:
    return Response({"detail": error.detail}, status_code=error.status_code)


def _guest(request: Request[Any, Any, Any]) -> str | None:
    """Who is playing. A real game asks its own accounts."""
    player_id = request.cookies.get(_COOKIE, "")
    return player_id if re.fullmatch(r"guest-[0-9a-f]{16}", player_id) else None


@get("/", media_type="text/html")
async def read_page() -> bytes:
    """The game's page."""
    return (_HERE / "index.html").read_bytes()


@get("/{name:str}")
async def read_file(name: FromPath[str]) -> Response[bytes]:
    """A file that the page loads."""
    if name not in _FILES:
        raise NotFoundException
    path, media_type = _FILES[name]
    return Response(path.read_bytes(), media_type=media_type)
