"""Parquet files."""

from __future__ import annotations

import json
from collections.abc import Mapping

import pyarrow.parquet

from ..base.output import Path, replacing
from . import arrow


def write_parquet(columns: arrow.Columns, path: Path, attrs: Mapping[str, object]) -> None:
    """``pandas.read_parquet`` gives `attrs` back as those of its DataFrame."""
    table = arrow.table(columns, {"PANDAS_ATTRS": json.dumps(attrs)})
    with replacing(path) as file:
        pyarrow.parquet.write_table(table, file)
