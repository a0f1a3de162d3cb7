/* The program's resident memory over time, as mprof's MEM lines. */
#ifndef HIO_RECORDER_MEMORY_H
#define HIO_RECORDER_MEMORY_H

#include "recorder/program.h"

/* All zero is valid. Times are Unix nanoseconds. */
typedef struct {
    const hio_program *program; /* NULL for this process */
    hio_buffer lines;           /* that are not in the file yet */
    hio_kept_file statm, status;
    int64_t resident;
    int64_t highest, highest_time; /* among the readings since the last line */
    int64_t peak;                  /* among the lines */
    int64_t high_water;            /* the kernel's mark, at the last line */
} hio_memory;

/* Take a reading into `resident`. False if there is none. */
bool hio_memory_read(hio_memory *memory, int64_t time);

/* Add a line for the last reading, and before it one for any new peak since the last line. */
hio_status hio_memory_note(hio_memory *memory, int64_t time);

#endif
