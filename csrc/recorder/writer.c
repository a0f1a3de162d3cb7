#include "recorder/writer.h"

#include <errno.h>
#include <stdatomic.h>

static void fail(hio_output *output, int error) {
    int none = 0;
    atomic_compare_exchange_strong(&output->error, &none, error);
}

void hio_output_check(hio_output *output, hio_status status) {
    if (status != HIO_OK)
        fail(output, ENOMEM);
}

static void append(hio_output *output, const hio_buffer *bytes) {
    if (output->path[0] && !output->error && bytes->size > 0)
        fail(output, hio_kept_append(&output->file, output->path, bytes->data, bytes->size));
}

static hio_status add_block(hio_buffer *blocks, hio_samples_kind kind, const void *head,
                            size_t head_len, const hio_buffer *rest) {
    hio_samples_block block = {kind, (uint32_t)(head_len + rest->size)};
    HIO_TRY(HIO_PUSH(blocks, block));
    HIO_TRY(hio_buffer_append(blocks, head, head_len));
    return hio_buffer_append(blocks, rest->data, rest->size);
}

static hio_status add_quote(hio_writer *w, const hio_citation *quote, hio_text path,
                            const hio_buffer *cells, hio_buffer *definitions) {
    hio_text source;
    if (!hio_find_cell(cells, &path, &source))
        source = hio_source_of(&w->sources, path);
    char callee[HIO_LONGEST_QUOTE];
    hio_text text = quote->is_call
                        ? hio_text_of(callee, hio_quote_callee(source, quote->position, callee))
                        : hio_quote_line(source, quote->position.line);
    return hio_put_text(definitions, text);
}

/* Join the definitions that are ready with the quotes that belong between them. */
static hio_status complete(hio_writer *w, const hio_unwritten *unwritten, const hio_buffer *cells,
                           hio_buffer *definitions) {
    const char *ready = unwritten->ready.size ? unwritten->ready.data : "";
    const char *path = unwritten->paths.size ? unwritten->paths.data : "";
    size_t done = 0;
    for (size_t i = 0; i < HIO_COUNT(unwritten->quotes, hio_citation); i++) {
        const hio_citation *quote = HIO_ITEMS(unwritten->quotes, hio_citation) + i;
        HIO_TRY(hio_buffer_append(definitions, ready + done, quote->after - done));
        HIO_TRY(add_quote(w, quote, hio_text_of(path, quote->path_len), cells, definitions));
        done = quote->after;
        path += quote->path_len;
    }
    return hio_buffer_append(definitions, ready + done, unwritten->ready.size - done);
}

static hio_status add_blocks(hio_writer *w, const hio_gathered *g, const hio_buffer *definitions) {
    for (size_t i = 0; i < HIO_COUNT(g->sharing, hio_sharing); i++)
        HIO_TRY(add_block(&w->blocks, HIO_SHARING, HIO_ITEMS(g->sharing, hio_sharing) + i,
                          sizeof(hio_sharing), &(hio_buffer){0}));
    if (definitions->size > 0)
        HIO_TRY(add_block(&w->blocks, HIO_DEFINITIONS, NULL, 0, definitions));
    if (g->ticks.size > 0)
        HIO_TRY(add_block(&w->blocks, HIO_TICKS, &g->head, sizeof g->head, &g->ticks));
    return HIO_OK;
}

void hio_writer_open(hio_writer *writer) {
    hio_kept_append(&writer->samples.file, writer->samples.path, NULL, 0);
    hio_kept_append(&writer->memory.file, writer->memory.path, NULL, 0);
}

void hio_writer_write(hio_writer *writer, hio_gathered *gathered, const hio_buffer *cells) {
    hio_writer *w = writer;
    hio_buffer definitions = {0};
    hio_output_check(&w->samples, complete(w, &gathered->definitions, cells, &definitions));
    hio_output_check(&w->samples, add_blocks(w, gathered, &definitions));
    append(&w->samples, &w->blocks);
    append(&w->memory, &gathered->memory_lines);
    w->blocks.size = 0;
    hio_buffer_free(&definitions);
    hio_gathered_free(gathered);
}

void hio_writer_close(hio_writer *writer) {
    hio_kept_close(&writer->samples.file);
    hio_kept_close(&writer->memory.file);
}

void hio_writer_free(hio_writer *writer) {
    hio_source_files_free(&writer->sources);
    hio_buffer_free(&writer->blocks);
}

void hio_gathered_free(hio_gathered *gathered) {
    hio_unwritten_free(&gathered->definitions);
    hio_buffer_free(&gathered->ticks);
    hio_buffer_free(&gathered->sharing);
    hio_buffer_free(&gathered->memory_lines);
}
