/* The normalisers and pre-tokenizers of a tokenizer.json. */
#include "ops/tokenize/formats/base64.h"
#include "ops/tokenize/formats/hugging_face.h"

#include <stdio.h>

#define WHITE_SPACE_RUN "\\s+"

typedef struct steps_reader {
    vocab_draft *draft;
    text_rules *rules;
    bool may_swap;
    uint32_t splitter_flags; /* for those from here on */
} steps_reader;

/* tokenizers 1.0 writes a regular expression as an object. */
static fwy_status read_pattern(const json_t *step, const char **text, pattern_syntax *syntax)
{
    const json_t *const pattern = member(step, "pattern");
    const json_t *const regex = member(pattern, "Regex");
    const char *const engine = string_of(regex, "syntax", "oniguruma");
    *text = regex ? string_of(regex, "pattern", json_string_value(regex))
                  : string_of(pattern, "String", NULL);
    *syntax = strcmp(engine, "oniguruma") == 0 ? SYNTAX_ONIGURUMA : SYNTAX_RUST;
    if (*syntax == SYNTAX_RUST && strcmp(engine, "fancy_regex") != 0)
        return unsupported("the syntax %.40s", engine);
    *syntax = regex ? *syntax : SYNTAX_LITERAL;
    if (!*text || !**text)
        return unsupported("%s with an empty pattern", type_of(step));
    return FWY_OK;
}

/* ---- Normalisers ---------------------------------------------------------------------------- */

static fwy_status read_replace(steps_reader *self, const json_t *step)
{
    const char *sought;
    pattern_syntax syntax;
    TRY(read_pattern(step, &sought, &syntax));
    const char *const content = string_of(step, "content", "");
    if (syntax == SYNTAX_LITERAL)
        return draft_add_replacement(self->draft, sought, content);
    text_step *added;
    TRY(stage_add_step(&self->rules->stages[STAGE_RAW], &step_replace_pattern, 0, &added));
    TRY(bytes_append(&added->content, content, strlen(content)));
    return split_rules_add(&added->splitters, sought, strlen(sought), syntax, 0);
}

static fwy_status read_precompiled(steps_reader *self, const json_t *step)
{
    const char *const text = string_of(step, "precompiled_charsmap", "");
    text_step *added;
    TRY(stage_add_step(&self->rules->stages[STAGE_RAW], &step_precompiled, 0, &added));
    TRY(bytes_reserve(&added->sought, strlen(text)));
    if (!decode_base64(text, strlen(text), added->sought.data, strlen(text), &added->sought.size))
        return fail(FWY_BAD_INPUT, "precompiled_charsmap is not base64");
    return FWY_OK;
}

bert_rules read_bert_rules(const json_t *normalizer)
{
    const bool lowercase = flag_of(normalizer, "lowercase", true);
    return (bert_rules){lowercase, flag_of(normalizer, "strip_accents", lowercase),
                        flag_of(normalizer, "handle_chinese_chars", true)};
}

static fwy_status read_normalizer(void *context, const json_t *step)
{
    static const struct {
        const char *type;
        const step_class *class;
        uint32_t flags;
    } plain[] = {
        {"NFC", &step_normal_form, FORM_COMPOSES},
        {"NFD", &step_normal_form},
        {"NFKC", &step_normal_form, FORM_COMPOSES | FORM_IS_LOOSE},
        {"NFKD", &step_normal_form, FORM_IS_LOOSE},
        {"Lowercase", &step_lowercase},
        {"StripAccents", &step_strip_marks},
        {"Nmt", &step_nmt},
    };
    steps_reader *const self = context;
    for (size_t i = 0; i < COUNT_OF(plain); i++)
        if (has_type(step, plain[i].type))
            return draft_add_step(self->draft, STAGE_RAW, plain[i].class, plain[i].flags);
    if (has_type(step, "Replace"))
        return read_replace(self, step);
    if (has_type(step, "Precompiled"))
        return read_precompiled(self, step);
    if (has_type(step, "Prepend"))
        return draft_add_replacement(self->draft, NULL, string_of(step, "prepend", ""));
    if (has_type(step, "Strip"))
        return draft_add_step(self->draft, STAGE_RAW, &step_strip,
                              (flag_of(step, "strip_left", true) ? STRIP_START : 0) |
                                  (flag_of(step, "strip_right", true) ? STRIP_END : 0));
    if (!has_type(step, "BertNormalizer"))
        return unsupported("the normalizer %.40s", type_of(step));
    if (flag_of(step, "clean_text", true))
        TRY(draft_add_step(self->draft, STAGE_RAW, &step_bert_clean, 0));
    return draft_add_bert_steps(self->draft, read_bert_rules(step));
}

/* ---- Pre-tokenizers ------------------------------------------------------------------------- */

static fwy_status add_splitter(steps_reader *self, const char *pattern, pattern_syntax syntax,
                               uint32_t flags)
{
    return draft_add_splitter(self->draft, pattern, syntax, flags | self->splitter_flags);
}

static fwy_status add_with_behavior(steps_reader *self, const json_t *step, const char *pattern,
                                    pattern_syntax syntax)
{
    static const struct {
        const char *name;
        uint32_t flags[2]; /* as it is, and inverted */
    } behaviors[] = {
        {"Isolated"},
        {"Removed", {FWY_SPLITTER_DROPS_MATCHES, FWY_SPLITTER_DROPS_GAPS}},
        {"Contiguous", {FWY_SPLITTER_JOINS_MATCHES, FWY_SPLITTER_JOINS_MATCHES}},
        {"MergedWithPrevious", {FWY_SPLITTER_JOINS_GAP_BEFORE, FWY_SPLITTER_JOINS_GAP_AFTER}},
        {"MergedWithNext", {FWY_SPLITTER_JOINS_GAP_AFTER, FWY_SPLITTER_JOINS_GAP_BEFORE}},
    };
    const char *const name = string_of(step, "behavior", "Isolated");
    for (size_t i = 0; i < COUNT_OF(behaviors); i++)
        if (strcmp(name, behaviors[i].name) == 0)
            return add_splitter(self, pattern, syntax,
                                behaviors[i].flags[flag_of(step, "invert", false)]);
    return unsupported("the behavior %.40s", name);
}

/* Backends cannot add to a piece, so the splitters so far move to the host, into this step. */
static fwy_status add_word_marker(steps_reader *self, const step_class *class, uint32_t flags,
                                  const char *sought, const char *content)
{
    text_stage *const stage = &self->rules->stages[STAGE_NORMAL];
    if (stage->step_count > 0 || self->splitter_flags & FWY_SPLITTER_READS_BYTES)
        return unsupported("%s", "adding a prefix after Metaspace or ByteLevel");
    text_step *step;
    TRY(stage_add_step(stage, class, flags, &step));
    if (class == &step_mark_words)
        step->splitters = self->rules->splitters;
    else
        split_rules_free(&self->rules->splitters);
    self->rules->splitters = (split_rules){0};
    TRY(bytes_append(&step->sought, sought, strlen(sought)));
    return bytes_append(&step->content, content, strlen(content));
}

fwy_status read_prefix_scheme(const json_t *metaspace, uint32_t *flags)
{
    const char *scheme =
        string_of(metaspace, "prepend", string_of(metaspace, "prepend_scheme", "always"));
    if (!flag_of(metaspace, "add_prefix_space", true))
        scheme = "never";
    *flags = strcmp(scheme, "always") == 0 ? PREFIX_ALWAYS : 0;
    *flags |= strcmp(scheme, "first") == 0 ? PREFIX_FIRST : 0;
    if (*flags == 0 && strcmp(scheme, "never") != 0)
        return unsupported("the prepend_scheme %.40s", scheme);
    return FWY_OK;
}

static bool only_drops_white_space(const split_rules *splitters)
{
    return splitters->count == 1 && splitters->splitters[0].flags == FWY_SPLITTER_DROPS_MATCHES &&
           splitters->syntaxes[0] != SYNTAX_LITERAL &&
           text_equals(splitters->sources[0].data, splitters->sources[0].size, WHITE_SPACE_RUN);
}

/* `will_split` is whether the next thing to happen is a split before each mark. */
static fwy_status read_metaspace(steps_reader *self, const json_t *step, bool will_split)
{
    const char *const mark = string_of(step, "replacement", METASPACE);
    if (!*mark)
        return fail(FWY_BAD_INPUT, "Metaspace has an empty replacement");
    uint32_t flags;
    TRY(read_prefix_scheme(step, &flags));
    const bool swaps = self->may_swap && strcmp(mark, METASPACE) == 0;
    const bool is_spaced = swaps && will_split && flags == PREFIX_ALWAYS &&
                           only_drops_white_space(&self->rules->splitters);
    TRY(add_word_marker(self, is_spaced ? &step_mark_spaced_words : &step_mark_words,
                        flags | MARKS_SPACES, mark, swaps ? " " : mark));
    self->rules->splitters.swaps_metaspace = swaps;
    return FWY_OK;
}

static fwy_status read_byte_level(steps_reader *self, const json_t *step)
{
    if (self->splitter_flags & FWY_SPLITTER_READS_BYTES)
        return unsupported("%s", "a second ByteLevel");
    if (flag_of(step, "add_prefix_space", true))
        TRY(add_word_marker(self, &step_mark_words, PREFIX_ALWAYS, " ", " "));
    if (flag_of(step, "use_regex", true))
        TRY(add_splitter(self, built_in_pattern(FWY_SPLIT_R50K), SYNTAX_ONIGURUMA, 0));
    self->splitter_flags = FWY_SPLITTER_READS_BYTES;
    return FWY_OK;
}

static fwy_status read_splitter(steps_reader *self, const json_t *step)
{
    char counted[sizeof "[\\s\\S]{1,-9223372036854775808}"];
    if (has_type(step, "Whitespace"))
        return add_splitter(self, "\\w+|[^\\w\\s]+", SYNTAX_RUST, FWY_SPLITTER_DROPS_GAPS);
    if (has_type(step, "WhitespaceSplit"))
        return add_splitter(self, WHITE_SPACE_RUN, SYNTAX_RUST, FWY_SPLITTER_DROPS_MATCHES);
    if (has_type(step, "BertPreTokenizer"))
        return draft_add_bert_splitter(self->draft, self->splitter_flags);
    if (has_type(step, "Punctuation"))
        return add_with_behavior(self, step, "\\p{" PROPERTY_PUNCTUATION "}", SYNTAX_RUST);
    if (has_type(step, "Digits"))
        return add_splitter(self,
                            flag_of(step, "individual_digits", false) ? "\\p{" PROPERTY_NUMERIC "}"
                                                                      : "\\p{" PROPERTY_NUMERIC
                                                                        "}+",
                            SYNTAX_RUST, 0);
    if (has_type(step, "CharDelimiterSplit"))
        return add_splitter(self, string_of(step, "delimiter", ""), SYNTAX_LITERAL,
                            FWY_SPLITTER_DROPS_MATCHES);
    if (!has_type(step, "FixedLength"))
        return unsupported("the pre-tokenizer %.40s", type_of(step));
    (void)snprintf(counted, sizeof counted, "[\\s\\S]{1,%" JSON_INTEGER_FORMAT "}",
                   integer_of(step, "length", 5));
    return add_splitter(self, counted, SYNTAX_RUST, 0);
}

static fwy_status read_pre_tokenizer(void *context, const json_t *step)
{
    steps_reader *const self = context;
    if (has_type(step, "ByteLevel"))
        return read_byte_level(self, step);
    if (has_type(step, "Metaspace")) {
        const bool splits = flag_of(step, "split", true);
        TRY(read_metaspace(self, step, splits));
        return splits ? add_splitter(self, string_of(step, "replacement", METASPACE),
                                     SYNTAX_LITERAL, FWY_SPLITTER_JOINS_GAP_AFTER)
                      : FWY_OK;
    }
    if (!has_type(step, "Split"))
        return read_splitter(self, step);
    const char *pattern;
    pattern_syntax syntax;
    TRY(read_pattern(step, &pattern, &syntax));
    return add_with_behavior(self, step, pattern, syntax);
}

/* ---- The whole ------------------------------------------------------------------------------ */

/* tokenizers 1.0 keeps the marking of words apart from the splitting. */
static fwy_status read_piece_normalizer(steps_reader *self, const json_t *root)
{
    const json_t *const step = member(root, "piece_normalizer");
    if (!step)
        return FWY_OK;
    if (has_type(step, "PrefixSpace"))
        return add_word_marker(self, &step_mark_words, PREFIX_ALWAYS, " ", " ");
    if (!has_type(step, "Metaspace"))
        return unsupported("the piece_normalizer %.40s", type_of(step));
    const char *const spaces = string_of(step, "whitespace_match", "only_space");
    if (strcmp(spaces, "any_unicode") == 0)
        TRY(add_splitter(self, WHITE_SPACE_RUN, SYNTAX_RUST, FWY_SPLITTER_DROPS_MATCHES));
    else if (strcmp(spaces, "only_space") != 0)
        return unsupported("the whitespace_match %.40s", spaces);
    const json_t *const split = member(root, "pre_tokenizer");
    return read_metaspace(self, step,
                          strcmp(string_of(member(split, "pattern"), "String", ""), METASPACE) ==
                                  0 &&
                              strcmp(string_of(split, "behavior", ""), "MergedWithNext") == 0 &&
                              !flag_of(split, "invert", false));
}

static bool holds(bytes text, const char *string)
{
    return text_equals(text.data, text.size, string);
}

/* Where the last normaliser turns spaces into METASPACE, the opposite does as well and is rarely
 * needed. */
static void swap_in_normalizer(text_rules *rules)
{
    const text_stage *const raw = &rules->stages[STAGE_RAW];
    text_step *const last = raw->step_count > 0 ? raw->steps[raw->step_count - 1] : NULL;
    if (!last || last->class != &step_replace || !holds(last->sought, " ") ||
        !holds(last->content, METASPACE) || rules->stages[STAGE_NORMAL].step_count > 0)
        return;
    const bytes space = last->sought;
    last->sought = last->content;
    last->content = space;
    rules->splitters.swaps_metaspace = true;

    text_step *const before = raw->step_count > 1 ? raw->steps[raw->step_count - 2] : NULL;
    if (before && before->class == &step_prepend && holds(before->content, METASPACE)) {
        before->content.data[0] = ' ';
        before->content.size = 1;
    }
}

/* Such a token would take the spaces that stand for METASPACE. */
static bool strips_normal_text(const json_t *added_tokens)
{
    for (size_t i = 0; i < json_array_size(added_tokens); i++) {
        const json_t *const token = json_array_get(added_tokens, i);
        if (flag_of(token, "normalized", !flag_of(token, "special", false)) &&
            (flag_of(token, "lstrip", false) || flag_of(token, "rstrip", false)))
            return true;
    }
    return false;
}

static fwy_status note_byte_level(void *context, const json_t *step)
{
    *(bool *)context |= has_type(step, "ByteLevel");
    return FWY_OK;
}

fwy_status read_json_steps(vocab_draft *self, const json_t *root, bool may_swap)
{
    const json_t *const pre_tokenizer = member(root, "pre_tokenizer");
    self->is_byte_level = flag_of(member(root, "model"), "byte_level", false);
    TRY(read_each_step(pre_tokenizer, "pretokenizers", note_byte_level, &self->is_byte_level));
    steps_reader reader = {self, &self->vocab->rules, may_swap && !self->is_byte_level};
    TRY(read_each_step(member(root, "normalizer"), "normalizers", read_normalizer, &reader));
    TRY(read_piece_normalizer(&reader, root));
    TRY(read_each_step(pre_tokenizer, "pretokenizers", read_pre_tokenizer, &reader));
    if (reader.may_swap && !strips_normal_text(member(root, "added_tokens")))
        swap_in_normalizer(reader.rules);
    return FWY_OK;
}
