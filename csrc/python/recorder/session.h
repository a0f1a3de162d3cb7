/* The process's one recorder, with the names and lanes of its regions. Callers need a thread state.
 */
#ifndef HIO_PYTHON_RECORDER_SESSION_H
#define HIO_PYTHON_RECORDER_SESSION_H

#define PY_SSIZE_T_CLEAN
#include <Python.h>

#include <stdbool.h>
#include <stddef.h>

/* Counts the starts, and is 0 while nothing is recorded. */
extern _Atomic uint32_t hio_py_session;

/* A name, and its number in the session that last used it. */
typedef struct {
    PyObject *text;
    uint32_t session;
    uint32_t number;
} hio_py_name;

/* One stay in a region. */
typedef struct {
    uint32_t session; /* 0 if it is not recorded */
    uint32_t lane;
    uint64_t span;
} hio_py_stay;

/* Only during a session. Neither sets or disturbs an exception. */
hio_py_stay hio_py_enter(hio_py_name *name, const PyThreadState *thread);
void hio_py_leave(hio_py_stay stay);

/* Write what has gathered, as the process is about to die. This one needs no thread state. */
void hio_py_save_regions(void);

/* None for 0, and else NULL with the OSError of that errno. */
PyObject *hio_py_outcome(int error);

extern PyMethodDef hio_py_session_methods[];

#endif
