/* Where a reader's bytes come from, and how it is told to run. */
#ifndef HIO_SOURCE_H
#define HIO_SOURCE_H

#include "core/buffer.h"

/* One of three: a stream if `read` is set, else memory if `memory` is set, else a file. */
typedef struct {
    /* Up to `len` bytes; 0 at the end, negative to stop. One call is made at a time, on the
     * caller's thread unless `any_thread` is set. */
    ptrdiff_t (*read)(void *context, char *into, size_t len);
    bool any_thread;
    void *context;
    const char *memory;
    int fd;        /* read with pread, never mapped: a map of a truncated file kills the process */
    uint64_t size; /* of the memory or file */
    int64_t modified; /* Unix nanoseconds, if hio_source_open opened it; else 0 */
} hio_source;

typedef struct {
    int threads;      /* at most this many; below 1 means 1 */
    bool simd;        /* use the vector path, if this CPU has one */
    bool skip_errors; /* note what cannot be parsed and go on, where the format allows */
    size_t chunk;     /* input bytes in one task; 0 for the default */
    /* Called now and then on the caller's thread with the input bytes done; false stops. */
    bool (*poll)(void *context, uint64_t done);
    void *context;
    void (*leave)(void); /* called last on each thread that a pipeline started; may be NULL */
} hio_options;

/* False unless the path is a regular file that can be read. Anything else, such as a pipe, is
 * not even opened, since that could disturb it. On success, close the source. */
bool hio_source_open(const char *path, hio_source *source);
void hio_source_close(hio_source *source);

/* Exactly `len` bytes of memory or a file. Threads may call this at the same time. */
hio_status hio_source_read(const hio_source *source, uint64_t offset, char *into, size_t len,
                           hio_error *err);

/* Append exactly `len` bytes of memory or a file to a buffer. */
hio_status hio_source_append(const hio_source *source, uint64_t offset, size_t len,
                             hio_buffer *buffer, hio_error *err);

#endif
