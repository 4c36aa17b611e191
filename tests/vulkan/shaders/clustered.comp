// Adds 4 to the first word, as the sum of one cluster of a subgroup.
#version 450
#extension GL_KHR_shader_subgroup_clustered : require
layout(local_size_x = 4) in;
layout(binding = 0) buffer data { uint word; };

void main()
{
    uint total = subgroupClusteredAdd(1u, 4u);
    if (gl_LocalInvocationIndex == 0u)
        word += total;
}
