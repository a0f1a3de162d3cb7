/* Bindings of the analysis kernels. */
#include "python/module.h"

#include "analysis/kernels.h"

static bool is_real(PyObject *array) {
    return PyArray_Check(array) && PyArray_ISFLOAT((PyArrayObject *)array);
}

static hio_grouping grouping_of(hio_py_inputs *held, PyObject *group, PyObject *order,
                                int threads) {
    hio_grouping rows = {.threads = threads, .count = HIO_ANY_LENGTH, .ordered = HIO_ANY_LENGTH};
    rows.group = hio_py_input(held, group, NPY_INT32, &rows.count);
    rows.order = hio_py_input(held, order, NPY_INT32, &rows.ordered);
    return rows;
}

static hio_intervals intervals_of(hio_py_inputs *held, PyObject *const *group_start_end) {
    hio_intervals in = {.count = HIO_ANY_LENGTH};
    in.group = hio_py_input(held, group_start_end[0], NPY_INT32, &in.count);
    in.start = hio_py_input(held, group_start_end[1], NPY_DOUBLE, &in.count);
    in.end = hio_py_input(held, group_start_end[2], NPY_DOUBLE, &in.count);
    return in;
}

static PyObject *order_rows(PyObject *module, PyObject *args) {
    (void)module;
    PyObject *group_object, *key_object;
    int threads = 0;
    if (!PyArg_ParseTuple(args, "OOi", &group_object, &key_object, &threads))
        return NULL;
    hio_py_inputs held = {0};
    hio_buffer order = {0};
    size_t count = HIO_ANY_LENGTH;
    bool real = is_real(key_object);
    const int32_t *group = hio_py_input(&held, group_object, NPY_INT32, &count);
    const void *key = hio_py_input(&held, key_object, real ? NPY_DOUBLE : NPY_INT64, &count);
    HIO_PY_RUN(hio_order_rows(group, key, real, count, threads, &order));
    PyObject *result = hio_py_array(&order, NPY_INT32);
    hio_buffer_free(&order);
    return hio_py_done(&held, result);
}

static PyObject *sweep(PyObject *args, bool tracks) {
    PyObject *group, *order, *start_object, *end_object, *first, *second;
    if (!PyArg_ParseTuple(args, "OOOO", &group, &order, &start_object, &end_object))
        return NULL;
    hio_py_inputs held = {0};
    hio_grouping rows = grouping_of(&held, group, order, 1);
    const double *start = hio_py_input(&held, start_object, NPY_DOUBLE, &rows.count);
    const double *end = hio_py_input(&held, end_object, NPY_DOUBLE, &rows.count);
    void *a = hio_py_output(&held, tracks ? NPY_INT32 : NPY_DOUBLE, rows.count, &first);
    void *b = hio_py_output(&held, tracks ? NPY_INT32 : NPY_DOUBLE, rows.count, &second);
    HIO_PY_RUN(tracks ? hio_assign_tracks(&rows, start, end, a, b)
                      : hio_sweep_time(&rows, start, end, a, b));
    return hio_py_done(&held, HIO_PY_RESULT("OO", first, second));
}

static PyObject *sweep_time(PyObject *module, PyObject *args) {
    (void)module;
    return sweep(args, false);
}

static PyObject *assign_tracks(PyObject *module, PyObject *args) {
    (void)module;
    return sweep(args, true);
}

static PyObject *classify_access(PyObject *module, PyObject *args, PyObject *keywords) {
    (void)module;
    static char *names[] = {"group", "order", "offset", "length", "threads", NULL};
    PyObject *group, *order, *offset_object, *length_object, *out;
    int threads = 0;
    if (!PyArg_ParseTupleAndKeywords(args, keywords, "OOOOi", names, &group, &order, &offset_object,
                                     &length_object, &threads))
        return NULL;
    hio_py_inputs held = {0};
    hio_grouping rows = grouping_of(&held, group, order, threads);
    const int64_t *offset = hio_py_input(&held, offset_object, NPY_INT64, &rows.count);
    const int64_t *length = hio_py_input(&held, length_object, NPY_INT64, &rows.count);
    uint8_t *pattern = hio_py_output(&held, NPY_UINT8, rows.count, &out);
    HIO_PY_RUN(hio_classify_access(&rows, offset, length, pattern));
    return hio_py_done(&held, HIO_PY_RESULT("O", out));
}

static PyObject *sweep_offsets(PyObject *module, PyObject *args, PyObject *keywords) {
    (void)module;
    static char *names[] = {"group", "order",  "offset", "length",  "process", "start",
                            "end",   "stripe", "within", "threads", NULL};
    PyObject *group, *order, *offset, *length, *process, *start, *end, *stripe, *first, *second;
    hio_extents in;
    int threads = 0;
    if (!PyArg_ParseTupleAndKeywords(args, keywords, "OOOOOOOOdi", names, &group, &order, &offset,
                                     &length, &process, &start, &end, &stripe, &in.within,
                                     &threads))
        return NULL;
    hio_py_inputs held = {0};
    hio_grouping rows = grouping_of(&held, group, order, threads);
    in.offset = hio_py_input(&held, offset, NPY_INT64, &rows.count);
    in.length = hio_py_input(&held, length, NPY_INT64, &rows.count);
    in.process = hio_py_input(&held, process, NPY_INT32, &rows.count);
    in.start = hio_py_input(&held, start, NPY_DOUBLE, &rows.count);
    in.end = hio_py_input(&held, end, NPY_DOUBLE, &rows.count);
    in.stripe = hio_py_input(&held, stripe, NPY_INT64, &rows.count);
    int64_t *repeated = hio_py_output(&held, NPY_INT64, rows.count, &first);
    uint8_t *sharing = hio_py_output(&held, NPY_UINT8, rows.count, &second);
    HIO_PY_RUN(hio_sweep_offsets(&rows, &in, repeated, sharing));
    return hio_py_done(&held, HIO_PY_RESULT("OO", first, second));
}

static PyObject *spread(PyObject *module, PyObject *args, PyObject *keywords) {
    (void)module;
    static char *names[] = {"group", "start", "end",    "weight", "first",
                            "last",  "bins",  "groups", NULL};
    PyObject *given[3], *weight_object, *out;
    double from = 0, to = 0;
    int bins = 0, groups = 0;
    if (!PyArg_ParseTupleAndKeywords(args, keywords, "OOOOddii", names, &given[0], &given[1],
                                     &given[2], &weight_object, &from, &to, &bins, &groups))
        return NULL;
    hio_py_inputs held = {0};
    hio_intervals in = intervals_of(&held, given);
    const double *weight = hio_py_input(&held, weight_object, NPY_DOUBLE, &in.count);
    double *matrix = hio_py_output(&held, NPY_DOUBLE, (size_t)bins * (size_t)groups, &out);
    HIO_PY_RUN(hio_spread(&in, weight, from, to, (size_t)bins, (size_t)groups, matrix));
    return hio_py_done(&held, HIO_PY_RESULT("O", out));
}

static PyObject *add_up(PyObject *module, PyObject *args) {
    (void)module;
    PyObject *group_object, *values_object, *out;
    Py_ssize_t groups = 0;
    if (!PyArg_ParseTuple(args, "OOn", &group_object, &values_object, &groups))
        return NULL;
    hio_py_inputs held = {0};
    size_t count = HIO_ANY_LENGTH;
    bool real = is_real(values_object);
    const int32_t *group = hio_py_input(&held, group_object, NPY_INT32, &count);
    const void *values = hio_py_input(&held, values_object, real ? NPY_DOUBLE : NPY_INT64, &count);
    void *totals = hio_py_output(&held, real ? NPY_DOUBLE : NPY_INT64, (size_t)groups, &out);
    HIO_PY_RUN(hio_add_up(group, real ? values : NULL, real ? NULL : values, count, (size_t)groups,
                          totals));
    return hio_py_done(&held, HIO_PY_RESULT("O", out));
}

static PyObject *locate(PyObject *module, PyObject *args, PyObject *keywords) {
    (void)module;
    static char *names[] = {"spans", "order", "points", "threads", NULL};
    PyObject *s[3], *p[3], *order_object, *out;
    int threads = 0;
    if (!PyArg_ParseTupleAndKeywords(args, keywords, "(OOO)O(OOO)i", names, &s[0], &s[1], &s[2],
                                     &order_object, &p[0], &p[1], &p[2], &threads))
        return NULL;
    hio_py_inputs held = {0};
    size_t ordered = HIO_ANY_LENGTH;
    hio_intervals spans = intervals_of(&held, s);
    hio_intervals points = intervals_of(&held, p);
    const int32_t *order = hio_py_input(&held, order_object, NPY_INT32, &ordered);
    int64_t *found = hio_py_output(&held, NPY_INT64, points.count, &out);
    HIO_PY_RUN(hio_locate(&spans, order, ordered, &points, threads, found));
    return hio_py_done(&held, HIO_PY_RESULT("O", out));
}

#define WITH_KEYWORDS(function)                                                                    \
    { #function, (PyCFunction)(void (*)(void))(function), METH_VARARGS | METH_KEYWORDS, NULL }

static PyMethodDef methods[] = {
    {"order_rows", order_rows, METH_VARARGS, NULL},
    {"sweep_time", sweep_time, METH_VARARGS, NULL},
    {"assign_tracks", assign_tracks, METH_VARARGS, NULL},
    WITH_KEYWORDS(classify_access),
    WITH_KEYWORDS(sweep_offsets),
    WITH_KEYWORDS(spread),
    {"add_up", add_up, METH_VARARGS, NULL},
    WITH_KEYWORDS(locate),
    {NULL, NULL, 0, NULL},
};

bool hio_py_add_analysis(PyObject *module) {
    static const struct {
        const char *name;
        int value;
    } constants[] = {
        {"ACCESS_FIRST", HIO_FIRST},          {"ACCESS_CONSECUTIVE", HIO_CONSECUTIVE},
        {"ACCESS_STRIDED", HIO_STRIDED},      {"ACCESS_FORWARD", HIO_FORWARD},
        {"ACCESS_BACKWARD", HIO_BACKWARD},    {"ACCESS_PATTERNS", HIO_PATTERNS},
        {"SHARES_STRIPE", HIO_SHARES_STRIPE}, {"SHARES_BYTES", HIO_SHARES_BYTES},
    };
    for (size_t i = 0; i < sizeof constants / sizeof *constants; i++)
        if (PyModule_AddIntConstant(module, constants[i].name, constants[i].value) != 0)
            return false;
    return PyModule_AddFunctions(module, methods) == 0;
}
