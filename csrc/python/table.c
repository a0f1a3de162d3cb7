/* Bindings of what a table's DataFrame is made with: copies of columns, and sorted labels. */
#include "python/table.h"

#include "python/module.h"
#include "table/block.h"
#include "table/labels.h"

PyObject *hio_py_part_of(PyObject *owner, void *data, size_t count, PyArray_Descr *type) {
    npy_intp length = (npy_intp)count;
    if (PyErr_Occurred()) {
        Py_XDECREF(type);
        return NULL;
    }
    if (count == 0)
        return PyArray_SimpleNewFromDescr(1, &length, type);
    PyObject *part =
        PyArray_NewFromDescr(&PyArray_Type, type, 1, &length, NULL, data, NPY_ARRAY_CARRAY, NULL);
    if (part && PyArray_SetBaseObject((PyArrayObject *)part, Py_NewRef(owner)) != 0)
        Py_CLEAR(part);
    return part;
}

static bool is_plain(PyObject *object) {
    PyArrayObject *array = (PyArrayObject *)object;
    return PyArray_Check(object) && PyArray_NDIM(array) == 1 && PyArray_ISCARRAY_RO(array) &&
           PyArray_ISNUMBER(array);
}

static bool describe(PyObject *column_object, PyObject *map_object, hio_column_copy *copy) {
    PyArrayObject *column = (PyArrayObject *)column_object;
    PyArrayObject *map = map_object == Py_None ? NULL : (PyArrayObject *)map_object;
    if (!is_plain(column_object) ||
        (map && !(is_plain(map_object) && PyArray_EquivArrTypes(column, map)))) {
        PyErr_SetString(PyExc_TypeError, "expected contiguous numbers, and maps of their types");
        return false;
    }
    *copy = (hio_column_copy){.items = PyArray_DATA(column),
                              .count = (size_t)PyArray_SIZE(column),
                              .width = (size_t)PyArray_ITEMSIZE(column),
                              .map = map ? PyArray_DATA(map) : NULL,
                              .map_size = map ? (size_t)PyArray_SIZE(map) : 0};
    return true;
}

static PyObject *list_copies(PyObject *columns, const hio_column_copy *copies, hio_buffer *bytes) {
    PyObject *owner = hio_py_array(bytes, NPY_UINT8);
    PyObject *list = owner ? PyList_New(PyTuple_GET_SIZE(columns)) : NULL;
    for (Py_ssize_t c = 0; list && c < PyTuple_GET_SIZE(columns); c++) {
        PyArray_Descr *type = PyArray_DESCR((PyArrayObject *)PyTuple_GET_ITEM(columns, c));
        Py_INCREF(type);
        char *data = PyArray_BYTES((PyArrayObject *)owner) + copies[c].offset;
        PyObject *copy = hio_py_part_of(owner, data, copies[c].count, type);
        if (copy)
            PyList_SET_ITEM(list, c, copy);
        else
            Py_CLEAR(list);
    }
    Py_XDECREF(owner);
    return list;
}

static PyObject *copy_columns(PyObject *module, PyObject *args) {
    (void)module;
    PyObject *columns, *maps;
    int threads = 0;
    if (!PyArg_ParseTuple(args, "O!O!i", &PyTuple_Type, &columns, &PyTuple_Type, &maps, &threads))
        return NULL;
    Py_ssize_t count = PyTuple_GET_SIZE(columns);
    if (PyTuple_GET_SIZE(maps) != count)
        return PyErr_Format(PyExc_ValueError, "expected a map or None for each column");
    hio_column_copy *copies = PyMem_Calloc((size_t)count + 1, sizeof *copies);
    if (!copies)
        return PyErr_NoMemory();
    for (Py_ssize_t c = 0; c < count; c++)
        if (!describe(PyTuple_GET_ITEM(columns, c), PyTuple_GET_ITEM(maps, c), &copies[c]))
            break;
    hio_buffer bytes = {0};
    HIO_PY_RUN(hio_copy_columns(copies, (size_t)count, threads, &bytes));
    PyObject *list = list_copies(columns, copies, &bytes);
    hio_buffer_free(&bytes);
    PyMem_Free(copies);
    return list;
}

/* The first three arguments. `more` takes a fourth, if the format has one. */
static bool parse_labels(PyObject *args, const char *format, hio_py_inputs *held,
                         hio_packed *labels, PyObject **more) {
    Py_ssize_t size = 0;
    Py_ssize_t skip = 0;
    PyObject *ends = NULL;
    *labels = (hio_packed){.count = HIO_ANY_LENGTH};
    if (!PyArg_ParseTuple(args, format, &labels->bytes, &size, &ends, &skip, more))
        return false;
    labels->size = (size_t)size;
    labels->skip = (size_t)skip;
    labels->ends = hio_py_input(held, ends, NPY_INT64, &labels->count);
    return true;
}

static PyObject *sort_labels(PyObject *module, PyObject *args) {
    (void)module;
    hio_py_inputs held = {0};
    hio_packed labels;
    PyObject *out = NULL;
    if (!parse_labels(args, "y#On", &held, &labels, NULL))
        return NULL;
    int64_t *order = hio_py_output(&held, NPY_INT64, labels.count, &out);
    HIO_PY_RUN(hio_sort_labels(&labels, order));
    return hio_py_done(&held, HIO_PY_RESULT("O", out));
}

static PyObject *take_labels(PyObject *module, PyObject *args) {
    (void)module;
    hio_py_inputs held = {0};
    hio_packed labels;
    PyObject *chosen, *out;
    if (!parse_labels(args, "y#OnO", &held, &labels, &chosen))
        return NULL;
    size_t count = HIO_ANY_LENGTH;
    const int64_t *numbers = hio_py_input(&held, chosen, NPY_INT64, &count);
    int64_t *ends = hio_py_output(&held, NPY_INT64, count, &out);
    hio_buffer bytes = {0};
    HIO_PY_RUN(hio_take_labels(&labels, numbers, count, &bytes, ends));
    PyObject *result = HIO_PY_RESULT("NO", hio_py_bytes(bytes.data, bytes.size), out);
    hio_buffer_free(&bytes);
    return hio_py_done(&held, result);
}

static PyMethodDef methods[] = {
    {"copy_columns", copy_columns, METH_VARARGS, NULL},
    {"sort_labels", sort_labels, METH_VARARGS, NULL},
    {"take_labels", take_labels, METH_VARARGS, NULL},
    {NULL, NULL, 0, NULL},
};

bool hio_py_add_table(PyObject *module) { return PyModule_AddFunctions(module, methods) == 0; }
