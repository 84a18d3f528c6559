#include "ops/tokenize/anchors.h"

#include <fallway/plugin/tokenize_islands.h>
#include <utf8proc.h>

#include "base/error.h"
#include "ops/tokenize/prepare.h"
#include "support/util.h"

_Static_assert(FWY_ANCHOR_CODES == FILTERED_CODES, "a filter stops at all that are no anchors");

bool stage_has_islands(const stage_run *self)
{
    const text_stage *const stage = &self->vocab->rules.stages[self->stage];
    for (uint32_t i = 0; i < stage->step_count; i++)
        if (stage->steps[i]->verdicts.size > 0)
            return false;
    /* Only a damaged SentencePiece model has a token that starts inside a character. */
    for (unsigned byte = 0; byte <= UINT8_MAX; byte++)
        if (stage->token_openings[byte] && utf8_continues((uint8_t)byte))
            return false;
    return true;
}

static uint8_t traits_of(const text_stage *stage, const char_filter *rule_tails, uint32_t code)
{
    uint8_t text[UTF8_MAX_SIZE];
    utf8_write(code, text);
    const uint8_t opens = stage->token_openings[text[0]] ? FWY_MAY_OPEN_TOKEN : 0;
    if (char_filter_has(rule_tails, code))
        return opens | FWY_LEANS_BACK;
    if (stage_may_anchor(stage, code))
        return opens | FWY_MAY_ANCHOR;
    const bool leans = !utf8proc_grapheme_break('a', (int32_t)code) || any_form_leans_back(code);
    return opens | (leans ? FWY_LEANS_BACK : 0);
}

/* No step can tell one anchor from another by a space after it, so one trial does for all. */
static fwy_status try_lone_space(const stage_run *self, fwy_anchor_rules *rules)
{
    const uint8_t *const anchor = memchr(rules->traits, FWY_MAY_ANCHOR, FWY_ANCHOR_CODES);
    if (!anchor)
        return FWY_OK;
    uint8_t text[2 * UTF8_MAX_SIZE + 1] = {0};
    const size_t size = utf8_write((uint32_t)(anchor - rules->traits), text) + 1;
    text[size - 1] = ' ';
    memcpy(text + size, text, size - 1);
    SCOPED(prepare_space_free) prepare_space space = {0};
    text_view view = {text, size, .is_continued = true, .continues = true};
    TRY(prepare_text(self, &view, &space));
    if (view.size == size && memcmp(view.data, text, size) == 0)
        rules->flags |= FWY_ANCHORS_KEEP_SPACE;
    return FWY_OK;
}

static fwy_status fill_rules(const stage_run *self, fwy_anchor_rules *rules)
{
    const text_stage *const stage = &self->vocab->rules.stages[self->stage];
    char_filter rule_tails = {0};
    for (uint32_t i = 0; i < stage->step_count; i++)
        if (stage->steps[i]->class == &step_sentencepiece)
            TRY(charsmap_add_tails(stage->steps[i], &rule_tails));
    for (uint32_t code = 0; code < FWY_ANCHOR_CODES; code++)
        rules->traits[code] = traits_of(stage, &rule_tails, code);
    return try_lone_space(self, rules);
}

static fwy_status make_rules(const stage_run *self, blob **rules)
{
    blob *made;
    void *data;
    TRY(blob_create(sizeof(fwy_anchor_rules), &made, &data));
    const fwy_status status = fill_rules(self, data);
    if (status != FWY_OK) {
        blob_release(made);
        return status;
    }
    blob_seal(made);
    *rules = made;
    return FWY_OK;
}

fwy_status stage_anchor_rules(const stage_run *self, blob **rules)
{
    fwy_vocab *const shared = (fwy_vocab *)self->vocab;
    blob **const kept = &shared->anchor_rules[self->stage];
    pthread_mutex_lock(&shared->lock);
    const fwy_status status = *kept ? FWY_OK : make_rules(self, kept);
    *rules = *kept;
    pthread_mutex_unlock(&shared->lock);
    return status;
}
