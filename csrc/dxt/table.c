#include "dxt/table.h"

#include <math.h>
#include <stdatomic.h>

#include "core/bytes.h"
#include "dxt/stripes.h"

static const size_t WIDTHS[HIO_DXT_COLUMNS] = {1, 1, 4, 1, 1, 4, 8, 8, 8, 8, 8, 4};

#define COLUMN(table, name, type) HIO_ITEMS((table)->columns[HIO_DXT_##name], type)

void hio_dxt_init(hio_dxt_table *table, const hio_dxt_filter *filter) {
    memset(table, 0, sizeof *table);
    memcpy(table->widths, WIDTHS, sizeof WIDTHS);
    table->filter = filter;
    table->origin = filter->origin;
}

void hio_dxt_begin_job(hio_dxt_table *table, double start) {
    if (isnan(table->origin))
        table->origin = start;
    table->shift = start - table->origin;
}

hio_status hio_dxt_reserve(hio_dxt_table *table, size_t rows, hio_pipeline *pipeline) {
    hio_pipeline_drain(pipeline);
    for (int c = 0; c < HIO_DXT_COLUMNS; c++) {
        hio_buffer *column = &table->columns[c];
        if (c >= HIO_DXT_THREAD && !column->data)
            continue;
        column->size = table->rows * table->widths[c];
        HIO_TRY(hio_buffer_reserve(column, rows, table->widths[c]));
    }
    table->capacity = rows;
    return HIO_OK;
}

hio_status hio_dxt_expect(hio_dxt_table *table, size_t rows, hio_pipeline *pipeline) {
    const hio_dxt_filter *f = table->filter;
    bool keeps_all = f->modules == 3 && f->ops == 3 && !f->by_rank && !f->by_time && !f->wants_file;
    return keeps_all && rows > table->capacity ? hio_dxt_reserve(table, rows, pipeline) : HIO_OK;
}

hio_status hio_dxt_add_file(hio_dxt_table *table, uint64_t id, hio_text name, int32_t *code) {
    table->key.size = 0;
    HIO_TRY(HIO_PUSH(&table->key, id));
    HIO_TRY(hio_buffer_append(&table->key, name.at, hio_length(name)));
    HIO_TRY(hio_strings_intern(&table->files, table->key.data, table->key.size, code));
    if ((size_t)*code < table->file_wanted.size)
        return HIO_OK;
    const hio_dxt_filter *f = table->filter;
    int answer = f->wants_file ? f->wants_file(f->context, name.at, hio_length(name), id) : 1;
    bool wanted = answer > 0;
    return answer < 0 ? HIO_STOPPED : HIO_PUSH(&table->file_wanted, wanted);
}

static bool wants_rank(const hio_dxt_filter *filter, int32_t rank) {
    size_t low = 0;
    size_t high = filter->rank_count;
    while (low < high) {
        size_t middle = low + ((high - low) / 2);
        if (filter->ranks[middle] < rank)
            low = middle + 1;
        else
            high = middle;
    }
    return low < filter->rank_count && filter->ranks[low] == rank;
}

#define FIELD(run, i, name)                                                                        \
    ((run)->segments + ((i) * (run)->stride) + offsetof(hio_dxt_segment, name))

static bool in_window(const hio_dxt_run *run, size_t i) {
    return hio_load_double(FIELD(run, i, end)) >= run->from &&
           hio_load_double(FIELD(run, i, start)) <= run->to;
}

static size_t count_kept(const hio_dxt_table *table, hio_dxt_run *run) {
    const hio_dxt_filter *f = table->filter;
    if (!(f->modules >> run->module & 1) || !(f->ops >> run->op & 1) ||
        !table->file_wanted.data[run->file] || (f->by_rank && !wants_rank(f, run->rank)))
        return 0;
    if (!f->by_time)
        return run->count;
    run->from = f->from - table->shift;
    run->to = f->to - table->shift;
    size_t kept = 0;
    for (size_t i = 0; i < run->count; i++)
        kept += in_window(run, i);
    return kept;
}

hio_status hio_dxt_open_column(hio_dxt_table *table, int column, hio_pipeline *pipeline) {
    if (table->columns[column].data)
        return HIO_OK;
    hio_pipeline_drain(pipeline);
    return hio_buffer_zeros(&table->columns[column], table->capacity, table->widths[column]);
}

static hio_status widen(hio_dxt_table *table, int c, size_t width, hio_pipeline *pipeline) {
    const size_t narrow = table->widths[c];
    if (width <= narrow)
        return HIO_OK;
    if (pipeline)
        hio_pipeline_drain(pipeline);
    hio_buffer wide = {0};
    HIO_TRY(hio_buffer_reserve(&wide, table->capacity, width));
    for (size_t row = 0; row < table->rows; row++)
        hio_store_code(wide.data, width, row, hio_load_code(table->columns[c].data, narrow, row));
    hio_buffer_free(&table->columns[c]);
    table->columns[c] = wide;
    table->widths[c] = width;
    return HIO_OK;
}

hio_status hio_dxt_fit_codes(hio_dxt_table *table, hio_pipeline *pipeline) {
    HIO_TRY(widen(table, HIO_DXT_FILE, hio_code_width(hio_strings_count(&table->files)), pipeline));
    return widen(table, HIO_DXT_HOST, hio_code_width(hio_strings_count(&table->hosts)), pipeline);
}

/* Growing stops all threads, and room that is not used takes no memory. */
static size_t grown(size_t rows) {
    enum { FEW = 2 << 10, MANY = 512 << 10 };
    if (rows < FEW)
        return 2 * rows;
    return rows < MANY / 2 ? MANY : rows + (rows / 4);
}

hio_status hio_dxt_admit(hio_dxt_table *table, hio_dxt_run *run, hio_pipeline *pipeline) {
    run->kept = count_kept(table, run);
    run->row = table->rows;
    HIO_TRY(hio_dxt_fit_codes(table, pipeline));
    if (run->has_thread)
        HIO_TRY(hio_dxt_open_column(table, HIO_DXT_THREAD, pipeline));
    if (run->osts)
        HIO_TRY(hio_dxt_open_column(table, HIO_DXT_OSTS, pipeline));
    size_t rows = table->rows + run->kept;
    if (rows > table->capacity)
        HIO_TRY(hio_dxt_reserve(table, grown(rows), pipeline));
    table->rows = rows;
    return HIO_OK;
}

void hio_dxt_populate(hio_dxt_table *table, const hio_dxt_run *run) {
    enum { STEP = 32 << 10 }; /* rows. A piece is one step of one column. */
    const size_t pieces = (run->row + run->kept + STEP - 1) / STEP * HIO_DXT_COLUMNS;
    for (size_t piece = table->populated; piece < pieces; piece = table->populated) {
        if (!atomic_compare_exchange_strong(&table->populated, &piece, piece + 1))
            continue;
        const size_t c = piece % HIO_DXT_COLUMNS;
        const size_t size = STEP * table->widths[c];
        hio_buffer_populate(&table->columns[c], piece / HIO_DXT_COLUMNS * size, size);
    }
}

static void repeat(hio_dxt_table *table, int column, size_t row, int32_t value, size_t count) {
    const size_t width = table->widths[column];
    void *items = table->columns[column].data + (row * width);
    if (width == 1)
        memset(items, value, count);
    for (size_t i = 0; width == 2 && i < count; i++)
        ((int16_t *)items)[i] = (int16_t)value;
    for (size_t i = 0; width == 4 && i < count; i++)
        ((int32_t *)items)[i] = value;
}

/* Copy requests [first, first + count) of the run to the rows from `row` on. */
static void copy_segments(hio_dxt_table *table, const hio_dxt_run *whole, size_t first,
                          size_t count, size_t row) {
    const hio_dxt_run run = *whole;
    int64_t *restrict offset = COLUMN(table, OFFSET, int64_t) + row;
    int64_t *restrict length = COLUMN(table, LENGTH, int64_t) + row;
    uint64_t *restrict start = COLUMN(table, START, uint64_t) + row;
    uint64_t *restrict end = COLUMN(table, END, uint64_t) + row;
    int32_t *segment = COLUMN(table, SEGMENT, int32_t) + row;
    uint64_t unknown = run.has_offset ? 0 : UINT64_MAX;
    uint64_t odd = 0; /* its top bit is set by a negative length, or by a time past 2^32 s */
    for (size_t i = 0; i < count; i++) {
        uint64_t size = hio_load64(FIELD(&run, first + i, length));
        uint64_t began = hio_load64(FIELD(&run, first + i, start));
        uint64_t ended = hio_load64(FIELD(&run, first + i, end));
        offset[i] = (int64_t)(hio_load64(FIELD(&run, first + i, offset)) | unknown);
        length[i] = (int64_t)size;
        start[i] = began;
        end[i] = ended;
        odd |= size | began | ended | (began + 0x3e10000000000000U) | (ended + 0x3e10000000000000U);
    }
    for (size_t i = 0; odd >> 63 && i < count; i++) {
        if (length[i] < 0)
            table->negative_lengths++;
        if (!isfinite(hio_load_double(&start[i])) || !isfinite(hio_load_double(&end[i])))
            table->unreal_times++;
    }
    for (int32_t i = 0; i < (int32_t)count; i++)
        segment[i] = run.first_segment + (int32_t)first + i;
    uint64_t *thread = COLUMN(table, THREAD, uint64_t);
    for (size_t i = 0; thread && i < count; i++)
        thread[row + i] = run.has_thread ? hio_load64(FIELD(&run, first + i, thread)) : 0;
}

void hio_dxt_fill(hio_dxt_table *table, const hio_dxt_run *run) {
    if (run->kept == 0)
        return;
    repeat(table, HIO_DXT_MODULE, run->row, run->module, run->kept);
    repeat(table, HIO_DXT_OP, run->row, run->op, run->kept);
    repeat(table, HIO_DXT_RANK, run->row, run->rank, run->kept);
    repeat(table, HIO_DXT_FILE, run->row, run->file, run->kept);
    repeat(table, HIO_DXT_HOST, run->row, run->host, run->kept);
    if (table->columns[HIO_DXT_OSTS].data)
        repeat(table, HIO_DXT_OSTS, run->row, run->osts, run->kept);
    if (run->kept == run->count) {
        copy_segments(table, run, 0, run->count, run->row);
        return;
    }
    size_t row = run->row;
    for (size_t i = 0; i < run->count; i++)
        if (in_window(run, i))
            copy_segments(table, run, i, 1, row++);
}

hio_status hio_dxt_finish(hio_dxt_table *table) {
    HIO_TRY(hio_dxt_fit_codes(table, NULL));
    for (int c = 0; c < HIO_DXT_COLUMNS; c++)
        if (table->columns[c].data)
            table->columns[c].size = table->rows * table->widths[c];
    hio_dxt_finish_layouts(table);
    if (table->negative_lengths > 0)
        hio_note(
            &table->notes, HIO_NOTE_NEGATIVE,
            "%zu request(s) have a negative length, kept as stored and left out of all sums of "
            "bytes: Darshan's MPI-IO lengths wrap around at 2 GiB",
            (size_t)table->negative_lengths);
    return HIO_OK;
}

void hio_dxt_release(hio_dxt_table *table) {
    for (int c = 0; c < HIO_DXT_COLUMNS; c++)
        hio_buffer_free(&table->columns[c]);
    hio_strings_free(&table->files);
    hio_strings_free(&table->hosts);
    hio_strings_free(&table->ost_lists);
    hio_buffer_free(&table->file_wanted);
    hio_buffer_free(&table->components);
    hio_buffer_free(&table->ost_ids);
    hio_buffer_free(&table->layouts);
    hio_buffer_free(&table->key);
}
