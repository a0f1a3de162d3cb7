/* The Darshan runtime in this process, if there is one. It has no interface for a program, so this
 * uses a few symbols that its library exports. Where they are absent, Darshan counts as absent. */
#ifndef HIO_PRELOAD_H
#define HIO_PRELOAD_H

#include <stdbool.h>

/* Points to Darshan's pointer to its state, which is NULL before it starts and after it ends. */
typedef void *const volatile *hio_preload;

/* NULL without Darshan. */
hio_preload hio_preload_find(void);

static inline bool hio_preload_is_tracing(hio_preload darshan) { return darshan && *darshan; }

/* Start a Darshan that is loaded, but was left idle as the process began. */
void hio_preload_start(void);

/* Have Darshan write its log now. Under MPI that is collective, on a communicator of its own. */
void hio_preload_write_log(void);

#endif
