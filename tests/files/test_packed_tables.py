import gzip
import io
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pytest

from unswayed.files.tables import read_table, unpacking

FRAME = pd.DataFrame({"a": [1.5, 2.0], "b": [3, 4]})
CSV, PARQUET = FRAME.to_csv(index=False).encode(), FRAME.to_parquet()
ZEROS = b"a,b\n" + b"0,0\n" * 200_000


def zipped(entries):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in entries.items():
            archive.writestr(name, content)
    return file.getvalue()


def workbook(**place):
    file = io.BytesIO()
    FRAME.to_excel(file, index=False, **place)
    return file.getvalue()


@pytest.fixture
def read(tmp_path):
    def read(content):
        (tmp_path / "table").write_bytes(content)
        return read_table(tmp_path / "table").X

    return read


@pytest.mark.parametrize("content", [CSV, PARQUET, workbook()], ids=["csv", "parquet", "excel"])
def test_any_format_may_be_gzipped_or_alone_in_a_zip(read, content):
    from_a_mac = {"data/": b"", "data/t": content, "__MACOSX/data/._t": b"?"}
    for packed in gzip.compress(content), zipped({"t": content}), zipped(from_a_mac):
        assert read(packed).to_dict("list") == FRAME.to_dict("list")


SWOLLEN = {
    "gzip": gzip.compress(ZEROS),
    "zip": zipped({"t": ZEROS}),
    "zip in a zip": zipped({"t": zipped({"a": ZEROS, "b": b""})}),
    "parquet": pd.DataFrame({"a": np.zeros(2_000_000)}).to_parquet(),
    "libsvm": b"1 9999:1\n" * 20,
    "sheet": workbook(startrow=9999, startcol=999),
}


@pytest.mark.parametrize("kind", SWOLLEN)
def test_a_small_file_may_not_unpack_to_a_huge_table(read, monkeypatch, kind):
    monkeypatch.setattr(unpacking, "HARMLESS_SIZE", 100_000)
    with pytest.raises(ValueError, match="past the limit of 200 times as many"):
        read(SWOLLEN[kind])


def test_a_far_cell_of_a_sheet_is_refused(read):
    book = openpyxl.load_workbook(io.BytesIO(workbook()))
    book.active["XFD1048576"] = 1
    book.save(file := io.BytesIO())
    with pytest.raises(ValueError, match="limit"):
        read(file.getvalue())


def test_a_small_table_may_pack_very_well(read):
    assert read(SWOLLEN["gzip"]).shape == (200_000, 2)


def test_a_zip_that_understates_its_size_is_refused(read):
    size = len(ZEROS).to_bytes(4, "little")
    with pytest.raises(ValueError, match="fails its checksum"):
        read(SWOLLEN["zip"].replace(size, (9).to_bytes(4, "little")))


def test_a_zip_of_several_tables_is_refused(read):
    with pytest.raises(ValueError, match="zip of several files"):
        read(zipped({"train.csv": CSV, "test.csv": CSV}))
