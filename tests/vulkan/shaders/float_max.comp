// Makes the first float 4, by atomic maxima in shared memory.
#version 450
#extension GL_EXT_shader_atomic_float2 : require
layout(local_size_x = 4) in;
layout(binding = 0) buffer data { float value; };
shared float most;

void main()
{
    most = 0.0;
    barrier();
    atomicMax(most, float(gl_LocalInvocationIndex + 1u));
    barrier();
    value = most;
}
