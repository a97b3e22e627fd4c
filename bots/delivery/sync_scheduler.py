"""The runtime's periodic sync of URL sources. The schedule is in the database, so replicas and restarts share it."""

import asyncio
import logging
import threading
from collections.abc import Awaitable, Callable
from datetime import timedelta

from askwell.bots.delivery.retry import retry_on_storage_error
from askwell.bots.services.admin import AdminService
from askwell.bots.services.sync import SyncService
from askwell.engine.importer.sites.models import SyncResult

POLL_INTERVAL_SECONDS = 60
logger = logging.getLogger(__name__)


class _SyncCancelled(BaseException):
    """Like `CancelledError`, it must propagate through `except Exception`."""


class SyncScheduler:
    def __init__(self, admin: AdminService, interval_hours: float) -> None:
        self._service = SyncService(admin)
        self._interval = timedelta(hours=interval_hours)
        self._stop_event = threading.Event()

    async def run(self, notify_admins: Callable[[str], Awaitable[None]]) -> None:
        """Run until cancelled. With an interval of 0, return at once."""
        try:
            while self._interval:
                try:
                    await self._sync_due_sites(notify_admins)
                except Exception as error:  # the bot must keep answering, and the site's claim expires
                    logger.exception("A scheduled sync failed.")
                    await notify_admins(f"A sync failed with {type(error).__name__}; the bot's log has more.")
                await asyncio.sleep(min(POLL_INTERVAL_SECONDS, self._interval.total_seconds()))
        finally:
            self._stop_event.set()

    async def _sync_due_sites(self, notify_admins: Callable[[str], Awaitable[None]]) -> None:
        while result := await retry_on_storage_error(lambda: asyncio.to_thread(self._sync_due_site)):
            text = "\n".join(result.format_lines())
            if result.needs_attention:
                await notify_admins(text)
            else:
                logger.info("%s", text)

    def _sync_due_site(self) -> SyncResult | None:
        return self._service.sync_due_site(self._interval, self._raise_if_stopped)

    def _raise_if_stopped(self, stage: str, completed: int, total: int) -> None:
        if self._stop_event.is_set():
            raise _SyncCancelled
