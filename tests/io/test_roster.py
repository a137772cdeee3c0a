from datetime import date

import openpyxl
import pytest
from helpers import album, run

from facenis import Gallery, InputError
from facenis.io.folders import PhotoFinder
from facenis.io.roster import read_entries


@pytest.fixture
def roster(tmp_path):
    return album(tmp_path / "people") / "roster.csv"


@pytest.fixture
def empty():
    with Gallery(":memory:", create=True, pipeline="nis") as gallery:
        yield gallery


def read(roster, text=None):
    if text is not None:
        roster.write_text(text, encoding="utf-8")
    return [(e.name, e.external_id, e.expires_on) for e in read_entries(roster, PhotoFinder())]


def workbook(path, **sheets):
    book = openpyxl.Workbook()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


@pytest.mark.parametrize(
    "text",
    [
        "Name,Photo,Employee ID,Expires\nZoë Li,Ana,7,2099/6/30",
        "FULL_NAME;Image path;Badge #;Expiry date\nZoë Li;Ana;7;30.06.2099",
        "Last name,First name,File,Staff no.,Valid until\nLi,Zoë,Ana,7,29 June 2099",
        "Name,Surname,Picture,id,expires_on\nZoë Li,Li,Ana,7,2099-06-30",
        "name,person,file,path,Badge ID,id,expires\nz,Zoë Li,x,Ana,1,7,2099-06-30",
    ],
)
def test_the_usual_headers_are_understood(roster, text):
    assert read(roster, text) == [("Zoë Li", "7", date(2099, 6, 30))]


def test_a_workbook_is_read_with_its_numbers_and_dates(roster):
    header = [None, "Full name", "Photo", "Staff ID", "Expires"]
    rows = [["Staff"], [], header, [None, "Zoë", "Ana", 17, date(2099, 6, 5)], [None, "Sam", "Bo"]]
    path = roster.with_suffix(".xlsx")
    expected = [("Zoë", "17", date(2099, 6, 5)), ("Sam", None, None)]
    assert read(workbook(path, Notes=[["words"]], Staff=rows)) == expected
    with pytest.raises(InputError, match="each of Staff, Leavers"):
        read(workbook(path, Staff=rows, Leavers=rows))
    with pytest.raises(InputError, match="line 6: '#N/A' is not a date"):
        read(workbook(path, Staff=[*rows, [None, "Kim", "Chen", 3, "#N/A"]]))
    with pytest.raises(InputError, match="not a workbook"):
        read(path, "person,path")


def test_a_cell_merged_down_holds_for_each_of_its_rows(roster):
    rows = [["Name", "Photo", "Expires"], ["Ana", "Ana", date(2099, 6, 5)], ["Bo", "Bo"]]
    book = openpyxl.load_workbook(path := workbook(roster.with_suffix(".xlsx"), Staff=rows))
    book["Staff"].merge_cells("C2:C3")
    book.save(path)
    assert [expiry for _, _, expiry in read(path)] == [date(2099, 6, 5)] * 2


def test_a_row_with_no_id_does_not_join_a_namesake_that_it_differs_from(empty, roster):
    roster.write_text("id,person,path,team\n1,Sam,Ana,Sales\n,Sam,Bo,Legal")
    assert [outcome.status for outcome in empty.import_people(roster)] == ["enrolled", "error"]


def test_rows_that_an_ignored_column_tells_apart_are_not_merged(roster, tmp_path):
    roster.write_text("Name,Photo,Team\nSam,Ana,Sales\nsam,Bo,Legal\nKim,Chen,Legal\nKim,Chen,")
    done = run("import", roster, "--gallery", tmp_path / "new.db", "--format", "jsonl")
    assert [line["status"] for line in done.lines] == ["error", "error", "enrolled", "duplicate"]
    assert "differ in 'Team'" in done.lines[0]["reason"]
    assert "Ignored in roster.csv: 'Team'." in done.err


def test_an_id_settles_who_is_who_whatever_else_differs(empty, roster):
    roster.write_text("person,path,Employee ID,note\nSam,Ana,1,a\nSam,Bo,2,b\nSam,Ana,1,c")
    assert all(outcome.ok for outcome in empty.import_people(roster))
    assert [person.name for person in empty.people()] == ["Sam (1)", "Sam (2)"]


def test_a_doubtful_date_stops_the_import_unless_its_column_shows_the_order(roster):
    text = "person,path,expires\nAna,Ana,01/02/2030\n"
    with pytest.raises(InputError, match="line 2: '01/02/2030' could be more than one day"):
        read(roster, text)
    assert read(roster, text + "Bo,Bo,30/06/2030")[0][2] == date(2030, 2, 1)
    assert read(roster, text + "Bo,Bo,06/30/2030")[0][2] == date(2030, 1, 2)


def test_a_roster_sets_an_expiry_and_brings_it_forward_but_never_puts_it_off(empty, roster, caplog):
    for cell, expected in [
        ("2090-01-01", 2090),
        ("2080-01-01", 2080),
        ("", 2080),
        ("2095-1-1", 2080),
    ]:
        assert "keeps the expiry" not in caplog.text
        roster.write_text(f"person,path,expires\nAna,Ana,{cell}")
        empty.import_people(roster)
        assert empty.person("Ana").expires_on == date(expected, 1, 1)
    assert "Ana keeps the expiry date 2080-01-01" in caplog.text


@pytest.mark.parametrize("length", [5_000, 200_000])
def test_an_over_long_cell_is_an_error_that_names_its_line(roster, length):
    with pytest.raises(InputError, match=r"line 3: .*cell.* long"):
        read(roster, f"person,path\nAna,Ana\nBo,{'x' * length}")
