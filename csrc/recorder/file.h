/* A file that is kept open inside someone else's program. That program may have closed its standard
 * streams, and may close this descriptor and use the number for a file of its own. Functions that
 * return an int give 0 or errno. */
#ifndef HIO_RECORDER_FILE_H
#define HIO_RECORDER_FILE_H

#include <stdbool.h>
#include <sys/types.h>

typedef struct {
    int fd; /* -1 while it is not open; never a standard stream's */
    dev_t device;
    ino_t inode;
} hio_own_file;

int hio_own_open(hio_own_file *file, const char *path, int flags);

/* Whether the descriptor is open, and still means this file. */
bool hio_own_is_ours(const hio_own_file *file);

int hio_own_write(const hio_own_file *file, const char *bytes, size_t len);

/* Go on at the file's end, through a descriptor opened now. If that fails, the old one stays. */
void hio_own_reopen(hio_own_file *file, const char *path);

int hio_own_close(hio_own_file *file);

#endif
