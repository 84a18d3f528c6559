/* What the kernels that find excerpts share with their driver. */
#ifndef FALLWAY_GPU_EXCERPTS_H
#define FALLWAY_GPU_EXCERPTS_H

#define EXCERPT_GROUP 256
#define PLACES_PER_THREAD 64 /* one for each bit of a u64 */

/* The parts of a fwy_excerpt. */
#define BYTES_BEFORE 8
#define BYTES_AFTER 32

#endif
