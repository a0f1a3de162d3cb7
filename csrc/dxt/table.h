/* The request table that both DXT readers fill, and the filter that guards it. */
#ifndef HIO_DXT_TABLE_H
#define HIO_DXT_TABLE_H

#include "core/intern.h"
#include "core/pipeline.h"

enum { HIO_POSIX, HIO_MPIIO };
enum { HIO_READ, HIO_WRITE };

enum {
    HIO_DXT_MODULE,  /* int8 */
    HIO_DXT_OP,      /* int8 */
    HIO_DXT_RANK,    /* int32 */
    HIO_DXT_FILE,    /* code into `files` */
    HIO_DXT_HOST,    /* code into `hosts` */
    HIO_DXT_SEGMENT, /* int32 */
    HIO_DXT_OFFSET,  /* int64 bytes, -1 where unknown */
    HIO_DXT_LENGTH,  /* int64 bytes */
    HIO_DXT_START,   /* double, seconds since the job's start */
    HIO_DXT_END,
    HIO_DXT_THREAD, /* optional: uint64, 0 where unknown */
    HIO_DXT_OSTS,   /* optional: int32, 1 + code into `ost_lists`, 0 for none */
    HIO_DXT_COLUMNS,
};

enum {
    HIO_NOTE_CUT,
    HIO_NOTE_SKIPPED,
    HIO_NOTE_FEWER_ROWS,
    HIO_NOTE_MORE_ROWS,
    HIO_NOTE_REFUSED,
    HIO_NOTE_LAYOUT,
    HIO_NOTE_NEGATIVE,
    HIO_NOTE_MIRRORS,
};

/* A request as a binary log stores it. Older logs end it before `thread`. */
typedef struct {
    int64_t offset;
    int64_t length;
    double start;
    double end;
    uint64_t thread;
} hio_dxt_segment;

/* Requests with consecutive segment numbers that share all else but their hio_dxt_segment. */
typedef struct {
    const char *segments; /* unaligned, `stride` bytes apart */
    size_t count;
    size_t stride;
    int32_t rank;
    int32_t file;
    int32_t host;
    int32_t first_segment;
    int32_t osts;
    int8_t module;
    int8_t op;
    bool has_offset;
    bool has_thread;
    /* Set by hio_dxt_admit. */
    size_t row;
    size_t kept;
    double from;
    double to;
} hio_dxt_run;

/* One stripe pattern over a range of a file, as a job found it: a path may be striped anew. */
typedef struct {
    int32_t job;
    int32_t file;
    int64_t extent_start;
    int64_t extent_end; /* -1 for the end of the file */
    int64_t stripe_size;
    int64_t stripe_count;
    int64_t first_ost; /* index into `ost_ids`, where stripe_count ids follow; -1 is unknown */
} hio_dxt_component;

typedef struct {
    unsigned modules; /* bit for each of HIO_POSIX, HIO_MPIIO to keep */
    unsigned ops;
    bool by_rank;
    const int64_t *ranks; /* sorted */
    size_t rank_count;
    bool by_time; /* keep what overlaps [from, to] */
    double from;
    double to;
    double origin; /* the Unix time at which that clock reads 0; NaN for the first job's start */
    /* Asked once for each file, from any thread: 1 keeps, 0 drops, negative stops. May be NULL. */
    int (*wants_file)(void *context, const char *name, size_t len, uint64_t id);
    void *context;
    bool header_only; /* stop once the first job's start and columns are known */
    bool by_bytes;    /* of a text that is no stream, keep the lines that start in this range */
    uint64_t first_byte;
    uint64_t end_byte;
} hio_dxt_filter;

typedef struct {
    hio_buffer columns[HIO_DXT_COLUMNS]; /* an optional column that is absent has no data */
    size_t widths[HIO_DXT_COLUMNS];      /* of an item; codes have hio_code_width */
    size_t rows;
    size_t capacity;
    hio_strings files;      /* the 8 bytes of the id, then the name */
    hio_buffer file_wanted; /* bool for each file */
    hio_strings hosts;
    hio_strings ost_lists; /* int64 OST ids, as rows of a text list them for a file of no layout */
    hio_buffer components; /* hio_dxt_component, each file's together and in order */
    hio_buffer ost_ids;    /* int64 */
    hio_buffer layouts;    /* for each file: where its latest components lie */
    int32_t job;           /* the number of the current one */
    hio_notes notes;
    const hio_dxt_filter *filter;
    double origin; /* of the filter's clock */
    double shift;  /* from the current job's clock to the filter's */
    _Atomic size_t negative_lengths;
    _Atomic size_t unreal_times;
    _Atomic size_t populated;
    hio_buffer key; /* scratch */
} hio_dxt_table;

void hio_dxt_init(hio_dxt_table *table, const hio_dxt_filter *filter);

/* Say that the rows to come count from this Unix time. */
void hio_dxt_begin_job(hio_dxt_table *table, double start);

/* In a commit: make room for this many rows in all. */
hio_status hio_dxt_reserve(hio_dxt_table *table, size_t rows, hio_pipeline *pipeline);

/* In a commit: add an optional column if it is absent, with zeros for the rows so far. */
hio_status hio_dxt_open_column(hio_dxt_table *table, int column, hio_pipeline *pipeline);

/* In a commit: widen the codes, if files or hosts have become too many for them. */
hio_status hio_dxt_fit_codes(hio_dxt_table *table, hio_pipeline *pipeline);

/* Size the columns once for about this many rows, unless a filter may keep far fewer. */
hio_status hio_dxt_expect(hio_dxt_table *table, size_t rows, hio_pipeline *pipeline);

hio_status hio_dxt_add_file(hio_dxt_table *table, uint64_t id, hio_text name, int32_t *code);

/* In a commit: apply the filter and give the run its rows. */
hio_status hio_dxt_admit(hio_dxt_table *table, hio_dxt_run *run, hio_pipeline *pipeline);

/* Before a thread fills many runs, have the pages up to the last one mapped. Threads that call this
 * at the same time share the work. */
void hio_dxt_populate(hio_dxt_table *table, const hio_dxt_run *run);

/* Write an admitted run. Threads may fill different runs at the same time. */
void hio_dxt_fill(hio_dxt_table *table, const hio_dxt_run *run);

/* When all rows are written: set the columns' sizes. */
hio_status hio_dxt_finish(hio_dxt_table *table);

/* Free what was not moved out. */
void hio_dxt_release(hio_dxt_table *table);

#endif
