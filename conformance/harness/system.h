// What the suite and the memseam command need of the system, beyond what src/os gives the library.
// system_posix.c and system_windows.c define it. Nothing here ends a case.
#ifndef CONFORMANCE_SYSTEM_H
#define CONFORMANCE_SYSTEM_H

#include "os/clock.h"
#include "os/file.h"
#include "os/pages.h"
#include "os/thread.h"

#ifdef _WIN32
#define ON_WINDOWS true
#else
#define ON_WINDOWS false
#endif

// Wine hands OpenCL and Vulkan to the drivers of the system that it runs on.
bool is_wine(void);

// The processor time of the calling thread.
double thread_microseconds(void);

// How many files the process has open. On Windows, how many handles of any kind.
size_t count_open_files(void);

// ---- Files, by the C library's descriptors -----------------------------------------------------

// An empty file in the folder for temporary ones, open for reading and writing. Its holes take no
// room. Gives -1 and sets errno if it cannot be made. The path has only forward slashes.
int create_temp_file(char *path, size_t capacity);
int open_file(const char *path, bool for_writing);
void close_file(int fd);

static inline bool write_at(int fd, const void *bytes, size_t size, uint64_t offset)
{
    return sm_file_write(sm_file_of_descriptor(fd), bytes, size, offset) == 0;
}

static inline bool read_at(int fd, void *bytes, size_t size, uint64_t offset)
{
    return sm_file_read(sm_file_of_descriptor(fd), bytes, size, offset);
}

// Windows refuses to cut a file that is mapped.
bool resize_file(int fd, uint64_t size);
bool set_file_age(int fd, unsigned seconds);
bool make_read_only(const char *path);
bool make_folder(const char *path);
// These two work on a file that is open.
bool replace_file(const char *path, const char *by);
bool remove_path(const char *path);

// ---- Memory ------------------------------------------------------------------------------------

typedef enum mapping_kind {
    MAPPED_READ_ONLY,
    MAPPED_SHARED,
    MAPPED_PRIVATE,   // writes go to copies of the pages
    MAPPED_ANONYMOUS, // zeros; this and the rest need no file
    MAPPED_TRACKABLE, // zeros whose writes can be tracked
    MAPPED_RESERVED,  // addresses alone, which fault when touched
} mapping_kind;

typedef struct mapping {
    mapping_kind kind;
    void *start; // NULL if it failed
    size_t size;
} mapping;

mapping map_pages(mapping_kind kind, int fd, size_t size);
void unmap_pages(const mapping *mapped);

// Makes pages read-only, or takes away all access to them.
bool protect_pages(void *pages, size_t size, bool readable);

#endif
