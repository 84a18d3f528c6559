#include "pipelines/corpus/shard_format.h"

#include <stdlib.h>

#include "support/npy.h"
#include "support/text.h"

static bool is_narrow(const shard_contents *shard)
{
    return shard->id_size == sizeof(uint16_t);
}

/* ---- NumPy ---------------------------------------------------------------------------------- */

static fwy_status make_npy_header(const shard_contents *shard, uint8_t *header)
{
    npy_make_header(header, is_narrow(shard) ? "<u2" : "<u4", shard->bounds[shard->documents]);
    return FWY_OK;
}

static fwy_status make_npy_index(const shard_contents *shard, bytes *index)
{
    uint8_t header[NPY_HEADER_SIZE];
    npy_make_header(header, "<i8", shard->documents + 1);
    TRY(bytes_append(index, header, sizeof header));
    return bytes_append(index, shard->bounds, (shard->documents + 1) * sizeof *shard->bounds);
}

/* ---- Megatron ------------------------------------------------------------------------------- */

#define MEGATRON_MAGIC "MMIDIDX\0"
#define MEGATRON_VERSION 1
#define MEGATRON_INT32 4
#define MEGATRON_UINT16 8

typedef struct __attribute__((packed)) megatron_header {
    char magic[sizeof MEGATRON_MAGIC];
    uint64_t version;
    uint8_t id_type;
    uint64_t sequences;
    uint64_t document_bounds;
} megatron_header;

/* After the header come each sequence's length, each one's offset in bytes, and the documents'
 * bounds in sequences. A document is one sequence, or none if it is empty. */
static fwy_status make_megatron_index(const shard_contents *shard, bytes *index)
{
    megatron_header header = {MEGATRON_MAGIC, MEGATRON_VERSION,
                              is_narrow(shard) ? MEGATRON_UINT16 : MEGATRON_INT32, 0,
                              shard->documents + 1};
    for (uint64_t i = 0; i < shard->documents; i++)
        header.sequences += shard->bounds[i + 1] > shard->bounds[i];
    const size_t size = sizeof header + header.sequences * sizeof(int32_t) +
                        (header.sequences + header.document_bounds) * sizeof(int64_t);
    TRY(bytes_reserve(index, size));
    index->size = size;
    memcpy(index->data, &header, sizeof header);
    uint8_t *const lengths = index->data + sizeof header;
    uint8_t *const offsets = lengths + header.sequences * sizeof(int32_t);
    uint8_t *const bounds = offsets + header.sequences * sizeof(int64_t);

    store_u64(bounds, 0);
    for (uint64_t i = 0, sequence = 0; i < shard->documents; i++) {
        const uint64_t length = shard->bounds[i + 1] - shard->bounds[i];
        if (length > INT32_MAX)
            return fail(FWY_BAD_INPUT, "a document has more than 2^31 ids, Megatron's limit");
        if (length > 0) {
            store_u32(lengths + sequence * sizeof(int32_t), (uint32_t)length);
            store_u64(offsets + sequence++ * sizeof(int64_t), shard->bounds[i] * shard->id_size);
        }
        store_u64(bounds + (i + 1) * sizeof(int64_t), sequence);
    }
    return FWY_OK;
}

/* ---- llm.c ---------------------------------------------------------------------------------- */

#define LLMC_HEADER_SIZE (256 * sizeof(int32_t))

/* The magic number and the version tell the width: they are those of GPT-2, or of Llama 3. */
static fwy_status make_llmc_header(const shard_contents *shard, uint8_t *header)
{
    const uint64_t tokens = shard->bounds[shard->documents];
    if (tokens > INT32_MAX)
        return fail(FWY_BAD_INPUT, "a shard has more than 2^31 ids, llm.c's limit");
    const int32_t fields[] = {is_narrow(shard) ? 20240520 : 20240801, is_narrow(shard) ? 1 : 7,
                              (int32_t)tokens};
    memcpy(header, fields, sizeof fields);
    return FWY_OK;
}

/* ---- All ------------------------------------------------------------------------------------ */

const shard_format *shard_format_of(fwy_shard_format format)
{
    static const shard_format formats[] = {
        [FWY_SHARD_FORMAT_NPY] = {"npy",
                                  {".npy", ".offsets.npy"},
                                  UINT16_MAX + 1,
                                  UINT32_MAX,
                                  .header_size = NPY_HEADER_SIZE,
                                  .make_header = make_npy_header,
                                  .make_index = make_npy_index},
        /* Megatron's own writer takes 32 bits from 65,500 ids on. */
        [FWY_SHARD_FORMAT_MEGATRON] = {"megatron",
                                       {".bin", ".idx"},
                                       65499,
                                       INT32_MAX,
                                       .leaves_empty_unmarked = true,
                                       .make_index = make_megatron_index},
        [FWY_SHARD_FORMAT_LLMC] = {"llmc",
                                   {".bin"},
                                   UINT16_MAX + 1,
                                   UINT32_MAX,
                                   .header_size = LLMC_HEADER_SIZE,
                                   .make_header = make_llmc_header},
    };
    return (size_t)format < COUNT_OF(formats) ? &formats[format] : NULL;
}

shard_name shard_file_name(const shard_format *format, uint64_t shard, size_t file)
{
    shard_name name;
    snprintf(name.text, sizeof name.text, SHARD_PREFIX "%08" PRIu64 "%s", shard,
             format->extensions[file]);
    return name;
}

bool shard_name_reaches(const char *name, uint64_t first)
{
    if (!text_starts_with(name, strlen(name), SHARD_PREFIX))
        return false;
    const uint64_t number = strtoull(name + strlen(SHARD_PREFIX), NULL, 10);
    const shard_format *format;
    for (int i = 0; number >= first && (format = shard_format_of((fwy_shard_format)i)); i++)
        for (size_t file = 0; file < shard_file_count(format); file++)
            if (strcmp(name, shard_file_name(format, number, file).text) == 0)
                return true;
    return false;
}
