/* A codec in zlib's place that has no checksum, so that a fuzzer's changes reach the records
 * behind it, and the tests need no library. tests/c/seed.py writes it.
 *
 * A stream is 0x78 0x01 and then codes: 0 ends it, 1 to 126 are followed by that many bytes, 127
 * is corrupt, and 128 + n stands for 8 * n zeros. */
#ifndef HIO_TEST_TOY_H
#define HIO_TEST_TOY_H

#include "darshan/section.h"

extern const hio_inflaters TOY_INFLATERS;

#endif
