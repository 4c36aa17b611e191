// Adds 4 to the first word, by way of shared memory that starts as zero.
#version 450
#extension GL_EXT_null_initializer : require
layout(local_size_x = 4) in;
layout(binding = 0) buffer data { uint word; };
shared uint total = {};

void main()
{
    atomicAdd(total, 1u);
    barrier();
    if (gl_LocalInvocationIndex == 0u)
        word += total;
}
