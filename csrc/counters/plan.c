#include "counters/plan.h"

#include "core/bytes.h"

static int32_t count_names(const char *names) {
    int32_t total = 0;
    int32_t product = 1;
    int32_t choices = 1;
    for (const char *at = names; *at; at++) {
        if (*at == ',') {
            choices++;
        } else if (*at == '}') {
            product *= choices;
            choices = 1;
        } else if (*at == ' ') {
            total += product;
            product = 1;
        }
    }
    return total + product;
}

static int32_t words_of(const hio_fields *fields) {
    return count_names(fields->names) * (int32_t)(fields->words > 0 ? fields->words : 1);
}

void hio_make_plan(const hio_fields *fields, uint32_t version, hio_plan *plan) {
    int32_t next_retired = 0;
    for (const hio_fields *f = fields; f->names; f++)
        if (f->until == 0 && f->type != HIO_FIELD_PADDING)
            next_retired += words_of(f);

    *plan = (hio_plan){.length_at = {HIO_ABSENT, HIO_ABSENT}};
    int32_t next_stored = 0;
    int32_t next_current = 0;
    for (const hio_fields *f = fields; f->names; f++) {
        const bool stored = version >= f->since && (f->until == 0 || version <= f->until);
        hio_step step = {.type = f->type, .from = HIO_ABSENT, .words = words_of(f)};
        if (stored) {
            step.from = next_stored;
            next_stored += step.words;
        }
        for (int list = 0; stored && list < HIO_MAX_LISTS; list++)
            if (f->counts >> list & 1)
                plan->length_at[list] = step.from;
        if (f->type == HIO_FIELD_PADDING)
            continue;
        int32_t *next = f->until == 0 ? &next_current : &next_retired;
        step.to = *next;
        *next += step.words;
        plan->steps[plan->step_count++] = step;
    }
    plan->stored_size = 8 * (size_t)next_stored;
    plan->row_size = 8 * (size_t)next_retired;
}

static uint64_t value_if_absent(hio_field_type type) {
    const double minus_one = -1;
    if (type == HIO_FIELD_REAL)
        return hio_load64(&minus_one);
    return type == HIO_FIELD_INT ? UINT64_MAX : 0;
}

static void apply_step(const hio_step *step, const char *stored, bool swap, uint64_t *row) {
    uint64_t *to = row + step->to;
    const size_t words = (size_t)step->words;
    if (step->from == HIO_ABSENT) {
        for (size_t i = 0; i < words; i++)
            to[i] = value_if_absent(step->type);
        return;
    }
    const char *from = stored + (8 * (size_t)step->from);
    if (step->type == HIO_FIELD_UINT32) {
        for (size_t i = 0; i < words; i++)
            to[i] = hio_ordered32(from + (8 * i), swap);
    } else if (swap && step->type != HIO_FIELD_TEXT && step->type != HIO_FIELD_UUID) {
        for (size_t i = 0; i < words; i++)
            to[i] = hio_ordered64(from + (8 * i), true);
    } else {
        memcpy(to, from, 8 * words);
    }
}

void hio_apply_plan(const hio_plan *plan, const char *stored, size_t count, bool swap, char *rows) {
    const hio_step *first = plan->steps;
    if (plan->step_count == 1 && plan->row_size == 8 && plan->stored_size == 8) {
        hio_step all = {.type = first->type, .words = (int32_t)count}; /* a list of numbers */
        apply_step(&all, stored, swap, (uint64_t *)(void *)rows);
        return;
    }
    for (size_t i = 0; i < count; i++) {
        uint64_t *row = (uint64_t *)(void *)(rows + (i * plan->row_size));
        for (const hio_step *step = first; step < first + plan->step_count; step++)
            apply_step(step, stored + (i * plan->stored_size), swap, row);
    }
}
