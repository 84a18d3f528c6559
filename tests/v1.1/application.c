/*
 * An application of version 1.1, which calls every function that 1.1 added.
 *
 *     test-v1.1-application STORED_FOLDER
 *
 * It writes in the current folder.
 */
#include <poll.h>

#include "../v1/application.h"

#define PATHS(...) ((const char *const[]){__VA_ARGS__, NULL})
#define RECORDS "{\"text\": \"A cat\"}\n{\"text\": \"cats\"}\n"

static const char *stored_folder;
static fwy_rules *rules;
static fwy_vocab *vocab;
static size_t log_records;

/* The path lasts until the next call. */
static const char *stored(const char *name)
{
    static char path[4096];
    snprintf(path, sizeof path, "%s/%s", stored_folder, name);
    return path;
}

static bool contains(fwy_buffer *buffer, const char *text)
{
    return memmem(view(buffer), fwy_buffer_size(buffer), text, strlen(text));
}

static void write_file(const char *path, fwy_input contents)
{
    fwy_output *file;
    fwy_buffer *sink;
    OK(fwy_output_open(path, &(fwy_output_options){sizeof(fwy_output_options)}, &file));
    EXPECT(fwy_output_is_staged(file) && fwy_output_descriptor(file) >= 0);
    OK(fwy_output_open_sink(file, &sink));
    OK(fwy_buffer_assign(sink, contents, &call));
    fwy_buffer_close(sink);
    OK(fwy_output_commit(&file, 1));
    fwy_output_close(file);
}

static void use_readers(void)
{
    const fwy_reader_options options = {sizeof options, .engine = engine};
    fwy_reader *reader;
    fwy_input piece;
    size_t size = 0;
    OK(fwy_reader_open(stored("plain.zstd"), &options, &reader));
    do {
        OK(fwy_reader_next(reader, &piece, &call));
        size += piece.size;
    } while (piece.size > 0);
    fwy_container container;
    EXPECT(size == PLAIN_SIZE && fwy_reader_container(reader, &container));
    EXPECT(strcmp(fwy_container_name(container), "zstd") == 0);
    EXPECT(fwy_reader_stored_position(reader) == fwy_reader_stored_size(reader));
    fwy_reader_close(reader);

    OK(fwy_reader_open_memory(TEXT(LINE), NULL, &reader));
    OK(fwy_reader_next(reader, &piece, &call));
    EXPECT(piece.size == strlen(LINE) && !fwy_reader_container(reader, NULL));
    fwy_reader_close(reader);
}

static void use_gzip_index(void)
{
    const fwy_compress_options as_gzip = {sizeof as_gzip, FWY_CONTAINER_GZIP};
    fwy_buffer *packed;
    fwy_buffer *index;
    fwy_stream *stream;
    OK(fwy_buffer_open(&packed));
    OK(fwy_buffer_open(&index));
    OK(fwy_compress(engine, FROM(LINE), &as_gzip, packed, &call));
    OK(fwy_gzip_index_stream_open(engine, NULL, index, &stream));
    OK(fwy_stream_write(stream, fwy_from_buffer(packed), output, &call));
    const size_t written = fwy_buffer_size(output);
    OK(fwy_stream_finish(stream, output, &call));
    EXPECT(written + fwy_buffer_size(output) == strlen(LINE) && fwy_buffer_size(index) > 0);
    fwy_stream_close(stream);
    fwy_buffer_close(index);
    fwy_buffer_close(packed);
}

static void note_problem(void *kind, const fwy_rule_problem *problem)
{
    *(fwy_rule_problem_kind *)kind = problem->kind;
}

static void use_replace(void)
{
    fwy_rule rule;
    OK(fwy_rules_get(rules, 0, &rule));
    EXPECT(rule.pattern_size == 3 && memcmp(rule.pattern, "cat", 3) == 0);

    fwy_rule_problem_kind kind = FWY_RULE_DUPLICATE;
    write_file("rules.tsv", FROM("a\tb\na\tc\n"));
    OK(fwy_rules_check("rules.tsv", NULL, note_problem, &kind));
    EXPECT(kind == FWY_RULE_CONTRADICTS);

    const fwy_piece pieces[] = {{TEXT("Cat")}, {TEXT("cats")}};
    fwy_buffer *text;
    uint64_t starts[3];
    uint64_t ends[3];
    OK(fwy_buffer_open(&text));
    OK(fwy_gather(engine, pieces, 2, text, starts, &call));
    OK(fwy_replace_batch(engine, rules, fwy_from_buffer(text), starts, 2, NULL, output, ends,
                         &call));
    EXPECT(holds(output, TEXT("oxcats")) && ends[1] == 2);
    fwy_buffer_close(text);
}

static void use_rewrite(void)
{
    uint64_t count;
    const fwy_rewrite_options in_field = {sizeof in_field, .field = "text", .match_count = &count};
    write_file("edited.jsonl", FROM(RECORDS));
    OK(fwy_replace_file(engine, rules, "edited.jsonl", &in_field, output, &call));
    EXPECT(count == 1 && contains(output, "\"A ox\""));

    fwy_rewrite *rewrite;
    OK(fwy_rewrite_open(engine, rules, PATHS("edited.jsonl"), NULL, &rewrite, &call));
    EXPECT(fwy_rewrite_get(rewrite, 0)->outcome == FWY_FILE_MATCHED);
    OK(fwy_rewrite_commit(rewrite, &call));
    fwy_rewrite_close(rewrite);
    OK(fwy_replace_file(engine, rules, "edited.jsonl", &in_field, output, &call));
    EXPECT(count == 0);
}

static void use_encoder(void)
{
    const void *token;
    size_t size;
    OK(fwy_vocab_token(vocab, 5, &token, &size));
    EXPECT(size == 3 && memcmp(token, "cat", 3) == 0);

    const fwy_encoder_options options = {sizeof options, .padding = FWY_PAD_TO_LONGEST};
    fwy_encoder *encoder;
    OK(fwy_encoder_open(engine, vocab, &options, &encoder));
    const fwy_encoding *const rows = fwy_encoder_result(encoder);
    OK(fwy_encode(encoder, TEXT("cat")));
    EXPECT(rows->id_count == 3 && rows->ids[1] == 5);
    OK(fwy_encode_batch(encoder, FROM("a cat"), (uint64_t[]){0, 0, 5}, 2, &call));
    EXPECT(rows->row_count == 2 && rows->id_count == 8);
    EXPECT(memcmp(rows->ids, (uint32_t[]){2, 3, 0, 0, 2, 4, 5, 3}, 8 * sizeof *rows->ids) == 0);
    EXPECT(rows->attention_mask[1] && !rows->attention_mask[2]);
    fwy_encoder_close(encoder);
}

static bool count_ids(void *count, const fwy_documents *batch)
{
    *(uint64_t *)count += batch->offsets[batch->count] - batch->offsets[0];
    return true;
}

static bool is_the_records(void *found, const void *path, size_t size)
{
    *(bool *)found = size == sizeof "records.jsonl" && strcmp(path, "records.jsonl") == 0;
    return true;
}

static void use_corpus(void)
{
    const char *const *const paths = PATHS("records.jsonl");
    const fwy_corpus_options options = {sizeof options, .field = "text"};
    write_file(paths[0], FROM(RECORDS));
    bool is_listed = false;
    OK(fwy_corpus_list(paths, NULL, is_the_records, &is_listed));
    uint64_t ids = 0;
    OK(fwy_corpus_tokenize(engine, vocab, paths, &options, count_ids, &ids, &call));
    EXPECT(is_listed && ids == 4);

    const fwy_shard_options shards = {sizeof shards, FWY_SHARD_FORMAT_MEGATRON};
    fwy_corpus_totals totals = {sizeof totals};
    OK(fwy_corpus_write(engine, vocab, paths, &options, "shards", &shards, &totals, &call));
    EXPECT(totals.shards == 1 && totals.documents == 2 && totals.tokens == ids);
}

static void use_search(void)
{
#define PROTEIN ">globin the start of it\nMVLSPADKTNVKAAWGKVGAHAGEYGAEALERMFLSFPTTKTYFPHF\n"
    fwy_sequences *proteins;
    OK(fwy_sequences_open_memory(TEXT(PROTEIN), NULL, &proteins));
    EXPECT(strcmp(fwy_sequences_description(proteins, 0), "the start of it") == 0);
    OK(fwy_search(engine, proteins, proteins, NULL, output, &call));
    const fwy_search_hit *hit = view(output);
    EXPECT(hit->matches == 47 && strcmp(fwy_search_hit_text(hit, hit->target_id), "globin") == 0);

    fwy_search_summary summary = {sizeof summary};
    const fwy_search_options options = {sizeof options, .summary = &summary};
    write_file("database.fa", FROM(PROTEIN PROTEIN));
    OK(fwy_search_file(engine, proteins, "database.fa", &options, output, &call));
    hit = fwy_search_hit_next(view(output));
    EXPECT(summary.hit_count == 2 && hit->target == 1);
    fwy_sequences_close(proteins);

    fwy_matrix *matrix;
    OK(fwy_matrix_open_iupac(2, -3, &matrix));
    EXPECT(fwy_matrix_score(matrix, 'R', 'A') == 2 && fwy_matrix_score(matrix, 'A', 'R') == -3);
    fwy_matrix_close(matrix);
}

static void use_tensors(void)
{
    char bytes[] = "cat";
    const int64_t size = 3;
    fwy_tensor tensor = fwy_tensor_from_cuda(bytes, &size, 0);
    tensor.device_type = FWY_DEVICE_HOST;
    fwy_buffer *buffer;
    OK(fwy_buffer_open_on_device(engine, FWY_DEVICE_HOST, 0, &buffer));
    OK(fwy_tensor_import(engine, &tensor, FWY_NO_STREAM, buffer, &call));
    OK(fwy_tensor_export(engine, FROM("dog"), &tensor, FWY_NO_STREAM, &call));
    fwy_managed_tensor *made;
    OK(fwy_tensor_export_new(engine, fwy_from_buffer(buffer), &tensor, &made, &call));
    EXPECT(strcmp(bytes, "dog") == 0 && memcmp(made->tensor.data, "cat", 3) == 0);
    made->deleter(made);
    fwy_buffer_close(buffer);
}

static void use_futures(void)
{
    const uint64_t start = fwy_now();
    OK(fwy_engine_warm(engine, &(fwy_warm_options){sizeof(fwy_warm_options), 1}, &call));
    fwy_future *future;
    const fwy_call submitted = {sizeof submitted, .future = &future};
    OK(fwy_replace(engine, rules, FROM("cat"), NULL, output, &submitted));
    struct pollfd done = {.events = POLLIN};
    OK(fwy_future_descriptor(future, &done.fd));
    EXPECT(poll(&done, 1, -1) == 1 && fwy_future_wait(future, FWY_FOREVER));
    fwy_future_cancel(future);
    OK(fwy_future_result(future));
    fwy_future_close(future);
    EXPECT(holds(output, TEXT("ox")));
    OK(fwy_engine_confirm(engine, start));

    const fwy_call late = {sizeof late, .deadline = start};
    EXPECT(fwy_replace(engine, rules, FROM("cat"), NULL, output, &late) == FWY_TIMED_OUT);
}

static void note_policy(void *is_together, const fwy_setting_value *setting)
{
    if (strcmp(setting->section, "fallway") == 0 && strcmp(setting->key, "policy") == 0)
        *(bool *)is_together = strcmp(setting->value, "together") == 0;
}

static void use_operators_view(void)
{
    OK(fwy_engine_health(engine, &(fwy_health_options){sizeof(fwy_health_options), "reference"},
                         &call));
    fwy_backend_counters counters = {sizeof counters};
    OK(fwy_engine_operation_counters(engine, 0, FWY_OPERATION_ALIGN, &counters));
    EXPECT(counters.calls > 0 && counters.wrong_answers == 0);
    OK(fwy_engine_status_prometheus(engine, false, output));
    EXPECT(contains(output, "backend=\"reference\""));

    const fwy_reload_options options = {sizeof options,
                                        .settings = PATHS("fallway.policy=together")};
    bool is_together = false;
    OK(fwy_engine_reload(engine, &options, &call));
    OK(fwy_engine_list_settings(engine, note_policy, &is_together));
    EXPECT(is_together && log_records > 0);
    fwy_log_end_callbacks();
}

static void count_record(void *context, const fwy_log_record *record)
{
    (void)context;
    log_records += record->message[0] != '\0';
}

int main(int argc, char **argv)
{
    if (argc != 2)
        errx(EXIT_FAILURE, "usage: test-v1.1-application STORED_FOLDER");
    stored_folder = argv[1];
    const fwy_engine_options options = {sizeof options, "", "reference", PATHS("fallway.log=debug"),
                                        .log_record = count_record};
    const fwy_rules_options as_words = {sizeof as_words,
                                        .flags = FWY_RULES_WORD | FWY_RULES_IGNORE_CASE};
    OK(fwy_engine_open(&options, &engine));
    OK(fwy_buffer_open(&output));
    OK(fwy_rules_open_list(&(fwy_rule){TEXT("Cat"), TEXT("ox")}, 1, &as_words, &rules));
    OK(fwy_vocab_open(stored("vocab.txt"), NULL, &vocab));

    use_readers();
    use_gzip_index();
    use_replace();
    use_rewrite();
    use_encoder();
    use_corpus();
    use_search();
    use_tensors();
    use_futures();
    use_operators_view();

    fwy_vocab_close(vocab);
    fwy_rules_close(rules);
    fwy_buffer_close(output);
    fwy_engine_close(engine);
}
