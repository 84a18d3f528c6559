/*
 * Gives sentencepiece's own answer for a Unigram model.
 *
 * That library adds up scores in one float from the start of a document, so its rounding, and with
 * it the choice between two nearly equal paths, depends on all the text before. Backends cannot
 * wait for that. They solve each span by itself, and mark the close calls. The host follows the
 * float along their ids, and solves again only the spans where it could matter.
 */
#ifndef FALLWAY_OPS_TOKENIZE_CLOSE_CALLS_H
#define FALLWAY_OPS_TOKENIZE_CLOSE_CALLS_H

#include "ops/tokenize/vocab.h"

/* Zeroed, it stands at the start of a document. */
typedef struct running_score {
    float sum;
    bool is_after_unknown;
} running_score;

/* Appends to `result` the final ids of some text, for which a backend has given `count` ids. */
fwy_status close_calls_settle(const fwy_vocab *vocab, running_score *score, const uint8_t *text,
                              size_t size, const uint32_t *ids, size_t count, bytes *result);

#endif
