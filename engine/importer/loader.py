"""Dispatch of each file to the reader for its format."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

from askwell.engine.errors import ValidationError
from askwell.engine.importer.discovery import is_archive, is_hidden, is_importable, list_files
from askwell.engine.importer.documents.models import DocumentInput, ScannedFileError
from askwell.engine.importer.documents.splitter import qualify_duplicate_titles
from askwell.engine.importer.documents.urls import validate_base_url
from askwell.engine.importer.documents.worker import ConversionWorker
from askwell.engine.importer.formats import DOCUMENT_FORMATS, EXTENSIONS, Format, detect_input_format
from askwell.engine.importer.readers.archive import create_output_directory, extract_members
from askwell.engine.importer.readers.conv import read_conv
from askwell.engine.importer.readers.delimited import read_delimited
from askwell.engine.importer.readers.excel import read_excel
from askwell.engine.importer.readers.json_file import read_json
from askwell.engine.importer.readers.plain_text import read_plain_text
from askwell.engine.importer.readers.qna import read_qna
from askwell.engine.importer.readers.rasa import join_rasa_files
from askwell.engine.importer.readers.sheet import UnknownColumnsError
from askwell.engine.importer.readers.word_lists import read_synonyms, read_user_words
from askwell.engine.importer.readers.yaml_file import read_yaml
from askwell.engine.importer.results import (
    ColumnSelection,
    NoEntriesError,
    ParseResult,
    SourceLocation,
    UnreadableFileError,
    check_size,
)
from askwell.engine.knowledge.models import clean_text
from askwell.engine.progress import ProgressCallback
from askwell.engine.text.formatting import format_excerpt

READERS: dict[Format, Callable[[Path, ParseResult], None]] = {
    Format.CSV: read_delimited,
    Format.JSON: read_json,
    Format.CONV: read_conv,
    Format.EXCEL: read_excel,
    Format.TEXT: read_plain_text,
    Format.QNA: read_qna,
    Format.YAML: read_yaml,
    Format.SYNONYMS: read_synonyms,
    Format.WORDS: read_user_words,
}


def load_files(
    paths: Sequence[Path],
    source: str | None,
    file_format: Format | None,
    columns: ColumnSelection,
    progress: ProgressCallback,
    base_url: str | None = None,
) -> list[ParseResult]:
    """Parse every file in `paths`, and raise for the first unreadable one. A directory's files share one source."""
    if not paths:
        raise ValidationError("paths is empty. Pass at least one file or directory.")
    listings = {root: list_files(root) for root in paths}
    inputs = [(root, path) for root, (importable, _) in listings.items() for path in importable]
    files: list[ParseResult] = []
    with ConversionWorker() as worker:
        loader = _FileLoader(worker, None if base_url is None else validate_base_url(base_url))
        for index, (root, path) in enumerate(inputs):
            progress("Reading", index, len(inputs))
            directory = root.resolve() if path != root else None
            name, root_name = (path.relative_to(root), directory.name) if directory else (Path(path.name), path.stem)
            source_name = clean_text(source or "") or clean_text(root_name)
            result = ParseResult(clean_text(str(name)), source_name, path.resolve(), root.resolve(), columns)
            if is_archive(path) and (directory or file_format is None):
                files += loader.load_archive(path, result)
            else:
                path_format = file_format or detect_input_format(path)
                files.append(loader.load_file(path, path_format, result, PurePosixPath(name.as_posix()), directory))
    _drop_included_files({file.path: file for file in files})
    loader.check_unknown_tables(files)
    qualify_duplicate_titles(files)
    join_rasa_files(files)
    progress("Reading", len(inputs), len(inputs))
    if not any(file.has_knowledge for file in files):
        raise UnreadableFileError(f"Cannot import {clean_text(str(paths[0]))}. {_build_no_entries_error(files)}")
    for root, (_, ignored) in listings.items():
        if ignored:
            counts = Counter(format_excerpt(clean_text(str(path.relative_to(root)))) for path in ignored)
            files.append(
                ParseResult(clean_text(root.resolve().name), "", layouts=["a directory"], ignored_counts=counts)
            )
    return files


@dataclass(frozen=True)
class _FileLoader:
    worker: ConversionWorker
    base_url: str | None
    unknown_tables: list[tuple[ParseResult, UnreadableFileError]] = field(default_factory=list)

    def check_unknown_tables(self, files: Sequence[ParseResult]) -> None:
        """Raise for a table with unknown columns, unless its directory is documentation, where tables are data."""
        roots = {file.root for file in files if any(record.content.is_section for record in file.records[:1])}
        for result, error in self.unknown_tables:
            if result.root not in roots:
                raise error

    def load_archive(self, path: Path, archive: ParseResult) -> list[ParseResult]:
        """Return `archive`, which lists the ignored members, and then a result for each importable member."""
        archive.layouts.append("a ZIP archive")
        members: dict[Path, ParseResult] = {}
        with create_output_directory(archive.name) as temporary_directory:
            directory = Path(temporary_directory).resolve()
            extracted = extract_members(path, archive.name, directory, is_importable)
            # An archive of a directory has that directory as its only top-level name.
            if len(children := list(directory.iterdir())) == 1 and children[0].is_dir():
                directory = children[0]
            for member_name, member_path in extracted:
                printable_name = "".join(filter(str.isprintable, str(member_name)))
                if member_path:
                    name = f"{archive.name}/{printable_name}"
                    member = ParseResult(name, archive.source, archive.path, archive.root, archive.column_selection)
                    relative_path = PurePosixPath(member_path.relative_to(directory).as_posix())
                    member_format = detect_input_format(member_name)
                    members[member_path] = self.load_file(member_path, member_format, member, relative_path, directory)
                elif not is_hidden(member_name):
                    archive.ignored_counts[format_excerpt(printable_name)] = 1
        _drop_included_files(members)
        return [archive, *members.values()]

    def load_file(
        self, path: Path, file_format: Format | None, result: ParseResult, name: PurePosixPath, directory: Path | None
    ) -> ParseResult:
        """Prefix errors with the file name. In a `directory`, a file without entries is not an error."""
        try:
            file_format = _check_file(path, file_format)
            if file_format in DOCUMENT_FORMATS:
                document = DocumentInput(path.read_bytes(), file_format, name, directory, self.base_url)
                result = self.worker.parse_document(document, result)
            else:
                READERS[file_format](path, result)
            if not (result.has_knowledge or result.rasa_documents):
                raise _build_no_entries_error([result])
        except UnreadableFileError as error:
            named_error = UnreadableFileError(f"Cannot import {result.name}. {error}")
            if directory and isinstance(error, UnknownColumnsError):
                self.unknown_tables.append((result, named_error))
            elif not (directory and isinstance(error, NoEntriesError)):
                raise named_error from None
            result.layouts = ["ignored, since it contains no questions and answers"]
            if isinstance(error, ScannedFileError):
                result.layouts = [f"refused. {error}"]
                result.report_skipped(SourceLocation("page", 1), "every page of a scanned PDF")
        return result


def _check_file(path: Path, file_format: Format | None) -> Format:
    if file_format is None:
        raise UnreadableFileError(f"Its type is not one of {' '.join(EXTENSIONS)} .zip. Convert it, or set --format.")
    if not path.is_file():
        raise UnreadableFileError("It is not a regular file. Save its content to one first.")
    if (size := path.stat().st_size) == 0:
        raise NoEntriesError("It is empty.")
    check_size(size, file_format)
    return file_format


def _drop_included_files(files: Mapping[Path, ParseResult]) -> None:
    """Discard the records of each file that another one includes, since they would be duplicates."""
    for path, file in files.items():
        for included_path in file.included_paths - {path}:
            included = files.get(included_path)
            if included and path not in included.included_paths:
                included.records, included.layouts = [], [f"included in {file.name}"]
                included.ignored_counts.clear()


def _build_no_entries_error(files: Sequence[ParseResult]) -> NoEntriesError:
    warnings = (f" {text}: {unit} {rows[0]}." for file in files for (text, unit), rows in file.warnings.items())
    return NoEntriesError(f"It contains no question with an answer.{next(warnings, '')}")
