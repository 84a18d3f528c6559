/* A .tiktoken file. Each line is "BASE64 RANK"; the split rule and special tokens come from the
 * encoding that the caller names. */
#include "ops/tokenize/vocab_lines.h"

#include <inttypes.h>
#include <strings.h>

#define MAX_SPECIAL_TOKENS 5

typedef struct tiktoken_encoding {
    const char *name;
    fwy_bpe_split split;
    uint32_t rank_count;
    const char *first_merges; /* tokens 256 to 271 end to end, which tell the published file */
    struct {
        const char *text;
        uint32_t id;
    } special[MAX_SPECIAL_TOKENS];
} tiktoken_encoding;

static const tiktoken_encoding encodings[] = {
    {"r50k",
     FWY_SPLIT_R50K,
     50256,
     " t aheinreon theer sat w oen citis",
     {{"<|endoftext|>", 50256}}},
    {"cl100k",
     FWY_SPLIT_CL100K,
     100256,
     "      in t        er   on areatstenor th\n\n",
     {{"<|endoftext|>", 100257},
      {"<|fim_prefix|>", 100258},
      {"<|fim_middle|>", 100259},
      {"<|fim_suffix|>", 100260},
      {"<|endofprompt|>", 100276}}},
    {"o200k",
     FWY_SPLIT_O200K,
     199998,
     "      iner t aenonre satores        an   ",
     {{"<|endoftext|>", 199999}, {"<|endofprompt|>", 200018}}},
};

/* Stops once the token is past the size limit. */
static bool decode_base64(vocab_line text, token_text *token)
{
    static const char alphabet[] =
        "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    if (text.start == text.end || line_size(text) % 4 != 0)
        return false;
    for (int padding = 0; padding < 2 && text.end[-1] == '='; padding++)
        text.end--;
    uint32_t bits = 0;
    uint32_t bit_count = 0;
    for (token->size = 0; text.start < text.end && token->size <= FWY_VOCAB_MAX_TOKEN_SIZE;) {
        const char *const digit = memchr(alphabet, *text.start++, sizeof alphabet - 1);
        if (!digit)
            return false;
        bits = bits << 6 | (uint32_t)(digit - alphabet);
        bit_count += 6;
        if (bit_count >= 8) {
            bit_count -= 8;
            token->data[token->size++] = (uint8_t)(bits >> bit_count);
        }
    }
    return true;
}

static int64_t parse_rank_line(vocab_line text, token_text *token)
{
    const int64_t rank = line_take_last_number(&text);
    return decode_base64(text, token) ? rank : -1;
}

bool is_tiktoken(vocab_line first)
{
    token_text token;
    return parse_rank_line(first, &token) >= 0;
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

/* tiktoken joins any two neighbours that make a token, so each way to split a token into two others
 * is a merge. */
static fwy_status list_merges(vocab_draft *self, const token_index *index)
{
    for (unsigned byte = 0; byte <= UINT8_MAX; byte++)
        if (token_index_find(index, &(uint8_t){byte}, 1) == FWY_NO_TOKEN)
            return fail(FWY_BAD_INPUT, "byte 0x%02x has no token", byte);
    for (uint32_t i = 0; i < token_list_count(index->list); i++) {
        const token_entry whole = token_list_entries(index->list)[i];
        const uint8_t *const text = index->list->text.data + whole.offset;
        for (uint32_t cut = 1; cut < whole.size; cut++) {
            fwy_bpe_merge merge = {token_index_find(index, text, cut), FWY_NO_TOKEN, whole.value,
                                   whole.value};
            if (merge.left != FWY_NO_TOKEN)
                merge.right = token_index_find(index, text + cut, whole.size - cut);
            if (merge.right != FWY_NO_TOKEN)
                TRY(bytes_append(&self->merges, &merge, sizeof merge));
        }
    }
    return FWY_OK;
}

/* Anyone may train a smaller vocabulary for an encoding's split rule, so a short file is an error
 * only if it begins as a published one does. */
static fwy_status check_ranks(const token_list *ranks, const tiktoken_encoding *chosen)
{
    const size_t single_bytes = UINT8_MAX + 1;
    for (const tiktoken_encoding *known = encodings; known < encodings + COUNT_OF(encodings);
         known++) {
        const size_t size = strlen(known->first_merges);
        if (known != chosen && known->rank_count == ranks->id_count)
            return fail(FWY_BAD_ARGUMENT, "its %" PRIu32 " ranks are those of %s, not %s",
                        ranks->id_count, known->name, chosen->name);
        if (token_list_count(ranks) < known->rank_count &&
            ranks->text.size >= single_bytes + size &&
            memcmp(ranks->text.data + single_bytes, known->first_merges, size) == 0)
            return fail(FWY_BAD_INPUT,
                        "it is cut short: it has %" PRIu32 " of the %" PRIu32 " ranks of %s",
                        token_list_count(ranks), known->rank_count, known->name);
    }
    if (ranks->id_count > chosen->rank_count)
        return fail(FWY_BAD_ARGUMENT, "it has %" PRIu32 " ranks, and %s only %" PRIu32,
                    ranks->id_count, chosen->name, chosen->rank_count);
    return FWY_OK;
}

static fwy_status apply_encoding(vocab_draft *self, const tiktoken_encoding *chosen)
{
    TRY(check_ranks(&self->decoded, chosen));
    TRY(decode_table_build(&self->bpe_tokens, &self->decoded, true));
    SCOPED(token_index_free) token_index index = {0};
    TRY(token_index_build(&index, &self->decoded));
    TRY(list_merges(self, &index));
    for (size_t i = 0; i < MAX_SPECIAL_TOKENS && chosen->special[i].text; i++)
        TRY(draft_add(self, FWY_ROOT_ADDED, chosen->special[i].text,
                      strlen(chosen->special[i].text), chosen->special[i].id, FWY_TOKEN_SPECIAL));
    self->header.variant = FWY_TOKENIZE_BPE;
    self->header.split = chosen->split;
    self->header.flags = FWY_VOCAB_WHOLE_PIECES;
    self->vocab->special_is_text = true;
    return draft_describe_bpe_chars(self, false);
}

/* The name may end in "_base", as tiktoken's own names do. */
static const tiktoken_encoding *find_encoding(const char *name)
{
    for (const tiktoken_encoding *known = encodings;
         name && known < encodings + COUNT_OF(encodings); known++) {
        const size_t size = strlen(known->name);
        if (strncasecmp(name, known->name, size) == 0 &&
            (!name[size] || strcasecmp(name + size, "_base") == 0))
            return known;
    }
    return NULL;
}

fwy_status read_tiktoken(vocab_draft *self, vocab_line file)
{
    TRY(draft_accept_options(self, "a .tiktoken file", OPTION_ENCODING));
    const tiktoken_encoding *const chosen = find_encoding(self->options.encoding);
    if (!chosen)
        return fail(FWY_BAD_ARGUMENT,
                    "%s: a .tiktoken file needs its encoding named: r50k, cl100k or o200k",
                    self->name);
    TRY(lines_parse(self, file, read_rank_line));
    const fwy_status status = apply_encoding(self, chosen);
    return status == FWY_OK ? FWY_OK : fail_within(status, "%s", self->name);
}
