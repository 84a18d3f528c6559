/* Each process's blocks. They are filled with rubbish when they are allocated and when they are
 * freed, so that a stray read shows, and shows alike in a replay. */
#include <errno.h>
#include <malloc.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "machine.h"

#define MOST_BLOCKS 16384
#define FRESH_BYTE 0xcd
#define FREED_BYTE 0xdd

static struct {
    size_t count;
    void *blocks[MOST_BLOCKS];
} heaps[MOST_PROCESSES];

static bool is_short(void)
{
    errno = ENOMEM;
    return mishap_strikes(MISHAP_SHORTAGE);
}

static void *remember(void *block)
{
    const int owner = fiber_owner();
    ENSURE(block && heaps[owner].count < MOST_BLOCKS, "too much memory is in use");
    return heaps[owner].blocks[heaps[owner].count++] = block;
}

/* A block that the C library or a plugin allocated is not among them. */
static void forget(const void *block)
{
    const int owner = fiber_owner();
    for (size_t i = heaps[owner].count; i-- > 0;) {
        if (heaps[owner].blocks[i] == block) {
            heaps[owner].blocks[i] = heaps[owner].blocks[--heaps[owner].count];
            return;
        }
    }
}

WRAP(void *, malloc, (size_t size))
{
    return is_short() ? NULL : heap_allocate(size);
}

WRAP(void *, calloc, (size_t count, size_t size))
{
    return is_short() ? NULL : remember(__real_calloc(count, size));
}

WRAP(void *, aligned_alloc, (size_t alignment, size_t size))
{
    return is_short() ? NULL
                      : memset(remember(__real_aligned_alloc(alignment, size)), FRESH_BYTE, size);
}

WRAP(void *, realloc, (void *block, size_t size))
{
    if (is_short())
        return NULL;
    forget(block);
    return remember(__real_realloc(block, size));
}

WRAP(void *, reallocarray, (void *block, size_t count, size_t size))
{
    return __wrap_realloc(block, count * size);
}

WRAP(char *, strdup, (const char *text))
{
    return is_short() ? NULL : remember(__real_strdup(text));
}

WRAP(int, vasprintf, (char **text, const char *format, va_list arguments))
{
    const int length = is_short() ? -1 : __real_vasprintf(text, format, arguments);
    if (length >= 0)
        remember(*text);
    return length;
}

WRAP(void, free, (void *block))
{
    if (!block)
        return;
    forget(block);
    __real_free(memset(block, FREED_BYTE, malloc_usable_size(block)));
}

void *heap_allocate(size_t size)
{
    return memset(remember(__real_malloc(size)), FRESH_BYTE, size);
}

size_t heap_block_count(int owner)
{
    return heaps[owner].count;
}

void heap_free_all(int owner)
{
    while (heaps[owner].count > 0)
        __real_free(heaps[owner].blocks[--heaps[owner].count]);
}

/* Staging memory comes and goes in large blocks, and fresh pages would take most of the time. */
__attribute__((constructor)) static void keep_freed_memory(void)
{
    mallopt(M_MMAP_THRESHOLD, 32 * MIB);
    mallopt(M_TRIM_THRESHOLD, 512 * MIB);
}
