"""Lustre's records as one table of components, whatever their version."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ...base.arrays import Array
from ..darshan.records import Records, Rows
from ..darshan.schema import schema_of

_OF_VERSION_1 = {
    "LUSTRE_COMP_STRIPE_SIZE": "LUSTRE_STRIPE_SIZE",
    "LUSTRE_COMP_STRIPE_COUNT": "LUSTRE_STRIPE_WIDTH",
}


@dataclass(eq=False, kw_only=True)
class Layouts:
    """A row for each component of each record. ``layouts["LUSTRE_COMP_STRIPE_COUNT"]`` is a column.

    `record` is the component's row in the module's records, whose `file`, `log` and `rank` are
    repeated here. Its OSTs are the `ost_count` values of `ost_ids` from `first_ost` on. One file
    can have a record for each rank, and a component with a stripe size of -1 is unused.
    """

    components: Rows
    record: Array
    file: Array
    log: Array
    rank: Array
    first_ost: Array
    ost_count: Array
    ost_ids: Array

    def __len__(self) -> int:
        return len(self.record)

    def __getitem__(self, name: str) -> Array:
        return self.components[name]


def layouts_of(records: Records) -> Layouts:
    stored, osts = records.lists["components"], records.lists["ost_ids"]
    is_old = records["LUSTRE_STRIPE_WIDTH"] >= 0
    counts = np.where(is_old, 1, stored.lengths)
    record = np.repeat(np.arange(len(records)), counts)

    shape = schema_of("LUSTRE").lists["components"]
    components = Rows(shape, np.zeros((len(record), shape.words), np.int64))
    old = is_old[record]
    components.words[~old] = stored.items.words
    for name in ("STRIPE_PATTERN", "FLAGS", "EXT_END", "MIRROR_ID"):
        components[f"LUSTRE_COMP_{name}"][old] = -1
    for name, source in _OF_VERSION_1.items():
        components[name][old] = records[source][is_old]

    # Each component takes its record's next OSTs, as far as there are any.
    available = osts.lengths[record]
    wanted = components["LUSTRE_COMP_STRIPE_COUNT"].clip(0, available)
    before = np.cumsum(wanted) - wanted
    firsts = np.cumsum(counts) - counts
    within = np.minimum(before - before[firsts[record]], available)
    return Layouts(
        components=components,
        record=record,
        file=records.file[record],
        log=records.log[record],
        rank=records.rank[record],
        first_ost=osts.starts[record] + within,
        ost_count=np.minimum(wanted, available - within),
        ost_ids=osts.values,
    )
