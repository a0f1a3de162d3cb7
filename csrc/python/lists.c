/* Python lists from columns, where a view or a drop-in must have an object for each value. */
#include "python/module.h"

static PyObject *decode(PyObject *module, PyObject *args) {
    (void)module;
    const char *bytes = NULL;
    Py_ssize_t size = 0;
    Py_ssize_t skip = 0;
    PyObject *ends_object = NULL;
    if (!PyArg_ParseTuple(args, "y#On", &bytes, &size, &ends_object, &skip))
        return NULL;
    hio_py_inputs held = {0};
    size_t count = HIO_ANY_LENGTH;
    const int64_t *ends = hio_py_input(&held, ends_object, NPY_INT64, &count);
    PyObject *list = ends ? PyList_New((Py_ssize_t)count) : NULL;
    for (size_t i = 0; list && i < count; i++) {
        int64_t from = (i > 0 ? ends[i - 1] : 0) + skip;
        PyObject *text = from >= 0 && from <= ends[i] && ends[i] <= size
                             ? PyUnicode_DecodeUTF8(bytes + from, ends[i] - from, NULL)
                             : PyErr_Format(PyExc_ValueError, "the ends do not fit the bytes");
        if (text)
            PyList_SET_ITEM(list, (Py_ssize_t)i, text);
        else
            Py_CLEAR(list);
    }
    return hio_py_done(&held, list);
}

typedef struct {
    const int8_t *op;
    const int64_t *offset, *length;
    const double *start, *end;
    PyObject *op_names[2];
} requests;

static PyObject *flat_list(const requests *r, const int32_t *rows, Py_ssize_t count) {
    PyObject *list = PyList_New(5 * count);
    for (Py_ssize_t i = 0; list && i < count; i++) {
        int32_t row = rows[i];
        bool same_length = i > 0 && r->length[row] == r->length[rows[i - 1]];
        PyObject **cells = &PyList_GET_ITEM(list, 5 * i);
        cells[0] = Py_NewRef(r->op_names[r->op[row] != 0]);
        cells[1] = PyLong_FromLongLong(r->offset[row]);
        cells[2] = same_length ? Py_NewRef(cells[-3]) : PyLong_FromLongLong(r->length[row]);
        cells[3] = PyFloat_FromDouble(r->start[row]);
        cells[4] = PyFloat_FromDouble(r->end[row]);
        if (!cells[1] || !cells[2] || !cells[3] || !cells[4])
            Py_CLEAR(list);
    }
    return list;
}

static PyObject *flat_lists(PyObject *module, PyObject *args) {
    (void)module;
    PyObject *c[5], *order_object, *sizes_object;
    requests r;
    if (!PyArg_ParseTuple(args, "(OOOOO)(OO)OO", &c[0], &c[1], &c[2], &c[3], &c[4], &r.op_names[0],
                          &r.op_names[1], &order_object, &sizes_object))
        return NULL;
    hio_py_inputs held = {0};
    size_t count = HIO_ANY_LENGTH;
    size_t groups = HIO_ANY_LENGTH;
    r.op = hio_py_input(&held, c[0], NPY_INT8, &count);
    r.offset = hio_py_input(&held, c[1], NPY_INT64, &count);
    r.length = hio_py_input(&held, c[2], NPY_INT64, &count);
    r.start = hio_py_input(&held, c[3], NPY_DOUBLE, &count);
    r.end = hio_py_input(&held, c[4], NPY_DOUBLE, &count);
    const int32_t *order = hio_py_input(&held, order_object, NPY_INT32, &count);
    const int64_t *sizes = hio_py_input(&held, sizes_object, NPY_INT64, &groups);
    PyObject *lists = PyErr_Occurred() ? NULL : PyList_New((Py_ssize_t)groups);
    for (size_t g = 0, done = 0; lists && g < groups; done += (size_t)sizes[g++]) {
        PyObject *list = (uint64_t)sizes[g] <= count - done
                             ? flat_list(&r, order + done, sizes[g])
                             : PyErr_Format(PyExc_ValueError, "the sizes exceed the rows");
        if (list)
            PyList_SET_ITEM(lists, (Py_ssize_t)g, list);
        else
            Py_CLEAR(lists);
    }
    return hio_py_done(&held, lists);
}

static PyMethodDef methods[] = {
    {"decode", decode, METH_VARARGS, NULL},
    {"flat_lists", flat_lists, METH_VARARGS, NULL},
    {NULL, NULL, 0, NULL},
};

bool hio_py_add_lists(PyObject *module) { return PyModule_AddFunctions(module, methods) == 0; }
