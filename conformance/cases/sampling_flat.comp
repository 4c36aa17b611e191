// The Vulkan form of `flat_at` in sampling.c.
#version 450
layout(local_size_x = 1) in;
layout(binding = 0) uniform sampler2D from;
layout(binding = 1) buffer Points { vec4 points[]; };

void main()
{
    uint i = gl_GlobalInvocationID.x;
    points[i] = textureLod(from, points[i].xy, 0);
}
