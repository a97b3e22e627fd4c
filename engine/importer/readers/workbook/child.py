"""The subprocess that `excel.py` runs. It prints a workbook's sheets as JSON Lines, under a memory limit."""

import gc
import json
import sys
from collections.abc import Iterator
from functools import partial
from itertools import batched
from pathlib import Path
from zipfile import ZipFile

from askwell.engine.importer.child_process import limit_memory
from askwell.engine.importer.readers.workbook.excel_sheets import read_excel_sheets
from askwell.engine.importer.readers.workbook.layout import RenderedSheet
from askwell.engine.importer.readers.workbook.ods import read_ods_sheets
from askwell.engine.importer.readers.workbook.package import Package
from askwell.engine.importer.readers.workbook.xls import read_xls_layouts
from askwell.engine.importer.readers.workbook.xlsb import read_xlsb_layouts
from askwell.engine.importer.readers.workbook.xlsx import read_xlsx_layouts

_BATCH_SIZE = 1000
_ZIP_SIGNATURE = b"PK"
_ODS_CONTENT = "content.xml"


def read_sheets(path: Path) -> Iterator[RenderedSheet]:
    """Select the reader by content, since workbooks often have the wrong extension."""
    with path.open("rb") as file:
        is_zip = file.read(len(_ZIP_SIGNATURE)) == _ZIP_SIGNATURE
    if not is_zip:
        yield from read_excel_sheets(path, partial(read_xls_layouts, path))
        return
    with ZipFile(path) as archive:
        if _ODS_CONTENT in archive.namelist():
            yield from read_ods_sheets(archive.open(_ODS_CONTENT))
        else:
            read_layouts = read_xlsb_layouts if "xl/workbook.bin" in archive.namelist() else read_xlsx_layouts
            yield from read_excel_sheets(path, partial(read_layouts, Package(archive)))


def _print_sheet(sheet: RenderedSheet) -> None:
    """Print rows in batches, since a large sheet and its JSON would exceed the memory limit together."""
    print(json.dumps({"name": sheet.name, "is_hidden": sheet.is_hidden, "hidden_columns": sheet.hidden_columns}))
    for rows in batched(() if sheet.is_hidden else sheet.rows, _BATCH_SIZE, strict=False):
        print(json.dumps({"rows": rows}))


def main() -> None:
    limit_memory()
    gc.disable()  # the rows have no reference cycles, so collections would only cost time
    try:
        for sheet in read_sheets(Path(sys.argv[1])):
            _print_sheet(sheet)
    except MemoryError:
        raise
    except Exception as error:  # four parsers, each with its own exceptions for a damaged file
        print(json.dumps({"error": str(error)}))


if __name__ == "__main__":
    main()
