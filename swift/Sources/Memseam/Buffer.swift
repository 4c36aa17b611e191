import CMemseam
import Foundation

/// Where a buffer goes, and what is promised of it. With no option a buffer is never wrong.
public struct BufferOptions: OptionSet, Sendable {
    public let rawValue: UInt32

    public init(rawValue: UInt32) {
        self.rawValue = rawValue
    }

    /// Nobody changes it after its first use, so a mirror is uploaded once.
    public static let constant = Self(rawValue: UInt32(SEAM_CONSTANT))
    /// Work that writes it is refused.
    public static let readOnly = Self(rawValue: UInt32(SEAM_READ_ONLY))
    /// The host cannot reach it.
    public static let deviceOnly = Self(rawValue: UInt32(SEAM_DEVICE_ONLY))
    /// It is shared with no copy, or the call throws `notShared` with the reason.
    public static let inPlace = Self(rawValue: UInt32(SEAM_IN_PLACE))
    /// The GPU gets a copy even where it could share the host's.
    public static let mirror = Self(rawValue: UInt32(SEAM_MIRROR))

    /// The host reaches the bytes only inside `read` and `write`, so nothing else need be copied.
    var manual: seam_flags { rawValue | seam_flags(SEAM_MANUAL) }
}

public enum Placement: Int32, Sendable {
    /// One copy, which the host and the GPU both use.
    case shared = 1
    /// Two copies, which memseam keeps up to date.
    case mirrored
    case deviceOnly
}

/// Elements that the host and the GPU both work on. Its memory goes when the last reference has
/// gone and its work has run.
public final class Buffer<Element: BitwiseCopyable>: Sendable {
    let storage: Storage
    let bytes: Range<Int>

    init(_ storage: Storage, bytes: Range<Int>? = nil) {
        let size = seam_buffer_size(bytes == nil ? storage.handle : nil)
        self.storage = storage
        self.bytes = bytes ?? 0..<size - size % MemoryLayout<Element>.stride
    }

    public var device: Device { storage.device }
    public var count: Int { bytes.count / MemoryLayout<Element>.stride }

    public var placement: Placement {
        get throws { try storage.withHandle { Placement(rawValue: seam_buffer_placement($0))! } }
    }

    /// How it is placed, why, and what would make it shared.
    public var explanation: String {
        get throws { try storage.withHandle { String(cString: seam_buffer_explain($0)) } }
    }

    /// Where kernels see its first element. Pass the buffer as `.reached` to one that follows it.
    public var gpuAddress: UInt64 {
        get throws {
            try storage.withHandle { _ in
                try withUnsafeTemporaryAllocation(of: UInt64.self, capacity: 1) {
                    try check(seam_span_address(span, $0.baseAddress))
                    return $0[0]
                }
            }
        }
    }

    /// Some of the same elements, counted from 0 again.
    public subscript(bounds: some RangeExpression<Int>) -> Buffer {
        let range = bounds.relative(to: 0..<count), stride = MemoryLayout<Element>.stride
        precondition(
            range.lowerBound >= 0 && range.upperBound <= count, "Buffer range is out of bounds")
        let start = bytes.lowerBound + range.lowerBound * stride
        return Buffer(storage, bytes: start..<start + range.count * stride)
    }

    var span: seam_span {
        seam_span(buffer: storage.handle, offset: bytes.lowerBound, size: bytes.count)
    }
    var reading: Use { Use(object: storage) }
    var writing: Use { Use(object: storage, writes: true) }
}

// MARK: - The host's side

extension Buffer {
    /// Blocks until the work that writes the buffer has run, and lends its elements to `body`.
    public func read<Result>(_ body: (UnsafeBufferPointer<Element>) throws -> Result) throws
        -> Result
    {
        try access(SEAM_ACCESS_READ) { try body(UnsafeBufferPointer($0)) }
    }

    /// Blocks until all the work on the buffer has run, and lets `body` read and change its elements.
    public func write<Result>(_ body: (UnsafeMutableBufferPointer<Element>) throws -> Result) throws
        -> Result
    {
        try access(SEAM_ACCESS_WRITE, body)
    }

    /// Replaces all the elements with as many others. It blocks as `write` does.
    public func assign(_ values: some Collection<Element>) throws {
        guard values.count == count else {
            throw MemseamError(
                .invalid, "The buffer has \(count) elements, and \(values.count) were given.")
        }
        try access(SEAM_ACCESS_OVERWRITE) { _ = $0.update(fromContentsOf: values) }
    }

    /// A copy of the elements. It blocks as `read` does.
    public func array() throws -> [Element] {
        try read { Array($0) }
    }

    /// A copy of the elements, once the work that is queued now has run. It suspends meanwhile.
    public func values() async throws -> [Element] {
        try device.queue([reading]) { seam_prefetch(span, seam_side(SEAM_TO_HOST)) }
        do {
            try await device.finished()
        } catch MemseamError.Code.notPermitted {
            // The read tells whether it was this buffer's work.
        }
        return try array()
    }

    private func access<Result>(
        _ mode: Int, _ body: (UnsafeMutableBufferPointer<Element>) throws -> Result
    ) throws -> Result {
        try storage.withBytes(bytes, for: mode) {
            try body(.init(start: $0?.assumingMemoryBound(to: Element.self), count: count))
        }
    }
}

// MARK: - Work

extension Buffer {
    /// Queues a copy from a buffer of as many elements.
    public func copy(from source: Buffer) throws {
        try device.queue([writing, source.reading]) { seam_copy(span, source.span) }
    }

    /// Queues work that sets every element.
    public func fill(_ value: Element) throws {
        try paddedBytes(of: [value]).withUnsafeBytes { pattern in
            try device.queue([writing]) { seam_fill(span, pattern.baseAddress, pattern.count) }
        }
    }
}

extension Buffer where Element == UInt32 {
    /// Queues an ascending sort. With `count`, the GPU reads from it how many keys there are.
    public func sort(count: Buffer<UInt32>? = nil) throws {
        let count = try count ?? device.buffer(count: 1, repeating: UInt32(clamping: self.count))
        try device.queue([writing, count.reading]) { seam_sort(span, count.span) }
    }

    /// Queues a sort of `count` keys that keeps one of each, and leaves their number in `count`.
    public func sortUnique(count: Buffer<UInt32>) throws {
        try device.queue([writing, count.writing]) { seam_sort_unique(span, count.span) }
    }
}

/// MSL counts a struct's last padding in its size, and Swift does not.
func paddedBytes<Value: BitwiseCopyable>(of values: [Value]) -> [UInt8] {
    values.withUnsafeBytes { Array($0) }
}
