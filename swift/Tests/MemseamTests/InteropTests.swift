import CenterLayer
import Memseam
import XCTest

final class InteropTests: GPUTest {
    func testResultsWaitForTheOwnersCommit() async throws {
        let values = try gpu.buffer([Float(200)]), commands = app.commandBuffer()
        let ticket = try gpu.encode(into: commands) {
            try add(threads: 1, .writes(values), .value(Float(25)))
        }
        assertThrows(.notCommitted) { try values.array() }
        assertThrows(.notCommitted) { try ticket.wait() }
        async let finished: Void = ticket.finished()
        try await Task.sleep(nanoseconds: 10_000_000)
        app.commit(commands)
        try await finished
        XCTAssertEqual(try values.array(), [225])
    }

    func testABufferMayGoBeforeItsCommandBufferIsCommitted() throws {
        let native = app.sharedBuffer([200]), commands = app.commandBuffer()
        let result = try gpu.buffer(of: Float.self, count: 1)
        try gpu.encode(into: commands) {
            let adopted = try gpu.buffer(adopting: native, as: Float.self)[..<1]
            try add(threads: 1, .writes(adopted), .value(Float(25)))
            try result.copy(from: adopted)
        }
        app.commit(commands)
        XCTAssertEqual(try result.array(), [225])
    }

    func testLentMemoryStaysOutOfSomeoneElsesCommandBuffer() throws {
        var array: [Float] = [200]
        let commands = app.commandBuffer()
        try gpu.withBuffer(&array) { lent in
            let recording = try gpu.record { try lent.fill(1) }
            assertThrows(.invalid, "withBuffer") {
                try gpu.encode(into: commands) { try lent.fill(1) }
            }
            assertThrows(.invalid, "withBuffer") {
                try gpu.encode(into: commands) { try recording.replay() }
            }
        }
        app.commit(commands)
        XCTAssertEqual(array, [200])
    }

    func testTheCoreMLLayerCentresChannels() throws {
        let input = app.texture(width: 2, height: 1, slices: 2),
            output = app.texture(width: 2, height: 1, slices: 2)
        let planes = try gpu.buffer([1, 10, 2, 20, 3, 30, 4, 40, 5, 50] as [Float])
        try gpu.texture(adopting: input).copy(
            from: planes, layout: .planar(.float, width: 2, height: 1, channels: 5))
        try gpu.finish()

        let layer = try Centering(device: app.device), commands = app.commandBuffer()
        try layer.encode(into: commands, input: input, output: output, channels: 5)
        let ticket = try gpu.encode(into: commands) {}
        app.commit(commands)
        try ticket.wait()
        XCTAssertEqual(
            try gpu.tensor(from: output, channels: 5).buffer.array(),
            [-2, -20, -1, -10, 0, 0, 1, 10, 2, 20])
    }
}

#if canImport(CoreVideo) && canImport(CoreML)
    import CoreML
    import CoreVideo

    extension InteropTests {
        private func pixelBuffer(_ format: OSType) throws -> CVPixelBuffer {
            var made: CVPixelBuffer?
            let attributes = [kCVPixelBufferMetalCompatibilityKey as String: true] as CFDictionary
            CVPixelBufferCreate(nil, 64, 32, format, attributes, &made)
            return try XCTUnwrap(made)
        }

        func testAPixelBufferIsWrittenInPlace() throws {
            let pixels = try pixelBuffer(kCVPixelFormatType_32BGRA)
            let paint = try gpu.kernel("paint", source: source)
            try paint(threads: [64, 32], .writes(gpu.texture(pixels)), .value(Float(1)))
            try gpu.finish()
            CVPixelBufferLockBaseAddress(pixels, .readOnly)
            defer { CVPixelBufferUnlockBaseAddress(pixels, .readOnly) }
            XCTAssertEqual(
                Array(UnsafeRawBufferPointer(start: CVPixelBufferGetBaseAddress(pixels), count: 4)),
                [255, 0, 0, 255])
        }

        func testYUVHasTwoPlanes() throws {
            let chroma = try gpu.texture(
                pixelBuffer(kCVPixelFormatType_420YpCbCr8BiPlanarFullRange), plane: 1)
            XCTAssert(chroma.format == .rg8 && chroma.width == 32 && chroma.height == 16)
        }

        func testAMultiArrayIsUsedInPlace() throws {
            guard #available(macOS 12.3, iOS 15.4, *) else {
                throw XCTSkip("Core ML lends no bytes here")
            }
            let array = try MLMultiArray(shape: [1], dataType: .float32)
            array[0] = 200
            try gpu.withBuffer(array, of: Float.self) { values, _ in
                try add(threads: 1, .writes(values), .value(Float(25)))
            }
            XCTAssertEqual(array[0].floatValue, 225)
        }
    }
#endif
