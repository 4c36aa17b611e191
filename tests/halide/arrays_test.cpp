// memseam/halide.hpp on Halide's own buffers, beside pipelines that are called directly.
#include "pipelines.h"

#include <memseam/halide.hpp>

#include <HalideBuffer.h>
#include <atomic>
#include <csetjmp>
#include <cstdarg>
#include <thread>

extern "C" {
#include <cmocka.h>
}

namespace
{

using image = Halide::Runtime::Buffer<std::uint8_t>;

const seam::device *gpu;
pipelines compiled;

// The rows are padded.
image filled(int value)
{
    image padded = image::make_interleaved(ROW / 4, HEIGHT, 4);
    padded.fill(static_cast<std::uint8_t>(value));
    padded.set_host_dirty(false);
    return padded.cropped(0, 0, WIDTH);
}

int count(const image &pixels, int value)
{
    int found = 0;
    pixels.for_each_element([&](int x, int y, int c) { found += pixels(x, y, c) == value; });
    return found;
}

constexpr int all = WIDTH * HEIGHT * 4;

// As a program without memseam calls a pipeline. The results stay on the device.
int call_directly(seam_halide_pipeline pipeline, image &from, image &to)
{
    std::uint8_t amount = 25;
    void *args[] = {from.raw_buffer(), &amount, to.raw_buffer()};
    return pipeline.argv(args);
}

template <class... Args> void expect_refusal(const char *words, const Args &...args)
{
    std::string message = "no refusal";
    try {
        seam::halide::run(*gpu, compiled.brighten, args...);
    } catch (const seam::error &failure) {
        message = failure.what();
    }
    if (message.find(words) == std::string::npos)
        fail_msg("%s", message.c_str());
}

void gives_225_with_no_flag_and_no_wait(void **)
{
    image input = filled(200), output = filled(7);
    std::uint64_t buffers = gpu->stat(SEAM_STAT_BUFFERS);
    seam::halide::run(*gpu, compiled.brighten, input, 25, output);
    assert_int_equal(count(output, 225), all);
    assert_int_equal(output.data()[WIDTH * 4], 7);
    assert_int_equal(seam_halide_release(gpu->get()), SEAM_OK);
    assert_int_equal(gpu->stat(SEAM_STAT_BUFFERS), buffers);
}

void takes_crops(void **)
{
    image input = filled(200), output = filled(7);
    input(3, 5, 1) = 10;
    seam::halide::run(*gpu, compiled.brighten, input, 25, output.cropped({{3, 41}, {5, 23}}));
    assert_int_equal(output(3, 5, 1), 35);
    assert_int_equal(count(output, 225), 41 * 23 * 4 - 1);
    assert_int_equal(count(output, 7), all - 41 * 23 * 4);

    // In place, and from one part of an image to another.
    image top = input.cropped(1, 0, 10);
    seam::halide::run(*gpu, compiled.brighten, top, 1, top);
    seam::halide::run(*gpu, compiled.brighten, top, 1, input.cropped(1, 30, 10).translated(1, -30));
    assert_int_equal(input(3, 35, 1), 12);
    assert_int_equal(count(input, 202), WIDTH * 10 * 4 - 1);
}

void wrapped_buffers_stay_on_the_device(void **)
{
    image input = filled(100), output = filled(7);
    seam::buffer held[] = {seam::halide::wrap(*gpu, input, SEAM_MIRROR),
                           seam::halide::wrap(*gpu, output, SEAM_MIRROR)};
    std::uint64_t before = gpu->stat(SEAM_STAT_BYTES_DOWNLOADED);
    seam::halide::run(*gpu, compiled.brighten, input, 25, output);
    seam::halide::run(*gpu, compiled.brighten, output, 25, input.cropped(1, 16, 20));
    assert_int_equal(gpu->stat(SEAM_STAT_BYTES_DOWNLOADED), before);
    gpu->finish();
    assert_int_equal(count(output, 125), all);
    assert_int_equal(count(input, 150), WIDTH * 20 * 4);
}

void refuses_what_plain_halide_refuses(void **)
{
    image input = filled(200), output = filled(7);
    auto floats = Halide::Runtime::Buffer<float>::make_interleaved(WIDTH, HEIGHT, 4);
    auto signs = Halide::Runtime::Buffer<std::int8_t>::make_interleaved(WIDTH, HEIGHT, 4);
    expect_refusal("\"input\" has the type uint8, and was given float32", floats, 25, output);
    expect_refusal("\"output\" has the type uint8, and was given int8", input, 25, signs);
    expect_refusal("3 dimensions", input.sliced(2, 0), 25, output);
    expect_refusal("host memory", image(), 25, output);
    expect_refusal("takes 3", input, output);
    expect_refusal("is a scalar", input, input, output);
    expect_refusal("cannot hold", input, 256, output);
    expect_refusal("cannot hold", input, -1, output);
    expect_refusal("cannot hold", input, 2.5, output);
    expect_refusal("overlap", output, 25, output.cropped(1, 1, 10));
    assert_int_equal(count(output, 7), all);
}

// Each side uses what the other has written, and the table serves both.
void takes_turns_with_direct_calls(void **)
{
    image even = filled(0), odd = filled(0);
    even.set_host_dirty();
    for (int round = 1; round <= 3; round++) {
        assert_int_equal(call_directly(compiled.table, even, odd), 0);
        seam::halide::run(*gpu, compiled.table, odd, 25, even);
        assert_int_equal(count(even, 50 * round), all);
    }
}

std::atomic<int> errors;

void count_error(void *, const char *)
{
    errors++;
}

// Returns how many of its calls went as they would without memseam.
int keep_calling_directly(seam_halide_pipeline pipeline, int rounds)
{
    int right = 0;
    for (int round = 0; round < rounds; round++) {
        image input = filled(round), output = filled(0), small = input.cropped(0, 0, 9);
        input.set_host_dirty();
        right += call_directly(pipeline, input, output) == 0 && output.copy_to_host() == 0 &&
                 count(output, round + 25) == all && call_directly(pipeline, small, output) != 0;
    }
    return right;
}

// The pipeline with the table also starts its kernels from Halide's worker threads.
void runs_beside_direct_calls_on_another_thread(void **)
{
    constexpr int rounds = 10;
    halide_error_handler_t outer = halide_set_error_handler(count_error);
    for (bool ours_has_table : {true, false}) {
        std::atomic<int> right{-1};
        int wrong = errors = 0;
        std::thread other([&] {
            right =
                keep_calling_directly(ours_has_table ? compiled.brighten : compiled.table, rounds);
        });
        for (int round = 0; right < 0; round = (round + 1) % 200) {
            image input = filled(round), output = filled(0);
            seam::halide::run(*gpu, ours_has_table ? compiled.table : compiled.brighten, input, 25,
                              output);
            wrong += count(output, round + 25) != all;
        }
        other.join();
        assert_int_equal(wrong, 0);
        assert_int_equal(right, rounds);
        assert_int_equal(errors, rounds);
    }
    halide_set_error_handler(outer);
}

} // namespace

int main()
{
    seam_device *probe;
    if (int unopened = open_device(&probe))
        return unopened;
    const seam::device device;
    seam_device_close(probe);
    gpu = &device;
    compiled = pipelines_for(device.api());
    halide_set_num_threads(4);
    const CMUnitTest tests[] = {
        cmocka_unit_test(gives_225_with_no_flag_and_no_wait),
        cmocka_unit_test(takes_crops),
        cmocka_unit_test(wrapped_buffers_stay_on_the_device),
        cmocka_unit_test(refuses_what_plain_halide_refuses),
        cmocka_unit_test(takes_turns_with_direct_calls),
        cmocka_unit_test(runs_beside_direct_calls_on_another_thread),
    };
    int failed = cmocka_run_group_tests(tests, nullptr, nullptr);
    return seam_halide_release(device.get()) != SEAM_OK || failed;
}
