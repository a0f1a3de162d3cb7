"""The manual's examples run, its links lead somewhere, and the public names stay."""

import ast
import dataclasses
import doctest
import importlib
import inspect
import re
import shlex
import shutil
import sys
from pathlib import Path

import pytest

import hatchio
from hatchio.cli import main

from .support import ROOT, example, python

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
NEEDS = {
    "mpi4py": "mpi4py",
    "hatchio.dask": "distributed",
    "to_hatchet": "hatchet",
    "from_cprofile": "hatchet",
    "thicket": "thicket",
    "polars": "polars",
    "duckdb": "duckdb",
}
OPERATORS = [
    f"__{name}__" for name in ("getitem", "len", "sub", "add", "mul", "truediv", "arrow_c_stream")
]
MODULES = [
    "",
    ".tracing",
    ".dask",
    ".examples",
    ".cli",
    *(f".compat.{name}" for name in hatchio.compat.__all__),
]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text("utf-8"), re.DOTALL)


@pytest.mark.parametrize(
    "page", [page for page in PAGES if blocks(page, "python")], ids=lambda page: page.name
)
def test_the_python_examples(page, tmp_path):
    code = "\n".join(blocks(page, "python"))
    for word, module in NEEDS.items():
        if word in code:
            pytest.importorskip(module)
    assert (
        "DataWarning"
        not in python(tmp_path, f"import matplotlib; matplotlib.use('agg')\n{code}").stderr
    )


def test_the_commands(tmp_path, monkeypatch):
    shutil.copytree(example("sim.darshan").parent, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    lines = [line for page in PAGES for block in blocks(page, "sh") for line in block.splitlines()]
    commands = [
        shlex.split(line, comments=True)[1:] for line in lines if line.startswith("hatchio ")
    ]
    assert len(commands) > 5 and [main(words) for words in commands] == [0] * len(commands)


def _docstrings():
    """The names of the modules whose source has examples."""
    package = Path(hatchio.__file__).parent
    paths = [path for path in package.rglob("*.py") if ">>> " in path.read_text("utf-8")]
    parts = [path.relative_to(package.parent).with_suffix("").parts for path in paths]
    return sorted(".".join(each).removesuffix(".__init__") for each in parts)


@pytest.mark.parametrize("module", _docstrings())
def test_the_examples_in_docstrings(module, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    source = Path(importlib.import_module(module).__file__).read_text("utf-8")
    for word, needed in NEEDS.items():
        if re.search(rf">>> .*{re.escape(word)}", source):
            pytest.importorskip(needed)
    flags = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
    outcome = doctest.testmod(
        sys.modules[module], extraglobs={"hatchio": hatchio}, optionflags=flags
    )
    assert outcome.attempted == source.count(">>> ") and not outcome.failed


def test_the_tour(tmp_path, monkeypatch):
    monkeypatch.delenv("MPLBACKEND", raising=False)
    nbclient, nbformat, _ = map(pytest.importorskip, ("nbclient", "nbformat", "hatchet"))
    notebook = nbformat.read(ROOT / "docs/tour.ipynb", 4)
    nbclient.execute(notebook, cwd=str(tmp_path))
    kinds = [
        kind
        for cell in notebook.cells
        for output in cell.get("outputs", [])
        for kind in output.get("data", ())
    ]
    assert kinds.count("image/png") == 8 and kinds.count("text/html") == 6
    assert "checkpoint" in notebook.cells[-1].outputs[-1].text


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / name if name else page
        assert target.is_file()
        if anchor:
            titles = re.findall(r"(?m)^#+ (.*)", target.read_text("utf-8").lower())
            assert anchor in [re.sub(r"[^\w -]", "", title).replace(" ", "-") for title in titles]


def _signature(function):
    parameters = inspect.signature(function).parameters.values()
    text = str(inspect.Signature([each.replace(annotation=each.empty) for each in parameters]))
    return re.sub(r"<function (\w+) at \w+>", r"\1", text)


def _members(name, kind):
    fields = (
        [field.name for field in dataclasses.fields(kind)] if dataclasses.is_dataclass(kind) else []
    )
    inherited = set(dir(list if issubclass(kind, list) else Warning))
    for member in sorted({*dir(kind), *fields} - inherited):
        value = getattr(kind, member, None)
        if not member.startswith("_") or member in OPERATORS:
            yield f"{name}.{member}{_signature(value) if callable(value) else ''}"


def public_surface():
    for suffix in MODULES:
        module = importlib.import_module(f"hatchio{suffix}")
        for member in sorted(module.__all__):
            name, value = f"{module.__name__}.{member}", getattr(module, member)
            yield name + (_signature(value) if inspect.isfunction(value) else "")
            if inspect.isclass(value) and member not in ("Graph", "Node"):
                yield from _members(name, value)
    yield from _members("graph", hatchio.Graph)
    yield from _members("node", hatchio.Node)


def _parameters(line):
    """The positional ones in order, and the others by name. Each is its name and its default."""
    arguments = ast.parse(f"def f({line.partition('(')[2] or ')'}: ...").body[0].args
    names = [each.arg for each in arguments.posonlyargs + arguments.args]
    defaults = [None] * (len(names) - len(arguments.defaults)) + arguments.defaults
    positional = [(name, each and ast.unparse(each)) for name, each in zip(names, defaults)]
    pairs = zip(arguments.kwonlyargs, arguments.kw_defaults)
    named = {each.arg: default and ast.unparse(default) for each, default in pairs}
    return positional, named | ({"**": "open"} if arguments.kwarg else {})


def _still_works(old, new):
    (old_order, old_named), (new_order, new_named) = _parameters(old), _parameters(new)
    added = dict(new_order[len(old_order) :]) | new_named
    return (
        new_order[: len(old_order)] == old_order
        and old_named.items() <= added.items()
        and all(added[name] for name in added.keys() - old_named.keys())
    )


def test_what_counts_as_a_break():
    old = "f(self, a, *, b=1)"
    assert _still_works(old, "f(self, a, *, c=None, b=1)")
    for new in ("f(self, a)", "f(self, x, *, b=1)", "f(self, a, *, b=2)", "f(self, a, *, b=1, c)"):
        assert not _still_works(old, new)


def test_the_public_names_and_signatures():
    """The list only grows: a signature that gains an option is listed again."""
    listed = (Path(__file__).parent / "public_api.txt").read_text().splitlines()
    today = {line.partition("(")[0]: line for line in public_surface()}
    assert [line for line in today.values() if line not in listed] == []
    assert [line for line in listed if line.partition("(")[0] not in today] == []
    assert [line for line in listed if not _still_works(line, today[line.partition("(")[0]])] == []
