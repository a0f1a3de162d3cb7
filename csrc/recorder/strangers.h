/* The threads of this process that have no Python stack, such as those of BLAS or Arrow. What they
 * use is only added up. */
#ifndef HIO_RECORDER_STRANGERS_H
#define HIO_RECORDER_STRANGERS_H

#include "recorder/system.h"

/* All zero is valid. */
typedef struct {
    hio_buffer known;
    bool has_counted;
} hio_strangers;

/* Say that a thread is alive, and is not sampled. Do so for each before every count. */
void hio_strangers_list(hio_strangers *strangers, int tid);

/* Add what they have used since the last count. The first only finds out where they stand. */
void hio_strangers_count(hio_strangers *strangers, bool is_last, hio_usage *sum);

/* A sampled thread has ended in Python, and the kernel may list it a little longer. */
void hio_strangers_ignore(hio_strangers *strangers, int tid);

#endif
