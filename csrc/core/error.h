/* Failures and warnings. Both live in caller-owned structs, so reporting never allocates. */
#ifndef HIO_ERROR_H
#define HIO_ERROR_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef enum {
    HIO_OK = 0,
    HIO_FORMAT,  /* the input is wrong; the error says where and why */
    HIO_NOMEM,   /* an allocation failed */
    HIO_SYSTEM,  /* a system call failed; the error holds errno */
    HIO_STOPPED, /* a callback of the host asked to stop, and knows why */
} hio_status;

enum { HIO_MESSAGE_SIZE = 512, HIO_NOTE_KINDS = 8 };

typedef struct {
    int64_t line;   /* from 1; 0 where the format has no lines */
    int64_t offset; /* in bytes; meaningful where line is 0 */
    int errnum;
    bool skippable; /* with skip_errors the reader would have gone on */
    char message[HIO_MESSAGE_SIZE];
} hio_error;

/* Damage that did not stop a read. Each reader numbers its own kinds, and only the first
 * message of a kind is kept. */
typedef struct {
    size_t count[HIO_NOTE_KINDS];
    bool lost[HIO_NOTE_KINDS]; /* records are missing, where other kinds are only in doubt */
    char first[HIO_NOTE_KINDS][HIO_MESSAGE_SIZE];
} hio_notes;

/* The start of some input, in printable ASCII, for quoting in a message. */
typedef struct {
    char text[128];
} hio_excerpt;

#define HIO_TRY(call)                                                                              \
    do {                                                                                           \
        hio_status hio_try_ = (call);                                                              \
        if (hio_try_ != HIO_OK)                                                                    \
            return hio_try_;                                                                       \
    } while (0)

#define HIO_PRINTF(format_at) __attribute__((format(printf, format_at, (format_at) + 1)))

HIO_PRINTF(4)
void hio_describe(hio_error *err, int64_t line, int64_t offset, const char *format, ...);

/* Fill the error and evaluate to HIO_FORMAT. */
#define HIO_FAIL_AT_LINE(err, line, ...) (hio_describe(err, line, 0, __VA_ARGS__), HIO_FORMAT)
#define HIO_FAIL_AT_BYTE(err, offset, ...)                                                         \
    (hio_describe(err, 0, (int64_t)(offset), __VA_ARGS__), HIO_FORMAT)
/* The same as at a line, for one that skip_errors would leave out. */
#define HIO_FAIL_SKIPPABLY(err, line, ...)                                                         \
    (hio_describe(err, line, 0, __VA_ARGS__), (err)->skippable = true, HIO_FORMAT)

HIO_PRINTF(3) void hio_note(hio_notes *notes, int kind, const char *format, ...);

/* The same for damage that cost records. */
#define HIO_NOTE_LOSS(notes, kind, ...)                                                            \
    ((notes)->lost[kind] = true, hio_note(notes, kind, __VA_ARGS__))

bool hio_has_notes(const hio_notes *notes);

hio_excerpt hio_quote(const char *text, size_t len);

#endif
