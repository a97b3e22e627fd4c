"""Receiving events under `serve`. A source that fails is restarted while the others continue."""

import asyncio
import logging
from collections.abc import Sequence

from askwell.bots.adapter import EnqueueEvents, EventSource
from askwell.bots.delivery.retry import Backoff
from askwell.bots.errors import InvalidTokenError, PermanentError, TransientError

_CONNECT_TIMEOUT_SECONDS = 10
logger = logging.getLogger(__name__)


class Listener:
    def __init__(self, source: EventSource, enqueue_events: EnqueueEvents) -> None:
        self.source = source
        self.is_listening = False
        self._enqueue_events = enqueue_events

    async def run(self) -> None:
        def mark_ready() -> None:
            self.is_listening = True
            logger.info("Listening on %s as %s.", self.source.name.title(), bot_name)

        bot_name, backoff = None, Backoff()
        while True:
            last_error = None
            try:
                bot_name = bot_name or await self.source.connect()
                await self.source.listen(self._enqueue_events, mark_ready)
            except (TransientError, PermanentError) as error:
                logger.warning("%s Trying again.", error)
                last_error = error
            except Exception:
                logger.exception("Listening on %s failed. Trying again.", self.source.name.title())
            if self.is_listening:  # a new outage starts with the initial delay
                self.is_listening, backoff = False, Backoff()
            await backoff.wait(last_error)


async def check_tokens(sources: Sequence[EventSource]) -> None:
    """Raise `InvalidTokenError` for a bad token. An outage is ignored, since `Listener` retries."""

    async def check_token(source: EventSource) -> None:
        try:
            async with asyncio.timeout(_CONNECT_TIMEOUT_SECONDS):
                await source.connect()
        except InvalidTokenError:
            raise
        except TransientError, TimeoutError:
            pass

    await asyncio.gather(*map(check_token, sources))
