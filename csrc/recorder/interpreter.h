/* What the sampler needs of a Python interpreter. It runs beside the program without the GIL, so
 * any address may be stale, and anything that is copied may be torn. All reads go through
 * hio_peek, which makes a bad address an error and no crash. */
#ifndef HIO_RECORDER_INTERPRETER_H
#define HIO_RECORDER_INTERPRETER_H

#include "core/buffer.h"

/* The interpreter's record of one thread. */
typedef struct {
    uintptr_t address;
    uintptr_t next; /* a new one is put first in the list */
    uint64_t id;    /* never used again */
    int tid;        /* the system's. It is sure only once the thread has a frame. */
    uintptr_t frame;
} hio_python_thread;

typedef struct {
    uintptr_t code;
    uintptr_t instruction;
} hio_python_frame;

typedef struct {
    uintptr_t instructions;
    size_t size;  /* their bytes */
    size_t setup; /* the bytes of those that run before the frame counts as entered */
    int first_line;
    hio_buffer name; /* qualified, in UTF-8 */
    hio_buffer file; /* as the file system spells it */
    hio_buffer locations;
} hio_python_code;

/* Where an instruction stands in the source. Columns are bytes, and -1 where unknown. */
typedef struct {
    int line; /* 0 if it has none */
    int end_line;
    int column;
    int end_column;
} hio_position;

typedef struct {
    uintptr_t (*first_thread)(void);
    bool (*read_thread)(uintptr_t address, hio_python_thread *thread);
    /* Replace `frames` with the chain from this one, innermost first. False if it was torn. */
    bool (*read_frames)(uintptr_t frame, hio_buffer *frames);
    /* A number that changes whenever a code object at this address dies. */
    uint32_t (*deaths_at)(uintptr_t code);
    bool (*read_code)(uintptr_t address, hio_python_code *code);
    hio_position (*locate)(const char *locations, size_t len, int first_line, size_t offset);
    /* Whether the instruction is a call that may run C. It changes as the interpreter learns. */
    bool (*calls_c)(uintptr_t instruction);
    /* A thread that waits on a futex among these addresses waits for the GIL. */
    uintptr_t runtime_from;
    uintptr_t runtime_to;
} hio_interpreter;

#endif
