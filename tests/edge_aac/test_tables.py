import csv
import json
import random

import pytest

from edge_aac import tables
from edge_aac.errors import EdgeAacError
from edge_aac.tables import read_candidates, read_references, read_rows, write_captions

CANDIDATES = {"café.wav": "a kettle hisses, then clicks", "b.wav": "hail taps"}
CLEAN = 'file_name,caption_predicted\ncafé.wav,"a kettle hisses, then clicks"\nb.wav,hail taps\n'


@pytest.fixture
def save(tmp_path):
    def save(text, encoding="utf-8"):
        path = tmp_path / "table.csv"
        path.write_bytes(text.encode(encoding))
        return path

    return save


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN,
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n", "\n\n,\n"),
        CLEAN.replace("\n", ",,\n"),
        CLEAN.replace("wav,", "wav , "),
        CLEAN.rstrip(),
        CLEAN.replace("hail taps", "hail\xa0taps"),
        'Run 3, "final\n\n' + CLEAN,
        CLEAN.replace("b.wav", "\ufefffile_name,caption_predicted\nb.wav"),
        CLEAN.replace("file_name,caption_predicted", "FileName,Caption Predicted "),
        CLEAN.replace("file_name,caption_predicted", "file,text"),
        "sep=;\nfile_name;caption\ncafé.wav;a kettle hisses, then clicks\nb.wav;hail taps",
        "caption_predicted\tfile_name\na kettle hisses, then clicks\tcafé.wav\nhail taps\tb.wav\n",
        ',file_name,caption,by\n0,café.wav,"a kettle hisses, then clicks",x\n1,b.wav,hail taps\n',
    ],
)
def test_a_table_as_people_save_it_gives_the_clean_result(save, text):
    assert read_candidates(save(text)) == CANDIDATES


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no header row with file_name and caption_predicted"),
        ("file_name,guess\na.wav,hail\n", "no header row with caption_predicted"),
        ("file_name,caption_predicted\n", "no rows"),
        ("Title\nfile_name,caption,Caption\n", "row 2: two columns"),
        (CLEAN + "c.wav,hail taps, then stops\n", "row 4: 3 cells where the header has 2"),
        (CLEAN + "c.wav;hail taps\n", "row 4: 1 cells where the header has 2"),
        (CLEAN + 'c.wav,"hail taps\nd.wav,a bus stops\n', "row 4: .* double quotes"),
        (CLEAN + "b.wav,a bus stops\n", "row 4: a second caption for 'b.wav'"),
        (CLEAN + ",a bus stops\n", "row 4: file_name is empty"),
        (CLEAN + "c.wav," + "x" * 1_001, "row 4: .* the limit is 1,000"),
        (CLEAN + "c.wav," + "x" * 200_000, "row 4: .*1,000"),
    ],
    ids=lambda value: value[-30:],
)
def test_a_doubtful_table_is_refused_with_its_file_row_and_cause(save, text, message):
    with pytest.raises(EdgeAacError, match=rf"table\.csv.*{message}"):
        read_candidates(save(text))


@pytest.mark.parametrize(("encoding", "row"), [("cp1252", 2), ("utf-16", 1), ("utf-16-le", 1)])
def test_another_encoding_is_named(save, encoding, row):
    with pytest.raises(EdgeAacError, match=f"row {row}: not UTF-8"):
        read_candidates(save(CLEAN, encoding))


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(EdgeAacError, match=r"absent\.csv: No such file"):
        read_candidates(tmp_path / "absent.csv")


@pytest.mark.parametrize("rows", [4, 500])
def test_too_many_rows_are_refused_before_any_is_given(save, monkeypatch, rows):
    monkeypatch.setattr(tables, "MAX_ROWS", 3)
    assert len(list(read_rows(save("label\n" + "hail\n" * 3), ["label"]))) == 3
    with pytest.raises(EdgeAacError, match="limit of 3 rows"):
        next(read_rows(save("label\n" + "hail\n" * rows), ["label"]))


def test_rows_keep_other_columns_and_know_where_they_are(save):
    path = save("Labels\n\nFile Name;Labels;Recorded by\n\na.wav;hail;Zoé\n", "latin-1")
    [row] = read_rows(path, ["file_name", ("label", "labels")], encoding="latin-1")
    assert row == {"file_name": "a.wav", "label": "hail", "recorded_by": "Zoé"}
    assert str(row.error("no such sound")) == f"{path}, row 5: no such sound"


@pytest.mark.parametrize(
    "text",
    [
        "file_name,caption_2,caption_1,caption_count\na.wav,two,one,2\nb.wav,,three,1\n",
        "File name,Caption1,Caption 2\na.wav,one,two\nb.wav,three\n",
        "file_name,caption_reference_01,caption_reference_02\na.wav,one,two\nb.wav,,three\n",
        "file_name,caption\na.wav,one\nb.wav,three\na.wav,two\n",
    ],
)
def test_references_are_wide_or_long(save, text):
    assert read_references(save(text)) == {"a.wav": ["one", "two"], "b.wav": ["three"]}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("file_name,caption_1,caption\na.wav,one,two\n", "both caption and caption_1"),
        ("file_name,caption_1,caption_2\na.wav,,\n", "row 2: 'a.wav' has no caption"),
        ("file_name,caption_1,caption_2\na.wav,one,\na.wav,two,\n", "row 3: a second row"),
    ],
)
def test_doubtful_references_are_refused(save, text, message):
    with pytest.raises(EdgeAacError, match=message):
        read_references(save(text))


def test_written_text_is_no_formula_and_reads_back_unchanged(tmp_path):
    rng = random.Random(0)

    def text():
        return "".join(rng.choices("=+-@'\",; \t\r\naé", k=rng.randrange(6))).lstrip() + "x"

    candidates = {f"{text()}{number}": text() for number in range(500)} | {"quiet.wav": ""}
    references = {name: [text() for _ in range(rng.randint(1, 3))] for name in candidates}
    path = tmp_path / "captions.csv"
    write_captions(path, candidates, references)
    assert read_candidates(path) == candidates
    assert read_references(path) == references
    with path.open(encoding="utf-8", newline="") as file:
        assert not any(cell.startswith(tuple("=+-@")) for row in csv.reader(file) for cell in row)


def test_candidates_alone_are_written_in_dcases_form(tmp_path):
    write_captions(tmp_path / "captions.csv", CANDIDATES)
    assert (tmp_path / "captions.csv").read_text(encoding="utf-8") == CLEAN


def test_clothos_published_table(shared):
    references = read_references(shared / "text" / "clotho_captions_development.csv")
    assert len(references) == 3_839
    assert {len(captions) for captions in references.values()} == {5}


def test_json_lines_are_read_as_a_table_is(tmp_path):
    path = tmp_path / "table.jsonl"
    lines = [
        '\ufeff{"File": "a.wav", "captions": ["one", "two"]}',
        "",
        '{"file": "b.wav", "caption": "three"}',
    ]
    path.write_text("\r\n".join(lines), encoding="utf-8")
    assert read_references(path) == {"a.wav": ["one", "two"], "b.wav": ["three"]}
    path.write_text("\n".join([*lines, '{"file": "c.wav", "caption": null}']), encoding="utf-8")
    with pytest.raises(EdgeAacError, match=r"row 4: 'c\.wav' has no caption"):
        read_references(path)


@pytest.mark.parametrize(
    ("cell", "captions"),
    [
        (["a dog barks", None], ["a dog barks"]),
        ([None, "it's raining, nan"], ["it's raining, nan"]),
        ("['a dog barks', nan, <NA>]", ["a dog barks"]),
        ("['one' 'two']", ["one", "two"]),
        *[(text, [text]) for text in ("[dog barking]", "[music]", '["Help" shouted]', "[2 dogs]")],
    ],
)
def test_a_list_loses_its_missing_values_and_a_caption_keeps_its_brackets(tmp_path, cell, captions):
    path = tmp_path / "table.jsonl"
    path.write_text(json.dumps({"file": "a.wav", "captions": cell}))
    assert read_references(path) == {"a.wav": captions}


@pytest.mark.parametrize("cell", ["['x', {[]}]", "[1, 'x']", "[['x']]", "['x', 'y]", r"['\x']"])
def test_a_list_of_other_things_is_refused(save, cell):
    with pytest.raises(EdgeAacError, match="row 2: caption_1 is a list, but not one of"):
        read_references(save(f'file_name,captions\na.wav,"{cell}"'))


def test_a_workbook_is_refused_with_the_way_to_save_it(tmp_path):
    with pytest.raises(EdgeAacError, match="Save As, CSV UTF-8"):
        read_candidates(tmp_path / "captions.xlsx")
