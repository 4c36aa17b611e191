// A Gaussian blur. Each group reads its tile of the picture, and a border, into shared memory once.
static const int WIDTH = 16, HEIGHT = 8, RADIUS = 4;

groupshared float4 tile[HEIGHT + 2 * RADIUS][WIDTH + 2 * RADIUS];

[shader("compute")]
[numthreads(WIDTH, HEIGHT, 1)]
void blur(uint3 pixel : SV_DispatchThreadID, uint3 inside : SV_GroupThreadID,
          uniform Texture2D<float4> picture, [format("rgba8")] uniform RWTexture2D<float4> blurred,
          uniform int2 size, uniform float weights[2 * RADIUS + 1])
{
    int2 corner = int2(pixel.xy - inside.xy) - RADIUS;
    for (int y = inside.y; y < HEIGHT + 2 * RADIUS; y += HEIGHT)
        for (int x = inside.x; x < WIDTH + 2 * RADIUS; x += WIDTH)
            tile[y][x] = picture[clamp(corner + int2(x, y), int2(0), size - 1)];
    GroupMemoryBarrierWithGroupSync();

    if (any(int2(pixel.xy) >= size))
        return;
    float4 sum = 0;
    for (int y = 0; y <= 2 * RADIUS; y++)
        for (int x = 0; x <= 2 * RADIUS; x++)
            sum += weights[y] * weights[x] * tile[inside.y + y][inside.x + x];
    blurred[pixel.xy] = sum;
}
