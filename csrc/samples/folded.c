#include "samples/folded.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include "core/lines.h"
#include "samples/format.h"

enum { NOTE_BANNER, NOTE_PROSE, NOTE_SKIPPED, NOTE_CUT, NOTE_TWO_COUNTS, NOTE_FOREIGN };

static const double LARGEST_COUNT = 1e18;

/* A line that is judged by those after it. Its number is 0 if there is none. */
typedef struct {
    int64_t number;
    hio_excerpt quoted;
} held_line;

typedef struct {
    hio_folded *out;
    const hio_options *options;
    hio_buffer scratch;
    bool began;       /* there was a stack that is no prose */
    bool has_places;  /* a stack named a file, a thread or a process */
    bool one_count;   /* a stack did not end in a number itself */
    hio_excerpt lead; /* the first line that is not empty */
    hio_buffer root;  /* the first frame of the stack before */

    held_line doubt; /* the last row, if it is prose */
    bool has_spaces; /* an earlier stack held a space */

    held_line prefixed; /* the first clear stack, if all so far have a launcher's prefix */
    const char *prefix_hint;

    held_line command; /* where the command of py-spy's process `pid` began, until it ends */
    int64_t pid;
} reader;

typedef struct {
    hio_text function, file;
    int64_t line;
} frame;

static hio_text text_of(const char *word) { return hio_text_of(word, strlen(word)); }
static bool is_empty(hio_text text) { return text.at == text.end; }

static const char *last_of(hio_text text, char c) {
    for (const char *p = text.end; p > text.at; p--)
        if (p[-1] == c)
            return p - 1;
    return NULL;
}

/* Cut off an ending of `mark` and an integer, such as ":12". */
static bool cut_number(hio_text *text, char mark, int64_t *value) {
    const char *at = last_of(*text, mark);
    hio_text digits = {at ? at + 1 : text->end, text->end};
    int64_t number = 0;
    if (!hio_take_integer(&digits, &number) || !is_empty(digits))
        return false;
    text->end = at;
    *value = number;
    return true;
}

/* The bracket that the last character closes, or NULL. */
static const char *opening_bracket(hio_text text) {
    if (is_empty(text) || text.end[-1] != ')')
        return NULL;
    ptrdiff_t depth = 0;
    for (const char *p = text.end; p > text.at; p--) {
        depth += (p[-1] == ')') - (p[-1] == '(');
        if (depth == 0)
            return p - 1;
    }
    return NULL;
}

/* "function (file:line)" or "function (file)"; perf's "py::function:file"; after a "tid:", Python's
 * "file:function:line". Anything else is a function's name. */
static frame frame_of(hio_text text, bool is_pythons) {
    frame f = {text, {text.end, text.end}, 0};
    const char *at = NULL;
    if (is_pythons && cut_number(&text, ':', &f.line) && (at = last_of(text, ':')))
        return (frame){{at + 1, text.end}, {text.at, at}, f.line};
    text = f.function;
    if (hio_take(&text, "py::") && (at = hio_find(text, ":")))
        return (frame){{text.at, at}, {at + 1, text.end}, 0};
    f.line = 0;
    at = opening_bracket(f.function);
    if (at && at - f.function.at > 1 && at[-1] == ' ') {
        f.file = (hio_text){at + 1, f.function.end - 1};
        f.function.end = at - 1;
        cut_number(&f.file, ':', &f.line);
    }
    return f;
}

/* Take the text up to a semicolon, and step over that. */
static hio_text take_part(hio_text *stack) {
    const char *end = memchr(stack->at, ';', hio_length(*stack));
    hio_text part = {stack->at, end ? end : stack->end};
    stack->at = end ? end + 1 : stack->end;
    return part;
}

/* py-spy's 'process 12:"command"', in which the command may hold semicolons. */
static bool take_process(hio_text *stack, int64_t *pid) {
    hio_text rest = *stack;
    int64_t number = 0;
    if (!hio_take_keyed(&rest, "process ", &number) || !hio_take(&rest, ":\""))
        return false;
    const char *end = hio_find(rest, "\";");
    stack->at = end ? end + 2 : stack->end;
    *pid = number;
    return true;
}

/* The number of a definition: its `fields` as varints, and then its text. Equal ones share it. */
static hio_status define(reader *r, hio_definition kind, const int64_t *fields, size_t count,
                         hio_text text, int64_t *number) {
    unsigned char head[1 + (5 * HIO_LONGEST_VARINT)] = {(unsigned char)kind};
    size_t size = 1;
    for (size_t i = 0; i < count; i++) {
        uint64_t value = (uint64_t)fields[i];
        for (; value > 127; value >>= 7)
            head[size++] = (unsigned char)(value | 128);
        head[size++] = (unsigned char)value;
    }
    int32_t code = 0;
    r->scratch.size = 0;
    HIO_TRY(hio_buffer_append(&r->scratch, head, size));
    HIO_TRY(hio_buffer_append(&r->scratch, text.at, hio_length(text)));
    HIO_TRY(hio_strings_intern(&r->out->definitions, r->scratch.data, r->scratch.size, &code));
    *number = (int64_t)code + 1;
    return HIO_OK;
}

#define DEFINE(r, kind, number, ...)                                                               \
    define(r, kind, (int64_t[]){__VA_ARGS__}, sizeof((int64_t[]){__VA_ARGS__}) / sizeof(int64_t),  \
           text_of(""), number)

static hio_status define_text(reader *r, hio_text text, int64_t *number) {
    return define(r, HIO_DEFINE_TEXT, &(int64_t){(int64_t)hio_length(text)}, 1, text, number);
}

/* Let *context call this frame. */
static hio_status enter(reader *r, frame f, int64_t *context) {
    int64_t function = 0, file = 0, number = 0;
    r->has_places |= !is_empty(f.file);
    HIO_TRY(define_text(r, f.function, &function));
    HIO_TRY(define_text(r, f.file, &file));
    const int64_t line = f.line > 0 && f.line <= INT32_MAX ? f.line : 0;
    HIO_TRY(DEFINE(r, HIO_DEFINE_FRAME, &number, function, file, 0, line, 0));
    return DEFINE(r, HIO_DEFINE_STACK, context, *context, number);
}

/* What the start of a stack says of its thread. */
typedef struct {
    hio_text name;
    hio_text id;
    hio_text command; /* perf's, which is the root of the stack */
    bool is_pythons;
} thread;

/* py-spy's "thread (12): name", Python's "tid:12", or perf's "command-11/12". */
static bool take_thread(hio_text *stack, thread *t, int64_t *pid) {
    hio_text rest = *stack;
    hio_text part = take_part(&rest);
    const char *end = part.end;
    const char *close = hio_find(part, ")");
    int64_t tid = 0;
    if (close && hio_take(&part, "thread (") && hio_is_digit(*part.at)) {
        t->id = (hio_text){part.at, close};
        part.at = close;
        if (hio_take(&part, "): "))
            t->name = part;
    } else if (hio_take(&part, "tid:")) {
        t->id = part;
        t->is_pythons = true;
    } else if (*part.at != '/' && cut_number(&part, '/', &tid)) {
        const hio_text id = {part.end + 1, end};
        if (!cut_number(&part, '-', pid))
            return false;
        t->id = id;
        t->command = part;
    } else {
        return false;
    }
    *stack = rest;
    return true;
}

static hio_status define_thread(reader *r, thread t, int64_t *number) {
    char unnamed[48] = "(any thread)";
    if (!is_empty(t.id) && hio_length(t.id) < 40)
        (void)snprintf(unnamed, sizeof unnamed, "thread %.*s", (int)hio_length(t.id), t.id.at);
    int64_t name = 0;
    HIO_TRY(define_text(r, is_empty(t.name) ? text_of(unnamed) : t.name, &name));
    return DEFINE(r, HIO_DEFINE_THREAD, number, name, 0, name);
}

static hio_status add_stack(reader *r, hio_text stack, int64_t pid, double count) {
    int64_t context = 0, site = 0, number = 0;
    thread t = {0};
    while (take_process(&stack, &pid))
        r->has_places = true;
    if (!is_empty(stack) && take_thread(&stack, &t, &pid))
        r->has_places = true;
    if (!is_empty(t.command))
        HIO_TRY(enter(r, (frame){.function = t.command, .file = text_of("")}, &context));
    while (!is_empty(stack))
        HIO_TRY(enter(r, frame_of(hio_trim(take_part(&stack)), t.is_pythons), &context));
    if (context == 0)
        HIO_TRY(enter(r, frame_of(text_of("(no frame)"), false), &context));
    HIO_TRY(DEFINE(r, HIO_DEFINE_SITE, &site, context, 0, HIO_RUNNING, 0));
    HIO_TRY(define_thread(r, t, &number));
    hio_folded_row row = {count, pid, (int32_t)site, (int32_t)number};
    return HIO_PUSH(&r->out->rows, row);
}

/* Cut off the count and the blanks before it. */
static bool cut_count(hio_text *line, double *count) {
    hio_text number = {line->end, line->end};
    while (number.at > line->at && !hio_is_blank(number.at[-1]))
        number.at--;
    const hio_text stack = {line->at, number.at};
    if (is_empty(stack) || !hio_take_double(&number, count) || !is_empty(number) ||
        !(fabs(*count) <= LARGEST_COUNT))
        return false;
    *line = hio_trim(stack);
    return true;
}

/* Several words that name no place or built-in: a region's name, or a program's message. */
static bool is_prose(hio_text stack) {
    thread t = {0};
    int64_t pid = 0;
    const char *semicolon = hio_find(stack, ";");
    return hio_find(stack, " ") && *stack.at != '<' && !take_process(&stack, &pid) &&
           !take_thread(&stack, &t, &pid) && (!semicolon || semicolon == hio_find(stack, "; ")) &&
           is_empty(frame_of(stack, false).file);
}

static hio_status reject(reader *r, hio_text line, int64_t number, bool is_open, hio_error *err) {
    const hio_excerpt found = hio_quote(line.at, hio_length(line));
    hio_notes *notes = &r->out->notes;
    const char *semicolon = hio_find(line, ";");
    if (is_open)
        HIO_NOTE_LOSS(notes, NOTE_CUT,
                      "the file is cut off in line %" PRId64 ", which was left out: '%s'", number,
                      found.text);
    else if (!r->began && (!semicolon || semicolon == hio_find(line, "; ")))
        hio_note(notes, NOTE_BANNER, "line %" PRId64 " is no stack, and was passed over: '%s'",
                 number, found.text);
    else if (r->options->skip_errors)
        HIO_NOTE_LOSS(notes, NOTE_SKIPPED, "line %" PRId64 " was skipped: '%s'", number,
                      found.text);
    else
        return HIO_FAIL_SKIPPABLY(err, number,
                                  "expected a stack and its count, as in 'main;solve 12', "
                                  "found '%s'.%s",
                                  found.text, hio_line_hint(line));
    return HIO_OK;
}

/* Prose before the first clear stack is a banner if that stack names places, and else in doubt. */
static void judge_lead(reader *r, bool continues) {
    hio_buffer *rows = &r->out->rows;
    const size_t own = continues ? 2 : 1; /* the stack, and the line of its root */
    const size_t before = HIO_COUNT(*rows, hio_folded_row) - own;
    if (before > 0 && r->has_places) {
        hio_note(&r->out->notes, NOTE_PROSE,
                 "the lines before the first stack were passed over, from '%s' on", r->lead.text);
        rows->size = own * sizeof(hio_folded_row);
        memmove(rows->data, HIO_ITEMS(*rows, hio_folded_row) + before, rows->size);
    } else if (before > 0) {
        hio_note(&r->out->notes, NOTE_PROSE, "'%s' counts as a stack, but may be a banner",
                 r->lead.text);
    }
    r->began = true;
}

static held_line hold(hio_text line, int64_t number) {
    return (held_line){number, hio_quote(line.at, hio_length(line))};
}

/* Whether a stack goes on from the first frame of the one before, which was then no prose. */
static bool continues_root(const reader *r, hio_text stack) {
    const size_t size = r->root.size;
    return size > 0 && hio_length(stack) > size && stack.at[size] == ';' &&
           memcmp(stack.at, r->root.data, size) == 0;
}

/* Prose that has no callee is in doubt at the end, and where no stack before it had a space. It
 * still counts, as it may be a region's name. */
static void judge_doubt(reader *r, bool has_callee, bool is_last) {
    if (r->doubt.number && !has_callee && (is_last || !r->has_spaces))
        hio_note(&r->out->notes, NOTE_FOREIGN,
                 "line %" PRId64 " counts as a stack, but may be other output: '%s'",
                 r->doubt.number, r->doubt.quoted.text);
    r->has_spaces |= r->doubt.number != 0;
    r->doubt.number = 0;
}

/* Region names may start as a launcher's prefix does, so it takes one on every clear stack. */
static void judge_prefix(reader *r, hio_text line, int64_t number) {
    if (r->began && r->prefixed.number == 0)
        return;
    r->prefix_hint = hio_line_hint(line);
    if (!strstr(r->prefix_hint, "prefix"))
        r->prefixed.number = 0;
    else if (!r->began)
        r->prefixed = hold(line, number);
}

/* py-spy writes a command with its newlines. Cut *line to what follows the end of such a command.
 * False if the line has nothing but a command. */
static bool pass_command(reader *r, hio_text *line, int64_t number) {
    hio_text rest = *line;
    double count = 0;
    if (r->command.number) {
        do {
            const char *end = hio_find(rest, "\";");
            if (!end)
                return false;
            rest.at = end + 2;
        } while (is_empty(rest) || hio_is_blank(*rest.at));
    }
    const hio_text after = rest;
    hio_text last = rest;
    int64_t pid = 0;
    for (hio_text from = rest; take_process(&rest, &pid); from = rest)
        last = from;
    const bool is_counted = cut_count(&last, &count);
    if (pid && !hio_find(last, "\";") && !(is_counted && last.end[-1] == '"')) {
        r->command = hold(*line, number);
        r->pid = pid;
        return false;
    }
    const bool is_spys = is_counted && (opening_bracket(last) || hio_find(last, "thread (") || pid);
    if (r->command.number && !is_spys)
        return false;
    *line = after;
    return true;
}

static hio_status commit_line(reader *r, hio_text line, int64_t number, bool is_open,
                              hio_error *err) {
    double count = 0;
    int64_t pid = 0;
    if (r->command.number && take_process(&(hio_text){line.at, line.end}, &pid)) {
        const held_line torn = r->command;
        r->command.number = 0;
        HIO_TRY(reject(r, text_of(torn.quoted.text), torn.number, false, err));
    }
    if (is_empty(line) || (line.at[0] == '#' && (hio_length(line) == 1 || line.at[1] == ' ')))
        return HIO_OK;
    if (memchr(line.at, '\r', hio_length(line)))
        return HIO_FAIL_AT_LINE(err, number, "a line ends in a bare CR: convert it to LF");
    if (!pass_command(r, &line, number))
        return HIO_OK;
    pid = r->command.number ? r->pid : 0;
    r->has_places |= r->command.number != 0;
    r->command.number = 0;
    hio_text stack = line;
    if (memchr(line.at, 0, hio_length(line)) || !cut_count(&stack, &count))
        return reject(r, line, number, is_open, err);
    const bool continues = continues_root(r, stack);
    const bool prose = !continues && is_prose(stack);
    if (prose && r->has_places)
        return reject(r, line, number, is_open, err);
    if (is_open)
        hio_note(&r->out->notes, NOTE_CUT,
                 "line %" PRId64 " has no newline, so its count may be cut off", number);
    if (r->out->rows.size == 0)
        r->lead = hio_quote(line.at, hio_length(line));
    judge_doubt(r, continues, false);
    if (prose && r->began) {
        r->doubt = hold(line, number);
    } else if (!prose) {
        r->has_spaces = r->has_spaces || hio_find(stack, " ");
        judge_prefix(r, line, number);
    }
    HIO_TRY(add_stack(r, stack, pid, count));
    const hio_text root = take_part(&(hio_text){stack.at, stack.end});
    r->root.size = 0;
    HIO_TRY(hio_buffer_append(&r->root, root.at, hio_length(root)));
    r->one_count |= !cut_count(&stack, &count);
    if (!r->began && !prose)
        judge_lead(r, continues);
    return HIO_OK;
}

/* All definitions go into one table, so the work is done in order, when a chunk is committed. */
static hio_status parse_chunk(void *context, void *worker, hio_text text, int64_t *lines) {
    (void)context;
    *(hio_text *)worker = text;
    for (*lines = 0; !is_empty(text); ++*lines)
        hio_take_line(&text);
    return HIO_OK;
}

static hio_status commit_chunk(void *context, void *worker, int64_t number, hio_pipeline *pipeline,
                               hio_error *err) {
    (void)pipeline;
    for (hio_text rest = *(hio_text *)worker; !is_empty(rest); number++) {
        const hio_text line = hio_trim_end(hio_take_line(&rest));
        HIO_TRY(commit_line(context, line, number, rest.at[-1] != '\n', err));
    }
    return HIO_OK;
}

static void publish_chunk(void *context, void *worker) { (void)context, (void)worker; }
static void release_chunk(void *worker) { (void)worker; }

hio_status hio_folded_read(const hio_source *source, const hio_options *options, hio_folded *out,
                           hio_error *err) {
    memset(out, 0, sizeof *out);
    reader r = {.out = out, .options = options};
    hio_line_stages stages = {&r,           sizeof(hio_text), parse_chunk,
                              commit_chunk, publish_chunk,    release_chunk};
    const hio_status status = hio_read_lines(source, &stages, options, err);
    hio_buffer_free(&r.scratch);
    hio_buffer_free(&r.root);
    HIO_TRY(status);
    if (r.prefixed.number)
        return HIO_FAIL_AT_LINE(err, r.prefixed.number, "expected a stack, found '%s'.%s",
                                r.prefixed.quoted.text, r.prefix_hint);
    if (r.command.number)
        HIO_TRY(reject(&r, text_of(r.command.quoted.text), r.command.number, true, err));
    judge_doubt(&r, false, true);
    if (out->rows.size == 0)
        return HIO_FAIL_AT_LINE(err, 1,
                                "found neither the samples of hatchio run nor a folded stack, "
                                "such as 'main;solve 12'");
    if (!r.one_count)
        hio_note(&out->notes, NOTE_TWO_COUNTS,
                 "each line ends in two numbers, as in a diff, and only the last is its count");
    return HIO_OK;
}

void hio_folded_release(hio_folded *folded) {
    hio_strings_free(&folded->definitions);
    hio_buffer_free(&folded->rows);
}
