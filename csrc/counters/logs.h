/* Read the counter modules of any number of Darshan logs into one set of tables.
 * No Python, no global state. */
#ifndef HIO_COUNTERS_LOGS_H
#define HIO_COUNTERS_LOGS_H

#include "counters/records.h"

/* One input while it is being read. */
typedef struct {
    hio_source source; /* memory or a file */
    int64_t modified;  /* any stamp, which is passed on */
    void *handle;      /* the supplier's own */
} hio_open_log;

/* Where the logs come from. Any thread calls these, and several at a time. */
typedef struct {
    size_t count;
    void *context;
    /* HIO_FORMAT or HIO_SYSTEM is a fault of this input. Only what opened is closed. */
    hio_status (*open)(void *context, size_t input, hio_open_log *log, hio_error *err);
    void (*close)(void *context, hio_open_log *log);
} hio_log_supplier;

/* A log that was read. */
typedef struct {
    int64_t input;
    int64_t size;
    int64_t modified;
    int64_t text;     /* code into `texts`: the command line and the mounts */
    int64_t metadata; /* code into `texts` */
    int64_t names;    /* how many its table lists; in a single log, they have the first codes */
    hio_darshan_facts facts;
} hio_log_entry;

typedef enum {
    HIO_SECTION_READ,
    HIO_SECTION_PASSED,  /* not asked for, or it holds no counters */
    HIO_SECTION_CUT,     /* the same, and it ends beyond the file */
    HIO_SECTION_UNKNOWN, /* asked for, in a version that is not in the table */
    HIO_SECTION_DAMAGED, /* there is a fault for it */
} hio_section_state;

/* A module that has data in a log. */
typedef struct {
    int32_t log; /* index into `logs` */
    int32_t slot;
    uint32_t version;
    int32_t state;
    int64_t length; /* in the file */
    int64_t records;
} hio_section_entry;

enum { HIO_WHOLE_LOG = -1 };

typedef struct {
    size_t input;
    int slot; /* or HIO_WHOLE_LOG */
    hio_status status;
    hio_error error;
} hio_log_fault;

typedef struct {
    hio_buffer logs;     /* hio_log_entry, in the order of the inputs */
    hio_buffer sections; /* hio_section_entry, by log and slot */
    hio_buffer faults;   /* hio_log_fault, in the order of the inputs */
    hio_strings texts;
    hio_strings files; /* the 8 bytes of a record id, then its name */
    hio_records modules[HIO_COUNTER_SLOTS];
} hio_counters;

/* Read the modules whose slots have a bit in `wanted`. Bad input is listed in `faults`, and does
 * not fail the call: the first ends the read, unless options->skip_errors leaves out what it
 * concerns. The host is polled with the bytes done of one log, or the number done of several.
 * The caller releases *out whatever the status. */
hio_status hio_read_counters(const hio_log_supplier *supplier, uint64_t wanted,
                             const hio_inflaters *inflaters, const hio_options *options,
                             hio_counters *out);

/* Free what was not moved out. */
void hio_counters_release(hio_counters *counters);

#endif
