/* Taking the varints of a file of samples. */
#ifndef HIO_SAMPLES_VARINT_H
#define HIO_SAMPLES_VARINT_H

#include "core/text.h"

/* False if the text ends within the number, or the number has more than 63 bits. */
static inline bool hio_take_varint(hio_text *rest, uint64_t *number) {
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 63 && rest->at < rest->end; shift += 7) {
        unsigned char byte = (unsigned char)*rest->at++;
        value |= (uint64_t)(byte & 127U) << shift;
        if (byte < 128) {
            *number = value;
            return true;
        }
    }
    return false;
}

#endif
