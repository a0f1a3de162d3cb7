/* Which Lustre OSTs a request touches, and with how many bytes. */
#ifndef HIO_DXT_STRIPES_H
#define HIO_DXT_STRIPES_H

#include "dxt/table.h"

typedef struct {
    size_t count;
    const int64_t *offset;
    const int64_t *length;
    const int32_t *layout; /* each request's first component, or -1 to pass it over */
    const hio_dxt_component *components;
    size_t component_count;
    const int64_t *ost_ids;
    size_t ost_count;
} hio_striped_requests;

/* Append an int64 to each of `request`, `ost` and `bytes` for every OST of every request, in the
 * order in which the request reaches them. */
hio_status hio_split_by_ost(const hio_striped_requests *in, hio_buffer *request, hio_buffer *ost,
                            hio_buffer *bytes);

#endif
