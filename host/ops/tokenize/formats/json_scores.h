/* tokenizers reads a number by dividing its digits by a power of ten, which for 16 digits or more
 * can miss the nearest double by one place. That decides between Unigram paths that would otherwise
 * tie, so the scores are read again from the file's text, in the same way. */
#ifndef FALLWAY_OPS_TOKENIZE_FORMATS_JSON_SCORES_H
#define FALLWAY_OPS_TOKENIZE_FORMATS_JSON_SCORES_H

#include <stddef.h>

typedef struct json_text {
    const char *next; /* not inside a string */
    const char *end;
} json_text;

/* Moves past the next number that is nearly `score`, and returns what tokenizers takes it for. */
double reread_score(json_text *text, double score);

#endif
