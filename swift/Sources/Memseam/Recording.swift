import CMemseam
import Foundation

/// Work that was checked once and can be queued many times. It keeps its buffers and kernels alive.
public final class Recording: @unchecked Sendable {
    private let device: Device
    private let handle: OpaquePointer
    private let lock = NSLock()  // C lets one thread at a time use a recording
    private var uses: [Use] = []

    fileprivate init(_ device: Device, _ body: () throws -> Void) throws {
        self.device = device
        handle = try make { seam_record_begin(device.handle, $0) }
        let scope = Scope(isRecording: true)
        let result = Result { try device.within(scope, body) }
        let status = seam_record_end(handle)
        try result.get()
        try check(status)
        uses = Array(
            Dictionary(
                scope.uses.map { (ObjectIdentifier($0.object), $0) },
                uniquingKeysWith: { $0.writes ? $0 : $1 }
            ).values)
    }

    deinit {
        seam_recording_release(handle)
    }

    /// Queues the recorded work, on what the buffers hold now.
    public func replay() throws {
        try lock.withLock { try device.queue(uses) { seam_replay(handle) } }
    }
}

extension Device {
    /// Records the kernels, copies, fills and sorts of buffers that `body` would have queued.
    public func record(_ body: () throws -> Void) throws -> Recording {
        try Recording(self, body)
    }
}
