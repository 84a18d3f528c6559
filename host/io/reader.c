/* fwy_reader: looks at the start of a source, and passes it on, decodes it or refuses it. What a
 * layer decodes is a source in its turn, and is looked at in the same way. */
#include "io/reader.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/options.h"
#include "dispatch/engine.h"
#include "io/file.h"
#include "io/layer.h"

#define KNOWN_FLAGS                                                           \
    (FWY_READER_RAW | FWY_READER_BINARY | FWY_READER_REFUSE_COMPRESSED |      \
     FWY_READER_ALLOW_NO_END_MARKER | FWY_READER_MAP | FWY_READER_ONE_LAYER | \
     FWY_READER_DECOMPRESS)
/* A piece must hold all that its format is told by. */
#define SMALLEST_PIECE_SIZE (4 * KIB)
/* A file can be made to hold itself. */
#define MOST_LAYERS 4

struct fwy_reader {
    fwy_reader_options options;
    const backend_decoders *backends;
    bool has_begun;
    bool has_failed;
    size_t depth;
    reader_layer *layers[MOST_LAYERS]; /* each lies between two sources */
    byte_source sources[MOST_LAYERS + 1];
    char name[];
};

fwy_status reader_open(const char *path, fwy_input memory, const fwy_reader_options *theirs,
                       const backend_decoders *backends, fwy_reader **reader)
{
    fwy_reader_options options;
    TRY(OPTIONS_READ(&options, theirs));
    TRY(options_check_flags(options.flags, KNOWN_FLAGS));
    if (options.piece_size > 0 && options.piece_size < SMALLEST_PIECE_SIZE)
        return fail(FWY_BAD_ARGUMENT, "a reader's piece_size is at least 4096");
    const char *const name = path ? file_display_name(path) : "memory";
    SCOPED_HANDLE(fwy_reader) self = calloc(1, sizeof *self + strlen(name) + 1);
    if (!self)
        return fail_no_memory();
    memcpy(self->name, name, strlen(name) + 1);
    self->options = options;
    if (options.engine) {
        engine_retain(options.engine);
        self->backends = backends;
    }
    self->sources[0] = (byte_source){.name = self->name,
                                     .may_map = options.flags & FWY_READER_MAP,
                                     .piece_size = options.piece_size,
                                     .fd = -1,
                                     .memory = memory.data,
                                     .size = memory.size};
    if (path)
        TRY(byte_source_open(&self->sources[0], path));
    *reader = self;
    self = NULL;
    return FWY_OK;
}

void fwy_reader_close(fwy_reader *reader)
{
    if (!reader)
        return;
    for (size_t depth = reader->depth; depth > 0; depth--) {
        byte_source_close(&reader->sources[depth]);
        layer_close(reader->layers[depth - 1]);
    }
    byte_source_close(&reader->sources[0]);
    fwy_engine_close(reader->options.engine);
    free(reader);
}

/* A pipe may bring even a signature in parts. */
static fwy_status read_head(byte_source *source, const fwy_call *call, fwy_input *head,
                            const file_format **format)
{
    TRY(byte_source_next(source, 0, call, head));
    bool wants_more;
    while (!(*format = file_format_of(*head, &wants_more)) && wants_more && !source->at_end)
        TRY(byte_source_next(source, head->size, call, head));
    return FWY_OK;
}

static fwy_status add_layer(fwy_reader *self, fwy_input head)
{
    const uint64_t flags = self->options.flags;
    const unpacker how = {.backends = self->backends,
                          .needs_backend = flags & FWY_READER_DECOMPRESS,
                          .allows_no_end_marker = flags & FWY_READER_ALLOW_NO_END_MARKER,
                          .most_plain_size = self->options.max_size,
                          .job_size = self->options.job_size};
    byte_source *const packed = &self->sources[self->depth];
    reader_layer **const layer = &self->layers[self->depth++];
    const fwy_status status = layer_open(packed, head, self->options.engine, &how, layer);
    packed[1] = (byte_source){.name = self->name,
                              .piece_size = self->options.piece_size,
                              .fd = -1,
                              .supplier = layer_next,
                              .supplier_context = *layer};
    return status;
}

static fwy_status refuse(const fwy_reader *self, const file_format *format)
{
    char subject[32] = "this";
    if (self->depth > 0)
        snprintf(subject, sizeof subject, "what the %s holds",
                 fwy_container_name(layer_container(self->layers[0])));
    if (format->kind == FILE_FORMAT_TABLE)
        return fail(FWY_BAD_INPUT, "%s: %s is %s; read it from Python, with fallway.corpus",
                    self->name, subject, format->name);
    const bool is_wide = format->kind == FILE_FORMAT_WIDE_TEXT;
    return fail(FWY_BAD_INPUT, "%s: %s is %s %s; first %s it with `%s`", self->name, subject,
                is_wide ? "text in" : "compressed with", format->name,
                is_wide ? "convert" : "decompress", format->decoder);
}

static size_t most_layers(uint64_t flags)
{
    if (flags & FWY_READER_REFUSE_COMPRESSED)
        return 0;
    return flags & FWY_READER_ONE_LAYER ? 1 : MOST_LAYERS;
}

static fwy_status first_piece(fwy_reader *self, const fwy_call *call, fwy_input *piece)
{
    const uint64_t flags = self->options.flags;
    const bool is_binary = flags & (FWY_READER_BINARY | FWY_READER_DECOMPRESS);
    for (;;) {
        byte_source *const source = &self->sources[self->depth];
        if (is_binary && self->depth > 0)
            return byte_source_next(source, 0, call, piece);
        const file_format *format;
        TRY(read_head(source, call, piece, &format));
        if (!(flags & FWY_READER_DECOMPRESS)) {
            if (!format || (is_binary && !file_format_is_compression(format)))
                return FWY_OK;
            if (!file_format_is_decoded(format) || self->depth == most_layers(flags))
                return refuse(self, format);
        }
        TRY(add_layer(self, *piece));
    }
}

fwy_status fwy_reader_next(fwy_reader *reader, fwy_input *piece, const fwy_call *call)
{
    REQUIRE(reader && piece);
    *piece = fwy_from_memory("", 0);
    if (reader->has_failed)
        return fail(FWY_BAD_ARGUMENT, "the reader has failed, and can only be closed");
    fwy_call watch;
    TRY(OPTIONS_READ(&watch, call));
    if (watch.future)
        return fail(FWY_BAD_ARGUMENT, "this function cannot be submitted");
    watch = (fwy_call){sizeof watch,  watch.cancelled, NULL,
                       watch.context, watch.report,    watch.deadline};
    const bool is_first = !reader->has_begun && !(reader->options.flags & FWY_READER_RAW);
    fwy_input next;
    const fwy_status status =
        is_first ? first_piece(reader, &watch, &next)
                 : byte_source_next(&reader->sources[reader->depth], 0, &watch, &next);
    reader->has_begun = true;
    reader->has_failed = status != FWY_OK;
    if (status == FWY_OK)
        *piece = next;
    return status;
}

bool fwy_reader_container(const fwy_reader *reader, fwy_container *container)
{
    const bool is_compressed = reader->layers[0] && layer_stored_position(reader->layers[0]) > 0;
    if (is_compressed && container)
        *container = layer_container(reader->layers[0]);
    return is_compressed;
}

uint64_t fwy_reader_stored_size(const fwy_reader *reader)
{
    return reader->sources[0].size;
}

uint64_t fwy_reader_stored_position(const fwy_reader *reader)
{
    return reader->layers[0] ? layer_stored_position(reader->layers[0])
                             : reader->sources[0].position;
}
