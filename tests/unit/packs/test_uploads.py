"""A pack that was uploaded as a zip."""

import io
from zipfile import ZipFile, ZipInfo

from questledger.adapters.packs.uploads import read_upload


def test_a_zipped_file_with_no_name_is_skipped():
    with ZipFile(zipped := io.BytesIO(), "w") as archive:
        archive.writestr("pack.yaml", "templates: {hunt: {}}")
        archive.writestr(ZipInfo(""), "not a pack")

    assert list(read_upload(zipped.getvalue(), "pack.zip").value.templates) == ["hunt"]
