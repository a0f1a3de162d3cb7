#include "core/source.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

enum { WORTH_POPULATING = 1 << 20 }; /* shorter reads mostly go into a buffer that is reused */

static int64_t modified_ns(const struct stat *status) {
#ifdef __APPLE__
    const struct timespec time = status->st_mtimespec;
#else
    const struct timespec time = status->st_mtim;
#endif
    return (int64_t)(((uint64_t)time.tv_sec * 1000000000U) + (uint64_t)time.tv_nsec);
}

bool hio_source_open(const char *path, hio_source *source) {
    struct stat status;
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode))
        return false;
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    *source =
        (hio_source){.fd = fd, .size = (uint64_t)status.st_size, .modified = modified_ns(&status)};
    return fd >= 0;
}

void hio_source_close(hio_source *source) {
    close(source->fd);
    source->fd = -1;
}

hio_status hio_source_read(const hio_source *source, uint64_t offset, char *into, size_t len,
                           hio_error *err) {
    if (offset > source->size || len > source->size - offset)
        return HIO_FAIL_AT_BYTE(err, source->size, "the file ends too early: it is cut off");
    if (source->memory) {
        memcpy(into, source->memory + offset, len);
        return HIO_OK;
    }
    while (len > 0) {
        size_t step = len < ((size_t)1 << 30) ? len : (size_t)1 << 30;
        ssize_t got = pread(source->fd, into, step, (off_t)offset);
        if (got < 0 && errno == EINTR)
            continue;
        if (got < 0) {
            err->errnum = errno;
            return HIO_SYSTEM;
        }
        if (got == 0)
            return HIO_FAIL_AT_BYTE(err, offset, "the file shrank while it was being read");
        into += got;
        offset += (uint64_t)got;
        len -= (size_t)got;
    }
    return HIO_OK;
}

hio_status hio_source_append(const hio_source *source, uint64_t offset, size_t len,
                             hio_buffer *buffer, hio_error *err) {
    HIO_TRY(hio_buffer_reserve(buffer, buffer->size + len, 1));
    if (len >= WORTH_POPULATING)
        hio_buffer_populate(buffer, buffer->size, len);
    HIO_TRY(hio_source_read(source, offset, buffer->data + buffer->size, len, err));
    buffer->size += len;
    return HIO_OK;
}
