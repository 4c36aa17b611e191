import CMemseam

/// How a picture or a tensor lies in a buffer.
public struct TensorLayout: @unchecked Sendable {
    public enum Element: Int32, Sendable {
        /// A byte that stands for 0 to 255.
        case uint8 = 1
        /// A byte that stands for 0 to 1, as in the 8-bit formats of textures.
        case unorm8
        case half, bfloat16, float, uint32
    }

    var lowered: seam_layout

    /// One plane for each channel.
    public static func planar(_ element: Element, width: Int, height: Int, channels: Int) -> Self {
        Self(lowered: seam_planar(element.rawValue, width, height, channels))
    }

    /// Each pixel's channels side by side. Rows have no padding unless `bytesPerRow` says so.
    public static func interleaved(
        _ element: Element, width: Int, height: Int, channels: Int, bytesPerRow: Int? = nil
    ) -> Self {
        var layout = seam_interleaved(element.rawValue, width, height, channels)
        layout.y_stride = bytesPerRow ?? layout.y_stride
        return Self(lowered: layout)
    }

    public var width: Int { lowered.width }
    public var height: Int { lowered.height }
    public var channels: Int { lowered.channels }
}

extension Buffer {
    /// Queues a copy that converts the elements and rearranges them.
    public func convert<Source>(
        from source: Buffer<Source>, layout sourceLayout: TensorLayout, to layout: TensorLayout
    ) throws {
        try device.queue([writing, source.reading]) {
            seam_convert(span, layout.lowered, source.span, sourceLayout.lowered)
        }
    }
}

/// Planes of floats: channel `c` of the pixel at `x` and `y` is element `(c * height + y) * width + x`.
public struct Tensor: Sendable {
    public let buffer: Buffer<Float>
    public let layout: TensorLayout

    public var pixels: Int { layout.width * layout.height }

    /// Queues a copy into a texture of the same shape.
    public func copy(to texture: Texture) throws {
        try texture.copy(from: buffer, layout: layout)
    }

    public func copy(to texture: MetalTexture) throws {
        try copy(to: buffer.device.texture(adopting: texture))
    }
}

extension Device {
    /// Makes a tensor, and queues a copy of the texture into it. An array texture does not tell how
    /// many of its channels are padding, so say how many are not. BGRA arrives as RGBA.
    public func tensor(from texture: Texture, channels: Int? = nil) throws -> Tensor {
        let most = texture.channels * max(texture.layers, 1), channels = channels ?? most
        guard (1...most).contains(channels) else {
            throw MemseamError(.invalid, "The texture has 1 to \(most) channels, not \(channels).")
        }
        let layout = TensorLayout.planar(
            .float, width: texture.width, height: texture.height, channels: channels)
        let planes = try buffer(of: Float.self, count: texture.width * texture.height * channels)
        try texture.copy(to: planes, layout: layout)
        return Tensor(buffer: planes, layout: layout)
    }

    public func tensor(from texture: MetalTexture, channels: Int? = nil) throws -> Tensor {
        try tensor(from: self.texture(adopting: texture), channels: channels)
    }
}
