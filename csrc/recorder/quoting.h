/* The text of sampled lines, read while the program runs so that a run can be read anywhere. */
#ifndef HIO_RECORDER_QUOTING_H
#define HIO_RECORDER_QUOTING_H

#include "core/intern.h"
#include "recorder/interpreter.h"

enum { HIO_KEPT_SOURCES = 8, HIO_LONGEST_QUOTE = 200 };

/* All zero is valid and empty. */
typedef struct {
    hio_strings paths;
    hio_buffer modified; /* int64: a stamp of each path as it was first read */
    struct {
        int32_t path_plus_one;
        hio_buffer text;
    } kept[HIO_KEPT_SOURCES];
    size_t turn;
} hio_source_files;

/* The content of a file, valid until the next call. It is empty if the file cannot be read, or has
 * changed since it first was: it would then no longer be what runs. */
hio_text hio_source_of(hio_source_files *files, hio_text path);
void hio_source_files_free(hio_source_files *files);

/* If the file is one of the catalog's cells, replace its name by the one to show, and give its
 * source. */
bool hio_find_cell(const hio_buffer *cells, hio_text *file, hio_text *source);

/* A line without the space around it, and cut to HIO_LONGEST_QUOTE bytes. */
hio_text hio_quote_line(hio_text source, int line);

/* What a call at this position calls, as the source spells it but without the arguments of earlier
 * calls: "open(...).read" for `open(path).read(5)`. Returns its length, or 0 if there is none. */
size_t hio_quote_callee(hio_text source, hio_position at, char into[HIO_LONGEST_QUOTE]);

#endif
