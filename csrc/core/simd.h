/* The few operations on 32 bytes that the vector paths are written in, for AVX2 and NEON.
 *
 * HIO_SIMD names the instruction set where there is one. Functions that use these operations
 * carry HIO_VECTOR, and may be called only if hio_simd_available(). A "half" is 16 bytes, and
 * bit i of a mask stands for byte i. */
#ifndef HIO_SIMD_H
#define HIO_SIMD_H

#include <stdbool.h>
#include <stdint.h>

#if defined(__x86_64__)
#include <immintrin.h>

#define HIO_SIMD "avx2"
#define HIO_VECTOR __attribute__((target("avx2,bmi")))

typedef __m256i hio_vector;

static inline bool hio_simd_available(void) {
    return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi");
}

HIO_VECTOR static inline hio_vector hio_vload(const void *at) { return _mm256_loadu_si256(at); }

HIO_VECTOR static inline hio_vector hio_vload_halves(const void *first, const void *second) {
    return _mm256_inserti128_si256(_mm256_castsi128_si256(_mm_loadu_si128(first)),
                                   _mm_loadu_si128(second), 1);
}

HIO_VECTOR static inline uint32_t hio_vsame(hio_vector a, hio_vector b) {
    return (uint32_t)_mm256_movemask_epi8(_mm256_cmpeq_epi8(a, b));
}

HIO_VECTOR static inline uint32_t hio_vequal(hio_vector v, char c) {
    return hio_vsame(v, _mm256_set1_epi8(c));
}

HIO_VECTOR static inline uint32_t hio_vdigits(hio_vector v) {
    hio_vector shifted = _mm256_add_epi8(v, _mm256_set1_epi8(127 - '9'));
    return (uint32_t)_mm256_movemask_epi8(_mm256_cmpgt_epi8(shifted, _mm256_set1_epi8(117)));
}

/* Rearrange each half: byte i becomes byte order[i] of its half, or 0 for a negative index. */
HIO_VECTOR static inline hio_vector hio_vpick(hio_vector v, hio_vector order) {
    return _mm256_shuffle_epi8(v, order);
}

/* Each half as a decimal number of 16 digits. Bytes below '0' count as zeros. */
HIO_VECTOR static inline __m128i hio_vnumbers(hio_vector v) {
    v = _mm256_subs_epu8(v, _mm256_set1_epi8('0'));
    v = _mm256_maddubs_epi16(v, _mm256_set1_epi16(0x010a));
    v = _mm256_madd_epi16(v, _mm256_set1_epi32(0x00010064));
    __m128i fours = _mm_packus_epi32(_mm256_castsi256_si128(v), _mm256_extracti128_si256(v, 1));
    __m128i eights = _mm_madd_epi16(fours, _mm_set1_epi32(0x00012710));
    return _mm_add_epi64(_mm_mul_epu32(eights, _mm_set1_epi64x(100000000)),
                         _mm_srli_epi64(eights, 32));
}

/* Store the two numbers as two 64-bit integers. */
HIO_VECTOR static inline void hio_vintegers(hio_vector v, void *out) {
    _mm_storeu_si128(out, hio_vnumbers(v));
}

/* The two numbers, which must be below 2^52, each divided by a power of ten. Both operands are
 * exact, so the quotients are correctly rounded. */
HIO_VECTOR static inline void hio_vdecimals(hio_vector v, double first_scale, double second_scale,
                                            double *first, double *second) {
    __m128d bias = _mm_set1_pd(0x1p52);
    __m128d whole = _mm_sub_pd(_mm_or_pd(_mm_castsi128_pd(hio_vnumbers(v)), bias), bias);
    __m128d both = _mm_div_pd(whole, _mm_set_pd(second_scale, first_scale));
    *first = both[0];
    *second = both[1];
}

/* A bit for each of four spans from a to b, in either order, that meets [low, high]. */
HIO_VECTOR static inline uint32_t hio_vmeets(const double *a, const double *b, double low,
                                             double high) {
    __m256d first = _mm256_loadu_pd(a);
    __m256d second = _mm256_loadu_pd(b);
    __m256d begins = _mm256_cmp_pd(_mm256_min_pd(first, second), _mm256_set1_pd(high), _CMP_LE_OQ);
    __m256d lasts = _mm256_cmp_pd(_mm256_max_pd(first, second), _mm256_set1_pd(low), _CMP_GE_OQ);
    return (uint32_t)_mm256_movemask_pd(_mm256_and_pd(begins, lasts));
}

#elif defined(__aarch64__)
#include <arm_neon.h>

#define HIO_SIMD "neon"
#define HIO_VECTOR

typedef uint8x16x2_t hio_vector;

static inline bool hio_simd_available(void) { return true; }

static inline hio_vector hio_vload_halves(const void *first, const void *second) {
    return (hio_vector){{vld1q_u8((const uint8_t *)first), vld1q_u8((const uint8_t *)second)}};
}

static inline hio_vector hio_vload(const void *at) {
    return hio_vload_halves(at, (const char *)at + 16);
}

static inline uint32_t hio_vmask(uint8x16_t first, uint8x16_t second) {
    uint8x16_t bits = vreinterpretq_u8_u64(vdupq_n_u64(0x8040201008040201U));
    uint8x16_t sums = vpaddq_u8(vandq_u8(first, bits), vandq_u8(second, bits));
    sums = vpaddq_u8(sums, sums);
    return vgetq_lane_u32(vreinterpretq_u32_u8(vpaddq_u8(sums, sums)), 0);
}

static inline uint32_t hio_vsame(hio_vector a, hio_vector b) {
    return hio_vmask(vceqq_u8(a.val[0], b.val[0]), vceqq_u8(a.val[1], b.val[1]));
}

static inline uint32_t hio_vequal(hio_vector v, char c) {
    uint8x16_t all = vdupq_n_u8((uint8_t)c);
    return hio_vsame(v, (hio_vector){{all, all}});
}

static inline uint32_t hio_vdigits(hio_vector v) {
    uint8x16_t zero = vdupq_n_u8('0');
    uint8x16_t ten = vdupq_n_u8(10);
    return hio_vmask(vcltq_u8(vsubq_u8(v.val[0], zero), ten),
                     vcltq_u8(vsubq_u8(v.val[1], zero), ten));
}

static inline hio_vector hio_vpick(hio_vector v, hio_vector order) {
    return (hio_vector){{vqtbl1q_u8(v.val[0], order.val[0]), vqtbl1q_u8(v.val[1], order.val[1])}};
}

static inline uint64x2_t hio_vnumbers(hio_vector v) {
    uint8x16_t a = vqsubq_u8(v.val[0], vdupq_n_u8('0'));
    uint8x16_t b = vqsubq_u8(v.val[1], vdupq_n_u8('0'));
    uint16x8_t twos =
        vreinterpretq_u16_u8(vmlaq_u8(vuzp2q_u8(a, b), vuzp1q_u8(a, b), vdupq_n_u8(10)));
    uint32x4_t fours = vreinterpretq_u32_u16(
        vmlaq_n_u16(vshrq_n_u16(twos, 8), vandq_u16(twos, vdupq_n_u16(0xff)), 100));
    uint64x2_t eights =
        vreinterpretq_u64_u32(vmlal_n_u16(vshrq_n_u32(fours, 16), vmovn_u32(fours), 10000));
    return vmlal_n_u32(vshrq_n_u64(eights, 32), vmovn_u64(eights), 100000000);
}

static inline void hio_vintegers(hio_vector v, void *out) {
    vst1q_u8((uint8_t *)out, vreinterpretq_u8_u64(hio_vnumbers(v)));
}

static inline void hio_vdecimals(hio_vector v, double first_scale, double second_scale,
                                 double *first, double *second) {
    float64x2_t scales = {first_scale, second_scale};
    float64x2_t both = vdivq_f64(vcvtq_f64_u64(hio_vnumbers(v)), scales);
    *first = vgetq_lane_f64(both, 0);
    *second = vgetq_lane_f64(both, 1);
}

static inline uint32_t hio_vmeets(const double *a, const double *b, double low, double high) {
    uint32_t mask = 0;
    for (int i = 0; i < 4; i += 2) {
        float64x2_t first = vld1q_f64(a + i);
        float64x2_t second = vld1q_f64(b + i);
        uint64x2_t meets = vandq_u64(vcleq_f64(vminq_f64(first, second), vdupq_n_f64(high)),
                                     vcgeq_f64(vmaxq_f64(first, second), vdupq_n_f64(low)));
        mask |= (uint32_t)vaddvq_u64(vandq_u64(meets, (uint64x2_t){1, 2})) << i;
    }
    return mask;
}

#else
static inline bool hio_simd_available(void) { return false; }
#endif

#endif
