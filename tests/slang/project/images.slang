[numthreads(8, 8, 1)]
void invert(uint3 id : SV_DispatchThreadID, uniform Texture2D<float4> source, uniform uint2 size,
            [format("rgba8")] uniform RWTexture2D<float4> bytes, uniform RWTexture2D<float> red)
{
    if (any(id.xy >= size))
        return;
    float4 texel = source[uint2(size.x - 1 - id.x, id.y)];
    bytes[id.xy] = 1 - texel;
    red[id.xy] = texel.r;
}

[numthreads(4, 4, 1)]
void layers(uint3 id : SV_DispatchThreadID, uniform Texture3D<uint> volume,
            [format("rgba16f")] uniform RWTexture2DArray<float4> halves,
            [format("r16f")] uniform RWTexture3D<float> solid)
{
    uint width, height, depth;
    volume.GetDimensions(width, height, depth);
    if (id.x >= width || id.y >= height)
        return;
    halves[id] += float4(volume[id], -0.5, width, height);
    solid[id] = halves[id].x + depth;
}

// Metal gives `smooth` the index that `idle` leaves free, before that of `plain`.
[numthreads(1, 1, 1)]
void between(uniform Texture2D<float4> idle, uniform Sampler2D<float4> idle_too,
             uniform Texture2D<float4> plain, uniform Sampler2D<float4> smooth,
             uniform Sampler2D<float4> rough, uniform RWStructuredBuffer<float> results,
             uniform float2 at)
{
    results[0] = smooth.SampleLevel(at, 0).r;
    results[1] = rough.SampleLevel(at + 1, 0).r;
    results[2] = plain[uint2(0, 0)].r;
}
