/* Tests of the core that need no Python, for the sanitizers and for other architectures.
 * Run from the project's root, with a folder to write in as the argument. */
#include <math.h>
#include <pthread.h>

#include "analysis/kernels.h"
#include "core/simd.h"
#include "counters/plan.h"
#include "darshan/section.h"
#include "counters/logs.h"
#include "dxt/logs.h"
#include "dxt/text.h"
#include "mprofile/mprofile.h"
#include "mprofile/mprofile.h"
#include "pstats/files.h"
#include "regions/reader.h"
#include "raster/raster.h"
#include "readers.h"
#include "regions/recorder.h"
#include "toy.h"

static uint64_t random_below(uint64_t limit) {
    static uint64_t state = 1;
    state = (state * 6364136223846793005U) + 1442695040888963407U;
    return (state >> 33) % limit;
}

static hio_buffer load(const char *path) {
    hio_buffer bytes = {0};
    char piece[4096];
    FILE *file = fopen(path, "rb");
    CHECK(file && hio_buffer_reserve(&bytes, 1, 1) == HIO_OK);
    for (size_t got = 0; (got = fread(piece, 1, sizeof piece, file)) > 0;)
        CHECK(hio_buffer_append(&bytes, piece, got) == HIO_OK);
    CHECK(fclose(file) == 0);
    return bytes;
}

/* Whichever allocation fails, the read gives its result or says so, and leaks nothing. */
static void fail_each_allocation(const reader *r, const hio_buffer *bytes, outcome whole) {
    hio_source source = {.memory = bytes->data, .size = bytes->size};
    long refused = 0;
    for (long nth = 1; hio_failing_allocation <= 0; nth++) {
        hio_failing_allocation = nth;
        outcome o = r->read(
            &source, &(hio_options){.threads = 2, .simd = true, .chunk = 1 + (bytes->size / 9)});
        CHECK(o.status == HIO_NOMEM || (o.status == HIO_OK && o.digest == whole.digest));
        refused += o.status == HIO_NOMEM;
    }
    hio_failing_allocation = 0;
    CHECK(refused > 0);
}

static void test_file(const char *kind, const char *path, size_t rows) {
    const reader *r = reader_called(kind);
    hio_buffer bytes = load(path);
    outcome whole = read_every_way(r, bytes.data, bytes.size, false);
    CHECK(whole.status == HIO_OK && whole.rows == rows);
    fail_each_allocation(r, &bytes, whole);
    for (int i = 0; i < 60; i++) {
        size_t at = random_below(bytes.size);
        char before = bytes.data[at];
        bytes.data[at] = (char)random_below(256);
        (void)read_every_way(r, bytes.data, i % 3 ? bytes.size : at, i % 2);
        bytes.data[at] = before;
    }
    hio_buffer_free(&bytes);
}

static void check_fields(const hio_fields *fields) {
    size_t count = 0;
    for (; fields && fields->names; fields++)
        count++;
    CHECK(count <= HIO_MAX_STEPS);
}

static void test_every_plan_fits(void) {
    for (int slot = 0; slot < HIO_COUNTER_SLOTS; slot++) {
        check_fields(hio_counter_modules[slot].record);
        check_fields(hio_counter_modules[slot].header);
        for (int list = 0; list < HIO_MAX_LISTS; list++)
            check_fields(hio_counter_modules[slot].lists[list].item);
    }
}

/* Inputs that a fuzzer once found a fault with. */
static void test_former_faults(void) {
    static const char *const texts[] = {
        "# DXT, file_id: 15\nX_POSIX 0 read 0 0 1 0.0 1.0\n", /* an id, and no name */
    };
    for (size_t i = 0; i < sizeof texts / sizeof *texts; i++)
        CHECK(read_every_way(reader_called("text"), texts[i], strlen(texts[i]), true).rows == 1);
}

static void test_vector_paths_run(void) {
    static const char samples[] = "MEM 1.000000 1798174765.0000\nMEM 12.500001 1798174765.6904\n";
    static const char rows[] =
        " X_POSIX       0  write        0               0           65536      0.3038      0.3040\n"
        " X_POSIX       0  write        1 123456789012345           65536   1234.3798      "
        "0.3799\n";
    hio_options options = {.simd = true};
    hio_dxt_filter all = {.modules = 3, .ops = 3};
    hio_error err;
    hio_mprofile p;
    hio_dxt_text t;
    CHECK(hio_mprofile_read(&(hio_source){.memory = samples, .size = sizeof samples - 1}, &options,
                            &p, &err) == HIO_OK);
    CHECK(hio_dxt_read_text(&(hio_source){.memory = rows, .size = sizeof rows - 1}, &all, &options,
                            &t, &err) == HIO_OK);
    CHECK(p.vector_rows == hio_simd_available() && t.vector_rows == hio_simd_available());
    CHECK(HIO_ITEMS(p.mem, double)[1] == 12.500001 &&
          HIO_ITEMS(p.timestamp, double)[1] == 1798174765.6904);
    CHECK(HIO_ITEMS(t.table.columns[HIO_DXT_OFFSET], int64_t)[1] == 123456789012345);
    CHECK(HIO_ITEMS(t.table.columns[HIO_DXT_START], double)[1] == 1234.3798);
    hio_mprofile_release(&p);
    hio_dxt_text_release(&t);
}

/* A toy codec in zlib's place: 0x78 0x01, a length, that many bytes, and their sum. Its streams
 * are easy to mistake, which is what the search for their starts must survive. */
static hio_inflate_result toy_whole(void *state, const char *in, size_t *in_len, char *out,
                                    size_t *out_len) {
    (void)state;
    size_t len = *in_len >= 4 ? (unsigned char)in[2] : 0;
    if (*in_len < len + 4 || in[0] != 0x78 || in[1] != 1)
        return HIO_BAD_STREAM;
    if (len > *out_len)
        return HIO_NEEDS_ROOM;
    unsigned sum = 0;
    for (size_t i = 0; i < len; i++)
        sum += (unsigned char)(out[i] = in[3 + i]);
    *in_len = len + 4;
    *out_len = len;
    return (char)sum == in[3 + len] ? HIO_INFLATED : HIO_BAD_STREAM;
}

static hio_status toy_step(void *context, hio_codec codec, bool first, const char *in,
                           size_t *in_len, char *out, size_t *out_len, bool *ended) {
    (void)codec;
    hio_buffer *seen = context;
    seen->size = first ? 0 : seen->size;
    HIO_TRY(hio_buffer_append(seen, in, *in_len = *in_len > 0));
    size_t size = seen->size;
    *ended = size >= 4 && toy_whole(NULL, seen->data, &size, out, out_len) == HIO_INFLATED;
    *out_len = *ended ? *out_len : 0;
    return HIO_OK;
}

static void *toy_open(void) { return stderr; }
static void toy_close(void *state) { (void)state; }

static hio_status gather(void *context, char *bytes, size_t len, uint64_t position,
                         hio_buffer *deferred, hio_pipeline *pipeline, hio_error *err) {
    (void)position, (void)deferred, (void)pipeline, (void)err;
    return hio_buffer_append(context, bytes, len);
}

static void test_guessed_stream_starts(void) {
    hio_buffer packed = {0}, plain = {0}, seen = {0};
    for (int stream = 0; stream < 300; stream++) {
        char bytes[260] = {0x78, 1, (char)random_below(128)};
        for (int i = 0; i < bytes[2]; i++) {
            bytes[3 + i] = "\x78\x01\x00\x00"[stream % 2 ? (uint64_t)i % 4 : random_below(4)];
            bytes[3 + bytes[2]] = (char)(bytes[3 + bytes[2]] + bytes[3 + i]);
        }
        CHECK(hio_buffer_append(&packed, bytes, (size_t)bytes[2] + 4) == HIO_OK);
        CHECK(hio_buffer_append(&plain, bytes + 3, (size_t)bytes[2]) == HIO_OK);
    }
    for (size_t chunk = 1; chunk < 3000; chunk *= 3) {
        hio_buffer out = {0};
        hio_error err;
        hio_inflaters toy = {&(hio_whole_inflater){toy_open, toy_whole, toy_close}, toy_step,
                             &seen};
        hio_section section = {"toy", 0, packed.size, HIO_ZLIB, 300, &out, gather, NULL, NULL};
        CHECK(hio_read_section(&(hio_source){.memory = packed.data, .size = packed.size}, &section,
                               &toy, &(hio_options){.threads = 4, .chunk = chunk}, &err) == HIO_OK);
        CHECK(out.size == plain.size && memcmp(out.data, plain.data, out.size) == 0);
        hio_buffer_free(&out);
    }
    hio_buffer_free(&packed);
    hio_buffer_free(&plain);
    hio_buffer_free(&seen);
}

enum { SPANS = 20000, THREADS = 4 };

static void *record(void *recorder) {
    static _Atomic uint32_t lanes;
    uint32_t lane = lanes++;
    uint64_t outer = hio_recorder_enter(recorder, 0, lane, 0);
    for (int i = 1; i < SPANS; i++)
        hio_recorder_leave(recorder, hio_recorder_enter(recorder, 0, lane, 1));
    hio_recorder_leave(recorder, outer);
    return NULL;
}

static void test_recorder(const char *folder) {
    hio_recorder recorder;
    pthread_t threads[THREADS];
    CHECK(hio_recorder_start(&recorder, folder, &(hio_regions_header){.host = "test"}) == 0);
    hio_recorder_name(&recorder, "name", 4);
    for (int i = 0; i < THREADS; i++)
        CHECK(pthread_create(&threads[i], NULL, record, &recorder) == 0);
    for (int i = 0; i < THREADS; i++)
        CHECK(pthread_join(threads[i], NULL) == 0);
    CHECK(hio_recorder_stop(&recorder, true) == 0);

    char path[4096];
    (void)snprintf(path, sizeof path, "%s/rank0-test-%d-0.regions", folder, recorder.header.pid);
    hio_buffer bytes = load(path);
    CHECK(read_every_way(reader_called("regions"), bytes.data, bytes.size, false).rows ==
          (size_t)SPANS * THREADS);
    CHECK(remove(path) == 0);
    hio_buffer_free(&bytes);
}

enum { COUNT = 300000, SIDE = 100 };

static double starts[COUNT], ends[COUNT], blocks[2 * (COUNT / HIO_RASTER_BLOCK + 1)];
static int64_t offsets[COUNT], lengths[COUNT], found[COUNT];
static int32_t groups[COUNT];
static uint8_t kinds[COUNT], patterns[COUNT];

/* Rows in random order, of which each group's lie end to end in time and in offset. */
static void test_kernels_on_threads(void) {
    for (size_t i = 0; i < COUNT; i++) {
        size_t step = (i * 7919) % COUNT;
        groups[i] = (int32_t)(step % 10);
        offsets[i] = (int64_t)(step / 10);
        lengths[i] = 1;
        ends[i] = (starts[i] = (double)offsets[i]) + 0.5;
    }
    hio_buffer order = {0};
    CHECK(hio_order_rows(groups, starts, true, COUNT, THREADS, &order) == HIO_OK);
    hio_grouping rows = {COUNT, groups, HIO_ITEMS(order, int32_t), COUNT, THREADS};
    hio_intervals spans = {COUNT, groups, starts, ends};
    CHECK(hio_classify_access(&rows, offsets, lengths, patterns) == HIO_OK);
    CHECK(hio_locate(&spans, rows.order, COUNT, &spans, THREADS, found) == HIO_OK);
    for (size_t i = 0; i < COUNT; i++)
        CHECK(found[i] == (int64_t)i &&
              patterns[i] == (offsets[i] > 0 ? HIO_CONSECUTIVE : HIO_FIRST));
    hio_buffer_free(&order);

    /* The view is the second half of the time and as much again, so the left half is covered. */
    static uint32_t pixels[SIDE * SIDE];
    hio_raster_index(starts, ends, COUNT, blocks);
    hio_boxes boxes = {COUNT, starts, ends, groups, NULL, NULL, kinds, 1, &(hio_band){0, 0.5},
                       blocks};
    hio_axis x = {SIDE / (COUNT / 10.0), -SIDE / 2.0, SIDE, 0};
    CHECK(hio_raster_draw(&boxes, x, (hio_axis){10, 0, SIDE, 0}, (uint32_t[]){7}, THREADS,
                          pixels) == HIO_OK);
    for (size_t i = 0; i < (size_t)SIDE * SIDE; i++)
        CHECK(pixels[i] == (i % SIDE < SIDE / 2 && i / SIDE % 10 < 5 ? 7 : 0));

    static uint32_t shaded[SIDE * SIDE];
    CHECK(hio_raster_shade(&boxes, x, (hio_axis){10, 0, SIDE, 0}, (uint32_t[]){UINT32_MAX}, THREADS,
                           shaded) == HIO_OK);
    for (size_t i = 0; i < (size_t)SIDE * SIDE; i++)
        CHECK((shaded[i] != 0) == (pixels[i] != 0));
}

/* A buffer keeps its bytes as it grows from the heap to a map and to huge pages, and is trimmed. */
static void test_maps(void) {
    enum { ITEMS = 4500000 };
    for (int round = 0; round < 2; round++) { /* the second finds spare maps */
        hio_buffer buffer = {0};
        for (uint32_t i = 0; i < ITEMS; i++)
            CHECK(HIO_PUSH(&buffer, i) == HIO_OK);
        hio_buffer_trim(&buffer, round);
        CHECK(buffer.mapped > buffer.size && hio_maps_in_use == 1);
        hio_buffer_populate(&buffer, 100, 2 * buffer.size);
        for (uint32_t i = 0; i < ITEMS; i++)
            CHECK(HIO_ITEMS(buffer, uint32_t)[i] == i);
        CHECK(hio_buffer_zeros(&buffer, 100000, 1) == HIO_OK);
        for (size_t i = 0; i < buffer.size; i++)
            CHECK(buffer.data[i] == 0);
        hio_buffer_free(&buffer);
    }
}

/* The batch ends before the text, and whichever allocation fails, nothing leaks. */
static void test_batch(void) {
    const char *paths[12];
    for (int i = 0; i < 12; i++)
        paths[i] = i == 9 ? "tests/data/dxt-text/edge-dev.by-dev.txt" : "tests/c/requests.toy";
    const hio_dxt_filter everything = {.modules = 3, .ops = 3, .origin = NAN};
    for (long nth = 1; hio_failing_allocation <= 0; nth++) {
        hio_dxt_logs logs;
        hio_failing_allocation = nth;
        hio_status status = hio_dxt_read_logs((hio_paths){paths, 12}, &everything, &TOY_INFLATERS,
                                              &(hio_options){.threads = 3}, &logs);
        CHECK(status == HIO_OK ? logs.table.rows == (size_t)9 * 20 : status == HIO_NOMEM);
        CHECK(status == HIO_OK || hio_failing_allocation <= 0);
        hio_dxt_logs_release(&logs);
    }
    hio_failing_allocation = 0;
}

static void test_batch_of_counters(void) {
    const char *paths[6];
    for (int i = 0; i < 6; i++)
        paths[i] = i == 4 ? "tests/data/mprofile/appended.dat" : "tests/c/counters.toy";
    for (long nth = 1; hio_failing_allocation <= 0; nth++) {
        hio_counters counters = {0};
        hio_failing_allocation = nth;
        hio_status status =
            hio_counters_read_logs((hio_paths){paths, 6}, UINT64_MAX, &TOY_INFLATERS,
                                   &(hio_options){.threads = 3}, &counters);
        CHECK(status == HIO_OK ? HIO_COUNT(counters.logs, hio_log_entry) == 4
                               : status == HIO_NOMEM);
        hio_counters_release(&counters);
    }
    hio_failing_allocation = 0;
}

static void test_batch_of_profiles(void) {
    const char *paths[6];
    for (int i = 0; i < 6; i++)
        paths[i] = i == 4 ? "tests/c/requests.toy" : "tests/data/pstats/threads-py313.pstats";
    for (long nth = 1; hio_failing_allocation <= 0; nth++) {
        hio_pstats stats;
        hio_failing_allocation = nth;
        hio_status status =
            hio_pstats_read_files((hio_paths){paths, 6}, &(hio_options){.threads = 3}, &stats);
        CHECK(status == HIO_OK ? stats.functions.rows == (size_t)4 * 49 : status == HIO_NOMEM);
        hio_pstats_release(&stats);
    }
    hio_failing_allocation = 0;
}

static void test_batches_of_memory_and_regions(void) {
    const char *memory[4], *regions[4];
    for (int i = 0; i < 4; i++) {
        memory[i] = i == 2 ? "tests/c/requests.toy" : "tests/data/mprofile/python_nested.dat";
        regions[i] = i == 2 ? "tests/c/requests.toy" : "tests/data/regions-v1/sample.regions";
    }
    const hio_options options = {.threads = 3};
    for (long nth = 1; hio_failing_allocation <= 0; nth++) {
        hio_mprofile profile;
        hio_buffer inputs = {0}, files = {0};
        hio_failing_allocation = nth;
        hio_status status =
            hio_mprofile_read_files((hio_paths){memory, 4}, &options, &profile, &inputs);
        CHECK(status == HIO_OK ? HIO_COUNT(inputs, hio_mprof_input) == 2 : status == HIO_NOMEM);
        status = hio_regions_scan_files((hio_paths){regions, 4}, &options, &files);
        CHECK(status == HIO_OK ? HIO_COUNT(files, hio_scanned_file) == 2 : status == HIO_NOMEM);
        hio_mprofile_release(&profile);
        hio_buffer_free(&inputs);
        hio_scanned_files_release(&files);
    }
    hio_failing_allocation = 0;
}

int main(int count, char **arguments) {
    CHECK(count == 2);
    test_maps();
    test_batch();
    test_batch_of_counters();
    test_batch_of_profiles();
    test_batches_of_memory_and_regions();
    /* The rows are those that independent readers count. */
    test_file("text", "tests/data/dxt-text/mixed-3.5.0-pfl.by-dev.txt", 143);
    test_file("text", "tests/data/dxt-text/threads-dev.by-dev.txt", 341);
    test_file("text", "tests/data/dxt-text/edge-dev.by-dev.txt", 15);
    test_file("log", "tests/data/darshan/mixed-3.5.0-uncompressed.darshan", 143);
    /* These two are what tests/c/seed.py makes, and the counters are read twice over. */
    test_file("log", "tests/c/requests.toy", 20);
    test_file("counters", "tests/c/counters.toy", 2 * 15);
    test_file("pstats", "tests/data/pstats/threads-py313.pstats", 49);
    test_file("pstats", "tests/data/pstats/profile-cli-py27.pstats", 6);
    test_file("mprofile", "tests/data/mprofile/children_both.dat", 44);
    test_file("mprofile", "tests/data/mprofile/appended.dat", 40);
    test_file("regions", "tests/data/regions-v1/sample.regions", 6);
    test_file("folded", "tests/data/folded/py-spy.txt", 6);
    test_file("samples", "tests/c/samples.toy", 17);
    test_every_plan_fits();
    test_former_faults();
    test_vector_paths_run();
    test_guessed_stream_starts();
    test_recorder(arguments[1]);
    test_kernels_on_threads();
    CHECK(hio_maps_in_use == 0);
    return puts("the core's tests pass") < 0;
}
