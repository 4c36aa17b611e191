import CMemseam
import Foundation

/// A C buffer, which a `Buffer` and its slices share. It enforces the one rule where C only states
/// it: no work is queued that conflicts with a closure in which the host has the bytes.
final class Storage: @unchecked Sendable {
    let device: Device
    let handle: OpaquePointer
    /// Its memory is ours only until a closure returns.
    let isLent: Bool
    /// Other values may share its memory, so the host may not write it either.
    private let isReadOnly: Bool

    private struct Access: Equatable {
        let bytes: Range<Int>
        let writes: Bool
    }

    private let state = NSCondition()
    private var accesses: [Access] = []
    private var queueing = 0
    private var isReturned = false

    init(_ device: Device, _ handle: OpaquePointer, isLent: Bool = false, isReadOnly: Bool = false)
    {
        self.device = device
        self.handle = handle
        self.isLent = isLent
        self.isReadOnly = isReadOnly
    }

    deinit {
        if !isLent {
            seam_buffer_retire(handle, nil, nil)
        }
    }

    private func requireNotReturned() throws {
        if isReturned {
            throw MemseamError(.invalid, "This buffer was valid only inside withBuffer's closure.")
        }
    }

    func beginQueueing(writes: Bool) throws {
        try state.withLock {
            try requireNotReturned()
            if accesses.contains(where: { writes || $0.writes }) {
                throw MemseamError(
                    .busy, "A closure is reading or writing this buffer. Queue the work after it.")
            }
            queueing += 1
        }
    }

    func endQueueing() {
        state.withLock {
            queueing -= 1
            state.broadcast()
        }
    }

    /// Keeps the handle valid while `body` runs.
    func withHandle<Result>(_ body: (OpaquePointer) throws -> Result) throws -> Result {
        try state.withLock {
            try requireNotReturned()
            queueing += 1
        }
        defer { endQueueing() }
        return try body(handle)
    }

    func withBytes<Result>(
        _ bytes: Range<Int>, for mode: Int, _ body: (UnsafeMutableRawPointer?) throws -> Result
    ) throws -> Result {
        let access = Access(bytes: bytes, writes: mode != SEAM_ACCESS_READ)
        if access.writes && isReadOnly {
            throw MemseamError(.readOnly, "This memory was lent only for reading. Pass it inout.")
        }
        try begin(access)
        defer { end(access) }
        let span = seam_span(buffer: handle, offset: bytes.lowerBound, size: bytes.count)
        let start = try withUnsafeTemporaryAllocation(
            of: UnsafeMutableRawPointer?.self, capacity: 1
        ) {
            try check(seam_host_access(span, seam_access(mode), $0.baseAddress))
            return $0[0]
        }
        return try body(start)
    }

    private func begin(_ access: Access) throws {
        try state.withLock {
            while queueing > 0 { state.wait() }
            try requireNotReturned()
            if accesses.contains(where: {
                ($0.writes || access.writes) && $0.bytes.overlaps(access.bytes)
            }) {
                throw MemseamError(
                    .busy, "Another closure has these elements, and one of the two writes them.")
            }
            accesses.append(access)
        }
    }

    private func end(_ access: Access) {
        state.withLock {
            accesses.remove(at: accesses.firstIndex(of: access)!)
            state.broadcast()
        }
    }

    /// Waits for lent memory's work, brings its results home, and gives it back.
    func giveBack() throws {
        state.withLock {
            isReturned = true
            while queueing > 0 || !accesses.isEmpty { state.wait() }
        }
        try check(seam_buffer_release(handle))
    }
}
