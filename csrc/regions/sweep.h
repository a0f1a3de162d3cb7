/* Score every shift of a process's requests against its regions. No Python, no global state.
 *
 * A request scores minus the logarithm of the length of the innermost region that holds all of it.
 * As a function of the shift that is a staircase, and so is the sum. A sweep keeps the steps of the
 * sum, lets each request in turn cut them up, and drops those that fall hopelessly behind. After
 * a few requests only the contenders are left, so a wide window costs little more than a narrow. */
#ifndef HIO_REGIONS_SWEEP_H
#define HIO_REGIONS_SWEEP_H

#include "intervals/stretches.h"

#define HIO_TICK 0x1p-25 /* seconds between the shifts that are told apart: 30 ns */

typedef struct {
    double low;
    double high;
} hio_window;

/* A request as the first of a burst, or as the last. Within a burst, that is only itself. */
typedef struct {
    double start; /* of the burst */
    double end;
    /* The room beyond which a region is no likelier a place for it than its neighbour outside the
     * burst makes it anyway, as a logarithm. Those are integers, so equal sums are equal. */
    int32_t most_room;
} hio_burst;

/* A request of the sample. */
typedef struct {
    double start;
    double end;
    hio_burst opens;
    hio_burst closes;
} hio_mark;

/* The shifts from `from` up to `to`, in ticks since the window's low end. */
typedef struct {
    int32_t from;
    int32_t to;
    int32_t gain;
    int32_t loss;
    float merit; /* the logarithm of its odds */
    bool is_unusual;
} hio_step;

typedef struct {
    const hio_lines *lines;
    const hio_line *line;
    const hio_mark *marks;
    size_t count;
    int32_t run;      /* the length that stands for the outside of all regions, as a logarithm */
    int32_t shortest; /* and the least that the times resolve */
    hio_window window;
    hio_window usual; /* the other shifts of the window start behind, by `surprise` */
    float surprise;
    /* Without a reference, requests are independent witnesses. With one, each shift is weighed
     * against it with caution. A burst is one witness, and worth more the less room its region
     * leaves it. Witnesses that contradict each other are taken for chance. */
    const double *reference;
    size_t most_work; /* in steps made */
} hio_sweep;

int32_t hio_log_length(double seconds);

/* The innermost stay that holds all of a request, or -1. */
int64_t hio_holder(const hio_lines *lines, const hio_line *line, double start, double end);

/* Fill `steps` with the hio_step that stay in contention, in order; with none if the sweep would
 * take more than its `most_work`. `spare` is scratch. */
hio_status hio_sweep_shifts(const hio_sweep *sweep, hio_buffer *steps, hio_buffer *spare);

#endif
