/* Read the text that darshan-parser prints into the tables of a log. No Python, no global state. */
#ifndef HIO_COUNTERS_TEXT_H
#define HIO_COUNTERS_TEXT_H

#include "counters/logs.h"

/* Fill *out, which starts as zeros, with the modules whose slots have a bit in `wanted`. Its one
 * log has the comments on the job as its `text`, and of the facts only `modules` and `partial`.
 * The caller releases *out whatever the status. */
hio_status hio_counters_read_text(const hio_source *source, uint64_t wanted,
                                  const hio_options *options, hio_counters *out, hio_notes *notes,
                                  hio_error *err);

#endif
