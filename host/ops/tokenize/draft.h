/* A vocabulary while it is being read: each format fills in a draft, which becomes the blob. */
#ifndef FALLWAY_OPS_TOKENIZE_DRAFT_H
#define FALLWAY_OPS_TOKENIZE_DRAFT_H

#include "base/error.h"
#include "ops/tokenize/token_list.h"
#include "ops/tokenize/vocab.h"
#include "support/text.h"
#include "support/util.h"

typedef struct vocab_draft {
    const char *name;  /* of the file, for messages */
    const char *path;  /* NULL for memory or standard input */
    bool is_in_folder; /* the caller named the folder, not the file */
    fwy_vocab_options options;
    fwy_vocab *vocab;
    fwy_vocab_header header;

    token_list roots[FWY_ROOT_COUNT]; /* what the trie is to hold */
    token_list decoded;               /* each id as its file spells it, but with bytes as bytes */
    token_list model_tokens;          /* BPE and Unigram: the text that each id stands for */
    bool is_byte_level;
    bool has_nul_stand_ins; /* see json_parse.h */

    /* The header's tables, or what they are made from. */
    bytes base;
    bytes check;
    bytes values;
    bytes char_pages;
    bytes chars;
    bytes replacements;
    decode_table token_table;
    bytes merges;
    bytes cuts;
    bytes space_cuts;
    bytes byte_ids;
    bytes scores;
    double unknown_score;
} vocab_draft;

#define unsupported(format, ...) fail(FWY_BAD_INPUT, format " is not supported", __VA_ARGS__)

/* Builds the trie, and gives the vocabulary its blob and its decode table. */
fwy_status draft_finish(vocab_draft *self);

/* Use this in place of draft_finish when the file holds a finished trie. It makes a blob with
 * `slots` zeroed slots for the caller to fill. */
fwy_status draft_finish_bare(vocab_draft *self, uint32_t slots, fwy_vocab_header **header);

void draft_free(vocab_draft *self);

/* draft_accept_options fails if the caller gave an option that is not among the `accepted` ones. */
enum {
    OPTION_ENCODING = 1 << 0,
    OPTION_CASE = 1 << 1,
    OPTION_UNKNOWN_ID = 1 << 2
};
fwy_status draft_accept_options(const vocab_draft *self, const char *format, unsigned accepted);

/* Makes it a greedy vocabulary. */
fwy_status draft_begin_greedy(vocab_draft *self, const char *format);

/* Decides what a greedy vocabulary does with a byte that starts no token. `header` is the blob's,
 * with its trie and the vocabulary's id_count complete. */
fwy_status draft_choose_unknown_id(vocab_draft *self, fwy_vocab_header *header);

/* These add a token to the trie and the decode table. An empty token never matches. */
fwy_status draft_add(vocab_draft *self, fwy_vocab_root root, const void *text, size_t size,
                     int64_t id, uint32_t marks);
fwy_status draft_add_wordpiece(vocab_draft *self, const char *text, size_t size, int64_t id,
                               const char *prefix);

/* Adds a token that is sought in the text before the model sees it, once the normalisers are known.
 * `traits` are TOKEN_*. */
fwy_status draft_add_added(vocab_draft *self, const char *text, size_t size, int64_t id,
                           uint32_t traits);

/* The part of that which has a stage look for some text. */
fwy_status draft_seek_token(vocab_draft *self, uint32_t stage, const uint8_t *text, size_t size,
                            uint32_t id, uint32_t traits);

fwy_status draft_set_traits(vocab_draft *self, uint32_t id, uint32_t traits);

/* Makes both templates: `start` and `end` round a text, and in a pair `between` after the first
 * text's `end`. Any may be FWY_NO_TOKEN. */
fwy_status draft_set_templates(vocab_draft *self, uint32_t start, uint32_t end, uint32_t between,
                               uint32_t second_type_id);

/* Folds the contents of another file that the vocabulary depends on into its digest. */
void draft_digest(vocab_draft *self, const void *data, size_t size);

/* ---- split_draft.c -------------------------------------------------------------------------- */

fwy_status draft_add_splitter(vocab_draft *self, const char *pattern, pattern_syntax syntax,
                              uint32_t flags);
fwy_status draft_add_step(vocab_draft *self, uint32_t stage, const step_class *class,
                          uint32_t flags);

/* Adds a normaliser that replaces a string. With no `sought`, it puts `content` before the text. */
fwy_status draft_add_replacement(vocab_draft *self, const char *sought, const char *content);

/* The text that a token stands for when it reaches the model. It is empty if there is none. */
fwy_status draft_match_form(const vocab_draft *self, const char *text, size_t size, bytes *result);

/* Adds a token of BPE or Unigram in that form, once the header's variant and flags are set. */
fwy_status draft_add_model_token(vocab_draft *self, const void *text, size_t size, int64_t id,
                                 fwy_vocab_root root);

/* The byte that a token such as <0x0A> names, or -1. */
int spelled_byte(const void *token, size_t size);
fwy_status draft_add_byte_token(vocab_draft *self, uint8_t byte, uint32_t id);
bool draft_covers_all_bytes(const vocab_draft *self);

fwy_status draft_finish_rules(vocab_draft *self);

/* ---- built_in.c: rules that the variants of plugin/tokenize.h have built in -------------------
 */

/* The pattern that a fwy_bpe_split stands for, in Rust's syntax. */
const char *built_in_pattern(fwy_bpe_split split);

/* Makes it FWY_TOKENIZE_BPE, if that variant does just what its steps and splitters say. */
fwy_status draft_try_built_in_bpe(vocab_draft *self);

typedef struct bert_rules {
    bool lowercase;
    bool strip_accents;
    bool isolate_ideographs;
} bert_rules;

/* BERT's normaliser, apart from its cleaning; and its splitter. */
fwy_status draft_add_bert_steps(vocab_draft *self, bert_rules rules);
fwy_status draft_add_bert_splitter(vocab_draft *self, uint32_t flags);

/* ---- The other parts --------------------------------------------------------------------------
 */

/* trie.c: makes base, check and values from `roots`. */
fwy_status draft_build_trie(vocab_draft *self);

/* chars.c: these make char_pages, chars and replacements. */
fwy_status draft_describe_bpe_chars(vocab_draft *self, bool marks_are_letters);
bool bert_table_suffices(const vocab_draft *self, bert_rules rules); /* after the tokens */
fwy_status draft_describe_bert_chars(vocab_draft *self, bert_rules rules);

/* Each of these reads a file's contents, without any byte-order mark. vocab_lines.h has the other
 * formats. */
fwy_status read_crayon_dat(vocab_draft *self, const uint8_t *data, size_t size);
fwy_status read_json_vocab(vocab_draft *self, const char *text, size_t size);

bool is_sentencepiece(const uint8_t *data, size_t size);
fwy_status read_sentencepiece(vocab_draft *self, const uint8_t *data, size_t size);

#define CRAYON_UNKNOWN_ID 1
#define WORDPIECE_PREFIX "##"
#define BERT_DECODING ((decoding_rules){true, WORDPIECE_PREFIX, true})
#define WORDPIECE_DEFAULT_WORD_CHARS 100

#endif
