/* Read the counter modules of any number of Darshan logs into one set of tables.
 * No Python, no global state. */
#ifndef HIO_COUNTERS_LOGS_H
#define HIO_COUNTERS_LOGS_H

#include "core/batch.h"
#include "counters/records.h"

/* A log that was read. */
typedef struct {
    int64_t size;
    int64_t modified; /* that of its source */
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
    HIO_SECTION_STALE,   /* read, but for stale bytes among its records */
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

/* Why a module was skipped. */
typedef struct {
    int slot;
    hio_error error;
} hio_log_fault;

typedef struct {
    hio_buffer logs;     /* hio_log_entry, in the order of the inputs */
    hio_buffer sections; /* hio_section_entry, by log and slot */
    hio_buffer faults;   /* hio_log_fault, by slot */
    hio_strings texts;
    hio_strings files; /* the 8 bytes of a record id, then its name */
    hio_records modules[HIO_COUNTER_SLOTS];
} hio_counters;

/* Append one log to *out, which starts as zeros: the modules whose slots have a bit in `wanted`.
 * With options->skip_errors, a damaged module is listed in `faults` and does not fail the call.
 * The caller releases *out whatever the status. */
hio_status hio_counters_read_log(const hio_source *source, uint64_t wanted,
                                 const hio_inflaters *inflaters, const hio_options *options,
                                 hio_counters *out, hio_error *err);

/* The same for the logs up to the first that is large, is none, or is damaged, as hio_read_files
 * describes. */
hio_status hio_counters_read_logs(hio_paths paths, uint64_t wanted, const hio_inflaters *inflaters,
                                  const hio_options *options, hio_counters *out);

/* Free what was not moved out. */
void hio_counters_release(hio_counters *counters);

#endif
