/* Many pstats files into one pair of tables. */
#ifndef HIO_PSTATS_FILES_H
#define HIO_PSTATS_FILES_H

#include "core/batch.h"
#include "pstats/pstats.h"

/* Reads up to the first file that is not a plain and whole profile; out->inputs has one item for
 * each that was read. The caller releases *out whatever the status. */
hio_status hio_pstats_read_files(hio_paths paths, const hio_options *options, hio_pstats *out);

#endif
