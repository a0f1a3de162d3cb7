/* hatchio._core: the private extension. hatchio/_core.pyi describes it. */
#define HIO_IMPORTS_NUMPY
#include "python/bridge.h"

#include "core/simd.h"
#include "python/tracing.h"

static PyMethodDef methods[] = {{"tighten", hio_py_tighten, METH_O, NULL}, {NULL, NULL, 0, NULL}};

static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "hatchio._core", .m_size = -1,
                                 .m_methods = methods};

static bool fill(PyObject *module) {
    PyMethodDef *tables[] = {hio_py_dxt_methods,    hio_py_profile_methods, hio_py_inflater_methods,
                             hio_py_graph_methods,  hio_py_raster_methods,  hio_py_analysis_methods,
                             hio_py_region_methods, hio_py_session_methods, hio_py_list_methods};
    for (size_t i = 0; i < sizeof tables / sizeof *tables; i++)
        if (PyModule_AddFunctions(module, tables[i]) != 0)
            return false;
    const char *simd = "";
#ifdef HIO_SIMD
    simd = hio_simd_available() ? HIO_SIMD : "";
#endif
    hio_py_parse_error = PyErr_NewException("hatchio._core.ParseError", NULL, NULL);
    return PyModule_AddObjectRef(module, "ParseError", hio_py_parse_error) == 0 &&
           PyModule_AddType(module, &hio_py_region_type) == 0 &&
           PyModule_AddType(module, &hio_py_traced_type) == 0 &&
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
