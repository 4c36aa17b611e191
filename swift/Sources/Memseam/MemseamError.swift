import CMemseam
import Foundation

/// What every call throws. Match it with `catch MemseamError.Code.notPermitted`.
public struct MemseamError: Error, Equatable, CustomStringConvertible, LocalizedError {
    /// The `seam_status` of the C API.
    public struct Code: Hashable, Sendable, CustomStringConvertible {
        public let status: Int32

        init(_ status: some BinaryInteger) {
            self.status = Int32(status)
        }

        public static let invalid = Self(SEAM_ERROR_INVALID)
        public static let outOfRange = Self(SEAM_ERROR_OUT_OF_RANGE)
        public static let overlap = Self(SEAM_ERROR_OVERLAP)
        public static let readOnly = Self(SEAM_ERROR_READ_ONLY)
        public static let noDevice = Self(SEAM_ERROR_NO_DEVICE)
        public static let noMemory = Self(SEAM_ERROR_NO_MEMORY)
        public static let limit = Self(SEAM_ERROR_LIMIT)
        public static let unsupported = Self(SEAM_ERROR_UNSUPPORTED)
        public static let notShared = Self(SEAM_ERROR_NOT_SHARED)
        public static let compile = Self(SEAM_ERROR_COMPILE)
        public static let file = Self(SEAM_ERROR_FILE)
        public static let timeout = Self(SEAM_ERROR_TIMEOUT)
        /// The work is in a command buffer that its owner has not committed.
        public static let notCommitted = Self(SEAM_ERROR_NOT_COMMITTED)
        public static let busy = Self(SEAM_ERROR_BUSY)
        public static let driver = Self(SEAM_ERROR_DRIVER)
        /// Work failed, and the device gives no more results. Open a new one.
        public static let deviceLost = Self(SEAM_ERROR_DEVICE_LOST)
        public static let forked = Self(SEAM_ERROR_FORKED)
        public static let notFound = Self(SEAM_ERROR_NOT_FOUND)
        /// The system refused work, as iOS does in the background. The device still works.
        public static let notPermitted = Self(SEAM_ERROR_NOT_PERMITTED)

        public var description: String { String(cString: seam_status_name(status)) }

        public static func ~= (code: Code, error: any Error) -> Bool {
            (error as? MemseamError)?.code == code
        }
    }

    public let code: Code
    /// The cause, the numbers and the remedy.
    public let description: String

    public var errorDescription: String? { description }

    init(_ code: Code, _ description: String) {
        self.code = code
        self.description = description
    }
}

/// The message belongs to the thread, so this must follow the C call at once.
func check(_ status: seam_status) throws {
    if status != 0 {
        throw MemseamError(.init(status), String(cString: seam_last_error()))
    }
}

/// Runs a C function that gives a handle through its last parameter.
func make(_ call: (UnsafeMutablePointer<OpaquePointer?>) -> seam_status) throws -> OpaquePointer {
    let out = UnsafeMutablePointer<OpaquePointer?>.allocate(capacity: 1)
    defer { out.deallocate() }
    try check(call(out))
    return out.pointee!
}

/// C would take a negative number for a huge one.
func requireNotNegative(_ name: String, _ values: Int...) throws {
    if let value = values.first(where: { $0 < 0 }) {
        throw MemseamError(.invalid, "The \(name) is \(value). Give 0 or more.")
    }
}
