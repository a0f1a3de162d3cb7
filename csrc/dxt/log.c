#include "dxt/log.h"

#include <inttypes.h>

#include "dxt/records.h"

enum { LUSTRE = 8, DXT_POSIX = 10, DXT_MPIIO = 11 };

static const char *const MODULE_NAMES[HIO_DARSHAN_SLOTS] = {
    [LUSTRE] = "LUSTRE module",
    [DXT_POSIX] = "DXT_POSIX module",
    [DXT_MPIIO] = "DXT_MPIIO module",
};

static hio_status section_of(const hio_darshan_log *log, int slot, hio_section *section,
                             hio_error *err) {
    return hio_darshan_section(log, log->modules[slot], MODULE_NAMES[slot], section, err);
}

/* A cut in a section that is needed is an error, and in any other a note. */
static hio_status check_extents(const hio_darshan_log *log, hio_notes *notes, hio_error *err) {
    for (int slot = 0; slot < HIO_DARSHAN_SLOTS; slot++) {
        hio_section section;
        if (MODULE_NAMES[slot])
            HIO_TRY(section_of(log, slot, &section, err));
        else if (hio_darshan_is_cut(log, log->modules[slot]))
            HIO_NOTE_LOSS(notes, HIO_NOTE_CUT,
                          "the log is cut off at byte %" PRIu64
                          ", in a module that holds no DXT data",
                          log->source->size);
    }
    return HIO_OK;
}

/* The requests are whole without the layouts, so those may be skipped. */
static hio_status read_layouts(hio_log_reader *r, hio_error *err) {
    hio_section section;
    HIO_TRY(section_of(r->log, LUSTRE, &section, err));
    hio_status status = hio_log_read_layouts(r, section, r->log->modules[LUSTRE].version, err);
    if (status != HIO_FORMAT || !r->log->options->skip_errors)
        return status;
    r->table->components.size = 0;
    hio_note(&r->table->notes, HIO_NOTE_LAYOUT,
             "the Lustre layouts were left out: byte %" PRId64 ": %s", err->offset, err->message);
    return HIO_OK;
}

/* Without reading a request, give the table the optional columns that it would have. */
static hio_status declare_columns(const hio_darshan_log *log, hio_dxt_table *table) {
    for (int module = HIO_POSIX; module <= HIO_MPIIO; module++) {
        const hio_darshan_extent *extent = &log->modules[DXT_POSIX + module];
        if (extent->length > 0 && extent->version == hio_log_threaded_version(module))
            return hio_buffer_zeros(&table->columns[HIO_DXT_THREAD], 0, sizeof(uint64_t));
    }
    return HIO_OK;
}

static hio_status read_modules(hio_log_reader *r, hio_error *err) {
    const hio_darshan_log *log = r->log;
    if (log->modules[DXT_POSIX].length == 0 && log->modules[DXT_MPIIO].length == 0)
        return HIO_OK;
    HIO_TRY(hio_darshan_read_names(log, &r->names, err));
    for (int module = HIO_POSIX; module <= HIO_MPIIO; module++) {
        const int slot = DXT_POSIX + module;
        hio_section section;
        HIO_TRY(section_of(log, slot, &section, err));
        if (section.length > 0)
            HIO_TRY(hio_log_read_requests(r, section, module, log->modules[slot].version, err));
    }
    return log->modules[LUSTRE].length > 0 ? read_layouts(r, err) : HIO_OK;
}

hio_status hio_dxt_read_log(const hio_source *source, const hio_dxt_filter *filter,
                            const hio_inflaters *inflaters, const hio_options *options,
                            hio_dxt_log *out, hio_error *err) {
    hio_darshan_log *log = &out->container;
    memset(out, 0, sizeof *out);
    hio_dxt_init(&out->table, filter);
    HIO_TRY(hio_darshan_open(source, inflaters, options, log, err));
    HIO_TRY(check_extents(log, &out->table.notes, err));
    HIO_TRY(hio_darshan_read_job(log, err));
    hio_dxt_begin_job(&out->table, (double)log->job.start[0] + ((double)log->job.start[1] / 1e9));

    hio_log_reader reader = {.log = log, .table = &out->table};
    hio_status status =
        filter->header_only ? declare_columns(log, &out->table) : read_modules(&reader, err);
    hio_log_reader_release(&reader);
    return status == HIO_OK ? hio_dxt_finish(&out->table) : status;
}

void hio_dxt_log_release(hio_dxt_log *log) {
    hio_dxt_release(&log->table);
    hio_darshan_release(&log->container);
}
