"""A full-text index of files, in SQLite's FTS5. It holds where each chunk is, and none of its text."""

import functools
import sqlite3
import threading
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from council_flow.sources import terms

_CHUNK = 1500
"""Characters. A chunk ends at the end of a line where it can."""
_MOST_CANDIDATES = 40
"""How many of the shortest terms that begin with a word's stem are tested for being forms of it."""
_SCHEMA = """
    CREATE VIRTUAL TABLE chunks USING fts5(
        path, body, content='', tokenize="porter unicode61 categories 'L* N* M* Co'"
    );
    CREATE VIRTUAL TABLE vocabulary USING fts5vocab(chunks, row);
    -- The index is written once and searched a few times, so merging its segments would not pay.
    INSERT INTO chunks(chunks, rank) VALUES ('automerge', 0);
    INSERT INTO chunks(chunks, rank) VALUES ('crisismerge', 64);
    INSERT INTO chunks(chunks, rank) VALUES ('hashsize', 4000000);
"""


class Hit(NamedTuple):
    """A span of a file's text."""

    path: str
    start: int
    end: int


class Matches(NamedTuple):
    """The best chunks for a query, and the folded words and phrases that were searched for."""

    hits: list[Hit]
    phrases: list[str]


def scratch_database(schema: str) -> sqlite3.Connection:
    """Open a database that spills past 80 MB into a temporary file, which leaves nothing behind."""
    database = sqlite3.connect("", check_same_thread=False)
    database.executescript("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; PRAGMA cache_size = -80000")
    database.executescript(schema)
    return database


class Index:
    """The chunks of some texts, which are given as pairs of a path and a text."""

    def __init__(self, texts: Iterable[tuple[str, str]]) -> None:
        """Cut all the texts into chunks, and index them in a temporary database."""
        self._chunks: list[Hit] = []
        self._lock = threading.Lock()
        self._db = scratch_database(_SCHEMA)
        with self._db:
            self._db.executemany("INSERT INTO chunks(rowid, path, body) VALUES (?, ?, ?)", self._rows(texts))

    def __del__(self) -> None:
        self._db.close()

    def _rows(self, texts: Iterable[tuple[str, str]]) -> Iterator[tuple[int, str, str]]:
        """Cut texts into chunks, remember where each lies, and yield its row for the search table."""
        for path, text in texts:
            folded_path = terms.fold(path)
            hyphenated = terms.hyphenated_words(text)[::-1]
            start = 0
            while start < len(text):
                end = _chunk_end(text, start)
                body = text[start:end]
                # The halves stay too, since the hyphen may be a real one, as in `well-known`.
                while hyphenated and hyphenated[-1][0] < end:
                    body += " " + hyphenated.pop()[1]
                self._chunks.append(Hit(path, start, end))
                yield len(self._chunks) - 1, folded_path, terms.fold(body)
                start = end

    def search(self, query: str, most: int) -> Matches:
        """Find the best chunks for a query.

        Those with its words side by side come first, then those with all of them, then those with some form
        of each, then those with any. If there are none, a part of an identifier will do.
        """
        words = terms.query_words(query)
        if not words:
            return Matches([], [])
        terms_starting = functools.cache(self._terms_starting)
        spellings = []
        forms = []
        telling = []
        for word in words:
            typed = terms.spellings_of(word)
            spellings.append([*typed, *terms.splits_of(word)])
            forms.append([*spellings[-1], *terms.inflections_of(word, terms_starting)])
            # Another language's form of an English word is rare, and so would outrank the word itself.
            is_enough = word.isascii() and self._has_any(typed)
            telling.append(typed if is_enough else forms[-1])
        parts = [part for word in words for part in terms.parts_of(word)][: terms.MOST_WORDS]

        tiers = [_joined(spellings, "AND"), _joined(forms, "AND"), _joined(telling, "OR")]
        if len(words) > 1:
            tiers.insert(0, _joined([[" ".join(parts)]], "OR"))
        found: dict[int, None] = {}
        for expression in dict.fromkeys(tiers):
            if len(found) < most:
                found.update(dict.fromkeys(self._best_rows(expression, most)))
        if not found and parts:
            found.update(dict.fromkeys(self._best_rows(_joined([parts], "OR"), most)))
        hits = [self._chunks[row] for row in found]
        phrases = [phrase for phrases in [*forms, parts, [" ".join(parts)]] for phrase in phrases]
        return Matches(hits[:most], list(dict.fromkeys(phrases)))

    def _has_any(self, phrases: Sequence[str]) -> bool:
        """Tell whether any chunk matches any of the phrases."""
        sql = "SELECT 1 FROM chunks WHERE chunks MATCH ? LIMIT 1"
        with self._lock:
            return bool(self._db.execute(sql, (_joined([phrases], "OR"),)).fetchall())

    def _best_rows(self, expression: str, most: int) -> list[int]:
        """Return the numbers of up to `most` chunks that match an FTS5 expression, best first by BM25."""
        sql = "SELECT rowid FROM chunks WHERE chunks MATCH ? ORDER BY bm25(chunks), rowid LIMIT ?"
        with self._lock:
            return [row for (row,) in self._db.execute(sql, (expression, most)).fetchall()]

    def _terms_starting(self, prefix: str) -> list[str]:
        """List the shortest indexed terms that start with a prefix, up to `_MOST_CANDIDATES` of them."""
        sql = "SELECT term FROM vocabulary WHERE term >= ? AND term < ? ORDER BY length(term), term LIMIT ?"
        with self._lock:
            rows = self._db.execute(sql, (prefix, prefix + "\U0010ffff", _MOST_CANDIDATES)).fetchall()
        return [term for (term,) in rows]


def _chunk_end(text: str, start: int) -> int:
    """Find where a chunk ends: after its last whole line, or else its last whole word."""
    end = start + _CHUNK
    if end >= len(text):
        return len(text)
    for separator in "\n ":
        place = text.rfind(separator, start, end)
        if place >= 0:
            return place + 1
    return end


def _joined(groups: Sequence[Sequence[str]], operator: str) -> str:
    """Format an FTS5 query that joins the groups with `operator`, and the phrases within each group with OR.

    A phrase holds only letters, digits and spaces, and is quoted, so nothing in it is FTS5's own syntax.
    """
    alternatives = []
    for group in groups:
        quoted = [f'"{phrase}"' for phrase in group]
        alternatives.append(" OR ".join(quoted))
    return f" {operator} ".join(f"({group})" for group in alternatives)
