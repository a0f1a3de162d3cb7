/* Bindings of the reader of Darshan's counters. */
#include "python/darshan.h"
#include "python/inflaters.h"
#include "python/module.h"

#include <sys/stat.h>

#include "counters/logs.h"

typedef struct {
    hio_py_read read;
    PyObject *paths; /* a tuple, of bytes for a path and None for any other input */
    PyObject *load;
} counters_call;

static int64_t modified_ns(const struct stat *status) {
#ifdef __APPLE__
    const struct timespec time = status->st_mtimespec;
#else
    const struct timespec time = status->st_mtim;
#endif
    return (int64_t)(((uint64_t)time.tv_sec * 1000000000U) + (uint64_t)time.tv_nsec);
}

/* True if the path is a regular file that holds a log as Darshan wrote it. */
static bool open_plain(const char *path, hio_open_log *log) {
    struct stat status;
    if (!hio_source_open(path, &log->source))
        return false;
    if (hio_darshan_recognises(&log->source) && fstat(log->source.fd, &status) == 0) {
        log->modified = modified_ns(&status);
        return true;
    }
    hio_source_close(&log->source);
    return false;
}

/* Python gives the bytes of all other inputs, or None if it has noted why it cannot. */
static hio_status open_log(void *context, size_t input, hio_open_log *log, hio_error *err) {
    counters_call *call = context;
    PyObject *path = PyTuple_GET_ITEM(call->paths, (Py_ssize_t)input);
    if (PyBytes_Check(path) && open_plain(PyBytes_AS_STRING(path), log))
        return HIO_OK;
    PyGILState_STATE gil = PyGILState_Ensure();
    PyObject *content = PyObject_CallFunction(call->load, "n", (Py_ssize_t)input);
    char *bytes = NULL;
    Py_ssize_t size = 0;
    hio_status status = HIO_OK;
    if (content == Py_None) {
        status = HIO_FAIL_AT_BYTE(err, 0, "the input could not be opened");
    } else if (!content || PyBytes_AsStringAndSize(content, &bytes, &size) != 0) {
        hio_py_defer_exception(&call->read);
        status = HIO_STOPPED;
    }
    if (status == HIO_OK)
        *log =
            (hio_open_log){.source = {.memory = bytes, .size = (uint64_t)size}, .handle = content};
    else
        Py_XDECREF(content);
    PyGILState_Release(gil);
    return status;
}

static void close_log(void *context, hio_open_log *log) {
    (void)context;
    if (!log->handle) {
        hio_source_close(&log->source);
        return;
    }
    PyGILState_STATE gil = PyGILState_Ensure();
    Py_DECREF((PyObject *)log->handle);
    PyGILState_Release(gil);
}

/* Steals `item`. On failure the list is cleared. */
static void append(PyObject **list, PyObject *item) {
    if (!item || PyList_Append(*list, item) != 0)
        Py_CLEAR(*list);
    Py_XDECREF(item);
}

static PyObject *new_list(void) { return PyErr_Occurred() ? NULL : PyList_New(0); }

/* clang-format off */
static const char *const LOG_FIELDS[] = {
    "input", "i8", "size", "i8", "modified", "i8", "text", "i8", "metadata", "i8", "names", "i8",
    HIO_PY_FACT_FIELDS, NULL};
static const char *const SECTION_FIELDS[] = {
    "log", "i4", "slot", "i4", "version", "u4", "state", "i4", "length", "i8", "records", "i8",
    NULL};

static PyObject *faults_to_python(const hio_buffer *faults) {
    PyObject *list = new_list();
    for (size_t i = 0; list && i < HIO_COUNT(*faults, hio_log_fault); i++) {
        const hio_log_fault *fault = HIO_ITEMS(*faults, hio_log_fault) + i;
        const bool is_system = fault->status == HIO_SYSTEM;
        append(&list, Py_BuildValue(
            "{sn sN si ss sL}",
            "input", (Py_ssize_t)fault->input,
            "slot", fault->slot == HIO_WHOLE_LOG ? Py_NewRef(Py_None) : PyLong_FromLong(fault->slot),
            "errno", is_system ? fault->error.errnum : 0,
            "cause", is_system ? "" : fault->error.message,
            "offset", (long long)fault->error.offset));
    }
    return list;
}

static PyObject *records_to_python(int slot, hio_records *records) {
    return Py_BuildValue(
        "{si sN sN sN s(NN) s(NN)}",
        "slot", slot,
        "words", hio_py_array(&records->rows, NPY_INT64),
        "files", hio_py_array(&records->files, NPY_INT32),
        "headers", hio_py_array(&records->headers, NPY_INT64),
        "items", hio_py_array(&records->items[0], NPY_INT64),
                 hio_py_array(&records->items[1], NPY_INT64),
        "lengths", hio_py_array(&records->lengths[0], NPY_INT32),
                   hio_py_array(&records->lengths[1], NPY_INT32));
}

static PyObject *counters_to_python(hio_counters *counters) {
    PyObject *modules = new_list();
    for (int slot = 0; modules && slot < HIO_COUNTER_SLOTS; slot++) {
        hio_records *records = &counters->modules[slot];
        if (records->rows.size > 0 || records->headers.size > 0)
            append(&modules, records_to_python(slot, records));
    }
    return Py_BuildValue(
        "{sN sN sN sN sN sN}",
        "modules", modules,
        "logs", hio_py_records(&counters->logs, LOG_FIELDS),
        "sections", hio_py_records(&counters->sections, SECTION_FIELDS),
        "faults", faults_to_python(&counters->faults),
        "texts", hio_py_strings(&counters->texts),
        "files", hio_py_strings(&counters->files));
}
/* clang-format on */

static PyObject *read_counters(PyObject *module, PyObject *args) {
    (void)module;
    counters_call call;
    PyObject *options, *step;
    const char *whole = NULL;
    unsigned long long wanted = 0;
    if (!PyArg_ParseTuple(args, "O!OKOsO", &PyTuple_Type, &call.paths, &call.load, &wanted,
                          &options, &whole, &step))
        return NULL;
    hio_py_inflaters inflaters;
    if (!hio_py_begin_read(&call.read, NULL, options))
        return NULL;
    hio_py_choose_inflaters(&inflaters, &call.read, whole, step);
    hio_log_supplier supplier = {(size_t)PyTuple_GET_SIZE(call.paths), &call, open_log, close_log};
    hio_counters counters;
    PyThreadState *thread = PyEval_SaveThread();
    hio_status status =
        hio_read_counters(&supplier, wanted, &inflaters.table, &call.read.options, &counters);
    PyEval_RestoreThread(thread);
    PyObject *result = hio_py_end_read(&call.read, status) ? counters_to_python(&counters) : NULL;
    hio_counters_release(&counters);
    return result;
}

static PyObject *fields_to_python(const hio_fields *fields) {
    static const char *const types[] = {
        [HIO_FIELD_INT] = "int",     [HIO_FIELD_LINK] = "int",  [HIO_FIELD_UINT] = "uint",
        [HIO_FIELD_UINT32] = "uint", [HIO_FIELD_REAL] = "real", [HIO_FIELD_TEXT] = "text",
        [HIO_FIELD_UUID] = "uuid",
    };
    PyObject *list = new_list();
    for (const hio_fields *f = fields; list && f && f->names; f++)
        if (f->type != HIO_FIELD_PADDING)
            append(&list, Py_BuildValue("{ss ss sI sI}", "names", f->names, "type", types[f->type],
                                        "words", f->words > 0 ? f->words : 1, "until", f->until));
    return list;
}

static PyObject *counter_fields(PyObject *module, PyObject *argument) {
    (void)module;
    long slot = PyLong_AsLong(argument);
    if (slot < 0 || slot >= HIO_COUNTER_SLOTS || !hio_counter_modules[slot].name)
        return PyErr_Occurred() ? NULL : PyErr_Format(PyExc_ValueError, "no counters in that slot");
    const hio_counter_module *m = &hio_counter_modules[slot];
    PyObject *lists = new_list();
    for (int i = 0; lists && i < HIO_MAX_LISTS && m->lists[i].name; i++)
        append(&lists, Py_BuildValue("{ss sN}", "name", m->lists[i].name, "item",
                                     fields_to_python(m->lists[i].item)));
    return Py_BuildValue("{sI sN sN sN}", "newest", m->newest, "lists", lists, "record",
                         fields_to_python(m->record), "header", fields_to_python(m->header));
}

static PyMethodDef methods[] = {
    {"read_counters", read_counters, METH_VARARGS, NULL},
    {"counter_fields", counter_fields, METH_O, NULL},
    {NULL, NULL, 0, NULL},
};

static bool add_slots(PyObject *module) {
    PyObject *slots = PyDict_New();
    for (int slot = 0; slots && slot < HIO_COUNTER_SLOTS; slot++) {
        const char *name = hio_counter_modules[slot].name;
        PyObject *number = PyLong_FromLong(slot);
        if (!number || (name && PyDict_SetItemString(slots, name, number) != 0))
            Py_CLEAR(slots);
        Py_XDECREF(number);
    }
    bool added = PyModule_AddObjectRef(module, "COUNTER_SLOTS", slots) == 0;
    Py_XDECREF(slots);
    return added;
}

bool hio_py_add_counters(PyObject *module) {
    return PyModule_AddFunctions(module, methods) == 0 && add_slots(module) &&
           PyModule_AddIntConstant(module, "SECTION_READ", HIO_SECTION_READ) == 0 &&
           PyModule_AddIntConstant(module, "SECTION_CUT", HIO_SECTION_CUT) == 0 &&
           PyModule_AddIntConstant(module, "SECTION_UNKNOWN", HIO_SECTION_UNKNOWN) == 0 &&
           PyModule_AddIntConstant(module, "SECTION_DAMAGED", HIO_SECTION_DAMAGED) == 0;
}
