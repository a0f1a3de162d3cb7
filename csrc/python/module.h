/* Each file of bindings adds its functions and constants to the module. False if that fails. */
#ifndef HIO_PYTHON_MODULE_H
#define HIO_PYTHON_MODULE_H

#include "python/bridge.h"

bool hio_py_add_analysis(PyObject *module);
bool hio_py_add_counters(PyObject *module);
bool hio_py_add_dxt(PyObject *module);
bool hio_py_add_files(PyObject *module);
bool hio_py_add_graph(PyObject *module);
bool hio_py_add_inflaters(PyObject *module);
bool hio_py_add_lists(PyObject *module);
bool hio_py_add_profiles(PyObject *module);
bool hio_py_add_raster(PyObject *module);
bool hio_py_add_regions(PyObject *module);
bool hio_py_add_samples(PyObject *module);
bool hio_py_add_table(PyObject *module);

#endif
