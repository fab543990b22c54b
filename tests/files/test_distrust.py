"""A few lines never change how the others are read."""

import gzip
import io
import time
import zipfile
from collections import Counter
from datetime import timedelta

import openpyxl
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from poisoned_files import WAYS, edited, save

from unswayed.columns import Column, Schema
from unswayed.files.layout import Layout
from unswayed.files.tables import Distrust, Request, formats, read_table
from unswayed.runtime.errors import InputError

BUDGET = 3


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("distrust") / "table"

    def read(data, target="label", budget=BUDGET, **options):
        path.write_bytes(data.encode() if isinstance(data, str) else data)
        distrust = budget and Distrust(budget)
        rows = read_table(path, Request(Layout(**options), target, distrust=distrust))
        return rows, distrust and distrust.max_radius

    return read


def contents(rows):
    """What a learner sees: the columns with their kinds, and the rows in no order."""
    kinds = {name: cells.dtype == "category" for name, cells in rows.X.items()}
    columns = [
        cells.astype(object if kinds[name] else float).astype(str) for name, cells in rows.X.items()
    ]
    return kinds, Counter(map(repr, zip(*columns, rows.y.tolist(), strict=True)))


def assert_near(read, first, second, spent, target="label", **options):
    (kinds, rows), radius = contents((found := read(first, target, **options))[0]), found[1]
    assert spent <= radius
    try:
        other_kinds, others = contents(read(second, target, **options)[0])
    except InputError:
        return
    assert other_kinds == kinds
    assert (rows - others).total() + (others - rows).total() <= spent


@pytest.mark.parametrize("way", WAYS)
def test_a_clean_file_is_read_as_ever_and_withstands_the_budget(read, way):
    saved = WAYS[way]
    rows, radius = read(saved.data(), saved.target, **saved.options)
    trusted, _ = read(saved.data(), saved.target, None, **saved.options)
    assert len(rows) == len(saved.body)
    assert contents(rows) == contents(trusted)
    assert radius >= BUDGET


@pytest.mark.parametrize("way", WAYS)
@settings(derandomize=True, deadline=None, max_examples=25)
@given(data=st.data(), skip=st.booleans())
def test_edits_within_the_cap_leave_the_other_rows_as_they_were(read, way, data, skip):
    saved = WAYS[way]
    options = {**saved.options, "skip_bad_lines": skip}
    radius = read(saved.data(), saved.target, **options)[1]
    body, spent = data.draw(edited(saved, data.draw(st.sampled_from([2, int(radius)]))))
    assert_near(read, saved.data(), saved.data(body), spent, saved.target, **options)


@pytest.mark.parametrize(
    ("way", "radius"),
    [
        ("plain", 47),
        ("european", 47),
        ("margin", 47),
        ("empty column", 3),
        ("thousandths", 3),
        ("sparse columns", 4),
    ],
)
def test_the_cap_is_what_the_thinnest_lead_allows(read, way, radius):
    assert read(WAYS[way].data())[1] == radius


def test_one_edit_past_the_cap_does_change_the_reading(read):
    empty, marked = WAYS["empty column"], WAYS["thousandths"]
    assert read(empty.data() + b"hello,1,ok\n" * 4)[0].X["empty"].dtype == "category"
    assert read(marked.data() + b'"20,5",1,ok\n' * 4)[0].X["thousandths"].median() > 20_000


def test_stated_options_lift_the_cap(read):
    assert read(WAYS["empty column"].data(), drop=("empty",))[1] == 47
    assert read(WAYS["empty column"].data(), categorical=("empty",))[1] == 47
    assert read(WAYS["thousandths"].data(), decimal=".")[1] == 47


@pytest.mark.parametrize("skip", [False, True])
@pytest.mark.parametrize(
    ("way", "first", "last", "cause"),
    [
        ("thousandths", '"20,5",20,ok', "", "decimal mark rests on 1 of its rows"),
        ("thousandths", '0.5,20,ok\n"20,5",20,ok', "", "line 3 holds '20,5'.*--decimal"),
        ("empty column", "", "hello,1,ok", "kind of column 'empty'.*--categorical"),
        ("line breaks", '1,"Bern,ok', "", "line 2 opens a quote"),
        ("plain", '1,"Bern,ok', '1,Bern",ok', "line 2 opens a quote.* to line 51"),
        ("plain", "\r".join(["1,Bern,ok"] * 50), "", "line 2 holds a line end of another kind"),
        ("old mac", "\n".join(["1,Bern,ok"] * 50), "", "line 2 holds a line end of another kind"),
        ("whole", "1,€5,9", "", "line 2 holds '€5'"),
        ("whole", "1,$5,007", "", "mixes numbers with codes"),
        ("flags", "1,1,1", "", "holds 'false' among the numbers"),
        ("units", "99 kg,1,ok", "", "mixes numbers with codes or units"),
        ("plain", "1,''=1,ok\n" * 60, "", "apostrophe|only 48 kept"),
        ("margin", "x,1,Bern,ok", "", "column_1 has no name"),
        ("no header, trailing", "1,Bern,ok,x", "", "whether there is a column_4"),
    ],
)
def test_a_line_that_would_sway_the_others_is_named(read, way, first, last, cause, skip):
    saved = WAYS[way]
    body = filter(None, [first.encode(), *saved.body, last.encode()])
    with pytest.raises(InputError, match=cause):
        read(saved.data(list(body)), saved.target, **saved.options, skip_bad_lines=skip)


def test_wide_characters_cannot_be_shifted_by_a_byte(read):
    saved = WAYS["wide characters"]
    body = ["1\tB".encode("utf-16-le") + b"x", *saved.body[:30], b"x" + "\tok".encode("utf-16-le")]
    with pytest.raises(InputError, match="one line could change where others end"):
        read(saved.data(body + saved.body[30:]), **saved.options)
    for encoding in ("utf-16-le", "utf-16-be"):
        data = ("\ufeff" + WAYS["plain"].data().decode()).encode(encoding)
        assert len(read(data, encoding="utf-16")[0]) == 48


def test_a_line_far_down_never_becomes_the_header(read):
    saved = save("amount,city,label")
    wide = b",".join(b"c%d" % n for n in range(9)) + b",label"
    crowd = [wide, *[b"1," * 9 + b"ok", b"2," * 9 + b"fraud"] * 40]
    for target in ("label", "last"):
        with pytest.raises(InputError, match="--header-line"):
            read(saved.data(saved.body + crowd), target, skip_bad_lines=True)


def test_padded_headers_further_down_are_never_rows(read):
    saved = save("city,term,label")._replace(head=[b"city ,term ,label "])
    body = saved.body + saved.head * 5
    assert_near(read, saved.data(body), saved.data([*body, b""]), 1)


def test_the_size_of_a_piece_makes_no_difference(read, monkeypatch):
    saved = WAYS["line breaks"]
    whole = contents(read(saved.data())[0])
    monkeypatch.setattr(formats, "_PIECE_CHARACTERS", 90)
    assert contents(read(saved.data())[0]) == whole


def as_workbook(frame):
    frame.to_excel(file := io.BytesIO(), index=False)
    return file.getvalue()


def as_arff(frame):
    header = "".join(f"@attribute {name} string\n" for name in frame)
    return f"@relation r\n{header}@data\n" + frame.to_csv(index=False, header=False, na_rep="?")


@pytest.mark.parametrize(
    "write", [as_workbook, as_arff, lambda frame: frame.astype("string").to_parquet()]
)
@pytest.mark.parametrize(
    "cells",
    [
        {"empty": "hello"},
        {"amount": "20,5"},
        {"amount": "many"},
        {"code": True},
        {"label": "007"},
        {"label": True},
        {"label": 2},
    ],
    ids=str,
)
def test_other_formats_keep_the_promise(read, write, cells):
    amounts, codes = [f"{n / 8:.3f}" for n in range(30)], [1, "a", "b"] * 10
    clean = pd.DataFrame({"empty": None, "amount": amounts, "code": codes, "label": [9, 10] * 15})
    poisoned = pd.concat([clean[:1].assign(**cells).astype(object), clean.astype(object)])
    assert_near(read, write(clean), write(poisoned), 1, skip_bad_lines=True)


LIBSVM = "".join(f"{n % 2} 1:{n} 3:1\n" for n in range(20))


@pytest.mark.parametrize("line", ["1 9:1", "1 0:1", "1 4:0", "label,x", "@relation r"])
def test_a_line_of_libsvm_adds_no_column(read, line):
    assert read(LIBSVM)[1] == BUDGET
    with pytest.raises(InputError):
        read(f"{line}\n{LIBSVM}", skip_bad_lines=True)


def test_a_line_never_makes_a_table_libsvm(read):
    data = WAYS["spaces"].data()
    assert len(read(data.replace(b"\n", b"\n1 1:2 2:3\n", 1), skip_bad_lines=True)[0]) == 49


@pytest.mark.parametrize(
    "lines",
    [
        "label feature_1 feature_3\n" + LIBSVM,
        f"@relation r\n{LIBSVM}@attribute feature_1 real\n@attribute label real\n@data\n1,1\n2,0",
    ],
    ids=["header", "arff"],
)
def test_a_few_lines_never_make_libsvm_another_format(read, lines):
    with pytest.raises(InputError, match="most of its lines are LIBSVM"):
        read(lines)


def test_times_beside_numbers_are_not_libsvm(read):
    lines = "".join(f"{n}\t12:{n:02}\t{n % 2}\n" for n in range(20))
    assert read("n\ttime\tlabel\n" + lines)[1] == 19


@pytest.mark.parametrize(
    ("head", "row", "lines"),
    [
        ("#code,label\n", "#{},1", "{}0 1:1\n1 1:2\n0 1:3\n1 1:4\n"),
        (
            "%x,label\n",
            "{},1",
            "@relation r\n{}@attribute x real\n@attribute label real\n@data\n1,1",
        ),
    ],
    ids=["libsvm", "arff"],
)
def test_rows_that_another_format_passes_over_count_as_left_out(read, head, row, lines):
    rows = "".join(row.format(n) + "\n" for n in range(12))
    assert read(head + rows)[1] == 11
    with pytest.raises(InputError, match="lines are left out"):
        read(head + lines.format(rows))


def zipped(data, method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        archive.writestr(zipfile.ZipInfo("table"), data, method)
    return file.getvalue()


@pytest.mark.parametrize("end", [b"\n", b"\r"])
def test_a_first_line_never_passes_for_a_zip(read, end):
    lines = zipped("0 1:1\n1 1:2\n" * 9) + end + LIBSVM.encode().replace(b"\n", end)
    assert len(read(lines, budget=None)[0]) == 18
    with pytest.raises(InputError, match="a line put in front"):
        read(lines)


def test_packed_files_are_read_by_their_name_or_their_bytes(read, tmp_path):
    data = WAYS["plain"].data()
    assert read(gzip.compress(data, mtime=0))[1] == read(zipped(data))[1] == 47
    (path := tmp_path / "table.zip").write_bytes(zipped(data, zipfile.ZIP_STORED))
    assert len(read_table(path, Request(target="label", distrust=Distrust(BUDGET)))) == 48
    path.write_bytes(zipped(as_workbook(pd.DataFrame({"x": 1, "label": [0, 1]})) + data * 9))
    with pytest.raises(InputError, match="a line put in front"):
        read_table(path, Request(target="label", distrust=Distrust(BUDGET)))


def test_rows_of_another_shape_cannot_swallow_the_table(read):
    saved = WAYS["no header"]
    body = [*[b"1,a,,ok", b"2,b,,fraud"] * 3, b'1,"x', *saved.body, b'x",,ok']
    with pytest.raises(InputError, match="line 7 opens a quote"):
        read(saved.data(body), saved.target, **saved.options)
    saved = WAYS["spaces"]
    body = [b"amount,city,label", *[b"1,a,ok", b"2,b,fraud"] * 3, b'1,"x', *saved.body, b'x",ok']
    with pytest.raises(InputError, match="Pass --separator"):
        read(saved.data(body))


def test_lines_left_out_lower_the_cap_as_they_could_become_the_table(read):
    saved, options = WAYS["no header"], {"no_header": True, "skip_bad_lines": True}
    body = saved.body + [b"1,2,3,ok"] * 40
    assert read(saved.data(body), "last", **options)[1] == 8
    assert read(saved.data(body + [b"1,2,3,fraud"] * 9), "last", **options)[0].X.shape == (49, 3)


def test_a_column_of_missing_words_is_empty_however_it_is_parsed(read):
    lines = "".join(f"{n},?,{n % 2}\n" for n in range(20))
    assert list(read(lines, "last", no_header=True)[0].X) == ["column_1"]
    with pytest.raises(InputError, match="whether there is a column_2"):
        read(lines + "1,1 000,1\n", "last", no_header=True)


def test_a_byte_order_mark_is_dropped_from_any_line(read):
    lines = "\ufeff" + "a,ok\nb,fraud\n" * 9
    assert_near(read, lines, "c,ok\n" + lines, 1, "last", no_header=True)


def as_sheet(rows):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    book.save(file := io.BytesIO())
    return file.getvalue()


@pytest.mark.parametrize(
    ("cell", "added", "read_as"),
    [(1.5, ["9" * 20, "0,5", 1], 1.5), (timedelta(hours=1), ["x", 1, 1], "1:00:00")],
)
def test_a_text_in_a_sheet_leaves_its_typed_cells_as_they_were(read, cell, added, read_as):
    rows = [["a", "b", "label"], *([cell, n, n % 2] for n in range(12))]
    for table in (rows, [*rows, added]):
        assert read(as_sheet(table))[0].X["a"].tolist()[:12] == [read_as] * 12


def test_a_sheet_with_no_header_has_no_last_column(read):
    sheet = as_sheet([n, n % 2, n] for n in range(12))
    assert list(read(sheet, "2", no_header=True, drop=("3",))[0].X) == ["column_1"]
    with pytest.raises(InputError, match="by its number"):
        read(sheet, "2", no_header=True, drop=("last",))


def test_rows_have_no_say_in_how_pinned_columns_are_found(tmp_path):
    def read(data, names, **options):
        (path := tmp_path / "table").write_bytes(data)
        schema = Schema(tuple(map(Column, names)), named=True)
        return read_table(path, Request(Layout(**options), "1", None, schema, distrust=Distrust(1)))

    rows = [[n % 2, 2, 3] for n in range(8)]
    for table in (rows, [*rows, [1, 2, 3, 4]]):
        found = read(as_sheet(table), ["column_3", "column_2"], no_header=True)
        assert found.X.iloc[0].tolist() == [3, 2]
    with pytest.raises(InputError, match="by their indices"):
        read(LIBSVM.encode(), ["a", "b", "c"])


def test_thousands_of_digits_are_read(read):
    lines = f"n,label\n{'0' * 5000}{2**53 + 1},ok\n" + "1,fraud\n" * 9
    assert read(lines)[0].X["n"].iloc[0] == 2**53 + 1


@pytest.mark.parametrize("words", ["192.168.0.1", '"1,2"'])
def test_marks_among_words_put_no_cap_on_whole_numbers(read, words):
    assert read("text,n,label\n" + f"{words},100,spam\nhi,1,ok\nho,2,ok\n" * 40)[1] >= 39


def test_a_text_with_no_header_may_not_be_named_as_packed(tmp_path):
    (path := tmp_path / "table.gz").write_text(LIBSVM)
    with pytest.raises(InputError, match="rename it"):
        read_table(path, Request(target="label", distrust=Distrust(BUDGET)))
    path.write_bytes(WAYS["plain"].data())
    assert len(read_table(path, Request(target="label", distrust=Distrust(BUDGET)))) == 48


@pytest.mark.parametrize(
    ("line", "kept"),
    [("," * 300_000, 0), ("1,a" + "\u0301\u0316" * 300_000 + ",ok", 1)],
    ids=["cells", "accents"],
)
def test_one_huge_line_does_not_hold_the_reader_up(read, line, kept):
    saved, start = WAYS["plain"], time.process_time()
    rows, _ = read(saved.data([line.encode(), *saved.body * 20]))
    assert len(rows) == 960 + kept
    assert time.process_time() - start < 5
