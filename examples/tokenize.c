/* Tokenizes its arguments as one batch, and prints a row of ids for each.
 *
 *     example-tokenize tokenizer.json 'Hello, world' 'and goodbye'
 */
#include <fallway.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static fwy_status print_ids(fwy_engine *engine, const fwy_vocab *vocab, char **texts, size_t count,
                            fwy_buffer *buffer, uint64_t *offsets)
{
    uint64_t *const id_offsets = offsets + count + 1;
    for (size_t i = 0; i < count; i++)
        offsets[i + 1] = offsets[i] + strlen(texts[i]);
    void *text;
    fwy_status status = fwy_buffer_resize(buffer, offsets[count], &text);
    for (size_t i = 0; status == FWY_OK && i < count; i++)
        memcpy((char *)text + offsets[i], texts[i], offsets[i + 1] - offsets[i]);

    /* A library buffer can be both input and output. */
    if (status == FWY_OK)
        status = fwy_tokenize_batch(engine, vocab, fwy_from_buffer(buffer), offsets, count, NULL,
                                    buffer, id_offsets, NULL);
    const void *ids = NULL;
    if (status == FWY_OK)
        status = fwy_buffer_view(buffer, &ids, NULL);
    for (size_t i = 0; status == FWY_OK && i < count; i++) {
        for (uint64_t at = id_offsets[i]; at < id_offsets[i + 1]; at++)
            printf(at > id_offsets[i] ? " %u" : "%u", ((const uint32_t *)ids)[at]);
        putchar('\n');
    }
    return status;
}

int main(int argc, char **argv)
{
    if (argc < 3) {
        fprintf(stderr, "usage: %s VOCABULARY TEXT...\n", argv[0]);
        return 2;
    }
    const size_t count = (size_t)argc - 2;
    uint64_t *const offsets = calloc(2 * (count + 1), sizeof *offsets);
    fwy_engine *engine = NULL;
    fwy_vocab *vocab = NULL;
    fwy_buffer *buffer = NULL;
    const bool is_done = offsets && fwy_engine_open(NULL, &engine) == FWY_OK &&
                         fwy_vocab_open(argv[1], NULL, &vocab) == FWY_OK &&
                         fwy_buffer_open(&buffer) == FWY_OK &&
                         print_ids(engine, vocab, argv + 2, count, buffer, offsets) == FWY_OK;
    if (!is_done)
        fprintf(stderr, "%s\n", offsets ? fwy_error_message() : "out of memory");
    fwy_buffer_close(buffer);
    fwy_vocab_close(vocab);
    fwy_engine_close(engine);
    free(offsets);
    return !is_done;
}
