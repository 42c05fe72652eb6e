"""Small .xlsx files, made in memory."""

import io
from zipfile import ZIP_DEFLATED, ZipFile

from openpyxl import Workbook


def workbook(results=None, /, **sheets):
    """The bytes of a workbook. A cell is a value or (value, number format). `results` are saved with their formulas."""
    book = Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for line, row in enumerate(rows, 1):
            for column, cell in enumerate(row, 1):
                value, number_format = cell if isinstance(cell, tuple) else (cell, None)
                written = sheet.cell(line, column, value)
                written.number_format = number_format or written.number_format
    book.save(saved := io.BytesIO())
    with ZipFile(saved) as source, ZipFile(target := io.BytesIO(), "w") as copy:
        for name in source.namelist():
            part = source.read(name)
            for formula, result in (results or {}).items():
                part = part.replace(f"<f>{formula}</f><v />".encode(), f"<f>{formula}</f><v>{result}</v>".encode())
            copy.writestr(name, part)
    return target.getvalue()


def workbook_unpacking_to(size):
    """A workbook of one number, padded with a part that nothing reads."""
    with ZipFile(data := io.BytesIO(workbook(Data=[["a"], [1]])), "a", ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("padding", bytes(size - sum(part.file_size for part in archive.infolist())))
    return data.getvalue()


def workbook_with(rows):
    """A workbook of one number, followed by rows that are given as XML."""
    with ZipFile(io.BytesIO(workbook(Data=[["a"], [1]]))) as source, ZipFile(target := io.BytesIO(), "w") as copy:
        for name in source.namelist():
            copy.writestr(name, source.read(name).replace(b"</sheetData>", f"{rows}</sheetData>".encode()))
    return target.getvalue()
