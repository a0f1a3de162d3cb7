/* Bindings of the raster. */
#include "python/module.h"

#include "raster/raster.h"

static size_t index_size(size_t count) {
    return 2 * ((count + HIO_RASTER_BLOCK - 1) / HIO_RASTER_BLOCK);
}

static PyObject *index_boxes(PyObject *module, PyObject *args) {
    (void)module;
    PyObject *x0_object, *x1_object, *out;
    if (!PyArg_ParseTuple(args, "OO", &x0_object, &x1_object))
        return NULL;
    hio_py_inputs held = {0};
    size_t count = HIO_ANY_LENGTH;
    const double *x0 = hio_py_input(&held, x0_object, NPY_DOUBLE, &count);
    const double *x1 = hio_py_input(&held, x1_object, NPY_DOUBLE, &count);
    double *blocks = hio_py_output(&held, NPY_DOUBLE, index_size(count), &out);
    HIO_PY_RUN((hio_raster_index(x0, x1, count, blocks), HIO_OK));
    return hio_py_done(&held, HIO_PY_RESULT("O", out));
}

/* `tuple` is (x0, x1, lane, y0, y1, kind, bands, blocks). */
static hio_boxes boxes_of(hio_py_inputs *held, PyObject *tuple) {
    PyObject *x0, *x1, *lane, *y0, *y1, *kind, *bands, *blocks;
    hio_boxes b = {.count = HIO_ANY_LENGTH, .kinds = HIO_ANY_LENGTH};
    if (!PyArg_ParseTuple(tuple, "OOOOOOOO", &x0, &x1, &lane, &y0, &y1, &kind, &bands, &blocks))
        return b;
    b.x0 = hio_py_input(held, x0, NPY_DOUBLE, &b.count);
    b.x1 = hio_py_input(held, x1, NPY_DOUBLE, &b.count);
    b.lane = hio_py_input(held, lane, NPY_INT32, &b.count);
    b.y0 = hio_py_input(held, y0, NPY_DOUBLE, &b.count);
    b.y1 = hio_py_input(held, y1, NPY_DOUBLE, &b.count);
    b.kind = hio_py_input(held, kind, NPY_UINT8, &b.count);
    b.bands = hio_py_input(held, bands, NPY_DOUBLE, &b.kinds);
    b.kinds /= 2;
    size_t size = index_size(b.count);
    b.blocks = hio_py_input(held, blocks, NPY_DOUBLE, &size);
    return b;
}

static PyObject *find_boxes(PyObject *module, PyObject *args) {
    (void)module;
    PyObject *tuple;
    hio_axis x = {0}, y = {0};
    Py_ssize_t limit = 0;
    if (!PyArg_ParseTuple(args, "O!(ddi)(ddi)n", &PyTuple_Type, &tuple, &x.scale, &x.shift, &x.size,
                          &y.scale, &y.shift, &y.size, &limit))
        return NULL;
    hio_py_inputs held = {0};
    hio_buffer found = {0};
    hio_boxes boxes = boxes_of(&held, tuple);
    HIO_PY_RUN(hio_raster_find(&boxes, x, y, (size_t)limit, &found));
    PyObject *result = hio_py_array(&found, NPY_INT64);
    hio_buffer_free(&found);
    return hio_py_done(&held, result);
}

static PyObject *draw_boxes(PyObject *module, PyObject *args) {
    (void)module;
    PyObject *tuple, *colours_object, *out;
    hio_axis x, y;
    int threads = 0;
    if (!PyArg_ParseTuple(args, "O!(ddi)(ddi)Odi", &PyTuple_Type, &tuple, &x.scale, &x.shift,
                          &x.size, &y.scale, &y.shift, &y.size, &colours_object, &x.outline,
                          &threads))
        return NULL;
    y.outline = x.outline;
    hio_py_inputs held = {0};
    hio_boxes boxes = boxes_of(&held, tuple);
    const uint32_t *colours = hio_py_input(&held, colours_object, NPY_UINT32, &boxes.kinds);
    uint32_t *pixels = hio_py_output(&held, NPY_UINT32, (size_t)x.size * (size_t)y.size, &out);
    HIO_PY_RUN(hio_raster_draw(&boxes, x, y, colours, threads, pixels));
    return hio_py_done(&held, HIO_PY_RESULT("O", out));
}

static PyMethodDef methods[] = {
    {"index_boxes", index_boxes, METH_VARARGS, NULL},
    {"find_boxes", find_boxes, METH_VARARGS, NULL},
    {"draw_boxes", draw_boxes, METH_VARARGS, NULL},
    {NULL, NULL, 0, NULL},
};

bool hio_py_add_raster(PyObject *module) { return PyModule_AddFunctions(module, methods) == 0; }
