// memseam/halide.h for C++17: a pipeline takes Halide::Runtime::Buffer and plain numbers, as it
// does when it is called directly.
//
//     seam::halide::run(gpu, SEAM_HALIDE_PIPELINE(brighten), input, 25, output);
#ifndef MEMSEAM_HALIDE_HPP
#define MEMSEAM_HALIDE_HPP

#include <memseam/halide.h>
#include <memseam/memseam.hpp>

#include <HalideRuntime.h>
#include <cmath>
#include <limits>

namespace seam::halide
{

namespace detail
{

template <class To, class From> bool fits(From value)
{
    using limits = std::numeric_limits<To>;
    if constexpr (std::is_floating_point_v<To>)
        return !std::isfinite(double(value)) || std::fabs(double(value)) <= double(limits::max());
    else if constexpr (std::is_floating_point_v<From>)
        return false;
    else if (value > From(0))
        return std::uintmax_t(value) <= std::uintmax_t(limits::max());
    else
        return std::intmax_t(value) >= std::intmax_t(limits::min());
}

// Converts to whichever of these types the parameter has.
template <class From, class To, class... Others>
seam_halide_arg number(halide_type_t type, From value)
{
    if (type == halide_type_of<To>() && fits<To>(value)) {
        To converted = static_cast<To>(value);
        return seam_halide_value(&converted, sizeof converted);
    }
    if constexpr (sizeof...(Others) > 0)
        return number<From, Others...>(type, value);
    seam_halide_arg refused = seam_halide_value(&value, sizeof value);
    refused.problem = "is of a type that cannot hold the number given for it";
    return refused;
}

template <class T>
seam_halide_arg argument(const device &on, const halide_filter_argument_t *formal, const T &value)
{
    if constexpr (std::is_same_v<T, seam_halide_arg>)
        return value;
    else if constexpr (std::is_arithmetic_v<T>)
        return number<T, bool, std::int8_t, std::int16_t, std::int32_t, std::int64_t, std::uint8_t,
                      std::uint16_t, std::uint32_t, std::uint64_t, float, double>(
            formal ? formal->type : halide_type_t(), value);
    else if constexpr (std::is_convertible_v<T, const halide_buffer_t *> && std::is_pointer_v<T>)
        return seam_halide_array(on.get(), const_cast<halide_buffer_t *>(value));
    else if constexpr (std::is_pointer_v<T> || std::is_null_pointer_v<T>)
        return seam_halide_value(static_cast<const void *>(&value), sizeof(void *));
    else
        return seam_halide_array(on.get(), const_cast<halide_buffer_t *>(value.raw_buffer()));
}

template <auto Run, class... Args>
void call(const device &on, seam_halide_pipeline pipeline, const Args &...args)
{
    const halide_filter_metadata_t *metadata = pipeline.metadata ? pipeline.metadata() : nullptr;
    bool matches = metadata && metadata->num_arguments == int(sizeof...(Args));
    const halide_filter_argument_t *next = matches ? metadata->arguments : nullptr;
    const std::array<seam_halide_arg, sizeof...(Args)> list{
        argument(on, next ? next++ : nullptr, args)...};
    seam_status status = Run(pipeline, list.data(), list.size());
    seam::detail::note_work();
    if (status != SEAM_OK)
        throw error(status, seam_halide_error());
}

} // namespace detail

// As seam_halide_run. An argument is a Halide buffer or a crop of one, a number, a handle or a
// seam_halide_arg. A number is converted to its parameter's type, and refused if it does not fit.
// This waits for the results, unless every Halide buffer lies in a memseam buffer of `on`.
template <class... Args>
void run(const device &on, seam_halide_pipeline pipeline, const Args &...args)
{
    detail::call<seam_halide_run>(on, pipeline, args...);
}

// The same for seam_halide_run_on_host.
template <class... Args>
void run_on_host(const device &on, seam_halide_pipeline pipeline, const Args &...args)
{
    detail::call<seam_halide_run_on_host>(on, pipeline, args...);
}

// Wraps a Halide buffer's memory, which must outlive the result. Pipelines on it and on its crops
// are then only queued, and its bytes stay on the device between them.
template <class Buffer> buffer wrap(const device &on, const Buffer &array, seam_flags flags = 0)
{
    const halide_buffer_t *raw = array.raw_buffer();
    return buffer::wrap(on, raw->begin(), raw->size_in_bytes(), flags);
}

} // namespace seam::halide

#endif
