/* Bindings of the pstats and mprofile readers. */
#include "python/module.h"

#include "mprofile/mprofile.h"
#include "pstats/pstats.h"

/* clang-format off */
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

static PyObject *metrics_to_python(hio_buffer *columns) {
    /* clang-format off */
    return Py_BuildValue(
        "{sN sN sN sN}",
        "calls", hio_py_array(&columns[HIO_CALLS], NPY_INT64),
        "primitive_calls", hio_py_array(&columns[HIO_PRIMITIVE_CALLS], NPY_INT64),
        "time", hio_py_array(&columns[HIO_OWN_TIME], NPY_DOUBLE),
        "time (inc)", hio_py_array(&columns[HIO_TOTAL_TIME], NPY_DOUBLE));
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
    PyObject *result = NULL;
    /* clang-format off */
    if (hio_py_end_read(&read, status))
        result = Py_BuildValue(
            "{sN sN sN sN sn sN sN sN sN sN sN sN}",
            "file", hio_py_codes(&s.file, hio_strings_count(&s.files)),
            "line", hio_py_array(&s.line, NPY_INT64),
            "name", hio_py_codes(&s.name, hio_strings_count(&s.names)),
            "metrics", metrics_to_python(s.metrics),
            "entries", (Py_ssize_t)s.entries,
            "files", hio_py_strings(&s.files),
            "names", hio_py_strings(&s.names),
            "caller", hio_py_array(&s.caller, NPY_INT32),
            "callee", hio_py_array(&s.callee, NPY_INT32),
            "edge_metrics", metrics_to_python(s.edge_metrics),
            "sampled", PyBool_FromLong(s.sampled),
            "notes", hio_py_notes(&s.notes));
    /* clang-format on */
    hio_pstats_release(&s);
    return result;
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
    PyObject *result = NULL;
    /* clang-format off */
    if (hio_py_end_read(&read, status))
        result = Py_BuildValue(
            "{s{sN sN sN sN} sN sN sN sN sN sN sn}",
            "columns",
            "run", hio_py_array(&p.run, NPY_INT32),
            "process", hio_py_codes(&p.process, 1 + hio_strings_count(&p.children)),
            "timestamp", hio_py_array(&p.timestamp, NPY_DOUBLE),
            "mem", hio_py_array(&p.mem, NPY_DOUBLE),
            "children", hio_py_array(&p.children.bytes, NPY_INT64),
            "runs", hio_py_records(&p.runs, RUN_FIELDS),
            "commands", hio_py_bytes(p.commands.data, p.commands.size),
            "calls", hio_py_records(&p.calls, CALL_FIELDS),
            "names", hio_py_strings(&p.names),
            "notes", hio_py_notes(&p.notes),
            "vector_rows", (Py_ssize_t)p.vector_rows);
    /* clang-format on */
    hio_mprofile_release(&p);
    return result;
}

static PyMethodDef methods[] = {
    {"read_pstats", read_pstats, METH_VARARGS, NULL},
    {"read_mprofile", read_mprofile, METH_VARARGS, NULL},
    {NULL, NULL, 0, NULL},
};

bool hio_py_add_profiles(PyObject *module) {
    return PyModule_AddFunctions(module, methods) == 0 &&
           PyModule_AddIntConstant(module, "PSTATS_MAX_SIZE", HIO_PSTATS_MAX_SIZE) == 0;
}
