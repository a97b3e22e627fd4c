"""Fault injection: send messages through `askwell serve` while killing it and failing its platform API calls.

Half of the messages are follow-ups, and the bot syncs a changing site on loopback throughout.

python -m benchmarks.faults [--messages 2000] [--kills 20] [--database-url postgresql://... --replicas 2]
"""

import argparse
import asyncio
import random
import sys
import tempfile
import time
from collections import Counter, defaultdict
from contextlib import ExitStack, closing
from dataclasses import dataclass
from datetime import datetime
from itertools import pairwise, product
from pathlib import Path

from sqlalchemy import func, select, update

from askwell.bots.formatting.buttons import parse_button_data
from askwell.bots.services.sync import SCHEDULED_AUTHOR
from askwell.bots.storage.jobs import get_queue_counts
from askwell.engine.database.tables.knowledge import ChangeRow
from askwell.engine.database.tables.log import ConversationLogRow
from askwell.engine.database.tables.sites import SiteRow
from askwell.engine.database.upgrade import open_database
from tests.fakes.base import wait_until
from tests.fakes.server_process import ServerProcess
from tests.fakes.slack import FakeSlack
from tests.fakes.telegram import FakeTelegram
from tests.sites.server import FakeSite, build_page

PRODUCTS = ["piano", "ladder", "kettle", "bicycle", "mattress", "printer", "helmet", "camera", "guitar", "toaster"]
PROPERTIES = ["weight", "depth", "price", "colour", "warranty", "material", "width", "brand", "origin", "rating"]
FAQ = {f"Where is the {name}?": f"The {name} is on shelf {index}." for index, name in enumerate(PRODUCTS)} | {
    f"What is the {property_name} of the {name}?": f"The label of the {name} gives its {property_name}."
    for name, property_name in product(PRODUCTS, PROPERTIES)
}
# Each chat asks ten questions, each with a follow-up that only its context can answer.
QUESTION_PAIRS = [
    (f"Where is the {name}?", f"What is its {property_name}?")
    for name, property_name in zip(PRODUCTS, PROPERTIES, strict=True)
]
DIALOGUE = [question for pair in QUESTION_PAIRS for question in pair]
FAULT_RATE = 0.06  # of all API calls, split equally between 429s, 500s and dropped connections
IN_FLIGHT_SECONDS = 0.5  # a send this close to a kill may not have been recorded
SYNC_INTERVAL_SECONDS = 2


@dataclass
class FaultReport:
    sent_count: int
    lost_count: int
    duplicate_log_count: int
    reordered_chat_count: int
    duplicates_at_kill: int
    other_duplicates: int
    follow_up_count: int  # those that were logged directly after their question
    lost_context_count: int
    sync_count: int  # the syncs that changed the FAQ
    fault_counts: dict

    @property
    def is_acceptable(self):
        losses = (self.lost_count, self.lost_context_count)
        return not any((*losses, self.duplicate_log_count, self.reordered_chat_count, self.other_duplicates))


async def run_fault_injection(directory, messages, kills, *, messages_per_second=12, replicas=1, database_url=None):
    url = database_url or f"sqlite:///{Path(directory, 'askwell.db')}"
    async with FakeTelegram() as telegram, FakeSlack() as slack:
        with closing(open_database(url)) as database, FakeSite() as site, ExitStack() as stack:
            settings = {
                "database_url": url,
                "encoder": "none",
                "admin_chat": telegram.qualify_id(telegram.get_group_id(1)),  # so that a fallback has a button too
                "sync_interval_hours": SYNC_INTERVAL_SECONDS / 3600,
            }
            servers = [
                stack.enter_context(ServerProcess(directory, telegram, slack, **settings)) for _ in range(replicas)
            ]
            await _import_knowledge(servers[0], Path(directory, "faq.csv"), site)
            slack.retry_delays = (0, 6, 30)  # a tenth of Slack's real delays
            await asyncio.gather(*(server.start() for server in servers))
            telegram.fault_rate = slack.fault_rate = FAULT_RATE
            platforms, users = [telegram, slack], range(1, messages // len(DIALOGUE) + 1)
            kill_times = await _send_traffic(platforms, servers, database, users, kills, messages_per_second)
            await wait_until(lambda: _is_idle(platforms, database) and _count_syncs(database), timeout=300)
            with database.read() as connection:
                log_rows = connection.execute(select(ConversationLogRow).order_by(ConversationLogRow.id)).all()
            sync_count = _count_syncs(database)
            return {
                platform.name: _build_report(platform, users, log_rows, kill_times, sync_count)
                for platform in platforms
            }


async def _import_knowledge(server, faq_path, site):
    """The site's page changes at every request, so that every sync changes the index and starts a training run."""
    faq_path.write_text("question,answer\n" + "".join(f"{question},{answer}\n" for question, answer in FAQ.items()))
    site.resources["/docs/"] = lambda path: build_page("News", {"Visitors": f"We had {len(site.requests)} visitors."})
    if await server.run("import", "--no-train", str(faq_path), site.url):
        raise SystemExit(server.log)


def _expire_sync_claim(database):
    """A sync that was killed would resume only an hour later."""
    with database.write() as connection:
        connection.execute(update(SiteRow).values(last_attempt_at=datetime(2000, 1, 1)))


def _count_syncs(database):
    with database.read() as connection:
        return connection.scalar(select(func.count()).where(ChangeRow.author == SCHEDULED_AUTHOR))


async def _send_traffic(platforms, servers, database, users, kill_count, messages_per_second):
    """Kill a server during a burst, and restart it three messages later. Return the times of the kills."""
    messages = [(question, user) for question in DIALOGUE for user in users]
    kill_indexes = {len(messages) * (index + 1) // (kill_count + 1) for index in range(kill_count)}
    rng, kill_times = random.Random(0), []
    for index, (question, user) in enumerate(messages):
        is_burst = any(0 <= kill_index - index < 15 for kill_index in kill_indexes)
        await asyncio.sleep(0.002 if is_burst else 1 / messages_per_second)
        if index in kill_indexes:
            reply_count = sum(len(platform.sent_messages) for platform in platforms)
            for _ in range(500):  # kill immediately after a platform accepts a reply
                if sum(len(platform.sent_messages) for platform in platforms) == reply_count:
                    await asyncio.sleep(0.001)
            killed_server = rng.choice(servers)
            killed_server.kill()
            kill_times.append(time.monotonic())
        for platform in platforms:
            platform.send_message(question, user)
        if index - 3 in kill_indexes:
            await asyncio.to_thread(_expire_sync_claim, database)
            await killed_server.start()
    return kill_times


def _is_idle(platforms, database):
    with database.read() as connection:
        return not (any(platform.pending_events for platform in platforms) or get_queue_counts(connection).waiting)


def _build_report(platform, users, log_rows, kill_times, sync_count):
    rows_by_chat, send_times = defaultdict(list), defaultdict(list)
    for row in log_rows:
        if row.platform == platform.name:
            rows_by_chat[row.chat_id].append(row)
    chat_ids = [platform.get_direct_chat_id(user) for user in users]
    for message in platform.sent_messages:
        if message.chat_id in chat_ids:  # each of its buttons has the id of its log row
            button_data = next(iter(message.buttons.values())).removeprefix("askwell:")
            send_times[message.chat_id, parse_button_data(button_data).target_id].append(message.time)
    rows = [row for chat_id in chat_ids for row in rows_by_chat[chat_id]]
    log_counts = Counter((row.chat_id, row.question) for row in rows)
    delivered = {(row.chat_id, row.question) for row in rows if (row.chat_id, row.id) in send_times}
    duplicate_times = [sent_at for times in send_times.values() for sent_at in times[:-1]]
    is_at_kill = [any(abs(kill - sent_at) < IN_FLIGHT_SECONDS for kill in kill_times) for sent_at in duplicate_times]
    # Slack's retries reorder incoming events, so the order of the log is the reference for replies and for context.
    reply_orders = [[log_id for reply_chat_id, log_id in send_times if reply_chat_id == chat] for chat in chat_ids]
    has_context = [
        row.followed_question == previous_row.question
        for chat_id in chat_ids
        for previous_row, row in pairwise(rows_by_chat[chat_id])
        if (previous_row.question, row.question) in QUESTION_PAIRS
    ]
    return FaultReport(
        sent_count=len(chat_ids) * len(DIALOGUE),
        lost_count=len(set(product(chat_ids, DIALOGUE)) - delivered),
        duplicate_log_count=sum(count > 1 for count in log_counts.values()),
        reordered_chat_count=sum(log_ids != sorted(log_ids) for log_ids in reply_orders),
        duplicates_at_kill=is_at_kill.count(True),
        other_duplicates=is_at_kill.count(False),
        follow_up_count=len(has_context),
        lost_context_count=has_context.count(False),
        sync_count=sync_count,
        fault_counts=dict(platform.fault_counts),
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--messages", type=int, default=2000, help="per platform")
    parser.add_argument("--kills", type=int, default=20)
    parser.add_argument("--replicas", type=int, default=1)
    parser.add_argument("--database-url", help="an empty PostgreSQL database; by default, a temporary SQLite file")
    with tempfile.TemporaryDirectory() as directory:
        reports = asyncio.run(run_fault_injection(directory, **vars(parser.parse_args())))
    for platform_name, report in reports.items():
        print(platform_name, report)
    sys.exit(not all(report.is_acceptable for report in reports.values()))


if __name__ == "__main__":
    main()
