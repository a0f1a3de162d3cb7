#include "core/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

void hio_describe(hio_error *err, int64_t line, int64_t offset, const char *format, ...) {
    va_list args;
    va_start(args, format);
    (void)vsnprintf(err->message, sizeof err->message, format, args);
    va_end(args);
    err->line = line;
    err->offset = offset;
    err->skippable = false;
}

void hio_note(hio_notes *notes, int kind, const char *format, ...) {
    if (notes->count[kind]++ > 0)
        return;
    va_list args;
    va_start(args, format);
    (void)vsnprintf(notes->first[kind], sizeof notes->first[kind], format, args);
    va_end(args);
}

bool hio_has_notes(const hio_notes *notes) {
    for (int kind = 0; kind < HIO_NOTE_KINDS; kind++)
        if (notes->count[kind] > 0)
            return true;
    return false;
}

hio_excerpt hio_quote(const char *text, size_t len) {
    hio_excerpt out = {{0}};
    size_t used = 0;
    size_t i = 0;
    for (; i < len && used < 100; i++) {
        unsigned char c = (unsigned char)text[i];
        if (c == ' ' && (used == 0 || out.text[used - 1] == ' '))
            continue; /* column padding would fill the excerpt */
        if (c >= ' ' && c < 0x7f)
            out.text[used++] = (char)c;
        else
            used += (size_t)snprintf(out.text + used, 5, "\\x%02x", c);
    }
    if (i < len)
        memcpy(out.text + used, "...", 4);
    return out;
}
