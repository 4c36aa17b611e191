/* IOSurface. */
#include "objects.h"

#include <stdlib.h>
#include <string.h>

enum {
    ROW_MULTIPLE = 64
};

typedef struct {
    object base;
    uint32_t format;
    unsigned char *bytes;
    size_t size, plane_count; /* 0 planes if it is not planar */
    surface_plane planes[2];
    atomic_int uses, locks;
} surface;

static size_t round_up(size_t size, size_t multiple)
{
    return (size + multiple - 1) / multiple * multiple;
}

static surface_plane make_plane(size_t width, size_t height, size_t element)
{
    size_t pitch = round_up(width * element, ROW_MULTIPLE);
    return (surface_plane){{NULL, pitch, pitch * height}, width, height, element};
}

void *surface_new(const char *format, size_t width, size_t height)
{
    surface *self = object_new(&surface_class);
    for (size_t i = 0; i < 4; i++)
        self->format = self->format << 8 | (unsigned char)format[i];
    bool is_planar = strcmp(format, "420v") == 0;
    self->planes[0] = make_plane(width, height,
                                 is_planar                     ? 1
                                 : strcmp(format, "BGRA") == 0 ? 4
                                                               : 2);
    if (is_planar) {
        self->plane_count = 2;
        self->planes[1] = make_plane((width + 1) / 2, (height + 1) / 2, 2);
    }
    size_t page = profile()->page_size, first = self->planes[0].bytes.image_pitch;
    self->size = round_up(first + self->planes[1].bytes.image_pitch, page);
    self->bytes = aligned_alloc(page, self->size);
    REQUIRE(self->bytes, "no memory for a surface of %zu bytes", self->size);
    self->planes[0].bytes.start = memset(self->bytes, 0, self->size);
    self->planes[1].bytes.start = self->bytes + first;
    return self;
}

static void destroy(void *destroyed)
{
    surface *self = destroyed;
    REQUIRE(self->uses == 0 && self->locks == 0, "an IOSurface was freed while in use or locked");
    free(self->bytes);
}

const class_info surface_class = {"IOSurface", sizeof(surface), destroy, NULL, NULL, NULL};

static surface *as_surface(void *self)
{
    return expect(self, &surface_class);
}

surface_plane plane_of(void *self, NSUInteger plane)
{
    REQUIRE(plane == 0 || plane < as_surface(self)->plane_count, "the IOSurface has no plane %lu",
            plane);
    return as_surface(self)->planes[plane];
}

EXPORT unsigned long CFGetTypeID(void *self)
{
    return (uintptr_t)((object *)expect(self, NULL))->isa;
}

EXPORT unsigned long IOSurfaceGetTypeID(void)
{
    return (uintptr_t)&surface_class;
}

EXPORT void IOSurfaceIncrementUseCount(void *self)
{
    as_surface(self)->uses++;
}

EXPORT void IOSurfaceDecrementUseCount(void *self)
{
    REQUIRE(as_surface(self)->uses-- > 0, "an IOSurface's use count fell below 0");
}

EXPORT int IOSurfaceLock(void *self, uint32_t options, const uint32_t *seed)
{
    REQUIRE(options <= 1 && !seed, "only kIOSurfaceLockReadOnly is modelled, and no seed");
    as_surface(self)->locks += options ? 1 : 1 << 16;
    return 0;
}

EXPORT int IOSurfaceUnlock(void *self, uint32_t options, const uint32_t *seed)
{
    int weight = options ? 1 : 1 << 16;
    REQUIRE(!seed && atomic_fetch_sub(&as_surface(self)->locks, weight) >= weight,
            "an IOSurface must be unlocked with the options that locked it");
    return 0;
}

#define PROPERTY(result, name, field)   \
    EXPORT result name(void *self)      \
    {                                   \
        return as_surface(self)->field; \
    }
#define PLANE_PROPERTY(result, name, field)      \
    EXPORT result name(void *self, size_t plane) \
    {                                            \
        return plane_of(self, plane).field;      \
    }

PROPERTY(int, IOSurfaceGetUseCount, uses)
PROPERTY(void *, IOSurfaceGetBaseAddress, bytes)
PROPERTY(uint32_t, IOSurfaceGetPixelFormat, format)
PROPERTY(size_t, IOSurfaceGetAllocSize, size)
PROPERTY(size_t, IOSurfaceGetPlaneCount, plane_count)
PLANE_PROPERTY(void *, IOSurfaceGetBaseAddressOfPlane, bytes.start)
PLANE_PROPERTY(size_t, IOSurfaceGetBytesPerRowOfPlane, bytes.row_pitch)
PLANE_PROPERTY(size_t, IOSurfaceGetWidthOfPlane, width)
PLANE_PROPERTY(size_t, IOSurfaceGetHeightOfPlane, height)
PLANE_PROPERTY(size_t, IOSurfaceGetBytesPerElementOfPlane, element)
