/* Bindings of the region reader. */
#include "python/module.h"

#include "python/clock.h"
#include "regions/reader.h"

static const char *const BLOCK[] = {
    "offset",   "i8", "data_offset", "i8", "first_row", "i8", "spans",        "i8", "ends", "i8",
    "checksum", "i8", "names",       "i8", "now",       "i8", "last_written", "i8", NULL};

static PyObject *index_to_python(hio_regions_index *index) {
    const hio_regions_header *h = &index->header;
    /* clang-format off */
    return Py_BuildValue(
        "{si si si si sL sL sN sN sN sN sn sI sL sN}",
        "rank", h->rank,
        "ranks", h->ranks,
        "pid", h->pid,
        "parent", h->parent,
        "now", (long long)h->now,
        "wall", (long long)h->wall,
        "host", hio_py_bytes(h->host, strnlen(h->host, sizeof h->host)),
        "job", hio_py_bytes(h->job, strnlen(h->job, sizeof h->job)),
        "blocks", hio_py_records(&index->blocks, BLOCK),
        "names", hio_py_bytes(index->names.data, index->names.size),
        "rows", (Py_ssize_t)index->rows,
        "lanes", index->lanes,
        "wall_jump", (long long)index->wall_jump,
        "notes", hio_py_notes(&index->notes));
    /* clang-format on */
}

static PyObject *scan_regions(PyObject *module, PyObject *args) {
    (void)module;
    PyObject *source, *options;
    hio_py_read read;
    hio_regions_index index;
    if (!PyArg_ParseTuple(args, "OO", &source, &options) ||
        !hio_py_begin_read(&read, source, options))
        return NULL;
    PyThreadState *thread = PyEval_SaveThread();
    hio_status status = hio_regions_scan(&read.source, &read.options, &index, &read.err);
    PyEval_RestoreThread(thread);
    PyObject *result = hio_py_end_read(&read, status) ? index_to_python(&index) : NULL;
    hio_regions_index_release(&index);
    return result;
}

static PyObject *scan_region_files(PyObject *module, PyObject *args) {
    (void)module;
    PyObject *paths, *options;
    hio_py_read read;
    hio_buffer files = {0};
    if (!PyArg_ParseTuple(args, "OO", &paths, &options) ||
        !hio_py_begin_batch(&read, paths, options))
        return NULL;
    PyThreadState *thread = PyEval_SaveThread();
    hio_status status = hio_regions_scan_files(read.paths, &read.options, &files);
    PyEval_RestoreThread(thread);
    PyObject *list = hio_py_end_read(&read, status) ? PyList_New(0) : NULL;
    for (size_t i = 0; list && i < HIO_COUNT(files, hio_scanned_file); i++) {
        hio_scanned_file *file = HIO_ITEMS(files, hio_scanned_file) + i;
        PyObject *pair = Py_BuildValue("NN", index_to_python(&file->index),
                                       hio_py_bytes(file->content.data, file->content.size));
        hio_buffer_free(&file->content);
        if (!pair || PyList_Append(list, pair) != 0)
            Py_CLEAR(list);
        Py_XDECREF(pair);
    }
    hio_scanned_files_release(&files);
    return list;
}

/* The data of a column to fill. A `width` of 0 takes the column's own. */
static void *column(PyObject *array, size_t rows, size_t *width) {
    PyArrayObject *a = (PyArrayObject *)array;
    bool fits = PyArray_Check(array) && PyArray_ISCARRAY(a) && (size_t)PyArray_SIZE(a) == rows;
    if (fits && *width == 0)
        *width = (size_t)PyArray_ITEMSIZE(a);
    if (fits && *width == (size_t)PyArray_ITEMSIZE(a))
        return PyArray_DATA(a);
    hio_py_kernel_failed(HIO_FORMAT);
    return NULL;
}

static PyObject *fill_regions(PyObject *module, PyObject *args) {
    (void)module;
    static const char *const place_keys[] = {"blocks", "name_codes", "rank", "first_lane",
                                             "lanes",  "zero",       "rows", NULL};
    static const char *const column_keys[] = {"rank",  "thread", "name", "depth",
                                              "start", "end",    "open", NULL};
    PyObject *source, *options, *place, *columns, *blocks, *codes, *c[7];
    hio_regions_columns out = {.block_count = HIO_ANY_LENGTH, .name_count = HIO_ANY_LENGTH};
    long long zero = 0;
    Py_ssize_t rows = 0;
    if (!PyArg_ParseTuple(args, "OOOO", &source, &options, &place, &columns) ||
        !hio_py_parse_dict(place, "OOiiILn", place_keys, &blocks, &codes, &out.rank,
                           &out.first_lane, &out.lanes, &zero, &rows) ||
        !hio_py_parse_dict(columns, "OOOOOOO", column_keys, &c[0], &c[1], &c[2], &c[3], &c[4],
                           &c[5], &c[6]))
        return NULL;
    hio_py_inputs held = {0};
    hio_py_read read;
    out.zero = zero;
    out.rows = (size_t)rows;
    out.blocks = hio_py_input_records(&held, blocks, BLOCK, &out.block_count);
    out.name_codes = hio_py_input(&held, codes, NPY_INT32, &out.name_count);
    out.ranks = column(c[0], out.rows, &(size_t){4});
    out.threads = column(c[1], out.rows, &(size_t){4});
    out.names = column(c[2], out.rows, &out.name_width);
    out.depths = column(c[3], out.rows, &(size_t){4});
    out.starts = column(c[4], out.rows, &(size_t){8});
    out.ends = column(c[5], out.rows, &(size_t){8});
    out.open = column(c[6], out.rows, &(size_t){1});
    if (PyErr_Occurred() || !hio_py_begin_read(&read, source, options))
        return hio_py_done(&held, NULL);
    PyThreadState *thread = PyEval_SaveThread();
    hio_status status = hio_regions_fill(&read.source, &read.options, &out, &read.err);
    PyEval_RestoreThread(thread);
    return hio_py_done(&held, hio_py_end_read(&read, status) ? Py_NewRef(Py_None) : NULL);
}

static PyMethodDef methods[] = {
    {"scan_regions", scan_regions, METH_VARARGS, NULL},
    {"scan_region_files", scan_region_files, METH_VARARGS, NULL},
    {"fill_regions", fill_regions, METH_VARARGS, NULL},
    {NULL, NULL, 0, NULL},
};

bool hio_py_add_regions(PyObject *module) {
    return PyModule_AddFunctions(module, methods) == 0 &&
           PyModule_AddIntConstant(module, "REGIONS_HEADER_SIZE", sizeof(hio_regions_header)) ==
               0 &&
           hio_py_add_clock(module);
}
