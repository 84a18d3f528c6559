#include "ops/tokenize/text_rules.h"

#include <stdlib.h>
#include <utf8proc.h>

#include "base/error.h"
#include "support/util.h"

fwy_status stage_add_step(text_stage *self, const step_class *class, uint32_t flags,
                          text_step **step)
{
    if (self->step_count == MAX_STEPS)
        return fail(FWY_BAD_INPUT, "normalising in more than %d steps is not supported", MAX_STEPS);
    text_step *const added = calloc(1, sizeof *added);
    if (!added)
        return fail_no_memory();
    added->class = class;
    added->flags = flags;
    self->steps[self->step_count++] = added;
    if (step)
        *step = added;
    return FWY_OK;
}

fwy_status stage_compile(text_stage *self)
{
    for (text_step **step = self->steps; step < self->steps + self->step_count; step++) {
        if (!(*step)->is_compiled)
            TRY((*step)->class->compile(*step));
        (*step)->is_compiled = true;
    }
    return FWY_OK;
}

static void free_step(text_step *self)
{
    bytes_free(&self->sought);
    bytes_free(&self->content);
    bytes_free(&self->verdicts);
    token_list_free(&self->kept);
    split_rules_free(&self->splitters);
    free(self);
}

void text_rules_free(text_rules *self)
{
    for (const text_stage *stage = self->stages; stage < self->stages + STAGE_COUNT; stage++)
        for (uint32_t i = 0; i < stage->step_count; i++)
            free_step(stage->steps[i]);
    split_rules_free(&self->splitters);
}

void step_scratch_free(step_scratch *self)
{
    text_store_free(&self->stores[0]);
    text_store_free(&self->stores[1]);
}

fwy_status stage_run_steps(const text_stage *self, uint32_t count, text_view *text,
                           step_scratch *scratch)
{
    size_t spare = 0;
    for (uint32_t i = 0; i < count; i++) {
        text_editor editor = editor_begin(*text, &scratch->stores[spare]);
        self->steps[i]->class->apply(self->steps[i], &editor);
        TRY(editor_end(&editor, text));
        spare ^= editor.has_changed;
    }
    return FWY_OK;
}

static bool step_allows_cut(const text_step *self, const uint8_t *text, size_t size, size_t at)
{
    size_t next = at;
    const uint32_t anchor = utf8_next(text, size, &next);
    const uint32_t follower = utf8_next(text, size, &next);
    if (follower >= ASCII_CHARS && char_filter_has(&self->filter, follower))
        return false;
    if (self->verdicts.size > 0) {
        const split_tables tables = split_rules_tables(&self->splitters);
        const uint32_t before = split_column(&tables, utf8_previous(text, &at));
        return self->verdicts.data[before * FWY_COLUMNS + split_column(&tables, anchor)] ==
               SPLIT_ALWAYS;
    }
    for (size_t back = 1; self->class == &step_sentencepiece && back <= min_u64(at, LONGEST_RULE);
         back++)
        if (charsmap_longest_match(self, text + at - back, size - at + back) > back)
            return false;
    return true;
}

/* White space may be trimmed by a step, or taken by an added token. */
bool stage_may_anchor(const text_stage *self, uint32_t code)
{
    if (code == NOT_A_CHAR || unicode_is_white_space(code))
        return false;
    for (uint32_t i = 0; i < self->step_count; i++)
        if (char_filter_has(&self->steps[i]->filter, code))
            return false;
    return utf8proc_grapheme_break('a', (int32_t)code);
}

bool stage_steps_allow_cut(const text_stage *self, const uint8_t *text, size_t size, size_t at)
{
    bool allows = stage_may_anchor(self, utf8_next(text, size, &(size_t){at}));
    for (uint32_t i = 0; allows && i < self->step_count; i++)
        allows = step_allows_cut(self->steps[i], text, size, at);
    return allows;
}
