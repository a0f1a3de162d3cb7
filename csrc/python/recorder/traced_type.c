/* A function wrapped in a region. It binds as a method and pickles by name, as functions do. */
#include "python/recorder/types.h"

typedef struct {
    PyObject ob_base;
    vectorcallfunc call;
    PyObject *function;
    hio_py_name name;
    PyObject *dict;
    PyObject *weak_references;
} traced;

static PyObject *call(PyObject *object, PyObject *const *args, size_t nargsf, PyObject *keywords) {
    traced *self = (traced *)object;
    vectorcallfunc inner = PyFunction_Check(self->function)
                               ? ((PyFunctionObject *)self->function)->vectorcall
                               : PyObject_Vectorcall;
    if (!hio_py_session)
        return inner(self->function, args, nargsf, keywords);
    hio_py_stay stay = hio_py_enter(&self->name, PyThreadState_Get());
    PyObject *result = inner(self->function, args, nargsf, keywords);
    if (stay.session)
        hio_py_leave(stay);
    return result;
}

static PyObject *construct(PyTypeObject *type, PyObject *args, PyObject *keywords) {
    (void)keywords;
    PyObject *function, *name;
    if (!PyArg_ParseTuple(args, "OU", &function, &name))
        return NULL;
    name = PyUnicode_FromObject(name); /* a plain str, whose look-up runs no Python code */
    traced *self = name ? (traced *)type->tp_alloc(type, 0) : NULL;
    if (self) {
        self->call = call;
        self->function = Py_NewRef(function);
        self->name.text = Py_NewRef(name);
    }
    Py_XDECREF(name);
    return (PyObject *)self;
}

/* There is no tp_clear: the function and the dict each have one, and every cycle has either. */
static int traverse(PyObject *object, visitproc visit, void *arg) {
    Py_VISIT(((traced *)object)->function);
    Py_VISIT(((traced *)object)->dict);
    return 0;
}

static void destroy(PyObject *object) {
    traced *self = (traced *)object;
    PyObject_GC_UnTrack(self);
    if (self->weak_references)
        PyObject_ClearWeakRefs(object);
    Py_XDECREF(self->function);
    Py_XDECREF(self->dict);
    Py_XDECREF(self->name.text);
    Py_TYPE(self)->tp_free(self);
}

static PyObject *bind(PyObject *self, PyObject *instance, PyObject *type) {
    (void)type;
    return !instance || instance == Py_None ? Py_NewRef(self) : PyMethod_New(self, instance);
}

/* Such as __code__ and __defaults__, which tools read from a function. */
static PyObject *get_attribute(PyObject *self, PyObject *name) {
    PyObject *value = PyObject_GenericGetAttr(self, name);
    if (value || !PyErr_ExceptionMatches(PyExc_AttributeError))
        return value;
    PyErr_Clear();
    return PyObject_GetAttr(((traced *)self)->function, name);
}

static PyObject *reduce(PyObject *self, PyObject *unused) {
    (void)unused;
    return hio_py_call_decorating("reduce", self, ((traced *)self)->name.text);
}

static PyObject *represent(PyObject *self) {
    return PyUnicode_FromFormat("<traced %R>", ((traced *)self)->function);
}

static PyMethodDef methods[] = {{"__reduce__", reduce, METH_NOARGS, NULL}, {NULL, NULL, 0, NULL}};

static PyGetSetDef properties[] = {
    {"__dict__", PyObject_GenericGetDict, PyObject_GenericSetDict, NULL, NULL},
    {NULL, NULL, NULL, NULL, NULL},
};

PyTypeObject hio_py_traced_type = {
    PyVarObject_HEAD_INIT(NULL, 0) /* the macro holds the comma */
        .tp_name = "hatchio._recorder.Traced",
    .tp_basicsize = sizeof(traced),
    .tp_flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_HAVE_GC | Py_TPFLAGS_HAVE_VECTORCALL |
                Py_TPFLAGS_METHOD_DESCRIPTOR,
    .tp_new = construct,
    .tp_dealloc = destroy,
    .tp_traverse = traverse,
    .tp_call = PyVectorcall_Call,
    .tp_vectorcall_offset = offsetof(traced, call),
    .tp_dictoffset = offsetof(traced, dict),
    .tp_weaklistoffset = offsetof(traced, weak_references),
    .tp_descr_get = bind,
    .tp_getattro = get_attribute,
    .tp_repr = represent,
    .tp_methods = methods,
    .tp_getset = properties,
};
