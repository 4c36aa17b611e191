// Stands in for Apple's module.
public enum MLMultiArrayDataType {
    case float32
}

public protocol MLShapedArrayScalar {
    static var multiArrayDataType: MLMultiArrayDataType { get }
}

extension Float: MLShapedArrayScalar {
    public static var multiArrayDataType: MLMultiArrayDataType { .float32 }
}

public class MLMultiArray {
    public var dataType: MLMultiArrayDataType { .float32 }

    public func withUnsafeMutableBytes<R>(
        _ body: (UnsafeMutableRawBufferPointer, [Int]) throws -> R
    ) rethrows -> R {
        fatalError()
    }
}
