/* Random vocabularies that bring their own rules for splitting. */
#include "programs/conformance/tokenize_generator.h"

#include "support/characters.h"

#define SUFFIX "</w>"

#define PICK(self, choices) (choices)[rng_below((self)->random, COUNT_OF(choices))]

static const char *truth(vocab_generator *self)
{
    return rng_one_in(self->random, 2) ? "true" : "false";
}

/* Parts of the sample that are whole characters, with all their beginnings and most characters. */
static void choose_char_tokens(vocab_generator *self, bool has_all_chars)
{
    add_token(self, (token_bytes){(const uint8_t *)" ", 1});
    for (size_t tries = rng_between(self->random, 1, MOST_TOKENS);
         tries > 0 && self->count < MOST_TOKENS; tries--) {
        const token_bytes part = random_part(self);
        for (size_t start = 0, end = 0;
             end < part.size && utf8_next(part.text, part.size, &end) != NOT_A_CHAR; start = end) {
            if (has_all_chars || part.text[start] % 7 != 0)
                add_token(self, (token_bytes){part.text + start, end - start});
            if (start > 0)
                add_token(self, (token_bytes){part.text, end});
        }
    }
    shuffle_tokens(self);
}

static void write_chars(FILE *file, token_bytes text)
{
    for (size_t i = 0; i < text.size; i++)
        fprintf(file, text.text[i] < ' ' ? "\\u%04x" : "%c", text.text[i]);
}

static void write_metaspaced(FILE *file, token_bytes text)
{
    for (size_t i = 0; i < text.size; i++) {
        if (text.text[i] == ' ')
            fputs("\u2581", file);
        else
            write_chars(file, (token_bytes){text.text + i, 1});
    }
}

/* ---- tokenizer.json ------------------------------------------------------------------------- */

static void write_splitter(vocab_generator *self)
{
    static const char *const patterns[] = {"\\\\s+",
                                           "\\\\p{N}{1,3}",
                                           " ?\\\\p{L}+|\\\\s+(?!\\\\S)|[^\\\\s\\\\p{L}]+",
                                           "[\u4e00-\u9fa5]+",
                                           "\\\\p{P}",
                                           "[ \u2581]",
                                           "(?i)the|a(?=b)|ab+s",
                                           "\\\\w+|\\\\W"};
    static const char *const behaviors[] = {"Isolated",   "Isolated",           "Removed",
                                            "Contiguous", "MergedWithPrevious", "MergedWithNext"};
    const char *const pattern = PICK(self, patterns);
    fprintf(self->file, "{\"type\":\"Split\",\"pattern\":{\"Regex\":\"%s\"},\"behavior\":\"%s\",",
            pattern, PICK(self, behaviors));
    fprintf(self->file, "\"invert\":%s},", truth(self));
}

static void write_normalizer(vocab_generator *self)
{
    static const char *const normalizers[] = {
        "\"NFKC\"",
        "\"NFD\"",
        "\"Lowercase\"",
        "\"StripAccents\"",
        "\"Nmt\"",
        "\"Strip\"",
        "\"BertNormalizer\"",
        "\"Prepend\",\"prepend\":\"a\"",
        "\"Replace\",\"pattern\":{\"Regex\":\" {2,}\"},\"content\":\" \"",
        "\"Replace\",\"pattern\":{\"String\":\"e\"},\"content\":\"the, the\""};
    fprintf(self->file, "{\"type\":%s},", PICK(self, normalizers));
}

/* `middle` stands among the splitters. */
static void write_steps(vocab_generator *self, const char *middle)
{
    fputs("\"normalizer\":{\"type\":\"Sequence\",\"normalizers\":[", self->file);
    for (size_t count = rng_below(self->random, 3); count > 0; count--)
        write_normalizer(self);
    fputs("{\"type\":\"Sequence\"}]},", self->file);
    fputs("\"pre_tokenizer\":{\"type\":\"Sequence\",\"pretokenizers\":[", self->file);
    for (size_t count = rng_below(self->random, 3); count > 0; count--)
        write_splitter(self);
    fputs(middle, self->file);
    if (rng_one_in(self->random, 3))
        write_splitter(self);
    fputs("{\"type\":\"Sequence\"}]},\"added_tokens\":[", self->file);
    write_added_tokens(self);
    fputs("],\"model\":{", self->file);
}

static void write_entry(vocab_generator *self, token_writer *write, size_t index,
                        const char *before, const char *after, size_t *id)
{
    fprintf(self->file, "\"%s", before);
    write(self->file, self->tokens[index]);
    fprintf(self->file, "%s\":%zu,", after, (*id)++);
}

static void write_words(vocab_generator *self)
{
    choose_char_tokens(self, false);
    write_steps(self, "");
    fprintf(self->file, "\"type\":\"%s\",\"continuing_subword_prefix\":\"@@\",",
            self->form == 0 ? "WordLevel" : "WordPiece");
    fprintf(self->file, "\"max_input_chars_per_word\":%d,\"unk_token\":\"<unk>\",\"vocab\":{",
            self->form % 2 ? 7 : 1000);
    size_t id = 0;
    for (size_t i = 0; i < self->count; i++) {
        write_entry(self, write_chars, i, "", "", &id);
        if (!rng_one_in(self->random, 8))
            write_entry(self, write_chars, i, "@@", "", &id);
    }
    fprintf(self->file, "\"<unk>\":%zu}}}", id);
}

#define BYTE_LEVEL "{\"type\":\"ByteLevel\",\"add_prefix_space\":false,\"use_regex\":false},"
#define METASPACE(split) "{\"type\":\"Metaspace\",\"split\":" #split "},"

static void write_bpe(vocab_generator *self)
{
    const bool is_byte_level = self->form % 3 == 0;
    const char *const suffix = rng_one_in(self->random, 4) ? SUFFIX : "";
    const bool falls_back = !is_byte_level && !*suffix && rng_one_in(self->random, 2);
    token_writer *const write = is_byte_level ? write_byte_level : write_metaspaced;
    if (is_byte_level)
        choose_bpe_tokens(self, rng_one_in(self->random, 4) ? self->sample[0] : -1);
    else
        choose_char_tokens(self, false);
    write_steps(self, is_byte_level ? BYTE_LEVEL : METASPACE(false));
    fprintf(self->file, "\"end_of_word_suffix\":\"%s\",\"byte_fallback\":%s,\"fuse_unk\":%s,",
            suffix, falls_back ? "true" : "false", truth(self));
    fprintf(self->file, "\"ignore_merges\":%s,", *suffix ? "false" : truth(self));
    fprintf(self->file, "\"unk_token\":%s,\"merges\":[",
            rng_one_in(self->random, 2) ? "\"<unk>\"" : "null");
    write_merges(self, write, suffix);
    fputs("],\"vocab\":{", self->file);
    size_t id = 0;
    for (size_t i = 0; i < self->count; i++) {
        write_entry(self, write, i, "", "", &id);
        if (*suffix)
            write_entry(self, write, i, "", suffix, &id);
    }
    for (int byte = rng_one_in(self->random, 4) ? 0x90 : 0; falls_back && byte < BYTE_VALUES;
         byte++)
        fprintf(self->file, "\"<0x%02X>\":%zu,", byte, id++);
    fprintf(self->file, "\"<unk>\":%zu}}}", id);
}

/* Many are equal, or nearly. */
static float random_score(vocab_generator *self, token_bytes token)
{
    return -(float)(token.size + rng_below(self->random, 3)) * 7.3F /
           (token.size > 8 ? 16.0F : 1.0F);
}

static void write_unigram(vocab_generator *self)
{
    choose_char_tokens(self, false);
    write_steps(self, rng_one_in(self->random, 4) ? METASPACE(false) : METASPACE(true));
    fprintf(self->file, "\"unk_id\":0,\"byte_fallback\":%s,\"vocab\":[[\"<unk>\",0]", truth(self));
    for (size_t i = 0; i < self->count; i++) {
        fputs(",[\"", self->file);
        write_metaspaced(self->file, self->tokens[i]);
        fprintf(self->file, "\",%.7f]", (double)random_score(self, self->tokens[i]));
    }
    for (int byte = 0; byte < BYTE_VALUES; byte++)
        fprintf(self->file, ",[\"<0x%02X>\",-1]", byte);
    fputs("]}}", self->file);
}

/* ---- SentencePiece, whose equal scores make merges of one rank, and close calls ---------------
 */

enum {
    PIECE_NORMAL = 1,
    PIECE_UNKNOWN = 2,
    PIECE_BYTE = 6
};

/* Its size must take one byte to write, so a long one is left out. */
static void write_piece(FILE *file, token_bytes token, float score, int type)
{
    size_t size = token.size;
    for (size_t i = 0; i < token.size; i++)
        size += token.text[i] == ' ' ? 2 : 0;
    if (size > 100)
        return;
    fprintf(file, "\n%c\n%c", (int)size + 9, (int)size);
    for (size_t i = 0; i < token.size; i++)
        fprintf(file, token.text[i] == ' ' ? "\u2581" : "%c", token.text[i]);
    fputc('\x15', file);
    fwrite(&score, sizeof score, 1, file);
    fprintf(file, "\x18%c", type);
}

static void write_sentencepiece(vocab_generator *self, bool is_bpe)
{
    const bool falls_back = rng_one_in(self->random, 2);
    choose_char_tokens(self, is_bpe);
    write_piece(self->file, (token_bytes){(const uint8_t *)"<unk>", 5}, 0, PIECE_UNKNOWN);
    for (size_t i = 0; i < self->count; i++)
        write_piece(self->file, self->tokens[i], random_score(self, self->tokens[i]), PIECE_NORMAL);
    for (int byte = 0; falls_back && byte < BYTE_VALUES; byte++) {
        char name[sizeof "<0x00>"];
        (void)snprintf(name, sizeof name, "<0x%02X>", (uint8_t)byte);
        write_piece(self->file, (token_bytes){(const uint8_t *)name, strlen(name)}, 0, PIECE_BYTE);
    }
    /* The model's type and byte_fallback; then remove_extra_whitespaces. */
    fprintf(self->file, "\x12\x05\x18%c\x98\x02%c\x1a\x02\x20%c", is_bpe ? 2 : 1, falls_back,
            rng_one_in(self->random, 2));
}

void write_split_vocab(vocab_generator *self, fwy_tokenizer kind)
{
    if (kind != FWY_TOKENIZER_WORDPIECE && self->form % 3 == 2) {
        write_sentencepiece(self, kind == FWY_TOKENIZER_BPE);
        return;
    }
    fputc('{', self->file);
    if (kind == FWY_TOKENIZER_WORDPIECE)
        write_words(self);
    else if (kind == FWY_TOKENIZER_BPE)
        write_bpe(self);
    else
        write_unigram(self);
}
