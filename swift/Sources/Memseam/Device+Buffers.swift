import CMemseam
import Foundation

// MARK: - Buffers that own their memory

extension Device {
    /// Makes a buffer whose bytes are all zero.
    public func buffer<Element>(
        of type: Element.Type = Element.self, count: Int, options: BufferOptions = []
    ) throws -> Buffer<Element> {
        let size = try byteCount(of: type, count: count)
        return Buffer(
            Storage(self, try make { seam_buffer_alloc(handle, size, options.manual, $0) }))
    }

    /// Makes a buffer whose elements are all `value`.
    public func buffer<Element>(
        count: Int, repeating value: Element, options: BufferOptions = []
    ) throws -> Buffer<Element> {
        try buffer(repeatElement(value, count: max(count, 0)), count: count, options: options)
    }

    /// Makes a buffer that holds a copy of `values`.
    public func buffer<Element>(
        _ values: some Collection<Element>, options: BufferOptions = []
    ) throws -> Buffer<Element> {
        try buffer(values, count: values.count, options: options)
    }

    private func buffer<Element>(
        _ values: some Collection<Element>, count: Int, options: BufferOptions
    ) throws -> Buffer<Element> {
        let made = try buffer(of: Element.self, count: count, options: options)
        if options.contains(.deviceOnly) {
            try made.copy(from: buffer(values))
        } else {
            try made.assign(values)
        }
        return made
    }

    /// Maps a file, from `offset` bytes on, as a buffer that work may only read. With no `count` it
    /// takes the rest of the file.
    public func buffer<Element>(
        contentsOf url: URL, as type: Element.Type = Element.self, offset: Int = 0,
        count: Int? = nil, options: BufferOptions = []
    ) throws -> Buffer<Element> {
        guard url.isFileURL else {
            throw MemseamError(.file, "\(url) is not a file URL. Download it to a file first.")
        }
        try requireNotNegative("offset", offset)
        guard offset.isMultiple(of: MemoryLayout<Element>.alignment) else {
            throw MemseamError(
                .invalid,
                "The offset is \(offset), and \(type) needs a multiple of "
                    + "\(MemoryLayout<Element>.alignment). Load the file as UInt8.")
        }
        let size = try count.map { try byteCount(of: type, count: $0) } ?? Int(bitPattern: UInt.max)
        let loaded = try url.withUnsafeFileSystemRepresentation { path in
            try make { seam_buffer_load(handle, path, UInt64(offset), size, options.rawValue, $0) }
        }
        let storage = Storage(self, loaded)
        try requireWholeElements(of: type, in: seam_buffer_size(loaded), url.lastPathComponent)
        return Buffer(storage)
    }
}

// MARK: - Memory that is lent for a closure

extension Device {
    /// Lets work use the array in place. It blocks until that work has run, and the array then holds
    /// the results. No other array that shared its elements changes.
    public func withBuffer<Element, Result>(
        _ array: inout [Element], options: BufferOptions = [],
        _ body: (Buffer<Element>) throws -> Result
    ) throws -> Result {
        try array.withUnsafeMutableBytes {
            try withBuffer($0, of: Element.self, options: options, body)
        }
    }

    /// The same for work that only reads it.
    public func withBuffer<Element, Result>(
        reading array: [Element], options: BufferOptions = [],
        _ body: (Buffer<Element>) throws -> Result
    ) throws -> Result {
        try array.withUnsafeBytes {
            try withBuffer(reading: $0, of: Element.self, options: options, body)
        }
    }

    /// Lets work use the data's bytes in place, as for an array.
    public func withBuffer<Element, Result>(
        _ data: inout Data, of type: Element.Type, options: BufferOptions = [],
        _ body: (Buffer<Element>) throws -> Result
    ) throws -> Result {
        try data.withUnsafeMutableBytes { try withBuffer($0, of: type, options: options, body) }
    }

    /// The same for work that only reads them.
    public func withBuffer<Element, Result>(
        reading data: some ContiguousBytes, of type: Element.Type, options: BufferOptions = [],
        _ body: (Buffer<Element>) throws -> Result
    ) throws -> Result {
        try data.withUnsafeBytes {
            try withBuffer(.init(mutating: $0), of: type, options: options.union(.readOnly), body)
        }
    }

    /// Lets work use any memory in place, as for an array.
    public func withBuffer<Element, Result>(
        _ bytes: UnsafeMutableRawBufferPointer, of type: Element.Type, options: BufferOptions = [],
        _ body: (Buffer<Element>) throws -> Result
    ) throws -> Result {
        try requireWholeElements(of: type, in: bytes.count, "The memory")
        let start = bytes.isEmpty ? nil : bytes.baseAddress
        let wrapped = try make { seam_buffer_wrap(handle, start, bytes.count, options.manual, $0) }
        let storage = Storage(self, wrapped, isLent: true, isReadOnly: options.contains(.readOnly))
        let result = Swift.Result { try body(Buffer(storage)) }
        do {
            try storage.giveBack()
        } catch {
            _ = try result.get()  // the closure's own error comes first
            throw error
        }
        return try result.get()
    }
}

private func byteCount<Element>(of type: Element.Type, count: Int) throws -> Int {
    try requireNotNegative("count", count)
    let (size, overflows) = count.multipliedReportingOverflow(by: MemoryLayout<Element>.stride)
    if overflows {
        throw MemseamError(.limit, "\(count) elements of \(type) are more than any buffer holds.")
    }
    return size
}

private func requireWholeElements<Element>(of type: Element.Type, in size: Int, _ what: String)
    throws
{
    if !size.isMultiple(of: MemoryLayout<Element>.stride) {
        throw MemseamError(
            .invalid,
            "\(what) has \(size) bytes, which is no whole number of \(type), each of "
                + "\(MemoryLayout<Element>.stride).")
    }
}
