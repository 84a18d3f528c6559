/*
 * An application of version 1.0, which calls every function of its header.
 *
 *     test-v1-application STORED_FOLDER PLUGIN_FOLDER
 */
#include "application.h"

static bool ran_on(const char *backend)
{
    return strcmp(fwy_report_backend(call.report), backend) == 0;
}

static bool append_to_text(void *text, const void *data, size_t size)
{
    strncat(text, data, size);
    return true;
}

/* Leaves in `output` all that the stream gives for one chunk. */
static void drain(fwy_stream *stream, fwy_input chunk)
{
    fwy_buffer *rest;
    OK(fwy_buffer_open(&rest));
    fwy_stream_expect(stream, chunk.buffer ? fwy_buffer_size(chunk.buffer) : chunk.size);
    OK(fwy_stream_write(stream, chunk, output, &call));
    OK(fwy_stream_finish(stream, rest, &call));
    const size_t first = fwy_buffer_size(output);
    void *joined;
    OK(fwy_buffer_resize(output, first + fwy_buffer_size(rest), &joined));
    memcpy((char *)joined + first, view(rest), fwy_buffer_size(rest));
    fwy_buffer_close(rest);
    fwy_stream_close(stream);
}

static void use_replace(void)
{
    fwy_rules *rules;
    const fwy_rule swap[] = {{TEXT("\\x61"), TEXT("b")}, {TEXT("b"), TEXT("a")}};
    fwy_rules_options together;
    memset(&together, 0xff, sizeof together); /* padding may hold anything */
    together.struct_size = sizeof together;
    together.simultaneous = together.escapes = true;
    OK(fwy_rules_open_list(swap, 2, &together, &rules));

    fwy_matches matches;
    uint64_t counts[2];
    const fwy_replace_options options = {sizeof options, 1, &matches, counts};
    fwy_buffer *text;
    OK(fwy_buffer_open_resident(engine, &text));
    OK(fwy_buffer_assign(text, FROM("aabb."), &call));
    OK(fwy_replace(engine, rules, fwy_from_buffer(text), &options, text, &call));
    EXPECT(ran_on("v1") && holds(text, TEXT("abaa.")));
    EXPECT(matches.count == 3 && matches.last == 3 && counts[0] == 1 && counts[1] == 2);
    OK(fwy_replace_find(engine, rules, fwy_from_buffer(text), 1, &options, &call));
    EXPECT(matches.count == 0 && matches.last == FWY_NO_OFFSET);
    fwy_buffer_close(text);
    fwy_rules_close(rules);

    fwy_stream *stream;
    OK(fwy_rules_open("rules.tsv", NULL, &rules));
    EXPECT(fwy_rules_count(rules) == 2);
    OK(fwy_replace_stream_open(engine, rules, NULL, &stream));
    drain(stream, FROM("grey colour"));
    EXPECT(holds(output, TEXT("gray\tcolor")));
    fwy_rules_close(rules);

    char memory[8] = "";
    OK(fwy_rules_open_memory(TEXT("a\tbb"), NULL, &rules));
    OK(fwy_buffer_open_sink(append_to_text, memory, &text));
    OK(fwy_replace(engine, rules, FROM("cat"), NULL, text, NULL));
    EXPECT(strcmp(memory, "cbbt") == 0);
    fwy_buffer_close(text);
    OK(fwy_buffer_open_memory(memory, sizeof memory, &text));
    EXPECT(fwy_replace(engine, rules, FROM("aaaaa"), NULL, text, NULL) == FWY_OUTPUT_FULL);
    fwy_buffer_close(text);
    fwy_rules_close(rules);
}

static void use_tokenize(void)
{
    static const uint32_t ids[] = {4, 2, 9};
    fwy_vocab *vocab;
    const fwy_vocab_options reading = {sizeof reading, .has_unknown_id = true, .unknown_id = 9};
    OK(fwy_vocab_open("tokens.dat", &reading, &vocab));
    EXPECT(fwy_vocab_tokenizer(vocab) == FWY_TOKENIZER_GREEDY && fwy_vocab_id_count(vocab) == 10);
    const fwy_tokenize_options options = {sizeof options, FWY_SPECIAL_AS_TEXT};
    OK(fwy_tokenize(engine, vocab, FROM("aba?"), &options, output, &call));
    EXPECT(ran_on("v1") && holds(output, ids, sizeof ids));
    uint64_t id_offsets[3];
    OK(fwy_tokenize_batch(engine, vocab, FROM("aba?"), (const uint64_t[]){0, 3, 4}, 2, NULL, output,
                          id_offsets, &call));
    EXPECT(holds(output, ids, sizeof ids) && id_offsets[1] == 2 && id_offsets[2] == 3);
    uint64_t count;
    OK(fwy_tokenize_count(engine, vocab, FROM("aba?"), NULL, &count, &call));
    EXPECT(count == 3);
    fwy_stream *stream;
    OK(fwy_tokenize_stream_open(engine, vocab, NULL, &stream));
    drain(stream, FROM("aba?"));
    EXPECT(holds(output, ids, sizeof ids));

    OK(fwy_vocab_write_dat(engine, vocab, output, &call));
    fwy_vocab_close(vocab);
    OK(fwy_vocab_open_memory(view(output), fwy_buffer_size(output), NULL, &vocab));
    uint32_t id;
    OK(fwy_vocab_find(vocab, TEXT("ab"), &id));
    EXPECT(id == 4);
    OK(fwy_detokenize(engine, vocab, fwy_from_memory(ids, 2 * sizeof id), NULL, output, &call));
    EXPECT(holds(output, TEXT("aba")));
    OK(fwy_detokenize_stream_open(engine, vocab, NULL, &stream));
    drain(stream, fwy_from_memory(ids, sizeof id));
    EXPECT(holds(output, TEXT("ab")));
    fwy_vocab_close(vocab);
}

static void use_decompress(void)
{
    fwy_archive *archive;
    const fwy_archive_options reading = {sizeof reading, "plain.bgzf.gzi"};
    const fwy_decompress_options strict = {sizeof strict, true};
    OK(fwy_archive_open("plain.bgzf", &reading, &archive));
    EXPECT(fwy_archive_container(archive) == FWY_CONTAINER_BGZF);
    EXPECT(fwy_archive_plain_size(archive) == PLAIN_SIZE);
    OK(fwy_decompress_range(engine, archive, PLAIN_SIZE - strlen(LINE), UINT64_MAX, &strict, output,
                            &call));
    EXPECT(holds(output, TEXT(LINE)));
    fwy_archive_close(archive);

    fwy_buffer *packed;
    OK(fwy_buffer_open(&packed));
    const fwy_compress_options writing = {sizeof writing, FWY_CONTAINER_CGPU, FWY_COMPRESS_BEST};
    OK(fwy_compress(engine, FROM(LINE), &writing, packed, &call));
    OK(fwy_decompress(engine, fwy_from_buffer(packed), &strict, output, &call));
    EXPECT(holds(output, TEXT(LINE)));
    OK(fwy_archive_open_memory(view(packed), fwy_buffer_size(packed), NULL, &archive));
    EXPECT(fwy_archive_tile_count(archive) == 1);
    EXPECT(fwy_archive_tile_format(archive) == FWY_TILE_FORMAT_CRUSH_V2);
    fwy_tile tile;
    OK(fwy_archive_tile(archive, 0, &tile, NULL));
    EXPECT(tile.plain_size == strlen(LINE) && tile.has_crc);
    fwy_archive_close(archive);

    fwy_stream *stream;
    OK(fwy_compress_stream_open(engine, NULL, &stream));
    drain(stream, FROM(LINE));
    OK(fwy_buffer_assign(packed, fwy_from_buffer(output), NULL));
    OK(fwy_decompress_stream_open(engine, NULL, &stream));
    drain(stream, fwy_from_buffer(packed));
    EXPECT(holds(output, TEXT(LINE)));
    fwy_buffer_close(packed);

    const fwy_tile tiles[] = {{0, 9, 2, .sub_streams = 1}, {0, 9, 3, .sub_streams = 1}};
    fwy_tile_status statuses[2];
    const fwy_tiles_options options = {sizeof options, statuses};
    OK(fwy_decompress_tiles(engine, FWY_TILE_FORMAT_CRUSH_V1, FROM("\0\0\0\0\0h\0i\xff"), tiles, 2,
                            &options, output, &call));
    EXPECT(ran_on("v1") && holds(output, TEXT("hi\0\0\0")));
    EXPECT(statuses[0] == FWY_TILE_OK && statuses[1] == FWY_TILE_TOO_SHORT);
    EXPECT(fwy_tile_status_name(statuses[1]) != NULL);
}

static void use_search(const fwy_sequences *reads, const fwy_matrix *matrix)
{
    fwy_sequences *targets;
    OK(fwy_sequences_open_memory(TEXT(">far\nCCCC\n>near\nGGTAAATGTAATCGG\n"), NULL, &targets));
    const fwy_align_options options = {
        sizeof options,       FWY_ALIGN_LOCAL,       matrix,  3, 1, .traceback = true,
        .both_strands = true, .has_min_score = true, .top = 1};
    OK(fwy_align(engine, reads, targets, &options, output, &call));
    const fwy_alignment *const best = view(output);
    EXPECT((const char *)fwy_alignment_next(best) == (const char *)best + fwy_buffer_size(output));
    EXPECT(best->hit.target == 1 && best->hit.score == 17 && best->hit.is_reverse);
    const uint32_t gap = fwy_alignment_cigar(best)[1];
    EXPECT(best->cigar_runs == 3 && fwy_cigar_run_length(gap) == 1 &&
           fwy_cigar_run_letter(gap) == 'D');

    const fwy_sequence read = fwy_sequences_get(reads, 0);
    char other_strand[16];
    char rows[2][16];
    fwy_reverse_complement(read.letters, read.length, other_strand);
    fwy_alignment_rows(best, other_strand, fwy_sequences_get(targets, 1).letters, rows[0], rows[1]);
    EXPECT(strcmp(rows[0], "TAAAT-TAATC") == 0);
    fwy_sequences_close(targets);
}

static void use_profiles(const fwy_sequences *reads)
{
    fwy_profiles *profiles;
    EXPECT(fwy_profiles_open_memory(TEXT("HMMER2"), NULL, &profiles) == FWY_BAD_INPUT);
    OK(fwy_profiles_open("motif.hmm", NULL, &profiles));
    const fwy_profile motif = fwy_profiles_get(profiles, 0);
    EXPECT(fwy_profiles_count(profiles) == 1 && !strcmp(motif.name, "GA") && motif.length == 2);
    OK(fwy_align_profiles(engine, profiles, reads, NULL, output, &call));
    const fwy_hit *const hit = view(output);
    EXPECT(hit->bits > -2.18F && hit->bits < -2.17F);
    fwy_profiles_close(profiles);
}

static void use_align(void)
{
    fwy_matrix *matrix;
    OK(fwy_matrix_open(fwy_matrix_builtin_name(0), NULL, &matrix));
    fwy_matrix_close(matrix);
    OK(fwy_matrix_open_memory(TEXT("A W\nA 1 -2\nW -2 7\n"), NULL, &matrix));
    const fwy_align_options options = {sizeof options, FWY_ALIGN_GLOBAL, matrix,
                                       .has_gap_costs = true};
    OK(fwy_align_pairs(engine, FROM("WAWWW"), (const uint64_t[]){0, 3, 5}, 1, &options, output,
                       &call));
    EXPECT(ran_on("v1") && holds(output, &(int32_t){14}, sizeof(int32_t)));
    fwy_matrix_close(matrix);

    fwy_sequences *reads;
    OK(fwy_sequences_open("reads.fq", NULL, &reads));
    EXPECT(fwy_sequences_count(reads) == 1 && fwy_sequences_are_nucleotides(reads));
    OK(fwy_matrix_open_uniform(2, -3, true, &matrix));
    EXPECT(fwy_matrix_score(matrix, 'T', 'u') == 2);
    use_search(reads, matrix);
    use_profiles(reads);
    fwy_matrix_close(matrix);
    fwy_sequences_close(reads);
}

static bool at_once(void *context)
{
    (void)context;
    return true;
}

static void count_entry(void *count, const fwy_cache_entry *entry)
{
    *(int *)count += strcmp(entry->scope, "v1-plugin") == 0;
}

static void use_operators_view(const char *plugins)
{
    const fwy_report_entry *const first = fwy_report_get(call.report, 0);
    EXPECT(strcmp(fwy_operation_name(first->operation), "replace") == 0);
    EXPECT(strcmp(fwy_outcome_name(first->outcome), "ran") == 0 && first->work > 0);
    fwy_report_clear(call.report);

    OK(fwy_engine_check(engine));
    fwy_backend_info info = {sizeof info};
    OK(fwy_engine_backend_info(engine, 0, true, &info));
    EXPECT(fwy_engine_backend_count(engine) == 2 && !strcmp(info.device, "Version 1 device"));
    EXPECT(!strcmp(fwy_backend_state_name(info.state), "running") && info.worker_pid > 0);
    fwy_backend_counters counters = {sizeof counters};
    OK(fwy_engine_backend_counters(engine, 0, &counters));
    EXPECT(counters.calls > 0 && counters.fallbacks[FWY_OUTCOME_DECLINED] > 0);
    EXPECT(counters.bytes_uploaded > 0 && counters.fallbacks[FWY_OUTCOME_FAILED] == 0);
    EXPECT(fwy_engine_calibrate(engine, &(fwy_call){sizeof call, at_once}) == FWY_CANCELLED);
    fwy_backend_cost cost = {sizeof cost, .throughput = 1};
    OK(fwy_engine_backend_cost(engine, 0, FWY_OPERATION_ALIGN, &cost));
    EXPECT(cost.throughput == 0);

    OK(fwy_engine_status_json(engine, false, output));
    EXPECT(memmem(view(output), fwy_buffer_size(output), TEXT("\"backends\"")) != NULL);
    EXPECT(!fwy_engine_config_file(engine) &&
           !strcmp(fwy_engine_plugin_folder(engine, 0), plugins));
    EXPECT(strcmp(fwy_setting_get(0)->key, "backends") == 0);
    int entries = 0;
    OK(fwy_cache_list(engine, count_entry, &entries));
    OK(fwy_cache_clear(engine));
    EXPECT(entries == 1 && fwy_cache_folder(engine));
}

int main(int argc, char **argv)
{
    char here[1024];
    if (argc != 3 || !getcwd(here, sizeof here) || chdir(argv[1]) != 0)
        errx(EXIT_FAILURE, "usage: test-v1-application STORED_FOLDER PLUGIN_FOLDER");
    char settings[2][2 * sizeof here];
    snprintf(settings[0], sizeof settings[0], "fallway.plugin_path=%s", argv[2]);
    snprintf(settings[1], sizeof settings[1], "fallway.cache_dir=%s/cache", here);
    const fwy_engine_options options = {sizeof options, "", "v1, reference",
                                        (const char *[]){settings[0], settings[1], NULL}};
    EXPECT(strtol(fwy_version(), NULL, 10) == FWY_VERSION_MAJOR);
    EXPECT(strcmp(fwy_status_name(FWY_BAD_INPUT), "bad input") == 0);
    OK(fwy_engine_open(&options, &engine));
    OK(fwy_buffer_open(&output));
    OK(fwy_report_open(&call.report));

    use_replace();
    use_tokenize();
    use_decompress();
    use_align();
    use_operators_view(argv[2]);

    fwy_report_close(call.report);
    fwy_buffer_close(output);
    fwy_engine_close(engine);
}
