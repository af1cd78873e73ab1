"""Copies a user's .xlsx workbook, adding columns to its sheets and new sheets after them.

A workbook is a zip archive of XML parts (ECMA-376, part 1, section 18). Every part that does not change is
copied byte for byte, and a sheet that gains columns is streamed through a filter. Loading and saving with
openpyxl would be shorter, but that blanks the values of formulas, drops shapes and sparklines, and holds
every cell in memory.
"""

import io
import posixpath
import shutil
from collections.abc import Callable, Iterable, Mapping
from itertools import count
from typing import BinaryIO
from xml.dom import minidom
from xml.parsers.expat import ExpatError
from zipfile import ZIP_DEFLATED, BadZipFile, ZipFile
from zlib import error as ZlibError

from ..errors import InputError
from .sheet_xml import AddedColumns, Extent, copy_sheet, extent_of, widened, write_sheet
from .workbook import Sheet

_CONTENT_TYPES = "[Content_Types].xml"
_SPREADSHEET = "application/vnd.openxmlformats-officedocument.spreadsheetml"
_MAX_UNPACKED_BYTES = 2**30
_DAMAGE = (KeyError, IndexError, BadZipFile, ZlibError, ExpatError, NotImplementedError)


def is_xlsx(content: bytes) -> bool:
    """Return whether this is a plain .xlsx workbook, and not one with macros or of another format."""
    try:
        with ZipFile(io.BytesIO(content)) as archive, archive.open(_CONTENT_TYPES) as types:
            return f"{_SPREADSHEET}.sheet.main+xml".encode() in types.read(2**22)
    except _DAMAGE:
        return False


class WorkbookCopy:
    """An .xlsx workbook that is ready to be copied. Making one refuses a damaged workbook.

    `titles` names the sheets that will gain columns.
    """

    def __init__(self, content: bytes, titles: Iterable[str]) -> None:
        try:
            self._archive = ZipFile(io.BytesIO(content))
            if sum(part.file_size for part in self._archive.infolist()) > _MAX_UNPACKED_BYTES:
                raise InputError("The workbook unpacks to over 1 GB. Write a .csv file instead.")
            self._book_part = self._related("", "/officeDocument").popitem()[1]
            parts = self._related(self._book_part, "sheet")
            sheets = _elements(self._parsed(self._book_part), "sheet")
            self._parts = {sheet.getAttribute("name"): parts[_relation_id(sheet).value] for sheet in sheets}
            self.extents = {title: self._extent(title) for title in titles}
        except _DAMAGE as error:
            raise InputError(
                "The workbook is damaged, so it cannot be copied. Save it again, or write a .csv file."
            ) from error

    @property
    def titles(self) -> list[str]:
        """The titles of all the sheets, hidden ones included."""
        return list(self._parts)

    def write(
        self, file: BinaryIO, columns: Mapping[str, AddedColumns], sheets: Callable[[], Iterable[Sheet]]
    ) -> None:
        """Write the copy. `columns` is by sheet title, and `sheets` is called once those are written."""
        changed: dict[str, minidom.Document] = {}
        with ZipFile(file, "w", ZIP_DEFLATED) as copy:
            for title, added in columns.items():
                part = self._parts[title]
                with self._archive.open(part) as source, copy.open(part, "w") as target:
                    copy_sheet(source, target, self.extents[title], added)
                changed |= self._widened_tables(part, self.extents[title], added)
            lists = (_CONTENT_TYPES, self._book_part, _relations_part(self._book_part))
            changed |= {part: self._parsed(part) for part in lists}
            for title, rows in sheets():
                part = self._register_sheet(title, changed, copy)
                with copy.open(part, "w") as target:
                    write_sheet(target, _root(changed[self._book_part]).namespaceURI or "", rows)
            for part, document in changed.items():
                copy.writestr(part, document.toxml("UTF-8", standalone=True))
            for part in sorted(set(self._archive.namelist()) - set(copy.namelist())):
                with self._archive.open(part) as source, copy.open(part, "w") as target:
                    shutil.copyfileobj(source, target)

    def _extent(self, title: str) -> Extent:
        with self._archive.open(self._parts[title]) as source:
            return extent_of(source)

    def _parsed(self, part: str) -> minidom.Document:
        return minidom.parseString(self._archive.read(part))

    def _related(self, part: str, kind: str) -> dict[str, str]:
        """Return the parts that `part` refers to and whose type ends in `kind`, by the reference's id."""
        if _relations_part(part) not in self._archive.namelist():
            return {}
        found = {}
        for relation in _elements(self._parsed(_relations_part(part)), "Relationship"):
            if relation.getAttribute("Type").lower().endswith(kind.lower()):
                path = posixpath.join("/", posixpath.dirname(part), relation.getAttribute("Target"))
                found[relation.getAttribute("Id")] = posixpath.normpath(path).lstrip("/")
        return found

    def _widened_tables(self, sheet: str, extent: Extent, added: AddedColumns) -> dict[str, minidom.Document]:
        """Extend an Excel table over the new columns, or sorting it would part the rows from their labels."""
        tables = {}
        for part in self._related(sheet, "/table").values():
            document = self._parsed(part)
            table = _root(document)
            is_plain = not table.hasAttribute("tableType") and table.getAttribute("headerRowCount") != "0"
            if not is_plain or widened(table.getAttribute("ref"), extent, added) == table.getAttribute("ref"):
                continue
            for element in (table, *_elements(document, "autoFilter")):
                element.setAttribute("ref", widened(element.getAttribute("ref"), extent, added))
            columns = _elements(document, "tableColumn")
            last_id = max(int(column.getAttribute("id")) for column in columns)
            for number, name in enumerate(added.names, last_id + 1):
                _add_sibling(columns[0], {"id": str(number), "name": name})
            _elements(document, "tableColumns")[0].setAttribute("count", str(len(columns) + len(added.names)))
            tables[part] = document
        return tables

    def _register_sheet(self, title: str, documents: Mapping[str, minidom.Document], copy: ZipFile) -> str:
        """Enter a new sheet in the three lists of a workbook, and return the name of its part."""
        taken = {*self._archive.namelist(), *copy.namelist()}
        sheets = _elements(documents[self._book_part], "sheet")
        first_id = max(int(sheet.getAttribute("sheetId")) for sheet in sheets) + 1
        folder = posixpath.join(posixpath.dirname(self._book_part), "worksheets")
        number = next(n for n in count(first_id) if f"{folder}/sheet{n}.xml" not in taken)
        part = f"{folder}/sheet{number}.xml"
        relation_id = f"addedSheet{number}"

        id_attribute = _relation_id(sheets[0])
        _add_sibling(sheets[0], {"name": title, "sheetId": str(number)})
        added = _elements(documents[self._book_part], "sheet")[-1]
        added.setAttribute(f"xmlns:{id_attribute.prefix}", id_attribute.namespaceURI or "")
        added.setAttribute(id_attribute.name, relation_id)
        relation = {
            "Id": relation_id,
            "Type": f"{id_attribute.namespaceURI}/worksheet",
            "Target": f"worksheets/sheet{number}.xml",
        }
        _add_sibling(_elements(documents[_relations_part(self._book_part)], "Relationship")[0], relation)
        content_type = {"PartName": f"/{part}", "ContentType": f"{_SPREADSHEET}.worksheet+xml"}
        _add_sibling(_elements(documents[_CONTENT_TYPES], "Override")[0], content_type)
        return part


def _relations_part(part: str) -> str:
    folder, name = posixpath.split(part)
    return posixpath.join(folder, "_rels", f"{name}.rels")


def _root(document: minidom.Document) -> minidom.Element:
    return document.getElementsByTagName("*")[0]


def _elements(document: minidom.Document, name: str) -> list[minidom.Element]:
    return list(document.getElementsByTagNameNS(_root(document).namespaceURI, name))


def _relation_id(sheet: minidom.Element) -> minidom.Attr:
    """Return the attribute r:id, whose prefix and namespace differ between programs."""
    return [own for own in sheet.attributes.values() if own.localName == "id" and own.prefix][0]  # noqa: RUF015


def _add_sibling(element: minidom.Element, attributes: Mapping[str, str]) -> None:
    """Add an element of the same name to the end of `element`'s parent."""
    assert element.ownerDocument and element.parentNode
    sibling = element.ownerDocument.createElementNS(element.namespaceURI, element.tagName)
    for name, value in attributes.items():
        sibling.setAttribute(name, value)
    element.parentNode.appendChild(sibling)
