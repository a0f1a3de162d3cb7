"""The stacks as people read them: the user's functions, and little of what lies beneath.

Lines, comprehensions and direct recursion are merged into their function. An import is one step,
and a library shows only its first few.
"""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from ...base.arrays import Array
from .model import AWAITING_GIL, IMPORTER, READING, WAITING, WRITING, Stacks

OWN, LIBRARY, IMPORT, CALL, WAIT, READ, WRITE = range(7)  # the kinds of step
_OF_STATE = {
    WAITING: (WAIT, "(waiting)"),
    AWAITING_GIL: (WAIT, "(waiting for the GIL)"),
    READING: (READ, "(reading)"),
    WRITING: (WRITE, "(writing)"),
}
_LIBRARY_STEPS = 2  # below a function of the user's
_INLINE = ("<genexpr>", "<listcomp>", "<dictcomp>", "<setcomp>")


class Step(NamedTuple):
    """A function, an import or a call to C. `entry` is the first step outside the user's code."""

    parent: int
    kind: int
    name: str
    file: str
    depth: int = 0
    own: int = -1  # the innermost step of the user's, which may be this one
    entry: int = -1


@dataclass
class Outline:
    """A tree of steps, and the innermost step of each site."""

    steps: list[Step] = field(default_factory=list)
    of_site: Array = field(init=False)
    _numbers: dict[tuple[int, int, str, str], int] = field(default_factory=dict)

    @classmethod
    def of(cls, stacks: Stacks) -> Outline:
        outline = cls()
        frame = stacks.contexts.columns["frame"]
        texts = stacks.frames.values(["function", "file"], frame)
        of_context: list[int] = []
        for parent, is_own, name, file in zip(
            stacks.contexts.columns["parent"].tolist(),
            stacks.is_own[frame].tolist(),
            *texts.values(),
        ):
            caller = of_context[parent] if parent >= 0 else -1
            enter = outline._enter_own if is_own else outline._enter_library
            of_context.append(enter(caller, name, file))
        sites = stacks.sites.values(["context", "call", "state"], np.arange(len(stacks.sites)))
        ends = [outline._end(of_context[context], *rest) for context, *rest in zip(*sites.values())]
        outline.of_site = np.array(ends, np.int32)
        return outline

    def column(self, name: str) -> Array:
        """One of the integers of each step."""
        return np.array([getattr(step, name) for step in self.steps], np.int32)

    def path(self, number: int) -> list[Step]:
        """The steps from the outermost to this one."""
        steps = []
        while number >= 0:
            steps.append(self.steps[number])
            number = steps[-1].parent
        return steps[::-1]

    def _add(self, parent: int, kind: int, name: str, file: str = "") -> int:
        above = self.steps[parent] if parent >= 0 else Step(-1, -1, "", "", depth=-1)
        if (above.kind, above.name, above.file) == (kind, name, file):
            return parent
        number = self._numbers.setdefault((parent, kind, name, file), len(self.steps))
        if number == len(self.steps):
            own, entry = above.own, number if above.entry < 0 else above.entry
            if kind == OWN:
                own, entry = number, -1
            self.steps.append(Step(parent, kind, name, file, above.depth + 1, own, entry))
        return number

    def _enter_own(self, caller: int, name: str, file: str) -> int:
        """What only leads to the user's code, such as the start of a thread, is left out."""
        if caller >= 0 and (above := self.steps[caller]).kind != OWN:
            caller = above.entry if above.own >= 0 else -1
        if name in _INLINE and caller >= 0 and self.steps[caller].file == file:
            return caller
        return self._add(caller, OWN, name, file)

    def _enter_library(self, caller: int, name: str, file: str) -> int:
        if caller >= 0 and self.steps[caller].kind == IMPORT:
            return caller
        if file.startswith(IMPORTER):
            return self._add(caller, IMPORT, "import")
        if caller >= 0 and (above := self.steps[caller]).own >= 0:
            is_deep = above.depth - self.steps[above.own].depth >= _LIBRARY_STEPS
            return caller if is_deep else self._add(caller, LIBRARY, name, file)
        return self._add(caller, LIBRARY, name, file)

    def _end(self, step: int, call: str, state: int) -> int:
        """Add the call to C that a site is in, or else what its thread is blocked on."""
        kind, name = _OF_STATE.get(state, (CALL, ""))
        if self.steps[step].kind == IMPORT or not (call or name):
            return step
        return self._add(step, kind, name if state == AWAITING_GIL else call or name)


def is_passive(stacks: Stacks) -> Array:
    """For each sample, whether its thread is idle, or waits for another thread or for a child."""
    if stacks.is_thread.sum() == len(stacks.processes):
        return np.zeros(len(stacks), bool)
    is_passive = stacks.awaits_others[stacks.site] | stacks.idle_waits
    return is_passive & ~is_passive.all()
