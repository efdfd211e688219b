"""A full-text index of files, in SQLite's FTS5. It holds where each chunk is, and none of its text."""

import re
import sqlite3
import threading
from collections.abc import Iterable, Iterator
from contextlib import closing
from itertools import pairwise
from typing import NamedTuple

_CHUNK = 1500
"""Characters. A chunk ends at the end of a line where it can."""
_MOST_WORDS = 24
_UNSPACED = "[\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af]"
"""A character of a script that need not put spaces between words. Each is indexed as a word."""
_COMMON = (
    "a an and are as at be by do does for from how in is it of on or that the this to what when where which"
)


class Hit(NamedTuple):
    path: str
    start: int
    end: int


class Index:
    """The chunks of some texts, which are given as pairs of a path and a text."""

    def __init__(self, texts: Iterable[tuple[str, str]]) -> None:
        self._chunks: list[Hit] = []
        self._lock = threading.Lock()
        # A database with no name is a temporary file that leaves nothing behind, so memory stays bounded.
        self._db = sqlite3.connect("", check_same_thread=False)
        self._db.executescript(
            "PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; PRAGMA cache_size = -32000;"
            "CREATE VIRTUAL TABLE chunks USING fts5(path, body, content='', tokenize='porter unicode61');"
            "INSERT INTO chunks(chunks, rank) VALUES ('hashsize', 32000000);"
        )
        with self._db:
            self._db.executemany("INSERT INTO chunks(rowid, path, body) VALUES (?, ?, ?)", self._rows(texts))

    def __del__(self) -> None:
        self._db.close()

    def _rows(self, texts: Iterable[tuple[str, str]]) -> Iterator[tuple[int, str, str]]:
        for path, text in texts:
            start = 0
            while start < len(text):
                end = start + _CHUNK
                if end < len(text):
                    end = text.rfind("\n", start, end) + 1 or text.rfind(" ", start, end) + 1 or end
                self._chunks.append(Hit(path, start, end))
                yield len(self._chunks) - 1, _spaced(path), _spaced(text[start:end])
                start = end

    def search(self, query: str, most: int) -> list[Hit]:
        """The best chunks: those with all of the query's words, then with any, then with a part of one."""
        words = words_of(query)
        parts = [part for word in words for part in parts_of(word)][:_MOST_WORDS]
        found: dict[int, None] = {}
        tiers = [_expression(words, "AND"), _expression(words, "OR"), _expression(parts, "OR")]
        for tier, expression in enumerate(tiers):
            if not expression or expression in tiers[:tier] or len(found) >= (most if tier < 2 else 1):
                continue
            sql = "SELECT rowid FROM chunks WHERE chunks MATCH ? ORDER BY bm25(chunks), rowid LIMIT ?"
            with self._lock, closing(self._db.execute(sql, (expression, most))) as rows:
                found.update((number, None) for (number,) in rows)
        return [self._chunks[number] for number in found][:most]


def words_of(query: str) -> list[str]:
    """The words of a query that tell one passage from another. An identifier stays whole."""
    words = list(dict.fromkeys(word for word in query.split() if re.search(r"[^\W_]", word)))
    common = _COMMON.split()
    return ([word for word in words if word.lower() not in common] or words)[:_MOST_WORDS]


def parts_of(word: str) -> list[str]:
    """The pieces of an identifier or, in a script without spaces, each pair of neighbouring characters."""
    pieces = re.findall(r"[^\W_]+", _spaced(re.sub("(?<=[a-z])(?=[A-Z])", " ", word)))
    return ["".join(pair) for pair in pairwise(pieces)] or pieces if _spaced(word) != word else pieces


def _spaced(text: str) -> str:
    return text if text.isascii() else re.sub(f"({_UNSPACED})", r" \1 ", text)


def _expression(words: list[str], joint: str) -> str:
    """Each word as a quoted phrase, so that nothing in it is FTS5's own syntax."""
    return f" {joint} ".join('"' + re.sub('["\0]', " ", _spaced(word)) + '"' for word in words)
