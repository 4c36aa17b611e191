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

#include <memseam/memseam.h>

#include <array>
#include <atomic>
#include <cstdint>
#include <memory>
#include <mutex>
#include <new>
#include <stdexcept>
#include <string>
#include <type_traits>
#include <unistd.h>
#include <unordered_map>
#include <utility>
#include <vector>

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

    // False if the time ran out, in which case it covers nothing.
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

    // Releases as the destructor does, but throws if the results did not come home.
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

// ---- Vectors -----------------------------------------------------------------------------------

namespace detail
{

// The blocks of one allocator and its copies, which usually means of one vector.
class arena
{
  public:
    arena(device on, seam_flags flags) : device_(std::move(on)), flags_(flags)
    {
        if (flags & ~seam_flags(SEAM_TRACK | SEAM_PIN | SEAM_IN_PLACE | SEAM_MIRROR))
            throw error(SEAM_ERROR_INVALID,
                        "a vector writes its memory without asking, so seam::allocator takes only "
                        "SEAM_TRACK, SEAM_PIN, SEAM_IN_PLACE and SEAM_MIRROR. Use seam::buffer.");
    }

    const device &owner() const noexcept
    {
        return device_;
    }
    seam_flags flags() const noexcept
    {
        return flags_;
    }

    // A vector that grows copies its old block between allocate and deallocate, so the results in
    // that block must come home here. Whole pages meet every vendor's rule on size.
    void *allocate(std::size_t size)
    {
        settle(SEAM_ACCESS_WRITE);
        auto page = static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
        size = (size + page - 1) / page * page;
        handle<void, seam_host_free> memory(seam_host_alloc(size));
        if (!memory)
            throw std::bad_alloc();
        buffer block = buffer::wrap(device_, memory.get(), size, flags_);
        std::lock_guard<std::mutex> guard(lock_);
        blocks_.emplace(memory.get(), std::move(block));
        return memory.release();
    }

    // The memory outlives the vector until the work on it is done.
    void deallocate(void *data) noexcept
    {
        std::unique_lock<std::mutex> guard(lock_);
        auto block = blocks_.extract(data);
        guard.unlock();
        if (block)
            seam_buffer_release_async(block.mapped().release(), free_block, data);
    }

    // Waits for the work on these blocks alone, and brings all their results home. A tracked block
    // finds the host's writes by itself, so none of it is named as written.
    void settle(seam_access access)
    {
        std::uint64_t count = work_count.load(std::memory_order_acquire);
        std::lock_guard<std::mutex> guard(lock_);
        for (const auto &entry : blocks_) {
            seam_buffer *block = entry.second.get();
            bool tracked = seam_buffer_flags(block) & SEAM_TRACK;
            check(seam_host_access(seam_all(block), tracked ? SEAM_ACCESS_READ : access, nullptr));
            if (tracked)
                check(seam_host_access(seam_range(block, 0, 0), access, nullptr));
        }
        if (access == SEAM_ACCESS_WRITE)
            settled_.store(count, std::memory_order_release);
    }

    void prepare_to_write()
    {
        if (settled_.load(std::memory_order_acquire) != work_count.load(std::memory_order_acquire))
            settle(SEAM_ACCESS_WRITE);
    }

    seam_span find(const void *data, std::size_t size)
    {
        if (data) {
            seam_span span{};
            check(seam_buffer_find(device_.get(), data, size, &span));
            return span;
        }
        std::lock_guard<std::mutex> guard(lock_);
        if (!empty_)
            empty_ = buffer::alloc(device_, 0);
        return seam_all(empty_.get());
    }

  private:
    static void free_block(void *data, seam_status) noexcept
    {
        seam_host_free(data);
    }

    device device_;
    seam_flags flags_;
    std::atomic<std::uint64_t> settled_{0}; // work_count when the blocks were last the host's
    std::mutex lock_;
    std::unordered_map<void *, buffer> blocks_;
    buffer empty_; // stands for a vector that has no block yet
};

} // namespace detail

// Memory that a device shares wherever it can share any. Each block is a buffer of whole pages, so
// it suits vectors and not containers of small nodes.
//
// A vector may grow, shrink, be copy-constructed, moved, swapped or destroyed while work on it is
// pending. Every other use of its elements, erase and assignment included, follows the one rule.
template <class T> class allocator
{
  public:
    using value_type = T;
    // The allocator knows which blocks to wait for, so it goes wherever they go.
    using propagate_on_container_move_assignment = std::true_type;
    using propagate_on_container_swap = std::true_type;

    allocator() : allocator(device::shared()) {}

    // Not explicit, so that a vector's constructor takes a device.
    allocator(const device &on, seam_flags flags = 0)
        : arena_(std::make_shared<detail::arena>(on, flags))
    {
    }

    // There is no move: a vector that was moved from must still be able to allocate.
    allocator(const allocator &) noexcept = default;
    allocator &operator=(const allocator &) noexcept = default;
    template <class U> allocator(const allocator<U> &other) noexcept : arena_(other.arena_) {}

    [[nodiscard]] T *allocate(std::size_t count)
    {
        static_assert(alignof(T) <= 4096, "blocks are aligned to a page");
        if (count > PTRDIFF_MAX / sizeof(T))
            throw std::bad_array_new_length();
        return static_cast<T *>(arena_->allocate((count > 0 ? count : 1) * sizeof(T)));
    }

    void deallocate(T *data, std::size_t) noexcept
    {
        arena_->deallocate(data);
    }

    // A vector that grows within its capacity calls nothing else before it writes.
    template <class U, class... Args> void construct(U *where, Args &&...args)
    {
        arena_->prepare_to_write();
        ::new (static_cast<void *>(where)) U(std::forward<Args>(args)...);
    }

    // The copy is about to read the original, and from then on waits only for its own work.
    allocator select_on_container_copy_construction() const
    {
        arena_->settle(SEAM_ACCESS_READ);
        return allocator(arena_->owner(), arena_->flags());
    }

    const device &owner() const noexcept
    {
        return arena_->owner();
    }

    // The span of some elements in one of this allocator's blocks. It counts as queueing work,
    // because the caller may give it to the C API.
    seam_span find(const T *data, std::size_t count) const
    {
        static_assert(std::is_trivially_copyable_v<T>, "a device sees only the elements' bytes");
        detail::note_work();
        return arena_->find(data, count * sizeof(T));
    }

    template <class U> bool operator==(const allocator<U> &other) const noexcept
    {
        return arena_ == other.arena_;
    }

    template <class U> bool operator!=(const allocator<U> &other) const noexcept
    {
        return arena_ != other.arena_;
    }

  private:
    template <class U> friend class allocator;
    std::shared_ptr<detail::arena> arena_;
};

template <class T> using vector = std::vector<T, allocator<T>>;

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
