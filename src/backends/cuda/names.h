// The names of C++ kernels and variables, as the compiler mangles them. No driver is needed.
#ifndef SM_BACKENDS_CUDA_NAMES_H
#define SM_BACKENDS_CUDA_NAMES_H

#include <stdbool.h>
#include <stddef.h>

// Whatever looks like a mangled name in a cubin, PTX or a fatbin that is not compressed. Each ends
// with a zero, and an empty one ends them all. The caller frees the result; NULL without memory.
char *sm_cuda_mangled_names(const char *image, size_t size);

// Whether `mangled` is that of `name`, such as "space::scale<float, 4>", whatever its parameters.
// Template arguments are understood only if they are numbers, bools or plain types.
bool sm_cuda_name_matches(const char *mangled, const char *name);

// Whether it holds more than names and "::", so that only a compiler may be able to resolve it.
bool sm_cuda_is_expression(const char *name);

// The length of the name that starts at `text`.
size_t sm_cuda_name_length(const char *text);

#endif
