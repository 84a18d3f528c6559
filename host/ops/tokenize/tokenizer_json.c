/* Hugging Face's tokenizer.json. Each part is either recognised exactly or refused by name. The
 * post-processor is left out: it only adds ids round a text, and only on request. */
#include "ops/tokenize/draft.h"

#include <jansson.h>
#include <stdio.h>
#include <stdlib.h>

#include "ops/tokenize/nfc.h"
#include "ops/tokenize/unicode.h"

#define unsupported(format, ...) fail(FWY_BAD_INPUT, format " is not supported", __VA_ARGS__)

/* Returns NULL if the member is missing or is JSON's null. */
static json_t *member(const json_t *object, const char *key)
{
    json_t *const value = json_object_get(object, key);
    return json_is_null(value) ? NULL : value;
}

static const char *string_of(const json_t *object, const char *key, const char *otherwise)
{
    const char *const value = json_string_value(member(object, key));
    return value ? value : otherwise;
}

static bool flag_of(const json_t *object, const char *key, bool otherwise)
{
    const json_t *const value = member(object, key);
    return value ? json_is_true(value) : otherwise;
}

static const char *type_of(const json_t *part)
{
    return string_of(part, "type", "(none)");
}

static bool has_type(const json_t *part, const char *type)
{
    return strcmp(type_of(part), type) == 0;
}

/* Returns step number `index` of a normaliser or pre-tokenizer, or NULL past the end. A part that
 * is not a Sequence has one step. */
static const json_t *step_of(const json_t *part, const char *list_key, size_t index)
{
    if (has_type(part, "Sequence"))
        return json_array_get(member(part, list_key), index);
    return index == 0 ? part : NULL;
}

static const json_t *normalizer(const json_t *root, size_t index)
{
    return step_of(member(root, "normalizer"), "normalizers", index);
}

static const json_t *pre_tokenizer(const json_t *root, size_t index)
{
    return step_of(member(root, "pre_tokenizer"), "pretokenizers", index);
}

/* Refuses any steps beyond those that have been recognised. */
static fwy_status refuse_other_steps(const json_t *root, size_t normalizers, size_t pre_tokenizers)
{
    if (normalizer(root, normalizers))
        return unsupported("the normalizer %s", type_of(normalizer(root, normalizers)));
    if (pre_tokenizer(root, pre_tokenizers))
        return unsupported("the pre-tokenizer %s", type_of(pre_tokenizer(root, pre_tokenizers)));
    return FWY_OK;
}

static fwy_status id_of(const json_t *value, const char *token, int64_t *id)
{
    *id = json_integer_value(value);
    if (!json_is_integer(value))
        return fail(FWY_BAD_INPUT, "the id of \"%.40s\" is not an integer", token);
    return FWY_OK;
}

/* ---- Added tokens --------------------------------------------------------------------------- */

/* The option of an added token that cannot be honoured, or NULL. */
static const char *unsupported_option(const vocab_draft *self, const json_t *added,
                                      bool is_normalized)
{
    const json_t *const content = member(added, "content");
    if (flag_of(added, "single_word", false))
        return "single_word";
    /* WordPiece drops white space anyway, so stripping it changes nothing. */
    if (self->header.variant == FWY_TOKENIZE_WORDPIECE)
        return is_normalized ? "normalized" : NULL;
    if (flag_of(added, "rstrip", false))
        return "rstrip";
    const uint8_t *const text = (const uint8_t *)json_string_value(content);
    const size_t size = json_string_length(content);
    if (is_normalized && self->vocab->needs_nfc && nfc_find_active(text, size, 0) < size)
        return "normalized, with a combining character,";
    return NULL;
}

typedef struct added_token_ids {
    json_t *known; /* the model's tokens, and those added so far */
    int64_t next;
} added_token_ids;

/* Hugging Face ignores the id in the file: a known token keeps its own, and the others count on
 * from the number of the model's tokens. */
static fwy_status number_added_token(added_token_ids *ids, const char *text, size_t size,
                                     int64_t *id)
{
    const bool can_be_key = strlen(text) == size;
    const json_t *const known = can_be_key ? json_object_get(ids->known, text) : NULL;
    *id = known ? json_integer_value(known) : ids->next++;
    if (can_be_key && !known && json_object_set_new(ids->known, text, json_integer(*id)) != 0)
        return fail_no_memory();
    return FWY_OK;
}

static fwy_status read_added_token(vocab_draft *self, const json_t *added, added_token_ids *ids)
{
    const char *const text = string_of(added, "content", NULL);
    if (!text)
        return fail(FWY_BAD_INPUT, "an added token has no content");
    const size_t size = json_string_length(member(added, "content"));
    if (size == 0)
        return FWY_OK;
    int64_t id;
    TRY(number_added_token(ids, text, size, &id));
    const bool is_special = flag_of(added, "special", false);
    const bool is_normalized = flag_of(added, "normalized", !is_special);

    const char *const option = unsupported_option(self, added, is_normalized);
    if (option && !is_special)
        return unsupported("%s on the added token \"%.40s\"", option, text);
    if (option)
        (void)snprintf(self->vocab->special_refusal, VOCAB_REFUSAL_SIZE,
                       "%s on the special token \"%.40s\" is not supported", option, text);

    uint32_t marks = is_special ? FWY_TOKEN_SPECIAL : 0;
    if (self->header.variant == FWY_TOKENIZE_BPE && flag_of(added, "lstrip", false))
        marks |= FWY_TOKEN_EATS_SPACE;
    return draft_add(self, is_normalized ? FWY_ROOT_ADDED_LATE : FWY_ROOT_ADDED, text, size, id,
                     marks);
}

/* ---- WordPiece ------------------------------------------------------------------------------ */

static fwy_status read_wordpiece_settings(vocab_draft *self, const json_t *root,
                                          const json_t *model)
{
    const bool normalizes = has_type(normalizer(root, 0), "BertNormalizer");
    const bool splits = has_type(pre_tokenizer(root, 0), "BertPreTokenizer");
    TRY(refuse_other_steps(root, normalizes, splits));
    if (!normalizes || !splits)
        return unsupported("WordPiece without %s", splits ? "BertNormalizer" : "BertPreTokenizer");
    if (!flag_of(normalizer(root, 0), "clean_text", true))
        return unsupported("%s", "BertNormalizer without clean_text");
    const char *const prefix = string_of(model, "continuing_subword_prefix", WORDPIECE_PREFIX);
    if (strcmp(prefix, WORDPIECE_PREFIX) != 0)
        return unsupported("the continuing_subword_prefix \"%.40s\"", prefix);

    const json_t *const limit = member(model, "max_input_chars_per_word");
    const json_int_t word_chars = limit ? json_integer_value(limit) : WORDPIECE_DEFAULT_WORD_CHARS;
    if (word_chars < 1 || word_chars > FWY_VOCAB_MAX_WORD_CHARS)
        return unsupported("max_input_chars_per_word outside 1 to %d", FWY_VOCAB_MAX_WORD_CHARS);
    const char *const unknown = string_of(model, "unk_token", "[UNK]");
    const json_t *const unknown_id = member(member(model, "vocab"), unknown);
    if (!unknown_id)
        return fail(FWY_BAD_INPUT, "the unk_token \"%.40s\" is not in the vocabulary", unknown);

    self->header.variant = FWY_TOKENIZE_WORDPIECE;
    self->header.max_word_chars = (uint32_t)word_chars;
    self->header.unknown_id = (uint32_t)json_integer_value(unknown_id);
    self->vocab->cleans_up_spaces = flag_of(member(root, "decoder"), "cleanup", true);
    return FWY_OK;
}

static fwy_status read_wordpiece(vocab_draft *self, const json_t *root, const json_t *model)
{
    TRY(read_wordpiece_settings(self, root, model));
    json_t *const tokens = member(model, "vocab");
    const char *text;
    const json_t *value;
    json_object_foreach(tokens, text, value)
    {
        int64_t id;
        TRY(id_of(value, text, &id));
        TRY(draft_add_wordpiece(self, text, strlen(text), id));
    }
    const json_t *const bert = normalizer(root, 0);
    const bool lowercase = flag_of(bert, "lowercase", true);
    return draft_describe_bert_chars(
        self, (bert_rules){lowercase, flag_of(bert, "strip_accents", lowercase),
                           flag_of(bert, "handle_chinese_chars", true)});
}

/* ---- Byte-level BPE ------------------------------------------------------------------------- */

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

/* The first pattern is the one that ByteLevel uses when there is no Split. */
static const split_pattern patterns[] = {
    {"'s|'t|'re|'ve|'m|'ll|'d| ?\\p{L}+| ?\\p{N}+|" SYMBOLS "|\\s+(?!\\S)|\\s+", FWY_SPLIT_R50K},
    {CONTRACTIONS "|" PREFIX "\\p{L}+|\\p{N}{1,3}|" SYMBOLS "[\\r\\n]*" SPACES, FWY_SPLIT_LLAMA3},
    {CONTRACTIONS "|" PREFIX "\\p{L}+|\\p{N}|" SYMBOLS "[\\r\\n]*" SPACES, FWY_SPLIT_QWEN},
    {CONTRACTIONS "|" PREFIX "[\\p{L}\\p{M}]+|\\p{N}| ?[^\\s\\p{L}\\p{M}\\p{N}]+[\\r\\n]*" SPACES,
     FWY_SPLIT_QWEN, true},
    {PREFIX CAPITALS "*" SMALLS "+" CONTRACTIONS "?|" PREFIX CAPITALS "+" SMALLS "*" CONTRACTIONS
                     "?|\\p{N}{1,3}|" SYMBOLS "[\\r\\n/]*" SPACES,
     FWY_SPLIT_O200K},
};

static fwy_status read_split(const json_t *split, const split_pattern **pattern)
{
    /* Every character is in some match, so these two settings come to the same. */
    const char *const behavior = string_of(split, "behavior", "(none)");
    if (strcmp(behavior, flag_of(split, "invert", false) ? "Removed" : "Isolated") != 0)
        return unsupported("the Split behavior %s", behavior);
    const json_t *const given = member(split, "pattern");
    const char *const regex = string_of(given, "Regex", "");
    for (*pattern = patterns; *pattern < patterns + COUNT_OF(patterns); ++*pattern)
        if (strcmp((*pattern)->regex, regex) == 0)
            return FWY_OK;
    return unsupported("the Split pattern \"%.400s\"", string_of(given, "String", regex));
}

static fwy_status read_bpe_steps(vocab_draft *self, const json_t *root)
{
    const split_pattern *pattern = patterns;
    const bool has_split = has_type(pre_tokenizer(root, 0), "Split");
    if (has_split)
        TRY(read_split(pre_tokenizer(root, 0), &pattern));
    const json_t *const byte_level = pre_tokenizer(root, has_split);
    const bool is_byte_level = has_type(byte_level, "ByteLevel");
    self->vocab->needs_nfc = has_type(normalizer(root, 0), "NFC");
    TRY(refuse_other_steps(root, self->vocab->needs_nfc, (size_t)has_split + is_byte_level));
    if (!is_byte_level)
        return unsupported("%s", "BPE without the ByteLevel pre-tokenizer");
    if (flag_of(byte_level, "add_prefix_space", true))
        return unsupported("%s", "add_prefix_space");
    if (flag_of(byte_level, "use_regex", true) == has_split)
        return unsupported("ByteLevel %s",
                           has_split ? "with use_regex after Split" : "without use_regex or Split");
    self->header.variant = FWY_TOKENIZE_BPE;
    self->header.split = pattern->split;
    return draft_describe_bpe_chars(self, pattern->marks_are_letters);
}

static fwy_status read_bpe_settings(vocab_draft *self, const json_t *model)
{
    if (flag_of(model, "byte_fallback", false))
        return unsupported("%s", "byte_fallback");
    if (json_number_value(member(model, "dropout")) != 0)
        return unsupported("%s", "dropout");
    static const char *const affixes[] = {"continuing_subword_prefix", "end_of_word_suffix"};
    for (size_t i = 0; i < COUNT_OF(affixes); i++)
        if (*string_of(model, affixes[i], ""))
            return unsupported("%s", affixes[i]);
    self->header.flags = flag_of(model, "ignore_merges", false) ? FWY_VOCAB_WHOLE_PIECES : 0;
    return FWY_OK;
}

/* Printable Latin-1 characters stand for their own bytes. The other bytes, in order, are spelt from
 * U+0100 on. Returns -1 for a character that stands for none. */
static int byte_of(uint32_t code)
{
    static const struct {
        uint32_t first;
        uint32_t last;
        int first_byte;
    } ranges[] = {{0x21, 0x7e, 0x21},   {0xa1, 0xac, 0xa1},   {0xae, 0xff, 0xae},
                  {0x100, 0x120, 0x00}, {0x121, 0x142, 0x7f}, {0x143, 0x143, 0xad}};
    for (size_t i = 0; i < COUNT_OF(ranges); i++)
        if (code >= ranges[i].first && code <= ranges[i].last)
            return ranges[i].first_byte + (int)(code - ranges[i].first);
    return -1;
}

/* Appends the bytes that `text` stands for to `result`, which must have room. Returns false if it
 * is not a byte-level token. */
static bool append_bytes_of(bytes *result, const char *text, size_t size)
{
    for (size_t at = 0; at < size;) {
        const int byte = byte_of(utf8_next((const uint8_t *)text, size, &at));
        if (byte < 0)
            return false;
        result->data[result->size++] = (uint8_t)byte;
    }
    return size > 0;
}

typedef struct bpe_reader {
    vocab_draft *draft;
    token_list tokens;
    token_index index;
    bytes scratch;
} bpe_reader;

static fwy_status read_bpe_tokens(bpe_reader *self, json_t *tokens)
{
    const char *text;
    const json_t *value;
    json_object_foreach(tokens, text, value)
    {
        int64_t id;
        TRY(id_of(value, text, &id));
        self->scratch.size = 0;
        TRY(bytes_reserve(&self->scratch, strlen(text)));
        if (append_bytes_of(&self->scratch, text, strlen(text))) {
            TRY(token_list_add(&self->tokens, self->scratch.data, self->scratch.size, id, 0));
            TRY(token_list_add(&self->draft->decoded, self->scratch.data, self->scratch.size, id,
                               0));
        } else {
            TRY(token_list_add(&self->draft->decoded, text, strlen(text), id, 0));
        }
    }
    TRY(decode_table_build(&self->draft->bpe_tokens, &self->tokens, true));
    return token_index_build(&self->index, &self->tokens);
}

/* A merge is "LEFT RIGHT" or ["LEFT", "RIGHT"]. */
static fwy_status read_merge(bpe_reader *self, const json_t *item, uint32_t rank)
{
    const char *left = json_string_value(item);
    const char *right = left ? strchr(left, ' ') : NULL;
    size_t left_size = right ? (size_t)(right++ - left) : 0;
    if (json_array_size(item) == 2) {
        left = json_string_value(json_array_get(item, 0));
        right = json_string_value(json_array_get(item, 1));
        left_size = left ? strlen(left) : 0;
    }
    if (!left || !right)
        return fail(FWY_BAD_INPUT, "it is not a pair of tokens");

    bytes *const text = &self->scratch;
    text->size = 0;
    TRY(bytes_reserve(text, left_size + strlen(right)));
    const bool has_left = append_bytes_of(text, left, left_size);
    const size_t cut = text->size;
    const bool has_both = has_left && append_bytes_of(text, right, strlen(right));
    const fwy_bpe_merge merge = {token_index_find(&self->index, text->data, cut),
                                 token_index_find(&self->index, text->data + cut, text->size - cut),
                                 token_index_find(&self->index, text->data, text->size), rank};
    if (!has_both || merge.left == FWY_NO_TOKEN || merge.right == FWY_NO_TOKEN ||
        merge.joined == FWY_NO_TOKEN)
        return fail(FWY_BAD_INPUT, "a part or the result of it is not a byte-level token");
    return bytes_append(&self->draft->merges, &merge, sizeof merge);
}

/* Sorts by pair, and puts the highest rank of each pair first. */
static int compare_merges(const void *left, const void *right)
{
    const fwy_bpe_merge *const a = left;
    const fwy_bpe_merge *const b = right;
    if (a->left != b->left)
        return (int)a->left - (int)b->left;
    return a->right != b->right ? (int)a->right - (int)b->right : (int)b->rank - (int)a->rank;
}

/* Hugging Face keeps the last rank of a pair that is listed more than once. */
static void drop_repeated_merges(bytes *array)
{
    fwy_bpe_merge *const merges = (fwy_bpe_merge *)array->data;
    const size_t count = array->size / sizeof *merges;
    if (count == 0)
        return;
    qsort(merges, count, sizeof *merges, compare_merges);
    size_t kept = 1;
    for (size_t i = 1; i < count; i++)
        if (merges[i].left != merges[kept - 1].left || merges[i].right != merges[kept - 1].right)
            merges[kept++] = merges[i];
    array->size = kept * sizeof *merges;
}

static void free_bpe_reader(bpe_reader *self)
{
    token_index_free(&self->index);
    token_list_free(&self->tokens);
    bytes_free(&self->scratch);
}

static fwy_status read_bpe(vocab_draft *self, const json_t *root, const json_t *model)
{
    TRY(read_bpe_settings(self, model));
    TRY(read_bpe_steps(self, root));
    SCOPED(free_bpe_reader) bpe_reader reader = {self};
    TRY(read_bpe_tokens(&reader, member(model, "vocab")));
    for (unsigned byte = 0; byte <= UINT8_MAX && member(model, "unk_token"); byte++)
        if (token_index_find(&reader.index, &(uint8_t){byte}, 1) == FWY_NO_TOKEN)
            return unsupported("an unk_token for bytes that have no token, such as 0x%02x,", byte);

    const json_t *const merges = member(model, "merges");
    if (!json_is_array(merges) || json_array_size(merges) > FWY_VOCAB_MAX_RANKS)
        return fail(FWY_BAD_INPUT, "model.merges is not a list of at most %u merges",
                    FWY_VOCAB_MAX_RANKS);
    for (uint32_t rank = 0; rank < json_array_size(merges); rank++) {
        const fwy_status status = read_merge(&reader, json_array_get(merges, rank), rank);
        if (status != FWY_OK)
            return fail_within(status, "merge %u", rank);
    }
    drop_repeated_merges(&self->merges);
    return FWY_OK;
}

fwy_status read_tokenizer_json(vocab_draft *self, const json_t *root)
{
    static const char *const refused[] = {"truncation", "padding"};
    for (size_t i = 0; i < COUNT_OF(refused); i++)
        if (member(root, refused[i]))
            return fail(FWY_BAD_INPUT, "%s is not supported; set it to null", refused[i]);

    /* Older files give no type. */
    const json_t *const model = member(root, "model");
    const bool has_token_map = json_is_object(member(model, "vocab"));
    const char *guess = has_token_map ? "WordLevel" : "Unigram";
    if (member(model, "merges"))
        guess = "BPE";
    else if (member(model, "continuing_subword_prefix"))
        guess = "WordPiece";
    const char *const type = string_of(model, "type", guess);
    const bool is_bpe = strcmp(type, "BPE") == 0;
    if (!is_bpe && strcmp(type, "WordPiece") != 0)
        return unsupported("the model %s", type);
    if (!has_token_map)
        return fail(FWY_BAD_INPUT, "model.vocab is not an object");
    TRY(is_bpe ? read_bpe(self, root, model) : read_wordpiece(self, root, model));

    const json_t *const added = member(root, "added_tokens");
    added_token_ids ids = {member(model, "vocab"),
                           (int64_t)json_object_size(member(model, "vocab"))};
    for (size_t i = 0; i < json_array_size(added); i++)
        TRY(read_added_token(self, json_array_get(added, i), &ids));
    return FWY_OK;
}
