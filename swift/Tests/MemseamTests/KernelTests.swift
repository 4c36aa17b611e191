import Memseam
import XCTest

final class KernelTests: GPUTest {
    private struct Table: BitwiseCopyable {
        var first = SIMD4<Float>()
        var words = (SIMD4<UInt32>(), SIMD4<UInt32>(), SIMD4<UInt32>())
        var lastWord: UInt32
        var last: UInt8
    }

    private func argument() -> KernelArgument { .value(Table(lastWord: 200, last: 25)) }

    func testALargeValueOwnsItsBytes() throws {
        let out = try gpu.buffer(of: UInt32.self, count: 1), table = argument()
        try gpu.kernel("last", source: source)(threads: 1, .overwrites(out), table)
        XCTAssertEqual(try out.array(), [225])
    }

    func testPlainNumbersGetTheKernelsType() throws {
        let values = try gpu.buffer([Float(200)])
        try add(threads: 1, .writes(values), .value(22))
        try add(threads: 1, .writes(values), .value(2.5))
        try add(threads: 1, .writes(values), .value(CGFloat(0.5)))
        XCTAssertEqual(try values.array(), [225])
        assertThrows(.invalid, "no Double") { try add(threads: 1, .writes(values), .values([2.5])) }
        assertThrows(.invalid, "amount") { try add(threads: 1, .writes(values)) }

        let text =
            "kernel void k(device int *out, constant short &a, constant uint &b) { *out = a + int(b >> 24); }"
        let kernel = try gpu.kernel("k", source: text),
            out = try gpu.buffer(of: Int32.self, count: 1)
        try kernel(threads: 1, .writes(out), .value(-32768), .value(0xFFFF_FFFF))
        XCTAssertEqual(try out.array(), [-32513])
        assertThrows(.invalid, "32768") {
            try kernel(threads: 1, .writes(out), .value(32768), .value(0))
        }
        assertThrows(.invalid, "-1") { try kernel(threads: 1, .writes(out), .value(0), .value(-1)) }
        assertThrows(.invalid, "1.5") {
            try kernel(threads: 1, .writes(out), .value(1.5), .value(0))
        }
    }

    func testConstantsOptionsAndGroups() throws {
        let text = """
            constant bool doubles [[function_constant(0)]];
            constant float scale [[function_constant(4)]];
            kernel void k(device float *out, uint i [[thread_position_in_grid]]) {
                out[i] = (doubles ? 2 : 1) * scale + BIAS;
            }
            """
        let kernel = try gpu.kernel(
            "k", source: text, options: "-DBIAS=25", constants: [0: true, 4: 100.0], group: 4)
        let out = try gpu.buffer(of: Float.self, count: 5)
        try kernel(threads: 1, .writes(out))
        XCTAssertEqual(try out.array(), [225, 225, 225, 225, 0])
        assertThrows(.invalid, "scale") {
            try gpu.kernel("k", source: text, options: "-DBIAS=25", constants: [0: true])
        }
        assertThrows(.compile, "BIAS") { try gpu.kernel("k", source: text) }
    }

    func testSortIndirectDispatchAndReplay() throws {
        let keys = try gpu.buffer(of: UInt32.self, count: 6),
            count = try gpu.buffer(of: UInt32.self, count: 1)
        let marks = try gpu.buffer(of: UInt32.self, count: 6)
        let passes = try gpu.record {  // it alone keeps this kernel and the last buffer
            try count.copy(from: gpu.buffer([UInt32(6)]))
            try marks.fill(0)
            try keys.sortUnique(count: count)
            try gpu.kernel("mark", source: source)(
                threads: count, atMost: 6, .writes(marks), .reads(count))
        }
        for (given, distinct) in [
            ([5, 1, 5, 9, 1, 1], [1, 5, 9]), ([7, 7, 7, 7, 7, 2], [2, 7]),
        ] as [([UInt32], [UInt32])] {
            try keys.assign(given)
            try passes.replay()
            XCTAssertEqual(try keys[..<distinct.count].array(), distinct)
            XCTAssertEqual(try marks.array().reduce(0, +), UInt32(distinct.count))
        }
        try keys.read { _ in assertThrows(.busy) { try passes.replay() } }
        try keys.assign([3, 1, 2, 6, 5, 4])
        try keys.sort()
        XCTAssertEqual(try keys.array(), [1, 2, 3, 4, 5, 6])
    }

    func testAFailedRecordingEnds() throws {
        let values = try gpu.buffer(of: Float.self, count: 1)
        assertThrows(.invalid) { try gpu.record { try add(threads: 1) } }
        try values.fill(3)
        XCTAssertEqual(try values.array(), [3])
    }

    func testTexturesBecomeTensorsAndBack() throws {
        let texture = try gpu.texture(.rgba32Float, width: 3, height: 2)
        try gpu.kernel("paint", source: source)(
            threads: [3, 2], .writes(texture), .value(Float(7)))
        let tensor = try gpu.tensor(from: texture, channels: 3)
        XCTAssertEqual(
            try tensor.buffer.array(), [0, 1, 2, 0, 1, 2, 0, 0, 0, 1, 1, 1, 7, 7, 7, 7, 7, 7])

        let halves = try gpu.texture(.rgba16Float, width: 3, height: 2)
        let bytes = try gpu.buffer(of: UInt8.self, count: 2 * 16)
        try tensor.copy(to: halves)
        try halves.copy(
            to: bytes,
            layout: .interleaved(.uint8, width: 3, height: 2, channels: 4, bytesPerRow: 16))
        XCTAssertEqual(try bytes[24..<32].array(), [2, 1, 7, 1, 0, 0, 0, 0])
        assertThrows(.invalid, "not 5") { try gpu.tensor(from: texture, channels: 5) }
    }

    func testManyTasksAwaitAtOnce() async throws {
        let (gpu, add) = (gpu!, add!)
        let total = try await withThrowingTaskGroup(of: Float.self) { group in
            for task in 0..<200 {
                group.addTask {
                    let values = try gpu.buffer([Float(task)])
                    try add(threads: 1, .writes(values), .value(Float(1)))
                    try await gpu.finished()
                    try add(threads: 1, .writes(values), .value(Float(1)))
                    return try await values.values()[0]
                }
            }
            return try await group.reduce(0, +)
        }
        XCTAssertEqual(total, Float((2..<202).reduce(0, +)))
    }
}
