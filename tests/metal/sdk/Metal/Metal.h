// The little of Apple's header that memseam/metal.h needs, for systems without the SDK.
#ifdef __OBJC__
@protocol MTLBuffer
@end
@protocol MTLCommandBuffer
@end
@protocol MTLCommandQueue
@end
@protocol MTLComputePipelineState
@end
@protocol MTLDevice
@end
@protocol MTLLibrary
@end
@protocol MTLTexture
@end
__attribute__((objc_root_class))
@interface MTLComputePipelineReflection
@end
#endif
