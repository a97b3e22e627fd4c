"""Plain-text descriptions of edits and undos, for the command line and the chat."""

from askwell.engine.knowledge.editing import EditResult
from askwell.engine.knowledge.history import UndoResult
from askwell.engine.text.formatting import format_count, format_excerpt

_MAX_LISTED_IDS = 10


def format_edit_result(result: EditResult) -> str:
    """Askers' phrasings are counted and never quoted, because the text may be sent to a group."""
    lines, entry = [result.summary], result.entry
    if result.is_answer_set and len(entry.all_questions) > 1:
        lines += ["It also answers:", *(f"  {format_excerpt(text)}" for text in entry.questions[1:])]
        if entry.asker_phrasings:
            lines.append("  " + format_count(len(entry.asker_phrasings), "asker's phrasing", "askers' phrasings"))
    if origin := result.split_from:
        answer = format_excerpt(origin.answer)
        lines.append(f"#{origin.id} keeps its answer {answer}. Edit it if that is also wrong for:")
        lines += [f"  {format_excerpt(text)}" for text in result.kept_questions]
    return "\n".join(lines)


def format_undo_result(result: UndoResult) -> str:
    labels = [f"#{entry_id}" for entry_id in result.kept_entry_ids]
    if len(labels) > _MAX_LISTED_IDS:
        labels[_MAX_LISTED_IDS:] = ["…"]
    return f"{result.summary} (later changes to {', '.join(labels)} were kept)" if labels else result.summary
