#include "counters/printed.h"

#include "counters/plan.h"

/* Where the parser's names are not the table's. Both sides expand to equally many. */
/* clang-format off */
static const struct {
    const char *module, *printed, *fields;
} RENAMED[] = {
    {"POSIX", "POSIX_F_{OPEN,CLOSE}_TIMESTAMP", "POSIX_F_{OPEN_START,CLOSE_END}_TIMESTAMP"},
    {"MPI-IO", "MPIIO_F_{OPEN,CLOSE}_TIMESTAMP", "MPIIO_F_{OPEN_START,CLOSE_END}_TIMESTAMP"},
    {"H5F", "HDF5_OPENS HDF5_F_{OPEN,CLOSE}_TIMESTAMP HDF5_F_{OPEN,CLOSE}_{START,END}_TIMESTAMP",
     "H5F_OPENS H5F_F_{OPEN_START,CLOSE_END}_TIMESTAMP H5F_F_{OPEN,CLOSE}_{START,END}_TIMESTAMP"},
    {"H5D", "H5D_FILE_REC_ID", "file_rec_id"},
    {"PNETCDF_FILE",
     "PNETCDF_F_{OPEN,CLOSE}_TIMESTAMP PNETCDF_F_{OPEN,CLOSE}_{START,END}_TIMESTAMP",
     "PNETCDF_FILE_F_{OPEN_START,CLOSE_END}_TIMESTAMP "
     "PNETCDF_FILE_F_{OPEN,CLOSE}_{START,END}_TIMESTAMP"},
    {"PNETCDF_VAR", "PNETCDF_VAR_FILE_REC_ID", "file_rec_id"},
    {"LUSTRE", "LUSTRE_NUM_{COMPONENTS,STRIPES}", "num_comps num_stripes"},
    {"HEATMAP", "HEATMAP_F_BIN_WIDTH_SECONDS", "bin_width_seconds"},
};

/* The items of lists. Several names are the consecutive words of an item. */
static const struct {
    const char *module, *printed;
    int8_t list;
} NUMBERED[] = {
    {"LUSTRE", "LUSTRE_COMP#_{STRIPE_SIZE,STRIPE_COUNT,STRIPE_PATTERN,FLAGS,EXT_START,EXT_END,"
               "MIRROR_ID,POOL_NAME}", 0},
    {"LUSTRE", "LUSTRE_COMP#_OST_ID_#", 1},
    {"LUSTRE", "LUSTRE_OST_ID_#", 1},
    {"MDHIM", "MDHIM_SERVER_#", 0},
    {"HEATMAP", "HEATMAP_WRITE_BIN_#", 0},
    {"HEATMAP", "HEATMAP_READ_BIN_#", 1},
};
/* clang-format on */

static bool is(hio_text text, const char *word) {
    return hio_take(&text, word) && text.at == text.end;
}

int hio_printed_slot(hio_text module) {
    const char *today = is(module, "HDF5") ? "H5F" : is(module, "PNETCDF") ? "PNETCDF_FILE" : NULL;
    if (today)
        module = hio_text_of(today, strlen(today));
    for (int slot = 1; slot < HIO_COUNTER_SLOTS; slot++)
        if (hio_counter_modules[slot].name && is(module, hio_counter_modules[slot].name))
            return slot;
    return 0;
}

/* The product of the numbers of choices in all braces, up to the end of one pattern. */
static size_t count_choices(const char *pattern) {
    size_t product = 1;
    for (size_t choices = 1; *pattern && *pattern != ' '; pattern++) {
        choices += *pattern == ',';
        if (*pattern == '}') {
            product *= choices;
            choices = 1;
        }
    }
    return product;
}

/* Write name `number` of those that one pattern stands for. */
static void spell(const char *pattern, size_t number, char *into) {
    for (; *pattern && *pattern != ' '; pattern++) {
        if (*pattern != '{') {
            *into++ = *pattern;
            continue;
        }
        const char *close = strchr(pattern, '}');
        const size_t count = count_choices(close + 1);
        for (size_t skipped = 0; skipped < number / count; skipped++)
            pattern = strchr(pattern + 1, ',');
        number %= count;
        for (pattern++; *pattern != ',' && *pattern != '}'; pattern++)
            *into++ = *pattern;
        pattern = close;
    }
    *into = '\t';
}

/* Append the names of the patterns, as consecutive words from that of `first` on. */
static hio_status expand(const char *patterns, hio_printed_name first, hio_buffer *out) {
    for (const char *at = patterns; at; at = strchr(at, ' ')) {
        at += *at == ' ';
        const size_t count = count_choices(at);
        for (size_t number = 0; number < count; number++, first.word++) {
            hio_printed_name name = first;
            spell(at, number, name.text);
            name.fixed = (uint8_t)strcspn(name.text, "#");
            HIO_TRY(HIO_PUSH(out, name));
        }
    }
    return HIO_OK;
}

static hio_status list_fields(int slot, hio_buffer *out) {
    hio_plan plan;
    hio_make_plan(hio_counter_modules[slot].record, 1, &plan);
    const hio_step *step = plan.steps;
    for (const hio_fields *f = hio_counter_modules[slot].record; f->names; f++) {
        if (f->type == HIO_FIELD_PADDING)
            continue;
        hio_printed_name first = {.slot = (uint8_t)slot, .list = HIO_NO_LIST, .word = step++->to};
        if (f->type != HIO_FIELD_INT)
            first.form = f->type == HIO_FIELD_REAL ? HIO_AS_REAL : HIO_AS_ID;
        HIO_TRY(expand(f->names, first, out));
    }
    return HIO_OK;
}

static hio_status add(hio_printed_names *names, const hio_printed_name *name) {
    int32_t code = 0;
    HIO_TRY(hio_strings_intern(&names->texts, name->text, strlen(name->text), &code));
    return HIO_PUSH(&names->names, *name);
}

static hio_status add_renamed(hio_printed_names *names, size_t row, const hio_buffer *fields,
                              hio_buffer *pairs) {
    pairs->size = 0;
    HIO_TRY(expand(RENAMED[row].printed, (hio_printed_name){0}, pairs));
    const size_t count = HIO_COUNT(*pairs, hio_printed_name);
    HIO_TRY(expand(RENAMED[row].fields, (hio_printed_name){0}, pairs));
    const hio_printed_name *printed = HIO_ITEMS(*pairs, hio_printed_name);
    for (size_t i = 0; i < count; i++) {
        for (size_t field = 0; field < HIO_COUNT(*fields, hio_printed_name); field++) {
            hio_printed_name name = HIO_ITEMS(*fields, hio_printed_name)[field];
            if (strcmp(name.text, printed[count + i].text) != 0)
                continue;
            memcpy(name.text, printed[i].text, HIO_NAME_ROOM);
            name.fixed = printed[i].fixed;
            HIO_TRY(add(names, &name));
        }
    }
    return HIO_OK;
}

static hio_printed_form form_of_item(const char *name) {
    if (strstr(name, "_PATTERN"))
        return HIO_AS_PATTERN;
    if (strstr(name, "_FLAGS"))
        return HIO_AS_FLAGS;
    return strstr(name, "_POOL") ? HIO_AS_POOL : HIO_AS_INTEGER;
}

static hio_status add_module(hio_printed_names *names, int slot, hio_buffer *fields,
                             hio_buffer *pairs) {
    const char *module = hio_counter_modules[slot].name;
    fields->size = 0;
    HIO_TRY(list_fields(slot, fields));
    for (size_t i = 0; i < sizeof RENAMED / sizeof *RENAMED; i++)
        if (strcmp(RENAMED[i].module, module) == 0)
            HIO_TRY(add_renamed(names, i, fields, pairs));
    for (size_t i = 0; i < sizeof NUMBERED / sizeof *NUMBERED; i++) {
        const hio_printed_name first = {.slot = (uint8_t)slot, .list = NUMBERED[i].list};
        if (strcmp(NUMBERED[i].module, module) == 0)
            HIO_TRY(expand(NUMBERED[i].printed, first, fields));
    }
    for (size_t i = 0; i < HIO_COUNT(*fields, hio_printed_name); i++) {
        hio_printed_name *name = HIO_ITEMS(*fields, hio_printed_name) + i;
        if (name->list != HIO_NO_LIST)
            name->form = (uint8_t)form_of_item(name->text);
        if (name->text[0] <= 'Z') /* a counter */
            HIO_TRY(add(names, name));
    }
    return HIO_OK;
}

hio_status hio_list_printed_names(hio_printed_names *names) {
    hio_buffer fields = {0};
    hio_buffer pairs = {0};
    hio_status status = HIO_OK;
    for (int slot = 0; slot < HIO_COUNTER_SLOTS && status == HIO_OK; slot++)
        if (hio_is_printed_plainly(slot))
            status = add_module(names, slot, &fields, &pairs);
    hio_buffer_free(&fields);
    hio_buffer_free(&pairs);
    return status;
}

int32_t hio_find_printed_name(const hio_printed_names *names, hio_text text) {
    const char *tab = memchr(text.at, '\t', hio_length(text));
    if (!tab || tab - text.at >= HIO_NAME_ROOM)
        return -1;
    const int32_t code = hio_strings_find(&names->texts, text.at, (size_t)(tab + 1 - text.at));
    if (code >= 0)
        return code;
    char pattern[HIO_NAME_ROOM];
    size_t len = 0;
    for (const char *at = text.at; at <= tab; at++) {
        if (!hio_is_digit(*at))
            pattern[len++] = *at;
        else if (!hio_is_digit(at[1]))
            pattern[len++] = '#';
    }
    return hio_strings_find(&names->texts, pattern, len);
}

void hio_printed_names_release(hio_printed_names *names) {
    hio_buffer_free(&names->names);
    hio_strings_free(&names->texts);
}
