"""Time and peak memory of importing and syncing a generated help site, served on loopback.

    python -m benchmarks.sites [--pages 50 500] [--encoder auto] [--no-train]

"Import" is `askwell import URL`, including indexing and training. "Until answering" adds one `askwell ask`, whose
answer is checked. The syncs follow, with no page changed and then with one. Times include startup. Each page has
five sections of about 600 characters and a 30-link sidebar, and the site has a sitemap.
"""

import argparse
import json
import os
import random
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from itertools import accumulate
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.command import run_askwell

SECTION_COUNT = 5
SIDEBAR_LINK_COUNT = 30
SYLLABLES = [consonant + vowel for consonant in "bdfgklmnprstvz" for vowel in "aeiou"]
WORDS = ["".join(random.Random(index).choices(SYLLABLES, k=3)) for index in range(8000)]
ZIPF_WEIGHTS = list(accumulate(1 / rank for rank in range(1, len(WORDS) + 1)))
COMMON_WORDS = "the you can your account when order settings will from with change and then open to in is".split()  # noqa: SIM905


class QuietHandler(SimpleHTTPRequestHandler):
    def log_message(self, *arguments):
        pass


def generate_sentence(rng):
    words = rng.choices(WORDS, cum_weights=ZIPF_WEIGHTS, k=5) + rng.choices(COMMON_WORDS, k=7)
    return " ".join(rng.sample(words, len(words))).capitalize() + "."


def generate_heading(page_index, section_index):
    return "How do I configure {} {}?".format(*random.Random(f"{page_index} {section_index}").sample(WORDS, 2))


def generate_page(index, page_count):
    rng = random.Random(index)
    linked_indexes = ((index + offset) % page_count for offset in range(1, SIDEBAR_LINK_COUNT + 1))
    sidebar = "".join(f'<li><a href="/docs/p{linked}.html">{WORDS[linked]}</a></li>' for linked in linked_indexes)
    sections = "".join(
        f'<h2 id="s{section}">{generate_heading(index, section)}</h2>'
        f"<p>{' '.join(generate_sentence(rng) for _ in range(5))}</p>"
        f"<ul>{''.join(f'<li>{generate_sentence(rng)}</li>' for _ in range(2))}</ul>"
        f"<pre><code>tool set {rng.choice(WORDS)}={index}</code></pre>"
        for section in range(SECTION_COUNT)
    )
    title = f"{WORDS[index].title()} guide"
    return (
        f"<!doctype html><title>{title} - Help</title><nav><ul>{sidebar}</ul></nav>"
        f"<main><h1>{title}</h1>{sections}</main><footer>Copyright</footer>"
    )


def write_site(directory: Path, url: str, page_count: int) -> None:
    directory.mkdir()
    one_hour_ago = time.time() - 3600
    for index in range(page_count):
        path = directory / f"p{index}.html"
        path.write_text(generate_page(index, page_count))
        os.utime(path, (one_hour_ago, one_hour_ago))
    (directory / "index.html").write_text('<title>Help</title><nav><a href="p0.html">Start</a></nav>')
    items = "".join(f"<url><loc>{url}p{index}.html</loc></url>" for index in range(page_count))
    (directory / "sitemap.xml").write_text(f"<urlset>{items}</urlset>")


@contextmanager
def serve_directory(directory: Path) -> Iterator[str]:
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(QuietHandler, directory=directory)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def require_text(output: str, expected: str) -> None:
    if expected not in output:
        raise SystemExit(f"Expected {expected!r} in:\n{output}")


def measure_site(page_count: int, encoder: str, options: list[str]) -> tuple[float, ...]:
    with TemporaryDirectory() as home, TemporaryDirectory() as root, serve_directory(Path(root)) as origin:
        write_site(Path(root, "docs"), f"{origin}/docs/", page_count)
        run_command = partial(run_askwell, Path(home), encoder=encoder)
        imported = run_command("import", f"{origin}/docs/", *options)
        require_text(imported.output, f"{page_count * SECTION_COUNT:,} entries added")
        asked = run_command("ask", "--json", generate_heading(1, 2))
        require_text(json.loads(asked.output.splitlines()[-1])["reply"], "=1\n")
        unchanged = run_command("sync", *options)
        require_text(unchanged.output, "none changed")
        page = Path(root, "docs", "p1.html")
        page.write_text(page.read_text().replace("tool set", "tool put", 1))
        changed = run_command("sync", *options)
        require_text(changed.output, "1 changed")
    megabytes = max(imported.megabytes, asked.megabytes)
    return imported.seconds, imported.seconds + asked.seconds, megabytes, unchanged.seconds, changed.seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--pages", type=int, nargs="+", default=[50, 500])
    parser.add_argument("--encoder", default="auto")
    parser.add_argument("--no-train", action="store_true", help="`ask` builds the index, and no seq2seq is trained")
    arguments = parser.parse_args()
    print("| Pages | Import | Until answering | Peak memory | Unchanged sync | Share of import | One page changed |")
    print("|---:" * 7 + "|")
    import_times = []
    for page_count in arguments.pages:
        figures = measure_site(page_count, arguments.encoder, ["--no-train"] * arguments.no_train)
        import_seconds, answering_seconds, megabytes, unchanged_seconds, changed_seconds = figures
        import_times.append(import_seconds)
        print(
            f"| {page_count:,} | {import_seconds:.1f} s | {answering_seconds:.1f} s | {megabytes:,.0f} MB "
            f"| {unchanged_seconds:.1f} s | {unchanged_seconds / import_seconds:.0%} | {changed_seconds:.1f} s |",
            flush=True,
        )
    if len(import_times) > 1:
        page_ratio, time_ratio = arguments.pages[-1] / arguments.pages[0], import_times[-1] / import_times[0]
        print(f"\n{page_ratio:g} times the pages take {time_ratio:.1f} times as long to import.")


if __name__ == "__main__":
    main()
