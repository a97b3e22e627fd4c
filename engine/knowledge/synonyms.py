"""Synonyms, and words that jieba must not split."""

from collections.abc import Iterable, Mapping, Sequence

from sqlalchemy import Connection

from askwell.engine.database.connection import Database
from askwell.engine.errors import NotFoundError
from askwell.engine.knowledge.changeset import ChangeResult, Changeset
from askwell.engine.knowledge.snapshot import load_synonyms
from askwell.engine.knowledge.transactions import write_knowledge
from askwell.engine.text.formatting import format_excerpt

type Synonyms = Mapping[str, str | None]  # each word's canonical word; None for a canonical word itself


def compute_synonym_updates(connection: Connection, additions: Iterable[Synonyms]) -> dict[str, str | None]:
    """Return the rows to write. Groups that share a word are merged by union-find, with every path compressed."""
    stored = load_synonyms(connection)
    parents = dict(stored)

    def find_root(word: str) -> str:
        path = set()
        while word not in path and (parent := parents.get(word)):  # out-of-order undos can leave a cycle
            path.add(word)
            word = parent
        parents.update(dict.fromkeys(path, word) | {word: None})
        return word

    for addition in additions:
        for word, canonical in addition.items():
            word_root, canonical_root = find_root(word), find_root(canonical or word)
            if word_root != canonical_root:
                parents[word_root] = canonical_root
    for word in list(parents):
        find_root(word)
    return {word: root for word, root in parents.items() if word not in stored or stored[word] != root}


def list_synonym_groups(connection: Connection) -> list[list[str]]:
    """Each group starts with its canonical word."""
    groups: dict[str, list[str]] = {}
    for word, canonical in load_synonyms(connection).items():
        group = groups.setdefault(canonical or word, [canonical or word])
        if canonical:
            group.append(word)
    return list(groups.values())


def remove_words(
    database: Database, words: Sequence[str], *, author: str, idempotency_key: str | None = None
) -> ChangeResult:
    """Delete `words`. The remaining words of their groups stay synonyms."""
    with write_knowledge(database) as connection:
        groups = [group for group in list_synonym_groups(connection) if set(words) & set(group)]
        if unknown_words := set(words).difference(*groups):
            raise NotFoundError(f"There is no word {format_excerpt(min(unknown_words))}.")
        synonyms: dict[str, str | None] = {}
        for group in groups:
            remaining = [word for word in group if word not in words]
            synonyms |= {word: None if word == remaining[0] else remaining[0] for word in remaining}
        summary = f"Removed the words {format_excerpt(', '.join(words))}"
        changeset = Changeset.begin(connection, author, summary, idempotency_key)
        changeset.set_synonyms(synonyms, remove=words)
    return ChangeResult(changeset.change_id, summary)
