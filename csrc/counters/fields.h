/* The one table of the records of Darshan's counter modules, in every version. */
#ifndef HIO_COUNTERS_FIELDS_H
#define HIO_COUNTERS_FIELDS_H

#include <stddef.h>
#include <stdint.h>

/* Every field is made of 8-byte words. */
typedef enum {
    HIO_FIELD_INT,    /* -1 in a version that lacks it */
    HIO_FIELD_LINK,   /* signed like the counters around it, but a record id; 0 where lacking */
    HIO_FIELD_UINT,   /* 0 where lacking */
    HIO_FIELD_UINT32, /* and four bytes of padding */
    HIO_FIELD_REAL,   /* -1 where lacking */
    HIO_FIELD_TEXT,   /* up to its first NUL */
    HIO_FIELD_UUID,
    HIO_FIELD_PADDING, /* not kept */
} hio_field_type;

enum { HIO_MAX_LISTS = 2 };

/* Consecutive fields of one type. A list of these ends with one that has no names. */
typedef struct {
    hio_field_type type;
    const char *names; /* separated by spaces; braces expand as in a shell, and do not nest */
    uint32_t since;    /* the first version that has them; 0 for all */
    uint32_t until;    /* the last; 0 if the newest has them */
    uint32_t words;    /* in each; 0 for 1 */
    uint32_t counts;   /* a bit for each of the module's lists whose length this field gives */
} hio_fields;

/* Items that follow a record's fields. */
typedef struct {
    const char *name;
    const hio_fields *item;
} hio_field_list;

typedef struct {
    const char *name;         /* NULL for a slot that holds no counters */
    uint32_t newest;          /* the versions start at 1 */
    const hio_fields *record; /* it opens with an id and a rank */
    hio_field_list lists[HIO_MAX_LISTS];
    const hio_fields *header; /* one before the records, or NULL. Its third word is `magic` */
    uint64_t magic;
} hio_counter_module;

enum { HIO_COUNTER_SLOTS = 18 };

/* By slot. */
extern const hio_counter_module hio_counter_modules[HIO_COUNTER_SLOTS];

#endif
