/* Inflate one section of a binary Darshan log, on several threads, and hand it on in order. */
#ifndef HIO_DARSHAN_SECTION_H
#define HIO_DARSHAN_SECTION_H

#include "core/pipeline.h"

typedef enum { HIO_ZLIB, HIO_BZIP2, HIO_PLAIN } hio_codec;

typedef enum { HIO_INFLATED, HIO_NEEDS_ROOM, HIO_BAD_STREAM } hio_inflate_result;

/* A decoder for whole zlib streams in memory: the fast path. Each thread opens its own. */
typedef struct {
    void *(*open)(void);
    /* One stream from the start of `in`. On success the lengths become the bytes used. */
    hio_inflate_result (*inflate)(void *state, const char *in, size_t *in_len, char *out,
                                  size_t *out_len);
    void (*close)(void *state);
} hio_whole_inflater;

typedef struct {
    const hio_whole_inflater *whole; /* may be NULL */
    /* A decoder that works piece by piece, for all that `whole` cannot do. One thread takes a
     * stream through it, though others may be at other streams, with `first` set at the start of
     * each stream. The lengths become the bytes used; when the stream has ended, *ended is set.
     * HIO_FORMAT means that the stream is corrupt. */
    hio_status (*step)(void *context, hio_codec codec, bool first, const char *in, size_t *in_len,
                       char *out, size_t *out_len, bool *ended);
    void *context;
} hio_inflaters;

/* A section may inflate to this much plus HIO_INFLATE_RATIO times the bytes that it has used. */
enum { HIO_INFLATE_ALLOWANCE = 64 << 20, HIO_INFLATE_RATIO = 200 };

typedef struct {
    const char *name; /* for messages */
    uint64_t offset;
    uint64_t length;
    hio_codec codec;
    uint64_t streams; /* a guess at how many it holds */
    void *context;
    /* Takes the next inflated bytes, in a commit; `position` is the file offset reached. It may
     * change them, and may list work on them in `deferred`, which arrives empty. */
    hio_status (*consume)(void *context, char *bytes, size_t len, uint64_t position,
                          hio_buffer *deferred, hio_pipeline *pipeline, hio_error *err);
    /* Does that work, in parallel with other tasks. May be NULL. */
    void (*complete)(void *context, const hio_buffer *deferred);
    /* Told that a compressed stream has been consumed, which forgoes the fast path. May be NULL. */
    void (*end_stream)(void *context);
} hio_section;

hio_status hio_read_section(const hio_source *source, const hio_section *section,
                            const hio_inflaters *inflaters, const hio_options *options,
                            hio_error *err);

#endif
