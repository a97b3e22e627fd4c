"""The rate limiter's windows."""

from types import SimpleNamespace

from askwell.bots import rate_limit
from askwell.bots.rate_limit import RateLimiter


def test_limit_applies_per_minute_of_send_time():
    limiter = RateLimiter(2)
    send_times = [0, 1, 2, 59, 60, 61, 62]
    accepted = [send_time for send_time in send_times if limiter.record_request("ann", str(send_time), send_time)]
    assert accepted == [0, 1, 60, 61]


def test_retried_event_counts_once():
    limiter = RateLimiter(2)
    assert [limiter.record_request("ann", key, 0) for key in "aaaabc"] == [True] * 5 + [False]


def test_expired_windows_are_freed(monkeypatch):
    limiter = RateLimiter(2)
    for second in range(1000):
        monkeypatch.setattr(rate_limit, "time", SimpleNamespace(monotonic=lambda second=second: second))
        limiter.record_request(f"user {second}", "key", 0)
    assert len(limiter._windows) == 60
