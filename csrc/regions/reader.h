/* Read a region file in two steps, so that many files can fill one set of columns. No Python, no
 * global state. The source must be memory or a file. */
#ifndef HIO_REGIONS_READER_H
#define HIO_REGIONS_READER_H

#include "core/batch.h"
#include "core/intern.h"
#include "core/source.h"
#include "regions/format.h"

/* Where a block lies, and what it holds. */
typedef struct {
    int64_t offset;
    int64_t data_offset;
    int64_t first_row;
    int64_t spans;
    int64_t ends;
    int64_t checksum; /* -1 for a block that is cut off */
    int64_t names;    /* how many are defined by its end */
    int64_t now;
    int64_t last_written;
} hio_block_entry;

typedef struct {
    hio_regions_header header; /* its rank is the latest that a block states */
    hio_buffer blocks;         /* hio_block_entry */
    hio_buffer names;          /* each ends in NUL */
    size_t rows;
    uint32_t lanes;
    bool finished;
    int64_t wall_jump; /* how far the wall clock moved against the other, in nanoseconds */
    hio_notes notes;
} hio_regions_index;

/* The caller releases *out whatever the status. */
hio_status hio_regions_scan(const hio_source *source, const hio_options *options,
                            hio_regions_index *out, hio_error *err);

void hio_regions_index_release(hio_regions_index *index);

typedef struct {
    hio_regions_index index;
    hio_buffer content;
} hio_scanned_file;

/* A hio_scanned_file for each file that hio_read_files takes. The caller releases *files whatever
 * the status. */
hio_status hio_regions_scan_files(hio_paths paths, const hio_options *options, hio_buffer *files);
void hio_scanned_files_release(hio_buffer *files);

typedef struct {
    const hio_block_entry *blocks;
    size_t block_count;
    const int32_t *name_codes; /* for each name of the file */
    size_t name_count;
    int32_t rank;
    int32_t first_lane;
    uint32_t lanes;
    int64_t zero; /* the file's clock when the result's reads 0 */
    size_t rows;
    /* `rows` items each. `open` must be zeros. */
    int32_t *ranks;
    int32_t *threads;
    void *names;
    size_t name_width;
    int32_t *depths;
    double *starts;
    double *ends; /* an open span ends when the last block was written */
    bool *open;
} hio_regions_columns;

hio_status hio_regions_fill(const hio_source *source, const hio_options *options,
                            const hio_regions_columns *out, hio_error *err);

#endif
