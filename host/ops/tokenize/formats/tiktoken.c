/* A rank file, such as a .tiktoken or Llama's tokenizer.model. Each line is "BASE64 RANK". The
 * split rule and the special tokens are in the model's code and not in the file, so they come from
 * an encoding: the one that the caller names, or else the published one that has such ranks. */
#include "ops/tokenize/formats/vocab_lines.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

#include "ops/tokenize/formats/base64.h"
#include "ops/tokenize/formats/ranks.h"

#define WHISPER_TIME_STEPS 1501

typedef struct rank_encoding {
    const char *name;
    fwy_bpe_split split;
    uint32_t rank_count;
    const char *first_merges; /* tokens 256 to 271 end to end, which tell the published file */

    /* The special tokens that follow the ranks, without their "<|" and "|>". "a#2-4" stands for a2,
     * a3 and a4, and "#1-3" for three ids that have no token. */
    const char *special;
    bool starts_with_special; /* a model's input starts with the first of them */
    bool needs_nfc;           /* and its special tokens are allowed */
    bool has_timestamps;
} rank_encoding;

#define RESERVED "reserved_special_token_#"
#define CL100K_MERGES "      in t        er   on areatstenor th\n\n"

static const rank_encoding encodings[] = {
    {"r50k", FWY_SPLIT_R50K, 50256, " t aheinreon theer sat w oen citis", "endoftext"},
    {"cl100k", FWY_SPLIT_CL100K, 100256, CL100K_MERGES,
     "#1-1 endoftext fim_prefix fim_middle fim_suffix #1-15 endofprompt"},
    {"o200k", FWY_SPLIT_O200K, 199998, "      iner t aenonre satores        an   ",
     "#1-1 endoftext #1-18 endofprompt"},
    {"llama3", FWY_SPLIT_LLAMA3, 128000, CL100K_MERGES,
     "begin_of_text end_of_text " RESERVED "0-1 finetune_right_pad_id step_id start_header_id "
     "end_header_id eom_id eot_id python_tag image " RESERVED "2-245",
     .starts_with_special = true},
    {"llama4", FWY_SPLIT_O200K, 200000, "      erin ton aenesat \xd0or s dan c",
     "begin_of_text end_of_text fim_prefix fim_middle fim_suffix header_start header_end eom eot "
     "step text_post_train_" RESERVED "0-5 python_start python_end finetune_right_pad "
     "text_post_train_" RESERVED "8-68 image_start image_end vision_" RESERVED "0-1 "
     "tile_x_separator tile_y_separator vision_" RESERVED "2-5 image vision_" RESERVED "6-6 patch "
     "vision_" RESERVED "7-1047 reasoning_" RESERVED "0-7 reasoning_thinking_start "
     "reasoning_thinking_end " RESERVED "0-903",
     .starts_with_special = true},
    {"qwen", FWY_SPLIT_QWEN, 151643, CL100K_MERGES, "endoftext im_start im_end extra_#0-204",
     .needs_nfc = true},
    {"whisper", FWY_SPLIT_R50K, 50257, " t a thiner w sou thereonaten citis",
     "endoftext startoftranscript en zh de es ru ko fr ja pt tr pl ca nl ar sv it id hi fi vi he "
     "uk el ms cs ro da hu ta no th ur hr bg lt la mi ml cy sk te fa lv bn sr az sl kn et mk br eu "
     "is hy ne mn bs kk sq sw gl mr pa si km sn yo so af oc ka be tg sd gu am yi lo uz fo ht ps tk "
     "nn mt sa lb my bo tl mg as tt haw ln ha ba jw su translate transcribe startoflm startofprev "
     "nospeech notimestamps",
     .has_timestamps = true},
};

#define ENCODING_NAMES "r50k, cl100k, o200k, llama3, llama4, qwen or whisper"

/* Whisper writes an empty token as "=". */
static int64_t parse_rank_line(vocab_line text, token_text *token)
{
    const int64_t rank = line_take_last_number(&text);
    token->size = 0;
    const bool is_token =
        text_equals(text.start, line_size(text), "=") ||
        (text.start < text.end && decode_base64(text.start, line_size(text), token->data,
                                                FWY_VOCAB_MAX_TOKEN_SIZE + 1, &token->size));
    return is_token ? rank : -1;
}

bool is_tiktoken(vocab_line first)
{
    token_text token;
    return parse_rank_line(first, &token) >= 0 && token.size > 0;
}

static fwy_status read_rank_line(vocab_draft *self, vocab_line text)
{
    text = line_trim(text);
    if (text.start == text.end)
        return FWY_OK;
    token_text token;
    const int64_t rank = parse_rank_line(text, &token);
    if (rank < 0)
        return fail(FWY_BAD_INPUT,
                    "expected a token in base64 and its rank; the line is damaged or cut short");
    return token_list_add(&self->decoded, token.data, token.size, rank, 0);
}

static bool begins_like(const token_list *ranks, const rank_encoding *known)
{
    const size_t single_bytes = UINT8_MAX + 1;
    return ranks->text.size >= single_bytes &&
           text_starts_with(ranks->text.data + single_bytes, ranks->text.size - single_bytes,
                            known->first_merges);
}

/* Anyone may train a smaller vocabulary for an encoding's split rule, so a short file is an error
 * only if it begins as a published one does. */
static fwy_status check_ranks(const token_list *ranks, const rank_encoding *chosen)
{
    const rank_encoding *likeliest = begins_like(ranks, chosen) ? chosen : NULL;
    for (const rank_encoding *known = encodings; known < encodings + COUNT_OF(encodings); known++) {
        if (known != chosen && known->rank_count == ranks->id_count &&
            (known->split != chosen->split || begins_like(ranks, known)))
            return fail(FWY_BAD_ARGUMENT, "its %" PRIu32 " ranks are those of %s, not %s",
                        ranks->id_count, known->name, chosen->name);
        likeliest = !likeliest && begins_like(ranks, known) ? known : likeliest;
    }
    if (likeliest && token_list_count(ranks) < likeliest->rank_count)
        return fail(FWY_BAD_INPUT,
                    "it is cut short: it has %" PRIu32 " of the %" PRIu32 " ranks of %s",
                    token_list_count(ranks), likeliest->rank_count, likeliest->name);
    if (ranks->id_count > chosen->rank_count)
        return fail(FWY_BAD_ARGUMENT, "it has %" PRIu32 " ranks, and %s only %" PRIu32,
                    ranks->id_count, chosen->name, chosen->rank_count);
    return FWY_OK;
}

static fwy_status add_special_tokens(vocab_draft *self, const rank_encoding *chosen)
{
    const uint32_t traits = TOKEN_IS_SPECIAL | (chosen->needs_nfc ? TOKEN_IS_NORMALIZED : 0);
    uint32_t id = chosen->rank_count;
    char token[FWY_VOCAB_MAX_TOKEN_SIZE];
    for (const char *next = chosen->special; *next; next += strspn(next, " ")) {
        const int size = (int)strcspn(next, "# ");
        char *end = (char *)next + size;
        const bool is_range = *end == '#';
        const long first = is_range ? strtol(end + 1, &end, 10) : 0;
        const long last = is_range ? strtol(end + 1, &end, 10) : 0;
        for (long number = first; number <= last; number++, id++) {
            (void)snprintf(token, sizeof token, "<|%.*s%.*ld|>", size, next, is_range, number);
            if (size > 0)
                TRY(draft_add_added(self, token, strlen(token), id, traits));
        }
        next = end;
    }
    for (unsigned step = 0; chosen->has_timestamps && step < WHISPER_TIME_STEPS; step++) {
        (void)snprintf(token, sizeof token, "<|%u.%02u|>", step / 50, step % 50 * 2);
        TRY(draft_add_added(self, token, strlen(token), id++, traits));
    }
    return FWY_OK;
}

static fwy_status apply_encoding(vocab_draft *self, const rank_encoding *chosen)
{
    TRY(check_ranks(&self->decoded, chosen));
    draft_digest(self, chosen->name, strlen(chosen->name));
    if (chosen->needs_nfc)
        TRY(draft_add_step(self, STAGE_RAW, &step_normal_form, FORM_COMPOSES | FORM_IS_CURRENT));
    TRY(draft_from_ranks(self, built_in_pattern(chosen->split)));
    self->vocab->special_is_text = !chosen->needs_nfc;
    if (chosen->starts_with_special)
        TRY(draft_set_templates(self, chosen->rank_count, FWY_NO_TOKEN, chosen->rank_count, 1));
    return add_special_tokens(self, chosen);
}

/* The name may end in "_base", as tiktoken's own names do. */
static bool is_named(const rank_encoding *known, const char *name)
{
    const size_t size = strlen(known->name);
    return strncasecmp(name, known->name, size) == 0 &&
           (!name[size] || strcasecmp(name + size, "_base") == 0);
}

fwy_status read_tiktoken(vocab_draft *self, vocab_line file)
{
    TRY(draft_accept_options(self, "a .tiktoken file", OPTION_ENCODING));
    TRY(lines_parse(self, file, read_rank_line));
    const char *const name = self->options.encoding;
    const token_list *const ranks = &self->decoded;
    for (const rank_encoding *known = encodings; known < encodings + COUNT_OF(encodings); known++) {
        if (name ? !is_named(known, name)
                 : known->rank_count != token_list_count(ranks) || !begins_like(ranks, known))
            continue;
        const fwy_status status = apply_encoding(self, known);
        return status == FWY_OK ? FWY_OK : fail_within(status, "%s", self->name);
    }
    return fail(FWY_BAD_ARGUMENT,
                "%s: a .tiktoken file that is not a whole published one needs its encoding "
                "named: " ENCODING_NAMES,
                self->name);
}
