/* A vocabulary while it is being read: each format fills in a draft, which becomes the blob. */
#ifndef FALLWAY_OPS_TOKENIZE_DRAFT_H
#define FALLWAY_OPS_TOKENIZE_DRAFT_H

#include "base/error.h"
#include "ops/tokenize/token_list.h"
#include "ops/tokenize/vocab.h"
#include "support/text.h"
#include "support/util.h"

typedef struct vocab_draft {
    const char *name; /* of the file, for messages */
    const char *path; /* NULL for memory or standard input */
    fwy_vocab_options options;
    fwy_vocab *vocab;
    fwy_vocab_header header;

    token_list roots[FWY_ROOT_COUNT]; /* what the trie is to hold */
    token_list decoded;               /* what each id decodes to */

    /* The header's tables, or what they are made from. */
    bytes base;
    bytes check;
    bytes values;
    bytes char_pages;
    bytes chars;
    bytes replacements;
    decode_table bpe_tokens;
    bytes merges;
} vocab_draft;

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
fwy_status draft_add_wordpiece(vocab_draft *self, const char *text, size_t size, int64_t id);

/* trie.c: makes base, check and values from `roots`. */
fwy_status draft_build_trie(vocab_draft *self);

/* chars.c: these make char_pages, chars and replacements. */
typedef struct bert_rules {
    bool lowercase;
    bool strip_accents;
    bool isolate_ideographs;
} bert_rules;
fwy_status draft_describe_bpe_chars(vocab_draft *self, bool marks_are_letters);
fwy_status draft_describe_bert_chars(vocab_draft *self, bert_rules rules); /* after the tokens */

/* Each of these reads a file's contents, without any byte-order mark. vocab_lines.h has the other
 * formats. */
fwy_status read_crayon_dat(vocab_draft *self, const uint8_t *data, size_t size);
fwy_status read_json_vocab(vocab_draft *self, const char *text, size_t size);

struct json_t;
fwy_status read_tokenizer_json(vocab_draft *self, const struct json_t *root);

#define CRAYON_UNKNOWN_ID 1
#define WORDPIECE_PREFIX "##"
#define WORDPIECE_DEFAULT_WORD_CHARS 100

#endif
