/* Some last work before a SIGTERM ends the process, as it then still does. The work runs on a
 * thread of its own, so it is done even while the program waits inside a library. A handler that
 * the program has, or sets later, takes the guard's place. One thread at a time may call these. */
#ifndef HIO_GUARD_H
#define HIO_GUARD_H

#include <stdint.h>

enum { HIO_GUARD_GRACE = 3 }; /* the seconds that the last work has, unless it asks for more */

/* `halt_program`, unless NULL, runs in the signal's handler. Should it block, the process still
 * ends after the grace. Also call this in a forked child, which has no thread. */
void hio_guard_arm(void (*halt_program)(void), void (*last_work)(void));
void hio_guard_disarm(void);

/* From `last_work`: let it have this many nanoseconds from now. */
void hio_guard_allow(int64_t nanoseconds);

/* End and restart the thread, around a fork. A signal in between is not lost. Pausing, like
 * disarming, never returns once the last work has begun. */
void hio_guard_pause(void);
void hio_guard_resume(void);

/* End the process as SIGTERM does. */
void hio_guard_terminate(void);

#endif
