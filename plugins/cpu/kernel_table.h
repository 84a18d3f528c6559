/*
 * The fast CPU backend is portable drivers and a table of vector kernels.
 *
 * The drivers, in this folder, cut a job up, share it among threads and own the memory. They are
 * compiled once, for the baseline instruction set, and learn lane counts and block widths from
 * the table. A kernel does a whole chunk, tile or matrix in one call, so calling it through a
 * pointer costs nothing.
 *
 * A loop that is mostly scalar, but has a small vector step inside it, is written once as a
 * *_template.h header here and is included by each instruction set's kernels. Each template
 * lists its parameters at the top.
 *
 * To add an instruction set, write its kernels in a folder of their own, fill in one
 * cpu_kernel_table, and have the plugin's probe pass that table's `plugin` to cpu_backend_open
 * when the processor can run it. A table may borrow kernels from a narrower one.
 */
#ifndef FALLWAY_CPU_KERNEL_TABLE_H
#define FALLWAY_CPU_KERNEL_TABLE_H

#include "cpu/align/driver.h"
#include "cpu/replace/driver.h"
#include "cpu/tiles/driver.h"
#include "cpu/tiles/inflate.h"
#include "cpu/tokenize/driver.h"

typedef struct cpu_kernel_table {
    cpu_plugin plugin; /* Its operations are CPU_DRIVERS. */
    replace_kernels replace;
    tokenize_kernels tokenize;
    tiles_kernels tiles;
    const struct inflate_kernels *inflate;
    align_kernels align;
} cpu_kernel_table;

extern const cpu_operation cpu_replace;
extern const cpu_operation cpu_tokenize;
extern const cpu_operation cpu_decompress_tiles;
extern const cpu_operation cpu_align;

#define CPU_DRIVERS                                                                         \
    {                                                                                       \
        [FWY_SLOT_REPLACE] = &cpu_replace, [FWY_SLOT_TOKENIZE] = &cpu_tokenize,             \
        [FWY_SLOT_DECOMPRESS_TILES] = &cpu_decompress_tiles, [FWY_SLOT_ALIGN] = &cpu_align, \
    }

#endif
