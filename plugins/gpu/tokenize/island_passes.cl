/*
 * Surveys or edits the islands of a text.
 *
 * One pass reads the characters, and marks in a bitmap the bytes that are in no anchor. After that
 * an island is a run of bits, and it belongs to the thread in whose word it starts.
 *
 * A survey enters each island in a hash table whose slots hold places in the text, and keeps the
 * earliest place of each key. An edit looks each island up in the host's table. Either way, each
 * thread then measures its output, a prefix sum says where that goes, and the thread writes it.
 *
 * The driver defines IS_SURVEY.
 */
#include "algorithms/tokenize/model.h"
#include "gpu/scan.clh"
#include "gpu/tokenize/bitmaps.clh"
#include "gpu/tokenize/islands.h"

#if defined(FWY_CUDA) && !defined(atomic_cmpxchg)
#define atomic_cmpxchg atomicCAS
#endif

#define my_word() (group_id() * WORD_GROUP + local_id())

typedef struct archipelago {
    island_plan plan;
    GLOBAL const u8 *text;
    GLOBAL u32 *maps;
    GLOBAL u32 *table;
    GLOBAL island_summary *summary;
} archipelago;

/* The parameters that open each kernel. */
#define ISLAND_PARAMETERS                                                    \
    const island_plan plan, SPAN(const u8, text), GLOBAL u32 *RESTRICT maps, \
        GLOBAL u32 *RESTRICT table, GLOBAL island_summary *RESTRICT summary

#define OPEN_ISLANDS() \
    OPEN_SPAN(text);   \
    const archipelago all = {plan, text, maps, table, summary}

FUNCTION GLOBAL u32 *map_word(const archipelago *all, u32 map, u32 word)
{
    return all->maps + map * all->plan.words + 1 + word;
}

FUNCTION bool map_has(const archipelago *all, u32 map, u32 at)
{
    return *map_word(all, map, at / WORD_BITS) >> at % WORD_BITS & 1;
}

FUNCTION void map_add(const archipelago *all, u32 map, u32 at)
{
    atomic_or(map_word(all, map, at / WORD_BITS), 1u << at % WORD_BITS);
}

/* ---- Anchors -------------------------------------------------------------------------------- */

/* A thread for each document end, and one for the start of the text. */
KERNEL(WORD_GROUP) mark_edges(ISLAND_PARAMETERS, GLOBAL const u64 *RESTRICT ends)
{
    OPEN_ISLANDS();
    const u32 index = my_word();
    if (index < plan.end_count)
        map_add(&all, MAP_EDGES, (u32)(ends[index] - plan.origin));
    else if (index == plan.end_count && !plan.is_continued)
        map_add(&all, MAP_EDGES, 0);
}

FUNCTION void cover_token(const archipelago *all, GLOBAL const u32 *vocab, u32 start)
{
    const island_plan *const plan = &all->plan;
    u32 end = start;
    for (u32 slot = plan->root, at = start; slot != NO_TOKEN;) {
        const u32 child = vocab[plan->base + slot] + all->text[at++];
        if (child >= plan->trie_size || vocab[plan->check + child] != slot)
            break;
        end = vocab[plan->values + child] != NO_TOKEN ? at : end;
        slot = at < plan->length && !map_has(all, MAP_EDGES, at) ? child : NO_TOKEN;
    }
    if (end == start)
        return;
    /* Any of these bytes that are not of the next character are in no anchor anyway. */
    const u32 limit = min(end + MAX_CHAR_SIZE, plan->length);
    end = min(end + 1, limit);
    while (end < limit && is_continuation(all->text[end]))
        end++;
    for (u32 word = start / WORD_BITS; word * WORD_BITS < end; word++)
        atomic_or(map_word(all, MAP_LOOSE, word),
                  bits_before(word, end) & ~bits_before(word, start));
}

/* An anchor has at most three bytes, so reading starts two before the word. It starts in step, or
 * on bytes that are in no anchor that reaches the word. */
#define LEAD_IN 2u

KERNEL(WORD_GROUP)
mark_loose(ISLAND_PARAMETERS, GLOBAL const u32 *RESTRICT vocab, GLOBAL const u8 *RESTRICT rules)
{
    OPEN_ISLANDS();
    const u32 word = my_word();
    const u32 first = word * WORD_BITS;
    if (first >= plan.length)
        return;
    GLOBAL const u32 *const edge_words = map_word(&all, MAP_EDGES, word);
    /* In these masks, the word's first byte has bit LEAD_IN. */
    const u64 edges = ((u64)edge_words[1] << WORD_BITS | edge_words[0]) << LEAD_IN |
                      edge_words[-1] >> (WORD_BITS - LEAD_IN);
    u64 anchored = 0;
    u64 candidate = 0;
    u64 spaces = 0;
    for (u32 at = first - min(first, LEAD_IN); at < plan.length;) {
        const u32 bit = at + LEAD_IN - first;
        u32 code = text[at];
        u32 size = 1;
        if (code >= 0x80) {
            const u32 room = 1 + trailing_zeros((u32)(edges >> bit) >> 1 | 1u << MAX_CHAR_SIZE);
            size = decode_char(text, at, min(at + room, plan.length), &code);
            code = size > 1 ? code : ANCHOR_CODES;
        }
        const u32 traits = code < ANCHOR_CODES ? rules[code] : LEANS_BACK | MAY_OPEN_TOKEN;
        const bool is_at_edge = edges >> bit & 1;
        anchored |= is_at_edge || traits & LEANS_BACK ? 0 : candidate;
        if (bit >= LEAD_IN + WORD_BITS)
            break;
        candidate = !is_at_edge && traits & MAY_ANCHOR ? (u64)((1u << size) - 1) << bit : 0;
        spaces |= (u64)(code == ' ') << bit;
        if (traits & MAY_OPEN_TOKEN && at >= first && !is_continuation(text[at]))
            cover_token(&all, vocab, at);
        at += size;
    }
    atomic_or(map_word(&all, MAP_LOOSE, word),
              ~(u32)(anchored >> LEAD_IN) & bits_before(word, plan.length));
    *map_word(&all, MAP_SPACES, word) = plan.keeps_space ? (u32)(spaces >> LEAD_IN) : 0;
}

/* For text that goes on. One thread nearly always finds the anchor at once. */
KERNEL(1) find_stop(ISLAND_PARAMETERS)
{
    OPEN_ISLANDS();
    const u32 last = plan.length - min(plan.length, (u32)ISLAND_MARGIN);
    u32 at = last;
    while (at > 0 && (map_has(&all, MAP_LOOSE, at) || is_continuation(text[at])))
        at = last - at < 2 * MAX_ISLAND ? at - 1 : 0;
    summary->stop = at;
}

FUNCTION u32 stop_of(const archipelago *all)
{
    return all->plan.end_count > 0 ? all->plan.length : all->summary->stop;
}

/* ---- Islands -------------------------------------------------------------------------------- */

typedef struct word_parts {
    u32 plain;  /* the bytes that are in no island */
    u32 starts; /* of islands */
} word_parts;

/* Of the text before `stop`. */
FUNCTION word_parts parts_of(const archipelago *all, u32 word, u32 stop)
{
    GLOBAL const u32 *const loose = map_word(all, MAP_LOOSE, word);
    GLOBAL const u32 *const edges = map_word(all, MAP_EDGES, word);
    const u32 after_loose = funnel_right(loose[-1], loose[0], WORD_BITS - 1);
    const u32 goes_on = funnel_right(loose[0] | edges[0], loose[1] | edges[1], 1);
    const u32 lone = *map_word(all, MAP_SPACES, word) & ~(after_loose | edges[0] | goes_on);
    const u32 wanted = bits_before(word, stop);
    const word_parts parts = {(~loose[0] | lone) & wanted,
                              loose[0] & (~after_loose | edges[0]) & ~lone & wanted};
    return parts;
}

typedef struct island {
    u32 size;
    u32 head;
    GLOBAL const u8 *key; /* its bytes */
} island;

/* One that is too long is cut short at some size above MAX_ISLAND. */
FUNCTION island island_at(const archipelago *all, u32 start)
{
    u32 word = start / WORD_BITS;
    u32 stops = 0;
    for (u32 wanted = ~1u << start % WORD_BITS; stops == 0; wanted = ~0u, word++) {
        stops = (~*map_word(all, MAP_LOOSE, word) | *map_word(all, MAP_EDGES, word)) & wanted;
        stops |= word * WORD_BITS > start + MAX_ISLAND;
    }
    const u32 end = (word - 1) * WORD_BITS + trailing_zeros(stops);
    const u32 edges = (map_has(all, MAP_EDGES, start) ? STARTS_DOCUMENT : 0) |
                      (map_has(all, MAP_EDGES, end) ? ENDS_DOCUMENT : 0);
    u32 first = start;
    if (!(edges & STARTS_DOCUMENT)) {
        do
            first--;
        while (is_continuation(all->text[first]));
    }
    const island found = {end - start, (end - first) << HEAD_SIZE_SHIFT | edges, all->text + first};
    return found;
}

FUNCTION u32 key_bytes(island self)
{
    return self.head >> HEAD_SIZE_SHIFT;
}

/* With its head and its padding. */
FUNCTION u32 key_words(island self)
{
    return 1 + (key_bytes(self) + 3) / 4;
}

FUNCTION u32 hash_island(island self)
{
    u32 hash = self.head;
    for (u32 i = 0; i < key_bytes(self); i++)
        hash = ((hash << 9 | hash >> 23) + self.key[i]) * 0x9e3779b1u;
    return hash ^ hash >> 16;
}

FUNCTION bool has_key(island self, u32 head, GLOBAL const u8 *key)
{
    u32 differences = self.head ^ head;
    for (u32 i = 0, size = differences == 0 ? key_bytes(self) : 0; i < size; i++)
        differences |= self.key[i] ^ key[i];
    return differences == 0;
}

#if IS_SURVEY

/* A slot holds the complement of a place, so that 0 is empty and the highest is the earliest. What
 * a thread reads there may be out of date, but only by being empty or later. */
FUNCTION void enter_island(const archipelago *all, u32 start)
{
    volatile GLOBAL u32 *const has_overflowed = &all->summary->has_overflowed;
    const island mine = island_at(all, start);
    if (mine.size > MAX_ISLAND) {
        *has_overflowed = true;
        return;
    }
    u32 place = hash_island(mine);
    do {
        GLOBAL u32 *const slot = all->table + (place++ & (all->plan.slot_count - 1));
        u32 held = *slot;
        if (held == 0)
            held = atomic_cmpxchg(slot, 0u, ~start);
        if (held == 0) {
            const u32 size = key_words(mine) * sizeof(u32);
            if (atomic_add(&all->summary->keys_size, size) + size > all->plan.room)
                *has_overflowed = true;
            return;
        }
        const island other = island_at(all, ~held);
        if (has_key(mine, other.head, other.key)) {
            if (~start > held)
                atomic_max(slot, ~start);
            return;
        }
    } while (!*has_overflowed);
}

KERNEL(WORD_GROUP) enter_islands(ISLAND_PARAMETERS)
{
    OPEN_ISLANDS();
    const u32 word = my_word();
    u32 starts = summary->has_overflowed ? 0 : parts_of(&all, word, stop_of(&all)).starts;
    for (; starts != 0; starts &= starts - 1)
        enter_island(&all, word * WORD_BITS + trailing_zeros(starts));
}

/* A thread for each slot. */
KERNEL(WORD_GROUP) mark_firsts(ISLAND_PARAMETERS)
{
    OPEN_ISLANDS();
    if (my_word() < plan.slot_count && table[my_word()] != 0)
        map_add(&all, MAP_FIRSTS, ~table[my_word()]);
}

/* Returns the size of the output for a word's text before `stop`, and may write it too. */
FUNCTION u32 emit_word(const archipelago *all, u32 word, u32 stop, bool writes, GLOBAL u8 *output)
{
    u32 size = 0;
    for (u32 bits = *map_word(all, MAP_FIRSTS, word); bits != 0; bits &= bits - 1) {
        const island next = island_at(all, word * WORD_BITS + trailing_zeros(bits));
        const u32 key_size = key_words(next) * sizeof(u32);
        if (writes)
            *(GLOBAL u32 *)(output + size) = next.head;
        for (u32 i = 0; writes && i < key_size - sizeof(u32); i++)
            output[size + sizeof(u32) + i] = i < key_bytes(next) ? next.key[i] : 0;
        size += key_size;
    }
    return size;
}

#else

/* Returns the size of what the island at `start` becomes, and points *result at it. */
FUNCTION u32 edit_island(const archipelago *all, u32 start, GLOBAL const u8 **result)
{
    const island mine = island_at(all, start);
    for (u32 place = hash_island(mine);; place++) {
        const u32 index = all->table[place & (all->plan.slot_count - 1)];
        GLOBAL const u32 *const edit = all->table + index;
        if (index == 0)
            break;
        if (has_key(mine, edit[0], (GLOBAL const u8 *)(edit + 1))) {
            *result = (GLOBAL const u8 *)(edit + key_words(mine) + 1);
            return edit[key_words(mine)];
        }
    }
    *result = all->text + start;
    return mine.size;
}

/* The islands come first, and leave gaps for the plain bytes, so that the threads of a warp are in
 * the same loop at the same time. */
FUNCTION u32 emit_word(const archipelago *all, u32 word, u32 stop, bool writes, GLOBAL u8 *output)
{
    const word_parts parts = parts_of(all, word, stop);
    u32 sizes[WORD_BITS];
    u32 count = 0;
    u32 size = 0;
    for (u32 starts = parts.starts; starts != 0; starts &= starts - 1) {
        const u32 bit = trailing_zeros(starts);
        GLOBAL const u8 *edited;
        sizes[count] = edit_island(all, word * WORD_BITS + bit, &edited);
        const u32 place = size + count_ones(parts.plain & ((1u << bit) - 1));
        for (u32 i = 0; writes && i < sizes[count]; i++)
            output[place + i] = edited[i];
        size += sizes[count++];
    }
    count = 0;
    for (u32 bit = 0; writes && bit < WORD_BITS; bit++) {
        if (parts.starts >> bit & 1)
            output += sizes[count++];
        if (parts.plain >> bit & 1)
            *output++ = all->text[word * WORD_BITS + bit];
    }
    return size + count_ones(parts.plain);
}

#endif

/* ---- Output --------------------------------------------------------------------------------- */

/* Gives each word the size of the output before it in its group. */
KERNEL(WORD_GROUP)
measure_words(ISLAND_PARAMETERS, GLOBAL u32 *RESTRICT word_firsts, GLOBAL u64 *RESTRICT group_sizes)
{
    GROUP_SHARED u32 space[SCAN_SPACE(WORD_GROUP)];
    OPEN_ISLANDS();
    const u32 size = emit_word(&all, my_word(), stop_of(&all), false, 0);
    u32 total;
    word_firsts[my_word()] = group_scan_u32(size, space, WORD_GROUP, &total);
    if (local_id() == 0)
        group_sizes[group_id()] = total;
}

KERNEL(WORD_GROUP)
write_words(ISLAND_PARAMETERS, GLOBAL const u32 *RESTRICT word_firsts,
            GLOBAL const u64 *RESTRICT group_firsts, SPAN(u8, output))
{
    OPEN_ISLANDS();
    OPEN_SPAN(output);
    emit_word(&all, my_word(), stop_of(&all), true,
              output + group_firsts[group_id()] + word_firsts[my_word()]);
}

/* A thread for each document end, which it moves to its place in the output. */
KERNEL(WORD_GROUP)
move_ends(ISLAND_PARAMETERS, GLOBAL const u32 *RESTRICT word_firsts,
          GLOBAL const u64 *RESTRICT group_firsts, GLOBAL u64 *RESTRICT ends)
{
    OPEN_ISLANDS();
    if (my_word() >= plan.end_count)
        return;
    const u32 end = (u32)(ends[my_word()] - plan.origin);
    const u32 word = end / WORD_BITS;
    ends[my_word()] =
        group_firsts[word / WORD_GROUP] + word_firsts[word] + emit_word(&all, word, end, false, 0);
}
