// Every type, constant and message of Metal that the back end uses. A test compares this file with
// Apple's metadata.
#ifndef SM_BACKENDS_METAL_MESSAGES_H
#define SM_BACKENDS_METAL_MESSAGES_H

#include <stdint.h>

typedef void *id;
typedef struct objc_selector *SEL;
typedef struct objc_surface *IOSurfaceRef;
typedef signed char BOOL; // one byte on both CPUs
typedef long NSInteger;
typedef unsigned long NSUInteger;

typedef struct NSRange {
    NSUInteger location, length;
} NSRange;

typedef struct MTLSize {
    NSUInteger width, height, depth;
} MTLSize;

typedef struct MTLOrigin {
    NSUInteger x, y, z;
} MTLOrigin;

typedef struct NSOperatingSystemVersion {
    NSInteger major, minor, patch;
} NSOperatingSystemVersion;

typedef struct sm_metal_block sm_metal_block;

enum {
    MTLArgumentBuffersTier2 = 1,
    MTLBindingAccessReadOnly = 0,
    MTLBindingTypeBuffer = 0,
    MTLBindingTypeSampler = 3,
    MTLBindingTypeTexture = 2,
    MTLBindingTypeThreadgroupMemory = 1,
    MTLCommandBufferErrorNotPermitted = 7,
    MTLCommandBufferStatusEnqueued = 1,
    MTLCommandBufferStatusCommitted = 2,
    MTLCommandBufferStatusCompleted = 4,
    MTLCommandBufferStatusError = 5,
    MTLDataTypeBFloat = 121,
    MTLDataTypeBool = 53,
    MTLDataTypeChar = 45,
    MTLDataTypeFloat = 3,
    MTLDataTypeHalf = 16,
    MTLDataTypeInt = 29,
    MTLDataTypeLong = 81,
    MTLDataTypeShort = 37,
    MTLDataTypeUChar = 49,
    MTLDataTypeUInt = 33,
    MTLDataTypeULong = 85,
    MTLDataTypeUShort = 41,
    MTLFunctionTypeKernel = 3,
    MTLGPUFamilyApple1 = 1001,
    MTLGPUFamilyApple3 = 1003,
    MTLGPUFamilyApple4 = 1004,
    MTLGPUFamilyMac1 = 2001,
    MTLHazardTrackingModeUntracked = 1,
    MTLPipelineOptionBindingInfo = 1,
    MTLPipelineOptionBufferTypeInfo = 2,
    MTLPixelFormatR8Unorm = 10,
    MTLPixelFormatR16Float = 25,
    MTLPixelFormatRG8Unorm = 30,
    MTLPixelFormatR32Uint = 53,
    MTLPixelFormatR32Float = 55,
    MTLPixelFormatRG16Float = 65,
    MTLPixelFormatRGBA8Unorm = 70,
    MTLPixelFormatBGRA8Unorm = 80,
    MTLPixelFormatRG32Float = 105,
    MTLPixelFormatRGBA16Float = 115,
    MTLPixelFormatRGBA32Float = 125,
    MTLResourceStorageModeShared = 0,
    MTLResourceStorageModePrivate = 32,
    MTLResourceUsageRead = 1,
    MTLResourceUsageWrite = 2,
    MTLSamplerAddressModeClampToEdge = 0,
    MTLSamplerAddressModeClampToZero = 4,
    MTLSamplerAddressModeMirrorRepeat = 3,
    MTLSamplerAddressModeRepeat = 2,
    MTLSamplerMinMagFilterLinear = 1,
    MTLSamplerMinMagFilterNearest = 0,
    MTLStorageModeShared = 0,
    MTLStorageModeManaged = 1,
    MTLStorageModePrivate = 2,
    MTLTextureType2D = 2,
    MTLTextureType2DArray = 3,
    MTLTextureType3D = 7,
    MTLTextureUsageShaderRead = 1,
    MTLTextureUsageShaderWrite = 2
};

// GET(result, name, selector) takes no arguments; SEND has their types after the selector. The
// result of a selector that starts with "new" must be released. All others are borrowed.
#define SM_METAL_MESSAGES(GET, SEND)                                                               \
    /* Foundation */                                                                               \
    GET(id, create, "new")                                                                         \
    GET(id, retain, "retain")                                                                      \
    GET(void, release, "release")                                                                  \
    SEND(BOOL, responds_to, "respondsToSelector:", SEL)                                            \
    SEND(id, string_with_utf8, "stringWithUTF8String:", const char *)                              \
    GET(const char *, utf8, "UTF8String")                                                          \
    GET(NSUInteger, count, "count")                                                                \
    SEND(id, object_at, "objectAtIndex:", NSUInteger)                                              \
    GET(id, all_values, "allValues")                                                               \
    GET(NSInteger, code, "code")                                                                   \
    GET(id, description, "localizedDescription")                                                   \
    GET(id, process_info, "processInfo")                                                           \
    SEND(BOOL, is_system_at_least, "isOperatingSystemAtLeastVersion:", NSOperatingSystemVersion)   \
    /* Devices */                                                                                  \
    GET(id, device, "device")                                                                      \
    GET(id, name, "name")                                                                          \
    GET(uint64_t, registry_id, "registryID")                                                       \
    GET(BOOL, has_unified_memory, "hasUnifiedMemory")                                              \
    SEND(BOOL, supports_family, "supportsFamily:", NSInteger)                                      \
    GET(NSUInteger, argument_buffers, "argumentBuffersSupport")                                    \
    GET(NSUInteger, max_buffer_length, "maxBufferLength")                                          \
    GET(uint64_t, working_set_size, "recommendedMaxWorkingSetSize")                                \
    GET(NSUInteger, max_group_memory, "maxThreadgroupMemoryLength")                                \
    GET(MTLSize, max_group, "maxThreadsPerThreadgroup")                                            \
    GET(BOOL, filters_floats, "supports32BitFloatFiltering")                                       \
    /* Buffers */                                                                                  \
    SEND(id, new_buffer, "newBufferWithLength:options:", NSUInteger, NSUInteger)                   \
    SEND(id, new_buffer_no_copy, "newBufferWithBytesNoCopy:length:options:deallocator:", void *,   \
         NSUInteger, NSUInteger, sm_metal_block *)                                                 \
    GET(NSUInteger, length, "length")                                                              \
    GET(void *, contents, "contents")                                                              \
    GET(uint64_t, gpu_address, "gpuAddress")                                                       \
    GET(NSUInteger, storage_mode, "storageMode")                                                   \
    GET(NSUInteger, resource_options, "resourceOptions")                                           \
    GET(NSUInteger, hazard_tracking, "hazardTrackingMode")                                         \
    SEND(void, did_modify, "didModifyRange:", NSRange)                                             \
    /* Textures */                                                                                 \
    SEND(NSUInteger, linear_alignment, "minimumLinearTextureAlignmentForPixelFormat:", NSUInteger) \
    SEND(id, descriptor_2d,                                                                        \
         "texture2DDescriptorWithPixelFormat:width:height:mipmapped:", NSUInteger, NSUInteger,     \
         NSUInteger, BOOL)                                                                         \
    SEND(void, set_texture_type, "setTextureType:", NSUInteger)                                    \
    SEND(void, set_array_length, "setArrayLength:", NSUInteger)                                    \
    SEND(void, set_depth, "setDepth:", NSUInteger)                                                 \
    SEND(void, set_resource_options, "setResourceOptions:", NSUInteger)                            \
    SEND(void, set_usage, "setUsage:", NSUInteger)                                                 \
    SEND(id, new_texture, "newTextureWithDescriptor:", id)                                         \
    SEND(id, new_surface_texture, "newTextureWithDescriptor:iosurface:plane:", id, IOSurfaceRef,   \
         NSUInteger)                                                                               \
    SEND(id, new_linear_texture, "newTextureWithDescriptor:offset:bytesPerRow:", id, NSUInteger,   \
         NSUInteger)                                                                               \
    GET(NSUInteger, texture_type, "textureType")                                                   \
    GET(NSUInteger, pixel_format, "pixelFormat")                                                   \
    GET(NSUInteger, width, "width")                                                                \
    GET(NSUInteger, height, "height")                                                              \
    GET(NSUInteger, depth, "depth")                                                                \
    GET(NSUInteger, array_length, "arrayLength")                                                   \
    GET(NSUInteger, usage, "usage")                                                                \
    GET(BOOL, is_framebuffer_only, "isFramebufferOnly")                                            \
    GET(id, texture_buffer, "buffer")                                                              \
    /* Samplers */                                                                                 \
    SEND(void, set_min_filter, "setMinFilter:", NSUInteger)                                        \
    SEND(void, set_mag_filter, "setMagFilter:", NSUInteger)                                        \
    SEND(void, set_s_address_mode, "setSAddressMode:", NSUInteger)                                 \
    SEND(void, set_t_address_mode, "setTAddressMode:", NSUInteger)                                 \
    SEND(void, set_r_address_mode, "setRAddressMode:", NSUInteger)                                 \
    SEND(void, set_normalized, "setNormalizedCoordinates:", BOOL)                                  \
    SEND(id, new_sampler, "newSamplerStateWithDescriptor:", id)                                    \
    /* Programs */                                                                                 \
    SEND(void, set_fast_math, "setFastMathEnabled:", BOOL)                                         \
    SEND(void, set_language_version, "setLanguageVersion:", NSUInteger)                            \
    SEND(id, new_library_from_source, "newLibraryWithSource:options:error:", id, id, id *)         \
    SEND(id, new_library_from_data, "newLibraryWithData:error:", id, id *)                         \
    GET(id, new_default_library, "newDefaultLibrary")                                              \
    SEND(id, new_function, "newFunctionWithName:", id)                                             \
    GET(NSUInteger, function_type, "functionType")                                                 \
    GET(id, function_constants, "functionConstantsDictionary")                                     \
    GET(BOOL, is_required, "required")                                                             \
    SEND(void, set_constant, "setConstantValue:type:atIndex:", const void *, NSUInteger,           \
         NSUInteger)                                                                               \
    SEND(id, new_specialized, "newFunctionWithName:constantValues:error:", id, id, id *)           \
    SEND(id, new_pipeline, "newComputePipelineStateWithFunction:options:reflection:error:", id,    \
         NSUInteger, id *, id *)                                                                   \
    GET(NSUInteger, max_threads, "maxTotalThreadsPerThreadgroup")                                  \
    GET(NSUInteger, simd_width, "threadExecutionWidth")                                            \
    GET(NSUInteger, own_group_memory, "staticThreadgroupMemoryLength")                             \
    /* Parameters */                                                                               \
    GET(id, bindings, "bindings")                                                                  \
    GET(BOOL, is_used, "isUsed")                                                                   \
    GET(id, arguments, "arguments")                                                                \
    GET(BOOL, is_active, "isActive")                                                               \
    GET(NSInteger, type, "type")                                                                   \
    GET(NSUInteger, index, "index")                                                                \
    GET(NSUInteger, access, "access")                                                              \
    GET(NSUInteger, data_type, "bufferDataType")                                                   \
    GET(NSUInteger, data_size, "bufferDataSize")                                                   \
    GET(NSUInteger, data_alignment, "bufferAlignment")                                             \
    /* Queues, events and command buffers */                                                       \
    SEND(id, new_queue, "newCommandQueueWithMaxCommandBufferCount:", NSUInteger)                   \
    GET(id, new_shared_event, "newSharedEvent")                                                    \
    GET(id, new_event, "newEvent")                                                                 \
    GET(uint64_t, signaled_value, "signaledValue")                                                 \
    SEND(void, set_signaled_value, "setSignaledValue:", uint64_t)                                  \
    GET(id, command_buffer, "commandBuffer")                                                       \
    GET(id, queue, "commandQueue")                                                                 \
    GET(id, root_command_buffer, "rootCommandBuffer")                                              \
    GET(BOOL, retains_references, "retainedReferences")                                            \
    GET(NSUInteger, status, "status")                                                              \
    GET(id, error, "error")                                                                        \
    SEND(void, add_completed_handler, "addCompletedHandler:", sm_metal_block *)                    \
    SEND(void, encode_signal, "encodeSignalEvent:value:", id, uint64_t)                            \
    SEND(void, encode_wait, "encodeWaitForEvent:value:", id, uint64_t)                             \
    GET(double, gpu_start_time, "GPUStartTime")                                                    \
    GET(double, gpu_end_time, "GPUEndTime")                                                        \
    GET(void, commit, "commit")                                                                    \
    GET(void, wait_until_scheduled, "waitUntilScheduled")                                          \
    /* Encoders */                                                                                 \
    GET(id, blit_encoder, "blitCommandEncoder")                                                    \
    GET(id, compute_encoder, "computeCommandEncoder")                                              \
    GET(void, end_encoding, "endEncoding")                                                         \
    SEND(void, copy, "copyFromBuffer:sourceOffset:toBuffer:destinationOffset:size:", id,           \
         NSUInteger, id, NSUInteger, NSUInteger)                                                   \
    SEND(void, copy_to_texture,                                                                    \
         "copyFromBuffer:sourceOffset:sourceBytesPerRow:sourceBytesPerImage:sourceSize:"           \
         "toTexture:destinationSlice:destinationLevel:destinationOrigin:",                         \
         id, NSUInteger, NSUInteger, NSUInteger, MTLSize, id, NSUInteger, NSUInteger, MTLOrigin)   \
    SEND(void, copy_from_texture,                                                                  \
         "copyFromTexture:sourceSlice:sourceLevel:sourceOrigin:sourceSize:toBuffer:"               \
         "destinationOffset:destinationBytesPerRow:destinationBytesPerImage:",                     \
         id, NSUInteger, NSUInteger, MTLOrigin, MTLSize, id, NSUInteger, NSUInteger, NSUInteger)   \
    SEND(void, fill, "fillBuffer:range:value:", id, NSRange, uint8_t)                              \
    SEND(void, synchronize, "synchronizeResource:", id)                                            \
    SEND(void, set_pipeline, "setComputePipelineState:", id)                                       \
    SEND(void, set_buffer, "setBuffer:offset:atIndex:", id, NSUInteger, NSUInteger)                \
    SEND(void, set_texture, "setTexture:atIndex:", id, NSUInteger)                                 \
    SEND(void, set_sampler, "setSamplerState:atIndex:", id, NSUInteger)                            \
    SEND(void, set_bytes, "setBytes:length:atIndex:", const void *, NSUInteger, NSUInteger)        \
    SEND(void, set_group_memory, "setThreadgroupMemoryLength:atIndex:", NSUInteger, NSUInteger)    \
    SEND(void, use_resource, "useResource:usage:", id, NSUInteger)                                 \
    SEND(void, dispatch_indirect,                                                                  \
         "dispatchThreadgroupsWithIndirectBuffer:indirectBufferOffset:threadsPerThreadgroup:", id, \
         NSUInteger, MTLSize)                                                                      \
    SEND(void, dispatch_threads, "dispatchThreads:threadsPerThreadgroup:", MTLSize, MTLSize)       \
    SEND(void, dispatch, "dispatchThreadgroups:threadsPerThreadgroup:", MTLSize, MTLSize)

#endif
