// Takes an array of sampled images, whose length is a constant, and an image with no sampler.
#version 450
#extension GL_EXT_samplerless_texture_functions : require
layout(local_size_x = 1) in;
layout(constant_id = 0) const int count = 2;
layout(binding = 0) uniform usampler2D pictures[count];
layout(binding = 1) uniform utexture2D plain;
layout(binding = 2) buffer Out { uint word; };

void main()
{
    word = textureLod(pictures[0], vec2(1.25, 0.5), 0).x +
           10 * textureLod(pictures[1], vec2(1.25, 0.5), 0).x + 100 * texelFetch(plain, ivec2(1, 0), 0).x;
}
