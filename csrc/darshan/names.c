#include "darshan/names.h"

#include "core/bytes.h"

hio_status hio_darshan_code(hio_darshan_names *names, uint64_t id, int32_t *code) {
    static const char nothing[] = "";
    HIO_TRY(hio_strings_intern(&names->ids, &id, sizeof id, code));
    if ((size_t)*code < hio_darshan_name_count(names))
        return HIO_OK;
    hio_text empty = {nothing, nothing};
    return HIO_PUSH(&names->names, empty);
}

hio_status hio_darshan_read_names(const hio_darshan_log *log, hio_darshan_names *names,
                                  hio_error *err) {
    hio_section section;
    HIO_TRY(hio_darshan_section(log, log->names, "table of names", &section, err));
    HIO_TRY(hio_darshan_read_whole(log, section, HIO_DARSHAN_MAX_TABLE, &names->bytes, err));
    const char *bytes = names->bytes.data;
    const size_t size = names->bytes.size;
    const size_t before_name = log->counted_names ? 12 : 8;
    const size_t after_name = log->counted_names ? 0 : 1;
    size_t at = 0;
    while (size - at >= before_name) {
        const char *name = bytes + at + before_name;
        const size_t left = size - at - before_name;
        const size_t len =
            log->counted_names ? hio_ordered32(bytes + at + 8, log->swap) : strnlen(name, left);
        if (len + after_name > left)
            break;
        int32_t code = 0;
        HIO_TRY(hio_darshan_code(names, hio_ordered64(bytes + at, log->swap), &code));
        if (hio_length(hio_darshan_name(names, code)) == 0)
            HIO_ITEMS(names->names, hio_text)[code] = (hio_text){name, name + len};
        at += before_name + len + after_name;
    }
    names->listed = hio_darshan_name_count(names);
    if (at < size)
        return HIO_FAIL_AT_BYTE(err, section.offset, "the %s ends in the middle of a name",
                                section.name);
    return HIO_OK;
}

void hio_darshan_names_release(hio_darshan_names *names) {
    hio_strings_free(&names->ids);
    hio_buffer_free(&names->names);
    hio_buffer_free(&names->bytes);
}
