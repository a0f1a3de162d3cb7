/* A lane is a stack of open regions. Each thread has one. An asyncio task that enters a region
 * while another task holds the thread's lane borrows a spare one, until it has left them all. */
#include "python/session.h"

#include "regions/recorder.h"

enum { MOST_NAMES = 100000, LONGEST_NAME = 1024 };

typedef struct {
    uint32_t open;
    bool spare;
    int64_t next_free;
    const void *context;
} lane;

uint32_t hio_py_session;

static hio_recorder recorder;
static uint32_t starts;
static PyObject *numbers;  /* name -> its number */
static PyObject *borrowed; /* address of a context -> its spare lane */
static hio_buffer lanes;
static int64_t free_lane;
static _Thread_local struct {
    uint32_t session;
    uint32_t lane;
} own;

static PyObject *add_name(PyObject *text) {
    PyObject *bytes = PyUnicode_AsEncodedString(text, "utf-8", "backslashreplace");
    PyObject *number = bytes ? PyLong_FromSsize_t(PyDict_GET_SIZE(numbers)) : NULL;
    bool added = number && PyDict_SetItem(numbers, text, number) == 0;
    if (added)
        hio_recorder_name(&recorder, PyBytes_AS_STRING(bytes),
                          (size_t)Py_MIN(PyBytes_GET_SIZE(bytes), LONGEST_NAME));
    Py_XDECREF(bytes);
    Py_XDECREF(number);
    return added ? number : NULL; /* the dict holds it */
}

static bool number_name(hio_py_name *name) {
    PyObject *number = PyDict_GetItemWithError(numbers, name->text);
    if (!number && PyDict_GET_SIZE(numbers) < MOST_NAMES) {
        number = add_name(name->text);
    } else if (!number) {
        PyObject *rest = PyUnicode_FromString("(too many names)");
        number = rest ? PyDict_GetItemWithError(numbers, rest) : NULL;
        number = rest && !number ? add_name(rest) : number;
        Py_XDECREF(rest);
    }
    if (number)
        *name = (hio_py_name){name->text, hio_py_session, (uint32_t)PyLong_AsLong(number)};
    return number != NULL;
}

static int64_t add_lane(bool spare) {
    lane fresh = {.spare = spare};
    return HIO_PUSH(&lanes, fresh) == HIO_OK ? (int64_t)HIO_COUNT(lanes, lane) - 1 : -1;
}

static int64_t borrow(PyObject *key) {
    int64_t index = free_lane >= 0 ? free_lane : add_lane(true);
    PyObject *value = index >= 0 ? PyLong_FromLongLong(index) : NULL;
    bool noted = value && PyDict_SetItem(borrowed, key, value) == 0;
    Py_XDECREF(value);
    if (noted && index == free_lane)
        free_lane = HIO_ITEMS(lanes, lane)[index].next_free;
    return noted ? index : -1;
}

static int64_t choose_lane(void *context) {
    if (own.session != hio_py_session) {
        int64_t index = add_lane(false);
        if (index < 0)
            return -1;
        own.session = hio_py_session;
        own.lane = (uint32_t)index;
    }
    const lane *home = HIO_ITEMS(lanes, lane) + own.lane;
    bool taken = home->open > 0;
    if (taken ? home->context == context : PyDict_GET_SIZE(borrowed) == 0)
        return own.lane;
    PyObject *key = PyLong_FromVoidPtr(context);
    PyObject *known = key ? PyDict_GetItemWithError(borrowed, key) : NULL;
    int64_t index = known ? PyLong_AsLongLong(known) : (int64_t)own.lane;
    if (!known && taken)
        index = key ? borrow(key) : -1;
    Py_XDECREF(key);
    return index;
}

hio_py_stay hio_py_enter(hio_py_name *name) {
    PyThreadState *thread = PyThreadState_Get();
    if (!thread->context) /* it would otherwise appear in mid-region, and look like a new task */
        Py_XDECREF(PyContext_CopyCurrent());
    bool named = hio_py_session && (name->session == hio_py_session || number_name(name));
    int64_t index = named ? choose_lane(thread->context) : -1;
    if (index < 0) {
        PyErr_Clear();
        return (hio_py_stay){0};
    }
    lane *l = HIO_ITEMS(lanes, lane) + index;
    l->context = thread->context;
    return (hio_py_stay){hio_py_session, (uint32_t)index,
                         hio_recorder_enter(&recorder, name->number, (uint32_t)index, l->open++)};
}

void hio_py_leave(hio_py_stay stay) {
    if (stay.session != hio_py_session)
        return;
    hio_recorder_leave(&recorder, stay.span);
    lane *l = HIO_ITEMS(lanes, lane) + stay.lane;
    if (--l->open > 0 || !l->spare)
        return;
    PyObject *pending[3];
    PyErr_Fetch(&pending[0], &pending[1], &pending[2]);
    PyObject *key = PyLong_FromVoidPtr((void *)l->context);
    if (key && PyDict_DelItem(borrowed, key) == 0) {
        l->next_free = free_lane;
        free_lane = stay.lane;
    }
    Py_XDECREF(key);
    PyErr_Restore(pending[0], pending[1], pending[2]);
}

static int end_session(bool finish) {
    hio_py_session = 0;
    int error = hio_recorder_stop(&recorder, finish);
    hio_buffer_free(&lanes);
    Py_CLEAR(numbers);
    Py_CLEAR(borrowed);
    return error;
}

static PyObject *start_recording(PyObject *module, PyObject *args) {
    (void)module;
    hio_regions_header identity = {0};
    const char *directory, *host, *job;
    if (!PyArg_ParseTuple(args, "yiiiyy", &directory, &identity.rank, &identity.ranks,
                          &identity.parent, &host, &job))
        return NULL;
    memcpy(identity.host, host, strnlen(host, sizeof identity.host - 1));
    memcpy(identity.job, job, strnlen(job, sizeof identity.job - 1));
    PyObject *first = PyDict_New();
    PyObject *second = first ? PyDict_New() : NULL;
    if (!second || hio_py_session) {
        Py_XDECREF(first);
        Py_XDECREF(second);
        return second ? PyErr_Format(PyExc_RuntimeError, "tracing has started already") : NULL;
    }
    numbers = first;
    borrowed = second;
    free_lane = -1;
    if (hio_recorder_start(&recorder, directory, &identity) != 0)
        return PyLong_FromLong(end_session(false));
    hio_py_session = ++starts;
    return PyLong_FromLong(0);
}

static PyObject *stop_recording(PyObject *module, PyObject *finish) {
    (void)module;
    return PyLong_FromLong(hio_py_session ? end_session(finish == Py_True) : 0);
}

static PyObject *pause_recording(PyObject *module, PyObject *paused) {
    (void)module;
    if (hio_py_session)
        (paused == Py_True ? hio_recorder_pause : hio_recorder_resume)(&recorder);
    Py_RETURN_NONE;
}

static PyObject *set_recorded_rank(PyObject *module, PyObject *args) {
    (void)module;
    int rank = 0;
    if (!PyArg_ParseTuple(args, "i", &rank))
        return NULL;
    if (hio_py_session)
        hio_recorder_set_rank(&recorder, rank);
    Py_RETURN_NONE;
}

PyMethodDef hio_py_session_methods[] = {
    {"start_recording", start_recording, METH_VARARGS, NULL},
    {"stop_recording", stop_recording, METH_O, NULL},
    {"pause_recording", pause_recording, METH_O, NULL},
    {"set_recorded_rank", set_recorded_rank, METH_VARARGS, NULL},
    {NULL, NULL, 0, NULL},
};
