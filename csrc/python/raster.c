/* Bindings of the raster. */
#include "python/module.h"

#include "raster/raster.h"

static const char *const band_fields[] = {"bottom", "f8", "top", "f8", NULL};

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

/* `dict` is a _core.Boxes. Check PyErr_Occurred afterwards. */
static hio_boxes boxes_of(hio_py_inputs *held, PyObject *dict) {
    static const char *const keys[] = {"x0",   "x1",    "lane",   "y0", "y1",
                                       "kind", "bands", "blocks", NULL};
    PyObject *x0, *x1, *lane, *y0, *y1, *kind, *bands, *blocks;
    hio_boxes b = {.count = HIO_ANY_LENGTH, .kinds = HIO_ANY_LENGTH};
    if (!hio_py_parse_dict(dict, "OOOOOOOO", keys, &x0, &x1, &lane, &y0, &y1, &kind, &bands,
                           &blocks))
        return b;
    b.x0 = hio_py_input(held, x0, NPY_DOUBLE, &b.count);
    b.x1 = hio_py_input(held, x1, NPY_DOUBLE, &b.count);
    b.lane = hio_py_input(held, lane, NPY_INT32, &b.count);
    b.y0 = hio_py_input(held, y0, NPY_DOUBLE, &b.count);
    b.y1 = hio_py_input(held, y1, NPY_DOUBLE, &b.count);
    b.kind = hio_py_input(held, kind, NPY_UINT8, &b.count);
    b.bands = hio_py_input_records(held, bands, band_fields, &b.kinds);
    size_t size = index_size(b.count);
    b.blocks = hio_py_input(held, blocks, NPY_DOUBLE, &size);
    return b;
}

/* A converter from a _core.PixelAxis. */
static int axis_of(PyObject *dict, void *into) {
    static const char *const keys[] = {"scale", "shift", "size", NULL};
    hio_axis *axis = into;
    return hio_py_parse_dict(dict, "ddi", keys, &axis->scale, &axis->shift, &axis->size);
}

static PyObject *find_boxes(PyObject *module, PyObject *args, PyObject *keywords) {
    (void)module;
    static char *keys[] = {"", "", "", "limit", NULL};
    PyObject *dict;
    hio_axis x = {0}, y = {0};
    Py_ssize_t limit = 0;
    if (!PyArg_ParseTupleAndKeywords(args, keywords, "OO&O&$n", keys, &dict, axis_of, &x, axis_of,
                                     &y, &limit))
        return NULL;
    hio_py_inputs held = {0};
    hio_buffer found = {0};
    hio_boxes boxes = boxes_of(&held, dict);
    HIO_PY_RUN(hio_raster_find(&boxes, x, y, (size_t)limit, &found));
    PyObject *result = hio_py_array(&found, NPY_INT64);
    hio_buffer_free(&found);
    return hio_py_done(&held, result);
}

static PyObject *draw_boxes(PyObject *module, PyObject *args, PyObject *keywords) {
    (void)module;
    static char *keys[] = {"", "", "", "colours", "outline", "shaded", "threads", NULL};
    PyObject *dict, *colours_object, *out;
    hio_axis x = {0}, y = {0};
    int shaded = 0;
    int threads = 0;
    if (!PyArg_ParseTupleAndKeywords(args, keywords, "OO&O&$Odpi", keys, &dict, axis_of, &x,
                                     axis_of, &y, &colours_object, &x.outline, &shaded, &threads))
        return NULL;
    y.outline = x.outline;
    hio_py_inputs held = {0};
    hio_boxes boxes = boxes_of(&held, dict);
    const uint32_t *colours = hio_py_input(&held, colours_object, NPY_UINT32, &boxes.kinds);
    uint32_t *pixels = hio_py_output(&held, NPY_UINT32, (size_t)x.size * (size_t)y.size, &out);
    HIO_PY_RUN(shaded ? hio_raster_shade(&boxes, x, y, colours, threads, pixels)
                      : hio_raster_draw(&boxes, x, y, colours, threads, pixels));
    return hio_py_done(&held, HIO_PY_RESULT("O", out));
}

static PyMethodDef methods[] = {
    {"index_boxes", index_boxes, METH_VARARGS, NULL},
    {"find_boxes", (PyCFunction)(void (*)(void))find_boxes, METH_VARARGS | METH_KEYWORDS, NULL},
    {"draw_boxes", (PyCFunction)(void (*)(void))draw_boxes, METH_VARARGS | METH_KEYWORDS, NULL},
    {NULL, NULL, 0, NULL},
};

bool hio_py_add_raster(PyObject *module) {
    return hio_py_add_record_type(module, "RASTER_BAND", band_fields) &&
           PyModule_AddIntConstant(module, "RASTER_SIDE", HIO_RASTER_SIDE) == 0 &&
           PyModule_AddFunctions(module, methods) == 0;
}
