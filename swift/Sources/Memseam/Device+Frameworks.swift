// Core Video, IOSurface and Core ML. Each of these only finds the memory, and hands it on.

#if canImport(CoreVideo) && canImport(IOSurface)
    import CoreVideo
    import IOSurface

    extension Device {
        /// Lays a texture over a plane of a pixel buffer, with no copy: `bgra8` for BGRA, and for
        /// two-plane YUV `r8` for plane 0 and `rg8` for plane 1. The pixel buffer is kept from its
        /// pool until the texture has gone and its work has run.
        public func texture(
            _ pixelBuffer: CVPixelBuffer, plane: Int = 0, format: Texture.Format? = nil
        ) throws -> Texture {
            guard let surface = CVPixelBufferGetIOSurface(pixelBuffer) else {
                throw MemseamError(
                    .unsupported,
                    "The pixel buffer has no IOSurface, so the GPU cannot use it in place. Create it "
                        + "with kCVPixelBufferMetalCompatibilityKey.")
            }
            return try texture(
                surface: surface.toOpaque(), plane: plane, format: format, owner: pixelBuffer)
        }

        /// The same for an IOSurface.
        public func texture(surface: IOSurfaceRef, plane: Int = 0, format: Texture.Format? = nil)
            throws -> Texture
        {
            try texture(
                surface: Unmanaged.passUnretained(surface).toOpaque(), plane: plane, format: format,
                owner: surface)
        }

        /// Makes a buffer of all the bytes of an IOSurface, which counts as in use until the buffer
        /// has gone and its work has run.
        public func buffer<Element>(
            surface: IOSurfaceRef, as type: Element.Type = Element.self, options: BufferOptions = []
        ) throws -> Buffer<Element> {
            try withExtendedLifetime(surface) {
                try buffer(surface: Unmanaged.passUnretained(surface).toOpaque(), options: options)
            }
        }
    }
#endif

#if canImport(CoreML)
    import CoreML

    extension Device {
        /// Lets work use a multi-array in place, as for an `Array`. `body` also gets its strides,
        /// in elements, which may leave gaps.
        @available(macOS 12.3, iOS 15.4, tvOS 15.4, *)
        public func withBuffer<Element: MLShapedArrayScalar, Result>(
            _ array: MLMultiArray, of type: Element.Type, options: BufferOptions = [],
            _ body: (Buffer<Element>, _ strides: [Int]) throws -> Result
        ) throws -> Result {
            guard array.dataType == type.multiArrayDataType else {
                throw MemseamError(
                    .invalid,
                    "The multi-array does not hold \(type). Name the type of its dataType.")
            }
            return try array.withUnsafeMutableBytes { bytes, strides in
                try withBuffer(bytes, of: type, options: options) { try body($0, strides) }
            }
        }
    }
#endif
