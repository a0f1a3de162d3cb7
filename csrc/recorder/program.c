#include "recorder/program.h"

/* Between a fork and an exec, a process shows its parent's memory as its own. */
enum { READINGS_TO_EXEC = 5, KERNELS_NAME = 15 };

typedef struct {
    int pid;
    int readings;
    bool has_own_memory;
} process;

static void add_process(void *argument, int pid) {
    hio_program *program = argument;
    for (size_t i = 0; i < HIO_COUNT(program->processes, process); i++)
        if (HIO_ITEMS(program->processes, process)[i].pid == pid)
            return;
    process found = {.pid = pid};
    (void)HIO_PUSH(&program->processes, found);
}

typedef struct {
    hio_program *program;
    hio_program_thread thread;
} listing;

static void add_thread(void *argument, int tid) {
    listing *list = argument;
    list->thread.tid = tid;
    (void)HIO_PUSH(&list->program->threads, list->thread);
    hio_each_child(tid, add_process, list->program);
}

/* False if it is gone. */
static bool read_process(hio_program *program, process *each) {
    hio_task task;
    hio_io_counts io = {0};
    hio_kept_file other = {0};
    bool is_first = each->pid == program->pid;
    if (!hio_task_of(-each->pid, &task))
        return false;
    hio_thread_io(is_first ? &program->io_file : &other, -each->pid, &io);
    hio_kept_close(&other);
    program->cpu += task.cpu;
    program->io.bytes_read += io.bytes_read;
    program->io.bytes_written += io.bytes_written;
    program->io.reads += io.reads;
    program->io.writes += io.writes;
    each->readings += each->readings < READINGS_TO_EXEC;
    each->has_own_memory = !task.is_forked || (!is_first && each->readings == READINGS_TO_EXEC);
    program->resident += each->has_own_memory ? task.resident : 0;

    bool is_named =
        (is_first && task.is_forked) || strncmp(task.name, program->name, KERNELS_NAME) == 0;
    listing list = {.program = program};
    memcpy(list.thread.program, is_named ? program->name : task.name, HIO_LONGEST_NAME);
    hio_each_thread(each->pid, add_thread, &list);
    return true;
}

/* Parents come first, so a child that is waited for meanwhile is missed once, and never doubled. */
void hio_program_read(hio_program *program) {
    program->threads.size = 0;
    program->resident = program->cpu = 0;
    program->io = (hio_io_counts){0};
    add_process(program, program->pid);
    size_t kept = 0;
    for (size_t i = 0; i < HIO_COUNT(program->processes, process); i++) {
        process each = HIO_ITEMS(program->processes, process)[i];
        if (read_process(program, &each))
            HIO_ITEMS(program->processes, process)[kept++] = each;
    }
    program->processes.size = kept * sizeof(process);
}

int64_t hio_program_peak(const hio_program *program) {
    int64_t peak = 0;
    for (size_t i = 0; i < HIO_COUNT(program->processes, process); i++) {
        const process *each = HIO_ITEMS(program->processes, process) + i;
        int64_t mark = each->has_own_memory ? hio_peak_of_process(each->pid) : 0;
        peak = mark > peak ? mark : peak;
    }
    return peak;
}

void hio_program_free(hio_program *program) {
    hio_buffer_free(&program->processes);
    hio_buffer_free(&program->threads);
}
