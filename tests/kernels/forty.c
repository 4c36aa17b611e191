// Making the forty kernels of a file costs at most 1.3 times as much as making one of them.
// Each run has a process of its own, and source that no driver's cache has seen.
#include <memseam/memseam.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define KERNELS 40
#define RUNS 3
#define MOST 1.3

typedef struct cost {
    double seconds; // with the compiler loaded already
    double bytes;   // by which the process's peak has grown since the device was opened
} cost;

static void must(seam_status status)
{
    if (status == SEAM_OK)
        return;
    fprintf(stderr, "%s\n", seam_last_error());
    _exit(1);
}

static cost so_far(void)
{
    struct timespec now;
    struct rusage usage;
    clock_gettime(CLOCK_MONOTONIC, &now);
    getrusage(RUSAGE_SELF, &usage);
    return (cost){(double)now.tv_sec + 1e-9 * (double)now.tv_nsec,
                  1024.0 * (double)usage.ru_maxrss};
}

// Every kernel takes a struct, whose size OpenCL does not tell.
static void write_source(char *source, size_t size, const char *api, int kernels)
{
    const char *form = strcmp(api, "cuda") == 0 ? "__global__ void k%d(unsigned *out, struct job j)"
                                                : "kernel void k%d(global uint *out, struct job j)";
    FILE *file = fmemopen(source, size, "w");
    if (!file)
        _exit(1);
    fprintf(file, "struct job { unsigned steps, seed; };\n");
    for (int i = 0; i < kernels; i++) {
        const char *number = strstr(form, "%d");
        fprintf(file,
                "%.*s%d%s {\n"
                "    unsigned x = j.seed + %d;\n"
                "    for (unsigned i = 0; i < j.steps; i++) x = (x ^ x >> 7) * %.0fu + out[i];\n"
                "    *out = x;\n"
                "}\n",
                (int)(number - form), form, i, number + 2, i,
                (double)((unsigned long long)(so_far().seconds * 1e6) % 4000000000));
    }
    fclose(file);
}

static seam_kernel *make(seam_device *device, const char *source, int number)
{
    char entry[16];
    snprintf(entry, sizeof entry, "k%d", number);
    seam_kernel_desc desc = {.entry = entry, .opencl = source, .cuda = source};
    seam_kernel *kernel;
    must(seam_kernel_create(device, &desc, &kernel));
    return kernel;
}

static void check_result(seam_device *device, seam_kernel *kernel, unsigned number)
{
    unsigned job[] = {0, 100}, result = 0;
    seam_buffer *out;
    must(seam_buffer_wrap(device, &result, sizeof result, SEAM_MIRROR, &out));
    seam_arg args[] = {seam_writes(seam_all(out)), seam_value(job, sizeof job)};
    must(seam_dispatch(kernel, seam_grid1(1), args, 2));
    must(seam_buffer_release(out));
    if (result != 100 + number) {
        fprintf(stderr, "kernel %u gave %u\n", number, result);
        _exit(1);
    }
}

static cost measure(int count)
{
    static char source[KERNELS * 300];
    seam_device *device;
    must(seam_device_open(NULL, &device));
    cost opened = so_far();
    write_source(source, sizeof source, seam_device_api(device), 1);
    seam_kernel_release(make(device, source, 0));

    write_source(source, sizeof source, seam_device_api(device), KERNELS);
    seam_kernel *last = NULL;
    cost before = so_far();
    for (int i = 0; i < count; i++)
        last = make(device, source, i);
    cost after = so_far();
    check_result(device, last, (unsigned)count - 1);
    return (cost){after.seconds - before.seconds, after.bytes - opened.bytes};
}

// Lowers `best`, which the child can reach.
static void run(int count, cost *best)
{
    pid_t child = fork();
    if (child == 0) {
        cost taken = measure(count);
        if (best->seconds == 0 || taken.seconds < best->seconds)
            best->seconds = taken.seconds;
        if (best->bytes == 0 || taken.bytes < best->bytes)
            best->bytes = taken.bytes;
        _exit(0);
    }
    int status;
    if (child < 0 || waitpid(child, &status, 0) != child || status != 0)
        exit(1);
}

int main(void)
{
    cost *best =
        mmap(NULL, 2 * sizeof *best, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (best == MAP_FAILED)
        return 1;
    for (int i = 0; i < RUNS; i++) {
        run(1, &best[0]);
        run(KERNELS, &best[1]);
    }
    double time = best[1].seconds / best[0].seconds, memory = best[1].bytes / best[0].bytes;
    printf("one kernel     %7.1f ms  %6.1f MiB\n", best[0].seconds * 1e3, best[0].bytes / 0x1p20);
    printf("forty kernels  %7.1f ms  %6.1f MiB\n", best[1].seconds * 1e3, best[1].bytes / 0x1p20);
    printf("ratio          %7.2f     %6.2f\n", time, memory);
    return time <= MOST && memory <= MOST ? 0 : 1;
}
