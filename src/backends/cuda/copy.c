// Copies and fills.
#include "backends/cuda/device.h"

#include "base/numbers.h"

#include <string.h>

#define MOVER_WORD 16
#define MOVER_GROUP 256
#define MOVER_GROUPS 1024

// The driver copies from host to host on the calling thread, after waiting for the stream, so this
// kernel does it instead. It moves `size` bytes in units of `width`, which is 1 or MOVER_WORD.
const char sm_cuda_mover_ptx[] =
    ".version 6.0\n"
    ".target sm_50\n"
    ".address_size 64\n"
    ".visible .entry seam_host_copy(.param .u64 to, .param .u64 from, .param .u64 size,\n"
    "                               .param .u32 width)\n"
    "{\n"
    "    .reg .pred %done, %wide;\n"
    "    .reg .u32 %width, %index, %threads, %count, %a, %b, %c, %d;\n"
    "    .reg .u64 %to, %from, %size, %at, %step, %source, %target;\n"
    "    ld.param.u64 %to, [to];\n"
    "    ld.param.u64 %from, [from];\n"
    "    ld.param.u64 %size, [size];\n"
    "    ld.param.u32 %width, [width];\n"
    "    setp.ne.u32 %wide, %width, 1;\n"
    "    mov.u32 %a, %ctaid.x;\n"
    "    mov.u32 %b, %tid.x;\n"
    "    mov.u32 %threads, %ntid.x;\n"
    "    mov.u32 %count, %nctaid.x;\n"
    "    mad.lo.u32 %index, %a, %threads, %b;\n"
    "    mul.lo.u32 %count, %count, %threads;\n"
    "    mul.wide.u32 %at, %index, %width;\n"
    "    mul.wide.u32 %step, %count, %width;\n"
    "next:\n"
    "    setp.ge.u64 %done, %at, %size;\n"
    "    @%done ret;\n"
    "    add.u64 %source, %from, %at;\n"
    "    add.u64 %target, %to, %at;\n"
    "    @%wide ld.v4.u32 {%a, %b, %c, %d}, [%source];\n"
    "    @%wide st.v4.u32 [%target], {%a, %b, %c, %d};\n"
    "    @!%wide ld.u8 %a, [%source];\n"
    "    @!%wide st.u8 [%target], %a;\n"
    "    add.u64 %at, %at, %step;\n"
    "    bra next;\n"
    "}\n";

static CUresult load_mover(sm_cuda_device *device)
{
    CUmodule module;
    CUresult result = sm_cu.ModuleLoadDataEx(&module, sm_cuda_mover_ptx, 0, NULL, NULL);
    if (result != CUDA_SUCCESS)
        return result;
    CUfunction function;
    result = sm_cu.ModuleGetFunction(&function, module, "seam_host_copy");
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
                     uint64_t size, uint32_t width)
{
    if (size == 0)
        return CUDA_SUCCESS;
    size_t groups = sm_divide_up(size / width, MOVER_GROUP);
    void *parameters[] = {&to, &from, &size, &width};
    return sm_cu.LaunchKernel(mover, (unsigned)SM_MIN(groups, MOVER_GROUPS), 1, 1, MOVER_GROUP, 1,
                              1, 0, stream, parameters, NULL);
}

// Bytes up to the first whole word, then words, then the rest.
static CUresult copy_on_host(CUfunction mover, CUstream stream, CUdeviceptr to, CUdeviceptr from,
                             size_t size)
{
    size_t head = sm_is_aligned(to - from, MOVER_WORD) ? sm_round_up(to, MOVER_WORD) - to : size;
    head = SM_MIN(head, size);
    size_t tail = head + sm_round_down(size - head, MOVER_WORD);
    CUresult result = move(mover, stream, to, from, head, 1);
    if (result == CUDA_SUCCESS)
        result = move(mover, stream, to + head, from + head, tail - head, MOVER_WORD);
    if (result == CUDA_SUCCESS)
        result = move(mover, stream, to + tail, from + tail, size - tail, 1);
    return result;
}

static CUresult copy(const sm_cuda_device *device, CUstream stream, sm_place to, sm_place from,
                     size_t size)
{
    unsigned char *to_host = to.memory->host, *from_host = from.memory->host;
    if (to_host && from_host)
        return copy_on_host(device->mover, stream, sm_cuda_address(to), sm_cuda_address(from),
                            size);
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

// The driver stores words only at multiples of 4, and the caller's memory may start anywhere. The
// pattern's first bytes then go before the aligned words, and its last ones after them.
static CUresult fill_misaligned(CUstream stream, CUdeviceptr to, size_t size, uint32_t word)
{
    unsigned char twice[8];
    memcpy(twice, &word, 4);
    memcpy(twice + 4, &word, 4);
    size_t head = sm_round_up(to, 4) - to;
    memcpy(&word, twice + head, 4);
    CUresult result = CUDA_SUCCESS;
    if (size > 4)
        result = sm_cu.MemsetD32Async(to + head, word, size / 4 - 1, stream);
    for (size_t i = 0; i < 4 && result == CUDA_SUCCESS; i++)
        result = sm_cu.MemsetD8Async(to + (i < head ? i : size - 4 + i), twice[i], 1, stream);
    return result;
}

seam_status sm_cuda_fill(sm_driver *driver, sm_place to, size_t size, uint32_t word)
{
    sm_cuda_device *device = sm_cuda_device_of(driver);
    CUstream stream = device->streams[SM_LANE_WORK];
    CUdeviceptr address = sm_cuda_address(to);
    sm_cuda_visit visit;
    CUresult result = sm_cuda_enter_lane(device, SM_LANE_WORK, &visit);
    if (result == CUDA_SUCCESS)
        result = sm_is_aligned(address, 4) ? sm_cu.MemsetD32Async(address, word, size / 4, stream)
                                           : fill_misaligned(stream, address, size, word);
    sm_cuda_leave(&visit);
    return sm_cuda_status(result, "queue a fill");
}
