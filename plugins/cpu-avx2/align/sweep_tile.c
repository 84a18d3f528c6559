/* The striped kernels: tile_template.h in 16 lanes of 16 bits and in 8 lanes of 32 bits. */
#include "cpu-avx2/align/letters.h"

typedef struct scan_decays {
    vector per_lane;
    vector from_middle; /* In the upper half, the decay from the last lane of the lower half. */
} scan_decays;

#define SWEEP_TILE avx2_sweep_tile_16
#define NAME(stem) stem##_16
#define LANE int16_t
#define LANE_MIN INT16_MIN
#define ADD _mm256_add_epi16
#define SUB _mm256_sub_epi16
#define MAX _mm256_max_epi16
#define ANY_GREATER(a, b) _mm256_movemask_epi8(_mm256_cmpgt_epi16(a, b))
#define SPLAT(value) _mm256_set1_epi16((int16_t)(value))
#define WIDEN(address) _mm256_cvtepi8_epi16(_mm_loadu_si128((const void *)(address)))
#include "cpu-avx2/align/cross_lane_template.h"
#include "cpu/align/tile_template.h"

#define SWEEP_TILE avx2_sweep_tile_32
#define NAME(stem) stem##_32
#define LANE int32_t
#define LANE_MIN INT32_MIN
#define ADD _mm256_add_epi32
#define SUB _mm256_sub_epi32
#define MAX _mm256_max_epi32
#define ANY_GREATER(a, b) _mm256_movemask_epi8(_mm256_cmpgt_epi32(a, b))
#define SPLAT _mm256_set1_epi32
#define WIDEN(address) _mm256_cvtepi8_epi32(_mm_loadl_epi64((const void *)(address)))
#include "cpu-avx2/align/cross_lane_template.h"
#include "cpu/align/tile_template.h"
