/* What the model and a compiled kernel tell each other. It is C and C++, and includes nothing. */
#ifndef MODEL_LAUNCH_H
#define MODEL_LAUNCH_H

enum {
    MM_SLOTS = 31
};
enum {
    MM_END,
    MM_DEVICE,
    MM_CONSTANT,
    MM_THREADGROUP,
    MM_TEXTURE,
    MM_SAMPLER
};
/* The values of MTLTextureType and MTLSamplerAddressMode. */
enum {
    MM_2D = 2,
    MM_2D_ARRAY = 3,
    MM_3D = 7
};
enum {
    MM_CLAMP_TO_EDGE = 0,
    MM_REPEAT = 2,
    MM_MIRROR_REPEAT = 3,
    MM_CLAMP_TO_ZERO = 4
};
enum {
    MM_UNORM8,
    MM_HALF,
    MM_FLOAT,
    MM_UINT
};

typedef struct {
    unsigned char *bytes;
    unsigned long row_pitch, image_pitch;
    unsigned width, height, slices, channels, encoding;
    int blue_first;
} mm_texture;

typedef struct {
    unsigned long linear, normalized, edges[3];
} mm_sampler;

/* A function constant of the library, which the model sets before each grid. */
typedef struct {
    const char *name;
    unsigned index;
    unsigned long type, size; /* an MTLDataType */
    void *value;
    char *is_defined;
    int required;
} mm_constant;

/* Memory that a kernel may touch. */
typedef struct {
    unsigned long start, size;
    int writable;
} mm_range;

typedef struct {
    unsigned thread_position_in_grid[3], thread_position_in_threadgroup[3];
    unsigned threadgroup_position_in_grid[3], threads_per_grid[3], threadgroups_per_grid[3];
    unsigned threads_per_threadgroup[3], dispatch_threads_per_threadgroup[3];
    unsigned thread_index_in_threadgroup[1];
} mm_position;

typedef struct {
    /* One for each of the kernel's mm_parameter entries. */
    void **arguments;
    mm_range *ranges;
    unsigned long range_count;
    mm_position position;
    void (*barrier)(void);
    void (*bad_access)(unsigned long address, unsigned long size, int write);
    void (*misaligned)(unsigned long address, unsigned long size);
    void (*bad_texel)(const mm_texture *texture, unsigned x, unsigned y, unsigned slice);
} mm_launch;

/* A parameter that the encoder must bind. */
typedef struct {
    int kind;
    unsigned index;
    const char *name;
    unsigned long size, alignment;
    int reads, writes, texture_type, is_integer;
    unsigned long data_type; /* of a buffer: an MTLDataType */
} mm_parameter;

typedef struct {
    const char *name;
    const mm_parameter *parameters;
    /* Runs the one thread at launch->position. */
    void (*run)(const mm_launch *launch);
    /* The compiled library's own constants, and the kernel's threadgroup variables. */
    const char *image_start, *image_end;
    char *group_variables_start, *group_variables_end;
    /* Those that it uses, ended by an empty entry. */
    const mm_constant *constants;
} mm_kernel;

#endif
