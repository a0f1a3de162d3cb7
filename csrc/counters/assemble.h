/* Putting a record together from the rows that darshan-parser printed for it. */
#ifndef HIO_COUNTERS_ASSEMBLE_H
#define HIO_COUNTERS_ASSEMBLE_H

#include "counters/records.h"
#include "counters/scan.h"

enum { HIO_MAX_PRINTED_WORDS = 192 };

/* The record under way in one module. All zero is valid. */
typedef struct {
    const hio_printed_names *names;
    int slot;
    uint32_t stated;  /* the log's version of the module, or 0 */
    uint32_t printed; /* the version whose fields the parser prints; 0 until a record is whole */
    hio_module_plan plan;
    uint64_t blank[HIO_MAX_PRINTED_WORDS];
    bool expected[HIO_MAX_PRINTED_WORDS];

    uint64_t row[HIO_MAX_PRINTED_WORDS];
    bool seen[HIO_MAX_PRINTED_WORDS];
    hio_buffer items[HIO_MAX_LISTS];
    int64_t numbered[HIO_MAX_LISTS]; /* the rows of each list so far; of OSTs, in this component */
    bool has_gap;
} hio_assembly;

void hio_assembly_begin_module(hio_assembly *a, int slot, uint32_t stated);

void hio_assembly_begin_record(hio_assembly *a, uint64_t id, int64_t rank);

/* Add values up to the first that the record has already, which opens the next record. */
hio_status hio_assembly_add(hio_assembly *a, hio_text chunk, const hio_printed_value *values,
                            size_t count, size_t *taken);

/* Whether the record has every counter of one version, and all the items of its lists. */
bool hio_assembly_is_whole(hio_assembly *a);

/* Read a record's pool and container, and DAOS's object, from the columns that name its file. */
bool hio_assembly_locate(hio_assembly *a, hio_text *name, hio_text mount);

/* Append a whole record, but for its file. */
hio_status hio_assembly_store(hio_assembly *a, hio_records *out);

/* The version that the records stored so far are of. */
uint32_t hio_assembly_version(const hio_assembly *a);

void hio_assembly_release(hio_assembly *a);

#endif
