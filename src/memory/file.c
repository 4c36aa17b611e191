// A file counts as changed when its size or its time of modification has.
#include "memory/file.h"

#include <stdatomic.h>
#include <string.h>

static _Atomic size_t files_open; // in the process

// Some file systems give a file other numbers when it is renamed.
static bool is_unchanged(const sm_file_info *a, const sm_file_info *b)
{
    return a->size == b->size && a->modified_ns == b->modified_ns;
}

static bool is_same(const sm_file_info *a, const sm_file_info *b)
{
    return a->volume == b->volume && a->inode == b->inode && is_unchanged(a, b);
}

static sm_file *find(seam_device *device, const sm_file_info *info)
{
    sm_file *found = NULL;
    sm_device_lock(device);
    // The newest come first, since buffers tend to be loaded a file at a time.
    sm_link *files = &device->memory.files;
    for (sm_link *link = files->previous; link != files && !found; link = link->previous)
        if (is_same(&SM_CONTAINER(link, sm_file, in_device)->info, info))
            found = SM_CONTAINER(link, sm_file, in_device);
    if (found)
        found->users++;
    sm_device_unlock(device);
    return found;
}

seam_status sm_file_hold(seam_device *device, int fd, const sm_file_info *info, const char *name,
                         sm_file **out)
{
    if ((*out = find(device, info)))
        return SEAM_OK;
    sm_file *file = malloc(sizeof *file + strlen(name) + 1);
    if (!file)
        return sm_fail_memory("a file's records");
    *file = (sm_file){.device = device, .users = 1, .info = *info};
    if (++files_open > sm_file_limit() / 4 || sm_file_reopen(fd, &file->fd) != 0) {
        files_open--;
        free(file);
        return SEAM_OK;
    }
    memcpy(file->name, name, strlen(name) + 1);
    sm_list_init(&file->in_device);
    sm_list_init(&file->in_use);
    sm_list_init(&file->mappings);
    sm_file_await_tick(info);
    sm_device_lock(device);
    sm_list_append(&device->memory.files, &file->in_device);
    sm_device_unlock(device);
    *out = file;
    return SEAM_OK;
}

void sm_file_drop(sm_file *file)
{
    if (!file || --file->users > 0)
        return;
    sm_list_remove(&file->in_device);
    sm_list_remove(&file->in_use);
    sm_file_close(file->fd);
    files_open--;
    free(file);
}

seam_status sm_file_refuse(const sm_file *file)
{
    return sm_fail(SEAM_ERROR_FILE,
                   "%s has changed since it was loaded, or can no longer be read. Load it again, "
                   "and release its buffers before you save over it.",
                   file->name);
}

static bool has_changed(const sm_file *file)
{
    sm_file_info now;
    return sm_file_describe(file->fd, &now) != 0 || !is_unchanged(&now, &file->info);
}

seam_status sm_file_check(const sm_file *file)
{
    return file && has_changed(file) ? sm_file_refuse(file) : SEAM_OK;
}

// Reading a mapping past its file's end kills the process. So work that has been queued on a file
// that was then cut short reads zeros there, and the wait for it fails.
static void blank_lost_pages(sm_timeline *timeline)
{
    seam_device *device = SM_CONTAINER(timeline, seam_device, timeline);
    SM_LIST_EACH (link, &device->memory.files_in_use) {
        const sm_file *file = SM_CONTAINER(link, sm_file, in_use);
        sm_file_info now;
        if (file->last_read <= sm_timeline_signalled(timeline, SM_LANE_WORK) ||
            sm_file_describe(file->fd, &now) != 0 || now.size >= file->info.size)
            continue;
        SM_LIST_EACH (entry, &file->mappings) {
            const seam_buffer *buffer = SM_CONTAINER(entry, seam_buffer, from.in_file);
            const sm_pages *pages = &buffer->from.pages;
            uint64_t start = buffer->from.offset - (uint64_t)(buffer->host - pages->data);
            sm_pages_blank(pages, (size_t)SM_MIN(now.size - SM_MIN(now.size, start), pages->size));
        }
    }
}

static uint64_t this_thread(void)
{
    return UINT64_C(1) << sm_thread_id() % 64;
}

void sm_file_record_use(seam_buffer *buffer)
{
    seam_device *device = buffer->device;
    sm_file *file = buffer->from.file;
    file->last_read = sm_device_latest(device);
    if (!file->readers)
        file->first_read = file->last_read;
    file->readers |= this_thread();
    sm_list_append(&device->memory.files_in_use, &file->in_use);
    sm_list_append(&file->mappings, &buffer->from.in_file);
    device->timeline.starting = blank_lost_pages;
}

seam_status sm_files_check_finished(seam_device *device, bool forgets)
{
    seam_status status = SEAM_OK;
    sm_link *in_use = &device->memory.files_in_use;
    uint64_t reached = sm_timeline_reached(&device->timeline, SM_LANE_WORK);
    for (sm_link *link = in_use->next; link != in_use && status == SEAM_OK;) {
        sm_file *file = SM_CONTAINER(link, sm_file, in_use);
        link = link->next;
        if (file->readers && file->first_read <= reached) {
            if (has_changed(file))
                file->untold |= file->readers | this_thread();
            file->first_read = reached + 1;
            if (file->last_read <= reached)
                file->readers = 0;
        }
        if (file->untold & this_thread())
            status = sm_file_refuse(file);
        if (forgets)
            file->untold &= ~this_thread();
        if (!file->readers && !file->untold)
            sm_list_remove(&file->in_use);
    }
    return status;
}
