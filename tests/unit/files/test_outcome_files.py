from decimal import Decimal

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from questledger.adapters.files import outcome_export, outcome_files
from questledger.adapters.files.outcome_export import export_context
from questledger.adapters.files.outcome_files import OutcomeFile
from questledger.adapters.memory.outcome_chunks import MemoryChunkStore
from questledger.adapters.outcome_store.reader import PackedContexts
from questledger.adapters.outcome_store.writer import PackedWriter
from questledger.domain.outcomes.publication import WorldSet
from questledger.domain.refusals import Refused

pytestmark = pytest.mark.anyio


async def stored(table):
    chunk_store = MemoryChunkStore()
    await PackedWriter(chunk_store, lease_s=0).publish(WorldSet("s", {"s": table}))
    store = PackedContexts(chunk_store)
    return store, await store.get_by_scope_id("s")


async def columns_of(path, **options):
    return dict((await stored(OutcomeFile(path, **options)))[1].columns)


@pytest.mark.parametrize(
    "text",
    [
        "won,gold\n1,1234.5\n0,\n",
        "\ufeffMy forecast;\r\n;\r\nwon;gold\r\nTRUE;1.234,5\r\n;\r\nFALSE;#N/A\r\n",
        "won;gold\n1;1234,5\n0;nan\n",
        ",won,gold\n0,True,1234.5\n1,False,NA\n",
        "# model = demo\nwon,gold\n# Adaptation terminated\n# 0.5, 0.7\n1,1234.5\n0,nan\n#\n",
    ],
)
async def test_a_csv_imports_to_the_same_values_however_it_was_saved(tmp_path, text):
    (path := tmp_path / "t.csv").write_text(text, newline="")

    np.testing.assert_equal(await columns_of(path), {"won": [True, False], "gold": [1234.5, np.nan]})


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"team,wins\nKC,1\n", "t.csv: Line 2, column 'team': 'KC' is not a number. If the column is not an outcome"),
        (b"a,b\n1,2\n3,4\nTotal,6\n", "Line 4"),
        (b"a,,b\n1,2,3\n", "column 2, which has no name"),
        (b"a\n1\n1_0\n", "not a number"),
        (b"a\n123456789012345678901\n", "more digits"),
        (b"a,b\n", "is empty"),
        (b"PK\x03\x04", "workbook"),
        (b"PAR1 cut short", "not a whole Parquet file"),
    ],
)
async def test_a_file_that_cannot_be_read_names_the_cause(tmp_path, content, cause):
    (path := tmp_path / "t.csv").write_bytes(content)

    with pytest.raises(Refused, match=cause):
        await columns_of(path)


async def test_parquet_types_become_numbers_and_text_must_be_ignored(tmp_path):
    table = {
        "b": [True, None, False],
        "i": pa.array([-1, 2, None], pa.int8()),
        "d": [Decimal("0.10"), Decimal("2.35"), None],
        "n": [None] * 3,
        "team": ["x", "y", "z"],
    }
    pq.write_table(pa.table(table), path := tmp_path / "t.parquet", row_group_size=2)

    expected = {"b": [1, np.nan, 0], "i": [-1, 2, np.nan], "d": [0.1, 2.35, np.nan], "n": [np.nan] * 3}
    np.testing.assert_equal(await columns_of(path, ignore={"team"}), expected)
    with pytest.raises(Refused, match="'team' holds string"):
        await columns_of(path)


@pytest.mark.parametrize("file_format", ["csv", "parquet"])
async def test_an_export_imports_to_the_same_values(tmp_path, monkeypatch, file_format):
    monkeypatch.setattr(outcome_files, "_BLOCK_CELLS", 100)
    monkeypatch.setattr(outcome_files, "_HELD_CELLS", 300)
    monkeypatch.setitem(outcome_export._BLOCK_VALUES, file_format, 200)
    rng = np.random.default_rng(5)
    columns = {
        "=cmd()": rng.random(333) < 0.5,
        "a.b, c": np.append(rng.normal(size=331), [np.nan, np.inf]),
        "a": np.append(rng.integers(-9, 9, 332), 2**62 + 1),
    }
    store, context = await stored(columns)

    with (path := tmp_path / "out").open("wb") as target:
        await export_context(store, context.manifest, list(columns), target, file_format)

    imported = await columns_of(path)
    assert list(imported) == list(columns)
    np.testing.assert_equal(imported, columns)
    assert imported["a"][-1] == 2**62 + 1
    assert not path.read_bytes().startswith(b"=")
