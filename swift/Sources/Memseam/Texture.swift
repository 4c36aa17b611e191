import CMemseam

/// A texture, as a kernel's argument and as one side of a converting copy.
public final class Texture: @unchecked Sendable {
    public enum Format: Int32, Sendable {
        case r8 = 1, rg8, rgba8, bgra8, r16Float, rg16Float, rgba16Float
        case r32Float, rg32Float, rgba32Float, r32UInt
    }

    public enum Filter: Int32, Sendable {
        case nearest = 1, linear
    }

    /// What lies outside a texture.
    public enum Edge: Int32, Sendable {
        case clamp = 1, `repeat`, mirror, zero
    }

    public let device: Device
    public let format: Format
    /// `layers` is 0 for a plain 2D texture.
    public let width, height, layers: Int
    let handle: OpaquePointer
    private let owner: AnyObject?

    /// `owner` is kept until the GPU is done with the texels.
    init(_ device: Device, _ handle: OpaquePointer, owner: AnyObject? = nil) {
        let shape = seam_image_describe(handle)
        self.device = device
        self.handle = handle
        self.owner = owner
        format = Format(rawValue: shape.format)!
        (width, height, layers) = (shape.width, shape.height, shape.layers)
    }

    deinit {
        guard let owner else {
            seam_image_retire(handle, nil, nil)
            return
        }
        seam_image_retire(
            handle,
            { owner, _ in Unmanaged<AnyObject>.fromOpaque(UnsafeRawPointer(owner!)).release() },
            Unmanaged.passRetained(owner).toOpaque())
    }

    /// Queues a copy of the texels, converted to `layout`.
    public func copy<Element>(to buffer: Buffer<Element>, layout: TensorLayout) throws {
        try device.queue([buffer.writing, Use(object: self)]) {
            seam_copy_from_image(buffer.span, layout.lowered, region(for: layout))
        }
    }

    /// Queues a copy the other way.
    public func copy<Element>(from buffer: Buffer<Element>, layout: TensorLayout) throws {
        try device.queue([buffer.reading, Use(object: self, writes: true)]) {
            seam_copy_to_image(region(for: layout), buffer.span, layout.lowered)
        }
    }

    /// The channels of one texel.
    var channels: Int { seam_format_layout(format.rawValue, 1, 1).channels }

    /// An array holds one item's channels, four to a layer, as in Core ML and MPS.
    private func region(for layout: TensorLayout) -> seam_region {
        let isPacked = channels == 4 && (layers > 0 || layout.channels < 3)
        return isPacked ? seam_image_packed(handle, layout.channels) : seam_image_all(handle)
    }
}

extension Device {
    /// Makes a texture whose texels are all zero. With `layers` it is an array.
    public func texture(_ format: Texture.Format, width: Int, height: Int, layers: Int = 0) throws
        -> Texture
    {
        try requireNotNegative("side of a texture", width, height, layers)
        var shape = seam_image_desc()
        (shape.format, shape.width, shape.height, shape.layers) = (
            format.rawValue, width, height, layers
        )
        return try withUnsafePointer(to: shape) { (shape: UnsafePointer<seam_image_desc>?) in
            Texture(self, try make { seam_image_create(handle, shape, $0) })
        }
    }

    /// Lays a texture over a plane of an IOSurface.
    func texture(
        surface: UnsafeMutableRawPointer, plane: Int, format: Texture.Format?, owner: AnyObject
    ) throws -> Texture {
        try requireNotNegative("plane", plane)
        let image = try make {
            seam_metal_image_import_surface(handle, surface, plane, format?.rawValue ?? 0, $0)
        }
        return Texture(self, image, owner: owner)
    }

    /// Makes a buffer of an IOSurface's bytes.
    func buffer<Element>(surface: UnsafeMutableRawPointer, options: BufferOptions) throws -> Buffer<
        Element
    > {
        Buffer(
            Storage(
                self,
                try make { seam_metal_buffer_import_surface(handle, surface, options.rawValue, $0) }
            ))
    }
}
