/* A `with` statement binds two methods each time, and a built-in method is then allocated and
 * handed to the garbage collector. These are not: they suit a type whose objects are in no cycle.
 * cProfile does not see them either. */
#include "python/recorder/spares.h"
#include "python/recorder/types.h"

typedef struct {
    PyObject ob_base;
    vectorcallfunc call;
    PyObject *(*act)(PyObject *);
    PyTypeObject *owner;
    PyObject *self; /* NULL in the one that the class holds */
} method;

static PyTypeObject method_type;
static hio_py_spares spares;

static PyObject *call_bound(PyObject *object, PyObject *const *args, size_t nargsf,
                            PyObject *keywords) {
    (void)args, (void)nargsf, (void)keywords;
    const method *bound = (method *)object;
    return bound->act(bound->self);
}

static PyObject *refuse(const method *unbound) {
    return PyErr_Format(PyExc_TypeError, "this method needs a %s", unbound->owner->tp_name);
}

static PyObject *call_unbound(PyObject *object, PyObject *const *args, size_t nargsf,
                              PyObject *keywords) {
    (void)keywords;
    const method *unbound = (method *)object;
    if (PyVectorcall_NARGS(nargsf) == 0 || !Py_IS_TYPE(args[0], unbound->owner))
        return refuse(unbound);
    return unbound->act(args[0]);
}

static PyObject *make(PyObject *(*act)(PyObject *), PyTypeObject *owner, PyObject *self) {
    method *made = hio_py_new(&spares, &method_type);
    if (made) {
        made->call = self ? call_bound : call_unbound;
        made->act = act;
        made->owner = owner;
        made->self = Py_XNewRef(self);
    }
    return (PyObject *)made;
}

static PyObject *bind(PyObject *object, PyObject *instance, PyObject *type) {
    (void)type;
    const method *unbound = (method *)object;
    if (!instance || unbound->self)
        return Py_NewRef(object);
    if (!Py_IS_TYPE(instance, unbound->owner))
        return refuse(unbound);
    return make(unbound->act, unbound->owner, instance);
}

static void destroy(PyObject *object) {
    Py_XDECREF(((method *)object)->self);
    hio_py_free(&spares, object);
}

static PyTypeObject method_type = {
    PyVarObject_HEAD_INIT(NULL, 0) /* the macro holds the comma */
        .tp_name = "hatchio._recorder.method",
    .tp_basicsize = sizeof(method),
    .tp_flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_HAVE_VECTORCALL | Py_TPFLAGS_METHOD_DESCRIPTOR,
    .tp_dealloc = destroy,
    .tp_call = PyVectorcall_Call,
    .tp_vectorcall_offset = offsetof(method, call),
    .tp_descr_get = bind,
};

bool hio_py_add_light_method(PyTypeObject *type, const char *name, PyObject *(*act)(PyObject *)) {
    PyObject *unbound = PyType_Ready(&method_type) == 0 ? make(act, type, NULL) : NULL;
    bool added = unbound && PyDict_SetItemString(type->tp_dict, name, unbound) == 0;
    Py_XDECREF(unbound);
    PyType_Modified(type);
    return added;
}
