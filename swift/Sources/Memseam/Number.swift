import CMemseam
import Foundation

/// A value of one of the types that Swift's literals and counts have, and that MSL lacks.
enum Number {
    case integer(Int)
    case real(Double)

    init?<Value>(_ value: Value) {
        // Not `as?`, which on Apple's systems converts between some of these.
        if Value.self == Int.self {
            self = .integer(value as! Int)
        } else if Value.self == Double.self {
            self = .real(value as! Double)
        } else if Value.self == CGFloat.self {
            self = .real(Double(value as! CGFloat))
        } else {
            return nil
        }
    }

    func bytes(as type: seam_type, argument: Int) throws -> [UInt8] {
        let width = Int(type.width), bits = 8 * width
        switch (self, type.lanes == 1 ? Int(type.scalar) : 0) {
        case (.integer(let value), SEAM_SCALAR_FLOAT) where width == 4:
            return paddedBytes(of: [Float(value)])
        case (.real(let value), SEAM_SCALAR_FLOAT) where width == 4:
            return paddedBytes(of: [Float(value)])
        case (.integer(let value), SEAM_SCALAR_SIGNED) where value >> (bits - 1) == value >> 63,
            (.integer(let value), SEAM_SCALAR_UNSIGNED) where value >= 0 && value >> bits == 0:
            return Array(paddedBytes(of: [value.littleEndian]).prefix(width))
        default:
            throw MemseamError(
                .invalid,
                "Argument \(argument), \(text), does not fit its parameter, or that type is not known. "
                    + "Give the kernel's own type, as in Float(25) or UInt32(count).")
        }
    }

    private var text: String {
        switch self {
        case .integer(let value): "\(value)"
        case .real(let value): "\(value)"
        }
    }
}
