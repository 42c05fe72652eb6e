"""The files that release 0.1.0 wrote, and how today's values are compared with them."""

import gzip
import html
import json
import math
import re
from collections import defaultdict
from datetime import datetime, timedelta
from enum import Enum
from functools import cache
from pathlib import Path

import httpx
from msgspec import Struct
from msgspec.structs import asdict

from tests.support.servers import ADMIN_KEY

FILES = Path(__file__).with_name("v0_1_0")

# Objects under these names are keyed by ids, so a further key is other data and not a new field.
_KEYED_BY_ID = {
    "items", "skill_xp", "reputation", "standings", "external_items", "progress", "completions", "paid_ranks",
    "cooldowns", "ranks_unpaid", "templates", "boards", "factions", "reward_tables", "objectives", "versions",
    "values", "quantiles", "payouts", "refusals", "hours", "meta",
}  # fmt: skip


@cache
def recorded(name):
    """The content of a JSON file of the release. Do not change it: it is shared."""
    content = (FILES / name).read_bytes()
    return json.loads(gzip.decompress(content) if name.endswith(".gz") else content)


def differences(old, new, path=""):
    """Where a JSON value is not as it was. An object may have gained fields, and a cursor may be spelled anew."""
    name = path.rpartition(".")[2]
    if isinstance(old, dict) and isinstance(new, dict):
        if name in _KEYED_BY_ID:
            yield from (f"{path}.{key} is new" for key in new.keys() - old.keys())
        for key, value in old.items():
            yield from differences(value, new[key], f"{path}.{key}") if key in new else [f"{path}.{key} is gone"]
    elif isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        for index, pair in enumerate(zip(old, new, strict=True)):
            yield from differences(*pair, f"{path}[{index}]")
    elif type(old) is not type(new) or not (old == new or name == "next_cursor" or _rounded_alike(name, old, new)):
        yield f"{path} was {old!r:.300} and is {new!r:.300}"


def _rounded_alike(name, old, new):
    """The last bits of a sum depend on the processor."""
    return name in ("mean", "standard_error") and math.isclose(old, new, rel_tol=1e-12)


def plain(value, derived=lambda _: {}):
    """A decoded value as JSON with no class names: a struct by its fields and tag, and a mapping as ordered pairs."""
    if isinstance(value, Struct):
        tag = value.__struct_config__.tag
        fields = {name: plain(each, derived) for name, each in (asdict(value) | derived(value)).items()}
        return fields if tag is None else {"#": tag} | fields
    if isinstance(value, dict):
        return [[plain(key), plain(each, derived)] for key, each in value.items()]
    if isinstance(value, list | tuple):
        return [plain(each, derived) for each in value]
    if isinstance(value, Enum):
        return value.value
    if isinstance(value, datetime):
        return value.isoformat()
    if isinstance(value, timedelta):
        return value.total_seconds()
    if isinstance(value, bytes):
        return value.hex()
    return repr(value) if isinstance(value, float) and not math.isfinite(value) else value


def send(client, request):
    """The status and body of the reply to a recorded request. Of a refusal, only the code is promised."""
    reply = client.request(
        request["method"],
        request["path"],
        params=request.get("params"),
        json=request.get("json"),
        content=request.get("content"),
        headers=request.get("headers"),
    )
    body = reply.json() if "json" in reply.headers.get("content-type", "") else reply.text
    if reply.is_error and isinstance(body, dict):
        body = {"code": body["code"]}
    return {"status": reply.status_code, "body": body}


def untagged(value):
    """A JSON value with the tag taken off each id. The release gave ids none."""
    return json.loads(re.sub(r"([0-9a-f]{16}-[\d.]+)-[0-9a-f]{8}", r"\1", json.dumps(value)))


def without(names, value):
    """A JSON value less the fields of these names, at any depth."""
    if isinstance(value, dict):
        return {key: without(names, each) for key, each in value.items() if key not in names}
    return [without(names, each) for each in value] if isinstance(value, list) else value


def read_feed(client, **params):
    """Every entry from a place in the feed to its end, and the cursor there."""
    entries = []
    while True:
        page = client.get("/v1/feed", params={"limit": 200} | params).raise_for_status().json()
        entries += page["items"]
        params["cursor"] = page["next_cursor"]
        if not page["has_more"]:
            return entries, page["next_cursor"]


def read_pages(client, path, params):
    """Every item of a listing, from the cursor in `params` on."""
    items = []
    while True:
        page = client.get(path, params=params).raise_for_status().json()
        items += page["items"] if "items" in page else page["offers"] + page["locked"]
        if not page.get("next_cursor"):
            return items
        params = params | {"cursor": page["next_cursor"]}


def hashes_by_player(entries):
    """Each player's entries in the order given, as [seq, hash]."""
    hashes = defaultdict(list)
    for entry in entries:
        hashes[entry["player_key"]].append([entry["seq"], entry["hash"]])
    return dict(hashes)


def read_tallies(url):
    """The figures on the console's overview of the last week."""
    with httpx.Client(base_url=url, follow_redirects=True, verify=False, trust_env=False) as browser:
        browser.post("/console/sign-in", data={"key": ADMIN_KEY}).raise_for_status()
        day, week = (browser.get("/console/", params={"period": each}).text for each in ("day", "week"))
    day, week = (" ".join(html.unescape(re.sub(r"<[^>]*>", " ", page)).split()) for page in (day, week))
    totals = re.findall(r"([\d,]+) (commands applied|contracts taken|contracts completed|new players)", week)
    return {
        "totals": {label: count for count, label in totals},
        "hours": dict(re.findall(r"(\d+ \w+ \d{4}, \d\d:00) UTC: ([1-9][\d,]*)", day)),
        "payouts": {item: rest for item, *rest in re.findall(r"(Gold|ore|gem|chip) ([\d,]+) ([\d,]+)", week, re.I)},
        "refusals": dict(re.findall(r"\b([a-z]+(?:_[a-z]+)+) (\d+)\b", week)),
    }
