"""The services and the configuration that every page receives."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from askwell.bots.access import AccessPolicy
from askwell.bots.services.admin import AdminService
from askwell.bots.services.answer import AnswerService
from askwell.bots.services.background_imports import ImportRunner
from askwell.bots.services.reports import ReportService
from askwell.engine.database.connection import Database
from askwell.engine.options import EngineOptions

if TYPE_CHECKING:
    from askwell.bots.delivery.listener import Listener
    from askwell.bots.privacy.user import ErasureResult
    from askwell.bots.services.review.cluster_cache import ClusterCache
    from askwell.engine.engine import Engine


@dataclass(frozen=True, kw_only=True)
class ConsoleServices:
    database: Database
    access: AccessPolicy
    admin: AdminService  # pages use `ConsoleRequest.admin`, whose author is the signed-in user
    answers: AnswerService
    reports: ReportService
    load_engine: Callable[[], Engine]
    clusters: ClusterCache
    erase_user: Callable[[str], ErasureResult]
    options: EngineOptions
    public_url: str  # ends in /console
    imports: ImportRunner = field(default_factory=ImportRunner)
    listeners: Sequence[Listener] = ()  # empty when the console runs without the bot
