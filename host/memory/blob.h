/* A prepared thing as backends see it: flat bytes that never change, with an identity. */
#ifndef FALLWAY_MEMORY_BLOB_H
#define FALLWAY_MEMORY_BLOB_H

#include <fallway.h>

typedef struct segment blob;

/* Makes a blob of `size` zero bytes, aligned to 64, to be filled through *data and then sealed. */
fwy_status blob_create(uint64_t size, blob **created, void **data);

/* Makes it read-only at the same address. Only a sealed blob goes into a job. */
void blob_seal(blob *self);

const void *blob_data(const blob *self);
uint64_t blob_size(const blob *self);

blob *blob_retain(blob *self);

/* Accepts NULL. After the last release, backends are told to forget it. */
void blob_release(blob *self);

#endif
