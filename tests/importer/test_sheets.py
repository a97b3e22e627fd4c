"""CSV, TSV and Excel files in common layouts and encodings."""

import csv
import datetime
import subprocess
import sys

import pytest
import xlsxwriter

from askwell.engine.errors import InputFileError
from askwell.engine.importer.importer import import_files
from askwell.engine.knowledge.repository import get_entry

FAQ = [("By card, or cash.", "How do I pay?"), ("七天内申请。\n运费自理。", "怎么退货？")]
ROWS = 'How do I pay?,"By card, or cash."\n怎么退货？,"七天内申请。\n运费自理。"\n'


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "gbk"])
def test_supported_encodings_give_the_same_entries(write_file, read_entries, encoding):
    assert read_entries(write_file("faq.csv", f"问题,答案\n{ROWS}".encode(encoding))) == FAQ


def test_a_guessed_encoding_is_reported_and_valid_utf8_takes_precedence(import_content, get_stored_entries):
    report = import_content("問題,答案\n怎麼退貨？,請在七天內申請。\n".encode("big5"))
    assert "Read as cp950" in report.format_lines()[1]
    import_content("q,a\nＶＩＰ？,￥５\n", "short.csv")
    assert get_stored_entries() == {1: ("請在七天內申請。", "怎麼退貨？"), 2: ("￥５", "ＶＩＰ？")}


@pytest.mark.parametrize(
    "text",
    [
        ROWS,
        f"question,answer\n{ROWS}".replace("\n", "\r\n"),
        f"Our FAQ\n\n,\n QUESTION *, Answer (required)\n\n{ROWS},\n",
        f"Customer question,Our reply\n{ROWS}Customer question,Our reply\n",
        'sep=;\nid;Answer;Q\n1;By card, or cash.;How do I pay?\n2;"七天内申请。\n运费自理。";怎么退货？\n',
        '標準問題\t標準答案\nHow\xa0do I pay?\tBy card, or cash.\n怎么退货？\t"七天内申请。\n运费自理。"',
        '"By card, or cash.",How do I pay?\n"七天内申请。\n运费自理。",怎么退货？\n',
    ],
    ids=["no header", "CRLF", "title", "header twice", "semicolons", "tabs", "no header, answers first"],
)
def test_layout_variants_give_the_same_entries(write_file, read_entries, text):
    assert read_entries(write_file("faq.csv", text)) == FAQ


@pytest.mark.parametrize(
    "text",
    [
        "question,answer\npay?,Card\nways to pay?,Card\ncash?,Card\n",
        "qid,question2,question1,question3,answer\nPay.1,ways to pay?,pay?,cash?,Card\n",
        'question,answer\n"pay?\nways to pay?\ncash?",Card\n',
        "问题,相似问,答案,关键词\npay?,ways to pay?；cash?,Card,money\n",
        "分段标题（选填）,分段内容（必填，问题答案）,问题（选填，单元格内一行一个）\n"
        'Billing,Card,"pay?\nways to pay?"\ncash?,Card,\n',
        "q,a,indexes\npay?,Card,ways to pay?,cash?\n",
    ],
    ids=["repeated rows", "QnABot", "one cell", "home-made", "MaxKB", "FastGPT"],
)
def test_several_phrasings_are_one_entry(write_file, read_entries, text):
    assert read_entries(write_file("faq.csv", text)) == [("Card", "pay?", "ways to pay?", "cash?")]


def test_a_sheet_in_two_languages_keeps_each_answer_with_its_question(write_file, read_entries):
    text = "Question (ZH),Question (EN),Answer (ZH),Answer (EN)\n退货？,Returns?,可以,Yes\n,Fax?,,No\n"
    assert read_entries(write_file("faq.csv", text)) == [("可以", "退货？"), ("Yes", "Returns?"), ("No", "Fax?")]


def test_a_long_unknown_header_is_not_parsed_as_data(write_file, read_entries):
    with pytest.raises(InputFileError, match="--no-header"):
        read_entries(write_file("faq.csv", "What our customers usually ask,How we answer them\nPay?,By card.\n"))


def test_an_unquoted_comma_in_an_answer_is_reported(import_content):
    assert (
        "cut the answer short: row 2"
        in import_content("question,answer,topic\nAbroad?,Yes, we do,\n").format_lines()[1]
    )


def test_a_wrapped_question_is_not_split(write_file, read_entries):
    assert read_entries(write_file("faq.csv", 'question,answer\n"How do I\npay?",Card\n')) == [
        ("Card", "How do I\npay?")
    ]


def test_weknora_counter_examples_disabled_rows_and_several_answers(database, import_content):
    import_content(
        "问题(必填),相似问题(选填-多个用##分隔),反例问题(选填-多个用##分隔),"
        "机器人回答(必填-多个用##分隔),是否全部回复,是否停用\n"
        "怎么退货,我要退货##退货;流程,怎么换货,七天内##订单页,TRUE,FALSE\n"
        "有会员吗,,,有##有的,FALSE,TRUE\n"
    )
    with database.read() as connection:
        first, second = get_entry(connection, 1).content, get_entry(connection, 2).content
    assert first.questions == ("怎么退货", "我要退货", "退货;流程")
    assert (first.answer, first.counter_examples, first.enabled) == ("七天内\n\n订单页", ("怎么换货",), True)
    assert (second.answer, second.enabled) == ("有", False)


def test_qna_maker_groups_by_id_and_unescapes_line_breaks(write_file, read_entries):
    text = (
        "\ufeffQuestion\tAnswer\tSource\tMetadata\tIsContextOnly\tQnaId\n"
        "Refund?\tYes.\\n\\n## Within 14 days\tEditorial\ttopic:billing\tfalse\t7\n"
        '"Money back" offer\tYes.\\n\\n## Within 14 days\tEditorial\t\tFalse\t7\n'
        "Gift wrap?\tYes\tEditorial\t\tfalse\t8\nOpen today?\tYes\tEditorial\t\tfalse\t9\n"
        "More\tFollow-up\t\t\ttrue\t10\n"
    )
    assert read_entries(write_file("kb.tsv", text)) == [
        ("Yes.\n\n## Within 14 days", "Refund?", '"Money back" offer'),
        ("Yes", "Gift wrap?"),
        ("Yes", "Open today?"),
    ]


def test_chatterbot_csv_pairs_utterances_within_a_conversation(write_file, read_entries):
    text = "text,conversation,persona\nHi,a,\nBye,b,\nHello,a,\nSee you,b,\n"
    assert read_entries(write_file("log.csv", text)) == [("Hello", "Hi"), ("See you", "Bye")]


def test_unknown_columns_are_listed_and_can_be_named(write_file, read_entries):
    path = write_file("faq.csv", "Topic,Text\nHow do I pay?,By card\n")
    with pytest.raises(InputFileError, match=r'"Topic", "Text".*--question-column'):
        read_entries(path)
    assert read_entries(path, questions=("topic",), answer="Text") == [("By card", "How do I pay?")]
    assert read_entries(path, no_header=True)[0] == ("Text", "Topic")
    assert read_entries(write_file("wide.csv", "1,By card,Pay?\n"), questions=("3",), answer="2", no_header=True) == [
        ("By card", "Pay?")
    ]


def test_invalid_rows_are_reported_and_valid_rows_are_imported(import_content, get_stored_entries):
    rows = [f"question {number}?,answer {number},yes" for number in range(2, 22)]
    rows[15:19] = ["question 17?,,yes", ",answer 18,yes", "question 19?,Yes,no,we do", "question 20?,answer 20,perhaps"]
    report = "\n".join(import_content("\n".join(["question,answer,enabled", *rows])).format_lines())
    assert "no answer: row 17\n" in report
    assert "no question: row 18\n" in report
    assert "in quotes): row 19\n" in report
    assert '"enabled" is "perhaps", which is neither yes nor no: row 20\n' in report
    assert len(get_stored_entries()) == 17


def test_a_workbook_with_merged_cells_notes_and_a_hidden_sheet(database, tmp_path, get_stored_entries):
    with xlsxwriter.Workbook(tmp_path / "faq.xlsx") as workbook:
        workbook.add_worksheet("Notes").write_row(0, 0, ["Who keeps this sheet?", "The support team."])
        sheet = workbook.add_worksheet("Billing")
        sheet.merge_range("B2:C2", "Billing FAQ")
        sheet.write_column("B3", ["问题", "pay?", "cash?", "code?", "phone?", "since?", "opens?", "fee?"])
        sheet.merge_range("C4:C5", "By card")
        sheet.write("C3", "答案")
        sheet.write_column("C6", ["007", 13800138000])
        sheet.write("C8", datetime.date(2024, 3, 1), workbook.add_format({"num_format": "yyyy-mm-dd"}))
        sheet.write("C9", datetime.time(12, 30), workbook.add_format({"num_format": "hh:mm"}))
        for name, question in ("Old", "fax?"), ("Shipping", "when?"):
            other = workbook.add_worksheet(name)
            other.write_row(0, 0, ["answer", "question"])
            other.write_row(1, 0, ["Daily", question])
        workbook.get_worksheet_by_name("Old").hide()
    report = "\n".join(import_files(database, [tmp_path / "faq.xlsx"], author="terminal").format_lines())
    assert list(get_stored_entries().values()) == [
        ("By card", "pay?", "cash?"),
        ("007", "code?"),
        ("13800138000", "phone?"),
        ("2024-03-01", "since?"),
        ("12:30", "opens?"),
        ("Daily", "when?"),
    ]
    assert 'no answer: sheet "Billing", row 10' in report
    assert 'hidden sheet "Old"' in report
    assert 'sheet "Notes"' in report


def test_a_sheet_formatted_out_to_the_last_column(tmp_path, read_entries):
    with xlsxwriter.Workbook(tmp_path / "faq.xlsx") as workbook:
        sheet, shaded = workbook.add_worksheet(), workbook.add_format({"bg_color": "yellow"})
        sheet.write_row(0, 0, ["question", "answer"])
        for number in range(1, 201):
            sheet.write_row(number, 0, [f"question {number}?", f"answer {number}"])
            sheet.write_blank(number, 16_383, None, shaded)
    assert len(read_entries(tmp_path / "faq.xlsx")) == 200


def test_a_stray_cell_that_would_take_gigabytes_is_rejected(tmp_path, read_entries):
    with xlsxwriter.Workbook(tmp_path / "faq.xlsx") as workbook:
        sheet = workbook.add_worksheet()
        sheet.write_row(0, 0, ["question", "answer"])
        sheet.write("CQ1048576", "x")
    with pytest.raises(InputFileError, match="stray cell"):
        read_entries(tmp_path / "faq.xlsx")


def test_long_cells_are_read_without_changing_the_csv_field_size_limit(write_file, read_entries):
    path = write_file("faq.csv", f"question,answer,html\npay?,Card,{'x' * 500_000}\n")
    original_limit = csv.field_size_limit(10)
    try:
        assert read_entries(path) == [("Card", "pay?")]
        assert csv.field_size_limit() == 10
    finally:
        csv.field_size_limit(original_limit)
    script = "import csv, askwell.engine.importer.readers.delimited; assert csv.field_size_limit() == 131072"
    subprocess.run([sys.executable, "-c", script], check=True)
