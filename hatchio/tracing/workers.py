"""Reaching the workers that multiprocessing starts by spawn or forkserver.

They inherit no memory, but each is sent a pickle of its Process object, which holds a copy of the
parent's ``_config``. An entry there is therefore pickled as a worker starts, and unpickled in it.
"""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    Call = tuple[Callable[..., None], tuple[object, ...]]


class _Heirloom:
    def __init__(self, describe: Callable[[], Call]) -> None:
        self.describe = describe

    def __reduce__(self) -> tuple[object, ...]:
        return _receive, (self.describe, self.describe())


def _receive(describe: Callable[[], Call], call: Call) -> _Heirloom:
    function, arguments = call
    function(*arguments)
    return _Heirloom(describe)  # for the worker's own workers


def hand_down(key: str, describe: Callable[[], Call]) -> None:
    """Have each later worker make the call that `describe` gives at that time."""
    import multiprocessing

    config = vars(multiprocessing.current_process())["_config"]
    config[f"hatchio {key}"] = _Heirloom(describe)
