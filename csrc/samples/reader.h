/* Read a file of samples in two steps, so that many files can fill one set of columns. Between the
 * two, their definitions are merged. No Python, no global state. The source is memory or a file. */
#ifndef HIO_SAMPLES_READER_H
#define HIO_SAMPLES_READER_H

#include "core/source.h"
#include "samples/definitions.h"

/* Where the ticks of a block lie, and what they hold. */
typedef struct {
    int64_t offset;
    int64_t length;
    int64_t start;
    int64_t late;
    int64_t first_row;
    int64_t rows;
    int64_t defined; /* the numbers below this one are defined before the block */
} hio_ticks_entry;

typedef struct {
    hio_samples_header header;
    hio_buffer definitions; /* the contents of those blocks, checked and joined */
    hio_buffer blocks;      /* hio_ticks_entry */
    hio_buffer sharing;     /* hio_sharing */
    size_t rows;
    hio_notes notes;
} hio_samples_index;

/* The caller releases *out whatever the status. */
hio_status hio_samples_scan(const hio_source *source, const hio_options *options,
                            hio_samples_index *out, hio_error *err);

void hio_samples_index_release(hio_samples_index *index);

/* What the columns show of a site: its innermost frame. */
typedef struct {
    int32_t function, file, line;
} hio_innermost;

typedef struct {
    char *items;
    size_t width;
} hio_codes;

typedef struct {
    const hio_ticks_entry *blocks;
    size_t block_count;
    /* For each number that the file defines: its merged site and its thread's code, or -1. */
    const int32_t *site_of, *thread_of;
    size_t numbers;
    const hio_innermost *innermost; /* for each merged site */
    size_t site_count;
    int32_t rank, pid;
    double began; /* the file's start on the result's clock */
    size_t rows;
    /* `rows` items each. Those of I/O and growth must be zeros. */
    hio_codes threads, functions, files;
    int32_t *ranks, *pids, *lines, *sites, *reads, *writes;
    double *starts;
    float *times, *cpus, *growths; /* seconds, seconds and MiB */
    int64_t *bytes_read, *bytes_written;
    int64_t *durations; /* for each block, the microseconds that its ticks stand for */
} hio_samples_columns;

/* After HIO_FORMAT, the blocks whose durations were set are filled. */
hio_status hio_samples_fill(const hio_source *source, const hio_options *options,
                            const hio_samples_columns *out, hio_error *err);

#endif
