import gzip
import io
import sys

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from unswayed.columns import Column, Schema
from unswayed.files.layout import Layout
from unswayed.files.tables import Request, csv_bytes, formats, read_chunks, read_table
from unswayed.runtime.errors import InputError

CLEAN = """amount,visits,city,member,label
1234.5,3,Zürich,true,fraud
-0.25,,Málaga,false,None
7,12,NA,true,NA
19.75,4,,false,fraud
"""
COLUMNS = {
    "amount": [1234.5, -0.25, 7, 19.75],
    "visits": [3, None, 12, 4],
    "city": ["Zürich", "Málaga", "NA", None],
    "member": [True, False, True, False],
}
LABELS = ["fraud", "None", "NA", "fraud"]
HEADER, *LINES = CLEAN.splitlines()
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")


@pytest.fixture
def read(tmp_path):
    def read(content, target="label", schema=None, classes=None, id=None, **flags):
        path = tmp_path / "table"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        read.notes = []
        return read_table(
            path, Request(Layout(**flags), target, id, schema, classes, read.notes.append)
        )

    return read


def values(X):
    return {name: [None if pd.isna(v) else v for v in cells.tolist()] for name, cells in X.items()}


def each_line(change, text=CLEAN):
    return "".join(change(line) + "\n" for line in text.splitlines())


def workbook(**sheets):
    file = io.BytesIO()
    with pd.ExcelWriter(file, engine="openpyxl") as writer:
        for name, rows in sheets.items():
            pd.DataFrame(map(dict, map(enumerate, rows))).to_excel(
                writer, sheet_name=name, header=False, index=False
            )
    return file.getvalue()


GRID = [HEADER.split(","), *map(list, zip(*COLUMNS.values(), LABELS, strict=True))]
ARFF = """% made by hand
@RELATION payments
@attribute amount numeric
@attribute 'visits' real
@attribute city {Zürich, Málaga, NA}
@attribute member string
@attribute label {fraud, None, NA}
@data
1234.5,3,Zürich,true,fraud
-0.25,?,'Málaga',false,None,
% a comment
7,12,NA,true,NA
19.75,4,?,false,fraud
"""
SAVED = {
    "clean": CLEAN,
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "semicolons": CLEAN.replace(",", ";"),
    "decimal commas": EUROPEAN,
    "thousands points": EUROPEAN.replace("1234", "1.234"),
    "thousands spaces": EUROPEAN.replace("1234", "1\u00a0234"),
    "thousands commas": CLEAN.replace("1234.5", '"1,234.5"'),
    "dollars": CLEAN.replace("1234.5", '"$1,234.50"').replace("-0", "-$0").replace("\n7", "\n$ 7"),
    "euros": EUROPEAN.replace("1234,5", "1.234,50\u00a0€").replace("19,75", "19,75€"),
    "reais": EUROPEAN.replace("1234", "R$ 1.234").replace("-0", "R$ -0"),
    "francs": CLEAN.replace("1234", "CHF 1'234").replace("19.75", "19.75 CHF"),
    "aligned by spaces": each_line(lambda s: "  " + s.replace(",,", ",?,").replace(",", "   ")),
    "bom": CLEAN.encode("utf-8-sig"),
    "windows": CLEAN.replace("\n", "\r\n"),
    "old mac": CLEAN.replace("\n", "\r"),
    "separate accents": CLEAN.replace("ü", "u\u0308"),
    "gzip": gzip.compress(CLEAN.encode()),
    "padded": each_line(lambda line: line.replace(",", " , ") + " "),
    "quoted": each_line(lambda line: '"' + line.replace(",", '","') + '"'),
    "question marks": CLEAN.replace(",,", ",?,"),
    "missing words": CLEAN.replace("-0.25,,", "\u22120.25,N/A,").replace("true", "TRUE"),
    "blank rows": "\n" + CLEAN.replace("None\n", "None\n\n  \n,,,,\n") + ",,,,\n\n",
    "title": "Payments, May\n\n" + CLEAN,
    "padded title": "Payments,,,,\nExported,today,,,\n" + CLEAN,
    "two headers": "Money,Use,Place,Club,Truth\n" + CLEAN,
    "sep line": "sep=;\n" + EUROPEAN,
    "sections": "\n".join(["North,,,,", HEADER, *LINES[:2], "South,,,,", HEADER, *LINES[2:]]),
    "trailing separators": each_line(lambda line: line + ","),
    "trailing in rows only": each_line(lambda line: line + "," * (line != HEADER)),
    "trailing in header only": CLEAN.replace("label", "label,"),
    "excel": workbook(data=[["Payments"], [], *GRID]),
    "excel with notes": workbook(notes=[["The label column"], ["label"]], data=GRID),
    "parquet": pd.DataFrame({**COLUMNS, "label": LABELS}, [9, 8, 3, 4]).to_parquet(),
    "arff": ARFF,
}


@pytest.mark.parametrize("way", SAVED)
def test_every_way_of_saving_gives_the_same_rows(read, way):
    rows = read(SAVED[way])
    assert values(rows.X) == COLUMNS
    assert rows.y.tolist() == LABELS
    assert Schema.infer(rows.X).categorical.tolist() == [False, False, True, False]


@pytest.mark.parametrize("title", ["", "Payments\n"])
@pytest.mark.parametrize("cells", ["{},DE", "DE,shop{}"])
@pytest.mark.parametrize("frauds", [{0, 3, 7}, {4}, {9}])
def test_a_label_is_never_taken_for_the_name_of_its_column(read, title, cells, frauds):
    labels = ["fraud" if n in frauds else "ok" for n in range(10)]
    body = "".join(f"{cells.format(n % 2)},{label}\n" for n, label in enumerate(labels))
    assert read(f"{title}a,b,fraud\n{body}", "fraud").y.tolist() == labels
    with pytest.raises(ValueError, match="no such column"):
        read(f"{title}a,b,label\n{body}", "fraud")
    with pytest.raises(ValueError, match="--no-header"):
        read(title + body, "fraud")


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-16-le", "mac-roman", "utf-8"])
def test_a_named_encoding_is_used(read, encoding):
    mark = "\ufeff" * (encoding in ("utf-8", "utf-16-le"))
    assert values(read((mark + CLEAN).encode(encoding), encoding=encoding).X) == COLUMNS


def test_a_byte_that_is_not_text_is_found_far_down(read, monkeypatch):
    monkeypatch.setattr(formats, "_PIECE_CHARACTERS", 2000)
    with pytest.raises(ValueError, match="line 5002 is not UTF-8"):
        read(b"a,label\r\n" + b"1,x\r\n" * 5000 + b"2,M\xe1laga\r\n" + b"1,x\r\n" * 5000)
    with pytest.raises(ValueError, match="line 1 is not utf-16 text"):
        read(CLEAN.encode("utf-16-le"), encoding="utf-16")


def test_plain_ascii_is_never_taken_for_another_encoding(read):
    assert set(read("a,label\n" + "+AGEAYg-,n\nx+ADw-y,p\n" * 20).X["a"]) == {"+AGEAYg-", "x+ADw-y"}


@pytest.mark.parametrize("target", ["label", "1"])
@pytest.mark.parametrize(("separator", "inner"), ["\t,", "\t;", ";,", "|,", ",|", ",;"])
def test_cells_may_hold_lists(read, separator, inner, target):
    lists = [inner.join("abcd"), inner.join("efgh")] * 20
    lines = [f"label{separator}a", *(f"x{separator}{cell}" for cell in lists)]
    assert read("\n".join(lines), target).X["a"].tolist() == lists


def test_arff_is_read_as_weka_reads_it(read):
    rows = read(
        "@relation r % a remark\n@attribute 'a b' INTEGER % whole, but not always\n"
        '@attribute day date "yyyy-MM-dd HH"\n@attribute integer date\n'
        "@attribute label {5%, 'a % b'}\n@data\n"
        "1.7,'2020-01-01 10',2020-01-01T10:00:00,5% % first\n-0.9,?,?,'a % b'% it's the last\n"
    )
    assert values(rows.X) == {
        "a b": [1.7, -0.9],
        "day": ["2020-01-01 10", None],
        "integer": ["2020-01-01T10:00:00", None],
    }
    assert rows.y.tolist() == ["5%", "a % b"]


HUGE = [2**53 + 1, None, -(2**62) - 1]


@pytest.mark.parametrize(
    "content",
    [
        f"a,label\n{HUGE[0]},x\n,y\n{HUGE[2]},x\n",
        f'a,label\n"{HUGE[0]:,}",x\nNA,y\n{HUGE[2]}.0,x\n',
        pd.DataFrame({"a": pd.array(HUGE, "Int64"), "label": list("xyx")}).to_parquet(),
    ],
    ids=["csv", "spelled", "parquet"],
)
def test_whole_numbers_that_float64_cannot_hold_stay_exact(read, content):
    assert values(read(content).X) == {"a": HUGE}


def test_true_and_one_are_two_categories_in_a_workbook(read):
    cells = [True, 1, "a", "b", "c"]
    rows = read(workbook(data=[["a", "label"], *([cell, "x"] for cell in cells)]))
    assert rows.X["a"].tolist() == list(map(str, cells))


def test_standard_input_need_not_be_seekable(monkeypatch):
    pipe = io.BytesIO(SAVED["gzip"])
    pipe.seekable = lambda: False
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(pipe))
    assert values(read_table("-", Request(target="label")).X) == COLUMNS


FAULTS = [
    ("\n".join(LINES), "line 1 looks like data.*--no-header"),
    ("a,x,no\nb,y,yes\na,y,no\nb,x,no\n", "line 1 looks like data"),
    (CLEAN.replace("7,12,", "7,"), "line 4 has 4 cells.* 5 columns.*--skip-bad-lines"),
    (CLEAN.replace("7,12,", "7,1,2,"), "line 4 has 6 cells"),
    (CLEAN.replace("1234.5", "1,234.5"), "line 2 has 6 cells"),
    (CLEAN.replace("7,12,", "7,twelve,"), "line 4 holds 'twelve' in the numeric column 'visits'"),
    (CLEAN.replace("Málaga", '"two\nlines"').replace("7,12", "7,x"), "line 5 holds 'x'"),
    (CLEAN.replace("19.75", "1e999"), "line 5 holds infinity in column 'amount'"),
    (CLEAN.replace("19.75", "1_0"), "line 5 holds '1_0'"),
    (CLEAN.replace(",None", ',"None'), "line 3 opens a quote"),
    (CLEAN.replace(",None", ","), "line 3 has no label"),
    (CLEAN.replace("false,fraud", "false,Fraud."), "line 5 spells the label 'fraud' as 'Fraud.'"),
    (CLEAN + "Total,19,,,\n", "line 6 is a total"),
    (CLEAN.replace("visits", "amount"), "2 columns are named 'amount'"),
    (CLEAN.replace("label", "labels"), "no such column. Did you mean 'labels'"),
    ("a;b;label\n1.234;1;x\n2.500;2;y\n", "line 2 holds '1.234'.*--decimal"),
    ("a,label\n1,0.5\n2,1.5\n", "line 2 holds 0.5.*not a class"),
    ("a,label\n1,0\n2,1\n3,NA\n", "line 4 holds 'NA'.*--categorical 'label'"),
    ("a,label\n" + "".join(f"{n} kg,x\n" for n in range(20)), "line 2 holds '0 kg'"),
    ("a,label\n$5,x\n€6,y\n$7,x\n", "line 3 holds '€6' in the numeric column"),
    ("a,label\n$5,x\n1$2,y\n$7,x\n", r"line 3 holds '1\$2'"),
    ("a,label\n1,0\n2,1\n3,$x\n", r"line 4 holds '\$x'"),
    ("a,label\n1,007\n2,7\n", "spells the label '007' as '7'"),
    ("a,label\n#REF!,x\n#REF!,y\n3,x\n", "line 2 holds '#REF!'"),
    (workbook(data=[*GRID, ["#DIV/0!", *GRID[1][1:]]]), "row 6 holds '#DIV/0!'"),
    (HEADER, "no rows"),
    ("", "empty"),
    (bytes(range(256)) * 4, "line 1 is not UTF-8 text"),
    (CLEAN.replace("ü", "u").encode("cp1252"), "line 3 is not UTF-8.*--encoding cp1252"),
    (CLEAN.encode("utf-16"), "line 1 is not UTF-8.*--encoding utf-16"),
    ("a,label\n1,x\n".encode("utf-16-le"), "line 1 is not UTF-8"),
    (CLEAN + '1,2,Oslo,true,"fr', "line 6 opens a quote"),
    (SAVED["gzip"][:-9], "cut short"),
    (SAVED["parquet"][:-9], "Parquet file is damaged"),
    (SAVED["excel"][:-99], "damaged or cut short"),
    (workbook(May=GRID, June=GRID), "several sheets, 'May', 'June'.*--sheet"),
    (ARFF.replace("7,12,", "7,,12,"), "line 12 does not fit the 5 attributes"),
    ("1 1:2\n-1 1:x\n", "line 2 is not a label followed by"),
    ("1 99999999:2\n", "columns is past the limit"),
]


@pytest.mark.parametrize(("content", "cause"), FAULTS, ids=[cause for _, cause in FAULTS])
def test_a_fault_is_named(read, content, cause):
    with pytest.raises(ValueError, match=f"table: .*{cause}"):
        read(content)


def test_flags_settle_what_is_ambiguous(read):
    unnamed = read("\n".join(LINES), "last", no_header=True, drop=("2,column_3",))
    assert values(unnamed.X) == {"column_1": COLUMNS["amount"], "column_4": COLUMNS["member"]}
    assert values(read("2019,2020\n1,2\n", "2020", header_line=1).X) == {"2019": [1]}
    assert len(read(workbook(May=GRID, June=GRID[:3]), sheet="june")) == 2
    assert values(read("a;label\n1.234;x\n", decimal=",").X) == {"a": [1234]}
    assert values(read("a;label\n1.234;x\n", decimal=".").X) == {"a": [1.234]}
    assert values(read("a~label\n007~x\n", separator="~", categorical=("a",)).X) == {"a": ["007"]}
    assert read("a,label\n1,é\n".encode("cp850"), encoding="cp850").y.tolist() == ["é"]
    assert read("x,label\n1,a\n2,A\n", categorical=("label",)).y.tolist() == ["a", "A"]


def test_skipped_lines_are_reported_and_leave_the_rest_as_it_is(read):
    rows = read(CLEAN + "1,2\n3,many,Oslo,true,fraud\n4,4,Oslo,true,\n", skip_bad_lines=True)
    assert values(rows.X) == COLUMNS
    assert rows.X.index.tolist() == [2, 3, 4, 5]
    assert sorted(note.split("skipped: ")[1][:6] for note in read.notes) == [
        "line 6",
        "line 7",
        "line 8",
    ]


def test_libsvm_fills_in_zeros_and_the_models_last_columns(read):
    rows = read("+1 1:0.5 3:2 \n-1 2:1e-3 # note\n")
    assert values(rows.X) == {"feature_1": [0.5, 0], "feature_2": [0, 0.001], "feature_3": [2, 0]}
    assert rows.y.tolist() == [1, -1]
    assert read("1 1:4\n", None, Schema.infer(rows.X)).X.to_numpy().tolist() == [[4, 0, 0]]


@pytest.mark.parametrize("spell", [str, lambda text: f'" {text} "', lambda t: t.replace(".", ",")])
def test_numbers_are_correctly_rounded(read, spell):
    random = np.random.default_rng(0)
    numbers = random.normal(size=500) * 10.0 ** random.integers(-300, 300, 500)
    texts = [*map(repr, numbers.tolist()), "9007199254740993", "0.1000000000000000124900090270330"]
    rows = read("a;label\n" + "".join(f"{spell(text)};x\n" for text in texts))
    assert rows.X["a"].tolist() == [float(text) for text in texts]


def test_a_column_keeps_its_spelling_when_words_start_far_down(read, monkeypatch):
    monkeypatch.setattr(formats, "_PIECE_CHARACTERS", 2000)
    rows = read("code,label\n" + "007,x\n" * 500 + "NA,x\n" + "A1,y\n" * 600)
    assert rows.X["code"].value_counts().to_dict() == {"007": 500, "NA": 1, "A1": 600}
    assert rows.X.index.tolist() == list(range(2, 1103))
    with pytest.raises(ValueError, match="line 502 holds 'true-ish'"):
        read("code,label\n" + "7,x\n" * 500 + "true-ish,x\n")


@pytest.mark.parametrize("pattern", ["10.0.0.{}", "{}.02.2024", "2024-02-{}", "A{}", "CAD{}"])
def test_addresses_dates_and_codes_are_categories(read, pattern):
    cells = [pattern.format(n) for n in range(10, 28)]
    assert read("a,label\n" + "".join(f"{cell},x\n" for cell in cells)).X["a"].tolist() == cells


def test_utf8_is_read_when_the_first_accent_is_far_down(read):
    assert read("a,label\n" + "1,plain\n" * 40_000 + "2,é\n").y.iloc[-1] == "é"


def test_a_schema_decides_names_and_kinds(read):
    columns = (Column("zip code", ("007", "A1")), Column("size"), Column("grade", (1, 2)))
    schema = Schema(columns, named=True)
    rows = read("Grade,note,SIZE,zip_code\n1.0,x,,007\n3,y,NA,7\n", None, schema, id="zip code")
    assert values(rows.X) == {"zip code": ["007", "7"], "size": [None, None], "grade": [1, 3]}
    assert rows.ids.tolist() == ["007", "7"]
    with pytest.raises(ValueError, match="line 2 holds 'big' in the numeric column 'size'"):
        read("grade,size,zip code\n1,big,A1\n", None, schema)
    with pytest.raises(ValueError, match="missing: 'zip code', 'grade'"):
        read("size,other\n1,2\n", None, schema)


def test_a_single_column_may_hold_separators(read):
    for column, cells in ((Column("a", ("x",)), ["New York", "x"]), (Column("a"), [1.5, 2.25])):
        content = "\n".join(["a", *map(str, cells)]).replace(".", ",")
        assert values(read(content, None, Schema((column,), named=True)).X) == {"a": cells}


def test_columns_without_names_are_matched_by_position(read):
    schema = Schema((Column("column_2"), Column("column_3")), named=True)
    for content in ("5,6\n", "x,5,6\n"):
        assert values(read(content, None, schema, no_header=True).X) == {
            "column_2": [5],
            "column_3": [6],
        }
    assert read("a,b\n5,6\n", None, schema).X["column_3"].tolist() == [6]
    assert read("column_3,column_2\n5,6\n", None, schema).X["column_3"].tolist() == [5]
    unnamed = Schema((Column("x0"),))
    assert values(read("a,label\n5,x\n", schema=unnamed).X) == {"x0": [5]}
    with pytest.raises(ValueError, match="1 columns by position, but there are 2"):
        read("a,label\n5,x\n", None, unnamed)


@pytest.mark.parametrize(
    ("classes", "spelled"),
    [
        ([-1, 1], "-1.0 +1"),
        ([False, True], "FALSE 1"),
        (["<=50K", ">50K"], "<=50K. >50k"),
        (["0", "1"], "0.0 1"),
    ],
)
def test_labels_take_the_models_spelling(read, classes, spelled):
    content = "a,label\n" + "".join(f"1,{label}\n" for label in spelled.split())
    assert list(map(repr, read(content, classes=classes).y)) == list(map(repr, classes))


def test_labels_that_the_model_lacks_are_pointed_out(read):
    assert read("a,label\n1,x\n1,z\n1,y\n", classes=["x", "y"]).y.tolist() == ["x", "z", "y"]
    assert "line 3 has the label 'z'" in read.notes[0]
    assert read("a,label\n1,0\n1,7\n1,1\n", classes=[0, 1]).y.tolist() == [0, 7, 1]
    with pytest.raises(ValueError, match="the classes are 0, 1"):
        read("a,label\n1,1\n1,2\n", classes=[0, 1])


@pytest.mark.parametrize("labels", [["01", "02", "10"], ["$5", "$10"]])
def test_labels_that_are_codes_keep_their_spelling(read, labels):
    assert read("a,label\n" + "".join(f"1,{label}\n" for label in labels)).y.tolist() == labels


def test_the_last_column_is_the_last_that_holds_anything(read):
    assert read(SAVED["trailing separators"], "last").y.tolist() == LABELS


def test_unseen_categories_and_rows_without_an_answer_are_pointed_out(read):
    schema = Schema((Column("a"), Column("b", ("u", "v"))), named=True)
    rows = read("a,b\n1,u\n,\n2,w\n\n?,\n3,w\n,\n", None, schema)
    assert rows.X.index.tolist() == [2, 4, 6, 7]
    empty, unseen = read.notes
    assert "line 3 is empty, so it gets no answer" in empty
    assert "line 4 holds 'w' in column 'b', a category that training never saw (1 more" in unseen


def test_a_missing_cell_of_a_single_column_is_a_row(read):
    rows = read('a\n1\n\n""\n3\n', None, Schema((Column("a"),), named=True))
    assert values(rows.X) == {"a": [1, None, 3]}


def test_row_identifiers_are_pointed_out(read):
    lines = (f"{n},T{n},{n * n * 977 % 10007},{n % 3},x\n" for n in range(50))
    read(",ticket,amount,kind,label\n" + "".join(lines))
    assert [note.split("'")[1] for note in read.notes] == ["column_1", "ticket"]


@pytest.mark.parametrize("kind", ["csv", "parquet"])
def test_chunks_join_up_to_the_whole(tmp_path, kind):
    frame = pd.DataFrame({"a": np.arange(300) / 8, "b": ["x", 'two\n"lines"', "1"] * 100})
    path = tmp_path / "table"
    getattr(frame, f"to_{kind}")(path, index=False)
    request = Request(schema=Schema.infer(frame))
    chunks = [rows.X for rows in read_chunks(path, request, 333)]
    assert len(chunks) > 5
    assert values(pd.concat(chunks)) == values(frame)
    assert pd.concat(chunks).index.equals(read_table(path, request).X.index)


def test_text_is_never_written_as_a_formula():
    cells = ["=1+1", "@SUM(A1)", "-2+3", "+cmd|x", "\t=1", "-5", -2.5, "-", "a=b", None]
    written = csv_bytes(pd.DataFrame({"=name": cells, "n": 1.0})).decode().splitlines()
    guarded = ["'=name", "'=1+1", "'@SUM(A1)", "'-2+3", "'+cmd|x", "'\t=1"]
    assert [line.split(",")[0] for line in written] == [*guarded, "-5", "-2.5", "-", "a=b", ""]


WORDS = st.text("=+-@'\",;\n ab", min_size=1, max_size=6).map(str.strip).filter(bool)


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.lists(st.tuples(st.floats(allow_nan=False, allow_infinity=False), WORDS), min_size=1))
def test_what_is_written_is_read_back(tmp_path_factory, rows):
    frame = pd.DataFrame(rows, columns=["number", "=word"])
    path = tmp_path_factory.getbasetemp() / "written.csv"
    path.write_bytes(csv_bytes(frame))
    assert values(read_table(path, Request(schema=Schema.infer(frame))).X) == values(frame)


@settings(derandomize=True, deadline=None, max_examples=150)
@given(
    st.sampled_from(["", "a,label\n", "1 1:", ARFF]),
    st.text(',;\t "\n.:1-e?aé{}', max_size=40),
    st.booleans(),
)
def test_any_text_is_read_or_refused_in_our_own_words(tmp_path_factory, start, rest, skip):
    path = tmp_path_factory.getbasetemp() / "fuzzed"
    path.write_bytes((start + rest).encode())
    try:
        rows = read_table(path, Request(Layout(skip_bad_lines=skip), "last"))
    except ValueError as error:
        assert type(error) is InputError
    else:
        assert len(rows.X) == len(rows.y) > 0


def test_texts_that_are_one_in_c_stay_two_categories(read):
    file, cities = io.BytesIO(), ["a\0b", "a", "a"]
    pd.DataFrame({"city": cities, "label": ["x", "y", "x"]}).to_parquet(file)
    assert read(file.getvalue()).X["city"].tolist() == cities
