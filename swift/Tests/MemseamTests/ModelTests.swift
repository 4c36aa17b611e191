// What only the model can be made to do.
#if !canImport(Metal)
    import MetalOwner
    import XCTest

    @testable import Memseam

    final class ModelTests: GPUTest {
        override func tearDown() {
            model.resume()
            model.set_background(false)
            model.set_default_library(nil)
            super.tearDown()
        }

        private func function<Function>(_ name: String, as type: Function.Type) -> Function {
            unsafeBitCast(metal_symbol(name), to: type)
        }

        func testKernelsComeFromTheDefaultLibrary() throws {
            assertThrows(.notFound, "default.metallib") { try gpu.kernel("add") }
            model.set_default_library(source)
            let values = try gpu.buffer([Float(200)])
            try gpu.kernel("add")(threads: 1, .writes(values), .value(Float(25)))
            XCTAssertEqual(try values.array(), [225])
        }

        func testKernelsComeFromTheAppsOwnObjects() throws {
            typealias Object = UnsafeMutableRawPointer?
            let send = function(
                "objc_msgSend",
                as: (@convention(c) (Object, Object, UnsafeRawPointer?, Object) -> Object).self)
            model.set_default_library(source)
            let pool = metal_pool_push()
            let library = app.keep(send(app.device, metal_selector("newDefaultLibrary"), nil, nil))
            let name = "add".withCString {
                send(metal_class("NSString"), metal_selector("stringWithUTF8String:"), $0, nil)
            }
            let entry = app.keep(send(library, metal_selector("newFunctionWithName:"), name, nil))
            let pipeline = app.keep(
                send(
                    app.device, metal_selector("newComputePipelineStateWithFunction:error:"), entry,
                    nil))
            metal_pool_pop(pool)

            let values = try gpu.buffer([Float(200)])
            try gpu.kernel("add", library: library)(threads: 1, .writes(values), .value(Float(20)))
            try gpu.kernel(adopting: pipeline)(threads: 1, .writes(values), .value(Float(5)))
            XCTAssertEqual(try values.array(), [225])
        }

        // There are more waiting tasks than the pool has threads, and another task gets to run.
        func testAwaitParksNoThread() async throws {
            let (gpu, add) = (gpu!, add!)
            let (arrivals, arrive) = AsyncStream.makeStream(of: Void.self)
            let tasks = 4 * ProcessInfo.processInfo.activeProcessorCount
            let values = try gpu.buffer([Float(0)], options: .inPlace)
            model.hold()
            try add(threads: 1, .writes(values), .value(Float(1)))
            let ticket = try gpu.submit()
            try await withThrowingTaskGroup(of: Void.self) { group in
                for _ in 0..<tasks {
                    group.addTask {
                        arrive.yield()
                        try await ticket.finished()
                    }
                }
                for await _ in arrivals.prefix(tasks) {}
                model.resume()
                try await group.waitForAll()
            }
            XCTAssertEqual(try values.array(), [1])
        }

        func testTheDeviceSurvivesTheBackground() async throws {
            let values = try gpu.buffer([Float(200)], options: .inPlace),
                other = try gpu.buffer([Float(1)])
            try add(threads: 1, .writes(values), .value(Float(25)))
            try gpu.prepareForBackground()
            model.set_background(true)
            XCTAssertEqual(try values.array(), [225])

            try add(threads: 1, .writes(values), .value(Float(1)))
            do {
                try await gpu.finished()
                XCTFail("The work was not refused")
            } catch MemseamError.Code.notPermitted {}
            assertThrows(.notPermitted) { try values.array() }
            model.set_background(false)
            XCTAssertEqual(try other.array(), [1])

            try values.assign([200])
            try add(threads: 1, .writes(values), .value(Float(25)))
            try await gpu.finished()
            XCTAssertEqual(try values.array(), [225])
        }

        private final class PixelBuffer {
            let gone: XCTestExpectation
            init(_ gone: XCTestExpectation) { self.gone = gone }
            deinit { gone.fulfill() }
        }

        func testAPixelBufferIsHeldUntilItsWorkHasRun() throws {
            let surface = app.keep(model.surface("BGRA", 1, 1))
            let texel = function(
                "IOSurfaceGetBaseAddress",
                as: (@convention(c) (UnsafeRawPointer) -> UnsafeMutableRawPointer).self)(surface)
            texel.copyMemory(from: [255, 0, 0, 255] as [UInt8], byteCount: 4)
            let gone = expectation(description: "The pixel buffer has gone")
            weak var owner: PixelBuffer?
            model.hold()
            let tensor = try {
                let pixelBuffer = PixelBuffer(gone)
                owner = pixelBuffer
                return try gpu.tensor(
                    from: gpu.texture(surface: surface, plane: 0, format: nil, owner: pixelBuffer))
            }()
            XCTAssertNotNil(owner)
            model.resume()
            wait(for: [gone], timeout: 60)
            XCTAssertEqual(try tensor.buffer.array(), [0, 0, 1, 1])

            let bytes: Buffer<UInt8> = try gpu.buffer(surface: surface, options: [])
            try bytes[..<4].fill(7)
            try gpu.finish()
            XCTAssertEqual(texel.load(as: UInt32.self), 0x0707_0707)
        }

        func testNothingIsReleasedByHand() throws {
            func frames() throws -> Int {
                for _ in 0..<200 {
                    let values = try gpu.buffer(count: 64, repeating: Float(1))
                    try add(threads: 64, .writes(values), .value(Float(1)))
                    _ = try gpu.tensor(from: gpu.texture(.r32Float, width: 4, height: 4))
                    try gpu.finish()
                }
                return model.live_objects()
            }
            let first = try frames()
            XCTAssertLessThanOrEqual(try frames(), first + 2)
            (add, gpu, app) = (nil, nil, nil)
            XCTAssertEqual(model.live_objects(), 0)
        }
    }
#endif
