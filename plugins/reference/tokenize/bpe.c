/* Byte-pair encoding. A piece starts as a linked list with a symbol for each byte, and a heap
 * gives the neighbouring pair of lowest rank, which is merged next. Tokens and pairs are found
 * by binary search. */
#include <stdlib.h>

#include "reference/tokenize/tokenizer.h"

#define NONE UINT32_MAX

typedef struct sorted_vocab {
    fwy_bpe_merge *merges; /* Sorted by their pairs of ids. */
    uint32_t *ids;         /* Sorted by their tokens' bytes. */
    uint32_t id_count;
    uint32_t byte_ids[UINT8_MAX + 1];
} sorted_vocab;

static text_span token_text(const fwy_vocab_header *vocab, uint32_t id)
{
    const uint32_t *const starts = fwy_vocab_data(vocab, vocab->token_starts);
    const uint8_t *const bytes = fwy_vocab_data(vocab, vocab->token_bytes);
    return (text_span){bytes + starts[id], bytes + starts[id + 1]};
}

static int compare_texts(text_span a, text_span b)
{
    if (a.end - a.start != b.end - b.start)
        return a.end - a.start < b.end - b.start ? -1 : 1;
    return memcmp(a.start, b.start, (size_t)(a.end - a.start));
}

static int compare_ids(const void *a, const void *b, const fwy_vocab_header *vocab)
{
    return compare_texts(token_text(vocab, load_u32(a)), token_text(vocab, load_u32(b)));
}

static int compare_pairs(const void *left, const void *right)
{
    const fwy_bpe_merge *const a = left;
    const fwy_bpe_merge *const b = right;
    return a->left != b->left ? (int)a->left - (int)b->left : (int)a->right - (int)b->right;
}

static int compare_merges(const void *a, const void *b, const fwy_vocab_header *vocab)
{
    (void)vocab;
    return compare_pairs(a, b);
}

typedef int vocab_order(const void *a, const void *b, const fwy_vocab_header *vocab);

/* A merge sort, because qsort cannot be stopped. Returns false if memory runs out or the job is
 * cancelled. */
static bool sort(void *items, size_t count, size_t size, vocab_order *compare,
                 const fwy_vocab_header *vocab, build_progress *progress)
{
    const size_t total = count * size;
    uint8_t *const merged = items;
    uint8_t *const runs = malloc(total + 1);
    if (!runs)
        return false;
    for (size_t width = size; width < total && !progress->is_cancelled; width *= 2) {
        memcpy(runs, merged, total);
        for (size_t out = 0; out < total && !progress->is_cancelled;) {
            const size_t middle = min_u64(out + width, total);
            const size_t end = min_u64(middle + width, total);
            for (size_t left = out, right = middle;
                 out < end && build_continues(progress, BUILD_SLOW_STEP); out += size) {
                const bool is_left_next =
                    right == end ||
                    (left < middle && compare(runs + left, runs + right, vocab) <= 0);
                size_t *const next = is_left_next ? &left : &right;
                memcpy(merged + out, runs + *next, size);
                *next += size;
            }
        }
    }
    free(runs);
    return !progress->is_cancelled;
}

static uint32_t find_token(const fwy_vocab_header *vocab, const sorted_vocab *tables,
                           text_span piece)
{
    for (uint32_t low = 0, high = tables->id_count; low < high;) {
        const uint32_t middle = low + (high - low) / 2;
        const int order = compare_texts(piece, token_text(vocab, tables->ids[middle]));
        if (order == 0)
            return tables->ids[middle];
        if (order < 0)
            high = middle;
        else
            low = middle + 1;
    }
    return FWY_NO_TOKEN;
}

static void free_sorted(void *tables)
{
    sorted_vocab *const self = tables;
    free(self->merges);
    free(self->ids);
    free(self);
}

static void *sort_vocab(const void *prepared, build_progress *progress)
{
    const fwy_vocab_header *const vocab = prepared;
    sorted_vocab *const self = malloc(sizeof *self);
    if (!self)
        return NULL;
    *self = (sorted_vocab){calloc(vocab->merges.count + 1, sizeof *self->merges),
                           calloc(vocab->token_starts.count, sizeof *self->ids),
                           vocab->token_starts.count - 1};
    if (!self->merges || !self->ids) {
        free_sorted(self);
        return NULL;
    }
    memcpy(self->merges, fwy_vocab_data(vocab, vocab->merges),
           vocab->merges.count * sizeof *self->merges);
    for (uint32_t id = 0; id < self->id_count; id++)
        self->ids[id] = id;
    if (!sort(self->merges, vocab->merges.count, sizeof *self->merges, compare_merges, vocab,
              progress) ||
        !sort(self->ids, self->id_count, sizeof *self->ids, compare_ids, vocab, progress)) {
        free_sorted(self);
        return NULL;
    }
    for (unsigned value = 0; value <= UINT8_MAX; value++) {
        const uint8_t byte = (uint8_t)value;
        self->byte_ids[byte] = find_token(vocab, self, (text_span){&byte, &byte + 1});
    }
    return self;
}

typedef struct bpe_symbol {
    uint32_t id;
    uint32_t previous;
    uint32_t next;
    const fwy_bpe_merge *merge; /* The merge of this symbol with the next, or NULL. */
} bpe_symbol;

typedef struct bpe_merger {
    const fwy_vocab_header *vocab;
    const sorted_vocab *tables;
    bpe_symbol *symbols;
    uint64_t *heap; /* Each entry is a rank above a symbol's index. Stale ones are skipped. */
    size_t heap_size;
} bpe_merger;

static void heap_push(bpe_merger *self, uint64_t entry)
{
    size_t hole = self->heap_size++;
    for (; hole > 0 && self->heap[(hole - 1) / 2] > entry; hole = (hole - 1) / 2)
        self->heap[hole] = self->heap[(hole - 1) / 2];
    self->heap[hole] = entry;
}

static uint64_t heap_pop(bpe_merger *self)
{
    const uint64_t least = self->heap[0];
    const uint64_t entry = self->heap[--self->heap_size];
    size_t hole = 0;
    for (size_t child; (child = 2 * hole + 1) < self->heap_size; hole = child) {
        child += child + 1 < self->heap_size && self->heap[child + 1] < self->heap[child];
        if (entry <= self->heap[child])
            break;
        self->heap[hole] = self->heap[child];
    }
    self->heap[hole] = entry;
    return least;
}

static void look_up_pair(bpe_merger *self, uint32_t index)
{
    bpe_symbol *const left = &self->symbols[index];
    left->merge = NULL;
    if (left->next == NONE)
        return;
    const fwy_bpe_merge pair = {left->id, self->symbols[left->next].id};
    left->merge =
        bsearch(&pair, self->tables->merges, self->vocab->merges.count, sizeof pair, compare_pairs);
    if (left->merge)
        heap_push(self, (uint64_t)left->merge->rank << 32 | index);
}

static void join(bpe_merger *self, uint32_t index)
{
    bpe_symbol *const left = &self->symbols[index];
    bpe_symbol *const right = &self->symbols[left->next];
    left->id = left->merge->joined;
    left->next = right->next;
    right->merge = NULL;
    if (left->next != NONE)
        self->symbols[left->next].previous = index;
    look_up_pair(self, index);
    if (left->previous != NONE)
        look_up_pair(self, left->previous);
}

static void add_symbol(bpe_merger *work, uint32_t id, uint32_t *count)
{
    work->symbols[*count] = (bpe_symbol){id, *count - 1, *count + 1};
    *count += id != FWY_NO_TOKEN;
}

static void add_units(const reference_tokenizer *self, bpe_merger *work, text_span rest,
                      uint32_t *count)
{
    const fwy_vocab_header *const vocab = self->vocab;
    for (bool is_after_unknown = false; rest.start < rest.end;) {
        const size_t size = vocab->flags & FWY_VOCAB_BYTE_UNITS ? 1 : first_char(vocab, rest).size;
        const text_span unit = {rest.start, rest.start + size};
        const bool is_marked = vocab->flags & FWY_VOCAB_MARKS_LAST && unit.end == rest.end;
        uint32_t id = FWY_NO_TOKEN;
        const bool is_token = longest_token(vocab, is_marked ? FWY_ROOT_SUFFIXES : FWY_ROOT_TOKENS,
                                            unit, &id) == size;
        const uint32_t *const byte_ids = is_token ? NULL : byte_tokens_for(self, unit);
        if (is_token)
            add_symbol(work, id, count);
        else if (!byte_ids && !(is_after_unknown && vocab->flags & FWY_VOCAB_FUSES_UNKNOWN))
            add_symbol(work, vocab->unknown_id, count);
        for (size_t i = 0; byte_ids && i < size; i++)
            add_symbol(work, byte_ids[unit.start[i]], count);
        is_after_unknown = !is_token && !byte_ids;
        rest.start = unit.end;
    }
}

static void merge_piece(reference_tokenizer *self, bpe_merger *work, text_span piece)
{
    uint32_t count = 0;
    if (self->job->variant == FWY_TOKENIZE_SPLIT_BPE)
        add_units(self, work, piece, &count);
    else
        for (const uint8_t *byte = piece.start; byte < piece.end; byte++)
            add_symbol(work, work->tables->byte_ids[*byte], &count);
    if (count == 0)
        return;
    work->symbols[count - 1].next = NONE;
    for (uint32_t i = 0; i < count && tokenizer_continues(self, 1); i++)
        look_up_pair(work, i);
    while (work->heap_size > 0 && tokenizer_continues(self, 1)) {
        const uint64_t entry = heap_pop(work);
        const fwy_bpe_merge *const merge = work->symbols[(uint32_t)entry].merge;
        if (merge && merge->rank == entry >> 32)
            join(work, (uint32_t)entry);
    }
    for (uint32_t i = 0; i != NONE; i = work->symbols[i].next)
        emit(self, work->symbols[i].id);
}

void encode_bpe_piece(reference_tokenizer *self, text_span piece)
{
    static const cpu_derivation sorting = {sort_vocab, free_sorted};
    fwy_job_status failure = FWY_JOB_NO_MEMORY;
    if (!self->sorted)
        self->sorted =
            cpu_derive(self->backend, self->job, FWY_TOKENIZE_IN_VOCAB, &sorting, &failure);
    const sorted_vocab *const tables = self->sorted;
    if (!tables) {
        self->status = failure;
        return;
    }
    if (self->vocab->flags & FWY_VOCAB_WHOLE_PIECES) {
        const uint32_t id = find_token(self->vocab, tables, piece);
        if (id != FWY_NO_TOKEN) {
            emit(self, id);
            return;
        }
    }
    /* Each merge takes one entry off the heap, and puts two on at most. */
    const size_t size = (size_t)(piece.end - piece.start);
    bpe_merger work = {self->vocab, tables, malloc(size * sizeof *work.symbols),
                       malloc(2 * size * sizeof *work.heap)};
    if (work.symbols && work.heap)
        merge_piece(self, &work, piece);
    else
        self->status = FWY_JOB_NO_MEMORY;
    free(work.symbols);
    free(work.heap);
}

void encode_bpe(reference_tokenizer *self, text_span stretch)
{
    if (stretch.start == stretch.end || !tokenizer_continues(self, 0))
        return;
    unicode_char *const chars = malloc((size_t)(stretch.end - stretch.start) * sizeof *chars);
    if (!chars) {
        self->status = FWY_JOB_NO_MEMORY;
        return;
    }

    size_t count = 0;
    for (text_span rest = stretch; rest.start < rest.end && tokenizer_continues(self, 1); count++) {
        chars[count] = first_char(self->vocab, rest);
        rest.start += chars[count].size;
    }
    text_span piece = {stretch.start, stretch.start};
    for (size_t i = 0; i < count && tokenizer_continues(self, 1); piece.start = piece.end) {
        const size_t end = i + first_piece((fwy_bpe_split)self->vocab->split, chars + i, count - i);
        do
            piece.end += chars[i].size;
        while (++i < end);
        encode_bpe_piece(self, piece);
    }
    free(chars);
}
