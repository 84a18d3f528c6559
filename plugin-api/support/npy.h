/* NumPy's .npy format. */
#ifndef FALLWAY_SUPPORT_NPY_H
#define FALLWAY_SUPPORT_NPY_H

#include <inttypes.h>
#include <stdio.h>

#include "support/util.h"

#define NPY_MAGIC "\x93NUMPY"
#define NPY_VERSION_AT (sizeof NPY_MAGIC - 1)
#define NPY_LENGTH_AT (NPY_VERSION_AT + 2)
#define NPY_PREAMBLE_SIZE (NPY_LENGTH_AT + sizeof(uint16_t)) /* in version 1, which we write */
#define NPY_HEADER_SIZE 128

/* For a vector of `count` elements, of a type such as "<u4". */
static inline void npy_make_header(void *header, const char *type, uint64_t count)
{
    char text[NPY_HEADER_SIZE] = NPY_MAGIC "\x01";
    const size_t rest = NPY_HEADER_SIZE - NPY_PREAMBLE_SIZE;
    store_u16(text + NPY_LENGTH_AT, rest);
    const size_t size = (size_t)snprintf(
        text + NPY_PREAMBLE_SIZE, rest,
        "{'descr': '%s', 'fortran_order': False, 'shape': (%" PRIu64 ",), }", type, count);
    memset(text + NPY_PREAMBLE_SIZE + size, ' ', rest - size);
    text[NPY_HEADER_SIZE - 1] = '\n';
    memcpy(header, text, NPY_HEADER_SIZE);
}

#endif
