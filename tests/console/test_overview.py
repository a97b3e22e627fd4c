import re
from importlib.resources import files

from askwell.bots.web.console.localization import load_page_catalog
from tests.bots.harness import REFUND_QUESTION
from tests.export.conftest import log  # noqa: F401


async def test_the_overview_shows_the_period_and_the_state(start_console, telegram, log):  # noqa: F811
    console = await start_console(telegram)
    await console.sign_in()
    text = (await console.get("/overview")).text
    assert "No questions in this period" in text and "Telegram Connected" in text and "5 entries" in text
    log(console.database, "refund", outcome="answered", entry_id=1, vote=-1)
    log(console.database, "older", days_ago=10)
    page = await console.get("/overview")
    assert "Answered 50% 1 of 2" in page.text and page.text.count(REFUND_QUESTION) == 2
    assert page.html.count('<svg class="chart"') == 5
    assert " style=" not in page.html  # the content security policy would drop it
    assert "Answered 100% 1 of 1" in (await console.get("/overview", days=7)).text
    assert "差评最多的答案" in (await console.get("/overview", days="all", language="zh")).text


def test_the_templates_of_the_report_are_translated():
    sources = (files("askwell.export.report").joinpath(f"{name}.html.j2").read_text() for name in ("summary", "charts"))
    texts = {text for source in sources for text in re.findall(r'\b_\("([^"]+)"', source)}
    assert "Votes" in texts and texts <= set(load_page_catalog("overview"))
