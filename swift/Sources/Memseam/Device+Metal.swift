import CMemseam

// Away from Apple's systems these are plain pointers, so that the same code runs on the Metal model.
#if canImport(Metal)
    import Metal

    public typealias MetalDevice = any MTLDevice
    public typealias MetalQueue = any MTLCommandQueue
    public typealias MetalCommandBuffer = any MTLCommandBuffer
    public typealias MetalBuffer = any MTLBuffer
    public typealias MetalTexture = any MTLTexture
    public typealias MetalLibrary = any MTLLibrary
    public typealias MetalPipeline = any MTLComputePipelineState
    public typealias MetalReflection = MTLComputePipelineReflection
#else
    public typealias MetalDevice = UnsafeMutableRawPointer
    public typealias MetalQueue = UnsafeMutableRawPointer
    public typealias MetalCommandBuffer = UnsafeMutableRawPointer
    public typealias MetalBuffer = UnsafeMutableRawPointer
    public typealias MetalTexture = UnsafeMutableRawPointer
    public typealias MetalLibrary = UnsafeMutableRawPointer
    public typealias MetalPipeline = UnsafeMutableRawPointer
    public typealias MetalReflection = UnsafeMutableRawPointer
#endif

extension Device {
    /// Works on your GPU, and on `queue` if you give one.
    public convenience init(adopting device: MetalDevice, queue: MetalQueue? = nil) throws {
        self.init(handle: try make { seam_metal_device_adopt(device, queue, $0) })
    }

    /// The GPU, for making Metal objects of your own. It is nil if the device is not Metal's.
    public var metalDevice: MetalDevice? { seam_metal_device_native(handle) }

    /// Makes a buffer of your own. It has as many elements as fit.
    public func buffer<Element>(
        adopting buffer: MetalBuffer, as type: Element.Type = Element.self,
        options: BufferOptions = []
    ) throws -> Buffer<Element> {
        Buffer(
            Storage(
                self, try make { seam_metal_buffer_adopt(handle, buffer, options.rawValue, $0) }))
    }

    /// Makes a texture of your own. `owner`, such as the `CVMetalTexture` that it came from, is kept
    /// until the GPU is done with it.
    public func texture(adopting texture: MetalTexture, owner: AnyObject? = nil) throws -> Texture {
        Texture(self, try make { seam_metal_image_adopt(handle, texture, $0) }, owner: owner)
    }

    /// Puts the work that `body` queues into a command buffer that someone else will commit. Until
    /// they have, reading its results throws `notCommitted`. The ticket stands for that work.
    @discardableResult
    public func encode(into commandBuffer: MetalCommandBuffer, _ body: () throws -> Void) throws
        -> Ticket
    {
        let scope = try make { seam_metal_encode_begin(handle, commandBuffer, $0) }
        let result = Result { try within(Scope(isRecording: false), body) }
        let ended = Result { try ticket { seam_metal_encode_end(scope, $0) } }
        try result.get()
        return try ended.get()
    }
}
