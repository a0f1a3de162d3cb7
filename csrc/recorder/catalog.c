#include "recorder/catalog.h"

#include <stdio.h>

enum {
    MOST_ENTRIES = 40000,
    MOST_BYTES = 2 << 20,
    OUTER_FRAMES = 191, /* of a deeper stack, these and the inner ones are kept */
    INNER_FRAMES = 64,
};

#define DEEPER "(deeper calls)"
#define PICKLED "<dynamic-code>" /* the file that cloudpickle gives to all code */

typedef enum { SHOWN, HIDDEN, ROOT, TORN } code_role;

typedef struct {
    code_role role;
    uintptr_t instructions;
    size_t size, setup;
    int first_line;
    uint32_t name, file;
    int32_t path; /* among the catalog's */
    size_t locations_from, locations_len;
} known_code;

/* One instruction of one code object. */
typedef struct {
    uint32_t frame, call;
} known_place;

static bool holds(hio_catalog *c, hio_status status) {
    c->is_out_of_memory |= status != HIO_OK;
    return !c->is_out_of_memory;
}

/* The number of the definition with this key. */
static uint32_t number_of(hio_catalog *c, const void *key, size_t len, bool *is_new) {
    size_t count = hio_strings_count(&c->definitions);
    int32_t code = 0;
    *is_new =
        holds(c, hio_strings_intern(&c->definitions, key, len, &code)) && (size_t)code == count;
    return c->forgotten + (uint32_t)code + 1;
}

/* These bytes are both a definition's key and its form in the file. */
static uint32_t define_bytes(hio_catalog *c, const char *bytes, size_t len) {
    bool is_new;
    uint32_t number = number_of(c, bytes, len, &is_new);
    if (is_new)
        holds(c, hio_buffer_append(&c->unwritten.ready, bytes, len));
    return number;
}

/* Only its number is given here, since reading the source may take long. */
static uint32_t define_quote(hio_catalog *c, int32_t path, hio_position at, bool is_call) {
    /* No other key starts with a zero. */
    int32_t key[] = {0, path, is_call, at.line, at.end_line, at.column, at.end_column};
    bool is_new;
    uint32_t number = number_of(c, key, sizeof key, &is_new);
    if (is_new) {
        hio_text name = hio_strings_get(&c->paths, path);
        hio_citation quote = {c->unwritten.ready.size, hio_length(name), at, is_call};
        if (holds(c, hio_buffer_append(&c->unwritten.paths, name.at, hio_length(name))))
            holds(c, HIO_PUSH(&c->unwritten.quotes, quote));
    }
    return number;
}

static uint32_t define(hio_catalog *c, hio_definition kind, const uint32_t *fields, size_t count) {
    char bytes[1 + (5 * HIO_LONGEST_VARINT)] = {(char)kind};
    size_t len = 1;
    for (size_t i = 0; i < count; i++)
        len += hio_put_varint(bytes + len, fields[i]);
    return define_bytes(c, bytes, len);
}

#define DEFINE(c, kind, ...)                                                                       \
    define(c, kind, (uint32_t[]){__VA_ARGS__}, sizeof((uint32_t[]){__VA_ARGS__}) / sizeof(uint32_t))

static uint32_t define_text(hio_catalog *c, const char *text, size_t len) {
    c->scratch.size = 0;
    if (len == 0 || !holds(c, hio_put_text(&c->scratch, hio_text_of(text, len))))
        return 0;
    return define_bytes(c, c->scratch.data, c->scratch.size);
}

static code_role role_of(const hio_catalog *c, uintptr_t address, hio_text file) {
    for (size_t i = 0; i < HIO_COUNT(c->roots, uintptr_t); i++)
        if (HIO_ITEMS(c->roots, uintptr_t)[i] == address)
            return ROOT;
    for (size_t at = 0; at < c->hidden.size; at += strlen(c->hidden.data + at) + 1)
        if (hio_take(&file, c->hidden.data + at))
            return HIDDEN;
    return SHOWN;
}

/* A method keeps its class, which tells it from its namesakes. */
static hio_text without_enclosing_functions(const hio_buffer *qualified) {
    hio_text name = hio_text_of(qualified->size ? qualified->data : "", qualified->size);
    for (hio_text rest = name; rest.at < rest.end;) {
        if (hio_take(&rest, "<locals>."))
            name = rest;
        else
            rest.at++;
    }
    return name;
}

/* The file of a code object. For a pickled one, a cell tells where it came from. */
static hio_text file_of(const hio_catalog *c, const hio_python_code *code) {
    hio_text file = hio_text_of(code->file.size ? code->file.data : "", code->file.size);
    hio_text rest = file, unused;
    if (!hio_take(&rest, PICKLED) || code->name.size == 0)
        return file;
    char key[HIO_LONGEST_QUOTE] = "";
    (void)snprintf(key, sizeof key, PICKLED ":%d:%.*s", code->first_line, (int)code->name.size,
                   code->name.data);
    hio_text origin = hio_text_of(key, strlen(key));
    return hio_find_cell(&c->cells, &origin, &unused) ? origin : file;
}

static bool load_code(hio_catalog *c, uintptr_t address, known_code *known) {
    const hio_python_code *code = &c->loaded;
    if (!c->python->read_code(address, &c->loaded))
        return false;
    hio_text file = file_of(c, code);
    *known = (known_code){.role = role_of(c, address, file),
                          .instructions = code->instructions,
                          .size = code->size,
                          .setup = code->setup,
                          .first_line = code->first_line,
                          .locations_from = c->locations.size,
                          .locations_len = code->locations.size};
    if (known->role != SHOWN)
        return true;
    holds(c, hio_strings_intern(&c->paths, file.at, hio_length(file), &known->path));
    holds(c, hio_buffer_append(&c->locations, code->locations.data, code->locations.size));
    hio_text unused;
    hio_find_cell(&c->cells, &file, &unused);
    hio_text name = without_enclosing_functions(&code->name);
    known->name = define_text(c, name.at, hio_length(name));
    known->file = define_text(c, file.at, hio_length(file));
    return !c->is_out_of_memory;
}

/* The index of a code object in `codes`, or -1. A new one at an old address is told by the deaths.
 */
static int32_t find_code(hio_catalog *c, uintptr_t address) {
    uint64_t key[] = {address, c->python->deaths_at(address)};
    int32_t index = hio_strings_find(&c->code_keys, key, sizeof key);
    known_code known;
    if (index >= 0)
        return index;
    if (!load_code(c, address, &known) || c->python->deaths_at(address) != key[1] ||
        !holds(c, HIO_PUSH(&c->codes, known)) ||
        !holds(c, hio_strings_intern(&c->code_keys, key, sizeof key, &index)))
        return -1;
    return index;
}

static known_place new_place(hio_catalog *c, const known_code *code, size_t offset) {
    const char *locations = c->locations.size ? c->locations.data + code->locations_from : "";
    hio_position at = c->python->locate(locations, code->locations_len, code->first_line, offset);
    uint32_t text = define_quote(c, code->path, (hio_position){.line = at.line}, false);
    uint32_t first_line = (uint32_t)code->first_line;
    uint32_t frame =
        DEFINE(c, HIO_DEFINE_FRAME, code->name, code->file, first_line, (uint32_t)at.line, text);
    return (known_place){frame, define_quote(c, code->path, at, true)};
}

static known_place find_place(hio_catalog *c, int32_t code, size_t offset) {
    uint32_t key[] = {(uint32_t)code, (uint32_t)offset};
    int32_t index = hio_strings_find(&c->place_keys, key, sizeof key);
    if (index >= 0)
        return HIO_ITEMS(c->places, known_place)[index];
    known_place place = new_place(c, HIO_ITEMS(c->codes, known_code) + code, offset);
    if (holds(c, HIO_PUSH(&c->places, place)))
        holds(c, hio_strings_intern(&c->place_keys, key, sizeof key, &index));
    return place;
}

/* What to do with a frame. One that is still being set up belongs to its caller. */
static code_role identify(hio_catalog *c, hio_python_frame frame, known_place *place) {
    int32_t index = find_code(c, frame.code);
    if (index < 0)
        return TORN;
    const known_code *code = HIO_ITEMS(c->codes, known_code) + index;
    size_t offset = frame.instruction - code->instructions;
    bool is_unstarted = frame.instruction + 2 == code->instructions;
    if (offset >= code->size && !is_unstarted)
        return TORN;
    if (code->role != SHOWN)
        return code->role;
    if (is_unstarted || offset < code->setup)
        return HIDDEN;
    *place = find_place(c, index, offset);
    return SHOWN;
}

static uint32_t define_stack(hio_catalog *c) {
    const uint32_t *frames = HIO_ITEMS(c->chain, uint32_t);
    uint32_t stack = 0;
    size_t depth = HIO_COUNT(c->chain, uint32_t);
    for (size_t i = depth; i-- > 0;) {
        uint32_t frame = frames[i];
        if (depth - i > OUTER_FRAMES && i > INNER_FRAMES) {
            uint32_t name = define_text(c, DEEPER, sizeof DEEPER - 1);
            frame = DEFINE(c, HIO_DEFINE_FRAME, name, 0, 0, 0, 0);
            i = INNER_FRAMES;
        }
        stack = DEFINE(c, HIO_DEFINE_STACK, stack, frame);
    }
    return stack;
}

bool hio_catalog_stack(hio_catalog *catalog, const hio_buffer *frames, hio_seen *seen) {
    hio_catalog *c = catalog;
    const hio_python_frame *frame = HIO_ITEMS(*frames, hio_python_frame);
    *seen = (hio_seen){0};
    c->chain.size = 0;
    for (size_t i = 0; i < HIO_COUNT(*frames, hio_python_frame); i++) {
        known_place place = {0};
        code_role role = identify(c, frame[i], &place);
        if (role == TORN)
            return false;
        if (role == ROOT)
            break;
        if (role == HIDDEN)
            continue;
        /* A hidden wrapper stands for the call that it wraps, as tracing.wrap's do. */
        if (c->chain.size == 0 && c->python->calls_c(frame[0].instruction))
            seen->call = place.call;
        holds(c, HIO_PUSH(&c->chain, place.frame));
    }
    seen->stack = define_stack(c);
    return true;
}

hio_seen hio_catalog_root(hio_catalog *catalog, const char *name, const char *path) {
    uint32_t function = define_text(catalog, name, strlen(name));
    uint32_t file = define_text(catalog, path, strlen(path));
    uint32_t frame = DEFINE(catalog, HIO_DEFINE_FRAME, function, file, 0, 0, 0);
    return (hio_seen){.stack = DEFINE(catalog, HIO_DEFINE_STACK, 0, frame)};
}

uint32_t hio_catalog_site(hio_catalog *catalog, hio_seen seen, hio_thread_state state,
                          const char *path) {
    uint32_t file = define_text(catalog, path, strlen(path));
    return DEFINE(catalog, HIO_DEFINE_SITE, seen.stack, seen.call, state, file);
}

uint32_t hio_catalog_thread(hio_catalog *catalog, uint32_t serial, int tid, const char *name) {
    uint32_t text = define_text(catalog, name, strlen(name));
    return DEFINE(catalog, HIO_DEFINE_THREAD, serial, (uint32_t)tid, text);
}

static void forget(hio_catalog *c) {
    c->forgotten += (uint32_t)hio_strings_count(&c->definitions);
    hio_strings_free(&c->definitions);
    hio_strings_free(&c->code_keys);
    hio_strings_free(&c->place_keys);
    hio_strings_free(&c->paths);
    c->codes.size = c->places.size = c->locations.size = 0;
}

void hio_catalog_trim(hio_catalog *catalog) {
    hio_catalog *c = catalog;
    size_t entries = hio_strings_count(&c->definitions) + hio_strings_count(&c->place_keys);
    if (entries > MOST_ENTRIES ||
        c->definitions.bytes.size + c->paths.bytes.size + c->locations.size + c->codes.size >
            MOST_BYTES)
        forget(c);
}

void hio_catalog_free(hio_catalog *catalog) {
    hio_catalog *c = catalog;
    forget(c);
    hio_buffer *buffers[] = {&c->roots,       &c->hidden,           &c->cells,      &c->codes,
                             &c->places,      &c->locations,        &c->chain,      &c->scratch,
                             &c->loaded.name, &c->loaded.locations, &c->loaded.file};
    for (size_t i = 0; i < sizeof buffers / sizeof *buffers; i++)
        hio_buffer_free(buffers[i]);
    hio_unwritten_free(&c->unwritten);
}

void hio_unwritten_free(hio_unwritten *unwritten) {
    hio_buffer_free(&unwritten->ready);
    hio_buffer_free(&unwritten->quotes);
    hio_buffer_free(&unwritten->paths);
}
