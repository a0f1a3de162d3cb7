#include "mprofile/record.h"

static const char *const TAGS[] = {"", "MEM", "CHLD", "FUNC", "CMDLINE"};

static hio_mprof_tag take_tag(hio_text *text) {
    for (int tag = HIO_MEM; tag <= HIO_CMDLINE; tag++) {
        hio_text rest = *text;
        if (hio_take(&rest, TAGS[tag]) && (rest.at == rest.end || hio_is_blank(*rest.at))) {
            *text = rest;
            return (hio_mprof_tag)tag;
        }
    }
    return HIO_UNTAGGED;
}

static const char *take_sample(hio_text text, hio_mprof_record *record) {
    if (record->tag == HIO_CHLD &&
        !(hio_take_blanks(&text) && hio_take_integer(&text, &record->number) &&
          record->number >= 0))
        return "a child's number";
    if (!hio_take_blanks(&text) || !hio_take_double(&text, &record->values[0]))
        return "memory in MiB";
    if (!hio_take_blanks(&text) || !hio_take_double(&text, &record->values[1]))
        return "memory in MiB, then a time";
    hio_take_blanks(&text);
    return text.at == text.end ? NULL : "nothing after the time";
}

static hio_text take_last_word(hio_text *text) {
    *text = hio_trim_end(*text);
    hio_text word = {text->end, text->end};
    while (word.at > text->at && !hio_is_blank(word.at[-1]))
        word.at--;
    text->end = word.at;
    return word;
}

/* From the right, since a name may hold blanks and numbers. */
static const char *take_call(hio_text text, hio_mprof_record *record) {
    hio_text rest = text;
    hio_text word = take_last_word(&rest);
    if (hio_take_integer(&word, &record->number) && word.at == word.end) {
        if (record->number < 0)
            return "a level that is not negative";
        text = rest;
    } else {
        record->number = -1;
    }
    for (int i = 3; i >= 0; i--) {
        word = take_last_word(&text);
        if (!hio_take_double(&word, &record->values[i]) || word.at != word.end)
            return "a name, then memory and time at entry and at exit";
    }
    record->text = hio_trim(text);
    return hio_length(record->text) > 0 ? NULL : "a function's name";
}

const char *hio_mprof_parse_record(hio_text line, hio_mprof_record *record) {
    hio_take_blanks(&line);
    record->tag = take_tag(&line);
    record->number = -1;
    switch (record->tag) {
    case HIO_UNTAGGED:
        return "MEM, CHLD, FUNC or CMDLINE";
    case HIO_FUNC:
        return take_call(line, record);
    case HIO_CMDLINE:
        record->text = (hio_text){line.at + (line.at < line.end), line.end};
        return NULL;
    default:
        return take_sample(line, record);
    }
}

/* A name such as "allocMEM" is no sign of damage: what follows the tag must be a record too. */
const char *hio_mprof_find_glued(hio_text line) {
    enum { MOST_TRIES = 8 }; /* each try may scan the whole line */
    hio_take_blanks(&line);
    int tries = 0;
    for (hio_text rest = line; hio_length(rest) > 1 && tries < MOST_TRIES;) {
        rest.at++;
        hio_text after = rest;
        hio_mprof_record record;
        if ((*rest.at != 'M' && *rest.at != 'C' && *rest.at != 'F') || !take_tag(&after))
            continue;
        tries++;
        if (hio_mprof_parse_record(rest, &record))
            continue;
        bool after_blank = hio_is_blank(rest.at[-1]);
        if (record.tag == HIO_CMDLINE ? !after_blank
                                      : record.tag != HIO_FUNC || hio_find(record.text, "."))
            return rest.at;
    }
    return NULL;
}
