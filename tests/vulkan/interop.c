// memseam/vulkan.h: adopted devices and buffers, and scopes.
#include "rig.h"

#define SIZE ((size_t)4096)

static int locks, unlocks;

static void count_lock(void *user)
{
    assert_ptr_equal(user, &locks);
    assert_int_equal(locks++, unlocks);
}

static void count_unlock(void *user)
{
    (void)user;
    unlocks++;
}

// A second Vulkan device, with no extension and no feature.
static seam_vulkan_device_desc plain_device(void)
{
    VkDeviceQueueCreateInfo queue = {.sType = VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO,
                                     .queueFamilyIndex = native.queue_family,
                                     .queueCount = 1,
                                     .pQueuePriorities = &(float){1}};
    VkDeviceCreateInfo info = {.sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
                               .queueCreateInfoCount = 1,
                               .pQueueCreateInfos = &queue};
    seam_vulkan_device_desc desc = native;
    assert_vk(VK(CreateDevice)(native.physical_device, &info, NULL, &desc.device));
    VK(GetDeviceQueue)(desc.device, desc.queue_family, 0, &desc.queue);
    desc.create_info = NULL;
    desc.lock_queue = count_lock;
    desc.unlock_queue = count_unlock;
    desc.user = &locks;
    return desc;
}

static void an_adopted_device_stays_the_callers(void **state)
{
    (void)state;
    seam_vulkan_device_desc desc = plain_device(), given;
    own_buffer own = own_buffer_create(desc.device, SIZE, VK_MEMORY_PROPERTY_HOST_COHERENT_BIT);
    for (uint32_t round = 1; round <= 2; round++) {
        seam_device *adopted;
        seam_buffer *buffer;
        assert_ok(seam_vulkan_device_adopt(&desc, &adopted));
        assert_ok(seam_vulkan_device_native(adopted, &given));
        assert_ptr_equal(given.queue, desc.queue);
        assert_ok(seam_vulkan_buffer_adopt(adopted, &own.desc, 0, &buffer));
        seam_kernel *add = make_kernel(adopted, &add_shader);

        int before = locks;
        VkCommandPool pool = own_fill(&desc, own.desc.buffer, 40 * round, VK_NULL_HANDLE);
        queue_add(add, seam_all(buffer), 2);
        assert_ok(seam_buffer_release(buffer));
        assert_words(own.desc.mapping, SIZE / 4, 40 * round + 2);
        assert_true(locks > before && locks == unlocks);
        seam_kernel_release(add);
        seam_device_close(adopted);
        VK(DestroyCommandPool)(desc.device, pool, NULL);
    }
    own_buffer_destroy(&own);
    VK(DestroyDevice)(desc.device, NULL);
}

static void only_what_the_owner_enabled_is_used(void **state)
{
    (void)state;
    seam_vulkan_device_desc desc = plain_device();
    seam_device *adopted;
    seam_kernel *kernel;
    seam_buffer *buffer;
    uint32_t *words = seam_host_alloc(SIZE);
    assert_ok(seam_vulkan_device_adopt(&desc, &adopted));
    assert_refused(seam_kernel_create(adopted, &chase_shader, &kernel), SEAM_ERROR_UNSUPPORTED,
                   "bufferDeviceAddress");
    assert_refused(seam_buffer_wrap(adopted, words, SIZE, SEAM_IN_PLACE, &buffer),
                   SEAM_ERROR_NOT_SHARED, "");
    assert_ok(seam_buffer_wrap(adopted, words, SIZE, 0, &buffer));
    kernel = make_kernel(adopted, &add_shader);
    queue_add(kernel, seam_all(buffer), 9);
    assert_ok(seam_buffer_release(buffer));
    assert_words(words, SIZE / 4, 9);
    seam_host_free(words);
    seam_kernel_release(kernel);
    seam_device_close(adopted);
    VK(DestroyDevice)(desc.device, NULL);
}

// The validation layer judges the buffer's usage.
static void our_buffers_serve_as_uniforms_and_vertices(void **state)
{
    (void)state;
    VkQueueFamilyProperties families[16];
    VK(GetPhysicalDeviceQueueFamilyProperties)(native.physical_device, &(uint32_t){16}, families);
    seam_buffer *buffer = make_buffer(device, SIZE, 0);
    seam_binding binding;
    seam_scope *scope;
    VkCommandBuffer commands;
    assert_ok(
        seam_native_begin(device, (seam_arg[]){seam_reads(seam_all(buffer))}, 1, &binding, &scope));
    assert_ok(seam_vulkan_scope_commands(scope, &commands));
    VkBuffer handle = seam_vulkan_buffer(&binding);
    if (families[native.queue_family].queueFlags & VK_QUEUE_GRAPHICS_BIT) {
        VK(CmdBindVertexBuffers)(commands, 0, 1, &handle, &binding.offset);
        VK(CmdBindIndexBuffer)(commands, handle, binding.offset, VK_INDEX_TYPE_UINT32);
    }
    assert_ok(seam_native_end(scope));

    // A span that needs no copy is bound as a uniform block where it lies.
    seam_kernel *kernel = make_kernel(device, &uniform_shader);
    uint64_t realigned = seam_device_stat(device, SEAM_STAT_BYTES_REALIGNED);
    seam_arg args[] = {seam_writes(seam_range(buffer, 256, 4)),
                       seam_reads(seam_range(buffer, 0, 4))};
    assert_ok(seam_fill(args[1].as.span, &(uint32_t){9}, 4));
    assert_ok(seam_dispatch(kernel, seam_grid1(1), args, 2));
    assert_span(args[0].as.span, 9);
    assert_int_equal(seam_device_stat(device, SEAM_STAT_BYTES_REALIGNED), realigned);
    seam_kernel_release(kernel);
    assert_ok(seam_buffer_release(buffer));
}

static void wrong_devices_are_refused(void **state)
{
    (void)state;
    seam_device *made;
    seam_vulkan_device_desc desc = native;
    assert_refused(seam_vulkan_device_adopt(NULL, &made), SEAM_ERROR_INVALID, "desc");
    desc.queue = VK_NULL_HANDLE;
    assert_refused(seam_vulkan_device_adopt(&desc, &made), SEAM_ERROR_INVALID, "queue");
    desc = native;
    desc.queue_family = 99;
    assert_refused(seam_vulkan_device_adopt(&desc, &made), SEAM_ERROR_INVALID, "family 99");
    desc = native;
    desc.api_version = VK_API_VERSION_1_0;
    assert_refused(seam_vulkan_device_adopt(&desc, &made), SEAM_ERROR_UNSUPPORTED, "1.1");
    desc = native;
    desc.unlock_queue = NULL;
    assert_refused(seam_vulkan_device_adopt(&desc, &made), SEAM_ERROR_INVALID, "unlock_queue");
    assert_null(made);

    assert_ok(seam_device_open("cpu", &made));
    assert_int_not_equal(seam_vulkan_device_native(made, &desc), SEAM_OK);
    seam_device_close(made);
}

// Cached memory is not coherent on the model of that name.
static void part_of_a_mapped_buffer_is_shared(void **state)
{
    (void)state;
    own_buffer own = own_buffer_create(native.device, 3 * SIZE, VK_MEMORY_PROPERTY_HOST_CACHED_BIT);
    uint32_t *words = memset(own.desc.mapping, 1, 3 * SIZE);
    seam_vulkan_buffer_desc middle = own.desc;
    middle.offset = middle.memory_offset = middle.size = SIZE;
    middle.mapping = words + SIZE / 4;
    seam_buffer *buffer;
    assert_ok(seam_vulkan_buffer_adopt(device, &middle, 0, &buffer));
    assert_int_equal(seam_buffer_placement(buffer), SEAM_PLACED_SHARED);
    assert_ptr_equal(seam_buffer_data(buffer), middle.mapping);

    seam_kernel *add = make_kernel(device, &add_shader);
    queue_add(add, seam_all(buffer), 1);
    assert_ok(seam_finish(device));
    assert_words(middle.mapping, SIZE / 4, 0x01010102);
    memset(middle.mapping, 0, SIZE);
    queue_add(add, seam_all(buffer), 7);
    assert_ok(seam_buffer_release(buffer));
    assert_words(words, SIZE / 4, 0x01010101);
    assert_words(middle.mapping, SIZE / 4, 7);
    assert_words(words + SIZE / 2, SIZE / 4, 0x01010101);
    seam_kernel_release(add);
    own_buffer_destroy(&own);
}

static void an_unmapped_buffer_is_device_only(void **state)
{
    (void)state;
    own_buffer own = own_buffer_create(native.device, SIZE, 0);
    seam_vulkan_buffer_desc desc = own.desc;
    desc.mapping = NULL;
    seam_buffer *buffer;
    assert_ok(seam_vulkan_buffer_adopt(device, &desc, 0, &buffer));
    assert_int_equal(seam_buffer_placement(buffer), SEAM_PLACED_DEVICE);
    assert_ok(seam_fill(seam_all(buffer), &(uint32_t){77}, 4));
    assert_span(seam_all(buffer), 77);
    assert_ok(seam_buffer_release(buffer));
    own_buffer_destroy(&own);
}

static void assert_not_adopted(seam_vulkan_buffer_desc desc, const char *text)
{
    seam_buffer *buffer;
    assert_refused(seam_vulkan_buffer_adopt(device, &desc, 0, &buffer), SEAM_ERROR_INVALID, text);
    assert_null(buffer);
}

static void wrong_buffers_are_refused(void **state)
{
    (void)state;
    own_buffer own = own_buffer_create(native.device, SIZE, 0);
    seam_vulkan_buffer_desc wrong[] = {own.desc, own.desc, own.desc, own.desc, own.desc};
    wrong[0].size = VK_WHOLE_SIZE;
    assert_not_adopted(wrong[0], "VK_WHOLE_SIZE");
    wrong[1].usage = VK_BUFFER_USAGE_STORAGE_BUFFER_BIT;
    assert_not_adopted(wrong[1], "TRANSFER_SRC");
    wrong[2].offset = 4;
    assert_not_adopted(wrong[2], "offset 4");
    wrong[3].memory_properties = 0;
    assert_not_adopted(wrong[3], "HOST_VISIBLE");
    wrong[4].memory_properties = VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT;
    wrong[4].memory = VK_NULL_HANDLE;
    assert_not_adopted(wrong[4], "atoms");
    own_buffer_destroy(&own);
}

// Copies the first half of the buffer to the second, and leaves the scope open.
static seam_scope *copy_in_scope(seam_buffer *buffer)
{
    seam_arg uses[] = {seam_reads(seam_range(buffer, 0, SIZE)),
                       seam_overwrites(seam_range(buffer, SIZE, SIZE))};
    seam_binding at[2];
    seam_scope *scope;
    VkCommandBuffer commands;
    assert_ok(seam_native_begin(device, uses, 2, at, &scope));
    assert_ok(seam_vulkan_scope_commands(scope, &commands));
    VkBufferCopy region = {at[0].offset, at[1].offset, at[0].size};
    VK(CmdCopyBuffer)(commands, seam_vulkan_buffer(&at[0]), seam_vulkan_buffer(&at[1]), 1, &region);
    return scope;
}

static void scopes_run_between_the_work_around_them(void **state)
{
    (void)state;
    seam_kernel *add = make_kernel(device, &add_shader);
    seam_buffer *first = make_buffer(device, 2 * SIZE, 0);
    seam_buffer *second = make_buffer(device, 2 * SIZE, SEAM_MIRROR);
    seam_buffer *bystander = make_buffer(device, SIZE, 0);
    queue_add(add, seam_range(first, 0, SIZE), 10);
    memset(seam_buffer_data(second), 2, SIZE);
    seam_scope *outer = copy_in_scope(first), *inner = copy_in_scope(second);

    // Other work goes on meanwhile, and may be waited for.
    queue_add(add, seam_all(bystander), 3);
    assert_span(seam_all(bystander), 3);

    assert_ok(seam_native_end(outer));
    queue_add(add, seam_all(first), 1);
    assert_ok(seam_native_end(inner));
    assert_span(seam_all(first), 11);
    assert_span(seam_all(second), 0x02020202);
    assert_ok(seam_buffer_release(first));
    assert_ok(seam_buffer_release(second));
    assert_ok(seam_buffer_release(bystander));
    seam_kernel_release(add);
}

static void a_binding_has_an_address(void **state)
{
    (void)state;
    if (on_model("worst"))
        skip();
    seam_buffer *before = make_buffer(device, 64, SEAM_DEVICE_ONLY);
    seam_buffer *buffer = make_buffer(device, 64, SEAM_DEVICE_ONLY);
    seam_arg use = seam_writes(seam_range(buffer, 16, 4));
    seam_binding binding;
    seam_scope *scope;
    assert_ok(seam_native_begin(device, &use, 1, &binding, &scope));
    assert_ok(seam_native_end(scope));
    assert_int_not_equal(binding.address, 0);

    seam_kernel *chase = make_kernel(device, &chase_shader);
    seam_arg address = seam_value(&binding.address, sizeof binding.address);
    assert_ok(seam_fill(seam_all(buffer), &(uint32_t){21}, 4));
    assert_ok(seam_dispatch(chase, seam_grid1(1), &address, 1));
    assert_span(seam_range(buffer, 16, 4), 42);
    assert_span(seam_range(buffer, 0, 16), 21);
    seam_kernel_release(chase);
    assert_ok(seam_buffer_release(before));
    assert_ok(seam_buffer_release(buffer));
}

int run_interop_tests(void)
{
    const struct CMUnitTest interop[] = {
        cmocka_unit_test(an_adopted_device_stays_the_callers),
        cmocka_unit_test(only_what_the_owner_enabled_is_used),
        cmocka_unit_test(our_buffers_serve_as_uniforms_and_vertices),
        cmocka_unit_test(wrong_devices_are_refused),
        cmocka_unit_test(part_of_a_mapped_buffer_is_shared),
        cmocka_unit_test(an_unmapped_buffer_is_device_only),
        cmocka_unit_test(wrong_buffers_are_refused),
        cmocka_unit_test(scopes_run_between_the_work_around_them),
        cmocka_unit_test(a_binding_has_an_address),
    };
    return cmocka_run_group_tests(interop, NULL, NULL);
}
