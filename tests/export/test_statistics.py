from askwell.export.statistics import compute_statistics


def test_statistics_exclude_small_talk(any_database, log):
    log(any_database, "a", outcome="answered", vote=1)
    log(any_database, "b", outcome="generated", vote=-1)
    log(any_database, "c", platform="slack", pressed_entry_id=1)
    log(any_database, "d", settled_by=1)
    log(any_database, "hi", outcome="courtesy", user_id="7")
    log(any_database, "old", days_ago=7)
    assert compute_statistics(any_database, 7).format_lines() == [
        "Last 7 days: 4 questions from 2 askers",
        "Answered: 2 (50%), of which 1 generated",
        "Fallbacks: 2, of which 1 had a suggestion pressed",
        "Votes: 1 up, 1 down",
        "Unresolved questions: 2",
        "slack: 1 question, 0% answered",
        "telegram: 3 questions, 67% answered",
    ]
    assert [compute_statistics(any_database, days).total.questions for days in (8, 10**12, None)] == [5, 5, 5]


def test_command_reports_empty_log(askwell):
    assert askwell("stats").stdout == b"All time: no questions.\n"
