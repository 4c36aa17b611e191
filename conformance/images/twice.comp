#version 450
layout(local_size_x = 4, local_size_y = 4) in;
layout(binding = 0, rgba32f) uniform readonly image2DArray from;
layout(binding = 1, rgba32f) uniform writeonly image2D to;
layout(push_constant) uniform values { int layer; };

void main()
{
    ivec3 at = ivec3(gl_GlobalInvocationID.xy, layer);
    imageStore(to, at.xy, 2.0 * imageLoad(from, at) + vec4(at, 0));
}
