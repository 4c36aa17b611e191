// Labels the connected regions of each frame. The passes, the sort and the last grid stay on the GPU.
import Memseam

let source = """
    kernel void seed(device const uchar *pixels, device uint *labels, uint i [[thread_position_in_grid]]) {
        labels[i] = pixels[i] ? i + 1 : 0;
    }
    kernel void spread(device const uint *from, device uint *to, uint2 at [[thread_position_in_grid]],
                       uint2 size [[threads_per_grid]]) {
        uint i = at.y * size.x + at.x, label = from[i];
        uint around[4] = {at.x > 0 ? from[i - 1] : 0, at.x + 1 < size.x ? from[i + 1] : 0,
                          at.y > 0 ? from[i - size.x] : 0, at.y + 1 < size.y ? from[i + size.x] : 0};
        for (uint k = 0; k < 4; k++)
            if (label && around[k] > label) label = around[k];
        to[i] = label;
    }
    kernel void measure(device const uint *keys, device const uint *found, device const uint *labels,
                        device uint *areas, constant uint &pixels, uint region [[thread_position_in_grid]]) {
        if (region >= *found) return;
        areas[region] = 0;
        for (uint i = 0; i < pixels; i++) areas[region] += labels[i] == keys[region];
    }
    """

let gpu = try Device()
let seed = try gpu.kernel("seed", source: source)
let spread = try gpu.kernel("spread", source: source)
let measure = try gpu.kernel("measure", source: source)

let side = 24, count = side * side
let pixels = try gpu.buffer(of: UInt8.self, count: count)
let labels = try gpu.buffer(of: UInt32.self, count: count, options: .deviceOnly)
let keys = try gpu.buffer(of: UInt32.self, count: count, options: .deviceOnly)
let found = try gpu.buffer(of: UInt32.self, count: 1)
let areas = try gpu.buffer(of: UInt32.self, count: count)

let passes = try gpu.record {
    try seed(threads: count, .reads(pixels), .overwrites(labels))
    for _ in 0..<side {  // enough for any convex region
        try spread(threads: [side, side], .reads(labels), .overwrites(keys))
        try spread(threads: [side, side], .reads(keys), .overwrites(labels))
    }
    try keys.copy(from: labels)
    try found.fill(UInt32(count))
    try keys.sortUnique(count: found)
    try measure(
        threads: found, atMost: [count], .reads(keys), .reads(found), .reads(labels),
        .writes(areas),
        .value(count))
}

for pitch in [12, 8, 6] {  // squares, with a gap of one pixel
    try pixels.assign((0..<count).map { $0 % pitch > 0 && $0 / side % pitch > 0 ? 1 : 0 })
    try passes.replay()
    let regions = Int(try await found.values()[0]) - 1  // the first is the background
    print("\(regions) regions of \(Set(try areas[1...regions].array())) pixels")
}
