#include "counters/assemble.h"

#include "darshan/lustre.h"

enum { HEATMAP = 15, DFS = 16, DAOS = 17 };
enum { NUM_COMPS = 2, NUM_STRIPES = 3 }; /* words of Lustre's row */
enum { STRIPE_COUNT = 1, ROWS_OF_COMPONENT = 8, WORDS_OF_COMPONENT = 9 };

void hio_assembly_begin_module(hio_assembly *a, int slot, uint32_t stated) {
    a->slot = slot;
    a->stated = stated;
    a->printed = 0;
    hio_make_module_plan(&hio_counter_modules[slot], hio_counter_modules[slot].newest, &a->plan);
    hio_plan nothing = a->plan.record;
    nothing.stored_size = 0;
    for (size_t i = 0; i < nothing.step_count; i++)
        nothing.steps[i].from = HIO_ABSENT;
    hio_apply_plan(&nothing, "", 1, false, (char *)a->blank);
}

void hio_assembly_begin_record(hio_assembly *a, uint64_t id, int64_t rank) {
    memcpy(a->row, a->blank, a->plan.record.row_size);
    memset(a->seen, 0, sizeof a->seen);
    a->row[0] = id;
    a->row[1] = (uint64_t)rank;
    a->has_gap = false;
    for (int list = 0; list < HIO_MAX_LISTS; list++) {
        a->items[list].size = 0;
        a->numbered[list] = 0;
    }
}

static hio_status add_to_component(hio_assembly *a, hio_text chunk, const hio_printed_name *name,
                                   const hio_printed_value *value) {
    const int64_t place = (((int64_t)value->number - 1) * ROWS_OF_COMPONENT) + name->word;
    a->has_gap |= place != a->numbered[0]++;
    a->numbered[1] = 0;
    if (name->form != HIO_AS_POOL)
        return HIO_PUSH(&a->items[0], value->value);
    char pool[16] = {0};
    const char *text = chunk.at + value->value;
    if (memcmp(text, "N/A\t", 4) != 0)
        memcpy(pool, text, strcspn(text, "\t"));
    return HIO_PUSH(&a->items[0], pool);
}

hio_status hio_assembly_add(hio_assembly *a, hio_text chunk, const hio_printed_value *values,
                            size_t count, size_t *taken) {
    const hio_printed_name *names = HIO_ITEMS(a->names->names, hio_printed_name);
    const hio_printed_value *value = values;
    for (; value < values + count; value++) {
        const hio_printed_name *name = names + value->name;
        if (name->list == HIO_NO_LIST) {
            if (a->seen[name->word])
                break;
            a->seen[name->word] = true;
            a->row[name->word] = value->value;
        } else if (a->slot == HIO_LUSTRE_SLOT && name->list == 0) {
            HIO_TRY(add_to_component(a, chunk, name, value));
        } else {
            a->has_gap |= value->number != a->numbered[name->list]++;
            HIO_TRY(HIO_PUSH(&a->items[name->list], value->value));
        }
    }
    *taken = (size_t)(value - values);
    return HIO_OK;
}

/* The word of the row that has a list's length in a version, or HIO_ABSENT. */
static int32_t length_word(const hio_plan *plan, int list) {
    for (size_t i = 0; plan->length_at[list] != HIO_ABSENT && i < plan->step_count; i++)
        if (plan->steps[i].from == plan->length_at[list])
            return plan->steps[i].to;
    return HIO_ABSENT;
}

/* Mark the words for which a parser of that version prints a row. */
static void mark_printed(const hio_assembly *a, uint32_t version, bool *printed) {
    hio_plan plan;
    hio_make_plan(a->plan.module->record, version, &plan);
    bool stored[HIO_MAX_PRINTED_WORDS] = {0};
    for (const hio_step *step = plan.steps; step < plan.steps + plan.step_count; step++)
        memset(stored + step->to, step->from != HIO_ABSENT, (size_t)step->words);
    memset(printed, 0, HIO_MAX_PRINTED_WORDS);
    const hio_printed_name *names = HIO_ITEMS(a->names->names, hio_printed_name);
    for (size_t i = 0; i < HIO_COUNT(a->names->names, hio_printed_name); i++)
        if (names[i].slot == a->slot && names[i].list == HIO_NO_LIST)
            printed[names[i].word] = stored[names[i].word];
}

/* A parser is as new as the log or newer, and prints all its records alike. */
static bool has_all_fields(hio_assembly *a) {
    if (a->slot == HIO_LUSTRE_SLOT && a->seen[NUM_COMPS])
        a->seen[NUM_STRIPES] = true; /* not every parser prints it */
    if (a->printed)
        return memcmp(a->seen, a->expected, sizeof a->seen) == 0;
    for (uint32_t version = a->plan.module->newest; version > 0 && version >= a->stated;
         version--) {
        mark_printed(a, version, a->expected);
        if (memcmp(a->seen, a->expected, sizeof a->seen) == 0) {
            a->printed = version;
            hio_make_module_plan(a->plan.module, version, &a->plan);
            return true;
        }
    }
    return false;
}

static bool has_all_stripes(const hio_assembly *a) {
    const int64_t *words = HIO_ITEMS(a->items[0], int64_t);
    uint64_t left = HIO_COUNT(a->items[1], int64_t);
    for (size_t i = STRIPE_COUNT; i < HIO_COUNT(a->items[0], int64_t); i += WORDS_OF_COMPONENT)
        left -= words[i] > 0 ? (uint64_t)words[i] : 0;
    return left == 0;
}

bool hio_assembly_is_whole(hio_assembly *a) {
    if (a->has_gap || !has_all_fields(a))
        return false;
    if (a->slot == HEATMAP) {
        a->row[length_word(&a->plan.record, 0)] = (uint64_t)a->numbered[0];
        return a->numbered[0] > 0 && a->numbered[0] == a->numbered[1];
    }
    if (a->slot == HIO_LUSTRE_SLOT && a->printed > 1) {
        if (!has_all_stripes(a))
            return false;
        a->row[NUM_STRIPES] = HIO_COUNT(a->items[1], int64_t);
    }
    for (int list = 0; list < HIO_MAX_LISTS; list++) {
        const int32_t word = length_word(&a->plan.record, list);
        const uint64_t length = word == HIO_ABSENT ? 0 : a->row[word];
        if (length > HIO_MAX_RECORD || a->items[list].size != length * a->plan.items[list].row_size)
            return false;
    }
    return true;
}

/* Two UUIDs with a colon between them. */
static bool take_uuids(hio_text text, unsigned char *out) {
    static const char DIGITS[] = "0123456789abcdef";
    size_t count = 0;
    for (; text.at < text.end; text.at++) {
        if (*text.at == '-' || *text.at == ':')
            continue;
        const char *digit = *text.at ? strchr(DIGITS, *text.at) : NULL;
        if (!digit || count == 64)
            return false;
        out[count / 2] = (unsigned char)((out[count / 2] << 4) | (digit - DIGITS));
        count++;
    }
    return count == 64;
}

bool hio_assembly_locate(hio_assembly *a, hio_text *name, hio_text mount) {
    uint64_t *end = a->row + (a->plan.record.row_size / 8);
    if (a->slot == DAOS) {
        end -= 2;
        if (!hio_take_unsigned(name, end) || !hio_take(name, ".") ||
            !hio_take_unsigned(name, end + 1) || name->at != name->end)
            return false;
    }
    if (a->slot != DFS && a->slot != DAOS)
        return true;
    return hio_take(&mount, "N/A") || take_uuids(mount, (unsigned char *)(end - 4));
}

hio_status hio_assembly_store(hio_assembly *a, hio_records *out) {
    for (int list = 0; list < HIO_MAX_LISTS && a->plan.module->lists[list].item; list++) {
        const int32_t length = (int32_t)(a->items[list].size / a->plan.items[list].row_size);
        HIO_TRY(HIO_PUSH(&out->lengths[list], length));
        HIO_TRY(hio_buffer_append(&out->items[list], a->items[list].data, a->items[list].size));
    }
    return hio_buffer_append(&out->rows, a->row, a->plan.record.row_size);
}

uint32_t hio_assembly_version(const hio_assembly *a) {
    for (const hio_fields *f = a->plan.module->record; f->names; f++)
        if (f->type != HIO_FIELD_PADDING && f->until >= a->stated && f->until < a->printed &&
            f->until > 0)
            return a->printed; /* the parser has converted the records */
    return a->stated ? a->stated : a->printed;
}

void hio_assembly_release(hio_assembly *a) {
    for (int list = 0; list < HIO_MAX_LISTS; list++)
        hio_buffer_free(&a->items[list]);
}
