/* A cursor over the subset of Python's marshal format that profiles use. It builds no objects:
 * a reference is followed by reading its target's bytes again. */
#ifndef HIO_MARSHAL_H
#define HIO_MARSHAL_H

#include "core/bytes.h"
#include "core/intern.h"

enum { HIO_MARSHAL_FLAG = 0x80, HIO_MARSHAL_DEPTH = 2000, HIO_CODE_LAYOUTS = 4 };

/* A value below 2^30, of a kind from 1 to 3. */
#define HIO_MEMO(kind, value) ((uint32_t)(value) << 2 | (uint32_t)(kind))

/* An object that later bytes may refer to. */
typedef struct {
    uint32_t at;   /* its type byte */
    uint32_t memo; /* what the caller has made of it, as HIO_MEMO; 0 at first */
} hio_marshal_slot;

typedef struct {
    const char *begin;
    const char *at;
    const char *end;
    hio_buffer flagged;  /* hio_marshal_slot, for 'r' */
    hio_buffer interned; /* hio_marshal_slot, for Python 2's 'R' */
    int replaying;       /* objects read a second time take no new slot */
    size_t replayed;     /* bytes read a second time */
    int code_layout;     /* which Python's code objects to expect */
    bool met_code;
    bool cut; /* the failure was the end of the input */
    hio_error *err;
} hio_marshal;

/* An object being read. Between hio_marshal_open and _close, the cursor is at its payload. */
typedef struct {
    char type;
    const char *at;
    const char *resume; /* set if it was reached through a reference */
    hio_buffer *table;  /* with `slot`, where its memos are; or NULL */
    size_t slot;
} hio_marshal_object;

hio_status hio_marshal_cut(hio_marshal *m);
hio_status hio_marshal_unexpected(hio_marshal *m, const hio_marshal_object *o, const char *wanted);
hio_status hio_marshal_open_slowly(hio_marshal *m, hio_marshal_object *o);
hio_status hio_marshal_overused(hio_marshal *m);

static inline size_t hio_marshal_left(const hio_marshal *m) { return (size_t)(m->end - m->at); }

static inline void hio_marshal_remember(const hio_marshal_object *o, int kind, int32_t value) {
    if (o->table)
        HIO_ITEMS(*o->table, hio_marshal_slot)[o->slot].memo = HIO_MEMO(kind, value);
}

/* Step over a reference, if one is next and its target has a memo of this kind. */
static inline bool hio_marshal_recall(hio_marshal *m, int kind, int32_t *value) {
    if (hio_marshal_left(m) < 5 || (*m->at != 'r' && *m->at != 'R'))
        return false;
    const hio_buffer *table = *m->at == 'r' ? &m->flagged : &m->interned;
    size_t slot = hio_load32(m->at + 1);
    uint32_t memo = slot < HIO_COUNT(*table, hio_marshal_slot)
                        ? HIO_ITEMS(*table, hio_marshal_slot)[slot].memo
                        : 0;
    if ((memo & 3) != (uint32_t)kind)
        return false;
    *value = (int32_t)(memo >> 2);
    m->at += 5;
    return true;
}

/* Whether the five bytes at `at` are a 32-bit integer that takes no slot, or a reference to one.
 * Small integers are shared objects, so most are references. */
static inline bool hio_marshal_peek_integer(const hio_marshal *m, const char *at, int64_t *value) {
    uint32_t word = hio_load32(at + 1);
    if (*at != 'i') {
        if (*at != 'r' || word >= HIO_COUNT(m->flagged, hio_marshal_slot))
            return false;
        const char *target = m->begin + HIO_ITEMS(m->flagged, hio_marshal_slot)[word].at;
        if (*target != (char)('i' | HIO_MARSHAL_FLAG) || m->end - target < 5)
            return false;
        word = hio_load32(target + 1);
    }
    *value = (int32_t)word;
    return true;
}

static inline hio_status hio_marshal_open(hio_marshal *m, hio_marshal_object *o) {
    if (hio_marshal_left(m) < 5)
        return hio_marshal_open_slowly(m, o);
    const char *at = m->at;
    char type = (char)(*at & ~HIO_MARSHAL_FLAG);
    size_t count = HIO_COUNT(m->flagged, hio_marshal_slot);
    if (type == 'r' && hio_load32(at + 1) < count) {
        size_t slot = hio_load32(at + 1);
        const char *target = m->begin + HIO_ITEMS(m->flagged, hio_marshal_slot)[slot].at;
        *o = (hio_marshal_object){(char)(*target & ~HIO_MARSHAL_FLAG), target, at + 5, &m->flagged,
                                  slot};
        m->at = target + 1;
        m->replaying++;
        return HIO_OK;
    }
    if (type != 'g' && type != ')' && type != 'i' && type != 'z' && type != 'Z' && type != '{')
        return hio_marshal_open_slowly(m, o);
    *o = (hio_marshal_object){type, at, NULL, NULL, count};
    m->at++;
    if (!(*at & HIO_MARSHAL_FLAG) || m->replaying)
        return HIO_OK;
    hio_marshal_slot slot = {(uint32_t)(at - m->begin), 0};
    o->table = &m->flagged;
    return HIO_PUSH(&m->flagged, slot);
}

/* References must not make a small file take long: all replays together may cover the file's own
 * size, plus 16 MiB, beyond the few bytes that a number or a tuple of numbers takes. */
static inline hio_status hio_marshal_close(hio_marshal *m, const hio_marshal_object *o) {
    if (!o->resume)
        return HIO_OK;
    size_t used = (size_t)(m->at - o->at);
    m->at = o->resume;
    m->replaying--;
    if (used <= 40 && o->type != '{')
        return HIO_OK;
    m->replayed += used;
    return m->replayed > (size_t)(m->end - m->begin) + (16 << 20) ? hio_marshal_overused(m)
                                                                  : HIO_OK;
}

/* Step over the end of a dict, if it is next. */
static inline bool hio_marshal_dict_ends(hio_marshal *m) {
    bool ends = m->at < m->end && *m->at == '0';
    m->at += ends;
    return ends;
}

/* Each of these reads the payload of an open object, or fails saying that `what` was expected. */
hio_status hio_marshal_integer(hio_marshal *m, const hio_marshal_object *o, const char *what,
                               int64_t *value);
hio_status hio_marshal_number(hio_marshal *m, const hio_marshal_object *o, const char *what,
                              double *value);
hio_status hio_marshal_string(hio_marshal *m, const hio_marshal_object *o, const char *what,
                              hio_text *text);
hio_status hio_marshal_tuple(hio_marshal *m, const hio_marshal_object *o, const char *what,
                             size_t *count);

/* Read through an open code object, for its name alone. */
hio_status hio_marshal_code_name(hio_marshal *m, hio_text *name);

void hio_marshal_release(hio_marshal *m);

#endif
