/* Fit the shift between Darshan's clock and that of the regions, and place requests by it. No
 * Python, no global state. docs/clock.md describes the method. Times are seconds. */
#ifndef HIO_REGIONS_CLOCK_H
#define HIO_REGIONS_CLOCK_H

#include "intervals/stretches.h"

/* The uncertainty of an offset is told by as many quantiles, which crowd towards the tails. */
enum { HIO_QUANTILES = 65 };

/* One process. All fields are 8 bytes wide, as NumPy's records of it are. */
typedef struct {
    int64_t first; /* its requests among the sample's, in order of start */
    int64_t count;
    int64_t owner; /* the process of its regions, or -1 */
    double low;    /* the offset is expected from here to `high`, */
    double high;
    double reach;    /* and is rarely up to so far beyond */
    double rounding; /* of each of its times */
} hio_search;

typedef enum {
    HIO_FIT_FOUND,
    HIO_FIT_FLAT,     /* all the expected offsets score alike */
    HIO_FIT_NOWHERE,  /* and no request lies in a region */
    HIO_FIT_TOO_MANY, /* so many offsets stayed in contention that the search was given up */
} hio_fit_outcome;

typedef struct {
    double offset;
    double low; /* the offset lies from here to `high` in 99 cases of 100 */
    double high;
    double inside;   /* the share of the sample that lies wholly inside a region */
    int64_t outcome; /* hio_fit_outcome */
    double quantiles[HIO_QUANTILES];
} hio_fit;

/* Fill a fit for each search. The processes of `sample` are not looked at. */
hio_status hio_fit_clocks(const hio_lines *lines, const hio_timed *sample,
                          const hio_search *searches, size_t count, int threads, hio_fit *fits);

/* The chance that a process's offset is below `offset`. */
double hio_fit_chance_below(const hio_fit *fit, double offset);

typedef struct {
    size_t count; /* of processes, which each array has an item for */
    const int32_t *owner;
    double base; /* is added to all times, as each offset is to those of its process */
    const hio_fit *fits;
    const double *rounding;
} hio_clocks;

/* For each request, the innermost stay at its midpoint or -1, and the chance that it is another.
 * `risk` may be NULL. */
void hio_place_requests(const hio_lines *lines, const hio_timed *requests, const hio_clocks *clocks,
                        int threads, int64_t *found, float *risk);

#endif
