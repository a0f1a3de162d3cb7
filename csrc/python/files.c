/* The first bytes of many files, for telling what a folder holds. */
#include "python/module.h"

enum { HEADS_PER_THREAD = 64 };

typedef struct {
    hio_paths paths;
    size_t size;
    hio_buffer bytes;   /* `size` for each path */
    hio_buffer lengths; /* size_t for each path */
} heads;

static void read_head(void *context, size_t index) {
    heads *h = context;
    hio_source source;
    hio_error ignored;
    if (!hio_source_open(h->paths.paths[index], &source))
        return;
    const size_t length = source.size < h->size ? (size_t)source.size : h->size;
    if (hio_source_read(&source, 0, h->bytes.data + (index * h->size), length, &ignored) == HIO_OK)
        HIO_ITEMS(h->lengths, size_t)[index] = length;
    hio_source_close(&source);
}

static hio_status read_all(heads *h, int threads) {
    const size_t useful = h->paths.count / HEADS_PER_THREAD;
    HIO_TRY(hio_buffer_reserve(&h->bytes, h->paths.count, h->size));
    HIO_TRY(hio_buffer_zeros(&h->lengths, h->paths.count, sizeof(size_t)));
    hio_parallel_for(h->paths.count, useful < (size_t)threads ? (int)useful : threads, read_head,
                     h);
    return HIO_OK;
}

static PyObject *to_list(const heads *h) {
    PyObject *list = PyList_New((Py_ssize_t)h->paths.count);
    for (size_t i = 0; list && i < h->paths.count; i++) {
        PyObject *head =
            hio_py_bytes(h->bytes.data + (i * h->size), HIO_ITEMS(h->lengths, size_t)[i]);
        if (head)
            PyList_SET_ITEM(list, (Py_ssize_t)i, head);
        else
            Py_CLEAR(list);
    }
    return list;
}

static PyObject *read_heads(PyObject *module, PyObject *args) {
    (void)module;
    PyObject *paths, *options;
    unsigned short size = 0;
    hio_py_read read;
    if (!PyArg_ParseTuple(args, "OHO", &paths, &size, &options) ||
        !hio_py_begin_batch(&read, paths, options))
        return NULL;
    heads h = {.paths = read.paths, .size = size};
    PyThreadState *thread = PyEval_SaveThread();
    hio_status status = read_all(&h, read.options.threads);
    PyEval_RestoreThread(thread);
    PyObject *list = hio_py_end_read(&read, status) ? to_list(&h) : NULL;
    hio_buffer_free(&h.bytes);
    hio_buffer_free(&h.lengths);
    return list;
}

static PyMethodDef methods[] = {{"read_heads", read_heads, METH_VARARGS, NULL},
                                {NULL, NULL, 0, NULL}};

bool hio_py_add_files(PyObject *module) { return PyModule_AddFunctions(module, methods) == 0; }
