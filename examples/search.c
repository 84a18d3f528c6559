/* Searches a database of any size, and prints each query's three best hits. */
#include <fallway.h>
#include <stdio.h>

static bool print_hits(void *queries, const void *data, size_t size)
{
    const void *const end = (const char *)data + size;
    for (const fwy_search_hit *hit = data; (const void *)hit < end; hit = fwy_search_hit_next(hit))
        printf("%s %s %u/%u identical, E-value %.0e\n", fwy_sequences_get(queries, hit->query).id,
               fwy_search_hit_text(hit, hit->target_id), hit->matches, hit->columns, hit->evalue);
    return !ferror(stdout);
}

int main(int argc, char **argv)
{
    if (argc != 3) {
        fprintf(stderr, "usage: %s QUERIES DATABASE\n", argv[0]);
        return 2;
    }
    const fwy_search_options options = {.struct_size = sizeof options, .evalue = 1e-3, .top = 3};
    fwy_engine *engine = NULL;
    fwy_sequences *queries = NULL;
    fwy_buffer *sink = NULL;
    const bool failed = fwy_engine_open(NULL, &engine) ||
                        fwy_sequences_open(argv[1], NULL, &queries) ||
                        fwy_buffer_open_sink(print_hits, queries, &sink) ||
                        fwy_search_file(engine, queries, argv[2], &options, sink, NULL);
    if (failed)
        fprintf(stderr, "%s\n", fwy_error_message());
    fwy_buffer_close(sink);
    fwy_sequences_close(queries);
    fwy_engine_close(engine);
    return failed;
}
