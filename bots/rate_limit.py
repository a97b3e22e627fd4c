"""A fixed-window rate limit for each user."""

import threading
import time
from collections import OrderedDict
from dataclasses import dataclass

_WINDOW_SECONDS = 60


@dataclass
class _Window:
    start_time: float  # the send time of its first event
    expiry_time: float  # on the monotonic clock
    event_count: int = 0
    last_event_key: str | None = None
    has_warned: bool = False


class RateLimiter:
    """Counts events by send time, so a backlog does not exceed the limit. Windows expire, so memory is bounded."""

    def __init__(self, limit_per_minute: int) -> None:
        self._limit_per_minute = limit_per_minute
        self._windows: OrderedDict[str, _Window] = OrderedDict()  # the first to expire comes first
        self._lock = threading.Lock()

    def record_request(self, user_id: str, event_key: str, send_time: float) -> bool:
        """Count an event, and return whether it is within the limit. A retry of the same event counts once."""
        with self._lock:
            now = time.monotonic()
            while self._windows and next(iter(self._windows.values())).expiry_time <= now:
                self._windows.popitem(last=False)
            window = self._windows.get(user_id)
            if window is None or abs(send_time - window.start_time) >= _WINDOW_SECONDS:
                window = self._windows[user_id] = _Window(send_time, now + _WINDOW_SECONDS)
                self._windows.move_to_end(user_id)
            window.event_count += event_key != window.last_event_key
            window.last_event_key = event_key
            return window.event_count <= self._limit_per_minute

    def claim_warning(self, user_id: str) -> bool:
        """Return True once for each window."""
        with self._lock:
            window = self._windows.get(user_id)
            if window is None or window.has_warned:
                return False
            window.has_warned = True
            return True
