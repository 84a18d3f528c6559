/* Opening a vocabulary, and asking about it. */
#include "ops/tokenize/vocab.h"

#include <stdlib.h>
#include <sys/stat.h>

#include "base/options.h"
#include "io/file.h"
#include "ops/tokenize/formats/folder.h"
#include "ops/tokenize/formats/vocab_lines.h"

#define MAX_FILE_SIZE (256 * MIB)

static size_t skip_space(const char *text, size_t size, size_t at)
{
    while (at < size && text[at] && strchr(" \t\r\n", text[at]))
        at++;
    return at;
}

/* An opening bracket does not prove that it is JSON, since a vocab.txt starts with "[PAD]". */
static bool is_json(const char *text, size_t size)
{
    const size_t first = skip_space(text, size, 0);
    if (first == size || (text[first] != '{' && text[first] != '['))
        return false;
    const size_t second = skip_space(text, size, first + 1);
    return second < size && strchr("\"]}", text[second]);
}

static fwy_status read_text_vocab(vocab_draft *self, const char *text, size_t size)
{
    vocab_line file = {text, text + size};
    while (file.end > file.start && (file.end[-1] == '\n' || file.end[-1] == '\r'))
        file.end--;
    if (file.start == file.end)
        return fail(FWY_BAD_INPUT, "%s: there are no tokens", self->name);
    if (memchr(text, '\r', line_size(file)) && !memchr(text, '\n', line_size(file)))
        return fail(FWY_BAD_INPUT, "%s: its lines end with CR alone; save it with LF or CRLF",
                    self->name);
    vocab_line content = line_trim(file);
    const vocab_line first = line_trim(line_take(&content));

    if (is_rwkv(first))
        return read_rwkv(self, file);
    if (self->options.token_list)
        return read_plain_list(self, file);
    if (is_tiktoken(first))
        return read_tiktoken(self, file);
    if (is_vocab_txt(file))
        return read_vocab_txt(self, file);
    if (is_clip_merges(first))
        return read_clip_merges(self, file);
    return fail(FWY_BAD_INPUT,
                "%s: not a Crayon .dat, JSON, a SentencePiece model, an RWKV vocabulary, a "
                ".tiktoken file, CLIP's merges or a vocab.txt with [UNK]; for a plain list of "
                "tokens, build a .dat from it",
                self->name);
}

static fwy_status read_any(vocab_draft *self, const char *text, size_t size)
{
    if (size > MAX_FILE_SIZE)
        return fail(FWY_BAD_INPUT, "%s: larger than the limit of %zu bytes", self->name,
                    (size_t)MAX_FILE_SIZE);
    /* The version number that follows the magic has NULs, which a list of tokens has not. */
    const bool is_binary = size > 0 && memchr(text, '\0', min_u64(size, sizeof(uint64_t)));
    if (is_binary && text_starts_with(text, size, "CRAY"))
        return read_crayon_dat(self, (const uint8_t *)text, size);
    if (is_binary && text_starts_with(text, size, "CRYN"))
        return fail(FWY_BAD_INPUT, "%s: Crayon's early CRYN format is not supported", self->name);
    if (is_sentencepiece((const uint8_t *)text, size)) {
        TRY(read_sentencepiece(self, (const uint8_t *)text, size));
        return draft_finish(self);
    }
    if (text_starts_with(text, size, "\xff\xfe") || text_starts_with(text, size, "\xfe\xff") ||
        (size >= 4 && ((!text[0] && !text[2]) || (!text[1] && !text[3]))))
        return fail(FWY_BAD_INPUT, "%s: this is UTF-16; save it as UTF-8", self->name);

    const size_t mark_size = text_bom_size(text, size);
    text += mark_size;
    size -= mark_size;
    TRY(is_json(text, size) ? read_json_vocab(self, text, size)
                            : read_text_vocab(self, text, size));
    return draft_finish(self);
}

static void guess_pad_id(fwy_vocab *vocab)
{
    static const char *const names[] = {"[PAD]", "<pad>", "<|padding|>",
                                        "<|finetune_right_pad_id|>", "<|finetune_right_pad|>"};
    for (size_t i = 0; i < COUNT_OF(names) && vocab->input.pad_id == FWY_NO_TOKEN; i++)
        vocab->input.pad_id = vocab_find(vocab, names[i], strlen(names[i]));
}

static fwy_status read_contents(vocab_draft *self, const char *text, size_t size)
{
    const uint32_t choices[] = {self->options.token_list, self->options.has_unknown_id,
                                self->options.unknown_id};
    draft_digest(self, choices, sizeof choices);
    draft_digest(self, text, size);
    TRY(read_any(self, text, size));
    if (self->header.variant == FWY_TOKENIZE_GREEDY)
        return FWY_OK;
    if (self->is_in_folder)
        TRY(apply_tokenizer_config(self));
    guess_pad_id(self->vocab);
    return FWY_OK;
}

static fwy_status open_contents(const char *path, bool is_in_folder, const void *data, size_t size,
                                const fwy_vocab_options *options, fwy_vocab **vocab)
{
    SCOPED(draft_free) vocab_draft self = {.name = path ? file_display_name(path) : "vocabulary"};
    self.path = path && strcmp(path, "-") != 0 ? path : NULL;
    self.is_in_folder = is_in_folder;
    TRY(OPTIONS_READ(&self.options, options));
    TRY(options_check_flags(self.options.flags, FWY_VOCAB_NO_LOWERCASE));
    if (self.options.lowercase && self.options.flags & FWY_VOCAB_NO_LOWERCASE)
        return fail(FWY_BAD_ARGUMENT, "a vocabulary cannot both lowercase text and keep its case");
    self.options.has_unknown_id |= self.options.unknown_id != 0;
    self.vocab = malloc(sizeof *self.vocab);
    if (!self.vocab)
        return fail_no_memory();
    *self.vocab = (fwy_vocab){
        .references = 1, .input.pad_id = FWY_NO_TOKEN, .lock = PTHREAD_MUTEX_INITIALIZER};
    const fwy_status status = read_contents(&self, size > 0 ? data : "", size);
    if (status != FWY_OK) {
        fwy_vocab_close(self.vocab);
        return status;
    }
    blob_seal(self.vocab->blob);
    *vocab = self.vocab;
    return FWY_OK;
}

fwy_status fwy_vocab_open(const char *path, const fwy_vocab_options *options, fwy_vocab **vocab)
{
    REQUIRE(vocab);
    *vocab = NULL;
    REQUIRE(path);
    struct stat facts;
    char found[PATH_MAX];
    const bool is_folder = stat(path, &facts) == 0 && S_ISDIR(facts.st_mode);
    if (is_folder) {
        TRY(folder_find_vocab(path, found));
        path = found;
    }
    SCOPED(bytes_free) bytes contents = {0};
    TRY(file_read_all(path, 0, MAX_FILE_SIZE, &contents));
    return open_contents(path, is_folder, contents.data, contents.size, options, vocab);
}

fwy_status fwy_vocab_open_memory(const void *data, size_t size, const fwy_vocab_options *options,
                                 fwy_vocab **vocab)
{
    REQUIRE(vocab);
    *vocab = NULL;
    REQUIRE(data || size == 0);
    return open_contents(NULL, false, data, size, options, vocab);
}

fwy_vocab *vocab_retain(const fwy_vocab *self)
{
    fwy_vocab *const shared = (fwy_vocab *)self;
    atomic_fetch_add(&shared->references, 1);
    return shared;
}

void fwy_vocab_close(fwy_vocab *vocab)
{
    if (!vocab || atomic_fetch_sub(&vocab->references, 1) > 1)
        return;
    blob_release(vocab->blob);
    for (size_t i = 0; i < STAGE_COUNT; i++)
        blob_release(vocab->anchor_rules[i]);
    text_rules_free(&vocab->rules);
    bytes_free(&vocab->traits);
    bytes_free(&vocab->input.templates[0]);
    bytes_free(&vocab->input.templates[1]);
    decode_table_free(&vocab->decode_table);
    pthread_mutex_destroy(&vocab->lock);
    free(vocab);
}

fwy_tokenizer tokenizer_of_variant(uint32_t variant)
{
    static const fwy_tokenizer tokenizers[] = {[FWY_TOKENIZE_GREEDY] = FWY_TOKENIZER_GREEDY,
                                               [FWY_TOKENIZE_WORDPIECE] = FWY_TOKENIZER_WORDPIECE,
                                               [FWY_TOKENIZE_BPE] = FWY_TOKENIZER_BPE,
                                               [FWY_TOKENIZE_SPLIT_WORDPIECE] =
                                                   FWY_TOKENIZER_WORDPIECE,
                                               [FWY_TOKENIZE_SPLIT_BPE] = FWY_TOKENIZER_BPE,
                                               [FWY_TOKENIZE_UNIGRAM] = FWY_TOKENIZER_UNIGRAM};
    return tokenizers[variant];
}

fwy_tokenizer fwy_vocab_tokenizer(const fwy_vocab *vocab)
{
    return tokenizer_of_variant(vocab_header(vocab)->variant);
}

static fwy_status compile_rules(text_rules *rules)
{
    for (size_t i = 0; i < STAGE_COUNT; i++)
        TRY(stage_compile(&rules->stages[i]));
    return split_rules_compile(&rules->splitters);
}

fwy_status vocab_compile_rules(const fwy_vocab *self)
{
    fwy_vocab *const shared = (fwy_vocab *)self;
    pthread_mutex_lock(&shared->lock);
    const fwy_status status = self->has_compiled_rules ? FWY_OK : compile_rules(&shared->rules);
    shared->has_compiled_rules = status == FWY_OK;
    pthread_mutex_unlock(&shared->lock);
    return status;
}

uint32_t fwy_vocab_id_count(const fwy_vocab *vocab)
{
    return vocab->id_count;
}

fwy_status vocab_decode_table(const fwy_vocab *self, const decode_table **result)
{
    fwy_vocab *const shared = (fwy_vocab *)self;
    fwy_status status = FWY_OK;
    pthread_mutex_lock(&shared->lock);
    if (self->decode_table.starts.size == 0) {
        SCOPED(token_list_free) token_list list = {0};
        status = list_trie_tokens(vocab_header(self), &list);
        if (status == FWY_OK)
            status = decode_table_build(&shared->decode_table, &list, false);
    }
    pthread_mutex_unlock(&shared->lock);
    *result = &self->decode_table;
    return status;
}

/* The search runs backwards, since the later of two equal tokens is the one that matches. */
uint32_t vocab_find(const fwy_vocab *self, const void *token, size_t size)
{
    const decode_table *const tokens = &self->decode_table;
    const uint32_t *const starts = (const uint32_t *)tokens->starts.data;
    for (size_t i = tokens->starts.size / sizeof *starts - 1; size > 0 && i-- > 0;)
        if (starts[i + 1] - starts[i] == size &&
            memcmp(tokens->text.data + starts[i], token, size) == 0)
            return (uint32_t)i;
    return FWY_NO_TOKEN;
}

fwy_status fwy_vocab_find(const fwy_vocab *vocab, const void *token, size_t size, uint32_t *id)
{
    REQUIRE(vocab && token && size > 0 && id);
    const decode_table *tokens;
    TRY(vocab_decode_table(vocab, &tokens));
    const uint32_t found = vocab_find(vocab, token, size);
    if (found == FWY_NO_TOKEN)
        return fail(FWY_BAD_ARGUMENT, "the vocabulary has no token '%.*s'",
                    (int)min_u64(size, FWY_VOCAB_MAX_TOKEN_SIZE), (const char *)token);
    *id = found;
    return FWY_OK;
}

fwy_status fwy_vocab_token(const fwy_vocab *vocab, uint32_t id, const void **token, size_t *size)
{
    REQUIRE(vocab && token && size);
    const decode_table *tokens;
    TRY(vocab_decode_table(vocab, &tokens));
    const uint32_t *const starts = (const uint32_t *)tokens->starts.data;
    if (id >= tokens->starts.size / sizeof *starts - 1 || starts[id] == starts[id + 1])
        return fail(FWY_BAD_ARGUMENT, "the vocabulary has no token %u", id);
    *token = tokens->text.data + starts[id];
    *size = starts[id + 1] - starts[id];
    return FWY_OK;
}
