/* Fast inflaters are found with dlopen, so that building needs neither their headers nor them. */
#include "python/inflaters.h"
#include "python/module.h"

#include <dlfcn.h>

static void *(*deflate_open)(void);
static void (*deflate_close)(void *);
static int (*deflate_inflate)(void *, const void *, size_t, void *, size_t, size_t *, size_t *);
static int (*zlib_uncompress)(void *, unsigned long *, const void *, unsigned long *);

/* How many streams each inflater has finished, so that a test can tell which one ran. */
static _Atomic size_t by_libdeflate, by_zlib, by_python;

enum { DEFLATE_INSUFFICIENT_SPACE = 3, ZLIB_BUFFER_ERROR = -5 };

static void *open_libdeflate(void) { return deflate_open(); }
static void close_libdeflate(void *state) { deflate_close(state); }

static hio_inflate_result with_libdeflate(void *state, const char *in, size_t *in_len, char *out,
                                          size_t *out_len) {
    int result = deflate_inflate(state, in, *in_len, out, *out_len, in_len, out_len);
    if (result == 0) {
        by_libdeflate++;
        return HIO_INFLATED;
    }
    return result == DEFLATE_INSUFFICIENT_SPACE ? HIO_NEEDS_ROOM : HIO_BAD_STREAM;
}

static void *open_zlib(void) { return (void *)&zlib_uncompress; } /* it keeps no state */
static void close_zlib(void *state) { (void)state; }

static hio_inflate_result with_zlib(void *state, const char *in, size_t *in_len, char *out,
                                    size_t *out_len) {
    (void)state;
    unsigned long used = *in_len;
    unsigned long made = *out_len;
    if (made == 0) /* zlib would inflate into a byte of its own, and call the overflow corrupt */
        return HIO_NEEDS_ROOM;
    int result = zlib_uncompress(out, &made, in, &used);
    *in_len = used;
    *out_len = made;
    if (result == 0) {
        by_zlib++;
        return HIO_INFLATED;
    }
    return result == ZLIB_BUFFER_ERROR ? HIO_NEEDS_ROOM : HIO_BAD_STREAM;
}

static const hio_whole_inflater LIBDEFLATE = {open_libdeflate, with_libdeflate, close_libdeflate};
static const hio_whole_inflater ZLIB = {open_zlib, with_zlib, close_zlib};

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
        by_python += *ended;
        memcpy(out, bytes, *out_len);
    }
    if (status == HIO_STOPPED)
        hio_py_defer_exception(inflaters->read);
    Py_XDECREF(answer);
    PyGILState_Release(gil);
    return status;
}

void hio_py_choose_inflaters(hio_py_inflaters *inflaters, hio_py_read *read, const char *whole,
                             PyObject *step) {
    *inflaters = (hio_py_inflaters){{NULL, call_step, inflaters}, read, step};
    if (strcmp(whole, "libdeflate") == 0 && deflate_inflate)
        inflaters->table.whole = &LIBDEFLATE;
    if (strcmp(whole, "zlib") == 0 && zlib_uncompress)
        inflaters->table.whole = &ZLIB;
}

/* ISO C has no cast from an object pointer to a function pointer. */
static bool find(void *library, const char *name, void *function) {
    void *address = dlsym(library, name);
    if (address)
        memcpy(function, (const void *)&address, sizeof address);
    return address != NULL;
}

static PyObject *load_inflater(PyObject *module, PyObject *args) {
    (void)module;
    const char *kind = NULL;
    const char *path = NULL;
    if (!PyArg_ParseTuple(args, "sy", &kind, &path))
        return NULL;
    bool is_zlib = strcmp(kind, "zlib") == 0;
    if (is_zlib ? zlib_uncompress != NULL : deflate_inflate != NULL)
        Py_RETURN_TRUE;
    void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    if (!library)
        Py_RETURN_FALSE;
    return PyBool_FromLong(
        is_zlib ? find(library, "uncompress2", (void *)&zlib_uncompress)
                : find(library, "libdeflate_alloc_decompressor", (void *)&deflate_open) &&
                      find(library, "libdeflate_free_decompressor", (void *)&deflate_close) &&
                      find(library, "libdeflate_zlib_decompress_ex", (void *)&deflate_inflate));
}

static PyObject *streams_inflated(PyObject *module, PyObject *unused) {
    (void)module, (void)unused;
    return Py_BuildValue("{sn sn sn}", "libdeflate", (Py_ssize_t)by_libdeflate, "zlib",
                         (Py_ssize_t)by_zlib, "python", (Py_ssize_t)by_python);
}

static PyMethodDef methods[] = {
    {"streams_inflated", streams_inflated, METH_NOARGS, NULL},
    {"load_inflater", load_inflater, METH_VARARGS, NULL},
    {NULL, NULL, 0, NULL},
};

bool hio_py_add_inflaters(PyObject *module) { return PyModule_AddFunctions(module, methods) == 0; }
