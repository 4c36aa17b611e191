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

// Turns a counter or an address into bits that look random.
static inline uint64_t sm_scramble(uint64_t value)
{
    for (int round = 0; round < 2; round++)
        value = (value ^ value >> 32) * 0x9e3779b97f4a7c15u;
    return value ^ value >> 32;
}

#endif
