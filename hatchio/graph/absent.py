"""The names that hatchet's GraphFrame, Graph and Node have and ours lack."""

from __future__ import annotations

_ONLY_HATCHETS = {
    "add_child",
    "add_parent",
    "attributes",
    "calculate_exclusive_metrics",
    "calculate_inclusive_metrics",
    "convert_path_to_str",
    "copy",
    "correlation_analysis",
    "dag_equal",
    "enumerate_depth",
    "enumerate_traverse",
    "find_merges",
    "flat_profile",
    "flatten",
    "generate_exclusive_columns",
    "groupby_aggregate",
    "groupby_callpath",
    "is_tree",
    "merge_nodes",
    "node_order_traverse",
    "node_ordering",
    "normalize",
    "path",
    "paths",
    "query_engine",
    "subgraph_sum",
    "subtree_sum",
    "to_callgraph",
    "to_dict",
    "to_flamegraph",
    "to_hdf",
    "to_json",
    "to_literal",
    "to_pyg",
    "unify",
    "unify_multiple_graphframes",
    "union",
    "update_inclusive_columns",
    "update_metadata",
}


def missing_attribute(owner: object, name: str) -> AttributeError:
    message = f"{type(owner).__name__!r} object has no attribute {name!r}"
    if name in _ONLY_HATCHETS or name.startswith("from_"):
        message += ". hatchet has it, and to_hatchet() gives a frame of hatchet's"
    return AttributeError(message, name=name, obj=owner)
