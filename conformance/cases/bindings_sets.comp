// The Vulkan form of `sets` in bindings.c: uniform blocks, sets with gaps, and an array of buffers.
#version 450
layout(local_size_x = 1) in;
layout(set = 2, binding = 1) uniform Late { uvec4 late; };
layout(set = 0, binding = 5) readonly buffer In { uint words[]; } inputs[2];
layout(set = 0, binding = 2) uniform Early { uint early; uvec4 four; };
layout(set = 2, binding = 0) buffer Out { uint results[]; };
layout(push_constant) uniform Values { uint index; };

void main()
{
    results[index] = early + 10 * four.w + 100 * inputs[0].words[0] + 1000 * inputs[1].words[0] +
                     10000 * late.y;
}
