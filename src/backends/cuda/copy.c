// Copies and fills.
#include "backends/cuda/device.h"

#include "base/numbers.h"

#define MOVER_WORD 16
#define MOVER_GROUP 256
#define MOVER_GROUPS 1024

// The driver copies from host to host on the calling thread, after waiting for the stream, and
// fills with words only at multiples of 4. This kernel does both instead, as one command, which is
// what the queue's depth counts. It moves units of MOVER_WORD from `head` to `tail`, and then the
// bytes on either side. If `from` is 0 it stores `word` as it would lie at every multiple of 4.
static const char mover_ptx[] =
    ".version 6.0\n"
    ".target sm_50\n"
    ".address_size 64\n"
    ".visible .entry seam_move(.param .u64 to, .param .u64 from, .param .u64 size,\n"
    "                          .param .u64 head, .param .u64 tail, .param .u32 word)\n"
    "{\n"
    "    .reg .pred %done, %copies, %after;\n"
    "    .reg .u32 %word, %index, %threads, %count, %a, %b, %c, %d;\n"
    "    .reg .u64 %to, %from, %size, %head, %tail, %at, %step, %source, %target;\n"
    "    ld.param.u64 %to, [to];\n"
    "    ld.param.u64 %from, [from];\n"
    "    ld.param.u64 %size, [size];\n"
    "    ld.param.u64 %head, [head];\n"
    "    ld.param.u64 %tail, [tail];\n"
    "    ld.param.u32 %word, [word];\n"
    "    setp.ne.u64 %copies, %from, 0;\n"
    "    mov.u32 %a, %ctaid.x;\n"
    "    mov.u32 %b, %tid.x;\n"
    "    mov.u32 %threads, %ntid.x;\n"
    "    mov.u32 %count, %nctaid.x;\n"
    "    mad.lo.u32 %index, %a, %threads, %b;\n"
    "    mul.lo.u32 %count, %count, %threads;\n"
    "    mov.u32 %a, %word;\n"
    "    mov.u32 %b, %word;\n"
    "    mov.u32 %c, %word;\n"
    "    mov.u32 %d, %word;\n"
    "    mad.wide.u32 %at, %index, 16, %head;\n"
    "    mul.wide.u32 %step, %count, 16;\n"
    "next_word:\n"
    "    setp.ge.u64 %done, %at, %tail;\n"
    "    @%done bra ends;\n"
    "    add.u64 %source, %from, %at;\n"
    "    add.u64 %target, %to, %at;\n"
    "    @%copies ld.v4.u32 {%a, %b, %c, %d}, [%source];\n"
    "    st.v4.u32 [%target], {%a, %b, %c, %d};\n"
    "    add.u64 %at, %at, %step;\n"
    "    bra next_word;\n"
    "ends:\n"
    "    sub.u64 %tail, %tail, %head;\n"
    "    sub.u64 %size, %size, %tail;\n"
    "    cvt.u64.u32 %at, %index;\n"
    "    cvt.u64.u32 %step, %count;\n"
    "next_byte:\n"
    "    setp.ge.u64 %done, %at, %size;\n"
    "    @%done ret;\n"
    "    add.u64 %source, %from, %at;\n"
    "    add.u64 %target, %to, %at;\n"
    "    setp.ge.u64 %after, %at, %head;\n"
    "    @%after add.u64 %source, %source, %tail;\n"
    "    @%after add.u64 %target, %target, %tail;\n"
    "    cvt.u32.u64 %a, %target;\n"
    "    and.b32 %a, %a, 3;\n"
    "    shl.b32 %a, %a, 3;\n"
    "    shr.u32 %a, %word, %a;\n"
    "    @%copies ld.u8 %a, [%source];\n"
    "    st.u8 [%target], %a;\n"
    "    add.u64 %at, %at, %step;\n"
    "    bra next_byte;\n"
    "}\n";

static CUresult load_mover(sm_cuda_device *device)
{
    CUmodule module;
    CUresult result = sm_cu.ModuleLoadDataEx(&module, mover_ptx, 0, NULL, NULL);
    if (result != CUDA_SUCCESS)
        return result;
    CUfunction function;
    result = sm_cu.ModuleGetFunction(&function, module, "seam_move");
    if (result != CUDA_SUCCESS) {
        sm_cu.ModuleUnload(module);
        return result;
    }
    device->mover_module = module;
    device->mover = function;
    return CUDA_SUCCESS;
}

CUresult sm_cuda_load_mover(sm_cuda_device *device)
{
    sm_assert_may_block();
    sm_mutex_lock(&device->mover_lock);
    CUresult result = device->mover ? CUDA_SUCCESS : load_mover(device);
    sm_mutex_unlock(&device->mover_lock);
    return result;
}

static CUresult move(CUfunction mover, CUstream stream, CUdeviceptr to, CUdeviceptr from,
                     uint64_t size, uint32_t word)
{
    bool has_words = !from || sm_is_aligned(to - from, MOVER_WORD);
    uint64_t head = has_words ? SM_MIN(sm_round_up(to, MOVER_WORD) - to, size) : size;
    uint64_t middle = sm_round_down(size - head, MOVER_WORD), tail = head + middle;
    size_t groups = sm_divide_up(SM_MAX(middle / MOVER_WORD, size - middle), MOVER_GROUP);
    void *parameters[] = {&to, &from, &size, &head, &tail, &word};
    return sm_cu.LaunchKernel(mover, (unsigned)SM_MIN(groups, MOVER_GROUPS), 1, 1, MOVER_GROUP, 1,
                              1, 0, stream, parameters, NULL);
}

static CUresult copy(const sm_cuda_device *device, CUstream stream, sm_place to, sm_place from,
                     size_t size)
{
    unsigned char *to_host = to.memory->host, *from_host = from.memory->host;
    if (to_host && from_host)
        return move(device->mover, stream, sm_cuda_address(to), sm_cuda_address(from), size, 0);
    if (from_host)
        return sm_cu.MemcpyHtoDAsync(sm_cuda_address(to), from_host + from.offset, size, stream);
    if (to_host)
        return sm_cu.MemcpyDtoHAsync(to_host + to.offset, sm_cuda_address(from), size, stream);
    return sm_cu.MemcpyDtoDAsync(sm_cuda_address(to), sm_cuda_address(from), size, stream);
}

seam_status sm_cuda_copy(sm_driver *driver, sm_lane lane, sm_place to, sm_place from, size_t size)
{
    sm_cuda_device *device = sm_cuda_device_of(driver);
    sm_cuda_visit visit;
    CUresult result = sm_cuda_enter_lane(device, lane, &visit);
    if (result == CUDA_SUCCESS)
        result = copy(device, device->streams[lane], to, from, size);
    sm_cuda_leave(&visit);
    return sm_cuda_status(result, "queue a copy");
}

// The caller's memory may start anywhere.
static CUresult fill(const sm_cuda_device *device, CUdeviceptr to, size_t size, uint32_t word)
{
    CUstream stream = device->streams[SM_LANE_WORK];
    unsigned shift = 8 * (unsigned)(to % 4);
    if (shift == 0)
        return sm_cu.MemsetD32Async(to, word, size / 4, stream);
    return move(device->mover, stream, to, 0, size, word << shift | word >> (32 - shift));
}

seam_status sm_cuda_fill(sm_driver *driver, sm_place to, size_t size, uint32_t word)
{
    sm_cuda_device *device = sm_cuda_device_of(driver);
    sm_cuda_visit visit;
    CUresult result = sm_cuda_enter_lane(device, SM_LANE_WORK, &visit);
    if (result == CUDA_SUCCESS)
        result = fill(device, sm_cuda_address(to), size, word);
    sm_cuda_leave(&visit);
    return sm_cuda_status(result, "queue a fill");
}
