/*
 * Applies a sequential list of rules in time that depends on the matches, and not on the number
 * of rules.
 *
 * Only the stretches in which some rule occurs need any work. In such a stretch, every offset is
 * labelled with the earliest rule still to come that occurs there, so the leftmost of the least
 * labels is always the next match. After a match is replaced, the automaton runs backwards over
 * the replacement, and on until it is in the state that it had at that offset before. That
 * renews the only labels that can have changed.
 *
 * The file that includes this defines:
 *
 *   REWRITE_SEQUENCE                      the name of the kernel
 *   find_least_label(stretch, &offset)    returns the least label, and sets where it first is;
 *                                         it may overwrite LIST_SLACK labels past the end
 */
#include "cpu/replace/sequence.h"

/* Returns the earliest rule from `first` on that occurs where the automaton takes `step`. */
static uint32_t label_of(const automaton *tables, uint32_t step, uint32_t first)
{
    uint32_t label = NO_RULE;
    if (STEP_LENGTH(step) == 0)
        return label;
    for (uint32_t rule = tables->findings[STEP_STATE(step)].rule; rule != NO_RULE;
         rule = tables->links[rule].shorter) {
        uint32_t same = rule;
        while (same < first)
            same = tables->links[same].same;
        label = same < label ? same : label;
    }
    return label;
}

/* Replaces the match of rule `index` at `offset`, and renews the labels. Returns false if the
 * stretch would grow too long. */
static bool splice(const automaton *tables, const fwy_replace_table *table, labelled_stretch *self,
                   uint32_t offset, uint32_t index)
{
    const fwy_replace_rule *const rule = &fwy_replace_rules(table)[index];
    const uint32_t old_end = offset + rule->pattern_length;
    const uint32_t new_end = offset + rule->replacement_length;
    const size_t tail = self->size - old_end;
    if (new_end + tail > LONGEST_STRETCH)
        return false;
    if (new_end != old_end) {
        memmove(self->text + new_end, self->text + old_end, tail);
        memmove(self->steps + new_end, self->steps + old_end, (tail + 1) * sizeof *self->steps);
        memmove(self->labels + new_end, self->labels + old_end, tail * sizeof *self->labels);
    }
    memcpy(self->text + offset, fwy_replace_string(table, rule->replacement_offset),
           rule->replacement_length);
    self->size = new_end + tail;

    uint32_t step = self->steps[new_end];
    for (uint32_t at = new_end; at-- > 0;) {
        step = automaton_step(tables, STEP_STATE(step), tables->classes[self->text[at]]);
        if (at < offset && step == self->steps[at])
            break;
        self->steps[at] = step;
        self->labels[at] = label_of(tables, step, index + 1);
    }
    return true;
}

/* Leaves the rewritten stretch in scratch->current. Returns false, with no match recorded, if it
 * passes a limit. */
static bool rewrite_stretch(const automaton *tables, sequence_scratch *scratch,
                            const replace_chunk *chunk, uint32_t begin, uint32_t end)
{
    labelled_stretch *const self = &scratch->current;
    self->size = end - begin;
    if (self->size > LONGEST_STRETCH)
        return false;
    for (uint32_t at = 0; at < self->size; at++) {
        self->text[at] = chunk->text[begin + at];
        self->steps[at] = chunk->steps[begin + at];
        self->labels[at] = label_of(tables, self->steps[at], 0);
    }
    self->steps[self->size] = 0;

    uint32_t count = scratch->match_count;
    const uint32_t most =
        min_u64(count + MOST_STRETCH_MATCHES(chunk->table->rule_count), MOST_MATCHES);
    for (uint32_t offset, rule; (rule = find_least_label(self, &offset)) != NO_RULE;) {
        if (count == most || !splice(tables, chunk->table, self, offset, rule))
            return false;
        scratch->matches[count++] = rule;
    }
    /* The rest of the chunk must still fit if it is copied unchanged. */
    if (scratch->output_size + self->size + (chunk->size - end) > MOST_OUTPUT)
        return false;
    scratch->match_count = count;
    return true;
}

static void append_output(sequence_scratch *scratch, const uint8_t *data, uint32_t size)
{
    memcpy(scratch->output + scratch->output_size, data, size);
    scratch->output_size += size;
}

uint32_t REWRITE_SEQUENCE(const automaton *tables, const replace_chunk *chunk,
                          sequence_scratch *scratch)
{
    uint32_t done = 0;
    for (uint32_t i = 0; i < chunk->count; i++) {
        if (chunk->offsets[i] < done)
            continue;
        uint32_t begin = chunk->offsets[i];
        uint32_t end = begin;
        while (begin > done && !is_barrier(tables, chunk->text[begin - 1]))
            begin--;
        while (end < chunk->size && !is_barrier(tables, chunk->text[end]))
            end++;
        append_output(scratch, chunk->text + done, begin - done);
        if (!rewrite_stretch(tables, scratch, chunk, begin, end))
            return begin;
        append_output(scratch, scratch->current.text, scratch->current.size);
        done = end;
    }
    append_output(scratch, chunk->text + done, chunk->size - done);
    return chunk->size;
}
