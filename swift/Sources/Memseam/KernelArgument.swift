import CMemseam

/// One argument of a kernel. Buffers and values go to its buffers, and textures to its textures,
/// each in order.
public struct KernelArgument: @unchecked Sendable {
    enum Content {
        case resource(seam_arg, Use)
        case plain(seam_arg)
        case value([UInt8])
        case number(Number)
        case mistake(MemseamError)
    }

    let content: Content

    /// The kernel only reads the buffer.
    public static func reads<Element>(_ buffer: Buffer<Element>) -> Self {
        Self(content: .resource(seam_reads(buffer.span), buffer.reading))
    }

    /// The kernel may read and write the buffer.
    public static func writes<Element>(_ buffer: Buffer<Element>) -> Self {
        Self(content: .resource(seam_writes(buffer.span), buffer.writing))
    }

    /// The kernel writes every element, so none need be uploaded.
    public static func overwrites<Element>(_ buffer: Buffer<Element>) -> Self {
        Self(content: .resource(seam_overwrites(buffer.span), buffer.writing))
    }

    /// A buffer that the kernel reaches through its `gpuAddress`: `.reached(.reads(table))`. It takes
    /// no place in the order.
    public static func reached(_ buffer: Self) -> Self {
        guard case .resource(let argument, let use) = buffer.content else {
            return Self(content: .mistake(MemseamError(.invalid, "Only a buffer can be reached.")))
        }
        return Self(content: .resource(seam_reached(argument), use))
    }

    public static func reads(_ tensor: Tensor) -> Self { .reads(tensor.buffer) }
    public static func writes(_ tensor: Tensor) -> Self { .writes(tensor.buffer) }

    public static func reads(_ texture: Texture) -> Self {
        Self(content: .resource(seam_reads_image(texture.handle), Use(object: texture)))
    }

    public static func writes(_ texture: Texture) -> Self {
        Self(
            content: .resource(
                seam_writes_image(texture.handle), Use(object: texture, writes: true)))
    }

    /// A texture, and with it the kernel's next sampler.
    public static func sampled(
        _ texture: Texture, filter: Texture.Filter = .linear, edge: Texture.Edge = .clamp
    ) -> Self {
        Self(
            content: .resource(
                seam_sampled(texture.handle, filter.rawValue, edge.rawValue), Use(object: texture)))
    }

    /// A copy of a value, for a `constant T &`. An `Int`, a `Double` or a `CGFloat` is converted to
    /// the kernel's type. Any other value must be laid out as that type is.
    public static func value<Value: BitwiseCopyable>(_ value: Value) -> Self {
        Number(value).map { Self(content: .number($0)) } ?? values([value])
    }

    /// A copy of up to 4,080 bytes of values, for a `constant T *`.
    public static func values<Value: BitwiseCopyable>(_ values: [Value]) -> Self {
        // Each would pass for two 32-bit numbers.
        if let first = values.first, Number(first) != nil {
            let message =
                "MSL has no \(Value.self). Give the kernel's own type, such as Float or UInt32."
            return Self(content: .mistake(MemseamError(.invalid, message)))
        }
        return Self(content: .value(paddedBytes(of: values)))
    }

    /// Memory for the kernel's next `threadgroup` parameter.
    public static func threadgroup(bytes: Int) -> Self {
        Self(content: .plain(seam_local(bytes)))
    }
}

/// Gives `body` the arguments as C takes them, with their values' bytes in place.
func withLowered<Result>(
    _ arguments: [KernelArgument], for kernel: OpaquePointer?,
    _ body: (UnsafeBufferPointer<seam_arg>, [Use]) throws -> Result
) throws -> Result {
    var copies: [UnsafeMutableRawBufferPointer] = []
    defer { copies.forEach { $0.deallocate() } }
    func value(_ bytes: [UInt8]) -> seam_arg {
        let copy = UnsafeMutableRawBufferPointer.allocate(byteCount: bytes.count, alignment: 16)
        copy.copyBytes(from: bytes)
        copies.append(copy)
        return seam_value(UnsafeRawPointer(copy.baseAddress), copy.count)
    }

    var uses: [Use] = [], numbers: [(index: Int, number: Number)] = []
    var lowered = try arguments.enumerated().map { index, argument in
        switch argument.content {
        case .resource(let resource, let use):
            uses.append(use)
            return resource
        case .plain(let plain):
            return plain
        case .value(let bytes):
            return value(bytes)
        case .number(let number):
            numbers.append((index, number))
            return seam_value(nil, 0)
        case .mistake(let error):
            throw error
        }
    }
    if !numbers.isEmpty {
        let parameters = try parameters(of: kernel, for: lowered)
        for (index, number) in numbers {
            lowered[index] = value(try number.bytes(as: parameters[index].type, argument: index))
        }
    }
    return try lowered.withUnsafeBufferPointer { try body($0, uses) }
}

private func parameters(of kernel: OpaquePointer?, for arguments: [seam_arg]) throws
    -> [seam_parameter]
{
    var parameters = [seam_parameter](repeating: seam_parameter(), count: arguments.count)
    if let kernel {
        try arguments.withUnsafeBufferPointer { arguments in
            try parameters.withUnsafeMutableBufferPointer {
                try check(
                    seam_kernel_parameters(
                        kernel, arguments.baseAddress, arguments.count, $0.baseAddress))
            }
        }
    }
    return parameters
}
