/* Runs a tokenize job one document at a time. Added tokens are taken out first, and the text
 * between them goes to WordPiece or BPE. A document that is incomplete, or whose ids might not
 * fit, is encoded up to a cut: a place where later text cannot change the earlier ids. */
#include "common/islands_job.h"
#include "reference/operations.h"
#include "reference/tokenize/tokenizer.h"

#define WORK_BETWEEN_CHECKS (32 * KIB)
#define MAX_CHAR_SIZE 4
#define REPLACEMENT_CHAR 0xfffd

bool tokenizer_continues(reference_tokenizer *self, uint64_t work)
{
    self->work += work;
    if (self->work >= WORK_BETWEEN_CHECKS && self->status == FWY_JOB_OK) {
        self->work = 0;
        /* A long piece gives no ids until its end, so the total rises to show that work goes on. */
        const uint64_t total = self->job->inputs[FWY_TOKENIZE_IN_TEXT].length + ++self->checks;
        if (!job_continues(self->backend->host, self->job, self->count, total))
            self->status = FWY_JOB_CANCELLED;
    }
    return self->status == FWY_JOB_OK;
}

size_t longest_token(const fwy_vocab_header *vocab, fwy_vocab_root root, text_span rest,
                     uint32_t *value)
{
    const uint32_t *const base = fwy_vocab_data(vocab, vocab->base);
    const uint32_t *const check = fwy_vocab_data(vocab, vocab->check);
    const uint32_t *const values = fwy_vocab_data(vocab, vocab->values);
    uint32_t slot = vocab->roots[root];
    if (slot == FWY_NO_TOKEN)
        return 0;
    size_t size = 0;
    uint32_t found = *value;
    for (const uint8_t *next = rest.start; next < rest.end;) {
        const uint32_t child = base[slot] + *next++;
        if (child >= vocab->check.count || check[child] != slot)
            break;
        slot = child;
        if (values[slot] != FWY_NO_TOKEN) {
            found = values[slot];
            size = (size_t)(next - rest.start);
        }
    }
    *value = found;
    return size;
}

/* The well-formed sequences, from table 3-7 of the Unicode Standard. */
static const struct {
    uint8_t first_lead, last_lead, least_second, most_second, size;
} sequences[] = {
    {0xc2, 0xdf, 0x80, 0xbf, 2}, {0xe0, 0xe0, 0xa0, 0xbf, 3}, {0xe1, 0xec, 0x80, 0xbf, 3},
    {0xed, 0xed, 0x80, 0x9f, 3}, {0xee, 0xef, 0x80, 0xbf, 3}, {0xf0, 0xf0, 0x90, 0xbf, 4},
    {0xf1, 0xf3, 0x80, 0xbf, 4}, {0xf4, 0xf4, 0x80, 0x8f, 4},
};

static bool is_continuation(uint8_t byte)
{
    return byte >= 0x80 && byte <= 0xbf;
}

static unicode_char decode(text_span rest)
{
    const uint8_t *const bytes = rest.start;
    if (bytes[0] < 0x80)
        return (unicode_char){bytes[0], 1};
    for (size_t i = 0; i < COUNT_OF(sequences); i++) {
        const uint32_t size = sequences[i].size;
        if (bytes[0] < sequences[i].first_lead || bytes[0] > sequences[i].last_lead ||
            rest.end - bytes < size || bytes[1] < sequences[i].least_second ||
            bytes[1] > sequences[i].most_second)
            continue;
        unicode_char c = {bytes[0] & (0x7fU >> size), 1};
        for (; c.size < size && is_continuation(bytes[c.size]); c.size++)
            c.code = c.code << 6 | (bytes[c.size] & 0x3f);
        if (c.size == size)
            return c;
    }
    return (unicode_char){REPLACEMENT_CHAR, 1};
}

static unicode_char with_description(const fwy_vocab_header *vocab, unicode_char c)
{
    const uint16_t *const pages = fwy_vocab_data(vocab, vocab->char_pages);
    const uint32_t *const chars = fwy_vocab_data(vocab, vocab->chars);
    c.description = chars[pages[c.code / FWY_CHAR_PAGE] * FWY_CHAR_PAGE + c.code % FWY_CHAR_PAGE];
    return c;
}

unicode_char first_char(const fwy_vocab_header *vocab, text_span rest)
{
    return with_description(vocab, decode(rest));
}

static unicode_char last_char(const fwy_vocab_header *vocab, text_span before)
{
    for (uint32_t size = 2; size <= MAX_CHAR_SIZE && size <= before.end - before.start; size++) {
        const unicode_char c = first_char(vocab, (text_span){before.end - size, before.end});
        if (c.size == size)
            return c;
    }
    return first_char(vocab, (text_span){before.end - 1, before.end});
}

/* ---- Added tokens --------------------------------------------------------------------------- */

typedef void stretch_encoder(reference_tokenizer *self, text_span stretch);

static void split_at_added(reference_tokenizer *self, text_span rest, fwy_vocab_root root,
                           stretch_encoder *encode)
{
    const fwy_tokenize_params *const params = self->job->params;
    const uint32_t as_text = params->flags & FWY_TOKENIZE_SPECIAL_AS_TEXT ? FWY_TOKEN_SPECIAL : 0;
    for (const uint8_t *at = rest.start; at < rest.end && tokenizer_continues(self, 1);) {
        uint32_t value = 0;
        const size_t size = longest_token(self->vocab, root, (text_span){at, rest.end}, &value);
        if (size > 0 && !(value & as_text)) {
            text_span before = {rest.start, at};
            while (value & FWY_TOKEN_EATS_SPACE && before.end > before.start &&
                   is_white_space(last_char(self->vocab, before)))
                before.end -= last_char(self->vocab, before).size;
            encode(self, before);
            emit(self, FWY_TOKEN_ID(value));
            rest.start = at + size;
        }
        at += size > 0 ? size : 1;
    }
    encode(self, rest);
}

static void split_at_late_added(reference_tokenizer *self, text_span rest)
{
    split_at_added(self, rest, FWY_ROOT_ADDED_LATE,
                   self->job->variant == FWY_TOKENIZE_BPE ? encode_bpe : encode_wordpiece);
}

/* ---- Cuts ----------------------------------------------------------------------------------- */

static bool is_in_added_token(const fwy_vocab_header *vocab, uint8_t left, uint8_t right)
{
    const uint32_t *const base = fwy_vocab_data(vocab, vocab->base);
    const uint32_t *const check = fwy_vocab_data(vocab, vocab->check);
    for (uint32_t first = 0; first < vocab->check.count; first++) {
        const uint32_t second = base[first] + right;
        if (check[first] == FWY_NO_TOKEN || first - base[check[first]] != left ||
            second >= vocab->check.count || check[second] != first)
            continue;
        uint32_t root = first;
        while (check[root] != FWY_NO_TOKEN)
            root = check[root];
        if (root == vocab->roots[FWY_ROOT_ADDED] || root == vocab->roots[FWY_ROOT_ADDED_LATE])
            return true;
    }
    return false;
}

static bool kinds_allow_cut(const reference_tokenizer *self, unicode_char before,
                            unicode_char after)
{
    if (self->job->variant == FWY_TOKENIZE_WORDPIECE)
        return kind_of(before) == FWY_CHAR_SPACE || kind_of(before) == FWY_CHAR_ALONE ||
               kind_of(after) == FWY_CHAR_SPACE || kind_of(after) == FWY_CHAR_ALONE;
    return (kind_of(before) == FWY_CHAR_NUMBER && kind_of(after) != FWY_CHAR_NUMBER) ||
           (is_letter(before) && !is_letter(after) && kind_of(after) != FWY_CHAR_MARK &&
            after.code != '\'') ||
           (!is_white_space(before) && kind_of(after) == FWY_CHAR_SPACE);
}

/* Returns the last cut within the first `most` bytes of `rest`, or its start if there is none. */
static const uint8_t *last_cut(reference_tokenizer *self, text_span rest, size_t most)
{
    /* A bit for each pair of bytes that has been found to rule a cut out. */
    uint8_t never_cut[UINT8_MAX + 1][(UINT8_MAX + 1) / 8] = {0};
    const size_t size = (size_t)(rest.end - rest.start);
    const uint8_t *at = rest.start + min_u64(most, size - min_u64(size, MAX_CHAR_SIZE));
    for (; at > rest.start && tokenizer_continues(self, 1); at--) {
        uint8_t *const known = &never_cut[at[-1]][*at / 8];
        if (is_continuation(*at) || *known >> *at % 8 & 1)
            continue;
        const bool is_allowed =
            kinds_allow_cut(self, last_char(self->vocab, (text_span){rest.start, at}),
                            first_char(self->vocab, (text_span){at, rest.end}));
        if (is_allowed && !is_in_added_token(self->vocab, at[-1], *at))
            return at;
        if (is_allowed || (at[-1] | *at) < 0x80)
            *known |= 1U << *at % 8;
    }
    return rest.start;
}

/* ---- Documents ------------------------------------------------------------------------------ */

/* Each of these returns the end of the text that it encoded. */

static const uint8_t *encode_greedy(reference_tokenizer *self, text_span rest, bool is_whole)
{
    const size_t undecided = is_whole ? 0 : self->vocab->longest - 1;
    while ((size_t)(rest.end - rest.start) > undecided && self->count < self->room &&
           (self->count % WORK_BETWEEN_CHECKS != 0 ||
            tokenizer_continues(self, WORK_BETWEEN_CHECKS))) {
        uint32_t id = self->vocab->unknown_id;
        const size_t size = longest_token(self->vocab, FWY_ROOT_TOKENS, rest, &id);
        emit(self, id);
        rest.start += size > 0 ? size : 1;
    }
    return rest.start;
}

static const uint8_t *encode_document(reference_tokenizer *self, text_span rest, bool is_whole)
{
    if (self->job->variant == FWY_TOKENIZE_GREEDY)
        return encode_greedy(self, rest, is_whole);
    const uint64_t room = self->room - self->count;
    const bool is_split = fwy_tokenize_is_split(self->job->variant);
    if (!is_whole || (uint64_t)(rest.end - rest.start) > room)
        rest.end = is_split ? last_split_cut(self, rest, room) : last_cut(self, rest, room);
    if (is_split)
        encode_marked_text(self, rest);
    else
        split_at_added(self, rest, FWY_ROOT_ADDED, split_at_late_added);
    return rest.end;
}

static fwy_job_status tokenize(cpu_backend *backend, const fwy_job *job, fwy_job_result *result)
{
    if (is_islands_job(job))
        return islands_run(backend->host, job, result);
    const fwy_tokenize_params *const params = job->params;
    reference_tokenizer self = {backend, job, fwy_span_data(&job->inputs[FWY_TOKENIZE_IN_VOCAB]),
                                .room = UINT64_MAX};
    if (!(params->flags & FWY_TOKENIZE_COUNT_ONLY)) {
        self.ids = fwy_span_data(&job->outputs[FWY_TOKENIZE_OUT_IDS]);
        self.room = job->outputs[FWY_TOKENIZE_OUT_IDS].length / sizeof(uint32_t);
    }
    const uint8_t *const start = fwy_span_data(&job->inputs[FWY_TOKENIZE_IN_TEXT]);
    const uint64_t length = job->inputs[FWY_TOKENIZE_IN_TEXT].length;
    const uint64_t *const ends = fwy_span_data(&job->inputs[FWY_TOKENIZE_IN_ENDS]);
    const size_t end_count = job->inputs[FWY_TOKENIZE_IN_ENDS].length / sizeof *ends;
    uint64_t *const id_ends = fwy_span_data(&job->outputs[FWY_TOKENIZE_OUT_ENDS]);

    const uint8_t *at = start;
    size_t done = 0;
    for (; done < end_count; done++) {
        const uint8_t *const end = start + (ends[done] - params->origin);
        at = encode_document(&self, (text_span){at, end}, true);
        if (at < end)
            break;
        id_ends[done] = self.count;
    }
    if (done == end_count)
        at = encode_document(&self, (text_span){at, start + length}, job->is_last);

    result->consumed = (uint64_t)(at - start);
    result->produced[FWY_TOKENIZE_OUT_IDS] = self.ids ? self.count * sizeof(uint32_t) : 0;
    result->produced[FWY_TOKENIZE_OUT_ENDS] = done * sizeof *id_ends;
    result->state[FWY_TOKENIZE_STATE_IDS] = self.count;
    if (self.status == FWY_JOB_NO_MEMORY)
        return job_fail(&result->reason, self.status, "out of memory");
    return self.status;
}

const cpu_operation reference_tokenize = {
    .run = tokenize,
    .variants = FWY_VARIANT_BIT(FWY_TOKENIZE_EDIT + 1) - 1,
};
