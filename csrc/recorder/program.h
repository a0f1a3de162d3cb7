/* A program in another process, with the processes that it starts, as /proc shows them. */
#ifndef HIO_RECORDER_PROGRAM_H
#define HIO_RECORDER_PROGRAM_H

#include "recorder/system.h"

typedef struct {
    int tid;
    char program[HIO_LONGEST_NAME]; /* the name of its process */
} hio_program_thread;

/* Set the first two members, and leave the rest zero. */
typedef struct {
    int pid; /* 0 if the sampler follows its own process */
    char name[HIO_LONGEST_NAME];

    hio_kept_file io_file; /* once the program has ended, only root could open it */
    hio_buffer processes;
    hio_buffer threads; /* hio_program_thread */
    int64_t resident;   /* the bytes of all processes */
    int64_t cpu;        /* this and `io` include the threads and children that have ended */
    hio_io_counts io;
} hio_program;

/* Find the processes and threads, and add up their figures. */
void hio_program_read(hio_program *program);

/* The highest of the kernel's marks for the resident bytes of each process. */
int64_t hio_program_peak(const hio_program *program);
void hio_program_free(hio_program *program);

#endif
