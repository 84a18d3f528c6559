/* CLIP's bpe_simple_vocab_16e6.txt: a header, and then a merge on each line. The tokens follow from
 * the merges, and the rest from open_clip's code. */
#include "ops/tokenize/formats/vocab_lines.h"

#include "ops/tokenize/formats/html_entities.h"
#include "ops/tokenize/formats/spelled_bpe.h"

#define MERGE_COUNT 48894
#define CONTEXT_LENGTH 77
#define BYTE_COUNT (UINT8_MAX + 1)
#define SUFFIX "</w>"
#define START_TOKEN "<start_of_text>"
#define END_TOKEN "<end_of_text>"
#define PATTERN \
    "(?i)" START_TOKEN "|" END_TOKEN "|'s|'t|'re|'ve|'m|'ll|'d|\\p{L}+|\\p{N}|[^\\s\\p{L}\\p{N}]+"

bool is_clip_merges(vocab_line first)
{
    static const char version[] = "#version:";
    return memmem(first.start, line_size(first), version, strlen(version));
}

static fwy_status add_removal(vocab_draft *self, const char *pattern)
{
    text_step *step;
    TRY(stage_add_step(&self->vocab->rules.stages[STAGE_RAW], &step_replace_pattern, 0, &step));
    return split_rules_add(&step->splitters, pattern, strlen(pattern), SYNTAX_RUST, 0);
}

/* open_clip passes text through ftfy, and then twice through html.unescape. Of ftfy, this does what
 * it does to entities, to a terminal's colours and to single characters. */
static fwy_status add_steps(vocab_draft *self)
{
    TRY(draft_add_step(self, STAGE_RAW, &step_html_entities, ENTITIES_AS_FTFY));
    TRY(add_removal(self, "\\x1b\\[[0-9;]*[a-zA-Z]"));
    TRY(draft_add_step(self, STAGE_RAW, &step_clip_repair, 0));
    TRY(draft_add_step(self, STAGE_RAW, &step_normal_form, FORM_COMPOSES | FORM_IS_CURRENT));
    TRY(draft_add_step(self, STAGE_RAW, &step_html_entities, 0));
    TRY(draft_add_step(self, STAGE_RAW, &step_html_entities, 0));
    TRY(draft_add_step(self, STAGE_RAW, &step_final_sigma, 0));
    TRY(draft_add_step(self, STAGE_RAW, &step_lowercase, 0));
    return draft_add_splitter(self, PATTERN, SYNTAX_RUST, FWY_SPLITTER_DROPS_GAPS);
}

/* The bytes come in the order of the characters that spell them: once plain, and once ending a
 * word. */
static fwy_status add_byte_tokens(spelled_bpe *bpe)
{
    for (uint32_t code = 0, id = 0; id < BYTE_COUNT; code++) {
        if (byte_level_byte(code) < 0)
            continue;
        uint8_t text[UTF8_MAX_SIZE + sizeof SUFFIX];
        const size_t size = utf8_write(code, text);
        memcpy(text + size, SUFFIX, sizeof SUFFIX);
        TRY(spelled_bpe_add_token(bpe, (const char *)text, size, id));
        TRY(spelled_bpe_add_token(bpe, (const char *)text, size + strlen(SUFFIX),
                                  BYTE_COUNT + id++));
    }
    return FWY_OK;
}

/* Reads the tokens that the merges make, or else the merges themselves. */
static fwy_status read_merges(spelled_bpe *bpe, vocab_line rest, bool wants_tokens)
{
    SCOPED(bytes_free) bytes joined = {0};
    for (uint32_t rank = 0; rank < MERGE_COUNT;) {
        if (rest.start == rest.end)
            return fail(FWY_BAD_INPUT, "it is cut short: it has %u of CLIP's %d merges", rank,
                        MERGE_COUNT);
        const vocab_line line = line_trim(line_take(&rest));
        if (line.start == line.end)
            continue;
        const char *const space = memchr(line.start, ' ', line_size(line));
        if (!space)
            return fail(FWY_BAD_INPUT, "line %zu is not a pair of tokens", line.number);
        joined.size = 0;
        TRY(bytes_append(&joined, line.start, (size_t)(space - line.start)));
        TRY(bytes_append(&joined, space + 1, (size_t)(line.end - space - 1)));
        const char *const text = (const char *)joined.data;
        TRY(wants_tokens
                ? spelled_bpe_add_token(bpe, text, joined.size, 2 * BYTE_COUNT + rank)
                : spelled_bpe_add_merge(bpe, text, (size_t)(space - line.start), joined.size));
        rank++;
    }
    return FWY_OK;
}

static fwy_status read_model(vocab_draft *self, vocab_line merges)
{
    if (!memmem(merges.start, line_size(merges), SUFFIX, strlen(SUFFIX)))
        return fail(FWY_BAD_INPUT, "these are the merges of a BPE model, without its tokens: give "
                                   "the model's folder or its tokenizer.json");
    self->is_byte_level = true;
    self->header.variant = FWY_TOKENIZE_SPLIT_BPE;
    self->header.flags = FWY_VOCAB_BYTE_UNITS | FWY_VOCAB_MARKS_LAST;
    self->header.unknown_id = FWY_NO_TOKEN;
    COPY_TEXT(self->vocab->decoding.suffix, SUFFIX);
    TRY(add_steps(self));
    SCOPED(spelled_bpe_free) spelled_bpe bpe = {self, SUFFIX};
    TRY(add_byte_tokens(&bpe));
    TRY(read_merges(&bpe, merges, true));
    TRY(read_merges(&bpe, merges, false));
    spelled_bpe_finish(&bpe);

    const uint32_t start_id = 2 * BYTE_COUNT + MERGE_COUNT;
    const uint32_t traits = TOKEN_IS_SPECIAL | TOKEN_IS_NORMALIZED;
    TRY(draft_add_added(self, START_TOKEN, strlen(START_TOKEN), start_id, traits));
    TRY(draft_add_added(self, END_TOKEN, strlen(END_TOKEN), start_id + 1, traits));
    self->vocab->input.max_length = CONTEXT_LENGTH;
    self->vocab->input.pad_id = 0;
    return draft_set_templates(self, start_id, start_id + 1, start_id + 1, 0);
}

fwy_status read_clip_merges(vocab_draft *self, vocab_line file)
{
    TRY(draft_accept_options(self, "a list of merges", 0));
    while (file.start < file.end && !is_clip_merges(line_take(&file)))
        continue;
    const fwy_status status = read_model(self, file);
    return status == FWY_OK ? FWY_OK : fail_within(status, "%s", self->name);
}
