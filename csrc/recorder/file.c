#include "recorder/file.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

enum { STANDARD_STREAMS = 3 };

/* Closed streams are plugged meanwhile. Not every Darshan follows a descriptor moved afterwards. */
static int open_above_streams(const char *path, int flags) {
    int plugs[STANDARD_STREAMS];
    for (int i = 0; i < STANDARD_STREAMS; i++)
        plugs[i] = fcntl(i, F_GETFD) < 0 ? open("/dev/null", O_RDONLY | O_CLOEXEC) : -1;
    int fd = open(path, flags | O_CLOEXEC, 0666);
    int error = errno;
    for (int i = 0; i < STANDARD_STREAMS; i++)
        if (plugs[i] >= 0)
            close(plugs[i]);
    errno = error;
    return fd;
}

int hio_own_open(hio_own_file *file, const char *path, int flags) {
    struct stat opened;
    file->fd = -1;
    int fd = open_above_streams(path, flags);
    if (fd < 0)
        return errno;
    if (fstat(fd, &opened) != 0) {
        int error = errno;
        close(fd);
        return error;
    }
    *file = (hio_own_file){.fd = fd, .device = opened.st_dev, .inode = opened.st_ino};
    return 0;
}

bool hio_own_is_ours(const hio_own_file *file) {
    struct stat now;
    return file->fd >= 0 && fstat(file->fd, &now) == 0 && now.st_ino == file->inode &&
           now.st_dev == file->device;
}

int hio_own_write(const hio_own_file *file, const char *bytes, size_t len) {
    while (len > 0) {
        ssize_t done = write(file->fd, bytes, len);
        if (done > 0) {
            bytes += done;
            len -= (size_t)done;
        } else if (done == 0 || errno != EINTR) {
            return done == 0 ? ENOSPC : errno;
        }
    }
    return 0;
}

void hio_own_reopen(hio_own_file *file, const char *path) {
    hio_own_file fresh = {.fd = -1};
    if (file->fd < 0)
        return;
    bool was_ours = hio_own_is_ours(file); /* asked first, as the number may come round again */
    if (hio_own_open(&fresh, path, O_WRONLY) != 0)
        return;
    bool is_same = fresh.inode == file->inode && fresh.device == file->device;
    if (is_same && lseek(fresh.fd, 0, SEEK_END) >= 0) {
        if (was_ours)
            close(file->fd);
        *file = fresh;
    } else {
        close(fresh.fd);
    }
}

int hio_own_close(hio_own_file *file) {
    int error = hio_own_is_ours(file) && close(file->fd) != 0 ? errno : 0;
    file->fd = -1;
    return error;
}
