/* The first byte chooses options, and the rest is a vocabulary. One that loads must give the same
 * ids for its own bytes on cpu-avx2 as on the reference. */
#include <stdlib.h>
#include <string.h>

#include "programs/conformance/alone.h"
#include "support/fuzz.h"

static void compare_backends(const fwy_vocab *vocab, fwy_input text)
{
    static const char *const backends[] = {"reference", "cpu-avx2"};
    static fwy_engine *engines[2];
    static fwy_buffer *ids[2];
    const void *data[2];
    for (size_t i = 0; i < 2; i++) {
        if (!engines[i] && (engine_open_alone(backends[i], NULL, NULL, &engines[i]) != FWY_OK ||
                            fwy_buffer_open(&ids[i]) != FWY_OK))
            abort();
        const fwy_status status = fwy_tokenize(engines[i], vocab, text, NULL, ids[i], NULL);
        if ((status != FWY_OK && status != FWY_BAD_INPUT) ||
            fwy_buffer_view(ids[i], &data[i], NULL) != FWY_OK)
            abort();
    }
    const size_t size = fwy_buffer_size(ids[0]);
    if (size != fwy_buffer_size(ids[1]) || (size > 0 && memcmp(data[0], data[1], size) != 0))
        abort();
    fwy_detokenize(engines[0], vocab, fwy_from_buffer(ids[0]), NULL, ids[1], NULL);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (size == 0)
        return 0;
    const fwy_vocab_options options = {.struct_size = sizeof options,
                                       .encoding = data[0] == 'e' ? "cl100k" : NULL,
                                       .lowercase = data[0] == 'l',
                                       .token_list = data[0] == 't'};
    fwy_vocab *vocab;
    if (fwy_vocab_open_memory(data + 1, size - 1, &options, &vocab) == FWY_OK)
        compare_backends(vocab, fwy_from_memory(data, size));
    fwy_vocab_close(vocab);
    return 0;
}
