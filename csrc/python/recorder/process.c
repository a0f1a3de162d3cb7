/* The locks of hatchio.tracing.endings keep calls of these apart. */
#include "python/recorder/process.h"

#include "python/recorder/sampling.h"
#include "recorder/guard.h"
#include "recorder/preload.h"
#include "recorder/ticker.h"

static PyObject *last_work;

static void only_linger(void) { sleep(HIO_GUARD_GRACE); }

/* The GIL is kept to the end, so that the program does not go on unrecorded. */
static int work_and_die(void *unused) {
    (void)unused;
    hio_guard_allow(10LL * HIO_SECOND);
    PyObject *lingers = PyObject_CallNoArgs(last_work);
    if (lingers == Py_None) {
        Py_DECREF(lingers);
        return 0;
    }
    if (lingers == Py_True)
        only_linger();
    hio_guard_terminate();
    return 0;
}

/* The main thread does the work in place of its next line, unless it waits inside a library. */
static void divert_main_thread(void) { Py_AddPendingCall(work_and_die, NULL); }

static void work_on_guards_thread(void) {
    PyGILState_Ensure();
    work_and_die(NULL);
}

static PyObject *arm_guard(PyObject *module, PyObject *callable) {
    (void)module;
    Py_XSETREF(last_work, Py_NewRef(callable));
    hio_guard_arm(divert_main_thread, work_on_guards_thread);
    Py_RETURN_NONE;
}

/* The interrupted thread may hold a lock that the flush needs, so it does not wait for ever. */
static void wait_for_flush(void) {
    sleep(HIO_GUARD_GRACE);
    hio_guard_terminate();
}

static void flush(void) {
    hio_py_finish_sampling();
    hio_py_save_regions();
}

static PyObject *flush_on_sigterm(PyObject *module, PyObject *unused) {
    (void)module, (void)unused;
    hio_guard_arm(wait_for_flush, flush);
    Py_RETURN_NONE;
}

static PyObject *delay_sigterm(PyObject *module, PyObject *unused) {
    (void)module, (void)unused;
    hio_guard_arm(NULL, only_linger);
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

static PyObject *pause_guard(PyObject *module, PyObject *unused) {
    (void)module, (void)unused;
    return without_gil(hio_guard_pause);
}

static PyObject *resume_guard(PyObject *module, PyObject *unused) {
    (void)module, (void)unused;
    hio_guard_resume();
    Py_RETURN_NONE;
}

static PyObject *pause_sampling(PyObject *module, PyObject *unused) {
    (void)module, (void)unused;
    hio_py_pause_sampling();
    Py_RETURN_NONE;
}

static PyObject *resume_sampling(PyObject *module, PyObject *unused) {
    (void)module, (void)unused;
    hio_py_resume_sampling();
    Py_RETURN_NONE;
}

static PyObject *call_between(PyObject *steps, PyObject *unused) {
    (void)unused;
    PyObject *began = PyObject_CallNoArgs(PyTuple_GET_ITEM(steps, 0));
    if (!began)
        return NULL;
    Py_DECREF(began);
    PyObject *result = PyObject_CallNoArgs(PyTuple_GET_ITEM(steps, 1));
    PyObject *pending[3];
    PyErr_Fetch(&pending[0], &pending[1], &pending[2]);
    PyObject *ended = PyObject_CallNoArgs(PyTuple_GET_ITEM(steps, 2));
    if (ended)
        PyErr_Restore(pending[0], pending[1], pending[2]);
    else
        Py_CLEAR(result);
    Py_XDECREF(ended);
    return result;
}

static PyObject *wrap_fork(PyObject *module, PyObject *steps) {
    (void)module;
    static PyMethodDef definition = {"fork", call_between, METH_NOARGS, NULL};
    PyObject *step;
    if (!PyArg_ParseTuple(steps, "OOO", &step, &step, &step))
        return NULL;
    return PyCFunction_New(&definition, steps);
}

static PyObject *darshan_is_loaded(PyObject *module, PyObject *unused) {
    (void)module, (void)unused;
    return PyBool_FromLong(hio_preload_find() != NULL);
}

static PyObject *darshan_is_tracing(PyObject *module, PyObject *unused) {
    (void)module, (void)unused;
    return PyBool_FromLong(hio_preload_is_tracing(hio_preload_find()));
}

static PyObject *mend_darshan(PyObject *module, PyObject *unused) {
    (void)module, (void)unused;
    hio_preload_mend();
    Py_RETURN_NONE;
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
    {"flush_on_sigterm", flush_on_sigterm, METH_NOARGS, NULL},
    {"delay_sigterm", delay_sigterm, METH_NOARGS, NULL},
    {"disarm_guard", disarm_guard, METH_NOARGS, NULL},
    {"pause_guard", pause_guard, METH_NOARGS, NULL},
    {"resume_guard", resume_guard, METH_NOARGS, NULL},
    {"pause_sampling", pause_sampling, METH_NOARGS, NULL},
    {"resume_sampling", resume_sampling, METH_NOARGS, NULL},
    {"wrap_fork", wrap_fork, METH_VARARGS, NULL},
    {"darshan_is_loaded", darshan_is_loaded, METH_NOARGS, NULL},
    {"darshan_is_tracing", darshan_is_tracing, METH_NOARGS, NULL},
    {"mend_darshan", mend_darshan, METH_NOARGS, NULL},
    {"start_darshan", start_darshan, METH_NOARGS, NULL},
    {"write_darshan_log", write_darshan_log, METH_NOARGS, NULL},
    {NULL, NULL, 0, NULL},
};
