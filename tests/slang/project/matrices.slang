// A file of its own: the model of CUDA loads no module that has halves.
[numthreads(1, 1, 1)]
void transform(uniform half scale, uniform float4x4 given, uniform StructuredBuffer<float4x4> stored,
               uniform RWStructuredBuffer<float4> points)
{
    points[1] = mul(given, points[0]) * float(scale);
    points[2] = mul(stored[0], points[0]);
}
