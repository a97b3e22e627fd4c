import ast
import string
from pathlib import Path

import pytest
from jinja2 import nodes

from askwell.bots.web import console as console_package
from askwell.bots.web.console.localization import load_page_catalog, negotiate_language
from askwell.bots.web.console.templating import get_environment

PACKAGE_DIRECTORY = Path(console_package.__file__).parent
PAGES = sorted(path.stem for path in (PACKAGE_DIRECTORY / "locales").iterdir())
TEXT_ARGUMENT_INDEXES = {"_": 0, "translate": 0, "translate_count": 2}


def find_texts(page):
    """The literals that the page's templates and modules pass to a translation function."""
    template_directory = PACKAGE_DIRECTORY / "templates" / ("" if page == "common" else page)
    for path in template_directory.glob("*.j2"):
        for call in get_environment().parse(path.read_text()).find_all(nodes.Call):
            index = TEXT_ARGUMENT_INDEXES.get(getattr(call.node, "name", None))
            if index is not None and isinstance(call.args[index], nodes.Const):
                yield call.args[index].value
    for path in PACKAGE_DIRECTORY.glob("*.py" if page == "common" else f"pages/{page}*.py"):
        for call in ast.walk(ast.parse(path.read_text())):
            if isinstance(call, ast.Call):
                index = TEXT_ARGUMENT_INDEXES.get(getattr(call.func, "attr", getattr(call.func, "id", None)))
                if index is not None and isinstance(call.args[index], ast.Constant):
                    yield call.args[index].value


def find_fields(text):
    return {name for _, name, _, _ in string.Formatter().parse(text) if name}


@pytest.mark.parametrize("page", PAGES)
def test_every_text_has_a_translation_with_the_same_fields(page):
    catalog = load_page_catalog(page)
    assert sorted(set(find_texts(page)) - set(catalog)) == []
    assert [text for text, translation in catalog.items() if find_fields(text) != find_fields(translation)] == []


@pytest.mark.parametrize(
    ("header", "expected"),
    [
        ("", "en"),
        ("zh-CN,zh;q=0.9,en;q=0.8", "zh"),
        ("en-US,en;q=0.9,zh;q=0.8", "en"),
        ("de, en;q=0.2, zh-Hant-TW;q=0.7", "zh"),
        ("zh;q=0", "en"),
        ("zha, ;;q=x", "en"),
    ],
)
def test_language_negotiation(header, expected):
    assert negotiate_language(header) == expected


async def test_the_language_switch_overrides_the_browser_and_persists(console):
    headers = {"Accept-Language": "zh-CN"}
    assert "退出登录" in (await console.request("GET", "/playground", headers=headers)).text
    assert "Sign out" in (await console.request("GET", "/playground?language=en", headers=headers)).text
    assert "Sign out" in (await console.request("GET", "/knowledge", headers=headers)).text
