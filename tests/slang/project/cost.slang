[numthreads(64, 1, 1)]
void axpy(uint3 id : SV_DispatchThreadID, uniform StructuredBuffer<float> x,
          uniform RWStructuredBuffer<float> y, uniform float a, uniform uint count)
{
    if (id.x < count)
        y[id.x] += a * x[id.x];
}
