/* A lane is a stack of open regions. Each thread has one. An asyncio task that enters a region
 * while another task holds the thread's lane borrows a spare one, until it has left them all. */
#include "python/recorder/session.h"

#include "regions/recorder.h"

enum { MOST_NAMES = 100000, LONGEST_NAME = 1024, RECENT_NAMES = 64 };

typedef struct {
    uint32_t open;
    bool spare;
    int64_t next_free;
    const void *context;
} lane;

_Atomic uint32_t hio_py_session;

static hio_recorder recorder;
static uint32_t starts;
static PyObject *numbers;                /* name -> its number */
static PyObject *borrowed;               /* address of a context -> its spare lane */
static hio_py_name recent[RECENT_NAMES]; /* by address, as a literal is one object each time */
static hio_buffer lanes;
static int64_t free_lane;
static _Thread_local struct {
    uint32_t session;
    uint32_t lane;
} own;

/* The GIL guards all of the above, and this mutex does where there is none. No Python code runs
 * while it is held. */
#ifdef Py_GIL_DISABLED
static PyMutex mutex;
static inline void lock(void) { PyMutex_Lock(&mutex); }
static inline void unlock(void) { PyMutex_Unlock(&mutex); }
static inline void reset_lock(void) { mutex = (PyMutex){0}; }
#else
static inline void lock(void) {}
static inline void unlock(void) {}
static inline void reset_lock(void) {}
#endif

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

static bool look_up_name(hio_py_name *name) {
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

static inline bool number_name(hio_py_name *name) {
    hio_py_name *slot = recent + (((uintptr_t)name->text >> 4) % RECENT_NAMES);
    if (slot->text != name->text || slot->session != hio_py_session) {
        if (!look_up_name(name))
            return false;
        Py_XDECREF(slot->text);
        *slot = *name;
        Py_INCREF(slot->text);
    }
    *name = *slot;
    return true;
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

static inline hio_py_stay enter(hio_py_name *name, const PyThreadState *thread) {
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

hio_py_stay hio_py_enter(hio_py_name *name, const PyThreadState *thread) {
    if (!thread->context) /* it would otherwise appear in mid-region, and look like a new task */
        Py_XDECREF(PyContext_CopyCurrent());
    lock();
    hio_py_stay stay = enter(name, thread);
    unlock();
    return stay;
}

static inline void leave(hio_py_stay stay) {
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

void hio_py_leave(hio_py_stay stay) {
    lock();
    leave(stay);
    unlock();
}

static int end_session(bool finish) {
    hio_py_session = 0;
    int error = hio_recorder_stop(&recorder, finish);
    hio_buffer_free(&lanes);
    Py_CLEAR(numbers);
    Py_CLEAR(borrowed);
    return error;
}

PyObject *hio_py_outcome(int error) {
    errno = error;
    return error ? PyErr_SetFromErrno(PyExc_OSError) : Py_NewRef(Py_None);
}

static int begin_session(const char *directory, const hio_regions_header *identity) {
    if (hio_py_session)
        return EALREADY;
    numbers = PyDict_New();
    borrowed = PyDict_New();
    free_lane = -1;
    if (!numbers || !borrowed) {
        Py_CLEAR(numbers);
        Py_CLEAR(borrowed);
        return ENOMEM;
    }
    if (hio_recorder_start(&recorder, directory, identity) != 0)
        return end_session(false);
    hio_py_session = ++starts;
    return 0;
}

static PyObject *start_recording(PyObject *module, PyObject *args, PyObject *keywords) {
    (void)module;
    static char *names[] = {"directory", "rank", "ranks", "parent", "host", "job", NULL};
    hio_regions_header identity = {0};
    const char *directory, *host, *job;
    if (!PyArg_ParseTupleAndKeywords(args, keywords, "$yiiiyy", names, &directory, &identity.rank,
                                     &identity.ranks, &identity.parent, &host, &job))
        return NULL;
    memcpy(identity.host, host, strnlen(host, sizeof identity.host - 1));
    memcpy(identity.job, job, strnlen(job, sizeof identity.job - 1));
    lock();
    int error = begin_session(directory, &identity);
    unlock();
    return hio_py_outcome(error);
}

static PyObject *stop_recording(PyObject *module, PyObject *unused) {
    (void)module, (void)unused;
    lock();
    int error = hio_py_session ? end_session(true) : 0;
    unlock();
    return hio_py_outcome(error);
}

static PyObject *abandon_recording(PyObject *module, PyObject *unused) {
    (void)module, (void)unused;
    reset_lock();
    if (hio_py_session)
        end_session(false);
    Py_RETURN_NONE;
}

static PyObject *apply(void (*action)(hio_recorder *)) {
    lock();
    if (hio_py_session)
        action(&recorder);
    unlock();
    Py_RETURN_NONE;
}

void hio_py_save_regions(void) {
    if (hio_py_session)
        hio_recorder_save(&recorder);
}

static PyObject *save_recording(PyObject *module, PyObject *unused) {
    (void)module, (void)unused;
    return apply(hio_recorder_save);
}

static PyObject *pause_recording(PyObject *module, PyObject *unused) {
    (void)module, (void)unused;
    return apply(hio_recorder_pause);
}

static PyObject *resume_recording(PyObject *module, PyObject *unused) {
    (void)module, (void)unused;
    return apply(hio_recorder_resume);
}

static PyObject *set_recorded_rank(PyObject *module, PyObject *args) {
    (void)module;
    int rank = 0;
    if (!PyArg_ParseTuple(args, "i", &rank))
        return NULL;
    lock();
    if (hio_py_session)
        hio_recorder_set_rank(&recorder, rank);
    unlock();
    Py_RETURN_NONE;
}

PyMethodDef hio_py_session_methods[] = {
    {"start_recording", (PyCFunction)(void (*)(void))start_recording, METH_VARARGS | METH_KEYWORDS,
     NULL},
    {"stop_recording", stop_recording, METH_NOARGS, NULL},
    {"abandon_recording", abandon_recording, METH_NOARGS, NULL},
    {"save_recording", save_recording, METH_NOARGS, NULL},
    {"pause_recording", pause_recording, METH_NOARGS, NULL},
    {"resume_recording", resume_recording, METH_NOARGS, NULL},
    {"set_recorded_rank", set_recorded_rank, METH_VARARGS, NULL},
    {NULL, NULL, 0, NULL},
};
