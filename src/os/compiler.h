// All that memseam takes from a compiler beyond C11. No other file names an extension.
#ifndef SM_OS_COMPILER_H
#define SM_OS_COMPILER_H

#define SM_TYPEOF __typeof__ // MSVC has it from Visual Studio 17.9

#if defined(__x86_64__) || defined(_M_X64)
#define SM_X86_64 1
#endif

#if defined(__GNUC__) || defined(__clang__)

// To MinGW's GCC, plain `printf` means the formats of a runtime that predates C99.
#if defined(__MINGW32__) && !defined(__clang__)
#define SM_PRINTF(at) __attribute__((format(gnu_printf, at, (at) + 1)))
#else
#define SM_PRINTF(at) __attribute__((format(printf, at, (at) + 1)))
#endif

#define SM_NOINLINE __attribute__((noinline))
#define SM_UNUSED __attribute__((unused))
#define SM_MAY_ALIAS __attribute__((may_alias))
#define SM_NO_THREAD_SANITIZER __attribute__((no_sanitize("thread")))

// MSVC has neither of these two.
#define SM_ASM __asm__
#define SM_CLEANUP(function) __attribute__((cleanup(function), unused))

#else

#define SM_PRINTF(at)
#define SM_NOINLINE __declspec(noinline)
#define SM_UNUSED
#define SM_MAY_ALIAS // MSVC draws no conclusions from types
#define SM_NO_THREAD_SANITIZER

#endif

// Defines a constant pointer `name` in one of the tables that Windows' loader and C runtime walk.
#ifdef _MSC_VER
#define SM_TABLE_ENTRY(table, type, name)                                           \
    __pragma(section(table, read)) __pragma(comment(linker, "/include:" #name))     \
        __pragma(comment(linker, "/include:_tls_used")) __declspec(allocate(table)) \
            const type name
#elif defined(_WIN32)
#define SM_TABLE_ENTRY(table, type, name) __attribute__((section(table), used)) const type name
#endif

// Heads the body of a function that runs at exit: after the program's own handlers from atexit, and
// after its static objects have been destroyed, even in a program that has the library linked in.
#ifdef _MSC_VER
#include <stdlib.h>
typedef void (*sm_initializer)(void);
#define SM_AT_EXIT(name)                                                     \
    static void name(void);                                                  \
    static void name##_register(void)                                        \
    {                                                                        \
        atexit(name);                                                        \
    }                                                                        \
    SM_TABLE_ENTRY(".CRT$XCL", sm_initializer, sm_##name) = name##_register; \
    static void name(void)
#elif defined(__MINGW32__)
// MinGW frees a DLL's thread-local variables before it runs the destructors. The loader's call to
// this table comes before both, with 0 for the end of the process or the module.
typedef void(__stdcall *sm_loader_hook)(void *module, unsigned long event, void *reserved);
#define SM_AT_EXIT(name)                                                                 \
    static void name(void);                                                              \
    __attribute__((destructor(101))) static void name##_once(void)                       \
    {                                                                                    \
        static int calls;                                                                \
        if (calls++ == 0)                                                                \
            name();                                                                      \
    }                                                                                    \
    static void __stdcall name##_hook(void *module, unsigned long event, void *reserved) \
    {                                                                                    \
        (void)module, (void)reserved;                                                    \
        if (event == 0)                                                                  \
            name##_once();                                                               \
    }                                                                                    \
    SM_TABLE_ENTRY(".CRT$XLB", sm_loader_hook, sm_##name) = name##_hook;                 \
    static void name(void)
#elif defined(__ELF__)
#define SM_AT_EXIT(name) __attribute__((destructor(101))) static void name(void)
#else
#define SM_AT_EXIT(name) __attribute__((destructor)) static void name(void)
#endif

#endif
