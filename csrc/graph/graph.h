/* Algorithms on directed graphs and forests of int32 nodes. None recurses. A function that is
 * given a node out of range returns HIO_FORMAT. */
#ifndef HIO_GRAPH_H
#define HIO_GRAPH_H

#include "core/buffer.h"

/* The children of node i are children[starts[i] .. starts[i + 1]). */
typedef struct {
    size_t nodes;
    size_t edges;
    const int64_t *starts;
    const int32_t *children;
} hio_graph;

/* Depth first from each root in turn, each node once. Appends the nodes to `order` as they are
 * reached, and sets `depth` for each: 0 where a walk began, -1 where none came. */
hio_status hio_graph_walk(const hio_graph *graph, const int32_t *roots, size_t root_count,
                          hio_buffer *order, int32_t *depth);

/* A spanning forest from the roots that always takes the heaviest edge to a new node. Sets each
 * node's `parent`, or -1, and appends the nodes to `order`, parents first. */
hio_status hio_graph_span(const hio_graph *graph, const double *weights, const int32_t *roots,
                          size_t root_count, hio_buffer *order, int32_t *parent);

/* Append (from, to) to `pairs` for each path between kept nodes that passes through no other.
 * Their number can be quadratic, so this gives up and leaves *complete false after `most` steps,
 * of which a pair counts as 32. */
hio_status hio_graph_bypass(const hio_graph *graph, const bool *kept, size_t most,
                            hio_buffer *pairs, bool *complete);

/* Mark the nodes that lie on a cycle through some other node. */
hio_status hio_graph_cycles(const hio_graph *graph, bool *cyclic);

/* In the forests below, parent[i] is -1 or less than i. */

/* Add each node's value to its parent's, bottom up. */
hio_status hio_forest_add(const int32_t *parent, size_t count, double *reals, int64_t *integers);

/* Add each node's value to its children's, top down. */
hio_status hio_forest_descend(const int32_t *parent, size_t count, double *values);

/* For each node, itself if it is marked, or else its nearest marked ancestor or -1. */
hio_status hio_forest_nearest(const int32_t *parent, const bool *marked, size_t count,
                              int32_t *nearest);

/* Mark each node that has no ancestor of its own label. Labels are not negative. */
hio_status hio_forest_outermost(const int32_t *parent, const int32_t *label, size_t count,
                                bool *outermost);

/* Number the distinct paths of labels from a root, in order of first sight. Appends the first
 * node of each to `firsts`. */
hio_status hio_forest_paths(const int32_t *parent, const int32_t *label, size_t count,
                            int32_t *path, hio_buffer *firsts);

typedef struct {
    size_t count;
    const int32_t *group;
    const double *start;
    const double *end;
    const int32_t *level; /* where it is not negative, a parent's must be lower */
} hio_spans;

/* The innermost span of its group that holds each span. They must be sorted by group and start,
 * the longer first. */
void hio_forest_nest(const hio_spans *spans, int32_t *parent, int32_t *depth);

#endif
