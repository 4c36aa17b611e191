// Takes a uniform block, after a gap in the bindings.
#version 450
layout(local_size_x = 1) in;
layout(binding = 0) buffer Out { uint word; };
layout(binding = 2) uniform In { uint value; };

void main()
{
    word = value;
}
