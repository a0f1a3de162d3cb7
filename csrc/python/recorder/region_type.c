/* hatchio.tracing.region: a context manager, and a decorator. */
#include "python/recorder/entries.h"
#include "python/recorder/spares.h"
#include "python/recorder/types.h"

typedef struct {
    PyObject ob_base;
    hio_py_name name; /* without text, each entry takes its file and line */
    hio_py_entries entries;
#ifdef Py_GIL_DISABLED
    PyMutex mutex; /* guards the entries */
#endif
} region;

#ifdef Py_GIL_DISABLED
#define LOCK(self) PyMutex_Lock(&(self)->mutex)
#define UNLOCK(self) PyMutex_Unlock(&(self)->mutex)
#else
#define LOCK(self) (void)(self)
#define UNLOCK(self) (void)(self)
#endif

static hio_py_spares spares;

PyObject *hio_py_call_decorating(const char *function, PyObject *first, PyObject *second) {
    PyObject *module = PyImport_ImportModule("hatchio.tracing.decorating");
    PyObject *callable = module ? PyObject_GetAttrString(module, function) : NULL;
    PyObject *result =
        callable ? PyObject_CallFunctionObjArgs(callable, first, second, NULL) : NULL;
    Py_XDECREF(module);
    Py_XDECREF(callable);
    return result;
}

static PyObject *make(PyObject *name) {
    if (name != Py_None && !PyUnicode_Check(name)) /* as in a bare @region */
        return hio_py_call_decorating("decorate", name, Py_None);
    PyObject *text = NULL;
    if (name != Py_None && PyUnicode_GET_LENGTH(name) > 0) {
        text = PyUnicode_CheckExact(name) ? Py_NewRef(name) : PyUnicode_FromObject(name);
        if (!text)
            return NULL;
    }
    region *self = hio_py_new(&spares, &hio_py_region_type);
    if (!self) {
        Py_XDECREF(text);
        return NULL;
    }
    self->name = (hio_py_name){.text = text};
    hio_py_entries_init(&self->entries);
#ifdef Py_GIL_DISABLED
    self->mutex = (PyMutex){0};
#endif
    return (PyObject *)self;
}

static PyObject *construct(PyObject *type, PyObject *const *args, size_t nargsf,
                           PyObject *keywords) {
    (void)type;
    Py_ssize_t named = keywords ? PyTuple_GET_SIZE(keywords) : 0;
    Py_ssize_t given = PyVectorcall_NARGS(nargsf) + named;
    if (given > 1 ||
        (named && PyUnicode_CompareWithASCIIString(PyTuple_GET_ITEM(keywords, 0), "name") != 0))
        return PyErr_Format(PyExc_TypeError, "region() takes one argument, its name");
    return make(given ? args[0] : Py_None);
}

static PyObject *construct_slowly(PyTypeObject *type, PyObject *args, PyObject *keywords) {
    return PyVectorcall_Call((PyObject *)type, args, keywords);
}

static void destroy(PyObject *object) {
    region *self = (region *)object;
    if (self->entries.buckets)
        hio_py_entries_free(&self->entries);
    Py_XDECREF(self->name.text);
    hio_py_free(&spares, object);
}

static hio_py_stay enter_here(const PyThreadState *thread) {
    PyFrameObject *frame = PyEval_GetFrame();
    hio_py_name name = {
        .text = hio_py_call_decorating("place_of", frame ? (PyObject *)frame : Py_None, NULL)};
    if (!name.text) {
        PyErr_Clear();
        return (hio_py_stay){0};
    }
    hio_py_stay stay = hio_py_enter(&name, thread);
    Py_DECREF(name.text);
    return stay;
}

static PyObject *enter(PyObject *object) {
    region *self = (region *)object;
    const PyThreadState *thread = PyThreadState_Get();
    hio_py_stay stay = {0};
    if (hio_py_session)
        stay = self->name.text ? hio_py_enter(&self->name, thread) : enter_here(thread);
    LOCK(self);
    bool fits = hio_py_entries_add(&self->entries, stay, thread);
    UNLOCK(self);
    return fits ? Py_NewRef(object) : PyErr_NoMemory();
}

static PyObject *leave(PyObject *object) {
    region *self = (region *)object;
    LOCK(self);
    hio_py_stay stay = hio_py_entries_take(&self->entries);
    UNLOCK(self);
    if (stay.session)
        hio_py_leave(stay);
    Py_RETURN_NONE;
}

static PyObject *name_of(const region *self) { return self->name.text ? self->name.text : Py_None; }

static PyObject *decorate(PyObject *self, PyObject *args, PyObject *keywords) {
    PyObject *function = NULL;
    static char *names[] = {"", NULL};
    if (!PyArg_ParseTupleAndKeywords(args, keywords, "O:region", names, &function))
        return NULL;
    return hio_py_call_decorating("decorate", function, name_of((region *)self));
}

static PyObject *reduce(PyObject *self, PyObject *unused) {
    (void)unused;
    return Py_BuildValue("O(O)", Py_TYPE(self), name_of((region *)self));
}

static PyObject *represent(PyObject *self) {
    return PyUnicode_FromFormat("region(%R)", name_of((region *)self));
}

static PyMethodDef methods[] = {
    {"__reduce__", reduce, METH_NOARGS, NULL},
    {NULL, NULL, 0, NULL},
};

PyTypeObject hio_py_region_type = {
    PyVarObject_HEAD_INIT(NULL, 0) /* the macro holds the comma */
        .tp_name = "hatchio.tracing.region",
    .tp_doc = "region(name=None)\n--\n\n"
              "Record each stay in a ``with`` block, or each call of a decorated function.\n\n"
              "Without a name it takes the function's, or ``file:line``. While tracing is off it\n"
              "does nothing.",
    .tp_basicsize = sizeof(region),
    .tp_flags = Py_TPFLAGS_DEFAULT,
    .tp_new = construct_slowly,
    .tp_vectorcall = construct,
    .tp_dealloc = destroy,
    .tp_call = decorate,
    .tp_repr = represent,
    .tp_methods = methods,
};

bool hio_py_add_region_type(PyObject *module) {
    PyTypeObject *type = &hio_py_region_type;
    return PyModule_AddType(module, type) == 0 &&
           hio_py_add_light_method(type, "__enter__", enter) &&
           hio_py_add_light_method(type, "__exit__", leave);
}
