/* Finding a place where a text can be cut before it is tokenized, so that the slice after it need
 * not wait for the one before. */
#ifndef FALLWAY_OPS_TOKENIZE_SEAM_H
#define FALLWAY_OPS_TOKENIZE_SEAM_H

#include <fallway/plugin/tokenize.h>

/* Returns a cut, as plugin/tokenize.h defines one, that is shortly before `wanted` and after 0; or
 * 0 if there is none. `text` starts at a cut, and its document has `length` more bytes. */
uint64_t seam_find(const fwy_vocab_header *vocab, const uint8_t *text, uint64_t length,
                   uint64_t wanted);

#endif
