#include "readers.h"

#include <math.h>

#include "counters/text.h"
#include "dxt/log.h"
#include "dxt/stripes.h"
#include "dxt/text.h"
#include "mprofile/mprofile.h"
#include "pstats/pstats.h"
#include "regions/reader.h"
#include "samples/folded.h"
#include "samples/reader.h"
#include "toy.h"

static const hio_dxt_filter EVERYTHING = {.modules = 3, .ops = 3, .origin = NAN};

static void mix(outcome *o, const void *bytes, size_t len) {
    for (size_t i = 0; i < len; i++)
        o->digest = (o->digest ^ ((const unsigned char *)bytes)[i]) * 0x100000001b3U;
    o->digest += len;
}

static void mix_buffers(outcome *o, const hio_buffer *const *buffers) {
    for (; *buffers; buffers++)
        mix(o, (*buffers)->data, (*buffers)->size);
}

#define MIX(o, ...) mix_buffers(o, (const hio_buffer *[]){__VA_ARGS__, NULL})

static outcome begin(hio_status status, const hio_error *err, const hio_notes *notes) {
    outcome o = {status, 0, 0};
    if (status == HIO_FORMAT) {
        CHECK(strlen(err->message) > 0);
        mix(&o, err->message, strlen(err->message));
        mix(&o, &err->line, sizeof err->line);
    }
    for (int kind = 0; status == HIO_OK && kind < HIO_NOTE_KINDS; kind++) {
        mix(&o, &notes->count[kind], sizeof *notes->count);
        mix(&o, notes->first[kind], strlen(notes->first[kind]));
    }
    return o;
}

static void check_codes(const hio_buffer *codes, size_t rows, size_t labels) {
    size_t width = hio_code_width(labels);
    CHECK(codes->size == rows * width);
    for (size_t i = 0; i < rows; i++) {
        uint32_t code = 0;
        memcpy(&code, codes->data + (i * width), width);
        CHECK(code < labels);
    }
}

static void mix_table(outcome *o, const hio_dxt_table *t) {
    o->rows = t->rows;
    check_codes(&t->columns[HIO_DXT_FILE], t->rows, hio_strings_count(&t->files));
    check_codes(&t->columns[HIO_DXT_HOST], t->rows, hio_strings_count(&t->hosts));
    for (int c = 0; c < HIO_DXT_COLUMNS; c++)
        MIX(o, &t->columns[c]);
    MIX(o, &t->files.bytes, &t->hosts.bytes, &t->ost_lists.bytes, &t->components, &t->ost_ids);

    hio_buffer parts[3] = {{0}};
    const int32_t first_layout[8] = {0};
    hio_striped_requests in = {t->rows < 8 ? t->rows : 8,
                               HIO_ITEMS(t->columns[HIO_DXT_OFFSET], int64_t),
                               HIO_ITEMS(t->columns[HIO_DXT_LENGTH], int64_t),
                               first_layout,
                               HIO_ITEMS(t->components, hio_dxt_component),
                               HIO_COUNT(t->components, hio_dxt_component),
                               HIO_ITEMS(t->ost_ids, int64_t),
                               HIO_COUNT(t->ost_ids, int64_t)};
    o->status = hio_split_by_ost(&in, &parts[0], &parts[1], &parts[2]);
    for (int i = 0; i < 3; i++)
        hio_buffer_free(&parts[i]);
}

/* A range of bytes, as a worker of Dask reads it. */
static void read_middle(const hio_source *source, const hio_options *options) {
    hio_dxt_filter middle = EVERYTHING;
    middle.by_bytes = true;
    middle.first_byte = source->size / 3;
    middle.end_byte = source->size - (source->size / 4);
    hio_dxt_text text;
    hio_error err;
    outcome o = {hio_dxt_read_text(source, &middle, options, &text, &err), 0, 0};
    if (o.status == HIO_OK)
        mix_table(&o, &text.table);
    CHECK(o.status == HIO_OK || o.status == HIO_FORMAT);
    hio_dxt_text_release(&text);
}

static outcome read_text(const hio_source *source, const hio_options *options) {
    hio_dxt_text text;
    hio_error err;
    outcome o = begin(hio_dxt_read_text(source, &EVERYTHING, options, &text, &err), &err,
                      &text.table.notes);
    if (o.status == HIO_OK) {
        mix_table(&o, &text.table);
        MIX(&o, &text.jobs, &text.headers, &text.mounts.bytes, &text.file_mounts);
    }
    hio_dxt_text_release(&text);
    if (!source->read && !options->simd)
        read_middle(source, options);
    return o;
}

static outcome read_log(const hio_source *source, const hio_options *options) {
    hio_dxt_log log;
    hio_error err;
    outcome o = begin(hio_dxt_read_log(source, &EVERYTHING, &TOY_INFLATERS, options, &log, &err),
                      &err, &log.table.notes);
    if (o.status == HIO_OK) {
        mix_table(&o, &log.table);
        mix(&o, log.container.job.command.at, hio_length(log.container.job.command));
        mix(&o, log.container.job.metadata.at, hio_length(log.container.job.metadata));
    }
    /* A note on the layouts names the end of a task, and that depends on the tasks' size. */
    o.digest = log.table.notes.count[HIO_NOTE_LAYOUT] ? 0 : o.digest;
    hio_dxt_log_release(&log);
    return o;
}

static void mix_records(outcome *o, const hio_counters *counters, int slot) {
    const hio_records *records = &counters->modules[slot];
    const size_t count = HIO_COUNT(records->files, int32_t);
    hio_module_plan plan;
    hio_make_module_plan(&hio_counter_modules[slot], 1, &plan);
    CHECK(records->rows.size == count * plan.record.row_size);
    for (size_t i = 0; i < count; i++)
        CHECK(HIO_ITEMS(records->files, uint32_t)[i] < hio_strings_count(&counters->files));
    for (int list = 0; list < HIO_MAX_LISTS; list++) {
        size_t items = 0;
        for (size_t i = 0; i < HIO_COUNT(records->lengths[list], int32_t); i++)
            items += (size_t)HIO_ITEMS(records->lengths[list], int32_t)[i];
        CHECK(records->items[list].size == items * plan.items[list].row_size);
        MIX(o, &records->items[list], &records->lengths[list]);
    }
    MIX(o, &records->rows, &records->files, &records->headers);
    o->rows += count;
}

/* The input is read as two logs, so that they are joined too. */
static outcome read_counters(const hio_source *source, const hio_options *options) {
    hio_counters counters = {0};
    hio_error err;
    outcome o = {HIO_OK, 0, 0};
    for (int i = 0; i < 2 && o.status == HIO_OK; i++)
        o.status =
            hio_counters_read_log(source, UINT64_MAX, &TOY_INFLATERS, options, &counters, &err);
    if (o.status == HIO_FORMAT) {
        CHECK(strlen(err.message) > 0);
        mix(&o, err.message, strlen(err.message));
    }
    for (size_t i = 0; o.status == HIO_OK && i < HIO_COUNT(counters.faults, hio_log_fault); i++) {
        const hio_log_fault *fault = HIO_ITEMS(counters.faults, hio_log_fault) + i;
        CHECK(strlen(fault->error.message) > 0);
        mix(&o, fault->error.message, strlen(fault->error.message));
    }
    if (o.status == HIO_OK) {
        MIX(&o, &counters.logs, &counters.sections, &counters.texts.bytes, &counters.files.bytes);
        for (int slot = 0; slot < HIO_COUNTER_SLOTS; slot++)
            if (hio_counter_modules[slot].name)
                mix_records(&o, &counters, slot);
    }
    hio_counters_release(&counters);
    return o;
}

static outcome read_parsed(const hio_source *source, const hio_options *options) {
    hio_counters counters = {0};
    hio_notes notes = {0};
    hio_error err;
    outcome o = begin(hio_counters_read_text(source, UINT64_MAX, options, &counters, &notes, &err),
                      &err, &notes);
    if (o.status == HIO_OK) {
        MIX(&o, &counters.logs, &counters.sections, &counters.texts.bytes, &counters.files.bytes);
        for (int slot = 0; slot < HIO_COUNTER_SLOTS; slot++)
            if (hio_counter_modules[slot].name)
                mix_records(&o, &counters, slot);
    }
    hio_counters_release(&counters);
    return o;
}

static void mix_block(outcome *o, const hio_block *block) {
    for (int c = 0; block->widths[c]; c++)
        mix(o, hio_block_column(block, c), block->rows * block->widths[c]);
}

static outcome read_pstats(const hio_source *source, const hio_options *options) {
    hio_pstats s;
    hio_error err;
    outcome o = begin(hio_pstats_read(source, options, &s, &err), &err, &s.notes);
    if (o.status == HIO_OK) {
        o.rows = s.functions.rows;
        const uint32_t *file = hio_block_column(&s.functions, HIO_FILE);
        const uint32_t *name = hio_block_column(&s.functions, HIO_NAME);
        const bool *added = hio_block_column(&s.functions, HIO_ADDED);
        const uint32_t *caller = hio_block_column(&s.edges, HIO_CALLER);
        const uint32_t *callee = hio_block_column(&s.edges, HIO_CALLEE);
        for (size_t i = 0; i < o.rows; i++)
            CHECK(file[i] < hio_strings_count(&s.files) && name[i] < hio_strings_count(&s.names));
        for (size_t i = 0; i < s.edges.rows; i++)
            CHECK(caller[i] < o.rows && callee[i] < o.rows && !added[callee[i]]);
        MIX(&o, &s.files.bytes, &s.names.bytes, &s.inputs);
        mix_block(&o, &s.functions);
        mix_block(&o, &s.edges);
    }
    hio_pstats_release(&s);
    return o;
}

static outcome read_mprofile(const hio_source *source, const hio_options *options) {
    hio_mprofile p;
    hio_error err;
    outcome o = begin(hio_mprofile_read(source, options, &p, &err), &err, &p.notes);
    if (o.status == HIO_OK) {
        o.rows = HIO_COUNT(p.mem, double);
        check_codes(&p.process, o.rows, 1 + hio_strings_count(&p.children));
        MIX(&o, &p.run, &p.process, &p.timestamp, &p.mem, &p.children.bytes, &p.runs, &p.commands,
            &p.calls, &p.names.bytes);
    }
    hio_mprofile_release(&p);
    return o;
}

static outcome fill_regions(const hio_source *source, const hio_options *options,
                            const hio_regions_index *index) {
    size_t rows = index->rows;
    char *room = calloc(rows + 1, 33);
    int32_t *codes = calloc(index->names.size + 1, sizeof *codes);
    CHECK(room && codes);
    int32_t *integers = (int32_t *)(void *)(room + (16 * rows));
    hio_regions_columns out = {HIO_ITEMS(index->blocks, hio_block_entry),
                               HIO_COUNT(index->blocks, hio_block_entry),
                               codes,
                               index->names.size,
                               index->header.rank,
                               0,
                               index->lanes,
                               index->header.now,
                               rows,
                               integers,
                               integers + rows,
                               integers + (2 * rows),
                               4,
                               integers + (3 * rows),
                               (double *)(void *)room,
                               (double *)(void *)room + rows,
                               (bool *)room + (32 * rows)};
    hio_error err;
    outcome o = begin(hio_regions_fill(source, options, &out, &err), &err, &index->notes);
    for (size_t i = 0; o.status == HIO_OK && i < rows; i++)
        CHECK(out.starts[i] <= out.ends[i] && out.depths[i] >= 0 && out.threads[i] >= 0);
    if (o.status == HIO_OK)
        mix(&o, room, 33 * (o.rows = rows));
    free(room);
    free(codes);
    return o;
}

static outcome read_regions(const hio_source *source, const hio_options *options) {
    hio_regions_index index;
    hio_error err;
    outcome o = begin(hio_regions_scan(source, options, &index, &err), &err, &index.notes);
    if (o.status == HIO_OK)
        o = fill_regions(source, options, &index);
    hio_regions_index_release(&index);
    return o;
}

static outcome fill_samples(const hio_source *source, const hio_options *options,
                            const hio_samples_index *index, hio_samples_columns out) {
    const size_t rows = out.rows;
    int64_t *wide = calloc((9 * rows) + out.block_count + 1, sizeof *wide);
    CHECK(wide);
    int32_t *narrow = (int32_t *)(void *)(wide + (3 * rows));
    int32_t **integers[] = {&out.ranks, &out.pids, &out.lines, &out.sites, &out.reads, &out.writes};
    float **reals[] = {&out.times, &out.cpus, &out.growths};
    hio_codes *codes[] = {&out.threads, &out.functions, &out.files};
    for (size_t i = 0; i < 6; i++)
        *integers[i] = narrow + (i * rows);
    for (size_t i = 0; i < 3; i++) {
        *reals[i] = (float *)(void *)(narrow + ((6 + i) * rows));
        *codes[i] = (hio_codes){(char *)(narrow + ((9 + i) * rows)), (size_t)1 << i};
    }
    out.starts = (double *)(void *)wide;
    out.bytes_read = wide + rows;
    out.bytes_written = wide + (2 * rows);
    out.durations = wide + (9 * rows);
    hio_error err;
    outcome o = begin(hio_samples_fill(source, options, &out, &err), &err, &index->notes);
    for (size_t i = 0; o.status == HIO_OK && i < rows; i++)
        CHECK(out.times[i] >= 0 && out.cpus[i] >= 0 && (size_t)out.sites[i] < out.site_count);
    if (o.status == HIO_OK)
        mix(&o, wide, 72 * (o.rows = rows));
    free(wide);
    return o;
}

static outcome merge_samples(const hio_source *source, const hio_options *options,
                             const hio_samples_index *index) {
    hio_merged merged = {0};
    hio_buffer site_of = {0};
    hio_buffer threads = {0};
    const char *bytes = index->definitions.data ? index->definitions.data : "";
    hio_text definitions = {bytes, bytes + index->definitions.size};
    outcome o = {hio_merge_definitions(&merged, definitions, &site_of, &threads), 0, 0};
    CHECK(o.status != HIO_FORMAT); /* the scan has checked them */
    const size_t sites = hio_strings_count(&merged.sites);
    hio_innermost *innermost = calloc(sites + 1, sizeof *innermost);
    int32_t *thread_of = malloc(site_of.size + 1);
    CHECK(innermost && thread_of);
    if (o.status == HIO_OK) {
        memset(thread_of, -1, site_of.size);
        for (size_t i = 0; i < HIO_COUNT(threads, hio_defined_thread); i++)
            thread_of[HIO_ITEMS(threads, hio_defined_thread)[i].number] = 0;
        for (size_t i = 0; i < hio_strings_count(&merged.contexts); i++)
            CHECK(HIO_ITEMS(merged.contexts.bytes, hio_merged_context)[i].parent < (int32_t)i);
        hio_samples_columns out = {.blocks = HIO_ITEMS(index->blocks, hio_ticks_entry),
                                   .block_count = HIO_COUNT(index->blocks, hio_ticks_entry),
                                   .site_of = HIO_ITEMS(site_of, int32_t),
                                   .thread_of = thread_of,
                                   .numbers = HIO_COUNT(site_of, int32_t),
                                   .innermost = innermost,
                                   .site_count = sites,
                                   .rows = index->rows};
        o = fill_samples(source, options, index, out);
    }
    free(innermost);
    free(thread_of);
    hio_buffer_free(&site_of);
    hio_buffer_free(&threads);
    hio_merged_release(&merged);
    return o;
}

static outcome read_samples(const hio_source *source, const hio_options *options) {
    hio_samples_index index;
    hio_error err;
    outcome o = begin(hio_samples_scan(source, options, &index, &err), &err, &index.notes);
    if (o.status == HIO_OK)
        o = merge_samples(source, options, &index);
    hio_samples_index_release(&index);
    return o;
}

static outcome read_folded(const hio_source *source, const hio_options *options) {
    hio_folded folded;
    hio_error err;
    hio_merged merged = {0};
    hio_buffer site_of = {0};
    hio_buffer threads = {0};
    outcome o = begin(hio_folded_read(source, options, &folded, &err), &err, &folded.notes);
    if (o.status == HIO_OK) {
        const hio_buffer *bytes = &folded.definitions.bytes;
        MIX(&o, bytes, &folded.rows);
        o.rows = HIO_COUNT(folded.rows, hio_folded_row);
        o.status = hio_merge_definitions(&merged, hio_text_of(bytes->data, bytes->size), &site_of,
                                         &threads);
        CHECK(o.status != HIO_FORMAT);
    }
    for (size_t i = 0; o.status == HIO_OK && i < o.rows; i++)
        CHECK(HIO_ITEMS(site_of, int32_t)[HIO_ITEMS(folded.rows, hio_folded_row)[i].site] >= 0);
    hio_buffer_free(&site_of);
    hio_buffer_free(&threads);
    hio_merged_release(&merged);
    hio_folded_release(&folded);
    return o;
}

const reader *reader_called(const char *name) {
    static const reader readers[] = {
        {"text", read_text, true},        {"log", read_log, false},
        {"pstats", read_pstats, false},   {"mprofile", read_mprofile, true},
        {"regions", read_regions, false}, {"counters", read_counters, false},
        {"samples", read_samples, false}, {"folded", read_folded, true},
        {"parsed", read_parsed, true},
    };
    const reader *r = readers;
    for (; strcmp(r->name, name) != 0; r++)
        CHECK(r + 1 < readers + (sizeof readers / sizeof *readers));
    return r;
}

static ptrdiff_t trickle(void *context, char *into, size_t len) {
    hio_text *rest = context;
    len = len < hio_length(*rest) ? len : hio_length(*rest);
    memcpy(into, rest->at, len);
    rest->at += len;
    return (ptrdiff_t)len;
}

outcome read_every_way(const reader *r, const char *bytes, size_t size, bool skip_errors) {
    hio_text rest = {bytes, bytes + size};
    hio_source memory = {.memory = bytes, .size = size};
    hio_source stream = {.read = trickle, .any_thread = true, .context = &rest};
    size_t chunk = 61 + (size / 13);
    outcome plain = r->read(&memory, &(hio_options){.threads = 1, .skip_errors = skip_errors});
    outcome others[] = {
        r->read(&memory, &(hio_options){.threads = 1, .simd = true, .skip_errors = skip_errors}),
        r->read(
            &memory,
            &(hio_options){.threads = 3, .simd = true, .skip_errors = skip_errors, .chunk = chunk}),
        r->takes_streams
            ? r->read(&stream,
                      &(hio_options){
                          .threads = 2, .simd = true, .skip_errors = skip_errors, .chunk = chunk})
            : plain,
    };
    CHECK(plain.status == HIO_OK || plain.status == HIO_FORMAT);
    for (size_t i = 0; i < sizeof others / sizeof *others; i++)
        CHECK(others[i].status == plain.status && others[i].rows == plain.rows &&
              others[i].digest == plain.digest);
    return plain;
}
