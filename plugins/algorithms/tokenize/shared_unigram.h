/* Unigram on a piece that is long enough for threads to share. */
#ifndef FALLWAY_ALGORITHMS_TOKENIZE_SHARED_UNIGRAM_H
#define FALLWAY_ALGORITHMS_TOKENIZE_SHARED_UNIGRAM_H

#include "algorithms/tokenize/tables.h"

#define LEAST_SHARED_PIECE (64 * KIB)

/* As encode_unigram, where `m` was made from `vocab`. If `progress` stops it, the ids are cut
 * short.
 */
u32 encode_shared_unigram(const fwy_host *host, const fwy_vocab_header *vocab, const model *m,
                          const u8 *text, u32 size, u32 *ids, build_progress *progress);

#endif
