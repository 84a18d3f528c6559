/* Searches a small database, and prints the best hit with its CIGAR. */
#include <fallway.h>
#include <stdio.h>
#include <string.h>

static const char query_text[] = ">query\nMKWCHYFWPDEGHAAARNWCYHMFWKDE\n";
static const char database_text[] = ">stranger\nGSSGSSGTTAQLLN\n"
                                    ">relative\nMKWCHYFWPDEGHRNWCYHMFWKDE\n";

int main(void)
{
    const fwy_align_options options = {.struct_size = sizeof options, .top = 1, .traceback = true};
    fwy_engine *engine = NULL;
    fwy_sequences *queries = NULL;
    fwy_sequences *database = NULL;
    fwy_buffer *output = NULL;
    const void *result = NULL;
    const bool failed =
        fwy_engine_open(NULL, &engine) ||
        fwy_sequences_open_memory(query_text, strlen(query_text), NULL, &queries) ||
        fwy_sequences_open_memory(database_text, strlen(database_text), NULL, &database) ||
        fwy_buffer_open(&output) || fwy_align(engine, queries, database, &options, output, NULL) ||
        fwy_buffer_view(output, &result, NULL);
    if (failed) {
        fprintf(stderr, "%s\n", fwy_error_message());
    } else {
        const fwy_alignment *const best = result;
        const uint32_t *const cigar = fwy_alignment_cigar(best);
        printf("%s %d ", fwy_sequences_get(database, best->hit.target).id, best->hit.score);
        for (uint32_t run = 0; run < best->cigar_runs; run++)
            printf("%u%c", fwy_cigar_run_length(cigar[run]), fwy_cigar_run_letter(cigar[run]));
        printf("\n");
    }
    fwy_buffer_close(output);
    fwy_sequences_close(database);
    fwy_sequences_close(queries);
    fwy_engine_close(engine);
    return failed;
}
