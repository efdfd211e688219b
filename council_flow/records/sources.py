"""Sources: the texts that no seat wrote, which a claim can cite, and the lookups that find them."""

import hashlib
import re
from collections.abc import Mapping
from dataclasses import field

from council_flow.frozen import frozen

SEARCH, READ = "search", "read"
PAGE_MARK = re.compile(r"^\[page (\d+)\]$", re.MULTILINE)
"""The line that opens each page in the text extracted from a PDF."""


@frozen
class Location:
    """Where in a source some words stand. A Word file has neither lines nor pages."""

    path: str
    line: int | None = None
    page: int | None = None

    def __str__(self) -> str:
        if self.page:
            return f"{self.path}, page {self.page}"
        return f"{self.path}:{self.line}" if self.line else self.path


@frozen
class Source:
    """The topic, a context document, or a passage that a lookup found."""

    id: str
    """`S001`, ... in plan order."""
    path: str
    """The file's path in the project. Text from elsewhere has a name here, such as `topic` or an address."""
    text: str
    in_project: bool = False
    """Whether `path` names a file of the project, so that a report can link to it."""
    extracted: bool = False
    """Whether a loader made the text, whose lines are then not the file's."""
    first_line: int = 1
    first_page: int | None = None
    """Where the text starts, when it is a passage of a longer file."""

    @property
    def sha256(self) -> str:
        return hashlib.sha256(self.text.encode("utf-8", "surrogatepass")).hexdigest()

    @property
    def last_line(self) -> int:
        return self.first_line + self.text.removesuffix("\n").count("\n")

    @property
    def extent(self) -> str:
        """Its path with its lines or its first page, such as `src/app.py:10-42`."""
        return str(self.locate(0)) + ("" if self.extracted else f"-{self.last_line}")

    def locate(self, offset: int) -> Location:
        """The line or page of the character at `offset` in the text, such as the start of a quotation."""
        if not self.extracted:
            return Location(self.path, line=self.first_line + self.text.count("\n", 0, offset))
        marks = [int(mark[1]) for mark in PAGE_MARK.finditer(self.text) if mark.start() <= offset]
        return Location(self.path, page=marks[-1] if marks else self.first_page)


@frozen
class LookupResult:
    """What a lookup found."""

    sources: tuple[Source, ...] = ()
    note: str = ""
    """What else the seat is told, such as that there is more, or why nothing was found."""


@frozen
class Lookup:
    """What a seat asked the runner for."""

    tool: str
    """`search`, `read` or `SERVER/TOOL`."""
    input: str

    def in_words(self, result: LookupResult | None) -> str:
        """The lookup and where its result came from, in one line."""
        found = ", ".join(f"{each.id} {each.extent}" for each in result.sources) if result else "not made"
        return " ".join(f"{self.tool} “{self.input}”: {found or (result and result.note)}".split())


@frozen
class McpServer:
    """An MCP server in the user's settings: a program to start, or an address."""

    command: str = ""
    args: tuple[str, ...] = ()
    env: Mapping[str, str] = field(default_factory=dict)
    url: str = ""


def source_id(number: int) -> str:
    return f"S{number:03}"
