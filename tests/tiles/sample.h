/* What the tests of tiles share. */
#ifndef FALLWAY_TESTS_TILES_SAMPLE_H
#define FALLWAY_TESTS_TILES_SAMPLE_H

#include "support/support.h"

#define TEXT_SIZE (300 * KIB)

/* Between sample_start and sample_finish. */
extern fwy_engine *engine;
extern fwy_buffer *output;
extern uint8_t text[TEXT_SIZE]; /* words, then noise, then a long run, then words again */

void sample_start(int argc, char **argv);
int sample_finish(int failures);

/* Bytes that a test may change and add to. */
typedef struct file {
    size_t size;
    uint8_t data[2 * TEXT_SIZE];
} file;

static inline fwy_input from_file(const file *contents)
{
    return fwy_from_memory(contents->data, contents->size);
}

void file_append(file *self, const void *data, size_t size);

/* A sink that appends to `target`, which it empties first. */
fwy_buffer *file_sink(file *target);

/* The first `size` bytes of the text. */
void compress_text(fwy_container container, size_t size, file *packed);

/* Writes `input` in chunks, finishes, and closes the stream. */
fwy_status feed(fwy_stream *stream, fwy_input input, size_t chunk_size, file *result);

#endif
