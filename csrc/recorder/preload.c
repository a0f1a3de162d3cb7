#include "recorder/preload.h"

#include <dlfcn.h>
#include <stddef.h>

hio_preload hio_preload_find(void) { return (hio_preload)dlsym(RTLD_DEFAULT, "__darshan_core"); }

void hio_preload_start(void) {
    void (*initialize)(int argc, char **argv) =
        (void (*)(int, char **))dlsym(RTLD_DEFAULT, "darshan_core_initialize");
    if (initialize)
        initialize(0, NULL);
}

void hio_preload_write_log(void) {
    void (*shut_down)(int write_log) = (void (*)(int))dlsym(RTLD_DEFAULT, "darshan_core_shutdown");
    if (shut_down && hio_preload_is_tracing(hio_preload_find()))
        shut_down(1);
}
