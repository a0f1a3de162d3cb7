/* The process's one sampler. */
#ifndef HIO_PYTHON_RECORDER_SAMPLING_H
#define HIO_PYTHON_RECORDER_SAMPLING_H

#include "python/recorder/session.h"

extern PyMethodDef hio_py_sampling_methods[];

/* Any thread may call these, without the GIL. They do nothing if there is no sampler. */
void hio_py_pause_sampling(void);
void hio_py_resume_sampling(void);
/* Take a last sample and write the rest. Returns the errno of the first failure, or 0. */
int hio_py_finish_sampling(void);

#endif
