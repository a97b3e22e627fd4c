"""The `days` query parameter, which selects the period that a page covers."""

from askwell.bots.web.console.request import ConsoleRequest

_PERIODS = {"7": 7, "30": 30, "90": 90, "all": None}


def get_period_days(request: ConsoleRequest, default: int) -> int | None:
    """None is all time."""
    return _PERIODS.get(request.get_query("days") or request.get_field("days"), default)
