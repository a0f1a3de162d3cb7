/* The types that mark regions: `region`, and the function that it wraps others in. */
#ifndef HIO_PYTHON_RECORDER_TYPES_H
#define HIO_PYTHON_RECORDER_TYPES_H

#include "python/recorder/session.h"

extern PyTypeObject hio_py_region_type;
extern PyTypeObject hio_py_traced_type;

bool hio_py_add_region_type(PyObject *module);

/* Give `type` a method that ignores its arguments, and is cheap to bind and call. */
bool hio_py_add_light_method(PyTypeObject *type, const char *name, PyObject *(*act)(PyObject *));

/* Call a function of hatchio.tracing.decorating. `second` may be NULL. */
PyObject *hio_py_call_decorating(const char *function, PyObject *first, PyObject *second);

#endif
