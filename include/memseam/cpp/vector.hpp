// The allocator that puts a std::vector on a device. Include <memseam/memseam.hpp> for it.
#ifndef MEMSEAM_CPP_VECTOR_HPP
#define MEMSEAM_CPP_VECTOR_HPP

#include <memseam/cpp/handles.hpp>

#include <mutex>
#include <new>
#include <type_traits>
#include <unordered_map>
#include <utility>
#include <vector>
#ifndef _WIN32
#include <unistd.h>
#endif

namespace seam
{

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
    // that block must be downloaded here. Whole pages meet every vendor's rule on size.
    void *allocate(std::size_t size)
    {
        settle(SEAM_ACCESS_WRITE);
#ifdef _WIN32
        std::size_t page = 4096;
#else
        auto page = static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
#endif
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
        seam_buffer *gone = block ? block.mapped().release() : nullptr;
        if (gone && seam_buffer_release_async(gone, free_block, data) != SEAM_OK)
            seam_buffer_retire(gone, free_block, data); // a scope still holds it
    }

    // Waits for the work on these blocks alone, and downloads all their results. A tracked block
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

} // namespace seam

#endif
