/* hatchio._core: the private extension. hatchio/_core.pyi describes it. */
#define HIO_IMPORTS_NUMPY
#include "python/bridge.h"

#include "core/simd.h"
#include "python/tracing.h"

static PyObject *decode(PyObject *module, PyObject *args) {
    (void)module;
    const char *bytes = NULL;
    Py_ssize_t size = 0;
    Py_ssize_t skip = 0;
    PyObject *ends_object = NULL;
    if (!PyArg_ParseTuple(args, "y#On", &bytes, &size, &ends_object, &skip))
        return NULL;
    hio_py_inputs held = {0};
    size_t count = HIO_ANY_LENGTH;
    const int64_t *ends = hio_py_input(&held, ends_object, NPY_INT64, &count);
    PyObject *list = ends ? PyList_New((Py_ssize_t)count) : NULL;
    for (size_t i = 0; list && i < count; i++) {
        int64_t from = (i > 0 ? ends[i - 1] : 0) + skip;
        PyObject *text = from >= 0 && from <= ends[i] && ends[i] <= size
                             ? PyUnicode_DecodeUTF8(bytes + from, ends[i] - from, NULL)
                             : PyErr_Format(PyExc_ValueError, "the ends do not fit the bytes");
        if (text)
            PyList_SET_ITEM(list, (Py_ssize_t)i, text);
        else
            Py_CLEAR(list);
    }
    return hio_py_done(&held, list);
}

static PyMethodDef methods[] = {{"decode", decode, METH_VARARGS, NULL}, {NULL, NULL, 0, NULL}};

static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "hatchio._core", .m_size = -1,
                                 .m_methods = methods};

static bool fill(PyObject *module) {
    PyMethodDef *tables[] = {hio_py_dxt_methods,    hio_py_profile_methods, hio_py_inflater_methods,
                             hio_py_graph_methods,  hio_py_raster_methods,  hio_py_analysis_methods,
                             hio_py_region_methods, hio_py_session_methods};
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
