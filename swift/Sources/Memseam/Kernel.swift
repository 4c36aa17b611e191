import CMemseam

/// A count of threads on up to three axes: `[width, height]`.
public struct GridSize: Sendable, Equatable, ExpressibleByIntegerLiteral, ExpressibleByArrayLiteral
{
    public var x, y, z: Int

    public init(_ x: Int, _ y: Int = 1, _ z: Int = 1) {
        (self.x, self.y, self.z) = (x, y, z)
    }

    public init(integerLiteral x: Int) {
        self.init(x)
    }

    public init(arrayLiteral sides: Int...) {
        precondition((1...3).contains(sides.count), "A grid has one to three axes")
        let sides = sides + [1, 1]
        self.init(sides[0], sides[1], sides[2])
    }

    func lowered() throws -> seam_grid {
        try requireNotNegative("count of threads", x, y, z)
        return seam_grid(x: x, y: y, z: z)
    }
}

/// A compute function that is ready to run. Call it to queue work: `try add(threads: n, .writes(v))`.
public final class Kernel: @unchecked Sendable {
    public let device: Device
    let handle: OpaquePointer

    init(_ device: Device, _ handle: OpaquePointer) {
        self.device = device
        self.handle = handle
    }

    deinit {
        seam_kernel_release(handle)
    }

    /// Queues exactly so many threads. For a kernel that has a `group` or threadgroup memory they
    /// are rounded up to whole groups.
    public func callAsFunction(threads: Int, _ arguments: KernelArgument...) throws {
        try dispatch(threads: GridSize(threads), arguments)
    }

    public func callAsFunction(threads: GridSize, _ arguments: KernelArgument...) throws {
        try dispatch(threads: threads, arguments)
    }

    /// The same, with the arguments in an array.
    public func dispatch(threads: GridSize, _ arguments: [KernelArgument]) throws {
        let grid = try threads.lowered()
        try withLowered(arguments, for: handle) { lowered, uses in
            try device.queue(uses + [Use(object: self)]) {
                seam_dispatch(handle, grid, lowered.baseAddress, lowered.count)
            }
        }
    }

    /// Queues a grid that the GPU reads from `threads` when its turn comes, one element for each
    /// axis. It is clamped to `most` and rounded up to whole groups, so the kernel checks its bounds.
    public func callAsFunction(
        threads: Buffer<UInt32>, atMost most: GridSize, _ arguments: KernelArgument...
    ) throws {
        let most = try most.lowered()
        try withLowered(arguments, for: handle) { lowered, uses in
            try device.queue(uses + [threads.reading, Use(object: self)]) {
                seam_dispatch_indirect(
                    handle, threads.span, most, lowered.baseAddress, lowered.count)
            }
        }
    }
}

/// The value of a function constant. It must have the constant's type: `true`, `0.5` or `.uint(8)`.
public struct FunctionConstant: Sendable, ExpressibleByBooleanLiteral, ExpressibleByFloatLiteral {
    let argument: KernelArgument

    public init(_ value: some BitwiseCopyable) { argument = .values([value]) }
    public init(booleanLiteral value: Bool) { self.init(value) }
    public init(floatLiteral value: Float) { self.init(value) }

    public static func float(_ value: Float) -> Self { Self(value) }
    public static func int(_ value: Int32) -> Self { Self(value) }
    public static func uint(_ value: UInt32) -> Self { Self(value) }
}

extension Device {
    /// Makes a kernel of a function in `library`, or else in the app's `default.metallib`.
    /// `constants` go by their index, and `group` fixes the threads in a threadgroup.
    public func kernel(
        _ name: String, library: MetalLibrary? = nil, constants: [Int: FunctionConstant] = [:],
        group: GridSize? = nil
    ) throws -> Kernel {
        try makeKernel(name, constants, group) { seam_metal_kernel_create(handle, library, $0, $1) }
    }

    /// Compiles MSL. `options` takes `-DNAME=VALUE`, `-ffast-math` and `-std=metal3.0`. The kernels
    /// of one source share one library.
    public func kernel(
        _ name: String, source: String, options: String = "",
        constants: [Int: FunctionConstant] = [:], group: GridSize? = nil
    ) throws -> Kernel {
        try source.withCString { source in
            try options.withCString { options in
                var code = seam_kernel_desc()
                (code.metal, code.metal_options) = (source, options)
                return try makeKernel(name, constants, group, code: code) {
                    seam_kernel_create(handle, $0, $1)
                }
            }
        }
    }

    /// Makes a kernel of your own pipeline state. With no `reflection` its arguments go unchecked.
    public func kernel(
        adopting pipeline: MetalPipeline, reflection: MetalReflection? = nil,
        name: String = "pipeline", group: GridSize? = nil
    ) throws -> Kernel {
        try makeKernel(name, [:], group) {
            seam_metal_kernel_adopt(handle, pipeline, reflection, $0, $1)
        }
    }

    private func makeKernel(
        _ name: String, _ constants: [Int: FunctionConstant], _ group: GridSize?,
        code: seam_kernel_desc = seam_kernel_desc(),
        create: (UnsafePointer<seam_kernel_desc>, UnsafeMutablePointer<OpaquePointer?>) ->
            seam_status
    ) throws -> Kernel {
        var description = code
        if let group = try group?.lowered() {
            description.group = (
                UInt32(clamping: group.x), UInt32(clamping: group.y), UInt32(clamping: group.z)
            )
        }
        try constants.keys.forEach { try requireNotNegative("index of a constant", $0) }
        return try withLowered(constants.values.map(\.argument), for: nil) { values, _ in
            let list = zip(constants.keys, values).map {
                seam_constant(
                    id: UInt32(clamping: $0), data: $1.as.value.data, size: $1.as.value.size)
            }
            return try list.withUnsafeBufferPointer { list in
                try name.withCString { name in
                    description.entry = name
                    description.constants = list.baseAddress
                    description.constant_count = list.count
                    return try withUnsafePointer(to: description) { description in
                        Kernel(self, try make { create(description, $0) })
                    }
                }
            }
        }
    }
}
