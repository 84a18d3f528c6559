/* Finds the part of a text that each of its ids came from. The text goes through its stages again,
 * this time with an origin for each byte, and the ids are then laid along its pieces. */
#ifndef FALLWAY_OPS_TOKENIZE_OFFSETS_H
#define FALLWAY_OPS_TOKENIZE_OFFSETS_H

#include "ops/tokenize/stage.h"

/* The rules are the same for many texts, and so for many threads. */
typedef struct offset_rules {
    const fwy_vocab *vocab;
    bool special_is_text;
    bool counts_chars;
    bool byte_has_token[UINT8_MAX + 1];
} offset_rules;

/* One thread's memory. Zeroed, it is empty. */
typedef struct offset_space {
    bytes origins;
    bytes char_numbers;
    bytes spans; /* text_origin: the result */
    text_store stores[STAGE_COUNT];
    step_scratch scratch;
} offset_space;

fwy_status offset_rules_init(offset_rules *self, const fwy_vocab *vocab, bool special_is_text,
                             bool counts_chars);

/* Puts a span in space->spans for each of the text's first `count` ids. The model's input will
 * start at number `first_kept`. */
fwy_status find_offsets(const offset_rules *rules, text_view text, const uint32_t *ids,
                        size_t count, size_t first_kept, offset_space *space);

void offset_space_free(offset_space *self);

#endif
