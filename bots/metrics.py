"""Prometheus metrics. No label contains a user id, a chat id or message text."""

from prometheus_client import Counter, Gauge, Histogram

ANSWERS = Counter("askwell_answers", "Questions, by outcome.", ["platform", "outcome"])
ANSWER_SECONDS = Histogram(
    "askwell_answer_seconds",
    "The time to compute one reply.",
    buckets=(0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1),
)
THROTTLED = Counter("askwell_throttled", "Messages over a user's rate limit.", ["platform"])
SENDS = Counter("askwell_sends", "Attempts to send, by result.", ["platform", "result"])
LISTENING = Gauge("askwell_listening", "1 while messages can arrive from the platform.", ["platform"])
JOBS = Gauge("askwell_jobs", "Messages and replies in the queue.", ["state"])


def record_answer(platform: str, outcome: str, seconds: float) -> None:
    ANSWERS.labels(platform, outcome).inc()
    ANSWER_SECONDS.observe(seconds)
