"""Reads the sheets of an Excel or OpenDocument workbook as text."""

from pathlib import Path

from facenis.core.errors import InputError

WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")


def read_sheets(path: Path) -> dict[str, list[list[str]]]:
    """The rows of each visible sheet, from its first, by the sheet's name."""
    import python_calamine as calamine

    def text(cell: object) -> str:
        if isinstance(cell, calamine.CellError):
            return cell.value  # not blank, or a failed look-up would pass for "never expires"
        return str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell)

    def rows_of(sheet: calamine.CalamineSheet) -> list[list[str]]:
        cells = sheet.to_python(skip_empty_area=False, preserve_errors=True)
        rows = [[text(cell) for cell in row] for row in cells]
        # A cell that is merged down several rows holds for each, but is stored only in the first.
        for (top, left), (bottom, _) in (sheet.merged_cell_ranges if can_merge else None) or ():
            for row in rows[top + 1 : bottom + 1]:
                row[left : left + 1] = rows[top][left : left + 1]
        return rows

    can_merge = path.suffix.lower() != ".ods"  # the library cannot tell for those
    try:
        with path.open("rb") as file, calamine.load_workbook(file) as book:
            return {
                sheet.name: rows_of(book.get_sheet_by_name(sheet.name, load_merged_cells=can_merge))
                for sheet in book.sheets_metadata
                if sheet.visible == calamine.SheetVisibleEnum.Visible
                and sheet.typ == calamine.SheetTypeEnum.WorkSheet
            }
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror or error}") from None
    except calamine.CalamineError as error:
        raise InputError(f"{path} is not a workbook, or has a password: {error}") from None
