/* Bindings of the DXT readers. */
#include "python/darshan.h"
#include "python/inflaters.h"
#include "python/module.h"

#include "dxt/logs.h"
#include "dxt/stripes.h"
#include "dxt/text.h"

typedef struct {
    hio_py_read read;
    hio_py_inputs inputs;
    hio_dxt_filter filter;
    PyObject *wants_file;
} dxt_call;

static int wants_file(void *context, const char *name, size_t len, uint64_t id) {
    dxt_call *call = context;
    PyGILState_STATE gil = PyGILState_Ensure();
    PyObject *answer = PyObject_CallFunction(call->wants_file, "y#K", len ? name : "",
                                             (Py_ssize_t)len, (unsigned long long)id);
    int wanted = answer ? PyObject_IsTrue(answer) : -1;
    if (wanted < 0)
        hio_py_defer_exception(&call->read);
    Py_XDECREF(answer);
    PyGILState_Release(gil);
    return wanted;
}

/* clang-format off */
static const char *const COMPONENT_FIELDS[] = {
    "job", "i4", "file", "i4", "extent_start", "i8", "extent_end", "i8", "stripe_size", "i8",
    "stripe_count", "i8", "first_ost", "i8", NULL};
static const char *const LOG_FIELDS[] = {
    "rows", "i8", "files", "i8", "text", "i8", "metadata", "i8", HIO_PY_FACT_FIELDS, NULL};
static const char *const TEXT_JOB_FIELDS[] = {
    "first_row", "i8", "header_end", "i8", "partial", "i8", NULL};
/* clang-format on */

/* `filter` is a _core.DxtFilter. */
static bool parse_filter(dxt_call *call, PyObject *filter) {
    static const char *const keys[] = {"modules",    "ops",         "ranks", "time", "origin",
                                       "wants_file", "header_only", "bytes", NULL};
    hio_dxt_filter *f = &call->filter;
    PyObject *ranks, *time, *bytes;
    int header_only = 0;
    unsigned long long first_byte = 0, end_byte = 0;
    if (!hio_py_parse_dict(filter, "IIOOdOpO", keys, &f->modules, &f->ops, &ranks, &time,
                           &f->origin, &call->wants_file, &header_only, &bytes))
        return false;
    f->by_time = time != Py_None;
    f->by_bytes = bytes != Py_None;
    if ((f->by_time && !PyArg_ParseTuple(time, "dd", &f->from, &f->to)) ||
        (f->by_bytes && !PyArg_ParseTuple(bytes, "KK", &first_byte, &end_byte)))
        return false;
    f->first_byte = first_byte;
    f->end_byte = end_byte;
    f->header_only = header_only;
    f->by_rank = ranks != Py_None;
    f->rank_count = HIO_ANY_LENGTH;
    f->ranks = hio_py_input(&call->inputs, ranks, NPY_INT64, &f->rank_count);
    f->wants_file = call->wants_file == Py_None ? NULL : wants_file;
    f->context = call;
    return !PyErr_Occurred();
}

static bool begin(dxt_call *call, PyObject *source, PyObject *options, PyObject *filter) {
    memset(call, 0, sizeof *call);
    return parse_filter(call, filter) && hio_py_begin_read(&call->read, source, options);
}

static PyObject *optional(hio_buffer *column, int type) {
    return column->data ? hio_py_array(column, type) : Py_NewRef(Py_None);
}

static PyObject *table_to_python(hio_dxt_table *t) {
    hio_buffer *c = t->columns;
    /* clang-format off */
    return Py_BuildValue(
        "{s{sN sN sN sN sN sN sN sN sN sN} sN sN sN sN sN sN sN sN}",
        "columns",
        "module", hio_py_array(&c[HIO_DXT_MODULE], NPY_INT8),
        "op", hio_py_array(&c[HIO_DXT_OP], NPY_INT8),
        "rank", hio_py_array(&c[HIO_DXT_RANK], NPY_INT32),
        "file", hio_py_codes(&c[HIO_DXT_FILE], hio_strings_count(&t->files)),
        "host", hio_py_codes(&c[HIO_DXT_HOST], hio_strings_count(&t->hosts)),
        "segment", hio_py_array(&c[HIO_DXT_SEGMENT], NPY_INT32),
        "offset", hio_py_array(&c[HIO_DXT_OFFSET], NPY_INT64),
        "length", hio_py_array(&c[HIO_DXT_LENGTH], NPY_INT64),
        "start", hio_py_array(&c[HIO_DXT_START], NPY_DOUBLE),
        "end", hio_py_array(&c[HIO_DXT_END], NPY_DOUBLE),
        "thread", optional(&c[HIO_DXT_THREAD], NPY_UINT64),
        "listed", optional(&c[HIO_DXT_OSTS], NPY_INT32),
        "files", hio_py_strings(&t->files),
        "hosts", hio_py_strings(&t->hosts),
        "ost_lists", hio_py_strings(&t->ost_lists),
        "components", hio_py_records(&t->components, COMPONENT_FIELDS),
        "ost_ids", hio_py_array(&t->ost_ids, NPY_INT64),
        "notes", hio_py_notes(&t->notes));
    /* clang-format on */
}

static PyObject *read_dxt_text(PyObject *module, PyObject *args) {
    (void)module;
    PyObject *source, *options, *filter;
    dxt_call call;
    hio_dxt_text text;
    if (!PyArg_ParseTuple(args, "OOO", &source, &options, &filter))
        return NULL;
    if (!begin(&call, source, options, filter))
        return hio_py_done(&call.inputs, NULL);
    PyThreadState *thread = PyEval_SaveThread();
    hio_status status = hio_dxt_read_text(&call.read.source, &call.filter, &call.read.options,
                                          &text, &call.read.err);
    PyEval_RestoreThread(thread);
    PyObject *result = NULL;
    /* clang-format off */
    if (hio_py_end_read(&call.read, status))
        result = Py_BuildValue(
            "{sN sN sN sN sN sn}",
            "table", table_to_python(&text.table),
            "jobs", hio_py_records(&text.jobs, TEXT_JOB_FIELDS),
            "headers", hio_py_bytes(text.headers.data, text.headers.size),
            "mounts", hio_py_strings(&text.mounts),
            "file_mounts", hio_py_array(&text.file_mounts, NPY_INT32),
            "vector_rows", (Py_ssize_t)text.vector_rows);
    /* clang-format on */
    hio_dxt_text_release(&text);
    return hio_py_done(&call.inputs, result);
}

static PyObject *read_dxt_log(PyObject *module, PyObject *args) {
    (void)module;
    PyObject *source, *options, *filter, *step;
    const char *inflater = NULL;
    dxt_call call;
    hio_py_inflaters inflaters;
    hio_dxt_log log;
    if (!PyArg_ParseTuple(args, "OOOsO", &source, &options, &filter, &inflater, &step))
        return NULL;
    if (!begin(&call, source, options, filter))
        return hio_py_done(&call.inputs, NULL);
    hio_py_choose_inflaters(&inflaters, &call.read, inflater, step);
    PyThreadState *thread = PyEval_SaveThread();
    hio_status status = hio_dxt_read_log(&call.read.source, &call.filter, &inflaters.table,
                                         &call.read.options, &log, &call.read.err);
    PyEval_RestoreThread(thread);
    PyObject *result = NULL;
    if (hio_py_end_read(&call.read, status))
        result = Py_BuildValue("{sN sN}", "table", table_to_python(&log.table), "header",
                               hio_py_log_header(&log.container));
    hio_dxt_log_release(&log);
    return hio_py_done(&call.inputs, result);
}

static PyObject *read_dxt_logs(PyObject *module, PyObject *args) {
    (void)module;
    PyObject *paths, *options, *filter, *step;
    const char *inflater = NULL;
    dxt_call call = {0};
    hio_py_inflaters inflaters;
    hio_dxt_logs logs;
    if (!PyArg_ParseTuple(args, "OOOsO", &paths, &options, &filter, &inflater, &step))
        return NULL;
    if (!parse_filter(&call, filter) || !hio_py_begin_batch(&call.read, paths, options))
        return hio_py_done(&call.inputs, NULL);
    hio_py_choose_inflaters(&inflaters, &call.read, inflater, step);
    PyThreadState *thread = PyEval_SaveThread();
    hio_status status = hio_dxt_read_logs(call.read.paths, &call.filter, &inflaters.table,
                                          &call.read.options, &logs);
    PyEval_RestoreThread(thread);
    PyObject *result = NULL;
    /* clang-format off */
    if (hio_py_end_read(&call.read, status))
        result = Py_BuildValue(
            "{sN sN sN}",
            "table", table_to_python(&logs.table),
            "logs", hio_py_records(&logs.logs, LOG_FIELDS),
            "texts", hio_py_strings(&logs.texts));
    /* clang-format on */
    hio_dxt_logs_release(&logs);
    return hio_py_done(&call.inputs, result);
}

static PyObject *split_by_ost(PyObject *module, PyObject *args, PyObject *keywords) {
    (void)module;
    static char *names[] = {"offset", "length", "layout", "components", "ost_ids", NULL};
    PyObject *offset, *length, *layout, *components, *ost_ids;
    if (!PyArg_ParseTupleAndKeywords(args, keywords, "$OOOOO", names, &offset, &length, &layout,
                                     &components, &ost_ids))
        return NULL;
    hio_py_inputs held = {0};
    hio_striped_requests in = {
        .count = HIO_ANY_LENGTH, .component_count = HIO_ANY_LENGTH, .ost_count = HIO_ANY_LENGTH};
    in.offset = hio_py_input(&held, offset, NPY_INT64, &in.count);
    in.length = hio_py_input(&held, length, NPY_INT64, &in.count);
    in.layout = hio_py_input(&held, layout, NPY_INT32, &in.count);
    in.components = hio_py_input_records(&held, components, COMPONENT_FIELDS, &in.component_count);
    in.ost_ids = hio_py_input(&held, ost_ids, NPY_INT64, &in.ost_count);
    hio_buffer out[3] = {{0}};
    HIO_PY_RUN(hio_split_by_ost(&in, &out[0], &out[1], &out[2]));
    PyObject *result =
        Py_BuildValue("NNN", hio_py_array(&out[0], NPY_INT64), hio_py_array(&out[1], NPY_INT64),
                      hio_py_array(&out[2], NPY_INT64));
    for (int i = 0; i < 3; i++)
        hio_buffer_free(&out[i]);
    return hio_py_done(&held, result);
}

static PyMethodDef methods[] = {
    {"read_dxt_text", read_dxt_text, METH_VARARGS, NULL},
    {"read_dxt_log", read_dxt_log, METH_VARARGS, NULL},
    {"read_dxt_logs", read_dxt_logs, METH_VARARGS, NULL},
    {"split_by_ost", (PyCFunction)(void (*)(void))split_by_ost, METH_VARARGS | METH_KEYWORDS, NULL},
    {NULL, NULL, 0, NULL},
};

bool hio_py_add_dxt(PyObject *module) {
    return hio_py_add_record_type(module, "COMPONENT", COMPONENT_FIELDS) &&
           PyModule_AddFunctions(module, methods) == 0 &&
           PyModule_AddIntConstant(module, "POSIX", HIO_POSIX) == 0 &&
           PyModule_AddIntConstant(module, "MPIIO", HIO_MPIIO) == 0 &&
           PyModule_AddIntConstant(module, "READ", HIO_READ) == 0 &&
           PyModule_AddIntConstant(module, "WRITE", HIO_WRITE) == 0;
}
