/* The input is a wrapper, how to cut the input and the output, and a stream. Both CPU backends must
 * judge it as zlib does. */
#include "gzip/streams.h"
#include "tiles/fuzz_engines.h"

#define HEADER_SIZE 3
#define MOST_PLAIN (4 * MIB)

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (size <= HEADER_SIZE || size > MIB)
        return 0;
    const feeding how = {data[0] % (FWY_INFLATE_BARE + 1), .input_size = 7 * (size_t)data[1],
                         .most_plain = data[2] ? 257 + (size_t)data[2] * data[2] : 0};
    const fwy_input packed = fwy_from_memory(data + HEADER_SIZE, size - HEADER_SIZE);
    SCOPED(bytes_free) bytes plain = {0};
    const bool is_sound = unpack_with_zlib(&plain, packed, how.wrapper, MOST_PLAIN);
    for (size_t index = 0; index < 2 && plain.size <= MOST_PLAIN; index++) {
        fwy_buffer *output;
        const void *ours;
        insist(fwy_buffer_open(&output) == FWY_OK);
        insist(unpack(fuzz_engine(index), packed, how, output) ==
               (is_sound ? FWY_OK : FWY_BAD_INPUT));
        insist(!is_sound || (fwy_buffer_size(output) == plain.size &&
                             fwy_buffer_view(output, &ours, NULL) == FWY_OK &&
                             (plain.size == 0 || memcmp(ours, plain.data, plain.size) == 0)));
        fwy_buffer_close(output);
    }
    return 0;
}
