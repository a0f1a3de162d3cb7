/* A few freed objects of one type, kept for the next `with` statement. The GIL guards them, so
 * where there is none, none is kept. */
#ifndef HIO_PYTHON_RECORDER_SPARES_H
#define HIO_PYTHON_RECORDER_SPARES_H

#include "python/recorder/session.h"

#ifdef Py_GIL_DISABLED
enum { HIO_MOST_SPARES = 0 };
#else
enum { HIO_MOST_SPARES = 16 };
#endif

typedef struct {
    size_t count;
    PyObject *objects[HIO_MOST_SPARES + 1];
} hio_py_spares;

/* As PyObject_New, for a static type. */
static inline void *hio_py_new(hio_py_spares *spares, PyTypeObject *type) {
    if (spares->count == 0)
        return PyObject_New(PyObject, type);
    PyObject *object = spares->objects[--spares->count];
    Py_SET_REFCNT(object, 1);
    return object;
}

static inline void hio_py_free(hio_py_spares *spares, PyObject *object) {
    if (HIO_MOST_SPARES > 0 && spares->count != HIO_MOST_SPARES)
        spares->objects[spares->count++] = object;
    else
        PyObject_Free(object);
}

#endif
