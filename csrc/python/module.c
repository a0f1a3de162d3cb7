/* hatchio._core: the private extension. hatchio/_core.pyi describes it. */
#define HIO_IMPORTS_NUMPY
#include "python/module.h"

#include "core/simd.h"

static PyMethodDef methods[] = {{"tighten", hio_py_tighten, METH_O, NULL}, {NULL, NULL, 0, NULL}};

static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "hatchio._core", .m_size = -1,
                                 .m_methods = methods};

static bool fill(PyObject *module) {
    bool (*parts[])(PyObject *) = {
        hio_py_add_analysis, hio_py_add_counters,  hio_py_add_dxt,     hio_py_add_files,
        hio_py_add_graph,    hio_py_add_inflaters, hio_py_add_lists,   hio_py_add_profiles,
        hio_py_add_raster,   hio_py_add_regions,   hio_py_add_samples, hio_py_add_table,
    };
    for (size_t i = 0; i < sizeof parts / sizeof *parts; i++)
        if (!parts[i](module))
            return false;
    const char *simd = "";
#ifdef HIO_SIMD
    simd = hio_simd_available() ? HIO_SIMD : "";
#endif
    hio_py_parse_error = PyErr_NewException("hatchio._core.ParseError", NULL, NULL);
    return PyModule_AddObjectRef(module, "ParseError", hio_py_parse_error) == 0 &&
           PyModule_AddStringConstant(module, "SIMD", simd) == 0;
}

PyMODINIT_FUNC PyInit__core(void) {
    if (PyArray_ImportNumPyAPI() < 0)
        return NULL;
    PyObject *module = PyModule_Create(&definition);
    if (module && !fill(module))
        Py_CLEAR(module);
    return module;
}
