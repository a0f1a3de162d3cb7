"""The hierarchy of a Run."""

from __future__ import annotations

from ...base.errors import check_choice
from ...graph.frame import GraphFrame
from ..regions import hierarchy
from .model import Recorded


def graphframe(recorded: Recorded, of: str | None) -> GraphFrame:
    if of is None:
        of = "regions" if recorded.has_regions or recorded.profile is None else "profile"
    check_choice("of", of, ("regions", "profile"))
    if of == "profile" and recorded.profile is not None:
        return recorded.profile.to_graphframe()
    if of == "regions" and recorded.stays is not None:
        return hierarchy.graphframe(recorded.stays, recorded.requests, recorded.samples, None, None)
    raise ValueError(f"the run has no {of} ({recorded.why_absent(of)})")
