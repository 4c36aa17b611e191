// Hands out memory objects. A device may allow as few as 4096 allocations, so small objects are
// slots of a slab: a block cut into equal parts. Taking and returning a slot take constant time.
#include "backends/vulkan/driver.h"
#include "base/numbers.h"
#include "os/pages.h"

#include <stdlib.h>
#include <string.h>

// The most that Vulkan may ask of a binding's offset, and the largest non-coherent atom.
#define SLOT_UNIT ((size_t)256)
#define LARGEST_SLOT (2 * SM_MIB)
#define SMALLEST_SLAB (64 * SM_KIB)
#define LARGEST_SLAB (64 * SM_MIB)
#define MOST_SLOTS ((size_t)8192)

typedef struct sm_vk_slab {
    sm_vk_block block;
    sm_vk_shelf *shelf; // NULL if the block is one object's alone
    sm_link link;
    size_t slot_size, slot_count;
    size_t used;    // slots that are out
    size_t touched; // slots that have ever been
    sm_vk_memory *free;
    sm_vk_memory slots[];
} sm_vk_slab;

void sm_vk_store_init(sm_vk_store *store)
{
    sm_mutex_init(&store->lock);
    for (size_t kind = 0; kind < SM_COUNT(store->shelves); kind++)
        for (size_t i = 0; i < SM_VK_SLOT_SIZES; i++)
            sm_list_init(&store->shelves[kind][i].open);
}

// Slots have 1 to 8 units, and from there four sizes in each doubling, so at most a fifth is lost.
static size_t shelf_index(size_t size, size_t *slot_size)
{
    size_t step = SLOT_UNIT, doublings = 0;
    for (; size > 8 * step; step *= 2)
        doublings++;
    *slot_size = sm_round_up(size, step);
    return 4 * doublings + *slot_size / step - 1;
}

// Takes over `block`, even if it fails.
static seam_status new_slab(sm_vk_driver *driver, sm_vk_block *block, size_t slot_count,
                            sm_vk_slab **out)
{
    sm_vk_slab *slab = calloc(1, sizeof *slab + slot_count * sizeof(sm_vk_memory));
    if (!slab) {
        sm_vk_block_free(driver, block);
        return sm_fail_memory("a block of Vulkan memory");
    }
    slab->block = *block;
    slab->slot_size = block->size / slot_count;
    slab->slot_count = slot_count;
    sm_list_init(&slab->link);
    *out = slab;
    return SEAM_OK;
}

static sm_memory *take_slot(sm_vk_slab *slab, sm_memory_kind kind, size_t size)
{
    sm_vk_memory *slot = slab->free ? slab->free : &slab->slots[slab->touched++];
    slab->free = slot->next;
    if (++slab->used == slab->slot_count)
        sm_list_remove(&slab->link);

    const sm_vk_block *block = &slab->block;
    size_t offset = (size_t)(slot - slab->slots) * slab->slot_size;
    unsigned char *host = block->host ? block->host + offset : NULL;
    *slot = (sm_vk_memory){
        .base = {.kind = kind,
                 .size = size,
                 .host = kind == SM_MEMORY_DEVICE ? NULL : host,
                 .readable = kind == SM_MEMORY_DEVICE ? host : NULL,
                 .needs_map = host && !block->coherent},
        .buffer = block->buffer,
        .offset = offset,
        .address = block->address ? block->address + offset : 0,
        .atoms_memory = block->memory,
        .atoms_offset = offset,
        .atoms_size = slab->slot_size,
        .type_bit = block->type_bit,
        .is_foreign = block->is_foreign,
        .slab = slab,
    };
    return &slot->base;
}

static seam_status take_whole(sm_vk_driver *driver, sm_vk_block *block, sm_memory_kind kind,
                              size_t size, sm_memory **out)
{
    sm_vk_slab *slab;
    SM_TRY(new_slab(driver, block, 1, &slab));
    *out = take_slot(slab, kind, size);
    return SEAM_OK;
}

// Each new slab doubles the shelf, so that a few buffers waste little and many need few blocks.
static seam_status next_slab(sm_vk_driver *driver, sm_memory_kind kind, size_t slot_size,
                             size_t shelf_slots, sm_vk_slab **out)
{
    size_t count = SM_MAX(shelf_slots, sm_divide_up(SMALLEST_SLAB, slot_size));
    count = SM_MIN(count, SM_MIN(LARGEST_SLAB / slot_size, MOST_SLOTS));
    sm_vk_block block;
    seam_status status = sm_vk_block_alloc(driver, kind, count * slot_size, &block);
    while (status == SEAM_ERROR_NO_MEMORY && count > 1) {
        count /= 2;
        status = sm_vk_block_alloc(driver, kind, count * slot_size, &block);
    }
    SM_TRY(status);
    return new_slab(driver, &block, count, out);
}

seam_status sm_vk_memory_alloc(sm_driver *base, sm_memory_kind kind, size_t size, sm_memory **out)
{
    sm_vk_driver *driver = sm_vk_driver_of(base);
    if (size > LARGEST_SLOT) {
        sm_vk_block block;
        SM_TRY(sm_vk_block_alloc(driver, kind, sm_round_up(size, SLOT_UNIT), &block));
        return take_whole(driver, &block, kind, size, out);
    }
    sm_vk_store *store = &driver->store;
    size_t slot_size;
    sm_vk_shelf *shelf = &store->shelves[kind][shelf_index(size, &slot_size)];
    sm_vk_slab *slab;
    sm_mutex_lock(&store->lock);
    if (sm_list_empty(&shelf->open)) {
        size_t slots = shelf->slots;
        sm_mutex_unlock(&store->lock);
        SM_TRY(next_slab(driver, kind, slot_size, slots, &slab));
        sm_mutex_lock(&store->lock);
        // The slot comes from this slab even if another has opened: only its last slot frees one.
        slab->shelf = shelf;
        shelf->slots += slab->slot_count;
        sm_list_append(&shelf->open, &slab->link);
    } else {
        slab = SM_CONTAINER(shelf->open.next, sm_vk_slab, link);
    }
    *out = take_slot(slab, kind, size);
    sm_mutex_unlock(&store->lock);
    return SEAM_OK;
}

// Tells whether that was the slab's last slot, in which case it has left its shelf.
static bool return_slot(sm_vk_store *store, sm_vk_slab *slab, sm_vk_memory *slot)
{
    sm_mutex_lock(&store->lock);
    bool last = --slab->used == 0;
    if (last) {
        slab->shelf->slots -= slab->slot_count;
        sm_list_remove(&slab->link);
    } else {
        slot->next = slab->free;
        slab->free = slot;
        if (sm_list_empty(&slab->link))
            sm_list_append(&slab->shelf->open, &slab->link);
    }
    sm_mutex_unlock(&store->lock);
    return last;
}

void sm_vk_memory_free(sm_driver *base, sm_memory *memory)
{
    sm_vk_driver *driver = sm_vk_driver_of(base);
    sm_vk_memory *slot = (sm_vk_memory *)memory;
    sm_vk_slab *slab = slot->slab;
    if (!slab) {
        free(slot);
    } else if (!slab->shelf || return_slot(&driver->store, slab, slot)) {
        sm_vk_block_free(driver, &slab->block);
        free(slab);
    }
}

// ---- Other people's memory ---------------------------------------------------------------------

seam_status sm_vk_memory_import(sm_driver *base, sm_memory_kind kind, void *data, size_t size,
                                bool read_only, sm_memory **out)
{
    size_t granule = base->facts.sharing.granule;
    size_t lead = (uintptr_t)data % granule;
    size_t whole = sm_round_up(lead + size, granule);
    const sm_vk_rules *rules = &sm_vk_driver_of(base)->rules;
    size_t largest = (size_t)SM_MIN(base->facts.max_buffer, rules->largest_import);
    if (whole > largest)
        return sm_fail(SEAM_ERROR_LIMIT,
                       "in whole pages it has %zu bytes, and the largest import has %zu.", whole,
                       largest);
    // A shared range has been rounded out already. A download would reach a pinned one's
    // neighbours.
    if (!read_only && !sm_is_aligned((uintptr_t)data | size, rules->written_line))
        return sm_fail(SEAM_ERROR_UNSUPPORTED,
                       "this device writes whole lines, so the address and the size must be "
                       "multiples of %zu.",
                       rules->written_line);
    // Vulkan has no read-only import, so a GPU's driver locks the pages for writing. That copies a
    // private mapping of a file, and a refusal may come only at a submission, and lose the device.
    unsigned char *first = (unsigned char *)data - lead;
    if (read_only && base->facts.sharing.locks_pages && !sm_pages_are_anonymous(first, whole, true))
        return sm_fail(SEAM_ERROR_UNSUPPORTED,
                       "Vulkan locks pages for writing, and these may be read-only or a file's.");
    if (rules->refusal_lingers && sm_pages_are_shared_file(first, whole))
        return sm_fail(SEAM_ERROR_UNSUPPORTED,
                       "this driver cannot lock a shared mapping of a file.");
    sm_vk_block block;
    SM_TRY(sm_vk_block_import(sm_vk_driver_of(base), first, whole, &block));
    return take_whole(sm_vk_driver_of(base), &block, kind, whole, out);
}

seam_status sm_vk_memory_import_handle(sm_driver *base, const sm_handle *handle, void *data,
                                       size_t size, bool read_only, sm_memory **out)
{
    (void)read_only; // the descriptor's own mode tells the driver
    sm_vk_driver *driver = sm_vk_driver_of(base);
    // A dma-buf has whole pages, so there is room for a word that holds the last bytes.
    sm_vk_block block;
    SM_TRY(sm_vk_block_import_dmabuf(driver, handle->as.fd, data, sm_round_up(size, 16), &block));
    return take_whole(driver, &block, SM_MEMORY_SHARED, block.size, out);
}

static seam_status check_adopted_range(const sm_facts *facts, const seam_vulkan_buffer_desc *desc)
{
    const VkBufferUsageFlags needed = VK_BUFFER_USAGE_STORAGE_BUFFER_BIT |
                                      VK_BUFFER_USAGE_TRANSFER_SRC_BIT |
                                      VK_BUFFER_USAGE_TRANSFER_DST_BIT;
    size_t alignment = SM_MAX(facts->binding_alignment, 16);
    if (!desc->buffer || desc->size == 0 || desc->size > SIZE_MAX / 2)
        return sm_fail(SEAM_ERROR_INVALID, "a VkBuffer to adopt needs its handle and its size in "
                                           "bytes, which is neither 0 nor VK_WHOLE_SIZE.");
    if ((desc->usage & needed) != needed)
        return sm_fail(SEAM_ERROR_INVALID,
                       "the VkBuffer's usage is 0x%x. Create it with STORAGE_BUFFER, TRANSFER_SRC "
                       "and TRANSFER_DST usage (0x%x), and say so in `usage`.",
                       desc->usage, needed);
    if (desc->offset % alignment)
        return sm_fail(SEAM_ERROR_INVALID,
                       "offset %llu of the VkBuffer is not a multiple of %zu. Adopt from one that "
                       "is, and use seam_range.",
                       (unsigned long long)desc->offset, alignment);
    return SEAM_OK;
}

static seam_status check_adopted_mapping(const seam_vulkan_buffer_desc *desc, VkDeviceSize atom)
{
    if (!(desc->memory_properties & VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT))
        return sm_fail(SEAM_ERROR_INVALID,
                       "the VkBuffer has a mapping, but `memory_properties` (0x%x) lacks "
                       "HOST_VISIBLE. Give the flags of its memory type.",
                       desc->memory_properties);
    if (desc->memory_properties & VK_MEMORY_PROPERTY_HOST_COHERENT_BIT)
        return SEAM_OK;
    if (!desc->memory || desc->memory_offset % atom || desc->size % atom)
        return sm_fail(SEAM_ERROR_INVALID,
                       "non-coherent memory is flushed in atoms of %llu bytes. Give `memory`, and "
                       "make `memory_offset` (%llu) and `size` (%llu) multiples of that.",
                       (unsigned long long)atom, (unsigned long long)desc->memory_offset,
                       (unsigned long long)desc->size);
    return SEAM_OK;
}

seam_status sm_vk_memory_adopt(sm_driver *base, const void *native, sm_memory **out)
{
    const sm_vk_driver *driver = sm_vk_driver_of(base);
    const seam_vulkan_buffer_desc *desc = native;
    SM_TRY(check_adopted_range(&base->facts, desc));
    if (desc->mapping)
        SM_TRY(check_adopted_mapping(desc, driver->limits.nonCoherentAtomSize));
    sm_vk_memory *memory = malloc(sizeof *memory);
    if (!memory)
        return sm_fail_memory("an adopted buffer");

    bool coherent = desc->memory_properties & VK_MEMORY_PROPERTY_HOST_COHERENT_BIT;
    bool addressed = desc->usage & VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT;
    VkDeviceAddress address = addressed ? sm_vk_buffer_address(driver, desc->buffer) : 0;
    *memory = (sm_vk_memory){
        .base = {.kind = desc->mapping ? SM_MEMORY_SHARED : SM_MEMORY_DEVICE,
                 .size = (size_t)desc->size,
                 .host = desc->mapping,
                 .needs_map = desc->mapping && !coherent},
        .buffer = desc->buffer,
        .offset = desc->offset,
        .address = address ? address + desc->offset : 0,
        .atoms_memory = desc->memory,
        .atoms_offset = desc->memory_offset,
        .atoms_size = desc->size,
        .no_uniforms = !(desc->usage & VK_BUFFER_USAGE_UNIFORM_BUFFER_BIT),
    };
    *out = &memory->base;
    // The owner's stores may still be in the CPU's caches, where the first invalidation would
    // drop them.
    seam_status status =
        memory->base.needs_map ? sm_vk_mapping_end(base, *out, SEAM_ACCESS_WRITE) : SEAM_OK;
    if (status != SEAM_OK)
        free(memory);
    return status;
}

// ---- Use ---------------------------------------------------------------------------------------

void sm_vk_memory_binding(sm_driver *base, sm_place place, seam_binding *out)
{
    (void)base;
    const sm_vk_memory *memory = sm_vk_memory_of(place.memory);
    memcpy(&out->handle, &memory->buffer, sizeof out->handle);
    out->offset = memory->offset + place.offset;
    out->address = memory->address ? memory->address + place.offset : 0;
}

seam_status sm_vk_mapping_sync(sm_driver *base, sm_place place, size_t size, seam_access access)
{
    sm_vk_driver *driver = sm_vk_driver_of(base);
    const sm_vk_memory *memory = sm_vk_memory_of(place.memory);
    VkMappedMemoryRange range = {.sType = VK_STRUCTURE_TYPE_MAPPED_MEMORY_RANGE,
                                 .memory = memory->atoms_memory,
                                 .offset = memory->atoms_offset + place.offset,
                                 .size = size};
    if (access == SEAM_ACCESS_WRITE)
        SM_VK_TRY(&driver->vk, FlushMappedMemoryRanges, driver->device, 1, &range);
    else
        SM_VK_TRY(&driver->vk, InvalidateMappedMemoryRanges, driver->device, 1, &range);
    return SEAM_OK;
}

static seam_status sync_whole(sm_driver *base, sm_memory *memory, seam_access access)
{
    return sm_vk_mapping_sync(base, (sm_place){memory, 0},
                              (size_t)sm_vk_memory_of(memory)->atoms_size, access);
}

// A writer invalidates too: it may change part of an atom, and the flush sends all of it.
seam_status sm_vk_mapping_begin(sm_driver *base, sm_memory *memory, seam_access access,
                                uint64_t deadline, unsigned char **data)
{
    (void)deadline;
    (void)access;
    *data = memory->host;
    return sync_whole(base, memory, SEAM_ACCESS_READ);
}

seam_status sm_vk_mapping_end(sm_driver *base, sm_memory *memory, seam_access access)
{
    return access == SEAM_ACCESS_WRITE ? sync_whole(base, memory, access) : SEAM_OK;
}
