"""The relationships between the parts of an .xlsx or .xlsb file (Open Packaging Conventions)."""

import posixpath
from typing import IO
from xml.etree import ElementTree
from zipfile import ZipFile


class Package:
    def __init__(self, archive: ZipFile) -> None:
        self._archive = archive
        # Part names ignore case, and some Windows tools write them with backslashes.
        self._members = {name.replace("\\", "/").lower(): name for name in archive.namelist()}

    def open_part(self, part_name: str) -> IO[bytes]:
        return self._archive.open(self._members[part_name.lower()])

    def parse_part(self, part_name: str) -> ElementTree.Element:
        with self.open_part(part_name) as part:
            return ElementTree.parse(part).getroot()

    def find_workbook_part(self) -> str:
        return self.find_related_parts("", "officeDocument")[0]

    def find_related_parts(self, part_name: str, kind: str) -> list[str]:
        """Return the related parts whose relationship type URI ends in the segment `kind`, such as "styles"."""
        return list(self.map_related_parts(part_name, kind).values())

    def map_related_parts(self, part_name: str, kind: str | None = None) -> dict[str, str]:
        """Map relationship ids to part names."""
        directory, file_name = posixpath.split(part_name)
        relationships_part = posixpath.join(directory, "_rels", f"{file_name}.rels")
        elements = self.parse_part(relationships_part) if relationships_part.lower() in self._members else ()
        return {
            element.attrib["Id"]: posixpath.normpath(posixpath.join(directory, element.attrib["Target"])).lstrip("/")
            for element in elements
            if kind in (None, posixpath.basename(element.attrib["Type"]))
        }
