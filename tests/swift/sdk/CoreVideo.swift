// Stands in for Apple's module.
import IOSurface

public final class CVBuffer {}
public typealias CVPixelBuffer = CVBuffer

public func CVPixelBufferGetIOSurface(_ pixelBuffer: CVPixelBuffer?) -> Unmanaged<IOSurfaceRef>? {
    nil
}
