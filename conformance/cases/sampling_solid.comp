// The Vulkan form of `solid_at` in sampling.c, whose samplers are descriptors of their own.
#version 450
layout(local_size_x = 1) in;
layout(binding = 0) uniform sampler first;
layout(binding = 1) uniform texture3D from;
layout(binding = 2) uniform sampler second;
layout(binding = 3) buffer Points { vec4 points[]; };

void main()
{
    uint i = gl_GlobalInvocationID.x;
    vec3 at = points[i].xyz;
    points[i] = textureLod(sampler3D(from, first), at, 0) +
                1000 * textureLod(sampler3D(from, second), at, 0);
}
