/* The intrinsics of AVX2 and BMI. On Arm, SIMDe makes each vector a pair of NEON registers, of
 * which there are twice as many. */
#ifndef FALLWAY_AVX2_INTRINSICS_H
#define FALLWAY_AVX2_INTRINSICS_H

#include <stdint.h>

#ifdef __x86_64__

#include <immintrin.h>

#define spin_hint _mm_pause

#else

#define SIMDE_ENABLE_NATIVE_ALIASES
#include <simde/x86/avx2.h>

#define spin_hint() __asm__ volatile("isb")

static inline uint32_t _tzcnt_u32(uint32_t bits)
{
    return bits ? (uint32_t)__builtin_ctz(bits) : 32;
}

static inline uint64_t _tzcnt_u64(uint64_t bits)
{
    return bits ? (uint64_t)__builtin_ctzll(bits) : 64;
}

static inline uint64_t _blsr_u64(uint64_t bits)
{
    return bits & (bits - 1);
}

static inline uint64_t _bzhi_u64(uint64_t bits, uint32_t count)
{
    return (uint8_t)count < 64 ? bits & ((UINT64_C(1) << (uint8_t)count) - 1) : bits;
}

static inline uint32_t _bzhi_u32(uint32_t bits, uint32_t count)
{
    return (uint32_t)_bzhi_u64(bits, count);
}

#endif

#endif
