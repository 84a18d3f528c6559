/* Greedy tokenizing: at each position, the longest token that matches. */
#ifndef FALLWAY_CPU_TOKENIZE_GREEDY_H
#define FALLWAY_CPU_TOKENIZE_GREEDY_H

#include "cpu/tokenize/driver.h"

/* Appends the ids of text that lies within one document. */
void tokenize_encode_greedy(const tokenize_kernels *kernels, chunk_encoder *self, u32 start,
                            u32 end);

#endif
