// The Vulkan form of `record` in parameters.c.
#version 450
layout(local_size_x = 1) in;
layout(binding = 0) buffer Seen { uint seen[]; };
struct Fields { uint first; uvec4 four; uint last; };
layout(push_constant) uniform Values { Fields fields; };

void main()
{
    seen[0] = fields.first;
    seen[1] = fields.four.x;
    seen[2] = fields.four.w;
    seen[3] = fields.last;
}
