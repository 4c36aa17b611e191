// Sorting on the device: a radix sort of four passes, lowest byte first. No group ever waits for
// another, so it is safe on devices that promise no progress between groups. The host knows only
// the most keys that there may be, and launches for those.
#include "kernels/builtin.h"
#include "work/queue.h"

#define MOST_BYTES (2 * SM_GIB - 4)
#define MOST_GROUPS 1536    // about two waves of the scatter kernel on the largest GPUs
#define KEYS_PER_GROUP 3840 // at least: two tiles
#define DIGITS 256

typedef enum step {
    COUNT,
    SCAN,
    SCATTER,
    UNIQUE_COUNT,
    UNIQUE_PACK
} step;

static const seam_kernel_desc *const descs[] = {&sm_sort_count_kernel, &sm_sort_scan_kernel,
                                                &sm_sort_scatter_kernel, &sm_unique_count_kernel,
                                                &sm_unique_pack_kernel};

typedef struct sort {
    sm_work work;
    sm_encoder *encoder;
    bool unique;
    size_t size; // of the keys
    sm_place home, count;
    bool realigns; // the keys cannot be bound at home
    sm_place keys, spare, table;
    sm_sort_values values;
} sort;

static size_t table_size(const sort *job)
{
    return SM_SORT_ROWS_AT + (size_t)DIGITS * job->values.groups * sizeof(uint32_t);
}

static seam_status reserve(sm_work *work)
{
    sort *job = SM_CONTAINER(work, sort, work);
    job->keys = job->home;
    if (job->realigns)
        SM_TRY(sm_work_scratch(work, job->size, &job->keys));
    SM_TRY(sm_work_scratch(work, job->size, &job->spare));
    return sm_work_scratch(work, table_size(job), &job->table);
}

static seam_status run(sort *job, step which, size_t groups, sm_place to, sm_place from)
{
    sm_operand operands[] = {sm_memory_operand(to, job->size, true),
                             sm_memory_operand(from, job->size, false),
                             sm_memory_operand(job->table, table_size(job), true),
                             sm_value_operand(&job->values, sizeof job->values)};
    SM_TRY(sm_encode_builtin(job->encoder, descs[which], seam_grid1(groups), operands,
                             SM_COUNT(operands)));
    // The other steps write only scratch memory, whatever they are given.
    if ((which == SCATTER || which == UNIQUE_PACK) && to.memory == job->home.memory)
        job->encoder->has_written = true;
    job->work.dispatches += job->encoder->rehearses;
    return SEAM_OK;
}

static seam_status sort_by_digit(sort *job, uint32_t shift, sm_place to, sm_place from)
{
    job->values.shift = shift;
    SM_TRY(run(job, COUNT, job->values.groups, to, from));
    SM_TRY(run(job, SCAN, DIGITS, to, from));
    return run(job, SCATTER, job->values.groups, to, from);
}

static seam_status drop_repeats(sort *job)
{
    SM_TRY(run(job, UNIQUE_COUNT, job->values.groups, job->spare, job->keys));
    SM_TRY(run(job, SCAN, 1, job->spare, job->keys));
    SM_TRY(run(job, UNIQUE_PACK, job->values.groups, job->keys, job->spare));
    SM_TRY(sm_encode_copy(job->encoder, job->count,
                          (sm_place){job->table.memory, SM_SORT_TOTALS_AT}, sizeof(uint32_t)));
    job->encoder->has_written = true;
    return SEAM_OK;
}

static seam_status realign(const sort *job, sm_place to, sm_place from)
{
    return job->realigns ? sm_encode_copy(job->encoder, to, from, job->size) : SEAM_OK;
}

static seam_status encode(sm_work *work, sm_encoder *encoder)
{
    sort *job = SM_CONTAINER(work, sort, work);
    job->encoder = encoder;
    SM_TRY(sm_encode_copy(encoder, job->table, job->count, sizeof(uint32_t)));
    SM_TRY(realign(job, job->keys, job->home));
    for (uint32_t shift = 0; shift < 32; shift += 16) {
        SM_TRY(sort_by_digit(job, shift, job->spare, job->keys));
        SM_TRY(sort_by_digit(job, shift + 8, job->keys, job->spare));
    }
    if (job->unique)
        SM_TRY(drop_repeats(job));
    return realign(job, job->home, job->keys);
}

static seam_status check_sizes(const char *caller, seam_span keys, seam_span count)
{
    const sm_facts *facts = &keys.buffer->device->driver->facts;
    size_t most = SM_MIN(facts->max_binding, MOST_BYTES);
    if (keys.size % sizeof(uint32_t) != 0 || count.size != sizeof(uint32_t))
        return sm_fail(SEAM_ERROR_INVALID,
                       "%s: the keys have %zu bytes and the count %zu. Give whole uint32_t keys, "
                       "and one uint32_t.",
                       caller, keys.size, count.size);
    if (keys.size > most)
        return sm_fail(SEAM_ERROR_LIMIT,
                       "%s: %zu bytes of keys is above the limit here of %zu. Sort smaller spans.",
                       caller, keys.size, most);
    if (keys.buffer == count.buffer && keys.offset == count.offset && keys.size == count.size)
        return sm_fail(SEAM_ERROR_OVERLAP, "%s: the count is the key. Keep it elsewhere.", caller);
    return SEAM_OK;
}

static seam_status queue_sort(const char *caller, seam_span keys, seam_span count, bool unique)
{
    SM_TRY(sm_span_check(keys, caller));
    sm_use uses[2];
    sort job = {.unique = unique, .size = keys.size};
    sm_work_init(&job.work, keys.buffer->device, caller, uses, encode);
    job.work.reserve = reserve;
    job.work.recordable = true;
    SM_TRY(sm_work_add(&job.work, caller, SEAM_ARG_WRITES, keys));
    SM_TRY(sm_work_add(&job.work, caller, unique ? SEAM_ARG_WRITES : SEAM_ARG_READS, count));
    SM_TRY(check_sizes(caller, keys, count));
    if (keys.size == 0)
        return unique ? seam_fill(count, &(uint32_t){0}, sizeof(uint32_t)) : SEAM_OK;

    job.home = sm_buffer_place(keys.buffer, keys.offset);
    job.count = sm_buffer_place(count.buffer, count.offset);
    job.realigns = !sm_use_can_bind(&uses[0], sizeof(uint32_t));
    uses[0].realigned = job.realigns ? 2 * keys.size : 0;
    job.values.capacity = (uint32_t)(keys.size / sizeof(uint32_t));
    job.values.groups =
        (uint32_t)SM_MIN(sm_divide_up(job.values.capacity, KEYS_PER_GROUP), MOST_GROUPS);
    return sm_work_queue(&job.work);
}

seam_status seam_sort(seam_span keys, seam_span count)
{
    return queue_sort(__func__, keys, count, false);
}

seam_status seam_sort_unique(seam_span keys, seam_span count)
{
    return queue_sort(__func__, keys, count, true);
}
