/* Call stacks estimated from a profile, which holds only the calls between pairs of functions.
 *
 * Each function's own time is sent up through its callers until it leaves the profile, so the
 * stacks that end in a function add up to exactly its own time. A weight is split among the
 * callers while the parts are large enough to see, and the rest takes single ways. Where there
 * are cycles, the arcs are first rescaled until the inclusive times fit. The result depends on
 * the input alone. */
#ifndef HIO_STACKS_H
#define HIO_STACKS_H

#include "core/buffer.h"

enum { HIO_OUTSIDE = -1 };

/* One way into a function. */
typedef struct {
    double own;     /* the part of the callee's own time that came by this arc */
    double through; /* the arc's part of the callee's time in other functions, in any unit */
    double total;   /* the time for which the arc was on the stack */
    double call;    /* how long a call by this arc takes, or 0 if that is unknown */
    int32_t caller; /* or HIO_OUTSIDE */
    int32_t onward; /* the one arc into the caller that all these calls came by, or -1 */
    int32_t most;   /* times that the arc can be on one stack */
} hio_arc;

typedef struct {
    double inclusive;
    int32_t home;   /* a caller or HIO_OUTSIDE, such that all homes form a forest */
    bool recursive; /* it may be on a stack twice */
    bool cyclic;    /* it lies on a cycle of arcs */
} hio_function;

/* The ways into function i are arcs[starts[i] .. starts[i + 1]), the heaviest first. None leads
 * from a function to itself, and no figure is negative. */
typedef struct {
    size_t function_count;
    size_t arc_count;
    const hio_function *functions;
    const int64_t *starts;
    const hio_arc *arcs;
} hio_profile;

/* A stack: that of `parent`, which comes earlier or is -1, and then `function`. */
typedef struct {
    double own;
    int32_t parent;
    int32_t function;
} hio_stack;

/* Append the stacks to `stacks`, which must be empty. The time and the memory follow the size of
 * the profile plus `steps`, and more steps resolve finer weights. It recurses 500 deep at most.
 */
hio_status hio_estimate_stacks(const hio_profile *profile, double steps, hio_buffer *stacks);

#endif
