#ifndef HIO_PYTHON_CLOCK_H
#define HIO_PYTHON_CLOCK_H

#include "python/bridge.h"

/* Add the bindings of the clock to the module. False if that fails. */
bool hio_py_add_clock(PyObject *module);

#endif
