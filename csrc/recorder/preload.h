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

/* Start a Darshan that was left idle, and have it write this process's log at exit. Its own way,
 * DARSHAN_ENABLE_NONMPI, also ends it when a child of vfork fails to execute its command. */
void hio_preload_start(void);

/* Keep Darshan from crediting a file with what is not its own: the later traffic of a descriptor
 * that fclose, dup2 or a child of vfork took from it, and the I/O of an MPI rank's forked child,
 * which may share the rank's records. Files that a child of vfork closes stay followed.
 * Call it before Darshan starts. */
void hio_preload_mend(void);

/* Have Darshan write its log now. Under MPI that is collective, on a communicator of its own. */
void hio_preload_write_log(void);

#endif
