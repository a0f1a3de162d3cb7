/* libdeflate is found with dlopen, so that building needs neither it nor its headers. */
#include "python/inflaters.h"
#include "python/module.h"

#include <dlfcn.h>

static void *(*deflate_open)(void);
static void (*deflate_close)(void *);
static int (*deflate_inflate)(void *, const void *, size_t, void *, size_t, size_t *, size_t *);

enum { DEFLATE_INSUFFICIENT_SPACE = 3 };

static void *open_libdeflate(void) { return deflate_open(); }
static void close_libdeflate(void *state) { deflate_close(state); }

static hio_inflate_result with_libdeflate(void *state, const char *in, size_t *in_len, char *out,
                                          size_t *out_len) {
    int result = deflate_inflate(state, in, *in_len, out, *out_len, in_len, out_len);
    if (result == 0)
        return HIO_INFLATED;
    return result == DEFLATE_INSUFFICIENT_SPACE ? HIO_NEEDS_ROOM : HIO_BAD_STREAM;
}

static const hio_whole_inflater LIBDEFLATE = {open_libdeflate, with_libdeflate, close_libdeflate};

static hio_status call_step(void *context, hio_codec codec, bool first, const char *in,
                            size_t *in_len, char *out, size_t *out_len, bool *ended) {
    hio_py_inflaters *inflaters = context;
    PyGILState_STATE gil = PyGILState_Ensure();
    PyObject *answer = PyObject_CallFunction(inflaters->step, "iiy#n", (int)codec, (int)first, in,
                                             (Py_ssize_t)*in_len, (Py_ssize_t)*out_len);
    hio_status status = answer == Py_None ? HIO_FORMAT : HIO_STOPPED;
    const char *bytes = NULL;
    Py_ssize_t made = 0;
    Py_ssize_t used = 0;
    int done = 0;
    if (answer && answer != Py_None &&
        PyArg_ParseTuple(answer, "y#np", &bytes, &made, &used, &done)) {
        status = (size_t)made <= *out_len && (size_t)used <= *in_len ? HIO_OK : HIO_FORMAT;
        *out_len = status == HIO_OK ? (size_t)made : 0;
        *in_len = (size_t)used;
        *ended = done;
        memcpy(out, bytes, *out_len);
    }
    if (status == HIO_STOPPED)
        hio_py_defer_exception(inflaters->read);
    Py_XDECREF(answer);
    PyGILState_Release(gil);
    return status;
}

void hio_py_choose_inflaters(hio_py_inflaters *inflaters, hio_py_read *read, const char *name,
                             PyObject *step) {
    *inflaters = (hio_py_inflaters){{NULL, call_step, inflaters}, read, step};
    if (strcmp(name, "libdeflate") == 0 && deflate_inflate)
        inflaters->table.whole = &LIBDEFLATE;
}

/* ISO C has no cast from an object pointer to a function pointer. */
static bool find(void *library, const char *name, void *function) {
    void *address = dlsym(library, name);
    if (address)
        memcpy(function, (const void *)&address, sizeof address);
    return address != NULL;
}

static PyObject *load_libdeflate(PyObject *module, PyObject *args) {
    (void)module;
    const char *path = NULL;
    if (!PyArg_ParseTuple(args, "y", &path))
        return NULL;
    if (deflate_inflate)
        Py_RETURN_TRUE;
    void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    return PyBool_FromLong(
        library && find(library, "libdeflate_alloc_decompressor", (void *)&deflate_open) &&
        find(library, "libdeflate_free_decompressor", (void *)&deflate_close) &&
        find(library, "libdeflate_zlib_decompress_ex", (void *)&deflate_inflate));
}

static PyMethodDef methods[] = {
    {"load_libdeflate", load_libdeflate, METH_VARARGS, NULL},
    {NULL, NULL, 0, NULL},
};

bool hio_py_add_inflaters(PyObject *module) { return PyModule_AddFunctions(module, methods) == 0; }
