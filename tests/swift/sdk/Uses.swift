// Type-checked with the module, never run. It fails if the code for Apple's systems was left out.
import CoreML
import CoreVideo
import IOSurface
import Metal

func use(
    _ device: any MTLDevice, _ commands: any MTLCommandBuffer, _ texture: any MTLTexture,
    _ pipeline: any MTLComputePipelineState, _ frame: CVPixelBuffer, _ surface: IOSurfaceRef,
    _ array: MLMultiArray
) throws {
    let gpu = try Device(adopting: device), kernel = try gpu.kernel(adopting: pipeline)
    try gpu.encode(into: commands) {
        try gpu.tensor(from: texture).copy(to: gpu.texture(frame, plane: 1))
    }
    try kernel(
        threads: 1, .reads(gpu.texture(surface: surface)),
        .writes(gpu.buffer(surface: surface, as: UInt8.self)))
    try gpu.withBuffer(array, of: Float.self) { values, _ in try values.fill(0) }
}
