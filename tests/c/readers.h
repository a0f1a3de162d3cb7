/* Each reader of the core as one function from bytes to a digest of all that it gave. */
#ifndef HIO_TEST_READERS_H
#define HIO_TEST_READERS_H

#include <stdio.h>
#include <stdlib.h>

#include "core/source.h"

#define CHECK(condition)                                                                           \
    do {                                                                                           \
        if (!(condition)) {                                                                        \
            (void)fprintf(stderr, "%s:%d: failed: %s\n", __FILE__, __LINE__, #condition);          \
            abort();                                                                               \
        }                                                                                          \
    } while (0)

typedef struct {
    hio_status status;
    size_t rows;
    uint64_t digest; /* of the result, or of the error */
} outcome;

typedef struct {
    const char *name;
    outcome (*read)(const hio_source *source, const hio_options *options);
    bool takes_streams;
} reader;

const reader *reader_called(const char *name);

/* Check that the portable path on one thread gives what the vector path, small tasks on several
 * threads, and a stream give. Returns that. */
outcome read_every_way(const reader *r, const char *bytes, size_t size, bool skip_errors);

#endif
