#include "ops/tokenize/seam.h"

#include <utf8proc.h>

#include "ops/tokenize/vocab.h"
#include "support/util.h"

#define SEARCHED_BYTES (4 * KIB)
#define LONGEST_CHARACTER 4
#define NO_KIND UINT32_MAX

/* The kind of the well-formed character that starts at `text`, if it has `size` bytes or, with
 * `size` 0, any number. */
static uint32_t kind_at(const fwy_vocab_header *vocab, const uint8_t *text, uint64_t size)
{
    utf8proc_int32_t code;
    const utf8proc_ssize_t found = utf8proc_iterate(text, LONGEST_CHARACTER, &code);
    if (found < 0 || (size > 0 && (uint64_t)found != size))
        return NO_KIND;
    const uint16_t *const pages = fwy_vocab_data(vocab, vocab->char_pages);
    const uint32_t *const chars = fwy_vocab_data(vocab, vocab->chars);
    return FWY_CHAR_KIND(chars[pages[code / FWY_CHAR_PAGE] * FWY_CHAR_PAGE + code % FWY_CHAR_PAGE]);
}

static bool is_letter(uint32_t kind)
{
    return kind == FWY_CHAR_UPPER || kind == FWY_CHAR_LOWER || kind == FWY_CHAR_CASELESS;
}

static bool ends_word(const fwy_vocab_header *vocab, const uint8_t *text, uint64_t place)
{
    uint64_t size = 1;
    while (size < min_u64(place, LONGEST_CHARACTER) && (text[place - size] & 0xc0) == 0x80)
        size++;
    const uint32_t before = kind_at(vocab, text + place - size, size);
    const uint32_t after = kind_at(vocab, text + place, 0);
    if (before == NO_KIND || after == NO_KIND)
        return false;
    if (vocab->variant == FWY_TOKENIZE_WORDPIECE)
        return after == FWY_CHAR_SPACE || after == FWY_CHAR_ALONE;
    if (after == FWY_CHAR_SPACE)
        return before != FWY_CHAR_SPACE && before != FWY_CHAR_NEWLINE;
    return is_letter(before) && !is_letter(after) && after != FWY_CHAR_MARK && text[place] != '\'';
}

static bool is_crossed(const fwy_vocab_header *vocab, fwy_vocab_root root, const uint8_t *text,
                       uint64_t place)
{
    if (vocab->roots[root] == FWY_NO_TOKEN)
        return false;
    for (uint64_t back = 1; back < vocab->longest && back <= place; back++)
        if (trie_longest_match(vocab, root, text + place - back, vocab->longest).size > back)
            return true;
    return false;
}

uint64_t seam_find(const fwy_vocab_header *vocab, const uint8_t *text, uint64_t length,
                   uint64_t wanted)
{
    const uint64_t margin = vocab->longest + LONGEST_CHARACTER;
    const uint64_t last = min_u64(wanted, length - min_u64(length, margin));
    const uint64_t first = max_u64(wanted / 2, wanted - min_u64(wanted, SEARCHED_BYTES));
    for (uint64_t place = last; place > first; place--) {
        if (fwy_tokenize_is_split(vocab->variant)) {
            if (split_is_cut((const fwy_split_header *)vocab, text, length, place))
                return place;
            continue;
        }
        if (vocab->variant == FWY_TOKENIZE_GREEDY
                ? !is_crossed(vocab, FWY_ROOT_TOKENS, text, place)
                : ends_word(vocab, text, place) &&
                      !is_crossed(vocab, FWY_ROOT_ADDED, text, place) &&
                      !is_crossed(vocab, FWY_ROOT_ADDED_LATE, text, place))
            return place;
    }
    return 0;
}
