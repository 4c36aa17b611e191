// The Vulkan form of `stack` in sampling.c.
#version 450
layout(local_size_x = 1) in;
layout(binding = 0, rgba32f) readonly uniform image3D from;
layout(binding = 1, rgba32f) writeonly uniform image3D to;

void main()
{
    ivec3 at = ivec3(gl_GlobalInvocationID);
    imageStore(to, at, imageLoad(from, at) + float(at.z));
}
