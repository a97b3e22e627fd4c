"""Word documents."""

import io
import re
from zipfile import ZIP_DEFLATED, ZIP_STORED, ZipFile

import mammoth
from turbohtml import parse_fragment

from askwell.engine.importer.documents.dom import get_text
from askwell.engine.importer.documents.models import DocumentInput, HtmlDocument
from askwell.engine.importer.documents.urls import build_file_url
from askwell.engine.importer.results import ParseResult, UnreadableFileError

MAX_XML_MEGABYTES = 20
_STYLE_MAP = "\n".join(
    (
        "p[style-name='Title'] => p.title:fresh",
        "p[style-name^='toc '] => nav:fresh",
        "p[style-name='TOC Heading'] => nav:fresh",
        *(f"p[style-name='{name}'] => pre:separator('\\n')" for name in ("Code", "Source Code", "HTML Preformatted")),
        *(f"r[style-name='{name}'] => code" for name in ("Verbatim Char", "HTML Code")),
        *(f"r[style-name='Heading {level} Char'] => span.heading-{level}" for level in range(1, 7)),
    )
)
_RUN = re.compile(rb"<w:r[ >](?:[^<]++|<(?!/?w:r[ >]))*+</w:r>")
_HIDDEN_PROPERTY = re.compile(rb"""<w:vanish(?: w:val=["'](?:1|true|on)["'])? ?/>""")


def convert_docx(document: DocumentInput, result: ParseResult) -> HtmlDocument:
    converted = mammoth.convert_to_html(
        _copy_visible_parts(document.content, result),
        style_map=_STYLE_MAP,
        include_embedded_style_map=False,
        external_file_access=False,
        convert_image=mammoth.images.img_element(lambda _: {"alt": ""}),  # Word generates most descriptions
    )
    for message in converted.messages:
        if element_name := message.message.partition("unrecognised element was ignored: ")[2]:
            is_equation = "oMath" in element_name
            result.ignored_counts["equations" if is_equation else "unsupported Word elements"] += 1
    root = parse_fragment(converted.value)
    result.ignored_counts["table of contents"] += root.select_one("nav") is not None
    root.remove("nav")
    for run in root.select("p > span[class^=heading-]"):  # a heading style that was applied to characters
        if (paragraph := run.closest("p")) and not any(map(get_text, run.previous_siblings)):
            paragraph.insert_before(run)
            run.tag = f"h{(run.attr('class') or '')[-1]}"
    title = root.select_one("p.title")
    title_text = get_text(title.extract()) if title else ""
    for bookmark in root.select("a[id]:not([href])"):  # a browser cannot open a Word file at a bookmark
        bookmark.unwrap()
    return HtmlDocument(root.inner_html, title_text, build_file_url(document))


def _copy_visible_parts(content: bytes, result: ParseResult) -> io.BytesIO:
    """Copy the package's XML parts without hidden text, which mammoth would include."""
    output = io.BytesIO()
    with ZipFile(io.BytesIO(content)) as package, ZipFile(output, "w") as copy:
        parts = [info for info in package.infolist() if info.filename.endswith((".xml", ".rels"))]
        if sum(info.file_size for info in parts) > MAX_XML_MEGABYTES * 1_000_000:
            raise UnreadableFileError(f"It expands to more than {MAX_XML_MEGABYTES} MB of XML. Split it.")
        for info in parts:
            if info.compress_type not in (ZIP_STORED, ZIP_DEFLATED):
                raise UnreadableFileError("It uses a compression method other than Deflate. Save it again in Word.")
            with package.open(info) as part:
                xml = part.read(info.file_size)
            visible = _RUN.sub(lambda run: b"" if _HIDDEN_PROPERTY.search(run[0]) else run[0], xml)
            result.ignored_counts["hidden text"] += len(visible) < len(xml)
            result.ignored_counts["comments"] += xml.count(b"<w:comment ")
            is_margin = re.fullmatch(r"word/(header|footer)\d*\.xml", info.filename) and b"</w:t>" in xml
            result.ignored_counts["page headers and footers"] |= bool(is_margin)
            copy.writestr(info.filename, visible)
    return output
