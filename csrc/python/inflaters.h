/* The inflaters that the bindings hand to the core. */
#ifndef HIO_PYTHON_INFLATERS_H
#define HIO_PYTHON_INFLATERS_H

#include "python/bridge.h"

#include "darshan/section.h"

typedef struct {
    hio_inflaters table;
    hio_py_read *read;
    PyObject *step;
} hio_py_inflaters;

/* `name` is "libdeflate", once that is loaded, or "python" to leave every stream to `step`.
 * `step(codec, first, data, room)` returns (output, bytes used, ended), or None if corrupt. */
void hio_py_choose_inflaters(hio_py_inflaters *inflaters, hio_py_read *read, const char *name,
                             PyObject *step);

#endif
