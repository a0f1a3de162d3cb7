#include "recorder/quoting.h"

#include "recorder/system.h"

enum { LARGEST_SOURCE = 2 << 20, MOST_PATHS = 20000, ROOM_FOR_ELLIPSIS = 5 };

#define NOTHING hio_text_of("", 0)

static bool is_unchanged(hio_source_files *files, int32_t path, int64_t modified) {
    int64_t *first = HIO_ITEMS(files->modified, int64_t) + path;
    *first = *first ? *first : modified;
    return *first == modified;
}

hio_text hio_source_of(hio_source_files *files, hio_text path) {
    char name[HIO_LONGEST_PATH] = "";
    int32_t code;
    int64_t modified = 0;
    size_t count = hio_strings_count(&files->paths);
    if (hio_length(path) == 0 || hio_length(path) >= sizeof name || path.at[0] == '<' ||
        count == MOST_PATHS ||
        (HIO_COUNT(files->modified, int64_t) == count && HIO_PUSH(&files->modified, modified)) ||
        hio_strings_intern(&files->paths, path.at, hio_length(path), &code) != HIO_OK)
        return NOTHING;
    size_t place = 0;
    while (place < HIO_KEPT_SOURCES && files->kept[place].path_plus_one != code + 1)
        place++;
    if (place == HIO_KEPT_SOURCES) {
        place = files->turn++ % HIO_KEPT_SOURCES;
        files->kept[place].path_plus_one = code + 1;
        memcpy(name, path.at, hio_length(path));
        if (!hio_read_whole_file(name, LARGEST_SOURCE, &files->kept[place].text, &modified) ||
            !is_unchanged(files, code, modified))
            files->kept[place].text.size = 0;
    }
    const hio_buffer *text = &files->kept[place].text;
    return text->size > 0 ? hio_text_of(text->data, text->size) : NOTHING;
}

void hio_source_files_free(hio_source_files *files) {
    hio_strings_free(&files->paths);
    hio_buffer_free(&files->modified);
    for (size_t i = 0; i < HIO_KEPT_SOURCES; i++)
        hio_buffer_free(&files->kept[i].text);
    *files = (hio_source_files){0};
}

static hio_text next_string(const hio_buffer *strings, size_t *at) {
    hio_text text = hio_text_of(strings->data + *at, strlen(strings->data + *at));
    *at += hio_length(text) + 1;
    return text;
}

bool hio_find_cell(const hio_buffer *cells, hio_text *file, hio_text *source) {
    for (size_t at = 0; at < cells->size;) {
        hio_text name = next_string(cells, &at);
        hio_text shown = next_string(cells, &at);
        *source = next_string(cells, &at);
        if (hio_length(name) == hio_length(*file) &&
            memcmp(name.at, file->at, hio_length(name)) == 0) {
            *file = shown;
            return true;
        }
    }
    return false;
}

/* Where a line starts, or the length of the source if it has no such line. */
static size_t start_of_line(hio_text source, int line) {
    size_t at = hio_length(source) >= 3 && memcmp(source.at, "\xef\xbb\xbf", 3) == 0 ? 3 : 0;
    for (; line > 1 && at < hio_length(source); line--) {
        const char *end = memchr(source.at + at, '\n', hio_length(source) - at);
        at = end ? (size_t)(end - source.at) + 1 : hio_length(source);
    }
    return line == 1 ? at : hio_length(source);
}

static bool is_space(char c) { return c == ' ' || (c >= '\t' && c <= '\r'); }

/* The longest start of at most `most` bytes that cuts no character in two. */
static size_t whole_characters(const char *text, size_t len, size_t most) {
    if (len <= most)
        return len;
    while (most > 0 && (text[most] & 0xc0) == 0x80)
        most--;
    return most;
}

hio_text hio_quote_line(hio_text source, int line) {
    size_t from = start_of_line(source, line);
    const char *end = memchr(source.at + from, '\n', hio_length(source) - from);
    size_t to = end ? (size_t)(end - source.at) : hio_length(source);
    while (from < to && is_space(source.at[from]))
        from++;
    while (to > from && is_space(source.at[to - 1]))
        to--;
    const char *text = source.at + from;
    return hio_text_of(text, whole_characters(text, to - from, HIO_LONGEST_QUOTE));
}

/* The last byte of the string or comment that starts at `at`, or `at` if none does. */
static size_t end_of_literal(const char *text, size_t at, size_t len) {
    char mark = text[at];
    if (mark != '#' && mark != '"' && mark != '\'')
        return at;
    size_t marks =
        mark != '#' && at + 2 < len && text[at + 1] == mark && text[at + 2] == mark ? 3 : 1;
    size_t in_a_row = 0;
    for (at += marks; at < len; at++) {
        in_a_row = text[at] == (mark == '#' ? '\n' : mark) ? in_a_row + 1 : 0;
        if (in_a_row == marks)
            return at;
        at += text[at] == '\\' && mark != '#';
    }
    return len - 1;
}

size_t hio_quote_callee(hio_text source, hio_position at, char into[HIO_LONGEST_QUOTE]) {
    if (at.column < 0 || at.end_column < 0)
        return 0;
    size_t from = start_of_line(source, at.line) + (size_t)at.column;
    size_t to = start_of_line(source, at.end_line) + (size_t)at.end_column;
    if (from >= to || to > hio_length(source))
        return 0;
    /* The call that ends a with block has the position of the whole statement. */
    static const char EXIT[] = "__exit__";
    if (to - from > 5 && memcmp(source.at + from, "with ", 5) == 0) {
        memcpy(into, EXIT, sizeof EXIT);
        return sizeof EXIT - 1;
    }
    if (source.at[to - 1] != ')')
        return 0;
    size_t len = 0;
    size_t callee = 0; /* the length before the latest opening parenthesis */
    int depth = 0;
    for (size_t i = from; i < to; i++) {
        char c = source.at[i];
        size_t last = end_of_literal(source.at, i, to);
        bool opens = c == '(' || c == '[' || c == '{';
        depth -= c == ')' || c == ']' || c == '}';
        if (depth < 0 || (depth == 0 && c == ':') || len + ROOM_FOR_ELLIPSIS > HIO_LONGEST_QUOTE)
            return 0;
        if (depth == 0 && c != '#' && c != '\\' && !is_space(c)) {
            callee = c == '(' ? len : callee;
            into[len++] = c;
            for (int dots = opens || last > i ? 3 : 0; dots > 0; dots--)
                into[len++] = '.';
            if (last > i)
                into[len++] = c;
        }
        depth += opens;
        i = last;
    }
    return depth == 0 ? callee : 0;
}
