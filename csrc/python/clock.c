/* Bindings of the clock. */
#include "python/clock.h"

#include "regions/clock.h"

static const char LINES[] = "hatchio.lines";
static const char *const SEARCH[] = {"first", "i8", "count", "i8", "owner",    "i8", "low", "f8",
                                     "high",  "f8", "reach", "f8", "rounding", "f8", NULL};
static const char *const FIT[] = {"offset",    "f8",      "low", "f8",      "high",
                                  "f8",        "inside",  "f8",  "outcome", "i8",
                                  "quantiles", "(65,)f8", NULL};
_Static_assert(HIO_QUANTILES == 65, "FIT has their number");

/* The lines, with the arrays that they borrow. */
typedef struct {
    hio_lines lines;
    hio_py_inputs held;
} held_lines;

static void free_lines(PyObject *capsule) {
    held_lines *each = PyCapsule_GetPointer(capsule, LINES);
    hio_lines_release(&each->lines);
    hio_py_done(&each->held, NULL);
    PyMem_Free(each);
}

static hio_timed timed_of(hio_py_inputs *held, PyObject *process, PyObject *start, PyObject *end) {
    hio_timed timed = {.count = HIO_ANY_LENGTH};
    timed.start = hio_py_input(held, start, NPY_DOUBLE, &timed.count);
    timed.end = hio_py_input(held, end, NPY_DOUBLE, &timed.count);
    if (process)
        timed.process = hio_py_input(held, process, NPY_INT32, &timed.count);
    return timed;
}

static PyObject *flatten_stays(PyObject *module, PyObject *args) {
    (void)module;
    PyObject *process, *start, *end, *order_object;
    if (!PyArg_ParseTuple(args, "OOOO", &process, &start, &end, &order_object))
        return NULL;
    held_lines *out = PyMem_Calloc(1, sizeof *out);
    PyObject *capsule = out ? PyCapsule_New(out, LINES, free_lines) : PyErr_NoMemory();
    if (!out || !capsule) {
        PyMem_Free(out);
        return NULL;
    }
    hio_py_inputs held = {0};
    size_t ordered = HIO_ANY_LENGTH;
    hio_timed stays = timed_of(&out->held, process, start, end);
    const int32_t *order = hio_py_input(&held, order_object, NPY_INT32, &ordered);
    HIO_PY_RUN(hio_lines_build(&stays, order, ordered, &out->lines));
    if (PyErr_Occurred())
        Py_CLEAR(capsule);
    return hio_py_done(&held, capsule);
}

static PyObject *fit_clocks(PyObject *module, PyObject *args) {
    (void)module;
    PyObject *capsule, *start, *end, *searches_object;
    int threads = 0;
    if (!PyArg_ParseTuple(args, "OOOOi", &capsule, &start, &end, &searches_object, &threads))
        return NULL;
    const held_lines *in = PyCapsule_GetPointer(capsule, LINES);
    if (!in)
        return NULL;
    hio_py_inputs held = {0};
    hio_buffer fits = {0};
    size_t count = HIO_ANY_LENGTH;
    hio_timed sample = timed_of(&held, NULL, start, end);
    const hio_search *searches = hio_py_input_records(&held, searches_object, SEARCH, &count);
    HIO_PY_RUN(hio_buffer_zeros(&fits, count, sizeof(hio_fit)));
    HIO_PY_RUN(
        hio_fit_clocks(&in->lines, &sample, searches, count, threads, HIO_ITEMS(fits, hio_fit)));
    PyObject *result = hio_py_records(&fits, FIT);
    hio_buffer_free(&fits);
    return hio_py_done(&held, result);
}

static PyObject *place_requests(PyObject *module, PyObject *args) {
    (void)module;
    PyObject *capsule, *process, *start, *end, *owner, *fits, *rounding, *found_array;
    PyObject *risk_array = Py_None;
    hio_clocks clocks = {.count = HIO_ANY_LENGTH};
    int threads = 0;
    if (!PyArg_ParseTuple(args, "O(OOO)OdOOi", &capsule, &process, &start, &end, &owner,
                          &clocks.base, &fits, &rounding, &threads))
        return NULL;
    const held_lines *in = PyCapsule_GetPointer(capsule, LINES);
    if (!in)
        return NULL;
    hio_py_inputs held = {0};
    hio_timed requests = timed_of(&held, process, start, end);
    clocks.owner = hio_py_input(&held, owner, NPY_INT32, &clocks.count);
    clocks.fits = hio_py_input_records(&held, fits, FIT, &clocks.count);
    clocks.rounding = hio_py_input(&held, rounding, NPY_DOUBLE, &clocks.count);
    int64_t *found = hio_py_output(&held, NPY_INT64, requests.count, &found_array);
    float *risk = NULL;
    if (rounding != Py_None)
        risk = hio_py_output(&held, NPY_FLOAT32, requests.count, &risk_array);
    HIO_PY_RUN((hio_place_requests(&in->lines, &requests, &clocks, threads, found, risk), HIO_OK));
    return hio_py_done(&held, HIO_PY_RESULT("OO", found_array, risk_array));
}

static PyMethodDef methods[] = {
    {"flatten_stays", flatten_stays, METH_VARARGS, NULL},
    {"fit_clocks", fit_clocks, METH_VARARGS, NULL},
    {"place_requests", place_requests, METH_VARARGS, NULL},
    {NULL, NULL, 0, NULL},
};

bool hio_py_add_clock(PyObject *module) {
    return PyModule_AddFunctions(module, methods) == 0 &&
           hio_py_add_record_type(module, "SEARCH", SEARCH) &&
           hio_py_add_record_type(module, "FIT", FIT) &&
           PyModule_AddIntConstant(module, "FIT_FOUND", HIO_FIT_FOUND) == 0 &&
           PyModule_AddIntConstant(module, "FIT_FLAT", HIO_FIT_FLAT) == 0 &&
           PyModule_AddIntConstant(module, "FIT_NOWHERE", HIO_FIT_NOWHERE) == 0 &&
           PyModule_AddIntConstant(module, "FIT_TOO_MANY", HIO_FIT_TOO_MANY) == 0;
}
