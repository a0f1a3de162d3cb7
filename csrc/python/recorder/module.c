/* hatchio._recorder: the private extension that a recorded program loads. It needs neither NumPy
 * nor the GIL. hatchio/_recorder.pyi describes it. */
#include "python/recorder/process.h"
#include "python/recorder/sampling.h"
#include "python/recorder/types.h"

static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "hatchio._recorder",
                                 .m_size = -1};

static bool fill(PyObject *module) {
#ifdef Py_GIL_DISABLED
    if (PyUnstable_Module_SetGIL(module, Py_MOD_GIL_NOT_USED) != 0)
        return false;
#endif
    return PyModule_AddFunctions(module, hio_py_session_methods) == 0 &&
           PyModule_AddFunctions(module, hio_py_process_methods) == 0 &&
           PyModule_AddFunctions(module, hio_py_sampling_methods) == 0 &&
           hio_py_add_region_type(module) && PyModule_AddType(module, &hio_py_traced_type) == 0;
}

PyMODINIT_FUNC PyInit__recorder(void) {
    PyObject *module = PyModule_Create(&definition);
    if (module && !fill(module))
        Py_CLEAR(module);
    return module;
}
