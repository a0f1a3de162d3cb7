#include "python/recorder/sampling.h"

#include <stdio.h>

#include "python/recorder/frames.h"
#include "recorder/sampler.h"

static hio_sampler sampler;
static pid_t sampled; /* the process that has the sampler's thread, or 0 */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

/* Take the lock, if this process has a sampler. A child that C forked has only a dead copy. */
static bool hold(void) {
    pthread_mutex_lock(&lock);
    if (sampled == getpid())
        return true;
    pthread_mutex_unlock(&lock);
    return false;
}

void hio_py_pause_sampling(void) {
    if (hold()) {
        hio_sampler_pause(&sampler);
        pthread_mutex_unlock(&lock);
    }
}

void hio_py_resume_sampling(void) {
    if (hold()) {
        hio_sampler_resume(&sampler);
        pthread_mutex_unlock(&lock);
    }
}

int hio_py_finish_sampling(void) {
    if (!hold())
        return 0;
    int error = hio_sampler_stop(&sampler, true);
    sampled = 0;
    pthread_mutex_unlock(&lock);
    return error;
}

static PyObject *check_stacks(PyObject *module, PyObject *unused) {
    (void)module, (void)unused;
    return hio_py_interpreter() ? Py_NewRef(Py_None) : NULL;
}

static int configure(hio_sampler *s, const char *samples, const char *memory,
                     const Py_buffer lists[3]) {
    hio_catalog *catalog = &s->threads.catalog;
    hio_buffer *copies[] = {&catalog->roots, &catalog->hidden, &catalog->cells};
    for (size_t i = 0; i < 3; i++)
        if (hio_buffer_append(copies[i], lists[i].buf, (size_t)lists[i].len) != HIO_OK)
            return ENOMEM;
    if (snprintf(s->writer.samples.path, HIO_LONGEST_PATH, "%s", samples) >= HIO_LONGEST_PATH ||
        snprintf(s->writer.memory.path, HIO_LONGEST_PATH, "%s", memory) >= HIO_LONGEST_PATH)
        return ENAMETOOLONG;
    return 0;
}

static PyObject *start_sampling(PyObject *module, PyObject *args, PyObject *keywords) {
    (void)module;
    static char *names[] = {"samples", "memory", "stacks", "interval", "rank", "parent",
                            "roots",   "hidden", "cells",  "pid",      "name", NULL};
    const char *samples;
    const char *memory;
    const char *name;
    int pid;
    int takes_stacks;
    double interval;
    hio_samples_header header = {0};
    Py_buffer lists[3];
    if (!PyArg_ParseTupleAndKeywords(args, keywords, "$yypdiiy*y*y*iy", names, &samples, &memory,
                                     &takes_stacks, &interval, &header.rank, &header.parent,
                                     &lists[0], &lists[1], &lists[2], &pid, &name))
        return NULL;
    const hio_interpreter *python = takes_stacks && !pid ? hio_py_interpreter() : NULL;
    int error = sampled == getpid() ? EALREADY : 0;
    if (!error && !PyErr_Occurred()) {
        sampler =
            (hio_sampler){.header = header,
                          .wants_stacks = takes_stacks,
                          .interval = (int64_t)(interval * HIO_SECOND),
                          .threads = {.catalog.python = python, .lock = PTHREAD_MUTEX_INITIALIZER}};
        sampler.threads.program.pid = pid;
        (void)snprintf(sampler.threads.program.name, HIO_LONGEST_NAME, "%s", name);
        error = configure(&sampler, samples, memory, lists);
        error = error ? error : hio_sampler_start(&sampler);
        if (error)
            hio_sampler_stop(&sampler, false);
        sampled = error ? 0 : getpid();
    }
    for (size_t i = 0; i < 3; i++)
        PyBuffer_Release(&lists[i]);
    return PyErr_Occurred() ? NULL : hio_py_outcome(error);
}

static PyObject *stop_sampling(PyObject *module, PyObject *unused) {
    (void)module, (void)unused;
    return hio_py_outcome(hio_py_finish_sampling());
}

static PyObject *abandon_sampling(PyObject *module, PyObject *unused) {
    (void)module, (void)unused;
    lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    if (sampled)
        hio_sampler_stop(&sampler, false);
    sampled = 0;
    Py_RETURN_NONE;
}

static PyObject *name_thread(PyObject *module, PyObject *args) {
    (void)module;
    int tid;
    const char *name;
    Py_ssize_t len;
    int is_new;
    if (!PyArg_ParseTuple(args, "iy#p", &tid, &name, &len, &is_new))
        return NULL;
    if (hold()) {
        if (sampler.threads.catalog.python)
            hio_threads_name(&sampler.threads, tid, name, is_new);
        pthread_mutex_unlock(&lock);
    }
    Py_RETURN_NONE;
}

static PyObject *leave_thread(PyObject *module, PyObject *unused) {
    (void)module, (void)unused;
    if (hold()) {
        if (sampler.threads.catalog.python)
            hio_threads_leave(&sampler.threads);
        pthread_mutex_unlock(&lock);
    }
    Py_RETURN_NONE;
}

PyMethodDef hio_py_sampling_methods[] = {
    {"check_stacks", check_stacks, METH_NOARGS, NULL},
    {"start_sampling", (PyCFunction)(void (*)(void))start_sampling, METH_VARARGS | METH_KEYWORDS,
     NULL},
    {"stop_sampling", stop_sampling, METH_NOARGS, NULL},
    {"abandon_sampling", abandon_sampling, METH_NOARGS, NULL},
    {"name_thread", name_thread, METH_VARARGS, NULL},
    {"leave_thread", leave_thread, METH_NOARGS, NULL},
    {NULL, NULL, 0, NULL},
};
