#include "counters/records.h"

#include <inttypes.h>

#include "core/bytes.h"
#include "darshan/lustre.h"

void hio_make_module_plan(const hio_counter_module *module, uint32_t version,
                          hio_module_plan *plan) {
    *plan = (hio_module_plan){.module = module, .version = version};
    hio_make_plan(module->record, version, &plan->record);
    if (module->header)
        hio_make_plan(module->header, version, &plan->header);
    for (int list = 0; list < HIO_MAX_LISTS; list++)
        if (module->lists[list].item)
            hio_make_plan(module->lists[list].item, version, &plan->items[list]);
}

/* Walks records as their bytes arrive: one may straddle several deliveries. */
typedef struct {
    const hio_module_plan *plan;
    const hio_section *section;
    hio_darshan_names *names;
    hio_records *out;
    bool swap;
    bool header_is_next;
    hio_buffer carry; /* the start of a record */
} walker;

static hio_status append_rows(const hio_plan *plan, const char *stored, size_t count, bool swap,
                              hio_buffer *rows) {
    const size_t at = rows->size;
    HIO_TRY(hio_buffer_resize(rows, at + (count * plan->row_size), 1));
    hio_apply_plan(plan, stored, count, swap, rows->data + at);
    return HIO_OK;
}

/* Each take_* sets *used to the bytes that it took: 0 if it needs more than `len`. */

static hio_status take_header(walker *w, const char *bytes, size_t len, size_t *used,
                              hio_error *err) {
    const hio_plan *header = &w->plan->header;
    if (len < header->stored_size)
        return HIO_OK;
    if (hio_ordered64(bytes + 16, w->swap) != w->plan->module->magic)
        return HIO_FAIL_AT_BYTE(err, w->section->offset, "the %s lacks its magic number",
                                w->section->name);
    w->header_is_next = false;
    *used = header->stored_size;
    return append_rows(header, bytes, 1, w->swap, &w->out->headers);
}

static hio_status measure_lists(const walker *w, const char *record, int32_t *lengths, size_t *size,
                                hio_error *err) {
    for (int list = 0; list < HIO_MAX_LISTS; list++) {
        const int32_t at = w->plan->record.length_at[list];
        if (at == HIO_ABSENT)
            continue;
        const size_t item_size = w->plan->items[list].stored_size;
        const uint64_t length = hio_ordered64(record + (8 * (size_t)at), w->swap);
        if (length > (HIO_MAX_RECORD - *size) / item_size)
            return HIO_FAIL_AT_BYTE(err, w->section->offset,
                                    "a record of the %s has an impossible count: %" PRId64 " %s",
                                    w->section->name, (int64_t)length,
                                    w->plan->module->lists[list].name);
        lengths[list] = (int32_t)length;
        *size += (size_t)length * item_size;
    }
    return HIO_OK;
}

static hio_status take_record(walker *w, const char *bytes, size_t len, size_t *used,
                              hio_error *err) {
    const hio_module_plan *plan = w->plan;
    hio_records *out = w->out;
    size_t size = plan->record.stored_size;
    int32_t lengths[HIO_MAX_LISTS] = {0};
    if (len < size)
        return HIO_OK;
    const int64_t rank = (int64_t)hio_ordered64(bytes + 8, w->swap);
    if (rank < -1 || rank > INT32_MAX)
        return HIO_FAIL_AT_BYTE(err, w->section->offset,
                                "a record of the %s is impossible: rank %" PRId64, w->section->name,
                                rank);
    HIO_TRY(measure_lists(w, bytes, lengths, &size, err));
    if (len < size)
        return HIO_OK;

    int32_t file = 0;
    HIO_TRY(hio_darshan_code(w->names, hio_ordered64(bytes, w->swap), &file));
    HIO_TRY(HIO_PUSH(&out->files, file));
    HIO_TRY(append_rows(&plan->record, bytes, 1, w->swap, &out->rows));
    const char *items = bytes + plan->record.stored_size;
    for (int list = 0; list < HIO_MAX_LISTS && plan->module->lists[list].item; list++) {
        const size_t length = (size_t)lengths[list];
        HIO_TRY(HIO_PUSH(&out->lengths[list], lengths[list]));
        HIO_TRY(append_rows(&plan->items[list], items, length, w->swap, &out->items[list]));
        items += length * plan->items[list].stored_size;
    }
    *used = size;
    return HIO_OK;
}

/* Take all that is whole, and move the text's start past it. */
static hio_status take_all(walker *w, hio_text *rest, hio_error *err) {
    const hio_plan *record = &w->plan->record;
    if (!w->plan->module->lists[0].item) { /* growing in steps would touch fresh pages each time */
        const size_t count = HIO_COUNT(w->out->files, int32_t);
        HIO_TRY(hio_buffer_reserve(&w->out->rows, count + (hio_length(*rest) / record->stored_size),
                                   record->row_size));
    }
    for (size_t used = 1; used > 0; rest->at += used) {
        used = 0;
        if (w->header_is_next)
            HIO_TRY(take_header(w, rest->at, hio_length(*rest), &used, err));
        else
            HIO_TRY(take_record(w, rest->at, hio_length(*rest), &used, err));
    }
    return HIO_OK;
}

static hio_status walk(void *context, char *bytes, size_t len, uint64_t position,
                       hio_buffer *deferred, hio_pipeline *pipeline, hio_error *err) {
    (void)position, (void)deferred, (void)pipeline;
    walker *w = context;
    if (len == 0)
        return HIO_OK;
    if (w->carry.size == 0) {
        hio_text rest = {bytes, bytes + len};
        HIO_TRY(take_all(w, &rest, err));
        return hio_buffer_append(&w->carry, rest.at, hio_length(rest));
    }
    HIO_TRY(hio_buffer_append(&w->carry, bytes, len));
    hio_text rest = {w->carry.data, w->carry.data + w->carry.size};
    HIO_TRY(take_all(w, &rest, err));
    if (rest.at != w->carry.data)
        memmove(w->carry.data, rest.at, hio_length(rest));
    w->carry.size = hio_length(rest);
    return HIO_OK;
}

static hio_status walk_old_lustre(walker *w, const hio_darshan_log *log, bool *stale,
                                  hio_error *err) {
    hio_buffer bytes = {0};
    hio_status status = hio_darshan_read_old_lustre(log, *w->section, w->names, &bytes, stale, err);
    if (status == HIO_OK)
        status = walk(w, bytes.data, bytes.size, 0, NULL, NULL, err);
    hio_buffer_free(&bytes);
    return status;
}

hio_status hio_read_records(const hio_darshan_log *log, hio_section section,
                            const hio_module_plan *plan, hio_darshan_names *names, hio_records *out,
                            bool *stale, hio_error *err) {
    walker w = {.plan = plan,
                .section = &section,
                .names = names,
                .out = out,
                .swap = log->swap,
                .header_is_next = plan->module->header != NULL};
    section.context = &w;
    section.consume = walk;
    hio_status status =
        plan->module == &hio_counter_modules[HIO_LUSTRE_SLOT] && plan->version == 1
            ? walk_old_lustre(&w, log, stale, err)
            : hio_read_section(log->source, &section, log->inflaters, log->options, err);
    const size_t left_over = w.carry.size;
    hio_buffer_free(&w.carry);
    if (status == HIO_OK && (left_over > 0 || w.header_is_next))
        return HIO_FAIL_AT_BYTE(err, section.offset,
                                "the %s ends %zu bytes into a record of version %" PRIu32
                                ": it is corrupt, or from an unreleased Darshan",
                                section.name, left_over, plan->version);
    return status;
}

enum { BUFFERS = 3 + (2 * HIO_MAX_LISTS) };

static hio_buffer *buffer_at(hio_records *r, int index) {
    hio_buffer *all[BUFFERS] = {&r->rows,     &r->files,      &r->headers,   &r->items[0],
                                &r->items[1], &r->lengths[0], &r->lengths[1]};
    return all[index];
}

hio_status hio_records_move(hio_records *to, hio_records *from) {
    for (int i = 0; i < BUFFERS; i++) {
        hio_buffer *target = buffer_at(to, i);
        hio_buffer *source = buffer_at(from, i);
        if (target->data) {
            HIO_TRY(hio_buffer_append(target, source->data, source->size));
            source->size = 0;
        } else {
            *target = *source;
            *source = (hio_buffer){0};
        }
    }
    return HIO_OK;
}

void hio_records_clear(hio_records *records) {
    for (int i = 0; i < BUFFERS; i++)
        buffer_at(records, i)->size = 0;
}

void hio_records_release(hio_records *records) {
    for (int i = 0; i < BUFFERS; i++)
        hio_buffer_free(buffer_at(records, i));
}
