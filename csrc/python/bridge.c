#include "python/bridge.h"

#include <sys/stat.h>

PyObject *hio_py_parse_error;

void hio_py_defer_exception(hio_py_read *read) {
    if (read->exception[0])
        PyErr_Clear();
    else
        PyErr_Fetch(&read->exception[0], &read->exception[1], &read->exception[2]);
}

/* Python would make and destroy a thread's state around each call, so the engine's threads keep
 * theirs until they end. */
static _Thread_local PyThreadState *kept_state;

static void keep_state(void) {
    if (PyGILState_GetThisThreadState())
        return;
    PyGILState_Ensure();
    kept_state = PyEval_SaveThread();
}

static void drop_state(void) {
    if (!kept_state)
        return;
    PyEval_RestoreThread(kept_state);
    PyGILState_Release(PyGILState_UNLOCKED);
}

static ptrdiff_t read_stream(void *context, char *into, size_t len) {
    hio_py_read *read = context;
    keep_state();
    PyGILState_STATE gil = PyGILState_Ensure();
    PyObject *room = PyMemoryView_FromMemory(into, (Py_ssize_t)len, PyBUF_WRITE);
    PyObject *answer = room ? PyObject_CallOneArg(read->read, room) : NULL;
    Py_ssize_t got = answer ? PyLong_AsSsize_t(answer) : -1;
    if (!PyErr_Occurred() && (size_t)got > len)
        PyErr_SetString(PyExc_ValueError, "readinto() claimed more bytes than it had room for");
    if (PyErr_Occurred()) {
        hio_py_defer_exception(read);
        got = -1;
    }
    /* A traceback may hold the view for longer than its memory lasts. */
    Py_XDECREF(room ? PyObject_CallMethod(room, "release", NULL) : NULL);
    PyErr_Clear();
    Py_XDECREF(room);
    Py_XDECREF(answer);
    PyGILState_Release(gil);
    return got;
}

static bool poll(void *context, uint64_t done) {
    hio_py_read *read = context;
    PyGILState_STATE gil = PyGILState_Ensure();
    if (PyErr_CheckSignals() == 0 && read->progress != Py_None)
        Py_XDECREF(PyObject_CallFunction(read->progress, "K", (unsigned long long)done));
    bool go_on = !PyErr_Occurred();
    if (!go_on)
        hio_py_defer_exception(read);
    PyGILState_Release(gil);
    return go_on;
}

static bool open_source(hio_py_read *read, PyObject *source) {
    if (PyTuple_Check(source)) {
        int any_thread = 0;
        if (!PyArg_ParseTuple(source, "Op", &read->read, &any_thread))
            return false;
        read->source = (hio_source){.read = read_stream, .any_thread = any_thread, .context = read};
        return true;
    }
    if (!PyLong_Check(source)) {
        if (PyObject_GetBuffer(source, &read->memory, PyBUF_SIMPLE) != 0)
            return false;
        const char *bytes = read->memory.buf ? read->memory.buf : "";
        read->source = (hio_source){.memory = bytes, .size = (uint64_t)read->memory.len};
        return true;
    }
    struct stat status;
    int fd = PyObject_AsFileDescriptor(source);
    if (fd < 0)
        return false;
    if (fstat(fd, &status) != 0) {
        PyErr_SetFromErrno(PyExc_OSError);
        return false;
    }
    read->source = (hio_source){.fd = fd, .size = (uint64_t)status.st_size};
    return true;
}

bool hio_py_parse_dict(PyObject *dict, const char *format, const char *const keys[], ...) {
    if (!PyDict_Check(dict)) {
        PyErr_SetString(PyExc_TypeError, "the engine expected a dict");
        return false;
    }
    PyObject *nothing = PyTuple_New(0);
    va_list values;
    va_start(values, keys);
    bool parsed =
        nothing && PyArg_VaParseTupleAndKeywords(nothing, dict, format, (char **)keys, values);
    va_end(values);
    Py_XDECREF(nothing);
    return parsed;
}

static bool take_options(hio_py_read *read, PyObject *options) {
    int threads = 0;
    int simd = 0;
    int skip = 0;
    Py_ssize_t chunk = 0;
    memset(read, 0, sizeof *read);
    static const char *const keys[] = {"threads", "simd", "skip_errors", "chunk", "progress", NULL};
    if (!hio_py_parse_dict(options, "ippnO", keys, &threads, &simd, &skip, &chunk, &read->progress))
        return false;
    read->options = (hio_options){threads, simd, skip, (size_t)chunk, poll, read, drop_state};
    return true;
}

bool hio_py_begin_read(hio_py_read *read, PyObject *source, PyObject *options) {
    return take_options(read, options) && (!source || open_source(read, source));
}

static void release_paths(hio_py_read *read) {
    PyMem_RawFree((void *)read->paths.paths);
    Py_CLEAR(read->held_paths);
    read->paths = (hio_paths){0};
}

bool hio_py_begin_batch(hio_py_read *read, PyObject *paths, PyObject *options) {
    if (!take_options(read, options))
        return false;
    read->held_paths = PySequence_Tuple(paths);
    if (!read->held_paths)
        return false;
    const size_t count = (size_t)PyTuple_GET_SIZE(read->held_paths);
    const char **texts = (const char **)PyMem_RawCalloc(count + 1, sizeof *texts);
    if (!texts)
        PyErr_NoMemory();
    for (size_t i = 0; texts && i < count && !PyErr_Occurred(); i++)
        texts[i] = PyBytes_AsString(PyTuple_GET_ITEM(read->held_paths, (Py_ssize_t)i));
    read->paths = (hio_paths){texts, count};
    if (PyErr_Occurred())
        release_paths(read);
    return !PyErr_Occurred();
}

bool hio_py_end_read(hio_py_read *read, hio_status status) {
    const hio_error *err = &read->err;
    release_paths(read);
    if (read->memory.obj)
        PyBuffer_Release(&read->memory);
    if (read->exception[0]) {
        PyErr_Restore(read->exception[0], read->exception[1], read->exception[2]);
        return false;
    }
    if (status == HIO_FORMAT) {
        PyObject *args = Py_BuildValue("({s:s,s:L,s:L,s:N})", "cause", err->message, "line",
                                       (long long)err->line, "offset", (long long)err->offset,
                                       "skippable", PyBool_FromLong(err->skippable));
        if (args)
            PyErr_SetObject(hio_py_parse_error, args);
        Py_XDECREF(args);
    } else if (status == HIO_SYSTEM) {
        errno = err->errnum;
        PyErr_SetFromErrno(PyExc_OSError);
    } else {
        hio_py_kernel_failed(status);
    }
    return status == HIO_OK;
}

void hio_py_kernel_failed(hio_status status) {
    if (status == HIO_NOMEM)
        PyErr_NoMemory();
    else if (status != HIO_OK)
        PyErr_SetString(PyExc_ValueError, "the arrays given to the engine are inconsistent");
}

static void free_buffer(PyObject *capsule) {
    hio_buffer *buffer = PyCapsule_GetPointer(capsule, "hatchio.buffer");
    hio_buffer_free(buffer);
    PyMem_RawFree(buffer);
}

PyObject *hio_py_tighten(PyObject *module, PyObject *array) {
    (void)module;
    PyObject *base = PyArray_Check(array) ? PyArray_BASE((PyArrayObject *)array) : NULL;
    hio_buffer *buffer = PyCapsule_IsValid(base, "hatchio.buffer")
                             ? PyCapsule_GetPointer(base, "hatchio.buffer")
                             : NULL;
    if (buffer && buffer->mapped)
        hio_buffer_trim(buffer, true);
    Py_RETURN_NONE;
}

static size_t item_size(int type) {
    PyArray_Descr *descr = PyArray_DescrFromType(type);
    size_t size = (size_t)PyDataType_ELSIZE(descr);
    Py_DECREF(descr);
    return size;
}

/* Steals `type`. */
static PyObject *move_into_array(hio_buffer *buffer, PyArray_Descr *type) {
    if (!type)
        return NULL;
    npy_intp length = (npy_intp)buffer->size / PyDataType_ELSIZE(type);
    if (length == 0)
        return PyArray_SimpleNewFromDescr(1, &length, type);
    hio_buffer *owned = PyMem_RawMalloc(sizeof *owned);
    PyObject *capsule =
        owned ? PyCapsule_New(owned, "hatchio.buffer", free_buffer) : PyErr_NoMemory();
    if (!owned || !capsule) {
        PyMem_RawFree(owned);
        Py_DECREF(type);
        return NULL;
    }
    hio_buffer_trim(buffer, false);
    *owned = *buffer;
    *buffer = (hio_buffer){0};
    PyObject *array = PyArray_NewFromDescr(&PyArray_Type, type, 1, &length, NULL, owned->data,
                                           NPY_ARRAY_CARRAY, NULL);
    if (!array)
        Py_DECREF(capsule);
    else if (PyArray_SetBaseObject((PyArrayObject *)array, capsule) != 0)
        Py_CLEAR(array);
    return array;
}

PyObject *hio_py_array(hio_buffer *buffer, int type) {
    return PyErr_Occurred() ? NULL : move_into_array(buffer, PyArray_DescrFromType(type));
}

static PyObject *new_record_type(const char *const fields[]) {
    PyObject *list = PyErr_Occurred() ? NULL : PyList_New(0);
    for (; list && *fields; fields += 2) {
        PyObject *field = Py_BuildValue("ss", fields[0], fields[1]);
        if (!field || PyList_Append(list, field) != 0)
            Py_CLEAR(list);
        Py_XDECREF(field);
    }
    PyArray_Descr *type = NULL;
    if (list && !PyArray_DescrAlignConverter(list, &type))
        type = NULL;
    Py_XDECREF(list);
    return (PyObject *)type;
}

/* Each is made once, as that takes longer than reading a small file. */
static PyObject *record_type(const char *const fields[]) {
    static PyObject *made; /* by the address of their fields */
    if (PyErr_Occurred() || (!made && !(made = PyDict_New())))
        return NULL;
    PyObject *key = PyLong_FromVoidPtr((void *)fields);
    PyObject *type = key ? Py_XNewRef(PyDict_GetItemWithError(made, key)) : NULL;
    if (!type && (type = new_record_type(fields)) && PyDict_SetItem(made, key, type) != 0)
        Py_CLEAR(type);
    Py_XDECREF(key);
    return type;
}

bool hio_py_add_record_type(PyObject *module, const char *name, const char *const fields[]) {
    PyObject *type = record_type(fields);
    bool added = PyModule_AddObjectRef(module, name, type) == 0;
    Py_XDECREF(type);
    return added;
}

PyObject *hio_py_records(hio_buffer *buffer, const char *const fields[]) {
    return move_into_array(buffer, (PyArray_Descr *)record_type(fields));
}

PyObject *hio_py_codes(hio_buffer *buffer, size_t labels) {
    static const int types[] = {0, NPY_INT8, NPY_INT16, 0, NPY_INT32};
    return hio_py_array(buffer, types[hio_code_width(labels)]);
}

PyObject *hio_py_bytes(const char *bytes, size_t len) {
    return PyErr_Occurred() ? NULL : PyBytes_FromStringAndSize(len ? bytes : "", (Py_ssize_t)len);
}

PyObject *hio_py_strings(hio_strings *strings) {
    hio_buffer ends = {0};
    if (!PyErr_Occurred())
        hio_py_kernel_failed(hio_buffer_append(&ends, strings->ends.data, strings->ends.size));
    PyObject *pair = Py_BuildValue("NN", hio_py_bytes(strings->bytes.data, strings->bytes.size),
                                   hio_py_array(&ends, NPY_INT64));
    hio_buffer_free(&ends);
    return pair;
}

PyObject *hio_py_notes(const hio_notes *notes) {
    PyObject *list = PyErr_Occurred() ? NULL : PyList_New(0);
    for (int kind = 0; list && kind < HIO_NOTE_KINDS; kind++) {
        if (notes->count[kind] == 0)
            continue;
        PyObject *note = Py_BuildValue("{s:s,s:n,s:N}", "text", notes->first[kind], "count",
                                       (Py_ssize_t)notes->count[kind], "lost",
                                       PyBool_FromLong(notes->lost[kind]));
        if (!note || PyList_Append(list, note) != 0)
            Py_CLEAR(list);
        Py_XDECREF(note);
    }
    return list;
}

static void *hold(hio_py_inputs *inputs, PyObject *array) {
    if (!array)
        return NULL;
    inputs->arrays[inputs->held++] = array;
    return PyArray_DATA((PyArrayObject *)array);
}

static const void *hold_input(hio_py_inputs *inputs, PyObject *array, size_t *length) {
    const void *data = hold(inputs, array);
    size_t size = array ? (size_t)PyArray_SIZE((PyArrayObject *)array) : 0;
    if (*length == HIO_ANY_LENGTH)
        *length = size;
    else if (array && size != *length)
        PyErr_SetString(PyExc_ValueError, "the arrays differ in length");
    return data;
}

const void *hio_py_input(hio_py_inputs *inputs, PyObject *object, int type, size_t *length) {
    if (PyErr_Occurred() || object == Py_None)
        return NULL;
    PyObject *array = PyArray_FROMANY(object, type, 1, 2, NPY_ARRAY_IN_ARRAY | NPY_ARRAY_FORCECAST);
    return hold_input(inputs, array, length);
}

const void *hio_py_input_records(hio_py_inputs *inputs, PyObject *object,
                                 const char *const fields[], size_t *length) {
    PyArray_Descr *type = (PyArray_Descr *)record_type(fields);
    if (!type)
        return NULL;
    return hold_input(inputs, PyArray_FromAny(object, type, 1, 1, NPY_ARRAY_IN_ARRAY, NULL),
                      length);
}

void *hio_py_output(hio_py_inputs *inputs, int type, size_t length, PyObject **array) {
    hio_buffer zeros = {0};
    if (!PyErr_Occurred())
        hio_py_kernel_failed(hio_buffer_zeros(&zeros, length, item_size(type)));
    *array = hio_py_array(&zeros, type);
    hio_buffer_free(&zeros);
    return hold(inputs, *array);
}

PyObject *hio_py_done(hio_py_inputs *inputs, PyObject *result) {
    while (inputs->held > 0)
        Py_DECREF(inputs->arrays[--inputs->held]);
    return result;
}
