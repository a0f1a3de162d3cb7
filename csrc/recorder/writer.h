/* The sampler's work on files: it quotes sources, and appends what has gathered. A busy file system
 * can keep any of that waiting for seconds, so it is done on a thread that takes no samples. */
#ifndef HIO_RECORDER_WRITER_H
#define HIO_RECORDER_WRITER_H

#include "recorder/catalog.h"
#include "recorder/system.h"

typedef struct {
    char path[HIO_LONGEST_PATH]; /* of a file that exists; empty if it is not wanted */
    hio_kept_file file;
    _Atomic int error; /* the first */
} hio_output;

/* What has gathered between two writes. All zero is empty. */
typedef struct {
    hio_unwritten definitions;
    hio_ticks_head head;
    hio_buffer ticks;
    hio_buffer sharing; /* hio_sharing */
    hio_buffer memory_lines;
} hio_gathered;

/* Set the paths, and leave the rest zero. */
typedef struct {
    hio_output samples, memory;
    hio_source_files sources;
    hio_buffer blocks; /* the bytes that go to the file of samples next */
} hio_writer;

/* Note a failed allocation as the output's error. Any thread may call this. */
void hio_output_check(hio_output *output, hio_status status);

/* Open the files at once, as the program may later give up the right to. */
void hio_writer_open(hio_writer *writer);

/* Write what has gathered, and free it. `cells` are the catalog's. */
void hio_writer_write(hio_writer *writer, hio_gathered *gathered, const hio_buffer *cells);

void hio_writer_close(hio_writer *writer);
void hio_writer_free(hio_writer *writer);
void hio_gathered_free(hio_gathered *gathered);

#endif
