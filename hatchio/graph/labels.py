"""Functions as people name them: short labels, and finding one by its name."""

from __future__ import annotations

import re

import numpy as np

from ..base.arrays import Array
from ..base.text import printable

_NO_FILE = ("~", "")  # what profilers write for a built-in
_SEPARATOR = re.compile(r"[/\\]")
_BUILT_IN = re.compile(
    r"""<(?:
        (?:built-in\ method|method|slot\ wrapper)\ '?(?P<method>\w+)'?
            \ of\ '?(?:[\w.]+\.)?(?P<owner>\w+)'?\ object.*
        | (?:built-in\ (?:method|function)|function)\ (?P<function>\S+)(?:\ at\ 0x\w+)?
        | (?P<old>\w+(?:\.\w+)+)  # as Python 2 writes a module's function
    )>""",
    re.VERBOSE,
)
# A notebook's cell gets a new name each time that it runs, and a new file with each edit.
_CELL = re.compile(r"\bIn\[\d+\]|<ipython-input-\d+-\w+>|^.*[/\\]ipykernel_\d+[/\\]\d+\.py$")
CELL = "(cell)"
_MOST_LISTED = 8


def in_any_cell(text: str) -> str:
    """The name, file or label with `CELL` in the place of the cell that it names."""
    return _CELL.sub(CELL, text)


def short_name(name: str) -> str:
    """A built-in's name as it is typed: ``compile``, ``time.sleep``, ``list.append``."""
    found = _BUILT_IN.fullmatch(name) if name.startswith("<") else None
    if found is None:
        return name
    if found["old"]:
        return found["old"]
    if found["method"]:
        return f"{found['owner']}.{found['method']}"
    module, _, function = found["function"].rpartition(".")
    if module in ("builtins", "__builtin__") or "." in module:
        return function
    return found["function"]


def short_path(path: str, parts: int = 1) -> str:
    """The last parts of a path from any system. A package's ``__init__.py`` keeps its folder."""
    if path in _NO_FILE:
        return "(built-ins)"
    pieces = _SEPARATOR.split(path)
    if pieces[-1] in ("__init__.py", "__main__.py"):
        parts = max(parts, 2)
    return "/".join(pieces[-parts:])


def _name_in(name: str, file: str) -> str:
    """A function's short name. Only the file tells Python 2's built-in ``<range>`` from code."""
    if not name.startswith("<"):
        return name
    if file == "~" and re.fullmatch(r"<\w+>", name):
        return name[1:-1]
    return short_name(name)


def function_label(name: str, file: str, line: int) -> str:
    """Such as ``solve (grid.py:12)``, or ``compile`` for a built-in."""
    if file in _NO_FILE:
        return _name_in(name, file)
    return f"{short_name(name)} ({short_path(file)}{f':{line}' if line else ''})"


def has_file_and_line(attrs: dict[str, Array]) -> bool:
    return "line" in attrs


def names(attrs: dict[str, Array], nodes: Array) -> list[str]:
    """The short name of each of the nodes."""
    listed = attrs["name"][nodes].tolist()
    if has_file_and_line(attrs):
        return list(map(_name_in, listed, attrs["file"][nodes].tolist()))
    kinds = attrs["type"][nodes].tolist()
    return [
        short_path(name) if kind == "file" and name == "~" else name
        for name, kind in zip(listed, kinds)
    ]


def captions(attrs: dict[str, Array], nodes: Array) -> list[str]:
    """Short names that stand alone: ``<module>`` and ``<lambda>`` get their file in front."""
    short = names(attrs, nodes)
    if not has_file_and_line(attrs):
        return short
    return [
        f"{short_path(file)} {name}" if name.startswith("<") and file not in _NO_FILE else name
        for name, file in zip(short, attrs["file"][nodes].tolist())
    ]


def labels(attrs: dict[str, Array], nodes: Array) -> list[str]:
    """The `function_label` of each of the nodes, or its name if it has no place."""
    if not has_file_and_line(attrs):
        return names(attrs, nodes)
    columns = (attrs[key][nodes].tolist() for key in ("name", "file", "line"))
    return list(map(function_label, *columns))


def full_labels(attrs: dict[str, Array], nodes: Array) -> list[str]:
    """``name (file:line)`` as the profile has them."""
    if not has_file_and_line(attrs):
        return attrs["name"][nodes].tolist()
    columns = (attrs[key][nodes].tolist() for key in ("name", "file", "line"))
    return [f"{name} ({file}:{line})" for name, file, line in zip(*columns)]


def _qualified(name: str) -> str:
    """A short name, except that ``compile`` is ``builtins.compile``, which no other has."""
    short = short_name(name)
    return f"builtins.{short}" if short != name and "." not in short else short


def _named(listed: list[str], wanted: str) -> list[int]:
    """The places of a name in a list: as written or in short, or else by its last part."""
    near = [row for row, name in enumerate(listed) if wanted.rpartition(".")[2] in name]
    forms = {row: (listed[row], short_name(listed[row]), _qualified(listed[row])) for row in near}
    if exact := [row for row in near if wanted in forms[row]]:
        return exact
    endings = f".{wanted}", f".{wanted}>", f"<{wanted}>"
    return [row for row in near if any(form.endswith(endings) for form in forms[row])]


def _lies_in(file: str, line: int, place: str) -> bool:
    """Whether a file and line fit `place`: the ending of a path, and perhaps ``:line``."""
    path, _, number = place.rpartition(":")
    if not number.isdecimal():
        path = place
    elif int(number) != line:
        return False
    ending = _SEPARATOR.split(path)
    return _SEPARATOR.split(file)[-len(ending) :] == ending


def _names_and_places(text: str) -> list[tuple[str, str]]:
    """The name and the place in ``name (file:line)``, ``file:line(name)`` and ``file:name``."""
    forms = (
        r"(?P<name>.+?) \((?P<place>.+)\)",
        r"(?P<place>.+)\((?P<name>.+)\)",
        r"(?P<place>.+):(?P<name>.+)",
        r"(?P<place>.+) (?P<name><.+>)",
    )
    matches = [re.fullmatch(form, text) for form in forms]
    return [(found["name"], found["place"]) for found in matches if found]


def _matches(attrs: dict[str, Array], text: str) -> list[int]:
    listed = attrs["name"].tolist()
    if "module" in attrs and text.upper() in ("MPI-IO", "MPIIO") and text not in listed:
        text = "MPIIO"
    if (rows := _named(listed, text)) or not has_file_and_line(attrs):
        return rows
    files, lines = attrs["file"], attrs["line"]
    for name, place in _names_and_places(text):
        if rows := [row for row in _named(listed, name) if _lies_in(files[row], lines[row], place)]:
            return rows
    return []


def find(attrs: dict[str, Array], text: str) -> Array:
    """The rows that a name stands for, in columns of "name", and of "file" and "line" if known.

    A name is as the profile has it, or short, such as ``sleep``. ``job.py:run`` and
    ``run (job.py:12)`` give its place too. Raises KeyError if no function has the name, and
    ValueError if it fits several places.
    """
    rows = np.array(_matches(attrs, text), np.intp)
    if len(rows) == 0:
        known = dict.fromkeys(map(short_name, attrs["name"].tolist()))
        import difflib

        close = difflib.get_close_matches(text, known)
        hint = f"; the nearest are {', '.join(map(repr, close))}" if close else ""
        raise KeyError(f"there is no function {text!r}{hint}")
    different = list(dict.fromkeys(full_labels(attrs, rows)))
    if has_file_and_line(attrs) and len(different) > 1:
        shown = [
            _qualified(attrs["name"][row]) if attrs["file"][row] in _NO_FILE else label
            for row, label in zip(rows.tolist(), labels(attrs, rows))
        ]
        shown = list(dict.fromkeys(shown))
        if len(shown) < len(different):
            shown = different
        listed = ", ".join(f"'{printable(each)}'" for each in shown[:_MOST_LISTED])
        more = " and more" if len(shown) > _MOST_LISTED else ""
        raise ValueError(f"{text!r} names {len(different)} functions. Give one of {listed}{more}")
    return rows
