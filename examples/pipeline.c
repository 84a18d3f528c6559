/* Decompresses a file, applies rules to it and prints its token ids. On a GPU the text never leaves
 * the device: the compressed bytes go up, and the ids come down. */
#include <fallway.h>
#include <stdio.h>
#include <stdlib.h>

/* Reads a whole file into a library buffer, which reaches a GPU with no further copy. */
static bool read_file(const char *path, fwy_buffer *contents)
{
    FILE *const file = fopen(path, "rb");
    const long size = file && fseek(file, 0, SEEK_END) == 0 ? ftell(file) : -1;
    void *data;
    const bool is_read = size >= 0 && fseek(file, 0, SEEK_SET) == 0 &&
                         fwy_buffer_resize(contents, size, &data) == FWY_OK &&
                         fread(data, 1, size, file) == (size_t)size;
    if (!is_read)
        perror(path);
    if (file)
        fclose(file);
    return is_read;
}

static bool print_ids(fwy_engine *engine, fwy_buffer *packed, const fwy_rules *rules,
                      const fwy_vocab *vocab)
{
    fwy_buffer *text = NULL;
    fwy_buffer *ids = NULL;
    const void *data;
    const bool is_done =
        fwy_buffer_open_resident(engine, &text) == FWY_OK && fwy_buffer_open(&ids) == FWY_OK &&
        fwy_decompress(engine, fwy_from_buffer(packed), NULL, text, NULL) == FWY_OK &&
        fwy_replace(engine, rules, fwy_from_buffer(text), NULL, text, NULL) == FWY_OK &&
        fwy_tokenize(engine, vocab, fwy_from_buffer(text), NULL, ids, NULL) == FWY_OK &&
        fwy_buffer_view(ids, &data, NULL) == FWY_OK;
    if (!is_done)
        fprintf(stderr, "%s\n", fwy_error_message());
    for (size_t i = 0; is_done && i < fwy_buffer_size(ids) / sizeof(uint32_t); i++)
        printf("%u\n", ((const uint32_t *)data)[i]);
    fwy_buffer_close(ids);
    fwy_buffer_close(text);
    return is_done;
}

int main(int argc, char **argv)
{
    if (argc != 4) {
        fprintf(stderr, "usage: %s COMPRESSED RULES VOCABULARY\n", argv[0]);
        return 2;
    }
    fwy_engine *engine = NULL;
    fwy_rules *rules = NULL;
    fwy_vocab *vocab = NULL;
    fwy_buffer *packed = NULL;
    const bool is_open = fwy_engine_open(NULL, &engine) == FWY_OK &&
                         fwy_rules_open(argv[2], NULL, &rules) == FWY_OK &&
                         fwy_vocab_open(argv[3], NULL, &vocab) == FWY_OK &&
                         fwy_buffer_open(&packed) == FWY_OK;
    if (!is_open)
        fprintf(stderr, "%s\n", fwy_error_message());
    const bool is_done =
        is_open && read_file(argv[1], packed) && print_ids(engine, packed, rules, vocab);
    fwy_buffer_close(packed);
    fwy_vocab_close(vocab);
    fwy_rules_close(rules);
    fwy_engine_close(engine);
    return is_done ? EXIT_SUCCESS : EXIT_FAILURE;
}
