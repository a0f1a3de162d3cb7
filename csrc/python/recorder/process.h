/* What is recorded of the process as a whole: its Darshan log and its end. */
#ifndef HIO_PYTHON_RECORDER_PROCESS_H
#define HIO_PYTHON_RECORDER_PROCESS_H

#include "python/recorder/session.h"

extern PyMethodDef hio_py_process_methods[];

#endif
