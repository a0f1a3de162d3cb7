/* Read the files that `mprof run` writes. No Python, no global state. */
#ifndef HIO_MPROFILE_H
#define HIO_MPROFILE_H

#include "core/batch.h"
#include "core/intern.h"
#include "core/source.h"

typedef struct {
    int64_t first_row;
    int64_t command_end; /* where its text ends in `commands` */
    int64_t has_command; /* as wide as the others, so that no byte is padding */
} hio_mprof_run;

typedef struct {
    int32_t name;  /* code into `names` */
    int32_t level; /* as stored, up to INT32_MAX; or -1 */
    double mem_start, start, mem_end, end;
} hio_mprof_call;

typedef struct {
    hio_buffer run;       /* int32 for each sample */
    hio_buffer process;   /* 0 for a MEM line, else 1 + code into `children`; hio_code_width */
    hio_buffer timestamp; /* double, Unix seconds */
    hio_buffer mem;       /* double, MiB */
    hio_strings children; /* int64 numbers */
    hio_buffer runs;      /* hio_mprof_run */
    hio_buffer commands;
    hio_buffer calls; /* hio_mprof_call */
    hio_strings names;
    hio_notes notes;
    size_t vector_rows;
} hio_mprofile;

/* The caller releases *out whatever the status. */
hio_status hio_mprofile_read(const hio_source *source, const hio_options *options,
                             hio_mprofile *out, hio_error *err);

typedef struct {
    int64_t rows, calls, first_run;
} hio_mprof_input;

/* The files that hio_read_files takes, with a hio_mprof_input for each. A file with calls has one
 * run. The caller releases *out and *inputs whatever the status. */
hio_status hio_mprofile_read_files(hio_paths paths, const hio_options *options, hio_mprofile *out,
                                   hio_buffer *inputs);

void hio_mprofile_release(hio_mprofile *profile);

#endif
