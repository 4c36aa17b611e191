// Takes a texel buffer, which no argument can stand for.
#version 450
layout(local_size_x = 1) in;
layout(set = 1, binding = 3, r32ui) uniform uimageBuffer table;

void main()
{
    imageStore(table, 0, uvec4(1));
}
