#include "programs/conformance/tokenize_generator.h"

/* clang-format off */
static const char *const all_fragments[] = {
    "a", "b", "e", "s", "the", "ll", "re", "A", "B", "S", "The", "1", "23", "456",
    " ", " ", " ", "  ", "\t", "\v", "\n", "\n", "\r\n", "'", "'s", "'T", "'ve", "'LL",
    ".", ",", "/", "(", "-", "##", "\x01", "\x7f", "<|endoftext|>", "<|", "[MASK]", "[UNK]", "<a>",
    /* Letters of each case, marks that compose and reorder, numbers, spaces and symbols. */
    "\u00e9", "\u00c9", "\u017f", "\u0130", "\u01c5", "\u02b0", "\u0436", "\u0416", "\u4e2d", "\u6587", "\u7684",
    "\ud55c", "\u1112", "\u1161", "\u0301", "\u0323", "\u093e", "\u0663", "\u00bd", "\u00a0",
    "\u2003", "\u3000", "\xc2\x85", "\u200b", "\u2019", "\u2260", "\ufffd", "\U0001f600",
    /* Not UTF-8: stray, cut short, overlong, a surrogate, and past U+10FFFF. */
    "\x80", "\xff", "\xe4\xb8", "\xc0\xaf", "\xe0\x81\xa1", "\xed\xa0\x80", "\xf4\x90\x80\x80",
};
/* clang-format on */

#define INVALID_FRAGMENTS 7

fragment_set fragment_set_make(rng *random)
{
    fragment_set self = {{"a", " "}, rng_between(random, 3, COUNT_OF(self.fragments))};
    for (size_t i = 2; i < self.count; i++)
        self.fragments[i] = all_fragments[rng_below(random, COUNT_OF(all_fragments))];
    return self;
}

void fragment_set_fill(const fragment_set *self, rng *random, uint8_t *text, size_t size)
{
    for (size_t at = 0; at < size;) {
        const char *const fragment = self->fragments[rng_below(random, self->count)];
        size_t copies = rng_one_in(random, 64) ? rng_size(random, 150) : 1;
        for (; copies > 0; copies--)
            for (const char *next = fragment; *next && at < size; next++)
                text[at++] = (uint8_t)*next;
    }
}

/* ---- Tokens --------------------------------------------------------------------------------- */

bool has_token(const vocab_generator *self, token_bytes wanted)
{
    for (size_t i = 0; i < self->count; i++)
        if (self->tokens[i].size == wanted.size && self->tokens[i].text[0] == wanted.text[0] &&
            memcmp(self->tokens[i].text, wanted.text, wanted.size) == 0)
            return true;
    return false;
}

void add_token(vocab_generator *self, token_bytes added)
{
    if (!has_token(self, added))
        self->tokens[self->count++] = added;
}

token_bytes random_part(vocab_generator *self)
{
    const size_t size =
        rng_between(self->random, 1, rng_one_in(self->random, 50) ? LONGEST_TOKEN : 6);
    return (token_bytes){self->sample + rng_below(self->random, SAMPLE_SIZE - size), size};
}

void choose_bpe_tokens(vocab_generator *self, int missing)
{
    for (int byte = 0; byte < BYTE_VALUES; byte++) {
        self->bytes[byte] = (uint8_t)byte;
        if (byte != missing)
            self->tokens[self->count++] = (token_bytes){&self->bytes[byte], 1};
    }
    for (size_t tries = rng_between(self->random, 1, MOST_TOKENS);
         tries > 0 && self->count < BYTE_VALUES + MOST_TOKENS; tries--) {
        const token_bytes part = random_part(self);
        for (size_t size = 2; size <= part.size; size++)
            add_token(self, (token_bytes){part.text, size});
    }
    shuffle_tokens(self);
}

void shuffle_tokens(vocab_generator *self)
{
    for (size_t i = self->count - 1; i > 0; i--) {
        const size_t other = rng_below(self->random, i + 1);
        const token_bytes moved = self->tokens[i];
        self->tokens[i] = self->tokens[other];
        self->tokens[other] = moved;
    }
}

/* ---- Formats -------------------------------------------------------------------------------- */

static void write_rwkv(vocab_generator *self)
{
    self->options.has_unknown_id = true;
    self->options.unknown_id = (uint32_t)rng_size(self->random, 100000);
    for (size_t id = 1 + rng_size(self->random, MOST_TOKENS); id-- > 0;) {
        const token_bytes part = random_part(self);
        fprintf(self->file, "%zu b'", id);
        for (size_t i = 0; i < part.size; i++)
            fprintf(self->file, "\\x%02x", part.text[i]);
        fprintf(self->file, "' %zu\n", part.size);
    }
}

static bool is_listable(const char *fragment)
{
    for (size_t i = 0; i < COUNT_OF(all_fragments) - INVALID_FRAGMENTS; i++)
        if (strcmp(fragment, all_fragments[i]) == 0)
            return !strchr(fragment, '\n');
    return false;
}

static void write_bert(vocab_generator *self, const fragment_set *fragments)
{
    self->options.lowercase = rng_one_in(self->random, 2);
    self->options.flags = self->options.lowercase ? 0 : FWY_VOCAB_NO_LOWERCASE;
    fputs("[PAD]\n[UNK]\n[MASK]\ni\n##i\n=\n\u11ab\n##\u1161\n##\u11ab\n\u1112\n", self->file);
    for (size_t count = rng_between(self->random, 1, MOST_TOKENS); count > 0; count--) {
        fputs(rng_one_in(self->random, 2) ? "##" : "", self->file);
        for (size_t parts = rng_between(self->random, 1, 4); parts > 0; parts--) {
            const char *const part =
                fragments->fragments[rng_below(self->random, fragments->count)];
            fputs(is_listable(part) ? part : "e", self->file);
        }
        fputc('\n', self->file);
    }
}

static void write_tiktoken(vocab_generator *self)
{
    static const char *const encodings[] = {"r50k", "cl100k", "o200k"};
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    self->options.encoding = encodings[self->form / 2 % COUNT_OF(encodings)];
    choose_bpe_tokens(self, -1);
    for (size_t rank = 0; rank < self->count; rank++) {
        const token_bytes next = self->tokens[rank];
        for (size_t at = 0; at < next.size; at += 3) {
            uint8_t three[3] = {0};
            const size_t size = min_u64(sizeof three, next.size - at);
            memcpy(three, next.text + at, size);
            const uint32_t bits = (uint32_t)three[0] << 16 | three[1] << 8 | three[2];
            for (size_t i = 0; i < 4; i++)
                fputc(i <= size ? digits[bits >> (18 - 6 * i) & 63] : '=', self->file);
        }
        fprintf(self->file, " %zu\n", rank);
    }
}

/* In the characters that a byte-level vocabulary has for bytes. */
void write_byte_level(FILE *file, token_bytes text)
{
    for (size_t i = 0; i < text.size; i++) {
        unsigned code = text.text[i];
        if (code <= ' ')
            code += 0x100;
        else if (code >= 0x7f && code <= 0xa0)
            code += 0x121 - 0x7f;
        else if (code == 0xad)
            code = 0x143;
        fprintf(file, "\\u%04x", code);
    }
}

void write_merges(vocab_generator *self, token_writer *write, const char *suffix)
{
    const char *separator = "";
    for (size_t id = 0; id < self->count; id++) {
        const token_bytes whole = self->tokens[id];
        for (size_t cut = whole.size - min_u64(whole.size - 1, 3); cut < whole.size; cut++) {
            const token_bytes left = {whole.text, cut};
            const token_bytes right = {whole.text + cut, whole.size - cut};
            if (!has_token(self, left) || !has_token(self, right) || rng_one_in(self->random, 8))
                continue;
            for (int ends_word = 0; ends_word <= (*suffix != '\0'); ends_word++) {
                fprintf(self->file, "%s[\"", separator);
                write(self->file, left);
                fputs("\",\"", self->file);
                write(self->file, right);
                fprintf(self->file, "%s\"]", ends_word ? suffix : "");
                separator = ",";
            }
        }
    }
}

void write_added_tokens(vocab_generator *self)
{
    static const char *const contents[] = {"<|endoftext|>", "<a>", "<|", "  ", "     ", "a a", "e"};
    const char *separator = "";
    for (size_t i = 0; i < COUNT_OF(contents); i++) {
        const uint64_t choices = rng_next(self->random);
        if (choices % 3 != 0)
            continue;
        fprintf(self->file,
                "%s{\"id\":%zu,\"content\":\"%s\",\"special\":%s,\"normalized\":%s,\"lstrip\":%s}",
                separator, self->count + i, contents[i], choices >> 32 & 1 ? "true" : "false",
                choices >> 33 & 1 ? "true" : "false", choices >> 34 & 1 ? "true" : "false");
        separator = ",";
    }
}

#define SPLIT_AND_BYTE_LEVEL(digits)                                                           \
    "{\"type\":\"Sequence\",\"pretokenizers\":[{\"type\":\"Split\",\"behavior\":\"Isolated\"," \
    "\"pattern\":{\"Regex\":\"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\\\\r\\\\n\\\\p{L}\\\\p{N}]?"     \
    "\\\\p{L}+|\\\\p{N}" digits "| ?[^\\\\s\\\\p{L}\\\\p{N}]+[\\\\r\\\\n]*|"                   \
    "\\\\s*[\\\\r\\\\n]+|\\\\s+(?!\\\\S)|\\\\s+\"}},"                                          \
    "{\"type\":\"ByteLevel\",\"add_prefix_space\":false,\"use_regex\":false}]}"

static void write_tokenizer_json(vocab_generator *self)
{
    static const char *const pre_tokenizers[] = {
        "{\"type\":\"ByteLevel\",\"add_prefix_space\":false}", SPLIT_AND_BYTE_LEVEL("{1,3}"),
        SPLIT_AND_BYTE_LEVEL("")};
    choose_bpe_tokens(self, rng_one_in(self->random, 4) ? self->sample[0] : -1);
    fprintf(self->file, "{\"pre_tokenizer\":%s,",
            pre_tokenizers[self->form / 2 % COUNT_OF(pre_tokenizers)]);
    if (rng_one_in(self->random, 3))
        fputs("\"normalizer\":{\"type\":\"NFC\"},", self->file);
    fputs("\"added_tokens\":[", self->file);
    write_added_tokens(self);
    fprintf(self->file, "],\"model\":{\"ignore_merges\":%s,\"merges\":[",
            rng_one_in(self->random, 2) ? "true" : "false");
    write_merges(self, write_byte_level, "");
    fputs("],\"vocab\":{", self->file);
    for (size_t id = 0; id < self->count; id++) {
        fputc('"', self->file);
        write_byte_level(self->file, self->tokens[id]);
        fprintf(self->file, "\":%zu%s", id, id + 1 < self->count ? "," : "}}}");
    }
}

static void write_vocab(vocab_generator *self, vocab_kind kind, const fragment_set *fragments)
{
    fragment_set_fill(fragments, self->random, self->sample, SAMPLE_SIZE);
    if (kind.is_split)
        write_split_vocab(self, kind.tokenizer);
    else if (kind.tokenizer == FWY_TOKENIZER_GREEDY)
        write_rwkv(self);
    else if (kind.tokenizer == FWY_TOKENIZER_WORDPIECE)
        write_bert(self, fragments);
    else if (self->form % 2 == 0)
        write_tiktoken(self);
    else
        write_tokenizer_json(self);
}

/* Returns NULL if the case has failed. */
static fwy_vocab *open_written(case_state *t, case_text *text, const fwy_vocab_options *options)
{
    fwy_vocab *vocab = NULL;
    if (case_text_flush(t, text))
        case_ok(t, fwy_vocab_open_memory(text->data, text->size, options, &vocab));
    return vocab;
}

fwy_vocab *vocab_make(case_state *t, vocab_kind kind, const fragment_set *fragments, unsigned form)
{
    SCOPED(case_text_close) case_text text = {0};
    if (!case_text_open(t, &text))
        return NULL;
    vocab_generator self = {&t->random, form, text.file, {sizeof self.options}};
    write_vocab(&self, kind, fragments);
    return open_written(t, &text, &self.options);
}

/* ---- Chains --------------------------------------------------------------------------------- */

static const char chain_letters[CHAIN_LETTERS + 1] =
    "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXY";

static void write_chain_vocab(FILE *file, const char *chain)
{
    fputs("{\"pre_tokenizer\":{\"type\":\"ByteLevel\",\"add_prefix_space\":false},"
          "\"model\":{\"merges\":[",
          file);
    for (size_t at = CHAIN_SIZE - 1; at-- > 0;)
        fprintf(file, "\"%c %c\"%s", chain[at], chain[at + 1], at > 0 ? "," : "],\"vocab\":{");
    for (size_t at = 0; at + 1 < CHAIN_SIZE; at++)
        fprintf(file, "\"%.2s\":%zu,", chain + at, CHAIN_LETTERS + at);
    for (size_t id = CHAIN_LETTERS; id-- > 0;)
        fprintf(file, "\"%c\":%zu%s", chain_letters[id], id, id > 0 ? "," : "}}}");
}

fwy_vocab *chain_vocab_make(case_state *t, char chain[CHAIN_SIZE + 1])
{
    char *next = chain;
    for (const char *first = chain_letters; *first; first++) {
        *next++ = *first;
        for (const char *second = first + 1; *second; second++) {
            *next++ = *first;
            *next++ = *second;
        }
    }
    *next = '\0';
    SCOPED(case_text_close) case_text text = {0};
    if (!case_text_open(t, &text))
        return NULL;
    write_chain_vocab(text.file, chain);
    return open_written(t, &text, NULL);
}
