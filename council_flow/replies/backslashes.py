r"""Telling a JSON escape from a backslash that a model forgot to double.

`"\frac"` is valid JSON for a form feed and `rac`, and `"\times"` for a tab and `imes`. A model means the
formula by both, and a line break by `"one\ntwo"`.
"""

import re
from collections.abc import Iterator

_STRING = re.compile(r'"(?:[^"\\]|\\.)*+"', re.DOTALL)
_ESCAPE = re.compile(r"\\(u[0-9a-fA-F]{4}|[A-Za-z]+|.)", re.DOTALL)
_VALID = re.compile(r"""["'\\/bfnrt]|u[0-9a-fA-F]{4}""")
_MAY_BE_A_COMMAND = re.compile(r"\\(?:b|[fnrt][a-zV])")

# LaTeX's commands that begin like `\n`, `\r` or `\t`. Without their first letter, these are no words.
_COMMANDS = re.compile(
    r"nabla|natural|nearrow|neq|newcommand|newline|nexists|ngeq|nleq|nmid|noindent|nolimits|nonumber|not|notin"
    r"|nparallel|nsubseteq|nwarrow|rangle|rbrace|rbrack|rceil|rfloor|rho|right|rightarrow|rightharpoonup"
    r"|rightleftharpoons|rvert|rVert|tanh|tbinom|text(?:bf|color|it|normal|rm|sc|sf|style|tt)|tfrac|therefore"
    r"|theta|tilde|times|triangle|triangleq"
)
# These may also be a line break or a tab before a variable, as in "\nu = 3" or "\text := 1".
_SHORT_COMMANDS = re.compile(r"ne|neg|ni|nu|rm|ref|tag|tan|tau|text|to|top")
_FORMULA = re.compile(
    r"\$(?!\s)[^$]{1,500}+(?<!\s)\$(?![\w{(])|\\\(.{1,500}?\\\)|\\\[.{1,500}?\\\]", re.DOTALL
)
# Common folders whose names are no words without their first letter, so `C:\temp` holds no tab.
_FOLDER_ON_A_DRIVE = re.compile(
    r"(?<![A-Z])[A-Z]:(?=\\(?:new|nginx|node|nodejs|node_modules|release|repo|repos|reports|temp|test|tests"
    r"|tmp|tomcat|tools)\b)"
)
_WINDOWS_PATH = re.compile(r"(?:[A-Z]:|(?<![\w\\.])[\w.]++)(?:\\(?![nrt][A-Z])[\w.$~-]++)++")


def restore_in_json(document: str) -> str:
    """Double the single backslashes that were meant as text, in each string of a valid JSON document."""
    if not _MAY_BE_A_COMMAND.search(document):
        return document
    return _STRING.sub(lambda string: restore_in_string(string[0]), document)


def restore_in_string(raw: str) -> str:
    """Double each backslash that was meant as text in a JSON string, which is given still escaped."""
    certain = {escape.start() for escape in _ESCAPE.finditer(raw) if _cannot_be_an_escape(escape[1])}
    # A writer who doubled a backslash, and forgot none, means each escape as JSON does.
    if not certain and "\\\\" in raw:
        return raw
    certain.update(drive.end() for drive in _FOLDER_ON_A_DRIVE.finditer(raw))
    as_text = {*certain, *_commands_in_context(raw, certain), *_path_separators(raw, certain)}

    def restored(escape: re.Match[str]) -> str:
        return "\\" + escape[0] if escape.start() in as_text else escape[0]

    return _ESCAPE.sub(restored, raw)


def _cannot_be_an_escape(word: str) -> bool:
    """Say whether a backslash before this word is text, whatever stands around it.

    It is if the word begins no valid escape, or is one of the LaTeX commands in `_COMMANDS`. That includes
    any word that begins with `b`, or with `f` and a small letter, although JSON allows those escapes.
    """
    if not _VALID.match(word):
        return True
    # No reply holds a backspace, or a form feed in the middle of a word.
    if word[0] == "b" or (word[0] == "f" and word[1:2].islower()):
        return True
    return bool(_COMMANDS.fullmatch(word))


def _commands_in_context(raw: str, certain: set[int]) -> Iterator[int]:
    """Yield the offsets of the backslashes that begin a short LaTeX command, such as `tau` or `to`.

    One counts if it is in a formula or takes an argument. It also counts between spaces if the string has any
    `certain` offsets, which are those of the backslashes already known to be text.
    """
    for formula in _FORMULA.finditer(raw):
        inside = list(_ESCAPE.finditer(raw, *formula.span()))
        commands = {escape.start() for escape in inside if _SHORT_COMMANDS.fullmatch(escape[1])}
        # With a true line break inside, it may be a script's variables or a formula on lines of its own.
        breaks = {escape.start() for escape in inside if escape[1][0] == "n"} - commands - certain
        if not breaks:
            yield from commands
    for escape in _ESCAPE.finditer(raw):
        takes_an_argument = raw.startswith("{", escape.end())
        between_spaces = raw.endswith(" ", 0, escape.start()) and raw.startswith(" ", escape.end())
        if _SHORT_COMMANDS.fullmatch(escape[1]) and (takes_an_argument or (certain and between_spaces)):
            yield escape.start()


def _path_separators(raw: str, certain: set[int]) -> Iterator[int]:
    """Yield the offsets of the separators in each Windows path with one at a `certain` offset.

    `certain` holds the offsets of the backslashes already known to be text. A backslash before a lone letter,
    or before a character that is no letter, is left out, so a line break that ends a path stays one.
    """
    for path in _WINDOWS_PATH.finditer(raw):
        separators = list(_ESCAPE.finditer(raw, *path.span()))
        if any(separator.start() in certain for separator in separators):
            yield from (separator.start() for separator in separators if len(separator[1]) > 1)
