/* Memory that processes share through a descriptor. */
#ifndef FALLWAY_OS_PAGES_H
#define FALLWAY_OS_PAGES_H

#include <stdbool.h>
#include <stdint.h>

/* Returns the descriptor of new, empty shared memory, or -1. */
int pages_create(void);

/* Makes that memory *size bytes, rounded up to whole pages, and maps it. NULL if it cannot. */
void *pages_grow(int fd, uint64_t *size);

/* Maps memory that another process made. NULL if it cannot. */
void *pages_map(int fd, uint64_t size, bool is_writable);

bool pages_protect(void *data, uint64_t size, bool is_writable);

/* Makes the mapping read-only, and lets nobody map the memory for writing again. */
void pages_seal(int fd, void *data, uint64_t size);

/* Keeps the address and the contents, but from now on writes go to copies of the file's pages. */
bool pages_make_private(int fd, void *data, uint64_t size);

void pages_unmap(void *data, uint64_t size);

#endif
