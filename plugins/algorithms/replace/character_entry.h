/* A table of characters, in C and in kernels. The entry for a code is
 * entries[page_of[code >> PAGE_BITS] << PAGE_BITS | code % PAGE_CODES]. */
#ifndef FALLWAY_ALGORITHMS_REPLACE_CHARACTER_ENTRY_H
#define FALLWAY_ALGORITHMS_REPLACE_CHARACTER_ENTRY_H

#define PAGE_BITS 6
#define PAGE_CODES (1U << PAGE_BITS)
#define PAGE_COUNT (0x110000U >> PAGE_BITS)

#define ENTRY_IS_WORD 1U
/* The code that the character folds to, or 0 if it stays. */
#define ENTRY_FOLD(entry) ((entry) >> 1)
#define ENTRY_FOLDING_TO(code) ((code) << 1)

#endif
