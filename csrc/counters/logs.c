/* A thread reads a log into tables of its own, and the commit moves those to the end of the result.
 */
#include "counters/logs.h"

#include <stdio.h>

enum { LARGEST_LOG = 16 << 20 }; /* in a batch; a larger one is worth several threads */

typedef struct {
    uint64_t wanted;
    const hio_inflaters *inflaters;
    hio_counters *out;
    hio_buffer key; /* scratch of the commit */
    hio_buffer codes;
} reader;

typedef struct {
    hio_log_entry entry;
    hio_darshan_log log;
    hio_darshan_names names;
    hio_buffer sections;
    hio_buffer faults;
    hio_records modules[HIO_COUNTER_SLOTS];
    hio_module_plan plans[HIO_COUNTER_SLOTS]; /* as last used */
} task;

static hio_section_state state_of(const reader *r, const hio_darshan_log *log, int slot) {
    const hio_darshan_extent extent = log->modules[slot];
    if (slot >= HIO_COUNTER_SLOTS || !hio_counter_modules[slot].name || !(r->wanted >> slot & 1))
        return hio_darshan_is_cut(log, extent) ? HIO_SECTION_CUT : HIO_SECTION_PASSED;
    if (extent.version < 1 || extent.version > hio_counter_modules[slot].newest)
        return HIO_SECTION_UNKNOWN;
    return HIO_SECTION_READ;
}

static hio_status read_module(task *t, int slot, bool *stale, hio_error *err) {
    const hio_counter_module *module = &hio_counter_modules[slot];
    const hio_darshan_extent extent = t->log.modules[slot];
    if (t->plans[slot].version != extent.version)
        hio_make_module_plan(module, extent.version, &t->plans[slot]);
    char name[32];
    (void)snprintf(name, sizeof name, "%s module", module->name);
    hio_section section;
    HIO_TRY(hio_darshan_section(&t->log, extent, name, &section, err));
    return hio_read_records(&t->log, section, &t->plans[slot], &t->names, &t->modules[slot], stale,
                            err);
}

static hio_status read_log(const reader *r, task *t, const hio_source *source,
                           const hio_options *options, hio_error *err) {
    hio_darshan_log *log = &t->log;
    HIO_TRY(hio_darshan_open(source, r->inflaters, options, log, err));
    HIO_TRY(hio_darshan_read_job(log, err));
    if (r->wanted != 0)
        HIO_TRY(hio_darshan_read_names(log, &t->names, err));
    for (int slot = 0; slot < HIO_DARSHAN_SLOTS; slot++) {
        if (!(log->present >> slot & 1))
            continue;
        hio_section_entry entry = {.slot = slot,
                                   .version = log->modules[slot].version,
                                   .state = (int32_t)state_of(r, log, slot),
                                   .length = (int64_t)log->modules[slot].length};
        if (entry.state == HIO_SECTION_READ) {
            bool stale = false;
            hio_status status = read_module(t, slot, &stale, err);
            if (stale)
                entry.state = HIO_SECTION_STALE;
            if (status == HIO_FORMAT && options->skip_errors) {
                hio_records_clear(&t->modules[slot]);
                entry.state = HIO_SECTION_DAMAGED;
                hio_log_fault fault = {.slot = slot, .error = *err};
                status = HIO_PUSH(&t->faults, fault);
            }
            HIO_TRY(status);
            entry.records = (int64_t)HIO_COUNT(t->modules[slot].files, int32_t);
        }
        HIO_TRY(HIO_PUSH(&t->sections, entry));
    }
    t->entry = (hio_log_entry){.size = (int64_t)source->size,
                               .modified = source->modified,
                               .names = (int64_t)t->names.listed,
                               .facts = hio_darshan_facts_of(log)};
    return HIO_OK;
}

static hio_status parse(void *context, void *worker, const hio_source *file,
                        const hio_options *options, hio_error *err) {
    task *t = worker;
    hio_darshan_release(&t->log);
    hio_darshan_names_release(&t->names);
    t->sections.size = 0;
    return hio_darshan_recognises(file) ? read_log(context, t, file, options, err) : HIO_FORMAT;
}

static hio_status add_text(hio_counters *out, hio_text text, int64_t *code) {
    int32_t found = 0;
    HIO_TRY(hio_strings_intern(&out->texts, text.at, hio_length(text), &found));
    *code = found;
    return HIO_OK;
}

/* Add the log's names to the result's, and leave the code that each has there in r->codes. */
static hio_status add_names(reader *r, const hio_darshan_names *names) {
    hio_strings *files = &r->out->files;
    const size_t count = hio_darshan_name_count(names);
    HIO_TRY(hio_buffer_resize(&r->codes, count, sizeof(int32_t)));
    HIO_TRY(hio_strings_expect(files, hio_strings_count(files) + count));
    for (int32_t code = 0; (size_t)code < count; code++) {
        const hio_text id = hio_strings_get(&names->ids, code);
        const hio_text name = hio_darshan_name(names, code);
        r->key.size = 0;
        HIO_TRY(hio_buffer_append(&r->key, id.at, hio_length(id)));
        HIO_TRY(hio_buffer_append(&r->key, name.at, hio_length(name)));
        HIO_TRY(hio_strings_intern(files, r->key.data, r->key.size,
                                   HIO_ITEMS(r->codes, int32_t) + code));
    }
    return HIO_OK;
}

static hio_status add_log(reader *r, task *t) {
    hio_counters *out = r->out;
    HIO_TRY(add_text(out, t->log.job.command, &t->entry.text));
    HIO_TRY(add_text(out, t->log.job.metadata, &t->entry.metadata));
    HIO_TRY(add_names(r, &t->names));
    for (size_t i = 0; i < HIO_COUNT(t->sections, hio_section_entry); i++) {
        hio_section_entry entry = HIO_ITEMS(t->sections, hio_section_entry)[i];
        entry.log = (int32_t)HIO_COUNT(out->logs, hio_log_entry);
        HIO_TRY(HIO_PUSH(&out->sections, entry));
        if (entry.state != HIO_SECTION_READ && entry.state != HIO_SECTION_STALE)
            continue;
        hio_records *records = &t->modules[entry.slot];
        int32_t *files = HIO_ITEMS(records->files, int32_t);
        for (int64_t row = 0; row < entry.records; row++)
            files[row] = HIO_ITEMS(r->codes, int32_t)[files[row]];
        HIO_TRY(hio_records_move(&out->modules[entry.slot], records));
    }
    HIO_TRY(hio_buffer_append(&out->faults, t->faults.data, t->faults.size));
    return HIO_PUSH(&out->logs, t->entry);
}

static hio_status commit(void *context, void *worker, hio_pipeline *pipeline) {
    (void)pipeline;
    return add_log(context, worker);
}

static void release(void *worker) {
    task *t = worker;
    hio_darshan_release(&t->log);
    hio_darshan_names_release(&t->names);
    hio_buffer_free(&t->sections);
    hio_buffer_free(&t->faults);
    for (int slot = 0; slot < HIO_COUNTER_SLOTS; slot++)
        hio_records_release(&t->modules[slot]);
}

hio_status hio_counters_read_log(const hio_source *source, uint64_t wanted,
                                 const hio_inflaters *inflaters, const hio_options *options,
                                 hio_counters *out, hio_error *err) {
    reader r = {.wanted = wanted, .inflaters = inflaters, .out = out};
    hio_buffer room = {0};
    HIO_TRY(hio_buffer_zeros(&room, 1, sizeof(task)));
    task *t = HIO_ITEMS(room, task);
    hio_status status = read_log(&r, t, source, options, err);
    if (status == HIO_OK)
        status = add_log(&r, t);
    release(t);
    hio_buffer_free(&room);
    hio_buffer_free(&r.key);
    hio_buffer_free(&r.codes);
    return status;
}

hio_status hio_counters_read_logs(hio_paths paths, uint64_t wanted, const hio_inflaters *inflaters,
                                  const hio_options *options, hio_counters *out) {
    reader r = {.wanted = wanted, .inflaters = inflaters, .out = out};
    hio_file_stages stages = {.context = &r,
                              .worker_size = sizeof(task),
                              .largest = LARGEST_LOG,
                              .in_place = true,
                              .parse = parse,
                              .commit = commit,
                              .release = release};
    size_t taken = 0;
    hio_status status = hio_read_files(paths, &stages, options, &taken);
    hio_buffer_free(&r.key);
    hio_buffer_free(&r.codes);
    return status;
}

void hio_counters_release(hio_counters *counters) {
    hio_buffer_free(&counters->logs);
    hio_buffer_free(&counters->sections);
    hio_buffer_free(&counters->faults);
    hio_strings_free(&counters->texts);
    hio_strings_free(&counters->files);
    for (int slot = 0; slot < HIO_COUNTER_SLOTS; slot++)
        hio_records_release(&counters->modules[slot]);
}
