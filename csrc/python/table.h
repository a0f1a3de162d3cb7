/* Columns that share one allocation, as arrays. */
#ifndef HIO_PYTHON_TABLE_H
#define HIO_PYTHON_TABLE_H

#include "python/bridge.h"

/* A new array of `count` items at `data`, which lies within the array `owner`. Steals `type`.
 * NULL if an exception is set. */
PyObject *hio_py_part_of(PyObject *owner, void *data, size_t count, PyArray_Descr *type);

#endif
