/* What all bindings share: arrays in and out, and a call into the core without the GIL. */
#ifndef HIO_PYTHON_BRIDGE_H
#define HIO_PYTHON_BRIDGE_H

#define PY_SSIZE_T_CLEAN
#include <Python.h>

#define NPY_NO_DEPRECATED_API NPY_2_0_API_VERSION
#define NPY_TARGET_VERSION NPY_2_0_API_VERSION
#define PY_ARRAY_UNIQUE_SYMBOL hio_numpy_api
#ifndef HIO_IMPORTS_NUMPY
#define NO_IMPORT_ARRAY
#endif
#include <numpy/arrayobject.h>

#include "core/batch.h"
#include "core/intern.h"

/* _core.ParseError, whose one argument is a _core.Fault. */
extern PyObject *hio_py_parse_error;

/* One read. The core calls back from any thread, so an exception waits here until it returns. */
typedef struct {
    hio_source source;
    hio_options options;
    hio_error err;
    Py_buffer memory;
    hio_paths paths;
    PyObject *held_paths;
    PyObject *read;
    PyObject *progress;
    PyObject *exception[3];
} hio_py_read;

/* `source` is a descriptor of a regular file, a buffer, or a stream: a pair of its readinto
 * method and whether any thread may call that. It is NULL for a reader that opens its own.
 * `options` is a _core.ReadOptions. On success, end the read. */
bool hio_py_begin_read(hio_py_read *read, PyObject *source, PyObject *options);

/* The same for a batch: `paths` is a list of bytes, and read->paths then has them. */
bool hio_py_begin_batch(hio_py_read *read, PyObject *paths, PyObject *options);

/* Take a TypedDict apart, as PyArg_ParseTupleAndKeywords takes keywords. `keys` ends with NULL. */
bool hio_py_parse_dict(PyObject *dict, const char *format, const char *const keys[], ...);

/* True for HIO_OK; otherwise an exception is set. */
bool hio_py_end_read(hio_py_read *read, hio_status status);

/* In a callback, with the GIL: keep the current exception for hio_py_end_read. */
void hio_py_defer_exception(hio_py_read *read);

/* Each of these returns a new reference, or NULL with an exception set. They do nothing if one
 * is set already, so that several can be the arguments of one Py_BuildValue. */

/* Move the buffer into a 1-D array. */
PyObject *hio_py_array(hio_buffer *buffer, int type);
/* The same for structs, as a structured array. `fields` is NumPy's name and type of each member in
 * turn, then NULL, as in {"start", "f8", "rank", "i4", NULL}. They are aligned as C aligns them. It
 * must be static. */
PyObject *hio_py_records(hio_buffer *buffer, const char *const fields[]);
/* The same as hio_py_array for codes narrowed for `labels` labels. */
PyObject *hio_py_codes(hio_buffer *buffer, size_t labels);
PyObject *hio_py_bytes(const char *bytes, size_t len);
/* (bytes, array of ends) */
PyObject *hio_py_strings(hio_strings *strings);
/* A list of _core.EngineNote. */
PyObject *hio_py_notes(const hio_notes *notes);

/* Give the module the dtype of hio_py_records for these fields. */
bool hio_py_add_record_type(PyObject *module, const char *name, const char *const fields[]);

/* _core.tighten(array): give back the part of its map that an array of ours does not use. */
PyObject *hio_py_tighten(PyObject *module, PyObject *array);

/* The array arguments of a kernel. Start from all zero. */
typedef struct {
    PyObject *arrays[12];
    size_t held;
} hio_py_inputs;

#define HIO_ANY_LENGTH SIZE_MAX

/* The data of `object` as a contiguous array of `type`, whose size must be *length unless that
 * is HIO_ANY_LENGTH, and is stored there. None gives NULL. Check PyErr_Occurred afterwards. */
const void *hio_py_input(hio_py_inputs *inputs, PyObject *object, int type, size_t *length);

/* The same for a structured array with these `fields`, as hio_py_records makes it. */
const void *hio_py_input_records(hio_py_inputs *inputs, PyObject *object,
                                 const char *const fields[], size_t *length);

/* A new array of zeros, owned by `inputs`; *array borrows it. */
void *hio_py_output(hio_py_inputs *inputs, int type, size_t length, PyObject **array);

/* Release the arrays and pass `result` on. */
PyObject *hio_py_done(hio_py_inputs *inputs, PyObject *result);

/* Run a kernel without the GIL, unless an exception is set, and set one if it fails. */
#define HIO_PY_RUN(call)                                                                           \
    do {                                                                                           \
        if (!PyErr_Occurred()) {                                                                   \
            PyThreadState *hio_thread_ = PyEval_SaveThread();                                      \
            hio_status hio_status_ = (call);                                                       \
            PyEval_RestoreThread(hio_thread_);                                                     \
            hio_py_kernel_failed(hio_status_);                                                     \
        }                                                                                          \
    } while (0)

void hio_py_kernel_failed(hio_status status);

/* Py_BuildValue, or NULL if an exception is set. Only for formats without "N". */
#define HIO_PY_RESULT(...) (PyErr_Occurred() ? NULL : Py_BuildValue(__VA_ARGS__))

#endif
