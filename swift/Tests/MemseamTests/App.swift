// The Metal objects of an app: real ones on Apple's systems, and the model's elsewhere.
import Memseam
import XCTest

#if canImport(Metal)
    import Metal

    final class App {
        let device: MetalDevice = MTLCreateSystemDefaultDevice()!
        private lazy var queue = device.makeCommandQueue()!

        func commandBuffer() -> MetalCommandBuffer { queue.makeCommandBuffer()! }
        func commit(_ commandBuffer: MetalCommandBuffer) { commandBuffer.commit() }

        func sharedBuffer(_ values: [Float]) -> MetalBuffer {
            device.makeBuffer(bytes: values, length: 4 * values.count, options: .storageModeShared)!
        }

        /// A private RGBA16F array, as Core ML makes them.
        func texture(width: Int, height: Int, slices: Int) -> MetalTexture {
            let shape = MTLTextureDescriptor.texture2DDescriptor(
                pixelFormat: .rgba16Float, width: width, height: height, mipmapped: false)
            shape.textureType = .type2DArray
            shape.arrayLength = slices
            shape.storageMode = .private
            shape.usage = [.shaderRead, .shaderWrite]
            return device.makeTexture(descriptor: shape)!
        }
    }
#else
    import MetalOwner

    var model: metal_model_controls { metal_owner_controls().pointee }

    final class App {
        private var owner = metal_owner_open()
        private var objects: [UnsafeMutableRawPointer] = []
        var device: MetalDevice { owner.device }

        deinit {
            objects.forEach(metal_release)
            metal_owner_close(&owner)
        }

        /// The app releases it at its own end.
        func keep(_ object: UnsafeMutableRawPointer!) -> UnsafeMutableRawPointer {
            objects.append(object)
            return object
        }

        func commandBuffer() -> MetalCommandBuffer { keep(metal_owner_command_buffer(&owner)) }
        func commit(_ commandBuffer: MetalCommandBuffer) { metal_commit(commandBuffer) }

        func sharedBuffer(_ values: [Float]) -> MetalBuffer {
            keep(metal_owner_buffer(&owner, METAL_SHARED, values, 4 * values.count))
        }

        func texture(width: Int, height: Int, slices: Int) -> MetalTexture {
            let shape = metal_texture_desc(
                format: 115, pixel_size: 8, width: UInt(width), height: UInt(height),
                slices: UInt(slices))
            return keep(metal_owner_texture(&owner, shape, nil))
        }
    }
#endif

let source = """
    #include <metal_stdlib>
    using namespace metal;
    struct table { float4 first; uint words[13]; uchar last; };
    kernel void add(device float *values, constant float &amount, uint i [[thread_position_in_grid]]) {
        values[i] += amount;
    }
    kernel void last(device uint *out, constant table &in) { *out = in.words[12] + in.last; }
    kernel void mark(device uint *out, constant uint *count, uint i [[thread_position_in_grid]]) {
        if (i < *count) out[i] = 1;
    }
    kernel void paint(texture2d<float, access::write> out [[texture(0)]], constant float &blue [[buffer(0)]],
                      uint2 at [[thread_position_in_grid]]) {
        out.write(float4(at.x, at.y, blue, 1), at);
    }
    """

/// Each test has a device of its own.
class GPUTest: XCTestCase {
    var app: App!
    var gpu: Device!
    var add: Kernel!

    override func setUpWithError() throws {
        app = App()
        gpu = try Device(adopting: app.device)
        add = try gpu.kernel("add", source: source)
    }

    override func tearDown() {
        (add, gpu, app) = (nil, nil, nil)
    }

    func assertThrows(
        _ code: MemseamError.Code, _ words: String = "", file: StaticString = #filePath,
        line: UInt = #line, _ body: () throws -> some Any
    ) {
        XCTAssertThrowsError(try body(), file: file, line: line) {
            XCTAssertEqual(($0 as? MemseamError)?.code, code, "\($0)", file: file, line: line)
            XCTAssert(
                words.isEmpty || $0.localizedDescription.contains(words), "\($0)", file: file,
                line: line)
        }
    }
}
