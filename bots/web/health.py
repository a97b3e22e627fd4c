"""`GET /healthz` and `GET /metrics`."""

import asyncio
from collections.abc import Sequence

from aiohttp import web
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from askwell.bots import metrics
from askwell.bots.delivery.batch_writer import BatchWriter
from askwell.bots.delivery.listener import Listener
from askwell.bots.services.reports import ReportService
from askwell.bots.web.server import build_json_response
from askwell.engine.errors import StorageError


def build_health_routes(
    reports: ReportService, writer: BatchWriter, listeners: Sequence[Listener]
) -> list[web.RouteDef]:
    async def count_jobs() -> dict[str, int]:
        try:
            counts = await asyncio.to_thread(reports.get_queue_counts)
        except StorageError:
            return {}
        return {"waiting": counts.waiting, "set_aside": counts.failed}

    async def get_health(request: web.Request) -> web.Response:
        if not (job_counts := await count_jobs()) or not writer.is_healthy:
            return build_json_response({"status": "database unavailable"}, status=503)
        # A platform's outage is not a failure, since restarting the bot would not end it.
        listening = {listener.source.name: listener.is_listening for listener in listeners}
        status = "ok" if all(listening.values()) else "degraded"
        return build_json_response({"status": status, "listening": listening, **job_counts})

    async def get_metrics(request: web.Request) -> web.Response:
        for state, count in (await count_jobs()).items():
            metrics.JOBS.labels(state).set(count)
        for listener in listeners:
            metrics.LISTENING.labels(listener.source.name).set(listener.is_listening)
        return web.Response(body=generate_latest(), headers={"Content-Type": CONTENT_TYPE_LATEST})

    return [web.get("/healthz", get_health), web.get("/metrics", get_metrics)]
