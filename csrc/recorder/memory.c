#include "recorder/memory.h"

#include <stdio.h>

#include "recorder/ticker.h"

enum { MIB = 1 << 20, NOTICEABLE = MIB / 2 }; /* the kernel's counts are rough below that */

bool hio_memory_read(hio_memory *memory, int64_t time) {
    int64_t bytes =
        memory->program ? memory->program->resident : hio_resident_bytes(&memory->statm);
    if (bytes <= 0)
        return false;
    memory->resident = bytes;
    if (bytes > memory->highest) {
        memory->highest = bytes;
        memory->highest_time = time;
    }
    return true;
}

/* In whole numbers, since the program's locale may have a decimal comma. */
static hio_status add_line(hio_memory *memory, long long bytes, long long time) {
    char line[64];
    int len = snprintf(line, sizeof line, "MEM %lld.%06lld %lld.%06lld\n", bytes / MIB,
                       bytes % MIB * 1000000 / MIB, time / HIO_SECOND, time % HIO_SECOND / 1000);
    memory->peak = bytes > memory->peak ? bytes : memory->peak;
    return hio_buffer_append(&memory->lines, line, (size_t)len);
}

hio_status hio_memory_note(hio_memory *memory, int64_t time) {
    hio_memory *m = memory;
    /* A mark that has not risen may be from before the recording, as in a notebook. */
    int64_t mark = m->program ? hio_program_peak(m->program) : hio_peak_resident_bytes(&m->status);
    int64_t top = (m->high_water > 0 || m->program) && mark > m->high_water && mark > m->highest
                      ? mark
                      : m->highest;
    m->high_water = mark;
    m->highest = 0;
    if (top > m->peak + NOTICEABLE && top > m->resident + NOTICEABLE)
        HIO_TRY(add_line(m, top, m->highest_time < time ? m->highest_time : time - 1000));
    return add_line(m, m->resident, time);
}
