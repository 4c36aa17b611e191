// Included before every translated source: passes arguments to kernels and checks their accesses.
#pragma once

#include "texture.hpp"

// The threadgroup variables of kernel number n have a section to themselves.
#define MM_THREADGROUP_VARIABLE(n) __attribute__((section("mm_group_" #n))) static
#define MM_DECLARE_BOUNDS(n)                                                            \
    extern "C" __attribute__((weak, visibility("hidden"))) char __start_mm_group_##n[], \
        __stop_mm_group_##n[]
#define MM_BOUNDS(n) __ehdr_start, _end, __start_mm_group_##n, __stop_mm_group_##n

#define is_function_constant_defined(name) (mm_has_##name != 0)
#define MM_CONSTANT_ENTRY(name, index, required)                                           \
    {                                                                                      \
#name, index, mm::data_type < decltype(name)>, sizeof name, &name, &mm_has_##name, \
            required                                                                       \
    }

// The linker's names for the ends of this shared object.
extern "C" __attribute__((visibility("hidden"))) const char __ehdr_start[], _end[];

namespace mm
{
template <int N, class First, class... Rest> struct nth : nth<N - 1, Rest...> {
};
template <class First, class... Rest> struct nth<0, First, Rest...> {
    using type = First;
};
template <class Function, int N> struct parameter_of;
template <int N, class... Types> struct parameter_of<void(Types...), N> : nth<N, Types...> {
};
template <class Function, int N> using parameter = typename parameter_of<Function, N>::type;

// A parameter passed by value is a texture or a position.
template <class T> struct argument {
    static constexpr mm_parameter describe(int kind, uint index, const char *name)
    {
        return {kind, index, name, 0, 1, T::mm_reads, T::mm_writes, T::mm_type, T::mm_integer};
    }
    static MM_INLINE T bind(void *bound)
    {
        return {{static_cast<const mm_texture *>(bound)}};
    }

    template <int N> static MM_INLINE T position(const uint (&at)[N])
    {
        static_assert(same<T, uint> || same<T, ushort> || same<T, vec<uint, width<T>>> ||
                          same<T, vec<ushort, width<T>>>,
                      "a position must be uint or ushort, or a vector of them");
        static_assert(width<T> <= N, "this position has fewer dimensions");
        if constexpr (width<T> == 1)
            return T(at[0]);
        else if constexpr (width<T> == 2)
            return T(at[0], at[1]);
        else
            return T(at[0], at[1], at[2]);
    }
};

template <> struct argument<mm_library::sampler> {
    static constexpr mm_parameter describe(int kind, uint index, const char *name)
    {
        return {kind, index, name};
    }
    static MM_UNCHECKED mm_library::sampler bind(void *bound)
    {
        mm_library::sampler made;
        made.mm_state = *static_cast<const mm_sampler *>(bound);
        return made;
    }
};

// An MTLDataType. Vectors follow their scalar, and all else is a struct.
template <class T>
constexpr ulong data_type = same<T, float>    ? 3
                            : same<T, half>   ? 16
                            : same<T, int>    ? 29
                            : same<T, uint>   ? 33
                            : same<T, short>  ? 37
                            : same<T, ushort> ? 41
                            : same<T, char>   ? 45
                            : same<T, uchar>  ? 49
                            : same<T, bool>   ? 53
                            : same<T, long>   ? 81
                            : same<T, ulong>  ? 85
                                              : 1;
template <class T, int N> constexpr ulong data_type<vec<T, N>> = data_type<T> + N - 1;
template <class T> constexpr ulong data_type<const T> = data_type<T>;

template <class T> constexpr ulong size_of = sizeof(T);
template <> constexpr ulong size_of<const void> = 1;
template <class T> constexpr ulong alignment_of = alignof(T);
template <> constexpr ulong alignment_of<const void> = 1;

template <class T> struct argument<T *> {
    static constexpr mm_parameter describe(int kind, uint index, const char *name)
    {
        return {kind,
                index,
                name,
                size_of<const T>,
                alignment_of<const T>,
                true,
                !same<T, const T>,
                0,
                0,
                data_type<T>};
    }
    static MM_INLINE T *bind(void *bound)
    {
        return static_cast<T *>(bound);
    }
};

template <class T> struct argument<T &> : argument<T *> {
    static MM_INLINE T &bind(void *bound)
    {
        return *static_cast<T *>(bound);
    }
};

MM_UNCHECKED static void check(const void *pointer, ulong size, ulong alignment, int write)
{
    // Constants are initialized on loading, before any launch.
    if (!launch)
        return;
    ulong address = reinterpret_cast<ulong>(pointer);
    if (address & (alignment - 1))
        launch->misaligned(address, size);
    for (const mm_range *range = launch->ranges, *end = range + launch->range_count; range < end;
         range++)
        if (address - range->start < range->size &&
            size <= range->size - (address - range->start) && range->writable >= write)
            return;
    launch->bad_access(address, size, write);
}
} // namespace mm

// The compiler calls these before each load and store. It picks a sized one only where it takes the
// address to be a multiple of that size, or of 8.
#define MM_HOOK extern "C" __attribute__((used)) MM_UNCHECKED void
#define MM_HOOKS(size)                                       \
    MM_HOOK __asan_load##size##_noabort(void *at)            \
    {                                                        \
        mm::check(at, size, (size) < 8 ? (size) : 8, false); \
    }                                                        \
    MM_HOOK __asan_store##size##_noabort(void *at)           \
    {                                                        \
        mm::check(at, size, (size) < 8 ? (size) : 8, true);  \
    }
MM_HOOKS(1)
MM_HOOKS(2)
MM_HOOKS(4)
MM_HOOKS(8)
MM_HOOKS(16)
MM_HOOK __asan_loadN_noabort(void *at, long size)
{
    mm::check(at, size, 1, false);
}
MM_HOOK __asan_storeN_noabort(void *at, long size)
{
    mm::check(at, size, 1, true);
}
MM_HOOK __asan_handle_no_return() {}
MM_HOOK __asan_before_dynamic_init(const void *) {}
MM_HOOK __asan_after_dynamic_init() {}
