/* Unicode normalisation form C (NFC), as Hugging Face does it. It runs on the host.
 *
 * A character is active if NFC may change it, move it or join it to the one before, and otherwise
 * inert. Most text is all inert, and is then used as it is, with no copy. */
#ifndef FALLWAY_OPS_TOKENIZE_NFC_H
#define FALLWAY_OPS_TOKENIZE_NFC_H

#include "dispatch/call.h"
#include "ops/tokenize/vocab.h"

/* NFC never makes text shorter by more than this factor. */
#define NFC_MOST_SHRINKAGE 4

/* Returns the place of the first active character from `at` on, or `size` if there is none. */
size_t nfc_find_active(const uint8_t *text, size_t size, size_t at);

/* Whether the text has no active character. All threads search it. */
bool nfc_is_inert(const call *call, const uint8_t *text, size_t size);

/* Appends the text in NFC. Added tokens under FWY_ROOT_ADDED are copied unchanged, because Hugging
 * Face matches them before it normalises. `flags` are those of fwy_tokenize_params. */
fwy_status nfc_append(call *call, const fwy_vocab *vocab, uint32_t flags, const uint8_t *text,
                      size_t size, bytes *result);

/* Returns how much of the text can be normalised now, with the same result whatever follows it. */
size_t nfc_safe_prefix_size(const fwy_vocab *vocab, const uint8_t *text, size_t size);

#endif
