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

/* `whole` names a loaded library: "libdeflate", "zlib", or anything else for none.
 * `step(codec, first, data, room)` returns (output, bytes used, ended), or None if corrupt. */
void hio_py_choose_inflaters(hio_py_inflaters *inflaters, hio_py_read *read, const char *whole,
                             PyObject *step);

#endif
