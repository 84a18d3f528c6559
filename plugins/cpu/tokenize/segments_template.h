/*
 * Finds the cuts in 64 bytes at once, from a few classes of characters.
 *
 * Each class of bytes becomes a 64-bit mask, and the rules for splitting become shifts and logic
 * on those masks. The text between two cuts is a segment, which is most often one word. It is
 * safe to miss a cut, because the scalar splitter divides any segment that the memo lacks. So
 * contractions, case, groups of digits and other scripts need no rules here.
 *
 * The file that includes this defines the following. The last four return a bit for each byte.
 *
 *   text_window, load_window(text)    64 bytes in vector registers
 *   bytes_equal(window, value)
 *   bytes_between(window, least, most)
 *   ascii_letters(window)
 *   non_ascii_bytes(window)
 *
 * It also defines keep_low_bits(bits, count), for a count of up to 64.
 */
#include "cpu/tokenize/classes.h"

#define WINDOW 64

/* A cut depends on two bytes before it and two after, so windows overlap. */
#define WINDOW_CUTS (UINT64_MAX >> 1 & ~UINT64_C(3))
#define WINDOW_STEP (WINDOW - 3)

/* In the masks below, `x << 1` reads "after an x", and `x >> 1` "before an x". */

/* The last bytes of the characters from U+0400 to U+047F, which are all letters. */
static inline u64 cyrillic_ends(text_window w)
{
    return bytes_between(w, 0xd0, 0xd1) << 1 & bytes_between(w, 0x80, 0xbf);
}

/* These two give the first bytes of the characters of CLASS_HAN and of CLASS_WIDE_SYMBOL. */

static inline u64 han_starts(text_window w)
{
    const u64 inner = bytes_between(w, 0x80, 0xbf);
    const u64 leads = bytes_between(w, 0xe5, 0xe8) |
                      (bytes_equal(w, 0xe4) & bytes_between(w, 0xb8, 0xbf) >> 1) |
                      (bytes_equal(w, 0xe9) & bytes_between(w, 0x80, 0xbd) >> 1);
    return leads & inner >> 1 & inner >> 2;
}

static inline u64 wide_symbol_starts(text_window w)
{
    const u64 stops_and_brackets = bytes_between(w, 0x81, 0x82) | bytes_between(w, 0x88, 0x91);
    const u64 full_widths = bytes_between(w, 0x81, 0x8f) | bytes_between(w, 0x9a, 0xa0);
    return (bytes_equal(w, 0xe2) & bytes_between(w, 0x94, 0x95) >> 1 &
            bytes_between(w, 0x80, 0xbf) >> 2) |
           (bytes_equal(w, 0xe3) & bytes_equal(w, 0x80) >> 1 & stops_and_brackets >> 2) |
           (bytes_equal(w, 0xef) & bytes_equal(w, 0xbc) >> 1 & full_widths >> 2);
}

/* Those that lie whole in the window's first `size` bytes. */
typedef struct wide_starts {
    u64 han;
    u64 symbols;
} wide_starts;

static inline wide_starts find_wide_starts(text_window w, u32 size)
{
    const u64 leads = keep_low_bits(bytes_between(w, 0xe2, 0xef), (u32)min_u64(size - 2, WINDOW));
    return leads != 0 ? (wide_starts){leads & han_starts(w), leads & wide_symbol_starts(w)}
                      : (wide_starts){0};
}

/* The last bytes of the characters that have a cut after them if one of class `after` follows. */
static inline u64 ends_before(const u64 *members, const cut_classes *classes, size_t after)
{
    u64 ends = 0;
    for (size_t before = after < ASCII_CLASSES ? CLASS_NEWLINE : CLASS_SPACE; before < CLASS_COUNT;
         before++)
        ends |= members[before] & classes->is_cut[after][before];
    return ends;
}

/* For the split variants, whose rules are known only as a table. */
static inline u64 class_cuts(text_window w, wide_starts wide, const cut_classes *classes)
{
    const u64 inner = bytes_between(w, 0x80, 0xbf);
    u64 members[CLASS_COUNT];
    members[CLASS_SPACE] = bytes_equal(w, ' ');
    members[CLASS_NEWLINE] = bytes_equal(w, '\n');
    members[CLASS_LETTER] = ascii_letters(w);
    members[CLASS_DIGIT] = bytes_between(w, '0', '9');
    members[CLASS_SYMBOL] = bytes_between(w, '!', '~') & ~members[CLASS_LETTER] &
                            ~members[CLASS_DIGIT] & ~bytes_equal(w, '\'');
    members[CLASS_CYRILLIC] = cyrillic_ends(w);
    members[CLASS_TWO_BYTES] = bytes_between(w, 0xc3, 0xdf) << 1 & inner;
    members[CLASS_IDEOGRAPH] = bytes_between(w, 0xe4, 0xec) << 2 & inner << 1 & inner;
    members[CLASS_HAN] = wide.han << 2;
    members[CLASS_WIDE_SYMBOL] = wide.symbols << 2;
    const u64 second_spaces = members[CLASS_SPACE] & (members[CLASS_SPACE] | members[CLASS_NEWLINE])
                                                         << 1;
    u64 cuts = 0;
    for (size_t after = 0; after < ASCII_CLASSES; after++) {
        cuts |= ends_before(members, classes, after) << 1 & members[after];
        cuts |= second_spaces & members[after] >> 1 & classes->is_space_cut[after];
    }
    if (wide.han | wide.symbols)
        cuts |= (ends_before(members, classes, CLASS_HAN) << 1 & wide.han) |
                (ends_before(members, classes, CLASS_WIDE_SYMBOL) << 1 & wide.symbols) |
                (second_spaces & wide.symbols >> 1 & classes->is_space_cut[CLASS_WIDE_SYMBOL]);
    return cuts;
}

/* A word keeps one space before it in its segment, which saves a look-up. */
static inline u64 wordpiece_cuts(text_window w)
{
    const u64 space = bytes_equal(w, ' ') | bytes_between(w, '\t', '\n') | bytes_equal(w, '\r');
    const u64 alone = bytes_between(w, '!', '~') & ~ascii_letters(w) & ~bytes_between(w, '0', '9');
    return (space & ~(space << 1 & space >> 1)) | alone << 1 | (alone & ~(space << 1));
}

/* Under cl100k, the caller must split a segment that ends in white space as if more text
 * followed it. */
static inline u64 bpe_cuts(text_window w, wide_starts wide, u32 split)
{
    const u64 ascii = ~non_ascii_bytes(w);
    const u64 letter = ascii_letters(w);
    const u64 digit = bytes_between(w, '0', '9');
    const u64 space = bytes_equal(w, ' ');
    const u64 white = space | bytes_between(w, '\t', '\r');
    const u64 symbol = ascii & ~(letter | digit | white);
    const u64 apostrophe = bytes_equal(w, '\'');
    /* White space beyond ASCII starts with 0xc2, or 0xe1 to 0xe3. */
    const u64 not_white =
        (ascii & ~white) | (bytes_between(w, 0xc3, 0xff) & ~bytes_between(w, 0xe1, 0xe3));

    const u64 is_o200k = split == SPLIT_O200K ? UINT64_MAX : 0;
    const u64 slash = bytes_equal(w, '/') & is_o200k;
    const u64 newline = split == SPLIT_R50K ? 0 : bytes_equal(w, '\n') | bytes_equal(w, '\r');
    const u64 blank = white & ~newline;

    const u64 word_ends =
        (letter | cyrillic_ends(w)) << 1 & ascii & ~letter & ~(apostrophe & is_o200k);
    const u64 number_ends = digit << 1 & ascii & ~digit;
    const u64 symbol_ends =
        symbol << 1 & (digit | blank | (letter & ((symbol & ~slash) | space) << 2));
    const u64 last_blanks = blank & not_white >> 1;
    const u64 others = split == SPLIT_R50K ? ((symbol & ~apostrophe) << 1 & letter) |
                                                 ((white & ~space) << 1 & not_white)
                                           : newline << 1 & not_white & ~slash;
    const u64 cuts = word_ends | number_ends | symbol_ends | last_blanks | others;
    if (!(wide.han | wide.symbols))
        return cuts;
    const u64 han_ends =
        wide.han << 3 & (wide.symbols | (ascii & ~letter & ~(apostrophe & is_o200k)));
    const u64 han_openings = split == SPLIT_R50K ? wide.symbols << 3 & wide.han : 0;
    return cuts | han_ends | han_openings | (wide.symbols << 3 & (digit | blank)) |
           (blank & wide.symbols >> 1) | ((letter | digit) << 1 & wide.symbols);
}
