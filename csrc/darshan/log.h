/* What every binary Darshan log has: a header that says where its sections lie, and a job.
 * Nothing here knows what a module's section holds. No Python, no global state. */
#ifndef HIO_DARSHAN_LOG_H
#define HIO_DARSHAN_LOG_H

#include "core/text.h"
#include "darshan/section.h"

/* Slots are numbered as in log version 3.41, whatever the log's own version. */
enum { HIO_DARSHAN_SLOTS = 64 };

/* The most that a section which is held whole may inflate to. */
enum { HIO_DARSHAN_MAX_TABLE = 1 << 30 };

/* Where a section lies in the file, as the header claims. It is absent if its length is 0. */
typedef struct {
    uint64_t offset;
    uint64_t length;
    uint32_t version;
} hio_darshan_extent;

typedef struct {
    int64_t uid;
    int64_t start[2]; /* Unix seconds and nanoseconds */
    int64_t end[2];
    int64_t nprocs;
    int64_t jobid;
    hio_buffer bytes;  /* the job's section */
    hio_text metadata; /* within it: "key=value" lines */
    hio_text command;  /* within it: the command line, then "\nTYPE\tPATH" for each mount */
} hio_darshan_job;

typedef struct {
    /* Borrowed. The source is memory or a file. */
    const hio_source *source;
    const hio_inflaters *inflaters;
    const hio_options *options;

    char version[9];
    bool swap;          /* the writer's byte order is not ours */
    bool wide;          /* 64 slots, 64-bit flags, nanoseconds */
    bool counted_names; /* each name has a length before it, not a NUL after it */
    hio_codec codec;
    size_t header_size;
    hio_darshan_extent names;
    hio_darshan_extent modules[HIO_DARSHAN_SLOTS];
    uint64_t present; /* a bit for each slot that has data */
    uint64_t partial; /* a bit for each slot whose module ran out of memory */
    hio_darshan_job job;
} hio_darshan_log;

/* The numbers of the header and the job, without a pointer into either. */
typedef struct {
    char version[8];
    uint64_t modules; /* as `present` */
    uint64_t partial;
    int64_t uid;
    int64_t start;
    int64_t start_ns;
    int64_t end;
    int64_t end_ns;
    int64_t nprocs;
    int64_t jobid;
} hio_darshan_facts;

/* Whether the source has the magic number, and a version of Darshan 3. */
bool hio_darshan_recognises(const hio_source *source);

/* Read the header. The caller releases *log whatever the status. */
hio_status hio_darshan_open(const hio_source *source, const hio_inflaters *inflaters,
                            const hio_options *options, hio_darshan_log *log, hio_error *err);

hio_status hio_darshan_read_job(hio_darshan_log *log, hio_error *err);

hio_darshan_facts hio_darshan_facts_of(const hio_darshan_log *log);

/* Whether the extent ends beyond the end of the file. */
bool hio_darshan_is_cut(const hio_darshan_log *log, hio_darshan_extent extent);

/* The section at an extent, if that lies between the header and the end of the file. Messages
 * call it `name`, which is borrowed. The caller adds what consumes it. */
hio_status hio_darshan_section(const hio_darshan_log *log, hio_darshan_extent extent,
                               const char *name, hio_section *section, hio_error *err);

/* Inflate a whole section onto the end of a buffer, which may not outgrow `limit`. */
hio_status hio_darshan_read_whole(const hio_darshan_log *log, hio_section section, size_t limit,
                                  hio_buffer *out, hio_error *err);

/* Safe to call twice. */
void hio_darshan_release(hio_darshan_log *log);

#endif
