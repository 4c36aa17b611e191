// Errors, devices and buffers for C++. Include <memseam/memseam.hpp> for these.
#ifndef MEMSEAM_CPP_HANDLES_HPP
#define MEMSEAM_CPP_HANDLES_HPP

#include <memseam/memseam.h>

#include <atomic>
#include <cstdint>
#include <memory>
#include <stdexcept>

namespace seam
{

// ---- Errors ------------------------------------------------------------------------------------

class error : public std::runtime_error
{
  public:
    error(seam_status status, const char *message) : std::runtime_error(message), status_(status) {}
    seam_status status() const noexcept
    {
        return status_;
    }

  private:
    seam_status status_;
};

// Throws a C call's failure, with the text of seam_last_error().
inline void check(seam_status status)
{
    if (status != SEAM_OK)
        throw error(status, seam_last_error());
}

namespace detail
{

// Changes whenever this header may have queued work, which lets a vector learn with one load that
// it has nothing to wait for. Shared libraries must all see the same one.
SEAM_API inline std::atomic<std::uint64_t> work_count{0};

inline void note_work() noexcept
{
    work_count.fetch_add(1, std::memory_order_release);
}

inline void check_queued(seam_status status)
{
    note_work();
    check(status);
}

template <auto Release> struct releaser {
    template <class T> void operator()(T *handle) const noexcept
    {
        Release(handle);
    }
};

template <class T, auto Release> using handle = std::unique_ptr<T, releaser<Release>>;

// Calls a C function whose last parameter receives a handle.
template <class T, class Function, class... Args> T *make(Function function, Args... args)
{
    T *made = nullptr;
    check(function(args..., &made));
    return made;
}

} // namespace detail

// ---- Devices -----------------------------------------------------------------------------------

// Copies share one open device, which closes with the last of them.
class device
{
  public:
    // `which` is as for seam_device_open.
    explicit device(const char *which = nullptr)
        : handle_(detail::make<seam_device>(seam_device_open, which), seam_device_close)
    {
    }

    // The device of default-constructed allocators: MEMSEAM_DEVICE, else the best one. It opens on
    // first use and stays open until exit.
    SEAM_API static const device &shared()
    {
        static const device instance;
        return instance;
    }

    seam_device *get() const noexcept
    {
        return handle_.get();
    }
    const char *name() const noexcept
    {
        return seam_device_name(get());
    }
    const char *api() const noexcept
    {
        return seam_device_api(get());
    }
    std::uint64_t stat(seam_stat which) const noexcept
    {
        return seam_device_stat(get(), which);
    }
    std::uint64_t limit(seam_limit which) const noexcept
    {
        return seam_device_limit(get(), which);
    }

    seam_ticket submit() const
    {
        seam_ticket ticket = 0;
        check(seam_submit(get(), &ticket));
        return ticket;
    }

    seam_ticket submit_timed() const
    {
        seam_ticket ticket = 0;
        check(seam_submit_timed(get(), &ticket));
        return ticket;
    }

    std::uint64_t elapsed_ns(seam_ticket from, seam_ticket to) const
    {
        std::uint64_t ns = 0;
        check(seam_elapsed(get(), from, to, &ns));
        return ns;
    }

    void wait(seam_ticket ticket) const
    {
        check(seam_wait(get(), ticket, SEAM_FOREVER));
    }

    // False if the time ran out. The buffers are then still in use, so wait again.
    [[nodiscard]] bool wait_for(seam_ticket ticket, std::uint64_t timeout_ns) const
    {
        seam_status status = seam_wait(get(), ticket, timeout_ns);
        if (status != SEAM_ERROR_TIMEOUT)
            check(status);
        return status == SEAM_OK;
    }

    void finish() const
    {
        check(seam_finish(get()));
    }

    // Waits for the queued work, but moves nothing and hands no buffer to the host.
    void drain() const
    {
        check(seam_drain(get()));
    }

  private:
    std::shared_ptr<seam_device> handle_;
};

// ---- Buffers -----------------------------------------------------------------------------------

class buffer
{
  public:
    buffer() = default;

    // Takes over a handle from the C API.
    explicit buffer(seam_buffer *owned) noexcept : handle_(owned) {}

    static buffer alloc(const device &on, std::size_t size, seam_flags flags = 0)
    {
        return buffer(detail::make<seam_buffer>(seam_buffer_alloc, on.get(), size, flags));
    }

    static buffer wrap(const device &on, void *data, std::size_t size, seam_flags flags = 0)
    {
        return buffer(detail::make<seam_buffer>(seam_buffer_wrap, on.get(), data, size, flags));
    }

    static buffer load(const device &on, const char *path, std::uint64_t offset = 0,
                       std::size_t size = SEAM_TO_END, seam_flags flags = 0)
    {
        return buffer(
            detail::make<seam_buffer>(seam_buffer_load, on.get(), path, offset, size, flags));
    }

    // Releases as the destructor does, but throws if the results did not reach the host.
    void reset()
    {
        seam_status status = seam_buffer_release(get());
        if (status != SEAM_ERROR_BUSY && status != SEAM_ERROR_NOT_COMMITTED)
            (void)release();
        check(status);
    }

    // Hands the handle back to the C API, as std::unique_ptr does.
    [[nodiscard]] seam_buffer *release() noexcept
    {
        return handle_.release();
    }

    seam_buffer *get() const noexcept
    {
        return handle_.get();
    }
    explicit operator bool() const noexcept
    {
        return get() != nullptr;
    }
    std::size_t size() const noexcept
    {
        return seam_buffer_size(get());
    }
    seam_reason reason() const noexcept
    {
        return seam_buffer_reason(get());
    }
    void set_label(const char *label) const noexcept
    {
        seam_buffer_set_label(get(), label);
    }

    // Null for a buffer that has no fixed host bytes.
    template <class T = void> T *data() const noexcept
    {
        return static_cast<T *>(seam_buffer_data(get()));
    }

    seam_span range(std::size_t offset, std::size_t bytes) const noexcept
    {
        return seam_range(get(), offset, bytes);
    }

  private:
    detail::handle<seam_buffer, seam_buffer_release> handle_;
};

} // namespace seam

#endif
