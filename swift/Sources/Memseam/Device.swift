import CMemseam
import Foundation

/// One GPU with one in-order queue. Any thread or task may use it. What it makes keeps it alive.
public final class Device: @unchecked Sendable {
    let handle: OpaquePointer
    private let lock = NSLock()
    private var scopes: [pthread_t: Scope] = [:]

    /// Opens the system's GPU. `which` picks another, as in "metal:1" or "metal:radeon".
    public convenience init(_ which: String = "metal") throws {
        self.init(
            handle: try which.withCString { which in try make { seam_device_open(which, $0) } })
    }

    init(handle: OpaquePointer) {
        self.handle = handle
    }

    deinit {
        seam_device_close(handle)
    }

    public var name: String { String(cString: seam_device_name(handle)) }

    /// The bytes that have been copied between the host and the GPU, in both directions.
    public var bytesCopied: Int {
        Int(seam_device_stat(handle, seam_stat(SEAM_STAT_BYTES_UPLOADED)))
            + Int(seam_device_stat(handle, seam_stat(SEAM_STAT_BYTES_DOWNLOADED)))
    }

    /// Starts what is queued, and returns a ticket that stands for it.
    @discardableResult
    public func submit() throws -> Ticket {
        try ticket { seam_submit(handle, $0) }
    }

    /// Blocks until the queued work has run.
    public func finish() throws {
        try check(seam_finish(handle))
    }

    /// Suspends until the queued work has run.
    public func finished() async throws {
        try await submit().finished()
    }

    /// Call it before the app leaves the foreground, and queue nothing until it is back. It blocks
    /// until Metal has scheduled the queued work, which then runs to its end.
    public func prepareForBackground() throws {
        try check(seam_metal_prepare_for_background(handle))
    }

    func ticket(_ call: (UnsafeMutablePointer<seam_ticket>) -> seam_status) throws -> Ticket {
        try withUnsafeTemporaryAllocation(of: seam_ticket.self, capacity: 1) {
            try check(call($0.baseAddress!))
            return Ticket(device: self, number: $0[0])
        }
    }
}

// MARK: - Queueing

/// What a piece of work needs to be kept alive, and whether it writes it.
struct Use {
    let object: AnyObject
    var writes = false
}

/// Where a thread's work goes, if not to the device's queue. As in C, a scope belongs to a thread.
final class Scope {
    let isRecording: Bool
    var uses: [Use] = []

    init(isRecording: Bool) {
        self.isRecording = isRecording
    }
}

extension Device {
    func within<Result>(_ scope: Scope, _ body: () throws -> Result) rethrows -> Result {
        let outer = lock.withLock { scopes.updateValue(scope, forKey: pthread_self()) }
        defer { lock.withLock { scopes[pthread_self()] = outer } }
        return try body()
    }

    /// All work goes through here, so that none meets a buffer that the host has open.
    func queue(_ uses: [Use], _ call: () -> seam_status) throws {
        let scope = lock.withLock { scopes[pthread_self()] }
        var entered: [Storage] = []
        defer { entered.forEach { $0.endQueueing() } }
        for use in uses {
            guard let storage = use.object as? Storage else { continue }
            if storage.isLent && scope?.isRecording == false {
                throw MemseamError(
                    .invalid,
                    "A buffer from withBuffer cannot go into someone else's command buffer, which "
                        + "may run after the closure has returned. Copy it to another buffer first."
                )
            }
            try storage.beginQueueing(writes: use.writes)
            entered.append(storage)
        }
        try withExtendedLifetime(uses) { try check(call()) }
        if scope?.isRecording == true {
            scope?.uses += uses
        }
    }
}
