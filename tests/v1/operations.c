/* A variant or two of each operation, as plainly as the headers of ABI 1.0 describe them. */
#include "operations.h"

#include <fallway/plugin/align.h>
#include <fallway/plugin/replace.h>
#include <fallway/plugin/tiles.h>
#include <fallway/plugin/tokenize.h>

#include <stdlib.h>
#include <string.h>
#include <zlib.h>

static bool is_cancelled(ComputeBackend *self, const fwy_job *job, uint64_t done, uint64_t total)
{
    const fwy_host *const host = ((const v1_backend *)self)->host;
    host->progress(job, done, total);
    return host->cancelled(job);
}

/* ---- Replace -------------------------------------------------------------------------------- */

static const fwy_replace_rule *longest_rule(const fwy_replace_table *table, const uint8_t *text,
                                            uint64_t size)
{
    const fwy_replace_rule *const rules = fwy_replace_rules(table);
    const fwy_replace_rule *best = NULL;
    for (const fwy_replace_rule *rule = rules; rule < rules + table->rule_count; rule++) {
        const uint8_t *const pattern = fwy_replace_string(table, rule->pattern_offset);
        if (rule->pattern_length <= size &&
            (!best || rule->pattern_length > best->pattern_length) && *pattern == *text &&
            memcmp(text, pattern, rule->pattern_length) == 0)
            best = rule;
    }
    return best;
}

fwy_job_status v1_replace(ComputeBackend *self, const fwy_job *job, fwy_job_result *result)
{
    const fwy_replace_params *const params = job->params;
    const fwy_replace_table *const table = fwy_span_data(&job->inputs[FWY_REPLACE_IN_TABLE]);
    const fwy_span *const input = &job->inputs[FWY_REPLACE_IN_TEXT];
    const fwy_span *const output = &job->outputs[FWY_REPLACE_OUT_TEXT];
    uint64_t *const written = &result->produced[FWY_REPLACE_OUT_TEXT];
    uint64_t *counts = NULL;
    if (job->output_count > FWY_REPLACE_OUT_COUNTS) {
        result->produced[FWY_REPLACE_OUT_COUNTS] = table->rule_count * sizeof *counts;
        counts = memset(fwy_span_data(&job->outputs[FWY_REPLACE_OUT_COUNTS]), 0,
                        result->produced[FWY_REPLACE_OUT_COUNTS]);
    }
    for (uint64_t at = 0; at < params->stop; result->consumed = at) {
        if (is_cancelled(self, job, at, params->stop))
            return FWY_JOB_CANCELLED;
        const uint8_t *const text = bytes_of(input) + at;
        const fwy_replace_rule *const rule =
            at < params->first ? NULL : longest_rule(table, text, input->length - at);
        if (!(params->flags & FWY_REPLACE_COUNT_ONLY)) {
            const uint64_t size = rule ? rule->replacement_length : 1;
            if (size > output->length - *written)
                break;
            memcpy(bytes_of(output) + *written,
                   rule ? fwy_replace_string(table, rule->replacement_offset) : text, size);
            *written += size;
        }
        if (rule) {
            result->state[FWY_REPLACE_STATE_MATCHES]++;
            result->state[FWY_REPLACE_STATE_LAST] = at;
        }
        if (rule && counts)
            counts[rule - fwy_replace_rules(table)]++;
        at += rule ? rule->pattern_length : 1;
    }
    return FWY_JOB_OK;
}

/* ---- Tokenize ------------------------------------------------------------------------------- */

/* Returns the token's size. */
static uint64_t longest_token(const fwy_vocab_header *vocab, const uint8_t *text, uint64_t size,
                              uint32_t *id)
{
    const uint32_t *const base = fwy_vocab_data(vocab, vocab->base);
    const uint32_t *const check = fwy_vocab_data(vocab, vocab->check);
    const uint32_t *const values = fwy_vocab_data(vocab, vocab->values);
    uint64_t longest = 1;
    *id = vocab->unknown_id;
    uint32_t slot = vocab->roots[FWY_ROOT_TOKENS];
    for (uint64_t at = 0; at < size && slot != FWY_NO_TOKEN; at++) {
        const uint32_t next = base[slot] + text[at];
        slot = next < vocab->check.count && check[next] == slot ? next : FWY_NO_TOKEN;
        if (slot != FWY_NO_TOKEN && values[slot] != FWY_NO_TOKEN) {
            *id = values[slot];
            longest = at + 1;
        }
    }
    return longest;
}

fwy_job_status v1_tokenize(ComputeBackend *self, const fwy_job *job, fwy_job_result *result)
{
    const fwy_tokenize_params *const params = job->params;
    const fwy_span *const text = &job->inputs[FWY_TOKENIZE_IN_TEXT];
    const fwy_vocab_header *const vocab = fwy_span_data(&job->inputs[FWY_TOKENIZE_IN_VOCAB]);
    const uint64_t *const ends = fwy_span_data(&job->inputs[FWY_TOKENIZE_IN_ENDS]);
    const uint64_t end_count = job->inputs[FWY_TOKENIZE_IN_ENDS].length / sizeof *ends;
    const fwy_span *const ids = &job->outputs[FWY_TOKENIZE_OUT_IDS];
    uint64_t *const id_ends = fwy_span_data(&job->outputs[FWY_TOKENIZE_OUT_ENDS]);
    const bool writes = !(params->flags & FWY_TOKENIZE_COUNT_ONLY);

    uint64_t at = 0;
    uint64_t count = 0;
    uint64_t document = 0;
    while (at < text->length && (!writes || (count + 1) * sizeof(uint32_t) <= ids->length)) {
        if (is_cancelled(self, job, at, text->length))
            return FWY_JOB_CANCELLED;
        const bool has_end = document < end_count;
        const uint64_t left = (has_end ? ends[document] - params->origin : text->length) - at;
        if (!has_end && !job->is_last && left < vocab->longest)
            break;
        uint32_t id;
        at += longest_token(vocab, bytes_of(text) + at, left, &id);
        if (writes)
            memcpy(bytes_of(ids) + count * sizeof id, &id, sizeof id);
        count++;
        while (document < end_count && ends[document] - params->origin == at)
            id_ends[document++] = count;
    }
    result->consumed = at;
    result->produced[FWY_TOKENIZE_OUT_IDS] = writes ? count * sizeof(uint32_t) : 0;
    result->produced[FWY_TOKENIZE_OUT_ENDS] = document * sizeof *id_ends;
    result->state[FWY_TOKENIZE_STATE_IDS] = count;
    return FWY_JOB_OK;
}

/* ---- Decompress ----------------------------------------------------------------------------- */

enum {
    TOKEN_LITERAL = 0x00,
    TOKEN_MATCH = 0x01,
    TOKEN_END = 0xff
};

static uint64_t little_endian(const uint8_t *bytes, size_t size)
{
    uint64_t value = 0;
    memcpy(&value, bytes, size);
    return value;
}

/* Writes every `stride`th byte of `plain` from `at` on. */
static bool decode_sub_stream(const uint8_t *next, const uint8_t *end, uint8_t *plain, uint64_t at,
                              uint64_t plain_size, uint64_t stride)
{
    while (end - next > 1) {
        const bool is_match = *next == TOKEN_MATCH && end - next > 4;
        if (!is_match && *next != TOKEN_LITERAL)
            return false;
        const uint64_t back = is_match ? little_endian(next + 3, 2) * stride : 0;
        if (is_match && (back == 0 || back > at))
            return false;
        for (uint64_t left = is_match ? little_endian(next + 1, 2) : 1; left > 0; left--) {
            if (at >= plain_size)
                return false;
            plain[at] = is_match ? plain[at - back] : next[1];
            at += stride;
        }
        next += is_match ? 5 : 2;
    }
    return next < end && *next == TOKEN_END && at >= plain_size;
}

static bool decode_tile(const fwy_tile_entry *entry, const uint8_t *packed, uint8_t *plain)
{
    if (entry->flags & FWY_ENTRY_STORED) {
        memcpy(plain, packed, entry->plain_size);
        return true;
    }
    const uint64_t count = entry->sub_streams;
    const uint64_t table_size = count * sizeof(uint32_t);
    if (entry->packed_size < table_size || little_endian(packed, sizeof(uint32_t)) != 0)
        return false;
    for (uint64_t index = 0, start = table_size; index < count; index++) {
        const uint8_t *const following = packed + (index + 1) * sizeof(uint32_t);
        const uint64_t end = index + 1 < count
                                 ? table_size + little_endian(following, sizeof(uint32_t))
                                 : entry->packed_size;
        if (end < start || end > entry->packed_size ||
            !decode_sub_stream(packed + start, packed + end, plain, index, entry->plain_size,
                               count))
            return false;
        start = end;
    }
    return true;
}

fwy_job_status v1_decompress_tiles(ComputeBackend *self, const fwy_job *job, fwy_job_result *result)
{
    const fwy_tile_entry *const entries = fwy_span_data(&job->inputs[FWY_TILES_IN_ENTRIES]);
    const uint64_t count = job->inputs[FWY_TILES_IN_ENTRIES].length / sizeof *entries;
    uint8_t *const verdicts = fwy_span_data(&job->outputs[FWY_TILES_OUT_VERDICTS]);
    for (uint64_t index = 0; index < count; index++) {
        if (is_cancelled(self, job, index, count))
            return FWY_JOB_CANCELLED;
        const fwy_tile_entry *const entry = &entries[index];
        uint8_t *const plain = bytes_of(&job->outputs[FWY_TILES_OUT_PLAIN]) + entry->plain_offset;
        const bool is_good =
            decode_tile(entry, bytes_of(&job->inputs[FWY_TILES_IN_PACKED]) + entry->packed_offset,
                        plain) &&
            (!(entry->flags & FWY_ENTRY_HAS_CRC) ||
             crc32(0, plain, entry->plain_size) == entry->crc);
        verdicts[index] = is_good ? FWY_VERDICT_GOOD : FWY_VERDICT_DAMAGED;
        if (!is_good)
            memset(plain, 0, entry->plain_size);
    }
    result->consumed = job->inputs[FWY_TILES_IN_PACKED].length;
    result->produced[FWY_TILES_OUT_PLAIN] = job->outputs[FWY_TILES_OUT_PLAIN].length;
    result->produced[FWY_TILES_OUT_VERDICTS] = count;
    return FWY_JOB_OK;
}

/* ---- Align ---------------------------------------------------------------------------------- */

#define MINUS_INFINITY (INT64_MIN / 2)

typedef struct cell {
    int64_t h;
    int64_t f;
} cell;

static int64_t larger(int64_t a, int64_t b)
{
    return a > b ? a : b;
}

/* The target follows the query's m letters. `row` has n + 1 cells. */
static int32_t score_pair(const fwy_align_scoring *scoring, const uint8_t *query, uint32_t m,
                          uint32_t n, cell *row)
{
    const bool is_local = scoring->kind == FWY_ALIGN_KIND_LOCAL;
    int64_t best = m > 0 && n > 0 ? MINUS_INFINITY : 0;
    for (uint32_t j = 0; j <= n; j++)
        row[j] = (cell){fwy_align_border(scoring, j), MINUS_INFINITY};
    for (uint32_t i = 1; i <= m; i++) {
        const int8_t *const scores = scoring->matrix[fwy_align_code(query[i - 1])];
        int64_t diagonal = row[0].h;
        int64_t e = MINUS_INFINITY;
        row[0].h = fwy_align_border(scoring, i);
        for (uint32_t j = 1; j <= n; j++) {
            e = larger(row[j - 1].h - scoring->open, e - scoring->extend);
            const int64_t f = larger(row[j].h - scoring->open, row[j].f - scoring->extend);
            const int64_t h =
                larger(diagonal + scores[fwy_align_code(query[m + j - 1])], larger(e, f));
            diagonal = row[j].h;
            row[j] = (cell){is_local ? larger(h, 0) : h, f};
            if (is_local || i == m || j == n)
                best = larger(best, row[j].h);
        }
    }
    return (int32_t)(scoring->kind == FWY_ALIGN_KIND_GLOBAL ? row[n].h : best);
}

fwy_job_status v1_align(ComputeBackend *self, const fwy_job *job, fwy_job_result *result)
{
    const fwy_span *const letters = &job->inputs[FWY_ALIGN_IN_LETTERS];
    const uint64_t *const starts = fwy_span_data(&job->inputs[FWY_ALIGN_IN_STARTS]);
    const uint64_t count = job->inputs[FWY_ALIGN_IN_STARTS].length / (2 * sizeof *starts);
    const fwy_align_scoring *const scoring = fwy_span_data(&job->inputs[FWY_ALIGN_IN_MODEL]);
    int32_t *const scores = fwy_span_data(&job->outputs[FWY_ALIGN_OUT_RESULTS]);
    for (uint64_t index = 0; index < count; index++) {
        if (is_cancelled(self, job, index, count))
            return FWY_JOB_CANCELLED;
        const uint64_t *const pair = starts + 2 * index;
        const uint8_t *const query =
            bytes_of(letters) + letters->length - (starts[2 * count] - pair[0]);
        cell *const row = calloc(pair[2] - pair[1] + 1, sizeof *row);
        if (!row)
            return FWY_JOB_NO_MEMORY;
        scores[index] = score_pair(scoring, query, (uint32_t)(pair[1] - pair[0]),
                                   (uint32_t)(pair[2] - pair[1]), row);
        free(row);
    }
    result->consumed = letters->length;
    result->produced[FWY_ALIGN_OUT_RESULTS] = count * sizeof *scores;
    return FWY_JOB_OK;
}
