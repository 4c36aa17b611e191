// Files by descriptor, which on Windows is a handle. Paths are UTF-8 there. A result of type int is
// 0, or the system's error code.
#ifndef SM_OS_FILE_H
#define SM_OS_FILE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#ifdef _WIN32
#define SM_PATH_SEPARATORS "/\\"
#else
#define SM_PATH_SEPARATORS "/"
#endif

// What follows the path's last separator, or all of it.
static inline const char *sm_path_name(const char *path)
{
    for (const char *next; (next = strpbrk(path, SM_PATH_SEPARATORS));)
        path = next + 1;
    return path;
}

// A clause with no full stop. For a bad descriptor it is "it is closed".
const char *sm_os_error_text(int code);
bool sm_os_error_is_memory(int code);
bool sm_os_error_is_absence(int code); // nothing that this process may read has that path

// ---- Descriptors -------------------------------------------------------------------------------

typedef enum sm_file_kind {
    SM_FILE_REGULAR,
    SM_FILE_DIRECTORY,
    SM_FILE_PIPE,
    SM_FILE_SOCKET,
    SM_FILE_DEVICE, // or anything else, such as a dma-buf
} sm_file_kind;

typedef struct sm_file_info {
    sm_file_kind kind;
    uint64_t size, volume, inode, modified_ns;
} sm_file_info;

// For reading. It never waits for a pipe's writer. No descriptor of ours survives an exec.
int sm_file_open(const char *path, int *fd);

// What a descriptor from the C library's `open` stands for. It stays the caller's.
int sm_file_of_descriptor(int descriptor);

int sm_file_duplicate(int fd, int *out);

// A descriptor of the same regular file on which sm_file_read works at any offset and alignment,
// even if `fd` has O_DIRECT.
int sm_file_reopen(int fd, int *out);

void sm_file_close(int fd);

int sm_file_describe(int fd, sm_file_info *out);
bool sm_file_is_read_only(int fd);

// The path by which it was opened. False where the system does not tell, or `size` is too small.
bool sm_file_path(int fd, char *out, size_t size);

// How many descriptors the process may have open.
size_t sm_file_limit(void);

// ---- Reading -----------------------------------------------------------------------------------

// Reads all of it, or returns false. Any number of threads may call it at once.
bool sm_file_read(int fd, void *to, size_t size, uint64_t offset);

// Returns once a further write would get another `modified_ns`. Most kernels take that from a
// coarse clock, so this waits up to 20 ms for a file that was just written, and else not at all.
void sm_file_await_tick(const sm_file_info *info);

// ---- Writing -----------------------------------------------------------------------------------

// Keeps what the file holds, and never waits for a pipe's reader.
int sm_file_create(const char *path, int *fd);

// Marks the file as this process's until it is closed. False if another process has done so.
bool sm_file_claim(int fd);

int sm_file_write(int fd, const void *from, size_t size, uint64_t offset);

// What has no length, such as the null device, stays as it is.
int sm_file_truncate(int fd, uint64_t size);

// ---- dma-bufs ----------------------------------------------------------------------------------

// 0 if it does not tell.
uint64_t sm_dmabuf_size(int fd);

// Writes the CPU's caches back to the memory, and then invalidates them.
void sm_dmabuf_sync(int fd, bool writable);

#endif
