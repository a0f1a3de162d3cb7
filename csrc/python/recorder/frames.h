/* All of the sampler that depends on the version of Python. */
#ifndef HIO_PYTHON_RECORDER_FRAMES_H
#define HIO_PYTHON_RECORDER_FRAMES_H

#include "recorder/interpreter.h"

/* Call with the GIL, from Python code. Gives NULL, with an exception set, unless a sample of the
 * calling thread agrees with what the interpreter itself says of it. */
const hio_interpreter *hio_py_interpreter(void);

#endif
