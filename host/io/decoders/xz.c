/* An xz stream, by liblzma. From version 5.4 that decodes in parallel the blocks whose headers give
 * their sizes, which `xz -T` writes. */
#include <inttypes.h>
#include <lzma.h>

#include "io/decoders/decoders.h"

#define FIRST_THREADED_VERSION 50040002
/* liblzma uses fewer threads rather than pass this. */
#define MOST_THREADED_MEMORY GIB
#define MOST_MEMORY (MOST_WINDOW + MIB)

typedef struct xz_stream {
    bool has_begun;
    lzma_stream coder;
} xz_stream;

static lzma_ret begin_stream(lzma_stream *coder, uint32_t threads)
{
#if LZMA_VERSION >= FIRST_THREADED_VERSION
    const lzma_mt options = {.flags = LZMA_TELL_UNSUPPORTED_CHECK,
                             .threads = threads,
                             .memlimit_threading = MOST_THREADED_MEMORY,
                             .memlimit_stop = MOST_MEMORY};
    if (threads > 1)
        return lzma_stream_decoder_mt(coder, &options);
#endif
    (void)threads;
    return lzma_stream_decoder(coder, MOST_MEMORY, LZMA_TELL_UNSUPPORTED_CHECK);
}

static fwy_status status_of(lzma_ret result, uint64_t position)
{
    switch (result) {
    case LZMA_OK:
    case LZMA_STREAM_END:
    case LZMA_BUF_ERROR:
        return FWY_OK;
    case LZMA_MEM_ERROR:
        return fail_no_memory();
    case LZMA_MEMLIMIT_ERROR:
        return fail(FWY_BAD_INPUT,
                    "the xz block before byte %" PRIu64 " has a window past the limit of 2 GiB",
                    position);
    case LZMA_OPTIONS_ERROR:
    case LZMA_UNSUPPORTED_CHECK:
        return fail_damaged("xz", "before", position, "it has an unknown filter or checksum");
    default:
        return fail_damaged("xz", "before", position,
                            "a checksum or length is wrong, or a block is invalid");
    }
}

static fwy_status step(void *state, decoding *file)
{
    xz_stream *const self = state;
    lzma_stream *const coder = &self->coder;
    const bool is_small = file->is_last && file->size < SMALL_FILE_SIZE;
    if (!self->has_begun)
        TRY(status_of(begin_stream(coder, is_small ? 1 : file->pool->threads), file->position));
    TRY(decoding_extend(file, file->serial_room, &coder->next_out));
    coder->avail_out = file->serial_room;
    coder->next_in = file->data;
    coder->avail_in = file->size;
    lzma_ret result = lzma_code(coder, LZMA_RUN);
    /* After a call that filled its output, liblzma waits for its threads only if asked twice. */
    if (result == LZMA_OK && coder->avail_out == file->serial_room)
        result = lzma_code(coder, LZMA_RUN);
    decoding_retract(file, coder->avail_out);
    decoding_consume(file, file->size - coder->avail_in);
    file->has_ended = result == LZMA_STREAM_END;
    self->has_begun = !file->has_ended;
    return status_of(result, file->position);
}

static void clear(void *state)
{
    lzma_end(&((xz_stream *)state)->coder);
}

const decoder_class xz_decoder = {sizeof(xz_stream), step, clear, .may_be_padded = true};
