/* Runs one stage of a vocabulary's text_rules on one text. */
#ifndef FALLWAY_OPS_TOKENIZE_STAGE_H
#define FALLWAY_OPS_TOKENIZE_STAGE_H

#include "ops/tokenize/vocab.h"

typedef struct stage_run {
    const fwy_vocab *vocab;
    uint32_t stage;
    bool special_is_text;

    /* For a variant whose backends find the added tokens themselves. These stay in the text, and
     * the only step is NFC. */
    bool keeps_tokens;
} stage_run;

/* Lists the stages that a text must go through on its way to a backend, and returns their number.
 * `flags` are those of fwy_tokenize_params. */
size_t stages_for_backend(const fwy_vocab *vocab, uint32_t flags, stage_run runs[STAGE_COUNT]);

static inline fwy_vocab_root stage_root(const stage_run *self)
{
    return self->stage == STAGE_RAW ? FWY_ROOT_ADDED : FWY_ROOT_ADDED_LATE;
}

/* Edits `text`, which is the part of the editor's source from `offset` on. If it continues, so must
 * the memory, for a whole character. */
fwy_status stage_apply(const stage_run *self, text_view text, size_t offset, text_editor *editor,
                       step_scratch *scratch);

/* The last anchor after `least` and not after `most`, in a text of at least `size` bytes; or 0. */
size_t stage_find_cut(const stage_run *self, const uint8_t *text, size_t size, size_t least,
                      size_t most);

/* Whether a part of a text has a character that must be seen with more than its neighbours. */
bool stage_needs_wider_view(const stage_run *self, text_view text);

#endif
