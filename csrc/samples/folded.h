/* Read folded stacks, "root;...;leaf count", into the definitions that a file of samples has, so
 * that the same code merges them. No Python, no global state. */
#ifndef HIO_SAMPLES_FOLDED_H
#define HIO_SAMPLES_FOLDED_H

#include "core/intern.h"
#include "core/source.h"

/* One line. Its site and its thread are numbers of definitions. */
typedef struct {
    double count;
    int64_t pid; /* 0 if the line does not say */
    int32_t site, thread;
} hio_folded_row;

typedef struct {
    hio_strings definitions; /* each string is one, so `bytes` suits hio_merge_definitions */
    hio_buffer rows;         /* hio_folded_row */
    hio_notes notes;
} hio_folded;

/* The caller releases *out whatever the status. */
hio_status hio_folded_read(const hio_source *source, const hio_options *options, hio_folded *out,
                           hio_error *err);

void hio_folded_release(hio_folded *folded);

#endif
