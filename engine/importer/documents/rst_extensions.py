"""Sphinx's directives and roles for docutils. No project code runs, and only the imported directory is read."""

import posixpath
import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache, partial
from pathlib import Path
from typing import Any, ClassVar
from unittest.mock import patch

from docutils import nodes, utils
from docutils.parsers.rst import Directive, directives, roles
from docutils.parsers.rst.directives.misc import Include
from docutils.parsers.rst.directives.tables import CSVTable
from docutils.statemachine import StringList

from askwell.engine.importer.discovery import is_hidden
from askwell.engine.importer.documents.models import DocumentInput
from askwell.engine.importer.results import ParseResult, SourceLocation

_MAX_INCLUDED_BYTES = 2_000_000
_OMITTED = re.compile(r"raw|todo|todolist|graphviz|digraph|graph|mermaid|uml|plantuml|auto\w+|ifconfig|youtube")
_WITHOUT_TEXT = re.compile(
    r"toctree|contents|index|meta|highlight|default-domain|(?:\w+:)?(?:current)?module|program|tabularcolumns|sectnum|"
    r"sectionauthor|moduleauthor|header|footer|testsetup|testcleanup"
)
_CODE = re.compile(r"code|code-block|sourcecode|doctest|testcode|testoutput|prompt|productionlist|code-tab")
_REFERENCE_ITEM = re.compile(
    r"\w+:[\w:]+|(?:cmd)?option|envvar|confval|describe|object|function|method|attribute|data|exception|setting"
)
_LABELS = {
    "versionadded": "Added in version",
    "versionchanged": "Changed in version",
    "versionremoved": "Removed in version",
    "deprecated": "Deprecated since version",
    "seealso": "See also",
}
_TEXT_ROLES = ("abbr", "term", "guilabel", "menuselection", "dfn", "download", "user", "numref", "any")
_INCLUDE = re.compile(r"^\.\. include:: *(\S+)\.rst$", re.MULTILINE)
_OPTION_LINE = re.compile(r":([\w-]+):(?: +(.*))?")
_EXPLICIT_TITLE = re.compile(r"(.+?)\s*<([^<>]+)>", re.DOTALL)
_TITLE = r"(?:[^\w\s]{3,}\n)? *(?P<title>\S.*)\n[=~^*#+\"'`-]{3,}$"
_LABELED_TITLE = re.compile(rf"^\.\. _(?P<label>[^:\n]+):\n(?:\n|\.\. _.*\n)*+(?:{_TITLE})?", re.MULTILINE)


@contextmanager
def use_sphinx_extensions(document: DocumentInput, result: ParseResult) -> Iterator[None]:
    """Replace docutils' lookup functions, as Sphinx does. They are global, so this runs in the child process."""
    find_standard_directive, find_standard_role = directives.directive, roles.role

    def find_directive(name: str, *arguments: Any) -> tuple[type[Directive], list[Any]]:
        name = name.lower()
        base: type[Directive] | None = {"include": _Include, "csv-table": _CsvTable}.get(name)
        if base is None and not any(pattern.fullmatch(name) for pattern in (_OMITTED, _WITHOUT_TEXT, _CODE)):
            base = find_standard_directive(name, *arguments)[0]
        return type(name, (base or _GenericDirective,), {"input": document, "result": result}), []

    def find_role(name: str, *arguments: Any) -> tuple[Any, list[Any]]:
        return find_standard_role(name, *arguments)[0] or partial(_run_role, document), []

    with patch.object(directives, "directive", find_directive), patch.object(roles, "role", find_role):
        yield


class _FileDirective(Directive):
    input: ClassVar[DocumentInput]
    result: ClassVar[ParseResult]

    def resolve_file(self, name: str) -> Path | None:
        """Return the path of a visible file in the imported directory, or report `name` and return None."""
        if directory := self.input.directory:
            parent = directory if name.startswith("/") else Path(self.state.document.current_source or "").parent
            path = (parent / name.lstrip("/")).resolve()
            is_allowed = path.is_relative_to(directory) and not is_hidden(path.relative_to(directory))
            if is_allowed and path.is_file() and path.stat().st_size <= _MAX_INCLUDED_BYTES:
                self.result.included_paths.add(path)
                return path
        reason = f"the included file {name}, which is hidden, over 2 MB, or not in an imported directory"
        self.result.report_skipped(SourceLocation("line", self.lineno), reason)
        return None

    @contextmanager
    def allow_file_insertion(self) -> Iterator[None]:
        with patch.object(self.state.document.settings, "file_insertion_enabled", True):
            yield


class _Include(_FileDirective, Include):
    def run(self) -> Any:
        self.options.pop("parser", None)  # it names a module to import
        if not re.fullmatch(r"<[\w-]+\.txt>", self.arguments[0]):  # docutils' own substitution definitions
            if (path := self.resolve_file(self.arguments[0])) is None:
                return []
            self.arguments[0] = str(path)
        self.options.setdefault("encoding", "utf-8-sig")
        with self.allow_file_insertion():
            return super().run()


class _CsvTable(_FileDirective, CSVTable):
    def run(self) -> Any:
        if "url" in self.options or "file" not in self.options:
            return super().run()  # refuses a URL, since file insertion is disabled
        if (path := self.resolve_file(self.options["file"])) is None:
            return []
        self.options["file"] = str(path)
        with self.allow_file_insertion():
            return super().run()


class _GenericDirective(_FileDirective):
    """Any directive that docutils lacks. Its argument becomes a label, and its content is parsed as reST."""

    has_content = True

    def run(self) -> list[nodes.Node]:
        name = self.name.lower()
        if _OMITTED.fullmatch(name) or _WITHOUT_TEXT.fullmatch(name):
            self.result.ignored_counts[f"{name} directives"] += bool(_OMITTED.fullmatch(name))
            return []
        argument = self.block_text.partition("\n")[0].partition("::")[2].strip()
        content, options = self.content[1:] if argument else self.content, {}
        is_reference_item = bool(argument and _REFERENCE_ITEM.fullmatch(name))
        has_options = is_reference_item or name not in _LABELS
        while has_options and content and (option := _OPTION_LINE.fullmatch(content[0].strip())):
            content, options[option[1]] = content[1:], option[2] or ""
        if name == "literalinclude":
            return self._include_code(argument, options)
        if _CODE.fullmatch(name):
            return [nodes.literal_block(text="\n".join(content))]
        label = "" if name == "only" else argument
        if name in _LABELS:  # the content may start in the first line
            version, _, first_line = ("", "", argument) if name == "seealso" else argument.partition(" ")
            label, content = f"{_LABELS[name]} {version}", StringList([first_line], "") + content
        body = nodes.container()
        self.state.nested_parse(content, self.content_offset, body)
        if not is_reference_item:
            return [nodes.rubric("", "", *self.state.inline_text(label, self.lineno)[0]), body] if label else [body]
        if properties := [f"{key}: {value}".removesuffix(": ") for key, value in options.items() if "index" not in key]:
            body += nodes.paragraph(text=f"({'; '.join(properties)})")
        term = nodes.term(text=argument, ids=[_build_item_id(name, argument)])
        return [nodes.definition_list("", nodes.definition_list_item("", term, nodes.definition("", body)))]

    def _include_code(self, name: str, options: dict[str, str]) -> list[nodes.Node]:
        if options.keys() & {"lines", "pyobject", "start-after", "start-at", "end-before", "end-at"}:
            self.result.report_skipped(SourceLocation("line", self.lineno), f"a literalinclude of a part of {name}")
            return []
        path = self.resolve_file(name)
        return [nodes.literal_block(text=path.read_text("utf-8-sig", "replace"))] if path else []


def _build_item_id(directive_name: str, signature: str) -> str:
    name = re.split(r"[\s(=,]", signature)[0]
    is_option = directive_name in ("option", "cmdoption") and name.startswith("-")
    return f"cmdoption-{name.lstrip('-')}" if is_option else f"envvar-{name}" if directive_name == "envvar" else name


def _run_role(document: DocumentInput, name: str, _: str, text: str, *__: Any) -> tuple[list[nodes.Node], list[Any]]:
    text = utils.unescape(text)
    explicit = _EXPLICIT_TITLE.fullmatch(text)
    title, target = explicit.groups() if explicit else ("", text)
    if name not in ("ref", "doc"):
        text = title or (target.rpartition(".")[2] if target.startswith("~") and "/" not in target else target)
        if name in _TEXT_ROLES:
            return [nodes.Text(text.replace("-->", "→"))], []
        return [nodes.literal(text=re.sub("[{}]", "", text) if name in ("file", "samp") else text)], []
    parent = str(document.path.parent)
    key = target.lower() if name == "ref" else _resolve_document_name(str(document.path), target)
    url, found_title = _index_targets(document.directory).get(key, ("", "")) if document.directory else ("", "")
    title = title or found_title or posixpath.basename(target)
    if not url and name == "ref":
        return [nodes.Text(title)], []
    url = posixpath.relpath(url, posixpath.join("/", parent)) if url else f"{target.lstrip('/')}.html"
    return [nodes.reference(text=title, refuri=url)], []


@lru_cache(maxsize=1)
def _index_targets(directory: Path) -> dict[str, tuple[str, str]]:
    """Map each label and each absolute document name in `directory` to its URL path and its title."""
    texts = {
        f"/{path.relative_to(directory).with_suffix('').as_posix()}": path.read_text("utf-8-sig", "replace")
        for path in sorted(directory.rglob("*.rst"))
        if path.is_file() and not path.is_symlink() and path.stat().st_size <= _MAX_INCLUDED_BYTES
    }
    including_pages = {
        _resolve_document_name(name, target): name for name, text in texts.items() for target in _INCLUDE.findall(text)
    }
    targets = {}
    for name, text in texts.items():
        url, title = f"{including_pages.get(name, name)}.html", re.search(f"^{_TITLE}", text, re.MULTILINE)
        targets[name] = (url, title["title"].replace("`", "") if title else "")
        for match in _LABELED_TITLE.finditer(text):
            anchor = nodes.make_id(match["label"])
            targets[match["label"].lower()] = (f"{url}#{anchor}", (match["title"] or "").replace("`", ""))
    return targets


def _resolve_document_name(referrer: str, target: str) -> str:
    return posixpath.normpath(posixpath.join("/", posixpath.dirname(referrer), target))
