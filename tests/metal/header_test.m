// Compiled, never run: the module imports under ARC, and no call needs a cast or a bridge.
@import CMemseam;

#define GIVES(call, type) _Static_assert(__builtin_types_compatible_p(__typeof__(call), type), #call)

void use_every_function(id<MTLDevice> gpu, id<MTLCommandQueue> queue, id<MTLBuffer> native,
                        id<MTLCommandBuffer> commands, const seam_binding *binding,
                        id<MTLLibrary> library, id<MTLComputePipelineState> pipeline,
                        MTLComputePipelineReflection *reflection)
{
    seam_device *device;
    seam_buffer *buffer;
    seam_scope *scope;
    seam_ticket ticket;
    seam_kernel *kernel;
    seam_metal_device_adopt(gpu, queue, &device);
    seam_metal_buffer_adopt(device, native, SEAM_MANUAL, &buffer);
    seam_metal_kernel_create(device, library, NULL, &kernel);
    seam_metal_kernel_adopt(device, pipeline, reflection, NULL, &kernel);
    seam_metal_encode_begin(device, commands, &scope);
    seam_metal_encode_end(scope, &ticket);
    GIVES(seam_metal_device_native(device), id<MTLDevice>);
    GIVES(seam_metal_device_queue(device), id<MTLCommandQueue>);
    GIVES(seam_metal_buffer(binding), id<MTLBuffer>);
    GIVES(seam_metal_scope_command_buffer(scope), id<MTLCommandBuffer>);
}
