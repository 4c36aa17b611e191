// The part of Metal's standard library that the model has: maths, atomics and barriers.
#pragma once

#include "launch.h"
#include "types.hpp"

namespace mm
{
static const mm_launch *launch;

MM_UNCHECKED inline void barrier()
{
    launch->barrier();
}

template <class T> struct identity {
    using type = T;
};
// A parameter that converts to T and takes no part in deducing it.
template <class T> using like = typename identity<T>::type;
template <class T> using scalar = when<is_scalar<T>, T>;
template <class T> using real = when<same<T, float> || same<T, half>, T>;
template <class T> using integer = when<is_integer<T>, T>;
template <class T> MM_INLINE ulong bits_of(T value)
{
    return ulong(value) & (~0ul >> (64 - 8 * sizeof(T)));
}
} // namespace mm

namespace mm_library
{
using mm::vec;

template <class T, size_t N> struct array {
    T mm_elements[N];
    MM_INLINE T &operator[](size_t i)
    {
        return mm_elements[i];
    }
    MM_INLINE const T &operator[](size_t i) const
    {
        return mm_elements[i];
    }
};

// Each of these defines a function of scalars, and the same lane by lane. As in MSL, scalars of
// mixed types match no overload.
#define MM_FUNCTION_1(kind, name, value)                       \
    template <class T> MM_INLINE mm::kind<T> name(T x)         \
    {                                                          \
        return value;                                          \
    }                                                          \
    template <class T, int N> MM_INLINE auto name(vec<T, N> x) \
    {                                                          \
        MM_EACH_LANE(decltype(x), name(x[i]));                 \
    }
#define MM_FUNCTION_2(kind, name, value)                                              \
    template <class T> MM_INLINE mm::kind<T> name(T x, T y)                           \
    {                                                                                 \
        return value;                                                                 \
    }                                                                                 \
    template <class T, int N> MM_INLINE auto name(vec<T, N> x, mm::like<vec<T, N>> y) \
    {                                                                                 \
        MM_EACH_LANE(decltype(x), name(x[i], y[i]));                                  \
    }
#define MM_FUNCTION_3(kind, name, value)                                           \
    template <class T> MM_INLINE mm::kind<T> name(T x, T y, T z)                   \
    {                                                                              \
        return value;                                                              \
    }                                                                              \
    template <class T, int N>                                                      \
    MM_INLINE auto name(vec<T, N> x, mm::like<vec<T, N>> y, mm::like<vec<T, N>> z) \
    {                                                                              \
        MM_EACH_LANE(decltype(x), name(x[i], y[i], z[i]));                         \
    }
#define MM_LIBM_1(name) MM_FUNCTION_1(real, name, __builtin_##name##f(x))
#define MM_LIBM_2(name) MM_FUNCTION_2(real, name, __builtin_##name##f(x, y))

MM_LIBM_1(rint)
MM_LIBM_1(round)
MM_LIBM_1(floor)
MM_LIBM_1(ceil)
MM_LIBM_1(trunc)
MM_LIBM_1(fabs)
MM_LIBM_1(sqrt)
MM_LIBM_1(exp)
MM_LIBM_1(exp2)
MM_LIBM_1(log)
MM_LIBM_1(log2)
MM_LIBM_1(sin)
MM_LIBM_1(cos)
MM_LIBM_1(tan)
MM_LIBM_1(tanh)
MM_LIBM_2(pow)
MM_LIBM_2(fmin)
MM_LIBM_2(fmax)
MM_LIBM_2(fmod)
MM_LIBM_2(atan2)
MM_LIBM_2(copysign)
MM_FUNCTION_1(real, rsqrt, 1 / __builtin_sqrtf(x))
MM_FUNCTION_1(real, fract, fmin(x - __builtin_floorf(x), 0x1.fffffep-1f))
MM_FUNCTION_1(real, saturate, fmin(fmax(float(x), 0.0f), 1.0f))
MM_FUNCTION_1(scalar, abs, x <= T(0) ? T(T(0) - x) : x)
MM_FUNCTION_1(integer, popcount, __builtin_popcountl(mm::bits_of(x)))
MM_FUNCTION_1(integer, clz, x ? __builtin_clzl(mm::bits_of(x)) - (64 - 8 * sizeof x) : 8 * sizeof x)
MM_FUNCTION_1(integer, ctz, x ? __builtin_ctzl(x) : 8 * sizeof x)
MM_FUNCTION_2(scalar, min, y < x || x != x ? y : x)
MM_FUNCTION_2(scalar, max, y > x || x != x ? y : x)
MM_FUNCTION_2(integer, mulhi, (__int128(x) * __int128(y)) >> (8 * sizeof x))
MM_FUNCTION_3(scalar, clamp, min(max(x, y), z))
MM_FUNCTION_3(real, fma, __builtin_fmaf(x, y, z))
MM_FUNCTION_3(real, mix, x + (y - x) * z)

MM_INLINE bool isnan(float x)
{
    return __builtin_isnan(x);
}
MM_INLINE bool isinf(float x)
{
    return __builtin_isinf(x);
}
MM_INLINE bool isfinite(float x)
{
    return __builtin_isfinite(x);
}
template <class T> MM_INLINE T select(T no, T yes, bool which)
{
    return which ? yes : no;
}
template <class T, int N> MM_INLINE auto select(vec<T, N> no, vec<T, N> yes, vec<bool, N> which)
{
    MM_EACH_LANE(decltype(no), which[i] ? yes[i] : no[i]);
}

template <int N> MM_INLINE bool any(vec<bool, N> x)
{
    for (int i = 0; i < N; i++)
        if (x[i])
            return true;
    return false;
}

template <int N> MM_INLINE bool all(vec<bool, N> x)
{
    return !any(!x);
}

template <class T, int N> MM_INLINE T dot(vec<T, N> x, vec<T, N> y)
{
    T sum = 0;
    for (int i = 0; i < N; i++)
        sum += x[i] * y[i];
    return sum;
}

template <class T, int N> MM_INLINE T length(vec<T, N> x)
{
    return sqrt(dot(x, x));
}

namespace precise = ::mm_library;
namespace fast = ::mm_library;

enum class mem_flags {
    mem_none = 0,
    mem_device = 1,
    mem_threadgroup = 2,
    mem_texture = 4
};
constexpr mem_flags operator|(mem_flags a, mem_flags b)
{
    return mem_flags(int(a) | int(b));
}
MM_INLINE void threadgroup_barrier(mem_flags)
{
    mm::barrier();
}

// Threads take turns and change over only at barriers, so plain operations are atomic.
enum memory_order {
    memory_order_relaxed
};
template <class T> struct atomic {
    static_assert(sizeof(T) <= 4, "only 32-bit atomics exist on every Metal GPU");
    T mm_value;
};
typedef atomic<int> atomic_int;
typedef atomic<uint> atomic_uint;
typedef atomic<bool> atomic_bool;
typedef atomic<float> atomic_float;

#define MM_ATOMIC(name, value)                                                                    \
    template <class T>                                                                            \
    MM_INLINE T atomic_##name##_explicit(volatile atomic<T> *target, mm::like<T> y, memory_order) \
    {                                                                                             \
        T x = target->mm_value;                                                                   \
        target->mm_value = value;                                                                 \
        return x;                                                                                 \
    }
MM_ATOMIC(exchange, y)
MM_ATOMIC(fetch_add, x + y)
MM_ATOMIC(fetch_sub, x - y)
MM_ATOMIC(fetch_and, (x & y))
MM_ATOMIC(fetch_or, x | y)
MM_ATOMIC(fetch_xor, x ^ y)
MM_ATOMIC(fetch_min, min(x, y))
MM_ATOMIC(fetch_max, max(x, y))

template <class T> MM_INLINE T atomic_load_explicit(const volatile atomic<T> *source, memory_order)
{
    return source->mm_value;
}
template <class T>
MM_INLINE void atomic_store_explicit(volatile atomic<T> *target, mm::like<T> value, memory_order)
{
    target->mm_value = value;
}

template <class T>
MM_INLINE bool atomic_compare_exchange_weak_explicit(volatile atomic<T> *target, T *expected,
                                                     mm::like<T> desired, memory_order,
                                                     memory_order)
{
    T found = target->mm_value;
    bool equal = found == *expected;
    if (equal)
        target->mm_value = desired;
    *expected = found;
    return equal;
}
} // namespace mm_library
