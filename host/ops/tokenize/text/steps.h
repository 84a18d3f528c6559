/* The steps that change a text before it is split: a model's normalisers, and the marking of its
 * words. Each kind is a step_class. The origins that a step gives are those of its own library. */
#ifndef FALLWAY_OPS_TOKENIZE_TEXT_STEPS_H
#define FALLWAY_OPS_TOKENIZE_TEXT_STEPS_H

#include "ops/tokenize/text/char_filter.h"
#include "ops/tokenize/text/editor.h"
#include "ops/tokenize/text/split_rules.h"
#include "ops/tokenize/token_list.h"

typedef struct text_step text_step;

/* Writes what a character becomes, and returns how many characters that is. */
#define MAX_MAPPED_CHARS 3
typedef size_t char_map(uint32_t code, uint32_t *result);

typedef struct step_class {
    /* Fills in the step's filter, with at least the characters that it may change or match. */
    fwy_status (*compile)(text_step *self);
    void (*apply)(const text_step *self, text_editor *editor);
    char_map *map; /* for a step that takes each character by itself */
} step_class;

enum {
    /* step_normal_form */
    FORM_COMPOSES = 1 << 0,
    FORM_IS_LOOSE = 1 << 1,   /* NFKC or NFKD */
    FORM_IS_CURRENT = 1 << 2, /* it knows the marks that are newer than tokenizers' tables */

    /* step_strip */
    STRIP_START = 1 << 0,
    STRIP_END = 1 << 1,

    /* step_mark_words and step_collapse_spaces */
    PREFIX_ALWAYS = 1 << 0,
    PREFIX_FIRST = 1 << 1, /* only at the start of the document */
    MARKS_SPACES = 1 << 2
};

struct text_step {
    const step_class *class;
    uint32_t flags;
    bytes sought;
    bytes content;
    split_rules splitters;
    token_list kept; /* step_sentencepiece leaves these as they are */

    bool is_compiled;
    char_filter filter;
    bytes verdicts; /* of step_mark_words' splitters, if it has any */
};

/* normal_forms.c */
extern const step_class step_normal_form;

/* Whether some normal form may move it before the character in front of it, or join the two. */
bool any_form_leans_back(uint32_t code);

/* char_maps.c */
extern const step_class step_lowercase;
extern const step_class step_strip_marks;
extern const step_class step_bert_clean;
extern const step_class step_bert_ideographs;
extern const step_class step_bert_strip_accents; /* after NFD */
extern const step_class step_nmt;
extern const step_class step_clip_repair;
extern const step_class step_final_sigma;

/* charsmap.c: `sought` holds SentencePiece's compiled rules, which the two libraries apply in
 * different ways. */
extern const step_class step_precompiled;
extern const step_class step_sentencepiece;

/* No text is cut within a rule of up to this size. */
#define LONGEST_RULE 64

/* The size of the longest rule that the text starts with. */
size_t charsmap_longest_match(const text_step *self, const uint8_t *text, size_t size);

/* Adds to `filter` each character that a rule has after its first. */
fwy_status charsmap_add_tails(const text_step *self, char_filter *filter);

/* replacing.c */
extern const step_class step_replace;         /* `sought` by `content` */
extern const step_class step_replace_pattern; /* the matches of its one splitter by `content` */
extern const step_class step_prepend;         /* `content` */

/* spaces.c */
extern const step_class step_strip;
extern const step_class step_collapse_spaces; /* as SentencePiece does */

/* Puts `content` before a text that starts neither with it nor with `sought`. Under MARKS_SPACES
 * both a space and `sought` become `content`. With splitters, it does so to each of their pieces,
 * and puts markers between them. */
extern const step_class step_mark_words;

/* The same as splitting at white space and then marking each word with a space, but with no
 * markers, for a model that will split before each space. */
extern const step_class step_mark_spaced_words;

#endif
