"""Profiles of programs whose true stacks are known, and a reader of folded stacks."""

import cProfile
import io
import marshal
import random
import sys
import textwrap
from collections import Counter

import hatchio

from .support import quietly


def profiled(source, file="/app/job.py"):
    """cProfile's profile of ``main()``, and the true milliseconds of each stack of names.

    The clock moves only in lines such as ``NOW[0] += spend(5)``.
    """
    now, truth = [0], Counter()

    def spend(milliseconds):
        frame, stack = sys._getframe(1), []
        while frame.f_code.co_filename == file:
            stack.append(frame.f_code.co_name)
            frame = frame.f_back
        truth[tuple(reversed(stack))] += milliseconds
        return milliseconds

    names = {"NOW": now, "spend": spend}
    exec(compile(textwrap.dedent(source), file, "exec"), names)
    profiler = cProfile.Profile(lambda: now[0], 1e-3)
    profiler.runcall(names["main"])
    profiler.create_stats()
    stats = {key: value for key, value in profiler.stats.items() if key[0] == file}
    return quietly(hatchio.read_pstats, io.BytesIO(marshal.dumps(stats))), truth


def random_program(seed, *, cycles):
    """The source of a dozen functions that call each other, to a depth of six."""
    rng, count = random.Random(seed), 12
    lines = ["def main():", "    f0(0)", "    f1(0)"]
    for number in range(count):
        callees = range(count) if cycles else range(number + 1, count)
        lines += [f"def f{number}(depth):", f"    NOW[0] += spend({rng.randint(1, 50)} + depth)"]
        for callee in rng.sample(callees, min(rng.randint(1, 3), len(callees))):
            lines += [f"    if depth < {rng.randint(3, 6)}:", f"        f{callee}(depth + 1)"]
    return "\n".join(lines)


def folded(frame, folder, **options):
    """The seconds of each stack of ``name (file:line)``, as a viewer would read them."""
    path, stacks = folder / "stacks.folded", Counter()
    frame.to_folded(path, **options)
    for line in path.read_text("utf-8").split("\n")[:-1]:
        stack, _, number = line.rpartition(" ")
        stacks[tuple(stack.split(";"))] += int(number) / 1e9
    return stacks


def by_names(stacks):
    named = Counter()
    for stack, value in stacks.items():
        named[tuple(label.partition(" (")[0] for label in stack)] += value
    return named


def own_and_inclusive(stacks):
    """A function counts once in a stack."""
    own, inclusive = Counter(), Counter()
    for stack, value in stacks.items():
        own[stack[-1]] += value
        for function in set(stack):
            inclusive[function] += value
    return own, inclusive
