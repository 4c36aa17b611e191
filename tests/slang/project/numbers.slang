import particle;

[numthreads(32, 1, 1)]
void advance(uint3 id : SV_DispatchThreadID, uniform StructuredBuffer<Particle> before,
             uniform RWStructuredBuffer<Particle> after, uniform Settings settings,
             uniform RWStructuredBuffer<float3> places, uniform uint count)
{
    if (id.x >= count)
        return;
    Particle p = before[id.x];
    p.position += p.velocity.xyz * settings.step;
    p.id += settings.offsets[id.x % 5];
    p.age -= p.labels[1].kind;
    p.labels[0].flags[1] = p.labels[1].flags[0];
    after[id.x] = p;
    places[id.x] = p.position;
}

// Targets rename `main`, and drop the parameters that are not used.
[numthreads(1, 1, 1)]
void main(uniform int8_t tiny, uniform StructuredBuffer<int> idle, uniform int64_t wide,
          uniform bool flag, uniform RWStructuredBuffer<int64_t> results, uniform float3 point,
          uniform uint16_t small, uniform float spare, uniform int2 grid, uniform bool other,
          uniform ByteAddressBuffer raw, uniform RWStructuredBuffer<int> last)
{
    results[0] = tiny;
    results[1] = wide;
    results[2] = (flag ? 1 : 0) + (other ? 2 : 0);
    results[3] = int(point.x + 10 * point.y + 100 * point.z);
    results[4] = small;
    results[5] = grid.x - grid.y;
    results[6] = raw.Load(4);
}

// The C library has a function of this name.
[numthreads(64, 1, 1)]
void div(uint3 id : SV_DispatchThreadID, uniform StructuredBuffer<int2> pairs,
         uniform RWStructuredBuffer<int> results, uniform uint count, uniform int unused)
{
    if (id.x >= count)
        return;
    int a = pairs[id.x].x, b = pairs[id.x].y;
    int2 both = int2(a, b) % int2(b, 7);
    results[6 * id.x] = a % b;
    results[6 * id.x + 1] = a / b;
    results[6 * id.x + 2] = a % -3;
    results[6 * id.x + 3] = both.x;
    results[6 * id.x + 4] = both.y;
    results[6 * id.x + 5] = int(int64_t(a) * 1000003 % int64_t(b));
}

groupshared uint bins[BINS];

[numthreads(64, 1, 1)]
void histogram(uint3 id : SV_DispatchThreadID, uint index : SV_GroupIndex,
               uniform StructuredBuffer<uint> words, uniform RWStructuredBuffer<uint> totals,
               uniform uint count)
{
    if (index < BINS)
        bins[index] = 0;
    GroupMemoryBarrierWithGroupSync();
    if (id.x < count)
        InterlockedAdd(bins[words[id.x] % BINS], 1);
    GroupMemoryBarrierWithGroupSync();
    if (index < BINS)
        InterlockedAdd(totals[index], bins[index]);
}

[numthreads(64, 1, 1)]
void total(uint3 id : SV_DispatchThreadID, uniform RWStructuredBuffer<Atomic<uint>> sum,
           uniform float unused)
{
    sum[0].add(id.x);
}

[numthreads(1, 1, 1)]
void lengths(uniform StructuredBuffer<float3> points, uniform ByteAddressBuffer raw,
             uniform RWStructuredBuffer<uint> results)
{
    uint count, stride, bytes;
    points.GetDimensions(count, stride);
    raw.GetDimensions(bytes);
    results[0] = count;
    results[1] = bytes;
}
