// A Halide generator that adds a constant to interleaved RGBA. It knows nothing of memseam.
#include <Halide.h>

#include <iostream>

namespace
{

class Brighten : public Halide::Generator<Brighten>
{
  public:
    // Computes on the GPU, and then stores the result from the CPU.
    GeneratorParam<bool> store_on_cpu{"store_on_cpu", false};
    // Saturates through a table that is compiled in, and starts strips from several threads.
    GeneratorParam<bool> use_table{"use_table", false};

    Input<Buffer<uint8_t>> input{"input", 3};
    Input<uint8_t> amount{"amount"};
    Output<Buffer<uint8_t>> output{"output", 3};

    void generate()
    {
        Var x, y, c, xi, yi, strip;
        Func sum{"sum"};
        Buffer<uint8_t> table(512, "table");
        table.for_each_element([&](int i) { table(i) = static_cast<uint8_t>(std::min(i, 255)); });
        Expr wide = cast<int>(input(x, y, c)) + amount;
        sum(x, y, c) = use_table ? Expr(table(wide)) : cast<uint8_t>(min(wide, 255));
        output(x, y, c) = sum(x, y, c);

        input.dim(0).set_stride(4).dim(2).set_stride(1).set_bounds(0, 4);
        output.dim(0).set_stride(4).dim(2).set_stride(1).set_bounds(0, 4);
        if (get_target().has_gpu_feature()) {
            Func stage = store_on_cpu ? sum.compute_root() : Func(output);
            stage.reorder(c, x, y);
            if (use_table)
                stage.split(y, strip, y, 8, TailStrategy::GuardWithIf).parallel(strip);
            stage.gpu_tile(x, y, xi, yi, 8, 8, TailStrategy::GuardWithIf);
        } else {
            output.reorder(c, x, y).parallel(y);
        }
    }
};

} // namespace

HALIDE_REGISTER_GENERATOR(Brighten, brighten)

// Halide's own main is a second file that includes Halide.h, which doubles the time to build.
int main(int argc, char **argv)
{
#if HALIDE_VERSION_MAJOR >= 15
    return Halide::Internal::generate_filter_main(argc, argv);
#else
    return Halide::Internal::generate_filter_main(argc, argv, std::cerr);
#endif
}
