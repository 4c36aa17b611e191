// A file that buffers were loaded from. It is kept open, so that a change to it is noticed before
// work reads it. All the buffers of one device from the same contents share one.
#ifndef SM_MEMORY_FILE_H
#define SM_MEMORY_FILE_H

#include "memory/buffer.h"
#include "os/file.h"

typedef struct sm_file {
    int fd;

    // The rest is private.
    seam_device *device;
    sm_link in_device, in_use;
    size_t users;
    sm_file_info info;              // when it was loaded
    uint64_t first_read, last_read; // the unfinished batches that read it in place
    sm_link mappings;               // of the buffers that those may read
    // A bit for each thread that queued those batches, and for each that is owed word of a change.
    uint64_t readers, untold;
    char name[];
} sm_file;

// `name` is how messages speak of it. Gives NULL where the process has too few descriptors to
// spare. Call it without the lock.
seam_status sm_file_hold(seam_device *device, int fd, const sm_file_info *info, const char *name,
                         sm_file **out);

// The rest need the lock. NULL is ignored.
void sm_file_drop(sm_file *file);

// SEAM_ERROR_FILE unless the file is as it was when it was loaded.
seam_status sm_file_check(const sm_file *file);

// That error, whatever the file looks like now.
seam_status sm_file_refuse(const sm_file *file);

// Notes that the work lane's latest batch reads the buffer's file in place.
void sm_file_record_use(seam_buffer *buffer);

// After a wait: SEAM_ERROR_FILE if a file has changed that the finished work read in place. The
// thread that finds the change is told, and so is each that queued such work. If it `forgets` the
// change, only further work on that file brings this thread the error again.
seam_status sm_files_check_finished(seam_device *device, bool forgets);

#endif
