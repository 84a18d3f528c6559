/* The tokenize driver, and the kernels that it needs. */
#ifndef FALLWAY_CPU_TOKENIZE_DRIVER_H
#define FALLWAY_CPU_TOKENIZE_DRIVER_H

#include "cpu/tokenize/encoder.h"

/* FWY_VARIANT_BIT of each variant that the driver runs. */
#define TOKENIZE_VARIANTS (FWY_VARIANT_BIT(FWY_TOKENIZE_UNIGRAM + 1) - 1)

/* No table may have more strips than this, which sizes the driver's arrays. */
#define MOST_STRIPS 256

typedef struct tokenize_kernels {
    /* The greedy kernel walks this many strips of text at once. */
    u32 strip_count;
    /* It may write this many entries past the last token of a strip. */
    u32 strip_slack;

    /* Finds the longest-match tokens of each strip i, which runs from cuts[i] to cuts[i + 1], and
     * appends their slots in the trie at cursors[i]. The byte at the last cut can be read. */
    void (*walk_strips)(const model *m, const u8 *text, const u32 *cuts, u32 **cursors);

    /* Appends the ids of text that lies within one document, in any other variant. It is made from
     * words_template.h. */
    void (*encode_words)(chunk_encoder *encoder, u32 start, u32 end);

    /* Tells the processor that this thread is in a spin loop. */
    void (*spin_pause)(void);
} tokenize_kernels;

fwy_job_status tokenize_run(cpu_backend *backend, const tokenize_kernels *kernels,
                            const fwy_job *job, fwy_job_result *result);

#endif
