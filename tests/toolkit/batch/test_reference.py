"""Tables of reference results as people save them."""

from pathlib import Path

import openpyxl
import pytest

from device_runtime.errors import SmearkitError
from toolkit.batch.reference import Reference, read_references

SLIDES = [Path("study", name) for name in ("007", "Zoë 2", "site/c")]
RIGHT = dict(
    zip(SLIDES, (Reference(True, 12500), Reference(False), Reference(True, 800)), strict=True)
)
TABLES = {
    "plain": "slide,result,density\n007,positive,12500\nZoë 2,negative,\nc,positive,800\n",
    "counts alone": "Sample ID\tParasites/µL\n7\t12 500\nzoë 2\t0\nsite\\c\t800.0\n",
    "percent": "Slide No.;Parasitaemia (%)\r\n'007;0,25\r\nZoë 2;neg\r\n;\r\nstudy/site/c/;0,016 %",
    "title and total": (
        "sep=;\nStudy of 2026;;\n\nWBC /µL;Folder;Microscopy result;Density\n"
        "8000;007;Pf;12.500\n7000;Zoë 2;NPS;-\n6000;c;P. vivax;800,0\n;Total;2 of 3;many\n"
    ),
    "signs": 'id, status, parasites per ul\n007, +++, "12,500"\nZoë 2, -, NA\nc, +, 800\n',
    "from pandas": ",slide,positive,density\n0,007,True,1.25e4\n1,Zoë 2,False,0.0\n2,c,1.0,800\n",
}


def read(tmp_path, text, encoding="utf-8", slides=SLIDES, **headers):
    (tmp_path / "t.csv").write_bytes(text.encode(encoding))
    return read_references(tmp_path / "t.csv", slides, headers)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("table", TABLES)
def test_every_spelling_gives_the_same_references(tmp_path, table, encoding):
    found = read(tmp_path, TABLES[table], encoding)
    assert found.by_slide == RIGHT
    assert found.rows_without_slide == (["Total (line 8)"] if "total" in table else [])


def test_a_workbook_has_numbers_percentages_and_other_sheets(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Read me first"])
    sheet = book.create_sheet()
    for row in (["Slide", "Infected", "%"], [7, True, 0.0025], ["Zoë 2", False], ["c", 1, 0.00016]):
        sheet.append(row)
    sheet["C2"].number_format = sheet["C4"].number_format = "0.00%"
    book.save(tmp_path / "t.xlsx")
    assert read_references(tmp_path / "t.xlsx", SLIDES, {}).by_slide == RIGHT


def test_the_user_may_name_the_columns(tmp_path):
    text = "Lame,PCR result,RDT result\nc,pos,neg\n"
    assert read(tmp_path, text, slide="lame", result="PCR result").by_slide == {
        SLIDES[2]: Reference(True)
    }


REFUSED = {
    "line 2: .* may mean 1.234 or 1234": "slide;density\nc;1.234\n",
    "line 2: 'maybe' is not understood": "slide,result\nc,maybe\n",
    "has no unit": "slide,result,parasitaemia\nc,pos,2\n",
    "this column is per µL": "slide,density\nc,2%\n",
    "from 0 to 100": "slide,percent\nc,5000\n",
    "'PCR result' or 'RDT result'": "slide,PCR result,RDT result\nc,pos,neg\n",
    "negative, but it has": "slide,result,density\nc,neg,40\n",
    "line 3: .* another result": "slide,result\nc,neg\nc,pos\n",
    "more cells than the header": "slide,density\nc,12,500\n",
    "no row has a result for a slide": "slide,result\nx,neg\n",
    "no header row": "c,neg\n",
}


@pytest.mark.parametrize("cause", REFUSED)
def test_what_could_mean_two_things_is_refused(tmp_path, cause):
    with pytest.raises(SmearkitError, match=cause):
        read(tmp_path, REFUSED[cause])


def test_a_name_that_two_folders_share_needs_more_of_its_path(tmp_path):
    slides = [Path("a/1"), Path("b/1")]
    with pytest.raises(SmearkitError, match="give more of its path"):
        read(tmp_path, "slide,result\n1,pos\n", slides=slides)
    assert read(tmp_path, "slide,result\nb/1,pos\n", slides=slides).by_slide.keys() == {slides[1]}
