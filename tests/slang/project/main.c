// Usage: reference [--hardware] [CHECK | -CHECK]...
//
// Compares Slang's kernels with C on the default device. -CHECK leaves one out. With --hardware,
// the status is 77 unless the device is a GPU.
#include "rig.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define MOST_OBJECTS 16

seam_device *device;
seam_kernel *kernel;
static seam_buffer *buffers[MOST_OBJECTS];
static seam_image *images[MOST_OBJECTS];
static size_t buffer_count, image_count;

void expect(bool holds, const char *text, const char *file, int line)
{
    if (holds)
        return;
    printf("FAILED at %s:%d: %s\nThe last error: %s\n", file, line, text, seam_last_error());
    exit(1);
}

bool runs_on(const char *api)
{
    return strcmp(seam_device_api(device), api) == 0;
}

bool is_refused(seam_status got, seam_status wanted, const char *words)
{
    return got == wanted && strstr(seam_last_error(), words);
}

seam_span wrap(void *data, size_t size)
{
    OK(seam_buffer_wrap(device, data, size, 0, &buffers[buffer_count]));
    return seam_all(buffers[buffer_count++]);
}

seam_image *make_image(seam_image_desc desc)
{
    OK(seam_image_create(device, &desc, &images[image_count]));
    return images[image_count++];
}

static void clean_up(void)
{
    while (buffer_count > 0)
        OK(seam_buffer_release(buffers[--buffer_count]));
    while (image_count > 0)
        OK(seam_image_release(images[--image_count]));
    seam_kernel_release(kernel);
    kernel = NULL;
}

static bool is_chosen(const char *name, char **words)
{
    bool others_are = false;
    for (; *words; words++) {
        if (strcmp(*words + (**words == '-'), name) == 0)
            return **words != '-';
        others_are |= **words != '-';
    }
    return !others_are;
}

static bool is_hardware(void)
{
    seam_device_entry all[16];
    for (size_t i = 0, count = seam_device_list(all, 16); i < count && i < 16; i++)
        if (strcmp(all[i].name, seam_device_name(device)) == 0)
            return all[i].kind != SEAM_DEVICE_KIND_SOFTWARE;
    return false;
}

int main(int count, char **words)
{
#define CHECK(name) #name, check_##name
    static const struct {
        const char *name;
        void (*run)(void);
    } checks[] = {{CHECK(structs)},       {CHECK(scalars)}, {CHECK(variables)}, {CHECK(remainders)},
                  {CHECK(shared_memory)}, {CHECK(atomics)}, {CHECK(lengths)},   {CHECK(matrices)},
                  {CHECK(code_by_hand)},  {CHECK(images)},  {CHECK(layers)},    {CHECK(samplers)}};
    if (seam_device_open(NULL, &device) != SEAM_OK) {
        puts(seam_last_error());
        return 77;
    }
    if (count > 1 && strcmp(words[1], "--hardware") == 0 && !is_hardware()) {
        seam_device_close(device);
        return 77;
    }
    for (size_t i = 0; i < sizeof checks / sizeof *checks; i++) {
        if (!is_chosen(checks[i].name, words + (count > 0)))
            continue;
        checks[i].run();
        printf("%s on %s: %s\n", checks[i].name, seam_device_api(device),
               kernel ? "agrees" : "refused, as it should be");
        fflush(stdout);
        clean_up();
    }
    seam_device_close(device);
    return 0;
}
