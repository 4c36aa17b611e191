// Adds a file of floats to an array. Neither is copied, whatever its address and length.
import Foundation
import Memseam

let gpu = try Device()
let add = try gpu.kernel(
    "add",
    source: """
        kernel void add(device float *values, device const float *amounts, uint i [[thread_position_in_grid]]) {
            values[i] += amounts[i];
        }
        """)

let count = 100_003
let file = FileManager.default.temporaryDirectory.appendingPathComponent(UUID().uuidString)
try [Float](repeating: 25, count: count).withUnsafeBytes { try Data($0).write(to: file) }
let amounts = try gpu.buffer(contentsOf: file, as: Float.self)

var values = [Float](repeating: 200, count: count)
try gpu.withBuffer(&values) { try add(threads: count, .writes($0), .reads(amounts)) }

print("200 + 25 = \(values[count - 1]) on \(gpu.name), with \(gpu.bytesCopied) bytes copied")
try FileManager.default.removeItem(at: file)
