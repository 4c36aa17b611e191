// Makes the first float 4, by atomic additions.
#version 450
#extension GL_EXT_shader_atomic_float : require
layout(local_size_x = 4) in;
layout(binding = 0) buffer data { float value; };

void main()
{
    atomicAdd(value, 1.0);
}
