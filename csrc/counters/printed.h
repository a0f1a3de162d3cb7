/* The names under which darshan-parser prints the fields of the one table. */
#ifndef HIO_COUNTERS_PRINTED_H
#define HIO_COUNTERS_PRINTED_H

#include "core/intern.h"
#include "counters/fields.h"

enum { HIO_NAME_ROOM = 48, HIO_NO_LIST = -1 };

/* How a value is printed. */
typedef enum {
    HIO_AS_INTEGER,
    HIO_AS_ID,
    HIO_AS_REAL,
    HIO_AS_PATTERN, /* these three are Lustre's words */
    HIO_AS_FLAGS,
    HIO_AS_POOL,
} hio_printed_form;

typedef struct {
    char text[HIO_NAME_ROOM]; /* ends with a tab; '#' stands for the number of a list's item */
    uint8_t fixed;            /* the bytes before the first '#' */
    uint8_t form;
    uint8_t slot;
    int8_t list;
    int32_t word; /* in the record's row, or in the item's */
} hio_printed_name;

/* All zero is valid and empty. */
typedef struct {
    hio_buffer names;  /* hio_printed_name */
    hio_strings texts; /* with the same codes */
} hio_printed_names;

hio_status hio_list_printed_names(hio_printed_names *names);

/* The code of the name that the text starts with, or -1. */
int32_t hio_find_printed_name(const hio_printed_names *names, hio_text text);

/* The slot of a module, as any version of the parser calls it; 0 if it holds no counters. */
int hio_printed_slot(hio_text module);

/* False for the modules of AutoPerf, which print in ways of their own. */
static inline bool hio_is_printed_plainly(int slot) {
    return hio_counter_modules[slot].name && !hio_counter_modules[slot].header;
}

void hio_printed_names_release(hio_printed_names *names);

#endif
