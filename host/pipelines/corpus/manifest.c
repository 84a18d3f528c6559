#include "pipelines/corpus/manifest.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/json_text.h"
#include "ops/replace/rules.h"
#include "ops/tokenize/vocab.h"

#define MANIFEST_KIND "fallway corpus"
#define MANIFEST_VERSION 1

static json_t *hash_text(uint64_t hash)
{
    return json_sprintf("%016" PRIx64, hash);
}

static json_t *options_of(const corpus_job *job, const fwy_shard_options *shards)
{
    const fwy_corpus_options *const given = &job->options;
    const char *const layout = given->field ? "jsonl" : job_has_lines(job) ? "lines" : "files";
    return json_pack("{ss si sI ss so so ss sb sb}", "format",
                     shard_format_of(shards->format)->name, "id_bits", (int)shards->id_bits,
                     "shard_size", (json_int_t)shards->shard_size, "documents", layout, "field",
                     given->field ? json_text(given->field) : json_null(), "end_id",
                     given->flags & FWY_CORPUS_HAS_EOD ? json_integer(given->eod) : json_null(),
                     "special", given->special == FWY_SPECIAL_ALLOW ? "allow" : "text", "strict",
                     !(given->reader_flags & FWY_READER_ALLOW_NO_END_MARKER), "skip_bad",
                     (given->flags & FWY_CORPUS_SKIP_BAD) != 0);
}

json_t *manifest_heading(const corpus_job *job, const fwy_shard_options *options)
{
    const fwy_rules *const rules = job->options.rules;
    return json_pack("{ss si so so so so}", "kind", MANIFEST_KIND, "version", MANIFEST_VERSION,
                     "options", options_of(job, options), "vocabulary_hash",
                     hash_text(job->vocab->digest), "rules_hash",
                     rules ? hash_text(rules_digest(rules)) : json_null(), "inputs_stamp",
                     hash_text(inputs_stamp(&job->inputs)));
}

static bool agree(const json_t *ours, const json_t *earlier, const char *key)
{
    return json_equal(json_object_get(ours, key), json_object_get(earlier, key));
}

fwy_status manifest_match_heading(const json_t *ours, const json_t *earlier)
{
    static const char *const parts[][2] = {
        {"kind", "by another program"},
        {"version", "by a later version of Fallway"},
        {"vocabulary_hash", "with another vocabulary"},
        {"rules_hash", "with other rules"},
        {"inputs_stamp", "from other inputs, or they have changed since"},
    };
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        if (!agree(ours, earlier, parts[i][0]))
            return fail(FWY_BAD_ARGUMENT, "%s", parts[i][1]);

    json_t *const options = json_object_get(ours, "options");
    const json_t *const earlier_options = json_object_get(earlier, "options");
    const char *key;
    json_t *value;
    json_object_foreach(options, key, value)
    {
        /* A run that stopped at its first bad record has written just what skipping would have. */
        const bool begins_to_skip = strcmp(key, "skip_bad") == 0 && json_is_true(value);
        if (!begins_to_skip && !agree(options, earlier_options, key))
            return fail(FWY_BAD_ARGUMENT, "with another choice of \"%s\"", key);
    }
    return FWY_OK;
}

json_t *manifest_input(const corpus_input *input)
{
    return json_pack("{so so}", "path", json_text(input->path), "bytes",
                     input->is_pipe ? json_null() : json_integer((json_int_t)input->size));
}

json_t *manifest_skipped(const corpus_input *input, uint64_t line, const char *cause)
{
    return json_pack("{so so so}", "path", json_text(input->path), "line",
                     line ? json_integer((json_int_t)line) : json_null(), "cause",
                     json_text(cause));
}

json_t *manifest_shard(const shard_format *format, uint64_t number, const shard_summary *summary)
{
    json_t *files = json_array();
    for (size_t i = 0; files && i < shard_file_count(format); i++) {
        json_t *const file =
            json_pack("{ss sI so}", "path", shard_file_name(format, number, i).text, "bytes",
                      (json_int_t)summary->sizes[i], "crc32",
                      json_sprintf("%08" PRIx32, summary->checksums[i]));
        if (json_array_append_new(files, file) != 0) {
            json_decref(files);
            files = NULL;
        }
    }
    return json_pack("{sI sI so}", "documents", (json_int_t)summary->documents, "tokens",
                     (json_int_t)summary->tokens, "files", files);
}

bool manifest_read_shard(const shard_format *format, json_t *entry, shard_summary *summary)
{
    json_int_t documents;
    json_int_t tokens;
    json_t *files;
    if (json_unpack(entry, "{sI sI so}", "documents", &documents, "tokens", &tokens, "files",
                    &files))
        return false;
    *summary = (shard_summary){(uint64_t)documents, (uint64_t)tokens};
    for (size_t i = 0; i < shard_file_count(format); i++) {
        json_int_t size;
        const char *checksum;
        if (json_unpack(json_array_get(files, i), "{sI ss}", "bytes", &size, "crc32", &checksum))
            return false;
        summary->sizes[i] = (uint64_t)size;
        summary->checksums[i] = (uint32_t)strtoul(checksum, NULL, 16);
    }
    return true;
}
