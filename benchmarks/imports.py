"""Time `askwell import --no-train` on each file format, at a typical size and at ten times that size.

    python -m benchmarks.imports [--rows 2000] [--formats csv xlsx]
    python -m benchmarks.imports --rows 1000000 --formats csv --scales 1

Times include startup. "First" imports into an empty SQLite database, and "again" reimports the file with one answer
changed. Each two consecutive rows share an answer, so a file has half as many entries as rows.
"""

import argparse
import json
import random
from itertools import groupby
from operator import itemgetter

import xlsxwriter

from benchmarks.command import run_askwell
from benchmarks.suites import open_work_directory, write_pairs

ENGLISH_WORDS = ["order", "refund", "parcel", "invoice", "account", "password", "delivery", "card", "address", "coupon"]
CHINESE_WORDS = ["订单", "退款", "快递", "发票", "账号", "密码", "配送", "银行卡", "地址", "优惠券"]


def generate_pairs(row_count, is_edited):
    """Seeded rows of about 100 bytes, half in English and half in Chinese."""
    rng = random.Random(0)
    for entry_index in range(row_count // 2):
        words, separator = (CHINESE_WORDS, "") if entry_index % 2 else (ENGLISH_WORDS, " ")
        suffix = " edited" if is_edited and entry_index == 7 else ""
        answer = f"{separator.join(rng.choices(words, k=7))} {entry_index}{suffix}"
        for phrasing in range(2):
            yield f"{separator.join(rng.choices(words, k=5))} {entry_index * 2 + phrasing}?", answer


def group_entries(rows):
    for answer, group in groupby(rows, itemgetter(1)):
        yield [question for question, _ in group], answer


def write_excel(path, rows):
    with xlsxwriter.Workbook(path, {"constant_memory": True}) as workbook:
        sheet = workbook.add_worksheet()
        sheet.write_row(0, 0, ["question", "answer"])
        for index, row in enumerate(rows, 1):
            sheet.write_row(index, 0, row)


def write_formatted_excel(path, rows):
    """Each row also has a date and a distinct price, whose number formats must be applied."""
    with xlsxwriter.Workbook(path, {"constant_memory": True}) as workbook:
        sheet = workbook.add_worksheet()
        date_format, price_format = (workbook.add_format({"num_format": code}) for code in ("d mmm yyyy", "$#,##0.00"))
        sheet.write_row(0, 0, ["question", "answer", "updated", "price"])
        for index, row in enumerate(rows, 1):
            sheet.write_row(index, 0, row)
            sheet.write_number(index, 2, 46_000 + index % 365, date_format)
            sheet.write_number(index, 3, index / 100, price_format)


def wrap_renderer(render):
    return lambda path, rows: path.write_text(render(rows), encoding="utf-8")


def render_json(rows):
    return json.dumps([{"questions": questions, "answer": answer} for questions, answer in group_entries(rows)])


def render_rasa(rows):
    intents, responses = [], []
    for index, (questions, answer) in enumerate(group_entries(rows)):
        intents.append(f"- intent: faq/{index}\n  examples: |\n" + "".join(f"    - {text}\n" for text in questions))
        responses.append(f"  utter_faq/{index}:\n  - text: {answer}\n")
    return f"nlu:\n{''.join(intents)}responses:\n{''.join(responses)}"


def render_qna(rows):
    return "".join(f"# ? {first}\n- {second}\n```\n{answer}\n```\n" for (first, second), answer in group_entries(rows))


WRITERS = {
    "csv": write_pairs,
    "tsv": lambda path, rows: write_pairs(path, rows, "\t"),
    "xlsx": write_excel,
    "formatted.xlsx": write_formatted_excel,
    "html.csv": lambda path, rows: write_pairs(path, ((q, f"<p><b>Yes:</b> {a}</p>") for q, a in rows)),
    "json": wrap_renderer(render_json),
    "jsonl": wrap_renderer(lambda rows: "".join(json.dumps({"q": q, "a": a}) + "\n" for q, a in rows)),
    "chatterbot.yml": wrap_renderer(lambda rows: "conversations:\n" + "".join(f"- - {q}\n  - {a}\n" for q, a in rows)),
    "rasa.yml": wrap_renderer(render_rasa),
    "md": wrap_renderer(lambda rows: "".join(f"## {q}\n\n{a}\n\n" for q, a in rows)),
    "qna": wrap_renderer(render_qna),
    "conv": wrap_renderer(lambda rows: "".join(f"E\nM {q}\nM {a}\n" for q, a in rows)),
}


def measure_import(extension, row_count):
    with open_work_directory() as directory:
        path = directory / f"faq.{extension}"
        WRITERS[extension](path, generate_pairs(row_count, is_edited=False))
        initial_import = run_askwell(directory, "import", "--no-train", path)
        assert f"{row_count // 2:,} entries added with {row_count:,}" in initial_import.output, initial_import.output
        WRITERS[extension](path, generate_pairs(row_count, is_edited=True))
        reimport = run_askwell(directory, "import", "--no-train", path)
        assert "0 entries added, 1 changed" in reimport.output, reimport.output
        file_megabytes, peak_megabytes = path.stat().st_size / 1e6, max(initial_import.megabytes, reimport.megabytes)
    times = f"{initial_import.seconds:.2f} | {reimport.seconds:.2f}"
    print(f"| {extension} | {row_count:,} | {file_megabytes:.1f} | {times} | {peak_megabytes:.0f} |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--rows", type=int, default=2000)
    parser.add_argument("--scales", type=int, nargs="+", default=[1, 10])
    parser.add_argument("--formats", nargs="+", choices=WRITERS, default=list(WRITERS))
    arguments = parser.parse_args()
    print("| format | rows | file MB | first, s | again, s | peak MB |\n|---|--:|--:|--:|--:|--:|")
    for extension in arguments.formats:
        for scale in arguments.scales:
            measure_import(extension, arguments.rows * scale // 2 * 2)


if __name__ == "__main__":
    main()
