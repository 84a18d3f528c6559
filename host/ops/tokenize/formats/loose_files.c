/* Puts together the tokenizer.json that transformers would make, and reads that. */
#include "ops/tokenize/formats/loose_files.h"

#include "ops/tokenize/formats/folder.h"
#include "ops/tokenize/formats/hugging_face.h"

#define CLIP_SUFFIX "</w>"
#define CLIP_PATTERN                                                                    \
    "<\\|startoftext\\|>|<\\|endoftext\\|>|'s|'t|'re|'ve|'m|'ll|'d|[\\p{L}]+|[\\p{N}]|" \
    "[^\\s\\p{L}\\p{N}]+"

/* Jansson's builders take a NULL, which stands for a failed allocation, and then return one. */

static json_t *byte_level(bool adds_prefix, bool splits)
{
    return json_pack("{sssbsb}", "type", "ByteLevel", "add_prefix_space", adds_prefix, "use_regex",
                     splits);
}

static json_t *split_then(const char *pattern, bool drops_gaps, json_t *next)
{
    return json_pack("{sss[{sss{ss}sssb}o]}", "type", "Sequence", "pretokenizers", "type", "Split",
                     "pattern", "Regex", pattern, "behavior", drops_gaps ? "Removed" : "Isolated",
                     "invert", drops_gaps, next);
}

static json_t *bpe_steps(const model_settings *settings)
{
    const bool adds_prefix = flag_of(settings->config, "add_prefix_space", false);
    if (settings->family == FAMILY_CLIP)
        return json_pack("{s{sss[{ss}{sss{ss}ss}{ss}]}so}", "normalizer", "type", "Sequence",
                         "normalizers", "type", "NFC", "type", "Replace", "pattern", "Regex",
                         "\\s+", "content", " ", "type", "Lowercase", "pre_tokenizer",
                         split_then(CLIP_PATTERN, true, byte_level(false, true)));
    if (settings->family == FAMILY_QWEN2)
        return json_pack(
            "{s{ss}so}", "normalizer", "type", "NFC", "pre_tokenizer",
            split_then(built_in_pattern(FWY_SPLIT_QWEN), false, byte_level(adds_prefix, false)));
    return json_pack("{so}", "pre_tokenizer", byte_level(adds_prefix, true));
}

static fwy_status find_role(const model_settings *settings, const json_t *tokens, const char *role,
                            json_int_t *id)
{
    const char *const token = token_of(settings->config, role);
    *id = integer_of(tokens, token, -1);
    return *id >= 0 ? FWY_OK : fail(FWY_BAD_INPUT, "it lacks the %s \"%.40s\"", role, token);
}

static fwy_status add_template(const model_settings *settings, const json_t *tokens, json_t *root)
{
    const model_family family = settings->family;
    if (family == FAMILY_GPT2 || family == FAMILY_QWEN2)
        return FWY_OK;
    json_int_t start;
    json_int_t end;
    TRY(find_role(settings, tokens, family == FAMILY_CLIP ? "bos_token" : "cls_token", &start));
    TRY(find_role(settings, tokens, family == FAMILY_CLIP ? "eos_token" : "sep_token", &end));
    json_t *const processor =
        json_pack("{sss[sI]s[sI]sbsb}", "type",
                  family == FAMILY_BERT ? "BertProcessing" : "RobertaProcessing", "cls", "", start,
                  "sep", "", end, "trim_offsets",
                  family == FAMILY_ROBERTA && flag_of(settings->config, "trim_offsets", true),
                  "add_prefix_space", flag_of(settings->config, "add_prefix_space", false));
    return json_object_set_new(root, "post_processor", processor) == 0 ? FWY_OK : fail_no_memory();
}

/* It takes over `steps` and `model`. */
static fwy_status read_parts(vocab_draft *self, const model_settings *settings, json_t *steps,
                             json_t *model, const char *decoder)
{
    json_auto_t *root = steps;
    if (json_object_set_new(root, "model", model) != 0 ||
        json_object_set(root, "added_tokens", settings->added) != 0 ||
        json_object_set_new(root, "decoder", json_pack("{ss}", "type", decoder)) != 0)
        return fail_no_memory();
    fwy_status status = add_template(settings, member(model, "vocab"), root);
    if (status == FWY_OK)
        status = read_tokenizer_json(self, root, (json_text){0});
    return status == FWY_OK ? FWY_OK : fail_within(status, "%s", self->name);
}

static fwy_status read_merges(vocab_draft *self, json_t *merges)
{
    SCOPED(bytes_free) bytes text = {0};
    TRY(read_text_beside(self, MERGES_NAME, &text));
    vocab_line file = {(const char *)text.data, (const char *)text.data + text.size};
    while (file.start < file.end) {
        const vocab_line line = line_trim(line_take(&file));
        if (memchr(line.start, '\r', line_size(line)))
            return fail(FWY_BAD_INPUT,
                        "%s: the lines of " MERGES_NAME
                        " end with CR alone; save it with LF or CRLF",
                        self->name);
        if (line.start == line.end || (line.number == 1 && is_clip_merges(line)))
            continue;
        if (json_array_size(merges) == FWY_VOCAB_MAX_RANKS)
            return fail(FWY_BAD_INPUT, "%s: " MERGES_NAME " has over %u merges", self->name,
                        FWY_VOCAB_MAX_RANKS);
        if (json_array_append_new(merges, json_stringn_nocheck(line.start, line_size(line))) != 0)
            return fail_no_memory();
    }
    return json_array_size(merges) > 0
               ? FWY_OK
               : fail(FWY_BAD_INPUT, "%s: " MERGES_NAME " has no merges", self->name);
}

static model_family guess_family(const json_t *tokens)
{
    if (member(tokens, "a" CLIP_SUFFIX))
        return FAMILY_CLIP;
    return !member(tokens, "<|endoftext|>") && member(tokens, "<s>") && member(tokens, "</s>")
               ? FAMILY_ROBERTA
               : FAMILY_GPT2;
}

fwy_status read_loose_bpe(vocab_draft *self, json_t *tokens)
{
    TRY(draft_accept_options(self, "a vocab.json with merges", 0));
    SCOPED(model_settings_free) model_settings settings = {0};
    TRY(read_model_settings(self, BPE_FAMILIES, guess_family(tokens), &settings));
    /* Byte-level BPE spells a space as U+0120. */
    if (!member(tokens, "\u0120"))
        return fail(FWY_BAD_INPUT,
                    "%s: BPE that is not on bytes is not supported without the model's "
                    "tokenizer.json",
                    self->name);
    json_auto_t *merges = json_array();
    TRY(merges ? read_merges(self, merges) : fail_no_memory());
    const bool is_clip = settings.family == FAMILY_CLIP;
    json_t *const model =
        json_pack("{sssOsOssss?}", "type", "BPE", "vocab", tokens, "merges", merges,
                  "end_of_word_suffix", is_clip ? CLIP_SUFFIX : "", "unk_token",
                  is_clip ? token_of(settings.config, "unk_token") : NULL);
    return read_parts(self, &settings, bpe_steps(&settings), model, "ByteLevel");
}

fwy_status read_loose_wordpiece(vocab_draft *self, const model_settings *settings, bert_rules rules,
                                json_t *tokens)
{
    json_t *const steps =
        json_pack("{s{sssbsbsb}s{ss}}", "normalizer", "type", "BertNormalizer", "lowercase",
                  rules.lowercase, "strip_accents", rules.strip_accents, "handle_chinese_chars",
                  rules.isolate_ideographs, "pre_tokenizer", "type", "BertPreTokenizer");
    json_t *const model = json_pack("{sssOss}", "type", "WordPiece", "vocab", tokens, "unk_token",
                                    token_of(settings->config, "unk_token"));
    return read_parts(self, settings, steps, model, "WordPiece");
}
