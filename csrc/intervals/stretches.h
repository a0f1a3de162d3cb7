/* Which interval a process was in at each moment: a stay in a region, or an MPI-IO call. No
 * Python, no global state.
 *
 * The stays of each process are flattened to a line of stretches, in each of which one stay is the
 * innermost: the one that started last. A grid over the line's time finds a stretch in a step or
 * two. Threads may use built lines at the same time. */
#ifndef HIO_INTERVALS_STRETCHES_H
#define HIO_INTERVALS_STRETCHES_H

#include "core/buffer.h"

/* Stays or requests. The arrays are borrowed. */
typedef struct {
    size_t count;
    const int32_t *process;
    const double *start;
    const double *end;
} hio_timed;

typedef struct {
    double from;
    int64_t stay; /* -1 outside all */
} hio_stretch;

typedef struct {
    const hio_stretch *stretches;
    const uint32_t *grid; /* for each cell, the stretches that begin in it or before */
    size_t count;         /* of both */
    double origin;
    double scale; /* cells to a second */
} hio_line;

typedef struct {
    hio_timed stays;
    hio_buffer lines; /* hio_line, for each process */
    hio_buffer outer; /* int32: for each stay, the latest to start of those that hold it, or -1 */
    hio_buffer stretches, grid;
} hio_lines;

/* `order` has the stays by process and start, the longer first. The caller releases *out whatever
 * the status, and keeps the arrays of `stays` until then. */
hio_status hio_lines_build(const hio_timed *stays, const int32_t *order, size_t ordered,
                           hio_lines *out);

void hio_lines_release(hio_lines *lines);

/* An empty line for a process that has none, such as -1. */
static inline const hio_line *hio_line_of(const hio_lines *lines, int32_t process) {
    static const hio_stretch outside = {.stay = -1};
    static const hio_line empty = {.stretches = &outside};
    bool has_one = (uint32_t)process < HIO_COUNT(lines->lines, hio_line);
    return has_one ? HIO_ITEMS(lines->lines, hio_line) + process : &empty;
}

static inline size_t hio_line_cell(const hio_line *line, double time) {
    double cell = (time - line->origin) * line->scale;
    return cell < (double)line->count - 1 ? (size_t)(cell > 0 ? cell : 0) : line->count - 1;
}

/* How many stretches begin at `time` or before it. */
static inline size_t hio_line_find(const hio_line *line, double time) {
    if (line->count == 0)
        return 0;
    size_t cell = hio_line_cell(line, time);
    size_t low = cell > 0 ? line->grid[cell - 1] : 0;
    for (size_t high = line->grid[cell]; low < high;) {
        size_t middle = (low + high) / 2;
        bool later = line->stretches[middle].from <= time;
        low = later ? middle + 1 : low;
        high = later ? high : middle;
    }
    return low;
}

#endif
