// memseam.hpp on the device that MEMSEAM_DEVICE names. Each vector test runs twice: as the device
// places it, and mirrored, where a missing wait always shows.
#include <memseam/memseam.hpp>

#include <algorithm>
#include <chrono>
#include <csetjmp>
#include <cstdarg>
#include <cstring>
#include <memory>
#include <thread>

extern "C" {
#include <cmocka.h>
}

namespace
{

using numbers = seam::vector<std::uint32_t>;
constexpr std::size_t count = 5001;

const seam::device &gpu()
{
    return seam::device::shared();
}

seam::allocator<std::uint32_t> allocator_for(void **state)
{
    return {gpu(), *static_cast<seam_flags *>(*state)};
}

// Holds ones, which pending work turns into sevens.
numbers pending_sevens(void **state, std::size_t capacity = count)
{
    numbers values(allocator_for(state));
    values.reserve(capacity);
    values.assign(count, 1);
    seam::fill(values, 7u);
    return values;
}

void assert_sevens(const numbers &values, std::size_t expected = count)
{
    assert_int_equal(std::count(values.begin(), values.end(), 7u), expected);
}

// What the device sees, which may differ from what the host does.
void assert_device_agrees(const numbers &values)
{
    seam::buffer seen = seam::buffer::alloc(gpu(), values.size() * sizeof values[0]);
    seam::copy(seen, values);
    assert_memory_equal(seam::host_read(seen), values.data(), seen.size());
}

template <class Call> seam_status status_of(Call call)
{
    try {
        call();
    } catch (const seam::error &failure) {
        assert_true(std::strlen(failure.what()) > 10);
        return failure.status();
    }
    return SEAM_OK;
}

void grows_into_a_new_block(void **state)
{
    numbers values = pending_sevens(state);
    values.push_back(values[0]);
    assert_sevens(values, count + 1);
    assert_device_agrees(values);
}

void grows_after_work_from_the_c_api(void **state)
{
    numbers values(count, 1, allocator_for(state));
    seam_span span{};
    std::uint32_t seven = 7;
    seam::check(seam_buffer_find(gpu().get(), values.data(), count * sizeof seven, &span));
    seam::check(seam_fill(span, &seven, sizeof seven));
    values.reserve(4 * count);
    assert_sevens(values);
}

void grows_within_its_capacity(void **state)
{
    numbers values = pending_sevens(state, 2 * count);
    values.insert(values.begin(), 3);
    assert_int_equal(values[0], 3);
    assert_sevens(values);
    assert_device_agrees(values);
}

void shrinks_and_grows_over_pending_results(void **state)
{
    numbers values = pending_sevens(state);
    seam_span kept = seam::span(values);
    for (int round = 0; round < 2; round++) {
        values.resize(10);
        values.resize(count, 2);
        gpu().finish();
        assert_sevens(values, 10);
        assert_device_agrees(values);
        seam::fill(kept, 7u);
    }
}

void shrinks_to_fit(void **state)
{
    numbers values = pending_sevens(state);
    values.resize(100);
    values.shrink_to_fit();
    assert_int_equal(values.capacity(), 100);
    assert_sevens(values, 100);
}

void moves_swaps_and_copies(void **state)
{
    numbers first = pending_sevens(state), second(std::move(first));
    numbers third(5, 5, allocator_for(state)), fourth(allocator_for(state));
    third = std::move(second);
    third.swap(fourth);
    fourth.reserve(4 * count);
    assert_sevens(fourth);

    first.clear(); // NOLINT(bugprone-use-after-move): it must still work
    first.push_back(1);
    assert_device_agrees(first);

    const numbers original = pending_sevens(state);
    numbers copy(original);
    copy[0] = 1;
    assert_sevens(copy, count - 1);
    assert_true(copy.get_allocator() != original.get_allocator());
}

void dies_while_it_is_read_and_written(void **state)
{
    numbers result(count, 0, allocator_for(state));
    gpu().finish();
    std::uint64_t buffers = gpu().stat(SEAM_STAT_BUFFERS);
    seam::copy(result, pending_sevens(state));
    numbers(count, 9, allocator_for(state)).clear(); // would reuse memory that was freed too early
    gpu().finish();
    assert_sevens(result);
    assert_int_equal(gpu().stat(SEAM_STAT_BUFFERS), buffers);
}

void grows_on_several_threads(void **state)
{
    std::vector<numbers> lists(3, numbers(allocator_for(state)));
    std::vector<std::thread> threads;
    threads.reserve(lists.size());
    for (numbers &list : lists)
        threads.emplace_back([&list] {
            for (int round = 0; round < 20; round++) {
                list.resize(list.size() + 100, 1);
                seam::fill(seam::span(list, list.size() - 100, 100), 7u);
            }
        });
    for (std::thread &thread : threads)
        thread.join();
    gpu().finish();
    for (const numbers &list : lists)
        assert_sevens(list, 2000);
}

void leaves_other_vectors_on_the_device(void **)
{
    numbers busy(count, 1, {gpu(), SEAM_MIRROR}), other;
    seam::fill(busy, 7u);
    std::uint64_t downloaded = gpu().stat(SEAM_STAT_BYTES_DOWNLOADED);
    other.resize(count);
    other.resize(4 * count);
    assert_int_equal(gpu().stat(SEAM_STAT_BYTES_DOWNLOADED), downloaded);
    assert_int_equal(seam::host_read<std::uint32_t>(busy)[count - 1], 7);
}

void a_tracked_vector_uploads_only_what_it_gained(void **)
{
    if (seam_tracking_problem())
        skip();
    numbers values(0, 0, {gpu(), SEAM_MIRROR | SEAM_TRACK});
    values.resize(100 * count);
    assert_device_agrees(values);
    values.pop_back();
    values.push_back(7);
    std::uint64_t uploaded = gpu().stat(SEAM_STAT_BYTES_UPLOADED);
    assert_device_agrees(values);
    assert_in_range(gpu().stat(SEAM_STAT_BYTES_UPLOADED) - uploaded, 4, sysconf(_SC_PAGESIZE));
}

void an_empty_vector_has_a_span(void **)
{
    numbers values;
    assert_int_equal(seam::span(values).size, 0);
    seam::fill(values, 7u);
    values.reserve(10);
    seam::fill(values, 7u);
    values.push_back(1);
    assert_device_agrees(values);
}

void handles_outlive_their_device(void **)
{
    numbers values(count, 1, seam::device("cpu"));
    seam::fill(values, 7u);
    values.reserve(2 * count);
    assert_sevens(values);

    std::vector<char> plain(100);
    seam::buffer wrapped = seam::buffer::wrap(seam::device("cpu"), plain.data(), 100, SEAM_MIRROR);
    seam::fill(wrapped.range(99, 1), 'x');
    wrapped = {};
    assert_int_equal(plain[99], 'x');
}

// Each API's form has what is special to it.
void runs_kernels_as_they_were_written(void **)
{
    const std::uint32_t four = 4;
    const std::array constants{seam::constant(2, four)};
    seam_kernel_desc desc{};
    desc.entry = std::strcmp(gpu().api(), "cuda") == 0 ? "add<unsigned>" : "add";
    desc.constants = constants.data();
    desc.constant_count = constants.size();
    desc.metal_options = "-DBIAS=bias";
    desc.metal = "constant uint bias [[function_constant(2)]];\n"
                 "kernel void add(threadgroup uint *room, device uint *x, constant uint &n,\n"
                 "                uint i [[thread_position_in_grid]]) { x[i] += n + BIAS; }";
    desc.opencl = "kernel void add(local uint *room, global uint *x, uint n)"
                  "{ x[get_global_id(0)] += n + 4; }";
    desc.cuda = "__constant__ unsigned bias;\n"
                "template <class T> __global__ void add(T *x, T n) { x[threadIdx.x] += n + bias; }";
    desc.cpu = [](const seam_cpu_range *range, void *const *args) {
        for (std::size_t i = range->begin[0]; i < range->end[0]; i++)
            static_cast<std::uint32_t *>(args[0])[i] += *static_cast<std::uint32_t *>(args[1]) + 4;
    };
    seam::kernel add;
    if (status_of([&] { add = seam::kernel(gpu(), desc); }) == SEAM_ERROR_UNSUPPORTED)
        skip();
    assert_int_equal(add.info().group[0], 64);
    if (std::strcmp(gpu().api(), "cuda") == 0)
        seam::fill(add.symbol("bias"), four);

    numbers values(64, 1, gpu());
    seam_ticket before = gpu().submit_timed();
    add(seam_grid1(64), seam::local<float>(8), seam::writes(values), seam::uniform(2u));
    assert_true(gpu().elapsed_ns(before, gpu().submit_timed()) > 0);
    gpu().finish();
    assert_sevens(values, 64);
}

void passes_values_of_any_size(void **)
{
    using table = std::array<std::uint32_t, 16>;
    seam_kernel_desc desc{};
    desc.entry = "pick";
    desc.cpu = [](const seam_cpu_range *, void *const *args) {
        *static_cast<std::uint32_t *>(args[0]) =
            (*static_cast<table *>(args[1]))[*static_cast<std::uint8_t *>(args[2])];
    };
    seam::device cpu("cpu");
    numbers out(1, 0, cpu);
    seam::kernel(cpu, desc)(seam_grid1(1), seam::overwrites(out), table{0, 0, 0, 0, 0, 7},
                            std::uint8_t{5});
    assert_true(cpu.wait_for(cpu.submit(), SEAM_FOREVER));
    assert_sevens(out, 1);
}

void a_native_scope_holds_its_buffers(void **)
{
    seam::device cpu("cpu");
    numbers values(1, 1, {cpu, SEAM_MIRROR});
    std::uint32_t word = 0;
    seam::buffer held = seam::buffer::wrap(cpu, &word, sizeof word);
    {
        seam::native_scope scope(cpu, {seam::writes(values), seam::writes(held)});
        *reinterpret_cast<std::uint32_t *>(scope[0].address) = 7;
        assert_int_equal(status_of([&] { values.reserve(count); }), SEAM_ERROR_BUSY);
        assert_int_equal(status_of([&] { held.reset(); }), SEAM_ERROR_BUSY);
        assert_non_null(held.get());
    }
    values.reserve(count);
    assert_sevens(values, 1);
    held.reset();
    assert_null(held.get());
}

void a_vector_may_die_inside_a_scope(void **)
{
    seam::device cpu("cpu");
    auto values = std::make_unique<numbers>(1, 1, numbers::allocator_type(cpu, SEAM_MIRROR));
    {
        seam::native_scope scope(cpu, {seam::writes(*values)});
        values.reset();
        assert_int_equal(seam_device_stat(cpu.get(), SEAM_STAT_BUFFERS), 1);
    }
    for (int ms = 0; ms < 20000 && seam_device_stat(cpu.get(), SEAM_STAT_BUFFERS) > 0; ms++)
        std::this_thread::sleep_for(std::chrono::milliseconds(1));
    assert_int_equal(seam_device_stat(cpu.get(), SEAM_STAT_BUFFERS), 0);
}

void grows_after_explicit_transfers(void **state)
{
    numbers values = pending_sevens(state, 2 * count);
    gpu().drain();
    values.push_back(7);
    assert_sevens(values, count + 1);

    seam::fill(values, 8u);
    seam::prefetch(values, SEAM_TO_HOST);
    *seam::host_overwrite<std::uint32_t>(seam::span(values, 5, 1)) = 7;
    values.push_back(7);
    assert_sevens(values, 2);
    assert_int_equal(values[count], 8);

    seam::prefetch(values, SEAM_TO_DEVICE);
    values.push_back(7);
    assert_device_agrees(values);
}

void moves_only_what_it_must(void **)
{
    seam::device own;
    numbers values(100 * count, 1, {own, SEAM_MIRROR});
    seam::fill(values, 7u);
    own.drain();
    assert_int_equal(own.stat(SEAM_STAT_BYTES_DOWNLOADED), 0);
    assert_int_equal(*seam::host_read<std::uint32_t>(seam::span(values, 50 * count, 1)), 7);
    std::fill_n(seam::host_overwrite<std::uint32_t>(values), values.size(), 9);
    own.finish();
    assert_in_range(own.stat(SEAM_STAT_BYTES_DOWNLOADED), 4, 65540);
    assert_int_equal(std::count(values.begin(), values.end(), 9u), values.size());
    assert_int_equal(status_of([&] { seam::prefetch(values, 0); }), SEAM_ERROR_INVALID);
}

void copies_to_another_device(void **state)
{
    seam::device other;
    numbers values = pending_sevens(state), there(count, 0, other);
    seam::copy(there, values);
    values.clear();
    there.push_back(7);
    assert_sevens(there, count + 1);
}

void failures_are_exceptions(void **)
{
    numbers values(10);
    assert_int_equal(status_of([] { seam::device("cpu:no such name").finish(); }),
                     SEAM_ERROR_NO_DEVICE);
    assert_int_equal(status_of([] { seam::buffer::load(gpu(), "no such file"); }), SEAM_ERROR_FILE);
    assert_int_equal(status_of([] {
                         numbers(1, 1, {gpu(), SEAM_MANUAL}).clear();
                     }),
                     SEAM_ERROR_INVALID);
    assert_int_equal(status_of([&] { seam::span(values, 5, 6); }), SEAM_ERROR_OUT_OF_RANGE);

    bool refused = false;
    try {
        values.reserve(values.max_size() / 4);
    } catch (const std::bad_alloc &) {
        refused = true;
    }
    assert_true(refused);
    assert_device_agrees(values);
}

} // namespace

#define BOTH_WAYS(test)                                        \
    cmocka_unit_test_prestate(test, &as_placed),               \
    {                                                          \
#test " (mirrored)", test, nullptr, nullptr, &mirrored \
    }

int main()
{
    seam_flags as_placed = 0, mirrored = SEAM_MIRROR | SEAM_TRACK;
    const CMUnitTest tests[] = {
        BOTH_WAYS(grows_into_a_new_block),
        BOTH_WAYS(grows_after_work_from_the_c_api),
        BOTH_WAYS(grows_within_its_capacity),
        BOTH_WAYS(shrinks_and_grows_over_pending_results),
        BOTH_WAYS(shrinks_to_fit),
        BOTH_WAYS(moves_swaps_and_copies),
        BOTH_WAYS(dies_while_it_is_read_and_written),
        BOTH_WAYS(grows_on_several_threads),
        BOTH_WAYS(grows_after_explicit_transfers),
        BOTH_WAYS(copies_to_another_device),
        cmocka_unit_test(moves_only_what_it_must),
        cmocka_unit_test(leaves_other_vectors_on_the_device),
        cmocka_unit_test(a_tracked_vector_uploads_only_what_it_gained),
        cmocka_unit_test(an_empty_vector_has_a_span),
        cmocka_unit_test(handles_outlive_their_device),
        cmocka_unit_test(passes_values_of_any_size),
        cmocka_unit_test(runs_kernels_as_they_were_written),
        cmocka_unit_test(a_native_scope_holds_its_buffers),
        cmocka_unit_test(a_vector_may_die_inside_a_scope),
        cmocka_unit_test(failures_are_exceptions),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
