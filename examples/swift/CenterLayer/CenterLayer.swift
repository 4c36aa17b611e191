// The shell that Core ML calls. Name `CenterLayer` as the layer's class in the model.
#if canImport(CoreML) && canImport(ObjectiveC)
    import CoreML
    import Metal

    @objc(CenterLayer)
    public final class CenterLayer: NSObject, MLCustomLayer {
        private var centering: Centering?
        private var channels = 0

        public required init(parameters: [String: Any]) throws {
            super.init()
        }

        public func setWeightData(_ weights: [Data]) throws {}

        // Shapes are sequence, batch, channels, height and width.
        public func outputShapes(forInputShapes shapes: [[NSNumber]]) throws -> [[NSNumber]] {
            guard shapes[0].count == 5, shapes[0][0].intValue <= 1, shapes[0][1].intValue <= 1
            else {
                throw CocoaError(.featureUnsupported)
            }
            channels = shapes[0][2].intValue
            return shapes
        }

        public func encode(
            commandBuffer: any MTLCommandBuffer, inputs: [any MTLTexture], outputs: [any MTLTexture]
        ) throws {
            centering = try centering ?? Centering(device: commandBuffer.device)
            try centering?.encode(
                into: commandBuffer, input: inputs[0], output: outputs[0], channels: channels)
        }

        public func evaluate(inputs: [MLMultiArray], outputs: [MLMultiArray]) throws {
            let pixels = inputs[0].count / channels
            for pixel in 0..<pixels {
                let places = stride(from: pixel, to: inputs[0].count, by: pixels)
                let mean =
                    places.reduce(Float(0)) { $0 + inputs[0][$1].floatValue } / Float(channels)
                places.forEach { outputs[0][$0] = NSNumber(value: inputs[0][$0].floatValue - mean) }
            }
        }
    }
#endif
