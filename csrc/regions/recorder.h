/* Records spans to a file of its own, in bounded memory. A thread writes what has gathered every
 * half second. No failure reaches the caller, except as the number that stopping returns.
 *
 * Darshan's record of these writes ties its clock to ours, so some are made as soon as it traces.
 *
 * Threads may name, enter, leave and flush at the same time. The other functions must not run
 * beside any call. */
#ifndef HIO_RECORDER_H
#define HIO_RECORDER_H

#include <stdatomic.h>

#include "core/buffer.h"
#include "recorder/file.h"
#include "recorder/preload.h"
#include "recorder/ticker.h"
#include "regions/format.h"

typedef struct {
    hio_regions_header header;
    hio_buffer directory;
    hio_preload darshan;
    atomic_bool awaits_darshan;
    _Atomic int error;

    atomic_flag busy; /* guards this group */
    hio_buffer spans;
    hio_buffer ends;
    hio_buffer names;
    uint64_t flushed_spans;
    uint32_t lanes;
    size_t open;
    bool dirty;

    hio_ticker flusher; /* its lock guards this group */
    hio_own_file file;  /* not open until the first write */
    char path[4096];
    hio_buffer block;
    int64_t last_written;
    int64_t settle_debt;
    bool settled; /* the latest block says that the file may end there */
} hio_recorder;

/* Takes rank, ranks, parent, host and job from `identity`. A process with a parent may be ended
 * without notice, so it also writes whenever its last open span closes, and makes no file until
 * it has a span. Returns 0 or errno; call hio_recorder_stop either way. */
int hio_recorder_start(hio_recorder *recorder, const char *directory,
                       const hio_regions_header *identity);

/* Names are numbered from 0 in the order of these calls. */
void hio_recorder_name(hio_recorder *recorder, const char *name, size_t len);

/* Returns the span's number. */
uint64_t hio_recorder_enter(hio_recorder *recorder, uint32_t name, uint32_t lane, uint32_t depth);
void hio_recorder_leave(hio_recorder *recorder, uint64_t span);

void hio_recorder_set_rank(hio_recorder *recorder, int32_t rank);

/* Write the rest as if the process ended here, which it may yet fail to do. */
void hio_recorder_save(hio_recorder *recorder);

/* End and restart the writing thread, around a fork. */
void hio_recorder_pause(hio_recorder *recorder);
void hio_recorder_resume(hio_recorder *recorder);

/* Free everything. With `finish`, write the rest first; a forked child must not. Returns the
 * errno of the first failure, or 0. */
int hio_recorder_stop(hio_recorder *recorder, bool finish);

#endif
