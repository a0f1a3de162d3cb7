/* Bindings of the reader of Darshan's counters. */
#include "python/darshan.h"
#include "python/inflaters.h"
#include "python/module.h"

#include "counters/text.h"

/* Steals `item`. On failure the list is cleared. */
static void append(PyObject **list, PyObject *item) {
    if (!item || PyList_Append(*list, item) != 0)
        Py_CLEAR(*list);
    Py_XDECREF(item);
}

static PyObject *new_list(void) { return PyErr_Occurred() ? NULL : PyList_New(0); }

/* clang-format off */
static const char *const LOG_FIELDS[] = {
    "size", "i8", "modified", "i8", "text", "i8", "metadata", "i8", "names", "i8",
    HIO_PY_FACT_FIELDS, NULL};
static const char *const SECTION_FIELDS[] = {
    "log", "i4", "slot", "i4", "version", "u4", "state", "i4", "length", "i8", "records", "i8",
    NULL};

static PyObject *faults_to_python(const hio_buffer *faults) {
    PyObject *list = new_list();
    for (size_t i = 0; list && i < HIO_COUNT(*faults, hio_log_fault); i++) {
        const hio_log_fault *fault = HIO_ITEMS(*faults, hio_log_fault) + i;
        append(&list, Py_BuildValue(
            "{si ss sL}",
            "slot", fault->slot,
            "cause", fault->error.message,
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

/* `input` is a list of paths for a batch, or else the source of one log. */
static PyObject *read_counters(PyObject *module, PyObject *args) {
    (void)module;
    PyObject *input, *options, *step;
    const char *inflater = NULL;
    unsigned long long wanted = 0;
    if (!PyArg_ParseTuple(args, "OOKsO", &input, &options, &wanted, &inflater, &step))
        return NULL;
    const bool is_batch = PyList_Check(input);
    hio_py_read read;
    if (!(is_batch ? hio_py_begin_batch : hio_py_begin_read)(&read, input, options))
        return NULL;
    hio_py_inflaters inflaters;
    hio_py_choose_inflaters(&inflaters, &read, inflater, step);
    hio_counters counters = {0};
    PyThreadState *thread = PyEval_SaveThread();
    hio_status status = is_batch ? hio_counters_read_logs(read.paths, wanted, &inflaters.table,
                                                          &read.options, &counters)
                                 : hio_counters_read_log(&read.source, wanted, &inflaters.table,
                                                         &read.options, &counters, &read.err);
    PyEval_RestoreThread(thread);
    PyObject *result = hio_py_end_read(&read, status) ? counters_to_python(&counters) : NULL;
    hio_counters_release(&counters);
    return result;
}

static PyObject *read_counters_text(PyObject *module, PyObject *args) {
    (void)module;
    PyObject *source, *options;
    unsigned long long wanted = 0;
    hio_py_read read;
    if (!PyArg_ParseTuple(args, "OOK", &source, &options, &wanted) ||
        !hio_py_begin_read(&read, source, options))
        return NULL;
    hio_counters counters = {0};
    hio_notes notes = {0};
    PyThreadState *thread = PyEval_SaveThread();
    hio_status status =
        hio_counters_read_text(&read.source, wanted, &read.options, &counters, &notes, &read.err);
    PyEval_RestoreThread(thread);
    PyObject *result = NULL;
    if (hio_py_end_read(&read, status))
        result = Py_BuildValue("NN", counters_to_python(&counters), hio_py_notes(&notes));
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
    {"read_counters_text", read_counters_text, METH_VARARGS, NULL},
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
           PyModule_AddIntConstant(module, "SECTION_STALE", HIO_SECTION_STALE) == 0 &&
           PyModule_AddIntConstant(module, "SECTION_CUT", HIO_SECTION_CUT) == 0 &&
           PyModule_AddIntConstant(module, "SECTION_UNKNOWN", HIO_SECTION_UNKNOWN) == 0 &&
           PyModule_AddIntConstant(module, "SECTION_DAMAGED", HIO_SECTION_DAMAGED) == 0;
}
