/*
 * What a vocabulary does to a text before its model sees it.
 *
 * There are two stages. Each finds its added tokens, writes markers in their place, and runs its
 * steps on the text between them. The first has the normalisers. The second has the tokens that are
 * sought in normalised text, and the step that marks words. Backends then run the splitters.
 *
 * A long text goes through a stage in parts, each but the first starting at an anchor: a character
 * that no step changes or matches and no added token covers. All that the part before it needs to
 * know is that such a character follows.
 */
#ifndef FALLWAY_OPS_TOKENIZE_TEXT_RULES_H
#define FALLWAY_OPS_TOKENIZE_TEXT_RULES_H

#include "ops/tokenize/text/steps.h"

#define MAX_STEPS 32

enum {
    STAGE_RAW,
    STAGE_NORMAL,
    STAGE_COUNT
};

typedef struct text_stage {
    text_step *steps[MAX_STEPS];
    uint32_t step_count;

    uint8_t token_openings[UINT8_MAX + 1]; /* true for the first byte of each added token */
    uint32_t longest_token;
    bool has_plain_tokens; /* which are not special */
} text_stage;

/* Zeroed, it does nothing. */
typedef struct text_rules {
    text_stage stages[STAGE_COUNT];
    split_rules splitters;
} text_rules;

/* Adds an empty step to the end of a stage. */
fwy_status stage_add_step(text_stage *self, const step_class *class, uint32_t flags,
                          text_step **step);

/* Compiles the steps that are not compiled yet. */
fwy_status stage_compile(text_stage *self);

static inline bool stage_is_empty(const text_stage *self)
{
    return self->step_count == 0 && self->longest_token == 0;
}

void text_rules_free(text_rules *self);

/* The steps write to these in turn. */
typedef struct step_scratch {
    text_store stores[2];
} step_scratch;

void step_scratch_free(step_scratch *self);

/* Runs the first `count` steps on *text, and points it at the result. */
fwy_status stage_run_steps(const text_stage *self, uint32_t count, text_view *text,
                           step_scratch *scratch);

/* Whether a character is an anchor, if its neighbours allow that. */
bool stage_may_anchor(const text_stage *self, uint32_t code);

/* Whether the steps allow a cut at `at`, which has two whole characters after it. */
bool stage_steps_allow_cut(const text_stage *self, const uint8_t *text, size_t size, size_t at);

#endif
