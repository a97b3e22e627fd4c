"""Recognizing sign-in, error and maintenance pages that a server sends with status 200."""

import re
from collections.abc import Sequence

from askwell.engine.importer.sites.html_scan import PageScan
from askwell.engine.knowledge.models import EntryContent

_MAX_NOTICE_LENGTH = 1000  # a longer page is an article, even if it is about an error
_MAX_SIGN_IN_FORM_LENGTH = 200
_TITLE_SEPARATOR = re.compile(r"\s[-–—·•:]\s|[|｜]|:\s")
_SIGN_IN = r"(sign|log)[ -]?[io]n|登录|登入|登錄"
_SIGN_IN_TITLE = re.compile(rf"({_SIGN_IN})( to .*)?", re.IGNORECASE)
_ERROR_TITLE = re.compile(
    r"(oops\W+)?((error )?(40[134]|50[0234])( error)?\W*)?"
    r"(40[134]|50[0234]|(page |article |file )?not found|access denied|forbidden|unauthorized|bad gateway"
    r"|(service |site )?(temporarily )?unavailable|(site |down )?(under|for) maintenance|maintenance mode"
    r"|internal server error|just a moment|attention required|((sign|log)[ -]?in|authentication) required"
    r"|页面不存在|页面未找到|找不到页面|(系统|网站)?维护中|请先?登录)\W*",
    re.IGNORECASE,
)
_NOTICE_WORDING = re.compile(
    r"not (be )?found|(n't|n’t|not) (find|exist)|no longer (exists|available)|unavailable|maintenance|be back"
    rf"|went wrong|access denied|enable javascript|{_SIGN_IN}|不存在|未找到|找不到|维护",
    re.IGNORECASE,
)


def detect_error_page(scan: PageScan) -> str | None:
    """Return a predicate that describes the page, or None if it looks like content."""
    title = _TITLE_SEPARATOR.split(scan.title)[0].strip()
    headings = [text.strip(" ¶#") for text in (title, scan.heading)]
    is_short_form = scan.text_length < _MAX_SIGN_IN_FORM_LENGTH and not scan.heading
    if scan.has_password_field and (is_short_form or any(map(_SIGN_IN_TITLE.fullmatch, headings))):
        return "is a sign-in page"
    if scan.text_length < _MAX_NOTICE_LENGTH and any(map(_ERROR_TITLE.fullmatch, headings)):
        return "is an error page, although its status is 200"
    return None


def is_replaced_by_notice(before: Sequence[EntryContent], after: Sequence[EntryContent]) -> bool:
    """Whether a page lost all its text in a way that an edit rarely does. This needs no known title or language."""
    if not before or not after:
        return bool(before)
    if not {content.answer for content in before}.isdisjoint(content.answer for content in after):
        return False
    old_text, new_text = (" ".join(f"{c.questions[0]} {c.answer}" for c in contents) for contents in (before, after))
    signals = (
        {content.questions[0] for content in before}.isdisjoint(content.questions[0] for content in after),
        3 * len(new_text) < len(old_text),
        bool(_NOTICE_WORDING.search(new_text)) and not _NOTICE_WORDING.search(old_text),
    )
    return len(new_text) < _MAX_NOTICE_LENGTH and sum(signals) >= 2
