/* What the lines between the rows of a DXT text say: the job, and the file, host and layout of
 * each block. Lines and rows must arrive in the file's order. */
#ifndef HIO_DXT_BLOCKS_H
#define HIO_DXT_BLOCKS_H

#include "dxt/layout.h"
#include "dxt/text.h"

/* A record: one file on one rank. `grep` may have removed any of its lines. */
typedef struct {
    int64_t line; /* where it opens */
    uint64_t id;
    int32_t file; /* -1 until its first row */
    int32_t host;
    int32_t mount;
    bool has_rank_line;
    bool has_counts;
    bool has_title;
    bool title_offset;
    bool title_thread;
    uint64_t promised;
    uint64_t rows;
} hio_dxt_block;

typedef struct {
    hio_dxt_text *out;
    bool skip_errors;
    hio_dxt_block block;
    hio_buffer name;
    bool name_open;       /* a name may hold newlines, so it runs until the rank line */
    size_t name_first;    /* the size of its first line */
    size_t name_complete; /* its size up to its last line that is not blank */
    int64_t name_stray;   /* the first further line of it that is not blank, or 0 */
    hio_dxt_layout layout;
    bool began; /* something of a DXT text has been seen */
    bool in_header;
    bool job_has_version;
    bool says_empty;
    int64_t bare_banner; /* the line of a section banner that no block has followed */
} hio_dxt_blocks;

hio_status hio_dxt_blocks_init(hio_dxt_blocks *blocks, hio_dxt_text *out, bool skip_errors);

/* Take a line that is not a row. */
hio_status hio_dxt_blocks_line(hio_dxt_blocks *blocks, hio_text line, int64_t number,
                               hio_error *err);

/* Give a run of rows its file and host. Sets *fits to false, and fails or notes, if its columns
 * are not those of the block's title line. */
hio_status hio_dxt_blocks_place(hio_dxt_blocks *blocks, hio_dxt_run *run, int64_t number,
                                bool *fits, hio_error *err);

/* Fail for a line, or note it if errors are skipped. */
hio_status hio_dxt_blocks_reject(hio_dxt_blocks *blocks, hio_text line, int64_t number,
                                 const char *expected, hio_error *err);

/* The text has ended; `cut` if in the middle of a line. */
hio_status hio_dxt_blocks_end(hio_dxt_blocks *blocks, bool cut, hio_error *err);

void hio_dxt_blocks_release(hio_dxt_blocks *blocks);

#endif
