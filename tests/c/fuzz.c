/* The libFuzzer target for the reader that -DREADER names. */
#include "readers.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    (void)read_every_way(reader_called(READER), size ? (const char *)data : "", size, size % 2);
    CHECK(hio_maps_in_use == 0);
    return 0;
}
