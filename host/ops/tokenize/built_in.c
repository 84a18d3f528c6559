/* The variants of plugin/tokenize.h have the commonest rules built in. They are faster than the
 * split variants, take resident text, and run on plugins that were written for Fallway 1.0. So a
 * vocabulary uses one of them wherever its rules come to the same. */
#include "ops/tokenize/draft.h"

#define CONTRACTIONS "(?i:'s|'t|'re|'ve|'m|'ll|'d)"
#define PREFIX "[^\\r\\n\\p{L}\\p{N}]?"
#define SYMBOLS " ?[^\\s\\p{L}\\p{N}]+"
#define SPACES "|\\s*[\\r\\n]+|\\s+(?!\\S)|\\s+"
#define CAPITALS "[\\p{Lu}\\p{Lt}\\p{Lm}\\p{Lo}\\p{M}]"
#define SMALLS "[\\p{Ll}\\p{Lm}\\p{Lo}\\p{M}]"

typedef struct split_pattern {
    const char *regex;
    fwy_bpe_split split;
    bool marks_are_letters;
} split_pattern;

/* The first five are in the order of fwy_bpe_split. */
static const split_pattern patterns[] = {
    {"'s|'t|'re|'ve|'m|'ll|'d| ?\\p{L}+| ?\\p{N}+|" SYMBOLS "|\\s+(?!\\S)|\\s+", FWY_SPLIT_R50K},
    {CONTRACTIONS "|" PREFIX "\\p{L}+|\\p{N}{1,3}|" SYMBOLS "[\\r\\n]*|\\s+(?![\\s\\S])" SPACES,
     FWY_SPLIT_CL100K},
    {CONTRACTIONS "|" PREFIX "\\p{L}+|\\p{N}{1,3}|" SYMBOLS "[\\r\\n]*" SPACES, FWY_SPLIT_LLAMA3},
    {CONTRACTIONS "|" PREFIX "\\p{L}+|\\p{N}|" SYMBOLS "[\\r\\n]*" SPACES, FWY_SPLIT_QWEN},
    {PREFIX CAPITALS "*" SMALLS "+" CONTRACTIONS "?|" PREFIX CAPITALS "+" SMALLS "*" CONTRACTIONS
                     "?|\\p{N}{1,3}|" SYMBOLS "[\\r\\n/]*" SPACES,
     FWY_SPLIT_O200K},
    {CONTRACTIONS "|" PREFIX "[\\p{L}\\p{M}]+|\\p{N}| ?[^\\s\\p{L}\\p{M}\\p{N}]+[\\r\\n]*" SPACES,
     FWY_SPLIT_QWEN, true},
};

const char *built_in_pattern(fwy_bpe_split split)
{
    return patterns[split].regex;
}

static bool is_nfc(const text_step *step)
{
    return step->class == &step_normal_form && (step->flags & ~FORM_IS_CURRENT) == FORM_COMPOSES;
}

fwy_status draft_try_built_in_bpe(vocab_draft *self)
{
    const text_rules *const rules = &self->vocab->rules;
    const text_stage *const raw = &rules->stages[STAGE_RAW];
    const split_rules *const splitters = &rules->splitters;
    /* Every character is in some match, so it does not matter what becomes of gaps. */
    const uint32_t harmless =
        FWY_SPLITTER_DROPS_GAPS | FWY_SPLITTER_JOINS_GAP_BEFORE | FWY_SPLITTER_JOINS_GAP_AFTER;
    if (raw->step_count > (raw->step_count > 0 && is_nfc(raw->steps[0])) ||
        rules->stages[STAGE_NORMAL].step_count > 0 || splitters->count != 1 ||
        splitters->splitters[0].flags & ~harmless || splitters->syntaxes[0] == SYNTAX_LITERAL)
        return FWY_OK;
    for (const split_pattern *known = patterns; known < patterns + COUNT_OF(patterns); known++) {
        if (!text_equals(splitters->sources[0].data, splitters->sources[0].size, known->regex))
            continue;
        self->header.variant = FWY_TOKENIZE_BPE;
        self->header.split = known->split;
        self->header.flags &= FWY_VOCAB_WHOLE_PIECES;
        self->vocab->needs_nfc = raw->step_count > 0;
        return draft_describe_bpe_chars(self, known->marks_are_letters);
    }
    return FWY_OK;
}

fwy_status draft_add_bert_steps(vocab_draft *self, bert_rules rules)
{
    if (rules.isolate_ideographs)
        TRY(draft_add_step(self, STAGE_RAW, &step_bert_ideographs, 0));
    if (rules.strip_accents) {
        TRY(draft_add_step(self, STAGE_RAW, &step_normal_form, 0));
        TRY(draft_add_step(self, STAGE_RAW, &step_bert_strip_accents, 0));
    }
    return rules.lowercase ? draft_add_step(self, STAGE_RAW, &step_lowercase, 0) : FWY_OK;
}

fwy_status draft_add_bert_splitter(vocab_draft *self, uint32_t flags)
{
    return draft_add_splitter(self,
                              "\\p{" PROPERTY_PUNCTUATION "}|[^\\s\\p{" PROPERTY_PUNCTUATION "}]+",
                              SYNTAX_RUST, flags | FWY_SPLITTER_DROPS_GAPS);
}
