/* The dialect that lets one kernel text build as CUDA and as OpenCL C 1.2. It comes before every
 * program. Kernels use one dimension. FWY_CUDA is defined where warp intrinsics exist. */

typedef unsigned char u8;
typedef unsigned short u16;
typedef unsigned int u32;
typedef signed char i8;
typedef short i16;
typedef int i32;

#ifdef __CUDACC__

#define FWY_CUDA 1
typedef unsigned long long u64;
typedef long long i64;

#define KERNEL(group_size) extern "C" __global__ void __launch_bounds__(group_size)
#define FUNCTION static __device__ __forceinline__
#define GLOBAL
#define LOCAL                   /* qualifies a pointer to the group's memory */
#define GROUP_SHARED __shared__ /* declares that memory, at the top of a kernel */
#define CONSTANT __constant__ const
#define RESTRICT __restrict__

/* A parameter that points into the middle of a buffer. OPEN_SPAN comes before its first use. */
#define SPAN(type, name) type *RESTRICT name
#define OPEN_SPAN(name)

#define local_id() threadIdx.x
#define group_id() blockIdx.x
#define group_count() gridDim.x
#define group_barrier() __syncthreads()

#define count_ones(word) ((u32)__popc(word))
#define leading_zeros(word) ((u32)__clz(word))
#define trailing_zeros(word) ((u32)__clz(__brev(word)))
#define reverse_bits(word) __brev(word)
/* The low word of high:low, shifted right by 0 to 31 bits. */
#define funnel_right(low, high, shift) __funnelshift_r(low, high, shift)
#define make_u32x4(x, y, z, w) make_uint4(x, y, z, w)

/* OpenCL's names, on 32-bit words. */
#define atomic_add atomicAdd
#define atomic_min atomicMin
#define atomic_max atomicMax
#define atomic_or atomicOr
#define atomic_xor atomicXor

#else

/* Floating-point results must be the same bits on every backend. */
#pragma OPENCL FP_CONTRACT OFF

typedef ulong u64;
typedef long i64;

#define KERNEL(group_size) __kernel __attribute__((reqd_work_group_size(group_size, 1, 1))) void
#define FUNCTION static inline __attribute__((always_inline))
#define GLOBAL __global
#define LOCAL __local
#define GROUP_SHARED __local
#define CONSTANT __constant
#define RESTRICT restrict

#define SPAN(type, name) __global type *RESTRICT name, ulong name##_offset
#define OPEN_SPAN(name) name += name##_offset / sizeof *name

#define local_id() ((u32)get_local_id(0))
#define group_id() ((u32)get_group_id(0))
#define group_count() ((u32)get_num_groups(0))
#define group_barrier() barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE)

#define count_ones(word) popcount((u32)(word))
#define leading_zeros(word) clz((u32)(word))
#define funnel_right(low, high, shift) ((u32)(upsample((u32)(high), (u32)(low)) >> (shift)))
#define make_u32x4(x, y, z, w) ((uint4)(x, y, z, w))

FUNCTION u32 trailing_zeros(u32 word)
{
    return popcount(~word & (word - 1));
}

FUNCTION u32 reverse_bits(u32 word)
{
    word = (word & 0x55555555u) << 1 | (word >> 1 & 0x55555555u);
    word = (word & 0x33333333u) << 2 | (word >> 2 & 0x33333333u);
    word = (word & 0x0f0f0f0fu) << 4 | (word >> 4 & 0x0f0f0f0fu);
    return as_uint(as_uchar4(word).wzyx);
}

#endif

typedef uint4 u32x4;
