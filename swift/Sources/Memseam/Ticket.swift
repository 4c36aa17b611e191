import CMemseam

/// Stands for all the work that a device had queued when it was made.
public struct Ticket: Sendable {
    let device: Device
    let number: seam_ticket

    /// Blocks until the work has run.
    public func wait() throws {
        try withExtendedLifetime(device) { try check(seam_wait(device.handle, number, .max)) }
    }

    /// Suspends until the work has run, which for someone else's command buffer is after they have
    /// committed it. Queued work cannot be cancelled, so neither can this.
    public func finished() async throws {
        defer { withExtendedLifetime(device) {} }
        try await withCheckedThrowingContinuation { continuation in
            let waiter = Unmanaged.passRetained(Waiter(continuation)).toOpaque()
            let status = seam_notify(device.handle, number, { Waiter.resume($0, $1) }, waiter)
            if status != 0 {
                Waiter.resume(waiter, status)
            }
        }
    }
}

private final class Waiter {
    let continuation: CheckedContinuation<Void, any Error>

    init(_ continuation: CheckedContinuation<Void, any Error>) {
        self.continuation = continuation
    }

    static func resume(_ waiter: UnsafeMutableRawPointer?, _ status: seam_status) {
        let result = Result { try check(status) }
        Unmanaged<Waiter>.fromOpaque(UnsafeRawPointer(waiter!)).takeRetainedValue().continuation
            .resume(with: result)
    }
}
