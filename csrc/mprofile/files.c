/* Many small mprof files, joined as if they were the runs of one. */
#include "core/batch.h"
#include "mprofile/mprofile.h"

enum { LARGEST_FILE = 4 << 20 };

typedef struct {
    hio_mprofile *out;
    hio_buffer *inputs;
} joiner;

typedef struct {
    hio_mprofile own;
    hio_buffer codes; /* int32: for each of its labels, the code in the whole */
} task;

static bool has_child(const hio_mprofile *p, int64_t number) {
    return hio_strings_find(&p->children, &number, sizeof number) >= 0;
}

/* A file that needs a note, or whose calls need a choice of run, is left to the host. */
static hio_status parse(void *context, void *worker, const hio_source *file,
                        const hio_options *options, hio_error *err) {
    (void)context;
    hio_mprofile *own = &((task *)worker)->own;
    hio_mprofile_release(own);
    HIO_TRY(hio_mprofile_read(file, options, own, err));
    const size_t runs = HIO_COUNT(own->runs, hio_mprof_run);
    const bool is_plain = runs == 1 || (runs > 1 && own->calls.size == 0);
    return is_plain && !hio_has_notes(&own->notes) && !(has_child(own, 0) && has_child(own, 1))
               ? HIO_OK
               : HIO_FORMAT;
}

static hio_status join_samples(hio_mprofile *out, task *t, size_t first, size_t rows) {
    const hio_mprofile *own = &t->own;
    const int32_t runs = (int32_t)HIO_COUNT(out->runs, hio_mprof_run);
    const size_t width = hio_code_width(1 + hio_strings_count(&own->children));
    t->codes.size = 0;
    HIO_TRY(hio_strings_merge(&out->children, &own->children, &t->codes));
    HIO_TRY(hio_buffer_append(&out->timestamp, own->timestamp.data, own->timestamp.size));
    HIO_TRY(hio_buffer_append(&out->mem, own->mem.data, own->mem.size));
    HIO_TRY(hio_buffer_resize(&out->run, first + rows, sizeof(int32_t)));
    HIO_TRY(hio_buffer_resize(&out->process, first + rows, sizeof(int32_t)));
    for (size_t i = 0; i < rows; i++) {
        const int32_t process = hio_load_code(own->process.data, width, i);
        HIO_ITEMS(out->run, int32_t)[first + i] = runs + HIO_ITEMS(own->run, int32_t)[i];
        HIO_ITEMS(out->process, int32_t)
        [first + i] = process ? 1 + HIO_ITEMS(t->codes, int32_t)[process - 1] : 0;
    }
    return HIO_OK;
}

static hio_status commit(void *context, void *worker, hio_pipeline *pipeline) {
    (void)pipeline;
    const joiner *j = context;
    task *t = worker;
    hio_mprofile *out = j->out;
    const size_t first = HIO_COUNT(out->mem, double);
    const hio_mprof_input input = {(int64_t)HIO_COUNT(t->own.mem, double),
                                   (int64_t)HIO_COUNT(t->own.calls, hio_mprof_call),
                                   (int64_t)HIO_COUNT(out->runs, hio_mprof_run)};
    HIO_TRY(join_samples(out, t, first, (size_t)input.rows));
    for (size_t i = 0; i < HIO_COUNT(t->own.runs, hio_mprof_run); i++) {
        hio_mprof_run run = HIO_ITEMS(t->own.runs, hio_mprof_run)[i];
        run.first_row += (int64_t)first;
        run.command_end += (int64_t)out->commands.size;
        HIO_TRY(HIO_PUSH(&out->runs, run));
    }
    HIO_TRY(hio_buffer_append(&out->commands, t->own.commands.data, t->own.commands.size));
    t->codes.size = 0;
    HIO_TRY(hio_strings_merge(&out->names, &t->own.names, &t->codes));
    for (int64_t i = 0; i < input.calls; i++) {
        hio_mprof_call call = HIO_ITEMS(t->own.calls, hio_mprof_call)[i];
        call.name = HIO_ITEMS(t->codes, int32_t)[call.name];
        HIO_TRY(HIO_PUSH(&out->calls, call));
    }
    return HIO_PUSH(j->inputs, input);
}

static void release(void *worker) {
    task *t = worker;
    hio_mprofile_release(&t->own);
    hio_buffer_free(&t->codes);
}

hio_status hio_mprofile_read_files(hio_paths paths, const hio_options *options, hio_mprofile *out,
                                   hio_buffer *inputs) {
    *out = (hio_mprofile){0};
    joiner j = {out, inputs};
    hio_file_stages stages = {.context = &j,
                              .worker_size = sizeof(task),
                              .largest = LARGEST_FILE,
                              .parse = parse,
                              .commit = commit,
                              .release = release};
    size_t taken = 0;
    HIO_TRY(hio_read_files(paths, &stages, options, &taken));
    hio_narrow_codes(&out->process, 1 + hio_strings_count(&out->children));
    return HIO_OK;
}
