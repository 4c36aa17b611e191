// Compiling with the real NVRTC, which needs no GPU.
#include "backends/cuda/compiler.h"
#include "backends/cuda/names.h"
#include "base/numbers.h"
#include "unit/unit.h"

#include <cuda.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define SOURCE "extern \"C\" __global__ void one(int *x) { *x = 1; }"

static sm_cuda_compiled made;

static seam_status compile(const char *source, const char *options, int architecture)
{
    seam_kernel_desc desc = {.entry = "one", .cuda = source, .cuda_options = options};
    return sm_cuda_compile(&desc, NULL, (sm_cuda_target){architecture, CUDA_VERSION}, &made);
}

static void a_known_gpu_gets_a_cubin(void **state)
{
    (void)state;
    assert_int_equal(compile(SOURCE, NULL, 80), SEAM_OK);
    assert_memory_equal(made.image, "\177ELF", 4);
    sm_cuda_compiled_free(&made);
}

static void a_newer_gpu_gets_ptx(void **state)
{
    (void)state;
    assert_int_equal(compile(SOURCE, "", 990), SEAM_OK);
    assert_non_null(strstr(made.image, ".entry one"));
    sm_cuda_compiled_free(&made);
}

static void options_are_split_and_may_name_the_architecture(void **state)
{
    (void)state;
    const char *source = "extern \"C\" __global__ void one(int *x) { *x = A * B; }";
    assert_int_equal(compile(source, "  -DA=1111 \t-DB=7 -arch=compute_75 ", 80), SEAM_OK);
    assert_non_null(strstr(made.image, ".target sm_75"));
    assert_non_null(strstr(made.image, "7777"));
    sm_cuda_compiled_free(&made);
}

static void failures_carry_the_log(void **state)
{
    (void)state;
    assert_int_equal(compile("\n__global__ void one() { misspelt(); }", NULL, 80),
                     SEAM_ERROR_COMPILE);
    assert_non_null(strstr(seam_last_error(), "kernel.cu(2)"));
    assert_non_null(strstr(seam_last_error(), "misspelt"));
    assert_int_equal(compile(SOURCE, "--no-such-option", 80), SEAM_ERROR_COMPILE);
    assert_non_null(strstr(seam_last_error(), "--no-such-option"));
}

// The names are looked up in real machine code, which the model cannot load.
static void names_are_found_as_they_are_typed(void **state)
{
    (void)state;
    static const struct {
        const char *name;
        bool is_there;
    } wanted[] = {{"a::b::plain", true},
                  {" ::a :: b::plain", true},
                  {"plain", false},
                  {"a::b", false},
                  {"hidden", true},
                  {"a::table", true},
                  {"f<unsigned long long int, -4, true>", true},
                  {"f<unsigned long long,-4,true>", true},
                  {"f<unsigned long, -4, true>", false},
                  {"f<unsigned long long, 4, true>", false},
                  {"f<a::pair<float4>, 7u, false>", true},
                  {"f<a::pair<float2>, 7, false>", false},
                  {"f", false},
                  {"", false}};
    assert_int_equal(
        compile(
            "namespace a { __constant__ int table[2]; template <class T> struct pair { T x; };\n"
            "namespace b { __global__ void plain(int *x) { *x = table[*x]; } } }\n"
            "static __global__ void hidden() {}\n"
            "template <class T, int N, bool B> __global__ void f(T *) {}\n"
            "template __global__ void f<unsigned long long, -4, true>(unsigned long long *);\n"
            "template __global__ void f<a::pair<float4>, 7, false>(a::pair<float4> *);\n",
            NULL, 80),
        SEAM_OK);
    assert_non_null(strstr(made.ptx, ".const"));
    char *names = sm_cuda_mangled_names(made.image, made.size);
    for (size_t i = 0; i < SM_COUNT(wanted); i++) {
        bool found = false;
        for (const char *each = names; *each; each += strlen(each) + 1)
            found |= sm_cuda_name_matches(each, wanted[i].name);
        if (found != wanted[i].is_there)
            fail_msg("\"%s\" was %sfound", wanted[i].name, found ? "" : "not ");
    }
    // No part of a name leads the reader past its end.
    for (char *each = names; *each; each += strlen(each) + 1) {
        for (size_t length = 0; length < strlen(each); length++) {
            char *part = strndup(each, length);
            assert_false(sm_cuda_name_matches(part, "absent"));
            free(part);
        }
    }
    free(names);
    sm_cuda_compiled_free(&made);
}

int main(void)
{
    seam_status status = compile(SOURCE, NULL, 80);
    if (status == SEAM_ERROR_UNSUPPORTED) {
        printf("Skipped: %s\n", seam_last_error());
        return EXIT_SKIPPED;
    }
    if (status == SEAM_OK)
        sm_cuda_compiled_free(&made);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_known_gpu_gets_a_cubin),
        cmocka_unit_test(a_newer_gpu_gets_ptx),
        cmocka_unit_test(options_are_split_and_may_name_the_architecture),
        cmocka_unit_test(failures_carry_the_log),
        cmocka_unit_test(names_are_found_as_they_are_typed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
