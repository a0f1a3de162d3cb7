/* One line of a memory_profiler file. */
#ifndef HIO_MPROFILE_RECORD_H
#define HIO_MPROFILE_RECORD_H

#include "core/text.h"

typedef enum { HIO_UNTAGGED, HIO_MEM, HIO_CHLD, HIO_FUNC, HIO_CMDLINE } hio_mprof_tag;

typedef struct {
    hio_mprof_tag tag;
    hio_text text;    /* FUNC: the name. CMDLINE: the command */
    int64_t number;   /* CHLD: the child. FUNC: the level, or -1 */
    double values[4]; /* MiB and time; a FUNC has a second pair for its exit */
} hio_mprof_record;

/* The general parser, which defines what a record is. Returns NULL, or what it expected. */
const char *hio_mprof_parse_record(hio_text line, hio_mprof_record *record);

/* Where a second writer's whole record starts inside the line, or NULL. */
const char *hio_mprof_find_glued(hio_text line);

/* Where samples go: a slot of each array for each. `child` is -1 for a MEM line. */
typedef struct {
    double *mem;
    double *time;
    int64_t *child;
    size_t count;
    bool has_children; /* `child` is filled only from the first child on, and then in full */
} hio_mprof_samples;

static inline void hio_mprof_set_child(hio_mprof_samples *samples, int64_t child) {
    for (size_t i = 0; !samples->has_children && child >= 0 && i < samples->count; i++)
        samples->child[i] = -1;
    samples->has_children |= child >= 0;
    if (samples->has_children)
        samples->child[samples->count] = child;
}

/* The vector path: take the MEM and CHLD lines at the start of *text that are spelled as mprof
 * prints them, checking every byte. Needs a sample line before the text, HIO_TEXT_PADDING after
 * it, and hio_simd_available(). */
void hio_mprof_continue_samples(hio_text *text, hio_mprof_samples *samples);

#endif
