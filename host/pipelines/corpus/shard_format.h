/* The layouts of shards. Each is a file of ids behind a header of fixed size, and perhaps a second
 * file that says where the documents are. All numbers are little-endian. */
#ifndef FALLWAY_PIPELINES_CORPUS_SHARD_FORMAT_H
#define FALLWAY_PIPELINES_CORPUS_SHARD_FORMAT_H

#include "base/bytes.h"
#include "base/error.h"

#define SHARD_MOST_FILES 2
#define SHARD_LARGEST_HEADER 1024
#define SHARD_PREFIX "shard-"

typedef struct shard_contents {
    size_t id_size;
    uint64_t documents;
    const uint64_t *bounds; /* of the documents, in ids: one more than there are documents */
} shard_contents;

typedef struct shard_format {
    const char *name;
    const char *extensions[SHARD_MOST_FILES]; /* of the ids, and of the index if there is one */
    uint32_t most_narrow_ids;                 /* a larger vocabulary gets 32 bits by default */
    uint32_t largest_id;
    bool leaves_empty_unmarked;
    size_t header_size;
    fwy_status (*make_header)(const shard_contents *shard, uint8_t *header); /* into zeros */
    fwy_status (*make_index)(const shard_contents *shard, bytes *index);
} shard_format;

/* NULL for any other number. */
const shard_format *shard_format_of(fwy_shard_format format);

static inline size_t shard_file_count(const shard_format *format)
{
    return format->make_index ? 2 : 1;
}

typedef struct shard_name {
    char text[sizeof SHARD_PREFIX "18446744073709551615.offsets.npy"];
} shard_name;

shard_name shard_file_name(const shard_format *format, uint64_t shard, size_t file);

/* Whether this names a file of shard number `first` or a later one, in any format. */
bool shard_name_reaches(const char *name, uint64_t first);

#endif
