/* The Lustre lines of one block of a DXT text, in the spellings of all parsers. */
#ifndef HIO_DXT_LAYOUT_H
#define HIO_DXT_LAYOUT_H

#include "dxt/stripes.h"

typedef struct {
    hio_dxt_striping stated;
    hio_buffer last_list; /* the latest list of OSTs as text, and as int64 */
    hio_buffer last_ids;
} hio_dxt_layout;

/* The text after "# DXT, Lustre ". Clears *valid if it is malformed. */
hio_status hio_dxt_layout_line(hio_dxt_layout *layout, hio_text text, bool *valid);

/* The text after "[Component ": "1] stripe_ext: A - B, stripe_size: S, stripe_count: C, OSTs: N".
 */
hio_status hio_dxt_layout_component(hio_dxt_layout *layout, hio_text text, bool *valid);

/* Offer the layout to a file, or note that the block at `line` contradicts itself. */
hio_status hio_dxt_layout_store(hio_dxt_layout *layout, hio_dxt_table *table, int32_t file,
                                int64_t line);

void hio_dxt_layout_release(hio_dxt_layout *layout);

#endif
