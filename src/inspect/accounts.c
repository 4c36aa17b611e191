// From buffers and work to ledgers and slices.
#include "inspect/accounts.h"

#include "os/clock.h"

#include <stdio.h>

static sm_name short_name(const seam_buffer *buffer)
{
    sm_name name = sm_buffer_name(buffer);
    if (buffer->label[0])
        snprintf(name.text, sizeof name.text, "%s", buffer->label);
    return name;
}

void sm_name_transfer(const seam_buffer *buffer)
{
    sm_trace *trace = buffer->device->inspection.trace;
    if (trace)
        sm_trace_subject(trace, short_name(buffer).text, "");
}

sm_account sm_account_open(const seam_buffer *buffer)
{
    sm_name_transfer(buffer);
    const sm_engine *engine = &buffer->device->engine;
    return (sm_account){engine->bytes_uploaded, engine->bytes_downloaded, engine->bytes_staged,
                        buffer->ledger ? sm_now_ns() : 0};
}

static void charge(seam_buffer *buffer, const sm_account *before, sm_range window, bool upwards)
{
    const sm_engine *engine = &buffer->device->engine;
    sm_costs *costs = &buffer->ledger->costs;
    costs->up += engine->bytes_uploaded - before->up;
    costs->down += engine->bytes_downloaded - before->down;
    costs->staged += engine->bytes_staged - before->staged;
    costs->wait_ns += sm_now_ns() - before->now;
    // With these two, no other flag could spare an upload.
    if (!buffer->region && !(buffer->flags & SEAM_CONSTANT))
        sm_ledger_compare(buffer->ledger, buffer->host, buffer->size,
                          upwards ? &buffer->host_newer : &buffer->device_newer, window, upwards);
}

void sm_account_upload(seam_buffer *buffer, const sm_account *before, sm_range window)
{
    buffer->ledger->has_returned |= buffer->ever_used && sm_buffer_is_idle(buffer);
    charge(buffer, before, window, true);
}

void sm_account_download(seam_buffer *buffer, const sm_account *before, sm_range window)
{
    charge(buffer, before, window, false);
}

seam_status sm_encode_traced(sm_work *work)
{
    char buffers[160] = "";
    size_t length = 0;
    for (size_t i = 0; i < work->count; i++) {
        int added = snprintf(buffers + length, sizeof buffers - length, "%s%s", i ? ", " : "",
                             short_name(work->uses[i].buffer).text);
        if ((size_t)added >= sizeof buffers - length) {
            buffers[length] = '\0';
            break;
        }
        length += (size_t)added;
    }
    sm_timeline *timeline = sm_device_timeline(work->device);
    sm_trace_subject(work->device->inspection.trace, work->name, buffers);
    sm_activity_begin(timeline, SM_ACTIVITY_WORK, SM_LANE_WORK, 0);
    seam_status status = work->encode(work);
    sm_activity_end(timeline);
    return status;
}
