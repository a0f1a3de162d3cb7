/* Bindings of the readers of samples and of folded stacks. */
#include "python/module.h"

#include "samples/folded.h"
#include "samples/reader.h"

static const char *const BLOCK[] = {"offset", "i8",   "length",  "i8",        "start",
                                    "i8",     "late", "i8",      "first_row", "i8",
                                    "rows",   "i8",   "defined", "i8",        NULL};
static const char *const SHARING[] = {"time", "i8", "private", "i8", "shared", "i8", NULL};
static const char *const THREAD[] = {"number", "i8",   "serial", "i8", "tid",
                                     "i8",     "name", "i8",     NULL};
static const char *const FRAME[] = {"function", "i4", "file", "i4", "first_line", "i4",
                                    "line",     "i4", "text", "i4", NULL};
static const char *const CONTEXT[] = {"parent", "i4", "frame", "i4", NULL};
static const char *const SITE[] = {"context", "i4",   "call", "i4", "state",
                                   "i4",      "path", "i4",   NULL};

static PyObject *scan_samples(PyObject *module, PyObject *args) {
    (void)module;
    PyObject *source, *options;
    hio_py_read read;
    hio_samples_index index;
    if (!PyArg_ParseTuple(args, "OO", &source, &options) ||
        !hio_py_begin_read(&read, source, options))
        return NULL;
    PyThreadState *thread = PyEval_SaveThread();
    hio_status status = hio_samples_scan(&read.source, &read.options, &index, &read.err);
    PyEval_RestoreThread(thread);
    const hio_samples_header *h = &index.header;
    PyObject *result = NULL;
    /* clang-format off */
    if (hio_py_end_read(&read, status))
        result = Py_BuildValue(
            "{si si si sL sL sN sN sN sn sN}",
            "rank", h->rank,
            "pid", h->pid,
            "parent", h->parent,
            "began", (long long)h->began,
            "resident", (long long)h->resident,
            "definitions", hio_py_bytes(index.definitions.data, index.definitions.size),
            "blocks", hio_py_records(&index.blocks, BLOCK),
            "sharing", hio_py_records(&index.sharing, SHARING),
            "rows", (Py_ssize_t)index.rows,
            "notes", hio_py_notes(&index.notes));
    /* clang-format on */
    hio_samples_index_release(&index);
    return result;
}

static PyObject *read_folded(PyObject *module, PyObject *args) {
    (void)module;
    static const char *const ROW[] = {"count", "f8",     "pid", "i8", "site",
                                      "i4",    "thread", "i4",  NULL};
    PyObject *source, *options;
    hio_py_read read;
    hio_folded folded;
    if (!PyArg_ParseTuple(args, "OO", &source, &options) ||
        !hio_py_begin_read(&read, source, options))
        return NULL;
    PyThreadState *thread = PyEval_SaveThread();
    hio_status status = hio_folded_read(&read.source, &read.options, &folded, &read.err);
    PyEval_RestoreThread(thread);
    const hio_buffer *definitions = &folded.definitions.bytes;
    PyObject *result = NULL;
    if (hio_py_end_read(&read, status))
        result = Py_BuildValue("NNN", hio_py_bytes(definitions->data, definitions->size),
                               hio_py_records(&folded.rows, ROW), hio_py_notes(&folded.notes));
    hio_folded_release(&folded);
    return result;
}

/* The site of each of the file's numbers, and its threads. */
static PyObject *merge_file(hio_merged *merged, PyObject *definitions) {
    char *bytes = NULL;
    Py_ssize_t size = 0;
    hio_buffer site_of = {0};
    hio_buffer threads = {0};
    if (PyErr_CheckSignals() != 0 || PyBytes_AsStringAndSize(definitions, &bytes, &size) != 0)
        return NULL;
    HIO_PY_RUN(hio_merge_definitions(merged, (hio_text){bytes, bytes + size}, &site_of, &threads));
    PyObject *pair =
        Py_BuildValue("NN", hio_py_array(&site_of, NPY_INT32), hio_py_records(&threads, THREAD));
    hio_buffer_free(&site_of);
    hio_buffer_free(&threads);
    return pair;
}

static PyObject *merge_definitions(PyObject *module, PyObject *args) {
    (void)module;
    PyObject *files;
    if (!PyArg_ParseTuple(args, "O!", &PyTuple_Type, &files))
        return NULL;
    hio_merged m = {0};
    PyObject *of_files = PyList_New(PyTuple_GET_SIZE(files));
    for (Py_ssize_t i = 0; of_files && i < PyTuple_GET_SIZE(files); i++) {
        PyObject *pair = merge_file(&m, PyTuple_GET_ITEM(files, i));
        if (pair)
            PyList_SET_ITEM(of_files, i, pair);
        else
            Py_CLEAR(of_files);
    }
    /* clang-format off */
    PyObject *result = !of_files ? NULL : Py_BuildValue(
        "{sN sN sN sN s{sN sN sN sN sN sN}}",
        "of_files", of_files,
        "frames", hio_py_records(&m.frames.bytes, FRAME),
        "contexts", hio_py_records(&m.contexts.bytes, CONTEXT),
        "sites", hio_py_records(&m.sites.bytes, SITE),
        "labels",
            "function", hio_py_strings(&m.functions),
            "file", hio_py_strings(&m.files),
            "text", hio_py_strings(&m.texts),
            "call", hio_py_strings(&m.calls),
            "path", hio_py_strings(&m.paths),
            "thread", hio_py_strings(&m.thread_names));
    /* clang-format on */
    hio_merged_release(&m);
    return result;
}

/* A column to fill, from its row `first` on. A `width` of 0 takes that of a column of codes. */
static hio_codes part(PyObject *columns, const char *name, size_t first, size_t rows,
                      size_t width) {
    PyObject *item = PyDict_GetItemString(columns, name);
    PyArrayObject *array = item && PyArray_Check(item) ? (PyArrayObject *)item : NULL;
    if (array && PyArray_ISCARRAY(array) && PyArray_ISNUMBER(array)) {
        size_t own = (size_t)PyArray_ITEMSIZE(array);
        size_t size = (size_t)PyArray_SIZE(array);
        if ((width ? own == width : own <= 4) && first <= size && rows <= size - first)
            return (hio_codes){PyArray_BYTES(array) + (first * own), own};
    }
    hio_py_kernel_failed(HIO_FORMAT);
    return (hio_codes){0};
}

static void take_columns(PyObject *columns, size_t first, hio_samples_columns *out) {
#define NUMBERS(member, name)                                                                      \
    (out->member = (void *)part(columns, name, first, out->rows, sizeof *out->member).items)
    out->threads = part(columns, "thread", first, out->rows, 0);
    out->functions = part(columns, "function", first, out->rows, 0);
    out->files = part(columns, "file", first, out->rows, 0);
    NUMBERS(ranks, "rank");
    NUMBERS(pids, "pid");
    NUMBERS(lines, "line");
    NUMBERS(sites, "site");
    NUMBERS(reads, "reads");
    NUMBERS(writes, "writes");
    NUMBERS(starts, "start");
    NUMBERS(times, "time");
    NUMBERS(cpus, "cpu");
    NUMBERS(growths, "growth");
    NUMBERS(bytes_read, "bytes_read");
    NUMBERS(bytes_written, "bytes_written");
#undef NUMBERS
}

static PyObject *fill_samples(PyObject *module, PyObject *args) {
    (void)module;
    static const char *const keys[] = {"blocks", "site_of",   "thread_of", "innermost",
                                       "rank",   "pid",       "began",     "first_row",
                                       "rows",   "durations", NULL};
    PyObject *source, *options, *place, *columns, *blocks, *site_of, *thread_of, *innermost,
        *durations;
    hio_samples_columns out = {.block_count = HIO_ANY_LENGTH, .numbers = HIO_ANY_LENGTH};
    Py_ssize_t first = 0;
    Py_ssize_t rows = 0;
    if (!PyArg_ParseTuple(args, "OOOO!", &source, &options, &place, &PyDict_Type, &columns) ||
        !hio_py_parse_dict(place, "OOOOiidnnO", keys, &blocks, &site_of, &thread_of, &innermost,
                           &out.rank, &out.pid, &out.began, &first, &rows, &durations))
        return NULL;
    hio_py_inputs held = {0};
    hio_py_read read;
    size_t codes = HIO_ANY_LENGTH;
    out.rows = (size_t)rows;
    out.blocks = hio_py_input_records(&held, blocks, BLOCK, &out.block_count);
    out.site_of = hio_py_input(&held, site_of, NPY_INT32, &out.numbers);
    out.thread_of = hio_py_input(&held, thread_of, NPY_INT32, &out.numbers);
    out.innermost = hio_py_input(&held, innermost, NPY_INT32, &codes);
    out.site_count = codes * sizeof(int32_t) / sizeof(hio_innermost);
    out.durations = (void *)part(place, "durations", 0, out.block_count, sizeof(int64_t)).items;
    take_columns(columns, (size_t)first, &out);
    if (PyErr_Occurred() || !hio_py_begin_read(&read, source, options))
        return hio_py_done(&held, NULL);
    PyThreadState *thread = PyEval_SaveThread();
    hio_status status = hio_samples_fill(&read.source, &read.options, &out, &read.err);
    PyEval_RestoreThread(thread);
    return hio_py_done(&held, hio_py_end_read(&read, status) ? Py_NewRef(Py_None) : NULL);
}

static PyMethodDef methods[] = {
    {"scan_samples", scan_samples, METH_VARARGS, NULL},
    {"read_folded", read_folded, METH_VARARGS, NULL},
    {"merge_definitions", merge_definitions, METH_VARARGS, NULL},
    {"fill_samples", fill_samples, METH_VARARGS, NULL},
    {NULL, NULL, 0, NULL},
};

bool hio_py_add_samples(PyObject *module) {
    return PyModule_AddFunctions(module, methods) == 0 &&
           PyModule_AddIntConstant(module, "SAMPLES_HEADER_SIZE", sizeof(hio_samples_header)) == 0;
}
