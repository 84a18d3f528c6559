#include "programs/cli/replace_report.h"

#include <inttypes.h>

#include "support/util.h"

static const char *const passed_over_names[][2] = {
    [FWY_FILE_LINK] = {"link", "links"},
    [FWY_FILE_BINARY] = {"binary file", "binary files"},
    [FWY_FILE_COMPRESSED] = {"compressed file (see --compressed)",
                             "compressed files (see --compressed)"},
    [FWY_FILE_REPOSITORY] = {".git or the like", ".git or the like"},
    [FWY_FILE_SPECIAL] = {"pipe or device", "pipes or devices"},
    [FWY_FILE_NOT_JSON] = {"file that is not JSON Lines", "files that are not JSON Lines"},
    [FWY_FILE_SPARED] = {"file of rules or counts", "files of rules or counts"},
};

/* With the escapes of a rule file, so that it stays in its column and cannot drive a terminal. */
static void print_field(FILE *stream, const void *data, size_t size)
{
    static const char *const escapes[UINT8_MAX + 1] = {
        ['\n'] = "\\n", ['\r'] = "\\r", ['\t'] = "\\t", ['\\'] = "\\\\"};
    fputc('\t', stream);
    for (const uint8_t *byte = data; size-- > 0; byte++) {
        if (escapes[*byte])
            fputs(escapes[*byte], stream);
        else if (*byte < ' ' || *byte == '\x7f')
            fprintf(stream, "\\x%02x", *byte);
        else
            fputc(*byte, stream);
    }
}

void print_changes(FILE *stream, const fwy_rewrite *rewrite, const fwy_rules *rules,
                   const uint64_t *counts)
{
    const fwy_rewrite_entry *entry;
    for (size_t i = 0; (entry = fwy_rewrite_get(rewrite, i)); i++) {
        if (entry->outcome == FWY_FILE_MATCHED) {
            fprintf(stream, "file\t%" PRIu64, entry->match_count);
            print_field(stream, entry->path, strlen(entry->path));
            fputc('\n', stream);
        }
    }
    for (size_t i = 0; i < fwy_rules_count(rules); i++) {
        fwy_rule rule;
        if (counts[i] > 0 && fwy_rules_get(rules, i, &rule) == FWY_OK) {
            fprintf(stream, "rule\t%" PRIu64, counts[i]);
            print_field(stream, rule.pattern, rule.pattern_size);
            print_field(stream, rule.replacement, rule.replacement_size);
            fputc('\n', stream);
        }
    }
}

void print_rewrite_summary(const fwy_rewrite *rewrite, const char *verb)
{
    size_t files[COUNT_OF(passed_over_names)] = {0};
    uint64_t matches = 0;
    const fwy_rewrite_entry *entry;
    for (size_t i = 0; (entry = fwy_rewrite_get(rewrite, i)); i++) {
        files[entry->outcome]++;
        matches += entry->match_count;
    }
    char others[400] = "";
    for (size_t i = FWY_FILE_LINK; i < COUNT_OF(files); i++)
        if (files[i] > 0)
            snprintf(others + strlen(others), sizeof others - strlen(others), "%s %zu %s",
                     others[0] ? "," : "; passed over", files[i],
                     passed_over_names[i][files[i] > 1]);
    const size_t searched = files[FWY_FILE_MATCHED] + files[FWY_FILE_NO_MATCH];
    cli_warn("%s %zu of %zu file%s, with %" PRIu64 " match%s%s", verb, files[FWY_FILE_MATCHED],
             searched, searched == 1 ? "" : "s", matches, matches == 1 ? "" : "es", others);
}
