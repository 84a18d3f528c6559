/* What `replace` tells of the files and rules that matched. */
#ifndef FALLWAY_PROGRAMS_CLI_REPLACE_REPORT_H
#define FALLWAY_PROGRAMS_CLI_REPLACE_REPORT_H

#include "programs/cli/cli.h"

/* Each file and each rule that has a match. */
void print_changes(FILE *stream, const fwy_rewrite *rewrite, const fwy_rules *rules,
                   const uint64_t *counts);

/* One line on standard error. `verb` is what becomes of a file with a match. */
void print_rewrite_summary(const fwy_rewrite *rewrite, const char *verb);

#endif
