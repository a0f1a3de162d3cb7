/* Bindings of the pstats and mprofile readers. */
#include "python/module.h"

#include "mprofile/mprofile.h"
#include "pstats/files.h"
#include "pstats/sums.h"
#include "python/table.h"

/* clang-format off */
static const char *const INPUT_FIELDS[] = {"rows", "i4", "writer", "i4", NULL};
static const char *const RUN_FIELDS[] = {
    "first_row", "i8", "command_end", "i8", "has_command", "i8", NULL};
static const char *const CALL_FIELDS[] = {
    "name", "i4", "level", "i4", "mem_start", "f8", "start", "f8", "mem_end", "f8", "end", "f8",
    NULL};
/* clang-format on */

static bool begin(hio_py_read *read, PyObject *args) {
    PyObject *source, *options;
    return PyArg_ParseTuple(args, "OO", &source, &options) &&
           hio_py_begin_read(read, source, options);
}

static const char *const WRITERS[HIO_WRITERS] = {
    [HIO_BY_CPROFILE] = "cProfile",         [HIO_BY_PROFILE] = "profile", [HIO_BY_YAPPI] = "yappi",
    [HIO_BY_PYINSTRUMENT] = "pyinstrument", [HIO_BY_SAMPLER] = "sampler",
};

typedef struct {
    const char *name;
    int column;
    int type;
} named_column;

static const named_column METRICS[HIO_METRICS] = {
    {"calls", HIO_CALLS, NPY_INT64},
    {"primitive_calls", HIO_PRIMITIVE_CALLS, NPY_INT64},
    {"time", HIO_OWN_TIME, NPY_DOUBLE},
    {"time (inc)", HIO_TOTAL_TIME, NPY_DOUBLE},
};

/* Move a block into a dict of arrays: the `keys`, and then the metrics. */
static PyObject *block_to_python(hio_block *block, const named_column *keys, size_t count) {
    hio_block place = *block;
    PyObject *owner = hio_py_array(&block->bytes, NPY_UINT8);
    PyObject *dict = owner ? PyDict_New() : NULL;
    for (size_t i = 0; dict && i < count + HIO_METRICS; i++) {
        const named_column *c = i < count ? &keys[i] : &METRICS[i - count];
        place.bytes.data = PyArray_BYTES((PyArrayObject *)owner);
        PyObject *array = hio_py_part_of(owner, hio_block_column(&place, c->column), place.rows,
                                         PyArray_DescrFromType(c->type));
        if (!array || PyDict_SetItemString(dict, c->name, array) != 0)
            Py_CLEAR(dict);
        Py_XDECREF(array);
    }
    Py_XDECREF(owner);
    return dict;
}

/* Narrow a column of codes in place, and return its new type. */
static int narrow(hio_block *block, int column, const hio_strings *labels) {
    static const int types[] = {0, NPY_INT8, NPY_INT16, 0, NPY_INT32};
    hio_buffer codes = {hio_block_column(block, column), block->rows * sizeof(int32_t), 0, false};
    hio_narrow_codes(&codes, hio_strings_count(labels));
    return types[hio_code_width(hio_strings_count(labels))];
}

static PyObject *pstats_to_python(hio_pstats *s) {
    const named_column of_functions[] = {
        {"added", HIO_ADDED, NPY_BOOL},
        {"file", HIO_FILE, narrow(&s->functions, HIO_FILE, &s->files)},
        {"line", HIO_LINE, NPY_INT64},
        {"name", HIO_NAME, narrow(&s->functions, HIO_NAME, &s->names)},
    };
    static const named_column of_edges[] = {{"caller", HIO_CALLER, NPY_INT32},
                                            {"callee", HIO_CALLEE, NPY_INT32}};
    /* clang-format off */
    return Py_BuildValue(
        "{sN sN sN sN sN sN}",
        "functions", block_to_python(&s->functions, of_functions, 4),
        "edges", block_to_python(&s->edges, of_edges, 2),
        "files", hio_py_strings(&s->files),
        "names", hio_py_strings(&s->names),
        "inputs", hio_py_records(&s->inputs, INPUT_FIELDS),
        "notes", hio_py_notes(&s->notes));
    /* clang-format on */
}

static PyObject *read_pstats(PyObject *module, PyObject *args) {
    (void)module;
    hio_py_read read;
    hio_pstats s;
    if (!begin(&read, args))
        return NULL;
    PyThreadState *thread = PyEval_SaveThread();
    hio_status status = hio_pstats_read(&read.source, &read.options, &s, &read.err);
    PyEval_RestoreThread(thread);
    PyObject *result = hio_py_end_read(&read, status) ? pstats_to_python(&s) : NULL;
    hio_pstats_release(&s);
    return result;
}

static PyObject *read_pstats_files(PyObject *module, PyObject *args) {
    (void)module;
    PyObject *paths, *options;
    hio_py_read read;
    hio_pstats s;
    if (!PyArg_ParseTuple(args, "OO", &paths, &options) ||
        !hio_py_begin_batch(&read, paths, options))
        return NULL;
    PyThreadState *thread = PyEval_SaveThread();
    hio_status status = hio_pstats_read_files(read.paths, &read.options, &s);
    PyEval_RestoreThread(thread);
    PyObject *result = hio_py_end_read(&read, status) ? pstats_to_python(&s) : NULL;
    hio_pstats_release(&s);
    return result;
}

static PyObject *sums_to_python(hio_sums *sums, PyObject *group) {
    hio_buffer *m = sums->metrics;
    /* clang-format off */
    return Py_BuildValue(
        "{sO sN s{sN sN sN sN}}",
        "group", group,
        "first_rows", hio_py_array(&sums->first_rows, NPY_INT64),
        "metrics",
        METRICS[0].name, hio_py_array(&m[METRICS[0].column], METRICS[0].type),
        METRICS[1].name, hio_py_array(&m[METRICS[1].column], METRICS[1].type),
        METRICS[2].name, hio_py_array(&m[METRICS[2].column], METRICS[2].type),
        METRICS[3].name, hio_py_array(&m[METRICS[3].column], METRICS[3].type));
    /* clang-format on */
}

static PyObject *sum_rows(PyObject *module, PyObject *args) {
    (void)module;
    PyObject *first, *second, *line, *map, *m[HIO_METRICS];
    PyObject *group_array = Py_None;
    if (!PyArg_ParseTuple(args, "(OOO)O(OOOO)", &first, &second, &line, &map, &m[0], &m[1], &m[2],
                          &m[3]))
        return NULL;
    hio_py_inputs held = {0};
    hio_keyed_rows in = {.rows = HIO_ANY_LENGTH, .map_size = HIO_ANY_LENGTH};
    in.first_code = hio_py_input(&held, first, NPY_INT32, &in.rows);
    in.second_code = hio_py_input(&held, second, NPY_INT32, &in.rows);
    in.line = hio_py_input(&held, line, NPY_INT64, &in.rows);
    in.map = hio_py_input(&held, map, NPY_INT32, &in.map_size);
    in.calls = hio_py_input(&held, m[HIO_CALLS], NPY_INT64, &in.rows);
    in.primitive_calls = hio_py_input(&held, m[HIO_PRIMITIVE_CALLS], NPY_INT64, &in.rows);
    in.own_time = hio_py_input(&held, m[HIO_OWN_TIME], NPY_DOUBLE, &in.rows);
    in.total_time = hio_py_input(&held, m[HIO_TOTAL_TIME], NPY_DOUBLE, &in.rows);
    int32_t *group = in.map ? NULL : hio_py_output(&held, NPY_INT32, in.rows, &group_array);
    hio_sums sums = {0};
    HIO_PY_RUN(hio_sum_rows(&in, group, &sums));
    PyObject *result = PyErr_Occurred() ? NULL : sums_to_python(&sums, group_array);
    hio_sums_release(&sums);
    return hio_py_done(&held, result);
}

static PyObject *mprofile_to_python(hio_mprofile *p) {
    /* clang-format off */
    return Py_BuildValue(
        "{s{sN sN sN sN} sN sN sN sN sN sN sn}",
        "columns",
        "run", hio_py_array(&p->run, NPY_INT32),
        "process", hio_py_codes(&p->process, 1 + hio_strings_count(&p->children)),
        "timestamp", hio_py_array(&p->timestamp, NPY_DOUBLE),
        "mem", hio_py_array(&p->mem, NPY_DOUBLE),
        "children", hio_py_array(&p->children.bytes, NPY_INT64),
        "runs", hio_py_records(&p->runs, RUN_FIELDS),
        "commands", hio_py_bytes(p->commands.data, p->commands.size),
        "calls", hio_py_records(&p->calls, CALL_FIELDS),
        "names", hio_py_strings(&p->names),
        "notes", hio_py_notes(&p->notes),
        "vector_rows", (Py_ssize_t)p->vector_rows);
    /* clang-format on */
}

static PyObject *read_mprofile(PyObject *module, PyObject *args) {
    (void)module;
    hio_py_read read;
    hio_mprofile p;
    if (!begin(&read, args))
        return NULL;
    PyThreadState *thread = PyEval_SaveThread();
    hio_status status = hio_mprofile_read(&read.source, &read.options, &p, &read.err);
    PyEval_RestoreThread(thread);
    PyObject *result = hio_py_end_read(&read, status) ? mprofile_to_python(&p) : NULL;
    hio_mprofile_release(&p);
    return result;
}

static PyObject *read_mprofile_files(PyObject *module, PyObject *args) {
    (void)module;
    static const char *const fields[] = {"rows", "i8", "calls", "i8", "first_run", "i8", NULL};
    PyObject *paths, *options, *result = NULL;
    hio_py_read read;
    hio_mprofile p;
    hio_buffer inputs = {0};
    if (!PyArg_ParseTuple(args, "OO", &paths, &options) ||
        !hio_py_begin_batch(&read, paths, options))
        return NULL;
    PyThreadState *thread = PyEval_SaveThread();
    hio_status status = hio_mprofile_read_files(read.paths, &read.options, &p, &inputs);
    PyEval_RestoreThread(thread);
    if (hio_py_end_read(&read, status))
        result = Py_BuildValue("NN", mprofile_to_python(&p), hio_py_records(&inputs, fields));
    hio_mprofile_release(&p);
    hio_buffer_free(&inputs);
    return result;
}

static PyMethodDef methods[] = {
    {"read_pstats", read_pstats, METH_VARARGS, NULL},
    {"read_pstats_files", read_pstats_files, METH_VARARGS, NULL},
    {"sum_rows", sum_rows, METH_VARARGS, NULL},
    {"read_mprofile", read_mprofile, METH_VARARGS, NULL},
    {"read_mprofile_files", read_mprofile_files, METH_VARARGS, NULL},
    {NULL, NULL, 0, NULL},
};

bool hio_py_add_profiles(PyObject *module) {
    PyObject *writers =
        Py_BuildValue("sssss", WRITERS[0], WRITERS[1], WRITERS[2], WRITERS[3], WRITERS[4]);
    bool added = PyModule_AddObjectRef(module, "PSTATS_WRITERS", writers) == 0;
    Py_XDECREF(writers);
    return added && PyModule_AddFunctions(module, methods) == 0 &&
           PyModule_AddIntConstant(module, "PSTATS_MAX_SIZE", HIO_PSTATS_MAX_SIZE) == 0;
}
