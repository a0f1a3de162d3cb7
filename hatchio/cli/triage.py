"""List the jobs of many Darshan logs by the core-hours that their worst I/O fault puts at stake."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace

from ..base.errors import warn
from ..base.output import STDOUT
from ..base.text import printable
from . import stats


def add_arguments(command: ArgumentParser) -> None:
    stats.add_logs(command)


def run(arguments: Namespace) -> None:
    from ..export.spreadsheet import write_csv
    from ..formats.darshan.reader import COUNTED
    from ..formats.darshan.triage import as_table, headline, hours, verdicts, worst_first
    from ..inputs.many import list_inputs

    listing = list_inputs(stats.sources_of(arguments), COUNTED)
    warn(listing.notes)
    table = worst_first(as_table(verdicts(listing.entries, None, True)))
    if table["error"].notna().all():
        raise ValueError(f"no log could be read: {table['error'][0]}")
    shown = stats.first_rows(table, arguments)
    if arguments.csv:
        cells = {name: shown[name].to_numpy(object, na_value="") for name in shown.columns}
        write_csv(cells | {"core_hours": shown["core_hours"].to_numpy()}, STDOUT)
        return
    print(headline(table))
    for job in shown[shown["kind"].notna()].itertuples():
        who = f"job {job.id}, user {job.user}, {job.application}"
        lines = [
            f"{hours(job.core_hours)} core-hours: {job.kind} in {who}",
            job.summary,
            job.source,
        ]
        print("\n" + "\n  ".join(map(printable, lines)))
    if len(errors := table["error"].dropna()):
        print("\nCould not be read:", *map(printable, errors), sep="\n  ")
