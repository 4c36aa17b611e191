// swift-tools-version:6.0
import PackageDescription

let package = Package(
    name: "memseam",
    platforms: [.macOS(.v10_15), .iOS(.v13)],
    products: [
        .library(name: "Memseam", targets: ["Memseam", "MemseamPrivacy"]),
        // The C API alone, for C, C++ and Objective-C.
        .library(name: "CMemseam", targets: ["CMemseam", "MemseamPrivacy"]),
    ],
    targets: [
        // Its folder links to src/ and include/. `make generated` writes the rest.
        .target(
            name: "CMemseam",
            path: "swift/Sources/CMemseam",
            exclude: [
                "src/CMakeLists.txt", "src/kernels", "src/os/windows",
                "src/backends/metal/CMakeLists.txt",
                "src/backends/cuda", "src/interop/cuda.c",
                "src/backends/opencl", "src/interop/opencl.c",
                "src/backends/vulkan", "src/interop/vulkan.c",
            ],
            cSettings: [
                .headerSearchPath("src"), .headerSearchPath("generated"),
                .define("SM_HAVE_METAL"), .define("_GNU_SOURCE"),
                .define("NDEBUG", .when(configuration: .release)),
            ]),
        .target(name: "Memseam", dependencies: ["CMemseam"], path: "swift/Sources/Memseam"),
        .target(
            name: "MemseamPrivacy", path: "swift/Sources/MemseamPrivacy",
            resources: [.copy("PrivacyInfo.xcprivacy")]),

        .target(name: "CenterLayer", dependencies: ["Memseam"], path: "examples/swift/CenterLayer"),
        .executableTarget(
            name: "InPlace", dependencies: ["Memseam"], path: "examples/swift/InPlace"),
        .executableTarget(
            name: "LabelRegions", dependencies: ["Memseam"], path: "examples/swift/LabelRegions"),

        // Plays the app on the Metal model.
        .target(name: "MetalOwner", path: "swift/Tests/MetalOwner"),
        .testTarget(
            name: "MemseamTests",
            dependencies: [
                "Memseam", "CenterLayer",
                .target(name: "MetalOwner", condition: .when(platforms: [.linux])),
            ],
            path: "swift/Tests/MemseamTests"),
    ],
    cLanguageStandard: .gnu11)
