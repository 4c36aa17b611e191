// The Vulkan form of `scalars` in parameters.c.
#version 450
layout(local_size_x = 1) in;
layout(binding = 0) buffer Seen { uint seen[]; };
layout(push_constant) uniform Values { uint first; uvec4 four; uint last; };

void main()
{
    seen[0] = first;
    seen[1] = four.x;
    seen[2] = four.w;
    seen[3] = last;
}
