import Memseam

/// Subtracts from each element the mean of its pixel's channels, inside Core ML's command buffer.
public struct Centering: Sendable {
    let gpu: Device
    let center: Kernel

    public init(device: MetalDevice) throws {
        gpu = try Device(adopting: device)
        center = try gpu.kernel(
            "center",
            source: """
                kernel void center(device float *planes, constant uint &pixels, constant uint &channels,
                                   uint pixel [[thread_position_in_grid]]) {
                    float sum = 0;
                    for (uint c = 0; c < channels; c++) sum += planes[c * pixels + pixel];
                    for (uint c = 0; c < channels; c++) planes[c * pixels + pixel] -= sum / channels;
                }
                """)
    }

    /// The textures are RGBA16F arrays, four channels to a slice. Nothing here waits.
    public func encode(
        into commandBuffer: MetalCommandBuffer, input: MetalTexture, output: MetalTexture,
        channels: Int
    ) throws {
        try gpu.encode(into: commandBuffer) {
            let tensor = try gpu.tensor(from: input, channels: channels)
            try center(
                threads: tensor.pixels, .writes(tensor), .value(tensor.pixels), .value(channels))
            try tensor.copy(to: output)
        }
    }
}
