// A thread's floating-point mode: rounding, denormals, traps and flags. A new thread inherits it.
// It is read from the registers, because fenv.h would need libm.
#ifndef SM_OS_FLOAT_MODE_H
#define SM_OS_FLOAT_MODE_H

#include "os/compiler.h"

#include <stdint.h>

#if defined(_WIN32) && defined(SM_X86_64) // where only SSE does the arithmetic

#include <xmmintrin.h>

typedef struct sm_float_mode {
    uint32_t sse;
} sm_float_mode;

// Sets the mode that a program starts with, and returns the one that was in force.
static inline sm_float_mode sm_float_mode_reset(void)
{
    sm_float_mode mode = {_mm_getcsr()};
    _mm_setcsr(0x1F80);
    return mode;
}

static inline void sm_float_mode_restore(const sm_float_mode *mode)
{
    _mm_setcsr(mode->sse);
}

#elif defined(__x86_64__) || (defined(__i386__) && defined(__SSE__))

typedef struct sm_float_mode {
    uint32_t sse, x87[7];
} sm_float_mode;

static inline sm_float_mode sm_float_mode_reset(void)
{
    static const uint32_t usual_sse = 0x1F80;
    sm_float_mode mode;
    SM_ASM volatile("stmxcsr %0; fnstenv %1" : "=m"(mode.sse), "=m"(mode.x87) : : "memory");
    SM_ASM volatile("ldmxcsr %0; fninit" : : "m"(usual_sse) : "memory");
    return mode;
}

static inline void sm_float_mode_restore(const sm_float_mode *mode)
{
    SM_ASM volatile("ldmxcsr %0; fldenv %1" : : "m"(mode->sse), "m"(mode->x87) : "memory");
}

#elif defined(__aarch64__)

typedef struct sm_float_mode {
    uint64_t control, status;
} sm_float_mode;

static inline sm_float_mode sm_float_mode_reset(void)
{
    sm_float_mode mode;
    SM_ASM volatile("mrs %0, fpcr\nmrs %1, fpsr" : "=r"(mode.control), "=r"(mode.status));
    SM_ASM volatile("msr fpcr, xzr" : : : "memory");
    return mode;
}

static inline void sm_float_mode_restore(const sm_float_mode *mode)
{
    SM_ASM volatile("msr fpcr, %0\nmsr fpsr, %1"
                    :
                    : "r"(mode->control), "r"(mode->status)
                    : "memory");
}

#else // other processors keep whatever mode the program has set

typedef struct sm_float_mode {
    char unused;
} sm_float_mode;

static inline sm_float_mode sm_float_mode_reset(void)
{
    return (sm_float_mode){0};
}

static inline void sm_float_mode_restore(const sm_float_mode *mode)
{
    (void)mode;
}

#endif

#endif
