"""An SVG plot of precision against recall over a range of score thresholds, averaged over the suites."""

import csv
from pathlib import Path

import numpy as np

from askwell.engine.options import EngineOptions
from askwell.engine.results import AnswerResult
from benchmarks.suites import Suite

THRESHOLDS = np.linspace(0.2, 0.95, 31)
PEER_COLORS = {"nearest-embedding": "#d97706", "bm25-exact-keywords": "#6b7280"}  # peers with results for every suite
LEFT, TOP, WIDTH, HEIGHT = 60, 20, 520, 300


def compute_curve(suite: Suite, scores: list[float], grades: list[bool]) -> np.ndarray:
    """Return (thresholds, 2): recall and precision, in percent."""
    is_sent = np.array(scores) >= THRESHOLDS[:, None]
    correct_counts = (is_sent & np.array(grades)).sum(axis=1)
    in_scope_count = sum(bool(expected) for _, expected in suite.test)
    return 100 * np.c_[correct_counts / in_scope_count, (correct_counts + 1e-9) / (is_sent.sum(axis=1) + 1e-9)]


def compute_askwell_curve(suite: Suite, results: list[AnswerResult]) -> np.ndarray:
    scores = [result.score * (result.keyword_confidence >= EngineOptions.min_confidence) for result in results]
    return compute_curve(suite, scores, suite.grade_best_candidates(results))


def compute_peer_curve(suite: Suite, peer: str) -> np.ndarray:
    with (suite.directory / "peers" / f"{peer}.csv").open(encoding="utf-8", newline="") as file:
        rows = list(zip(csv.DictReader(file), suite.test, strict=True))
    grades = [bool(expected) and row["best"].strip() == expected for row, (_, expected) in rows]
    return compute_curve(suite, [float(row["confidence"] or 0) for row, _ in rows], grades)


def scale_point(recall: float, precision: float) -> tuple[float, float]:
    return round(LEFT + recall / 100 * WIDTH, 1), round(TOP + (100 - precision) / 50 * HEIGHT, 1)


def write_plot(path: Path, suite_results: list[tuple[Suite, list[AnswerResult]]]) -> None:
    """Plot the mean curves of the suites that have the peers' predictions."""
    suite_results = [(suite, results) for suite, results in suite_results if (suite.directory / "peers").is_dir()]
    askwell_curve = np.mean([compute_askwell_curve(*pair) for pair in suite_results], axis=0)
    curves = {("Askwell", "#2563eb"): askwell_curve}
    for peer, color in PEER_COLORS.items():
        curves[peer, color] = np.mean([compute_peer_curve(suite, peer) for suite, _ in suite_results], axis=0)
    tags = ['<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 600 375" font-family="sans-serif" font-size="13">']
    tags.append('<rect width="100%" height="100%" fill="white"/>')
    for value in range(0, 101, 20):
        x, y = scale_point(value, 50 + value / 2)
        tags.append(f'<path d="M{x} {TOP}v{HEIGHT}M{LEFT} {y}h{WIDTH}" stroke="#e5e7eb"/>')
        tags.append(f'<text x="{x}" y="{TOP + HEIGHT + 18}" text-anchor="middle">{value}</text>')
        tags.append(f'<text x="{LEFT - 8}" y="{y + 4}" text-anchor="end">{50 + value // 2}</text>')
    for index, ((name, color), curve) in enumerate(curves.items()):
        points = " ".join("{},{}".format(*scale_point(*point)) for point in curve if point[1] >= 50)
        tags.append(f'<polyline points="{points}" fill="none" stroke="{color}" stroke-width="2.5"/>')
        tags.append(f'<text x="{LEFT + 12}" y="{TOP + HEIGHT - 50 + 18 * index}" fill="{color}">{name}</text>')
    x, y = scale_point(*askwell_curve[np.abs(THRESHOLDS - EngineOptions().threshold).argmin()])
    tags.append(f'<circle cx="{x}" cy="{y}" r="4.5" fill="#2563eb"/><text x="{x + 8}" y="{y - 8}">default</text>')
    tags.append(f'<text x="{LEFT + WIDTH / 2}" y="362" text-anchor="middle">Questions answered right (%)</text>')
    transform = f"translate(18 {TOP + HEIGHT / 2}) rotate(-90)"
    tags.append(f'<text transform="{transform}" text-anchor="middle">Precision (%)</text>')
    path.write_text("\n".join([*tags, "</svg>\n"]))
