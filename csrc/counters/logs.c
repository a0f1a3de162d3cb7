/* Each log is a task of a pipeline: a thread reads it into tables of its own, and the commit moves
 * those to the end of the result. Threads that no log of their own is left for inflate. */
#include "counters/logs.h"

#include <stdatomic.h>
#include <stdio.h>

typedef struct {
    const hio_log_supplier *supplier;
    uint64_t wanted;
    const hio_inflaters *inflaters;
    hio_options each; /* for one log */
    hio_counters *out;
    size_t next;
    _Atomic bool ended; /* by a fault */
    hio_buffer key;     /* scratch of the commit */
    hio_buffer codes;
} reader;

typedef struct {
    size_t input;
    bool is_read;
    hio_log_entry entry;
    hio_darshan_log log;
    hio_darshan_names names;
    hio_buffer sections;
    hio_buffer faults;
    hio_records modules[HIO_COUNTER_SLOTS];
    hio_module_plan plans[HIO_COUNTER_SLOTS]; /* as last used */
} task;

static hio_status claim(void *context, void *worker, uint64_t *position, bool *finished,
                        hio_error *err) {
    (void)err;
    reader *r = context;
    task *t = worker;
    *finished = r->ended || r->next == r->supplier->count;
    if (!*finished)
        *position = t->input = r->next++;
    return HIO_OK;
}

static bool is_fault(hio_status status) { return status == HIO_FORMAT || status == HIO_SYSTEM; }

static hio_status add_fault(task *t, int slot, hio_status status, const hio_error *err) {
    hio_log_fault fault = {.input = t->input, .slot = slot, .status = status, .error = *err};
    return HIO_PUSH(&t->faults, fault);
}

static hio_section_state state_of(const reader *r, const hio_darshan_log *log, int slot) {
    const hio_darshan_extent extent = log->modules[slot];
    if (slot >= HIO_COUNTER_SLOTS || !hio_counter_modules[slot].name || !(r->wanted >> slot & 1))
        return hio_darshan_is_cut(log, extent) ? HIO_SECTION_CUT : HIO_SECTION_PASSED;
    if (extent.version < 1 || extent.version > hio_counter_modules[slot].newest)
        return HIO_SECTION_UNKNOWN;
    return HIO_SECTION_READ;
}

static hio_status read_module(task *t, int slot, hio_error *err) {
    const hio_counter_module *module = &hio_counter_modules[slot];
    const hio_darshan_extent extent = t->log.modules[slot];
    if (t->plans[slot].version != extent.version)
        hio_make_module_plan(module, extent.version, &t->plans[slot]);
    char name[32];
    (void)snprintf(name, sizeof name, "%s module", module->name);
    hio_section section;
    HIO_TRY(hio_darshan_section(&t->log, extent, name, &section, err));
    return hio_read_records(&t->log, section, &t->plans[slot], &t->names, &t->modules[slot], err);
}

static hio_status read_log(const reader *r, task *t, const hio_source *source, hio_error *err) {
    hio_darshan_log *log = &t->log;
    HIO_TRY(hio_darshan_open(source, r->inflaters, &r->each, log, err));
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
            hio_status status = read_module(t, slot, err);
            if (status == HIO_FORMAT && r->each.skip_errors) {
                hio_records_clear(&t->modules[slot]);
                entry.state = HIO_SECTION_DAMAGED;
                status = add_fault(t, slot, status, err);
            }
            HIO_TRY(status);
            entry.records = (int64_t)HIO_COUNT(t->modules[slot].files, int32_t);
        }
        HIO_TRY(HIO_PUSH(&t->sections, entry));
    }
    return HIO_OK;
}

static hio_status parse(void *context, void *worker, hio_error *err) {
    const reader *r = context;
    const hio_log_supplier *supplier = r->supplier;
    task *t = worker;
    hio_darshan_release(&t->log);
    hio_darshan_names_release(&t->names);
    t->sections.size = t->faults.size = 0;

    hio_open_log input = {0};
    hio_status status = supplier->open(supplier->context, t->input, &input, err);
    if (status == HIO_OK) {
        status = read_log(r, t, &input.source, err);
        t->entry = (hio_log_entry){.input = (int64_t)t->input,
                                   .size = (int64_t)input.source.size,
                                   .modified = input.modified,
                                   .names = (int64_t)t->names.listed,
                                   .facts = hio_darshan_facts_of(&t->log)};
        supplier->close(supplier->context, &input);
    }
    t->is_read = status == HIO_OK;
    if (!is_fault(status))
        return status;
    t->faults.size = 0;
    for (int slot = 0; slot < HIO_COUNTER_SLOTS; slot++)
        hio_records_clear(&t->modules[slot]);
    return add_fault(t, HIO_WHOLE_LOG, status, err);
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
        if (entry.state != HIO_SECTION_READ)
            continue;
        hio_records *records = &t->modules[entry.slot];
        int32_t *files = HIO_ITEMS(records->files, int32_t);
        for (int64_t row = 0; row < entry.records; row++)
            files[row] = HIO_ITEMS(r->codes, int32_t)[files[row]];
        HIO_TRY(hio_records_move(&out->modules[entry.slot], records));
    }
    return HIO_PUSH(&out->logs, t->entry);
}

static hio_status commit(void *context, void *worker, hio_pipeline *pipeline, hio_error *err) {
    (void)pipeline, (void)err;
    reader *r = context;
    task *t = worker;
    if (r->ended)
        return HIO_OK;
    r->ended = !t->is_read && !r->each.skip_errors;
    HIO_TRY(hio_buffer_append(&r->out->faults, t->faults.data, t->faults.size));
    return t->is_read ? add_log(r, t) : HIO_OK;
}

static void release(void *context, void *worker) {
    (void)context;
    task *t = worker;
    hio_darshan_release(&t->log);
    hio_darshan_names_release(&t->names);
    hio_buffer_free(&t->sections);
    hio_buffer_free(&t->faults);
    for (int slot = 0; slot < HIO_COUNTER_SLOTS; slot++)
        hio_records_release(&t->modules[slot]);
}

hio_status hio_read_counters(const hio_log_supplier *supplier, uint64_t wanted,
                             const hio_inflaters *inflaters, const hio_options *options,
                             hio_counters *out) {
    memset(out, 0, sizeof *out);
    reader r = {.supplier = supplier,
                .wanted = wanted,
                .inflaters = inflaters,
                .each = *options,
                .out = out};
    hio_options all = *options;
    if (supplier->count > 1) {
        r.each.threads =
            (int)((size_t)(options->threads > 1 ? options->threads : 1) / supplier->count);
        r.each.poll = NULL;
    } else {
        all.poll = NULL;
    }
    hio_stages stages = {.context = &r,
                         .worker_size = sizeof(task),
                         .claim = claim,
                         .parse = parse,
                         .commit = commit,
                         .release = release};
    hio_error unused;
    hio_status status = hio_pipeline_run(&stages, &all, supplier->count, &unused);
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
