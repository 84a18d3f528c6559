/* NFC as Hugging Face does it. It runs on the host, and copies only text that it changes. */
#ifndef FALLWAY_TOKENIZE_NFC_H
#define FALLWAY_TOKENIZE_NFC_H

#include "dispatch/call.h"
#include "tokenize/vocab.h"

/* NFC never makes text shorter by more than this factor. */
#define NFC_MOST_SHRINKAGE 4

/* The first character from `at` on that NFC may change, move or join to the one before; or `size`.
 */
size_t nfc_find_active(const uint8_t *text, size_t size, size_t at);

/* Whether the text has no such character, as most has not. It is searched on all threads. */
bool nfc_is_idle(const call *call, const uint8_t *text, size_t size);

/* Appends the text in NFC, but for the early added tokens, which are taken out before it and so
 * are left as they are. `flags` are those of fwy_tokenize_params. */
fwy_status nfc_append(call *call, const fwy_vocab *vocab, uint32_t flags, const uint8_t *text,
                      size_t size, bytes *result);

/* How much of a text that may go on can be normalised now. */
size_t nfc_certain_size(const fwy_vocab *vocab, const uint8_t *text, size_t size);

#endif
