// Native scopes, as far as they are the same on every API.
#include "harness/rig.h"

static void end_quietly(void *scope)
{
    seam_native_end(scope);
}

static seam_scope *begin(const seam_arg *uses, size_t count, seam_binding *bindings)
{
    seam_scope *scope;
    OK(seam_native_begin(device, uses, count, bindings, &scope));
    defer(end_quietly, scope);
    return scope;
}

static void end(seam_scope *scope)
{
    forget(scope);
    OK(seam_native_end(scope));
}

static void written_buffer_is_busy(void)
{
    seam_binding binding;
    seam_scope *another;
    seam_buffer *buffer = make_words(64, 0, 1), *other = alloc(device, 256, 0);
    seam_span span = seam_all(buffer);
    seam_arg writes = seam_writes(span), reads = seam_reads(span);
    seam_buffer_set_label(buffer, "lent");
    seam_scope *scope = begin(&writes, 1, &binding);
    CHECK(binding.size == 256 && (binding.handle || binding.address));
    REFUSED(seam_fill(span, "x", 1), SEAM_ERROR_BUSY, "lent");
    REFUSED(seam_copy(seam_all(other), span), SEAM_ERROR_BUSY, "lent");
    REFUSED(seam_native_begin(device, &reads, 1, &binding, &another), SEAM_ERROR_BUSY, "lent");
    if (!(current->flags & SEAM_DEVICE_ONLY))
        REFUSED(seam_host_access(span, SEAM_ACCESS_READ, NULL), SEAM_ERROR_BUSY, "lent");
    if (current->wrapped)
        REFUSED(seam_buffer_release(buffer), SEAM_ERROR_BUSY, "lent");

    fill_words(seam_all(other), 5);
    finish();
    CHECK_WORDS(peek(seam_all(other)), 64, 5, 0);
    end(scope);
    add_to(span, 1);
    finish();
    CHECK_WORDS(peek(span), 64, 1, 1);
}

static void read_buffer_may_be_read(void)
{
    seam_binding binding;
    seam_span span = seam_all(make_words(64, 0, 1));
    seam_arg reads = seam_reads(span);
    seam_scope *first = begin(&reads, 1, &binding), *second = begin(&reads, 1, &binding);
    CHECK_WORDS(device_view(span), 64, 0, 1);
    OK(seam_host_access(span, SEAM_ACCESS_READ, NULL));
    end(first);
    REFUSED(seam_fill(span, "x", 1), SEAM_ERROR_BUSY, "");
    REFUSED(seam_host_access(span, SEAM_ACCESS_WRITE, NULL), SEAM_ERROR_BUSY, "");
    end(second);
    finish();
    poke(span, words(64, 7, 0));
    CHECK_WORDS(device_view(span), 64, 7, 0);
}

static void allocation_outlives_its_release(void)
{
    seam_binding binding;
    seam_buffer *buffer = make(256, NULL);
    seam_arg writes = seam_writes(seam_all(buffer));
    seam_scope *scope = begin(&writes, 1, &binding);
    release(buffer);
    CHECK_EQ(seam_device_stat(device, SEAM_STAT_BUFFERS), 1);
    end(scope);
}

static void scope_with_no_uses(void)
{
    end(begin(NULL, 0, NULL));
    finish();
}

// Only the CPU device has native work that needs no header.
static void native_writes_come_home(void)
{
    if (strcmp(seam_device_api(device), "cpu") != 0)
        skip_case("native work on %s needs that API", seam_device_api(device));
    seam_binding bindings[2];
    seam_buffer *in = make_words(64, 0, 1), *out = make_words(64, 9, 0);
    add_to(seam_all(in), 100);
    seam_arg uses[] = {seam_reads(seam_range(in, 64, 64)), seam_writes(seam_range(out, 128, 128))};
    seam_scope *scope = begin(uses, 2, bindings);
    finish();
    memcpy((void *)(uintptr_t)bindings[1].address, (void *)(uintptr_t)bindings[0].address, 64);
    end(scope);
    finish();
    uint32_t *want = words(64, 9, 0);
    memcpy(want + 32, words(16, 116, 1), 64);
    CHECK_BYTES(peek(seam_all(out)), want, 256);
}

static const test_case cases[] = {
    CASE(written_buffer_is_busy, WRITABLE),
    CASE(read_buffer_may_be_read, WRITABLE | HOSTED),
    CASE(allocation_outlives_its_release, ALLOCATED | WRITABLE),
    CASE(scope_with_no_uses, ONCE),
    CASE(native_writes_come_home, WRITABLE),
};
TOPIC(scopes, cases);
