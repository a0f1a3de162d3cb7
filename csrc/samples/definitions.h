/* The definitions in files of samples: checking them, and merging the equal ones of many files. */
#ifndef HIO_SAMPLES_DEFINITIONS_H
#define HIO_SAMPLES_DEFINITIONS_H

#include "core/intern.h"
#include "samples/format.h"

/* Check the content of a block, which lies at `offset` in its file. `kinds` has a byte for each
 * earlier definition, after a zero for the number 0, and gets one for each of these. */
hio_status hio_check_definitions(hio_text block, uint64_t offset, hio_buffer *kinds,
                                 hio_error *err);

/* The rows of the merged tables. Each text is a code among the labels of its column. */
typedef struct {
    int32_t function, file, first_line, line, text;
} hio_merged_frame;

typedef struct {
    int32_t parent; /* an earlier context, or -1 */
    int32_t frame;
} hio_merged_context;

typedef struct {
    int32_t context, call, state, path;
} hio_merged_site;

/* One definition of a thread. These are not merged. */
typedef struct {
    int64_t number; /* of the definition, in its file */
    int64_t serial;
    int64_t tid;
    int64_t name;
} hio_defined_thread;

/* Start from all zero. */
typedef struct {
    hio_strings functions, files, texts, calls, paths, thread_names;
    hio_strings frames, contexts, sites; /* each string is one row, so `bytes` is the table */
} hio_merged;

/* Add the contents of all of a file's blocks of definitions, joined. The empty `site_of` gets an
 * int32 for each number from 0: its merged site, or -1. `threads` gets hio_defined_thread. */
hio_status hio_merge_definitions(hio_merged *merged, hio_text definitions, hio_buffer *site_of,
                                 hio_buffer *threads);

void hio_merged_release(hio_merged *merged);

#endif
