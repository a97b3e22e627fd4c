import asyncio
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

from sqlalchemy import update
from typer.testing import CliRunner

from askwell.bots.delivery.sync_scheduler import SyncScheduler
from askwell.bots.services.admin import AdminService
from askwell.bots.services.sync import SyncService
from askwell.cli.main import app
from askwell.engine.database.tables.base import get_utc_now
from askwell.engine.database.tables.sites import SiteRow
from tests.sites.server import Resource, build_page, build_redirect

DAY = timedelta(days=1)
WITHOUT_INVOICES = build_page("Billing", {"Refunds": "Within 14 days."})
SIGN_IN_PAGE = Resource(b"<title>Log in | Acme</title><h1>Welcome</h1><p>Use your account.</p><input type=password>")


def sync_site(admin):
    (result,) = admin.sync_sites()
    return result


def make_sync_due(admin):
    with admin.database.write() as connection:
        connection.execute(update(SiteRow).values(last_attempt_at=get_utc_now() - DAY))


def run_scheduled_sync(admin):
    make_sync_due(admin)
    return SyncService(admin).sync_due_site(DAY)


def test_sync_applies_changes_and_keeps_ids_and_edits(any_database, site, tmp_path):
    admin = AdminService(any_database, tmp_path, "tester").as_operator()
    admin.import_files([site.url])
    ids = {entry.title.split()[-1]: entry.id for entry in admin.iter_entries()}
    admin.add_question(ids["Refunds"], "Can I get my money back?")
    admin.update_answer(ids["Contact"], "Call us.")
    site.requests.clear()
    result = sync_site(admin)
    assert (result.status, result.page_count, result.report) == ("ok", 4, None)
    assert [status for path, _, status in site.requests if path in site.resources] == [304] * 4

    site.resources |= {
        "/docs/": build_page("Help", {"Contact": "Write to us."}, ["billing", "shipping"]),
        "/docs/billing": WITHOUT_INVOICES,
        "/docs/shipping": build_redirect("delivery", 301),
        "/docs/delivery": site.resources["/docs/shipping"],
    }
    account_page = site.resources.pop("/docs/account")
    assert sync_site(admin).status == "ok"
    entries = {entry.id: entry for entry in admin.iter_entries()}
    assert entries.keys() == {ids["Contact"], ids["Refunds"], ids["Delivery"]}
    assert entries[ids["Contact"]].answer == "Call us."
    assert entries[ids["Refunds"]].answer == "Within 14 days."
    assert "Can I get my money back?" in entries[ids["Refunds"]].questions
    assert entries[ids["Delivery"]].source_url == f"{site.url}delivery#delivery"
    assert sync_site(admin).report is None

    site.resources["/docs/account"] = account_page  # no page that links to it has changed
    sync_site(admin)
    assert admin.get_entry(ids["Password"]).answer == "Reset it in the settings."


def test_undo_holds_until_a_manual_sync(admin, site, get_answers):
    admin.import_files([site.url])
    original_answers = get_answers()
    site.resources["/docs/billing"] = WITHOUT_INVOICES
    del site.resources["/docs/account"]
    run_scheduled_sync(admin)
    synced_answers = get_answers()
    admin.undo_change()
    assert run_scheduled_sync(admin).change_id is None
    assert get_answers() == original_answers != synced_answers
    sync_site(admin)
    assert get_answers() == synced_answers
    assert sync_site(admin).report is None


def test_undone_import_is_not_synced_until_imported_again(admin, site, get_answers):
    admin.import_files([site.url])
    admin.undo_change()
    site.requests.clear()
    assert sync_site(admin).status == run_scheduled_sync(admin).status == "skipped"
    assert not site.requests and not get_answers()
    admin.import_files([site.url])
    assert (sync_site(admin).status, len(get_answers())) == ("ok", 5)


def test_site_wide_failure_changes_nothing(admin, site):
    admin.import_files([site.url])
    resources = site.resources
    for response, cause in [
        (Resource(status=503), "HTTP 503"),
        (Resource(status=404), "HTTP 404"),
        (Resource(status=401), "HTTP 401"),
        (SIGN_IN_PAGE, "sign-in page"),
        (lambda path: SIGN_IN_PAGE if path == "/login" else build_redirect("/login"), "/login, which is a sign-in"),
        (build_page("Wartung", {"Hinweis": "Wir sind bald wieder da."}), "same text as other pages"),
        (lambda path: resources[path] if path == "/docs/" else Resource(status=404), "4 of its 5 entries"),
    ]:
        site.resources, site.default = {}, response
        result = sync_site(admin)
        assert result.status == admin.list_sites()[0].status == "failed"
        assert cause in result.problems[0]
    assert len(admin.list_changes()) == 1
    assert admin.import_files([site.url], replace=True).removed_count == 4


def test_partial_crawl_updates_but_postpones_removals(admin, site, get_answers):
    admin.import_files([site.url])
    titles, shipping_page = list(get_answers()), site.resources["/docs/shipping"]
    site.resources |= {"/docs/billing": WITHOUT_INVOICES, "/docs/login": SIGN_IN_PAGE}
    del site.resources["/docs/account"]
    for response in [
        Resource(status=500),
        Resource(status=403),
        Resource(shipping_page.body[:60], headers={"Content-Length": 500}),
        Resource(b""),
        build_redirect("/docs/"),
        build_redirect("login"),
        build_page("404 - Page not found", {"Sorry": "Try the search."}),
        build_page("Oops", {"Sorry": "We couldn't find that article, or it was moved."}),
        site.resources["/docs/"],
    ]:
        site.resources["/docs/shipping"] = response
        result = sync_site(admin)
        assert result.status == "partial" and result.problems[0].startswith(f"{site.url}shipping")
        assert list(get_answers()) == titles
    assert get_answers()["Billing › Refunds"] == "Within 14 days."
    site.resources["/docs/shipping"] = shipping_page
    assert sync_site(admin).report.removed_count == 2


def test_broken_link_does_not_block_removals(admin, site):
    site.resources["/docs/account"] = Resource(status=500)
    admin.import_files([site.url])
    site.resources["/docs/billing"] = WITHOUT_INVOICES
    result = sync_site(admin)
    assert (result.status, result.report.removed_count, len(result.problems)) == ("ok", 1, 1)


def test_one_replica_syncs_once_per_interval(any_database, site, tmp_path):
    admin = AdminService(any_database, tmp_path, "tester").as_operator()
    admin.import_files([site.url])
    assert SyncService(admin).sync_due_site(DAY) is None
    make_sync_due(admin)
    with ThreadPoolExecutor(4) as executor:
        results = list(executor.map(lambda _: SyncService(admin).sync_due_site(DAY), range(4)))
    assert [result.status for result in results if result] == ["ok"]
    assert SyncService(admin).sync_due_site(DAY) is None


def test_slower_sync_does_not_overwrite_a_newer_one(admin, site, get_answers):
    admin.import_files([site.url])
    site.resources["/docs/billing"] = WITHOUT_INVOICES

    def run_other_sync(stage, completed, total):
        if (stage, completed) == ("Reading", 0):
            site.resources["/docs/billing"] = build_page("Billing", {"Refunds": "Within 7 days."})
            sync_site(admin)

    assert admin.sync_sites(progress=run_other_sync)[0].status == "skipped"
    assert get_answers()["Billing › Refunds"] == "Within 7 days."


async def test_scheduler_notifies_admins_of_a_failure(admin, site):
    admin.import_files([site.url])
    site.resources["/docs/"] = SIGN_IN_PAGE
    make_sync_due(admin)
    notifications = asyncio.Queue()
    await SyncScheduler(admin, interval_hours=0).run(notifications.put)
    assert notifications.empty()
    task = asyncio.create_task(SyncScheduler(admin, interval_hours=24).run(notifications.put))
    assert "It is a sign-in page." in await asyncio.wait_for(notifications.get(), 30)
    task.cancel()


def test_commands(site):
    def run_command(*arguments, exit_code=0):
        result = CliRunner().invoke(app, arguments, catch_exceptions=False)
        assert result.exit_code == exit_code
        return result.output

    assert "5 entries added" in run_command("import", site.url, "--source", "help", "--no-train")
    assert "help: 4 pages checked, none changed." in run_command("sync")
    site.resources["/docs/billing"] = WITHOUT_INVOICES
    assert "Dry run" in run_command("sync", site.url, "--dry-run")
    site.resources["/docs/account"] = Resource(status=502)
    assert "1 changed, 0 removed" in run_command("sync", "--no-train", exit_code=1)
    sources = run_command("list", "--sources")
    assert "3 pages" in sources and "UTC: partial" in sources and "HTTP 502" in sources
    run_command("sync", "help", "--stop")
    assert "no URL source" in run_command("sync")
    assert run_command("list", "--sources").split() == ["5", "help"]
