/* Bindings of the graph kernels. */
#include "python/module.h"

#include "graph/graph.h"
#include "graph/stacks.h"

static const char *const pair_fields[] = {"tail", "i4", "head", "i4", NULL};
static const char *const arc_fields[] = {"own",    "f8",   "through", "f8",     "total",
                                         "f8",     "call", "f8",      "caller", "i4",
                                         "onward", "i4",   "most",    "i4",     NULL};
static const char *const function_fields[] = {"inclusive", "f8",     "home", "i4", "recursive",
                                              "?",         "cyclic", "?",    NULL};
static const char *const stack_fields[] = {"own", "f8", "parent", "i4", "function", "i4", NULL};

static hio_graph graph_of(hio_py_inputs *held, PyObject *starts, PyObject *children) {
    hio_graph g = {HIO_ANY_LENGTH, HIO_ANY_LENGTH, NULL, NULL};
    g.starts = hio_py_input(held, starts, NPY_INT64, &g.nodes);
    g.children = hio_py_input(held, children, NPY_INT32, &g.edges);
    if (!PyErr_Occurred() && (!g.starts || !g.children || g.nodes-- == 0))
        hio_py_kernel_failed(HIO_FORMAT);
    return g;
}

/* (the int32 list, `other`) */
static PyObject *pair_of(hio_py_inputs *held, hio_buffer *list, PyObject *other) {
    PyObject *array = hio_py_array(list, NPY_INT32);
    hio_buffer_free(list);
    return hio_py_done(held, array ? Py_BuildValue("NO", array, other) : NULL);
}

static PyObject *walk(PyObject *module, PyObject *args) {
    (void)module;
    PyObject *starts, *children, *roots_object, *out;
    if (!PyArg_ParseTuple(args, "OOO", &starts, &children, &roots_object))
        return NULL;
    hio_py_inputs held = {0};
    hio_buffer order = {0};
    size_t count = HIO_ANY_LENGTH;
    hio_graph g = graph_of(&held, starts, children);
    const int32_t *roots = hio_py_input(&held, roots_object, NPY_INT32, &count);
    int32_t *depth = hio_py_output(&held, NPY_INT32, g.nodes, &out);
    HIO_PY_RUN(hio_graph_walk(&g, roots, count, &order, depth));
    return pair_of(&held, &order, out);
}

static PyObject *span(PyObject *module, PyObject *args) {
    (void)module;
    PyObject *starts, *children, *roots_object, *weights_object, *out;
    if (!PyArg_ParseTuple(args, "OOOO!", &starts, &children, &roots_object, &PyArray_Type,
                          &weights_object))
        return NULL;
    hio_py_inputs held = {0};
    hio_buffer order = {0};
    size_t count = HIO_ANY_LENGTH;
    hio_graph g = graph_of(&held, starts, children);
    const int32_t *roots = hio_py_input(&held, roots_object, NPY_INT32, &count);
    const double *weights = hio_py_input(&held, weights_object, NPY_DOUBLE, &g.edges);
    int32_t *parent = hio_py_output(&held, NPY_INT32, g.nodes, &out);
    HIO_PY_RUN(hio_graph_span(&g, weights, roots, count, &order, parent));
    return pair_of(&held, &order, out);
}

static PyObject *bypass(PyObject *module, PyObject *args) {
    (void)module;
    PyObject *starts, *children, *kept_object;
    Py_ssize_t most;
    bool complete = true;
    if (!PyArg_ParseTuple(args, "OOOn", &starts, &children, &kept_object, &most))
        return NULL;
    hio_py_inputs held = {0};
    hio_buffer pairs = {0};
    hio_graph g = graph_of(&held, starts, children);
    const bool *kept = hio_py_input(&held, kept_object, NPY_BOOL, &g.nodes);
    HIO_PY_RUN(hio_graph_bypass(&g, kept, (size_t)most, &pairs, &complete));
    PyObject *result = complete ? hio_py_records(&pairs, pair_fields) : HIO_PY_RESULT("O", Py_None);
    hio_buffer_free(&pairs);
    return hio_py_done(&held, result);
}

static PyObject *on_cycles(PyObject *module, PyObject *args) {
    (void)module;
    PyObject *starts, *children, *out;
    if (!PyArg_ParseTuple(args, "OO", &starts, &children))
        return NULL;
    hio_py_inputs held = {0};
    hio_graph g = graph_of(&held, starts, children);
    bool *cyclic = hio_py_output(&held, NPY_BOOL, g.nodes, &out);
    HIO_PY_RUN(hio_graph_cycles(&g, cyclic));
    return hio_py_done(&held, HIO_PY_RESULT("O", out));
}

static PyObject *estimate_stacks(PyObject *module, PyObject *args) {
    (void)module;
    PyObject *functions, *starts, *arcs;
    double steps;
    if (!PyArg_ParseTuple(args, "O!O!O!d", &PyArray_Type, &functions, &PyArray_Type, &starts,
                          &PyArray_Type, &arcs, &steps))
        return NULL;
    hio_py_inputs held = {0};
    hio_buffer stacks = {0};
    hio_profile p = {.function_count = HIO_ANY_LENGTH, .arc_count = HIO_ANY_LENGTH};
    p.functions = hio_py_input_records(&held, functions, function_fields, &p.function_count);
    p.arcs = hio_py_input_records(&held, arcs, arc_fields, &p.arc_count);
    size_t bounds = p.function_count + 1;
    p.starts = hio_py_input(&held, starts, NPY_INT64, &bounds);
    HIO_PY_RUN(hio_estimate_stacks(&p, steps, &stacks));
    PyObject *result = hio_py_records(&stacks, stack_fields);
    hio_buffer_free(&stacks);
    return hio_py_done(&held, result);
}

static PyObject *path_sums(PyObject *module, PyObject *args) {
    (void)module;
    PyObject *parent_object, *values_object, *out;
    if (!PyArg_ParseTuple(args, "O!O!", &PyArray_Type, &parent_object, &PyArray_Type,
                          &values_object))
        return NULL;
    hio_py_inputs held = {0};
    size_t count = HIO_ANY_LENGTH;
    const int32_t *parent = hio_py_input(&held, parent_object, NPY_INT32, &count);
    const double *values = hio_py_input(&held, values_object, NPY_DOUBLE, &count);
    double *sums = hio_py_output(&held, NPY_DOUBLE, count, &out);
    if (sums && values)
        memcpy(sums, values, count * sizeof(double));
    HIO_PY_RUN(hio_forest_descend(parent, count, sums));
    return hio_py_done(&held, HIO_PY_RESULT("O", out));
}

static PyObject *nearest_marked(PyObject *module, PyObject *args) {
    (void)module;
    PyObject *parent_object, *marked_object, *out;
    if (!PyArg_ParseTuple(args, "O!O!", &PyArray_Type, &parent_object, &PyArray_Type,
                          &marked_object))
        return NULL;
    hio_py_inputs held = {0};
    size_t count = HIO_ANY_LENGTH;
    const int32_t *parent = hio_py_input(&held, parent_object, NPY_INT32, &count);
    const bool *marked = hio_py_input(&held, marked_object, NPY_BOOL, &count);
    int32_t *nearest = hio_py_output(&held, NPY_INT32, count, &out);
    HIO_PY_RUN(hio_forest_nearest(parent, marked, count, nearest));
    return hio_py_done(&held, HIO_PY_RESULT("O", out));
}

static PyObject *outermost(PyObject *module, PyObject *args) {
    (void)module;
    PyObject *parent_object, *label_object, *out;
    if (!PyArg_ParseTuple(args, "O!O!", &PyArray_Type, &parent_object, &PyArray_Type,
                          &label_object))
        return NULL;
    hio_py_inputs held = {0};
    size_t count = HIO_ANY_LENGTH;
    const int32_t *parent = hio_py_input(&held, parent_object, NPY_INT32, &count);
    const int32_t *label = hio_py_input(&held, label_object, NPY_INT32, &count);
    bool *marks = hio_py_output(&held, NPY_BOOL, count, &out);
    HIO_PY_RUN(hio_forest_outermost(parent, label, count, marks));
    return hio_py_done(&held, HIO_PY_RESULT("O", out));
}

static PyObject *subtree_sums(PyObject *module, PyObject *args) {
    (void)module;
    PyObject *parent_object, *values_object, *out;
    if (!PyArg_ParseTuple(args, "OO!", &parent_object, &PyArray_Type, &values_object))
        return NULL;
    hio_py_inputs held = {0};
    size_t count = HIO_ANY_LENGTH;
    bool real = PyArray_ISFLOAT((PyArrayObject *)values_object);
    const int32_t *parent = hio_py_input(&held, parent_object, NPY_INT32, &count);
    const void *values = hio_py_input(&held, values_object, real ? NPY_DOUBLE : NPY_INT64, &count);
    void *sums = hio_py_output(&held, real ? NPY_DOUBLE : NPY_INT64, count, &out);
    if (sums && values)
        memcpy(sums, values, count * sizeof(double));
    HIO_PY_RUN(hio_forest_add(parent, count, real ? sums : NULL, real ? NULL : sums));
    return hio_py_done(&held, HIO_PY_RESULT("O", out));
}

static PyObject *paths(PyObject *module, PyObject *args) {
    (void)module;
    PyObject *parent_object, *label_object, *out;
    if (!PyArg_ParseTuple(args, "OO", &parent_object, &label_object))
        return NULL;
    hio_py_inputs held = {0};
    hio_buffer firsts = {0};
    size_t count = HIO_ANY_LENGTH;
    const int32_t *parent = hio_py_input(&held, parent_object, NPY_INT32, &count);
    const int32_t *label = hio_py_input(&held, label_object, NPY_INT32, &count);
    int32_t *path = hio_py_output(&held, NPY_INT32, count, &out);
    HIO_PY_RUN(hio_forest_paths(parent, label, count, path, &firsts));
    return pair_of(&held, &firsts, out);
}

static PyObject *nest(PyObject *module, PyObject *args) {
    (void)module;
    PyObject *group, *start, *end, *level, *parent_out, *depth_out;
    if (!PyArg_ParseTuple(args, "OOOO", &group, &start, &end, &level))
        return NULL;
    hio_py_inputs held = {0};
    hio_spans s = {.count = HIO_ANY_LENGTH};
    s.group = hio_py_input(&held, group, NPY_INT32, &s.count);
    s.start = hio_py_input(&held, start, NPY_DOUBLE, &s.count);
    s.end = hio_py_input(&held, end, NPY_DOUBLE, &s.count);
    s.level = hio_py_input(&held, level, NPY_INT32, &s.count);
    int32_t *parent = hio_py_output(&held, NPY_INT32, s.count, &parent_out);
    int32_t *depth = hio_py_output(&held, NPY_INT32, s.count, &depth_out);
    HIO_PY_RUN((hio_forest_nest(&s, parent, depth), HIO_OK));
    return hio_py_done(&held, HIO_PY_RESULT("OO", parent_out, depth_out));
}

static PyMethodDef methods[] = {
    {"walk", walk, METH_VARARGS, NULL},
    {"span", span, METH_VARARGS, NULL},
    {"bypass", bypass, METH_VARARGS, NULL},
    {"subtree_sums", subtree_sums, METH_VARARGS, NULL},
    {"path_sums", path_sums, METH_VARARGS, NULL},
    {"nearest_marked", nearest_marked, METH_VARARGS, NULL},
    {"outermost", outermost, METH_VARARGS, NULL},
    {"on_cycles", on_cycles, METH_VARARGS, NULL},
    {"estimate_stacks", estimate_stacks, METH_VARARGS, NULL},
    {"paths", paths, METH_VARARGS, NULL},
    {"nest", nest, METH_VARARGS, NULL},
    {NULL, NULL, 0, NULL},
};

bool hio_py_add_graph(PyObject *module) {
    return PyModule_AddFunctions(module, methods) == 0 &&
           PyModule_AddIntConstant(module, "OUTSIDE", HIO_OUTSIDE) == 0 &&
           hio_py_add_record_type(module, "PROFILE_ARC", arc_fields) &&
           hio_py_add_record_type(module, "PROFILE_FUNCTION", function_fields);
}
