/* The file of samples, version 1: a header, then blocks. docs/sample-format.md describes it. Stored
 * files must stay readable, so nothing here may change without a new version. */
#ifndef HIO_SAMPLES_FORMAT_H
#define HIO_SAMPLES_FORMAT_H

#include "core/bytes.h"

#define HIO_SAMPLES_MAGIC "\x89HIOSMP\n"

enum { HIO_SAMPLES_VERSION = 1, HIO_LONGEST_VARINT = 10 };

typedef struct {
    char magic[8];
    uint32_t version;
    int32_t rank;
    int32_t pid;
    int32_t parent;   /* the pid that started this child, or 0 for a rank */
    int64_t began;    /* Unix nanoseconds. All other times are microseconds, and count from here. */
    int64_t resident; /* bytes, at that time */
} hio_samples_header;

typedef enum { HIO_DEFINITIONS = 1, HIO_TICKS, HIO_SHARING } hio_samples_kind;

typedef struct {
    uint32_t kind;
    uint32_t length; /* of what follows */
} hio_samples_block;

/* The first byte of a definition. */
typedef enum {
    HIO_DEFINE_TEXT = 1,
    HIO_DEFINE_FRAME,
    HIO_DEFINE_STACK,
    HIO_DEFINE_SITE,
    HIO_DEFINE_THREAD,
} hio_definition;

/* What a thread was doing at a tick. */
typedef enum {
    HIO_RUNNING, /* or ready to run */
    HIO_WAITING, /* for a lock, a timer, a child, a pipe or a socket */
    HIO_AWAITING_GIL,
    HIO_READING, /* blocked in a call on a file */
    HIO_WRITING, /* likewise, or in a sync */
    HIO_THREAD_STATES,
} hio_thread_state;

/* The start of a block of ticks. */
typedef struct {
    int64_t start;
    uint32_t samples;
    uint32_t late; /* how much later than planned its ticks came, in all */
} hio_ticks_head;

/* The low bits of a sample's first number, which say what follows its site and its CPU time. */
enum { HIO_HAS_IO = 1, HIO_HAS_GROWTH = 2, HIO_SAMPLE_FLAG_BITS = 2 };

/* The whole of a block on shared memory. */
typedef struct {
    int64_t time;
    int64_t private_bytes;
    int64_t shared_bytes;
} hio_sharing;

#endif
