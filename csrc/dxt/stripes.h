/* The Lustre layouts of a table's files, and the bytes that each request moves on each OST. */
#ifndef HIO_DXT_STRIPES_H
#define HIO_DXT_STRIPES_H

#include "dxt/table.h"

/* A file's layout as one record or block states it. All zero is a valid empty one. */
typedef struct {
    hio_buffer components; /* hio_dxt_component, without job and file */
    hio_buffer ost_ids;    /* int64 */
} hio_dxt_striping;

/* Give a file of the current job this layout, unless it has one as full: Darshan stores the
 * components that exist when a rank closes the file. Components that overlap earlier ones belong
 * to another mirror, and are left out. */
hio_status hio_dxt_offer_layout(hio_dxt_table *table, int32_t file, const hio_dxt_striping *layout);

bool hio_dxt_has_layout(const hio_dxt_table *table, int32_t file);

/* Remove the components that fuller layouts replaced. */
void hio_dxt_finish_layouts(hio_dxt_table *table);

void hio_dxt_striping_release(hio_dxt_striping *layout);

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

/* Append an int64 to each of `request`, `ost` and `bytes` for every known OST of every request, in
 * the order in which the request reaches them. */
hio_status hio_split_by_ost(const hio_striped_requests *in, hio_buffer *request, hio_buffer *ost,
                            hio_buffer *bytes);

#endif
