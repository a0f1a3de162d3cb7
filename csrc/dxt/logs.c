/* A thread reads a log into a table of its own. The commit finds the codes that its files and hosts
 * have in the result, and gives it rows there, which the thread then fills. */
#include "dxt/logs.h"

enum { LARGEST_LOG = 1 << 20, MOST_GROWTH = 64 };

typedef struct {
    const hio_dxt_filter *filter;
    const hio_inflaters *inflaters;
    size_t count;
    hio_dxt_logs *out;
} reader;

typedef struct {
    hio_dxt_log log;
    size_t first_row;
    hio_buffer files; /* int32 for each code of the log: that of the result */
    hio_buffer hosts;
} task;

static hio_status parse(void *context, void *worker, const hio_source *file,
                        const hio_options *options, hio_error *err) {
    const reader *r = context;
    task *t = worker;
    hio_dxt_log_release(&t->log);
    if (!hio_darshan_recognises(file))
        return HIO_FORMAT;
    HIO_TRY(hio_dxt_read_log(file, r->filter, r->inflaters, options, &t->log, err));
    return hio_has_notes(&t->log.table.notes) ? HIO_FORMAT : HIO_OK;
}

static hio_status add_strings(hio_strings *all, const hio_strings *some, hio_buffer *codes) {
    const size_t count = hio_strings_count(some);
    HIO_TRY(hio_buffer_resize(codes, count, sizeof(int32_t)));
    for (size_t code = 0; code < count; code++) {
        hio_text text = hio_strings_get(some, (int32_t)code);
        HIO_TRY(
            hio_strings_intern(all, text.at, hio_length(text), HIO_ITEMS(*codes, int32_t) + code));
    }
    return HIO_OK;
}

static hio_status add_layouts(hio_dxt_table *table, const task *t) {
    const hio_dxt_table *own = &t->log.table;
    for (size_t i = 0; i < HIO_COUNT(own->components, hio_dxt_component); i++) {
        hio_dxt_component c = HIO_ITEMS(own->components, hio_dxt_component)[i];
        c.job = table->job;
        c.file = HIO_ITEMS(t->files, int32_t)[c.file];
        c.first_ost += (int64_t)HIO_COUNT(table->ost_ids, int64_t);
        HIO_TRY(HIO_PUSH(&table->components, c));
    }
    return hio_buffer_append(&table->ost_ids, own->ost_ids.data, own->ost_ids.size);
}

static hio_status add_entry(hio_dxt_logs *out, const hio_dxt_log *log) {
    const hio_darshan_job *job = &log->container.job;
    int32_t text = 0;
    int32_t metadata = 0;
    HIO_TRY(hio_strings_intern(&out->texts, job->command.at, hio_length(job->command), &text));
    HIO_TRY(
        hio_strings_intern(&out->texts, job->metadata.at, hio_length(job->metadata), &metadata));
    hio_dxt_log_entry entry = {.rows = (int64_t)log->table.rows,
                               .files = (int64_t)hio_strings_count(&log->table.files),
                               .text = text,
                               .metadata = metadata,
                               .facts = hio_darshan_facts_of(&log->container)};
    return HIO_PUSH(&out->logs, entry);
}

static hio_status commit(void *context, void *worker, hio_pipeline *pipeline) {
    const reader *r = context;
    task *t = worker;
    hio_dxt_table *table = &r->out->table;
    const hio_dxt_table *own = &t->log.table;
    const size_t done = HIO_COUNT(r->out->logs, hio_dxt_log_entry);
    table->job = (int32_t)done;
    HIO_TRY(add_strings(&table->files, &own->files, &t->files));
    HIO_TRY(add_strings(&table->hosts, &own->hosts, &t->hosts));
    HIO_TRY(add_layouts(table, t));
    HIO_TRY(hio_dxt_fit_codes(table, pipeline));
    t->first_row = table->rows;
    if (table->rows + own->rows > table->capacity) {
        /* The logs to come are probably like those so far. */
        size_t growth = (r->count / (done + 1)) + 1;
        size_t rows = (table->rows + own->rows) * (growth < MOST_GROWTH ? growth : MOST_GROWTH);
        HIO_TRY(hio_dxt_reserve(table, rows, pipeline));
    }
    if (own->columns[HIO_DXT_THREAD].data)
        HIO_TRY(hio_dxt_open_column(table, HIO_DXT_THREAD, pipeline));
    table->rows += own->rows;
    return add_entry(r->out, &t->log);
}

static void recode(char *to, size_t width, const hio_dxt_table *own, int c,
                   const hio_buffer *codes) {
    const int32_t *map = HIO_ITEMS(*codes, int32_t);
    const char *from = own->columns[c].data;
    const size_t own_width = own->widths[c];
    for (size_t row = 0, rows = own->rows; row < rows; row++)
        hio_store_code(to, width, row, map[hio_load_code(from, own_width, row)]);
}

static void publish(void *context, void *worker) {
    hio_dxt_table *table = &((reader *)context)->out->table;
    const task *t = worker;
    const hio_dxt_table *own = &t->log.table;
    for (int c = 0; own->rows > 0 && c < HIO_DXT_COLUMNS; c++) {
        if (!table->columns[c].data)
            continue;
        char *to = table->columns[c].data + (t->first_row * table->widths[c]);
        if (c == HIO_DXT_FILE || c == HIO_DXT_HOST)
            recode(to, table->widths[c], own, c, c == HIO_DXT_FILE ? &t->files : &t->hosts);
        else if (own->columns[c].data)
            memcpy(to, own->columns[c].data, own->rows * table->widths[c]);
        else
            memset(to, 0, own->rows * table->widths[c]);
    }
}

static void release(void *worker) {
    task *t = worker;
    hio_dxt_log_release(&t->log);
    hio_buffer_free(&t->files);
    hio_buffer_free(&t->hosts);
}

hio_status hio_dxt_read_logs(hio_paths paths, const hio_dxt_filter *filter,
                             const hio_inflaters *inflaters, const hio_options *options,
                             hio_dxt_logs *out) {
    memset(out, 0, sizeof *out);
    hio_dxt_init(&out->table, filter);
    reader r = {filter, inflaters, paths.count, out};
    hio_file_stages stages = {.context = &r,
                              .worker_size = sizeof(task),
                              .largest = LARGEST_LOG,
                              .parse = parse,
                              .commit = commit,
                              .publish = publish,
                              .release = release};
    size_t taken = 0;
    HIO_TRY(hio_read_files(paths, &stages, options, &taken));
    return hio_dxt_finish(&out->table);
}

void hio_dxt_logs_release(hio_dxt_logs *logs) {
    hio_dxt_release(&logs->table);
    hio_buffer_free(&logs->logs);
    hio_strings_free(&logs->texts);
}
