/* The first look at many small region files. */
#include "regions/reader.h"

enum { LARGEST_FILE = 256 << 10 };

static void release(void *worker) {
    hio_scanned_file *file = worker;
    hio_regions_index_release(&file->index);
    hio_buffer_free(&file->content);
}

static hio_status parse(void *context, void *worker, const hio_source *source,
                        const hio_options *options, hio_error *err) {
    (void)context;
    hio_scanned_file *file = worker;
    release(file);
    HIO_TRY(hio_regions_scan(source, options, &file->index, err));
    return hio_buffer_append(&file->content, source->memory, (size_t)source->size);
}

static hio_status commit(void *context, void *worker, hio_pipeline *pipeline) {
    (void)pipeline;
    hio_scanned_file *file = worker;
    HIO_TRY(HIO_PUSH((hio_buffer *)context, *file));
    *file = (hio_scanned_file){0};
    return HIO_OK;
}

hio_status hio_regions_scan_files(hio_paths paths, const hio_options *options, hio_buffer *files) {
    hio_file_stages stages = {.context = files,
                              .worker_size = sizeof(hio_scanned_file),
                              .largest = LARGEST_FILE,
                              .parse = parse,
                              .commit = commit,
                              .release = release};
    size_t taken = 0;
    return hio_read_files(paths, &stages, options, &taken);
}

void hio_scanned_files_release(hio_buffer *files) {
    for (size_t i = 0; i < HIO_COUNT(*files, hio_scanned_file); i++)
        release(HIO_ITEMS(*files, hio_scanned_file) + i);
    hio_buffer_free(files);
}
