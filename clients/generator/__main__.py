"""`make clients` writes the generated files. With `--check`, as in `make lint`, this fails if any would change."""

import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

import msgspec

from clients.generator import python, typescript
from clients.generator.api import NOTICE, Api
from questledger.entrypoints.app import create_app
from questledger.entrypoints.http.reference import openapi_document
from questledger.entrypoints.settings import Settings

ROOT = Path(__file__).parents[2]
TYPESCRIPT = ROOT / "clients/typescript"
# The TypeScript client as one ES module. It ships with the server, whose pages can then use it without Node.
BUNDLE = ROOT / "entrypoints/console/assets/questledger-client.js"


def generated_files() -> Iterator[tuple[Path, str]]:
    """Each file and its text. The bundle is built from what is on disk, so it comes last."""
    document = openapi_document(create_app(Settings(admin_key="unused", test_clock=True)))
    api = Api(msgspec.json.decode(msgspec.json.encode(document)))
    ruff, programs = Path(sys.executable).with_name("ruff"), TYPESCRIPT / "node_modules/.bin"
    for name, text in python.modules(api).items():
        path = ROOT / "clients/python/questledger_client" / name
        text = _run(ruff, "check", "--fix-only", "--quiet", "--stdin-filename", path, text=text)
        yield path, _run(ruff, "format", "--stdin-filename", path, text=text)
    path = TYPESCRIPT / "src/api.ts"
    yield path, _run(programs / "biome", "format", f"--stdin-file-path={path}", text=typescript.module(api))
    options = ["--bundle", "--format=esm", "--target=es2022", "--log-level=warning", f"--banner:js=// {NOTICE}"]
    yield BUNDLE, _run(programs / "esbuild", "src/index.ts", *options)


def _run(*command: str | Path, text: str = "") -> str:
    done = subprocess.run(command, input=text, capture_output=True, cwd=TYPESCRIPT, encoding="utf-8", check=False)
    if done.returncode:
        sys.exit(done.stderr)
    return done.stdout


def main(*, check: bool) -> None:
    """Write each file that differs, or name them all and exit with 1."""
    stale = []
    for path, text in generated_files():
        if not path.exists() or path.read_text(encoding="utf-8") != text:
            stale.append(str(path.relative_to(ROOT)))
            if not check:
                path.write_text(text, encoding="utf-8")
    if check and stale:
        sys.exit(f"Out of date: {', '.join(stale)}. Run `make clients`.")


if __name__ == "__main__":
    main(check="--check" in sys.argv)
