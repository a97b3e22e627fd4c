import asyncio
import random

import pytest

from askwell.bots.services.admin import AdminService
from askwell.bots.web.console.diff import compute_diff
from askwell.engine.errors import StaleVersionError
from askwell.engine.knowledge.models import EntryContent
from tests.bots.harness import REFUND_ANSWER, REFUND_QUESTION, seed_database
from tests.console.harness import HOSTILE_TEXT

ENTRY_PATH = "/knowledge/entries/1"


@pytest.fixture
def service(seeded_database, tmp_path):
    return AdminService(seeded_database, tmp_path, "terminal")


async def save_entry(console, version, path=ENTRY_PATH, **changes):
    fields = {"title": REFUND_QUESTION, "answer": REFUND_ANSWER, "enabled": "on", "version": version}
    return await console.post(path, **fields | changes)


async def test_create_edit_delete_and_undo(console, service, bot):
    page = await console.post(
        "/knowledge/new",
        title="Is there an app?",
        answer="Yes, **for iOS**.",
        questions="mobile app\r\n\r\n",
        enabled="on",
    )
    assert 'Added #6 "Is there an app?"' in page.text and '<span class="bold">for iOS</span>' in page.html
    assert bot.engine.ask("mobile app").answer == "Yes, **for iOS**."

    fields = {"title": "Do you have an app?", "answer": "No.", "counter_examples": "web app", "enabled": ""}
    page = await save_entry(console, page.get_field("version"), "/knowledge/entries/6", **fields)
    assert service.get_entry(6).content == EntryContent("No.", ("Do you have an app?",), ("web app",), enabled=False)
    assert "<del>mobile app</del>" in page.html and "<ins>web app</ins>" in page.html

    page = await console.post("/knowledge/entries/6/delete", version=page.get_field("version"))
    assert "5 entries" in page.text
    assert "This entry is deleted" in (await console.get("/knowledge/entries/6")).text
    assert "6 entries" in (await console.post(page.undo_path, next="/knowledge")).text
    assert "was already undone" in (await console.post(page.undo_path)).text
    assert "Restored" in (await console.get("/knowledge/history/9")).text
    assert [change.author for change in service.list_changes(4)] == ["console"] * 4


async def test_a_conflict_shows_both_versions_and_saves_nothing(console, service):
    version = (await console.get(ENTRY_PATH)).get_field("version")
    service.update_answer(1, "Refunds take nine days.")

    page = await save_entry(console, version, answer="Refunds take two days.")
    assert page.status == 409 and service.get_entry(1).answer == "Refunds take nine days."
    assert "<mark>nine </mark>" in page.html and "Refunds take two days.</textarea>" in page.html
    assert "was changed after you opened it" in (await console.post(f"{ENTRY_PATH}/delete", version=version)).text

    await save_entry(console, page.get_field("version"), answer="Refunds take two days.")
    assert service.get_entry(1).answer == "Refunds take two days."


async def test_of_concurrent_edits_exactly_one_is_saved(any_database, tmp_path):
    seed_database(any_database, {REFUND_QUESTION: REFUND_ANSWER})
    service = AdminService(any_database, tmp_path, "terminal")
    entry = service.get_entry(1)
    contents = [entry.content._replace(answer=f"Answer {index}") for index in range(4)]
    edits = (asyncio.to_thread(service.replace_content, 1, content, entry.version) for content in contents)
    results = await asyncio.gather(*edits, return_exceptions=True)
    [saved] = [result for result in results if not isinstance(result, StaleVersionError)]
    assert service.get_entry(1).answer == saved.entry.answer


async def test_an_edit_of_a_deleted_entry_keeps_the_text(console, service):
    version = service.get_entry(1).version
    service.delete_entry(1)
    page = await save_entry(console, version, answer="A long new text.")
    assert page.status == 409 and "A long new text.</textarea>" in page.html
    assert 'action="/console/knowledge/new"' in page.html


async def test_an_edit_keeps_what_the_form_does_not_change(console, service):
    service.update_entry(1, add_questions=["money back\nplease"])
    service.add_question(1, "old phrasing", asker="telegram:11")
    page = await console.get(ENTRY_PATH)
    service.add_question(1, "later phrasing", asker="telegram:12")

    version, phrasing_id = page.get_field("version"), page.get_field("removed_phrasings")
    assert "nothing to change" in (await save_entry(console, version, questions="money back please")).text
    await save_entry(console, version, questions="money back please", removed_phrasings=phrasing_id)
    assert service.get_entry(1).all_questions == (REFUND_QUESTION, "money back\nplease", "later phrasing")


async def test_an_invalid_form_keeps_the_text_and_changes_nothing(console, service):
    version = service.get_entry(1).version
    for fields, status, message in [
        ({"answer": " "}, 422, "The answer is empty."),
        ({"title": ""}, 422, "at least one question"),
        ({"questions": "Change my EMAIL"}, 409, "is a question of entry #2"),
        ({"counter_examples": "new"}, 422, "both a question and a counter-example"),
        ({"action": "preview"}, 200, "Preview"),
    ]:
        for path in (ENTRY_PATH, "/knowledge/new"):
            page = await save_entry(console, version, path, **{"counter_examples": "typed", "title": "New"} | fields)
            assert (page.status, message in page.text) == (status, True)
            assert f"{fields.get('counter_examples', 'typed')}</textarea>" in page.html
    assert len(service.list_changes()) == 5


async def test_search_ranks_filters_and_paginates(any_database, start_replica, tmp_path):
    rows = "".join(f"Topic {index},Mentions a parcel ({index}%)\n" for index in range(30))
    service = AdminService(any_database, tmp_path, "terminal")
    service.import_upload("faq.csv", f"question,answer\n{rows}".encode())
    service.teach_answer("Where is my parcel?", "On its way.")
    console = await start_replica(any_database)
    await console.sign_in()

    page = await console.get("/knowledge", search="PARCEL")
    assert "31 entries" in page.text and page.text.index("Where is my") < page.text.index("Topic 0")
    assert 'href="/console/knowledge?search=PARCEL&amp;page=2"' in page.html and "Topic 29" not in page.text
    assert "Topic 29" in (await console.get("/knowledge", search="PARCEL", page=2)).text
    for query, expected in [
        ({"source": "taught"}, "1 entry"),
        ({"search": "#7"}, "#7 Topic 6"),
        ({"search": "(2%"}, "1 entry"),
        ({"search": "a\x00", "page": "9" * 30, "source": "\x00"}, "No entry matches"),
    ]:
        assert expected in (await console.get("/knowledge", **query)).text
    for path in ("/knowledge/entries/", "/knowledge/history/", "/knowledge/imports/"):
        assert [(await console.get(path + id_)).status for id_ in ("1" * 18, "1" * 30, "x")] == [404] * 3
    assert "Topic 24" in (await console.get("/knowledge/history/1")).text


async def test_markup_in_an_entry_stays_text(console):
    answer = f"{HOSTILE_TEXT} [link](javascript:alert(1)) `{HOSTILE_TEXT}`"
    version = (await console.get(ENTRY_PATH)).get_field("version")
    pages = [
        await save_entry(console, version, title=HOSTILE_TEXT, answer=answer, counter_examples=f"no {HOSTILE_TEXT}"),
        await save_entry(console, version, answer=answer + "!"),
        await console.post(f"{ENTRY_PATH}/preview", title=HOSTILE_TEXT, answer=answer),
        await console.get("/knowledge", search=HOSTILE_TEXT),
        await console.get("/knowledge/history"),
        await console.get("/knowledge/history/6"),
    ]
    for page in pages:
        assert "<img src=x" in page.text and "<img" not in page.html and 'href="javascript' not in page.html


def test_a_diff_reproduces_both_texts():
    generator = random.Random(1)
    for length in [*range(40), 900]:
        before, after = ("".join(generator.choices(["a ", "to", "b ", "改", "\n", "."], k=length)) for _ in range(2))
        parts = compute_diff(before, after)
        assert "".join(text for kind, text in parts if kind != "added") == before
        assert "".join(text for kind, text in parts if kind != "removed") == after
