// Arithmetic on sizes and addresses.
#ifndef SM_BASE_NUMBERS_H
#define SM_BASE_NUMBERS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define SM_KIB ((size_t)1 << 10)
#define SM_MIB ((size_t)1 << 20)
#define SM_GIB ((size_t)1 << 30)

#define SM_COUNT(array) (sizeof(array) / sizeof((array)[0]))

// These evaluate an argument twice.
#define SM_MIN(a, b) ((a) < (b) ? (a) : (b))
#define SM_MAX(a, b) ((a) > (b) ? (a) : (b))

// The struct of `type` whose `member` is at `pointer`.
#define SM_CONTAINER(pointer, type, member) \
    ((type *)(void *)((char *)(pointer)-offsetof(type, member)))

static inline bool sm_is_zero(const void *data, size_t begin, size_t end)
{
    while (begin < end && ((const unsigned char *)data)[begin] == 0)
        begin++;
    return begin == end;
}

// Whether the bytes of a struct that follow its `member` are all zero.
#define SM_IS_ZERO_AFTER(pointer, type, member) \
    sm_is_zero(pointer, offsetof(type, member) + sizeof((pointer)->member), sizeof(type))

static inline bool sm_is_power_of_two(size_t value)
{
    return value != 0 && (value & (value - 1)) == 0;
}

// `multiple` is a power of two in these three.
static inline bool sm_is_aligned(size_t value, size_t multiple)
{
    return (value & (multiple - 1)) == 0;
}

static inline size_t sm_round_down(size_t value, size_t multiple)
{
    return value & ~(multiple - 1);
}

static inline size_t sm_round_up(size_t value, size_t multiple)
{
    return sm_round_down(value + multiple - 1, multiple);
}

static inline size_t sm_divide_up(size_t value, size_t divisor)
{
    return value / divisor + (value % divisor != 0);
}

// These two store the result, unless it would overflow.
static inline bool sm_add_overflows(int64_t a, int64_t b, int64_t *out)
{
    if (b < 0 ? a < INT64_MIN - b : a > INT64_MAX - b)
        return true;
    *out = a + b;
    return false;
}

static inline bool sm_multiply_overflows(int64_t value, uint64_t count, int64_t *out)
{
    uint64_t magnitude = value < 0 ? 0 - (uint64_t)value : (uint64_t)value;
    if ((magnitude | count) > INT32_MAX && count > 0 &&
        magnitude > ((uint64_t)INT64_MAX + (value < 0)) / count)
        return true;
    *out = (int64_t)((uint64_t)value * count);
    return false;
}

// Turns a counter or an address into bits that look random.
static inline uint64_t sm_scramble(uint64_t value)
{
    for (int round = 0; round < 2; round++)
        value = (value ^ value >> 32) * 0x9e3779b97f4a7c15u;
    return value ^ value >> 32;
}

#endif
