// memseam for C++17: handles that release themselves, exceptions, and an allocator that puts an
// ordinary std::vector on a device. The rule and the flags are those of memseam.h.
//
//     seam::device gpu;
//     seam::vector<float> values(1000, 1.0f, gpu);
//     seam::kernel scale(gpu, desc);
//     scale(seam_grid1(values.size()), seam::writes(values), 2.0f);
//     gpu.finish();
#ifndef MEMSEAM_MEMSEAM_HPP
#define MEMSEAM_MEMSEAM_HPP

#include <memseam/cpp/handles.hpp>
#include <memseam/cpp/vector.hpp>

#include <array>
#include <string>

namespace seam
{

// ---- Spans and arguments -----------------------------------------------------------------------

// Wherever this header takes `bytes`, they are a span, a buffer or a vector.
inline seam_span span(seam_span bytes) noexcept
{
    return bytes;
}

inline seam_span span(const buffer &bytes) noexcept
{
    return seam_all(bytes.get());
}

// A vector's span lasts as long as its iterators do.
template <class T> seam_span span(const vector<T> &bytes)
{
    return bytes.get_allocator().find(bytes.data(), bytes.size());
}

// `count` elements from the one at `first`.
template <class T> seam_span span(const vector<T> &bytes, std::size_t first, std::size_t count)
{
    if (first > bytes.size() || count > bytes.size() - first) {
        std::string message = std::to_string(count) + " elements from index " +
                              std::to_string(first) + " leave a vector of " +
                              std::to_string(bytes.size()) + ".";
        throw error(SEAM_ERROR_OUT_OF_RANGE, message.c_str());
    }
    seam_span all = span(bytes);
    return seam_range(all.buffer, all.offset + first * sizeof(T), count * sizeof(T));
}

namespace detail
{

template <class Bytes> seam_span writable(Bytes &bytes)
{
    return span(bytes);
}
template <class T> seam_span writable(const vector<T> &) = delete;

inline seam_arg argument(const seam_arg &arg) noexcept
{
    return arg;
}

template <class T> seam_arg argument(const T &value) noexcept
{
    static_assert(std::is_trivially_copyable_v<T> && !std::is_pointer_v<T> &&
                      !std::is_same_v<T, seam_span>,
                  "pass memory as seam::reads(x), seam::writes(x) or seam::overwrites(x)");
    return seam_value(std::addressof(value), sizeof value);
}

} // namespace detail

template <class Bytes> seam_arg reads(const Bytes &bytes)
{
    return seam_reads(span(bytes));
}

template <class Bytes> seam_arg writes(Bytes &&bytes)
{
    return seam_writes(detail::writable(bytes));
}

template <class Bytes> seam_arg overwrites(Bytes &&bytes)
{
    return seam_overwrites(detail::writable(bytes));
}

// The value must live until the work is queued.
template <class T> seam_arg uniform(const T &value) noexcept
{
    seam_arg arg = detail::argument(value);
    arg.options |= SEAM_ARG_UNIFORM;
    return arg;
}

// Local memory for `count` elements.
template <class T> seam_arg local(std::size_t count) noexcept
{
    return seam_local(count > SIZE_MAX / sizeof(T) ? SIZE_MAX : count * sizeof(T));
}

// An entry of a kernel's `constants`. The value must live until the kernel has been made.
template <class T> seam_constant constant(std::uint32_t id, const T &value) noexcept
{
    static_assert(std::is_trivially_copyable_v<T> && !std::is_pointer_v<T>,
                  "a device sees only the value's bytes");
    return {id, std::addressof(value), sizeof value};
}
template <class T> seam_constant constant(std::uint32_t, const T &&) = delete;

// How the buffer that holds these bytes is placed, and why.
template <class Bytes> seam_placement placement(const Bytes &bytes)
{
    return seam_buffer_placement(span(bytes).buffer);
}

template <class Bytes> std::string explain(const Bytes &bytes)
{
    return seam_buffer_explain(span(bytes).buffer);
}

// ---- Work --------------------------------------------------------------------------------------

class kernel
{
  public:
    kernel() = default;
    kernel(const device &on, const seam_kernel_desc &desc)
        : handle_(detail::make<seam_kernel>(seam_kernel_create, on.get(), &desc))
    {
    }

    seam_kernel *get() const noexcept
    {
        return handle_.get();
    }

    seam_kernel_info info() const noexcept
    {
        return seam_kernel_describe(get());
    }

    // A __constant__ or __device__ variable, as for seam_kernel_symbol.
    buffer symbol(const char *name) const
    {
        return buffer(detail::make<seam_buffer>(seam_kernel_symbol, get(), name));
    }

    // Queues the kernel. An argument that is not a seam_arg is passed by value, as its own type.
    template <class... Args> void operator()(seam_grid grid, const Args &...args) const
    {
        const std::array<seam_arg, sizeof...(Args)> list{detail::argument(args)...};
        detail::check_queued(seam_dispatch(get(), grid, list.data(), list.size()));
    }

  private:
    detail::handle<seam_kernel, seam_kernel_release> handle_;
};

template <class To, class From> void copy(To &&to, const From &from)
{
    detail::check_queued(seam_copy(detail::writable(to), span(from)));
}

template <class Bytes, class T> void fill(Bytes &&bytes, const T &pattern)
{
    static_assert(std::is_trivially_copyable_v<T>, "a device sees only the pattern's bytes");
    detail::check_queued(
        seam_fill(detail::writable(bytes), std::addressof(pattern), sizeof pattern));
}

// Waits for one buffer alone, as seam_host_access does, and returns the address of the bytes.
template <class T = void, class Bytes> const T *host_read(const Bytes &bytes)
{
    return static_cast<T *>(detail::make<void>(seam_host_access, span(bytes), SEAM_ACCESS_READ));
}

template <class T = void, class Bytes> T *host_write(Bytes &&bytes)
{
    return static_cast<T *>(
        detail::make<void>(seam_host_access, detail::writable(bytes), SEAM_ACCESS_WRITE));
}

// The same for bytes that the host replaces whole, so nothing is downloaded.
template <class T = void, class Bytes> T *host_overwrite(Bytes &&bytes)
{
    return static_cast<T *>(
        detail::make<void>(seam_host_access, detail::writable(bytes), SEAM_ACCESS_OVERWRITE));
}

template <class Bytes> void prefetch(const Bytes &bytes, seam_side side)
{
    detail::check_queued(seam_prefetch(span(bytes), side));
}

// While it lives, the caller enqueues work on `uses` with the device's own API.
class native_scope
{
  public:
    native_scope(const device &on, const std::vector<seam_arg> &uses)
        : bindings_(uses.size()),
          handle_(detail::make<seam_scope>(seam_native_begin, on.get(), uses.data(), uses.size(),
                                           bindings_.data()))
    {
    }

    seam_scope *get() const noexcept
    {
        return handle_.get();
    }
    const seam_binding &operator[](std::size_t use) const
    {
        return bindings_.at(use);
    }

    // Ends it as the destructor does, but throws a failure.
    void end()
    {
        check(close(handle_.release()));
    }

  private:
    static seam_status close(seam_scope *scope) noexcept
    {
        detail::note_work();
        return seam_native_end(scope);
    }

    std::vector<seam_binding> bindings_;
    detail::handle<seam_scope, close> handle_;
};

} // namespace seam

#endif
