/* The Lustre section of version 1, in which Darshan may leave stale bytes after a rank's records.
 */
#ifndef HIO_DARSHAN_LUSTRE_H
#define HIO_DARSHAN_LUSTRE_H

#include "darshan/names.h"

enum { HIO_LUSTRE_SLOT = 8 };

/* Inflate the section into *out, which starts empty and which the caller frees. If it is not a row
 * of whole records, keep those that begin each rank's stream, and set *stale. If there are none,
 * keep all the bytes, so that the caller's reader names the fault. */
hio_status hio_darshan_read_old_lustre(const hio_darshan_log *log, hio_section section,
                                       const hio_darshan_names *names, hio_buffer *out, bool *stale,
                                       hio_error *err);

#endif
