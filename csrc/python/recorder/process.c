/* The locks of hatchio.tracing.endings keep calls of these apart. */
#include "python/recorder/process.h"

#include "python/recorder/sampling.h"
#include "recorder/guard.h"
#include "recorder/preload.h"
#include "recorder/ticker.h"

static PyObject *last_work;
static PyObject *interrupt_work;

static void only_linger(void) { sleep(HIO_GUARD_GRACE); }

/* The GIL is kept to the end, so that the program does not go on unrecorded. */
static void call_last_work(void) {
    PyGILState_Ensure();
    hio_guard_allow(10LL * HIO_SECOND);
    if (PyObject_CallNoArgs(last_work) == Py_True)
        only_linger();
}

static PyObject *arm_guard(PyObject *module, PyObject *callable) {
    (void)module;
    Py_XSETREF(last_work, Py_NewRef(callable));
    hio_guard_arm(call_last_work);
    Py_RETURN_NONE;
}

static PyObject *delay_sigterm(PyObject *module, PyObject *unused) {
    (void)module, (void)unused;
    hio_guard_arm(only_linger);
    Py_RETURN_NONE;
}

/* The program gets a moment to end first, undisturbed by a second thread in its profile. */
static void call_interrupt_work(void) {
    usleep(200000);
    PyGILState_STATE state = PyGILState_Ensure();
    Py_XDECREF(PyObject_CallNoArgs(interrupt_work));
    PyErr_Clear();
    PyGILState_Release(state);
}

static PyObject *hear_interrupts(PyObject *module, PyObject *callable) {
    (void)module;
    Py_XSETREF(interrupt_work, Py_NewRef(callable));
    hio_guard_hear_interrupts(call_interrupt_work);
    Py_RETURN_NONE;
}

/* For what waits for the guard's thread, which may itself be waiting for the GIL. */
static PyObject *without_gil(void (*action)(void)) {
    PyThreadState *thread = PyEval_SaveThread();
    action();
    PyEval_RestoreThread(thread);
    Py_RETURN_NONE;
}

static PyObject *disarm_guard(PyObject *module, PyObject *unused) {
    (void)module, (void)unused;
    return without_gil(hio_guard_disarm);
}

static PyObject *pause_process_threads(PyObject *module, PyObject *unused) {
    (void)module, (void)unused;
    hio_py_pause_sampling();
    return without_gil(hio_guard_pause);
}

static PyObject *resume_process_threads(PyObject *module, PyObject *unused) {
    (void)module, (void)unused;
    hio_py_resume_sampling();
    hio_guard_resume();
    Py_RETURN_NONE;
}

static PyObject *darshan_is_loaded(PyObject *module, PyObject *unused) {
    (void)module, (void)unused;
    return PyBool_FromLong(hio_preload_find() != NULL);
}

static PyObject *darshan_is_tracing(PyObject *module, PyObject *unused) {
    (void)module, (void)unused;
    return PyBool_FromLong(hio_preload_is_tracing(hio_preload_find()));
}

static PyObject *start_darshan(PyObject *module, PyObject *unused) {
    (void)module, (void)unused;
    hio_preload_start();
    Py_RETURN_NONE;
}

static PyObject *write_darshan_log(PyObject *module, PyObject *unused) {
    (void)module, (void)unused;
    hio_preload_write_log();
    Py_RETURN_NONE;
}

PyMethodDef hio_py_process_methods[] = {
    {"arm_guard", arm_guard, METH_O, NULL},
    {"delay_sigterm", delay_sigterm, METH_NOARGS, NULL},
    {"hear_interrupts", hear_interrupts, METH_O, NULL},
    {"disarm_guard", disarm_guard, METH_NOARGS, NULL},
    {"pause_process_threads", pause_process_threads, METH_NOARGS, NULL},
    {"resume_process_threads", resume_process_threads, METH_NOARGS, NULL},
    {"darshan_is_loaded", darshan_is_loaded, METH_NOARGS, NULL},
    {"darshan_is_tracing", darshan_is_tracing, METH_NOARGS, NULL},
    {"start_darshan", start_darshan, METH_NOARGS, NULL},
    {"write_darshan_log", write_darshan_log, METH_NOARGS, NULL},
    {NULL, NULL, 0, NULL},
};
