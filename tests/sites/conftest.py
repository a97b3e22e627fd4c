import os
from contextlib import nullcontext

import pytest

from askwell.bots.services.admin import AdminService
from askwell.engine.importer.documents.worker import ConversionWorker
from askwell.engine.importer.sites import conversion, fetcher
from tests.sites.server import FakeSite, build_page


@pytest.fixture(scope="session")
def shared_worker():
    with ConversionWorker() as worker:
        yield worker


@pytest.fixture(autouse=True)
def configure_crawler(monkeypatch, shared_worker):
    """Starting a conversion process for each crawl would take most of these tests' time."""
    monkeypatch.setattr(conversion, "ConversionWorker", lambda: nullcontext(shared_worker))
    monkeypatch.setattr(fetcher, "RETRY_DELAY_SECONDS", 0)
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)


@pytest.fixture
def admin(database, tmp_path):
    return AdminService(database, tmp_path, "tester").as_operator()


@pytest.fixture
def site():
    with FakeSite() as site:
        site.resources |= {
            "/docs/": build_page("Help", {"Contact": "Write to support."}, ["billing", "shipping", "account"]),
            "/docs/billing": build_page("Billing", {"Refunds": "Within 30 days.", "Invoices": "Sent monthly."}),
            "/docs/shipping": build_page("Shipping", {"Delivery": "Parcels arrive in three working days."}),
            "/docs/account": build_page("Account", {"Password": "Reset it in the settings."}),
        }
        yield site


@pytest.fixture
def get_answers(admin):
    return lambda: {entry.title: entry.answer for entry in admin.iter_entries()}
