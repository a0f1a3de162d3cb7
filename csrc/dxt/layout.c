#include "dxt/layout.h"

#include <inttypes.h>

static hio_status take_ost_ids(hio_dxt_layout *layout, hio_text text, bool *valid) {
    int64_t ost = 0;
    size_t before = layout->stated.ost_ids.size;
    size_t len = hio_length(text);
    /* Each block of a shared file repeats its list, which may be long. */
    if (len > 0 && len == layout->last_list.size &&
        memcmp(text.at, layout->last_list.data, len) == 0) {
        *valid = true;
        return hio_buffer_append(&layout->stated.ost_ids, layout->last_ids.data,
                                 layout->last_ids.size);
    }
    const char *list = text.at;
    for (hio_take_blanks(&text); hio_take_integer(&text, &ost); hio_take_blanks(&text))
        HIO_TRY(HIO_PUSH(&layout->stated.ost_ids, ost));
    *valid = text.at == text.end;
    layout->last_list.size = layout->last_ids.size = 0;
    if (!*valid || layout->stated.ost_ids.size == before)
        return HIO_OK;
    HIO_TRY(hio_buffer_append(&layout->last_ids, layout->stated.ost_ids.data + before,
                              layout->stated.ost_ids.size - before));
    return hio_buffer_append(&layout->last_list, list, len);
}

hio_status hio_dxt_layout_component(hio_dxt_layout *layout, hio_text text, bool *valid) {
    hio_dxt_component c = {.extent_end = -1,
                           .first_ost = (int64_t)HIO_COUNT(layout->stated.ost_ids, int64_t)};
    int64_t index = 0;
    *valid = hio_take_integer(&text, &index) && hio_take(&text, "]") &&
             hio_take_keyed(&text, "stripe_ext:", &c.extent_start) &&
             (hio_take(&text, " - EOF") || hio_take_keyed(&text, "-", &c.extent_end)) &&
             hio_take_keyed(&text, "stripe_size:", &c.stripe_size) &&
             hio_take_keyed(&text, "stripe_count:", &c.stripe_count) && hio_take(&text, ", OSTs:");
    if (!*valid)
        return HIO_OK;
    HIO_TRY(HIO_PUSH(&layout->stated.components, c));
    return take_ost_ids(layout, text, valid);
}

hio_status hio_dxt_layout_line(hio_dxt_layout *layout, hio_text text, bool *valid) {
    if (hio_take(&text, "OSTs:") || hio_take(&text, "OST obdidx:"))
        return take_ost_ids(layout, text, valid);
    hio_dxt_component c = {.extent_end = -1,
                           .first_ost = (int64_t)HIO_COUNT(layout->stated.ost_ids, int64_t)};
    if (!hio_take_keyed(&text, "stripe_size:", &c.stripe_size))
        return HIO_OK; /* "stripe components:" only announces the lines to come */
    *valid = hio_take_keyed(&text, "Lustre stripe_count:", &c.stripe_count);
    return *valid ? HIO_PUSH(&layout->stated.components, c) : HIO_OK;
}

hio_status hio_dxt_layout_store(hio_dxt_layout *layout, hio_dxt_table *table, int32_t file,
                                int64_t line) {
    hio_dxt_component *components = HIO_ITEMS(layout->stated.components, hio_dxt_component);
    size_t count = HIO_COUNT(layout->stated.components, hio_dxt_component);
    for (size_t i = 0; i < count; i++) {
        int64_t end = i + 1 < count ? components[i + 1].first_ost
                                    : (int64_t)HIO_COUNT(layout->stated.ost_ids, int64_t);
        if (components[i].stripe_count != end - components[i].first_ost) {
            hio_note(&table->notes, HIO_NOTE_LAYOUT,
                     "the Lustre layout of the block at line %" PRId64
                     " was left out: its OSTs do not match its stripe count",
                     line);
            return HIO_OK;
        }
    }
    return hio_dxt_offer_layout(table, file, &layout->stated);
}

void hio_dxt_layout_release(hio_dxt_layout *layout) {
    hio_dxt_striping_release(&layout->stated);
    hio_buffer_free(&layout->last_list);
    hio_buffer_free(&layout->last_ids);
}
