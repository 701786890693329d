import unicodedata

import pytest

from lssl_edge.base.errors import InputError
from lssl_edge.datasets import Role, load_dataset, load_samples

FILES = ("c/a.png", "c/é b.png", "c/c.png")
CLEAN = "path,person,camera\nc/a.png,007,1\nc/é b.png,007,2\nc/c.png,Zoë,1\n"
VARIANTS = {
    "clean": CLEAN,
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "spaces after commas": CLEAN.replace(",", ", "),
    "windows": CLEAN.replace("\n", "\r\n").replace("/", "\\"),
    "old mac": CLEAN.replace("\n", "\r"),
    "separator line": "sep=;\n" + CLEAN.replace(",", ";"),
    "header case": CLEAN.replace("path,person,camera", "File Name,Person_ID,CAMERA"),
    "title and blank rows": "Crops of the door, by person,,\n,,\n"
    + CLEAN.replace("\n", "\n\n,,\n"),
    "extra columns": "".join(f'"a, b",{line},\n' for line in CLEAN.splitlines()),
    "ids from a spreadsheet": CLEAN.replace("007", '="007"').replace(",1\n", ",1.0\n", 1),
    "decomposed accents": unicodedata.normalize("NFD", CLEAN),
    "in Markdown fences": f"```csv\n{CLEAN}```\n",
}


def check(data, root):
    assert data.paths == [str(root / name) for name in FILES]
    assert [data.person_of(row) for row in range(3)] == ["007", "007", "Zoë"]
    assert data.labels.camera.tolist() == [0, 1, 0]
    assert not data.skipped


@pytest.mark.parametrize("variant", VARIANTS)
def test_a_manifest_as_people_save_it_gives_the_clean_result(touch, write, variant):
    root = touch(*FILES)
    check(load_dataset(write(VARIANTS[variant])), root)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_an_encoding_is_found(touch, write, encoding):
    root = touch(*FILES)
    check(load_dataset(write(CLEAN, encoding=encoding)), root)


@pytest.mark.parametrize("encoding", ["cp1251", "cp932", "utf-16-be"])
def test_another_encoding_is_told_its_remedy(touch, write, encoding):
    touch("Иван.png")
    with pytest.raises(InputError, match="ave it as UTF-8"):
        load_dataset(write("path,person\nИван.png,1\n", encoding=encoding))


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
@pytest.mark.parametrize("name", ["Muñoz", "Søren", "Hélène", "Åsa Müller", "Ann…", "João", "Çag"])
def test_a_short_manifest_keeps_its_accents(write, name, encoding):
    for file in (f"{name}_1.png", "a.png"):
        path = write(f"path,person\n{file},{name}\n", encoding=encoding)
        assert load_samples(path).person_names == (name,)


@pytest.mark.parametrize(("name", "cause"), [("a.xlsx", "workbook"), ("a.avi", "is a video")])
def test_a_file_that_is_no_table_is_told_what_it_is(write, name, cause):
    with pytest.raises(InputError, match=cause):
        load_dataset(write("", name))


def test_a_missing_file_or_label_shifts_no_other_row(touch, write):
    touch("a.png", "c.png", "d.png", "e.png")
    path = write("path,person\na.png,ann\nb.png,bo\nc.png,#N/A\nd.png,-1\ne.png,eve\n")
    data = load_dataset(path)
    assert [(p[-5:], data.person_of(row)) for row, p in enumerate(data.paths)] == [
        ("a.png", "ann"),
        ("e.png", "eve"),
    ]
    assert len(data.skipped) == 3
    assert len(load_samples(path)) == 5


@pytest.mark.parametrize("ids", [("007", "7"), ("ann", "ann."), ("P1", "P１")])
def test_ids_are_text_and_lookalikes_are_pointed_out(touch, write, ids):
    touch("a.png")
    data = load_dataset(write("path,person\na.png,{}\na.png,{}\n".format(*ids)))
    assert data.labels.person.tolist() == [0, 1]
    assert "kept apart" in data.notes[0]


def test_a_track_belongs_to_its_camera(touch, write):
    touch("a.png")
    labels = load_dataset(write("path,track,camera\na.png,1,x\na.png,1,y\na.png,1,x\n")).labels
    assert labels.tracks_only
    assert labels.person.tolist() == [0, 1, 0]


def test_a_split_column_gives_roles(touch, write):
    touch("a.png")
    data = load_dataset(write("path,person,split\na.png,1,Train\na.png,2,val\na.png,3,query\n"))
    assert data.roles.tolist() == [Role.TRAIN, Role.TEST, Role.QUERY]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "empty"),
        ("path,person\n", "no rows"),
        ("a.png,ann\n", "needs the header path,person"),
        ("path,who\na.png,ann\n", "Name one of its columns 'person'"),
        ("path,person,person\na.png,1,2\n", "two columns are named 'person'"),
        ("path,person\na.png,Lee, Ann\n", "line 2: has 3 cells"),
        ('path,person\na.png,"ann\nb.png,bo\n', "line 2.*quotation"),
        ("path,person\nb.png,bo\n", "no such file"),
        ("path,person,split\na.png,1,later\n", "'later' is unknown"),
    ],
)
def test_a_faulty_manifest_is_told_its_cause(touch, write, text, cause):
    touch("a.png")
    with pytest.raises(InputError, match=rf"table\.csv.*{cause}"):
        load_dataset(write(text))
