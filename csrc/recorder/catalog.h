/* Turns the frames of a sample into the numbered definitions of samples/format.h, each of them
 * once. It forgets them all when they get too many, so its memory stays flat. */
#ifndef HIO_RECORDER_CATALOG_H
#define HIO_RECORDER_CATALOG_H

#include "recorder/quoting.h"
#include "samples/format.h"

/* A text that is still to be taken from a source: a line, or what a call there calls. */
typedef struct {
    size_t after; /* so many bytes of the definitions that are ready */
    size_t path_len;
    hio_position position;
    bool is_call;
} hio_citation;

/* The definitions that are not in the file yet. */
typedef struct {
    hio_buffer ready;
    hio_buffer quotes; /* hio_citation */
    hio_buffer paths;  /* of the quotes' sources, back to back */
} hio_unwritten;

void hio_unwritten_free(hio_unwritten *unwritten);

/* Set the first four members, and leave the rest zero. */
typedef struct {
    const hio_interpreter *python;
    hio_buffer roots;  /* uintptr_t: code that, with all its callers, is no part of the program */
    hio_buffer hidden; /* the starts of file names whose frames are left out, each ended by NUL */
    hio_buffer cells;  /* for code without a file: its file name, a name to show, and its source,
                          each ended by NUL */

    hio_unwritten unwritten;
    bool is_out_of_memory;
    uint32_t forgotten; /* how many definitions came before those in `definitions` */
    hio_strings definitions;
    hio_strings code_keys, place_keys, paths;
    hio_buffer codes, places, locations, chain, scratch;
    hio_python_code loaded;
} hio_catalog;

/* A stack, and the call to C that it is in. */
typedef struct {
    uint32_t stack; /* 0 if none of the frames is the program's */
    uint32_t call;
} hio_seen;

/* `frames` are hio_python_frame, innermost first. False if they are torn. */
bool hio_catalog_stack(hio_catalog *catalog, const hio_buffer *frames, hio_seen *seen);

/* A stack of one frame, for what is not Python. */
hio_seen hio_catalog_root(hio_catalog *catalog, const char *name, const char *path);

uint32_t hio_catalog_site(hio_catalog *catalog, hio_seen seen, hio_thread_state state,
                          const char *path);
uint32_t hio_catalog_thread(hio_catalog *catalog, uint32_t serial, int tid, const char *name);

/* Call between samples. The numbers that were given out stay valid. */
void hio_catalog_trim(hio_catalog *catalog);
void hio_catalog_free(hio_catalog *catalog);

static inline size_t hio_put_varint(char *into, uint64_t value) {
    size_t len = 0;
    for (; value >= 0x80; value >>= 7)
        into[len++] = (char)(value | 0x80);
    into[len++] = (char)value;
    return len;
}

static inline hio_status hio_put_text(hio_buffer *definitions, hio_text text) {
    char head[1 + HIO_LONGEST_VARINT] = {HIO_DEFINE_TEXT};
    HIO_TRY(hio_buffer_append(definitions, head, 1 + hio_put_varint(head + 1, hio_length(text))));
    return hio_buffer_append(definitions, text.at, hio_length(text));
}

#endif
