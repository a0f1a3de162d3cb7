#define PY_SSIZE_T_CLEAN
#include <Python.h>

#include "python/recorder/frames.h"

#if defined(__linux__) && PY_VERSION_HEX < 0x030F0000 && !defined(Py_GIL_DISABLED)

#include <dlfcn.h>
#include <link.h>
#include <stdatomic.h>

#include "recorder/system.h"

#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wconversion"
#pragma GCC diagnostic ignored "-Wsign-conversion"
#pragma GCC diagnostic ignored "-Wunused-parameter"
#define Py_BUILD_CORE
#if PY_VERSION_HEX >= 0x030E0000
#include <internal/pycore_interpframe_structs.h>
#else
#undef _PyGC_FINALIZED
#include <internal/pycore_frame.h>
#endif
#undef Py_BUILD_CORE
#pragma GCC diagnostic pop

#if PY_VERSION_HEX >= 0x030E0000
#define CODE_OF(frame) ((frame).f_executable.bits & ~(uintptr_t)3) /* the low bits are tags */
#elif PY_VERSION_HEX >= 0x030D0000
#define CODE_OF(frame) ((uintptr_t)(frame).f_executable)
#else
#define CODE_OF(frame) ((uintptr_t)(frame).f_code)
#endif

#if PY_VERSION_HEX >= 0x030D0000
#define INSTRUCTION_OF(frame) ((uintptr_t)(frame).instr_ptr)
#else
#define INSTRUCTION_OF(frame) ((uintptr_t)(frame).prev_instr)
#endif

enum {
    PAGE = 4096, /* every page size is a multiple of it */
    FRAME_SIZE = offsetof(_PyInterpreterFrame, localsplus),
    WINDOWS = 3,
    MOST_FRAMES = 1 << 20,
    LONGEST_TEXT = 4000,
    LARGEST_LOCATIONS = 1 << 20,
    DEATH_SLOTS = 1 << 12,
    INSTRUCTION_SIZE = 2,
};

static PyInterpreterState *sampled;
static bool may_call_c[256];

/* ---- Threads and frames */

static uintptr_t first_thread(void) { return (uintptr_t)PyInterpreterState_ThreadHead(sampled); }

static bool read_thread(uintptr_t address, hio_python_thread *thread) {
    PyThreadState state;
    if (!hio_peek(address, &state, sizeof state) || state.interp != sampled)
        return false;
    *thread = (hio_python_thread){.address = address,
                                  .next = (uintptr_t)state.next,
                                  .id = state.id,
                                  .tid = (int)state.native_thread_id};
#if PY_VERSION_HEX >= 0x030D0000
    thread->frame = (uintptr_t)state.current_frame;
    return true;
#else
    uintptr_t current = (uintptr_t)state.cframe + offsetof(_PyCFrame, current_frame);
    return hio_peek(current, &thread->frame, sizeof thread->frame);
#endif
}

/* A copy of some memory. Callers lie just below their callees, so one copy has many frames. */
typedef struct {
    uintptr_t from, to;
    char bytes[PAGE + FRAME_SIZE];
} window;

static bool read_frame(window *windows, size_t *turn, uintptr_t at, _PyInterpreterFrame *frame) {
    window *found = windows;
    while (found < windows + WINDOWS && !(found->from <= at && at < found->to))
        found++;
    if (found == windows + WINDOWS) {
        found = windows + ((*turn)++ % WINDOWS);
        found->from = at - (at % PAGE);
        found->to = at + 1;
        if (!hio_peek(found->from, found->bytes, (at % PAGE) + FRAME_SIZE))
            return false;
    }
    memcpy(frame, found->bytes + (at - found->from), FRAME_SIZE);
    return true;
}

static bool read_frames(uintptr_t address, hio_buffer *frames) {
    window windows[WINDOWS];
    size_t turn = 0;
    for (size_t i = 0; i < WINDOWS; i++)
        windows[i].from = windows[i].to = 0;
    frames->size = 0;
    bool is_rooted = true; /* a generator that has just yielded has lost its caller */
    uintptr_t marked = 0;  /* a circle comes back to the frame that was marked last */
    for (size_t depth = 1; address != 0; depth++) {
        _PyInterpreterFrame frame;
        if (address == marked || depth > MOST_FRAMES ||
            !read_frame(windows, &turn, address, &frame))
            return false;
        marked = (depth & (depth - 1)) == 0 ? address : marked;
        address = (uintptr_t)frame.previous;
        if (frame.owner > FRAME_OWNED_BY_FRAME_OBJECT) /* where C entered the interpreter */
            continue;
        hio_python_frame found = {CODE_OF(frame), INSTRUCTION_OF(frame)};
        is_rooted = frame.owner == FRAME_OWNED_BY_THREAD;
        if (HIO_PUSH(frames, found) != HIO_OK)
            return false;
    }
    return is_rooted;
}

static bool calls_c(uintptr_t instruction) {
    unsigned char opcode;
    return hio_peek(instruction, &opcode, 1) && may_call_c[opcode];
}

/* ---- Code objects. A dead one's address is used again at once, so deaths are counted. */

static _Atomic uint32_t deaths[DEATH_SLOTS];
static destructor free_code;

static _Atomic uint32_t *deaths_slot(uintptr_t code) { return deaths + (code / 16 % DEATH_SLOTS); }
static uint32_t deaths_at(uintptr_t code) { return *deaths_slot(code); }

static void free_code_and_count(PyObject *code) {
    _Atomic uint32_t *slot = deaths_slot((uintptr_t)code);
    free_code(code);
    ++*slot;
}

/* Freed memory has a pointer or zero where a live object has its count of references. */
static bool is_live(const void *object, const PyTypeObject *type) {
    uint64_t count = hio_load64(object);
    return ((const PyObject *)object)->ob_type == type && count != 0 && (count >> 32 & 0xffff) == 0;
}

static hio_status put_utf8(hio_buffer *text, uint32_t c) {
    unsigned char bytes[4] = {(unsigned char)c};
    bool is_byte = c < 0x80 || (c >= 0xdc80 && c <= 0xdcff); /* as os.fsdecode escapes one */
    size_t len = is_byte ? 1 : 2U + (c >= 0x800) + (c >= 0x10000);
    for (size_t i = len - 1; i > 0; i--, c >>= 6)
        bytes[i] = (unsigned char)(0x80 | (c & 0x3f));
    if (!is_byte)
        bytes[0] = (unsigned char)(0xf00U >> len | c);
    return hio_buffer_append(text, bytes, len);
}

static bool read_text(const PyObject *address, hio_buffer *text) {
    PyASCIIObject head;
    char characters[4 * LONGEST_TEXT];
    text->size = 0;
    if (!hio_peek((uintptr_t)address, &head, sizeof head) || head.length < 0)
        return false;
    if (!head.state.compact) /* a subclass of str */
        return put_utf8(text, '?') == HIO_OK;
    size_t width = head.state.kind;
    size_t len = (size_t)Py_MIN(head.length, LONGEST_TEXT);
    size_t skip = head.state.ascii ? sizeof head : sizeof(PyCompactUnicodeObject);
    if (!is_live(&head, &PyUnicode_Type) || width > 4 ||
        !hio_peek((uintptr_t)address + skip, characters, len * width))
        return false;
    for (size_t i = 0; i < len; i++) {
        uint32_t character = 0;
        memcpy(&character, characters + (i * width), width);
        if (put_utf8(text, character) != HIO_OK)
            return false;
    }
    return true;
}

static bool read_bytes(const PyObject *address, hio_buffer *bytes) {
    PyVarObject head;
    return hio_peek((uintptr_t)address, &head, sizeof head) && is_live(&head, &PyBytes_Type) &&
           head.ob_size >= 0 &&
           hio_buffer_resize(bytes, (size_t)Py_MIN(head.ob_size, LARGEST_LOCATIONS), 1) == HIO_OK &&
           hio_peek((uintptr_t)address + offsetof(PyBytesObject, ob_sval), bytes->data,
                    bytes->size);
}

static bool read_code(uintptr_t address, hio_python_code *code) {
    PyCodeObject copy;
    size_t head = offsetof(PyCodeObject, co_code_adaptive);
    if (!hio_peek(address, &copy, head) || !is_live(&copy, &PyCode_Type))
        return false;
    code->instructions = address + head;
    code->size = (size_t)copy.ob_base.ob_size * INSTRUCTION_SIZE;
    code->setup = (size_t)copy._co_firsttraceable * INSTRUCTION_SIZE;
    code->first_line = copy.co_firstlineno;
    return read_text(copy.co_qualname, &code->name) && read_text(copy.co_filename, &code->file) &&
           read_bytes(copy.co_linetable, &code->locations);
}

/* ---- The table of locations, as CPython's InternalDocs/code_objects.md describes it */

typedef struct {
    const unsigned char *at, *end;
} table_reader;

static int next_byte(table_reader *table) { return table->at < table->end ? *table->at++ : 0; }

static int next_number(table_reader *table) {
    int value = 0;
    for (int shift = 0, byte = 64; byte & 64 && shift <= 18; shift += 6) {
        byte = next_byte(table);
        value |= (byte & 63) << shift;
    }
    return value;
}

static hio_position next_position(table_reader *table, int form, int *line) {
    enum { SAME_LINE = 10, NO_COLUMNS = 13, LONG = 14, NONE = 15 };
    hio_position at = {.column = -1, .end_column = -1};
    if (form == NONE)
        return at;
    int step = form >= NO_COLUMNS ? next_number(table) : 2 * Py_MAX(form - SAME_LINE, 0);
    *line = (int)(((unsigned)*line + (unsigned)(step & 1 ? -(step / 2) : step / 2)) & 0x3fffffff);
    at.line = at.end_line = *line;
    if (form == LONG) {
        at.end_line += next_number(table);
        at.column = next_number(table) - 1;
        at.end_column = next_number(table) - 1;
    } else if (form < SAME_LINE) {
        int both = next_byte(table);
        at.column = (form * 8) + (both >> 4 & 7);
        at.end_column = at.column + (both & 15);
    } else if (form != NO_COLUMNS) {
        at.column = next_byte(table);
        at.end_column = next_byte(table);
    }
    return at;
}

static hio_position locate(const char *locations, size_t len, int first_line, size_t offset) {
    table_reader table = {(const unsigned char *)locations, (const unsigned char *)locations + len};
    int line = first_line;
    for (size_t covered = 0; table.at < table.end;) {
        int first = next_byte(&table);
        hio_position at = next_position(&table, first >> 3 & 15, &line);
        covered += (size_t)((first & 7) + 1) * INSTRUCTION_SIZE;
        if (offset < covered) {
            at.line = at.line ? at.line : line; /* such as a loop's jump: the line before it */
            return at;
        }
    }
    return (hio_position){.line = first_line, .column = -1, .end_column = -1};
}

/* ---- Starting */

static hio_interpreter interpreter = {first_thread, read_thread, read_frames, deaths_at, read_code,
                                      locate,       calls_c,     1,           0};

/* Tell the calls by their names, which are the same in all versions but for their endings. */
static bool learn_opcodes(void) {
    PyObject *module = PyImport_ImportModule("dis");
    PyObject *names = module ? PyObject_GetAttrString(module, "_all_opname") : NULL;
    for (Py_ssize_t i = 0; names && i < 256 && !PyErr_Occurred(); i++) {
        PyObject *item = PyList_GetItem(names, i);
        const char *name = item ? PyUnicode_AsUTF8(item) : NULL;
        may_call_c[i] = name && strstr(name, "CALL") && !strstr(name, "INTRINSIC") &&
                        !strstr(name, "BOUND_METHOD") && !strstr(name, "ENTER_INIT") &&
                        (!strstr(name, "_PY") || strstr(name, "NON_PY"));
    }
    Py_XDECREF(module);
    Py_XDECREF(names);
    return !PyErr_Occurred();
}

static void find_runtime(void) {
    Dl_info info;
    const ElfW(Sym) *symbol = NULL;
    void *runtime = dlsym(RTLD_DEFAULT, "_PyRuntime");
    if (runtime && dladdr1(runtime, &info, (void **)&symbol, RTLD_DL_SYMENT) && symbol) {
        interpreter.runtime_from = (uintptr_t)runtime;
        interpreter.runtime_to = (uintptr_t)runtime + symbol->st_size;
    }
}

static bool agrees(PyFrameObject *frame, hio_python_frame copied) {
    hio_python_code code = {0};
    PyCodeObject *own = PyFrame_GetCode(frame);
    const char *name = PyUnicode_AsUTF8(own->co_qualname);
    bool is_same = name && copied.code == (uintptr_t)own && read_code(copied.code, &code) &&
                   code.name.size == strlen(name) &&
                   memcmp(code.name.data, name, code.name.size) == 0 &&
                   locate(code.locations.data, code.locations.size, code.first_line,
                          copied.instruction - code.instructions)
                           .line == PyFrame_GetLineNumber(frame);
    Py_DECREF(own);
    hio_buffer_free(&code.name);
    hio_buffer_free(&code.file);
    hio_buffer_free(&code.locations);
    return is_same;
}

static bool can_see_own_frames(void) {
    hio_python_thread thread;
    hio_buffer frames = {0};
    PyFrameObject *inner = PyEval_GetFrame();
    PyFrameObject *outer = inner ? PyFrame_GetBack(inner) : NULL;
    bool can = outer && read_thread((uintptr_t)PyThreadState_Get(), &thread) &&
               thread.tid == hio_thread_id() && hio_thread_cpu(thread.tid) >= 0 &&
               read_frames(thread.frame, &frames) && HIO_COUNT(frames, hio_python_frame) >= 2 &&
               agrees(inner, HIO_ITEMS(frames, hio_python_frame)[0]) &&
               agrees(outer, HIO_ITEMS(frames, hio_python_frame)[1]);
    Py_XDECREF(outer);
    hio_buffer_free(&frames);
    return can;
}

const hio_interpreter *hio_py_interpreter(void) {
    sampled = PyInterpreterState_Get();
    if (!can_see_own_frames()) {
        PyErr_SetString(
            PyExc_NotImplementedError,
            "the system forbids process_vm_readv, or this Python's frames have changed");
        return NULL;
    }
    if (!free_code) {
        if (!learn_opcodes())
            return NULL;
        find_runtime();
        free_code = PyCode_Type.tp_dealloc;
        PyCode_Type.tp_dealloc = free_code_and_count;
    }
    return &interpreter;
}

#else

const hio_interpreter *hio_py_interpreter(void) {
    PyErr_SetString(PyExc_NotImplementedError, "it needs Linux and Python 3.11 to 3.14 with a GIL");
    return NULL;
}

#endif
