"""A pack that was uploaded: one file, or a zipped folder."""

import zlib
from io import BytesIO
from pathlib import PurePosixPath
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile

from questledger.adapters.packs.document import SCHEMA_SUFFIX, SUFFIXES, Checked
from questledger.adapters.packs.loader import INVALID_PACK, PACK_FORMAT
from questledger.adapters.packs.yaml_tree import MAX_BYTES
from questledger.domain.content.pack import Pack

MAX_ZIPPED_FILES = 10_000
_OTHER_ARCHIVES = (".7z", ".rar", ".tar", ".gz", ".tgz", ".bz2", ".xz")


def read_upload(data: bytes, name: str) -> Checked[Pack]:
    """Check a YAML or JSON file, or merge those in a zip as those in a folder are merged."""
    if name.lower().endswith(_OTHER_ARCHIVES):
        raise INVALID_PACK(f"{name} is not a zip file. Zip the folder, and upload that.")
    if not data.startswith((b"PK\x03\x04", b"PK\x05\x06")):
        return PACK_FORMAT.parse(data, name)
    try:
        files = _unzipped(data, name)
    except (BadZipFile, EOFError, OSError, RuntimeError, ValueError, zlib.error):
        raise INVALID_PACK(f"{name} cannot be unzipped: it is damaged, or has a password.") from None
    if not files:
        raise INVALID_PACK(f"{name} holds no YAML or JSON file. Hidden folders, and zips inside it, are not read.")
    return PACK_FORMAT.parse_files(files, name)


def _unzipped(data: bytes, name: str) -> dict[str, bytes]:
    files, room = {}, MAX_BYTES
    with ZipFile(BytesIO(data)) as archive:
        if len(archive.infolist()) > MAX_ZIPPED_FILES:
            raise INVALID_PACK(f"{name} holds more than {MAX_ZIPPED_FILES:,} files.")
        # Some Windows tools separate folders with backslashes.
        paths = [(PurePosixPath(each.filename.replace("\\", "/")), each) for each in archive.infolist()]
        for path, member in sorted(paths, key=lambda each: each[0].parts):
            # In this order, because `is_dir` fails on an empty name.
            if not _is_content(path) or member.is_dir():
                continue
            if str(path) in files:
                raise INVALID_PACK(f"{name} holds two files named {path}.")
            # Other methods cannot stop at a size while they expand.
            if member.compress_type not in (ZIP_STORED, ZIP_DEFLATED):
                raise INVALID_PACK(f"{name} uses an unusual compression. Zip it again with the usual one, Deflate.")
            with archive.open(member) as stream:
                files[str(path)] = stream.read(room + 1)
            if (room := room - len(files[str(path)])) < 0:
                raise INVALID_PACK(f"{name} is larger than {MAX_BYTES // 2**20} MiB when unzipped.")
    return files


def _is_content(path: PurePosixPath) -> bool:
    # `zip -r pack.zip ../pack` keeps the two dots.
    name, is_hidden = path.name.lower(), any(part.startswith((".", "__MACOSX")) and part != ".." for part in path.parts)
    return name.endswith(SUFFIXES) and not name.endswith(SCHEMA_SUFFIX) and not is_hidden
