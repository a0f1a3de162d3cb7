/* The table of names of a binary Darshan log: what each record id stands for. */
#ifndef HIO_DARSHAN_NAMES_H
#define HIO_DARSHAN_NAMES_H

#include "core/intern.h"
#include "darshan/log.h"

/* Each id has a code, counted from 0 in order of first sight. All zero is a valid empty table. */
typedef struct {
    hio_strings ids;  /* the 8 bytes of each id */
    hio_buffer names; /* hio_text for each code, within `bytes` */
    hio_buffer bytes;
    size_t listed; /* the codes below this have an entry in the log's table */
} hio_darshan_names;

/* Where an id repeats, its first name that is not empty counts. */
hio_status hio_darshan_read_names(const hio_darshan_log *log, hio_darshan_names *names,
                                  hio_error *err);

/* The code of an id. One that is new gets the next code, and an empty name. */
hio_status hio_darshan_code(hio_darshan_names *names, uint64_t id, int32_t *code);

/* The code of an id, or -1. */
static inline int32_t hio_darshan_find(const hio_darshan_names *names, uint64_t id) {
    return hio_strings_find(&names->ids, &id, sizeof id);
}

static inline size_t hio_darshan_name_count(const hio_darshan_names *names) {
    return HIO_COUNT(names->names, hio_text);
}

static inline hio_text hio_darshan_name(const hio_darshan_names *names, int32_t code) {
    return HIO_ITEMS(names->names, hio_text)[code];
}

/* Safe to call twice. */
void hio_darshan_names_release(hio_darshan_names *names);

#endif
