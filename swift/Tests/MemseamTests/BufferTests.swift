import Memseam
import XCTest

final class BufferTests: GPUTest {
    func testAGridIsExactAndASliceIsABuffer() throws {
        let values = try gpu.buffer(count: 1000, repeating: Float(200))
        try add(threads: 999, .writes(values), .value(Float(25)))
        try add(threads: 2, .writes(values[1...][0..<2]), .value(Float(1)))
        XCTAssertEqual(
            try values.array(), [225, 226, 226] + Array(repeating: 225, count: 996) + [200])
    }

    func testTheHostAndTheGPUTakeTurns() throws {
        for options: BufferOptions in [[], .mirror, .inPlace] {
            let values = try gpu.buffer([1, 2, 3] as [Float], options: options)
            try add(threads: 3, .writes(values), .value(Float(10)))
            try values.write { $0[1] *= 2 }
            try add(threads: 3, .writes(values), .value(Float(1)))
            XCTAssertEqual(try values.array(), [12, 25, 14])
        }
    }

    func testADeviceOnlyBufferIsReachedByACopy() throws {
        let hidden = try gpu.buffer([1, 2, 3] as [Int32], options: .deviceOnly)
        let shown = try gpu.buffer(of: Int32.self, count: 3)
        assertThrows(.invalid, "device alone") { try hidden.array() }
        try hidden[2...].fill(9)
        try shown.copy(from: hidden)
        XCTAssertEqual(try shown.array(), [1, 2, 9])
        XCTAssertEqual(try hidden.placement, .deviceOnly)
    }

    func testCopyOnWriteKeepsOtherValuesAsTheyWere() throws {
        var array = [Float](repeating: 200, count: 5000)
        let copy = array
        try gpu.withBuffer(&array) { try add(threads: $0.count, .writes($0), .value(Float(25))) }
        XCTAssertEqual(Set(array), [225])
        XCTAssertEqual(Set(copy), [200])

        for count in [1, 5000] {  // the first lies inside the value itself
            let before = copy.prefix(count).withUnsafeBytes { Data($0) }
            var data = before
            try gpu.withBuffer(&data, of: Float.self) {
                try add(threads: count, .writes($0), .value(Float(25)))
            }
            XCTAssertEqual(data, array.prefix(count).withUnsafeBytes { Data($0) })
            XCTAssertEqual(before, copy.prefix(count).withUnsafeBytes { Data($0) })
        }
    }

    func testMemoryLentForReadingIsNotWritten() throws {
        let array: [Float] = [1, 2]
        let sum = try gpu.buffer(of: Float.self, count: 2)
        try gpu.withBuffer(reading: array) { lent in
            assertThrows(.readOnly) { try add(threads: 2, .writes(lent), .value(Float(1))) }
            assertThrows(.readOnly) { try lent.write { $0[0] = 7 } }
            try sum.copy(from: lent)
        }
        XCTAssertEqual(try sum.array(), [1, 2])
    }

    func testLentMemoryComesBackThoughTheClosureThrows() throws {
        var array: [Float] = [200]
        var escaped: Buffer<Float>?
        XCTAssertThrowsError(
            try gpu.withBuffer(&array, options: .mirror) {
                escaped = $0
                try add(threads: 1, .writes($0), .value(Float(25)))
                throw CancellationError()
            }
        ) { XCTAssert($0 is CancellationError) }
        XCTAssertEqual(array, [225])
        assertThrows(.invalid, "inside withBuffer") {
            try add(threads: 1, .writes(escaped![0...]), .value(Float(1)))
        }
        assertThrows(.invalid, "inside withBuffer") { try escaped!.array() }
    }

    func testNoWorkMeetsAnOpenClosure() throws {
        let values = try gpu.buffer(of: Float.self, count: 4),
            other = try gpu.buffer(of: Float.self, count: 4)
        try values.read { _ in
            assertThrows(.busy) { try values.fill(1) }
            assertThrows(.busy) { try values.write { _ in } }
            try other.copy(from: values)
        }
        try values[..<2].write { _ in
            assertThrows(.busy) { try other.copy(from: values) }
            try values[2...].write { $0[0] = 5 }
        }
        XCTAssertEqual(try values.array(), [0, 0, 5, 0])
    }

    func testAFileIsABuffer() throws {
        let url = FileManager.default.temporaryDirectory.appendingPathComponent("a file \(UUID())")
        try (0..<100).map(Float.init).withUnsafeBytes { try Data($0).write(to: url) }
        defer { try? FileManager.default.removeItem(at: url) }
        let copy = try gpu.buffer(of: Float.self, count: 98)
        try copy.copy(from: gpu.buffer(contentsOf: url, offset: 8))
        XCTAssertEqual(try copy.array(), (2..<100).map(Float.init))
        XCTAssertEqual(
            try gpu.buffer(contentsOf: url, as: Float.self, offset: 4, count: 2).array(), [1, 2])
        assertThrows(.invalid, "multiple of 4") {
            try gpu.buffer(contentsOf: url, as: Float.self, offset: 1)
        }
        assertThrows(.invalid, "whole number") {
            try gpu.buffer(contentsOf: url, as: SIMD8<Float>.self)
        }
        assertThrows(.outOfRange) { try gpu.buffer(contentsOf: url, as: Float.self, count: 101) }
        assertThrows(.file, "absent") {
            try gpu.buffer(contentsOf: URL(fileURLWithPath: "/absent"), as: UInt8.self)
        }
    }

    func testEmptyAndImpossibleSizes() throws {
        var none: [Float] = []
        try gpu.withBuffer(&none) { try add(threads: 0, .writes($0), .value(Float(1))) }
        XCTAssertEqual(try gpu.buffer(none).array(), [])
        assertThrows(.invalid, "-1") { try gpu.buffer(count: -1, repeating: Float(0)) }
        assertThrows(.limit) { try gpu.buffer(of: Float.self, count: .max) }
        assertThrows(.invalid, "-3") { try add(threads: -3) }
        assertThrows(.invalid, "2 were given") {
            try gpu.buffer(of: Float.self, count: 1).assign([1, 2])
        }
    }
}
