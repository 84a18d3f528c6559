/* What matching knows of the characters beyond ASCII, in the form that the plugin ABI takes. */
#ifndef FALLWAY_OPS_REPLACE_UNICODE_TABLES_H
#define FALLWAY_OPS_REPLACE_UNICODE_TABLES_H

#include <fallway/plugin/replace.h>

/* Letters, marks and numbers. */
extern const fwy_replace_range unicode_word_ranges[];
extern const uint32_t unicode_word_range_count;

/* Simple case folding, but to the shortest of a character's cases. */
extern const fwy_replace_fold unicode_folds[];
extern const uint32_t unicode_fold_count;

#endif
