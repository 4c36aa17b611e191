// The brighten example's input and judge.
//
//     pictures make FOLDER           writes good and bad input files
//     pictures compare INPUT OUTPUT  checks that OUTPUT is INPUT, 25 brighter, but for the stroke
#include <stb_image.h>
#include <stb_image_write.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

// Neither side is a multiple of a group, and the pixels fill many pages.
enum {
    WIDTH = 331,
    HEIGHT = 203,
    STROKE_PIXELS = 32
};

static bool make(const char *folder)
{
    static uint8_t pixels[WIDTH * HEIGHT * 4];
    for (size_t i = 0; i < sizeof pixels; i++)
        pixels[i] = (uint8_t)(i % 251 + i / 1000);
    return chdir(folder) == 0 && stbi_write_png("alpha.png", WIDTH, HEIGHT, 4, pixels, 0) &&
           stbi_write_jpg("photo.jpg", WIDTH, HEIGHT, 3, pixels, 90) &&
           stbi_write_png("cut.png", WIDTH, HEIGHT, 4, pixels, 0) && truncate("cut.png", 100) == 0;
}

static bool is_brighter(const uint8_t *before, const uint8_t *after)
{
    for (int i = 0; i < 3; i++)
        if (after[i] != (before[i] > 230 ? 255 : before[i] + 25))
            return false;
    return after[3] == before[3];
}

static bool compare(const char *input, const char *output)
{
    static const uint8_t stroke_colour[] = {225, 25, 25, 255};
    int size[2][2] = {{0}};
    uint8_t *before = stbi_load(input, &size[0][0], &size[0][1], NULL, 4);
    uint8_t *after = stbi_load(output, &size[1][0], &size[1][1], NULL, 4);
    size_t stroke = 0, wrong = 0;
    if (before && after && memcmp(size[0], size[1], sizeof size[0]) == 0) {
        for (size_t i = 0; i < (size_t)size[0][0] * size[0][1] * 4; i += 4) {
            if (memcmp(after + i, stroke_colour, 4) == 0)
                stroke++;
            else if (!is_brighter(before + i, after + i))
                wrong++;
        }
    }
    stbi_image_free(before);
    stbi_image_free(after);
    printf("%zu stroke pixels, %zu wrong pixels\n", stroke, wrong);
    return stroke == STROKE_PIXELS && wrong == 0;
}

int main(int argc, char **argv)
{
    if (argc == 3 && strcmp(argv[1], "make") == 0)
        return !make(argv[2]);
    if (argc == 4 && strcmp(argv[1], "compare") == 0)
        return !compare(argv[2], argv[3]);
    return 2;
}
