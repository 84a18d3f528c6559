/* Merges a linked list of tokens, taking pairs from a heap. Look-ups are binary searches. */
#include <stdlib.h>

#include "reference/tokenize/tokenizer.h"

#define NONE UINT32_MAX

typedef struct sorted {
    fwy_bpe_merge *merges; /* by pair */
    uint32_t *ids;         /* by bytes */
    uint32_t id_count;
    uint32_t byte_ids[UINT8_MAX + 1];
} sorted;

static text token_text(const fwy_vocab_header *vocab, uint32_t id)
{
    const uint32_t *const starts = fwy_vocab_data(vocab, vocab->token_starts);
    const uint8_t *const bytes = fwy_vocab_data(vocab, vocab->token_bytes);
    return (text){bytes + starts[id], bytes + starts[id + 1]};
}

static int compare_texts(text a, text b)
{
    if (a.end - a.start != b.end - b.start)
        return a.end - a.start < b.end - b.start ? -1 : 1;
    return memcmp(a.start, b.start, (size_t)(a.end - a.start));
}

static int compare_ids(const void *a, const void *b, void *vocab)
{
    return compare_texts(token_text(vocab, load_u32(a)), token_text(vocab, load_u32(b)));
}

static int compare_pairs(const void *left, const void *right)
{
    const fwy_bpe_merge *const a = left;
    const fwy_bpe_merge *const b = right;
    return a->left != b->left ? (int)a->left - (int)b->left : (int)a->right - (int)b->right;
}

static uint32_t find_token(const fwy_vocab_header *vocab, const sorted *tables, text piece)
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
    sorted *const self = tables;
    free(self->merges);
    free(self->ids);
    free(self);
}

static void *sort_vocab(const void *prepared, uint64_t size)
{
    (void)size;
    const fwy_vocab_header *const vocab = prepared;
    sorted *const self = malloc(sizeof *self);
    if (!self)
        return NULL;
    *self = (sorted){calloc(vocab->merges.count + 1, sizeof *self->merges),
                     calloc(vocab->token_starts.count, sizeof *self->ids),
                     vocab->token_starts.count - 1};
    if (!self->merges || !self->ids) {
        free_sorted(self);
        return NULL;
    }
    memcpy(self->merges, fwy_vocab_data(vocab, vocab->merges),
           vocab->merges.count * sizeof *self->merges);
    qsort(self->merges, vocab->merges.count, sizeof *self->merges, compare_pairs);
    for (uint32_t id = 0; id < self->id_count; id++)
        self->ids[id] = id;
    qsort_r(self->ids, self->id_count, sizeof *self->ids, compare_ids, (void *)vocab);
    for (unsigned value = 0; value <= UINT8_MAX; value++) {
        const uint8_t byte = (uint8_t)value;
        self->byte_ids[byte] = find_token(vocab, self, (text){&byte, &byte + 1});
    }
    return self;
}

typedef struct part {
    uint32_t id;
    uint32_t previous;
    uint32_t next;
    const fwy_bpe_merge *merge; /* of this part with the next, or NULL */
} part;

typedef struct merger {
    const fwy_vocab_header *vocab;
    const sorted *tables;
    part *parts;
    uint64_t *heap; /* a rank, then a part; some are out of date */
    size_t heap_size;
} merger;

static void push(merger *self, uint64_t entry)
{
    size_t hole = self->heap_size++;
    for (; hole > 0 && self->heap[(hole - 1) / 2] > entry; hole = (hole - 1) / 2)
        self->heap[hole] = self->heap[(hole - 1) / 2];
    self->heap[hole] = entry;
}

static uint64_t pop(merger *self)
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

static void look_up_pair(merger *self, uint32_t index)
{
    part *const left = &self->parts[index];
    left->merge = NULL;
    if (left->next == NONE)
        return;
    const fwy_bpe_merge pair = {left->id, self->parts[left->next].id};
    left->merge =
        bsearch(&pair, self->tables->merges, self->vocab->merges.count, sizeof pair, compare_pairs);
    if (left->merge)
        push(self, (uint64_t)left->merge->rank << 32 | index);
}

static void join(merger *self, uint32_t index)
{
    part *const left = &self->parts[index];
    part *const right = &self->parts[left->next];
    left->id = left->merge->joined;
    left->next = right->next;
    right->merge = NULL;
    if (left->next != NONE)
        self->parts[left->next].previous = index;
    look_up_pair(self, index);
    if (left->previous != NONE)
        look_up_pair(self, left->previous);
}

static void merge_piece(tokenizer *self, merger *work, text piece)
{
    uint32_t count = 0;
    for (const uint8_t *byte = piece.start; byte < piece.end; byte++) {
        work->parts[count] = (part){work->tables->byte_ids[*byte], count - 1, count + 1};
        count += work->parts[count].id != FWY_NO_TOKEN;
    }
    if (count == 0)
        return;
    work->parts[count - 1].next = NONE;
    for (uint32_t i = 0; i < count && goes_on(self, 1); i++)
        look_up_pair(work, i);
    while (work->heap_size > 0 && goes_on(self, 1)) {
        const uint64_t entry = pop(work);
        const fwy_bpe_merge *const merge = work->parts[(uint32_t)entry].merge;
        if (merge && merge->rank == entry >> 32)
            join(work, (uint32_t)entry);
    }
    for (uint32_t i = 0; i != NONE; i = work->parts[i].next)
        emit(self, work->parts[i].id);
}

static void encode_piece(tokenizer *self, const sorted *tables, text piece)
{
    if (self->vocab->flags & FWY_VOCAB_WHOLE_PIECES) {
        const uint32_t id = find_token(self->vocab, tables, piece);
        if (id != FWY_NO_TOKEN) {
            emit(self, id);
            return;
        }
    }
    /* Each merge takes one entry off the heap, and puts two on at most. */
    const size_t size = (size_t)(piece.end - piece.start);
    merger work = {self->vocab, tables, malloc(size * sizeof *work.parts),
                   malloc(2 * size * sizeof *work.heap)};
    if (work.parts && work.heap)
        merge_piece(self, &work, piece);
    else
        self->status = FWY_JOB_NO_MEMORY;
    free(work.parts);
    free(work.heap);
}

void encode_bpe(tokenizer *self, text stretch)
{
    static const cpu_derivation sorting = {sort_vocab, free_sorted};
    if (stretch.start == stretch.end || !goes_on(self, 0))
        return;
    const sorted *const tables =
        cpu_derive(self->backend, &self->job->inputs[FWY_TOKENIZE_IN_VOCAB], &sorting);
    character *const chars = malloc((size_t)(stretch.end - stretch.start) * sizeof *chars);
    if (!tables || !chars) {
        self->status = FWY_JOB_NO_MEMORY;
        free(chars);
        return;
    }

    size_t count = 0;
    for (text rest = stretch; rest.start < rest.end && goes_on(self, 1); count++) {
        chars[count] = first_char(self->vocab, rest);
        rest.start += chars[count].size;
    }
    text piece = {stretch.start, stretch.start};
    for (size_t i = 0; i < count && goes_on(self, 1); piece.start = piece.end) {
        const size_t end = i + first_piece((fwy_bpe_split)self->vocab->split, chars + i, count - i);
        do
            piece.end += chars[i].size;
        while (++i < end);
        encode_piece(self, tables, piece);
    }
    free(chars);
}
